"""Flash attention in Triton, on seeded data and with fusion off. Each line is a digest of a result."""

import hashlib
import sys
from pathlib import Path

import numpy as np
import torch
import triton
import triton.language as tl

HEADS, LENGTH, WIDTH = 2, 512, 64


@triton.jit
def attention(q, k, v, out, LENGTH: tl.constexpr, WIDTH: tl.constexpr, ROWS: tl.constexpr, KEYS: tl.constexpr,
              CAUSAL: tl.constexpr, TMA: tl.constexpr, SPECIALISED: tl.constexpr):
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


def main():
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    data = np.random.RandomState(1).randint(-2048, 2048, (3, HEADS, LENGTH, WIDTH)).astype(np.float16) / np.float16(1024)
    q, k, v = (torch.from_numpy(x).cuda() for x in data)
    for name, causal, tma, specialised, warps in (("pointers", False, False, False, 4), ("pointers_causal", True, False, False, 8),
                                     ("descriptors", True, True, False, 8), ("specialised", False, True, True, 4)):
        out = torch.empty_like(q)
        kernel = attention[LENGTH // 128, HEADS](q, k, v, out, LENGTH, WIDTH, 128, 64, causal, tma, specialised,
                                                 num_warps=warps, num_stages=3, enable_fp_fusion=False)
        result = out.cpu().numpy().tobytes()
        print(name, hashlib.sha256(result).hexdigest()[:16], flush=True)
        if len(sys.argv) > 1:
            Path(sys.argv[1], name + ".ptx").write_text(kernel.asm["ptx"])
            Path(sys.argv[1], name + ".bin").write_bytes(result)
            Path(sys.argv[1], name + ".txt").write_text(repr(kernel.metadata))


main()
