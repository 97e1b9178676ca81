// Kernels that each load one part of a GPU. rates.py launches them.
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#define THREADS (gridDim.x * blockDim.x)

__device__ unsigned scramble(unsigned x) {
  x *= 0x9E3779B1u;
  return (x ^ x >> 15) * 0x85EBCA6Bu >> 4;
}

template <int SIZE> struct __align__(SIZE) words {
  unsigned at[SIZE / 4];
  __device__ unsigned sum() const {
    unsigned all = 0;
    for (unsigned word : at) all ^= word;
    return all;
  }
};

#if KERNEL_idle
__global__ void idle(int *out, int stores) {
  if (stores) out[THREAD] = 1;
}
#endif

#if KERNEL_operate
// CHAINS independent chains of OP, an expression of x, y and z, which are of type T.
__device__ unsigned hfma2(unsigned x, unsigned y, unsigned z) {
  asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(x) : "r"(y), "r"(z));
  return x;
}
__device__ float ex2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
__device__ float through_half(float x) {
  asm("{.reg .f16 h; cvt.rn.f16.f32 h, %0; cvt.f32.f16 %0, h;}" : "+f"(x));
  return x;
}
__global__ void operate(const T *in, T *out, int rounds) {
  T values[CHAINS], y = in[threadIdx.x % 32] + 3, z = in[32] + 1000;
  for (int i = 0; i < CHAINS; i++) values[i] = y + i + threadIdx.x;
#pragma unroll 1
  for (int round = 0; round < rounds; round++)
#pragma unroll
    for (int step = 0; step < STEPS; step++)
      for (T &x : values) x = OP;
  for (T x : values) z += x;
  if (z == (T)12345) *out = z;
}
#endif

#if KERNEL_chase
// Each load's address is the one before's result.
__global__ void chase(const unsigned *in, unsigned *out, int mask, int steps) {
  __shared__ unsigned shared[32];
  shared[threadIdx.x] = in[0];
  unsigned at = 0, next = blockIdx.x * steps;
  for (int step = 0; step < steps; step++, next++) {
    const unsigned *from = in + (next * 1056 & mask) + at;
    at = LOAD;
  }
  if (at) *out = at;
}
#endif

#if KERNEL_sweep
// Each thread makes `count` accesses of BYTES. Lanes are `stride` elements apart, or at random if
// that is 0, within `mask`. MODE 0 loads through L1, 1 loads past it, and 2 stores.
__global__ void sweep(words<BYTES> *data, unsigned *out, int stride, int mask, int count) {
  unsigned sum = 0;
#pragma unroll 8
  for (unsigned i = 0; i < count; i++) {
    unsigned index = THREAD + i * (THREADS + 32);
    words<BYTES> *at = data + ((stride ? index * stride : scramble(index)) & mask);
    if (MODE == 0) sum += words<BYTES>(*at).sum();
    if (MODE == 1 && BYTES == 4) sum += __ldcg(at->at);
    if (MODE == 1 && BYTES == 16) {
      uint4 four = __ldcg((uint4 *)at);
      sum += four.x ^ four.y ^ four.z ^ four.w;
    }
    if (MODE == 2) *at = words<BYTES>{i};
  }
  if (sum == 12345) *out = sum;
}
#endif

#if KERNEL_stream
// MODE 0 reads, 1 copies and 2 writes, with UNROLL accesses in flight for each thread.
__global__ void stream(const words<BYTES> *__restrict__ in, words<BYTES> *__restrict__ out, int n) {
  for (unsigned i = blockIdx.x * blockDim.x * UNROLL + threadIdx.x; i < n; i += THREADS * UNROLL) {
    words<BYTES> held[UNROLL] = {};
    unsigned sum = 0;
    for (int k = 0; k < UNROLL && MODE != 2; k++) held[k] = in[i + k * blockDim.x];
    for (int k = 0; k < UNROLL && MODE != 0; k++) out[i + k * blockDim.x] = held[k];
    for (int k = 0; k < UNROLL && MODE == 0; k++) sum += held[k].sum();
    if (sum == 12345) out->at[0] = sum;
  }
}
#endif

#if KERNEL_banks
// Lanes are `stride` elements apart, in groups of `group` that share one.
__global__ void banks(unsigned *out, int stride, int group, int rounds) {
  __shared__ words<BYTES> shared[32768 / BYTES];
  words<BYTES> *at = shared + threadIdx.x % 32 / group * stride;
  unsigned sum = 0;
  shared[threadIdx.x] = {};
  __syncthreads();
  for (int round = 0; round < rounds; round++)
    for (int i = 0; i < 8; i++) {
      words<BYTES> *p = at + (round & 7) * 64 + i * 33;
      ACCESS;
    }
  __syncthreads();
  if (sum + shared[threadIdx.x].sum() == 12345) *out = sum;
}
#endif

#if KERNEL_contend
// One lane in `every` adds to one of `mask` + 1 counters, which are `stride` apart.
__global__ void contend(T *counters, int every, int mask, int stride, int count) {
  if (threadIdx.x % every) return;
  for (unsigned i = 0; i < count; i++) atomicAdd(counters + (INDEX & mask) * stride, (T)(i + 2));
}
#endif

#if KERNEL_constants
__constant__ float table[TABLE];
__global__ void constants(float *out, int mask, int rounds) {
  float sum = 0;
#pragma unroll 8
  for (int i = 0; i < rounds; i++) sum += table[(i * 3 + (threadIdx.x & mask)) % TABLE];
  if (sum == 12345) *out = sum;
}
#endif

#if KERNEL_locals
__global__ void locals(float *out, int mask, int rounds, int stores) {
  float stack[WORDS], sum = 0;
#pragma unroll 4
  for (int i = 0; i < WORDS; i++) stack[i] = i + threadIdx.x;
#pragma unroll 8
  for (unsigned i = 0; i < rounds; i++) {
    float *at = &stack[(i * 5 + (threadIdx.x & mask)) % WORDS];
    if (STORES) *at = i;
    if (!STORES) sum += *at;
  }
  if (sum + stack[stores] == 12345) *out = sum;
}
#endif

#if KERNEL_tensor
#define MMA(form, sums)                                                                            \
  asm volatile("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %4, %4, %4}, {%4, %4}, "          \
               "{%0, %1, %2, %3};"                                                                 \
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                        \
               : "r"(x))
__global__ void tensor(const unsigned *in, unsigned *out, int rounds) {
  unsigned x = in[threadIdx.x % 32], sums[CHAINS][4] = {};
  double wide[CHAINS][2] = {};
  for (int i = 0; i < CHAINS; i++) sums[i][0] = wide[i][0] = i;
  for (int round = 0; round < rounds; round++)
    for (int i = 0; i < CHAINS; i++) {
      if (BITS == 8) MMA("m16n8k32.row.col.s32.s8.s8.s32", sums[i]);
      if (BITS == 16) MMA("m16n8k16.row.col.f32.f16.f16.f32", sums[i]);
      if (BITS == 32) MMA("m16n8k8.row.col.f32.tf32.tf32.f32", sums[i]);
      if (BITS == 64)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%2}, "
                     "{%0, %1};"
                     : "+d"(wide[i][0]), "+d"(wide[i][1])
                     : "d"((double)x));
    }
  for (int i = 0; i < CHAINS; i++) x += sums[i][0] + wide[i][0];
  if (x == 12345) *out = x;
}
#endif

#if KERNEL_warpgroup
#define SUMS(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
__global__ void warpgroup(float *out, int rounds) {
  __shared__ __align__(1024) unsigned tile[2048];
  for (int i = threadIdx.x; i < 2048; i += blockDim.x) tile[i] = 0;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const unsigned long long at = (1ull << 62 | 64ull << 32) + __cvta_generic_to_shared(tile) / 16;
  float d[32] = {};
  for (int round = 0; round < rounds; round++) {
    asm volatile("wgmma.fence.sync.aligned;");
    for (int step = 0; step < STEPS; step++)
      asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, "
                   "%6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, "
                   "%22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, %32, %32, 1, 1, 1, 0, 0;"
                   : SUMS(0), SUMS(4), SUMS(8), SUMS(12), SUMS(16), SUMS(20), SUMS(24), SUMS(28)
                   : "l"(at));
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    for (float &sum : d) asm volatile("" : "+f"(sum));
  }
  if (d[0] == 12345) *out = d[1];
}
#endif
