"""Draws the times that compare.py saved as an SVG chart: python3 chart.py FILE.json >FILE.svg"""

import json
import sys
from html import escape
from pathlib import Path
from typing import Any

SERIES = {
    "ptxvm": "#1a7f37",
    "torch.compile": "#0969da",
    "cuBLAS geam": "#8250df",
    "CUB": "#bf3989",
    "PyTorch": "#bc4c00",
    "CuPy": "#6e7781",
}
WIDTH, LEFT, TOP, ROW_HEIGHT, PIXELS_PER_COPY = 900, 330, 70, 24, 500

Row = dict[str, Any]


def label(row: Row) -> str:
    name: str = row["name"]
    return name.replace("/", " ", 1)


def shares_of_a_copy(row: Row) -> dict[str, float]:
    times = {"ptxvm": row["seconds"], **row["peers"]}
    return {name: row["baseline_seconds"] / seconds for name, seconds in times.items()}


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def mark(name: str, x: float, y: float, length: float) -> str:
    """ptxvm is a bar that ends at x, and each peer a dot there."""
    if name == "ptxvm":
        box = f'x="{x - length:.1f}" y="{y - 7}" width="{length:.1f}" height="14"'
        return f'<rect {box} fill="{SERIES[name]}" opacity="0.35"/>'
    return f'<circle cx="{x:.1f}" cy="{y}" r="4.5" fill="{SERIES[name]}"/>'


def draw(report: Row) -> str:
    rows = report["results"]
    bottom = TOP + ROW_HEIGHT * len(rows)
    title = f"Speed as a share of a device copy, on an {report['device_name']}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 30}" '
        'font-family="sans-serif" font-size="12" role="img">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 22, title),
    ]
    for index, name in enumerate(SERIES):
        x = LEFT + 14 + 105 * index
        parts += [mark(name, x, 46, 14), text(x + 9, 50, name)]
    for percent in range(0, 101, 25):
        x = LEFT + PIXELS_PER_COPY * percent // 100
        parts.append(f'<path d="M{x} {TOP}V{bottom}" stroke="#d0d7de"/>')
        parts.append(text(x, bottom + 18, f"{percent}%", "middle"))
    for index, row in enumerate(rows):
        y = TOP + ROW_HEIGHT * index + ROW_HEIGHT // 2
        parts.append(text(LEFT - 10, y + 4, label(row), "end"))
        for name, share in shares_of_a_copy(row).items():
            parts.append(mark(name, LEFT + PIXELS_PER_COPY * share, y, PIXELS_PER_COPY * share))
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.stdout.write(draw(json.loads(Path(sys.argv[1]).read_text())))
