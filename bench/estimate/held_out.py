"""The launches of held_out.cu, on which the estimate's error is measured."""

from collections.abc import Iterator

from library import Buffer, Launch, Shape, indices, out, random

M = 1 << 20


def at(kernel: str, grid: Shape, block: Shape, *args: Buffer | float, **defines: object) -> Launch:
    return Launch("held_out.cu", kernel, grid, block, list(args), defines)


def grids() -> Iterator[Launch]:
    n = 256
    for depth, swap in ((1, 0), (32, 0), (256, 0), (1, 1)):
        args = (random(n**3), out(n**3), n)
        yield at("heat", (8, 32, n // depth), (32, 8), *args, DEPTH=depth, SWAP=swap)
    n = 4096
    for x, y in ((32, 8), (4, 16)):
        yield at("life", (n // x, n // y), (x, y), indices(n * n, 2, "u1"), out(n * n, "u1"), n)
    for angle in (0.1, 1.5):
        yield at("rotate", (n // 32, n // 8), (32, 8), random(n * n), out(n * n), n, angle)
    for swap in (0, 1):
        yield at("relax", (n // 32, n // 8), (32, 8), random(n * n, "f4", True), n, 7, SWAP=swap)
    n = 16 * M
    for items in (1, 16):
        yield at(
            "grey", n // items // 256, 256, indices(3 * n, 256, "u1"), out(n, "u1"), n, ITEMS=items
        )
    n = 8 * M
    for way in range(3):
        yield at("filter", n // 256, 256, random(n + 32), random(33), out(n), WAY=way)


def learning() -> Iterator[Launch]:
    for rows, width, block in ((8192, 1024, 128), (8192, 1024, 1024), (32, 65536, 256)):
        args = (random(rows * width), random(width), out(rows * width), width)
        yield at("layer_norm", rows, block, *args)
    for width in (1, 8):
        yield at(
            "gelu",
            32 * M // width // 256,
            256,
            random(32 * M, "f2"),
            out(32 * M, "f2"),
            WIDTH=width,
        )
    lookup = (random(50000 * 512), indices(16384, 50000), out(16384 * 512), 512)
    yield at("embed", 16384, 128, *lookup, BY_BLOCK=1)
    yield at("embed", 128, 128, *lookup, BY_BLOCK=0)
    layer = (random(4 * 32 * 66 * 66), random(32 * 9 * 64), out(4 * 64**3))
    for outputs in (1, 16):
        yield at("convolve", (2, 16, 256 // outputs), (32, 4), *layer, OUTPUTS=outputs)
    n = 1536
    halves = (random(n * n, "f2"), random(n * n, "f2"), out(n * n), n)
    for depth, pad in ((16, 0), (64, 0), (64, 8)):
        yield at("staged_tensors", (n // 64, n // 64), 128, *halves, DEPTH=depth, PAD=pad)
    n = M // 4
    for planar in (0, 1):
        yield at("nearest", n // 256, 256, random(16 * n), random(512), out(n), n, PLANAR=planar)
    n = 2048
    for pad in (0, 1):
        yield at(
            "distances", (n // 16,) * 2, (16, 16), random(32 * n), out(n * n), n, TILE=16, PAD=pad
        )


def numerics() -> Iterator[Launch]:
    n = M // 4
    matrix = (indices(64 * n, n), random(64 * n), random(n), out(n))
    for lanes in (1, 8, 32):
        yield at("sparse", n * lanes // 256, 256, *matrix, LANES=lanes)
    for real in ("float", "double"):
        yield at("options", 2 * M // 256, 256, random(2 * M), out(2 * M), REAL=real)
    for split in (1, 16, 1024):
        yield at("column_sums", (16, split), 256, random(8 * M, "f8"), out(4096, "f8"), 2048, 4096)
    n = 1 << 17
    for interleaved in (0, 1):
        system = (random(64 * n), random(64 * n, is_written=True))
        yield at("tridiagonal", n // 128, 128, *system, INTERLEAVED=interleaved)
    n = 16 * M
    for grid, unroll in ((64, 1), (64, 8), (2048, 4), (65536, 1)):
        yield at("dot", grid, 256, random(n), random(n), out(1), n, UNROLL=unroll)


def others() -> Iterator[Launch]:
    for block in (128, 1024):
        yield at("bitonic", M // block, block, random(2 * M), out(2 * M))
    for grid, throws, each_time in ((1056, 1024, 0), (4, 16384, 0), (1056, 32, 1)):
        yield at("darts", grid, 256, out(64), throws, EACH_TIME=each_time)
    for word in ("unsigned", "size_t"):
        yield at("collatz", M // 256, 256, out(M), WORD=word)
    for least in (0.5, 0.99):
        yield at("keep_large", 8 * M // 256, 256, random(8 * M), out(8 * M), out(1), least)
    for pitch in (0, 16, 17):
        launch = at("to_planes", M // 256, 256, random(16 * M), out(16 * M), M, PITCH=pitch)
        launch.shared = 256 * 4 * pitch
        yield launch


def jobs() -> Iterator[list[Launch]]:
    for group in (grids, learning, numerics, others):
        yield list(group())
