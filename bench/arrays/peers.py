"""One row of `ptxvm bench --json` in PyTorch, CuPy, torch.compile and cuBLAS, timed and checked."""

import statistics
from collections.abc import Callable
from typing import Any

import cupy
import numpy
import torch
from cupy_backends.cuda.libs import cublas

DTYPES = {"u8": torch.uint8, "f16": torch.float16, "f32": torch.float32, "f64": torch.float64}
MAPS: dict[str, Callable[..., Any]] = {
    "a+b": lambda a, b: a + b,
    "tanhf(a*b+d)": lambda a, b, d: torch.tanh(a * b + d),
}
WARM_UPS, REPEATS, DELAY_CYCLES = 3, 15, 1_000_000

Row = dict[str, Any]
Work = Callable[[], Any]  # Queues the work, and returns the array that will hold its result.


def random_array(row: Row) -> Any:
    dtype = DTYPES[row["dtype"]]
    whole = torch.randint(1, 121, row["shape"], dtype=torch.uint8, device="cuda")
    return whole.to(dtype).div_(64) if dtype.is_floating_point else whole


def geam(source: Any, target: Any) -> Work:
    """cuBLAS is column-major, so it sees each row-major matrix transposed."""
    rows, columns = source.shape
    single = source.dtype == torch.float32
    call = cublas.sgeam if single else cublas.dgeam
    scales = numpy.array([1, 0], numpy.float32 if single else numpy.float64)
    handle = cupy.cuda.device.get_cublas_handle()

    def work() -> Any:
        one, zero = scales.ctypes.data, scales.ctypes.data + scales.itemsize
        first = (one, source.data_ptr(), columns)
        second = (zero, target.data_ptr(), rows)
        operations = (cublas.CUBLAS_OP_T, cublas.CUBLAS_OP_N)
        call(handle, *operations, rows, columns, *first, *second, target.data_ptr(), rows)
        return target

    return work


def permute_work(row: Row) -> dict[str, Work]:
    source, axes = random_array(row), tuple(row["axes"])
    view = source.permute(axes)
    torch_target, cupy_target = view.new_zeros(view.shape), view.new_zeros(view.shape)
    cupy_from, cupy_to = cupy.from_dlpack(source).transpose(axes), cupy.from_dlpack(cupy_target)
    compiled = torch.compile(lambda array: array.permute(axes).contiguous(), dynamic=False)

    def with_cupy() -> Any:
        cupy.copyto(cupy_to, cupy_from)
        return cupy_target

    work: dict[str, Work] = {
        "PyTorch": lambda: torch_target.copy_(view),
        "CuPy": with_cupy,
        "torch.compile": lambda: compiled(source),
    }
    if len(axes) == 2 and row["dtype"] in ("f32", "f64"):
        work["cuBLAS geam"] = geam(source, view.new_zeros(view.shape))
    return work


def map_work(row: Row) -> dict[str, Work]:
    function = MAPS[row["expression"]]
    names = function.__code__.co_varnames
    inputs = [random_array(row) for _ in names]
    target = torch.zeros_like(inputs[0])
    cupy_arrays = [cupy.from_dlpack(array) for array in (*inputs, target)]
    parameters = ", ".join(f"T {name}" for name in names)
    kernel = cupy.ElementwiseKernel(parameters, "T out", f"out = {row['expression']}", "map")
    compiled = torch.compile(function, dynamic=False)

    def with_cupy() -> Any:
        kernel(*cupy_arrays)
        return target

    return {
        "PyTorch": lambda: function(*inputs),
        "CuPy": with_cupy,
        "torch.compile": lambda: compiled(*inputs),
    }


def prepare(row: Row) -> dict[str, Work]:
    return map_work(row) if row["expression"] else permute_work(row)


def median_seconds(work: Work) -> float:
    """As `ptxvm bench` times: by events, behind a delay that hides the cost of queueing."""
    for _ in range(WARM_UPS):
        work()
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times: list[float] = []
    for _ in range(REPEATS):
        torch.cuda._sleep(DELAY_CYCLES)
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1000)
    return statistics.median(times)


def run_once(peers: dict[str, Work]) -> None:
    """Compiles all that the peers need."""
    for work in peers.values():
        work()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


def measure(peers: dict[str, Work]) -> dict[str, float]:
    """Each peer's seconds. Their results must agree with PyTorch's."""
    wanted = peers["PyTorch"]()
    for name, work in peers.items():
        if not torch.allclose(work(), wanted, rtol=2e-3, atol=0):
            raise RuntimeError(f"{name} and PyTorch disagree")
    seconds = {name: median_seconds(work) for name, work in peers.items()}
    del wanted
    torch.cuda.empty_cache()
    return seconds
