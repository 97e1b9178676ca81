"""The release archive, unpacked at PTXVM_PREFIX, and the wheel. `./dev consumers` runs these."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

GLIBC = re.compile(r"ld-linux|lib(c|m|gcc_s)\.so")


def test_the_archive_needs_only_glibc(run, prefix):
    files = [prefix / "bin/ptxvm", *prefix.glob("lib/**/*.so*")]
    assert len(files) > 10
    for file in files:
        for name, path in re.findall(r"(\S+) => (.*?)(?: \(0x.*)?$", run("ldd", file).stdout, re.M):
            assert GLIBC.match(name) or Path(path).resolve().is_relative_to(prefix), (file, name)
    assert list(prefix.glob("share/doc/ptxvm/bundled/libelf*"))


def test_the_archives_debugger_needs_neither_libdw_nor_libedit(prefix, tmp_path):
    for name in ("libdw.so.1", "libedit.so.2", "libelf.so.1", "libtinfo.so.6"):
        (tmp_path / name).touch()  # The system's then fail to load.
    (tmp_path / "k.cu").write_text("__global__ void k(int n) {\n  int twice = 2 * n;\n  n++;\n}\n")
    command = [prefix / "bin/ptxvm", "debug", "k.cu", "--grid", "1", "--block", "1", "21"]
    keyboard, terminal = os.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal, "rb") as typed:
        keys.write(b"break 3\nrun\nprint twice\nquit\n")
        env = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
        options = {"cwd": tmp_path, "capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(command, stdin=typed, env=env, **options)
    assert "= 42" in done.stdout
    assert "libedit" not in done.stderr


@pytest.fixture(scope="module")
def environment(root, tmp_path_factory):
    """A new virtual environment with the wheel and OpenBLAS's. NVRTC's are linked in, for speed."""
    folder = tmp_path_factory.mktemp("a venv")
    [wheel] = root.glob("build/ptxvm-*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "-q", "--no-compile", f"{wheel}[openblas]"], check=True)
    [packages] = folder.glob("lib/python3*/site-packages")
    (packages / "nvidia").symlink_to(Path(os.environ["PTXVM_TEST_RELEASES"]) / "12.9/nvidia")
    return folder


@pytest.fixture
def bare(run, environment):
    """bare(*ARGS) runs the wheel's command, with no setting that names a toolkit."""
    keep = f"PTXVM_CACHE_DIR={os.environ['PTXVM_CACHE_DIR']}"
    return lambda *args: run("env", "-i", keep, environment / "bin/ptxvm", *args)


def test_the_wheel_compiles_with_the_nvrtc_beside_it(bare, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k(int *p) { *p = __CUDACC_VER_MINOR__; }")
    done = bare("run", "k.cu", "--device", "vm", "--grid", 1, "--block", 1, "zeros=i32:1")
    assert "i32 1: 9" in done.stdout


def test_the_wheel_runs_programs_with_the_openblas_beside_it(bare, root, environment):
    script = f"""
import ctypes, runpy, sys
sys.argv[1:] = ["products"]
runpy.run_path({str(root / "tests/tools/programs/cublas_calls.py")!r})
assert ctypes.CDLL("libcuda.so")._handle == ctypes.CDLL("libcuda.so.1")._handle
print(open("/proc/self/maps").read())
"""
    maps = bare("exec", "--device", "vm", sys.executable, "-c", script).stdout
    assert re.search(rf"{re.escape(str(environment))}/.*/libscipy_openblas\.so", maps)


def test_the_wheels_launcher_leaves_no_trace(bare, run):
    probe = ("/bin/sh", "-c", "grep SigIgn /proc/self/status; echo $LC_CTYPE")
    assert bare("exec", "--device", "vm", *probe).stdout == run("env", "-i", *probe).stdout


def test_a_program_links_with_the_wheels_library(run, root, environment):
    [package] = environment.glob("lib/python3*/site-packages/ptxvm")
    flags = [f"-I{package}/include", f"-L{package}/lib", f"-Wl,-rpath,{package}/lib"]
    run("cc", root / "tests/consumer/main.c", *flags, "-lptxvm")
    run("./a.out", env={"CUDA_HOME": ""})
