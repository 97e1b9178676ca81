import ctypes as C

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

cu, context = C.CDLL("libcuda.so.1"), C.c_void_p()
assert not (
    cu.cuInit(0) or cu.cuDevicePrimaryCtxRetain(C.byref(context), 0) or cu.cuCtxSetCurrent(context)
)
random = np.random.default_rng(0).standard_normal


class Tensor:
    """The little that Triton asks of a tensor."""

    def __init__(self, array, dtype="f4"):
        self.host, self.pointer = np.ascontiguousarray(array, dtype), C.c_uint64()
        self.dtype, self.shape, self.size = (
            getattr(tl, self.host.dtype.name),
            array.shape,
            C.c_size_t(self.host.nbytes),
        )
        assert not (
            cu.cuMemAlloc_v2(C.byref(self.pointer), self.size)
            or cu.cuMemcpyHtoD_v2(self.pointer, self.host.ctypes, self.size)
        )

    def data_ptr(self):
        return self.pointer.value

    def get(self):
        out = np.empty_like(self.host)
        assert not cu.cuMemcpyDtoH_v2(out.ctypes, self.pointer, self.size)
        return out


@triton.jit
def softmax(x, out, n, B: tl.constexpr):
    i = tl.arange(0, B)
    v = tl.load(x + tl.program_id(0) * n + i, mask=i < n, other=-float("inf"))
    e = tl.exp(v - tl.max(v, 0))
    tl.store(out + tl.program_id(0) * n + i, e / tl.sum(e, 0), mask=i < n)


@triton.jit
def matmul(a, b, c, N: tl.constexpr, B: tl.constexpr):
    m, n, k = (
        tl.program_id(0) * B + tl.arange(0, B),
        tl.program_id(1) * B + tl.arange(0, B),
        tl.arange(0, 32),
    )
    total = tl.zeros((B, B), tl.float32)
    for s in range(0, N, 32):
        total += tl.dot(
            tl.load(a + m[:, None] * N + s + k[None, :]),
            tl.load(b + (s + k[:, None]) * N + n[None, :]),
        )
    tl.store(c + m[:, None] * N + n[None, :], total)


@triton.jit
def twice(source, target):
    at = tl.program_id(0) * 32
    target.store([at, 0], 2 * source.load([at, 0]))


def test_softmax():
    x, out = Tensor(random((37, 781))), Tensor(np.zeros((37, 781)))
    softmax[(37,)](x, out, 781, 1024)
    assert np.allclose(out.get(), np.exp(x.host) / np.exp(x.host).sum(1)[:, None], atol=1e-6)


@pytest.mark.parametrize(
    "dtype, tile, error", [("f2", 32, 1e-3), ("f2", 128, 1e-3), ("f4", 64, 0.1)]
)
def test_matmul(dtype, tile, error):
    a, b, c = (
        Tensor(random((256, 256)), dtype),
        Tensor(random((256, 256)), dtype),
        Tensor(np.zeros((256, 256))),
    )
    matmul[(256 // tile, 256 // tile)](a, b, c, 256, tile)
    assert np.allclose(c.get(), a.host.astype("f8") @ b.host, atol=error)


def test_descriptors():
    x, out = Tensor(random((100, 32))), Tensor(np.zeros((100, 32)))
    twice[(4,)](*(TensorDescriptor(t, [100, 32], [32, 1], [32, 32]) for t in (x, out)))
    assert (out.get() == 2 * x.host).all()
