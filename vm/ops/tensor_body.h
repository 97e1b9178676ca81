// The tensor cores in vectors, whose lanes are those of the accumulator's tiles. Products of
// factors are exact in f32, and integers go two to a word. The few sums whose
// exponents leave f32's range go to tensor_careful_sum. Each build includes this once.
#include "vm/ops/tensor_vectors.h"

enum {
  PAIR = 2, // Vectors of sums that are computed together, to share what they load of B.
  LEAST_QUICK_TOP = BIAS - 100,
  MOST_QUICK_TOP = BIAS + 120,
};

PRIMITIVE words load(const void *from) { return *(const words *)from; }
PRIMITIVE void store(void *to, words x) { *(words *)to = x; }
PRIMITIVE ints all(int32_t x) { return (ints){0} + x; }
PRIMITIVE ints blend(ints mask, ints set, ints clear) { return (set & mask) | (clear & ~mask); }
PRIMITIVE ints to_ints(floats x) { return __builtin_convertvector(x, ints); }
PRIMITIVE floats to_floats(ints x) { return __builtin_convertvector(x, floats); }

// ---- Factors ----

// The low 13 bits of a tf32 are ignored. Integers give that element of each half of the word.
PRIMITIVE floats widen(words x, unsigned element, ptx_type type) {
  switch (type) {
  case PTX_TYPE_F16: return from_f16(x >> 16 * element);
  case PTX_TYPE_BF16: return (floats)(x >> 16 * element << 16);
  case PTX_TYPE_TF32: return (floats)(x >> 13 << 13);
  case PTX_TYPE_E5M2: return from_f16(x >> 8 * element << 8);
  case PTX_TYPE_E4M3: {
    words magnitude = x >> 8 * element & 0x7F;
    words nan = (words)(magnitude == 0x7F);
    return from_f16(magnitude << 7 | x >> (8 * element + 7) << 15 | nan) * 256;
  }
  default: {
    unsigned bits = type == PTX_TYPE_S8 || type == PTX_TYPE_U8 ? 8 : 4;
    words low = x >> bits * element & ((1U << bits) - 1) * 0x10001;
    halves sign =
        (halves){0} + (int16_t)((type == PTX_TYPE_S8 || type == PTX_TYPE_S4) << (bits - 1));
    return (floats)(((halves)low ^ sign) - sign);
  }
  }
}

PRIMITIVE ints exponents_of(floats x, int32_t least) {
  ints magnitude = (ints)x & INT32_MAX;
  ints field = magnitude >> 23;
  ints exponent = blend(field == 255, all(EXPONENT_OF_UNUSUAL), greater(field, all(least)));
  return blend(magnitude == 0, all(EXPONENT_OF_ZERO), exponent);
}

// The same for two vectors, in the lower and upper halves of each word. The upper half of a factor
// tells all, once the rest of a tf32's fraction is folded into it.
PRIMITIVE words exponents_of_pairs(floats low, floats high, int32_t least, ptx_type type) {
  words x[] = {(words)low, (words)high};
  for (size_t i = 0; type == PTX_TYPE_TF32 && i < 2; i++) x[i] |= (x[i] & 0xE000) << 3;
  halves magnitude = (halves)((x[0] >> 16 | (x[1] & 0xFFFF0000)) & 0x7FFF7FFF);
  halves field = magnitude >> 7;
  halves exponent = greater_halves(field, (halves){0} + (int16_t)least);
  exponent = greater_halves(exponent, (field == 255) & EXPONENT_OF_UNUSUAL);
  return (words)blend((ints)(magnitude == 0), (ints)((halves){0} + EXPONENT_OF_ZERO),
                      (ints)exponent);
}

VM_INLINE int32_t least_exponent(const tensor_product *product, ptx_type type) {
  if (type == PTX_TYPE_BF16 || type == PTX_TYPE_TF32) return 1;
  return type == PTX_TYPE_E4M3 && product->is_coarse ? BIAS - 6 : LEAST_F16_EXPONENT;
}

PRIMITIVE void prepare_rows(const tensor_product *product, unsigned group, tensor_rows *rows) {
  const tensor_product p = *product;
  const int32_t least = least_exponent(&p, p.a_type);
  size_t term = 0;
  for (unsigned step = 0; step < p.steps; step++) {
    const uint32_t *tile = p.a[group * p.steps + step];
#pragma GCC unroll 2
    for (unsigned e = p.first_element; e < p.first_element + p.element_count; e++, term += QUAD) {
#pragma GCC unroll 2
      for (size_t lane = 0; lane < VM_WARP_LANES; lane += LANES) {
        floats x = widen(load(tile + lane), e, p.a_type);
#pragma GCC unroll 4
        for (unsigned q = 0; q < QUAD; q++)
          store(&rows->values[term + q][lane], pick_in_quads((words)x, q));
        if (p.sum_type == PTX_TYPE_S32) continue;
        words exponents = (words)((halves)exponents_of_pairs(x, x, least, p.a_type) - BIAS);
#pragma GCC unroll 4
        for (unsigned q = 0; q < QUAD; q++)
          store(&rows->exponents[term + q][lane], pick_in_quads(exponents, q));
      }
    }
  }
}

PRIMITIVE void prepare_columns(const tensor_product *product, unsigned first, unsigned count,
                               tensor_columns *columns) {
  enum { HALF = VM_WARP_LANES / 2 };
  const tensor_product p = *product;
  const int32_t least = least_exponent(&p, p.b_type);
  size_t term = 0;
  for (unsigned i = first * p.steps; i < (first + count) * p.steps; i++) {
    _Alignas(64) tensor_tile dealt;
    deal_columns(p.b[i], dealt);
#pragma GCC unroll 2
    for (unsigned e = p.first_element; e < p.first_element + p.element_count; e++, term += QUAD) {
      for (size_t at = 0; at < HALF; at += LANES) {
        floats even = widen(load(dealt + at), e, p.b_type);
        floats odd = widen(load(dealt + HALF + at), e, p.b_type);
        store(columns->values[0][term + at / QUAD], (words)even);
        store(columns->values[1][term + at / QUAD], (words)odd);
        if (p.sum_type == PTX_TYPE_S32) continue;
        store(columns->exponents[term + at / QUAD], exponents_of_pairs(even, odd, least, p.b_type));
      }
    }
  }
}

// ---- Sums. Each function does PAIR vectors from `lane` on, in even and odd columns. ----

#define FOR_EACH_SUM(v, odd)                                                                       \
  _Pragma("GCC unroll 2") for (size_t(odd) = 0; (odd) < 2; (odd)++)                                \
      _Pragma("GCC unroll 2") for (size_t(v) = 0; (v) < PAIR; (v)++)

PRIMITIVE floats products(const tensor_block *block, size_t term, size_t lane, size_t odd) {
  return (floats)load(&block->rows->values[term][lane]) *
         (floats)repeat_quad(block->columns->values[odd][block->first_term + term]);
}

PRIMITIVE void find_tops(const tensor_block *block, size_t lane, halves tops[PAIR]) {
  tops[0] = tops[1] = (halves){0} + EXPONENT_OF_ZERO;
#pragma GCC unroll 4
  for (size_t first = 0; first < block->terms; first += QUAD) {
#pragma GCC unroll 2
    for (size_t v = 0; v < PAIR; v++) {
      halves sums[QUAD];
#pragma GCC unroll 4
      for (size_t q = 0; q < QUAD; q++) {
        sums[q] = (halves)load(&block->rows->exponents[first + q][lane + v * LANES]) +
                  (halves)repeat_quad(block->columns->exponents[block->first_term + first + q]);
      }
      tops[v] = greater_halves(tops[v], greater_halves(greater_halves(sums[0], sums[1]),
                                                       greater_halves(sums[2], sums[3])));
    }
  }
}

// `total` counts units of the last kept bit below `top`, which is in place as an f32's exponent.
PRIMITIVE words rounded(ints total, ints top, const tensor_product *product, bool is_f16) {
  floats sum = truncated(total);
  words bits = (words)(sum * (floats)((words)top - ((unsigned)kept_bits(product) << 23)));
  if (!is_f16) return bits & (product->is_coarse ? ~0U << 10 : ~0U);
  words half = to_f16((floats)(bits | ((words)(to_ints(sum) != total) & 1)));
  return half & (words)(half != 0x8000);
}

// One block's sums on their way.
typedef struct {
  floats addends[2][PAIR];
  ints product_tops[2][PAIR];
  ints wraps[2][PAIR]; // Negative where the total has overflowed.
  words sums[2][PAIR];
} progress;

PRIMITIVE ints least_quick_top(bool is_f16) {
  return all(is_f16 ? least_top(PTX_TYPE_F16) : LEAST_QUICK_TOP);
}

// It takes copies, so that the compiler may keep what it knows of the originals.
TARGET __attribute__((noinline)) static void
redo_carefully(tensor_product product, tensor_block block, size_t lane, progress *p) {
  const bool is_f16 = product.sum_type == PTX_TYPE_F16;
  FOR_EACH_SUM(v, odd) {
    const floats addends = p->addends[odd][v];
    const ints top =
        greater(p->product_tops[odd][v], exponents_of(addends, is_f16 ? LEAST_F16_EXPONENT : 1));
    ints fails = p->wraps[odd][v] | (MOST_QUICK_TOP - top);
    if (!is_f16) fails |= (top - LEAST_QUICK_TOP) & (EXPONENT_OF_ZERO / 4 - top);
    for (unsigned i = 0; any_negative(fails) && i < LANES; i++) {
      if (fails[i] >= 0) continue;
      p->sums[odd][v][i] = tensor_careful_sum(&product, &block, (unsigned)(lane + v * LANES) + i,
                                              (unsigned)odd, addends[i], top[i]);
    }
  }
}

PRIMITIVE void add_floats(const tensor_product *product, tensor_block block, size_t lane,
                          const uint32_t *const *c, uint32_t *const *d, bool is_f16) {
  halves pairs[PAIR];
  progress p;
  floats scales[2][PAIR];
  ints tops[2][PAIR];
  ints totals[2][PAIR];
  ints doubts = all(0); // Negative where the quick way may fail.
  find_tops(&block, lane, pairs);
  FOR_EACH_SUM(v, odd) {
    words raw = c != NULL ? load(c[is_f16 ? 0 : odd] + lane + v * LANES) : (words){0};
    p.addends[odd][v] = is_f16 ? from_f16(raw >> 16 * odd) : (floats)raw;
    p.product_tops[odd][v] = (ints)((words)pairs[v] << 16 * !odd) >> 16;
    ints top =
        greater(p.product_tops[odd][v], is_f16 ? exponents_of(p.addends[odd][v], LEAST_F16_EXPONENT)
                                               : (ints)(raw << 1 >> 24));
    doubts |= MOST_QUICK_TOP - top;
    if (!is_f16) doubts |= top - LEAST_QUICK_TOP;
    tops[odd][v] = (ints)((words)greater(top, least_quick_top(is_f16)) << 23);
    scales[odd][v] =
        (floats)(((2U * BIAS + (unsigned)kept_bits(product)) << 23) - (words)tops[odd][v]);
    totals[odd][v] = all(0);
  }
#pragma GCC unroll 4
  for (size_t t = 0; t < block.terms; t++) {
    FOR_EACH_SUM(v, odd) {
      floats aligned = products(&block, t, lane + v * LANES, odd) * scales[odd][v];
      totals[odd][v] = (ints)((words)totals[odd][v] + (words)to_ints(aligned));
    }
  }
  const bool may_wrap = block.terms > 8 && !product->is_coarse;
  FOR_EACH_SUM(v, odd) {
    ints addend = to_ints(p.addends[odd][v] * scales[odd][v]);
    ints total = (ints)((words)totals[odd][v] + (words)addend);
    p.sums[odd][v] = rounded(total, tops[odd][v], product, is_f16);
    p.wraps[odd][v] = (total ^ addend) & (total ^ totals[odd][v]) & -(int32_t)may_wrap;
    doubts |= p.wraps[odd][v];
  }
  if (UNLIKELY(any_negative(doubts))) {
    progress redone = p;
    redo_carefully(*product, block, lane, &redone);
    FOR_EACH_SUM(v, odd) { p.sums[odd][v] = redone.sums[odd][v]; }
  }
  FOR_EACH_SUM(v, odd) {
    if (!is_f16) store(d[odd] + lane + v * LANES, p.sums[odd][v]);
    if (is_f16 && odd) store(d[0] + lane + v * LANES, p.sums[0][v] | p.sums[1][v] << 16);
  }
}

// The products are summed first, so .satfinite sees only the total.
PRIMITIVE void add_integers(const tensor_product *product, tensor_block block, size_t lane,
                            const uint32_t *const *c, uint32_t *const *d) {
  ints totals[2][PAIR] = {0};
#pragma GCC unroll 4
  for (size_t t = 0; t < block.terms; t++) {
    FOR_EACH_SUM(v, odd) {
      totals[odd][v] +=
          dot_pairs((halves)load(&block.rows->values[t][lane + v * LANES]),
                    (halves)repeat_quad(block.columns->values[odd][block.first_term + t]));
    }
  }
  FOR_EACH_SUM(v, odd) {
    ints addend = c != NULL ? (ints)load(c[odd] + lane + v * LANES) : all(0);
    ints total = totals[odd][v];
    ints sum = (ints)((words)addend + (words)total);
    if (product->saturates)
      sum = blend(((sum ^ addend) & (sum ^ total)) >> 31, addend >> 31 ^ INT32_MAX, sum);
    store(d[odd] + lane + v * LANES, (words)sum);
  }
}

PRIMITIVE void add_block(const tensor_product *p, tensor_block block, unsigned column_group) {
  size_t tile = (size_t)block.row_group * p->column_groups + column_group;
  if (p->sum_type != PTX_TYPE_F16) tile *= 2;
  const uint32_t *const *c = p->c != NULL ? p->c + tile : NULL;
  for (size_t lane = 0; lane < VM_WARP_LANES; lane += (size_t)PAIR * LANES) {
    if (p->sum_type == PTX_TYPE_F32) {
      add_floats(p, block, lane, c, p->d + tile, false);
    } else if (p->sum_type == PTX_TYPE_F16) {
      add_floats(p, block, lane, c, p->d + tile, true);
    } else {
      add_integers(p, block, lane, c, p->d + tile);
    }
  }
}

PRIMITIVE void count_bits(const tensor_product *p) {
  for (unsigned tile = 0; tile < 2 * p->row_groups * p->column_groups; tile++) {
    const uint32_t *const *a = p->a + (size_t)(tile / 2 / p->column_groups) * p->steps;
    const uint32_t *const *b = p->b + (size_t)(tile / 2 % p->column_groups) * p->steps;
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) {
      uint32_t sum = p->c != NULL ? p->c[tile][lane] : 0;
      for (unsigned k = 0; k < p->steps * QUAD; k++) {
        uint32_t x = a[k / QUAD][lane / QUAD * QUAD + k % QUAD];
        uint32_t y = b[k / QUAD][(lane % QUAD * 2 + tile % 2) * QUAD + k % QUAD];
        sum += (uint32_t)__builtin_popcount(p->is_xor ? x ^ y : x & y);
      }
      p->d[tile][lane] = sum;
    }
  }
}

PRIMITIVE void multiply(const tensor_product *product, tensor_rows *rows, tensor_columns *columns) {
  const unsigned terms = product->steps * product->element_count * QUAD;
  const unsigned batch = MAX_COLUMN_TERMS >> __builtin_ctz(terms);
  for (unsigned first = 0; first < product->column_groups; first += batch) {
    unsigned count = (unsigned)min_u64(batch, product->column_groups - first);
    prepare_columns(product, first, count, columns);
    for (unsigned group = 0; group < product->row_groups; group++) {
      prepare_rows(product, group, rows);
      for (unsigned i = 0; i < count; i++)
        add_block(product, (tensor_block){rows, columns, group, i * terms, terms}, first + i);
    }
  }
}

// Nearly all the work is of a few forms, so each gets code of its own: X(name, the factors' type or
// NONE for any, sum_type, steps, element_count, is_coarse).
// clang-format off
#define USUAL_FORMS(X) \
  X(f16, F16, F32, 2, 2, false) X(bf16, BF16, F32, 2, 2, false) X(f16_sums, F16, F16, 2, 2, false) \
  X(tf32, TF32, F32, 2, 1, false) X(tf32_tile, TF32, F32, 1, 1, false) \
  X(fp8, NONE, F32, 2, 4, true) X(fp8_half, NONE, F32, 2, 2, false) \
  X(bytes, NONE, S32, 2, 4, false) X(bytes_tile, NONE, S32, 1, 4, false)
// clang-format on

PRIMITIVE void multiply_any(tensor_product product) {
  tensor_rows rows;
  tensor_columns columns;
  if (product.sum_type == PTX_TYPE_S32) product.element_count /= 2;
  multiply(&product, &rows, &columns);
}

#define DEFINE_FORM(name, type, sum, step_count, elements, coarse)                                 \
  TARGET __attribute__((noinline)) static void multiply_##name(const tensor_product *given) {      \
    tensor_product product = *given;                                                               \
    if (PTX_TYPE_##type != PTX_TYPE_NONE) product.a_type = product.b_type = PTX_TYPE_##type;       \
    if (PTX_TYPE_##type != PTX_TYPE_NONE) product.first_element = 0;                               \
    product.sum_type = PTX_TYPE_##sum;                                                             \
    product.steps = step_count;                                                                    \
    product.element_count = elements;                                                              \
    product.is_coarse = coarse;                                                                    \
    multiply_any(product);                                                                         \
  }
USUAL_FORMS(DEFINE_FORM)

TARGET __attribute__((noinline)) static void multiply_rare(const tensor_product *product) {
  product->a_type == PTX_TYPE_B1 ? count_bits(product) : multiply_any(*product);
}

TARGET void MULTIPLY(const tensor_product *product) {
#define CHOOSE_FORM(name, type, sum, step_count, elements, coarse)                                 \
  if ((PTX_TYPE_##type == PTX_TYPE_NONE || product->a_type == PTX_TYPE_##type) &&                  \
      product->sum_type == PTX_TYPE_##sum && product->steps == (step_count) &&                     \
      product->element_count == (elements) &&                                                      \
      (product->is_coarse == (coarse) || PTX_TYPE_##sum == PTX_TYPE_S32)) {                        \
    multiply_##name(product);                                                                      \
    return;                                                                                        \
  }
  USUAL_FORMS(CHOOSE_FORM)
  multiply_rare(product);
}
