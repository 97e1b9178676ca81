"""Tensor maps: random valid ones, and the encoders' answers to arguments at their limits."""

import ctypes
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from math import prod

from gpu import Case, DriverError, Gpu, size_of

# In the order of CUtensorMapDataType. The last two f32 and tf32 flush subnormals.
TYPES = [
    "u8",
    "u16",
    "u32",
    "s32",
    "u64",
    "s64",
    "f16",
    "f32",
    "f64",
    "bf16",
    "f32",
    "tf32",
    "tf32",
]
SPANS = [0, 32, 64, 128]


def aligned(room: ctypes.Array[ctypes.c_char]) -> int:
    return -ctypes.addressof(room) % 128 + ctypes.addressof(room)


@dataclass
class Map:
    """With `pixels` it is an im2col map, whose channels are box[0]."""

    type: int
    dims: list[int]
    strides: list[int]
    box: list[int]
    steps: list[int]
    rank: int
    interleave: int = 0
    swizzle: int = 0
    promotion: int = 0
    fill: int = 0
    pixels: int | None = None
    lower: list[int] = field(default_factory=list)
    upper: list[int] = field(default_factory=list)

    @property
    def element(self) -> int:
        return size_of(TYPES[self.type])

    def encode(self, gpu: Gpu, address: int, misalignment: int = 0) -> bytes:
        def array(kind: type, values: list[int]) -> object:
            return (kind * 8)(*values)  # type: ignore[operator]

        room = ctypes.create_string_buffer(384)
        at = aligned(room) + misalignment
        head = (at, self.type, self.rank, address)
        sizes = (array(ctypes.c_uint64, self.dims), array(ctypes.c_uint64, self.strides))
        steps = array(ctypes.c_uint32, self.steps)
        tail = (steps, self.interleave, self.swizzle, self.promotion, self.fill)
        if self.pixels is None:
            gpu.call(
                "cuTensorMapEncodeTiled", *head, *sizes, array(ctypes.c_uint32, self.box), *tail
            )
        else:
            corners = (array(ctypes.c_int32, self.lower), array(ctypes.c_int32, self.upper))
            gpu.call(
                "cuTensorMapEncodeIm2col", *head, *sizes, *corners, self.box[0], self.pixels, *tail
            )
        return ctypes.string_at(at, 128)


def strides_for(rng: random.Random, row_bytes: int, dims: list[int], unit: int = 16) -> list[int]:
    strides = [-(-row_bytes // unit) * unit + unit * rng.choice((0, 0, 1, 3))]
    for size in dims[1:]:
        strides.append(strides[-1] * size + unit * rng.choice((0, 0, 2)))
    return strides


def random_map(rng: random.Random, im2col: bool = False, kind: int | None = None) -> Map:
    """Its box takes at most 8 KiB, and strides[-1], which the encoder ignores, is its size."""
    while True:
        m = Map(rng.randrange(len(TYPES)) if kind is None else kind, [], [], [], [], 0)
        m.rank = rng.randint(3 if im2col else 1, 5)
        m.swizzle, m.promotion = rng.randrange(4), rng.randrange(4)
        m.fill = rng.randrange(2) if "f" in TYPES[m.type] else 0
        row = 16 * rng.randint(1, (SPANS[m.swizzle] or 256) // 16)
        most = {1: 1, 2: 24, 3: 8, 4: 5, 5: 4}[m.rank]
        m.dims = [rng.randint(1, 2 * row // m.element)] + [
            rng.randint(1, most) for _ in range(m.rank - 1)
        ]
        m.box = [row // m.element] + [rng.randint(1, most) for _ in range(m.rank - 1)]
        m.steps = [1] + [rng.choice((1, 1, 1, 2, 3, 8)) for _ in range(m.rank - 1)]
        m.strides = strides_for(rng, m.dims[0] * m.element, m.dims)
        if im2col:
            m.pixels, m.steps[-1] = rng.randint(1, 48), 1
            m.lower = [rng.randint(-2, min(1, size - 1)) for size in m.dims[1:-1]]
            m.upper = [
                rng.randint(max(-2, low - size + 1), 1)
                for size, low in zip(m.dims[1:], m.lower, strict=False)
            ]
        if (m.pixels or prod(m.box[1:])) * max(row, SPANS[m.swizzle]) <= 8192 and m.strides[
            -1
        ] <= 16384:
            return m


def interleaved_map(rng: random.Random, im2col: bool) -> Map:
    """The tensor takes under 60 KiB."""
    m = Map(rng.choice((0, 1, 6, 2, 7, 4)), [], [], [], [], rng.choice((3, 3, 4, 4, 5)))
    m.interleave = rng.randint(1, 2)
    m.swizzle = 1 if m.interleave == 2 else rng.choice((0, 0, 0, 1, 2, 3))
    most = {3: 6, 4: 4, 5: 2}[m.rank]
    m.dims = [rng.randint(2, 10)] + [rng.randint(2, most) for _ in range(m.rank - 1)]
    m.box = [rng.choice((1, 2, 3, 4, 8, 8, 16))] + [
        rng.randint(1, min(most, 3)) for _ in range(m.rank - 1)
    ]
    m.steps = [rng.choice((1, 1, 1, 1, 2)) for _ in range(m.rank)]
    m.strides = strides_for(rng, m.dims[0] * 16 * m.interleave, m.dims, 32)
    m.fill = rng.randrange(2) if "f" in TYPES[m.type] else 0
    if im2col:
        m.box[0] = rng.choice((1, 1, 1, 2)) * 16 * m.interleave // m.element
        m.pixels = rng.randint(1, 32)
        m.lower = [rng.randint(-1, 0) for _ in range(m.rank - 2)]
        m.upper = [rng.randint(-1, 0) for _ in range(m.rank - 2)]
    return m


CORNERS = [-32769, -32768, -129, -128, -17, -16, -5, -2, 2, 5, 15, 16, 127, 128, 32767, 32768]
LIMITS = {
    "type": [0, 1, 6, 8, 11, 12, 13, 14, 15, 16],
    "rank": [0, 1, 2, 3, 6],
    "interleave": [1, 2, 1, 2, 3],
    "swizzle": [0, 1, 2, 3, 4, 5, 6, 7],
    "promotion": [3, 4],
    "fill": [1, 2],
    "dims": [0, 1, 1 << 31, (1 << 32) - 1, 1 << 32, (1 << 32) + 1],
    "strides": [0, 8, 16, 48, (1 << 36) + 32, (1 << 40) - 32, 1 << 40],
    "box": [0, 1, 2, 3, 8, 24, 128, 256, 257],
    "steps": [0, 2, 8, 9],
}
IM2COL_LIMITS = LIMITS | {"pixels": [0, 1, 256, 1024, 1025], "lower": CORNERS, "upper": CORNERS}


def strained(rng: random.Random, im2col: bool) -> tuple[Map, int]:
    """A map with a few arguments at or past their limits, and an offset for its address."""
    m = interleaved_map(rng, im2col) if rng.random() < 0.25 else random_map(rng, im2col)
    limits = IM2COL_LIMITS if im2col else LIMITS
    for name in rng.choices(list(limits), k=rng.choice((1, 1, 2))):
        value, old = rng.choice(limits[name]), getattr(m, name)
        if isinstance(old, list):
            old[rng.randrange(len(old))] = value
        else:
            setattr(m, name, value)
    return m, rng.choice((0, 0, 0, 0, 0, 0, 0, 8, 16, 32))


def code_of(gpu: Gpu, m: Map, address: int, misalignment: int = 0) -> int:
    try:
        m.encode(gpu, address, misalignment)
    except DriverError as error:
        return error.code
    return 0


def limits(im2col: bool, gpu: Gpu, rng: random.Random) -> bytes:
    address = gpu.upload(bytes(64))
    return bytes(
        code_of(gpu, m, address + offset)
        for m, offset in (strained(rng, im2col) for _ in range(500))
    )


def large_box(rng: random.Random, im2col: bool) -> Map:
    m = interleaved_map(rng, im2col) if rng.random() < 0.25 else random_map(rng, im2col)
    while prod(m.box) * m.element < 200000 and min(m.box[1:], default=256) < 230:
        axis = rng.randrange(1, m.rank)
        m.box[axis] = min(m.box[axis] + 1 + m.box[axis] // 8, 256)
    if im2col:
        m.swizzle, m.box[0], m.pixels = (
            m.interleave // 2,
            rng.choice((64, 128, 256)),
            rng.randint(100, 1024),
        )
    return m


def large_boxes(im2col: bool, gpu: Gpu, rng: random.Random) -> bytes:
    address = gpu.upload(bytes(64))
    return bytes(code_of(gpu, large_box(rng, im2col), address) for _ in range(500))


def addresses(gpu: Gpu, rng: random.Random) -> bytes:
    """Of the tensor and of the map, for both encoders and cuTensorMapReplaceAddress."""
    good = gpu.upload(bytes(64))
    places = [0, 16, good + 8, good + 16, good + 32, 1 << 47, 1 << 49, 1 << 56, 1 << 57, 1 << 63]
    codes = []
    sliced = Map(1, [4, 4, 4], [128, 512], [16, 2, 2], [1, 1, 1], 3, interleave=2, swizzle=1)
    for m in (random_map(rng), random_map(rng, True), sliced):
        codes += [code_of(gpu, m, address) for address in places]
        codes += [code_of(gpu, m, good, offset) for offset in (8, 16, 32, 64)]
        room = ctypes.create_string_buffer(384)
        for offset, address in [(0, a) for a in places] + [(8, good), (32, good), (64, good)]:
            at = aligned(room) + offset
            ctypes.memmove(at, m.encode(gpu, good), 128)
            codes.append(gpu.code("cuTensorMapReplaceAddress", at, address))
    return " ".join(map(str, codes)).encode()


def largest_boxes(gpu: Gpu, rng: random.Random) -> bytes:
    del rng
    boxes = [[16, rows, 114] for rows in (127, 128, 129)] + [
        [16, 139, 105],
        [16, 58, 252],
        [16, 90, 162],
    ]
    maps = [Map(0, [16, 9, 9], [16, 256], box, [1, 1, 1], 3) for box in boxes]
    maps += [
        Map(0, [16, 9, 9], [16, 256], [32, rows, 114], [1, 2, 1], 3) for rows in (128, 129, 130)
    ]
    maps += [Map(0, [16, 9, 9], [16, 256], [32, 256, 256], [1, 1, step], 3) for step in (1, 8)]
    maps += [Map(0, [16, 9, 9], [16, 256], [32, 128, 114], [step, 1, 1], 3) for step in (1, 2)]
    maps += [Map(0, [16, 9, 9], [16, 256], [16, 128, 100], [1, 1, 1], 3, swizzle=3)]
    address = gpu.upload(bytes(64))
    return bytes(code_of(gpu, m, address) for m in maps)


def missing(index: int, gpu: Gpu, rng: random.Random) -> bytes:
    """One of the pointers of a map of rank 1 is null."""
    del rng
    room = ctypes.create_string_buffer(256)
    sizes, small = (ctypes.c_uint64 * 1)(64), (ctypes.c_uint32 * 1)(4)
    arguments = [aligned(room), 2, 1, gpu.upload(bytes(64)), sizes, sizes, small, small, 0, 0, 0, 0]
    arguments[index] = 0
    return bytes([gpu.code("cuTensorMapEncodeTiled", *arguments)])


def wide(gpu: Gpu, rng: random.Random) -> bytes:
    del rng
    room = ctypes.create_string_buffer(256)
    ones, sizes = (ctypes.c_uint32 * 3)(1, 1, 1), (ctypes.c_uint64 * 3)(64, 4096, 64)
    head = (aligned(room), 1, 3, gpu.upload(bytes(64)), sizes, sizes)
    gpu.call("cuTensorMapEncodeIm2colWide", *head, 0, 0, 32, 16, ones, 0, 0, 2, 0, 0)
    return b""


def cases() -> Iterator[tuple[str, Case]]:
    yield "encode_addresses", addresses
    yield "encode_largest", largest_boxes
    yield "encode_wide", wide
    for index in (0, 4, 5, 6, 7):
        yield f"encode_missing_{index}", partial(missing, index)
    for i in range(4):
        yield f"encode_tiled_{i}", partial(limits, False)
        yield f"encode_im2col_{i}", partial(limits, True)
    yield "encode_large_tiled", partial(large_boxes, False)
    yield "encode_large_im2col", partial(large_boxes, True)
