"""The launches of fitting.cu. Each list holds ways of doing one job, as a search would try them."""

from collections.abc import Iterator

import numpy as np
from library import Buffer, Launch, Shape, indices, out, random

M = 1 << 20


def at(kernel: str, grid: Shape, block: Shape, *args: Buffer | float, **defines: object) -> Launch:
    return Launch("fitting.cu", kernel, grid, block, list(args), defines)


def streaming() -> Iterator[list[Launch]]:
    for n in (M // 4, 2 * M, 16 * M):
        args = (n, 2.0, random(n), random(n, is_written=True))
        shapes = [(n // block, block) for block in (32, 128, 256, 1024)] + [(8, 256), (528, 256)]
        yield [at("saxpy", grid, block, *args) for grid, block in shapes]
    yield [at("saxpy", 1, block, 4096, 2.0, random(4096), out(4096)) for block in (1, 32, 256)]
    for n in (2 * M, 16 * M):
        yield [
            at("scale", n // items // 256, 256, random(n), out(n), n, ITEMS=items, BLOCKED=blocked)
            for items, blocked in ((1, 0), (2, 0), (4, 0), (16, 0), (4, 1), (8, 1), (32, 1))
        ]
    for n in (1024, 4096):
        square = (random(n * n), out(n * n), n)
        yield [
            at("flip", (n // x, n // y), (x, y), *square)
            for x, y in ((32, 8), (16, 16), (8, 32), (4, 64), (32, 32), (256, 1), (1, 256))
        ]
        yield [
            at("transpose", (n // tile,) * 2, (tile, rows), *square, TILE=tile, ROWS=rows, PAD=pad)
            for tile, rows in ((16, 4), (16, 16), (32, 2), (32, 8), (32, 32), (64, 4), (64, 16))
            for pad in (0, 1)
        ]
    for n in (M, 16 * M):
        yield [
            at("reduce", n // block // each, block, random(n), out(n // 32), n, WAY=way)
            for way in range(4)
            for block, each in ((256, 1), (1024, 1), (256, 16))
        ]
    for fields in (2, 8, 32):
        yield [at("particles", M // 256, 256, out(M * fields), FIELDS=fields)]
    for kernel in ("staged", "bulk"):
        args3 = (random(132 * 1024 * 128), out(132 * 256), 128)
        yield [at(kernel, 132, 256, *args3, STAGES=stages) for stages in (1, 2, 4, 8)]


def products() -> Iterator[list[Launch]]:
    for n in (256, 768):
        args = (random(n * n), random(n * n), out(n * n), n)
        yield [
            at("plain_product", (n // x, n // y), (x, y), *args, SWAP=swap)
            for x, y, swap in ((16, 16, 0), (32, 32, 0), (8, 8, 0), (128, 1, 0), (32, 8, 1))
        ]
        yield [
            at("tiled_product", (n // side // each,) * 2, (side, side), *args, SIDE=side, EACH=each)
            for side, each in ((8, 1), (16, 1), (32, 1), (8, 4), (16, 2), (16, 4), (16, 8), (32, 2))
        ]
    n = 1024
    halves = (random(n * n, "f2"), random(n * n, "f2"), out(n * n), n)
    yield [
        at("tensor_product", (n // 16 // each, n // 64 // each), (32, 4), *halves, EACH=each)
        for each in (1, 2, 4)
    ]
    for n in (1024, 4096):
        args = (random(n * n), random(n), out(n), n)
        yield [
            at("gemv", n * lanes // block, block, *args, LANES=lanes, BY_COLUMN=by_column)
            for lanes, by_column, block in ((1, 0, 32), (1, 0, 256), (1, 1, 128), (32, 0, 256))
        ]


def irregular() -> Iterator[list[Launch]]:
    for n, limit in ((4 * M, 256), (M, 4)):
        data = (indices(n, limit, "u1"), out(256), n)
        yield [
            at("histogram", grid, 256, *data, SHARED=shared)
            for grid, shared in ((n // 256, 0), (n // 256, 1), (528, 1), (32, 1))
        ]
    for n in (M, 8 * M):
        args = (random(n), indices(n, n), out(n))
        yield [at("permute", n // 256, 256, *args, SCATTER=scatter) for scatter in (0, 1)]
    for n in (4096, 16 * M):
        rising = Buffer(n, "i4", fill=lambda _, count: np.arange(count))
        yield [at("search", M // 256, 256, rising, indices(M, n), out(M), n)]
    for count in (9, 49):
        yield [at("sort_own", 1024, 128, random(count << 17), out(1 << 17), COUNT=count)]
    for kind in ("float", "double"):
        yield [
            at("mandelbrot", (1024 // x, 1024 // y), (x, y), out(M), 1024, 256, T=kind)
            for x, y in ((8, 8), (32, 32), (256, 1))
        ]
    yield [at("branches", 512, 256, out(512 * 256), ways, 64) for ways in (1, 4, 32)]


def computing() -> Iterator[list[Launch]]:
    n = 2048
    for radius in (1, 3):
        yield [
            at("blur", (n // x, n // y), (x, y), random(n * n), out(n * n), n, RADIUS=radius)
            for x, y in ((16, 16), (32, 4), (32, 32), (8, 8), (4, 32), (256, 1))
        ]
    n = 4096
    for shared in (0, 1):
        bodies = (random(4 * n), out(4 * n), n)
        yield [at("gravity", n // b, b, *bodies, SHARED=shared) for b in (32, 128, 256, 1024)]
    for rows, width in ((4096, 1024), (65536, 64)):
        args = (random(rows * width), out(rows * width), width)
        yield [at("softmax", rows * lanes // 128, 128, *args, LANES=lanes) for lanes in (1, 32)]
    held = (random(64 << 16), out(64 << 16), 64)
    yield [at("crowded", 256, 256, *held, REGISTERS=limit) for limit in (32, 56, 128)]
    yield [at("scan", 4 * M // b, b, indices(4 * M, 9), out(4 * M)) for b in (64, 256, 1024)]
    for kind, dtype in (("float", "f4"), ("double", "f8")):
        yield [at("waves", M // 512, 256, random(M // 2, dtype), out(M // 2, dtype), 8, T=kind)]


def jobs() -> Iterator[list[Launch]]:
    for group in (streaming, products, irregular, computing):
        yield from group()
