// Integer arithmetic. One plain function defines every form; the forms that compilers emit all the
// time also have vector loops.
#include "vm/ops/ops.h"

// ---- Every form, a lane at a time ----

// The part of a * b that the mode keeps, of operands `bits` wide.
static wide_int product_part(wide_int a, wide_int b, ptx_mode mode, unsigned bits) {
  wide_int product = (wide_int)((wide_uint)a * (wide_uint)b);
  return mode == PTX_MODE_HI ? product >> bits : product;
}

static wide_int product_24(ops_form form, wide_int a, wide_int b) {
  bool is_signed = type_is_signed(form.type);
  return product_part(extend((uint64_t)a, 24, is_signed), extend((uint64_t)b, 24, is_signed),
                      form.mode, 16);
}

static wide_int magnitude(wide_int value) { return value < 0 ? -value : value; }

// The exact result, before it wraps or saturates.
static wide_int exact_result(ops_form form, unsigned bits, wide_int a, wide_int b, wide_int c) {
  switch (form.opcode) {
  case PTX_OP_ADD: return a + b;
  case PTX_OP_SUB: return a - b;
  case PTX_OP_MUL:
  case PTX_OP_MAD: return (wide_int)((wide_uint)product_part(a, b, form.mode, bits) + (wide_uint)c);
  case PTX_OP_MUL24:
  case PTX_OP_MAD24: return product_24(form, a, b) + c;
  case PTX_OP_SAD: return magnitude(a - b) + c;
  case PTX_OP_DIV: return b == 0 ? -1 : a / b; // All ones for a zero divisor, as on the GPU.
  case PTX_OP_REM: return b == 0 ? -1 : a % b;
  case PTX_OP_ABS: return magnitude(a);
  case PTX_OP_MIN: return a < b ? a : b;
  default: return a > b ? a : b;
  }
}

static uint64_t finished_result(ops_form form, unsigned bits, wide_int value) {
  if (form.flags & PTX_FLAG_SAT) value = saturate(value, bits, true);
  if (form.flags & PTX_FLAG_RELU && value < 0) value = 0;
  return (uint64_t)value;
}

static void any_form(vm_lane at) {
  ops_form form = form_at(at);
  unsigned bits = ptx_type_bits(form.type);
  bool adds = form.opcode == PTX_OP_MAD || form.opcode == PTX_OP_MAD24 || form.opcode == PTX_OP_SAD;
  wide_int a = source_integer(at, 0, form.type);
  wide_int b = form.opcode == PTX_OP_ABS ? 0 : source_integer(at, 1, form.type);
  wide_int c = adds ? source_integer(at, 2, form.type) : 0;
  set_result(at, bits, finished_result(form, bits, exact_result(form, bits, a, b, c)));
}

// add, min and max on each half of a .u16x2 or .s16x2.
static uint32_t one_of_pair(vm_lane at, unsigned shift) {
  ops_form form = form_at(at);
  wide_int a = extend(vm_u32(at, 0) >> shift, 16, form.type == PTX_TYPE_S16X2);
  wide_int b = extend(vm_u32(at, 1) >> shift, 16, form.type == PTX_TYPE_S16X2);
  return (uint32_t)(finished_result(form, 16, exact_result(form, 16, a, b, 0)) & 0xFFFF) << shift;
}

VM_SCALAR_HANDLER(general, any_form(at));
VM_SCALAR_HANDLER(pair_16, vm_set_u32(at, 0, one_of_pair(at, 0) | one_of_pair(at, 16)));

// ---- Vector loops. Where only the low bits of the sources count, 32-bit loops serve 16 bits. ----

VM_INLINE int32_t value_16(vm_lane at, unsigned source) {
  uint32_t sign = mask_if(form_at(at).type == PTX_TYPE_S16) & 0x8000;
  return (int32_t)extend_32(vm_u32(at, source), 0xFFFF, sign);
}

VM_INLINE uint32_t value_24(vm_lane at, unsigned source) {
  return extend_32(vm_u32(at, source), 0xFFFFFF,
                   mask_if(form_at(at).type == PTX_TYPE_S32) & 0x800000);
}

VM_INLINE uint32_t product_16(vm_lane at) {
  return (uint32_t)value_16(at, 0) * (uint32_t)value_16(at, 1);
}

VM_INLINE uint64_t product_u32(vm_lane at) { return (uint64_t)vm_u32(at, 0) * vm_u32(at, 1); }
VM_INLINE uint64_t product_s32(vm_lane at) {
  return (uint64_t)((int64_t)vm_s32(at, 0) * vm_s32(at, 1));
}

VM_INLINE uint32_t magnitude_32(int32_t value) {
  return value < 0 ? 0U - (uint32_t)value : (uint32_t)value;
}

// A double's quotient truncates to the right integer for 32-bit operands, and it vectorises.
VM_INLINE uint32_t quotient_u32(uint32_t a, uint32_t b) {
  return (uint32_t)((double)a / (double)(b | (b == 0)));
}

VM_INLINE uint32_t quotient_s32(int32_t a, int32_t b) {
  uint32_t negative = mask_if((a ^ b) < 0);
  return (quotient_u32(magnitude_32(a), magnitude_32(b)) ^ negative) - negative;
}

VM_INLINE void set_quotient(vm_lane at, uint32_t quotient) {
  vm_set_u32(at, 0, quotient | mask_if(vm_u32(at, 1) == 0));
}

VM_INLINE void set_remainder(vm_lane at, uint32_t quotient) {
  set_quotient(at, vm_u32(at, 0) - quotient * vm_u32(at, 1));
}

// Element `index` of a register, `bits` wide, extended by its type.
VM_INLINE uint32_t dot_element(uint32_t packed, unsigned index, unsigned bits, ptx_type type) {
  uint32_t sign = mask_if(type == PTX_TYPE_S32) & 1U << (bits - 1);
  return extend_32(packed >> index * bits, (1U << bits) - 1, sign);
}

VM_INLINE uint32_t dot_term(vm_lane at, unsigned index, unsigned a_bits) {
  ops_form form = form_at(at);
  uint32_t b = vm_u32(at, 1) >> (mask_if(form.mode == PTX_MODE_HI) & 16);
  return dot_element(vm_u32(at, 0), index, a_bits, form.type) *
         dot_element(b, index, 8, form.source_type);
}

#define SMALLER(a, b) ((a) < (b) ? (a) : (b))
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

VM_VECTOR_HANDLER(add_32, vm_set_u32(at, 0, vm_u32(at, 0) + vm_u32(at, 1)));
VM_VECTOR_HANDLER(add_64, vm_set_u64(at, 0, vm_u64(at, 0) + vm_u64(at, 1)));
VM_VECTOR_HANDLER(sub_32, vm_set_u32(at, 0, vm_u32(at, 0) - vm_u32(at, 1)));
VM_VECTOR_HANDLER(sub_64, vm_set_u64(at, 0, vm_u64(at, 0) - vm_u64(at, 1)));
VM_VECTOR_HANDLER(neg_32, vm_set_u32(at, 0, 0 - vm_u32(at, 0)));
VM_VECTOR_HANDLER(neg_64, vm_set_u64(at, 0, 0 - vm_u64(at, 0)));
VM_VECTOR_HANDLER(abs_s32, vm_set_u32(at, 0, magnitude_32(vm_s32(at, 0))));
VM_VECTOR_HANDLER(mul_lo_32, vm_set_u32(at, 0, vm_u32(at, 0) * vm_u32(at, 1)));
VM_VECTOR_HANDLER(mul_lo_64, vm_set_u64(at, 0, vm_u64(at, 0) * vm_u64(at, 1)));
VM_VECTOR_HANDLER(mad_lo_32, vm_set_u32(at, 0, vm_u32(at, 0) * vm_u32(at, 1) + vm_u32(at, 2)));
VM_VECTOR_HANDLER(mad_lo_64, vm_set_u64(at, 0, vm_u64(at, 0) * vm_u64(at, 1) + vm_u64(at, 2)));
VM_VECTOR_HANDLER(mul_hi_u32, vm_set_u32(at, 0, (uint32_t)(product_u32(at) >> 32)));
VM_VECTOR_HANDLER(mul_hi_s32, vm_set_u32(at, 0, (uint32_t)(product_s32(at) >> 32)));
VM_VECTOR_HANDLER(mul_wide_16, vm_set_u32(at, 0, product_16(at)));
VM_VECTOR_HANDLER(mul_wide_u32, vm_set_u64(at, 0, product_u32(at)));
VM_VECTOR_HANDLER(mul_wide_s32, vm_set_u64(at, 0, product_s32(at)));
VM_VECTOR_HANDLER(mad_wide_16, vm_set_u32(at, 0, product_16(at) + vm_u32(at, 2)));
VM_VECTOR_HANDLER(mad_wide_u32, vm_set_u64(at, 0, product_u32(at) + vm_u64(at, 2)));
VM_VECTOR_HANDLER(mad_wide_s32, vm_set_u64(at, 0, product_s32(at) + vm_u64(at, 2)));
VM_VECTOR_HANDLER(div_u32, set_quotient(at, quotient_u32(vm_u32(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(div_s32, set_quotient(at, quotient_s32(vm_s32(at, 0), vm_s32(at, 1))));
VM_VECTOR_HANDLER(rem_u32, set_remainder(at, quotient_u32(vm_u32(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(rem_s32, set_remainder(at, quotient_s32(vm_s32(at, 0), vm_s32(at, 1))));
VM_VECTOR_HANDLER(min_16, vm_set_s32(at, 0, SMALLER(value_16(at, 0), value_16(at, 1))));
VM_VECTOR_HANDLER(max_16, vm_set_s32(at, 0, LARGER(value_16(at, 0), value_16(at, 1))));
VM_VECTOR_HANDLER(min_u32, vm_set_u32(at, 0, SMALLER(vm_u32(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(max_u32, vm_set_u32(at, 0, LARGER(vm_u32(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(min_s32, vm_set_s32(at, 0, SMALLER(vm_s32(at, 0), vm_s32(at, 1))));
VM_VECTOR_HANDLER(max_s32, vm_set_s32(at, 0, LARGER(vm_s32(at, 0), vm_s32(at, 1))));
VM_VECTOR_HANDLER(least_u64, vm_set_u64(at, 0, SMALLER(vm_u64(at, 0), vm_u64(at, 1))));
VM_VECTOR_HANDLER(most_u64, vm_set_u64(at, 0, LARGER(vm_u64(at, 0), vm_u64(at, 1))));
VM_VECTOR_HANDLER(least_s64, vm_set_s64(at, 0, SMALLER(vm_s64(at, 0), vm_s64(at, 1))));
VM_VECTOR_HANDLER(most_s64, vm_set_s64(at, 0, LARGER(vm_s64(at, 0), vm_s64(at, 1))));
VM_VECTOR_HANDLER(sad_u32, vm_set_u32(at, 0,
                                      vm_u32(at, 2) + LARGER(vm_u32(at, 0), vm_u32(at, 1)) -
                                          SMALLER(vm_u32(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(mul24_lo, vm_set_u32(at, 0, value_24(at, 0) * value_24(at, 1)));
VM_VECTOR_HANDLER(dp2a,
                  vm_set_u32(at, 0, vm_u32(at, 2) + dot_term(at, 0, 16) + dot_term(at, 1, 16)));
VM_VECTOR_HANDLER(dp4a, vm_set_u32(at, 0,
                                   vm_u32(at, 2) + dot_term(at, 0, 8) + dot_term(at, 1, 8) +
                                       dot_term(at, 2, 8) + dot_term(at, 3, 8)));

// ---- 64-bit forms that the host has only scalar instructions for ----

static void divide_64(vm_lane at) {
  uint64_t a = vm_u64(at, 0);
  uint64_t b = vm_u64(at, 1);
  uint64_t quotient = 0;
  if (b != 0 && form_at(at).type == PTX_TYPE_U64) quotient = a / b;
  if (b != 0 && form_at(at).type == PTX_TYPE_S64)
    quotient = b == UINT64_MAX ? 0 - a : (uint64_t)((int64_t)a / (int64_t)b);
  uint64_t result = form_at(at).opcode == PTX_OP_DIV ? quotient : a - quotient * b;
  vm_set_u64(at, 0, b == 0 ? UINT64_MAX : result);
}

VM_SCALAR_HANDLER(div_rem_64, divide_64(at));
VM_SCALAR_HANDLER(mul_hi_u64,
                  vm_set_u64(at, 0, (uint64_t)((wide_uint)vm_u64(at, 0) * vm_u64(at, 1) >> 64)));
VM_SCALAR_HANDLER(mul_hi_s64,
                  vm_set_s64(at, 0, (int64_t)((wide_int)vm_s64(at, 0) * vm_s64(at, 1) >> 64)));

static const ops_entry DEDICATED[] = {
    {PTX_OP_ADD, PTX_MODE_NONE, ANY_16 | ANY_32, &add_32}, // a + b
    {PTX_OP_ADD, PTX_MODE_NONE, ANY_64, &add_64},
    {PTX_OP_SUB, PTX_MODE_NONE, ANY_16 | ANY_32, &sub_32}, // a - b
    {PTX_OP_SUB, PTX_MODE_NONE, ANY_64, &sub_64},
    {PTX_OP_NEG, PTX_MODE_NONE, ANY_16 | ANY_32, &neg_32}, // -a
    {PTX_OP_NEG, PTX_MODE_NONE, ANY_64, &neg_64},
    {PTX_OP_ABS, PTX_MODE_NONE, ANY_32, &abs_s32},          // |a|
    {PTX_OP_MUL, PTX_MODE_LO, ANY_16 | ANY_32, &mul_lo_32}, // The low half of a * b
    {PTX_OP_MUL, PTX_MODE_LO, ANY_64, &mul_lo_64},
    {PTX_OP_MUL, PTX_MODE_HI, TYPE_BIT(U32), &mul_hi_u32}, // The high half of a * b
    {PTX_OP_MUL, PTX_MODE_HI, TYPE_BIT(S32), &mul_hi_s32},
    {PTX_OP_MUL, PTX_MODE_HI, TYPE_BIT(U64), &mul_hi_u64},
    {PTX_OP_MUL, PTX_MODE_HI, TYPE_BIT(S64), &mul_hi_s64},
    {PTX_OP_MUL, PTX_MODE_WIDE, ANY_16, &mul_wide_16}, // All of a * b
    {PTX_OP_MUL, PTX_MODE_WIDE, TYPE_BIT(U32), &mul_wide_u32},
    {PTX_OP_MUL, PTX_MODE_WIDE, TYPE_BIT(S32), &mul_wide_s32},
    {PTX_OP_MAD, PTX_MODE_LO, ANY_16 | ANY_32, &mad_lo_32}, // As mul, plus c
    {PTX_OP_MAD, PTX_MODE_LO, ANY_64, &mad_lo_64},
    {PTX_OP_MAD, PTX_MODE_WIDE, ANY_16, &mad_wide_16},
    {PTX_OP_MAD, PTX_MODE_WIDE, TYPE_BIT(U32), &mad_wide_u32},
    {PTX_OP_MAD, PTX_MODE_WIDE, TYPE_BIT(S32), &mad_wide_s32},
    {PTX_OP_DIV, PTX_MODE_NONE, TYPE_BIT(U32), &div_u32}, // a / b, towards zero
    {PTX_OP_DIV, PTX_MODE_NONE, TYPE_BIT(S32), &div_s32},
    {PTX_OP_DIV, PTX_MODE_NONE, ANY_64, &div_rem_64},
    {PTX_OP_REM, PTX_MODE_NONE, TYPE_BIT(U32), &rem_u32}, // a % b, with the sign of a
    {PTX_OP_REM, PTX_MODE_NONE, TYPE_BIT(S32), &rem_s32},
    {PTX_OP_REM, PTX_MODE_NONE, ANY_64, &div_rem_64},
    {PTX_OP_MIN, PTX_MODE_NONE, ANY_16, &min_16}, // The smaller of a and b
    {PTX_OP_MIN, PTX_MODE_NONE, TYPE_BIT(U32), &min_u32},
    {PTX_OP_MIN, PTX_MODE_NONE, TYPE_BIT(S32), &min_s32},
    {PTX_OP_MIN, PTX_MODE_NONE, TYPE_BIT(U64), &least_u64},
    {PTX_OP_MIN, PTX_MODE_NONE, TYPE_BIT(S64), &least_s64},
    {PTX_OP_MAX, PTX_MODE_NONE, ANY_16, &max_16}, // The larger of a and b
    {PTX_OP_MAX, PTX_MODE_NONE, TYPE_BIT(U32), &max_u32},
    {PTX_OP_MAX, PTX_MODE_NONE, TYPE_BIT(S32), &max_s32},
    {PTX_OP_MAX, PTX_MODE_NONE, TYPE_BIT(U64), &most_u64},
    {PTX_OP_MAX, PTX_MODE_NONE, TYPE_BIT(S64), &most_s64},
    {PTX_OP_MUL24, PTX_MODE_LO, ANY_32, &mul24_lo},       // a * b, of their low 24 bits
    {PTX_OP_SAD, PTX_MODE_NONE, TYPE_BIT(U32), &sad_u32}, // c + |a - b|
    {PTX_OP_DP4A, PTX_MODE_NONE, ANY_32, &dp4a}, // c + the dot product of a's and b's bytes
    {PTX_OP_DP2A, PTX_MODE_NONE, ANY_32, &dp2a}, // c + that of a's halves and two bytes of b
};

bool ops_bind_integer(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  if (form.type == PTX_TYPE_U16X2 || form.type == PTX_TYPE_S16X2)
    return bind_lanes(binding, &pair_16);
  if (form.flags & (PTX_FLAG_SAT | PTX_FLAG_RELU)) return bind_lanes(binding, &general);
  const vm_lane_handler *dedicated = ops_find(DEDICATED, COUNT_OF(DEDICATED), form);
  return bind_lanes(binding, dedicated != NULL ? dedicated : &general);
}
