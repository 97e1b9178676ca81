"""The small benchmarks behind vm/observe/profile/estimate/h100.h and costs.c.

Each comes with the amount of its work, so that a time becomes a rate.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from library import Buffer, Launch, out, zeros

SMS, HERTZ, MIB = 132, 1.98e9, 1 << 20
SINK = zeros(4, "f8")


@dataclass
class Benchmark:
    launch: Launch
    work: float
    unit: str  # "GB/s" where the work is bytes, and otherwise what a number of cycles is for.

    def rate(self, seconds: float) -> str:
        if self.unit == "GB/s":
            return f"{self.work / seconds / 1e9:.0f} GB/s"
        return f"{seconds * HERTZ / self.work:.3g} cycles for {self.unit}"


def launch(kernel: str, grid: int, block: int, *args: Buffer | int, **defines: object) -> Launch:
    return Launch("rates.cu", kernel, grid, block, list(args), defines)


EMPTY = launch("idle", 1, 32, SINK, 0)
IN_TURN, ON_AN_SM = "each in turn", "a warp's on one SM"

OPERATIONS = [
    ("float", "fmaf(x,y,z)", 256),
    ("float", "fmaxf(x,y)-z", 128),
    ("float", "ex2(x)", 32),
    ("float", "z/x", 16),
    ("float", "__fdividef(z,x)", 32),
    ("float", "sqrtf(x+z)", 16),
    ("float", "1/(x+z)", 16),
    ("float", "rsqrtf(x)", 32),
    ("float", "__sinf(x)", 32),
    ("float", "sinf(x+y)", 8),
    ("float", "expf(-x)", 16),
    ("float", "(int)x+y", 32),
    ("float", "through_half(x)+y", 32),
    ("float", "x*0.3+0.1", 16),
    ("double", "fma(x,y,z)", 128),
    ("double", "z/x", 8),
    ("double", "sqrt(x+z)", 8),
    ("double", "rsqrt(x+z)", 8),
    ("unsigned", "hfma2(x,y,z)", 128),
    ("unsigned", "x*x+z", 128),
    ("unsigned", "(x^y)+z", 128),
    ("unsigned", "x^x>>3", 64),
    ("unsigned", "__umulhi(x,y)+z", 64),
    ("unsigned", "__popc(x)+y", 32),
    ("unsigned", "x/y+z", 16),
    ("unsigned", "z/(x|1)+y", 8),
    ("int", "x%y+z", 16),
    ("size_t", "x*x+z", 32),
    ("size_t", "x/y+z", 8),
    ("size_t", "x/y+(z<<40)", 2),
    ("unsigned", "__shfl_xor_sync(~0,x,1)+y", 32),
    ("unsigned", "__ballot_sync(~0,x>y)+z", 32),
    ("unsigned", "__reduce_add_sync(~0,x)+y", 16),
    ("unsigned", "__match_any_sync(~0,x)+y", 4),
    ("unsigned", "(__syncthreads(),x*x)", 16),
]


def starts() -> Iterator[Benchmark]:
    yield Benchmark(EMPTY, 1, "a launch")
    yield Benchmark(launch("idle", 1, 32, out(32), 1), 1, "a launch")
    yield Benchmark(launch("idle", 1024, 256, out(1 << 18), 1), 1, "a launch")
    for threads in (32, 256, 1024):
        yield Benchmark(launch("idle", SMS * 256, threads, SINK, 0), 256, "a block on one SM")
        for shared in (50, 200):
            one = launch("idle", SMS * 128, threads, SINK, 0)
            one.shared = shared << 10
            yield Benchmark(one, 128, "a block on one SM")


def operations() -> Iterator[Benchmark]:
    for kind, op, rounds in OPERATIONS:
        args = (zeros(64, "f8"), SINK)
        alone = launch("operate", 1, 32, *args, 8 * rounds, T=kind, OP=op, CHAINS=1, STEPS=16)
        yield Benchmark(alone, 128 * rounds, IN_TURN)
        busy = launch("operate", SMS * 4, 256, *args, rounds, T=kind, OP=op, CHAINS=4, STEPS=8)
        yield Benchmark(busy, 32 * 32 * rounds, ON_AN_SM)
    for threads, op in ((32, "x*x"), (256, OPERATIONS[-1][1]), (1024, OPERATIONS[-1][1])):
        loop = launch("operate", 1, threads, *args, 4096, T="int", OP=op, CHAINS=1, STEPS=1)
        yield Benchmark(loop, 4096, IN_TURN)
    for bits in (8, 16, 32, 64):
        yield Benchmark(launch("tensor", 1, 32, *args, 2048, BITS=bits, CHAINS=1), 2048, IN_TURN)
        busy = launch("tensor", SMS, 512, *args, 256, BITS=bits, CHAINS=4)
        yield Benchmark(busy, 16 * 1024, ON_AN_SM)
    for steps in (1, 4):
        yield Benchmark(launch("warpgroup", 1, 128, SINK, 512, STEPS=steps), 512, IN_TURN)
    yield Benchmark(launch("warpgroup", SMS, 512, SINK, 64, STEPS=4), 16 * 256, ON_AN_SM)


def latencies() -> Iterator[Benchmark]:
    for load, size, blocks in (
        ("shared[at]", 4096, 1),
        ("*from", 4096, 1),
        ("__ldcg(from)", MIB, 1),
        ("atomicAdd((unsigned*)from,at)", MIB, 1),
        ("(__threadfence(),__ldcg(from))", MIB, 1),
        ("__ldcg(from)", 256 * MIB, 2048),
    ):
        chase = launch("chase", blocks, 1, zeros(size // 4), SINK, size // 4 - 1, 1024, LOAD=load)
        yield Benchmark(chase, 1024, IN_TURN)


def sweeps() -> Iterator[Benchmark]:
    def sweep(mode: int, size: int, width: int, stride: int, blocks: int, count: int) -> Benchmark:
        args = (zeros(size // 4), SINK, stride, size // width - 1, count)
        work = count * 32 * -(-blocks // SMS)
        return Benchmark(
            launch("sweep", blocks, 1024, *args, MODE=mode, BYTES=width), work, ON_AN_SM
        )

    patterns = [(4, s) for s in (1, 2, 4, 8, 16, 32, 33, 1024, 0)] + [(16, s) for s in (1, 2, 8, 0)]
    for width, stride in patterns:
        count = 64 if width * stride in (4, 8, 16) else 16
        yield sweep(0, 1 << (17 if stride == 1024 else 15), width, stride, 2 * SMS, 4 * count)
        for mode in (1, 2):
            yield sweep(mode, 8 * MIB, width, stride, 2 * SMS, count)
            yield sweep(mode, 8 * MIB, width, stride, 2, 4 * count)
            yield sweep(mode, 512 * MIB, width, stride, 2 * SMS, 2 * count if count > 16 else 8)
    for kib in (64, 128, 256, 512):
        yield sweep(0, kib << 10, 4, 0, 2 * SMS, 64)
    for mib in (16, 32, 64, 128):
        yield sweep(0, mib * MIB, 4, 0, 2 * SMS, 32)


def streams() -> Iterator[Benchmark]:
    def stream(mode: int, mib: int, width: int, unroll: int, blocks: int = 0) -> Benchmark:
        size = mib * MIB
        source, target = zeros(size // 4 if mode < 2 else 4), out(size // 4) if mode else SINK
        blocks = blocks or size // width // unroll // 256
        defines = {"MODE": mode, "BYTES": width, "UNROLL": unroll}
        one = launch("stream", blocks, 256, source, target, size // width, **defines)
        return Benchmark(one, size * (2 if mode == 1 else 1), "GB/s")

    for mode in range(3):
        for mib in (1, 4, 8, 12, 16, 24, 32, 40, 48, 64, 128):
            yield stream(mode, mib, 16, 2)
    for mode in range(2):
        for width, unroll in ((4, 1), (4, 4), (16, 1), (16, 4)):
            for blocks in (0, 16, SMS, 2 * SMS, 4 * SMS, 8 * SMS):
                yield stream(mode, 64, width, unroll, blocks)


def shared_memory() -> Iterator[Benchmark]:
    def banks(access: str, width: int, stride: int, group: int, rounds: int) -> Benchmark:
        one = launch("banks", SMS * 4, 256, SINK, stride, group, rounds, BYTES=width, ACCESS=access)
        return Benchmark(one, 32 * 8 * rounds, ON_AN_SM)

    for width in (4, 8, 16):
        for stride, group in ((1, 1), (1, 32), (1, 8), (4, 1)):
            yield banks("sum+=words<BYTES>(*p).sum()", width, stride, group, 128)
        yield banks("*p={sum++}", width, 1, 1, 128)
    for access in ("p->at,1", "p->at,sum++", "(float*)p,2.f"):
        for stride, group in ((1, 1), (4, 1), (1, 4), (1, 32)):
            yield banks(f"atomicAdd({access})", 4, stride, group, 8 if "float" in access else 64)


def atomics() -> Iterator[Benchmark]:
    cases = [
        ("0", 1, 1, 1),
        ("0", 32, 1, 1),
        ("THREAD", 1, 32, 1),
        ("(THREAD+i*THREADS)", 1, MIB, 1),
    ]
    cases += [("scramble(THREAD+i*THREADS)", 1, n, 1) for n in (4, 32, 256, 4096, MIB)]
    cases += [("scramble(THREAD+i*THREADS)", 1, 32, stride) for stride in (8, 32, 1024)]
    for kind in ("int", "float", "double"):
        for index, every, counters, stride in cases:
            count = 1 if counters * every < 256 else 16
            args = (zeros(counters * stride, "f8"), every, counters - 1, stride, count)
            one = launch("contend", 512, 256, *args, T=kind, INDEX=index)
            yield Benchmark(one, 512 * 8 * count, "a warp's")


def private_memory() -> Iterator[Benchmark]:
    for table, mask in ((256, 0), (256, 3), (256, 31), (8192, 0), (8192, 31)):
        one = launch("constants", SMS * 4, 256, SINK, mask, 256, TABLE=table)
        yield Benchmark(one, 32 * 256, ON_AN_SM)
    for stores in (0, 1):
        for size, mask in ((16, 0), (16, 31), (64, 0), (256, 0), (256, 31)):
            one = launch("locals", SMS * 4, 256, SINK, mask, 512, 0, WORDS=size, STORES=stores)
            yield Benchmark(one, 32 * (512 + size), ON_AN_SM)


def benchmarks() -> Iterator[Benchmark]:
    for group in (starts, operations, latencies, sweeps, streams):
        yield from group()
    for group in (shared_memory, atomics, private_memory):
        yield from group()
