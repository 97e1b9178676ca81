"""mma, mma.sp and wmma.mma, which share wgmma's arithmetic, on data of every range."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from gpu import FLOATS, Case, Gpu, floats, size_of
from products import DATA, metadata

WARPS = 4
KERNEL = """
.entry k(.param .u64 in_at, .param .u64 out_at) {{
  .reg .b64 %in, %out; .reg .b32 %t, %r<33>, %d<8>;
  ld.param.u64 %in, [in_at]; ld.param.u64 %out, [out_at]; mov.u32 %t, %tid.x;
  mad.wide.u32 %in, %t, 4, %in; mad.wide.u32 %out, %t, 4, %out;
  {}
}}"""


@dataclass
class Form:
    name: str  # mma, mma.sp or wmma.mma.
    shape: tuple[int, int, int]
    types: tuple[str, str, str, str]  # Of D, A, B and C.

    def text(self) -> str:
        d, a, _, c = self.types
        types = (d, c) if self.name == "wmma.mma" and a == "f16" else self.types
        shape = "m{}n{}k{}".format(*self.shape)
        middle = f"row.col.{shape}" if self.name == "wmma.mma" else f"{shape}.row.col"
        return f"{self.name}.sync.aligned.{middle}.{'.'.join(types)}"

    def registers(self) -> list[int]:
        m, n, k = self.shape
        elements = [m * n, m * k // (2 if self.name == "mma.sp" else 1), n * k, m * n]
        bits = [4 if kind in ("s4", "u4") else 8 * size_of(kind) for kind in self.types]
        counts = [count * width // 1024 for count, width in zip(elements, bits, strict=True)]
        if self.name == "wmma.mma" and self.types[1] == "f16":
            counts[1:3] = 8, 8
        return counts

    def run(self, data: str, gpu: Gpu, rng: random.Random) -> bytes:
        factors, sums, special = DATA[data]
        results, *counts = self.registers()
        row, inputs, operands = 128 * WARPS, b"", []
        for kind, count, exponents in zip(
            self.types[1:], counts, (factors, factors, sums), strict=True
        ):
            first = len(inputs) // row
            operands.append("{" + ", ".join(f"%r{first + i}" for i in range(count)) + "}")
            size = count * row
            inputs += (
                floats(rng, kind, size // size_of(kind), exponents, special)
                if kind in FLOATS
                else rng.randbytes(size)
            )
        if self.name == "mma.sp":
            operands += [f"%r{len(inputs) // row}", "0"]
            inputs += metadata(rng, self.types[1])
        lines = [f"ld.global.b32 %r{i}, [%in+{i * row}];" for i in range(len(inputs) // row)]
        outputs = ", ".join(f"%d{i}" for i in range(results))
        lines.append(f"{self.text()} {{{outputs}}}, {', '.join(operands)};")
        lines += [f"st.global.b32 [%out+{i * row}], %d{i};" for i in range(results)]
        out = gpu.upload(bytes(results * row))
        gpu.run(KERNEL.format("\n".join(lines)), (1, 1), 32 * WARPS, 0, gpu.upload(inputs), out)
        return gpu.download(out, results * row)


def forms() -> Iterator[Form]:
    pairs = [
        ("f16", "f16", "f16"),
        ("f32", "f16", "f16"),
        ("f32", "bf16", "bf16"),
        ("f32", "tf32", "tf32"),
    ]
    pairs += [("f32", "e4m3", "e5m2"), ("f32", "e5m2", "e4m3"), ("f16", "e4m3", "e4m3")]
    for d, a, b in [*pairs, ("s32", "s8", "u8"), ("s32", "u4", "s4")]:
        most = 64 if a == "u4" else 32 // size_of(a)
        for k in (most // 2, most):
            yield Form("mma", (16, 8, k), (d, a, b, d))
            if a[0] != "e" or (d == "f32" and k == most):
                yield Form("mma.sp", (16, 8, 2 * k), (d, a, b, d))
    for shape in ((16, 16, 16), (8, 32, 16), (32, 8, 16)):
        for d, c in (("f32", "f32"), ("f16", "f16"), ("f16", "f32"), ("f32", "f16")):
            yield Form("wmma.mma", shape, (d, "f16", "f16", c))
        yield Form("wmma.mma", shape, ("f32", "bf16", "bf16", "f32"))
        yield Form("wmma.mma", shape, ("s32", "s8", "s8", "s32"))
    yield Form("wmma.mma", (16, 16, 8), ("f32", "tf32", "tf32", "f32"))


def cases() -> Iterator[tuple[str, Case]]:
    for form in forms():
        extremes = ["tiny", "huge"] if form.types[1] in ("bf16", "tf32") else ["least", "large"]
        for data in ["near"] if form.types[0] == "s32" else ["wide", "special", *extremes]:
            yield (
                f"{form.text().replace('.sync.aligned', '').replace('.row.col', '')}_{data}",
                partial(form.run, data),
            )
