// CUDA that makes compilers use much of PTX's syntax. The tests parse it; nothing runs it.
#include <cassert>
#include <cstdio>
#include <cuda_fp16.h>

struct Pair {
  double weight;
  char tag[5];
};

struct Shape {
  __device__ virtual float area(float scale) const = 0;
};
struct Square : Shape {
  __device__ float area(float scale) const override { return scale * scale; }
};
struct Disc : Shape {
  __device__ float area(float scale) const override { return 3.14159f * scale * scale; }
};

struct __attribute__((packed)) Unaligned {
  char first;
  int *pointer;
};

__device__ int table[4] = {1, -2, 3, 4};
__device__ int *second = &table[1];
__device__ Unaligned unaligned = {'x', &table[2]};
__constant__ float weights[2][2] = {{0.5f, 1.5f}, {2.5f, -0.0f}};
__managed__ unsigned long long counter;

__device__ __noinline__ Pair swap_tag(Pair pair, short times) {
  pair.tag[times % 5] = 'y';
  return times > 0 ? swap_tag(pair, times - 1) : pair;
}

__device__ float twice(float x) { return 2 * x; }
__device__ float wave(float x) { return sinf(x) + __expf(x) / x; }
__device__ float (*const operations[])(float) = {twice, wave};

extern "C" __global__ void __launch_bounds__(256, 2) calls(float *out, Pair pair, int which) {
  Shape *shape = which ? static_cast<Shape *>(new Square) : new Disc;
  out[threadIdx.x] = operations[which & 1](shape->area(weights[which][1]));
  out[0] += float(swap_tag(pair, short(*second + *unaligned.pointer)).weight);
  assert(which < 7);
  printf("%d %f\n", which, pow(pair.weight, 2.5));
}

extern "C" __global__ void __cluster_dims__(2, 1, 1)
    warps(float4 *out, __half2 *halves, cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
  extern __shared__ float scratch[];
  float value = tex2D<float>(texture, 1, 2) + tex2DLayeredLod<float>(texture, 1, 2, 3, 4) +
                texCubemapGrad<float>(texture, 1, 2, 3, out[0], out[1]) +
                tex2Dgather<float4>(texture, 1, 2).y + surf3Dread<char>(surface, 1, 2, 3);
#pragma unroll 1
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0U, value, step);
  scratch[threadIdx.x] = value;
  atomicAdd(&counter, __syncthreads_count(value > 0) + __vaddus4(blockIdx.x, blockIdx.y));
  halves[0] = __hfma2(halves[1], h2exp(halves[2]), __float2half2_rn(scratch[3]));
  out[threadIdx.x] = __ldg(out + 64);
  surf2Dwrite(out[3], surface, 16, 2);
}
