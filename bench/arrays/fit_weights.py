"""Fits the weights of runtime/kernels/permute/cost.c to the times that time_plans printed,
or with --tables those of permute/tables/cost.c to the times that time_tables did.

    ./dev bazel run //bench/arrays:time_plans -- 100 150 32 > h100.csv
    python3 bench/arrays/fit_weights.py h100.csv [h200.csv ...]

It needs NumPy and SciPy. It prints the two tables, and how good their choices are on permutes that
were kept out of the fit, beside today's weights.
"""

import argparse
import re
from pathlib import Path
from typing import TypeAlias

import numpy
from numpy.typing import NDArray
from scipy.optimize import nnls

PLANNER = Path(__file__).resolve().parents[2] / "runtime/kernels/permute"
COST, TIME, TERMS = 1, 2, slice(3, None)
FOLDS = 5

Array: TypeAlias = NDArray[numpy.float64]


def term_names(header: Path, enumeration: str) -> list[str]:
    body = header.read_text().split(f"}} {enumeration};")[0].rsplit("{", 1)[1]
    return re.findall(r"^ +([A-Z_]+),", body, re.MULTILINE)[:-1]


def read_permutes(paths: list[Path]) -> list[Array]:
    """The plans of each permute, a row for each."""
    tables = [numpy.loadtxt(path, delimiter=",", ndmin=2) for path in paths]
    return [table[table[:, 0] == number] for table in tables for number in set(table[:, 0])]


def fit(permutes: list[Array]) -> Array:
    """Only the differences among one permute's plans matter, and most among its fast ones."""
    parts = []
    for plans in permutes:
        trust = (plans[:, TIME].min() / plans[:, TIME]) ** 4
        parts.append((plans - numpy.average(plans, axis=0, weights=trust**2)) * trust[:, None])
    rows = numpy.concatenate(parts)
    scales = numpy.linalg.norm(rows[:, TERMS], axis=0) + 1e-30
    weights: Array = nnls(rows[:, TERMS] / scales, rows[:, TIME])[0] / scales
    return weights


def loss(plans: Array, costs: Array) -> float:
    """How much slower the cheapest plan is than the fastest, in per cent."""
    return float(100 * (plans[costs.argmin(), TIME] / plans[:, TIME].min() - 1))


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the permute planner's weights.")
    parser.add_argument("times", type=Path, nargs="+", help="what time_plans printed")
    parser.add_argument("--tables", action="store_true", help="the times are time_tables's")
    args = parser.parse_args()
    header = PLANNER / ("tables/cost.h" if args.tables else "cost.h")
    permutes = read_permutes(args.times)
    if len(permutes) < FOLDS:
        parser.error(f"the files have fewer than {FOLDS} permutes")
    weights = iter(fit(permutes))
    for table in ("stream", "cached") if args.tables else ("block", "order"):
        print(f"static const double {table}_weights[{table.upper()}_TERMS] = {{")
        for name in term_names(header, f"{table}_term"):
            print(f"    [{name}] = {next(weights):.3g},")
        print("};")

    fitted: list[float] = []
    for fold in range(FOLDS):
        others = fit([plans for i, plans in enumerate(permutes) if i % FOLDS != fold])
        fitted += [loss(plans, plans[:, TERMS] @ others) for plans in permutes[fold::FOLDS]]
    today = [loss(plans, plans[:, COST]) for plans in permutes]
    print(f"// Time lost beside the fastest plan, over {len(permutes)} permutes:")
    for name, losses in (("today's", today), ("these", fitted)):
        print(f"// {name} weights: mean {numpy.mean(losses):.1f}%, worst {max(losses):.1f}%")


if __name__ == "__main__":
    main()
