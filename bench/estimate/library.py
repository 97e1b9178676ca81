"""Times launches, or estimates them, through libptxvm in one process.

`measure` makes the calls of `ptxvm run --repeat`, without starting CUDA anew for each launch.
"""

import ctypes as c
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
REPEATS = 31
Shape = int | tuple[int, ...]


@dataclass(frozen=True)
class Buffer:
    """What the kernel writes is put back before each timed launch, as `run` does."""

    count: int
    dtype: str = "f4"
    is_written: bool = False
    fill: Callable[[np.random.Generator, int], Any] | None = None

    def contents(self) -> Any:
        rng = np.random.default_rng(1)
        return self.fill and np.ascontiguousarray(self.fill(rng, self.count), self.dtype)


def zeros(count: int, dtype: str = "f4") -> Buffer:
    return Buffer(count, dtype)


def random(count: int, dtype: str = "f4", is_written: bool = False) -> Buffer:
    return Buffer(count, dtype, is_written, lambda rng, n: rng.random(n, np.float32))


def indices(count: int, limit: int, dtype: str = "i4") -> Buffer:
    return Buffer(count, dtype, False, lambda rng, n: rng.integers(0, limit, n, dtype))


def out(count: int, dtype: str = "f4") -> Buffer:
    return Buffer(count, dtype, True)


@dataclass
class Launch:
    file: str
    kernel: str
    grid: Shape
    block: Shape
    args: list[Buffer | int | float]
    defines: dict[str, object] = field(default_factory=dict)
    shared: int = 0

    @property
    def name(self) -> str:
        def shape(sizes: Shape) -> str:
            return "x".join(map(str, np.atleast_1d(sizes)))

        words = [self.kernel, *(f"{name}={value}" for name, value in self.defines.items())]
        words.append(f"<<<{shape(self.grid)},{shape(self.block)},{self.shared}>>>")
        words += (f"[{a.count}]" if isinstance(a, Buffer) else str(a) for a in self.args)
        return " ".join(words)


def structure(**members: Any) -> Any:
    return type("Structure", (c.Structure,), {"_fields_": list(members.items())})


Handle, Size, Dim3 = c.c_uint64, c.c_size_t, c.c_uint32 * 3
Arg = structure(kind=c.c_int, size=c.c_uint32, bits=c.c_uint64, offset=c.c_uint64, bytes=c.c_void_p)
Error = structure(status=c.c_int, driver_result=c.c_int, message=c.c_char_p)
CompileOptions = structure(
    size=Size, file_name=c.c_char_p, arch=c.c_char_p, kinds=c.c_int * 2, rest=c.c_uint64 * 16
)
BufferOptions = structure(size=Size, kind=c.c_int, data=c.c_void_p, zeroed=c.c_bool, stream=Handle)
LaunchOptions = structure(size=Size, grid=Dim3, block=Dim3, shared=Size, rest=c.c_uint64 * 4)
MeasureOptions = structure(size=Size, repeat=c.c_uint32, restored=c.POINTER(Handle), count=Size)
Timing = structure(size=Size, launches=c.c_uint32, median=c.c_double, rest=c.c_double * 4)
ReportOptions = structure(size=Size, check=c.c_bool, profile=c.c_bool)
ARG_BUFFER, ARG_INTEGER, ARG_FLOAT, REPORT_JSON = 1, 3, 4, 1


def dim3(sizes: Shape) -> Any:
    return Dim3(*[*np.atleast_1d(sizes).tolist(), 1, 1][:3])


class Device:
    """The device that PTXVM_DEVICE names."""

    def __init__(self, prefix: Path) -> None:
        self.library = c.CDLL(str(prefix / "lib/libptxvm.so"))
        self.library.ptxvm_last_error.restype = c.POINTER(Error)
        self.context = self.make("context_create", None)

    def call(self, name: str, *args: Any) -> None:
        if getattr(self.library, "ptxvm_" + name)(*args):
            raise RuntimeError(self.library.ptxvm_last_error()[0].message.decode())

    def make(self, name: str, *args: Any) -> Any:
        handle = Handle()
        self.call(name, *args, c.byref(handle))
        return handle

    def load(self, launch: Launch) -> Any:
        """A file's kernels are each under `#if KERNEL_name`, so that only one is compiled."""
        defines = {f"KERNEL_{launch.kernel}": 1, **launch.defines}
        source = "".join(f"#define {name} {value}\n" for name, value in defines.items())
        source += (HERE / launch.file).read_text()
        options = c.byref(CompileOptions(arch=b"sm_90a"))
        return self.make(
            "function_compile", self.context, source.encode(), launch.kernel.encode(), options
        )

    def argument(self, given: Buffer | int | float) -> Any:
        if isinstance(given, int):
            return Arg(ARG_INTEGER, 4, given)
        if isinstance(given, float):
            return Arg(ARG_FLOAT, 4, int(np.float32(given).view(np.uint32)))
        data = given.contents()
        options = (
            BufferOptions(zeroed=True) if data is None else BufferOptions(data=data.ctypes.data)
        )
        size = Size(given.count * np.dtype(given.dtype).itemsize)
        buffer = self.make("buffer_create", self.context, size, c.byref(options))
        return Arg(ARG_BUFFER, 8, buffer.value)

    @contextmanager
    def timer(self, launch: Launch) -> Iterator[Callable[[int], float]]:
        """Gives a function of the number of launches, which returns their median time."""
        args = (Arg * len(launch.args))(*map(self.argument, launch.args))
        buffers = [
            (a.bits, b) for a, b in zip(args, launch.args, strict=True) if isinstance(b, Buffer)
        ]
        written = [bits for bits, given in buffers if given.is_written]
        shape = LaunchOptions(0, dim3(launch.grid), dim3(launch.block), launch.shared)
        head = (self.load(launch), c.byref(shape), args, Size(len(args)))

        def time(repeat: int) -> float:
            restored = written if repeat > 1 else []
            options = MeasureOptions(0, repeat, (Handle * len(restored))(*restored), len(restored))
            timing = Timing()
            self.call("function_measure", *head, c.byref(options), c.byref(timing))
            return float(timing.median)

        yield time
        for bits, _ in buffers:
            self.call("buffer_release", Handle(bits))

    def measure(self, launch: Launch) -> float:
        with self.timer(launch) as time:
            return time(REPEATS)

    def profile(self, launch: Launch) -> dict[str, Any]:
        with self.timer(launch) as time:
            report = self.make("report_begin", self.context, c.byref(ReportOptions(profile=True)))
            time(1)
            self.call("report_end", report)
        text = c.c_char_p()
        self.call("report_format", report, REPORT_JSON, c.byref(text))
        kernel: dict[str, Any] = json.loads(text.value or b"")["profile"][0]
        self.call("report_release", report)
        return kernel
