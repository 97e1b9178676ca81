// The special function unit, as the host's double-precision functions rounded to f32.
#include "vm/ops/special_unit.h"

#include <math.h>

#include "vm/ops/float_format.h"

static float flushed(float x) { return f32_from_bits(float_flush(FORMAT_F32, f32_bits(x), ~0U)); }

float unit_rcp(float x) { return flushed(1 / flushed(x)); }
float unit_rsqrt(float x) { return (float)(1 / sqrt((double)flushed(x))); }
float unit_sqrt(float x) { return sqrtf(flushed(x)); }
float unit_ex2(float x) { return flushed(exp2f(x)); }
float unit_lg2(float x) { return log2f(flushed(x)); }
float unit_tanh(float x) { return tanhf(x); }

static double radians(float turns) { return 2 * M_PI * (double)(turns - truncf(turns)); }

float unit_sin(float turns) { return (float)sin(radians(flushed(turns))); }
float unit_cos(float turns) { return (float)cos(radians(turns)); }

static double upper_word(double x) {
  if (isnan(x)) return f64_from_bits(UINT64_C(0x7FFFFFFF) << 32);
  return fabs(x) < 0x1p-1022 ? copysign(0, x) : f64_from_bits(f64_bits(x) >> 32 << 32);
}

static double operand_word(double x) { return upper_word(f64_from_bits(f64_bits(x) >> 32 << 32)); }

double unit_rcp_f64(double x) { return upper_word(1 / operand_word(x)); }
double unit_rsqrt_f64(double x) { return upper_word(1 / sqrt(operand_word(x))); }
