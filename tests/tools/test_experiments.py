"""ptxvm run --watch and ptxvm tune, which both outlive a kernel that faults or hangs."""

import json
import select
import signal
import subprocess
import time

import numpy as np
import pytest

WATCHED = """
#include "body.h"
__global__ void k(volatile int *p) { BODY; }
"""

# ITEMS of 3 faults, 5 hangs, 6 does not compile and 7 is a little wrong.
TUNED = """
static_assert(ITEMS != 6, "not six");
__global__ void twice(const volatile float *x, float *y, int n) {
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
  if (ITEMS == 3) y[1L << 40] = 0;
  while (ITEMS == 5 && *x >= 0) {}
  for (int i = first; i < first + ITEMS && i < n; i++) y[i] = 2 * x[i] + (ITEMS == 7) * 1e-3f;
}
"""
TUNE = ("tune", "k.cu", "--kernel", "twice", "--threads", "ceil_div(N, ITEMS)", "-DN=1000")
ARGS = ("random=f32:1000", "out=y.npy:f32:1000", 1000)


@pytest.fixture
def start(prefix, tmp_path, monkeypatch):
    """start(*ARGS) leaves the command running, with unbuffered pipes."""
    monkeypatch.setenv("PTXVM_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "k.cu").write_text(TUNED)
    started = []

    def start_command(*args):
        command = [str(word) for word in (prefix / "bin/ptxvm", *args)]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, bufsize=0))
        return started[-1]

    yield start_command
    for process in started:
        process.kill()
        process.communicate()


def next_report(process):
    assert select.select([process.stdout], [], [], 120)[0], "no report came"
    return json.loads(process.stdout.readline())


def test_watch_follows_edits_and_survives_failures(start, tmp_path):
    def edit(body):
        (tmp_path / "body.h").write_text(f"#define BODY {body}\n")

    (tmp_path / "k.cu").write_text(WATCHED)
    np.save(tmp_path / "p.npy", np.array([10], dtype=np.int32))
    watch = start("run", "k.cu", "--grid", 1, "--block", 1, "inout=p.npy", "--watch", "--json")
    assert "body.h" in next_report(watch)["error"]["message"]
    edit("*p = *p + 1")
    good = next_report(watch)
    assert good["ok"] and "previous" not in good
    edit("p[1L << 40] = 1")
    assert next_report(watch)["error"]["status"] == "PTXVM_ERROR_FAULT"
    assert np.load(tmp_path / "p.npy")[0] == 11
    edit("while (*p) {}")
    time.sleep(1)
    edit("*p = *p + 2")
    assert next_report(watch)["previous"]["run_seconds"] == good["run_seconds"]
    assert np.load(tmp_path / "p.npy")[0] == 12
    watch.send_signal(signal.SIGINT)
    assert watch.wait(60) == 0


def outcomes(report):
    return {(*v["defines"], v["block"][0]): v["outcome"] for v in report["variants"]}


@pytest.mark.usefixtures("start")
def test_tune_drops_each_kind_of_bad_variant(ptxvm, tmp_path):
    args = (*TUNE, "-D", "ITEMS=1,3,5,6,7,4", "--block", 64, "--timeout", 2, *ARGS)
    report = json.loads(ptxvm(*args, "--json").stdout)
    assert outcomes(report) == {
        ("ITEMS=1", 64): "ok",
        ("ITEMS=4", 64): "ok",
        ("ITEMS=3", 64): "faulted",
        ("ITEMS=5", 64): "timed_out",
        ("ITEMS=6", 64): "compile_failed",
        ("ITEMS=7", 64): "wrong_result",
    }
    best, second = report["variants"][:2]
    rank = "estimated_seconds" if best.get("estimated_seconds") else "seconds"
    assert report["winner"] == best and best[rank] <= second[rank]
    (record,) = (tmp_path / "cache/tuning").iterdir()
    assert json.loads(record.read_text())["defines"] == best["defines"]
    assert not (tmp_path / "y.npy").exists()


@pytest.mark.usefixtures("start")
def test_tune_takes_a_tolerance_and_a_reference(ptxvm, tmp_path):
    args = (*TUNE, "-D", "ITEMS=7,2", "--block", 32, "--block", "ITEMS*32")
    assert "dropped" not in ptxvm(*args, *ARGS, "--atol", 0.01).stdout
    np.save(tmp_path / "want.npy", np.zeros(1000))
    table = ptxvm(*args, "zeros=f32:1000", *ARGS[1:], "--expect", "want.npy").stdout
    assert "dropped ITEMS=7 block 224: wrong_result: element 0 of argument 2 is 0.001" in table
    assert "-D ITEMS=2 --grid" in table.splitlines()[-1]
    assert "no variant" in ptxvm(*args, *ARGS, "--expect", "want.npy", code=1).stderr


@pytest.mark.usefixtures("start")
def test_tune_takes_a_list_of_blocks(ptxvm):
    report = json.loads(ptxvm(*TUNE, "-DITEMS=1", "--block", "32,64x2", *ARGS, "--json").stdout)
    assert sorted(variant["block"] for variant in report["variants"]) == [[32, 1, 1], [64, 2, 1]]


def test_a_killed_search_resumes(start, ptxvm, tmp_path):
    args = (*TUNE, "-D", "ITEMS=1,2,5,4", "--block", 64, "--timeout", 3, *ARGS, "--json")
    search = start(*args)
    deadline = time.monotonic() + 120
    while not any(j.read_text().count("\n") >= 2 for j in tmp_path.glob("cache/tuning/*.journal")):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    search.kill()
    search.wait()
    done = ptxvm(*args)
    assert "resuming: 2 of 4" in done.stderr
    assert sorted(outcomes(json.loads(done.stdout)).values()) == ["ok", "ok", "ok", "timed_out"]


@pytest.mark.usefixtures("start")
@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("-DITEMS=1,2", *ARGS), "needs --block"),
        (("-DITEMS=1,2", "--block", "ITEM", *ARGS), "ITEM is not defined"),
        (("-DITEMS=1,2", "-DITEMS=3,4", "--block", 32, *ARGS), "ITEMS is tuned twice"),
        (("-DITEMS=1,2", "--block", 32, *ARGS[1:]), "the kernel is twice("),
    ],
)
def test_tune_refuses_wrong_usage(ptxvm, args, message):
    assert message in ptxvm(*TUNE, *args, code=2).stderr
