"""ptxvm run."""

import json

import numpy as np
import pytest

SOURCE = """
#include <cuda_fp16.h>
#include <stdio.h>
extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
template <class T, int N> __global__ void scale(T *p) { p[threadIdx.x] *= N; }
struct mixed { char c; double d; };
__global__ void numbers(double *out, signed char a, unsigned long long b, bool c, __half d,
                        float2 e, mixed f, const int *none) {
  double all[] = {(double)a, (double)(b >> 60), (double)c, (float)d, e.x, e.y, (double)f.c, f.d,
                  (double)(none == nullptr)};
  for (int i = 0; i < 9; i++) out[i] = all[i];
}
__global__ void reverse(int *p) {
  extern __shared__ int s[];
  int i = threadIdx.y * blockDim.x + threadIdx.x, n = blockDim.x * blockDim.y;
  s[i] = i;
  __syncthreads();
  p[i] = s[n - 1 - i];
}
__global__ void append(int *count, int *slot) {
  if (atomicAdd(count, 1) > 0) __trap();
  *slot = 5;
  printf("hello\\n");
}
__global__ void wild(float *p) { p[1L << 40] = 1; }
"""
ONE = ("--grid", 1, "--block", 1)
SAXPY = ("--kernel", "saxpy", "--grid", 2, "--block", 4)
X = np.arange(6, dtype=np.float32)


@pytest.fixture(autouse=True)
def _files(tmp_path):
    (tmp_path / "k.cu").write_text(SOURCE)
    np.save(tmp_path / "x.npy", X)


@pytest.fixture
def load(tmp_path):
    return lambda name: np.load(tmp_path / name)


@pytest.fixture
def has_gpu(ptxvm):
    args = ("k.cu", "-k", "scale<int, 2>", *ONE, "zeros=i32:1", "--json")
    return json.loads(ptxvm("run", *args).stdout)["device"].startswith("gpu")


def test_buffers_in_and_out(ptxvm, load, tmp_path):
    report = ptxvm("run", "k.cu", *SAXPY, 6, -2, "in=x.npy", "out=y.npy:f32:2x3").stdout
    np.testing.assert_array_equal(load("y.npy"), -2 * X.reshape(2, 3), strict=True)
    for label in ("compile", "load", "run", "registers", "occupancy"):
        assert f"\n{label} " in report

    np.save(tmp_path / "y.npy", np.asfortranarray(X.reshape(2, 3)).astype(">f4"))
    ptxvm("run", "k.cu", *SAXPY, 6, 0.5, "in=x.npy", "inout=y.npy", "--repeat", 5)
    np.testing.assert_array_equal(load("y.npy"), 1.5 * X.reshape(2, 3))


def test_random_buffers_follow_the_seed(ptxvm, load):
    def drawn(*seed):
        args = ("--grid", 4, "--block", 256, 1000, 1, "random=f32:1000", "out=y.npy:f32:1000")
        ptxvm("run", "k.cu", "--kernel", "saxpy", *args, *seed)
        return load("y.npy")

    first = drawn()
    assert 0 <= first.min() < 0.05 and 0.95 < first.max() < 1
    assert (first == drawn()).all() and (first != drawn("--seed", 1)).any()


def test_numbers_take_their_parameters_types(ptxvm, load):
    values = (-128, "0xf000000000000000", "true", 1.5, "3,4", "i8:7,f64:0.1", "null")
    ptxvm("run", "k.cu", "--kernel", "numbers", *ONE, "out=o.npy:f64:9", *values)
    assert list(load("o.npy")) == [-128, 15, 1, 1.5, 3, 4, 7, 0.1, 1]


def test_a_template_is_instantiated_by_its_name(ptxvm, load):
    ptxvm("run", "k.cu", "--kernel", "scale<float, 4>", "--grid", 1, "--block", 6, "inout=x.npy")
    np.testing.assert_array_equal(load("x.npy"), 4 * X)


def test_shared_memory_and_a_block_with_two_axes(ptxvm, load):
    shape = ("--grid", 1, "--block", "4,2", "--shared", 32)
    ptxvm("run", "k.cu", "--kernel", "reverse", *shape, "out=o.npy:i32:8")
    assert list(load("o.npy")) == [7, 6, 5, 4, 3, 2, 1, 0]


def test_defines_headers_and_linked_files(ptxvm, load, tmp_path):
    (tmp_path / "include").mkdir()
    (tmp_path / "include/f.h").write_text("__device__ int f();")
    (tmp_path / "a.cu").write_text("#include <f.h>\n__global__ void k(int *p) { *p = f(); }")
    (tmp_path / "b.cu").write_text("__device__ int f() { return N; }")
    for n, flags in enumerate(((), ("--lto",)), start=1):
        args = ("--link", "b.cu", "-I", "include", "-D", f"N={n}", *flags)
        ptxvm("run", "a.cu", *args, *ONE, "out=o.npy:i32:1")
        assert load("o.npy")[0] == n


def test_ptx_and_fatbins(ptxvm, run, load, cuda_home):
    ptxvm("compile", "k.cu", "--arch", "sm_75", "-o", "k.ptx")
    image = "--image3=kind=ptx,sm=75,file=k.ptx"
    run(cuda_home / "bin/fatbinary", "--create=k.fatbin", "-64", image)
    for a, name in enumerate(("k.ptx", "k.fatbin"), start=1):
        ptxvm("run", name, *SAXPY, 6, a, "in=x.npy", "out=y.npy:f32:6")
        np.testing.assert_array_equal(load("y.npy"), a * X)


def test_a_bare_cubin_needs_typed_numbers(ptxvm, load, has_gpu):
    ptxvm("compile", "k.cu", "-o", "k.cubin")
    buffers = ("in=x.npy", "out=y.npy:f32:6")
    if not has_gpu:
        assert "compile to PTX" in ptxvm("run", "k.cubin", *SAXPY, 6, 2, *buffers, code=1).stderr
        return
    assert "f32:1.5" in ptxvm("run", "k.cubin", *SAXPY, 6, 2, *buffers, code=2).stderr
    ptxvm("run", "k.cubin", *SAXPY, "i32:6", "f32:2", *buffers)
    np.testing.assert_array_equal(load("y.npy"), 2 * X)


def test_json_stays_json_and_repeats_start_afresh(ptxvm):
    args = ("k.cu", "--kernel", "append", *ONE, "zeros=i32:1", "out=o.npy:i32:1", "--json")
    ptxvm("run", *args)
    done = ptxvm("run", *args, "--repeat", 7)
    report = json.loads(done.stdout)
    assert "hello" in done.stderr
    assert report["ok"] and report["from_cache"] and report["written"] == ["o.npy"]
    assert report["launches"] == 7
    assert report["min_seconds"] <= report["run_seconds"] <= report["max_seconds"]
    assert report["registers"] > 0 and 0 < report["occupancy"] <= 1


def test_expect_shows_the_first_difference(ptxvm, tmp_path):
    wanted = (2 * X).reshape(2, 3).astype(np.float64)
    wanted[1, 1] += 0.001
    np.save(tmp_path / "want.npy", wanted)
    (tmp_path / "y.npy").write_text("old")
    args = ("run", "k.cu", *SAXPY, 6, 2, "in=x.npy", "out=y.npy:f32:2x3")
    assert "[1, 1]: got 8, expected 8.001" in ptxvm(*args, "--expect", "want.npy", code=1).stdout
    done = ptxvm(*args, "--expect", "4=want.npy", "--atol", 1e-4, "--json", code=1)
    assert json.loads(done.stdout)["checks"][0]["first"]["index"] == [1, 1]
    assert (tmp_path / "y.npy").read_text() == "old"
    assert "matches" in ptxvm(*args, "--expect", "y.npy=want.npy", "--rtol", 1e-3).stdout
    np.save(tmp_path / "want.npy", wanted.T)
    assert "shape 2x3, but want.npy has 3x2" in ptxvm(*args, "--expect", "want.npy", code=1).stderr


def test_compare(ptxvm, tmp_path, has_gpu):
    args = ("run", "k.cu", *SAXPY, 6, 2, "in=x.npy", "zeros=f32:6", "--compare")
    if not has_gpu:
        pytest.skip("there is no GPU to compare with")
    assert "matches vm:0" in ptxvm(*args).stdout
    (tmp_path / "c.cu").write_text("__global__ void k(long long *p) { p[2] = clock64(); }")
    assert (
        "first is at [2]" in ptxvm("run", "c.cu", *ONE, "zeros=i64:4", "--compare", code=1).stdout
    )


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((6, 2, "in=x.npy"), "takes 4 arguments, not 3"),
        ((1.5, 2, "in=x.npy", "zeros=f32:6"), "not a whole number"),
        ((2**31, 2, "in=x.npy", "zeros=f32:6"), "does not fit i32"),
        ((6, "1e39", "in=x.npy", "zeros=f32:6"), "too large for f32"),
        ((6, "f64:2", "in=x.npy", "zeros=f32:6"), "takes 4 bytes, not 8"),
        ((6, "i32:2", "in=x.npy", "zeros=f32:6"), "cannot take i32"),
        ((6, 2, "x.npy", "zeros=f32:6"), "takes a buffer"),
        (("in=x.npy", 2, "in=x.npy", "zeros=f32:6"), "takes a number"),
        ((6, 2, "in=x.npy", "zeros=f64:6"), "elements of f32, not f64"),
    ],
)
def test_a_wrong_argument_prints_the_signature(ptxvm, args, message):
    error = ptxvm("run", "k.cu", *SAXPY, *args, code=2).stderr
    assert message in error and "saxpy(int n, float a, const float *x, float *y)" in error


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("--grid", 1), "needs --grid and --block"),
        (("--grid", "1,0", "--block", 1), "--grid takes"),
        (("--grid", "1,1,1,1", "--block", 1), "--grid takes"),
        ((*ONE, "out=y.npy"), "a type and a shape"),
        ((*ONE, "zeros=f33:4"), "the types are"),
        ((*ONE, "zeros=f32:4x"), "a shape is like"),
        ((*ONE, "zeros=f32:99999999999x99999999999"), "at most 4 TiB"),
        ((*ONE, "inout=x.npy", "out=x.npy:f32:1"), "both write x.npy"),
        ((*ONE, "in=x.npy", "--expect", "x.npy"), "no buffer to check"),
        (ONE, "name one with --kernel"),
    ],
)
def test_wrong_usage(ptxvm, args, message):
    assert message in ptxvm("run", "k.cu", *args, code=2).stderr


@pytest.mark.parametrize("name", ["saxpi", "scael<float, 4>"])
def test_a_misspelt_kernel_lists_the_others(ptxvm, name):
    assert "reverse" in ptxvm("run", "k.cu", "--kernel", name, *ONE, code=1).stderr


def test_a_failure_leaves_every_output_as_it_was(ptxvm, tmp_path):
    before = (tmp_path / "x.npy").read_bytes()
    assert "wild" in ptxvm("run", "k.cu", "-k", "wild", *ONE, "inout=x.npy", code=1).stderr
    outputs = ("out=x.npy:i32:1", "out=missing/b.npy:i32:1")
    assert "missing/b.npy" in ptxvm("run", "k.cu", "-k", "append", *ONE, *outputs, code=1).stderr
    (tmp_path / "k.cu").write_text("\n\nnonsense")
    done = ptxvm("run", "k.cu", "-k", "wild", *ONE, "inout=x.npy", "--json", code=1)
    assert "k.cu(3): error" in done.stderr
    assert json.loads(done.stdout)["error"]["status"] == "PTXVM_ERROR_COMPILE"
    assert (tmp_path / "x.npy").read_bytes() == before


def test_shapes_and_sizes_as_people_write_them(ptxvm):
    launch = ("--grid", "1, 1", "--block", "4x2", "--shared", "48K")
    done = ptxvm("run", "k.cu", "--kernel", "reverse", *launch, "zeros=i32:8", "--json")
    report = json.loads(done.stdout)
    assert (report["block"], report["shared_bytes"]) == ([4, 2, 1], 48 * 1024)


def test_ptx_whose_lines_end_in_carriage_returns(ptxvm, tmp_path, load):
    ptx = ptxvm("compile", "k.cu").stdout
    (tmp_path / "mac.ptx").write_bytes(ptx.replace("\n", "\r").encode())
    ptxvm("run", "mac.ptx", *SAXPY, 6, 2, "in=x.npy", "out=y.npy:f32:6")
    assert (load("y.npy") == 2 * X).all()
    (tmp_path / "k.ptx").write_text(ptx)
    assert ptxvm("diff", "k.ptx", "mac.ptx").stdout.startswith("no differences")


@pytest.mark.parametrize("flags", [(), ("--nvrtc=--device-int128",)])
def test_integers_of_128_bits(ptxvm, tmp_path, load, flags):
    (tmp_path / "wide.cu").write_text(
        "__global__ void high(long *p, long a) { *p = (__int128)a * a >> 64; }"
    )
    done = ptxvm("run", "wide.cu", *ONE, *flags, "out=p.npy:i64:1", 3 << 40)
    assert load("p.npy")[0] == 9 << 16
    assert "warning" not in done.stderr
