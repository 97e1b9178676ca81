// Everyday kernels, good and bad, to which the estimate was fitted. fitting.py launches them.
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREAD_Y (blockIdx.y * blockDim.y + threadIdx.y)
#define THREADS (gridDim.x * blockDim.x)

__device__ float warp_sum(float x) {
  for (int step = 16; step; step /= 2) x += __shfl_xor_sync(~0u, x, step);
  return x;
}

#if KERNEL_saxpy
__global__ void saxpy(int n, float a, const float *x, float *y) {
  for (int i = THREAD; i < n; i += THREADS) y[i] += a * x[i];
}
#endif

#if KERNEL_scale
// Each thread has ITEMS elements: side by side if BLOCKED, and else a block apart.
__global__ void scale(const float *x, float *y, int n) {
  for (int k = 0; k < ITEMS; k++) {
    int i = BLOCKED ? THREAD * ITEMS + k : (blockIdx.x * ITEMS + k) * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 2 * x[i];
  }
}
#endif

#if KERNEL_flip
__global__ void flip(const float *x, float *y, int n) {
  y[THREAD * n + THREAD_Y] = x[THREAD_Y * n + THREAD];
}
#endif

#if KERNEL_transpose
__global__ void transpose(const float *x, float *y, int n) {
  __shared__ float tile[TILE][TILE + PAD];
  int column = blockIdx.x * TILE, row = blockIdx.y * TILE;
  for (int j = 0; j < TILE; j += ROWS)
    tile[threadIdx.y + j][threadIdx.x] = x[(row + threadIdx.y + j) * n + column + threadIdx.x];
  __syncthreads();
  for (int j = 0; j < TILE; j += ROWS)
    y[(column + threadIdx.y + j) * n + row + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
}
#endif

#if KERNEL_plain_product
__global__ void plain_product(const float *a, const float *b, float *c, int n) {
  int row = SWAP ? THREAD : THREAD_Y, column = SWAP ? THREAD_Y : THREAD;
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}
#endif

#if KERNEL_tiled_product
// A block is SIDE by SIDE threads, and each makes EACH by EACH results.
__global__ void tiled_product(const float *a, const float *b, float *c, int n) {
  constexpr int TILE = SIDE * EACH;
  __shared__ float left[TILE][SIDE], right[SIDE][TILE];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE, column = blockIdx.x * TILE;
  float sums[EACH][EACH] = {};
  for (int start = 0; start < n; start += SIDE) {
    for (int i = 0; i < EACH; i++) {
      left[y + i * SIDE][x] = a[(row + y + i * SIDE) * n + start + x];
      right[y][x + i * SIDE] = b[(start + y) * n + column + x + i * SIDE];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < SIDE; k++)
      for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++) sums[i][j] += left[y * EACH + i][k] * right[k][x * EACH + j];
    __syncthreads();
  }
  for (int i = 0; i < EACH; i++)
    for (int j = 0; j < EACH; j++) c[(row + y * EACH + i) * n + column + x * EACH + j] = sums[i][j];
}
#endif

#if KERNEL_tensor_product
#include <mma.h>
__global__ void tensor_product(const half *a, const half *b, float *c, int n) {
  using namespace nvcuda::wmma;
  int row = THREAD_Y * 16 * EACH, column = blockIdx.x * 16 * EACH;
  fragment<matrix_a, 16, 16, 16, half, row_major> x[EACH];
  fragment<matrix_b, 16, 16, 16, half, col_major> y[EACH];
  fragment<accumulator, 16, 16, 16, float> sums[EACH * EACH];
  for (auto &sum : sums) fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 16) {
    for (int i = 0; i < EACH; i++) {
      load_matrix_sync(x[i], a + (row + 16 * i) * n + k, n);
      load_matrix_sync(y[i], b + (column + 16 * i) * n + k, n);
    }
    for (int i = 0; i < EACH * EACH; i++) mma_sync(sums[i], x[i / EACH], y[i % EACH], sums[i]);
  }
  for (int i = 0; i < EACH * EACH; i++)
    store_matrix_sync(c + (row + i / EACH * 16) * n + column + i % EACH * 16, sums[i], n,
                      mem_row_major);
}
#endif

#if KERNEL_reduce
// WAY 0 diverges, 1 has bank conflicts, 2 has neither, and 3 shuffles.
__global__ void reduce(const float *x, float *total, int n) {
  __shared__ float part[1024];
  unsigned t = threadIdx.x;
  float sum = 0;
  for (int i = THREAD; i < n; i += THREADS) sum += x[i];
  if (WAY == 3) {
    sum = warp_sum(sum);
    if (t % 32 == 0) atomicAdd(total, sum);
    return;
  }
  part[t] = sum;
  for (unsigned s = 1; s < blockDim.x; s *= 2) {
    __syncthreads();
    unsigned half = blockDim.x / 2 >> (31 - __clz(s));
    if (WAY == 0 && t % (2 * s) == 0) part[t] += part[t + s];
    if (WAY == 1 && 2 * s * t < blockDim.x) part[2 * s * t] += part[2 * s * t + s];
    if (WAY == 2 && t < half) part[t] += part[t + half];
  }
  if (t == 0) total[blockIdx.x] = part[0];
}
#endif

#if KERNEL_blur
__global__ void blur(const float *x, float *y, int n) {
  int column = THREAD, row = THREAD_Y;
  float sum = 0;
  for (int i = -RADIUS; i <= RADIUS; i++)
    for (int j = -RADIUS; j <= RADIUS; j++)
      sum += x[min(max(row + i, 0), n - 1) * n + min(max(column + j, 0), n - 1)];
  y[row * n + column] = sum / ((2 * RADIUS + 1) * (2 * RADIUS + 1));
}
#endif

#if KERNEL_histogram
__global__ void histogram(const unsigned char *x, unsigned *bins, int n) {
  __shared__ unsigned own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = THREAD; i < n; i += THREADS) atomicAdd((SHARED ? own : bins) + x[i], 1);
  __syncthreads();
  if (SHARED) atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}
#endif

#if KERNEL_mandelbrot
__global__ void mandelbrot(int *counts, int n, int most) {
  T re = THREAD * T(3) / n - 2, im = THREAD_Y * T(3) / n - T(1.5), x = 0, y = 0;
  int count = 0;
  for (; count < most && x * x + y * y < 4; count++) {
    T next = x * x - y * y + re;
    y = 2 * x * y + im, x = next;
  }
  counts[THREAD_Y * n + THREAD] = count;
}
#endif

#if KERNEL_gravity
__global__ void gravity(const float4 *bodies, float4 *forces, int n) {
  __shared__ float4 near[1024];
  float4 own = bodies[THREAD], force = {};
  for (int start = 0; start < n; start += blockDim.x) {
    if (SHARED) __syncthreads(), near[threadIdx.x] = bodies[start + threadIdx.x], __syncthreads();
    for (int j = 0; j < blockDim.x; j++) {
      float4 other = SHARED ? near[j] : bodies[start + j];
      float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
      float square = x * x + y * y + z * z + 1e-3f;
      float inverse = SHARED ? rsqrtf(square) : 1 / sqrtf(square);
      float pull = other.w * inverse * inverse * inverse;
      force.x += x * pull, force.y += y * pull, force.z += z * pull;
    }
  }
  forces[THREAD] = force;
}
#endif

#if KERNEL_softmax
// LANES threads to a row: 1 or 32.
__global__ void softmax(const float *x, float *y, int width) {
  x += THREAD / LANES * width, y += THREAD / LANES * width;
  float sum = 0;
  for (int i = THREAD % LANES; i < width; i += LANES) sum += expf(x[i]);
  if (LANES > 1) sum = warp_sum(sum);
  for (int i = THREAD % LANES; i < width; i += LANES) y[i] = expf(x[i]) / sum;
}
#endif

#if KERNEL_gemv
__global__ void gemv(const float *a, const float *x, float *y, int n) {
  int row = THREAD / LANES;
  float sum = 0;
  for (int k = THREAD % LANES; k < n; k += LANES)
    sum += a[BY_COLUMN ? k * n + row : row * n + k] * x[k];
  y[row] = LANES > 1 ? warp_sum(sum) : sum;
}
#endif

#if KERNEL_permute
__global__ void permute(const float *x, const int *at, float *y) {
  if (SCATTER) y[at[THREAD]] = x[THREAD];
  if (!SCATTER) y[THREAD] = x[at[THREAD]];
}
#endif

#if KERNEL_particles
// Moves one of each particle's FIELDS fields.
__global__ void particles(float *all) { all[THREAD * FIELDS] += all[THREAD * FIELDS + 1]; }
#endif

#if KERNEL_sort_own
__global__ void sort_own(const float *x, float *y) {
  float own[COUNT];
#pragma unroll 1
  for (int i = 0; i < COUNT; i++) {
    float next = x[i * THREADS + THREAD];
    int at = i;
    for (; at > 0 && own[at - 1] > next; at--) own[at] = own[at - 1];
    own[at] = next;
  }
  y[THREAD] = own[COUNT / 2];
}
#endif

#if KERNEL_crowded
// Too few registers make it spill.
__global__ void __maxnreg__(REGISTERS) crowded(const float *x, float *y, int rounds) {
  float held[64];
#pragma unroll
  for (int i = 0; i < 64; i++) held[i] = x[i * THREADS + THREAD];
  for (int round = 0; round < rounds; round++)
#pragma unroll
    for (int i = 0; i < 64; i++) held[i] = held[i] * 0.5f + held[(i + 17) % 64] * 0.25f;
#pragma unroll
  for (int i = 0; i < 64; i++) y[i * THREADS + THREAD] = held[i];
}
#endif

#if KERNEL_scan
__global__ void scan(const int *x, int *y) {
  __shared__ int sums[2][1024];
  int t = threadIdx.x, from = 0;
  sums[0][t] = x[THREAD];
  for (int step = 1; step < blockDim.x; step *= 2, from ^= 1) {
    __syncthreads();
    sums[!from][t] = sums[from][t] + (t >= step ? sums[from][t - step] : 0);
  }
  y[THREAD] = sums[from][t];
}
#endif

#if KERNEL_search
__global__ void search(const int *sorted, const int *keys, int *places, int n) {
  int low = 0, key = keys[THREAD];
  for (int high = n; low < high;) {
    int middle = (low + high) / 2;
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  places[THREAD] = low;
}
#endif

#if KERNEL_waves
__global__ void waves(const T *x, T *y, int rounds) {
  T value = x[THREAD];
  for (int i = 0; i < rounds; i++) value = sin(value) + log(1 + exp(-value)) / sqrt(value + 2);
  y[THREAD] = value;
}
#endif

#if KERNEL_branches
__global__ void branches(unsigned *y, int ways, int rounds) {
  unsigned x = THREAD;
  for (int way = 0; way < ways; way++)
    if (threadIdx.x % ways == way)
      for (int i = 0; i < rounds; i++) x = (x ^ x >> 7) * 2654435761u + i % (way + 3);
  y[THREAD] = x;
}
#endif

#if KERNEL_staged
// Sums through shared memory, with STAGES - 1 copies under way.
__global__ void staged(const float4 *x, float *y, int steps) {
  __shared__ float4 stages[STAGES][256];
  float sum = 0;
  for (int step = 0; step < steps + STAGES - 1; step++) {
    unsigned to = __cvta_generic_to_shared(&stages[step % STAGES][threadIdx.x]);
    if (step < steps)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to),
                   "l"(x + step * THREADS + THREAD));
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" ::"n"(STAGES - 1) : "memory");
    __syncthreads();
    float4 four = stages[(step + 1) % STAGES][255 - threadIdx.x];
    if (step >= STAGES - 1) sum += four.x + four.y + four.z + four.w;
    __syncthreads();
  }
  y[THREAD] = sum;
}
#endif

#if KERNEL_bulk
// The same with bulk copies.
__global__ void bulk(const float4 *x, float *y, int steps) {
  __shared__ float4 stages[STAGES][256];
  __shared__ unsigned long long full[STAGES];
  unsigned barriers = __cvta_generic_to_shared(full);
  if (threadIdx.x < STAGES)
    asm volatile(
        "mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barriers + 8 * threadIdx.x));
  float sum = 0;
  for (int step = 0; step < steps + STAGES - 1; step++) {
    __syncthreads();
    if (threadIdx.x == 0 && step < steps)
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%2], 4096; cp.async.bulk.shared::"
                   "cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 4096, [%2];" ::"r"(
                       (unsigned)__cvta_generic_to_shared(stages[step % STAGES])),
                   "l"(x + step * THREADS + THREAD), "r"(barriers + step % STAGES * 8)
                   : "memory");
    int ready = step - (STAGES - 1);
    if (ready < 0) continue;
    asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1;"
                 "@!p bra again;}" ::"r"(barriers + ready % STAGES * 8),
                 "r"(ready / STAGES % 2)
                 : "memory");
    float4 four = stages[ready % STAGES][threadIdx.x];
    sum += four.x + four.y + four.z + four.w;
  }
  y[THREAD] = sum;
}
#endif
