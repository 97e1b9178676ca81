"""The estimate of a kernel's time on an H100, and `tune` on the machine, which ranks by it."""

import json
import os
import signal
import subprocess
import sys

import pytest

# Part of a launch's name in bench/estimate, where an H100's time for it is kept -> its limiter
MEASURED = {
    r"transpose TILE=32 ROWS=8 PAD=1 <<<128x128": "memory",
    r"flip <<<32x128,32x8": "cache",
    r"reduce WAY=3 <<<4096,256,0>>> \[1048576": "cache",
    r"plain_product SWAP=1 <<<8x32": "cache",
    r"transpose TILE=32 ROWS=8 PAD=0 <<<32x32": "shared_memory",
    r"waves T=float": "pipeline",
    r"saxpy <<<65536,32": "latency",
    r"saxpy <<<8,256,0>>> 262144": "too_few_blocks",
    r"bulk STAGES=1": "too_few_blocks",
    r"crowded REGISTERS=56": "cache",
}

TRANSPOSE = """\
__global__ void transpose(const float *x, float *y, int n) {
  static_assert(PAD >= 0);
  __shared__ float tile[32][32 + (PAD < 0 ? 0 : PAD)];
  int column = blockIdx.x * 32, row = blockIdx.y * 32;
  for (int j = threadIdx.y; j < 32; j += blockDim.y)
    tile[j][threadIdx.x] = x[(row + j) * n + column + threadIdx.x];
#if !defined RACY || !RACY
  __syncthreads();
#endif
  for (int j = threadIdx.y; j < 32; j += blockDim.y)
    y[(column + j) * n + row + threadIdx.x] = tile[threadIdx.x][j];
}
"""
SQUARE = ("--device", "vm", "--block", "32,8", "--grid", "16,16")
SQUARE += ("random=f32:262144", "zeros=f32:262144", 512)

SUMS = """\
__global__ void sums(const float *x, float *y) {
  float sum = WRONG;
  for (int i = 0; i < 1000; i++) sum += x[BACKWARDS ? 999 - i : i];
  y[threadIdx.x] = sum;
}
"""


@pytest.fixture(autouse=True)
def _source(tmp_path):
    (tmp_path / "k.cu").write_text(TRANSPOSE)


@pytest.fixture
def estimate(ptxvm):
    def of(*args, **options):
        done = ptxvm("run", *args, "--profile", "--json", **options)
        return json.loads(done.stdout)["profile"][0]

    return of


@pytest.fixture
def tune(ptxvm):
    return lambda *args, **options: json.loads(ptxvm("tune", *args, "--json", **options).stdout)


@pytest.mark.parametrize(("launch", "limiter"), MEASURED.items())
def test_it_is_near_an_h100_and_names_the_limiter(run, root, prefix, launch, limiter):
    script = root / "bench/estimate/estimate.py"
    settings = {"PTXVM_PREFIX": prefix}
    done = run(sys.executable, "-B", script, "compare", "fitting", "--only", launch, env=settings)
    rows = done.stdout.splitlines()[:-2]
    assert len(rows) == 1
    _, _, ratio, named = rows[0].split()[:4]
    assert named == limiter
    assert 1 / 1.5 < float(ratio) < 1.5


def test_every_form_says_that_it_is_an_estimate(ptxvm, estimate, tmp_path):
    done = ptxvm("run", "k.cu", "-DPAD=0", *SQUARE, "--profile", "--html", "page.html")
    for text in (done.stdout, (tmp_path / "page.html").read_text()):
        assert "Estimated time on an H100: " in text
        assert "limited by shared memory" in text
    assert "Estimated" in estimate("k.cu", "-DPAD=0", *SQUARE)["estimate"]


def test_it_is_the_same_on_any_number_of_threads(estimate):
    found = [estimate("k.cu", "-DPAD=1", *SQUARE, env={"PTXVM_VM_THREADS": n}) for n in (1, 2, 7)]
    assert found[0] == found[1] == found[2]


def test_a_limit_on_registers_reaches_ptxas(estimate, tune, root, tmp_path):
    source = (root / "bench/estimate/fitting.cu").read_text()
    (tmp_path / "c.cu").write_text(source.replace("__maxnreg__(REGISTERS)", ""))
    launch = ("c.cu", "-DKERNEL_crowded=1", "--device", "vm", "--grid", 8, "--block", 256)
    launch += ("random=f32:131072", "zeros=f32:131072", 64)
    free, spilling = estimate(*launch), estimate(*launch, "--max-registers", 32)
    assert spilling["estimated_seconds"] > 3 * free["estimated_seconds"]
    tuned = tune(*launch, "--max-registers", 32)["winner"]
    assert tuned["registers"] == spilling["registers"] == 32 < free["registers"]
    assert tuned["estimated_seconds"] == pytest.approx(spilling["estimated_seconds"], rel=0.02)


@pytest.mark.parametrize(
    ("header", "body", "is_guessed"),
    [
        ("7.0\n.target sm_75", "", False),
        ("10.9\n.target sm_120 // é", "", False),
        ("6.0\n.target sm_60", ".reg .b32 x; shfl.up.b32 x, x, 1, 0;", True),
    ],
)
def test_ptxas_is_asked_about_any_version_or_it_says_so(
    estimate, tmp_path, header, body, is_guessed
):
    kernels = f".entry other() {{ ret; }}\n.entry k() {{ /* é */ {body} ret; }}\n"
    (tmp_path / "k.ptx").write_text(f".version {header}\n.address_size 64\n{kernels}")
    found = estimate("k.ptx", "-k", "k", "--device", "vm", "--grid", 1, "--block", 32)
    assert ("ptxas could not be asked" in found["estimate"]) == is_guessed
    assert 3e-6 < found["estimated_seconds"] < 8e-6


def test_a_program_gets_the_mean_of_its_launches(on_machine, nvcc, tmp_path):
    (tmp_path / "twice.cu").write_text("""
        template <int> __global__ void fill(int *x) { x[blockIdx.x * 32 + threadIdx.x] = 1; }
        int main() {
          int *x;
          cudaMalloc(&x, 1 << 23);
          fill<0><<<1, 32>>>(x), fill<1><<<65536, 32>>>(x);
          fill<2><<<1, 32>>>(x), fill<2><<<65536, 32>>>(x);
          return cudaFree(x);
        }""")
    done = on_machine("--profile", "--json", nvcc("twice", tmp_path / "twice.cu"))
    kernels = json.loads(done.stdout)["profile"]
    small, large, both = (kernel["estimated_seconds"] for kernel in kernels)
    assert large > 4 * small
    assert both == pytest.approx((small + large) / 2, rel=0.01)
    assert not any("ptxas" in kernel["estimate"] for kernel in kernels)


def test_tune_ranks_by_the_estimate_and_keeps_the_time(tune, ptxvm, tmp_path):
    records = {"PTXVM_CACHE_DIR": tmp_path / "cache"}
    found = tune("k.cu", "-DPAD=-1,0,1", *SQUARE, env=records)
    assert (found["kernel"], found["ranked_by"]) == ("transpose", "estimated_seconds")
    padded, conflicted, refused = found["variants"]
    assert (padded["defines"], conflicted["limiter"]) == (["PAD=1"], "shared_memory")
    assert padded["estimated_seconds"] < conflicted["estimated_seconds"]
    assert padded["seconds"] != padded["estimated_seconds"]
    assert refused["estimated_seconds"] is refused["limiter"] is None
    (path,) = tmp_path.glob("cache/tuning/*.json")
    record = json.loads(path.read_text())
    assert record["nanoseconds"] == pytest.approx(padded["seconds"] * 1e9, rel=1e-4)
    assert record["estimated_nanoseconds"] == pytest.approx(padded["estimated_seconds"] * 1e9)
    assert "ranked by an estimate" in ptxvm("tune", "k.cu", "-DPAD=0,1", *SQUARE).stdout


def test_tune_falls_back_on_time_while_another_report_watches(tune):
    found = tune("k.cu", "-DPAD=0,1", *SQUARE, env={"PTXVM_PROFILE": 1})
    assert found["ranked_by"] == "seconds"
    assert [variant["estimated_seconds"] for variant in found["variants"]] == [None, None]


def test_an_old_journal_keeps_its_verdicts_but_not_its_times(tune, prefix, tmp_path):
    (tmp_path / "k.cu").write_text(
        TRANSPOSE.replace("  int column", "  while (PAD == 3) __nanosleep(1000);\n  int column")
    )
    search = ["k.cu", "-k", "transpose", "-DPAD=2,0,1,3", *map(str, SQUARE)]
    records = {"PTXVM_CACHE_DIR": str(tmp_path / "cache")}
    command = [prefix / "bin/ptxvm", "tune", *search]
    options = {"cwd": tmp_path, "env": {**os.environ, **records}, "start_new_session": True}
    with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as stopped:
        assert b"trying 4 variants" in stopped.stderr.readline()
        os.killpg(stopped.pid, signal.SIGKILL)
    (journal,) = tmp_path.glob("cache/tuning/*.journal")
    line = '{"version": 1, "variant": %d, "outcome": %d, "registers": 8, "nanoseconds": %d, %s}\n'
    lines = [(0, 0, 9, '"reason": ""'), (1, 0, 1, '"reason": ""'), (3, 4, 0, '"reason": "hung"')]
    journal.write_text("".join(line % fields for fields in lines))
    variants = tune(*search, env=records)["variants"]
    assert [v["defines"][0] for v in variants] == ["PAD=1", "PAD=2", "PAD=0", "PAD=3"]
    assert all(v["estimated_seconds"] and v["seconds"] > 1e-8 for v in variants[:3])
    assert (variants[3]["outcome"], variants[3]["reason"]) == ("timed_out", "hung")


def test_tune_needs_a_name_among_several_kernels(ptxvm, tmp_path):
    (tmp_path / "k.cu").write_text(TRANSPOSE + "__global__ void other() {}\n")
    done = ptxvm("tune", "k.cu", "-DPAD=0,1", *SQUARE, code=2)
    assert "name one with --kernel" in done.stderr
    assert "other()" in done.stderr


def test_tune_check_drops_a_race_that_gives_the_right_result(tune):
    search = ("k.cu", "-DPAD=1", "-DRACY=1,0", *SQUARE)
    assert [variant["outcome"] for variant in tune(*search)["variants"]] == ["ok", "ok"]
    sound, racy = tune(*search, "--check")["variants"]
    assert (sound["defines"], sound["is_reference"]) == (["RACY=0"], True)
    assert racy["outcome"] == "check_failed"
    assert "k.cu:11: read after write in shared memory" in racy["reason"]


def test_tune_suggests_a_tolerance_for_rounding_alone(tune, ptxvm, tmp_path):
    (tmp_path / "sums.cu").write_text(SUMS)
    launch = ("sums.cu", "--block", 32, "--grid", 1, "random=f32:1000", "zeros=f32:32")
    assert tune(*launch, "-DBACKWARDS=0", "-DWRONG=0,5")["suggested_tolerance"] is None
    search = (*launch, "-DBACKWARDS=0,1", "-DWRONG=0,5")
    suggested = tune(*search)["suggested_tolerance"]
    assert 0 < suggested["rtol"] <= 1e-5
    advice = f"1 variant differs by what looks like rounding: --rtol {suggested['rtol']:g} would"
    assert advice in ptxvm("tune", *search).stdout
    outcomes = [v["outcome"] for v in tune(*search, "--rtol", suggested["rtol"])["variants"]]
    assert outcomes == ["ok", "ok", "wrong_result", "wrong_result"]
