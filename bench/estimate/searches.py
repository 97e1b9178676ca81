"""Runs `ptxvm tune` on each line of searches.txt: a kernel of held_out.cu, and its arguments."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from library import HERE


def name_of(variant: dict[str, Any]) -> str:
    return " ".join([*variant["defines"], "x".join(map(str, variant["block"]))])


def run(prefix: Path, device: str) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Gives each kernel's ranked variants. No winner is left in the user's records."""
    repeat = "1" if device == "vm" else "31"
    for line in (HERE / "searches.txt").read_text().splitlines():
        kernel, *args = line.split()
        command = [str(prefix / "bin/ptxvm"), "tune", str(HERE / "held_out.cu"), "--json"]
        command += ["--device", device, "--repeat", repeat, "-k", kernel, f"-DKERNEL_{kernel}=1"]
        with tempfile.TemporaryDirectory() as cache:
            settings = {**os.environ, "PTXVM_CACHE_DIR": cache}
            output = subprocess.check_output(command + args, env=settings)
        yield kernel, [one for one in json.loads(output)["variants"] if one["outcome"] == "ok"]


def measure(prefix: Path) -> dict[str, dict[str, float]]:
    return {
        kernel: {name_of(one): round(one["seconds"] * 1e6, 2) for one in variants}
        for kernel, variants in run(prefix, "gpu")
    }


def compare(prefix: Path, times: dict[str, dict[str, float]]) -> None:
    losses = []
    for kernel, variants in run(prefix, "vm"):
        real, choice = times[kernel], name_of(variants[0])
        best = min(real.values())
        losses.append(real[choice] / best)
        print(
            f"{kernel}: of {len(real)} variants, from {best} to {max(real.values())} us, "
            f"the choice takes {losses[-1]:.2f} times the best: {choice}"
        )
    print(f"{len(losses)} searches: {sum(loss <= 1.15 for loss in losses)} within 15%")
