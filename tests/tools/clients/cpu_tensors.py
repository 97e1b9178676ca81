"""Triton's first tutorials, on PyTorch's CPU tensors. With an argument, a mask is missing."""

import sys
import weakref

import torch
import triton
import triton.language as tl

DEVICE = triton.runtime.driver.active.get_active_torch_device()
assert triton.runtime.driver.active.utils.get_device_properties(DEVICE.index)["warpSize"] == 32


@triton.autotune([triton.Config({"B": 128}), triton.Config({"B": 256})], key=["n"])
@triton.jit
def add(x, y, out, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + i, tl.load(x + i, mask=i < n) + tl.load(y + i, mask=i < n), mask=i < n)


@triton.jit
def total(x, out, n, B: tl.constexpr):
    i = tl.arange(0, B)
    values = tl.load(x + i)  # planted
    tl.store(out, tl.sum(tl.where(i < n, values, 0)))


@triton.jit
def copy(x, out, B: tl.constexpr):
    source = tl.make_tensor_descriptor(x, [B], [1], [B])
    tl.store(out + tl.arange(0, B), source.load([0]))


def scratch(size, _alignment, _stream):
    """Its memory must outlive the kernel."""
    tensor = torch.empty(size, dtype=torch.int8, device=DEVICE)
    weakref.finalize(tensor, lambda: print(torch.equal(out[:256], x[:256])))
    return tensor


x, y = torch.rand(1000, device=DEVICE), torch.rand(1000, device=DEVICE)
out = torch.empty_like(x)
if sys.argv[1:]:
    total[(1,)](x, out, 1000, 1024)
else:
    add[lambda meta: (triton.cdiv(1000, meta["B"]),)](x, y, out, 1000)
    print(torch.equal(out, x + y))
    triton.set_allocator(scratch)
    copy[(1,)](x, out, 256)
