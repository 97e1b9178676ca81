import cupy as cp
import numpy as np

a = (np.arange(1024) % 7).astype("f4")


def test_arithmetic():
    x = cp.asarray(a)
    assert ((x + x)[x > 3].get() == (a + a)[a > 3]).all()


def test_raw_kernel():
    x = cp.asarray(a)
    cp.RawKernel('extern "C" __global__ void k(float *x) { x[threadIdx.x] += threadIdx.x; }', "k")(
        (1,), (1024,), (x,)
    )
    assert (x.get() == a + np.arange(1024)).all()


def test_sums():
    x = cp.asarray(a)
    assert x.sum().get() == a.sum() and (x.cumsum().get() == a.cumsum()).all()


def test_sort():
    assert (cp.sort(cp.asarray(a)).get() == np.sort(a)).all()


def test_generator():
    assert 0.45 < cp.random.default_rng(1).random(4000).get().mean() < 0.55
