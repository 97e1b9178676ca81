// Pieces of floating-point arithmetic that several families use.
#ifndef VM_OPS_FLOAT_H
#define VM_OPS_FLOAT_H

#include <math.h>

#include "vm/ops/float_format.h"
#include "vm/ops/ops.h"

// Sets the calling thread's rounding. A handler must end with PTX_ROUND_RN.
void set_host_rounding(ptx_rounding rounding);

// Sets an f32 result, with the canonical NaN for any other.
VM_INLINE void set_f32(vm_lane at, float value) { vm_set_u32(at, 0, f32_result(value)); }

// An f32 source, flushed under .ftz.
VM_INLINE float flushed_source(vm_lane at, unsigned source) {
  return f32_from_bits(float_flush(FORMAT_F32, vm_u32(at, source), flag_mask(at, PTX_FLAG_FTZ)));
}

// Sets an f32 result, after .ftz and .sat.
VM_INLINE void set_modified_f32(vm_lane at, float value) {
  uint32_t bits = float_flush(FORMAT_F32, f32_result(value), flag_mask(at, PTX_FLAG_FTZ));
  vm_set_u32(at, 0,
             select_bits(flag_mask(at, PTX_FLAG_SAT), float_saturate(FORMAT_F32, bits), bits));
}

// The same for a result that was rounded. `doubled` is the same operation scaled by two. It tells
// whether a tiny result reached the least normal number only through a subnormal's coarser
// rounding, in which case the GPU still flushes it.
VM_INLINE void set_rounded_f32(vm_lane at, float value, float doubled) {
  uint32_t tiny = mask_if(fabsf(doubled) < 0x1p-125F) & flag_mask(at, PTX_FLAG_FTZ);
  set_modified_f32(at, f32_from_bits(f32_bits(value) & ~(tiny >> 1)));
}

VM_INLINE uint64_t quieted(double value) {
  return f64_bits(value) | (value != value ? float_least_normal(FORMAT_F64) >> 1 : 0);
}

// Of several f64 NaNs the GPU passes on b, then c, then a. The host passes on any, so `other` is
// replaced where `preferred` is one.
VM_INLINE double yielding_to(double preferred, double other) {
  return preferred != preferred ? preferred : other;
}

// The result of f64 arithmetic on `a` and `b`. A NaN that it makes from numbers is negative on the
// GPU and on x86, and positive on other hosts.
VM_INLINE double f64_result(double result, double a, double b) {
#if defined(__x86_64__)
  (void)a, (void)b;
  return result;
#else
  bool is_made = (result != result) & (a == a) & (b == b);
  return is_made ? f64_from_bits(UINT64_C(0xFFF8000000000000)) : result;
#endif
}

VM_INLINE double sum_f64(double a, double b) { return f64_result(yielding_to(b, a) + b, a, b); }

VM_INLINE double root_f64(double a) { return f64_result(sqrt(a), a, a); }

VM_INLINE double fused_f64(double a, double b, double c) {
  double addend = yielding_to(b, c);
  return f64_result(fma(yielding_to(addend, a), b, addend), a, addend);
}

// A key that orders values of up to 32 bits as numbers, with -0 below +0.
VM_INLINE int32_t float_order(float_format format, uint32_t bits) {
  return float_magnitude(format, bits) ^ (int32_t)mask_if(bits & (uint32_t)float_sign(format));
}

// min, or with the mask `larger` max, of values of up to 32 bits. A number wins over a NaN.
VM_INLINE uint32_t float_extreme(float_format format, uint32_t a, uint32_t b, uint32_t larger) {
  uint32_t takes_a = mask_if(float_order(format, a) < float_order(format, b)) ^ larger;
  takes_a = (takes_a & ~mask_if(float_is_nan(format, a))) | mask_if(float_is_nan(format, b));
  return float_canonical(format, select_bits(takes_a, a, b));
}

#endif
