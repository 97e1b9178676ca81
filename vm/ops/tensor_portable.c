// The tensor cores for any processor, in vectors of 128 bits.
#define LANES 4
#define TARGET
#define MULTIPLY tensor_multiply_portable
#include "vm/ops/tensor_vectors.h"

PRIMITIVE ints greater(ints a, ints b) {
  ints takes_a = a > b;
  return (a & takes_a) | (b & ~takes_a);
}

PRIMITIVE halves greater_halves(halves a, halves b) {
  int16_t both[2][2 * LANES];
  memcpy(both[0], &a, sizeof a);
  memcpy(both[1], &b, sizeof b);
  for (size_t i = 0; i < COUNT_OF(both[0]); i++) {
    if (both[1][i] > both[0][i]) both[0][i] = both[1][i];
  }
  memcpy(&a, both[0], sizeof a);
  return a;
}

PRIMITIVE ints dot_pairs(halves a, halves b) {
  return ((ints)((words)a << 16) >> 16) * ((ints)((words)b << 16) >> 16) +
         ((ints)a >> 16) * ((ints)b >> 16);
}

PRIMITIVE bool any_negative(ints x) { return (x[0] | x[1] | x[2] | x[3]) < 0; }
PRIMITIVE words repeat_quad(const void *four_words) { return *(const words *)four_words; }
PRIMITIVE words pick_in_quads(words x, unsigned index) { return (words){0} + x[index]; }

PRIMITIVE floats from_f16(words x) {
  ints magnitude = (ints)(x & 0x7FFF);
  ints is_subnormal = magnitude < 0x400;
  ints subnormal = (ints)(__builtin_convertvector(magnitude, floats) * 0x1p-24F);
  ints normal = ((magnitude << 13) + ((BIAS - 15) << 23)) | ((magnitude >= 0x7C00) & 255 << 23);
  return (floats)((words)((subnormal & is_subnormal) | (normal & ~is_subnormal)) | x >> 15 << 31);
}

PRIMITIVE words to_f16(floats x) {
  float values[LANES];
  uint32_t bits[LANES];
  memcpy(values, &x, sizeof x);
  for (size_t i = 0; i < LANES; i++) bits[i] = f16_from_f32(values[i]);
  return *(const words *)bits;
}

PRIMITIVE floats truncated(ints x) { return truncated_by_masking(x); }

PRIMITIVE void deal_columns(const uint32_t *tile, uint32_t *dealt) {
#pragma GCC unroll 32
  for (unsigned i = 0; i < VM_WARP_LANES; i++) dealt[i] = tile[i % 4 * 8 + i / 16 * 4 + i / 4 % 4];
}

#include "vm/ops/tensor_body.h"
