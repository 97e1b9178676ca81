// The .approx and .full forms. Each is the special function unit with the scaling that NVIDIA's
// compiler puts around it, so that subnormal and huge operands come out as on the GPU.
#include "vm/ops/float.h"
#include "vm/ops/special_unit.h"

// ---- f32 ----

// `scale` where a subnormal operand is to be honoured, and otherwise 1.
VM_INLINE float if_subnormal(vm_lane at, float x, float scale) {
  return choose(unit_is_zero(x) & !flag_mask(at, PTX_FLAG_FTZ), scale, 1);
}

// With `full_range`, a huge divisor is scaled down so that its reciprocal is not flushed.
VM_INLINE float divisor_scale(vm_lane at, float divisor, bool full_range) {
  return choose(full_range & (fabsf(divisor) > 0x1p126F), 0.25F,
                if_subnormal(at, divisor, 0x1p24F));
}

VM_INLINE void divide(vm_lane at, float a, float b) {
  float scale = divisor_scale(at, b, flag_mask(at, PTX_FLAG_FULL));
  float inverse = unit_rcp(b * scale);
  set_rounded_f32(at, a * scale * inverse, 2 * (a * scale) * inverse);
}

VM_INLINE float reciprocal(vm_lane at, float x) {
  float scale = divisor_scale(at, x, !flag_mask(at, PTX_FLAG_FTZ));
  return scale * unit_rcp(x * scale);
}

VM_INLINE float lifted(vm_lane at) {
  return vm_f32(at, 0) * if_subnormal(at, vm_f32(at, 0), 0x1p24F);
}

VM_INLINE float power_of_two(vm_lane at, float x) {
  bool subnormal_result = (x < -126) & !flag_mask(at, PTX_FLAG_FTZ);
  float y = unit_ex2(choose(subnormal_result, x / 2, x));
  return y * choose(subnormal_result, y, 1);
}

VM_INLINE float logarithm(vm_lane at) {
  return unit_lg2(lifted(at)) - choose(if_subnormal(at, vm_f32(at, 0), 0) == 0, 24, 0);
}

VM_INLINE float in_turns(float radians) {
  return truncated_to_f32((double)radians * 0x1.45F306p-3);
}

VM_VECTOR_HANDLER(div_f32, divide(at, flushed_source(at, 0), flushed_source(at, 1)));
VM_VECTOR_HANDLER(rcp_f32, set_f32(at, reciprocal(at, vm_f32(at, 0))));
VM_VECTOR_HANDLER(sqrt_f32,
                  set_f32(at, unit_sqrt(lifted(at)) * if_subnormal(at, vm_f32(at, 0), 0x1p-12F)));
VM_VECTOR_HANDLER(rsqrt_f32,
                  set_f32(at, unit_rsqrt(lifted(at)) * if_subnormal(at, vm_f32(at, 0), 0x1p12F)));
VM_VECTOR_HANDLER(ex2_f32, set_f32(at, power_of_two(at, vm_f32(at, 0))));
VM_VECTOR_HANDLER(lg2_f32, set_f32(at, logarithm(at)));
VM_VECTOR_HANDLER(sin_f32, set_f32(at, unit_sin(in_turns(vm_f32(at, 0)))));
VM_VECTOR_HANDLER(cos_f32, set_f32(at, unit_cos(in_turns(vm_f32(at, 0)))));
VM_VECTOR_HANDLER(tanh_f32, set_f32(at, unit_tanh(vm_f32(at, 0))));

// ---- f64. The unit reads and writes only the upper 32 bits. ----

// The unit's rcp or rsqrt, of a significand from which an even power of two was taken.
VM_INLINE double estimate_f64(bool is_root, double operand) {
  enum {
    UPPER_BITS = 20,
    LEAST = 1 << UPPER_BITS,
    INFINITE = 0x7FF * LEAST,
    BIAS_GAP = 1023 - 127
  };
  const uint32_t upper = (uint32_t)(f64_bits(operand) >> 32);
  const uint32_t field = upper & INFINITE;
  const int32_t exponent = ((int32_t)(field >> UPPER_BITS) - 1023) & ~1;
  uint32_t bits = ((upper & INT32_MAX) - (uint32_t)(exponent + BIAS_GAP) * LEAST) << 3;
  bits =
      select_bits(mask_if(field == INFINITE), upper << 3 & INT32_MAX, bits & mask_if(field != 0));
  const float x = f32_from_bits(bits | (upper & ~(uint32_t)INT32_MAX));
  const float y = is_root ? unit_rsqrt(x) : unit_rcp(x);
  bits = ((f32_bits(y) & INT32_MAX) >> 3) + (uint32_t)(BIAS_GAP - (exponent >> is_root)) * LEAST;
  bits &= mask_if(((int32_t)bits >= LEAST) & (y != 0));
  bits = select_bits(mask_if(fabsf(y) == INFINITY), INFINITE, bits);
  bits = select_bits(mask_if(y != y), INT32_MAX, bits | (f32_bits(y) & ~(uint32_t)INT32_MAX));
  return f64_from_bits((uint64_t)bits << 32);
}

// Without .ftz, rsqrt refines the estimate with one cubic step.
static double refined_rsqrt(double x) {
  if (!(x > 0) || isinf(x)) return 1 / root_f64(x);
  bool tiny = x < 0x1p-1022;
  if (tiny) x *= 0x1p54;
  double estimate = estimate_f64(true, x);
  double error = fma(x, -(estimate * estimate), 1);
  double refined = fma(fma(error, 0.375, 0.5), estimate * error, estimate);
  return tiny ? refined * 0x1p27 : refined;
}

VM_VECTOR_HANDLER(rcp_f64, vm_set_f64(at, 0, estimate_f64(false, vm_f64(at, 0))));
VM_VECTOR_HANDLER(rsqrt_f64, vm_set_f64(at, 0, estimate_f64(true, vm_f64(at, 0))));
VM_SCALAR_HANDLER(refined_f64, vm_set_f64(at, 0, refined_rsqrt(vm_f64(at, 0))));

// ---- f16 and bf16: the f32 result, truncated ----

VM_INLINE uint32_t f16_mask(vm_lane at) { return mask_if(ANY_F16 >> form_at(at).type & 1); }

VM_INLINE float half_source(vm_lane at, unsigned shift) {
  uint32_t bits = vm_u32(at, 0) >> shift;
  return choose(f16_mask(at), f16_to_f32(bits), bf16_to_f32(bits));
}

VM_INLINE uint32_t truncated_half(vm_lane at, float value) {
  float normal = f32_from_bits(f32_result(value) & 0xFFFFE000);
  float exact = choose(fabsf(value) < 0x1p-14F, truncf(value * 0x1p24F) * 0x1p-24F, normal);
  return select_bits(f16_mask(at), f16_from_f32(exact), f32_result(value) >> 16);
}

// A lone value is a pair whose upper half is junk.
VM_INLINE void set_halves(vm_lane at, float lower, float upper) {
  vm_set_u32(at, 0, truncated_half(at, lower) | truncated_half(at, upper) << 16);
}

VM_VECTOR_HANDLER(ex2_halves,
                  set_halves(at, unit_ex2(half_source(at, 0)), unit_ex2(half_source(at, 16))));
VM_VECTOR_HANDLER(tanh_halves,
                  set_halves(at, unit_tanh(half_source(at, 0)), unit_tanh(half_source(at, 16))));

static const vm_lane_handler *const F32_HANDLERS[PTX_OP_COUNT] = {
    [PTX_OP_DIV] = &div_f32,     // a * (1 / b)
    [PTX_OP_RCP] = &rcp_f32,     // 1 / a
    [PTX_OP_SQRT] = &sqrt_f32,   // The square root of a
    [PTX_OP_RSQRT] = &rsqrt_f32, // 1 / sqrt(a)
    [PTX_OP_EX2] = &ex2_f32,     // 2^a
    [PTX_OP_LG2] = &lg2_f32,     // log2(a)
    [PTX_OP_SIN] = &sin_f32,     // sin(a), of radians
    [PTX_OP_COS] = &cos_f32,     // cos(a)
    [PTX_OP_TANH] = &tanh_f32,   // tanh(a)
};

bool ops_bind_approximate(const ptx_instruction *instruction, vm_binding *binding) {
  ptx_type type = instruction->type;
  if (type == PTX_TYPE_F64 && (instruction->modifiers->flags & PTX_FLAG_FTZ) == 0)
    return bind_lanes(binding, &refined_f64);
  if (type == PTX_TYPE_F64)
    return bind_lanes(binding, instruction->opcode == PTX_OP_RCP ? &rcp_f64 : &rsqrt_f64);
  if (type == PTX_TYPE_F32) return bind_lanes(binding, F32_HANDLERS[instruction->opcode]);
  return bind_lanes(binding, instruction->opcode == PTX_OP_EX2 ? &ex2_halves : &tanh_halves);
}
