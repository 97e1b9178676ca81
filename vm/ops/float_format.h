// The binary floating-point formats, from fp8 to f64: their fields, and exact conversions.
#ifndef VM_OPS_FLOAT_FORMAT_H
#define VM_OPS_FLOAT_FORMAT_H

#include <string.h>

#include "vm/engine/handler.h"

typedef struct {
  uint8_t exponent_bits;
  uint8_t fraction_bits;
  bool lacks_infinity; // e4m3: the top exponent holds numbers too, and only all ones is NaN.
} float_format;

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

// .relu, on a value whose NaN is canonical.
VM_INLINE uint32_t float_relu(float_format format, uint32_t bits) {
  return bits & (uint32_t)float_sign(format) ? 0 : bits;
}

VM_INLINE uint32_t f32_result(float value) { return value != value ? INT32_MAX : f32_bits(value); }

VM_INLINE float f16_to_f32(uint32_t bits) {
  uint32_t magnitude = bits & 0x7FFF;
  uint32_t rebiased = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000);
  uint32_t subnormal = f32_bits((float)(int32_t)magnitude * 0x1p-24F);
  return f32_from_bits((magnitude < 0x400 ? subnormal : rebiased) | (bits & 0x8000) << 16);
}

// To nearest. Adding one half makes the host round at the last place of a subnormal f16.
VM_INLINE uint32_t f16_from_f32(float value) {
  uint32_t magnitude = f32_bits(value) & INT32_MAX;
  uint32_t subnormal = f32_bits(f32_from_bits(magnitude) + 0.5F) - f32_bits(0.5F);
  uint32_t normal = (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  uint32_t rounded = magnitude < 0x38800000 ? subnormal : normal < 0x7C00 ? normal : 0x7C00;
  return value != value ? 0x7FFF : rounded | (f32_bits(value) >> 16 & 0x8000);
}

VM_INLINE float bf16_to_f32(uint32_t bits) { return f32_from_bits(bits << 16); }

// To nearest.
VM_INLINE uint32_t bf16_from_f32(float value) {
  uint32_t bits = f32_bits(value);
  return value != value ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

#endif
