"""The little of the driver API that the probes need, and seeded numbers in every format."""

import ctypes
import random
import struct
from collections.abc import Callable

HEADER = ".version 8.7\n.target sm_90a\n.address_size 64\n"
MAX_DYNAMIC_SHARED = 8
# The bits of the exponent and of the fraction.
FLOATS = {"e4m3": (4, 3), "e5m2": (5, 2), "f16": (5, 10), "bf16": (8, 7), "tf32": (8, 23)}
FLOATS |= {"f32": (8, 23), "f64": (11, 52)}


class DriverError(Exception):
    def __init__(self, call: str, code: int) -> None:
        super().__init__(f"{call} {code}")
        self.call, self.code = call, code


class Gpu:
    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library)
        self.functions: dict[str, int] = {}
        self.allocations: list[int] = []
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", 0))

    def code(self, name: str, *arguments: object) -> int:
        wide = (ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments)
        return int(getattr(self.library, name)(*wide))

    def call(self, name: str, *arguments: object) -> None:
        if code := self.code(name, *arguments):
            raise DriverError(name, code)

    def make(self, name: str, *arguments: object) -> int:
        handle = ctypes.c_uint64()
        self.call(name, ctypes.byref(handle), *arguments)
        return handle.value

    def upload(self, data: bytes) -> int:
        self.allocations.append(self.make("cuMemAlloc_v2", len(data)))
        self.call("cuMemcpyHtoD_v2", self.allocations[-1], data, len(data))
        return self.allocations[-1]

    def download(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, address, size)
        return data.raw

    def free_all(self) -> None:
        while self.allocations:
            self.call("cuMemFree_v2", self.allocations.pop())

    def run(
        self, ptx: str, grid: tuple[int, int], threads: int, shared: int, *addresses: int
    ) -> None:
        """Runs the only kernel to its end."""
        name = ptx.split(".entry ")[1].split("(")[0]
        if ptx not in self.functions:
            module = self.make(
                "cuModuleLoadData", (ptx if ".version" in ptx else HEADER + ptx).encode()
            )
            self.functions[ptx] = self.make("cuModuleGetFunction", module, name.encode())
        function = self.functions[ptx]
        self.call("cuFuncSetAttribute", function, MAX_DYNAMIC_SHARED, shared)
        cells = [ctypes.c_uint64(a) for a in addresses]
        pointers = (ctypes.c_void_p * len(cells))(*map(ctypes.addressof, cells))
        self.call("cuLaunchKernel", function, *grid, 1, threads, 1, 1, shared, 0, pointers, 0)
        self.call("cuCtxSynchronize")


Case = Callable[[Gpu, random.Random], bytes]


def size_of(kind: str) -> int:
    return (sum(FLOATS[kind]) + 1) // 8 if kind in FLOATS else max(int(kind[1:]) // 8, 1)


def pack(kind: str, values: list[int]) -> bytes:
    return struct.pack(f"<{len(values)}{' BH I   Q'[size_of(kind)]}", *values)


def floats(
    rng: random.Random, kind: str, count: int, exponents: tuple[int, int], special: float = 0
) -> bytes:
    """Finite numbers, clamped to the format, of which a share are edge cases instead."""
    exponent_bits, fraction_bits = FLOATS[kind]
    sign, top = 1 << exponent_bits + fraction_bits, (1 << exponent_bits) - 1
    infinity = top << fraction_bits
    edges = [0, 0, 1, 1 << fraction_bits, infinity - 1, infinity, infinity + 1, sign - 1]

    def one() -> int:
        if rng.random() < special:
            return rng.choice(edges)
        field = min(max(rng.randint(*exponents) + top // 2, 0), top - 1)
        return field << fraction_bits | rng.getrandbits(fraction_bits)

    pool = [one() | rng.choice((0, sign)) for _ in range(min(count, 1024))]
    return pack(kind, rng.choices(pool, k=count))


def counting(size: int) -> bytes:
    """16-bit numbers from 0, so that a result shows where each came from."""
    return pack("u16", list(range(size // 2)))
