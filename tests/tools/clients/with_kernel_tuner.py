import kernel_tuner
import numpy as np


def test_tune():
    a = np.arange(1024, dtype="f4")
    source = """__global__ void twice(float *out, float *x) {
        int i = blockIdx.x * block_size_x + threadIdx.x;
        out[i] = 2 * x[i];
    }"""
    results, _ = kernel_tuner.tune_kernel(
        "twice",
        source,
        1024,
        [0 * a, a],
        {"block_size_x": [64, 256]},
        answer=[2 * a, None],
        quiet=True,
    )
    assert [result["time"] > 0 for result in results] == [True, True]
