"""--check and PTXVM_CHECK, on the planted bugs and on the project's own kernels."""

import json
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

SOURCES = Path(__file__).resolve().parents[1] / "vm/observe/check"
PLANTED = (SOURCES / "planted.cu").read_text()
CASES = re.findall(r'(?:LAUNCH|ON_HOST)\((\w+), "([\w-]+)"', PLANTED)

REVERSE = """extern "C" __global__ void reverse(int *data) {
  __shared__ int tile[64];
  tile[threadIdx.x] = data[threadIdx.x];
  %s
  data[threadIdx.x] = tile[63 - threadIdx.x];
}
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory, cuda_home):
    folder = tmp_path_factory.mktemp("check")
    flags = ["-gencode=arch=compute_90a,code=compute_90a", "-lineinfo", "-cudart", "shared"]
    builds = [
        subprocess.Popen([cuda_home / "bin/nvcc", *flags, source, "-o", folder / source.stem])
        for source in SOURCES.glob("*.cu")
    ]
    assert not any(build.wait() for build in builds)
    return folder


@pytest.fixture
def findings(run, prefix, programs, tmp_path):
    """findings(PROGRAM, *ARGS) runs it under PTXVM_CHECK=1, and reads the JSON report."""

    def run_checked(program, *args, code=0):
        env = {
            "PTXVM_CHECK": 1,
            "PTXVM_REPORT_DIR": tmp_path,
            "LD_LIBRARY_PATH": prefix / "lib/ptxvm/cudart",
            "PTXVM_DEVICE": "vm",
        }
        run(programs / program, *args, env=env, code=code)
        (report,) = tmp_path.glob("*.json")
        found = json.loads(report.read_text())["findings"]
        report.unlink()
        return found

    return run_checked


@pytest.fixture
def checked(ptxvm):
    """checked(*ARGS) is `ptxvm exec --check ARGS` on the machine."""
    return lambda *args, **options: ptxvm("exec", "--device", "vm", "--check", *args, **options)


def marked_line(case):
    for number, line in enumerate(PLANTED.splitlines(), 1):
        if case in line.partition("; //")[2].split():
            return number
    return None


def lines_of(finding):
    return {site["source_line"] for site in (finding["site"], finding["other"]) if site}


@pytest.mark.parametrize(("case", "kind"), CASES)
def test_planted_bug_is_found_at_its_line(findings, case, kind):
    found = [each for each in findings("planted", case, "bug") if each["kind"] == kind]
    assert found
    assert case == "leak" or any(marked_line(case) in lines_of(each) for each in found)


@pytest.mark.parametrize("case", [case for case, _ in CASES])
def test_corrected_twin_gets_no_report(findings, case):
    assert findings("planted", case, "fixed") == []


def cases_of(run, prefix, program):
    listing = run(prefix / "bin/ptxvm", "exec", "--device", "vm", program).stdout
    return [line.partition(" ")[::2] for line in listing.splitlines()]


@pytest.mark.parametrize("program", ["litmus", "async", "values", "host"])
def test_bugs_are_named_and_their_twins_pass(run, prefix, checked, programs, program):
    cases = cases_of(run, prefix, programs / program)
    assert len(cases) > 15
    for case, finding in cases:
        done = checked(programs / program, case, "bug", code=1 if finding else 0)
        assert finding in done.stderr, case
        assert "wrong" not in done.stdout, case
    done = checked(programs / program, "all", "fixed")
    assert (done.stdout, done.stderr[-19:]) == ("", "check: no findings\n")


@pytest.mark.parametrize(
    ("program", "case"), [("litmus", "counts_once"), ("host", "graph_branches")]
)
def test_findings_do_not_depend_on_the_cores(checked, programs, program, case):
    reports = {
        checked(programs / program, case, "bug", code=1, env={"PTXVM_VM_THREADS": count}).stderr
        for count in (1, 2, 16)
    }
    assert len(reports) == 1


def test_the_host_cannot_touch_device_memory(ptxvm, programs):
    command = ["exec", "--device", "vm", programs / "host", "dereferences_device_memory", "bug"]
    done = ptxvm(*command, code=-signal.SIGSEGV)
    assert "reads device memory (offset 12 in 16384 bytes" in done.stderr
    ptxvm(*command, env={"PTXVM_OPEN_DEVICE_MEMORY": 1})


def test_the_summary_counts_the_launches_of_every_process(checked, programs):
    once = f"{programs}/litmus relaxed_read fixed"
    assert "check: 2 launches checked\n" in checked("sh", "-c", f"{once}; {once}").stderr


def test_no_launch_is_a_warning_or_a_failure(checked):
    assert "warning: no kernel was launched" in checked("true").stderr
    assert "no kernel was launched" in checked("--require-launch", "true", code=1).stderr


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("PTXVM_VM_DEVICES=none {}/litmus relaxed_read fixed", "could not start CUDA"),
        ("{}/host endless bug", "a launch went unchecked"),
        ("PTXVM_REPORT_DIR=/dev/null {}/litmus relaxed_read fixed", "a report was lost"),
        ("{}/litmus relaxed_read bug; rm $PTXVM_REPORT_DIR/*", "a report was lost"),
    ],
)
def test_an_incomplete_check_fails(checked, programs, script, reason):
    done = checked("sh", "-c", script.format(programs) + " 2>/dev/null; true", code=1)
    assert reason in done.stderr
    assert "no findings" not in done.stderr


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ("\ufeff# Not ours, naïvely.\r\n\r\nrace:relaxed_read_kernel", 0),
        ("* : lit*.cu:\n", 0),
        ("leak:relaxed_read_kernel\nrace:another_kernel\n", 1),
    ],
)
def test_suppressions(checked, programs, tmp_path, lines, code):
    (tmp_path / "known").write_bytes(lines.encode())
    done = checked("--suppressions", "known", programs / "litmus", "relaxed_read", "bug", code=code)
    assert ("check: 1 suppressed" in done.stderr) == (code == 0)


def test_a_wrong_suppression_is_refused(checked, programs, tmp_path):
    (tmp_path / "known").write_text("race:k\nrase:k\n")
    done = checked("--suppressions", "known", programs / "litmus", "relaxed_read", "fixed", code=1)
    assert "known:2: there is no kind of finding called 'rase'" in done.stderr


def test_sarif_has_both_sides(ptxvm, tmp_path):
    (tmp_path / "a b.cu").write_text(REVERSE % "")
    shape = ["--grid", "1", "--block", "64"]
    ptxvm("run", "a b.cu", "--device", "vm", *shape, "--sarif", "log", "random=i32:64", code=1)
    (log,) = json.loads((tmp_path / "log").read_text())["runs"]
    (result,) = log["results"]
    assert log["tool"]["driver"]["rules"] == [{"id": result["ruleId"]}] == [{"id": "race"}]
    places = [result[key][0]["physicalLocation"] for key in ("locations", "relatedLocations")]
    assert [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in places] == [
        ("a%20b.cu", 5),
        ("a%20b.cu", 3),
    ]


def test_sarif_says_when_the_check_was_incomplete(checked, tmp_path):
    checked("--sarif", "log", "--require-launch", "true", code=1)
    (log,) = json.loads((tmp_path / "log").read_text())["runs"]
    assert (log["results"], log["invocations"][0]["executionSuccessful"]) == ([], False)


def test_synchronised_code_gets_no_report(findings):
    assert findings("synchronised") == []


def test_cub_gets_no_report(findings):
    assert findings("library") == []


def test_a_report_names_the_byte_and_the_thread(findings):
    (found,) = findings("planted", "global_one_byte", "bug")
    assert found["kernel"] == "void global_one_byte<true>(int*, int*)"
    assert (found["allocation"], found["allocation_bytes"]) == ("allocation 1", 1024)
    assert (found["offset"], found["access_bytes"], found["parameter"]) == (1024, 1, 1)
    assert (found["site"]["thread"], found["site"]["block"]) == ([63, 0, 0], [0, 0, 0])


def test_repeats_fold_and_runs_agree(findings):
    first = findings("planted", "global_two_blocks", "bug")
    assert [(each["count"], each["site"]["block"], each["other"]["block"]) for each in first] == [
        (64, [1, 0, 0], [0, 0, 0])
    ]
    assert findings("planted", "global_two_blocks", "bug") == first


def test_exec_exits_with_1_on_findings(ptxvm, programs):
    command = ["exec", "--device", "vm", "--check", programs / "planted", "shared_in_warp"]
    assert "race: read after write in shared memory" in ptxvm(*command, "bug", code=1).stderr
    assert "no findings" in ptxvm(*command, "fixed").stderr


def test_findings_survive_a_crash_of_the_program(ptxvm, programs):
    command = ["exec", "--device", "vm", "--check", programs / "planted", "shared_in_warp"]
    assert "race: " in ptxvm(*command, "bug", code=1, env={"PLANTED_ABORTS": 1}).stderr


@pytest.mark.parametrize(("barrier", "code"), [("", 1), ("__syncthreads();", 0)])
def test_run_shows_both_sides_of_a_race(ptxvm, tmp_path, barrier, code):
    (tmp_path / "reverse.cu").write_text(REVERSE % barrier)
    command = [
        "run",
        "reverse.cu",
        "--device",
        "vm",
        "--grid",
        "1",
        "--block",
        "64",
        "--check",
        "random=i32:64",
    ]
    done = ptxvm(*command, code=code)
    shown = re.findall(r"(read|write) +thread .* at \S*reverse.cu:(\d)", done.stdout + done.stderr)
    assert shown == ([("read", "5"), ("write", "3")] if code else [])


BODIES = {
    "local array into the next": (
        "int a[8], b[8]; for (int i = 0; i < 8; i++) a[i] = b[i] = z[i];"
        "a[t % 9] = 3; b[z[1]] = 2; z[64 + t] = a[z[2]] + b[z[3]];",
        ["out-of-bounds"],
    ),
    "null pointer": ("z[64 + t] = ((int *)(long)z[0])[t];", ["out-of-bounds"]),
    "double free": (
        "volatile char *p = (char *)malloc(8); *p = 1; free((void *)p); free((void *)(p + z[0]));",
        ["invalid-free"],
    ),
    "volatile warp sum": (
        "__shared__ volatile int s[128]; s[t] = s[t + 64] = t; __syncthreads();"
        "if (t < 32) { s[t] += s[t + 16]; s[t] += s[t + 8]; }",
        ["race"],
    ),
    "volatile flag and data": (
        "__shared__ volatile int flag, data; if (t == 0) flag = 0; __syncthreads();"
        "if (t == 32) { data = 5; flag = 1; } if (t == 0) { while (!flag); z[0] = data; }",
        [],
    ),
    "bytes of one word": ("((char *)z)[t] = t;", []),
    "word over others' bytes": (
        "((char *)z)[t] = t; if (t == 63) z[99] = *(volatile int *)z;",
        ["race"],
    ),
    "shuffle while others wait": (
        "int v = t; if (t % 32 < 16) v = __shfl_down_sync(~0u, v, 1); __syncthreads(); z[t] = v;",
        ["warp-mask"],
    ),
    "deadlock": (
        'if (t < 32) asm volatile("bar.sync 1, 64;"); else asm volatile("bar.sync 2, 64;");',
        ["barrier-divergence"],
    ),
}


@pytest.mark.parametrize("name", BODIES)
def test_run_names_the_kind(ptxvm, tmp_path, name):
    body, kinds = BODIES[name]
    (tmp_path / "k.cu").write_text(f"__global__ void k(int *z) {{ int t = threadIdx.x; {body} }}")
    shape = ["--grid", "1", "--block", "64"]
    done = ptxvm(
        "run", "k.cu", "--device", "vm", *shape, "--check", "zeros=i32:256", code=len(kinds)
    )
    assert re.findall(r"^([a-z-]+): .*\n  kernel", done.stdout + done.stderr, re.MULTILINE) == kinds


@pytest.mark.parametrize("command", ["transpose a.npy b.npy", "map a*2 a=a.npy -o b.npy"])
def test_own_kernels_get_no_report(ptxvm, tmp_path, command):
    np.save(tmp_path / "a.npy", np.arange(131 * 257, dtype=np.float32).reshape(131, 257))
    done = ptxvm(*command.split(), "--device", "vm", env={"PTXVM_CHECK": 1})
    assert "check: no findings" in done.stderr
