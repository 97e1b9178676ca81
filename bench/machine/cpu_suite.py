#!/usr/bin/env python3
"""Time the same kernels on the machine and on OpenCL's CPU compilers, in turns, and compare their
outputs.

    cpu_suite.py PREFIX/lib/ptxvm/libcuda.so.1 intel=PATH/libintelocl.so pocl=PATH/libpocl.so.2

Needs nvcc, NumPy and an OpenCL loader. The last line is the machine's speed over the best peer of
each kernel.
"""

import argparse
import ctypes as C
import multiprocessing
import os
import re
import runpy
import statistics
import subprocess
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

HERE = Path(__file__).resolve().parent
DATA = np.random.default_rng(1).random(1 << 22, dtype="f4")

# In CUDA, and then in OpenCL.
AXES = {
    "TX": ("threadIdx.x", "get_local_id(0)"),
    "TY": ("threadIdx.y", "get_local_id(1)"),
    "BX": ("blockIdx.x", "get_group_id(0)"),
    "BY": ("blockIdx.y", "get_group_id(1)"),
    "X": ("blockIdx.x * blockDim.x + threadIdx.x", "get_global_id(0)"),
    "Y": ("blockIdx.y * blockDim.y + threadIdx.y", "get_global_id(1)"),
}
FUNCTIONS = ("exp", "log", "sqrt", "rsqrt", "fmax", "fmin", "fabs", "sin", "cos", "tanh")
MACROS = {
    "KERNEL(name)": (
        'extern "C" __global__ void name(const float *in, float *out, int n)',
        "kernel void name(global const float *in, global float *out, int n)",
    ),
    "SHARED": ("__shared__", "local"),
    "GLOBAL": ("", "global"),
    "UNROLL": ('_Pragma("unroll")', '_Pragma("unroll")'),
    "SYNC": ("__syncthreads()", "barrier(CLK_LOCAL_MEM_FENCE)"),
    "atomicAdd": ("atomicAdd", "atomic_add"),
    **{name: (f"((int)({cuda}))", f"((int)({cl}))") for name, (cuda, cl) in AXES.items()},
    **{f"{name}f": (f"{name}f", name) for name in FUNCTIONS},
}


class Case(NamedTuple):
    name: str
    n: int
    grid: list[int]
    block: list[int]


def read_cases(source: str) -> list[Case]:
    lines = re.findall(r"^// case: (\w+) n=(\d+) grid=(\S+) block=(\S+)", source, re.M)
    return [
        Case(name, int(n), *([int(side) for side in shape.split(",")] for shape in shapes))
        for name, n, *shapes in lines
    ]


def dialect(source: str, side: int) -> str:
    return "".join(f"#define {name} {texts[side]}\n" for name, texts in MACROS.items()) + source


def to_ptx(source: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.cu").write_text(dialect(source, 0))
        command = ["nvcc", "-ptx", "-arch=compute_90", "k.cu", "-o", "-"]
        return subprocess.check_output(command, cwd=folder)


class Machine:
    def __init__(self, library: str, ptx: bytes) -> None:
        replay = runpy.run_path(str(HERE.parents[1] / "tests/conformance/replay.py"))
        self.cu = replay["Driver"](library)
        self.cu.open()
        self.module = self.cu.new("cuModuleLoadData", ptx)
        self.buffers = [self.cu.upload(DATA.tobytes()) for _ in range(2)]

    def clear(self) -> None:
        self.cu.cuMemsetD8_v2(self.buffers[1], 0, DATA.nbytes)

    def launch(self, case: Case) -> None:
        function = self.cu.new("cuModuleGetFunction", self.module, case.name.encode())
        assert self.cu.launch(function, case.grid, case.block, [*self.buffers, case.n]) == 0
        self.cu.cuCtxSynchronize()

    def read(self) -> Any:
        return np.frombuffer(self.cu.download(self.buffers[1], DATA.nbytes), "f4")


class OpenCL:
    def __init__(self, library: str, source: bytes) -> None:
        os.environ["OCL_ICD_VENDORS"] = library
        self.cl, platform, device = C.CDLL("libOpenCL.so.1"), C.c_uint64(), C.c_uint64()
        self.call("clGetPlatformIDs", 1, C.byref(platform), 0)
        self.call("clGetDeviceIDs", platform, 2, 1, C.byref(device), 0)
        context = self.new("clCreateContext", 0, 1, C.byref(device), 0, 0)
        self.queue = self.new("clCreateCommandQueue", context, device, 0)
        text = C.byref(C.c_char_p(source))
        self.program = self.new("clCreateProgramWithSource", context, 1, text, 0)
        self.call("clBuildProgram", self.program, 1, C.byref(device), b"", 0, 0)
        self.buffers = [
            self.new("clCreateBuffer", context, 33, DATA.nbytes, DATA.ctypes.data) for _ in range(2)
        ]
        self.kernels: dict[str, int] = {}

    def raw(self, name: str, result: Any, args: tuple[Any, ...]) -> int:
        function = getattr(self.cl, name)
        function.restype = result
        return int(function(*(C.c_uint64(a) if isinstance(a, int) else a for a in args)))

    def call(self, name: str, *args: Any) -> None:
        code = self.raw(name, C.c_int, args)
        assert code == 0, f"{name} returned {code}"

    def new(self, name: str, *args: Any) -> int:
        handle = self.raw(name, C.c_uint64, (*args, 0))
        assert handle, f"{name} failed"
        return handle

    def clear(self) -> None:
        fill = (self.buffers[1], bytes(4), 4, 0, DATA.nbytes)
        self.call("clEnqueueFillBuffer", self.queue, *fill, 0, 0, 0)

    def launch(self, case: Case) -> None:
        if case.name not in self.kernels:
            self.kernels[case.name] = self.new("clCreateKernel", self.program, case.name.encode())
            values: list[Any] = [*map(C.c_uint64, self.buffers), C.c_int(case.n)]
            for i, value in enumerate(values):
                argument = (i, C.sizeof(value), C.byref(value))
                self.call("clSetKernelArg", self.kernels[case.name], *argument)
        sizes = C.c_size_t * len(case.grid)
        threads = sizes(*(g * b for g, b in zip(case.grid, case.block, strict=True)))
        shape = (len(case.grid), 0, threads, sizes(*case.block))
        self.call("clEnqueueNDRangeKernel", self.queue, self.kernels[case.name], *shape, 0, 0, 0)
        self.call("clFinish", self.queue)

    def read(self) -> Any:
        out = np.empty_like(DATA)
        place = (self.buffers[1], 1, 0, out.nbytes, out.ctypes.data)
        self.call("clEnqueueReadBuffer", self.queue, *place, 0, 0, 0)
        return out


def best_time(runtime: Machine | OpenCL, case: Case, launches: int = 3) -> float:
    times = []
    for _ in range(launches):
        start = time.perf_counter()
        runtime.launch(case)
        times.append(time.perf_counter() - start)
    return min(times)


def serve(kind: type[Machine | OpenCL], library: str, code: bytes, pipe: Connection) -> None:
    """Each runtime has a process to itself. It answers a case with its time and its output."""
    runtime = kind(library, code)
    while case := pipe.recv():
        seconds = best_time(runtime, case)
        runtime.clear()
        runtime.launch(case)
        pipe.send((seconds, runtime.read()))


def start(kind: type[Machine | OpenCL], library: str, code: bytes) -> Connection:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(kind, library, code, theirs), daemon=True).start()
    theirs.close()
    return ours


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("machine")
    parser.add_argument("peers", nargs="+", metavar="NAME=LIBRARY")
    parser.add_argument("--kernels", type=Path, default=HERE / "cpu_suite.cu")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    source = args.kernels.read_text()
    pipes = {"ptxvm": start(Machine, args.machine, to_ptx(source))}
    for name, library in (peer.split("=") for peer in args.peers):
        pipes[name] = start(OpenCL, library, dialect(source, 1).encode())
    print(f"{'ms':12}" + "".join(f"{name:>10}" for name in pipes) + "     speed")
    speeds = {}
    for case in read_cases(source):
        best, outputs = dict.fromkeys(pipes, 1e9), {}
        for name in list(pipes) * args.rounds:
            pipes[name].send(case)
            seconds, outputs[name] = pipes[name].recv()
            best[name] = min(best[name], seconds)
        # Rounding moves a few results far, as at the edge of Mandelbrot's set.
        for name, out in outputs.items():
            wrong = np.count_nonzero(~np.isclose(out, outputs["ptxvm"], 1e-3, 1e-3))
            assert wrong < np.count_nonzero(out) / 200, f"{case.name}: {name} differs in {wrong}"
        speeds[case.name] = min(best[name] for name in pipes if name != "ptxvm") / best["ptxvm"]
        times = "".join(f"{seconds * 1e3:10.2f}" for seconds in best.values())
        print(f"{case.name:12}{times}{speeds[case.name]:10.2f}", flush=True)
    worst = min(speeds, key=lambda name: speeds[name])
    mean = statistics.geometric_mean(speeds.values())
    print(f"speed over the best peer: mean {mean:.2f}, lowest {speeds[worst]:.2f} ({worst})")


if __name__ == "__main__":
    main()
