// The .approx and .full forms. Each is the special function unit with the scaling that NVIDIA's
// compiler puts around it, so that subnormal and huge operands come out as on the GPU.
#include <math.h>

#include "vm/ops/float.h"
#include "vm/ops/special_unit.h"

static bool is_tiny(float x, bool ftz) { return !ftz && fabsf(x) < 0x1p-126F; }

// What brings a divisor to where its reciprocal is a normal number.
static float divisor_scale(float divisor, bool ftz, bool full_range) {
  if (full_range && fabsf(divisor) > 0x1p126F) return 0.25F;
  return is_tiny(divisor, ftz) ? 0x1p24F : 1;
}

static float divide(vm_lane at, bool ftz) {
  float divisor = flushed_source(at, 1);
  float scale = divisor_scale(divisor, ftz, form_at(at).flags & PTX_FLAG_FULL);
  return flushed_source(at, 0) * scale * unit_rcp(divisor * scale);
}

static float reciprocal(float x, bool ftz) {
  float scale = divisor_scale(x, ftz, !ftz);
  return scale * unit_rcp(x * scale);
}

static float power_of_two(float x, bool ftz) {
  if (ftz || !(x < -126)) return unit_ex2(x);
  float root = unit_ex2(x / 2);
  return root * root;
}

static float in_turns(float radians) {
  double turns = (double)radians * 0x1.45F306p-3;
  return f32_from_bits((uint32_t)float_from_double(FORMAT_F32, turns, PTX_ROUND_RZ));
}

static float approximate_f32(vm_lane at) {
  bool ftz = form_at(at).flags & PTX_FLAG_FTZ;
  float x = vm_f32(at, 0);
  switch (form_at(at).opcode) {
  case PTX_OP_DIV: return divide(at, ftz);
  case PTX_OP_RCP: return reciprocal(x, ftz);
  case PTX_OP_SQRT: return is_tiny(x, ftz) ? unit_sqrt(x * 0x1p24F) * 0x1p-12F : unit_sqrt(x);
  case PTX_OP_RSQRT: return is_tiny(x, ftz) ? unit_rsqrt(x * 0x1p24F) * 0x1p12F : unit_rsqrt(x);
  case PTX_OP_LG2: return is_tiny(x, ftz) ? unit_lg2(x * 0x1p24F) - 24 : unit_lg2(x);
  case PTX_OP_EX2: return power_of_two(x, ftz);
  case PTX_OP_SIN: return unit_sin(in_turns(x));
  case PTX_OP_COS: return unit_cos(in_turns(x));
  default: return unit_tanh(x);
  }
}

// Without .ftz, rsqrt.approx.f64 refines the unit's estimate with one cubic step.
static double refined_rsqrt(double x) {
  if (!(x > 0) || isinf(x)) return 1 / sqrt(x);
  bool tiny = x < 0x1p-1022;
  if (tiny) x *= 0x1p54;
  double estimate = unit_rsqrt_f64(x);
  double error = fma(x, -(estimate * estimate), 1);
  double refined = fma(fma(error, 0.375, 0.5), estimate * error, estimate);
  return tiny ? refined * 0x1p27 : refined;
}

static double approximate_f64(ops_form form, double x) {
  if (form.opcode == PTX_OP_RCP) return unit_rcp_f64(x);
  return form.flags & PTX_FLAG_FTZ ? unit_rsqrt_f64(x) : refined_rsqrt(x);
}

static uint32_t approximate_half(vm_lane at, unsigned shift) {
  ops_form form = form_at(at);
  float_format format = float_format_of(form.type);
  float x = (float)float_to_double(format, vm_u32(at, 0) >> shift & 0xFFFF);
  float y = form.opcode == PTX_OP_EX2 ? unit_ex2(x) : unit_tanh(x);
  return (uint32_t)float_from_double(format, (double)y, PTX_ROUND_RN) << shift;
}

VM_SCALAR_HANDLER(of_half, vm_set_u32(at, 0, approximate_half(at, 0)));
VM_SCALAR_HANDLER(of_pair, vm_set_u32(at, 0, approximate_half(at, 0) | approximate_half(at, 16)));
VM_SCALAR_HANDLER(of_f32, set_modified_f32(at, approximate_f32(at)));
VM_SCALAR_HANDLER(of_f64, vm_set_f64(at, 0, approximate_f64(form_at(at), vm_f64(at, 0))));

bool ops_bind_approximate(const ptx_instruction *instruction, vm_binding *binding) {
  if (instruction->type == PTX_TYPE_F64) return bind_lanes(binding, &of_f64);
  if (instruction->type == PTX_TYPE_F32) return bind_lanes(binding, &of_f32);
  return bind_lanes(binding, ptx_type_bits(instruction->type) == 16 ? &of_half : &of_pair);
}
