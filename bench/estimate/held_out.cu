// Kernels that played no part in fitting the estimate. held_out.py and searches.txt launch them.
// Whoever changes the model to suit one must move it to fitting.cu.
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREAD_Y (blockIdx.y * blockDim.y + threadIdx.y)
#define THREADS (gridDim.x * blockDim.x)

#if KERNEL_heat
// Seven points in three dimensions. Each thread marches through DEPTH planes.
__global__ void heat(const float *u, float *v, int n) {
  int x = SWAP ? THREAD_Y : THREAD, y = SWAP ? THREAD : THREAD_Y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  for (int z = max(1, blockIdx.z * DEPTH); z < min(n - 1, (blockIdx.z + 1) * DEPTH); z++) {
    int at = (z * n + y) * n + x;
    v[at] = 0.4f * u[at] +
            0.1f * (u[at - 1] + u[at + 1] + u[at - n] + u[at + n] + u[at - n * n] + u[at + n * n]);
  }
}
#endif

#if KERNEL_grey
__global__ void grey(const unsigned char *rgb, unsigned char *out, int n) {
  for (int k = 0; k < ITEMS; k++) {
    int i = THREAD * ITEMS + k;
    if (i < n) out[i] = 0.299f * rgb[3 * i] + 0.587f * rgb[3 * i + 1] + 0.114f * rgb[3 * i + 2];
  }
}
#endif

#if KERNEL_layer_norm
__device__ float block_sum(float x) {
  __shared__ float parts[32];
  for (int step = 16; step; step /= 2) x += __shfl_down_sync(~0u, x, step);
  __syncthreads();
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = x;
  __syncthreads();
  x = 0;
  for (int i = 0; i < blockDim.x / 32; i++) x += parts[i];
  return x;
}
__global__ void layer_norm(const float *x, const float *gain, float *y, int width) {
  x += blockIdx.x * width, y += blockIdx.x * width;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) sum += x[i];
  float mean = block_sum(sum) / width;
  for (int i = threadIdx.x; i < width; i += blockDim.x) squares += (x[i] - mean) * (x[i] - mean);
  float scale = rsqrtf(block_sum(squares) / width + 1e-5f);
  for (int i = threadIdx.x; i < width; i += blockDim.x) y[i] = (x[i] - mean) * scale * gain[i];
}
#endif

#if KERNEL_sparse
// Rows of 4 to 67 entries, 64 apart, with LANES threads to each.
__global__ void sparse(const int *columns, const float *values, const float *x, float *y) {
  unsigned row = THREAD / LANES, length = min(4 + (row * 2654435761u >> 26), 64);
  float sum = 0;
  for (unsigned k = THREAD % LANES; k < length; k += LANES)
    sum += values[row * 64 + k] * x[columns[row * 64 + k]];
  for (int step = LANES / 2; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step, LANES);
  if (THREAD % LANES == 0) y[row] = sum;
}
#endif

#if KERNEL_options
__device__ REAL normal(REAL d) {
  REAL k = 1 / (1 + REAL(0.2316419) * fabs(d));
  REAL tail = REAL(0.39894228) * exp(-d * d / 2) *
              (k * (REAL(0.3193815) + k * (REAL(-0.3565638) + k * (REAL(1.781478) - k))));
  return d > 0 ? 1 - tail : tail;
}
__global__ void options(const float *prices, float *calls) {
  REAL price = 5 + 25 * prices[THREAD], total = 0;
  for (int year = 1; year <= 8; year++) {
    REAL root = sqrt(REAL(year)), d = (log(price / (10 + year)) + year / REAL(20)) / (root / 3);
    total += price * normal(d) - 10 * exp(-year / REAL(50)) * normal(d - root / 3);
  }
  calls[THREAD] = total;
}
#endif

#if KERNEL_bitonic
__global__ void bitonic(const float *x, float *y) {
  __shared__ float keys[2048];
  unsigned t = threadIdx.x, count = 2 * blockDim.x;
  for (unsigned i = t; i < count; i += blockDim.x) keys[i] = x[blockIdx.x * count + i];
  for (unsigned size = 2; size <= count; size *= 2)
    for (unsigned stride = size / 2; stride; stride /= 2) {
      __syncthreads();
      unsigned at = 2 * t - (t & (stride - 1));
      float a = keys[at], b = keys[at + stride];
      if (a > b == !(t & size / 2)) keys[at] = b, keys[at + stride] = a;
    }
  __syncthreads();
  for (unsigned i = t; i < count; i += blockDim.x) y[blockIdx.x * count + i] = keys[i];
}
#endif

#if KERNEL_filter
// 33 taps. WAY 0 reads them from global memory, 1 from constant memory, and 2 stages the signal.
__constant__ float fixed_taps[33] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
__global__ void filter(const float *x, const float *taps, float *y) {
  __shared__ float near[1024 + 32];
  if (WAY == 2) {
    near[threadIdx.x] = x[THREAD];
    if (threadIdx.x < 32) near[blockDim.x + threadIdx.x] = x[THREAD + blockDim.x];
    __syncthreads();
  }
  float sum = 0;
  for (int k = 0; k < 33; k++)
    sum += (WAY == 2 ? near[threadIdx.x + k] : x[THREAD + k]) * (WAY ? fixed_taps[k] : taps[k]);
  y[THREAD] = sum;
}
#endif

#if KERNEL_nearest
// The nearest of 32 centres, in 16 dimensions.
__global__ void nearest(const float *points, const float *centres, int *labels, int n) {
  float best = 1e30f;
  for (int centre = 0; centre < 32; centre++) {
    float distance = 0;
    for (int d = 0; d < 16; d++) {
      float step = points[PLANAR ? d * n + THREAD : THREAD * 16 + d] - centres[centre * 16 + d];
      distance += step * step;
    }
    if (distance < best) best = distance, labels[THREAD] = centre;
  }
}
#endif

#if KERNEL_darts
__global__ void darts(unsigned *hits, int throws) {
  unsigned long long state = THREAD * 0x9E3779B97F4A7C15ull + 1;
  unsigned own = 0;
  for (int i = 0; i < throws; i++) {
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    float x = (state >> 40) / 16777216.f, y = (state >> 16 & 0xFFFFFF) / 16777216.f;
    if (x * x + y * y < 1) EACH_TIME ? atomicAdd(hits + THREAD % 64, 1) : own++;
  }
  atomicAdd(hits, own);
}
#endif

#if KERNEL_column_sums
__global__ void column_sums(const double *x, double *sums, int rows, int columns) {
  double sum = 0;
  for (int row = blockIdx.y; row < rows; row += gridDim.y) sum += x[row * columns + THREAD];
  atomicAdd(sums + THREAD, sum);
}
#endif

#if KERNEL_life
__global__ void life(const unsigned char *now, unsigned char *next, int n) {
  int x = THREAD, y = THREAD_Y, alive = 0;
  for (int j = -1; j <= 1; j++)
    for (int i = -1; i <= 1; i++) alive += now[(y + j + n) % n * n + (x + i + n) % n] & 1;
  next[y * n + x] = alive == 3 || (alive == 4 && now[y * n + x] & 1);
}
#endif

#if KERNEL_embed
// Copies chosen rows of a table, with a thread or a block to each.
__global__ void embed(const float *table, const int *rows, float *out, int width) {
  int token = BY_BLOCK ? blockIdx.x : THREAD;
  for (int i = BY_BLOCK ? threadIdx.x : 0; i < width; i += BY_BLOCK ? blockDim.x : 1)
    out[token * width + i] = table[rows[token] * width + i];
}
#endif

#if KERNEL_convolve
// A 3 by 3 layer on planes of 66 by 66. Each thread makes OUTPUTS channels of one pixel.
__global__ void convolve(const float *__restrict__ x, const float *__restrict__ w, float *y) {
  float sums[OUTPUTS] = {};
  int first = blockIdx.z % (64 / OUTPUTS) * OUTPUTS, image = blockIdx.z / (64 / OUTPUTS);
  for (int c = 0; c < 32; c++)
    for (int k = 0; k < 9; k++) {
      float value = x[((image * 32 + c) * 66 + THREAD_Y + k / 3) * 66 + THREAD + k % 3];
      for (int o = 0; o < OUTPUTS; o++) sums[o] += value * w[(c * 9 + k) * 64 + first + o];
    }
  for (int o = 0; o < OUTPUTS; o++)
    y[((image * 64 + first + o) * 64 + THREAD_Y) * 64 + THREAD] = fmaxf(sums[o], 0);
}
#endif

#if KERNEL_gelu
#include <cuda_fp16.h>
struct __align__(2 * WIDTH) halves {
  half at[WIDTH];
};
__global__ void gelu(const halves *x, halves *y) {
  halves all = x[THREAD];
  for (half &one : all.at) {
    float v = one;
    one = 0.5f * v * (1 + tanhf(0.79788456f * (v + 0.044715f * v * v * v)));
  }
  y[THREAD] = all;
}
#endif

#if KERNEL_staged_tensors
#include <mma.h>
// Four warps make a tile of 64 by 64, through shared memory whose rows have PAD more elements.
__global__ void staged_tensors(const half *a, const half *b, float *c, int n) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half left[64][DEPTH + PAD], right[DEPTH][64 + PAD];
  int warp = threadIdx.x / 32, row = blockIdx.y * 64, column = blockIdx.x * 64;
  fragment<accumulator, 16, 16, 16, float> sums[4];
  for (auto &sum : sums) fill_fragment(sum, 0);
  for (int start = 0; start < n; start += DEPTH) {
    for (int i = threadIdx.x * 8; i < 64 * DEPTH; i += 1024) {
      *(int4 *)&left[i / DEPTH][i % DEPTH] = *(int4 *)&a[(row + i / DEPTH) * n + start + i % DEPTH];
      *(int4 *)&right[i / 64][i % 64] = *(int4 *)&b[(start + i / 64) * n + column + i % 64];
    }
    __syncthreads();
    for (int k = 0; k < DEPTH; k += 16) {
      fragment<matrix_a, 16, 16, 16, half, row_major> x;
      fragment<matrix_b, 16, 16, 16, half, row_major> y;
      load_matrix_sync(x, &left[warp * 16][k], DEPTH + PAD);
      for (int j = 0; j < 4; j++) {
        load_matrix_sync(y, &right[k][j * 16], 64 + PAD);
        mma_sync(sums[j], x, y, sums[j]);
      }
    }
    __syncthreads();
  }
  for (int j = 0; j < 4; j++)
    store_matrix_sync(c + (row + warp * 16) * n + column + j * 16, sums[j], n, mem_row_major);
}
#endif

#if KERNEL_collatz
__global__ void collatz(int *steps) {
  int count = 0;
  for (WORD x = THREAD % 100000 + 1; x != 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
  steps[THREAD] = count;
}
#endif

#if KERNEL_relax
// One round of Floyd and Warshall's shortest paths.
__global__ void relax(float *paths, int n, int k) {
  int i = SWAP ? THREAD : THREAD_Y, j = SWAP ? THREAD_Y : THREAD;
  float through = paths[i * n + k] + paths[k * n + j];
  if (through < paths[i * n + j]) paths[i * n + j] = through;
}
#endif

#if KERNEL_tridiagonal
// A system of 64 equations for each thread.
__global__ void tridiagonal(const float *diagonal, float *x) {
  float factors[64];
  auto at = [](int i) { return INTERLEAVED ? i * THREADS + THREAD : THREAD * 64 + i; };
  float factor = 0, value = 0;
  for (int i = 0; i < 64; i++) {
    factors[i] = factor = 1 / (4 + diagonal[at(i)] - factor);
    x[at(i)] = value = (x[at(i)] - value) * factor;
  }
  for (int i = 62; i >= 0; i--) x[at(i)] = value = x[at(i)] - factors[i] * value;
}
#endif

#if KERNEL_keep_large
__global__ void keep_large(const float *x, float *kept, int *count, float least) {
  if (x[THREAD] > least) kept[atomicAdd(count, 1)] = x[THREAD];
}
#endif

#if KERNEL_rotate
__global__ void rotate(const float *image, float *out, int n, float angle) {
  float x = (int)THREAD - n / 2, y = (int)THREAD_Y - n / 2, c = __cosf(angle), s = __sinf(angle);
  float u = c * x - s * y + n / 2, v = s * x + c * y + n / 2, value = 0;
  if (u >= 0 && v >= 0 && u < n - 1 && v < n - 1) {
    const float *at = image + (int)v * n + (int)u;
    u -= (int)u, v -= (int)v;
    value = (at[0] * (1 - u) + at[1] * u) * (1 - v) + (at[n] * (1 - u) + at[n + 1] * u) * v;
  }
  out[THREAD_Y * n + THREAD] = value;
}
#endif

#if KERNEL_distances
// All pairs of points in 32 dimensions, from tiles whose rows have PAD more elements.
__global__ void distances(const float *points, float *out, int n) {
  __shared__ float a[TILE][32 + PAD], b[TILE][32 + PAD];
  for (int d = threadIdx.x; d < 32; d += TILE) {
    a[threadIdx.y][d] = points[THREAD_Y * 32 + d];
    b[threadIdx.y][d] = points[(blockIdx.x * TILE + threadIdx.y) * 32 + d];
  }
  __syncthreads();
  float sum = 0;
  for (int d = 0; d < 32; d++) sum += fabsf(a[threadIdx.y][d] - b[threadIdx.x][d]);
  out[THREAD_Y * n + THREAD] = sum;
}
#endif

#if KERNEL_dot
__global__ void dot(const float *x, const float *y, float *total, int n) {
  float sum = 0;
  constexpr int unroll = UNROLL;
#pragma unroll unroll
  for (int k = 0; k < n / THREADS; k++) sum += x[k * THREADS + THREAD] * y[k * THREADS + THREAD];
  for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
#endif

#if KERNEL_to_planes
// From pixels of 16 channels to planes, directly or through shared memory.
__global__ void to_planes(const float *x, float *y, int n) {
  extern __shared__ float tile[];
  const float *first = x + blockIdx.x * blockDim.x * 16;
  for (int i = threadIdx.x; PITCH && i < blockDim.x * 16; i += blockDim.x)
    tile[i / 16 * PITCH + i % 16] = first[i];
  __syncthreads();
  for (int c = 0; c < 16; c++)
    y[c * n + THREAD] = PITCH ? tile[threadIdx.x * PITCH + c] : first[threadIdx.x * 16 + c];
}
#endif
