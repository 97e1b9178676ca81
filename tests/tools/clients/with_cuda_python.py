import numpy as np
from cuda.bindings import runtime
from cuda.core import (
    Device,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Program,
    ProgramOptions,
    launch,
)


def test_core():
    device = Device()
    device.set_current()
    stream = device.create_stream()
    source = 'extern "C" __global__ void k(int *x) { x[threadIdx.x] = 3 * threadIdx.x; }'
    code = Program(
        source, code_type="c++", options=ProgramOptions(arch=f"sm_{device.arch}")
    ).compile("cubin")
    buffer = LegacyPinnedMemoryResource().allocate(256, stream=stream)
    launch(stream, LaunchConfig(grid=1, block=64), code.get_kernel("k"), buffer)
    stream.sync()
    assert (np.from_dlpack(buffer).view("i4") == 3 * np.arange(64)).all()


def test_runtime():
    out = np.zeros(16, "u1")
    _, pointer = runtime.cudaMalloc(16)
    runtime.cudaMemset(pointer, 5, 16)
    runtime.cudaMemcpy(out.ctypes.data, pointer, 16, runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost)
    assert (out == 5).all()
