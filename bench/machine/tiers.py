#!/usr/bin/env python3
"""What the native tier costs a short program, how soon a second run has it, and how it scales.

    tiers.py PREFIX/lib/ptxvm/libcuda.so.1 [short] [second] [cores]

Each measurement is a new process, on cpu_suite.cu's kernels. Needs nvcc and NumPy.
"""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable

from cpu_suite import HERE, Case, Machine, best_time, read_cases, to_ptx

SOURCE = (HERE / "cpu_suite.cu").read_text()
CASES = read_cases(SOURCE)
PTX = to_ptx(SOURCE)
Work = Callable[[Machine, Case], float]


def measure(work: Work, case: Case, settings: dict[str, str]) -> float:
    os.environ.update({f"PTXVM_{name}": value for name, value in settings.items()})
    return work(Machine(sys.argv[1], PTX), case)


def apart(work: Work, case: Case, **settings: str) -> float:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(measure, (work, case, settings))


def to_the_end(machine: Machine, case: Case) -> float:
    start = time.perf_counter()
    machine.launch(case)
    machine.cu.cuModuleUnload(machine.module)
    return time.perf_counter() - start


def first_launch(machine: Machine, case: Case) -> float:
    return float(best_time(machine, case._replace(grid=[1]), 1))


def steady(machine: Machine, case: Case) -> float:
    return float(best_time(machine, case, 15))


def short() -> None:
    print("One launch with an empty cache, over the same interpreted (best of 7):")
    ratios = []
    for case in CASES:
        times: dict[str, list[float]] = {"auto": [], "interpret": []}
        for tier in list(times) * 7:
            with tempfile.TemporaryDirectory() as cache:
                times[tier].append(apart(to_the_end, case, VM_TIER=tier, CACHE_DIR=cache))
        ratios.append(min(times["auto"]) / min(times["interpret"]))
        print(f"  {case.name:12}{min(times['interpret']) * 1e3:8.1f} ms{ratios[-1]:8.2f}")
    print(f"  mean {statistics.geometric_mean(ratios):.2f}, highest {max(ratios):.2f}")


def second() -> None:
    print("A first launch of one block: compiling, and then in a second run:")
    with tempfile.TemporaryDirectory() as cache:
        for case in CASES:
            cold = apart(first_launch, case, VM_TIER="native", CACHE_DIR=cache)
            warm = apart(first_launch, case, VM_TIER="auto", CACHE_DIR=cache)
            print(f"  {case.name:12}{cold * 1e3:8.1f} ms{warm * 1e3:8.2f} ms")


def side_by_side(case: Case, count: int) -> float:
    """The time for a launch where so many processes, of one thread each, share the work."""
    context = multiprocessing.get_context("fork")
    ready, times = context.Barrier(count), context.SimpleQueue()

    def work(machine: Machine, case: Case) -> float:
        machine.launch(case)
        ready.wait()
        times.put(best_time(machine, case, 4))
        return float(best_time(machine, case, 2))  # The others are still timing.

    settings = {"VM_TIER": "native", "VM_THREADS": "1"}
    processes = [context.Process(target=measure, args=(work, case, settings)) for _ in range(count)]
    for process in processes:
        process.start()
    rate = sum(1 / times.get() for _ in processes)
    for process in processes:
        process.join()
    return float(1 / rate)


def cores() -> None:
    count = len(os.sched_getaffinity(0))
    print(f"One core, {count} cores, the gain, and that of {count} separate processes:")
    gains = []
    for case in CASES:
        one, many = (apart(steady, case, VM_TIER="native", VM_THREADS=str(n)) for n in (1, count))
        gains.append((one / many, one / side_by_side(case, count)))
        times = f"{one * 1e3:8.2f} ms{many * 1e3:8.2f} ms"
        print(f"  {case.name:12}{times}{gains[-1][0]:8.1f}{gains[-1][1]:8.1f}")
    print("  mean", *(f"{statistics.geometric_mean(c):.1f}" for c in zip(*gains, strict=True)))


if __name__ == "__main__":
    for section in (short, second, cores):
        if section.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            section()
