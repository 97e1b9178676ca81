"""Triton's flash attention, from the PTX that make_attention.py keeps in attention.zip."""

import json
import random
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gpu import Case, Gpu, floats

HEADS, LENGTH, WIDTH, ROWS = 2, 512, 64, 128
KERNELS = Path(__file__).with_name("attention.zip")


def attend(ptx: str, gpu: Gpu, rng: random.Random) -> bytes:
    threads, shared = json.loads(ptx.splitlines()[0].removeprefix("//"))
    count = HEADS * LENGTH * WIDTH
    inputs = [gpu.upload(floats(rng, "f16", count, (-4, 0))) for _ in range(3)]
    out, scratch = gpu.upload(bytes(2 * count)), gpu.upload(bytes(65536))
    gpu.run(ptx, (LENGTH // ROWS, HEADS), threads, shared, *inputs, out, scratch, 0)
    return gpu.download(out, 2 * count)


def cases() -> Iterator[tuple[str, Case]]:
    with zipfile.ZipFile(KERNELS) as kernels:
        for name in kernels.namelist():
            yield f"attention_{name}", partial(attend, kernels.read(name).decode())
