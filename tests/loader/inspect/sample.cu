// Kernels whose resources the tests know. TILE changes the first one's.
#ifndef TILE
#define TILE 64
#endif

__constant__ float weights[64];
__device__ int counter = 3;

__device__ __noinline__ float pick(float x, int n) {
  volatile float multiples[16];
  for (int i = 0; i < 16; i++) multiples[i] = x * i;
  return multiples[n & 15];
}

template <class T, int N>
__global__ void __launch_bounds__(256, 2) scale(T *data, T factor, char which) {
  __shared__ T tile[N * TILE];
  tile[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x ^ 1] * factor * weights[which] + pick(factor, which);
}
template __global__ void scale<float, 4>(float *, float, char);

struct large {
  char bytes[5000];
};
extern "C" __global__ void takes_large(const __grid_constant__ large argument, int *out) {
  *out = argument.bytes[counter];
}

extern "C" __global__ void count_up(int *out, int n) {
#pragma unroll 1
  for (int i = 0; i < n; i++) atomicAdd(out + i, i);
}

extern "C" __global__ void empty() {}
