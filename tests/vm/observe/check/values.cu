// Unwritten values, and the harmless things that code does with them.
#include <mma.h>

#include "twins.cuh"

// Its last element is unwritten, but in a twin with `whole`.
#define TILE(whole)                                                                                \
  __shared__ int s[64];                                                                            \
  if (T < 63 || (whole)) s[T] = m[T];                                                              \
  __syncthreads();                                                                                 \
  int x = ((volatile int *)s)[63 - T]

__device__ int unwritten() {
  int value;
  asm volatile("{ .reg .b32 never; mov.b32 %0, never; }" : "=r"(value));
  return value;
}

// The compiler cannot see through this.
__device__ int opaque(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

KERNEL(decides_branch, 1, "decides a branch") {
  TILE(!bug);
  if (x == 0) atomicAdd(m + 64, 1);
}

KERNEL(forms_address, 1, "forms an address") {
  TILE(!bug);
  m[128 + T] = m[x & 15];
}

KERNEL(through_arithmetic, 1, "through arithmetic") {
  TILE(!bug);
  m[64 + T] = x * 3 + 1;
}

KERNEL(as_a_copy, 1, "copied to global memory") {
  TILE(!bug);
  m[64 + T] = x;
}

KERNEL(as_a_widened_copy, 1, "copied to global memory") {
  __shared__ unsigned char s[64];
  if (!bug) s[T] = T;
  __syncthreads();
  ((long long *)m)[T] = ((volatile unsigned char *)s)[63 - T];
}

KERNEL(loaded_and_dropped, 1, "copied") {
  TILE(false);
  m[64 + T] = T != (bug ? 1 : 0) ? opaque(x) : 0;
}

KERNEL(masked, 1, "uninitialized-read") {
  int half = opaque(unwritten() << 16 | T);
  if ((half & (bug ? 0x1FFFF : 0xFFFF)) < 32) atomicAdd(m, 1);
}

KERNEL(shifted_out, 1, "uninitialized-read") {
  int half = opaque((unwritten() & 0xFF) | T << 8);
  m[T] = (half >> opaque(bug ? 7 : 8)) + 1;
}

KERNEL(carries_go_upwards, 1, "uninitialized-read") {
  int sum = opaque(opaque((unwritten() & 0xFF00) | T) + 1);
  m[T] = sum & (bug ? 0xFF0000 : 0xFF);
}

KERNEL(own_term_cancels, 1, "through arithmetic") {
  TILE(false);
  m[64 + T] = opaque(x + T) - (bug ? 1 : x);
}

KERNEL(written_bits_decide, 1, "decides a branch") {
  if (opaque(unwritten() | 1) != (bug ? 1 : 0)) atomicAdd(m, 1);
}

KERNEL(unwritten_register, 1, "register") { m[T] = (bug ? unwritten() : 5) + 1; }

KERNEL(unwritten_predicate, 1, "register") {
  asm volatile(
      "{ .reg .pred p, go; setp.ne.s32 go, %1, 0; and.pred p, p, go; @p st.u32 [%0], 1; }" ::"l"(m +
                                                                                                 T),
      "r"((int)bug)
      : "memory");
}

KERNEL(through_shuffle, 1, "uninitialized-read") {
  TILE(false);
  m[64 + T] = __shfl_sync(~0u, x, bug ? 0 : 1);
}

KERNEL(through_ballot, 1, "uninitialized-read") {
  TILE(false);
  m[64 + T] = (__ballot_sync(~0u, x > 0) & (bug ? 3 : 6)) + 1;
}

KERNEL(through_shared_memory, 1, "through arithmetic") {
  __shared__ int doubled[64];
  TILE(false);
  doubled[T] = 2 * x + 1;
  __syncthreads();
  m[64 + T] = doubled[T | !bug];
}

__device__ __noinline__ int second(int a, int b) { return opaque(a) * 0 + b + 1; }

KERNEL(through_call, 1, "through arithmetic") {
  TILE(false);
  m[64 + T] = bug ? second(T, x) : second(x, T);
}

KERNEL(local_array, 1, "local memory that nothing wrote") {
  int table[16];
  for (int i = 0; i < 16 - bug + m[0]; i++) table[i] = i;
  m[64 + T] = table[(T + m[1]) % 16];
}

KERNEL(unzeroed_histogram, 1, "shared memory that nothing wrote") {
  __shared__ int bins[64];
  if (T < (bug ? 3 : 4)) bins[T] = 0;
  __syncthreads();
  atomicAdd(&bins[T % 8], 1);
  __syncthreads();
  if (T < 4) m[T] = bins[T];
}

KERNEL(printed, 1, "is printed") {
  TILE(!bug);
  if (T == 0) printf("%.0d", x);
}

KERNEL(unfilled_accumulator, 1, "uninitialized-read") {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  load_matrix_sync(a, (half *)m, 16);
  load_matrix_sync(b, (half *)m, 16);
  fill_fragment(c, 0);
  if (bug) c.x[3] = __int_as_float(unwritten());
  mma_sync(c, a, b, c);
  store_matrix_sync((float *)m + 1024 + T / 32 * 256, c, 16, mem_row_major);
}

// ---- Records ----

struct __align__(8) aligned_pair {
  int key;
  char tag;
};

struct loose_pair {
  int key;
  char tag;
};

struct wide_pair {
  char tag;
  double key;
};

struct flags {
  unsigned key : 11, tag : 3;
};

template <typename Record> __device__ void copy_records(int *m, bool whole) {
  __shared__ Record s[64];
  if (whole || T != 5) {
    s[T].key = m[T];
    s[T].tag = T;
  }
  __syncthreads();
  ((Record *)m)[64 + T] = s[63 - T];
}

KERNEL(aligned_padding, 1, "copied") { copy_records<aligned_pair>(m, !bug); }
KERNEL(loose_padding, 1, "copied") { copy_records<loose_pair>(m, !bug); }
KERNEL(wide_padding, 1, "copied") { copy_records<wide_pair>(m, !bug); }
KERNEL(bit_fields, 1, "copied") { copy_records<flags>(m, !bug); }

__global__ void set_key(flags *all) { all[blockIdx.x * 64 + T].key = T; }
__global__ void use_field(const flags *all, int *m, bool tag) {
  flags own = all[blockIdx.x * 64 + T];
  if ((tag ? own.tag : own.key) == 3) atomicAdd(m, 1);
}

HOST(field_across_launches_and_a_copy, "decides a branch") {
  flags *first, *second;
  cudaMalloc(&first, 256 * sizeof(flags));
  cudaMalloc(&second, 256 * sizeof(flags));
  set_key<<<4, 64>>>(first);
  cudaMemcpy(second, first, 256 * sizeof(flags), cudaMemcpyDeviceToDevice);
  use_field<<<4, 64>>>(second, m, bug);
  cudaFree(first);
  cudaFree(second);
}
