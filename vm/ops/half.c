// add, sub, mul and fma on f16, bf16 and their pairs.
//
// They are computed in f32, which has over twice the precision, so that rounding a second time
// changes nothing for add, sub and mul. For fma the first rounding is to odd, to the same effect.
#include <math.h>

#include "vm/ops/float.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// a * b + c, truncated to f32 with the last bit set if anything was lost.
VM_INLINE float fused_to_odd(float a, float b, float c) {
  double product = (double)a * (double)b;
  double sum = product + (double)c;
  double c_part = sum - product;
  double sum_error = (product - (sum - c_part)) + ((double)c - c_part);
  float nearest = (float)sum;
  double error = (sum - (double)nearest) + sum_error;
  // Scaled so that the smallest error is still not zero as a float. An infinite sum gives NaN.
  float outward = (float)(error * 0x1p200) * copysignf(1, nearest);
  uint32_t truncated = f32_bits(nearest) - (outward < 0);
  return f32_from_bits(truncated | (outward < 0) | (outward > 0));
}

// The same for f16, whose products are exact in f32.
VM_INLINE float small_fused_to_odd(float a, float b, float c) {
  float product = a * b;
  float sum = product + c;
  float c_part = sum - product;
  float outward = ((product - (sum - c_part)) + (c - c_part)) * copysignf(1, sum);
  return f32_from_bits((f32_bits(sum) - (outward < 0)) | (outward < 0) | (outward > 0));
}

// The manual has fma on bf16 with .rn only, but NVIDIA's compiler takes the other roundings too. On
// a pair it ignores them. On a lone bf16 it reads the bits as f16, rounds that way to f32 and then
// to nearest, and ignores .relu.
static void fuse_as_f16(vm_lane at) {
  set_host_rounding(form_at(at).rounding);
  // Volatile keeps the arithmetic between the two changes of rounding.
  volatile float a = f16_to_f32(vm_u32(at, 0));
  volatile float fused = fmaf(a, f16_to_f32(vm_u32(at, 1)), f16_to_f32(vm_u32(at, 2)));
  set_host_rounding(PTX_ROUND_RN);
  vm_set_u32(at, 0, f16_from_f32(fused));
}

VM_SCALAR_HANDLER(directed_bf16, fuse_as_f16(at));

// A row is taken as 64 halves. For a lone f16 or bf16, every second one is junk and does no harm.
enum { HALVES = 2 * VM_WARP_LANES };

typedef uint16_t __attribute__((may_alias)) half_bits;

VM_INLINE void widen_f16(const half_bits *from, float *to) {
  for (size_t i = 0; i < HALVES; i++) to[i] = f16_to_f32(from[i]);
}

VM_INLINE void narrow_f16(const float *from, half_bits *to) {
  for (size_t i = 0; i < HALVES; i++) to[i] = (uint16_t)f16_from_f32(from[i]);
}

VM_INLINE void widen_bf16(const half_bits *from, float *to) {
  for (size_t i = 0; i < HALVES; i++) to[i] = bf16_to_f32(from[i]);
}

VM_INLINE void narrow_bf16(const float *from, half_bits *to) {
  for (size_t i = 0; i < HALVES; i++) to[i] = (uint16_t)bf16_from_f32(from[i]);
}

#if defined(__x86_64__)
VM_FAST_TARGET static void widen_f16_fast(const half_bits *from, float *to) {
  for (size_t i = 0; i < HALVES; i += 8)
    _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(from + i))));
}

VM_FAST_TARGET static void narrow_f16_fast(const float *from, half_bits *to) {
  const __m256 canonical_nan = _mm256_castsi256_ps(_mm256_set1_epi32(INT32_MAX));
  for (size_t i = 0; i < HALVES; i += 8) {
    __m256 values = _mm256_loadu_ps(from + i);
    values = _mm256_blendv_ps(values, canonical_nan, _mm256_cmp_ps(values, values, _CMP_UNORD_Q));
    _mm_storeu_si128((void *)(to + i), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
  }
}
#else
#define widen_f16_fast widen_f16
#define narrow_f16_fast narrow_f16
#endif

VM_INLINE void compute_into_first(ops_form form, float values[3][HALVES]) {
  const ptx_opcode opcode = form.opcode;
  float *a = values[0];
  const float *b = values[1];
  if (opcode == PTX_OP_ADD)
    for (size_t i = 0; i < HALVES; i++) a[i] += b[i];
  else if (opcode == PTX_OP_SUB)
    for (size_t i = 0; i < HALVES; i++) a[i] -= b[i];
  else if (opcode == PTX_OP_MUL)
    for (size_t i = 0; i < HALVES; i++) a[i] *= b[i];
  else if (ANY_F16 >> form.type & 1)
    for (size_t i = 0; i < HALVES; i++) a[i] = small_fused_to_odd(a[i], b[i], values[2][i]);
  else
    for (size_t i = 0; i < HALVES; i++) a[i] = fused_to_odd(a[i], b[i], values[2][i]);
}

// .ftz, which only f16 has: flushes what would still be subnormal when rounded to 11 bits.
VM_INLINE void flush_all(float values[HALVES]) {
  for (size_t i = 0; i < HALVES; i++)
    values[i] = choose(fabsf(values[i]) < 0x1.FFEp-15F, copysignf(0, values[i]), values[i]);
}

// .sat and .relu. Their bounds are exact, so they may come before the rounding.
VM_INLINE void clamp_all(float values[HALVES], bool saturates) {
  for (size_t i = 0; i < HALVES; i++) {
    float saturated = f32_from_bits(float_saturate(FORMAT_F32, f32_bits(values[i])));
    values[i] = choose(saturates, saturated, choose(values[i] <= 0, 0, values[i]));
  }
}

// .oob: the result is zero where a factor is the NaN with which a tensor copy pads its tile.
VM_INLINE void zero_out_of_bounds(float values[HALVES], const half_bits *factors) {
  for (size_t i = 0; i < HALVES; i++)
    values[i] = choose((factors[i] & 0x7FFF) == 0x7FF7, 0, values[i]);
}

VM_INLINE void run_warps(const vm_rows *rows, void widen(const half_bits *, float *),
                         void narrow(const float *, half_bits *)) {
  ops_form form = {.detail = rows->detail};
  for (uint32_t warps = rows->warps; warps != 0; warps &= warps - 1) {
    size_t first = (size_t)__builtin_ctz(warps) * HALVES;
    const half_bits *sources[3];
    float values[3][HALVES];
    for (unsigned i = 0; i < (form.opcode == PTX_OP_FMA ? 3U : 2U); i++) {
      sources[i] = (const half_bits *)rows->sources[i] + (first & rows->steps[i]);
      widen(sources[i], values[i]);
      if (form.flags & PTX_FLAG_FTZ) flush_all(values[i]);
    }
    compute_into_first(form, values);
    if (form.flags & PTX_FLAG_FTZ) flush_all(values[0]);
    if (form.flags & (PTX_FLAG_SAT | PTX_FLAG_RELU))
      clamp_all(values[0], form.flags & PTX_FLAG_SAT);
    for (unsigned i = 0; i < 2 && form.flags & PTX_FLAG_OOB; i++)
      zero_out_of_bounds(values[0], sources[i]);
    narrow(values[0], (half_bits *)rows->results[0] + first);
  }
}

static void f16_portable(const vm_rows *rows) { run_warps(rows, widen_f16, narrow_f16); }
static void bf16_portable(const vm_rows *rows) { run_warps(rows, widen_bf16, narrow_bf16); }
VM_FAST_TARGET static void f16_fast(const vm_rows *rows) {
  run_warps(rows, widen_f16_fast, narrow_f16_fast);
}
VM_FAST_TARGET static void bf16_fast(const vm_rows *rows) {
  run_warps(rows, widen_bf16, narrow_bf16);
}

static const vm_lane_handler any_f16 = {f16_portable, f16_fast};
static const vm_lane_handler any_bf16 = {bf16_portable, bf16_fast};

bool ops_bind_half(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  bool to_nearest = form.rounding == PTX_ROUND_NONE || form.rounding == PTX_ROUND_RN;
  if (form.type == PTX_TYPE_BF16 && !to_nearest) return bind_lanes(binding, &directed_bf16);

  bool is_f16 = form.type == PTX_TYPE_F16 || form.type == PTX_TYPE_F16X2;
  return bind_lanes(binding, is_f16 ? &any_f16 : &any_bf16);
}
