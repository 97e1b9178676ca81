// The binary floating-point formats, from fp8 to f64: their fields, and exact conversions.
#ifndef VM_OPS_FLOAT_FORMAT_H
#define VM_OPS_FLOAT_FORMAT_H

#include <string.h>

#include "vm/ops/ops.h"

typedef struct {
  uint8_t exponent_bits;
  uint8_t fraction_bits;
  bool lacks_infinity; // e4m3: the top exponent holds numbers too, and only all ones is NaN.
} float_format;

#define FORMAT_E4M3 ((float_format){4, 3, true})
#define FORMAT_E5M2 ((float_format){5, 2, false})
#define FORMAT_F16 ((float_format){5, 10, false})
#define FORMAT_BF16 ((float_format){8, 7, false})
#define FORMAT_F32 ((float_format){8, 23, false})
#define FORMAT_F64 ((float_format){11, 52, false})

// The format of one element of a type. That of tf32 has its 19 bits, without the padding below.
float_format float_format_of(ptx_type type);

// The bits that one element takes in a register; 0 for a type that sm_90 cannot compute with.
unsigned float_element_bits(ptx_type type);

// ---- Bit patterns ----

VM_INLINE uint64_t float_sign(float_format format) {
  return UINT64_C(1) << (format.exponent_bits + format.fraction_bits);
}
VM_INLINE uint64_t float_least_normal(float_format format) {
  return UINT64_C(1) << format.fraction_bits;
}
// The NaN that the GPU's arithmetic gives in every format but f64.
VM_INLINE uint64_t float_nan(float_format format) { return float_sign(format) - 1; }
VM_INLINE uint64_t float_infinity(float_format format) {
  return format.lacks_infinity ? float_nan(format)
                               : float_sign(format) - float_least_normal(format);
}
VM_INLINE int float_bias(float_format format) { return (1 << (format.exponent_bits - 1)) - 1; }
VM_INLINE uint64_t float_one(float_format format) {
  return (uint64_t)float_bias(format) << format.fraction_bits;
}

VM_INLINE uint32_t f32_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}
VM_INLINE float f32_from_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}
VM_INLINE uint64_t f64_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}
VM_INLINE double f64_from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// ---- Any format, a value at a time ----

// Exact. A NaN keeps its sign and payload.
double float_to_double(float_format format, uint64_t bits);

// Rounds magnitude * 2^exponent once. PTX_ROUND_NONE is to nearest.
uint64_t float_encode(float_format format, bool negative, uint64_t magnitude, int exponent,
                      ptx_rounding rounding);

// Rounds once. Any NaN becomes float_nan.
uint64_t float_from_double(float_format format, double value, ptx_rounding rounding);

// As float_from_double under .ftz. The GPU flushes what would round to less than the least normal
// number if exponents had no lower limit.
uint64_t float_from_double_flushed(float_format format, double value, ptx_rounding rounding);

// ---- Formats of up to 32 bits, without branches, for vector loops. No bits lie above them. ----

VM_INLINE int32_t float_magnitude(float_format format, uint32_t bits) {
  return (int32_t)(bits & (uint32_t)float_nan(format));
}

VM_INLINE bool float_is_nan(float_format format, uint32_t bits) {
  return float_magnitude(format, bits) > (int32_t)float_infinity(format);
}

VM_INLINE uint32_t float_canonical(float_format format, uint32_t bits) {
  return float_is_nan(format, bits) ? (uint32_t)float_nan(format) : bits;
}

// .ftz, where the mask `enabled` is all ones: a subnormal becomes a zero of its sign.
VM_INLINE uint32_t float_flush(float_format format, uint32_t bits, uint32_t enabled) {
  int32_t least = (int32_t)((uint32_t)float_least_normal(format) & enabled);
  return float_magnitude(format, bits) < least ? bits & (uint32_t)float_sign(format) : bits;
}

// .sat: clamps to [+0, 1], and turns NaN into +0.
VM_INLINE uint32_t float_saturate(float_format format, uint32_t bits) {
  uint32_t one = (uint32_t)float_one(format);
  return bits > (uint32_t)float_infinity(format) ? 0 : bits < one ? bits : one;
}

VM_INLINE uint32_t f32_result(float value) { return value != value ? INT32_MAX : f32_bits(value); }

// For vector loops, in which `?:` on floats tends to become a branch.
VM_INLINE float choose(bool condition, float chosen, float otherwise) {
  return f32_from_bits(select_bits(mask_if(condition), f32_bits(chosen), f32_bits(otherwise)));
}

// For an exponent from -126 to 127. -127 gives zero.
VM_INLINE float f32_power_of_two(int32_t exponent) {
  return f32_from_bits((uint32_t)(exponent + 127) << 23);
}

VM_INLINE int32_t f32_exponent(float x) { return (int32_t)(f32_bits(x) >> 23 & 255) - 127; }

// From f16 or fp8. Bits above the format are ignored.
VM_INLINE float float_widen(float_format format, uint32_t bits) {
  int32_t magnitude = float_magnitude(format, bits);
  uint32_t shifted = (uint32_t)magnitude << (23 - format.fraction_bits);
  uint32_t normal = magnitude >= (int32_t)float_infinity(format)
                        ? shifted | 0x7F800000
                        : shifted + f32_bits(f32_power_of_two(-float_bias(format)));
  float subnormal =
      (float)magnitude * f32_power_of_two(1 - float_bias(format) - format.fraction_bits);
  uint32_t widened = magnitude < (int32_t)float_least_normal(format) ? f32_bits(subnormal) : normal;
  return f32_from_bits(widened | bits >> (format.exponent_bits + format.fraction_bits) << 31);
}

// To f16 or fp8, to nearest, and to no more than the magnitude `limit`.
VM_INLINE uint32_t float_narrow(float_format format, float value, uint32_t limit) {
  unsigned dropped = 23U - format.fraction_bits;
  uint32_t magnitude = f32_bits(value) & INT32_MAX;
  // Added to this, a small value is rounded by the host at the last place of a subnormal.
  float pivot = f32_power_of_two((int32_t)dropped + 1 - float_bias(format));
  uint32_t subnormal = f32_bits(f32_from_bits(magnitude) + pivot) - f32_bits(pivot);
  uint32_t rebiased = magnitude - f32_bits(f32_power_of_two(-float_bias(format)));
  uint32_t normal = (rebiased + (1U << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
  bool is_subnormal = f32_exponent(value) < 1 - float_bias(format);
  uint32_t rounded = is_subnormal ? subnormal : normal < limit ? normal : limit;
  uint32_t sign = f32_bits(value) >> 31 << (format.exponent_bits + format.fraction_bits);
  return value != value ? (uint32_t)float_nan(format) : rounded | sign;
}

VM_INLINE float f16_to_f32(uint32_t bits) { return float_widen(FORMAT_F16, bits); }
VM_INLINE uint32_t f16_from_f32(float value) {
  return float_narrow(FORMAT_F16, value, (uint32_t)float_infinity(FORMAT_F16));
}

VM_INLINE float bf16_to_f32(uint32_t bits) { return f32_from_bits(bits << 16); }

// To nearest.
VM_INLINE uint32_t bf16_from_f32(float value) {
  uint32_t bits = f32_bits(value);
  return value != value ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

#endif
