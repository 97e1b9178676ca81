"""--profile and --html, on access patterns whose counts are known."""

import csv
import json
import re
import shutil

import pytest

# kernel, (repeat, stride, offset, period) -> the sectors of its load, and the fewest that would do
GLOBAL = [
    ("global_4", (1, 1, 0, 1024), 4, 4),
    ("global_4", (1, 1, 1, 1024), 5, 4),
    ("global_4", (1, 2, 0, 1024), 8, 4),
    ("global_4", (1, 8, 0, 1024), 32, 4),
    ("global_4", (32, 1, 0, 1024), 1, 1),
    ("global_4", (1, 7, 0, 32), 4, 4),
    ("global_1", (1, 1, 0, 1024), 1, 1),
    ("global_1", (1, 3, 0, 1024), 3, 1),
    ("global_16", (1, 1, 0, 1024), 16, 16),
    ("global_16", (1, 2, 0, 1024), 32, 16),
]
# kernel, pattern -> the wavefronts of its shared load, and how many of those are conflicts
SHARED = [
    ("shared_4", (1, 1, 0, 1024), 1, 0),
    ("shared_4", (1, 2, 0, 1024), 2, 1),
    ("shared_4", (1, 3, 0, 1024), 1, 0),
    ("shared_4", (1, 32, 0, 1024), 32, 31),
    ("shared_4", (1, 33, 0, 1024), 1, 0),
    ("shared_4", (32, 1, 0, 1024), 1, 0),
    ("shared_4", (8, 32, 0, 1024), 4, 3),
    ("shared_1", (1, 1, 0, 1024), 1, 0),
    ("shared_8", (1, 1, 0, 1024), 2, 0),
    ("shared_8", (1, 2, 0, 1024), 4, 2),
    ("shared_8", (2, 1, 0, 1024), 1, 0),
    ("shared_16", (1, 1, 0, 1024), 4, 0),
    ("shared_16", (1, 2, 0, 1024), 8, 4),
    ("shared_16", (2, 1, 0, 1024), 2, 0),
]

TRANSPOSE = """\
// <script>document.title = "run"</script> é
extern "C" __global__ void k(const float *in, float *out) {
  int x = threadIdx.x, y = blockIdx.x;
  float value = in[y * 32 + x];
  if (x % 2) value = 1 / sqrtf(value);
  out[x * 32 + y] = value;
}
"""
LAUNCH = ["--grid", 32, "--block", 32, "random=f32:1024", "zeros=f32:1024", "--device", "vm"]


def pattern_run(root, kernel, pattern):
    launch = ["--kernel", kernel, "--grid", 1, "--block", 32, "zeros=u8:16384", "zeros=u8:512"]
    return ["run", root / "tests/vm/observe/profile/patterns.cu", *launch, *pattern]


@pytest.fixture
def counts(ptxvm, root):
    def profile(kernel, pattern):
        done = ptxvm(*pattern_run(root, kernel, pattern), "--device", "vm", "--profile", "--json")
        return json.loads(done.stdout)["profile"][0]

    return profile


@pytest.fixture
def source(tmp_path):
    (tmp_path / "k.cu").write_text(TRANSPOSE)
    return "k.cu"


@pytest.mark.parametrize(("kernel", "pattern", "sectors", "ideal"), GLOBAL)
def test_sectors(counts, kernel, pattern, sectors, ideal):
    found, stored = counts(kernel, pattern), int(kernel.split("_")[1])
    assert found["global_requests"] == 2
    assert found["global_sectors"] - stored == sectors
    assert found["ideal_global_sectors"] - stored == ideal


@pytest.mark.parametrize(("kernel", "pattern", "wavefronts", "conflicts"), SHARED)
def test_bank_conflicts(counts, kernel, pattern, wavefronts, conflicts):
    found = counts(kernel, pattern)
    load = [line for line in found["lines"] if line["shared_requests"]][-1]
    assert (load["shared_requests"], load["shared_wavefronts"]) == (1, wavefronts)
    assert (found["bank_conflicts"], found["barriers"]) == (conflicts, 1)


@pytest.mark.parametrize(("kernel", "pattern", "expected", "_"), GLOBAL + SHARED)
def test_the_known_answers_are_nsight_computes(
    run, prefix, root, gpu, kernel, pattern, expected, _
):
    if not shutil.which("ncu"):
        pytest.skip("needs Nsight Compute")
    metric = {
        "global": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
        "shared": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    }[kernel.split("_")[0]]
    ncu = ["ncu", "--clock-control", "none", "--csv", "--metrics", metric, "-k", kernel]
    program = [prefix / "bin/ptxvm", *pattern_run(root, kernel, pattern), "--device", "gpu"]
    rows = csv.reader(run(*ncu, *program).stdout.splitlines())
    assert [row[-1] for row in rows if metric in row] == [str(expected)]


def test_counts_are_by_source_line_and_the_same_each_time(ptxvm, source):
    first, again = (ptxvm("run", source, *LAUNCH, "--profile", "--json").stdout for _ in range(2))
    kernel = json.loads(first)["profile"][0]
    assert kernel == json.loads(again)["profile"][0]
    lines = {line["line"]: line for line in kernel["lines"]}
    assert (lines[4]["global_requests"], lines[4]["global_sectors"]) == (32, 128)
    assert lines[4]["active_lanes"] == 32 * lines[4]["instructions"]
    assert lines[5]["divergent_branches"] == kernel["divergent_branches"] == 32
    assert sum(kernel["by_class"].values()) == kernel["instructions"]
    assert sum(line["instructions"] for line in lines.values()) == kernel["instructions"]


def test_the_costliest_finding_comes_first(ptxvm, source):
    findings = ptxvm("run", source, *LAUNCH, "--profile").stdout.split("What matters most:\n")[1]
    assert findings.startswith("  - line 6: each warp's store touches 32 sectors where 4 would do")


def test_the_page_stands_alone_in_a_browser(ptxvm, browser, source, tmp_path):
    ptxvm("run", source, *LAUNCH, "--check", "--profile", "--html", "page.html")
    assert not re.search(r"\b(src|href)=|url\(|@import", (tmp_path / "page.html").read_text())
    page = browser("page.html")
    assert "<title>ptxvm report</title>" in page
    assert '&lt;script&gt;document.title = "run"&lt;/script&gt; é' in page
    assert "st.global.f32" in page
    assert page.count('<rect class="bad"') == 32


def test_the_demo_shows_each_rungs_counts(ptxvm):
    table = ptxvm("demo", "--device", "vm").stdout.split("do:\n")[1]
    rows = {line[:18].strip(): line[18:].split() for line in table.splitlines()}
    assert rows["one thread"][1] == "1.0"
    assert rows["thread per element"][3:5] == ["18.0", "4.0"]
    assert rows["shared tile"][5] == str(31 * 1024 * 1024 // 32)
    assert rows["padded tile"][5] == "0"


@pytest.mark.parametrize("flag", ["--check", "--profile"])
def test_a_gpu_is_refused_with_what_to_use(ptxvm, gpu, source, flag):
    assert "--device vm" in ptxvm("run", source, *LAUNCH[:-1], "gpu", flag, code=1).stderr


PROGRAM = """\
#include <cstdio>
#include <cstdlib>
__global__ void k(int *x) { x[threadIdx.x * 8] = 1; }
int main(int, char **argv) {
  int *x;
  cudaMalloc(&x, atoi(argv[1]));
  k<<<1, 32>>>(x);
  cudaFree(x);
  puts("from the program");
  return 3;
}
"""


def test_exec_reports_on_a_whole_program(ptxvm, run, cuda_home, tmp_path):
    (tmp_path / "p.cu").write_text(PROGRAM)
    run(cuda_home / "bin/nvcc", "-cudart", "shared", "-lineinfo", "p.cu", "-o", "p")
    watch = ["exec", "--device", "vm", "--check", "--profile"]

    clean = ptxvm(*watch, "--html", "p.html", "./p", 1024, code=3)
    assert clean.stdout == "from the program\n"
    assert "line 3: each warp's store touches 32 sectors" in clean.stderr
    assert "x[threadIdx.x * 8] = 1;" in (tmp_path / "p.html").read_text()

    report = json.loads(ptxvm(*watch, "--json", "./p", 992, code=1).stdout)
    assert len(report["findings"]) == 1
    assert report["profile"][0]["name"] == "k(int*)"
