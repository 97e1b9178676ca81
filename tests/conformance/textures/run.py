#!/usr/bin/env python3
"""Runs the cases on a libcuda and compares them with an H100's results, or records them."""

import argparse
import hashlib
import importlib
import os
import pickle
import re
import sys
from pathlib import Path

import numpy as np
from harness import Driver, DriverError
from inputs import CASES

for suite in ("filters", "places", "objects"):
    importlib.import_module(suite)

DIGESTS = Path(__file__).with_name("h100.txt")
LEVELS = Path(__file__).with_name("h100_levels.npz")
# Where the machine is not exact, the recording has each sample's level in 256ths. These are the
# least share of samples that must be the same, and the greatest error.
NEAR = {
    r"gradient/cube/.*": (0.9, 128),
    r"gradient/[23]d/.*(any|dx0_dx1_dx2)|gradient/scale/1000|anisotropy/1/any": (0.99, 2),
    r"anisotropy/(2|4|16)/(any|dx0_dy1)": (0.25, 128),
}
LEFT_OUT = "|".join(
    [
        r"mipmap/(a?2d/.1|3d/.1|a?cube/..)/gradient",  # The same errors, seen through texels.
        r"filter/f(16|32)_wide/3d/levels",  # The order of the last two slices' sums varies.
        r"formatted/rgb10a2/16",  # Two bits of alpha round in a way that is not understood.
    ]
)


def run_all(library, cases):
    """Gives bytes or an error's text by name. After a fault, the rest go on in another process."""
    results = []
    while len(results) < len(cases):
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            driver, more = Driver(library), []
            for case in cases[len(results) :]:
                try:
                    more.append(driver.run(case))
                except DriverError as error:
                    more.append(str(error))
                    if driver.library.cuCtxSynchronize():
                        break
            with open(writer, "wb") as pipe:
                pickle.dump(more, pipe)
            os._exit(0)
        os.close(writer)
        with open(reader, "rb") as pipe:
            results += pickle.load(pipe)
        os.waitpid(child, 0)
    return {case.name: result for case, result in zip(cases, results, strict=True)}


def tolerance(name):
    return next((most for names, most in NEAR.items() if re.fullmatch(names, name)), None)


def digest(result):
    return result if isinstance(result, str) else hashlib.sha256(result).hexdigest()[:10]


def levels(result):
    return np.round(np.frombuffer(result, np.float32)[::4] * 256).astype(np.int16)


def record(results):
    near = {name: levels(result) for name, result in results.items() if tolerance(name)}
    np.savez_compressed(LEVELS, **near)
    exact = (name for name in results if name not in near)
    DIGESTS.write_text("".join(f"{name} {digest(results[name])}\n" for name in exact))


def differing(results):
    digests = dict(line.split(" ", 1) for line in DIGESTS.read_text().splitlines())
    near = np.load(LEVELS)
    for name, result in results.items():
        if allowed := tolerance(name):
            errors = abs(levels(result) - near[name])
            if (errors == 0).mean() < allowed[0] or errors.max() > allowed[1]:
                yield f"{name}: {(errors == 0).mean():.1%} the same, up to {errors.max()} off"
        elif digest(result) != digests[name]:
            yield f"{name}: {digest(result)}, not {digests[name]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lib", default="libcuda.so.1")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", help="a regular expression for the cases' names")
    choice.add_argument("--record", action="store_true")
    args = parser.parse_args()
    cases = [
        c for c in CASES if re.search(args.only, c.name) and not re.fullmatch(LEFT_OUT, c.name)
    ]
    results = run_all(args.lib, cases)
    if args.record:
        record(results)
    wrong = list(differing(results))
    print(*wrong, f"textures: {len(cases) - len(wrong)} passed, {len(wrong)} failed", sep="\n")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
