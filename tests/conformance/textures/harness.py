"""Runs texture and surface cases through the driver API of any libcuda.so.1."""

import ctypes
import struct
import zlib
from dataclasses import dataclass, field

import numpy as np

WRAP, CLAMP, MIRROR, BORDER = range(4)
AS_INTEGER, NORMALIZED, SRGB, FULL_TRILINEAR, SEAMLESS = 1, 2, 0x10, 0x20, 0x40
LAYERED, SURFACE, CUBE, GATHER = 1, 2, 4, 8
# Each format's code, and the bytes of one channel.
FORMATS = {
    "u8": (1, 1),
    "u16": (2, 2),
    "u32": (3, 4),
    "s8": (8, 1),
    "s16": (9, 2),
    "s32": (10, 4),
    "f16": (0x10, 2),
    "f32": (0x20, 4),
    "rgb10a2": (0x50, 1),
    "unorm8x4": (0xC2, 1),
    "unorm16x2": (0xC4, 2),
    "snorm8x1": (0xC6, 1),
    "snorm16x4": (0xCB, 2),
}
# Each block-compressed format's code, channels and bytes in a block.
BLOCKS = {
    "bc1": (0x91, 4, 8),
    "bc1s": (0x92, 4, 8),
    "bc2": (0x93, 4, 16),
    "bc2s": (0x94, 4, 16),
    "bc3": (0x95, 4, 16),
    "bc3s": (0x96, 4, 16),
    "bc4u": (0x97, 1, 8),
    "bc4s": (0x98, 1, 8),
    "bc5u": (0x99, 2, 16),
    "bc5s": (0x9A, 2, 16),
    "bc6u": (0x9B, 3, 16),
    "bc6s": (0x9C, 3, 16),
    "bc7": (0x9D, 4, 16),
    "bc7s": (0x9E, 4, 16),
}
OPERANDS = [
    "x",
    "y",
    "z",
    "layer",
    "lod",
    "dx0",
    "dx1",
    "dx2",
    "dy0",
    "dy1",
    "dy2",
    "o0",
    "o1",
    "o2",
    "v0",
    "v1",
    "v2",
    "v3",
]


class Random:
    """SplitMix64, so that the numbers depend on the name alone and not on NumPy's version."""

    def __init__(self, name):
        self.at = zlib.crc32(name.encode()) << 32

    def bits(self, n):
        x = (np.arange(n, dtype=np.uint64) + np.uint64(self.at)) * np.uint64(0x9E3779B97F4A7C15)
        self.at += n
        x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        return ((x ^ x >> np.uint64(31)) >> np.uint64(32)).astype(np.uint32)

    def integers(self, n, low, high):
        return (low + self.bits(n).astype(np.int64) % (high - low + 1)).astype(np.int32)

    def uniform(self, n, low, high):
        return (low + self.bits(n) / 2.0**32 * (high - low)).astype(np.float32)

    def floats(self, n, low, high):
        """Random signs and fractions, with exponents from low to high."""
        fields = (self.integers(n, low, high) + 127).astype(np.uint32)
        return (self.bits(n) & np.uint32(0x807FFFFF) | fields << np.uint32(23)).view(np.float32)

    def choice(self, n, values):
        return values[self.integers(n, 0, len(values) - 1)]


@dataclass
class Case:
    name: str
    instruction: str
    points: object  # Takes a Random, and gives the operands by name.
    size: tuple
    texels: object  # Takes a Random, the level and (depth, height, width, channels).
    format: str = "f32"
    channels: int = 1
    kind: int = 0
    levels: int = 0
    storage: str = "array"
    address: tuple = (CLAMP, CLAMP, CLAMP)
    linear: int = 0
    flags: int = 0
    anisotropy: int = 0
    mip_linear: int = 0
    lod: tuple = (0, 0, 20)  # The bias, and the least and greatest level.
    border: bytes = bytes(16)
    view: tuple = ()
    handle: object = field(default=lambda handle: handle)

    def shape(self, level):
        w, h, d = (*self.size, 0, 0)[:3]
        depth = d if self.kind & (LAYERED | CUBE) else d >> level
        return max(depth, 1), max(h >> level, 1), max(w >> level, 1), self.channels

    def level(self, level):
        shape = self.shape(level)
        if self.format in BLOCKS:
            shape = (shape[0], (shape[1] + 3) // 4, (shape[2] + 3) // 4, BLOCKS[self.format][2])
        return np.ascontiguousarray(
            self.texels(Random(f"{self.name}/{level}"), level, shape)
        ).reshape(shape)

    def operands(self):
        given = self.points(Random(self.name))
        table = np.zeros((len(next(iter(given.values()))), len(OPERANDS)), np.uint32)
        for name, values in given.items():
            table[:, OPERANDS.index(name)] = values.view(np.uint32)
        return table


def kernel_text(instruction):
    loads = "\n".join(f"ld.global.b32 {name}, [from+{4 * i}];" for i, name in enumerate(OPERANDS))
    return f""".version 8.1
.target sm_90
.address_size 64
.entry k(.param .u64 image, .param .u64 points, .param .u64 results, .param .u32 count) {{
.reg .b32 {", ".join(OPERANDS)}, r<4>, i, n, step;
.reg .b16 h<4>;
.reg .b64 t, from, to, w<2>;
.reg .pred p;
ld.param.u64 t, [image];
ld.param.u32 n, [count];
mov.u32 i, %tid.x;
mov.u32 step, %ntid.x;
next:
setp.ge.u32 p, i, n;
@p ret;
ld.param.u64 from, [points];
ld.param.u64 to, [results];
mad.wide.u32 from, i, {4 * len(OPERANDS)}, from;
mad.wide.u32 to, i, 16, to;
{loads}
mov.b32 r0, 0; mov.b32 r1, 0; mov.b32 r2, 0; mov.b32 r3, 0;
{instruction};
st.global.v4.b32 [to], {{r0, r1, r2, r3}};
add.u32 i, i, step;
bra next;
}}"""


class DriverError(Exception):
    pass


class Driver:
    def __init__(self, path):
        self.library = ctypes.CDLL(path)
        self.kernels = {}
        self.call("cuInit", 0)
        self.call("cuCtxSetCurrent", self.make("cuDevicePrimaryCtxRetain", 0))

    def call(self, name, *arguments):
        code = getattr(self.library, name)(
            *[ctypes.c_uint64(a) if isinstance(a, int) else a for a in arguments]
        )
        if code:
            raise DriverError(f"{name} {code}")

    def make(self, name, *arguments):
        made = ctypes.c_uint64()
        self.call(name, ctypes.byref(made), *arguments)
        return made.value

    def upload(self, data):
        address = self.make("cuMemAlloc_v2", data.nbytes)
        self.call("cuMemcpyHtoD_v2", address, data.ctypes.data, data.nbytes)
        return address

    def copy(self, array, data, into_array):
        depth, height = data.shape[:2]
        row = data.nbytes // depth // height
        host = struct.pack("11Q", 0, 0, 0, 0, 1, data.ctypes.data, 0, 0, 0, row, height)
        device = struct.pack("11Q", 0, 0, 0, 0, 3, 0, 0, array, 0, 0, 0)
        self.call(
            "cuMemcpy3D_v2",
            (host + device if into_array else device + host)
            + struct.pack("3Q", row, height, depth),
        )

    def store(self, case):
        """Gives the resource's description, and the array of its first level."""
        code = (FORMATS | BLOCKS)[case.format][0]
        size = (*case.size, 0, 0)[:3]
        data = case.level(0)
        if case.storage == "linear":
            return struct.pack("QQIIQ", 2, self.upload(data), code, case.channels, data.nbytes), 0
        if case.storage == "pitched":
            rows = data.view(np.uint8).reshape(size[1], -1)
            rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 32 + 32)), constant_values=0x3C)
            return struct.pack(
                "QQII3Q", 3, self.upload(rows), code, case.channels, *size[:2], rows.shape[1]
            ), 0
        shape = struct.pack("3Q4I", *size, code, case.channels, case.kind, 0)
        if not case.levels:
            array = self.make("cuArray3DCreate_v2", shape)
            self.copy(array, data, True)
            return struct.pack("2Q", 0, array), array
        chain = self.make("cuMipmappedArrayCreate", shape, case.levels)
        for level in range(case.levels):
            self.copy(self.make("cuMipmappedArrayGetLevel", chain, level), case.level(level), True)
        return struct.pack("2Q", 1, chain), 0

    def run(self, case):
        """Gives four words for each point; or for a case that writes, the array's bytes."""
        if case.instruction not in self.kernels:
            module = self.make("cuModuleLoadData", kernel_text(case.instruction).encode())
            self.kernels[case.instruction] = self.make("cuModuleGetFunction", module, b"k")
        resource, array = self.store(case)
        resource = resource.ljust(144, b"\0")
        writes = "sust" in case.instruction or "sured" in case.instruction
        if writes or "suld" in case.instruction or "suq" in case.instruction:
            image = self.make("cuSurfObjectCreate", resource)
        else:
            sampler = struct.pack(
                "7I3f",
                *case.address,
                case.linear,
                case.flags,
                case.anisotropy,
                case.mip_linear,
                *case.lod,
            )
            view = struct.pack("4Q4I", *case.view).ljust(112, b"\0") if case.view else 0
            image = self.make(
                "cuTexObjectCreate", resource, (sampler + case.border).ljust(104, b"\0"), view
            )
        points = case.operands()
        results = np.zeros((len(points), 4), np.uint32)
        values = np.array(
            [case.handle(image), self.upload(points), self.upload(results), len(points)], np.uint64
        )
        pointers = (values.ctypes.data + 8 * np.arange(4, dtype=np.uint64)).tobytes()
        self.call(
            "cuLaunchKernel",
            self.kernels[case.instruction],
            1,
            1,
            1,
            1 if writes else 256,
            1,
            1,
            0,
            0,
            pointers,
            0,
        )
        self.call("cuCtxSynchronize")
        if writes:
            results = case.level(0).copy()
            self.copy(array, results, False)
        else:
            self.call("cuMemcpyDtoH_v2", results.ctypes.data, int(values[2]), results.nbytes)
        self.call("cuMemFree_v2", int(values[1]))
        self.call("cuMemFree_v2", int(values[2]))
        return results.tobytes()
