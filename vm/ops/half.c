// add, sub, mul and fma on f16, bf16 and their pairs.
//
// They are computed in f32, which has over twice the precision, so that rounding a second time
// changes nothing for add, sub and mul. For fma the first rounding is to odd, to the same effect.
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
  float outward = (float)(error * 0x1p200) * __builtin_copysignf(1, nearest);
  uint32_t truncated = f32_bits(nearest) - (outward < 0);
  return f32_from_bits(truncated | (outward < 0) | (outward > 0));
}

// ---- Every form, a lane at a time ----

static float operand(vm_lane at, unsigned source, unsigned shift) {
  float_format format = float_format_of(form_at(at).type);
  uint32_t bits = vm_u32(at, source) >> shift & 0xFFFF;
  return (float)float_to_double(format, float_flush(format, bits, flag_mask(at, PTX_FLAG_FTZ)));
}

// The NaN with which a tensor copy fills what is out of bounds.
static bool is_out_of_bounds(vm_lane at, unsigned source, unsigned shift) {
  return (vm_u32(at, source) >> shift & 0x7FFF) == 0x7FF7;
}

static float unrounded(vm_lane at, unsigned shift) {
  ops_form form = form_at(at);
  float a = operand(at, 0, shift);
  float b = operand(at, 1, shift);
  if (form.opcode == PTX_OP_ADD) return a + b;
  if (form.opcode == PTX_OP_SUB) return a - b;
  if (form.opcode == PTX_OP_MUL) return a * b;
  if (form.flags & PTX_FLAG_OOB &&
      (is_out_of_bounds(at, 0, shift) || is_out_of_bounds(at, 1, shift)))
    return 0;
  return fused_to_odd(a, b, operand(at, 2, shift));
}

static uint32_t any_form(vm_lane at, unsigned shift) {
  ops_form form = form_at(at);
  float_format format = float_format_of(form.type);
  double value = (double)unrounded(at, shift);
  uint32_t bits =
      (uint32_t)(form.flags & PTX_FLAG_FTZ ? float_from_double_flushed(format, value, PTX_ROUND_RN)
                                           : float_from_double(format, value, PTX_ROUND_RN));
  if (form.flags & PTX_FLAG_SAT) bits = float_saturate(format, bits);
  if (form.flags & PTX_FLAG_RELU) bits = float_relu(format, bits);
  return bits << shift;
}

// The manual has fma on bf16 with .rn only, but NVIDIA's compiler takes the other roundings too. On
// a pair it ignores them. On a lone bf16 it reads the bits as f16, rounds that way to f32 and then
// to nearest, and ignores .relu.
VM_SCALAR_HANDLER(fused_as_f16, vm_set_u32(at, 0,
                                           f32_bits(__builtin_fmaf(f16_to_f32(vm_u32(at, 0)),
                                                                   f16_to_f32(vm_u32(at, 1)),
                                                                   f16_to_f32(vm_u32(at, 2))))));
VM_SCALAR_HANDLER(
    narrowed_in_place,
    vm_set_u32(at, 0, f16_from_f32(((const float *)at.rows->results[0])[at.first + at.lane])));

static void run_directed_bf16(const vm_rows *rows) {
  set_host_rounding((ops_form){.detail = rows->detail}.rounding);
  fused_as_f16.portable(rows);
  set_host_rounding(PTX_ROUND_RN);
  narrowed_in_place.portable(rows);
}

static const vm_lane_handler directed_bf16 = {run_directed_bf16, run_directed_bf16};

VM_SCALAR_HANDLER(general_single, vm_set_u32(at, 0, any_form(at, 0)));
VM_SCALAR_HANDLER(general_pair, vm_set_u32(at, 0, any_form(at, 0) | any_form(at, 16)));

// ---- Forms without modifiers, a warp at a time ----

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

VM_INLINE void compute_into_first(ptx_opcode opcode, float values[3][HALVES]) {
  float *a = values[0];
  const float *b = values[1];
  if (opcode == PTX_OP_ADD)
    for (size_t i = 0; i < HALVES; i++) a[i] += b[i];
  else if (opcode == PTX_OP_SUB)
    for (size_t i = 0; i < HALVES; i++) a[i] -= b[i];
  else if (opcode == PTX_OP_MUL)
    for (size_t i = 0; i < HALVES; i++) a[i] *= b[i];
  else
    for (size_t i = 0; i < HALVES; i++) a[i] = fused_to_odd(a[i], b[i], values[2][i]);
}

VM_INLINE void run_warps(const vm_rows *rows, void widen(const half_bits *, float *),
                         void narrow(const float *, half_bits *)) {
  ptx_opcode opcode = (ops_form){.detail = rows->detail}.opcode;
  for (uint32_t warps = rows->warps; warps != 0; warps &= warps - 1) {
    size_t first = (size_t)__builtin_ctz(warps) * HALVES;
    float values[3][HALVES];
    for (unsigned i = 0; i < (opcode == PTX_OP_FMA ? 3U : 2U); i++)
      widen((const half_bits *)rows->sources[i] + (first & rows->steps[i]), values[i]);
    compute_into_first(opcode, values);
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

static const vm_lane_handler plain_f16 = {f16_portable, f16_fast};
static const vm_lane_handler plain_bf16 = {bf16_portable, bf16_fast};

bool ops_bind_half(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  bool to_nearest = form.rounding == PTX_ROUND_NONE || form.rounding == PTX_ROUND_RN;
  if (form.type == PTX_TYPE_BF16 && !to_nearest) return bind_lanes(binding, &directed_bf16);
  if (form.flags != 0)
    return bind_lanes(binding, ptx_type_bits(form.type) == 16 ? &general_single : &general_pair);
  bool is_f16 = form.type == PTX_TYPE_F16 || form.type == PTX_TYPE_F16X2;
  return bind_lanes(binding, is_f16 ? &plain_f16 : &plain_bf16);
}
