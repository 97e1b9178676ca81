"""Programs as people already have them, under `ptxvm exec`: nvcc's defaults, cubins, and other
releases of CUDA."""

import re
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"

# It ignores every result, and has a function with a name like the runtime's.
CARELESS = """
#include <cstdio>
__global__ void fill(int *x) {
  x[threadIdx.x] = 7;
}
extern "C" __attribute__((noinline)) int cudaAnswer(int threads) {
  int *x, answer = 0;
  cudaMalloc(&x, 256);
  fill<<<1, threads>>>(x);
  cudaMemcpy(&answer, x, 4, cudaMemcpyDeviceToHost);
  cudaFree(x);
  return answer;
}
int main(int argc, char **) { printf("%d\\n", cudaAnswer(63 + argc)); }
"""

LOADS = """
import ctypes, sys
cu = ctypes.CDLL("libcuda.so.1")
context, module, kernel = (ctypes.c_void_p() for _ in range(3))
memory = ctypes.c_uint64()
cu.cuInit(0), cu.cuCtxCreate_v2(ctypes.byref(context), 0, 0)
cu.cuMemAlloc_v2(ctypes.byref(memory), 256)
for path in sys.argv[1:]:
    result = cu.cuModuleLoadData(ctypes.byref(module), open(path, "rb").read())
    result = result or cu.cuModuleGetFunction(ctypes.byref(kernel), module, b"_Z4fillPi")
    arguments = ctypes.byref(ctypes.pointer(memory))
    result = result or cu.cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, None, arguments, None)
    print(result or cu.cuCtxSynchronize())
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "careless.cu"
    path.write_text(CARELESS)
    return path


@pytest.fixture(scope="module")
def library(nvcc, source):
    return nvcc("careless.so", source, "-cudart=static", "-shared", "-Xcompiler=-fPIC")


@pytest.fixture
def shell(on_machine, cuda_home):
    def run_line(line, *args, **options):
        setting = f"PATH={cuda_home}/bin:$PATH LIBRARY_PATH={cuda_home}/lib; export LIBRARY_PATH"
        return on_machine(
            *options.pop("flags", []), "sh", "-c", f"{setting}; {line}", *args, **options
        )

    return run_line


def calling(library, then=""):
    return sys.executable, "-c", f"import ctypes; f = ctypes.CDLL('{library}').cudaAnswer; {then}"


def test_the_static_runtime_is_replaced_in_a_library(on_machine, library):
    done = on_machine(*calling(library, "print(f(64))"))
    assert (done.stdout, done.stderr) == ("7\n", "")


def test_a_programs_own_copy_of_an_older_call_stays_its_own(on_machine, nvcc, source, tmp_path):
    (tmp_path / "shim.c").write_text("int cudaStreamGetCaptureInfo_v2(void) { return 5; }")
    flags = ("-cudart=static", "-rdc=true", "-shared", "-Xcompiler=-fPIC")
    path = nvcc("shim.so", tmp_path / "shim.c", source, *flags)
    own = f"ctypes.CDLL('{path}').cudaStreamGetCaptureInfo_v2()"
    done = on_machine(*calling(path, f"print(f(64), {own})"))
    assert (done.stdout, done.stderr) == ("7 5\n", "")


def test_curand_fills_the_devices_memory(ptxvm, on_machine, nvcc, cuda_home):
    if not (cuda_home / "include/curand.h").exists():
        pytest.skip("this toolkit has no cuRAND")
    program = nvcc("random", PROGRAMS / "random.cu", "-lcurand")
    assert ptxvm("exec", program).stdout == on_machine("--check", program).stdout == "64 1 1 1\n"


def test_a_stripped_runtime_is_refused_only_when_it_is_called(run, on_machine, library):
    run("strip", library, "-o", "stripped.so")
    assert on_machine(*calling("./stripped.so")).stderr == ""
    (line,) = on_machine(*calling("./stripped.so", "f(64); f(64)")).stderr.splitlines()
    assert "stripped.so has CUDA's static runtime" in line
    assert "-cudart shared" in line


def test_a_source_file_is_built_and_its_lines_are_named(on_machine, source, tmp_path):
    done = on_machine("--check", source, "overrun", code=1, env={"TMPDIR": tmp_path})
    assert done.stdout == "7\n"
    assert "careless.cu:4, PTX line" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_source_file_that_is_wrong_or_missing_is_not_run(on_machine, tmp_path):
    (tmp_path / "bad.cu").write_text("int main() { oops; }")
    assert '"oops" is undefined' in on_machine("bad.cu", code=1).stderr
    assert "No such file" in on_machine("none.cu", code=127).stderr


def test_cmake_builds_for_the_native_gpu_and_ctest_runs_it(shell, source, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.24)\nset(CMAKE_CUDA_ARCHITECTURES native)\n"
        f"project(p CUDA)\nenable_testing()\nadd_executable(p {source})\nadd_test(p p)\n"
        'set_tests_properties(p PROPERTIES PASS_REGULAR_EXPRESSION "^7")\n'
    )
    done = shell("cmake -B build && cmake --build build && ctest --test-dir build")
    assert "100% tests passed" in done.stdout
    assert done.stderr == ""


def test_a_cubin_runs_if_it_carries_its_ptx(run, on_machine, shell, source, cuda_home):
    run(cuda_home / "bin/nvcc", "-arch=sm_90", "-ptx", source, "-o", "k.ptx")
    assemble = [cuda_home / "bin/ptxas", "-arch=sm_90", "k.ptx", "-o"]
    run(*assemble, "bare.cubin")
    run(*assemble, "lines.cubin", "-lineinfo")
    shell("ptxas -arch=sm_90 -c k.ptx -o k.o && nvlink -arch=sm_90 k.o -o linked.cubin")
    cubins = ("lines.cubin", "linked.cubin", "bare.cubin", "bare.cubin")
    done = on_machine(sys.executable, "-c", LOADS, *cubins)
    assert done.stdout.split() == ["0", "0", "209", "209"]
    (line,) = done.stderr.splitlines()
    assert "the sm_90 cubin carries no PTX" in line
    assert "-lineinfo" in line


@pytest.mark.parametrize("flag", ["-G", "-O3"])
def test_a_cubin_made_under_exec_keeps_its_source_lines(shell, on_machine, source, flag):
    assert shell(f'nvcc {flag} -arch=sm_90 -cubin "$0" -o k.cubin', source).stderr == ""
    report = on_machine("--profile", sys.executable, "-c", LOADS, "k.cubin").stderr
    assert "careless.cu:4" in report


def test_ptx_for_a_later_gpu_runs_as_far_as_the_machine_knows_it(on_machine, tmp_path):
    bodies = ["ret;", "ret;", "tcgen05.fence::before_thread_sync;", "frob;"]
    for i, body in enumerate(bodies):
        header = ".version 10.1 .target sm_100a .address_size 64"
        (tmp_path / f"{i}").write_text(f"{header} .entry _Z4fillPi(.param .u64 x) {{ {body} }}")
    done = on_machine(sys.executable, "-c", LOADS, *"0123")
    assert done.stdout.split() == ["0", "0", "801", "222"]
    assert done.stderr.count("running PTX for sm_100a") == 1
    assert "uses tcgen05.fence" in done.stderr
    assert "unknown instruction 'frob' (the module is PTX 10.1" in done.stderr


def test_an_instruction_of_a_later_ptx_refuses_only_the_kernels_that_reach_it(on_machine, tmp_path):
    later = ".func later() { .reg .pred p; @p frob.x {a, b}, [c]; } .entry other() { ret; }"
    for name, body in (("apart", "ret;"), ("calls", "call later;")):
        kernel = f".entry _Z4fillPi(.param .u64 x) {{ {body} }}"
        (tmp_path / name).write_text(f".version 9.5 .target sm_90 .address_size 64 {later}{kernel}")
    done = on_machine(sys.executable, "-c", LOADS, "apart", "calls")
    assert done.stdout.split() == ["0", "801"]
    assert "uses frob.x, which the machine does not support (the module is PTX 9.5)" in done.stderr


def test_every_refusal_is_told_though_the_program_could_ask(on_machine, tmp_path):
    for i in range(30):
        (tmp_path / f"{i}").write_text(f".version 8.0 .target sm_90 .entry k() {{ frob{i}; }}")
    script = "import ctypes; ctypes.CDLL('libcudart.so.13').cudaFree(None)" + LOADS
    done = on_machine(sys.executable, "-c", script + "cu.cuGreenCtxCreate()", *range(30))
    assert done.stderr.count("unknown instruction") == 30
    assert "lacks cuGreenCtxCreate" in done.stderr


def test_the_newest_toolkit_builds_what_runs(on_machine, ptxvm, installed, tmp_path):
    home = installed("releases/13.5") / "nvidia/cu13"
    env = {"PATH": f"{home}/bin:/usr/bin:/bin", "PTXVM_CUDA_HOME": home}
    done = on_machine(PROGRAMS / "later.cu", env=env)
    assert (done.stdout, done.stderr) == ("10 20 40 50 5 6 ", "")
    (tmp_path / "k.cu").write_text("__global__ void k(int *x) { *x = 41 + blockDim.x; }")
    launch = ("--device=vm", "--grid=1", "--block=1", "zeros=i32:1")
    assert ": 42" in ptxvm("run", "k.cu", *launch, env=env).stdout


def exports(run, library):
    return set(re.findall(r" T (\S+)", run("nm", "-D", "--defined-only", library).stdout))


@pytest.mark.parametrize(("folder", "major"), [("releases/12.9", 12), ("releases/13.5", 13)])
def test_every_export_of_nvidias_runtime_exists(run, prefix, installed, folder, major):
    name = f"libcudart.so.{major}"
    theirs = exports(run, next(installed(folder).rglob(name)))
    assert f"cudaMalloc@@{name}" in theirs
    assert theirs <= exports(run, prefix / "lib/ptxvm/cudart" / name)


@pytest.mark.parametrize("runtime", ["libcudart.so.12", "libcudart_static.a"])
def test_cuda_12s_runtime_is_replaced(run, on_machine, installed, nvcc, cuda_home, source, runtime):
    home = installed("releases/12.9") / "nvidia/cuda_runtime"
    headers = (f"-I{home}/include", f"-idirafter{cuda_home}/include")
    as_c = ("-xc", PROGRAMS / "cuda12.cu", "-xnone")
    run("cc", "-w", *headers, *as_c, home / "lib" / runtime, "-o", "calls")
    assert on_machine("./calls").stdout == "12090\n"
    run("c++", nvcc("careless.o", "-c", source), home / "lib" / runtime, "-o", "launches")
    assert on_machine("./launches").stdout == "7\n"


def test_kernels_reach_host_memory_only_if_asked(on_machine, nvcc):
    program = nvcc("host_memory", PROGRAMS / "host_memory.cu")
    assert on_machine(program).stdout == "0 cudaErrorIllegalAddress 0\n"
    assert on_machine("--host-memory", program).stdout == "1 cudaSuccess 13\n"
    assert on_machine("--host-memory", "--check", program).stdout == "1 cudaSuccess 13\n"
    assert on_machine("--host-memory", program, "constant").stdout.split()[1] != "cudaSuccess"


def test_a_process_that_never_uses_cuda_loads_only_the_audit_module(run, on_machine, prefix):
    def files(done):
        return set(re.findall(r" (/\S+)$", done.stdout, re.MULTILINE))

    command = ("cat", "/proc/self/maps")
    nested = on_machine(prefix / "bin/ptxvm", "exec", *command)
    assert files(nested) - files(run(*command)) == {f"{prefix}/lib/ptxvm/exec/libptxvm-audit.so"}


def test_on_a_gpu_a_program_is_left_alone_unless_it_is_traced(gpu, ptxvm, library):
    assert "LD_AUDIT" not in ptxvm("exec", "--device=gpu", "env").stdout
    done = ptxvm("exec", "--device=gpu", "--trace", *calling(library, "print(f(64))"))
    assert done.stdout == "7\n"
    assert "cudaMalloc(" in done.stderr


def test_run_takes_a_kernel_from_a_whole_program(ptxvm, tmp_path):
    (tmp_path / "p.cu").write_text(
        "#include <iostream>\n"
        "template <int N> __global__ void k(int *x) { *x = N + EXTRA; }\n"
        "int main() { k<1><<<1, 1>>>(nullptr); std::cout << 1; }\n"
    )
    launch = ("-DEXTRA=2", "--grid=1", "--block=1", "zeros=i32:1")
    assert ": 42" in ptxvm("run", "p.cu", "--kernel=k<40>", *launch).stdout


def test_the_walkthrough_prints_what_it_shows(root, ptxvm, tmp_path):
    page = (root / "docs/first-program.md").read_text()
    (tmp_path / "square.cu").write_text(re.search(r"```cuda\n(.*?)```", page, re.DOTALL)[1])
    sessions = re.findall(r"```console\n\$ ptxvm (.*?)\n(.*?)```", page, re.DOTALL)
    assert len(sessions) == 4
    for command, shown in sessions:
        done = ptxvm(*command.split(), code=int("--check" in command))
        printed = (done.stdout + done.stderr).replace(f"{tmp_path}/", "")
        assert all(line.removesuffix("...") in printed for line in shown.splitlines()), printed


def test_a_bare_shell_finds_nvcc(on_machine, cuda_home):
    env = {"PATH": "/nowhere", "CUDA_HOME": cuda_home}
    assert on_machine("/bin/sh", input="command -v nvcc", env=env).stdout.endswith("/bin/nvcc\n")


def test_a_cubins_count_of_registers_is_reported(shell, on_machine, source):
    usage = shell('nvcc -arch=sm_90 -cubin --resource-usage "$0" -o k.cubin', source).stderr
    ask = "n = ctypes.c_int(); cu.cuFuncGetAttribute(ctypes.byref(n), 4, kernel); print(n.value)"
    count = on_machine(sys.executable, "-c", LOADS + ask, "k.cubin").stdout.split()[1]
    assert f"Used {count} registers" in usage


def test_a_kernel_in_the_part_of_a_link_that_has_no_ptx_is_named(
    run, on_machine, cuda_home, source, tmp_path
):
    (tmp_path / "other.cu").write_text("__global__ void other() {}")
    nvcc = [cuda_home / "bin/nvcc", f"-L{cuda_home}/lib", "-arch=compute_90", "-code=sm_90"]
    run(*nvcc, "-dc", source, "-o", "bare.o")
    run(*nvcc, "-dc", "-lineinfo", "other.cu")
    run(*nvcc, "bare.o", "other.o")
    run(*nvcc, "-dlink", "-cubin", "bare.o", "other.o", "-o", "k.cubin")
    assert "the kernel _Z4fillPi has no PTX" in on_machine("./a.out").stderr
    assert "no kernel '_Z4fillPi'" in on_machine(sys.executable, "-c", LOADS, "k.cubin").stderr


def test_run_says_that_ptx_is_for_a_later_gpu(ptxvm, tmp_path):
    (tmp_path / "k.ptx").write_text(".version 9.4 .target sm_120 .address_size 64 .entry k() {}")
    done = ptxvm("run", "k.ptx", "--device=vm", "--grid=1", "--block=1")
    assert done.stderr.count("running PTX for sm_120") == 1
