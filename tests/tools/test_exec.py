"""`ptxvm exec` and the stand-in for CUDA's runtime, with programs that nvcc builds.

programs/answers/ holds what those programs printed with NVIDIA's runtime on an H100.
"""

import ctypes
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
ANSWERS = PROGRAMS / "answers"
HELLO = Path(__file__).parents[2] / "examples/cuda/hello.cu"
SECTIONS = sorted(path.stem for path in (ANSWERS / "calls").iterdir())
STAND_IN = "lib/ptxvm/cudart/libcudart.so.13"


@pytest.fixture(scope="module")
def calls(nvcc):
    names = ("sections", "devices", "memory", "launches", "graphs", "textures")
    return nvcc("calls", *(PROGRAMS / f"{name}.cu" for name in names))


@pytest.fixture(scope="module")
def hello(nvcc):
    return nvcc("hello", HELLO)


@pytest.mark.parametrize("section", SECTIONS)
def test_calls_answer_as_nvidias_runtime_does(ptxvm, calls, section):
    assert ptxvm("exec", calls, section).stdout == (ANSWERS / f"calls/{section}.txt").read_text()


def test_every_section_has_its_answers(on_machine, calls):
    assert sorted(on_machine(calls).stdout.split()) == SECTIONS


def test_linked_device_code_runs_beside_driver_calls(ptxvm, nvcc):
    program = nvcc("mixed", "-rdc=true", PROGRAMS / "mixed.cu", PROGRAMS / "linked.cu", "-lcuda")
    assert ptxvm("exec", program).stdout == (ANSWERS / "mixed.txt").read_text()


def test_each_thread_can_have_its_own_default_stream(ptxvm, nvcc):
    program = nvcc("per_thread", "--default-stream=per-thread", PROGRAMS / "per_thread.cu")
    assert ptxvm("exec", program).stdout == (ANSWERS / "per_thread.txt").read_text()


def test_thrust_and_cub_sort_scan_and_reduce(ptxvm, nvcc):
    lines = ptxvm("exec", nvcc("algorithms", PROGRAMS / "algorithms.cu")).stdout.splitlines()
    assert [line.rsplit(" ", 1)[1] for line in lines] == ["right"] * 14


def test_two_devices_keep_their_own_state_and_copy_to_each_other(on_machine, nvcc):
    done = on_machine(nvcc("peers", PROGRAMS / "peers.cu"), env={"PTXVM_VM_DEVICES": 2})
    assert done.stdout == "two devices work\n"


def test_the_machine_says_where_a_fault_was_once(on_machine, calls):
    (line,) = on_machine(calls, "wild_store").stderr.splitlines()
    assert re.match(r"ptxvm: cudaDeviceSynchronize: illegal address.*store.*thread \(0,0,0\)", line)


def test_a_failed_assert_prints_only_its_own_line(on_machine, calls):
    (line,) = on_machine(calls, "assertion").stderr.splitlines()
    assert line.endswith("block: [0,0,0], thread: [0,0,0] Assertion `value == 1` failed.")


def test_the_machine_names_what_it_lacks(on_machine):
    script = (
        "import ctypes; driver = ctypes.CDLL('libcuda.so.1');"
        "driver.cuInit(0); print(driver.cuDestroyExternalMemory(None))"
    )
    done = on_machine(sys.executable, "-c", script)
    assert done.stdout == "801\n"
    assert "the built-in machine lacks cuDestroyExternalMemory" in done.stderr


def test_errors_have_nvidias_names_and_strings(prefix, cuda_home):
    def describe(path):
        library = ctypes.CDLL(str(path))
        library.cudaGetErrorName.restype = library.cudaGetErrorString.restype = ctypes.c_char_p
        codes = [*range(-1, 1001), 10000]
        return [
            (library.cudaGetErrorName(code), library.cudaGetErrorString(code)) for code in codes
        ]

    assert describe(prefix / STAND_IN) == describe(next(cuda_home.glob("lib*/libcudart.so.13")))


def test_a_lacking_call_is_named_once(on_machine):
    script = (
        "import ctypes; runtime = ctypes.CDLL('libcudart.so');"
        "print(runtime.cudaGLGetDevices(), runtime.cudaGLGetDevices(), runtime.cudaGetLastError())"
    )
    done = on_machine(sys.executable, "-c", script)
    assert done.stdout == "801 801 801\n"
    assert done.stderr.count("lacks cudaGLGetDevices; it returns cudaErrorNotSupported") == 1


def test_the_library_works_without_exec(run, prefix, hello):
    done = run(hello, env={"LD_LIBRARY_PATH": (prefix / STAND_IN).parent, "PTXVM_DEVICE": "vm"})
    assert done.stdout.count("hello from") == 8


def test_a_device_that_does_not_exist_is_explained(run, prefix, hello):
    env = {"LD_LIBRARY_PATH": (prefix / STAND_IN).parent, "PTXVM_DEVICE": "tpu"}
    printed = run(hello, env=env, code=1).stderr
    assert "'tpu' names no device" in printed
    assert "no CUDA-capable device is detected" in printed


def test_the_trace_nests_driver_calls_and_only_used_kernels_load(ptxvm, calls):
    trace = ptxvm("exec", "--trace", calls, "trap").stderr
    assert re.search(
        r"^\[1\] cudaMalloc\(pointer=\[0x\w+\], size=4\) = cudaSuccess  [\d.]+ us\n"
        r"\[1\]   cuInit\(flags=0\) = CUDA_SUCCESS.*\n(\[1\]   .*\n)*\[1\]   cuMemAlloc\(",
        trace,
        re.MULTILINE,
    )
    assert re.search(r'cudaLaunchKernel\(kernel="stop\(\)", grid=1x1x1, block=1x1x1', trace)
    assert re.search(r"cudaMemcpy\(.*count=4, kind=DeviceToHost\) = cudaErrorLaunchFailure", trace)
    counts = [
        trace.count(f" {call}(") for call in ("cuInit", "cuLibraryLoadData", "cuLibraryGetKernel")
    ]
    assert counts == [1, 1, 1]


def test_the_timeline_has_calls_and_kernels_wherever_the_program_goes(ptxvm, hello, tmp_path):
    ptxvm("exec", "--trace=t.json", "sh", "-c", 'cd / && "$0"', hello)
    events = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    assert {"cudaDeviceSynchronize", "cuLaunchKernel", "hello()"} <= {e["name"] for e in events}


def test_the_exit_code_the_signal_the_input_and_the_arguments_pass(on_machine):
    on_machine("sh", "-c", "exit 42", code=42)
    on_machine("sh", "-c", "kill -TERM $$", code=-signal.SIGTERM)
    assert on_machine("cat", input="typed").stdout == "typed"
    assert on_machine("printf", "%s|", "--help", "", "a b").stdout == "--help||a b|"


def test_programs_are_found_as_a_shell_finds_them(on_machine, hello, tmp_path):
    env = {"PATH": f"{hello.parent}:{os.environ['PATH']}"}
    script = tmp_path / "my-greeting"
    script.write_text("hello\n")
    assert "Permission denied" in on_machine(script, code=126).stderr
    script.chmod(0o755)
    assert on_machine("hello", env=env).stdout.count("hello from") == 8
    assert on_machine(script, env=env).stdout.count("hello from") == 8
    assert "write ./my-greeting" in on_machine("my-greeting", code=127).stderr
    assert "No such file" in on_machine("./missing", code=127).stderr


def test_an_rpath_to_nvidias_runtime_loses_from_an_oddly_named_prefix(
    run, nvcc, prefix, cuda_home, tmp_path
):
    folder = next(cuda_home.glob("lib*/libcudart.so.13")).parent
    program = nvcc("rpath", HELLO, f"-Xlinker=-rpath,{folder},--disable-new-dtags")
    assert "(RPATH)" in run("readelf", "-d", program).stdout
    moved = shutil.copytree(prefix, tmp_path / "my tools: v1", symlinks=True)
    (tmp_path / "link").symlink_to(moved / "bin/ptxvm")
    done = run(tmp_path / "link", "exec", "--device", "vm", program)
    assert (done.stdout.count("hello from"), done.stderr) == (8, "")


def test_a_program_with_no_ptx_is_not_started(on_machine, nvcc):
    done = on_machine(nvcc("cubin", HELLO, "-arch=compute_80", "-code=sm_80,sm_90"), code=1)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert "no PTX" in line
    assert re.search(r"only machine code, for sm_[89]0, sm_[89]0\)", line)
    assert "code=compute_90" in line


def test_a_wholly_static_program_is_not_started(on_machine, nvcc):
    program = nvcc("static", HELLO, "-cudart=static", "-Xcompiler=-static,-w")
    assert "linked with -static" in on_machine(program, code=1).stderr
