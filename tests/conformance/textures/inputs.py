"""The list of cases, and the instructions, texels and points that they are made of."""

import numpy as np
from harness import BLOCKS, BORDER, CLAMP, CUBE, FORMATS, LAYERED, MIRROR, WRAP, Case

CASES = []
MODES = {"wrap": WRAP, "clamp": CLAMP, "mirror": MIRROR, "border": BORDER}
PLACES = {
    "1d": "x",
    "2d": "x, y",
    "3d": "x, y, z, z",
    "a1d": "layer, x",
    "a2d": "layer, x, y, y",
    "cube": "x, y, z, z",
    "acube": "layer, x, y, z",
}
SHAPES = {
    "1d": ((23,), 0),
    "2d": ((13, 10), 0),
    "3d": ((7, 6, 5), 0),
    "a1d": ((11, 0, 3), LAYERED),
    "a2d": ((9, 6, 4), LAYERED),
    "cube": ((6, 6, 6), CUBE),
    "acube": ((5, 5, 12), CUBE | LAYERED),
}
SPECIALS = np.array(
    [
        0,
        1 << 31,
        1,
        0x807FFFFF,
        0x00400000,
        0x00800000,
        0x80800001,
        0x7F7FFFFF,
        0xFF7FFFFF,
        0x7F800000,
        0xFF800000,
        0x7FC00000,
        0xFFA00001,
        0x3F800000,
        0xBF800000,
        0x3F000000,
        0x3F7FFFFF,
        0x4F000000,
        0xCF000001,
    ],
    np.uint32,
).view(np.float32)
HALF_SPECIALS = np.array(
    [
        0,
        0x8000,
        1,
        0x83FF,
        0x0200,
        0x0400,
        0x7BFF,
        0xFBFF,
        0x7C00,
        0xFC00,
        0x7E00,
        0xFD01,
        0x3C00,
        0xBC00,
    ],
    np.uint16,
)
f32 = np.float32


def case(name, *arguments, **options):
    CASES.append(Case(name, *arguments, **options))


def vector(prefix, geometry):
    count = {"1d": 1, "a1d": 1, "2d": 2, "a2d": 2}.get(geometry, 4)
    return "{" + ", ".join(f"{prefix}{min(i, 2)}" for i in range(count)) + "}"


def tex(geometry, mip="", result="f32", coordinates="f32", offset=False, compare=False, op="tex"):
    more = {
        "": "",
        ".level": ", lod",
        ".grad": f", {vector('dx', geometry)}, {vector('dy', geometry)}",
    }[mip]
    more += f", {vector('o', geometry)}" * offset + ", v0" * compare
    source = f"[t, {{{PLACES[geometry]}}}]{more}"
    if result == "f16x2":
        return f"{op}{mip}.{geometry}.v2.f16x2.{coordinates} {{r0, r1}}, {source}"
    if result == "f16":
        return (
            f"{op}{mip}.{geometry}.v4.f16.{coordinates} {{h0, h1, h2, h3}}, {source};"
            " mov.b32 r0, {h0, h1}; mov.b32 r1, {h2, h3}"
        )
    return f"{op}{mip}.{geometry}.v4.{result}.{coordinates} {{r0, r1, r2, r3}}, {source}"


# ---- Texels ----


def count(shape):
    return int(np.prod(shape))


def floats(low=-4, high=0):
    return lambda r, level, shape: r.floats(count(shape), low, high)


def noise(format):
    if format == "f32":
        return floats()
    if format == "f16":
        return lambda r, level, shape: r.floats(count(shape), -4, 0).astype(np.float16)
    size = 1 if format in BLOCKS else FORMATS[format][1]
    return lambda r, level, shape: r.bits(count(shape)).astype(f"u{size}")


def counting(dtype):
    return lambda r, level, shape: np.arange(count(shape)).astype(dtype)


def places(r, level, shape):
    """Each texel holds its own x, y, z and level."""
    z, y, x = np.indices(shape[:3])
    return np.stack([x, y, z, x * 0 + level], -1)[..., : shape[3]].astype(f32)


def corners(slice_parity=None, level_parity=None):
    """Each channel is 1 at one corner of every 2 by 2 square, so a sample shows its weights."""

    def make(r, level, shape):
        z, y, x, c = np.indices(shape)
        chosen = (
            (slice_parity in (None, 0) or z % 2 == 1)
            & (slice_parity in (None, 1) or z % 2 == 0)
            & (level_parity in (None, level % 2))
        )
        return ((c == x % 2 + 2 * (y % 2)) & chosen).astype(f32)

    return make


# ---- Points ----


def around(size, n=1024, normalized=False, margin=0.3, levels=0):
    def make(r):
        scale = [1 if normalized else max(s, 1) for s in (*size, 1, 1)]
        points = {
            name: r.uniform(n, -margin * s, (1 + margin) * s)
            for name, s in zip("xyz", scale, strict=False)
        }
        points |= {
            "layer": r.integers(n, -1, 5),
            "lod": r.uniform(n, -0.5, levels),
            "v0": r.uniform(n, -1, 1),
        }
        return points | {f"o{i}": r.integers(n, -8, 7) for i in range(3)}

    return make


def directions(n=1024, levels=0):
    return lambda r: around((), n, levels=levels)(r) | {name: r.uniform(n, -2, 2) for name in "xyz"}


def anywhere(geometry, n=1024, size=None, **options):
    if "cube" in geometry:
        return directions(n, options.get("levels", 0))
    return around(size or SHAPES[geometry][0], n, **options)


def along(size, normalized, n=2048):
    """A quarter each: near the image, at the edges of texels and weights, of any size, extreme."""

    def make(r):
        q, scale = n // 4, size if normalized else 1
        edges = (
            r.integers(q, -size, 2 * size)
            + np.where(r.bits(q) % 2, r.integers(q, 0, 1) * 256, r.integers(q, 0, 511)) / 512
        )
        edges = (
            ((edges / scale).astype(f32).view(np.int32) + r.integers(q, -3, 3) * (edges != 0))
            .astype(np.int32)
            .view(f32)
        )
        wide = np.concatenate([r.floats(q, -30, 30), r.floats(q - len(SPECIALS), -8, 12), SPECIALS])
        return np.concatenate([r.uniform(q, -1.5 * size / scale, 2.5 * size / scale), edges, wide])

    return make


def whole(size, n=512, margin=3):
    def make(r):
        points = {
            name: r.integers(n, -margin, s + margin)
            for name, s in zip("xyz", (*size, 0, 0), strict=False)
        }
        points["x"][:6] = [
            1 << 16,
            -(1 << 31),
            (1 << 31) - 1,
            1 << 27,
            (1 << 28) + 1,
            (1 << 16) + 1,
        ]
        layer = r.integers(n, -1, 5)
        layer[6:9] = [1 << 16, (1 << 16) + 1, 2049]
        return (
            points
            | {"layer": layer, "lod": r.integers(n, -1, 4)}
            | {f"o{i}": r.integers(n, -2, 2) for i in range(3)}
        )

    return make


def every_texel(width, height):
    y, x = np.indices((height, width)).reshape(2, -1).astype(f32) + f32(0.5)
    return lambda r: {"x": x, "y": y}


def gradients(n, low, high, centre=None, kind="any"):
    def make(r):
        points = centre(r) if centre else {name: np.full(n, 0.5, f32) for name in "xyz"}
        scale = np.ldexp(r.uniform(n, 1, 2), r.integers(n, low, high))
        for name in ("dx0", "dx1", "dx2", "dy0", "dy1", "dy2"):
            used = kind == "any" or name in kind.split()
            points[name] = (r.uniform(n, -1, 1) * scale * used).astype(f32)
        return points

    return make
