"""wgmma: its shapes, descriptors, sparsity and rounding."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from gpu import FLOATS, Case, Gpu, counting, floats, pack, size_of

IMAGE = 61440  # Bytes of shared memory.
B_START = 4096  # Of a plain B, after a plain A.
INTEGER_WIDTHS = [8, 16, 24, *range(32, 257, 16)]
# The accumulator's type, then A's and B's.
FP8 = [(d, a, b) for d in ("f32", "f16") for a in ("e4m3", "e5m2") for b in ("e4m3", "e5m2")]
FLOAT_TYPES = [
    ("f32", "f16", "f16"),
    ("f16", "f16", "f16"),
    ("f32", "bf16", "bf16"),
    ("f32", "tf32", "tf32"),
    *FP8,
]
INTEGER_TYPES = [("s32", a, b) for a in ("s8", "u8") for b in ("s8", "u8")] + [("s32", "b1", "b1")]

KERNEL = """
.extern .shared .align 1024 .b8 image[];
.entry k(.param .u64 image_at, .param .u64 inputs_at, .param .u64 sums_at) {{
  .reg .b64 %image, %inputs, %sums, %a, %b, %d;
  .reg .b32 %t, %i, %e, %r<4>, %s<{registers}>;
  .reg .pred %p;
  ld.param.u64 %image, [image_at]; ld.param.u64 %inputs, [inputs_at]; ld.param.u64 %sums, [sums_at];
  mov.u32 %t, %tid.x; mul.lo.u32 %i, %t, 16;
fill:
  mad.wide.u32 %d, %i, 1, %image; ld.global.v4.b32 {{%r0, %r1, %r2, %r3}}, [%d];
  mov.u32 %e, image; add.u32 %e, %e, %i; st.shared.v4.b32 [%e], {{%r0, %r1, %r2, %r3}};
  add.u32 %i, %i, 2048; setp.lt.u32 %p, %i, 61440; @%p bra fill;
  fence.proxy.async; bar.sync 0;
  ld.global.v2.b64 {{%a, %b}}, [%inputs]; ld.global.b32 %e, [%inputs+16]; setp.ne.u32 %p, %e, 0;
  mov.u32 %i, image; shr.u32 %i, %i, 4; cvt.u64.u32 %d, %i; add.u64 %a, %a, %d; add.u64 %b, %b, %d;
  mad.wide.u32 %d, %t, 16, %inputs; ld.global.v4.b32 {{%r0, %r1, %r2, %r3}}, [%d+32];
  mad.wide.u32 %d, %t, 4, %inputs; ld.global.b32 %e, [%d+2080];
  mad.wide.u32 %sums, %t, {registers} * 4, %sums;
  {loads}
  wgmma.fence.sync.aligned;
  {instruction};
  wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
  {stores}
}}"""


@dataclass
class Product:
    types: tuple[str, str, str]
    n: int
    sparse: bool = False
    in_registers: bool = False
    selector: int = 0
    scales: tuple[int, int] = (1, 1)
    transposed: tuple[int, int] = (0, 0)
    saturates: bool = False
    accumulates: bool = True
    a: int = 128 << 12 | 256 << 28
    b: int = B_START >> 4 | 128 << 12 | 512 << 28
    image: bytes = b""
    fragments: bytes = bytes(2048)
    metadata: bytes = bytes(512)
    sums: bytes = b""

    def instruction(self, registers: int) -> str:
        d, a, _ = self.types
        k = 256 if a == "b1" else 32 * (1 + self.sparse) // size_of(a)
        text = f"wgmma.mma_async{'.sp' * self.sparse}.sync.aligned.m64n{self.n}k{k}"
        text += (
            ".satfinite" * self.saturates + "." + ".".join(self.types) + ".and.popc" * (a == "b1")
        )
        operands: list[object] = ["{" + ", ".join(f"%s{i}" for i in range(registers)) + "}"]
        operands += ["{%r0, %r1, %r2, %r3}" if self.in_registers else "%a", "%b"]
        operands += ["%e", self.selector, "%p"] if self.sparse else ["%p"]
        operands += self.scales if d != "s32" else []
        operands += self.transposed[self.in_registers :] if size_of(a) == 2 else []
        return f"{text} {', '.join(map(str, operands))}"

    def run(self, gpu: Gpu) -> bytes:
        registers = self.n * size_of(self.types[0]) // 8
        loads = " ".join(f"ld.global.b32 %s{i}, [%sums+{4 * i}];" for i in range(registers))
        stores = " ".join(f"st.global.b32 [%sums+{4 * i}], %s{i};" for i in range(registers))
        ptx = KERNEL.format(
            registers=registers, loads=loads, stores=stores, instruction=self.instruction(registers)
        )
        inputs = pack("u64", [self.a, self.b, self.accumulates, 0]) + self.fragments + self.metadata
        sums = gpu.upload(self.sums.ljust(512 * registers, b"\0"))
        gpu.run(
            ptx,
            (1, 1),
            128,
            IMAGE,
            gpu.upload(self.image.ljust(IMAGE, b"\0")),
            gpu.upload(inputs),
            sums,
        )
        return gpu.download(sums, 512 * registers)


def metadata(rng: random.Random, kind: str) -> bytes:
    nibbles = (4, 14) if kind == "tf32" else (4, 8, 9, 12, 13, 14)
    return bytes(rng.choice(nibbles) | rng.choice(nibbles) << 4 for _ in range(512))


def descriptor(rng: random.Random, n: int) -> int:
    """Any fields at all, so long as the matrix lies in the image."""
    leading, stride = (rng.choice((8, 16, 32, 64, rng.randint(0, 80))) for _ in range(2))
    start = rng.choice((64 * rng.randrange(8), 8 * rng.randrange(64), rng.randrange(512)))
    leading *= rng.choice((1, 1, 4)) if n <= 32 else 1
    return (
        start
        | leading << 16
        | stride << 32
        | rng.choice((0, rng.randrange(8))) << 49
        | rng.randrange(4) << 62
    )


def fill(
    rng: random.Random,
    p: Product,
    factors: tuple[int, int],
    sums: tuple[int, int],
    special: float = 0,
) -> Product:
    def some(kind: str, size: int, exponents: tuple[int, int]) -> bytes:
        return (
            floats(rng, kind, size // size_of(kind), exponents, special)
            if kind in FLOATS
            else rng.randbytes(size)
        )

    d, a, b = p.types
    p.image = some(a, B_START, factors) + some(b, 16384, factors)
    p.fragments, p.metadata = some(a, 2048, factors), metadata(rng, a)
    p.sums = some(d, 64 * p.n * size_of(d), sums)
    return p


def any_form(rng: random.Random, types: tuple[str, str, str], n: int) -> Product:
    d, a, _ = types
    p = Product(types, n, a != "b1" and rng.random() < 0.4, rng.random() < 0.4)
    p.selector = rng.randrange(2) if size_of(a) > 1 else 0
    p.scales = (rng.choice((1, -1)), rng.choice((1, -1)))
    p.transposed = (rng.randrange(2), rng.randrange(2))
    p.saturates, p.accumulates = d == "s32" and a != "b1" and rng.random() < 0.5, rng.random() < 0.8
    p.a, p.b = descriptor(rng, 64), descriptor(rng, n)
    fill(rng, p, (-3, 1), (-3, 3))
    p.image *= 3
    if d == "s32":
        p.sums = pack("u32", [2**31 + rng.randint(-90000, 90000) for _ in range(64 * n)])
    return p


def picking(size: int) -> bytes:
    """A's fragments, such that row r is 1 at element r % 16 and otherwise 0."""
    places = [
        (t % 32 // 4 + 8 * (i // 2 % 2), t % 4 * 2 + i % 2 + i // 4 * 8)
        for t in range(128)
        for i in range(8)
    ]
    return pack("f16", [0x3C00 * (row == k) for row, k in places])[:size]


def layout(rng: random.Random, of_a: bool) -> Product:
    """Each result is an element of the matrix, whose bits are its address."""
    p = Product(
        ("f32", "f16", "f16"), 32 if of_a else 80, rng.random() < 0.5, not of_a, accumulates=False
    )
    p.transposed = (rng.randrange(2), 0) if of_a else (0, rng.randrange(2))
    p.fragments, p.metadata, p.image = picking(2048), metadata(rng, "f16"), counting(IMAGE)
    if of_a:
        ones = [
            0x3C00 * (i // 256 * 8 + i // 8 % 8 == i // 64 % 4 * 8 + i % 8) for i in range(1024)
        ]
        p.image = p.image[: IMAGE - 2048] + pack("f16", ones)
        p.a, p.b = descriptor(rng, 64), (IMAGE - 2048) >> 4 | 128 << 12 | 512 << 28
    else:
        p.b = descriptor(rng, p.n)
    return p


# The exponents of the factors and of the accumulator, and the share of edge cases.
DATA = {
    "fresh": ((-2, 2), (0, 0), 0.0),
    "near": ((-1, 1), (-2, 4), 0.0),
    "wide": ((-15, 3), (-20, 10), 0.0),
    "small": ((-16, -6), (-30, -10), 0.0),
    "least": ((-17, -13), (-40, -24), 0.0),
    "tiny": ((-76, -62), (-135, -122), 0.0),
    "large": ((3, 8), (10, 15), 0.0),
    "huge": ((58, 64), (120, 127), 0.0),
    "special": ((-3, 3), (-3, 3), 0.015),
}


def rounding(rng: random.Random, types: tuple[str, str, str], sparse: bool, data: str) -> Product:
    return fill(rng, Product(types, 32, sparse, accumulates=data != "fresh"), *DATA[data])


def zeros(rng: random.Random, types: tuple[str, str, str], sparse: bool) -> Product:
    """Every product is -0 or too small, beside accumulators of every size."""
    p = fill(rng, Product(types, 32, sparse), (-20, 6), (-140, 10), 0.3)
    sign = 1 << 8 * size_of(types[1]) - 1
    rows = [
        pack(types[1], [rng.choice((sign, sign, sign, 0, sign + 1))] * (16 // size_of(types[1])))
        for _ in range(256)
    ]
    b = floats(rng, types[2], 4096, (-20, 6))
    p.image = b"".join(rows) + bytes(x & 127 for x in b)
    return p


def misplaced(rng: random.Random, a: int, b: int) -> Product:
    p = fill(rng, Product(("f32", "f16", "f16"), 32), (0, 2), (0, 2))
    p.a, p.b = p.a + a, p.b + b
    return p


def cases() -> Iterator[tuple[str, Case]]:
    def case(make: partial[Product]) -> Case:
        return lambda gpu, rng: make(rng).run(gpu)

    for i in range(96):
        yield f"layout_{'ab'[i % 3 > 0]}_{i}", case(partial(layout, of_a=i % 3 == 0))
    for types in FLOAT_TYPES:
        for sparse in (False, True):
            name = "_".join(types) + "_sparse" * sparse
            for data in DATA:
                if data not in ("tiny", "huge") or types[1] in ("bf16", "tf32"):
                    yield (
                        f"round_{name}_{data}",
                        case(partial(rounding, types=types, sparse=sparse, data=data)),
                    )
            yield f"round_{name}_zeros", case(partial(zeros, types=types, sparse=sparse))
    for i in range(96):
        types, n = FLOAT_TYPES[i % 4 if i < 64 else 4 + i % 8], 8 + i * 11 % 32 * 8
        yield f"form_{i}_{'_'.join(types)}_n{n}", case(partial(any_form, types=types, n=n))
    for i in range(36):
        types, n = INTEGER_TYPES[i % 5], INTEGER_WIDTHS[i % 18]
        yield f"form_{i}_{'_'.join(types)}_n{n}", case(partial(any_form, types=types, n=n))
    yield "a_past_end", case(partial(misplaced, a=IMAGE + 4096 >> 4, b=0))
    yield "b_over_end", case(partial(misplaced, a=0, b=IMAGE - B_START - 512 >> 4))
    yield "b_stride_past_end", case(partial(misplaced, a=0, b=0x1000 << 32))
    yield "b_stride_wraps", case(partial(misplaced, a=0, b=0x3FC0 << 32))
    yield "reserved_bits", case(partial(misplaced, a=0xC000C000, b=0x3FF1C000 << 32))
