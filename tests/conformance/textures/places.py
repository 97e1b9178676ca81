"""Cases for coordinates, address modes, cubes and levels."""

import itertools
import struct

import numpy as np
from harness import BORDER, CLAMP, CUBE, FULL_TRILINEAR, LAYERED, MIRROR, NORMALIZED, SEAMLESS, WRAP
from inputs import (
    MODES,
    SHAPES,
    SPECIALS,
    along,
    anywhere,
    around,
    case,
    counting,
    directions,
    every_texel,
    f32,
    floats,
    gradients,
    noise,
    places,
    tex,
    whole,
)


def coordinates():
    for (name, mode), normalized, linear, size in itertools.product(
        MODES.items(), (0, 1), (0, 1), (1, 7, 64, 1000, 30001)
    ):
        if normalized or size in (7, 30001):
            line = along(size, normalized)
            case(
                f"coordinate/{name}/{normalized}/{linear}/{size}",
                tex("2d"),
                lambda r, line=line: {"x": line(r)},
                (size, 1),
                places,
                address=(mode, CLAMP, CLAMP),
                flags=NORMALIZED * normalized,
                linear=linear,
                border=struct.pack("4f", -1, -1, -1, -1),
            )
    for linear, (geometry, axis, size) in itertools.product(
        (0, 1),
        (
            ("1d", "x", (100003,)),
            ("2d", "y", (1, 1000)),
            ("3d", "z", (1, 1, 1000)),
            ("3d", "x", (1000, 1, 1)),
        ),
    ):
        line = along(max(size), 1)
        case(
            f"coordinate/{geometry}/{axis}/{linear}",
            tex(geometry),
            lambda r, line=line, axis=axis: {axis: line(r)},
            size,
            places,
            channels=4,
            address=(WRAP,) * 3,
            flags=NORMALIZED,
            linear=linear,
        )
    gray = struct.pack("4f", 0.25, 0.5, 0.75, 2)
    for (geometry, (size, kind)), (name, mode) in itertools.product(SHAPES.items(), MODES.items()):
        options = {"kind": kind, "address": (mode,) * 3, "border": gray}
        for linear, normalized in itertools.product((0, 1), (0, 1)):
            points = anywhere(geometry, 256, normalized=normalized)
            more = options | {"linear": linear, "flags": NORMALIZED * normalized}
            label = f"{geometry}/{name}/{linear}{normalized}"
            case(f"shape/{label}", tex(geometry), points, size, floats(), **more)
            if "cube" not in geometry:
                case(f"offset/{label}", tex(geometry, offset=True), points, size, floats(), **more)
                case(
                    f"integer/{label}",
                    tex(geometry, coordinates="s32"),
                    whole(size, 128),
                    size,
                    places,
                    channels=4,
                    **more,
                )
            if geometry in ("2d", "a2d", "cube", "acube"):
                case(
                    f"footprint/{label}",
                    tex(geometry, op="tld4.g", offset=geometry == "a2d"),
                    points,
                    size,
                    counting(f32),
                    channels=2,
                    **more,
                )
        if "cube" not in geometry:
            case(
                f"integer/{geometry}/{name}/levels",
                tex(geometry, ".level", coordinates="s32", offset=True),
                whole(size, 256),
                size,
                places,
                channels=4,
                levels=3,
                **options,
            )
    for (name, mode), linear, normalized in itertools.product(MODES.items(), (0, 1), (0, 1)):
        options = {
            "address": (mode,) * 3,
            "border": gray,
            "linear": linear,
            "flags": NORMALIZED * normalized,
        }
        label = f"{name}/{linear}{normalized}"
        case(
            f"pitched/{label}",
            tex("2d"),
            around((13, 9), 256, normalized),
            (13, 9),
            floats(),
            storage="pitched",
            **options,
        )
        case(
            f"pitched/{label}/integer",
            tex("2d", coordinates="s32"),
            whole((13, 9), 64),
            (13, 9),
            floats(),
            storage="pitched",
            **options,
        )
        case(
            f"buffer/{label}",
            tex("1d"),
            around((13,), 64, normalized),
            (13,),
            floats(),
            storage="linear",
            **options,
        )
        case(
            f"buffer/{label}/integer",
            tex("1d", coordinates="s32", offset=True),
            whole((13,), 64),
            (13,),
            floats(),
            storage="linear",
            **options,
        )
    case(
        "offset/wide",
        tex("2d", offset=True),
        lambda r: around((99, 99), 256)(r)
        | {"o0": r.integers(256, -70, 70), "o1": r.integers(256, -70, 70)},
        (99, 99),
        places,
        channels=2,
    )
    case(
        "offset/wide/gather",
        tex("2d", offset=True, op="tld4.r"),
        lambda r: around((99, 99), 256)(r)
        | {"o0": r.integers(256, -70, 70), "o1": r.integers(256, -70, 70)},
        (99, 99),
        counting(f32),
    )
    line = along(7, 1)
    case(
        "footprint/edges",
        tex("2d", op="tld4.r"),
        lambda r: {"x": line(r)},
        (7, 2),
        counting(f32),
        flags=NORMALIZED,
        address=(WRAP,) * 3,
    )
    for linear, format, op in itertools.product((0, 1), ("f32", "u16"), ("tex", "tld4.r")):
        case(
            f"compare/{format}/{op}/{linear}",
            tex("2d", compare=True, op=op),
            around((8, 8), 64),
            (8, 8),
            noise(format),
            format,
            linear=linear,
        )
    for used, (made, (size, kind)) in itertools.product(SHAPES, SHAPES.items()):
        if used != made:
            case(
                f"mismatch/{used}/on/{made}",
                tex(used),
                anywhere(used, 48, size=(9, 6, 4)),
                size,
                lambda r, level, shape: places(r, level, shape) + 1,
                channels=4,
                kind=kind,
            )
    for used, storage in itertools.product(("1d", "2d", "3d", "a2d"), ("linear", "pitched")):
        for kind, points in (("f32", around((9, 2, 1), 48)), ("s32", whole((9, 2, 1), 48, 1))):
            case(
                f"mismatch/{used}/on/{storage}/{kind}",
                tex(used, coordinates=kind),
                points,
                (9, 4) if storage == "pitched" else (9,),
                lambda r, level, shape: places(r, level, shape) + 1,
                channels=4,
                storage=storage,
            )
    case(
        "multisample",
        "tex.2dms.v4.f32.s32 {r0, r1, r2, r3}, [t, {layer, x, y, y}]",
        whole((9, 6), 64, 1),
        (9, 6),
        places,
        channels=4,
    )
    case(
        "resident",
        "tex.2d.v4.f32.f32 {r0, r1, r2, r3}|p, [t, {x, y}]; selp.b32 r3, 1, 0, p",
        around((9, 6), 32),
        (9, 6),
        floats(),
        address=(BORDER,) * 3,
    )
    for size in (
        2048,
        2049,
        4096,
        4097,
        8192,
        8193,
        16384,
        16385,
        32768,
        32769,
        65536,
        65537,
        131072,
    ):

        def points(r):
            return {"x": r.uniform(256, 0, 0.25), "y": r.uniform(256, 0, 1)}

        case(f"precision/{size}", tex("2d"), points, (size, 1), places, flags=NORMALIZED, linear=1)
    for size, level in (
        ((40001, 3), 0),
        ((3001, 9001), 0),
        ((1001, 40001), 0),
        ((30001, 5), 1),
        ((30001, 5), 3),
    ):
        case(
            f"precision/{size[0]}x{size[1]}/{level}",
            tex("2d", ".level"),
            lambda r, level=level: points(r) | {"lod": np.full(256, level, f32)},
            size,
            lambda r, level, shape: (
                np.indices(shape, sparse=True)[2] % 2 * 255 + np.zeros(shape, int)
            ).astype(np.uint8),
            "u8",
            flags=NORMALIZED,
            linear=1,
            levels=level and 4,
        )


def cubes():
    def ties(r):
        values = np.concatenate(
            [SPECIALS, np.array([1, -1, 1, -1, 2, -2, 0.5, 0.99999, -1.00001, 1.001], f32)]
        )
        return {name: r.choice(2048, values) for name in "xyz"}

    for size, linear in itertools.product((4, 500), (0, 1)):
        options = {"channels": 4, "kind": CUBE, "flags": NORMALIZED, "linear": linear}
        case(
            f"cube/{size}/{linear}",
            tex("cube"),
            directions(4096),
            (size, size, 6),
            places,
            **options,
        )
        case(f"cube/{size}/{linear}/ties", tex("cube"), ties, (size, size, 6), places, **options)
    for size, linear, op in itertools.product((1, 2, 5), (0, 1), ("tex", "tld4.r")):
        case(
            f"seamless/{size}/{linear}/{op}",
            tex("cube", op=op),
            directions(1024),
            (size, size, 6),
            counting(f32),
            kind=CUBE,
            flags=NORMALIZED | SEAMLESS,
            linear=linear,
        )
    for face in (0, 4):
        case(
            f"seamless/weights/{face}",
            tex("cube"),
            lambda r: {
                "x": r.uniform(2048, 0.5, 1),
                "y": r.uniform(2048, 0.5, 1),
                "z": r.uniform(2048, 0.5, 1),
            },
            (2, 2, 6),
            lambda r, level, shape, face=face: (
                np.indices(shape)[0] == (face + 2 * np.indices(shape)[3]) % 8
            ).astype(f32),
            channels=4,
            kind=CUBE,
            flags=NORMALIZED | SEAMLESS,
            linear=1,
        )
    for format in ("f32", "u8", "f16"):
        case(
            f"seamless/levels/{format}",
            tex("acube", ".level"),
            directions(512, 3),
            (8, 8, 12),
            noise(format),
            format,
            kind=CUBE | LAYERED,
            flags=NORMALIZED | SEAMLESS,
            linear=1,
            levels=4,
            mip_linear=1,
        )


def levels():
    def level_number(r, level, shape):
        return np.full(shape, level, f32)

    def sweep(r):
        return {
            "lod": np.concatenate(
                [np.arange(-1024, 3072, dtype=f32) / f32(1024), r.uniform(1024, -2, 9), SPECIALS]
            )
        }

    limits = {
        "plain": (0, 0, 20),
        "bias": (0.7123, 0, 20),
        "back": (-1.3071, 0, 20),
        "narrow": (0, 1.3031, 2.7),
        "both": (0.4, 0.61, 4.9),
        "none": (0, 0, 0),
        "crossed": (0, 3, 1),
        "negative": (40, -3, 3.5),
    }
    for (name, lod), mip_linear, full in itertools.product(
        limits.items(), (0, 1), (0, FULL_TRILINEAR)
    ):
        options = {"levels": 7, "lod": lod, "mip_linear": mip_linear, "flags": NORMALIZED | full}
        label = f"{name}/{mip_linear}/{full}"
        case(f"level/{label}", tex("2d", ".level"), sweep, (64, 64), level_number, **options)
        case(f"level/{label}/base", tex("2d"), around((1, 1), 4), (64, 64), level_number, **options)
        case(
            f"level/{label}/gather",
            tex("2d", op="tld4.r"),
            around((1, 1), 4),
            (64, 64),
            level_number,
            **options,
        )
        case(
            f"level/{label}/gradient",
            tex("2d", ".grad"),
            gradients(1024, -7, 0, kind="dx0"),
            (64, 64),
            level_number,
            **options,
        )
    case(
        "level/linear",
        tex("2d", ".level"),
        sweep,
        (64, 64),
        level_number,
        levels=7,
        mip_linear=1,
        linear=1,
        flags=NORMALIZED,
    )
    case(
        "level/unnormalized",
        tex("2d", ".level"),
        around((16, 16), 256, levels=4),
        (16, 16),
        places,
        channels=4,
        levels=4,
        mip_linear=1,
    )
    options = {"levels": 7, "mip_linear": 1, "flags": NORMALIZED | FULL_TRILINEAR}
    for geometry, size, kinds in (
        ("1d", (64,), ["dx0", "any"]),
        ("2d", (64, 64), ["dx0", "dy1", "dx0 dx1", "dx0 dy1", "dx0 dy0", "any"]),
        ("2d", (100, 37), ["dx0", "dx1", "any"]),
        ("3d", (64, 64, 64), ["dx2", "dx0 dx2", "dx0 dx1 dx2", "any"]),
        ("cube", (64, 64, 6), ["dx0", "any"]),
    ):
        for kind in kinds:
            points = gradients(4096, -7, -1, directions(4096) if geometry == "cube" else None, kind)
            case(
                f"gradient/{geometry}/{size[0]}/{kind.replace(' ', '_')}",
                tex(geometry, ".grad"),
                points,
                size,
                level_number,
                kind=CUBE * (geometry == "cube"),
                **options,
            )
    case(
        "gradient/special",
        tex("2d", ".grad"),
        lambda r: {name: r.choice(512, SPECIALS) for name in ("dx0", "dy1")},
        (64, 64),
        level_number,
        **options,
    )
    for anisotropy in (1, 2, 4, 16):
        for kind in ("dx0 dy1", "any"):
            case(
                f"anisotropy/{anisotropy}/{kind.replace(' ', '_')}",
                tex("2d", ".grad"),
                gradients(2048, -7, -1, kind=kind),
                (64, 64),
                level_number,
                anisotropy=anisotropy,
                linear=1,
                **options,
            )
        case(
            f"anisotropy/{anisotropy}/level",
            tex("2d", ".level"),
            around((1, 1), 256, levels=4),
            (64, 64),
            floats(),
            anisotropy=anisotropy,
            linear=1,
            **options,
        )
    for geometry, (size, kind) in SHAPES.items():
        for linear, mip_linear in itertools.product((0, 1), (0, 1)):
            options = {
                "kind": kind,
                "levels": 3,
                "linear": linear,
                "mip_linear": mip_linear,
                "flags": NORMALIZED,
                "address": (WRAP, MIRROR, BORDER),
            }
            points = anywhere(geometry, 512, normalized=True, levels=3)
            case(
                f"mipmap/{geometry}/{linear}{mip_linear}",
                tex(geometry, ".level", offset=linear and "cube" not in geometry),
                points,
                size,
                floats(),
                **options,
            )
            case(
                f"mipmap/{geometry}/{linear}{mip_linear}/gradient",
                tex(geometry, ".grad"),
                gradients(512, -4, 0, points),
                size,
                floats(),
                **options,
            )
    case(
        "view/levels",
        tex("a2d", ".level"),
        around((1, 1), 256, levels=4),
        (16, 16, 6),
        places,
        channels=4,
        kind=LAYERED,
        levels=5,
        flags=NORMALIZED,
        view=(0x18, 16, 16, 6, 1, 3, 2, 4),
    )
    case(
        "view/format",
        tex("2d"),
        around((8, 8), 64),
        (8, 8),
        noise("u32"),
        "u32",
        view=(3, 8, 8, 0, 0, 0, 0, 0),
    )
    case(
        "view/blocks",
        tex("2d"),
        every_texel(16, 16),
        (4, 4),
        noise("u32"),
        "u32",
        2,
        view=(0x19, 16, 16, 0, 0, 0, 0, 0),
    )
    for size in (3, 17, 1000, 4093):
        case(
            f"gradient/scale/{size}",
            tex("2d", ".grad"),
            gradients(1024, -int(np.log2(size)) - 1, 0, kind="dx0"),
            (size, 128),
            lambda r, level, shape: np.full(shape, level, f32),
            levels=8,
            mip_linear=1,
            flags=NORMALIZED,
        )


coordinates()
cubes()
levels()
