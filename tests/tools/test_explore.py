"""inspect and diff on source files, their pages in a browser, and their guards of a build."""

import json
import re
import subprocess
from urllib.parse import unquote

import numpy
import pytest

SOURCE = """\
__device__ float twice(float x) { return 2 * x + __shfl_xor_sync(~0u, x, 1); }
__global__ void hungry(float *x, int n) {
  float v[SIZE]; double d = x[0]; // </script><script>document.title = "run"</script> é
  for (int i = 0; i < SIZE; i++) v[i] = x[i * n + threadIdx.x];
  for (int k = 0; k < n; k++) {
#pragma unroll
    for (int i = 0; i < SIZE; i++) v[i] = v[i] * v[(i + 7) % SIZE] + 1;
    d = d * d + k;
  }
  for (int i = 0; i < SIZE; i++) x[i * n + threadIdx.x] = twice(v[i]) + d;
}
__global__ void indexed(float *x, int n) {
  float a[64];
#pragma unroll 1
  for (int i = 0; i < 64; i++) a[i] = x[i];
  x[0] = a[n];
}
template <int N> __global__ void fill(int *x) { x[threadIdx.x] = N; }
template __global__ void fill<1>(int *);
template __global__ void fill<2>(int *);
"""
TIGHT = ("-DSIZE=32", "--max-registers", 24)


@pytest.fixture(autouse=True)
def source(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)


@pytest.fixture(scope="module")
def built(tmp_path_factory, cuda_home):
    folder = tmp_path_factory.mktemp("explore")
    (folder / "k.cu").write_text(SOURCE)
    (folder / "new.cu").write_text("__global__ void only_hopper(int *x) { *x = 1; }\n")
    for flags in (
        "k.cu -DSIZE=8 -c -lineinfo -arch=sm_80 -o k.o",
        "new.cu -c -gencode arch=compute_90,code=sm_90 -o new.o",
    ):
        subprocess.run([cuda_home / "bin/nvcc", *flags.split()], cwd=folder, check=True)
    subprocess.run(["ar", "rc", "both.a", "k.o", "new.o"], cwd=folder, check=True)
    return folder


def kernels(ptxvm, *args):
    (image,) = json.loads(ptxvm("inspect", "--json", *args).stdout)["images"]
    return {kernel["demangled"].split("(")[0]: kernel for kernel in image["kernels"]}


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "sm_120"])
def test_a_cubins_spills_are_those_that_ptxas_reported(ptxvm, arch):
    log = ptxvm("compile", "k.cu", *TIGHT, "--arch", arch, "-o", "k.cubin").stderr
    found = kernels(ptxvm, "k.cubin")
    assert found["hungry"]["spill_bytes"] == max(map(int, re.findall(r"(\d+) bytes spill st", log)))
    assert found["hungry"]["spill_bytes"] > 0
    assert (found["indexed"]["stack_bytes"], found["indexed"]["spill_bytes"]) == (256, 0)


def test_source_is_compiled_with_the_options_given(ptxvm):
    assert kernels(ptxvm, "k.cu", *TIGHT)["hungry"]["registers"] == 24
    assert list(kernels(ptxvm, "k.cu", "-DSIZE=8", "--kernel", "fill<7>")) == ["void fill<7>"]
    assert "cubin sm_86" in ptxvm("inspect", "k.cu", "-DSIZE=8", "--for", "sm_86").stdout
    assert ptxvm("inspect", "k.cu", "-DSIZE=8", "--cfg").stdout.startswith("digraph")
    assert "SIZE" in ptxvm("inspect", "k.cu", code=1).stderr


def test_ptx_is_assembled_only_when_asked(ptxvm, built):
    ptxvm("compile", "k.cu", "-DSIZE=8", "-o", "k.ptx")
    assert kernels(ptxvm, "k.ptx")["hungry"]["registers"] is None
    assert kernels(ptxvm, "k.ptx", "--arch", "sm_90")["hungry"]["registers"] > 0
    assert "is neither" in ptxvm("inspect", built / "k.o", "-DX", code=2).stderr


def test_sass_shows_source_lines_however_the_file_was_saved(ptxvm, tmp_path):
    clean = ptxvm("inspect", "k.cu", "-DSIZE=8", "--sass").stdout
    assert "// k.cu:1 (inlined): __device__ float twice" in clean
    assert "// k.cu:16: x[0] = a[n];\n" in clean
    assert "nv_debug_ptx_txt" not in clean
    (tmp_path / "k.cu").write_bytes(
        b"\xef\xbb\xbf" + SOURCE.rstrip().replace("\n", "\r\n").encode()
    )
    assert ptxvm("inspect", "k.cu", "-DSIZE=8", "--sass").stdout == clean


def test_limits_name_the_kernels_past_them(ptxvm):
    limits = ("--limit", "registers=24", "--limit", "spills=0")
    done = ptxvm("inspect", "k.cu", "-q", *TIGHT, *limits, code=1)
    assert done.stdout == ""
    assert re.fullmatch(r".*hungry\(.*: spills \d+, over the limit of 0\n", done.stderr)
    ptxvm("inspect", "k.cu", "-DSIZE=2", *limits)
    least = ("inspect", "k.cu", "-DSIZE=8", "--limit", "occupancy=60")
    assert "without --block" in ptxvm(*least, code=1).stderr
    assert "50, under the limit" in ptxvm(*least, "--block", 32, code=1).stderr
    ptxvm(*least, "--block", 256)


@pytest.mark.parametrize("limit", ["speed=1", "registers", "registers=", "registers=-1"])
def test_a_limit_that_makes_no_sense_is_a_usage_error(ptxvm, limit):
    assert "--limit" in ptxvm("inspect", "k.cu", "--limit", limit, code=2).stderr


def test_a_limit_on_an_unknown_figure_fails_unless_a_cubin_answers(ptxvm, built):
    limit = ("inspect", built / "k.o", "--limit", "registers=255")
    ptxvm(*limit)
    assert "not known until the PTX is compiled" in ptxvm(*limit, "--for", "sm_90", code=1).stderr


def test_the_answer_for_a_gpu_comes_first_and_require_makes_it_fail(ptxvm, built):
    ask = ("inspect", built / "both.a", "--for")
    lines = ptxvm(*ask, "sm_86").stdout.splitlines()
    assert lines[1] == "on sm_86: 4 of 5 kernels will run"
    assert lines[3] == "    only_hopper(int*)"
    done = ptxvm(*ask, "sm_86", "--require", "--json", code=1)
    assert "only_hopper" in done.stderr
    assert json.loads(done.stdout)["gpu"] == "sm_86"
    answer = ptxvm(*ask, "sm_90", "--require", "-q").stdout
    assert (
        answer == "on sm_90: 5 of 5 kernels will run, 4 of them once the driver has compiled PTX\n"
    )
    crowded = ("--kernel", "only", "--block", 32, "--shared", "300K")
    assert "cannot hold" in ptxvm(*ask, "sm_90", "--require", *crowded, code=1).stdout
    ptxvm("inspect", built / "both.a", "--require", code=2)


def test_growth_fails_a_comparison_only_when_asked(ptxvm, tmp_path):
    for name, size in ("small", 8), ("large", 32):
        (tmp_path / f"{name}.cu").write_text(f"#define SIZE {size}\n{SOURCE}")
    ptxvm("diff", "small.cu", "large.cu")
    failed = ptxvm("diff", "small.cu", "large.cu", "--fail-on-growth", code=1).stderr
    assert re.search(r"hungry.*: registers grew from \d+ to \d+", failed)
    assert "indexed" not in failed
    ptxvm("diff", "large.cu", "small.cu", "--fail-on-growth=registers,spills")
    ptxvm("diff", "small.cu", "large.cu", "--fail-on-growth=shared")
    ptxvm("compile", "small.cu", "-o", "k.ptx")
    unknown = ptxvm("diff", "k.ptx", "k.ptx", "--fail-on-growth=registers", code=1)
    assert "no kernel has such a figure" in unknown.stderr


def test_sorting_ranks_the_kernels_of_all_images(ptxvm, built):
    rows = ptxvm("inspect", built / "both.a", "--sort", "registers").stdout.splitlines()[3:]
    registers = [row.split()[0] for row in rows]
    assert "hungry" in rows[0]
    assert registers == sorted(registers[:5], key=int, reverse=True) + ["-"] * 4


def test_sizes_group_templates_and_account_for_the_whole_file(ptxvm, built):
    _, *tables = ptxvm("inspect", built / "both.a", "--sizes").stdout.split("space by")
    assert re.search(r" 2  fill\n", tables[1])
    for table in tables[0], tables[2]:
        assert sum(map(float, re.findall(r"([\d.]+)%", table))) == pytest.approx(100, abs=0.5)


@pytest.fixture
def browse(browser, tmp_path):
    """Opens page.html, runs a script in it as a user's clicks would, and gives what it returns."""

    def browse(script):
        page = (tmp_path / "page.html").read_text()
        probe = f"""<script>
          const all = (query) => [...document.querySelectorAll(query)];
          const texts = (query) => all(query).map((node) => node.textContent);
          const click = (query) => all(query)[0].dispatchEvent(new Event("click"));
          const show = (name) => {{
            all("select")[0].selectedIndex = texts("option").findIndex((t) => t.includes(name));
            all("select")[0].dispatchEvent(new Event("change"));
          }};
          document.body.id = encodeURIComponent(JSON.stringify((() => {{ {script} }})()));
        </script>"""
        (tmp_path / "probed.html").write_text(page + probe)
        dom = browser("probed.html")
        return json.loads(unquote(re.search(r'<body id="([^"]*)"', dom)[1]))

    return browse


def test_the_page_links_source_ptx_and_machine_code(ptxvm, browse, tmp_path):
    ptxvm("inspect", "k.cu", *TIGHT, "--html", "page.html")
    assert not re.search(r"\b(src|href)=|url\(|@import", (tmp_path / "page.html").read_text())
    seen = browse("""
      show("hungry");
      click('[data-line="8"]');
      const line = {ptx: texts(".ptx .chosen"), sass: texts(".sass .chosen")};
      const blocks = all(".flow .chosen").length;
      all(".sass .row").find((row) => row.textContent.includes("SHFL")).click();
      return {line, blocks, title: document.title, comment: texts('[data-line="3"]')[0],
              shuffle: all(".source .chosen").map((row) => row.dataset.line),
              shuffle_ptx: texts(".ptx .chosen"), loops: all(".flow .back").length,
              spills: all(".source .row").filter((row) => row.textContent.includes("x[i * n") ||
                  row.textContent.includes("% SIZE")).map((row) => +row.children[2].textContent)};
    """)
    assert seen["title"] == "k.cu"
    assert seen["comment"].endswith('<script>document.title = "run"</script> é')
    assert any("fma.rn.f64" in row for row in seen["line"]["ptx"])
    assert any("DFMA" in row for row in seen["line"]["sass"])
    assert not any("FFMA" in row for row in seen["line"]["sass"])
    assert {"1", "10"} <= set(seen["shuffle"])
    assert all("shfl" in row for row in seen["shuffle_ptx"]) and seen["shuffle_ptx"]
    assert seen["blocks"] > 0 and seen["loops"] > 0
    assert 0 < sum(seen["spills"]) <= kernels(ptxvm, "k.cu", *TIGHT)["hungry"]["spill_bytes"]


def test_the_page_of_a_comparison_shows_both_builds(ptxvm, browse, built):
    ptxvm("diff", built / "k.o", "k.cu", *TIGHT, "--for", "sm_80", "--html", "page.html")
    seen = browse("""
      show("hungry");
      return {grew: texts("dd.grew"), chosen: texts("option")[all("select")[0].selectedIndex],
              panes: all(".pane").map((pane) => pane.querySelectorAll(".row, g").length)};
    """)
    assert seen["chosen"].startswith("changed: hungry")
    assert seen["grew"] and all("(+" in text for text in seen["grew"])
    assert len(seen["panes"]) == 8 and all(seen["panes"])


def test_a_page_needs_no_toolkit_and_reads_only_source_code(ptxvm, browse, tmp_path):
    (tmp_path / "notes.txt").write_text("private\n")
    (tmp_path / "k.ptx").write_text(
        '.version 8.0\n.target sm_80\n.address_size 64\n.file 1 "notes.txt"\n'
        ".entry k() {\n.loc 1 1 1\nret;\n}\n"
    )
    bare = {"PATH": tmp_path, "PTXVM_CUDA_HOME": tmp_path}
    assert "no machine code" in ptxvm("inspect", "k.ptx", "--html", "page.html", env=bare).stderr
    assert "private" not in (tmp_path / "page.html").read_text()
    assert browse('return texts(".ptx .row")') == ["7ret;"]
    assert "replace the input" in ptxvm("inspect", "k.ptx", "--html", "k.ptx", code=1).stderr


def test_several_architectures_make_a_fatbin_or_a_warning(ptxvm, tmp_path):
    arches = ("k.cu", "-DSIZE=8", "--arch", "sm_80", "--arch", "sm_75")
    assert "only the last --arch counts, sm_75" in ptxvm("compile", *arches, "-o", "k.cubin").stderr
    ptxvm("compile", *arches, "-o", "k.fatbin")
    images = json.loads(ptxvm("inspect", "k.fatbin", "--json").stdout)["images"]
    assert [(image["kind"], image["arch"]) for image in images] == [
        ("cubin", "sm_80"),
        ("cubin", "sm_75"),
        ("ptx", "sm_80"),
    ]
    ptxvm(
        "compile", "k.fatbin", "--arch", "sm_90", "-o", "later.cubin"
    )  # NVIDIA's linker reads it.
    launch = ("--kernel", "fill<2>", "--grid", 1, "--block", 4, "out=x.npy:i32:4")
    ptxvm("run", "k.fatbin", *launch)
    assert numpy.load(tmp_path / "x.npy").tolist() == [2] * 4


def test_source_is_shown_from_a_folder_whose_name_is_not_ascii(ptxvm, tmp_path):
    folder = tmp_path / "naïve"
    folder.mkdir()
    (folder / "k.cu").write_text("__global__ void k(int *p) {\n  *p = 12345;\n}\n")
    assert "// k.cu:2: *p = 12345;" in ptxvm("inspect", folder / "k.cu", "--sass").stdout
    ptxvm("inspect", folder / "k.cu", "--html", "k.html")
    assert "\\303" not in (tmp_path / "k.html").read_text()  # As SASS spells the name.


def test_several_architectures_are_all_judged(ptxvm):
    both = ("inspect", "k.cu", "-DSIZE=4", "--arch", "sm_80", "--arch", "sm_90")
    images = json.loads(ptxvm(*both, "--json").stdout)["images"]
    kinds = [(image["kind"], image["arch"]) for image in images]
    assert kinds == [("cubin", "sm_80"), ("cubin", "sm_90"), ("ptx", "sm_90")]
    ptxvm(*both, "-q", "--for", "sm_86", "--require")
    ptxvm(*both, "-q", "--for", "sm_75", "--require", code=1)


def test_a_block_that_does_not_fit_says_why(ptxvm, tmp_path):
    (tmp_path / "b.cu").write_text("__global__ void __launch_bounds__(64) k() {}")
    ask = ("inspect", "b.cu", "-q", "--for", "sm_86", "--block")
    assert "launch bounds" in ptxvm(*ask, 128, "--require", code=1).stdout
    assert "shared memory" in ptxvm(*ask, 64, "--shared", "200K", "--require", code=1).stdout
    ptxvm(*ask, 64, "--limit", "occupancy=60%")
    ptxvm(*ask, 64, "--limit", "occupancy=70%", code=1)


def test_a_whole_program_has_the_same_figures_in_inspect_and_run(ptxvm, tmp_path):
    (tmp_path / "app.cu").write_text(f"#include <unistd.h>\n{SOURCE}int main() {{}}\n")
    chosen = ("app.cu", *TIGHT, "--kernel", "hungry", "--json")
    (kernel,) = json.loads(ptxvm("inspect", *chosen).stdout)["images"][0]["kernels"]
    launch = ("--device", "vm", "--grid", 1, "--block", 32, "zeros=f32:64", 1)
    ran = json.loads(ptxvm("run", *chosen, *launch).stdout)
    assert (ran["registers"], ran["registers_estimated"]) == (kernel["registers"], False)
    assert ran["spill_bytes"] == kernel["spill_bytes"] > 0
