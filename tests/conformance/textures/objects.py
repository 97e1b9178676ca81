"""Cases for queries, surfaces and wrong handles."""

import itertools

import numpy as np
from harness import BORDER, CLAMP, FORMATS, MIRROR, NORMALIZED, SURFACE
from inputs import PLACES, SHAPES, SPECIALS, around, case, f32, floats, noise, tex


def queries():
    def ask(op, names, more=""):
        return "; ".join(f"{op}.{name}.b32 r{i}, [t]{more}" for i, name in enumerate(names.split()))

    asked = {
        "level": ask("txq.level", "width height depth", ", lod"),
        "type": "istypep.texref p, t; selp.b32 r0, 1, 0, p;"
        " istypep.surfref p, t; selp.b32 r1, 1, 0, p;"
        " istypep.samplerref p, t; selp.b32 r2, 1, 0, p",
    }

    def lods(r):
        return {"lod": np.arange(-1, 5, dtype=np.int32)}

    for name, instruction in asked.items():
        for (geometry, (size, kind)), chain in itertools.product(SHAPES.items(), (0, 3)):
            if name == "level" or geometry == "2d":
                case(
                    f"query/{name}/{geometry}/{chain}",
                    instruction,
                    lods,
                    size,
                    floats(),
                    kind=kind,
                    levels=chain,
                    linear=chain > 0,
                    flags=NORMALIZED * (chain > 0),
                    address=(MIRROR, BORDER, CLAMP),
                )
        case(
            f"query/{name}/linear", instruction, lods, (37,), noise("u8"), "u8", 2, storage="linear"
        )
        case(
            f"query/{name}/pitched",
            instruction,
            lods,
            (37, 5),
            noise("s16"),
            "s16",
            4,
            storage="pitched",
        )
    for op, name, (geometry, (size, kind)) in itertools.product(
        ("txq", "suq"), ("width", "height", "depth"), SHAPES.items()
    ):
        case(
            f"ask/{op}/{name}/{geometry}",
            ask(op, name),
            lambda r: {"x": r.bits(1)},
            size,
            floats(),
            kind=kind | SURFACE,
        )


def surfaces():
    data = {
        1: ("b8", "{r0}", "{v0}"),
        2: ("b16", "{r0}", "{v0}"),
        4: ("b32", "{r0}", "{v0}"),
        8: ("v2.b32", "{r0, r1}", "{v0, v1}"),
        16: ("v4.b32", "{r0, r1, r2, r3}", "{v0, v1, v2, v3}"),
    }

    def spots(size, row, step, n=96, margin=2):
        def make(r):
            points = {
                name: r.integers(n, -margin, max(s, 1) - 1 + margin)
                for name, s in zip(("y", "z"), (*size[1:], 0, 0), strict=False)
            }
            points |= {
                "x": r.integers(n, -margin, row // step - 1 + margin) * np.int32(step),
                "layer": points["z"],
            }
            return points | {f"v{i}": r.bits(n) for i in range(4)}

        return make

    def both(name, geometry, width, outside, points, size, format, channels, kind):
        shape, loaded, stored = data[width]
        place = f"[t, {{{PLACES[geometry]}}}]"
        case(
            f"suld/{name}",
            f"suld.b.{geometry}.{shape}.{outside} {loaded}, {place}",
            points,
            size,
            noise(format),
            format,
            channels,
            kind | SURFACE,
        )
        case(
            f"sust/{name}",
            f"sust.b.{geometry}.{shape}.{outside} {place}, {stored}",
            points,
            size,
            noise(format),
            format,
            channels,
            kind | SURFACE,
        )

    for (made, (size, kind)), outside in itertools.product(SHAPES.items(), ("clamp", "zero")):
        for used in ("1d", "2d", "3d", "a1d", "a2d"):
            if used == made or outside == "zero" or ("cube" in made and used == "a2d"):
                both(
                    f"{used}/on/{made}/{outside}",
                    used,
                    4,
                    outside,
                    spots(size, size[0] * 4, 4),
                    size,
                    "u32",
                    1,
                    kind,
                )
    for (format, channels), width, outside in itertools.product(
        (("u8", 1), ("s16", 1), ("u8", 4), ("f32", 4)), data, ("clamp", "zero")
    ):
        both(
            f"{format}x{channels}/{width}/{outside}",
            "2d",
            width,
            outside,
            spots((21, 3), 21 * channels * FORMATS[format][1], width),
            (21, 3),
            format,
            channels,
            0,
        )
    both("narrow", "2d", 16, "clamp", spots((3, 3), 16, 16), (3, 3), "u8", 1, 0)
    for outside in ("clamp", "zero", "trap"):
        both(
            f"misaligned/{outside}",
            "2d",
            4,
            outside,
            spots((8, 3), 28, 1, margin=0),
            (8, 3),
            "u32",
            1,
            0,
        )
    for geometry, axis in (("2d", "x"), ("2d", "y"), ("a2d", "layer")):
        both(
            f"trap/{axis}",
            geometry,
            4,
            "trap",
            lambda r, axis=axis: {axis: np.array([400], np.int32)},
            SHAPES[geometry][0],
            "u32",
            1,
            SHAPES[geometry][1],
        )

    def values(r):
        y, x = np.indices((16, 16), np.int32).reshape(2, -1)
        pool = np.concatenate(
            [
                SPECIALS,
                r.uniform(60, -1.2, 1.2),
                r.floats(40, -26, 17),
                r.integers(30, -300, 300).view(f32),
                r.integers(30, -70000, 70000).view(f32),
            ]
        )
        return {"x": x, "y": y} | {f"v{i}": r.choice(256, pool) for i in range(4)}

    for format, width in itertools.product(FORMATS, (4, 16)):
        channels = int(format[-1]) if "x" in format else 4
        case(
            f"formatted/{format}/{width}",
            f"sust.p.2d.{data[width][0]}.trap [t, {{x, y}}], {data[width][2]}",
            values,
            (16, 16),
            noise(format),
            format,
            channels,
            SURFACE,
        )
    for outside in ("clamp", "zero"):
        case(
            f"formatted/{outside}",
            f"sust.p.2d.v2.b32.{outside} [t, {{x, y}}], {{v0, v1}}",
            spots((7, 3), 7, 1),
            (7, 3),
            noise("u32"),
            "u32",
            2,
            SURFACE,
        )
    reductions = [
        "b.add.u32",
        "b.add.s32",
        "b.add.u64",
        "b.min.u32",
        "b.min.s32",
        "b.max.s64",
        "b.max.u64",
        "b.and.b32",
        "b.or.b32",
        "p.add.b32",
        "p.min.b32",
        "p.max.b32",
        "p.max.b64",
    ]
    for form, format, outside in itertools.product(reductions, ("u32", "s32"), ("clamp", "zero")):
        mode, op, kind = form.split(".")
        wide = kind.endswith("64")
        step = 1 if mode == "p" else 8 if wide else 4
        case(
            f"sured/{form}/{format}/{outside}",
            f"mov.b64 w0, {{v0, v1}};"
            f" sured.{mode}.{op}.2d.{kind}.{outside} [t, {{x, y}}], {'w0' if wide else 'v0'}",
            spots((7, 5), 7 * step, step),
            (7, 5),
            noise(format),
            format,
            1 + wide,
            SURFACE,
        )


def handles():
    wrong = {
        "zero": lambda h: 0,
        "unused": lambda h: h + 700,
        "far": lambda h: 0xFFFFF,
        "wild": lambda h: 0x7F12DEADBEEF,
        "high": lambda h: h + (5 << 32),
        "sampler": lambda h: h + (77 << 20),
    }
    for name, handle in wrong.items():
        case(f"handle/tex/{name}", tex("2d"), around((4, 4), 4), (4, 4), floats(), handle=handle)
        case(
            f"handle/txq/{name}",
            "txq.width.b32 r0, [t]",
            around((4, 4), 4),
            (4, 4),
            floats(),
            handle=handle,
        )
        case(
            f"handle/suld/{name}",
            "suld.b.2d.b32.trap {r0}, [t, {o0, o1}]",
            lambda r: {"x": r.bits(1)},
            (4, 4),
            floats(),
            kind=SURFACE,
            handle=handle,
        )
    for index in (1023, 2047, 4095, 4096, 8192, 16384, 65535, 1 << 17, 1 << 19):
        case(
            f"handle/index/{index}",
            tex("2d"),
            around((4, 4), 4),
            (4, 4),
            floats(),
            handle=lambda h, index=index: index,
        )


queries()
surfaces()
handles()
