// Exact conversions between the floating-point formats, in integer arithmetic.
#include "vm/ops/float_format.h"

#include <math.h>

float_format float_format_of(ptx_type type) {
  switch (type) {
  case PTX_TYPE_E4M3:
  case PTX_TYPE_E4M3X2: return FORMAT_E4M3;
  case PTX_TYPE_E5M2:
  case PTX_TYPE_E5M2X2: return FORMAT_E5M2;
  case PTX_TYPE_F16:
  case PTX_TYPE_F16X2: return FORMAT_F16;
  case PTX_TYPE_BF16:
  case PTX_TYPE_BF16X2: return FORMAT_BF16;
  case PTX_TYPE_TF32: return (float_format){8, 10, false};
  case PTX_TYPE_F64: return FORMAT_F64;
  default: return FORMAT_F32;
  }
}

unsigned float_element_bits(ptx_type type) {
  switch (type) {
  case PTX_TYPE_E4M3:
  case PTX_TYPE_E4M3X2:
  case PTX_TYPE_E5M2:
  case PTX_TYPE_E5M2X2: return 8;
  case PTX_TYPE_F16:
  case PTX_TYPE_F16X2:
  case PTX_TYPE_BF16:
  case PTX_TYPE_BF16X2: return 16;
  case PTX_TYPE_TF32:
  case PTX_TYPE_F32: return 32;
  case PTX_TYPE_F64: return 64;
  default: return 0;
  }
}

double float_to_double(float_format format, uint64_t bits) {
  unsigned widening = FORMAT_F64.fraction_bits - format.fraction_bits;
  if (widening == 0) return f64_from_bits(bits);
  uint64_t sign = bits & float_sign(format) ? float_sign(FORMAT_F64) : 0;
  uint64_t magnitude = bits & float_nan(format);
  if (magnitude >= float_infinity(format))
    return f64_from_bits(sign | float_infinity(FORMAT_F64) | magnitude << widening);

  uint64_t rebias = float_one(FORMAT_F64) - (float_one(format) << widening);
  if (magnitude >= float_least_normal(format))
    return f64_from_bits(sign | ((magnitude << widening) + rebias));
  // Read a subnormal with the least exponent, and take off the hidden bit that this gave it.
  uint64_t least_normal = rebias + float_least_normal(FORMAT_F64);
  double value =
      f64_from_bits(least_normal + (magnitude << widening)) - f64_from_bits(least_normal);
  return sign ? -value : value;
}

// Whether to step away from zero, given the dropped bits as a fraction of 2^64.
static bool rounds_away(ptx_rounding rounding, bool negative, bool odd, uint64_t dropped) {
  const uint64_t half = UINT64_C(1) << 63;
  switch (rounding) {
  case PTX_ROUND_RZ: return false;
  case PTX_ROUND_RM: return negative && dropped != 0;
  case PTX_ROUND_RP: return !negative && dropped != 0;
  case PTX_ROUND_RNA: return dropped >= half;
  default: return dropped > half || (dropped == half && odd);
  }
}

uint64_t float_encode(float_format format, bool negative, uint64_t magnitude, int exponent,
                      ptx_rounding rounding) {
  uint64_t sign = negative ? float_sign(format) : 0;
  if (magnitude == 0) return sign;
  int leading_zeros = __builtin_clzll(magnitude);
  uint64_t normalised = magnitude << leading_zeros;
  int field = exponent + 63 - leading_zeros + float_bias(format);
  int drop = 63 - format.fraction_bits + (field < 1 ? 1 - field : 0);

  uint64_t kept = drop < 64 ? normalised >> drop : 0;
  uint64_t dropped = drop <= 64 ? normalised << (64 - drop) : 1;
  // The hidden bit, and any carry from rounding, add into the exponent field.
  uint64_t bits = (field > 1 ? (uint64_t)(field - 1) << format.fraction_bits : 0) + kept +
                  rounds_away(rounding, negative, kept & 1, dropped);
  if (bits < float_infinity(format)) return sign | bits;
  return sign | (float_infinity(format) - !rounds_away(rounding, negative, true, UINT64_MAX));
}

uint64_t float_from_double(float_format format, double value, ptx_rounding rounding) {
  if (isnan(value)) return float_nan(format);
  bool negative = signbit(value);
  if (isinf(value)) return (negative ? float_sign(format) : 0) | float_infinity(format);
  uint64_t hidden = float_least_normal(FORMAT_F64);
  uint64_t magnitude = f64_bits(fabs(value));
  int field = (int)(magnitude / hidden);
  uint64_t significand = field == 0 ? magnitude << 1 : hidden | magnitude % hidden;
  int exponent = field - float_bias(FORMAT_F64) - FORMAT_F64.fraction_bits;
  return float_encode(format, negative, significand, exponent, rounding);
}

uint64_t float_from_double_flushed(float_format format, double value, ptx_rounding rounding) {
  uint64_t doubled = float_from_double(format, 2 * value, rounding);
  if ((doubled & float_nan(format)) < 2 * float_least_normal(format))
    return doubled & float_sign(format);
  return float_from_double(format, value, rounding);
}
