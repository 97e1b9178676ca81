"""What a user gave stays as it was: a file's type, a path's name, and the arithmetic asked for."""

import numpy as np
import pytest

ONE = ("--grid", 1, "--block", 1)
INCREMENT = 'extern "C" __global__ void k(ELEMENT *p) { p[1] += 1; }'


@pytest.mark.parametrize(
    ("dtype", "element", "view"),
    [
        ("<M8[ms]", "long long", ""),
        (">m8[D]", "long long", ""),
        (">f4", "float", ""),
        ("<i2", "int", ":i32"),
    ],
)
def test_inout_keeps_the_files_type(ptxvm, tmp_path, dtype, element, view):
    (tmp_path / "k.cu").write_text(INCREMENT)
    np.save(tmp_path / "a.npy", np.asfortranarray(np.array([[1, 2], [3, 4]]).astype(dtype)))
    ptxvm("run", "k.cu", f"-DELEMENT={element}", *ONE, f"inout=a.npy{view}")
    after = np.load(tmp_path / "a.npy")
    assert after.dtype == np.dtype(dtype)
    assert after.astype(int).tolist() == ([[1, 2], [4, 4]] if view else [[1, 3], [3, 4]])


@pytest.mark.parametrize("dtype", [np.longdouble, np.clongdouble])
def test_inout_refuses_long_doubles(ptxvm, tmp_path, dtype):
    (tmp_path / "k.cu").write_text(INCREMENT)
    np.save(tmp_path / "a.npy", np.ones(2, dtype))
    done = ptxvm("run", "k.cu", "-DELEMENT=double", *ONE, "inout=a.npy", code=1)
    assert "a.npy holds long doubles" in done.stderr
    assert np.load(tmp_path / "a.npy").dtype == dtype


@pytest.mark.parametrize("name", ['a"b', 'a\\b "c d"'])
def test_a_path_may_hold_quotes(ptxvm, tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    (folder / "f.h").write_text("\ufeff__device__ inline int f(int x) { return x + 7; }")
    (folder / "k.cu").write_text(
        '#include "f.h"\n__global__ void k(int *p, int i) { p[i] = f(i); }'
    )
    (folder / "g.cu").write_text("__device__ int g() { return 1; }")
    for place, start in ((tmp_path, f"{name}/"), (folder, "")):
        source, other = f"{start}k.cu", f"{start}g.cu"
        for flags in (["--line-info"], ["-G"], ["--line-info", "--lto", "--link", other]):
            ptxvm("run", source, *flags, *ONE, f"out={tmp_path}/p.npy:i32:1", 0, cwd=place)
            assert np.load(tmp_path / "p.npy") == 7
        for inputs in ([source], [source, other], [source, other, "--lto"]):
            ptxvm("compile", *inputs, "--nvrtc=-lineinfo", "-o", tmp_path / "k.cubin", cwd=place)
            assert b".debug_line" in (tmp_path / "k.cubin").read_bytes()
    text = ptxvm("compile", "k.cu", "--line-info", cwd=folder).stdout
    (tmp_path / "k.ptx").write_text(text.replace(r"\042", r"\""))  # As nvcc writes it.
    assert "k" in ptxvm("inspect", "k.ptx").stdout
    ptxvm("compile", "k.ptx", "-o", "k.cubin")
    done = ptxvm("run", "k.ptx", "--device", "vm", *ONE, "zeros=i32:1", 1 << 30, code=1)
    assert f"{name}/k.cu:2" in done.stderr


ARITHMETIC = """
extern "C" __global__ void k(float *x, float a, float c, float tiny) {
  x[0] = a * a + c, x[1] = tiny * a, x[2] = c / (a + 2), x[3] = sqrtf(a + 1);
}
"""


@pytest.mark.parametrize(
    "flags",
    [
        ["--fast-math"],
        ["--nvrtc=--fmad=false"],
        ["--nvrtc= -use_fast_math", "--nvrtc=-prec-div", "--nvrtc=true"],
        ["--nvrtc=--ftz=true", "--nvrtc=--prec-div=false", "--nvrtc=-prec-sqrt=false"],
    ],
)
def test_lto_keeps_the_arithmetic(ptxvm, tmp_path, flags):
    (tmp_path / "k.cu").write_text(ARITHMETIC)
    (tmp_path / "g.cu").write_text("__device__ float g(float a) { return a; }")

    def results(*more):
        values = ("out=x.npy:f32:4", 1.000244140625, -1.00048828125, 1e-39)
        ptxvm("run", "k.cu", "--link", "g.cu", *more, *ONE, *values)
        return np.load(tmp_path / "x.npy").tobytes()

    assert results("--lto", *flags) == results(*flags) != results("--lto") == results()
