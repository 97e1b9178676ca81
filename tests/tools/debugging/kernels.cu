// Kernels for the debugger's tests, which find a line by its @mark.
#include <cuda_fp16.h>

#define WIDTH 8
enum Colour { RED, GREEN };
struct Base {
  int id;
};
struct Particle : Base {
  float2 at;
  unsigned flags : 3;
  short history[3];
};
__constant__ float weights[3] = {0.5f, 1.5f, 2.5f};

__device__ __forceinline__ float squared(float v) {
  float w = v * v; // @squared
  return w;
}

__device__ float energy(const Particle &p, int scale) {
  float sum = squared(p.at.x) + p.at.y; // @energy
  return sum * scale;
}

__global__ void values(float *out, int n) {
  __shared__ float tile[4][WIDTH];
  int i = blockIdx.x * blockDim.x + threadIdx.x; // @index
  Particle p;
  p.id = i, p.at = make_float2(i, 0.25f), p.flags = 5;
  p.history[0] = -1, p.history[1] = 2, p.history[2] = 3;
  __half h = __float2half(1.5f * i);
  Colour colour = i % 2 ? GREEN : RED;
  tile[threadIdx.x / WIDTH][threadIdx.x % WIDTH] = i; // @fill
  __syncthreads();
  float e = energy(p, n);                                      // @call
  out[i] = e + __half2float(h) + tile[1][2] + weights[colour]; // @store
}

__global__ void sums(int *total, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = 0;
  for (int k = 0; k < 3; k++) // The body needs a line of its own.
    sum += i + k;             // @add
  if (threadIdx.x == 0) printf("block %d\n", blockIdx.x);
  if (threadIdx.x == 1) atomicAdd(total, blockIdx.x + 1); // @total
  out[i] = sum;                                           // @last
}

__global__ void heap(unsigned long long *out) {
  char *block = (char *)malloc(64);
  out[blockIdx.x] = (unsigned long long)block; // @allocated
}

__global__ void stops(int *out, int how) {
  __shared__ int cell;
  int t = threadIdx.x;
  if (how == 0 && t == 37) out[1 << 30] = 1;               // @wild
  if (how == 1) assert(t != 5);                            // @assert
  if (how == 2 && t == 9) __brkpt();                       // @brkpt
  if (how == 3 && t < 32) asm volatile("bar.sync 1, 64;"); // @stuck
  if (how == 4) cell = t;                                  // @race
  __syncthreads();                                         // @barrier
  out[t] = how == 4 ? cell : t;
}

template <class T, int N> __global__ void skips(T *out, int n) {
  __shared__ T rows[N][N + 1];
  T sum = 7;
  for (int k = 0; k < n; k++) {
    if (k == 1) continue;
    sum += k + 1; // @skipped
  }
  out[0] = rows[1][0] = sum;
  out[1] = rows[1][0]; // @rows
}
