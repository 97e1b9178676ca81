"""Times the way from source to kernel in new processes: ptxvm beside NVRTC, CuPy and cuda.core.

    python3 bench/jit/compare.py bazel-bin/bench/jit/startup [--runs N] [--no-peers]

Each figure is a median, in milliseconds, and leaves out the making of the context.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAXPY = """
extern "C" __global__ void saxpy(int n, float a, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + y[i];
}
"""
SOURCES = {"plain": SAXPY, "cuda_fp16.h": "#include <cuda_fp16.h>" + SAXPY}


def time_cupy(source: str) -> float:
    cupy = importlib.import_module("cupy")
    cupy.cuda.runtime.free(0)
    start = time.perf_counter()
    kernel = cupy.RawKernel(source, "saxpy")
    assert kernel.num_regs > 0
    return time.perf_counter() - start


def time_cuda_core(source: str) -> float:
    core = importlib.import_module("cuda.core")
    if not hasattr(core, "Program"):
        core = importlib.import_module("cuda.core.experimental")
    device = core.Device()
    device.set_current()
    options = core.ProgramOptions(arch=f"sm_{device.arch}")
    start = time.perf_counter()
    kernel = core.Program(source, "c++", options).compile("cubin").get_kernel("saxpy")
    assert kernel.attributes.num_regs
    return time.perf_counter() - start


PEERS = {"CuPy RawKernel": time_cupy, "cuda.core": time_cuda_core}


def once(command: list[str]) -> list[str]:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()


def warm(command: list[str], runs: int) -> tuple[float, bool]:
    """The median once the caches are full, and whether any such run loaded NVRTC."""
    once(command)
    answers = [once(command) for _ in range(runs)]
    return statistics.median(float(a[0]) for a in answers), any(a[1] == "1" for a in answers)


def cold(startup: str, path: Path, runs: int) -> tuple[float, float]:
    """ptxvm's median and NVRTC's, taken in turn on sources that no cache has seen."""
    times: dict[str, list[float]] = {"compile": [], "nvrtc": []}
    fresh = path.with_name("fresh.cu")
    for run in range(runs):
        fresh.write_text(f"{path.read_text()}// {run}\n")
        for mode, taken in times.items():
            taken.append(float(once([startup, mode, str(fresh)])[0]))
    return statistics.median(times["compile"]), statistics.median(times["nvrtc"])


def compare(startup: str, folder: Path, runs: int, peers: bool) -> None:
    for cache in ("PTXVM_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"):
        os.environ[cache] = str(folder / cache)
    for name, source in SOURCES.items():
        path = folder / "kernel.cu"
        path.write_text(source)
        ours, loaded = warm([startup, "launchable", str(path)], runs)
        print(f"{name}: warm, ptxvm {ours:.3f} ms; NVRTC loaded: {loaded}", flush=True)
        ours, bare = cold(startup, path, 3 * runs)
        print(f"{name}: cold, ptxvm {ours:.1f} ms; NVRTC {bare:.1f} ms; ratio {ours / bare:.3f}")
        for peer in PEERS if peers and name == "plain" else ():
            theirs, loaded = warm([sys.executable, __file__, "--peer", peer, str(path)], 3)
            print(f"{name}: warm, {peer} {theirs:.3f} ms; NVRTC loaded: {loaded}", flush=True)
    path.write_text("#include <cub/block/block_reduce.cuh>" + SAXPY)
    ours, bare = (float(once([startup, mode, str(path)])[0]) for mode in ("edited", "nvrtc"))
    print(f"CUB: third edit in a process, ptxvm {ours:.0f} ms; NVRTC {bare:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="the startup program")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--peer", choices=PEERS, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        seconds = PEERS[args.peer](Path(args.path).read_text())
        print(seconds * 1e3, int("libnvrtc" in Path("/proc/self/maps").read_text()))
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(os.path.abspath(args.path), Path(folder), args.runs, not args.no_peers)


if __name__ == "__main__":
    main()
