"""Measures launches on an H100, and compares the machine's estimates with those times.

    estimate.py measure SET...    on an H100: writes times/SET.json, in microseconds
    estimate.py rates             prints the rates that the times give
    estimate.py compare SET...    needs no GPU

It uses the tree that `./dev build` makes, or the one in PTXVM_PREFIX.
"""

import argparse
import importlib
import json
import math
import os
import re
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rates
import searches
from library import HERE, Device, Launch

PREFIX = Path(os.environ.get("PTXVM_PREFIX", HERE.parents[1] / "build/stage"))
SETS = ("rates", "fitting", "held_out", "searches")


def jobs(name: str) -> list[list[Launch]]:
    if name == "rates":
        return [[benchmark.launch] for benchmark in rates.benchmarks()]
    return list(importlib.import_module(name).jobs())


def times_path(name: str) -> Path:
    return Path(HERE, "times", f"{name}.json")


def open_device(name: str) -> Device:
    os.environ["PTXVM_DEVICE"] = name
    return Device(PREFIX)


def measure_launches(name: str) -> dict[str, float]:
    device = open_device("gpu")
    launches = [launch for job in jobs(name) for launch in job]
    with ThreadPoolExecutor() as pool:
        list(pool.map(device.load, launches))
    return {launch.name: round(device.measure(launch) * 1e6, 2) for launch in launches}


def measure(name: str) -> None:
    times = searches.measure(PREFIX) if name == "searches" else measure_launches(name)
    times_path(name).write_text(json.dumps(times, indent=0) + "\n")


def print_rates() -> None:
    times = json.loads(times_path("rates").read_text())
    for benchmark in rates.benchmarks():
        name = benchmark.launch.name
        overhead = 0 if benchmark.unit == "a launch" else times[rates.EMPTY.name]
        print(f"{times[name]:9.1f} us  {benchmark.rate((times[name] - overhead) / 1e6):40} {name}")


def compare(name: str, pattern: str) -> None:
    times = json.loads(times_path(name).read_text())
    if name == "searches":
        searches.compare(PREFIX, times)
        return
    device = open_device("vm")
    errors = []
    for launch in (one for job in jobs(name) for one in job if re.search(pattern, one.name)):
        kernel = device.profile(launch)
        estimate, real = kernel["estimated_seconds"] * 1e6, times[launch.name]
        errors.append(math.exp(abs(math.log(estimate / real))))
        print(f"{real:9.1f} us {estimate / real:5.2f}  {kernel['limiter']:15} {launch.name}")
    within = [f"{sum(e <= factor for e in errors)} within {factor}" for factor in (1.25, 1.5, 2)]
    print(f"{len(errors)} launches: {', '.join(within)}")
    print(f"the median factor is {statistics.median(errors):.2f}, and the worst {max(errors):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=("measure", "rates", "compare"))
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--only", default="", metavar="PATTERN", help="compare these launches")
    args = parser.parse_args()
    if args.action == "rates":
        print_rates()
    for name in args.sets:
        if args.action == "measure":
            measure(name)
        elif args.action == "compare":
            compare(name, args.only)


if __name__ == "__main__":
    main()
