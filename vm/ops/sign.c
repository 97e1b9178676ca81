// Floating-point instructions that never round: abs, neg, copysign, min, max and testp.
#include <math.h>

#include "vm/ops/float.h"

// Applies `function` to both halves of a register. Of a lone f16 or bf16 the upper one is junk.
#define ON_HALVES(function, format)                                                                \
  vm_set_u32(at, 0, function(at, format, 0) | function(at, format, 16) << 16)

VM_INLINE uint32_t element(vm_lane at, unsigned source, float_format format, unsigned shift) {
  uint32_t bits = vm_u32(at, source) >> shift & (uint32_t)(float_sign(format) * 2 - 1);
  return float_flush(format, bits, flag_mask(at, PTX_FLAG_FTZ));
}

// The GPU adds to zero to do abs and neg, so a NaN comes out canonical.
VM_INLINE uint32_t abs_or_neg(vm_lane at, float_format format, unsigned shift) {
  uint32_t sign = (uint32_t)float_sign(format);
  uint32_t flipped = element(at, 0, format, shift) ^ sign;
  return float_canonical(format, flipped & ~(sign & mask_if(form_at(at).opcode == PTX_OP_ABS)));
}

VM_INLINE uint32_t min_or_max(vm_lane at, float_format format, unsigned shift) {
  uint32_t a = element(at, 0, format, shift);
  uint32_t b = element(at, 1, format, shift);
  uint32_t xorsign = (uint32_t)float_sign(format) & flag_mask(at, PTX_FLAG_XORSIGN);
  uint32_t larger = mask_if(form_at(at).opcode == PTX_OP_MAX);
  uint32_t result = float_extreme(format, a & ~xorsign, b & ~xorsign, larger) | ((a ^ b) & xorsign);
  uint32_t any_nan = mask_if(float_is_nan(format, a)) | mask_if(float_is_nan(format, b));
  uint32_t forced_nan = any_nan & flag_mask(at, PTX_FLAG_NAN) & (uint32_t)float_nan(format);
  return float_canonical(format, result | forced_nan);
}

// The same for f32 without modifiers, on the host's float comparisons, which is quicker.
VM_INLINE uint32_t plain_extreme(float a, float b, bool larger) {
  float winner = choose((larger ? b > a : b < a) | (a != a), b, a);
  uint32_t tie = larger ? f32_bits(a) & f32_bits(b) : f32_bits(a) | f32_bits(b);
  return a == b ? tie : f32_result(winner);
}

// An f64 NaN keeps its sign as well as its payload.
VM_INLINE uint64_t unless_nan(double source, double result) {
  return quieted(source != source ? source : result);
}

// `tie` is what equal values give, which tells the zeros apart.
VM_INLINE uint64_t extreme_f64(double a, double b, double winner, uint64_t tie) {
  double number = a != a ? b : winner;
  return a == b ? tie : quieted(number);
}

static bool has_property(vm_lane at) {
  ops_form form = form_at(at);
  float_format format = float_format_of(form.type);
  uint64_t magnitude = source_bits(at, 0, ptx_type_bits(form.type)) & float_nan(format);
  bool subnormal = magnitude != 0 && magnitude < float_least_normal(format);
  switch (form.mode) {
  case PTX_MODE_FINITE: return magnitude < float_infinity(format);
  case PTX_MODE_INFINITE: return magnitude == float_infinity(format);
  case PTX_MODE_NUMBER: return magnitude <= float_infinity(format);
  case PTX_MODE_NOTANUMBER: return magnitude > float_infinity(format);
  case PTX_MODE_NORMAL: return magnitude < float_infinity(format) && !subnormal; // Zero counts.
  default: return subnormal;
  }
}

VM_VECTOR_HANDLER(sign_f16, ON_HALVES(abs_or_neg, FORMAT_F16));
VM_VECTOR_HANDLER(sign_bf16, ON_HALVES(abs_or_neg, FORMAT_BF16));
VM_VECTOR_HANDLER(sign_f32, vm_set_u32(at, 0, abs_or_neg(at, FORMAT_F32, 0)));
VM_VECTOR_HANDLER(abs_f64, vm_set_u64(at, 0, unless_nan(vm_f64(at, 0), fabs(vm_f64(at, 0)))));
VM_VECTOR_HANDLER(neg_f64, vm_set_u64(at, 0, unless_nan(vm_f64(at, 0), -vm_f64(at, 0))));
VM_VECTOR_HANDLER(extreme_f16, ON_HALVES(min_or_max, FORMAT_F16));
VM_VECTOR_HANDLER(extreme_bf16, ON_HALVES(min_or_max, FORMAT_BF16));
VM_VECTOR_HANDLER(extreme_f32, vm_set_u32(at, 0, min_or_max(at, FORMAT_F32, 0)));
VM_VECTOR_HANDLER(min_f32, vm_set_u32(at, 0, plain_extreme(vm_f32(at, 0), vm_f32(at, 1), false)));
VM_VECTOR_HANDLER(max_f32, vm_set_u32(at, 0, plain_extreme(vm_f32(at, 0), vm_f32(at, 1), true)));
VM_VECTOR_HANDLER(min_f64, double a = vm_f64(at, 0); double b = vm_f64(at, 1);
                  vm_set_u64(at, 0, extreme_f64(a, b, b < a ? b : a, f64_bits(a) | f64_bits(b))));
VM_VECTOR_HANDLER(max_f64, double a = vm_f64(at, 0); double b = vm_f64(at, 1);
                  vm_set_u64(at, 0, extreme_f64(a, b, b > a ? b : a, f64_bits(a) & f64_bits(b))));
VM_VECTOR_HANDLER(copysign_f32, vm_set_f32(at, 0, copysignf(vm_f32(at, 1), vm_f32(at, 0))));
VM_VECTOR_HANDLER(copysign_f64, vm_set_f64(at, 0, copysign(vm_f64(at, 1), vm_f64(at, 0))));
VM_SCALAR_HANDLER(testp, vm_set_u32(at, 0, has_property(at)));

static const ops_entry HANDLERS[] = {
    {PTX_OP_ABS, PTX_MODE_NONE, ANY_F16, &sign_f16}, // |a|
    {PTX_OP_ABS, PTX_MODE_NONE, ANY_BF16, &sign_bf16},
    {PTX_OP_ABS, PTX_MODE_NONE, TYPE_BIT(F32), &sign_f32},
    {PTX_OP_ABS, PTX_MODE_NONE, TYPE_BIT(F64), &abs_f64},
    {PTX_OP_NEG, PTX_MODE_NONE, ANY_F16, &sign_f16}, // -a
    {PTX_OP_NEG, PTX_MODE_NONE, ANY_BF16, &sign_bf16},
    {PTX_OP_NEG, PTX_MODE_NONE, TYPE_BIT(F32), &sign_f32},
    {PTX_OP_NEG, PTX_MODE_NONE, TYPE_BIT(F64), &neg_f64},
    {PTX_OP_MIN, PTX_MODE_NONE, ANY_F16, &extreme_f16}, // The smaller, where -0 < +0
    {PTX_OP_MIN, PTX_MODE_NONE, ANY_BF16, &extreme_bf16},
    {PTX_OP_MIN, PTX_MODE_NONE, TYPE_BIT(F32), &extreme_f32},
    {PTX_OP_MIN, PTX_MODE_NONE, TYPE_BIT(F64), &min_f64},
    {PTX_OP_MAX, PTX_MODE_NONE, ANY_F16, &extreme_f16}, // The larger
    {PTX_OP_MAX, PTX_MODE_NONE, ANY_BF16, &extreme_bf16},
    {PTX_OP_MAX, PTX_MODE_NONE, TYPE_BIT(F32), &extreme_f32},
    {PTX_OP_MAX, PTX_MODE_NONE, TYPE_BIT(F64), &max_f64},
    {PTX_OP_COPYSIGN, PTX_MODE_NONE, TYPE_BIT(F32), &copysign_f32}, // b with the sign of a
    {PTX_OP_COPYSIGN, PTX_MODE_NONE, TYPE_BIT(F64), &copysign_f64},
    {PTX_OP_TESTP, PTX_MODE_NONE, TYPE_BIT(F32) | TYPE_BIT(F64), &testp}, // Is a of this class?
};

bool ops_bind_sign(const ptx_instruction *instruction, vm_binding *binding) {
  if (instruction->operand_count > 3) return false; // min and max of three came after sm_90.
  ops_form form = ops_form_of(instruction);
  const vm_lane_handler *handler = ops_find(HANDLERS, COUNT_OF(HANDLERS), form);
  if (handler == &extreme_f32 && form.flags == 0)
    handler = form.opcode == PTX_OP_MIN ? &min_f32 : &max_f32;
  return bind_lanes(binding, handler);
}
