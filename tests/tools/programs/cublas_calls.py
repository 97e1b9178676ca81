"""Calls whichever cuBLAS the loader finds, and compares with NumPy: cublas_calls.py SECTION..."""

import ctypes as C
import itertools
import mmap
import sys

import numpy as np

cu = C.CDLL("libcuda.so.1")
lib = C.CDLL("libcublas.so.13")
handle = C.c_void_p()
rng = np.random.default_rng(1)

TYPES = {"S": np.float32, "D": np.float64, "C": np.complex64, "Z": np.complex128}
CODES = {"float32": 0, "float64": 1, "float16": 2, "int8": 3, "complex64": 4, "int32": 10}
INVALID_VALUE, NOT_SUPPORTED = 7, 15


def pointer(array):
    return C.c_void_p(array.ctypes.data)


class OnDevice:
    """A copy of an array, in column-major order."""

    def __init__(self, array):
        self.host = np.asfortranarray(array).copy(order="F")
        self._as_parameter_ = self.address = C.c_uint64()
        assert cu.cuMemAlloc_v2(C.byref(self.address), C.c_size_t(self.host.nbytes)) == 0
        assert cu.cuMemcpyHtoD_v2(self, pointer(self.host), C.c_size_t(self.host.nbytes)) == 0

    def get(self):
        assert cu.cuCtxSynchronize() == 0
        assert cu.cuMemcpyDtoH_v2(pointer(self.host), self, C.c_size_t(self.host.nbytes)) == 0
        return self.host

    def __del__(self):
        cu.cuMemFree_v2(self)


def status(name, *args, on=handle):
    """NumPy's arrays and scalars go by address, and Python's integers as 64 bits."""
    held = [np.array(a) if isinstance(a, np.generic) else a for a in args]
    plain = [pointer(a) if isinstance(a, np.ndarray) else a for a in held]
    function = getattr(lib, f"cublas{name}")
    return function(on, *(C.c_int64(a) if isinstance(a, int) else a for a in plain))


def call(name, *args, on=handle):
    assert (result := status(name, *args, on=on)) == 0, f"{name} gave {result}"


def sample(dtype, *shape):
    """Small whole numbers, so that every order of summing gives the same bits."""
    real, imaginary = rng.integers(-4, 5, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def same(got, want):
    np.testing.assert_array_equal(got, want)


def near(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)


def apply(op, matrix):
    return (matrix, matrix.swapaxes(0, 1), matrix.conj().swapaxes(0, 1))[op]


def stored(dtype, op, rows, columns, *batch):
    """A matrix with two rows of padding, and the part that counts as the call sees it."""
    rows, columns = (columns, rows) if op else (rows, columns)
    whole = sample(dtype, rows + 2, columns, *batch)
    return whole, apply(op, whole[:rows])


def level1():
    for (letter, dtype), wide in itertools.product(TYPES.items(), ("", "_64")):
        is_complex = letter in "CZ"
        real = np.zeros(1, dtype).real.dtype
        x, y, alpha = sample(dtype, 14), sample(dtype, 19), sample(dtype, 1) + 5
        xs, ys = x[::2], y[::-3]
        dx, dy = OnDevice(x), OnDevice(y)
        both = (7, dx, 2, dy, -3)
        result, norm, index = np.zeros(1, dtype), np.zeros(1, real), np.zeros(1, np.int64)
        for form, first in [("dotu", xs), ("dotc", xs.conj())] if is_complex else [("dot", xs)]:
            call(f"{letter}{form}_v2{wide}", *both, result)
            same(result, first @ ys)
        prefix = {"C": "Sc", "Z": "Dz"}.get(letter, letter)
        sizes = abs(xs.real) + abs(xs.imag)
        for form, want in (("nrm2", np.linalg.norm(xs)), ("asum", sizes.sum())):
            call(f"{prefix}{form}_v2{wide}", 7, dx, 2, norm)
            near(norm, want)
        for form, want in (("amax", sizes.argmax()), ("amin", sizes.argmin())):
            call(f"I{letter.lower()}{form}_v2{wide}", 7, dx, 2, index)
            same(index, want + 1)
        call(f"I{letter.lower()}amax_v2{wide}", 0, dx, 2, index)
        same(index, 0)
        call(f"{letter}axpy_v2{wide}", 7, alpha, dx, 2, dy, -3)
        ys += alpha * xs
        call(f"{letter}scal_v2{wide}", 7, alpha, dx, 2)
        xs *= alpha
        call(f"{letter}rot_v2{wide}", *both, real.type(2), alpha)
        xs[:], ys[:] = 2 * xs + alpha * ys, 2 * ys - alpha.conj() * xs
        call(f"{letter}swap_v2{wide}", *both)
        xs[:], ys[:] = ys.copy(), xs.copy()
        call(f"{letter}copy_v2{wide}", 3, dx, 1, dy, 2)
        y[:6:2] = x[:3]
        same(dx.get(), x), same(dy.get(), y)
    x, y = sample(np.float16, 9), sample(np.float16, 9)
    dx, dy, total = OnDevice(x), OnDevice(y), np.zeros(1, np.float16)
    call("AxpyEx", 9, np.float32(2), 0, dx, 2, 1, dy, 2, 1, 0)
    call("DotEx", 9, dx, 2, 1, dy, 2, 1, total, 2, 0)
    same(total, x @ (y + 2 * x))


def rotations():
    for letter in "SD":
        a, b, c, s = (np.array([value], TYPES[letter]) for value in (3, 4, 0, 0))
        call(f"{letter}rotg_v2", a, b, c, s)
        near(np.concatenate([a, c, s]), [5, 0.6, 0.8])
        for x1, y1 in ((3, 1), (1, 3)):
            d1, d2, x, y = (np.array([value], TYPES[letter]) for value in (1, 2, x1, y1))
            h = np.zeros(5, TYPES[letter])
            dx, dy = OnDevice(x), OnDevice(y)
            call(f"{letter}rotmg_v2", d1, d2, x, y, h)
            call(f"{letter}rotm_v2", 1, dx, 1, dy, 1, h)
            near([dx.get(), dy.get(), d1 * x * x], [x, [0], [x1 * x1 + 2 * y1 * y1]])


def products():
    m, n, k = 5, 3, 4
    for (letter, dtype), op_a, op_b in itertools.product(TYPES.items(), range(3), range(3)):
        (a, a_seen), (b, b_seen) = stored(dtype, op_a, m, k), stored(dtype, op_b, k, n)
        c, c_seen = stored(dtype, 0, m, n)
        alpha, beta = sample(dtype, 1) + 5, sample(dtype, 1)
        da, dc = OnDevice(a), OnDevice(c)
        inputs = (da, len(a), OnDevice(b), len(b))
        call(f"{letter}gemm_v2", op_a, op_b, m, n, k, alpha, *inputs, beta, dc, len(c))
        c_seen[:] = alpha * a_seen @ b_seen + beta * c_seen
        same(dc.get(), c)

        x, y = sample(dtype, 2 * k), sample(dtype, 3 * m - 2)
        dy = OnDevice(y)
        extents = (k, m) if op_a else (m, k)
        call(f"{letter}gemv_v2", op_a, *extents, alpha, da, len(a), OnDevice(x), 2, beta, dy, -3)
        y[::-3] = alpha * a_seen @ x[::2] + beta * y[::-3]
        same(dy.get(), y)

        (b, b_seen), (c, c_seen) = stored(dtype, op_b, m, k), stored(dtype, 0, m, k)
        dc = OnDevice(c)
        inputs = (alpha, da, len(a), beta, OnDevice(b), len(b))
        call(f"{letter}geam", op_a, op_b, m, k, *inputs, dc, len(c))
        c_seen[:] = alpha * a_seen + beta * b_seen
        same(dc.get(), c)


def mixed_batches():
    m, n, k, count = 8, 4, 12, 3
    for given, made, scale, compute in [
        (np.float16, np.float16, np.float16, 64),
        (np.float16, np.float16, np.float32, 68),
        (np.float16, np.float32, np.float32, 68),
        (np.float32, np.float32, np.float32, 77),
        (np.complex64, np.complex64, np.complex64, 68),
        (np.int8, np.int32, np.int32, 72),
    ]:
        a, b = sample(given, k, m, count), sample(given, k, n, count)
        c = sample(made, m, n, count)
        product = np.einsum("kmi,kni->mni", a.astype(made), b.astype(made))
        da, db, dc = OnDevice(a), OnDevice(b), OnDevice(c)
        code, made_code = (CODES[np.dtype(each).name] for each in (given, made))
        head, one = (1, 0, m, n, k, scale(1)), scale(1)
        inputs = (da, code, k, k * m, db, code, k, k * n)
        call(
            "GemmStridedBatchedEx", *head, *inputs, one, dc, made_code, m, m * n, count, compute, -1
        )
        la, lb, lc = members(da), members(db), members(dc)
        inputs = (la, code, k, lb, code, k)
        call("GemmBatchedEx", *head, *inputs, one, lc, made_code, m, count, compute, -1)
        call("GemmEx", *head, da, code, k, db, code, k, one, dc, made_code, m, compute, -1)
        same(dc.get(), c + product * [3, 2, 2])


def bfloats():
    a, b = sample(np.float32, 4, 6), sample(np.float32, 6, 2)
    da, db, dc = (OnDevice((x.view(np.uint32) >> 16).astype(np.uint16)) for x in (a, b, 0 * a @ b))
    inputs = (np.float32(1), da, 14, 4, db, 14, 6, np.float32(0))
    call("GemmEx", 0, 0, 4, 2, 6, *inputs, dc, 14, 4, 68, -1)
    same((dc.get().astype(np.uint32) << 16).view(np.float32), a @ b)


def edges():
    nans = OnDevice(np.full((2, 2), np.nan, np.float32))
    a, one, zero = OnDevice(np.eye(2, dtype=np.float32)), np.float32(1), np.float32(0)
    call("Sgemm_v2", 0, 0, 2, 2, 2, one, a, 2, a, 2, zero, nans, 2)
    call("Sgemm_v2", 0, 0, 2, 2, 0, one, a, 2, a, 2, np.float32(3), nans, 2)
    call("Sgeam", 0, 0, 2, 2, np.float32(2), nans, 2, zero, None, 2, nans, 2)
    call("Sgemm_v2", 0, 0, 0, 2, 2, one, None, 1, None, 2, one, None, 1)
    same(nans.get(), 6 * np.eye(2))
    assert status("Sgemm_v2", 0, 0, 2, 2, 2, one, a, 1, a, 2, zero, nans, 2) == INVALID_VALUE
    assert status("Sgemm_v2", 0, 0, -1, 2, 2, one, a, 2, a, 2, zero, nans, 2) == INVALID_VALUE
    assert status("Sgeam", 1, 0, 2, 2, one, nans, 2, one, a, 2, nans, 2) == INVALID_VALUE
    assert (
        status("GemmEx", 0, 0, 2, 2, 2, one, a, 0, 2, a, 2, 2, one, nans, 0, 2, 68, -1)
        == NOT_SUPPORTED
    )
    values, back = np.float32([7, 8]), np.zeros(4, np.float32)
    assert lib.cublasSetVector(2, 4, pointer(values), 1, a, 3) == 0
    assert lib.cublasGetMatrix(2, 2, 4, a, 2, pointer(back), 2) == 0
    same(back, [7, 0, 0, 8])


def graphs():
    stream, graph, executable = C.c_void_p(), C.c_void_p(), C.c_void_p()
    x, total = OnDevice(np.float32([1, 2])), OnDevice(np.float32([0]))
    assert cu.cuStreamCreate(C.byref(stream), 1) == 0
    call("SetStream_v2", stream)
    call("SetPointerMode_v2", 1)
    assert cu.cuStreamBeginCapture_v2(stream, 2) == 0
    call("Sdot_v2", 2, x, 1, x, 1, total)
    call("Sscal_v2", 2, total, x, 1)
    assert cu.cuStreamEndCapture(stream, C.byref(graph)) == 0
    same(x.get(), [1, 2])
    assert cu.cuGraphInstantiateWithFlags(C.byref(executable), graph, C.c_uint64(0)) == 0
    assert cu.cuGraphLaunch(executable, stream) == cu.cuGraphLaunch(executable, stream) == 0
    same(x.get(), [625, 1250])
    call("SetPointerMode_v2", 0)


def zero_steps():
    a, x, one = OnDevice(np.float32([[1, 2], [3, 4]])), OnDevice(np.float32([1, 10])), np.float32(1)
    y = OnDevice(np.float32([7, 8]))
    call("Sgemv_v2", 0, 2, 2, one, a, 2, x, 0, one, y, 1)
    same(y.get(), [10, 15])
    call("Sgemv_v2", 0, 2, 2, one, a, 2, x, 1, np.float32(0), y, 0)
    assert list(y.get()) in ([21, 15], [43, 15])  # The rows race.


def members(batch):
    """The list of the addresses of a batch's matrices, which lie along its last axis."""
    count = batch.host.shape[-1]
    return OnDevice(np.arange(count) * (batch.host.nbytes // count) + batch.address.value)


def solvers():
    n, count = 5, 3
    for (letter, dtype), has_pivots in itertools.product(TYPES.items(), (True, False)):
        a, a_seen = stored(dtype, 0, n, n, count)
        a_seen += 40 * np.eye(n)[rng.permutation(n) if has_pivots else range(n), :, None]
        matrices = np.moveaxis(a_seen, 2, 0)
        da, dc, info = OnDevice(a), OnDevice(0 * a_seen), OnDevice(np.full(count, 9, np.int32))
        pivots = OnDevice(np.zeros((n, count), np.int32)) if has_pivots else None
        la, lc = members(da), members(dc)
        call(f"{letter}matinvBatched", n, la, len(a), lc, n, info, count)
        near(np.moveaxis(dc.get(), 2, 0), np.linalg.inv(matrices))
        call(f"{letter}getrfBatched", n, la, len(a), pivots, info, count)
        same(info.get(), 0), same(da.get()[n:], a[n:])
        for i, matrix in enumerate(matrices.copy()):
            for row, other in enumerate(pivots.get()[:, i] - 1 if pivots else []):
                matrix[[row, other]] = matrix[[other, row]]
            lu = da.get()[:n, :, i]
            near((np.tril(lu, -1) + np.eye(n)) @ np.triu(lu) / 40, matrix / 40)
        dc = OnDevice(0 * a_seen)
        lc = members(dc)
        call(f"{letter}getriBatched", n, la, len(a), pivots, lc, n, info, count)
        near(np.moveaxis(dc.get(), 2, 0), np.linalg.inv(matrices))
        for op in range(3):
            b, wrong = sample(dtype, n, 2, count), np.int32([9])
            db = OnDevice(b)
            lb = members(db)
            call(f"{letter}getrsBatched", op, n, 2, la, len(a), pivots, lb, n, wrong, count)
            want = np.linalg.solve(np.moveaxis(apply(op, a_seen), 2, 0), np.moveaxis(b, 2, 0))
            near(np.moveaxis(db.get(), 2, 0), want), same(wrong, 0)


def singular():
    a = np.float32([[[1, 2, 3], [2, 4, 6], [1, 1, 1]], [[0, 0, 0], [0, 1, 2], [0, 3, 4]]])
    da, dc = OnDevice(np.moveaxis(a, 0, 2)), OnDevice(np.zeros((3, 3, 2), np.float32))
    pivots, info = OnDevice(np.zeros((3, 2), np.int32)), OnDevice(np.int32([9, 9]))
    la, lc, wrong = members(da), members(dc), np.int32([9])
    call("SgetrfBatched", 3, la, 3, pivots, info, 2)
    same(info.get(), [3, 1]), same(pivots.get().T, [[2, 3, 3], [1, 2, 3]])
    same(np.moveaxis(da.get(), 2, 0), [[[2, 4, 6], [0.5, -1, -2], [0.5, 0, 0]], a[1]])
    info = OnDevice(np.int32([9, 9]))
    call("SgetriBatched", 3, la, 3, pivots, lc, 3, info, 2)
    same(info.get(), [3, 1])
    assert status("SgetrsBatched", 0, 3, 1, la, 3, pivots, lc, 2, wrong, 2) == INVALID_VALUE
    same(wrong, -8)
    assert status("SmatinvBatched", 33, la, 33, lc, 33, info, 1) == INVALID_VALUE


def xt():
    own, block = C.c_void_p(), np.int32([0])
    assert lib.cublasXtCreate(C.byref(own)) == 0
    call("XtDeviceSelect", 1, np.int32([0]), on=own)
    call("XtSetBlockDim", 16, on=own)
    call("XtGetBlockDim", block, on=own)
    same(block, 16)
    for letter, dtype in TYPES.items():
        a, b, c = (np.asfortranarray(sample(dtype, *shape)) for shape in ((7, 20), (7, 9), (20, 9)))
        want, db = 2 * a.T @ b + 3 * c, OnDevice(b)
        call(f"Xt{letter}gemm", 1, 0, 20, 9, 7, dtype(2), a, 7, db, 7, dtype(3), c, 20, on=own)
        same(c, want)
    call("XtDestroy", on=own)


def host_memory():
    a, c = np.asfortranarray(sample(np.float32, 300, 300)), np.zeros((300, 300), np.float32, "F")
    call("Sgemm_v2", 0, 0, 300, 300, 300, np.float32(1), a, 300, a, 300, np.float32(0), c, 300)
    assert cu.cuCtxSynchronize() == 0
    same(c, a @ a)
    sealed = np.frombuffer(mmap.mmap(-1, 8, prot=mmap.PROT_READ), np.float32)
    call("Scopy_v2", 2, a, 1, sealed, 1)
    assert cu.cuCtxSynchronize() != 0


def lacking():
    assert status("Strsm_v2") == status("Strsm_v2") == NOT_SUPPORTED


def overrun():
    x = OnDevice(np.float32([1, 2]))
    assert status("Sasum_v2", 3, x, 1, np.zeros(1, np.float32)) != 0


assert lib.cublasCreate_v2(C.byref(handle)) == 0
for section in sys.argv[1:]:
    globals()[section]()
    print(section)
call("Destroy_v2")
