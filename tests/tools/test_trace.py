"""PTXVM_TRACE, on a program that uses the runtime layer from C++."""

import json
import re

import pytest

PROGRAM = r"""
#include <cstdio>
#include <ptxvm/runtime.h>

int main() {
  const char *source = "__global__ void twice(int *x) { x[threadIdx.x] *= 2; }";
  int data[2] = {20, 21};
  void *x = nullptr;
  ptxvm_context context;
  ptxvm_launch_options shape = {};
  shape.grid.x = 1;
  shape.block.x = 2;
  if (ptxvm_runtime_malloc(&x, sizeof data) || ptxvm_runtime_memcpy(x, data, sizeof data) ||
      ptxvm_runtime_get_context(&context) || ptxvm_stream_create(context, nullptr, &shape.stream))
    return 1;
  ptxvm_arg args[] = {ptxvm_arg_pointer(x)};
  ptxvm_runtime_launch(source, "\x1b[2J\"wrong", &shape, args, 1);
  if (ptxvm_runtime_launch(source, "twice", &shape, args, 1) ||
      ptxvm_runtime_memcpy(data, x, sizeof data))
    return 1;
  std::printf("%d\n", data[1]);
}
"""


@pytest.fixture
def traced(run, prefix, tmp_path):
    """traced(SETTING) runs the program under PTXVM_TRACE=SETTING and gives its standard error."""
    (tmp_path / "program.cc").write_text(PROGRAM)
    flags = ["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{prefix}/include"]
    run("c++", *flags, "program.cc", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lptxvm")

    def run_traced(setting):
        done = run("./a.out", env={"PTXVM_TRACE": setting})
        assert done.stdout == "42\n"
        return done.stderr

    return run_traced


def test_text_nests_driver_calls_under_runtime_calls(traced, tmp_path):
    assert traced("0") == ""
    assert traced("calls.txt") == ""
    for text in (traced("1"), (tmp_path / "calls.txt").read_text()):
        calls = re.split(r"^\[1\] (?=\S)", text, flags=re.M)[1:]
        pointer = re.match(r"ptxvm_runtime_malloc\(pointer=\[(\w+)\], size=8\)", calls[0])[1]
        assert "[1]   cuInit(flags=0) = CUDA_SUCCESS" in calls[0]
        assert f"[1]   cuMemAlloc(address=[{pointer}], bytes=8) = CUDA_SUCCESS" in calls[0]
        assert re.search(r"\) = PTXVM_OK  \d+\.\d us\n", calls[-2])
        assert "gx=1, gy=1, gz=1, bx=2" in calls[-2]
        assert "= PTXVM_ERROR_NOT_FOUND" in calls[-3]
        assert "\x1b" not in text


def test_the_timeline_has_calls_by_thread_and_work_by_stream(traced, tmp_path):
    assert traced("trace.json") == ""
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    titles = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    slices = sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"])
    work = [e for e in slices if "stream" in titles[e["tid"]]]
    assert [e["name"] for e in work] == ["cuMemcpyHtoDAsync", "twice(int*)", "cuMemcpyDtoHAsync"]
    assert ["default" in titles[e["tid"]] for e in work] == [True, False, True]
    calls = {e["name"]: e for e in slices if titles[e["tid"]] == "thread 1"}
    outer, inner = calls["ptxvm_runtime_launch"], calls["cuLaunchKernel"]
    assert outer["ts"] <= inner["ts"] <= inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]


def test_a_trace_that_cannot_be_written_is_reported_and_harmless(traced):
    assert "missing/trace.json" in traced("missing/trace.json")


@pytest.mark.parametrize("name", ["calls.txt", "calls.json"])
def test_a_full_disk_is_reported_once(traced, tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    [line] = traced(name).splitlines()
    assert "PTXVM_TRACE: the trace is cut short" in line
    assert line.endswith("No space left on device")
