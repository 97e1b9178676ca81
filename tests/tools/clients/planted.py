"""Writes one element past the end of an array, with the framework that the argument names."""

import sys

SOURCE = """
extern "C" __global__ void k(float *x) {
  x[threadIdx.x] = 1;
}"""


def cupy():
    import cupy

    cupy.RawKernel(SOURCE, "k")((1,), (129,), (cupy.empty(128, "f4"),))
    cupy.cuda.Device().synchronize()


def numba():
    from numba import cuda

    @cuda.jit(cache=True)
    def k(x):
        x[cuda.threadIdx.x] = 1  # planted

    k[1, 129](cuda.device_array(128, "f4"))
    cuda.synchronize()


def beside_the_runtime():
    from cuda.bindings import runtime

    runtime.cudaGetDeviceCount()
    core()


def core():
    from cuda import core

    device = core.Device()
    device.set_current()
    stream = device.create_stream()
    options = core.ProgramOptions(name="k.cu", relocatable_device_code=True)
    unit = core.Program(SOURCE, code_type="c++", options=options).compile("ptx")
    linked = core.Linker(unit, options=core.LinkerOptions(arch="sm_90")).link("cubin")
    buffer = device.allocate(512, stream=stream)
    core.launch(stream, core.LaunchConfig(grid=1, block=129), linked.get_kernel("k"), buffer)
    stream.sync()


globals()[sys.argv[1]]()
