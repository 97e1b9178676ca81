#!/usr/bin/env python3
"""Checks `ptxvm inspect` against cuobjdump, and times the two side by side.

    bench/inspect_vs_cuobjdump.py $CUDA_HOME/lib/libcublas.so $CUDA_HOME/lib/libcurand.so
    bench/inspect_vs_cuobjdump.py --ptxas PTXAS_12 --ptxas PTXAS_13 --ptx kernels.ptx

Each file must give the same images, kernels and resource figures. With --ptxas, the PTX is also
assembled for every architecture that each ptxas knows, and those cubins are compared. cuobjdump is
in the toolkit, and on PyPI as nvidia-cuda-cuobjdump.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

Figures = tuple[int | None, ...]  # Registers, stack, shared, local, constant and pooled constant.
Image = tuple[str, str | None, dict[str, Figures]]  # Kind, architecture and kernels.

KINDS = {"elf": "cubin", "ptx": "ptx", "nvvm": "ltoir"}
FIELDS = ("stack", "shared", "local", "constant", "pooled_constant")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def our_figures(kernel: dict[str, Any]) -> Figures:
    return (kernel["registers"], *(kernel[f"{field}_bytes"] for field in FIELDS))


def our_images(ptxvm: str, path: Path) -> list[Image]:
    images = []
    for image in json.loads(output_of(ptxvm, "inspect", path, "--json"))["images"]:
        kernels = image["kernels"] if image["kind"] == "cubin" else []
        images.append((image["kind"], image["arch"], {k["name"]: our_figures(k) for k in kernels}))
    return images


def their_kernels(text: str) -> dict[str, Figures]:
    """Only kernels have bank 0, which holds their parameters."""
    kernels: dict[str, Figures] = {}
    for name, line in re.findall(r"^ Function (.*):\n(.*CONSTANT\[0\].*)", text, re.MULTILINE):
        found = dict(pair.split(":") for pair in line.split())
        found.setdefault("CONSTANT[2]", "0")
        keys = ("REG", "STACK", "SHARED", "LOCAL", "CONSTANT[0]", "CONSTANT[2]")
        kernels[name] = tuple(int(found[key]) if found[key].isdigit() else None for key in keys)
    return kernels


def their_images(cuobjdump: str, path: Path) -> list[Image]:
    text = output_of(cuobjdump, "-all", "-res-usage", path)
    entries = re.split(r"^Fatbin (\w+) code:\n=+\narch = (\w+)", text, flags=re.MULTILINE)
    if len(entries) == 1:
        return [("cubin", None, their_kernels(text))]
    triples = zip(entries[1::3], entries[2::3], entries[3::3], strict=True)
    return [(KINDS[kind], arch, their_kernels(rest)) for kind, arch, rest in triples]


def compare(tools: argparse.Namespace, path: Path, bare_arch: str | None = None) -> int:
    """Exits at the first difference, and returns the number of kernels."""
    ours, theirs = our_images(tools.ptxvm, path), their_images(tools.cuobjdump, path)
    if len(ours) != len(theirs):
        sys.exit(f"{path}: {len(ours)} images, but cuobjdump finds {len(theirs)}")
    for index, (image, (kind, arch, kernels)) in enumerate(zip(ours, theirs, strict=True)):
        expected = (kind, arch or bare_arch or image[1], kernels)
        if image != expected:
            sys.exit(f"{path}: image {index} is\n{image}\nbut cuobjdump says\n{expected}")
    return sum(len(kernels) for _, _, kernels in ours)


def compare_architectures(tools: argparse.Namespace, ptxas: str) -> None:
    architectures = sorted(set(re.findall(r"'(sm_\w+)'", output_of(ptxas, "--help"))))
    with tempfile.TemporaryDirectory() as folder:
        for arch in architectures:
            cubin = Path(folder, f"{arch}.cubin")
            output_of(ptxas, "-arch", arch, tools.ptx, "-o", cubin)
            compare(tools, cubin, arch)
    print(f"{ptxas}: the same on {' '.join(architectures)}")


def measure(*command: str | Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak MiB. GNU time's figure leaves out this script's own memory."""
    start = time.perf_counter()
    timed = ["/usr/bin/time", "-f", "%U %S %M", *command]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    user, system, peak = map(float, done.stderr.split()[-3:])
    return time.perf_counter() - start, user + system, peak / 1024


def race(tools: argparse.Namespace, path: Path) -> None:
    commands = {
        "cuobjdump -res-usage": (tools.cuobjdump, "-res-usage", path),
        "ptxvm inspect": (tools.ptxvm, "inspect", path),
        "ptxvm inspect --json": (tools.ptxvm, "inspect", "--json", path),
    }
    rounds = [[measure(*command) for command in commands.values()] for _ in range(tools.repeat)]
    baseline = statistics.median(runs[0][0] for runs in rounds)
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        wall, cpu, peak = (statistics.median(column) for column in zip(*runs, strict=True))
        print(f"  {name:21} {wall:6.3f} s {baseline / wall:5.1f}x {cpu:6.2f} s CPU {peak:5.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--ptxvm", default="build/stage/bin/ptxvm")
    parser.add_argument("--cuobjdump", default="cuobjdump")
    parser.add_argument("--ptxas", action="append", default=[])
    parser.add_argument("--ptx", help="PTX that every --ptxas can assemble")
    parser.add_argument("--repeat", type=int, default=5, help="timed runs; 0 only compares")
    tools = parser.parse_args()
    if tools.ptxas and not tools.ptx:
        parser.error("--ptxas needs --ptx")
    for ptxas in tools.ptxas:
        compare_architectures(tools, ptxas)
    for path in tools.files:
        print(f"{path}: the same images, and the same figures for {compare(tools, path)} kernels")
        if tools.repeat > 0:
            race(tools, path)


if __name__ == "__main__":
    main()
