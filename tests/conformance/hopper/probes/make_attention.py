"""Writes attention.zip: Triton's PTX for flash attention, with fusion off.

Run it under `ptxvm exec`.
Releases of Triton add in different orders, so the probes replay one release's PTX.
"""

import json
import os
import zipfile
from pathlib import Path

import triton
import triton.language as tl
from attention import LENGTH, ROWS, WIDTH
from gpu import Gpu

# Whether each is causal, uses TMA, and has specialised warps; and its warps.
VARIANTS = {
    "pointers": (False, False, False, 4),
    "pointers_causal": (True, False, False, 8),
    "descriptors": (True, True, False, 8),
    "specialised": (False, True, True, 4),
}


@triton.jit
def attention(
    q,
    k,
    v,
    out,
    LENGTH: tl.constexpr,
    WIDTH: tl.constexpr,
    ROWS: tl.constexpr,
    KEYS: tl.constexpr,
    CAUSAL: tl.constexpr,
    TMA: tl.constexpr,
    SPECIALISED: tl.constexpr,
):
    first, head = tl.program_id(0) * ROWS, tl.program_id(1) * LENGTH * WIDTH
    rows, keys, channels = first + tl.arange(0, ROWS), tl.arange(0, KEYS), tl.arange(0, WIDTH)
    if TMA:
        q_map = tl.make_tensor_descriptor(q + head, [LENGTH, WIDTH], [WIDTH, 1], [ROWS, WIDTH])
        k_map = tl.make_tensor_descriptor(k + head, [LENGTH, WIDTH], [WIDTH, 1], [KEYS, WIDTH])
        v_map = tl.make_tensor_descriptor(v + head, [LENGTH, WIDTH], [WIDTH, 1], [KEYS, WIDTH])
        out_map = tl.make_tensor_descriptor(out + head, [LENGTH, WIDTH], [WIDTH, 1], [ROWS, WIDTH])
        queries = q_map.load([first, 0])
    else:
        queries = tl.load(q + head + rows[:, None] * WIDTH + channels)
    most = tl.full([ROWS], -float("inf"), tl.float32)
    total = tl.zeros([ROWS], tl.float32)
    sums = tl.zeros([ROWS, WIDTH], tl.float32)
    for start in tl.range(0, first + ROWS if CAUSAL else LENGTH, KEYS, warp_specialize=SPECIALISED):
        if TMA:
            some_keys, values = k_map.load([start, 0]), v_map.load([start, 0])
        else:
            places = head + (start + keys)[:, None] * WIDTH + channels
            some_keys, values = tl.load(k + places), tl.load(v + places)
        scores = tl.dot(queries, some_keys.T) * 0.18
        if CAUSAL:
            scores = tl.where(rows[:, None] >= start + keys, scores, -1e6)
        new_most = tl.maximum(most, tl.max(scores, 1))
        weights, fading = tl.exp2(scores - new_most[:, None]), tl.exp2(most - new_most)
        total = total * fading + tl.sum(weights, 1)
        sums = tl.dot(weights.to(values.dtype), values, sums * fading[:, None])
        most = new_most
    result = (sums / total[:, None]).to(out.dtype.element_ty)
    if TMA:
        out_map.store([first, 0], result)
    else:
        tl.store(out + head + rows[:, None] * WIDTH + channels, result)


class Tensor:
    """The little that Triton asks of one."""

    dtype = tl.float16

    def data_ptr(self) -> int:
        return 0


def main() -> None:
    Gpu("libcuda.so.1")
    os.environ["TRITON_DISABLE_LINE_INFO"] = "1"
    with zipfile.ZipFile(Path(__file__).with_name("attention.zip"), "w", zipfile.ZIP_LZMA) as out:
        for name, (*choices, warps) in VARIANTS.items():
            arguments = (*[Tensor()] * 4, LENGTH, WIDTH, ROWS, 64, *choices)
            options = {
                "num_warps": warps,
                "num_stages": 3,
                "enable_fp_fusion": False,
                "ptx_version": 87,
            }
            kernel = attention.warmup(*arguments, grid=(1,), **options)
            shape = [32 * kernel.metadata.num_warps, kernel.metadata.shared]
            out.writestr(name, f"// {json.dumps(shape)}\n{kernel.asm['ptx']}")


if __name__ == "__main__":
    main()
