// How the H100's tensor cores multiply and accumulate. The manual leaves this open; what follows
// reproduces the hardware's results.
#include "vm/ops/tensor_core.h"

#include <math.h>

#include "vm/ops/float.h"

// ---- Integers and bits ----

static int64_t integer_dot(const matrix_product *product, unsigned row, unsigned column) {
  const uint64_t *a = product->a + (size_t)row * product->terms;
  const uint8_t *positions = product->positions + (size_t)row * product->terms;
  const uint64_t *b = product->b + (size_t)column * product->depth;
  int64_t sum = 0;
  for (unsigned k = 0; k < product->terms; k++) sum += (int64_t)a[k] * (int64_t)b[positions[k]];
  return sum;
}

static int64_t bit_dot(const matrix_product *product, unsigned row, unsigned column) {
  const uint64_t *a = product->a + (size_t)row * product->terms;
  const uint64_t *b = product->b + (size_t)column * product->depth;
  bool is_xor = product->instruction->modifiers->combine == PTX_COMBINE_XOR;
  int64_t sum = 0;
  for (unsigned k = 0; k < product->terms; k++)
    sum += __builtin_popcountll(is_xor ? a[k] ^ b[k] : a[k] & b[k]);
  return sum;
}

static void extend_all(uint64_t *elements, unsigned count, ptx_type type) {
  if (!type_is_signed(type)) return;
  unsigned bits = ptx_type_bits(type);
  for (unsigned i = 0; i < count; i++) elements[i] = (uint64_t)extend(elements[i], bits, true);
}

static void multiply_integers(matrix_product *product) {
  bool saturates = product->instruction->modifiers->flags & PTX_FLAG_SATFINITE;
  extend_all(product->a, product->rows * product->terms, product->a_type);
  extend_all(product->b, product->columns * product->depth, product->b_type);
  for (unsigned i = 0; i < product->rows * product->columns; i++) {
    unsigned row = i / product->columns;
    unsigned column = i % product->columns;
    int64_t sum = (int32_t)product->sums[i];
    sum += product->a_type == PTX_TYPE_B1 ? bit_dot(product, row, column)
                                          : integer_dot(product, row, column);
    product->sums[i] = (uint64_t)(saturates ? saturate(sum, 32, true) : sum);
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

enum { KEPT_BITS = 25, NO_EXPONENT = -1000, MAX_TERMS = 32, MAX_FLOAT_ELEMENTS = 512, WIDTH = 8 };

typedef struct {
  double values[MAX_FLOAT_ELEMENTS];
  int32_t exponents[MAX_FLOAT_ELEMENTS];
} factors;

typedef struct {
  factors a; // Row after row.
  factors b; // Row after row too, so that neighbouring columns are computed together.
  unsigned step_terms;
  bool is_fp8;
  float_format format; // Of the accumulator between steps.
} float_product;

// Subnormals are not normalised, and a zero takes no part in alignment.
static int32_t exponent_of(double value, float_format format) {
  int32_t exponent = (int32_t)(f64_bits(fabs(value)) >> 52) - float_bias(FORMAT_F64);
  int32_t least = 1 - float_bias(format);
  return value == 0 ? NO_EXPONENT : !isfinite(value) ? 0 : exponent > least ? exponent : least;
}

// fp8 goes through f16, and the low 13 bits of a tf32 are ignored.
static void set_factor(factors *to, size_t index, ptx_type type, uint64_t bits) {
  float_format format = float_format_of(type);
  double value = float_to_double(format, type == PTX_TYPE_TF32 ? bits >> 13 : bits);
  to->values[index] = value;
  to->exponents[index] = exponent_of(value, format.exponent_bits < 8 ? FORMAT_F16 : format);
}

static double power_of_two(int32_t exponent) {
  return f64_from_bits((uint64_t)(exponent + float_bias(FORMAT_F64)) << 52);
}

static double accumulated(double sum, float_format format) {
  bool is_f32 = format.exponent_bits == 8;
  if (fabs(sum) >= 0x1p128) return copysign(INFINITY, sum);
  uint64_t bits = float_from_double(format, sum, is_f32 ? PTX_ROUND_RZ : PTX_ROUND_RN);
  return float_to_double(format, bits) + 0.0;
}

// One step for WIDTH neighbouring sums. Term i multiplies element a_at[i] by those from b_at[i].
static void step(const float_product *floats, const unsigned *a_at, const unsigned *b_at,
                 double sums[WIDTH]) {
  int32_t top[WIDTH];
  double scale[WIDTH];
  double total[WIDTH];
  int32_t least = floats->format.exponent_bits == 8 ? -133 : -21;
  for (unsigned j = 0; j < WIDTH; j++) top[j] = exponent_of(sums[j], floats->format);
  for (unsigned i = 0; i < floats->step_terms; i++) {
    for (unsigned j = 0; j < WIDTH; j++) {
      int32_t exponent = floats->a.exponents[a_at[i]] + floats->b.exponents[b_at[i] + j];
      top[j] = exponent > top[j] ? exponent : top[j];
    }
  }
  for (unsigned j = 0; j < WIDTH; j++) {
    scale[j] = power_of_two(KEPT_BITS - (top[j] > least ? top[j] : least));
    total[j] = trunc(sums[j] * scale[j]);
  }
  for (unsigned i = 0; i < floats->step_terms; i++) {
    for (unsigned j = 0; j < WIDTH; j++)
      total[j] += trunc(floats->a.values[a_at[i]] * floats->b.values[b_at[i] + j] * scale[j]);
  }
  for (unsigned j = 0; j < WIDTH; j++) sums[j] = accumulated(total[j] / scale[j], floats->format);
}

// The term that comes i-th. fp8 takes the lower halves of its registers first, then the upper.
static unsigned term_in_order(const float_product *floats, unsigned i) {
  if (!floats->is_fp8) return i;
  unsigned within = i % floats->step_terms;
  return within / 2 * 4 + i / floats->step_terms * 2 + within % 2;
}

static void multiply_part_of_row(matrix_product *product, const float_product *floats, unsigned row,
                                 unsigned column) {
  unsigned a_at[MAX_TERMS] = {0};
  unsigned b_at[MAX_TERMS] = {0};
  for (unsigned i = 0; i < product->terms; i++) {
    a_at[i] = row * product->terms + term_in_order(floats, i);
    b_at[i] = product->positions[a_at[i]] * product->columns + column;
  }
  uint64_t *raw = product->sums + (size_t)row * product->columns + column;
  double c[WIDTH];
  double sums[WIDTH];
  for (unsigned j = 0; j < WIDTH; j++) {
    c[j] = float_to_double(float_format_of(product->c_type), raw[j]);
    sums[j] = floats->is_fp8 ? 0 : c[j]; // fp8 adds C last, with an ordinary addition.
  }
  for (unsigned i = 0; i < product->terms; i += floats->step_terms)
    step(floats, a_at + i, b_at + i, sums);
  for (unsigned j = 0; j < WIDTH; j++) {
    double d = floats->is_fp8 ? sums[j] + c[j] : sums[j];
    raw[j] = float_from_double(float_format_of(product->d_type), d, PTX_ROUND_RN);
  }
}

static void multiply_floats(matrix_product *product) {
  float_product floats;
  floats.is_fp8 = ptx_type_bits(product->a_type) == 8;
  bool is_wmma = product->instruction->opcode == PTX_OP_WMMA_MMA;
  bool two_steps = floats.is_fp8 || (is_wmma && product->a_type == PTX_TYPE_TF32);
  floats.step_terms = two_steps ? product->terms / 2 : product->terms;
  floats.format =
      product->c_type == product->d_type ? float_format_of(product->c_type) : FORMAT_F32;
  for (unsigned i = 0; i < product->rows * product->terms; i++)
    set_factor(&floats.a, i, product->a_type, product->a[i]);
  for (unsigned i = 0; i < product->columns * product->depth; i++) {
    size_t turned = (size_t)(i % product->depth) * product->columns + i / product->depth;
    set_factor(&floats.b, turned, product->b_type, product->b[i]);
  }
  for (unsigned row = 0; row < product->rows; row++) {
    for (unsigned column = 0; column < product->columns; column += WIDTH)
      multiply_part_of_row(product, &floats, row, column);
  }
}

void tensor_core_multiply(matrix_product *product) {
  if (product->d_type == PTX_TYPE_S32)
    multiply_integers(product);
  else if (product->d_type == PTX_TYPE_F64)
    multiply_doubles(product);
  else
    multiply_floats(product);
}
