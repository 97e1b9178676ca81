// The GPU's special function unit, from which every .approx form is built, bit for bit.
//
// It cuts each function into segments, evaluates a quadratic in fixed point, and truncates. It
// flushes subnormal operands and results, except in tanh. These functions serve vector loops, so
// they compute the ordinary case for any bits, and then choose between that and the special ones.
#ifndef VM_OPS_SPECIAL_UNIT_H
#define VM_OPS_SPECIAL_UNIT_H

#include <math.h>

#include "vm/ops/float_format.h"
#include "vm/ops/ops.h"

// constant * 2^-26 + (linear * t + quadratic * t^2) * 2^-24, for t from 0 to 1 across the segment.
typedef struct {
  int32_t constant;
  int32_t linear;
  int32_t quadratic;
} unit_segment;

// tanh gives each power of two its own number of segments.
typedef struct {
  int32_t first_segment;
  int32_t index_bits;
} unit_binade;

extern const unit_segment UNIT_RCP[128], UNIT_RSQRT[128], UNIT_SQRT[128];
extern const unit_segment UNIT_EX2[64], UNIT_LG2[64], UNIT_SIN[64], UNIT_TANH[51];
extern const unit_binade UNIT_TANH_BINADES[11];

enum { T_BITS = 17, FRACTION_BITS = 23, FRACTION_MASK = 0x7FFFFF, ONE_BITS = 0x3F800000 };

// t^2 / 2^19, short of the partial products that the squarer leaves out: those below 2^18.
VM_INLINE int32_t unit_square(int32_t t) {
  int32_t high = t >> 9;
  int32_t low = t & 511;
  int32_t square = high * high >> 1;
#pragma GCC unroll 7
  for (int bit = 1; bit < 8; bit++) square += low >> (9 - bit) & -(high >> bit & 1);
  return square;
}

// The exact value at `position`, a segment's index above T_BITS of t. `bias` is in units of 2^-41.
VM_INLINE double unit_interpolate(const unit_segment *table, uint32_t position, double bias) {
  int32_t index = (int32_t)(position >> T_BITS);
  int32_t t = (int32_t)(position & ((1U << T_BITS) - 1));
  double terms =
      (double)table[index].linear * t + (double)table[index].quadratic * (4 * unit_square(t));
  return table[index].constant * 0x1p-26 + (terms + bias) * 0x1p-41;
}

// For a value within the range of normal f32.
VM_INLINE float truncated_to_f32(double value) {
  return (float)f64_from_bits(f64_bits(value) >> 29 << 29);
}

// value * 2^exponent, if that is a normal number.
VM_INLINE float unit_scaled(float value, int32_t exponent) {
  return f32_from_bits(f32_bits(value) + ((uint32_t)exponent << FRACTION_BITS));
}

VM_INLINE bool unit_is_zero(float x) { return fabsf(x) < 0x1p-126F; }

VM_INLINE float unit_rcp(float x) {
  uint32_t fraction = f32_bits(x) & FRACTION_MASK;
  float y =
      choose(fraction == 0, 1, truncated_to_f32(unit_interpolate(UNIT_RCP, fraction << 1, 8092)));
  y = choose(fabsf(x) > 0x1p126F, 0, unit_scaled(y, -f32_exponent(x)));
  return choose(x != x, x, copysignf(choose(unit_is_zero(x), INFINITY, y), x));
}

// Square roots repeat every two powers of two.
VM_INLINE float unit_root(const unit_segment *table, float x) {
  uint32_t position = (f32_bits(x) - ONE_BITS) & 0xFFFFFF;
  return choose(position == 0, 1, truncated_to_f32(unit_interpolate(table, position, 32766)));
}

VM_INLINE float unit_rsqrt(float x) {
  float y = unit_scaled(unit_root(UNIT_RSQRT, x), -(f32_exponent(x) >> 1));
  y = choose(x == INFINITY, 0, choose(x > 0, y, NAN));
  return choose(unit_is_zero(x), copysignf(INFINITY, x), y);
}

VM_INLINE float unit_sqrt(float x) {
  float y = unit_scaled(unit_root(UNIT_SQRT, x), f32_exponent(x) >> 1);
  y = choose(x == INFINITY, x, choose(x > 0, y, NAN));
  return choose(unit_is_zero(x), copysignf(0, x), y);
}

// The operand goes to fixed point, where a fraction is negated by complementing it.
VM_INLINE float unit_ex2(float x) {
  int32_t fixed = (int32_t)(choose(fabsf(x) < 128, x, 0) * 0x1p23F);
  fixed -= (fixed < 0) & ((fixed & FRACTION_MASK) != 0);
  float y = truncated_to_f32(unit_interpolate(UNIT_EX2, fixed & FRACTION_MASK, 24456));
  y = unit_scaled(y, (fixed >> FRACTION_BITS) + 1);
  return choose(x < 128, choose(x < -126, 0, y), x + INFINITY);
}

// The logarithm has 36 bits after the point, and is negated by complementing it too.
VM_INLINE float unit_lg2(float x) {
  double sum = f32_exponent(x) + unit_interpolate(UNIT_LG2, f32_bits(x) & FRACTION_MASK, 6696);
  float y = truncated_to_f32((floor(sum * 0x1p36) + (f32_exponent(x) < 0)) * 0x1p-36);
  y = choose(x == INFINITY, x, choose(x > 0, choose(x == 1, 0, y), NAN));
  return choose(unit_is_zero(x), -INFINITY, y);
}

// The sine of |turns| whole turns and `quarters` quarters of one.
VM_INLINE float unit_wave(float turns, uint32_t quarters) {
  float within = choose(fabsf(turns) < 0x1p23F, fabsf(turns - truncf(turns)), 0);
  uint32_t phase = (uint32_t)(int32_t)(within * 0x1p25F) + (quarters << FRACTION_BITS);
  uint32_t position = (phase ^ mask_if(phase >> FRACTION_BITS & 1)) & FRACTION_MASK;
  uint32_t y = f32_bits(truncated_to_f32(unit_interpolate(UNIT_SIN, position, 0)));
  return choose(fabsf(turns) < INFINITY, f32_from_bits(y | phase >> 24 << 31), NAN);
}

VM_INLINE float unit_sin(float turns) { return unit_wave(turns, 0) * copysignf(1, turns); }
VM_INLINE float unit_cos(float turns) { return unit_wave(turns, 1); }

VM_INLINE float unit_tanh(float x) {
  uint32_t above_least = (uint32_t)(f32_exponent(x) + 8);
  int32_t binade = (int32_t)(above_least & mask_if(above_least < COUNT_OF(UNIT_TANH_BINADES)));
  int32_t unused_bits = FRACTION_BITS - T_BITS - UNIT_TANH_BINADES[binade].index_bits;
  uint32_t position = ((f32_bits(x) & FRACTION_MASK) >> unused_bits) +
                      ((uint32_t)UNIT_TANH_BINADES[binade].first_segment << T_BITS);
  float y = choose(fabsf(x) < 8, truncated_to_f32(unit_interpolate(UNIT_TANH, position, 0)), 1);
  return choose(fabsf(x) >= 0x1p-8F, copysignf(y, x), x);
}

#endif
