// The arithmetic of atom and red. The engine applies these in a compare-and-swap on the host.
#include "vm/ops/float.h"

// Defines a vm_atomic_function as an expression of `old`, `b` and `c`.
#define ATOMIC(name, ...)                                                                          \
  static uint64_t name(uint64_t old, uint64_t b, uint64_t c) {                                     \
    (void)old;                                                                                     \
    (void)c;                                                                                       \
    return __VA_ARGS__;                                                                            \
  }

static uint32_t sum_f32(uint32_t a, uint32_t b) {
  return f32_result(f32_from_bits(a) + f32_from_bits(b));
}

static uint32_t flushed(uint64_t bits) {
  return float_flush(FORMAT_F32, (uint32_t)bits, UINT32_MAX);
}

static uint32_t one_half(float_format format, ptx_combine combine, uint32_t a, uint32_t b) {
  if (combine != PTX_COMBINE_ADD)
    return float_extreme(format, a, b, mask_if(combine == PTX_COMBINE_MAX));
  double sum = float_to_double(format, a) + float_to_double(format, b);
  return (uint32_t)float_from_double(format, sum, PTX_ROUND_RN);
}

// A lone f16 or bf16 is a pair whose upper half is junk.
static uint32_t both_halves(float_format format, ptx_combine combine, uint64_t a, uint64_t b) {
  return one_half(format, combine, a & 0xFFFF, b & 0xFFFF) |
         one_half(format, combine, a >> 16 & 0xFFFF, b >> 16 & 0xFFFF) << 16;
}

ATOMIC(bit_and, old &b)
ATOMIC(bit_or, old | b)
ATOMIC(bit_xor, old ^ b)
ATOMIC(exchange, b)
ATOMIC(add, old + b)
ATOMIC(increment, (uint32_t)old >= (uint32_t)b ? 0 : old + 1)
ATOMIC(decrement, (uint32_t)old == 0 || (uint32_t)old > (uint32_t)b ? b : old - 1)
ATOMIC(swap_16, (uint16_t)old == (uint16_t)b ? c : old)
ATOMIC(swap_32, (uint32_t)old == (uint32_t)b ? c : old)
ATOMIC(swap_64, old == b ? c : old)
ATOMIC(least_u32, (uint32_t)old < (uint32_t)b ? old : b)
ATOMIC(least_s32, (int32_t)old < (int32_t)b ? old : b)
ATOMIC(least_u64, old < b ? old : b)
ATOMIC(least_s64, (int64_t)old < (int64_t)b ? old : b)
ATOMIC(most_u32, (uint32_t)old > (uint32_t)b ? old : b)
ATOMIC(most_s32, (int32_t)old > (int32_t)b ? old : b)
ATOMIC(most_u64, old > b ? old : b)
ATOMIC(most_s64, (int64_t)old > (int64_t)b ? old : b)
ATOMIC(add_f32, sum_f32((uint32_t)old, (uint32_t)b))
ATOMIC(add_flushed_f32, flushed(sum_f32(flushed(old), flushed(b))))
ATOMIC(add_f64, f64_bits(sum_f64(f64_from_bits(old), f64_from_bits(b))))
ATOMIC(add_global_f64, isnan(f64_from_bits(b))     ? b
                       : isnan(f64_from_bits(old)) ? old
                                                   : add_f64(old, b, c))
ATOMIC(add_f16, both_halves(FORMAT_F16, PTX_COMBINE_ADD, old, b))
ATOMIC(least_f16, both_halves(FORMAT_F16, PTX_COMBINE_MIN, old, b))
ATOMIC(most_f16, both_halves(FORMAT_F16, PTX_COMBINE_MAX, old, b))
ATOMIC(add_bf16, both_halves(FORMAT_BF16, PTX_COMBINE_ADD, old, b))
ATOMIC(least_bf16, both_halves(FORMAT_BF16, PTX_COMBINE_MIN, old, b))
ATOMIC(most_bf16, both_halves(FORMAT_BF16, PTX_COMBINE_MAX, old, b))

static const struct {
  ptx_combine combine;
  uint64_t types;
  vm_atomic_function *function;
} FUNCTIONS[] = {
    {PTX_COMBINE_AND, ANY_32 | ANY_64, bit_and}, {PTX_COMBINE_OR, ANY_32 | ANY_64, bit_or},
    {PTX_COMBINE_XOR, ANY_32 | ANY_64, bit_xor}, {PTX_COMBINE_EXCH, ANY_32 | ANY_64, exchange},
    {PTX_COMBINE_INC, ANY_32, increment}, // Counts up to b, then starts again at 0
    {PTX_COMBINE_DEC, ANY_32, decrement}, // Counts down to 0, then starts again at b
    {PTX_COMBINE_CAS, ANY_16, swap_16},   // c, if the old value equals b
    {PTX_COMBINE_CAS, ANY_32, swap_32},          {PTX_COMBINE_CAS, ANY_64, swap_64},
    {PTX_COMBINE_ADD, ANY_32 | ANY_64, add},     {PTX_COMBINE_ADD, ANY_F16, add_f16},
    {PTX_COMBINE_ADD, ANY_BF16, add_bf16},       {PTX_COMBINE_ADD, TYPE_BIT(F32), add_f32},
    {PTX_COMBINE_ADD, TYPE_BIT(F64), add_f64},   {PTX_COMBINE_MIN, TYPE_BIT(U32), least_u32},
    {PTX_COMBINE_MIN, TYPE_BIT(S32), least_s32}, {PTX_COMBINE_MIN, TYPE_BIT(U64), least_u64},
    {PTX_COMBINE_MIN, TYPE_BIT(S64), least_s64}, {PTX_COMBINE_MIN, ANY_F16, least_f16},
    {PTX_COMBINE_MIN, ANY_BF16, least_bf16},     {PTX_COMBINE_MAX, TYPE_BIT(U32), most_u32},
    {PTX_COMBINE_MAX, TYPE_BIT(S32), most_s32},  {PTX_COMBINE_MAX, TYPE_BIT(U64), most_u64},
    {PTX_COMBINE_MAX, TYPE_BIT(S64), most_s64},  {PTX_COMBINE_MAX, ANY_F16, most_f16},
    {PTX_COMBINE_MAX, ANY_BF16, most_bf16},
};

static vm_atomic_function *find_function(ops_form form) {
  for (size_t i = 0; i < COUNT_OF(FUNCTIONS); i++) {
    if (FUNCTIONS[i].combine == form.combine && (FUNCTIONS[i].types >> form.type & 1))
      return FUNCTIONS[i].function;
  }
  return NULL;
}

vm_atomic_function *vm_ops_atomic(const ptx_instruction *instruction, bool in_shared_memory) {
  vm_atomic_function *function = find_function(ops_form_of(instruction));
  if (in_shared_memory) return function;
  // The adder in front of global memory flushes f32 subnormals, and passes f64 NaNs on untouched.
  return function == add_f32 ? add_flushed_f32 : function == add_f64 ? add_global_f64 : function;
}

vm_atomic_function *vm_ops_reduction(ptx_combine combine, ptx_type type, bool flushes) {
  vm_atomic_function *function =
      find_function((ops_form){.type = type, .combine = (uint8_t)combine});
  if (function == add_f32 && flushes) return add_flushed_f32;
  return function == add_f64 ? add_global_f64 : function;
}
