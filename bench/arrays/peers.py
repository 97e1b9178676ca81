"""One row of `ptxvm bench --json` in PyTorch, torch.compile, CuPy, CUB and cuBLAS, checked."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import cupy
import numpy
import torch
from cupy_backends.cuda.libs import cublas

DTYPES = {
    "u8": torch.uint8,
    "i64": torch.int64,
    "u64": torch.int64,  # PyTorch sums bytes as these.
    "f16": torch.float16,
    "f32": torch.float32,
    "f64": torch.float64,
}
MAPS: dict[str, Callable[..., Any]] = {
    "a": lambda a: a,
    "2*a": lambda a: 2 * a,
    "a*a": lambda a: a * a,
    "a+b": lambda a, b: a + b,
    "a*b": lambda a, b: a * b,
    "a*a+b*b": lambda a, b: a * a + b * b,
    "(a-b)/d": lambda a, b, d: (a - b) / d,
    "tanhf(a*b+d)": lambda a, b, d: torch.tanh(a * b + d),
    "0.299f*a+0.587f*b+0.114f*d": lambda a, b, d: 0.299 * a + 0.587 * b + 0.114 * d,
}
WARM_UPS, REPEATS, DELAY_CYCLES = 3, 15, 1_000_000
HOPELESS_SECONDS = 0.02  # Fifty copies of the largest array: not worth timing again.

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


def make_buffers(row: Row) -> list[Any]:
    """One for each array that shares none, the output's first."""
    return [
        random_array({"dtype": array["dtype"], "shape": [array["elements"]]})
        if array["buffer"] == number
        else None
        for number, array in enumerate(row["arrays"])
    ]


def view_of(array: Row, buffers: list[Any]) -> Any:
    """PyTorch has no negative strides, so its users flip, which torch.compile fuses."""
    shape, strides = array["shape"], array["strides"]
    backwards = [axis for axis, stride in enumerate(strides) if stride < 0]
    offset = array["offset"] + sum((shape[axis] - 1) * strides[axis] for axis in backwards)
    view = buffers[array["buffer"]].as_strided(shape, [abs(stride) for stride in strides], offset)
    return view.flip(backwards) if backwards else view


def image_work(row: Row) -> dict[str, Work]:
    output, *inputs = row["arrays"]
    buffers, dtype = make_buffers(row), DTYPES[row["dtype"]]
    is_dense = output["elements"] == math.prod(output["shape"])

    def compute(*given: Any) -> Any:
        views = [view_of(array, list(given)) for array in inputs]
        value = (
            MAPS[row["expression"]](*views) if row["expression"] else views[0].permute(row["axes"])
        )
        return value.to(dtype).contiguous() if is_dense else given[0].copy_(value)

    compiled = torch.compile(compute, dynamic=False)
    targets = [view_of(output, [buffers[0].clone()]) for _ in range(2)]
    return {
        "PyTorch": lambda: compute(targets[0], *buffers[1:]),
        "torch.compile": lambda: compiled(targets[1], *buffers[1:]),
    }


def reduce_work(row: Row) -> dict[str, Work]:
    output, *inputs = row["arrays"]
    buffers, name, function = make_buffers(row), row["reduction"], MAPS[row["expression"]]
    views = [view_of(array, buffers) for array in inputs]
    axes = tuple(axis for axis, extent in enumerate(output["shape"]) if extent == 1)
    over = axes[0] if name == "argmax" else axes
    widened = {"dtype": torch.float64} if row["dtype"] == "f64" else {}

    def compute(*arrays: Any) -> Any:
        return getattr(torch, "amax" if name == "max" else name)(function(*arrays), over, **widened)

    arrays = [cupy.from_dlpack(view) for view in views]
    parameters = ", ".join(f"T {name}" for name in "ab"[: len(arrays)])
    value = row["expression"].replace("a", "(float)x").replace("b", "y")
    parameters = parameters.replace("a", "x").replace("b", "y")
    fused = cupy.ReductionKernel(parameters, "T z", value, "a + b", "z = a", "0", "fused", "float")

    def with_cupy(accelerators: list[str]) -> Any:
        cupy._core.set_routine_accelerators(accelerators)
        cupy._core.set_reduction_accelerators(accelerators)
        if row["expression"] != "a":
            return fused(*arrays, axis=axes)
        return getattr(arrays[0], name)(axis=None if len(axes) == arrays[0].ndim else over)

    compiled = torch.compile(compute, dynamic=False)
    return {
        "PyTorch": lambda: compute(*views),
        "torch.compile": lambda: compiled(*views),
        "CuPy": lambda: with_cupy([]),
        "CUB": lambda: with_cupy(["cub"]),
    }


def prepare(row: Row) -> dict[str, Work]:
    by_group = {"image": image_work, "reduce": reduce_work, "map": map_work}
    return by_group.get(row["group"], permute_work)(row)


def new_shapes_seconds(row: Row, repeats: int) -> float:
    """As `ptxvm bench new-shapes` times them: by the host's clock, and no shape twice."""
    (rows, columns), count = row["shape"], 30
    source, target = random_array(row).flatten(), random_array(row).flatten()
    times = []
    for turn in range(repeats + 1):
        shapes = [
            (
                rows // 2 + rows // 2 * number // count + turn,
                columns // 2 + columns // 2 * number // count,
            )
            for number in range(count)
        ]
        pairs = [(target[: m * n].view(n, m), source[: m * n].view(m, n).t()) for m, n in shapes]
        torch.cuda.synchronize()
        start = time.perf_counter()
        for to, view in pairs:
            to.copy_(view)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def median_seconds(work: Work) -> float:
    """As `ptxvm bench` times: by events, behind a delay that hides the cost of queueing."""
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times: list[float] = []
    for _ in range(WARM_UPS + REPEATS):
        torch.cuda._sleep(DELAY_CYCLES)
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1000)
        if len(times) > 1 and min(times) > HOPELESS_SECONDS:
            return min(times)
    return statistics.median(times[WARM_UPS:])


def run_once(peers: dict[str, Work]) -> None:
    """Compiles all that the peers need."""
    torch._dynamo.reset()
    cupy.get_default_memory_pool().free_all_blocks()
    for work in peers.values():
        work()
    torch.cuda.synchronize()
    torch.cuda.empty_cache()


def measure(peers: dict[str, Work]) -> dict[str, float]:
    """Each peer's seconds. Their results must agree with PyTorch's."""
    wanted = peers["PyTorch"]()
    for name, work in peers.items():
        got = work()
        if isinstance(got, cupy.ndarray):
            got = torch.from_dlpack(got.astype("f8")).to(wanted.dtype)
        cut = 1 if wanted.dtype == torch.uint8 else 0  # A fused multiply and add may cross a whole.
        if not torch.allclose(got.float(), wanted.float(), rtol=4e-3, atol=cut):
            raise RuntimeError(f"{name} and PyTorch disagree")
    seconds = {name: median_seconds(work) for name, work in peers.items()}
    del wanted
    torch.cuda.empty_cache()
    return seconds
