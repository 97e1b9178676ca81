// The filter's arithmetic. Integers are summed exactly, and normalised ones rounded to 16 bits.
// Floats are summed in fixed point, each square's cut to its greatest exponent, and keep their
// precision.
#ifndef VM_TEXTURE_BLEND_H
#define VM_TEXTURE_BLEND_H

#include "vm/texture/texel.h"

// The texels of one square of 2 by 2. One that was not read is a copy of another, with no weight.
typedef struct texel_square {
  int32_t weights[4];
  uint32_t texels[4][4];
} texel_square;

enum { GUARD_BITS = 4 };

VM_INLINE int32_t share_of(int32_t weight, int32_t share, bool half_goes_up) {
  return (weight * share + WHOLE / 2 - !half_goes_up) >> FRACTION_BITS;
}

VM_INLINE uint32_t blend_integers(vm_texel_format channel, const texel_square *squares,
                                  unsigned count, unsigned c) {
  const bool is_signed = channel.kind == VM_CHANNEL_SNORM || channel.kind == VM_CHANNEL_SIGNED;
  const unsigned bits = channel.bits;
  int64_t sum = 0;
  for (const texel_square *square = squares; square < squares + count; square++) {
    UNROLLED for (unsigned i = 0; i < 4; i++) {
      const uint32_t code = square->texels[i][c];
      sum += (is_signed ? (int32_t)code : (int64_t)code) * square->weights[i];
    }
  }
  if (channel.kind == VM_CHANNEL_UNORM && bits == 8) sum *= 257;
  // With eight signed bits the sum already has sixteen, and is stretched from 127 * 256 to 32,767.
  sum = channel.kind == VM_CHANNEL_SNORM && bits == 8
            ? sum + (((sum >> 4) * 257 + 1024) >> 11)
            : (sum + (bits < 32 ? WHOLE / 2 : 0)) >> FRACTION_BITS;
  channel.bits = 16;
  channel.packing = VM_PACKING_PLAIN;
  return texel_convert(channel, (uint32_t)sum);
}

// A sum of squares: value * 16^scale. The one of lesser scale loses its low bits.
typedef struct accumulator {
  int64_t value;
  int scale;
} accumulator;

VM_INLINE void accumulate(accumulator *sum, int64_t value, int exponent) {
  const int scale = exponent >> 2;
  const int gap = 4 * (scale - sum->scale);
  value *= 1 << (exponent & 3);
  if (gap > 0) *sum = (accumulator){sum->value >> (gap < 63 ? gap : 63), scale};
  sum->value += gap < 0 ? value >> (-gap < 63 ? -gap : 63) : value;
}

// Rounds magnitude * 2^exponent to the format, with halves going up. A subnormal f32 is flushed.
VM_INLINE uint32_t rounded(float_format format, uint64_t magnitude, int exponent) {
  if (magnitude == 0) return 0;
  int dropped = 63 - __builtin_clzll(magnitude) - format.fraction_bits;
  const int least = 1 - float_bias(format) - format.fraction_bits;
  if (format.exponent_bits < 8 && exponent + dropped < least) dropped = least - exponent;
  if (dropped > 0) magnitude = ((magnitude >> (dropped - 1)) + 1) >> 1 << dropped;
  const double value =
      (double)(int64_t)magnitude * f64_from_bits((uint64_t)(exponent + 1023) << 52);
  return value < 0x1p-126 ? 0 : f32_bits((float)value);
}

VM_INLINE uint32_t blend_floats(float_format format, const texel_square *squares, unsigned count,
                                unsigned c) {
  const uint32_t sign = (uint32_t)float_sign(format);
  const uint32_t hidden = (uint32_t)float_least_normal(format);
  const bool flushes = format.exponent_bits == 8;
  accumulator sum = {0};
  uint32_t all_signs = sign;
  unsigned infinities = 0; // A bit for each sign; a NaN sets both.
  for (const texel_square *square = squares; square < squares + count; square++) {
    uint32_t top = 1;
    UNROLLED for (unsigned i = 0; i < 4; i++) {
      const uint32_t exponent = (square->texels[i][c] & ~sign) >> format.fraction_bits;
      top = exponent > top && square->weights[i] != 0 ? exponent : top;
    }
    int64_t part = 0;
    UNROLLED for (unsigned i = 0; i < 4; i++) {
      const uint32_t bits = square->texels[i][c];
      const uint32_t exponent = (bits & ~sign) >> format.fraction_bits;
      const uint32_t fraction = bits & (hidden - 1);
      const uint32_t gap = top - (exponent != 0 ? exponent : 1);
      const uint32_t whole = exponent != 0 ? fraction | hidden : flushes ? 0 : fraction;
      const int64_t aligned = gap < 32 ? whole << GUARD_BITS >> gap : 0;
      part += ((bits & sign) != 0 ? -aligned : aligned) * square->weights[i];
      all_signs &= bits;
      if ((bits & ~sign) >= float_infinity(format))
        infinities |= fraction != 0 ? 3 : (bits & sign) != 0 ? 2 : 1;
    }
    accumulate(&sum, part, (int)top);
  }
  if (infinities == 3) return INT32_MAX & UINT32_MAX << (23 - format.fraction_bits);
  if (infinities != 0) return (infinities - 1) << 31 | 0x7F800000;
  const int exponent =
      4 * sum.scale - float_bias(format) - format.fraction_bits - GUARD_BITS - FRACTION_BITS;
  const uint32_t is_negative = sum.value < 0 || all_signs != 0;
  return is_negative << 31 |
         rounded(format, (uint64_t)(is_negative ? -sum.value : sum.value), exponent);
}

// There are no guard bits, and the result is an f16.
VM_INLINE uint32_t blend_srgb(const texel_square *squares, unsigned count, unsigned c) {
  accumulator sum = {0};
  for (const texel_square *square = squares; square < squares + count; square++) {
    int top = 0;
    int32_t part = 0;
    UNROLLED for (unsigned i = 0; i < 4; i++) {
      const int exponent = srgb_exponent(square->texels[i][c]);
      top = exponent > top && square->weights[i] != 0 ? exponent : top;
    }
    UNROLLED for (unsigned i = 0; i < 4; i++) {
      const uint32_t code = square->texels[i][c];
      part += (srgb_fractions[code] << srgb_exponent(code) >> top) * square->weights[i];
    }
    accumulate(&sum, part, top);
  }
  return rounded(FORMAT_F16, (uint64_t)sum.value, 4 * sum.scale - 14 - FRACTION_BITS);
}

// The weights of all the squares add up to WHOLE.
VM_INLINE void texel_blend(vm_texel_format format, const texel_square *squares, unsigned count,
                           uint32_t result[4]) {
  for (unsigned c = 0; c < format.channels; c++) {
    const vm_texel_format channel = channel_of(format, c);
    if (channel.kind == VM_CHANNEL_FLOAT) {
      result[c] = channel.bits == 32 ? blend_floats(FORMAT_F32, squares, count, c)
                                     : blend_floats(FORMAT_F16, squares, count, c);
    } else if (channel.kind == VM_CHANNEL_SRGB) {
      result[c] = blend_srgb(squares, count, c);
    } else {
      result[c] = blend_integers(channel, squares, count, c);
    }
  }
}

#endif
