// The vectors of one build of the tensor cores. Define LANES, TARGET and MULTIPLY first; then,
// after this, the primitives that are declared here; then include tensor_body.h.
#ifndef VM_OPS_TENSOR_VECTORS_H
#define VM_OPS_TENSOR_VECTORS_H

#include "vm/ops/tensor_factors.h"

#define VECTOR(type) type __attribute__((vector_size(4 * LANES), may_alias, aligned(4)))
typedef VECTOR(float) floats;
typedef VECTOR(int32_t) ints;
typedef VECTOR(uint32_t) words;
typedef VECTOR(int16_t) halves;

#define PRIMITIVE TARGET VM_INLINE

PRIMITIVE ints greater(ints a, ints b);
PRIMITIVE halves greater_halves(halves a, halves b);
PRIMITIVE ints dot_pairs(halves a, halves b); // Each word sums the products of its two halves.
PRIMITIVE bool any_negative(ints x);
PRIMITIVE words repeat_quad(const void *four_words);
PRIMITIVE words pick_in_quads(words x, unsigned index);
PRIMITIVE floats from_f16(words x); // Of the lower halves.
PRIMITIVE words to_f16(floats x);   // To nearest.
PRIMITIVE floats truncated(ints x);
// Word 4 * line + q of the tile goes to 16 * (line % 2) + 4 * q + line / 2.
PRIMITIVE void deal_columns(const uint32_t *tile, uint32_t *dealt);

// For builds that have no instruction for `truncated`.
PRIMITIVE floats truncated_by_masking(ints x) {
  words sign = (words)(x >> 31);
  words magnitude = ((words)x ^ sign) - sign;
  magnitude &= ~(magnitude >> 24); // Clears the bit that would round it up.
  return (floats)((words) __builtin_convertvector((ints)magnitude, floats) | sign << 31);
}

#endif
