// How the tensor cores add floats, which the manual leaves open, and the form in which they take
// their factors.
//
// One step adds up to 32 exact products and the accumulator. It aligns them all to the largest
// exponent, where a product's is the sum of its factors' and subnormals are not normalised, and
// drops what lies over 25 bits below that. The sum is then truncated to f32, or rounded to nearest
// for an f16 accumulator. Too large a sum is infinite, and a zero is positive.
#ifndef VM_OPS_TENSOR_FACTORS_H
#define VM_OPS_TENSOR_FACTORS_H

#include "vm/ops/float_format.h"
#include "vm/ops/tensor_core.h"

// Exponents have f32's bias. A sum of two that includes either of the last stays far from the rest.
enum {
  BIAS = 127,
  LEAST_F16_EXPONENT = BIAS - 14,
  EXPONENT_OF_ZERO = -2000,
  EXPONENT_OF_UNUSUAL = 8000, // Infinities and NaNs.
};

enum { MAX_ROW_TERMS = 128, MAX_COLUMN_TERMS = 256, QUAD = 4 };

// Eight rows of A. Each term's element is in all the lanes that hold sums of its row, and its
// exponent, less the bias, is in both halves of a word.
typedef struct {
  _Alignas(64) float values[MAX_ROW_TERMS][VM_WARP_LANES];
  uint32_t exponents[MAX_ROW_TERMS][VM_WARP_LANES];
} tensor_rows;

// Some groups of eight columns of B, one's terms after another's. Even columns come before odd
// ones, and for exponents they have the lower halves.
typedef struct {
  _Alignas(64) float values[2][MAX_COLUMN_TERMS][QUAD];
  uint32_t exponents[MAX_COLUMN_TERMS][QUAD];
} tensor_columns;

// The factors of 8 by 8 sums. Term t is from lane t % 4 of each line, and element t / 4 of those
// that take part, tile after tile.
typedef struct {
  const tensor_rows *rows;
  const tensor_columns *columns;
  unsigned row_group;
  unsigned first_term; // Among the columns'.
  unsigned terms;
} tensor_block;

static inline int kept_bits(const tensor_product *product) { return product->is_coarse ? 13 : 25; }

// No sum is aligned to less.
static inline int least_top(ptx_type sum_type) {
  return sum_type == PTX_TYPE_F16 ? BIAS - 21 : BIAS - 133;
}

// The bits of one sum, for any factors at all. `top` is the largest exponent among its terms.
uint32_t tensor_careful_sum(const tensor_product *product, const tensor_block *block, unsigned lane,
                            unsigned odd, float c, int top);

#endif
