// The parts of the tensor cores that are the same for every processor.
#include <math.h>

#include "vm/ops/tensor_factors.h"

void tensor_multiply(const tensor_product *product) {
#if defined(__x86_64__)
  if (vm_fast_target_usable()) {
    bool is_wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    (is_wide ? tensor_multiply_avx512 : tensor_multiply_avx2)(product);
    return;
  }
#endif
  tensor_multiply_portable(product);
}

static bool is_gap(const tensor_product *product, const tensor_block *block, unsigned lane,
                   unsigned term) {
  if (product->gaps == NULL) return false;
  unsigned step = term / QUAD / product->element_count;
  unsigned element = term / QUAD % product->element_count + product->first_element;
  const uint32_t *gaps = product->gaps[block->row_group * product->steps + step];
  return gaps[lane / QUAD * QUAD + term % QUAD] >> element * ptx_type_bits(product->a_type) & 1;
}

uint32_t tensor_careful_sum(const tensor_product *product, const tensor_block *block, unsigned lane,
                            unsigned odd, float c, int top) {
  double terms[MAX_ROW_TERMS];
  double plain = (double)c;
  for (unsigned t = 0; t < block->terms; t++) {
    terms[t] = (double)block->rows->values[t][lane] *
               (double)block->columns->values[odd][block->first_term + t][lane % QUAD];
    if (isnan(terms[t]) && is_gap(product, block, lane, t)) terms[t] = 0;
    plain += terms[t];
  }
  float_format format = float_format_of(product->sum_type);
  if (!isfinite(plain)) return (uint32_t)float_from_double(format, plain, PTX_ROUND_RN);

  // A gap that meets an infinity has made `top` useless.
  if (top > EXPONENT_OF_UNUSUAL / 2) {
    top = c == 0 ? EXPONENT_OF_ZERO : f32_exponent(c) + BIAS;
    int least = product->sum_type == PTX_TYPE_F16 ? LEAST_F16_EXPONENT : 1;
    if (c != 0 && top < least) top = least;
    for (unsigned t = 0; t < block->terms; t++) {
      uint32_t pair = block->columns->exponents[block->first_term + t][lane % QUAD];
      int exponent = (int16_t)block->rows->exponents[t][lane] + (int16_t)(pair >> 16 * odd);
      if (terms[t] != 0 && exponent > top) top = exponent;
    }
  }
  if (top < least_top(product->sum_type)) top = least_top(product->sum_type);
  double scale = ldexp(1, kept_bits(product) + BIAS - top);
  int64_t total = (int64_t)((double)c * scale);
  for (unsigned t = 0; t < block->terms; t++) total += (int64_t)(terms[t] * scale);

  double sum = (double)total / scale;
  bool truncates = product->sum_type == PTX_TYPE_F32 && fabs(sum) < 0x1p128;
  uint32_t bits = (uint32_t)float_from_double(format, sum, truncates ? PTX_ROUND_RZ : PTX_ROUND_RN);
  if (truncates && product->is_coarse) bits &= ~(uint32_t)0 << 10;
  return bits == float_sign(format) ? 0 : bits;
}

// A sparse row keeps two of every four units, and each has a 2-bit index. A unit is 16 bits (half
// of a tf32), or for narrower types 8. The four lanes of a group hold the indices of two rows.
VM_INLINE void expand_units(const tensor_sparsity *sparsity, unsigned half, unsigned step,
                            const uint32_t *stored, tensor_tile dense[2], tensor_tile gaps[2],
                            size_t unit_bytes) {
  unsigned holder = sparsity->selector * sparsity->steps + step;
  if (unit_bytes == 1) holder = 2 * holder + half;
  for (size_t row = 0; row < TILE_LINES; row++) {
    uint32_t indices = sparsity->metadata[row * QUAD + holder % QUAD];
    if (unit_bytes == 2) indices >>= 16 * half;
    const uint8_t *from = (const uint8_t *)stored + row * TILE_LINE_BYTES;
    for (size_t unit = 0; unit < TILE_LINE_BYTES / unit_bytes; unit++, indices >>= 2) {
      size_t place = (unit / 2 * 4 + (indices & 3)) * unit_bytes;
      size_t at =
          place / TILE_LINE_BYTES * TILE_BYTES + row * TILE_LINE_BYTES + place % TILE_LINE_BYTES;
      // Both units of a pair may name one place, which serves so long as either is zero.
      for (size_t i = 0; i < unit_bytes; i++)
        ((uint8_t *)dense)[at + i] |= from[unit * unit_bytes + i];
      memset((char *)gaps + at, 0, unit_bytes);
    }
  }
}

void tensor_expand(const tensor_sparsity *sparsity, unsigned half, unsigned step,
                   const uint32_t *stored, tensor_tile dense[2], tensor_tile gaps[2]) {
  memset(dense, 0, 2 * sizeof *dense);
  memset(gaps, 0xFF, 2 * sizeof *gaps);
  if (sparsity->bits >= 16) {
    expand_units(sparsity, half, step, stored, dense, gaps, 2);
  } else {
    expand_units(sparsity, half, step, stored, dense, gaps, 1);
  }
}

typedef uint16_t line __attribute__((vector_size(TILE_LINE_BYTES)));

// Three rounds of interleaving line i with line i + 4.
void tensor_transpose(uint32_t *tile, const char *const rows[TILE_LINES]) {
  line lines[TILE_LINES];
  for (size_t i = 0; i < TILE_LINES; i++) memcpy(&lines[i], rows[i], sizeof(line));
#pragma GCC unroll 3
  for (unsigned round = 0; round < 3; round++) {
    line next[TILE_LINES];
#pragma GCC unroll 4
    for (size_t i = 0; i < TILE_LINES / 2; i++) {
      line a = lines[i];
      line b = lines[i + 4];
      next[2 * i] = (line){a[0], b[0], a[1], b[1], a[2], b[2], a[3], b[3]};
      next[2 * i + 1] = (line){a[4], b[4], a[5], b[5], a[6], b[6], a[7], b[7]};
    }
    memcpy(lines, next, sizeof lines);
  }
  memcpy(tile, lines, sizeof lines);
}
