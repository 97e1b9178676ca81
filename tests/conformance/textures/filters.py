"""Cases for the filter's weights and arithmetic, and for every format."""

import itertools
import struct

import numpy as np
from harness import (
    AS_INTEGER,
    BLOCKS,
    BORDER,
    CLAMP,
    FORMATS,
    FULL_TRILINEAR,
    GATHER,
    LAYERED,
    NORMALIZED,
    SRGB,
    Random,
)
from inputs import (
    HALF_SPECIALS,
    SPECIALS,
    around,
    case,
    corners,
    count,
    counting,
    every_texel,
    f32,
    floats,
    noise,
    tex,
    whole,
)


def weights():
    grid = np.indices((256, 256)).reshape(2, -1).astype(f32) / f32(256) + f32(0.5)
    case(
        "weights/2d",
        tex("2d"),
        lambda r: {"x": grid[1], "y": grid[0]},
        (2, 2),
        corners(),
        channels=4,
        linear=1,
    )

    def inside(r):
        r = Random("inside")
        return {name: r.integers(8192, 128, 383).astype(f32) / f32(256) for name in "xyz"}

    def between(r):
        r = Random("between")
        return {name: r.integers(8192, 256, 767).astype(f32) / f32(1024) for name in "xyz"} | {
            "lod": r.integers(8192, 0, 256).astype(f32) / f32(256)
        }

    mips = {
        "channels": 4,
        "linear": 1,
        "levels": 2,
        "mip_linear": 1,
        "flags": NORMALIZED | FULL_TRILINEAR,
    }
    for half in (0, 1):
        case(
            f"weights/3d/{half}", tex("3d"), inside, (2, 2, 2), corners(half), channels=4, linear=1
        )
        case(
            f"weights/levels/{half}",
            tex("2d", ".level"),
            between,
            (4, 4),
            corners(None, half),
            **mips,
        )
        case(
            f"weights/levels1d/{half}",
            tex("1d", ".level"),
            between,
            (4,),
            corners(None, half),
            **mips,
        )
        for level in (0, 1):
            case(
                f"weights/levels3d/{half}{level}",
                tex("3d", ".level"),
                between,
                (4, 4, 4),
                corners(half, level),
                **mips,
            )


def arithmetic():
    contents = (
        {
            "f32": ("f32", noise("f32")),
            "f32_alike": ("f32", floats(0, 0)),
            "f32_wide": ("f32", floats(-30, 10)),
            "f32_tiny": ("f32", floats(-127, -120)),
            "f32_huge": ("f32", floats(124, 127)),
            "f32_special": ("f32", lambda r, level, shape: r.choice(count(shape), SPECIALS)),
            "f16": ("f16", noise("f16")),
            "f16_wide": ("f16", noise("u16")),
            "f16_tiny": (
                "f16",
                lambda r, level, shape: (r.bits(count(shape)) & 0x8FFF).astype(np.uint16),
            ),
            "f16_special": ("f16", lambda r, level, shape: r.choice(count(shape), HALF_SPECIALS)),
        }
        | {name: (name, noise(name)) for name in ("u8", "s8", "u16", "s16", "rgb10a2")}
        | {"srgb": ("u8", noise("u8"))}
    )
    sizes = {"1d": (256,), "2d": (32, 32), "3d": (8, 8, 8)}
    for (name, (format, texels)), (geometry, size) in itertools.product(
        contents.items(), sizes.items()
    ):
        options = {"format": format, "channels": 4, "flags": SRGB * (name == "srgb")}
        case(
            f"filter/{name}/{geometry}",
            tex(geometry),
            around(size, 1024, margin=0.02),
            size,
            texels,
            linear=1,
            **options,
        )
        options |= {
            "flags": options["flags"] | NORMALIZED | FULL_TRILINEAR,
            "levels": 3,
            "mip_linear": 1,
        }
        points = around(size, 512, True, 0.02, 2)
        case(
            f"filter/{name}/{geometry}/levels",
            tex(geometry, ".level"),
            points,
            size,
            texels,
            linear=1,
            **options,
        )
        if geometry == "2d":
            case(
                f"filter/{name}/nearest/levels",
                tex("2d", ".level"),
                points,
                size,
                texels,
                **options,
            )
            for linear, result in ((0, "f32"), (0, "f16"), (1, "f16x2")):
                case(
                    f"filter/{name}/{linear}/to_{result}",
                    tex("2d", result=result),
                    around(size, 256),
                    size,
                    texels,
                    format=format,
                    channels=4,
                    linear=linear,
                    flags=SRGB * (name == "srgb"),
                )
    for format, channels in itertools.product(("f32", "f16", "u8", "s16"), (1, 2)):
        case(
            f"filter/{format}/x{channels}",
            tex("2d"),
            around((32, 32), 512),
            (32, 32),
            noise(format),
            format,
            channels,
            linear=1,
        )


def formats():
    for format, side in (("u8", 8), ("s8", 8), ("u16", 128), ("s16", 128), ("f16", 128)):
        case(
            f"values/{format}",
            tex("2d"),
            every_texel(side, side),
            (side, side),
            counting(f"u{FORMATS[format][1]}"),
            format,
            4,
        )
    case(
        "values/srgb",
        tex("2d"),
        every_texel(16, 16),
        (16, 16),
        lambda r, level, shape: np.arange(256, dtype=np.uint8).repeat(4),
        "u8",
        4,
        flags=SRGB,
    )
    borders = {
        "floats": struct.pack("4f", 0.3337, -0.7123, 1.5, 0.0061),
        "integers": struct.pack("4i", 77, -3, 300, 70000),
        "extreme": struct.pack("4I", 0x7FC00001, 0x7F800000, 0x00000123, 0x4788B800),
        "halves": struct.pack("4f", 0.5, -1.5, 0.2, 200.7),
    }
    for format, flags in itertools.product(FORMATS, (0, AS_INTEGER, SRGB)):
        for channels in (
            [int(format[-1])] if "x" in format else [4] if format == "rgb10a2" else [1, 2, 4]
        ):
            options = {
                "format": format,
                "channels": channels,
                "flags": flags,
                "address": (BORDER,) * 3,
            }
            for (name, border), linear in itertools.product(borders.items(), (0, 1)):
                if name == "floats" or channels == 4:
                    case(
                        f"border/{format}x{channels}/{flags}/{name}/{linear}",
                        tex("2d"),
                        around((4, 3), 48),
                        (4, 3),
                        noise(format),
                        border=border,
                        linear=linear,
                        **options,
                    )
            case(
                f"fetch/{format}x{channels}/{flags}",
                tex("1d", "", "u32", "s32"),
                whole((20,), 48),
                (20,),
                noise(format),
                storage="linear",
                border=borders["floats"],
                **options,
            )
            for component in "ra":
                case(
                    f"gather/{format}x{channels}/{flags}/{component}",
                    tex("2d", op=f"tld4.{component}"),
                    around((4, 3), 32),
                    (4, 3),
                    noise(format),
                    kind=GATHER,
                    border=borders["floats"],
                    **options,
                )
    for format in ("u8", "s16", "u32"):
        case(
            f"half_of_integer/{format}",
            tex("2d", result="f16x2"),
            around((4, 3), 48),
            (4, 3),
            noise(format),
            format,
            4,
            flags=AS_INTEGER,
        )
    for i in range(8):
        border = Random(f"border{i}").uniform(4, 0, 1).tobytes()
        for format, flags in (
            ("u8", 0),
            ("u8", SRGB),
            ("s8", 0),
            ("u16", 0),
            ("s16", 0),
            ("f16", 0),
            ("rgb10a2", 0),
        ):
            case(
                f"border/seeded{i}/{format}/{flags}",
                tex("2d"),
                around((2, 2), 16),
                (2, 2),
                noise(format),
                format,
                4,
                flags=flags,
                address=(BORDER,) * 3,
                border=border,
                linear=1,
            )
    views = ["bc1", "bc2", "bc3", "bc4u", "bc4s", "bc5u", "bc5s", "bc6u", "bc6s", "bc7"]
    for format, (_, channels, _) in BLOCKS.items():
        side = (
            128
            if format in ("bc7", "bc6u")
            else 64
            if format in ("bc1", "bc4u", "bc4s", "bc6s")
            else 32
        )
        srgb = SRGB * (format in ("bc1s", "bc2s", "bc3s", "bc7s"))
        case(
            f"blocks/{format}",
            tex("2d"),
            every_texel(32, 32),
            (32, 32),
            noise(format),
            format,
            channels,
            flags=srgb,
        )
        if format in views:
            case(
                f"blocks/{format}/view",
                tex("2d"),
                every_texel(side, side),
                (side // 4, side // 4),
                noise("u32"),
                "u32",
                BLOCKS[format][2] // 4,
                view=(0x19 + views.index(format), side, side, 0, 0, 0, 0, 0),
            )
        case(
            f"blocks/{format}/linear",
            tex("2d"),
            around((16, 16), 256),
            (16, 16),
            noise(format),
            format,
            channels,
            linear=1,
            flags=srgb,
            address=(BORDER, CLAMP, CLAMP),
            border=borders["floats"],
        )

    def of_mode(mode):
        def make(r, level, shape):
            blocks = noise("bc7")(r, level, shape).reshape(-1, 16)
            blocks[:, 0] = blocks[:, 0].astype(int) >> mode + 1 << mode + 1 | 1 << mode & 255
            return blocks

        return make

    for mode in range(9):
        case(
            f"blocks/bc7/mode{mode}",
            tex("2d"),
            every_texel(64, 64),
            (64, 64),
            of_mode(mode),
            "bc7",
            4,
        )
    for format in ("bc1", "bc3", "bc5s"):
        case(
            f"blocks/{format}/levels",
            tex("a2d", ".level"),
            around((1, 1), 256, True, levels=4),
            (22, 13, 2),
            noise(format),
            format,
            BLOCKS[format][1],
            LAYERED,
            4,
            flags=NORMALIZED,
        )
    case("blocks/bc3/wide", tex("2d"), every_texel(128, 128), (128, 128), noise("bc3"), "bc3", 4)
    for i in range(24):
        border = Random(f"fine{i}")
        for format, most, flags in (
            ("u8", 255, 0),
            ("s8", 127, 0),
            ("u16", 65535, 0),
            ("s16", 32767, 0),
            ("u8", 0, SRGB),
        ):
            value = (
                (
                    border.integers(4, -most * (format[0] == "s"), most)
                    + border.uniform(4, 0.4, 0.65)
                )
                / most
                if most
                else border.uniform(4, 0, 1) ** 2
            )
            case(
                f"border/fine{i}/{format}/{flags}",
                tex("2d"),
                lambda r: {"x": np.array([-5], f32)},
                (2, 2),
                noise(format),
                format,
                4,
                flags=flags,
                address=(BORDER,) * 3,
                border=value.astype(f32).tobytes(),
            )

    def specials(r, level, shape):
        return r.choice(count(shape), SPECIALS)

    case(
        "flat/mip_linear",
        tex("2d", ".level"),
        around((8, 8), 256, levels=2),
        (8, 8),
        specials,
        mip_linear=1,
        lod=(1, 1, 3),
    )
    case(
        "flat/one_level",
        tex("2d", ".level"),
        around((8, 8), 256, True, levels=2),
        (8, 8),
        specials,
        levels=1,
        mip_linear=1,
        lod=(1, 1, 3),
    )
    case("flat/gather", tex("2d", op="tld4.r"), around((8, 8), 256), (8, 8), specials, linear=1)
    case(
        "least/s16",
        tex("2d"),
        around((8, 8), 512),
        (8, 8),
        lambda r, level, shape: r.choice(
            count(shape), np.array([-32768, -32767, 32767, 5], np.int16)
        ),
        "s16",
        linear=1,
    )


weights()
arithmetic()
formats()
