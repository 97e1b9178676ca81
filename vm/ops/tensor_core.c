// How the H100's tensor cores multiply and accumulate. The manual leaves this open; what follows
// reproduces the hardware's results.
#include "vm/ops/tensor_core.h"

#include <math.h>

#include "vm/ops/float.h"

// This many neighbouring sums are computed together, in one vector.
enum { WIDTH = 8 };

// Reorders B row after row, so that neighbouring columns lie together.
VM_INLINE void rows_of_b(const matrix_product *product, uint32_t *rows) {
  for (size_t column = 0; column < product->columns; column++) {
    for (size_t k = 0; k < product->depth; k++)
      rows[k * product->columns + column] = (uint32_t)product->b[column * product->depth + k];
  }
}

// ---- Integers and bits ----

static void multiply_bits(matrix_product *product) {
  bool is_xor = product->instruction->modifiers->combine == PTX_COMBINE_XOR;
  for (unsigned i = 0; i < product->rows * product->columns; i++) {
    const uint64_t *a = product->a + (size_t)(i / product->columns) * product->terms;
    const uint64_t *b = product->b + (size_t)(i % product->columns) * product->depth;
    for (unsigned k = 0; k < product->terms; k++)
      product->sums[i] += (uint64_t)__builtin_popcountll(is_xor ? a[k] ^ b[k] : a[k] & b[k]);
  }
}

static uint32_t sign_bit(ptx_type type) {
  return type_is_signed(type) ? 1U << (ptx_type_bits(type) - 1) : 0;
}

// The products are summed first, so .satfinite sees only the total.
VM_INLINE void multiply_integers(matrix_product *product) {
  bool saturates = product->instruction->modifiers->flags & PTX_FLAG_SATFINITE;
  uint32_t a_sign = sign_bit(product->a_type);
  uint32_t b_sign = sign_bit(product->b_type);
  uint32_t b[MAX_OPERAND_ELEMENTS];
  rows_of_b(product, b);
  for (unsigned first = 0; first < product->rows * product->columns; first += WIDTH) {
    uint32_t dots[WIDTH] = {0};
    unsigned row_start = first / product->columns * product->terms;
    const uint32_t *columns = b + first % product->columns;
    for (unsigned i = row_start; i < row_start + product->terms; i++) {
      uint32_t a = extend_32((uint32_t)product->a[i], UINT32_MAX, a_sign);
      const uint32_t *row = columns + (size_t)product->positions[i] * product->columns;
      for (unsigned j = 0; j < WIDTH; j++) dots[j] += a * extend_32(row[j], UINT32_MAX, b_sign);
    }
    for (unsigned j = 0; j < WIDTH; j++) {
      int64_t sum = (int64_t)(int32_t)product->sums[first + j] + (int32_t)dots[j];
      product->sums[first + j] = (uint64_t)(saturates ? saturate(sum, 32, true) : sum);
    }
  }
}

// ---- f64: a chain of fused multiply-adds, in the order of k ----

static void multiply_doubles(matrix_product *product) {
  set_host_rounding(product->instruction->modifiers->rounding);
  for (unsigned i = 0; i < product->rows * product->columns; i++) {
    const uint64_t *a = product->a + (size_t)(i / product->columns) * product->terms;
    const uint64_t *b = product->b + (size_t)(i % product->columns) * product->depth;
    double sum = f64_from_bits(product->sums[i]);
    for (unsigned k = 0; k < product->terms; k++)
      sum = fused_f64(f64_from_bits(a[k]), f64_from_bits(b[k]), sum);
    product->sums[i] = f64_bits(sum);
  }
  set_host_rounding(PTX_ROUND_RN);
}

// ---- Narrow floats ----
//
// One step adds up to 16 exact products and the accumulator. It aligns them all to the largest
// exponent, where a product's is the sum of its factors', and drops what lies over 25 bits below
// that. The sum is then truncated to f32, or rounded to nearest for an f16 accumulator.

enum { KEPT_BITS = 25, NO_EXPONENT = -1000, MAX_TERMS = 32, MAX_FLOAT_ELEMENTS = 512 };

// A finite value is fraction * 2^(exponent + 1). Subnormals are not normalised, and zeros,
// infinities and NaNs take no part in alignment.
typedef struct {
  float values[MAX_FLOAT_ELEMENTS];
  float fractions[MAX_FLOAT_ELEMENTS];
  int32_t exponents[MAX_FLOAT_ELEMENTS];
  bool all_finite;
} factors;

typedef struct {
  factors a; // Both row after row.
  factors b;
  unsigned step_terms;
  bool is_fp8;
  bool sums_f16;
} float_product;

VM_INLINE int32_t exponent_of(float value, int32_t least) {
  int32_t exponent = f32_exponent(value) > least ? f32_exponent(value) : least;
  return (value != 0) & (fabsf(value) < INFINITY) ? exponent : NO_EXPONENT;
}

// The low 13 bits of a tf32 are ignored.
VM_INLINE void widen_all(const uint32_t *raw, unsigned count, ptx_type type, float *values) {
  if (type == PTX_TYPE_F16)
    for (size_t i = 0; i < count; i++) values[i] = f16_to_f32(raw[i]);
  else if (type == PTX_TYPE_BF16)
    for (size_t i = 0; i < count; i++) values[i] = bf16_to_f32(raw[i]);
  else if (type == PTX_TYPE_E4M3)
    for (size_t i = 0; i < count; i++) values[i] = float_widen(FORMAT_E4M3, raw[i]);
  else if (type == PTX_TYPE_E5M2)
    for (size_t i = 0; i < count; i++) values[i] = float_widen(FORMAT_E5M2, raw[i]);
  else
    for (size_t i = 0; i < count; i++) values[i] = f32_from_bits(raw[i] & 0xFFFFE000);
}

// fp8 goes through f16, and has its least exponent.
VM_INLINE void set_factors(factors *to, const uint32_t *raw, unsigned count, ptx_type type) {
  int32_t least = type == PTX_TYPE_BF16 || type == PTX_TYPE_TF32 ? -126 : -14;
  uint32_t unusual = 0;
  widen_all(raw, count, type, to->values);
  for (size_t i = 0; i < count; i++) {
    int32_t exponent = exponent_of(to->values[i], least);
    to->exponents[i] = exponent;
    to->fractions[i] =
        choose(exponent == NO_EXPONENT, 0, to->values[i] * f32_power_of_two(1 - exponent) / 4);
    unusual |= !(fabsf(to->values[i]) < INFINITY);
  }
  to->all_finite = !unusual;
}

VM_INLINE double f64_power_of_two(int32_t exponent) {
  return f64_from_bits((uint64_t)(int64_t)(exponent + float_bias(FORMAT_F64)) << 52);
}

// Rounds a step's sum to the accumulator. Too large a sum is infinite, and a zero is positive.
VM_INLINE float accumulated(double sum, bool to_f16) {
  float nearest = (float)sum;
  uint32_t inexact = (double)nearest != sum;
  uint32_t truncated = f32_bits(nearest) - (fabs((double)nearest) > fabs(sum));
  float as_f32 = choose(fabs(sum) < 0x1p128, f32_from_bits(truncated), nearest);
  return choose(to_f16, f16_to_f32(f16_from_f32(f32_from_bits(truncated | inexact))), as_f32) + 0;
}

// One step's terms: the i-th multiplies element a[i] of A by those of B from b[i] on.
typedef struct {
  const unsigned *a;
  const unsigned *b;
} terms;

VM_INLINE void find_top_exponents(const float_product *floats, terms at, const float sums[WIDTH],
                                  int32_t top[WIDTH]) {
  int32_t least = floats->sums_f16 ? -21 : -133;
  for (size_t j = 0; j < WIDTH; j++) {
    int32_t exponent = exponent_of(sums[j], floats->sums_f16 ? -14 : -126);
    top[j] = exponent > least ? exponent : least;
  }
  for (size_t i = 0; i < floats->step_terms; i++) {
    const int32_t *b = floats->b.exponents + at.b[i];
    for (size_t j = 0; j < WIDTH; j++) {
      int32_t exponent = floats->a.exponents[at.a[i]] + b[j];
      top[j] = exponent > top[j] ? exponent : top[j];
    }
  }
}

// Infinities and NaNs among the products act as in any sum.
static void add_unusual_products(const float_product *floats, terms at, float sums[WIDTH]) {
  for (size_t i = 0; i < floats->step_terms; i++) {
    for (size_t j = 0; j < WIDTH; j++) {
      double term = (double)floats->a.values[at.a[i]] * (double)floats->b.values[at.b[i] + j];
      if (!isfinite(term)) sums[j] += (float)term;
    }
  }
}

VM_INLINE void step(const float_product *floats, terms at, float sums[WIDTH]) {
  int32_t top[WIDTH];
  int32_t total[WIDTH] = {0}; // Of 16 terms below 2^27.
  if (!floats->a.all_finite || !floats->b.all_finite) add_unusual_products(floats, at, sums);
  find_top_exponents(floats, at, sums, top);
  for (size_t i = 0; i < floats->step_terms; i++) {
    const int32_t *b_exponents = floats->b.exponents + at.b[i];
    const float *b = floats->b.fractions + at.b[i];
    for (size_t j = 0; j < WIDTH; j++) {
      int32_t shift = floats->a.exponents[at.a[i]] + 2 + KEPT_BITS + b_exponents[j] - top[j];
      total[j] +=
          (int32_t)(floats->a.fractions[at.a[i]] * b[j] * f32_power_of_two(shift > 0 ? shift : 0));
    }
  }
  bool to_f16 = floats->sums_f16;
  for (size_t j = 0; j < WIDTH; j++) {
    double aligned = trunc((double)sums[j] * f64_power_of_two(KEPT_BITS - top[j]));
    float sum = accumulated((aligned + total[j]) * f64_power_of_two(top[j] - KEPT_BITS), to_f16);
    sums[j] = choose(fabsf(sums[j]) < INFINITY, sum, sums[j]);
  }
}

// The order of the terms. fp8 takes the lower halves of its registers first, and then the upper.
static void order_terms(const float_product *floats, unsigned count, unsigned order[MAX_TERMS]) {
  for (unsigned i = 0; i < count; i++) {
    unsigned within = i % floats->step_terms;
    order[i] = floats->is_fp8 ? within / 2 * 4 + i / floats->step_terms * 2 + within % 2 : i;
  }
}

// Computes WIDTH sums, from element `first` of C.
VM_INLINE void multiply_part_of_row(matrix_product *product, const float_product *floats,
                                    const unsigned order[MAX_TERMS], unsigned first) {
  unsigned a_at[MAX_TERMS] = {0};
  unsigned b_at[MAX_TERMS] = {0};
  for (unsigned i = 0; i < product->terms; i++) {
    a_at[i] = first / product->columns * product->terms + order[i];
    b_at[i] = product->positions[a_at[i]] * product->columns + first % product->columns;
  }
  uint64_t *raw = product->sums + first;
  bool c_is_f16 = product->c_type == PTX_TYPE_F16;
  uint32_t d_is_f16 = mask_if(product->d_type == PTX_TYPE_F16);
  bool adds_c_last = floats->is_fp8; // And with an ordinary addition.
  float c[WIDTH];
  float sums[WIDTH];
  for (size_t j = 0; j < WIDTH; j++) {
    c[j] = choose(c_is_f16, f16_to_f32((uint32_t)raw[j]), f32_from_bits((uint32_t)raw[j]));
    sums[j] = choose(adds_c_last, 0, c[j]);
  }
  for (unsigned i = 0; i < product->terms; i += floats->step_terms)
    step(floats, (terms){a_at + i, b_at + i}, sums);
  for (size_t j = 0; j < WIDTH; j++) {
    float d = sums[j] + choose(adds_c_last, c[j], 0);
    raw[j] = select_bits(d_is_f16, f16_from_f32(d), f32_result(d));
  }
  // All that is left of .satfinite on floats, which PTX 6.5 removed: f32 sums are truncated to f16.
  if (d_is_f16 && !c_is_f16 && product->instruction->modifiers->flags & PTX_FLAG_SATFINITE) {
    for (size_t j = 0; j < WIDTH; j++)
      raw[j] = float_from_double(FORMAT_F16, (double)sums[j], PTX_ROUND_RZ);
  }
}

VM_INLINE void multiply_floats(matrix_product *product) {
  float_product floats;
  floats.is_fp8 = ptx_type_bits(product->a_type) == 8;
  floats.sums_f16 = product->c_type == PTX_TYPE_F16 && product->d_type == PTX_TYPE_F16;
  bool is_wmma = product->instruction->opcode == PTX_OP_WMMA_MMA;
  bool two_steps = floats.is_fp8 || (is_wmma && product->a_type == PTX_TYPE_TF32);
  floats.step_terms = two_steps ? product->terms / 2 : product->terms;

  uint32_t raw[MAX_FLOAT_ELEMENTS];
  size_t a_count = (size_t)product->rows * product->terms;
  for (size_t i = 0; i < a_count; i++) raw[i] = (uint32_t)product->a[i];
  set_factors(&floats.a, raw, (unsigned)a_count, product->a_type);
  rows_of_b(product, raw);
  set_factors(&floats.b, raw, product->columns * product->depth, product->b_type);
  unsigned order[MAX_TERMS];
  order_terms(&floats, product->terms, order);
  for (unsigned first = 0; first < product->rows * product->columns; first += WIDTH)
    multiply_part_of_row(product, &floats, order, first);
}

VM_INLINE void multiply_any(matrix_product *product) {
  if (product->a_type == PTX_TYPE_B1)
    multiply_bits(product);
  else if (product->d_type == PTX_TYPE_S32)
    multiply_integers(product);
  else if (product->d_type == PTX_TYPE_F64)
    multiply_doubles(product);
  else
    multiply_floats(product);
}

VM_FAST_TARGET static void multiply_fast(matrix_product *product) { multiply_any(product); }

void tensor_core_multiply(matrix_product *product, bool fast) {
  if (fast)
    multiply_fast(product);
  else
    multiply_any(product);
}
