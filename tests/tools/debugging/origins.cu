// Kernels for --explain and --first-nan.
#include <cuda_fp16.h>
#include <math.h>
__global__ void transpose(const float *in, float *out, float scale) {
  __shared__ float tile[8][8];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 8 + threadIdx.x] + 1;
  __syncthreads();
  if (threadIdx.y < 7) out[threadIdx.y * 8 + threadIdx.x] = scale * tile[threadIdx.x][threadIdx.y];
}

__global__ void dot(const float *in, float *out, int n) {
  float sum = 0;
  for (int i = blockIdx.x * 32 + threadIdx.x; i < n; i += gridDim.x * 32) sum += in[i] * in[i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x == 0) atomicAdd(out, sum);
}

__global__ void harmless(const float *in, float *out, int *flags) {
  float x = in[threadIdx.x];
  out[threadIdx.x] = tanhf(x) + 1 / (1 + expf(x));
  out[32 + threadIdx.x] = (x > 1 ? -INFINITY : x) + in[0];
  out[64 + threadIdx.x] = x > 0 ? logf(x) : -INFINITY;
  flags[threadIdx.x] = threadIdx.x - 5;
}

__global__ void harmful(const float *in, float *out, int how) {
  __shared__ __half halves[32];
  float x = in[threadIdx.x];
  if (how == 0) out[threadIdx.x] = logf(x);
  if (how == 1) out[threadIdx.x] = __shfl_xor_sync(~0u, sqrtf(x - 0.5f), 1) + 1;
  if (how == 2) halves[threadIdx.x] = __float2half(x * 1000);
  __syncthreads();
  if (how == 2) ((__half *)out)[threadIdx.x] = halves[31 - threadIdx.x];
  if (how == 3) atomicAdd(out, x * 3e36f);
}
