"""Runs `ptxvm bench` and its peers on the same GPU, and prints how they compare.

    python3 bench/arrays/compare.py PTXVM [PATTERN...] [--json FILE] [--chart FILE.svg]

It needs PyTorch, CuPy and about 64 GiB of GPU memory.
chart.py draws a saved --json again without them.
"""

import argparse
import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import chart

Row = dict[str, Any]

GROUPS = ["transpose", "permute", "map", "image", "reduce", "new-shapes"]
SIDE_BY_SIDE = 14  # As many rows as the memory holds.


def run_ptxvm(command: str, patterns: list[str]) -> Row:
    output = subprocess.check_output([command, "bench", "--device", "gpu", "--json", *patterns])
    report: Row = json.loads(output)
    return report


def measure_peers(row: Row, all_compiled: Any, gpu: Any) -> dict[str, float]:
    """In a process for each row: they compile side by side, then take turns on the GPU."""
    try:
        import peers

        work = {} if row["group"] == "new-shapes" else peers.prepare(row)
        peers.run_once(work)
    except BaseException:
        all_compiled.abort()
        raise
    all_compiled.wait()
    with gpu:
        if not work:
            return {"PyTorch": peers.new_shapes_seconds(row, peers.REPEATS)}
        seconds: dict[str, float] = peers.measure(work)
    return seconds


def add_peers(rows: list[Row]) -> None:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(SIDE_BY_SIDE, context) as pool:
        for first in range(0, len(rows), SIDE_BY_SIDE):
            some = rows[first : first + SIDE_BY_SIDE]
            all_compiled, gpu = manager.Barrier(len(some)), manager.Lock()
            jobs = [pool.submit(measure_peers, row, all_compiled, gpu) for row in some]
            for row, job in zip(some, jobs, strict=True):
                row["peers"] = job.result()
                print_row(row)


def print_row(row: Row) -> None:
    shares = chart.shares_of_a_copy(row)
    cells = [f"{100 * shares[name]:.1f}" if name in shares else "" for name in chart.SERIES]
    ratio = min(row["peers"].values()) / row["seconds"]
    print(f"| {chart.label(row)} | " + " | ".join(cells) + f" | {ratio:.3f} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare ptxvm's array kernels with its peers'.")
    parser.add_argument("ptxvm", help="the ptxvm command")
    parser.add_argument("patterns", nargs="*", default=GROUPS, help=f"cases among {GROUPS}")
    parser.add_argument("--json", type=Path, help="save the times here")
    parser.add_argument("--chart", type=Path, help="draw an SVG chart here")
    args = parser.parse_args()
    report = run_ptxvm(args.ptxvm, args.patterns)
    print(f"{report['device_name']}: per cent of the speed of a device copy\n")
    print("| Case | " + " | ".join(chart.SERIES) + " | ptxvm / best peer |")
    print("|---" * (len(chart.SERIES) + 2) + "|", flush=True)
    add_peers(report["results"])
    if args.json:
        args.json.write_text(json.dumps(report, indent=1) + "\n")
    if args.chart:
        args.chart.write_text(chart.draw(report))
    return 0


if __name__ == "__main__":
    sys.exit(main())
