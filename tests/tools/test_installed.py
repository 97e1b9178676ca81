"""The installed tree, moved elsewhere and used as other projects use it."""

import importlib.util
import re
import shlex
import shutil
import sys

import pytest

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


@pytest.fixture(scope="module")
def moved(prefix, tmp_path_factory):
    return shutil.copytree(prefix, tmp_path_factory.mktemp("moved") / "tree", symlinks=True)


@pytest.fixture
def build(run, moved, tmp_path):
    """build(COMPILER, *ARGS) compiles with pkg-config's flags, and returns the program."""

    def compile_program(*command):
        found = {"PKG_CONFIG_PATH": moved / "lib/pkgconfig"}
        flags = run("pkg-config", "--cflags", "--libs", "ptxvm", env=found).stdout
        run(*command, *shlex.split(flags), "-o", "program")
        return tmp_path / "program"

    return compile_program


def test_the_readme_program_prints_what_the_readme_says(build, run, root, tmp_path):
    program = re.search(r"```c\n(.*?)```", (root / "README.md").read_text(), re.DOTALL)[1]
    (tmp_path / "readme.c").write_text(program)
    promised = re.search(r"// Prints (.*)", program)[1]
    assert run(build("cc", "-std=c11", *STRICT, "readme.c")).stdout.strip() == promised


@pytest.mark.parametrize("compiler", [["cc", "-std=c11"], ["c++", "-std=c++11", "-xc++"]])
def test_pkg_config_builds_the_main_job(build, run, root, compiler):
    assert run(build(*compiler, *STRICT, root / "tests/consumer/main.c")).stdout == "verified\n"


def test_cmake_builds_the_main_job(run, root, moved, tmp_path):
    run("cmake", root / "tests/consumer", f"-DCMAKE_PREFIX_PATH={moved}")
    run("cmake", "--build", ".")
    for name in ("in_c", "in_cxx", "linked_statically"):
        assert run(tmp_path / name).stdout == "verified\n"


@pytest.mark.parametrize("language", ["c", "c++"])
def test_each_header_stands_alone(run, moved, language):
    for header in (moved / "include/ptxvm").iterdir():
        run("cc", "-x", language, *STRICT, "-fsyntax-only", f"-I{moved}/include", header)


@pytest.mark.parametrize(("library", "table"), [("libptxvm.so", "-D"), ("libptxvm.a", "-g")])
def test_the_libraries_define_the_public_functions_and_no_more(run, moved, library, table):
    listing = run("nm", table, "--defined-only", moved / "lib" / library).stdout
    defined = set(re.findall(r"^\w+ [A-Z] (\S+)$", listing, re.MULTILINE))
    headers = "".join(header.read_text() for header in (moved / "include/ptxvm").iterdir())
    assert defined == set(re.findall(r"^PTXVM_API [^(;]*?(ptxvm_\w+)\(", headers, re.MULTILINE))


def test_the_shared_library_has_a_soname_and_needs_no_cuda(run, moved):
    dynamic = run("readelf", "-d", moved / "lib/libptxvm.so").stdout
    assert "soname: [libptxvm.so.0]" in dynamic
    assert not re.search(r"NEEDED.*(cuda|nvrtc|nvJitLink)", dynamic)


def test_the_man_page_and_the_completion_know_the_commands(run, moved):
    assert ".SS transpose" in (moved / "share/man/man1/ptxvm.1").read_text()
    script = (
        'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _ptxvm; echo "${COMPREPLY[@]}"'
    )
    complete = ["bash", "-c", script, moved / "share/bash-completion/completions/ptxvm", "ptxvm"]
    assert run(*complete, "tra").stdout == "transpose\n"
    assert run(*complete, "transpose", "--a").stdout == "--axes\n"
    assert run(*complete, "demo", "--device", "v").stdout == "vm\n"


@pytest.mark.parametrize(("rows", "columns"), [(64, 128), (1001, 703), (3, 50), (41, 2)])
def test_mpi_transposes_even_uneven_and_empty_shares(build, run, root, rows, columns):
    if not shutil.which("mpicc"):
        pytest.skip("needs Open MPI")
    program = build("mpicc", root / "examples/interop/mpi_transpose.c")
    launch = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
    machine = {"PTXVM_DEVICE": "vm", "PTXVM_VM_DEVICES": 4}
    printed = run(*launch, "-n", 4, program, rows, columns, env=machine).stdout
    assert f"\n0 of {rows * columns} elements are wrong" in printed
    assert all(f"rank {rank} is on vm:{rank}" in printed for rank in range(4))


def test_cublas_shares_the_buffers_and_the_stream(gpu, build, run, root, cuda_home):
    if not (cuda_home / "include/cublas_v2.h").exists():
        pytest.skip("needs cuBLAS")
    toolkit = [f"-I{cuda_home}/include", f"-L{cuda_home}/lib64", f"-Wl,-rpath,{cuda_home}/lib64"]
    program = build("cc", root / "examples/interop/cublas.c", *toolkit, "-lcublas")
    assert run(program).stdout.startswith("0 of 7680")


@pytest.mark.parametrize("framework", ["torch", "cupy"])
def test_dlpack_passes_arrays_both_ways(gpu, run, root, moved, framework):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"needs {framework}")
    script = root / "examples/interop/dlpack_exchange.py"
    done = run(sys.executable, script, moved / "lib/libptxvm.so", framework)
    assert done.stdout == "equal: True, same memory: True\n"
