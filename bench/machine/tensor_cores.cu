// One f16 GEMM three ways, for `ptxvm exec`. Each line is a name, GFLOP/s over the process's CPU
// time, and a digest of the result, which is the same for all three. An argument leaves out wgmma.
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <mma.h>
#include <vector>

constexpr int N = 512, DEPTH = 64; // Tiles take this much of k at a time.

__global__ void fill(half *x) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = (i * 2654435761u >> 20) / 4096.f - 0.5f;
}

// Straight from global memory, a 16 by 16 tile to a warp.
__global__ void by_wmma(const half *a, const half *b, float *c, int n) {
  using namespace nvcuda::wmma;
  int row = (blockIdx.y * 4 + threadIdx.y) * 16, column = blockIdx.x * 16;
  fragment<matrix_a, 16, 16, 16, half, row_major> x;
  fragment<matrix_b, 16, 16, 16, half, col_major> y;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 16) {
    load_matrix_sync(x, a + row * n + k, n), load_matrix_sync(y, b + column * n + k, n);
    mma_sync(sum, x, y, sum);
  }
  store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}

// Copies 64 rows to shared memory, with the 128-byte swizzle.
__device__ void stage(uint32_t tile, const half *rows, int n) {
  for (int i = threadIdx.x; i < 64 * 8; i += 128) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(tile + (i ^ i / 8 % 8) * 16),
                 "l"(rows + i / 8 * n + i % 8 * 8));
  }
}

#define SUMS(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])

__device__ void load_four(uint32_t (&r)[4], uint32_t tile, int row, int chunk) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(tile + row * 128 + (chunk ^ row % 8) * 16));
}

__device__ void step_by_mma(float (&d)[32], uint32_t a, uint32_t b, int step) {
  int lane = threadIdx.x % 32;
  uint32_t x[4], y[4];
  load_four(x, a, threadIdx.x / 32 * 16 + lane % 16, 2 * step + lane / 16);
#pragma unroll
  for (int i = 0; i < 8; i++) {
    if (i % 2 == 0) load_four(y, b, 8 * i + lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2);
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
                 "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : SUMS(4 * i)
                 : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[i % 2 * 2]),
                   "r"(y[i % 2 * 2 + 1]));
  }
}

__device__ void step_by_wgmma(float (&d)[32], uint32_t a, uint32_t b, int step) {
  const uint64_t layout = (1ull << 62 | 64ull << 32) + 2 * step;
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, "
      "%8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, "
      "%25, %26, %27, %28, %29, %30, %31}, %32, %33, 1, 1, 1, 0, 0;"
      : SUMS(0), SUMS(4), SUMS(8), SUMS(12), SUMS(16), SUMS(20), SUMS(24), SUMS(28)
      : "l"(layout + a / 16), "l"(layout + b / 16));
}

// Through shared memory, a 64 by 64 tile to a warpgroup.
template <bool WGMMA> __global__ void tiled(const half *a, const half *b, float *c, int n) {
  __shared__ __align__(1024) half tiles[2][64 * DEPTH];
  uint32_t x = __cvta_generic_to_shared(tiles[0]), y = __cvta_generic_to_shared(tiles[1]);
  float d[32] = {};
  for (int k = 0; k < n; k += DEPTH) {
    stage(x, a + blockIdx.y * 64 * n + k, n), stage(y, b + blockIdx.x * 64 * n + k, n);
    asm volatile("cp.async.wait_all; fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (WGMMA) asm volatile("wgmma.fence.sync.aligned;");
#pragma unroll
    for (int step = 0; step < DEPTH / 16; step++)
      (WGMMA ? step_by_wgmma : step_by_mma)(d, x, y, step);
    if (WGMMA) asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    for (float &sum : d) asm volatile("" : "+f"(sum));
    __syncthreads();
  }
  int row = blockIdx.y * 64 + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
#pragma unroll
  for (int i = 0; i < 32; i++)
    c[(row + (i & 2) * 4) * n + blockIdx.x * 64 + i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2] = d[i];
}

using Kernel = void(const half *, const half *, float *, int);

static void measure(const char *name, Kernel kernel, dim3 grid, dim3 block, half *a, float *c) {
  double best = 1e9, total = 0;
  cudaMemset(c, 0, N * N * sizeof *c);
  for (int round = 0; round < 3 || total < 0.5; round++) {
    clock_t start = clock();
    kernel<<<grid, block>>>(a, a, c, N);
    if (cudaDeviceSynchronize()) exit(1);
    double seconds = double(clock() - start) / CLOCKS_PER_SEC;
    best = std::min(best, seconds), total += seconds;
  }
  std::vector<uint32_t> result(N * N);
  cudaMemcpy(result.data(), c, N * N * sizeof *c, cudaMemcpyDeviceToHost);
  uint32_t digest = 0;
  for (uint32_t bits : result) digest = digest * 16777619 ^ bits;
  printf("%-6s %6.2f %08x\n", name, 2e-9 * N * N * N / best, digest);
}

int main(int count, char **) {
  half *a;
  float *c;
  cudaMalloc(&a, N * N * sizeof *a), cudaMalloc(&c, N * N * sizeof *c);
  fill<<<N * N / 256, 256>>>(a);
  measure("wmma", by_wmma, dim3(N / 16, N / 64), dim3(32, 4), a, c);
  measure("mma", tiled<false>, dim3(N / 64, N / 64), 128, a, c);
  if (count == 1) measure("wgmma", tiled<true>, dim3(N / 64, N / 64), 128, a, c);
}
