"""Bulk and tensor copies, st.async and red.async: what they move, count and refuse."""

import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from gpu import FLOATS, Case, Gpu, counting, floats, pack, size_of
from maps import TYPES, Map, interleaved_map, random_map

WINDOW = 16384
GUARD = 1024  # Bytes on either side of a tensor.
COUNTED = ".mbarrier::complete_tx::bytes"
EVERY_LANE = "// By a whole warp.\n"
REDUCTIONS = ["add", "min", "max", "inc", "dec", "and", "or", "xor"]

# Each block takes its window from `io` and gives it back, followed by the bytes that its mbarrier
# was told of. It finds that number by completing the rest one at a time, so nothing can hang.
KERNEL = """
.extern .shared .align 1024 .b8 window[];
.entry k(.param .u64 io, .param .u64 map_at, .param .u64 numbers, .param .u64 memory) CLUSTER {
  .reg .b64 %io, %map, %global, %d<3>;
  .reg .b32 %t, %block, %window, %bar, %data, %far, %far_bar, %i, %c<5>, %r<4>;
  .reg .b16 %o<3>;
  .reg .pred %p;
  ld.param.u64 %io, [io]; ld.param.u64 %map, [map_at];
  ld.param.u64 %d0, [numbers]; ld.param.u64 %global, [memory];
  ld.global.v4.b32 {%c0, %c1, %c2, %c3}, [%d0]; ld.global.v2.b32 {%c4, %data}, [%d0+16];
  ld.global.b16 %o0, [%d0+24]; ld.global.b16 %o1, [%d0+26]; ld.global.b16 %o2, [%d0+28];
  mov.u32 %t, %tid.x; mov.u32 %block, %ctaid.x; mov.u32 %window, window;
  add.u32 %data, %data, %window; add.u32 %bar, %window, 16384;
  mad.wide.u32 %io, %block, 16400, %io; mad.wide.u32 %d1, %t, 16, %io;
  mad.lo.u32 %i, %t, 16, %window;
  ld.global.v4.b32 {%r0, %r1, %r2, %r3}, [%d1]; st.shared.v4.b32 [%i], {%r0, %r1, %r2, %r3};
  setp.eq.u32 %p, %t, 0;
  @%p mbarrier.init.shared.b64 [%bar], 1;
  @%p mbarrier.arrive.expect_tx.shared.b64 _, [%bar], 16400;
  fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;
  setp.ge.u32 %p, %t, ISSUERS; @%p bra done;
  setp.ne.u32 %p, %block, 0; @%p bra count;
  BODY
  cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;
count:
  setp.ne.u32 %p, %t, 0; @%p bra done;
  mov.u32 %r0, 0;
linger:
  mbarrier.test_wait.parity.shared.b64 %p, [%bar], 0;
  add.u32 %r0, %r0, 1; setp.lt.and.u32 %p, %r0, PATIENCE, !%p; @%p bra linger;
  mov.u32 %r0, 16400;
drain:
  mbarrier.complete_tx.relaxed.cta.shared.b64 [%bar], 2; sub.u32 %r0, %r0, 2;
  mbarrier.test_wait.parity.shared.b64 %p, [%bar], 0;
  setp.gt.and.s32 %p, %r0, 0, !%p; @%p bra drain;
  st.global.u32 [%io+16384], %r0;
done:
  barrier.cluster.arrive; barrier.cluster.wait;
  ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [%i]; st.global.v4.b32 [%d1], {%r0, %r1, %r2, %r3};
}""".replace("PATIENCE", "4000")


@dataclass
class Copy:
    """One run of the kernel, in which the first thread, or warp, executes `body`."""

    body: str
    memory: bytes
    window: bytes = b"\xee" * WINDOW
    map: Map | None = None
    corner: list[int] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    start: int = 0  # Of %data in the window.
    blocks: int = 1

    def run(self, gpu: Gpu) -> bytes:
        memory = gpu.upload(bytes(GUARD) + self.memory + bytes(GUARD))
        encoded = self.map.encode(gpu, memory + GUARD) if self.map else bytes(128)
        numbers = struct.pack(
            "<6i3H", *[*self.corner, *[0] * 5][:5], self.start, *[*self.offsets, 0, 0, 0][:3]
        )
        io = gpu.upload(
            b"".join(self.window[i * 16 :] + bytes(16 + i * 16) for i in range(self.blocks))
        )
        cluster = f".reqnctapercluster {self.blocks}" if self.blocks > 1 else ""
        ptx = KERNEL.replace("BODY", self.body).replace("CLUSTER", cluster)
        ptx = ptx.replace("ISSUERS", "32" if EVERY_LANE in self.body else "1")
        gpu.run(
            ptx,
            (self.blocks, 1),
            1024,
            WINDOW + 128,
            io,
            gpu.upload(encoded * 2),
            gpu.upload(numbers),
            memory + GUARD,
        )
        return gpu.download(io, self.blocks * (WINDOW + 16)) + gpu.download(
            memory, len(self.memory) + 2 * GUARD
        )


def listed(name: str, count: int) -> str:
    return "{" + ", ".join(f"%{name}{i}" for i in range(count)) + "}"


def load(rank: int, im2col: bool = False, mask: int | None = None) -> str:
    mode = ".im2col" * im2col + COUNTED + ".multicast::cluster" * (mask is not None)
    more = f", {listed('o', rank - 2)}" * im2col + f", {mask}" * (mask is not None)
    operands = f"[%data], [%map, {listed('c', rank)}], [%bar]{more}"
    return f"cp.async.bulk.tensor.{rank}d.shared::cluster.global{mode} {operands};"


def store(rank: int, im2col: bool = False, reduction: str = "") -> str:
    name = "cp.reduce.async.bulk.tensor" if reduction else "cp.async.bulk.tensor"
    mode = f".{reduction}" * bool(reduction) + ".im2col_no_offs" * im2col
    return (
        f"{name}.{rank}d.global.shared::cta{mode}.bulk_group [%map, {listed('c', rank)}], [%data];"
    )


def numbers(rng: random.Random, kind: str, size: int) -> bytes:
    """Data that tells reductions apart: subnormals, NaNs, and integers that are close."""
    if kind in FLOATS:
        least = 2 - 2 ** (FLOATS[kind][0] - 1)
        parts = [
            floats(rng, kind, 256, (-4, 4), 0.3),
            floats(rng, kind, 256, (least - 2, least + 2)),
        ]
    else:
        parts = [rng.randbytes(256 * size_of(kind)), pack(kind, rng.choices(range(4), k=256))]
    pool = [
        part[i : i + size_of(kind)] for part in parts for i in range(0, len(part), size_of(kind))
    ]
    return b"".join(rng.choices(pool, k=size // size_of(kind)))


def random_copy(rng: random.Random, m: Map, body: str, stores: bool) -> Copy:
    unit = 16 // m.element
    corner = [unit * rng.randint(0 if stores else -1, m.dims[0] // unit // 2)]
    corner += [rng.randint(0 if stores else -1, size // 2) for size in m.dims[1:]]
    for i, (low, up) in enumerate(zip(m.lower, m.upper, strict=True), 1):
        corner[i] = rng.randint(low, m.dims[i] + up - 1)
    kind = TYPES[m.type]
    copy = Copy(
        body, numbers(rng, kind, m.strides[-1]), map=m, corner=corner, start=128 * rng.randrange(9)
    )
    copy.offsets = [rng.randrange(3) for _ in m.lower]
    return replace(copy, window=numbers(rng, kind, WINDOW)) if stores else copy


def tensor_copy(
    rng: random.Random, im2col: bool, stores: bool, reduction: str = "", kind: int | None = None
) -> Copy:
    m = random_map(rng, im2col, kind)
    if stores and im2col:
        m.lower = [max(low, 0) for low in m.lower]
        m.upper = [
            min(max(up, low - size + 1), 0)
            for up, low, size in zip(m.upper, m.lower, m.dims[1:], strict=False)
        ]
    return random_copy(
        rng, m, store(m.rank, im2col, reduction) if stores else load(m.rank, im2col), stores
    )


def stepped(rng: random.Random, im2col: bool, stores: bool) -> Copy:
    """Steps along the axes on which the reference says that there are none."""
    copy = tensor_copy(rng, im2col, stores, kind=rng.choice((1, 2, 4)))
    assert copy.map
    copy.map.steps[rng.choice((0, -1)) if im2col else 0] = rng.choice((2, 2, 3, 4))
    return (
        replace(copy, window=counting(WINDOW))
        if stores
        else replace(copy, memory=counting(len(copy.memory)))
    )


def interleaved(rng: random.Random, im2col: bool, stores: bool) -> Copy:
    m = interleaved_map(rng, im2col)
    if stores and im2col:
        m.lower = [0] * len(m.lower)
    corner = [rng.choice((0, 0, 0, 1, 1 if stores or im2col else -1)) for _ in m.dims]
    if im2col:
        corner[: m.rank - 2] = [
            min(c, size + up - 1) for c, size, up in zip(corner, m.dims, m.upper, strict=False)
        ]
    if stores:
        return Copy(store(m.rank, im2col), b"\xee" * 61440, counting(WINDOW), m, corner)
    return Copy(
        load(m.rank, im2col),
        counting(61440),
        map=m,
        corner=corner,
        offsets=[rng.randrange(2) for _ in m.lower],
    )


def plain(
    rng: random.Random,
    body: str = load(2),
    corner: tuple[int, ...] = (8, 1),
    start: int = 0,
    blocks: int = 1,
    **changes: object,
) -> Copy:
    """A small copy, with something about it changed."""
    m = replace(
        Map(2, [40, 12, 3, 2], [160, 1920, 5760], [8, 4, 1, 1], [1] * 4, len(corner)), **changes
    )  # type: ignore[arg-type]
    window = counting(WINDOW) if "bulk_group" in body or "%far" in body else b"\xee" * WINDOW
    return Copy(body, rng.randbytes(11520), window, m, list(corner), start=start, blocks=blocks)


def edited(*edits: str, then: str = load(2)) -> str:
    """An edit is a field and its operands."""
    lines = []
    for name, operands in (edit.split(" ", 1) for edit in edits):
        width = 64 if name in ("global_address", "global_stride") else 32
        lines.append(f"tensormap.replace.tile.{name}.global.b1024.b{width} [%map], {operands};")
    fence = "fence.proxy.tensormap::generic"
    return "\n".join([*lines, f"{fence}.release.gpu; {fence}.acquire.gpu [%map], 128;", then])


def from_zeros(rng: random.Random) -> Copy:
    """Builds a whole map on the device, as Triton does."""
    copy = tensor_copy(rng, False, rng.random() < 0.3)
    m = copy.map
    assert m
    edits = ["global_address %global", f"rank {m.rank - 1}", f"swizzle_mode {m.swizzle}"]
    edits += [
        f"elemtype {[0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12][m.type]}",
        f"fill_mode {m.fill}",
    ]
    for i in range(m.rank):
        edits += [
            f"box_dim {i}, {m.box[i]}",
            f"global_dim {i}, {m.dims[i]}",
            f"element_stride {i}, {m.steps[i]}",
        ]
    edits += [f"global_stride {i}, {m.strides[i]}" for i in range(m.rank - 1)]
    rng.shuffle(edits)
    return replace(copy, map=None, body=edited(*edits, then=copy.body))


FAR = "mapa.shared::cluster.u32 %far, %data, 1; mapa.shared::cluster.u32 %far_bar, %bar, 1;\n"
ACROSS = f".shared::cluster.shared::cta{COUNTED}"
BULK_LOAD = f"cp.async.bulk.shared::cluster.global{COUNTED}"
BULK_STORE = "cp.async.bulk.global.shared::cta.bulk_group"


def bulk(rng: random.Random, body: str, kind: str = "u32", blocks: int = 1) -> Copy:
    return Copy(body, numbers(rng, kind, 4096), numbers(rng, kind, WINDOW), start=48, blocks=blocks)


def sized(instruction: str, size: int) -> str:
    return f"add.u32 %r0, %c0, {size}; {instruction};"


def bulk_bodies() -> Iterator[tuple[str, str, str, int]]:
    """The name, body, type and blocks of each."""
    yield "bulk_load", f"{BULK_LOAD} [%data], [%global+16], 2000, [%bar];", "u32", 1
    yield "bulk_store", f"{BULK_STORE} [%global+32], [%data], 1008;", "u32", 1
    yield (
        "bulk_far",
        f"{FAR} cp.async.bulk{ACROSS} [%far+512], [%data], 256, [%far_bar];",
        "u32",
        2,
    )
    yield "bulk_load_far", f"{FAR} {BULK_LOAD} [%far], [%global], 64, [%far_bar];", "u32", 2
    yield (
        "bulk_load_far_near_barrier",
        f"{FAR} {BULK_LOAD} [%far], [%global], 64, [%bar];",
        "u32",
        2,
    )
    yield (
        "bulk_load_near_far_barrier",
        f"{FAR} {BULK_LOAD} [%data], [%global], 64, [%far_bar];",
        "u32",
        2,
    )
    for mask in (0, 1, 6, 15, 0x13):
        yield (
            f"bulk_multicast_{mask}",
            f"{BULK_LOAD}.multicast::cluster [%data], [%global], 528, [%bar], {mask};",
            "u32",
            4,
        )
    yield (
        "bulk_multicast_far",
        f"{FAR} {BULK_LOAD}.multicast::cluster [%far], [%global], 32, [%far_bar], 5;",
        "u32",
        4,
    )
    for size in (0, 8, 24, -16, 1 << 20, (1 << 20) + 32, 32768):
        yield (
            f"bulk_load_size_{size}",
            sized(f"{BULK_LOAD} [%data], [%global], %r0, [%bar]", size),
            "u32",
            1,
        )
    yield "bulk_store_size_24", sized(f"{BULK_STORE} [%global], [%data], %r0", 24), "u32", 1
    yield "bulk_misaligned_shared", f"{BULK_LOAD} [%data+8], [%global], 32, [%bar];", "u32", 1
    yield "bulk_misaligned_global", f"{BULK_LOAD} [%data], [%global+8], 32, [%bar];", "u32", 1
    yield (
        "bulk_wild_global",
        f"mov.u64 %d2, 4096; {BULK_LOAD} [%data], [%d2], 32, [%bar];",
        "u32",
        1,
    )
    yield (
        "bulk_wild_prefetch",
        "mov.u64 %d2, 4096; cp.async.bulk.prefetch.L2.global [%d2], 32;",
        "u32",
        1,
    )
    near = ["add.u32", "add.s32", "min.u32", "min.s32", "max.u32", "max.s32", "inc.u32", "dec.u32"]
    near += ["and.b32", "or.b32", "xor.b32", "add.u64"]
    for op in near:
        kind = op.split(".")[1]
        yield (
            f"bulk_far_{op}",
            f"{FAR} cp.reduce.async.bulk{ACROSS}.{op} [%far], [%data], 1024, [%far_bar];",
            kind,
            2,
        )
        yield (
            f"red_async_{op}",
            f"{FAR} red.async.relaxed.cluster.shared::cluster{COUNTED}.{op} [%far], 2, [%far_bar];",
            kind,
            2,
        )
    wide = [
        "min.u64",
        "max.s64",
        "xor.b64",
        "add.f32",
        "add.f64",
        "add.noftz.f16",
        "add.noftz.bf16",
    ]
    for op in [*near, *wide, "min.f16", "max.f16", "min.bf16", "max.bf16"]:
        yield (
            f"bulk_{op}",
            f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{op} [%global], [%data], 4096;",
            op.split(".")[-1],
            1,
        )
    yield (
        "multimem_red_f32",
        "multimem.red.relaxed.gpu.global.add.v4.f32 [%global], {%r0, %r1, %r2, %r3};",
        "f32",
        1,
    )
    sends = f"{FAR} mov.u64 %d2, 0x1122334455667788; st.async.weak.shared::cluster{COUNTED}"
    for name, value in {
        "b32": "%r1",
        "b64": "%d2",
        "v2.b32": "{%r1, %r2}",
        "v4.b32": listed("r", 4),
        "v2.b64": "{%d2, %d2}",
    }.items():
        yield f"st_async_{name}", f"{sends}.{name} [%far], {value}, [%far_bar];", "u32", 2
    yield "st_async_near", f"{sends}.b32 [%data], %r1, [%bar];", "u32", 2
    yield "st_async_near_barrier", f"{sends}.b32 [%far], %r1, [%bar];", "u32", 2
    yield "st_async_misaligned", f"{sends}.b64 [%far+4], %d2, [%far_bar];", "u32", 2
    yield "multimem_st", "multimem.st.relaxed.gpu.global.b32 [%global], %r1;", "u32", 1
    yield "multimem_red", "multimem.red.relaxed.gpu.global.add.u32 [%global], 7;", "u32", 1
    yield (
        "multimem_ld_reduce",
        "multimem.ld_reduce.relaxed.gpu.global.add.u32 %r0, [%global];"
        " st.global.u32 [%global+4], %r0;",
        "u32",
        1,
    )


IM2COL = {"pixels": 20, "lower": [-1], "upper": [-1]}
INSIDE = {"pixels": 20, "lower": [0], "upper": [0]}
ODDITIES: dict[str, dict[str, object]] = {
    "misaligned_column": {"corner": (1, 1)},
    "misaligned_column_outside": {"corner": (-101, 1)},
    "misaligned_store_column": {"body": store(2), "corner": (2, 1)},
    "negative_store_column": {"body": store(2), "corner": (-4, 1)},
    "negative_store_row": {"body": store(2), "corner": (4, -1)},
    "load_by_a_warp": {"body": EVERY_LANE + load(2)},
    "store_by_a_warp": {"body": EVERY_LANE + store(2)},
    "reduce_by_a_warp": {"body": EVERY_LANE + store(2, False, "add")},
    "rows_by_a_warp": {"body": EVERY_LANE + "mov.u32 %c1, %t;" + store(2), "box": [8, 1]},
    "axis_over_2_31": {"dims": [40, (1 << 31) + 1], "strides": [0]},
    "wild_tensor_half_outside": {
        "body": "add.u64 %d2, %global, -68719476736;"
        + edited("global_address %d2", "global_stride 0, 68719476736", "global_dim 1, 2")
    },
    "map_in_local": {
        "body": "{ .local .align 128 .b8 m[128]; st.local.b32 [m], %t; cvta.local.u64 %map, m; }"
        + load(2)
    },
    "edit_rank_7": {"body": edited("rank 7")},
    "edit_interleave_32_stride_16": {
        "body": edited(
            "interleave_layout 2", "global_stride 0, 176", "swizzle_mode 1", then=load(3)
        ),
        "corner": (0, 1, 0),
    },
    "interleave_32_plain": {
        "body": load(3),
        "corner": (1, 1, 0),
        "interleave": 2,
        "dims": [5, 12, 3],
        "box": [8, 1, 2],
    },
    "interleave_32_swizzle_128": {
        "body": load(3),
        "corner": (1, 1, 0),
        "interleave": 2,
        "swizzle": 3,
        "dims": [5, 12, 3],
        "box": [12, 1, 2],
    },
    "interleave_reduce": {
        "body": store(3, False, "add"),
        "corner": (1, 1, 0),
        "interleave": 1,
        "dims": [10, 12, 3],
        "box": [8, 1, 2],
    },
    "interleave_tf32": {
        "body": load(3),
        "corner": (1, 1, 0),
        "interleave": 1,
        "type": 11,
        "dims": [10, 12, 3],
        "box": [8, 1, 2],
    },
    "im2col_store_outside": {"body": store(3, True), "corner": (0, 0, 5), **INSIDE},
    "store_outside": {"body": store(2), "corner": (400, 100)},
    "farthest_corner": {"corner": (2**31 - 4, 2**31 - 2)},
    "lowest_corner": {"corner": (-(2**31), -(2**31))},
    "longest_axis": {"corner": (0, -2), "dims": [40, 1 << 32], "strides": [0]},
    "long_axis": {"corner": (0, 2**31 - 2), "dims": [40, 1 << 31], "strides": [0]},
    "shared_16": {"start": 16},
    "shared_64": {"start": 64},
    "store_shared_64": {"body": store(2), "start": 64},
    "shared_past_end": {"start": WINDOW + 1024},
    "shared_over_end": {"start": WINDOW - 128, "box": [32, 64]},
    "store_shared_past_end": {"body": store(2), "start": WINDOW + 1024},
    "wild_tensor": {"body": edited("global_address 4096")},
    "wild_tensor_store": {"body": edited("global_address 4096", then=store(2))},
    "wild_tensor_outside": {"body": edited("global_address 4096"), "corner": (400, 0)},
    "wild_map": {"body": "mov.u64 %map, 4096;" + load(2)},
    "map_at_16": {"body": "add.u64 %map, %map, 16;" + load(2)},
    "map_in_shared": {"body": "cvt.u64.u32 %map, %window; cvta.shared.u64 %map, %map;" + load(2)},
    "map_of_zeros": {"body": "add.u64 %map, %global, -1024;" + load(2)},
    "map_of_zeros_1d": {"body": "add.u64 %map, %global, -1024;" + load(1), "corner": (0,)},
    "rank_lower": {"body": load(1)},
    "rank_higher": {"body": load(3)},
    "tiled_map_as_im2col": {"body": load(3, True), "corner": (0, 0, 0)},
    "im2col_map_as_tiled": {"body": load(3), "corner": (0, 0, 0), **IM2COL},
    "im2col_before_box": {"body": load(3, True), "corner": (0, -2, 0), **IM2COL},
    "im2col_after_box": {"body": load(3, True), "corner": (0, 11, 0), **IM2COL},
    "im2col_misaligned": {"body": load(3, True), "corner": (1, 0, 0), **IM2COL},
    "im2col_store_padded": {"body": store(3, True), "corner": (0, 0, 0), **IM2COL},
    "im2col_store_beyond": {"body": store(3, True), "corner": (0, 0, 0), **INSIDE, "upper": [1]},
    "im2col_wide_offsets": {
        "body": "mov.b16 %o0, 257; mov.b16 %o1, 0;" + load(4, True),
        "corner": (0, 0, 0, 0),
        "pixels": 20,
        "lower": [0, 0],
        "upper": [0, 0],
    },
    "im2col_high_offset": {
        "body": "mov.b16 %o0, 0xFFFF;" + load(3, True),
        "corner": (0, 2, 0),
        **IM2COL,
    },
    "multicast_none": {"body": load(2, mask=0), "blocks": 2},
    "multicast_beyond": {"body": load(2, mask=7), "blocks": 2},
    "multicast_alone": {"body": load(2, mask=1)},
    "multicast_im2col": {"body": load(3, True, 6), "corner": (0, 2, 0), "blocks": 4, **IM2COL},
    "load_far": {
        "body": FAR + load(2).replace("%data", "%far").replace("%bar", "%far_bar"),
        "blocks": 2,
    },
    "prefetch_misaligned": {
        "body": "cp.async.bulk.prefetch.tensor.2d.L2.global [%map, {%c0, %c1}];",
        "corner": (1, 1),
    },
    "prefetch_rank": {"body": "cp.async.bulk.prefetch.tensor.1d.L2.global [%map, {%c0}];"},
    "prefetch_wild_tensor": {
        "body": edited(
            "global_address 4096",
            then="cp.async.bulk.prefetch.tensor.2d.L2.global [%map, {%c0, %c1}];",
        )
    },
    "prefetch_im2col": {
        "body": "cp.async.bulk.prefetch.tensor.3d.L2.global.im2col [%map, {%c0, %c1, %c2}], {%o0};",
        "corner": (0, 0, 0),
        **IM2COL,
    },
    "edit_address_8": {"body": "add.u64 %d2, %global, 8;" + edited("global_address %d2")},
    "edit_stride_168": {"body": edited("global_stride 0, 168")},
    "edit_box_3": {"body": edited("box_dim 0, 3")},
    "edit_box_0": {"body": edited("box_dim 1, 0")},
    "edit_box_258": {"body": edited("box_dim 1, 258")},
    "edit_dim_0": {"body": edited("global_dim 1, 0")},
    "edit_step_0": {"body": edited("element_stride 1, 0", "box_dim 1, 20")},
    "edit_step_10": {"body": edited("element_stride 1, 10")},
    "edit_over_span": {"body": edited("swizzle_mode 1", "box_dim 0, 16")},
    "edit_nan_for_integers": {"body": edited("fill_mode 1"), "corner": (36, 1)},
    "edit_type": {"body": edited("elemtype 4")},
    "edit_rank": {"body": edited("rank 0", then=load(1))},
    "edit_interleave_rank_2": {"body": edited("interleave_layout 1")},
    "edit_interleave": {"body": edited("interleave_layout 1", then=load(3)), "corner": (0, 1, 0)},
    "edit_im2col": {
        "body": edited("global_dim 1, 5", "box_dim 0, 4", then=load(3, True)),
        "corner": (0, 0, 0),
        **IM2COL,
    },
}


def cases() -> Iterator[tuple[str, Case]]:
    def case(make: object, *arguments: object, **named: object) -> Case:
        build = partial(make, **named)  # type: ignore[arg-type, var-annotated]
        return lambda gpu, rng: bytes(build(rng, *arguments).run(gpu))

    for name, im2col, stores, count in (
        ("load", 0, 0, 120),
        ("store", 0, 1, 60),
        ("im2col_load", 1, 0, 80),
        ("im2col_store", 1, 1, 24),
    ):
        for i in range(count):
            yield f"{name}_{i}", case(tensor_copy, im2col, stores)
        for i in range(count // 6):
            yield f"stepped_{name}_{i}", case(stepped, im2col, stores)
        for i in range(count // 2):
            yield f"interleaved_{name}_{i}", case(interleaved, im2col, stores)
    for i in range(16):
        yield f"built_{i}", case(from_zeros)
    for name, body, kind, blocks in bulk_bodies():
        yield name, case(bulk, body, kind, blocks)
    for name, changes in ODDITIES.items():
        yield name, case(plain, **changes)
    yield "reduce_im2col", case(tensor_copy, True, True, "add", 2)
    for op in REDUCTIONS:
        for code, kind in enumerate(TYPES):
            if op in ("add", "min") or code in {
                "max": (2, 3, 4, 5, 6, 9),
                "inc": (2, 3, 4),
                "dec": (2,),
                "and": (1, 2, 3, 4, 5, 7),
            }.get(op, (2, 4)):
                yield f"reduce_{op}_{kind}_{code}", case(plain_reduction, op, code)


def plain_reduction(rng: random.Random, op: str, code: int) -> Copy:
    m = Map(code, [250, 4], [2048], [256, 4], [1, 1], 2)
    return Copy(
        store(2, False, op),
        numbers(rng, TYPES[code], 8192),
        numbers(rng, TYPES[code], WINDOW),
        m,
        [0, 0],
    )
