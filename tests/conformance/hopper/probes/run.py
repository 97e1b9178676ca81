#!/usr/bin/env python3
"""Runs the probes on a libcuda, and compares each one's result with what an H100 gave."""

import argparse
import hashlib
import multiprocessing
import os
import random
import re
import sys
from pathlib import Path

import attention
import copies
import fragments
import maps
import products
from gpu import DriverError, Gpu

CASES = {
    name: case
    for suite in (maps, products, copies, fragments, attention)
    for name, case in suite.cases()
}
RECORDING = Path(__file__).with_name("h100.txt")


def run_until_fault(library: str, names: list[str], dump: Path | None, lines: int) -> None:
    gpu = Gpu(library)
    for name in names:
        try:
            data = CASES[name](gpu, random.Random(name))
        except DriverError as error:
            os.write(lines, f"{name} {error}\n".encode())
            if error.call.startswith("cuTensorMap"):
                continue
            return
        gpu.free_all()
        if dump:
            (dump / name).write_bytes(data)
        os.write(lines, f"{name} {hashlib.sha256(data).hexdigest()[:12]}\n".encode())


def run_all(library: str, names: list[str], dump: Path | None) -> list[str]:
    """A fault spoils its process, so the rest go on in another."""
    lines: list[str] = []
    while len(lines) < len(names):
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            try:
                run_until_fault(library, names[len(lines) :], dump, writer)
                os._exit(0)
            except BaseException as error:
                print(repr(error), file=sys.stderr, flush=True)
                os._exit(1)
        os.close(writer)
        with open(reader) as pipe:
            lines += pipe.read().splitlines()
        if os.waitpid(child, 0)[1] != 0:
            lines.append(f"{names[len(lines)]} crashed")
    return lines


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lib", default="libcuda.so.1")
    parser.add_argument("--only", default="", help="a regular expression that chooses cases")
    parser.add_argument("--record", action="store_true", help="print the results instead")
    parser.add_argument("--dump", type=Path, help="a folder for each case's bytes")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    wanted = dict(line.split(" ", 1) for line in RECORDING.read_text().splitlines())
    names = [name for name in (CASES if args.record else wanted) if re.search(args.only, name)]
    with multiprocessing.get_context("fork").Pool(args.jobs) as pool:
        shares = [(args.lib, names[i :: args.jobs], args.dump) for i in range(args.jobs)]
        results = dict(
            line.split(" ", 1) for share in pool.starmap(run_all, shares) for line in share
        )
    if args.record:
        print("\n".join(f"{name} {results[name]}" for name in names))
        return 0
    wrong = [name for name in names if results[name] != wanted[name]]
    for name in wrong:
        print(f"FAIL {name}: {results[name]}, and not {wanted[name]}")
    print(f"probes: {len(names) - len(wrong)} passed, {len(wrong)} failed")
    return bool(wrong) or not names


if __name__ == "__main__":
    sys.exit(main())
