// Kernels that check themselves. cells[0] gets the line of a check that fails, cells[1] counts the
// threads that reach DONE, and the rest are zeros for the kernel's own use.
#pragma once

#include <cstdint>

#define TEST(name) extern "C" __global__ void name(unsigned *cells)
#define CHECK(condition) ((condition) ? 0 : atomicCAS(&cells[0], 0, __LINE__))
#define DONE() atomicAdd(&cells[1], 1)

constexpr unsigned FULL = 0xffffffff;
constexpr unsigned FIRST_FREE_CELL = 16;

__device__ inline unsigned thread_rank() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

__device__ inline unsigned block_threads() { return blockDim.x * blockDim.y * blockDim.z; }
__device__ inline unsigned lane_id() { return thread_rank() % 32; }

// A zero that no compiler can see through.
__device__ inline unsigned hidden_zero(unsigned *cells) { return ((volatile unsigned *)cells)[2]; }
