#!/usr/bin/env python3
"""Time whole programs on the machine: interpreted, with an empty cache, and in later runs.

    programs.py PREFIX [--beside OLDER_PREFIX] PROGRAM...

A program that prints lines of `name seconds operations`, as workloads.cu does, has those shown too.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path


def run(prefix: Path, program: Path, tier: str, cache: str) -> dict[str, float]:
    settings = {**os.environ, "PTXVM_VM_TIER": tier, "PTXVM_CACHE_DIR": cache}
    command = [str(prefix / "bin/ptxvm"), "exec", "--device", "vm", str(program.resolve())]
    start = time.perf_counter()
    output = subprocess.check_output(command, env=settings, text=True)
    whole = time.perf_counter() - start
    parts = re.findall(r"^(\w+) ([\d.]+) [\d.e+]+$", output, re.M)
    return {program.name: whole, **{f"  {name}": float(seconds) for name, seconds in parts}}


def measure(prefix: Path, older: Path | None, program: Path) -> list[dict[str, float]]:
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as other:
        columns = [run(older, program, "auto", other)] if older else []
        columns += [run(prefix, program, tier, cache) for tier in ("interpret", "auto", "auto")]
        run(prefix, program, "native", cache)
        return [*columns, run(prefix, program, "auto", cache)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("prefix", type=Path)
    parser.add_argument("programs", type=Path, nargs="+")
    parser.add_argument("--beside", type=Path, metavar="OLDER_PREFIX")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    titles = ["older"] * bool(args.beside) + [
        "interpreted",
        "empty cache",
        "second run",
        "compiled",
    ]
    print(f"{'ms':24}" + "".join(f"{title:>13}" for title in titles))
    for program in args.programs:
        rounds = [measure(args.prefix, args.beside, program) for _ in range(args.rounds)]
        for name in rounds[0][0]:
            best = (min(each[name] for each in column) for column in zip(*rounds, strict=True))
            print(f"{name:24}" + "".join(f"{seconds * 1e3:13.2f}" for seconds in best), flush=True)


if __name__ == "__main__":
    main()
