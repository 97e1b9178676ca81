// Small kernels, each built on one of CUDA's idioms, to show any that a tier runs unduly slowly.
// Each line is: name, seconds, threads. Arguments choose among them.
#include <chrono>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cstdio>
#include <cstring>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <curand_kernel.h>
#include <vector>
namespace cg = cooperative_groups;

enum { THREADS = 1 << 19, BLOCK = 256, ROUNDS = 8 };
struct Case {
  const char *name;
  void (*kernel)(const unsigned *, unsigned *);
};
static std::vector<Case> cases;

// The body has `i`, a random `u` and the same as an `x` in [0, 1), and returns its result.
#define IDIOM(name)                                                                                \
  __device__ __forceinline__ unsigned name##_of(const unsigned *, unsigned *, int, unsigned,       \
                                                float);                                            \
  __global__ void name(const unsigned *in, unsigned *out) {                                        \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;                                           \
    out[THREADS + i] = name##_of(in, out, i, in[i], (in[i] >> 8) / 16777216.f);                    \
  }                                                                                                \
  static const bool name##_is_listed = (cases.push_back({#name, name}), true);                     \
  __device__ __forceinline__ unsigned name##_of(const unsigned *in, unsigned *out, int i,          \
                                                unsigned u, float x)
#define REPEAT for (int r = 0; r < ROUNDS; r++)

IDIOM(tile_sum) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  REPEAT for (int d = 4; d; d /= 2) x += tile.shfl_xor(x, d);
  return x;
}
IDIOM(tile_vote) {
  auto tile = cg::tiled_partition<16>(cg::this_thread_block());
  REPEAT u += tile.ballot(u >> r & 1), tile.sync();
  return u;
}
IDIOM(warp_reduce) {
  REPEAT u += __reduce_add_sync(~0u, u) ^ __reduce_max_sync(~0u, u >> r);
  return u;
}
IDIOM(warp_match) {
  REPEAT u += __match_any_sync(~0u, u >> r & 7);
  return u;
}
IDIOM(compaction) {
  if (x > 0.5f) return 0;
  auto group = cg::coalesced_threads();
  unsigned first = group.thread_rank() == 0 ? atomicAdd(out, group.size()) : 0;
  return group.shfl(first, 0) - first < 1u << 30;
}
IDIOM(block_count) {
  REPEAT u += __syncthreads_count(u >> r & 1);
  return u;
}
IDIOM(block_scan) {
  __shared__ cub::BlockScan<unsigned, BLOCK>::TempStorage room;
  cub::BlockScan<unsigned, BLOCK>(room).InclusiveSum(u, u);
  return u;
}
IDIOM(block_sort) {
  __shared__ cub::BlockRadixSort<unsigned, BLOCK, 1>::TempStorage room;
  unsigned keys[] = {u};
  cub::BlockRadixSort<unsigned, BLOCK, 1>(room).Sort(keys, 0, 8);
  return keys[0];
}
IDIOM(volatile_tail) {
  __shared__ volatile float s[BLOCK];
  s[threadIdx.x] = x;
  for (int d = 16; d; d /= 2) {
    __syncwarp();
    if (threadIdx.x % 32 < d) s[threadIdx.x] += s[threadIdx.x + d];
  }
  return s[threadIdx.x];
}
IDIOM(scatter_add) {
  REPEAT atomicAdd((float *)out + (u >> r & 0xFFFF), x);
  return 0;
}
IDIOM(dense_add) {
  REPEAT atomicAdd((float *)out + (i + r * BLOCK) % THREADS, x);
  return 0;
}
IDIOM(shared_add) {
  __shared__ float s[BLOCK];
  s[threadIdx.x] = 0;
  __syncthreads();
  REPEAT atomicAdd(s + (u >> r) % BLOCK, 1.f);
  __syncthreads();
  return s[threadIdx.x];
}
IDIOM(global_max) {
  REPEAT atomicMax(out + r, u >> r);
  return 0;
}
IDIOM(hash_insert) {
  const unsigned key = u % (THREADS / 2) + 1;
  for (unsigned at = key * 2654435761u;; at++) {
    const unsigned was = atomicCAS(out + at % THREADS, 0, key);
    if (was == 0 || was == key) return key;
  }
}
IDIOM(half_pairs) {
  half2 h = __floats2half2_rn(x, -x);
  REPEAT h = __hmax2(__hfma2(h, h, h2exp(__hneg2(h))), h) * __float2half2_rn(0.25f);
  return __low2float(h) * 1000 + __high2float(h);
}
IDIOM(brain_floats) {
  __nv_bfloat16 b = x;
  REPEAT b = __float2bfloat16(float(b * b + b) * 0.5f);
  return float(b) * 1000;
}
IDIOM(byte_floats) {
  REPEAT x = float(__nv_fp8_e4m3(x * 1.1f + 0.1f));
  return x * 100;
}
IDIOM(byte_products) {
  REPEAT u = __dp4a(u, __byte_perm(u, i, 0x5140), u) + __vaddus4(u, i);
  return u;
}
IDIOM(long_indices) {
  size_t at = size_t(u) * 3, sum = 0;
  for (int r = 0; r < 4; r++) sum += at % (in[r] % 90 + 3), at /= in[r] % 90 + 3;
  return sum;
}
IDIOM(long_products) {
  unsigned long long v = u;
  REPEAT v = __umul64hi(v * 0x9E3779B97F4A7C15, 0xD1342543DE82EF95) + r;
  return v;
}
IDIOM(carries) {
  unsigned a = u, b = i, c = 1;
  REPEAT asm("mad.lo.cc.u32 %0, %1, %2, %0; madc.hi.cc.u32 %1, %0, %2, %1; addc.u32 %2, %2, %0;"
             : "+r"(a), "+r"(b), "+r"(c));
  return a ^ b ^ c;
}
IDIOM(bit_scans) {
  REPEAT u += __ffs(u) + __clzll(u * 77ull) + __popc(u) + __brev(u);
  return u;
}
IDIOM(double_functions) { return 100 * (exp(double(x)) + log(x + 1.) + sin(3. * x) + pow(x, 1.7)); }
IDIOM(float_functions) { return 100 * (erff(x) + powf(x, 1.7f) + atan2f(x, 0.3f) + sinf(9 * x)); }
IDIOM(roundings) {
  REPEAT x = roundf(x * 37) / 37 + fmodf(x, 0.3f) + (long long)(x * 9) * 1e-3f;
  return x;
}
IDIOM(philox) {
  curandStatePhilox4_32_10_t state;
  curand_init(7, i, 0, &state);
  const float4 n = curand_normal4(&state);
  return 100 * fabsf(n.x + n.y + n.z + n.w);
}
IDIOM(vector_gather) {
  REPEAT {
    const uint4 v = ((const uint4 *)in)[u % 4096];
    u += v.x ^ v.y ^ v.z ^ v.w;
  }
  return u;
}
__constant__ unsigned table[64] = {1, 2, 3};
IDIOM(constants) {
  REPEAT u += table[r] + table[u % 64];
  return u;
}
IDIOM(local_array) {
  unsigned counts[16] = {0};
  REPEAT counts[u >> 4 * r & 15] += r;
  return counts[i % 16];
}
__device__ unsigned fibonacci(unsigned n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
IDIOM(recursion) { return fibonacci(u % 4); }
IDIOM(many_cases) {
  REPEAT switch (u >> 29) {
  case 0: u = u * 77 + 1; break;
  case 1: u = u << 5 ^ in[r]; break;
  case 2: u = __brev(u); break;
  case 3: u = u * u + in[i]; break;
  case 4: u = ~u * 9; break;
  default: u = u * 2654435761u;
  }
  return u;
}
IDIOM(last_block) {
  __shared__ bool is_last;
  out[i + 1] = u;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicInc(out, gridDim.x) == gridDim.x - 1;
  __syncthreads();
  return is_last;
}

int main(int argc, char **argv) {
  std::vector<unsigned> words(2 * THREADS);
  for (unsigned &word : words) word = unsigned(mrand48());
  unsigned *in, *out;
  cudaMalloc(&in, THREADS * 4), cudaMalloc(&out, 2 * THREADS * 4);
  cudaMemcpy(in, words.data(), THREADS * 4, cudaMemcpyHostToDevice);
  for (const Case &c : cases) {
    bool is_wanted = argc == 1;
    for (int a = 1; a < argc; a++) is_wanted |= strcmp(argv[a], c.name) == 0;
    double best = 1e9;
    for (int round = 0; is_wanted && round < 5; round++) {
      cudaMemset(out, 0, 2 * THREADS * 4), cudaDeviceSynchronize();
      const auto start = std::chrono::steady_clock::now();
      c.kernel<<<THREADS / BLOCK, BLOCK>>>(in, out);
      if (cudaDeviceSynchronize()) return 1;
      best = std::min(
          best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    if (is_wanted) printf("%s %.6f %d\n", c.name, best, THREADS);
  }
}
