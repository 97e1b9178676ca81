// The tensor cores in vectors, whose lanes are those of the accumulator's tiles. Products of
// factors are exact in f32, and so are sums of products of small integers. The few sums whose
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

// The low 13 bits of a tf32 are ignored.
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
    unsigned bits = ptx_type_bits(type);
    words high = x << (32 - bits - bits * element);
    return to_floats(type_is_signed(type) ? (ints)high >> (32 - bits)
                                          : (ints)(high >> (32 - bits)));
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

// `total` counts units of the last kept bit below `top`.
PRIMITIVE words rounded(ints total, ints top, const tensor_product *product, bool is_f16) {
  floats sum = truncated(total);
  words bits = (words)(sum * (floats)((top - kept_bits(product)) << 23));
  if (!is_f16) return bits & (product->is_coarse ? ~0U << 10 : ~0U);
  words half = to_f16((floats)(bits | ((words)(to_ints(sum) != total) & 1)));
  return half & (words)(half != 0x8000);
}

// It takes copies, so that the compiler may keep what it knows of the originals.
TARGET COLD __attribute__((noinline)) static void redo_carefully(tensor_product product,
                                                                 tensor_block block, size_t lane,
                                                                 size_t odd, const void *inputs,
                                                                 uint32_t *sums) {
  const int32_t(*vectors)[LANES] = inputs; // Which lanes, their accumulators, and their tops.
  for (unsigned i = 0; i < LANES; i++) {
    if (vectors[0][i] == 0) continue;
    sums[i] = tensor_careful_sum(&product, &block, (unsigned)lane + i, (unsigned)odd,
                                 f32_from_bits((uint32_t)vectors[1][i]), vectors[2][i]);
  }
}

PRIMITIVE void add_floats(const tensor_product *product, tensor_block block, size_t lane,
                          const uint32_t *const *c, uint32_t *const *d, bool is_f16) {
  const int32_t least = is_f16 ? least_top(PTX_TYPE_F16) : LEAST_QUICK_TOP;
  halves pairs[PAIR];
  floats addends[2][PAIR];
  floats scales[2][PAIR];
  ints tops[2][PAIR];
  ints totals[2][PAIR];
  find_tops(&block, lane, pairs);
  FOR_EACH_SUM(v, odd) {
    words raw = c != NULL ? load(c[is_f16 ? 0 : odd] + lane + v * LANES) : (words){0};
    addends[odd][v] = is_f16 ? from_f16(raw >> 16 * odd) : (floats)raw;
    ints own = exponents_of(addends[odd][v], is_f16 ? LEAST_F16_EXPONENT : 1);
    tops[odd][v] = greater((ints)((words)pairs[v] << 16 * !odd) >> 16, own);
    ints scale = 2 * BIAS + kept_bits(product) - greater(tops[odd][v], all(least));
    scales[odd][v] = (floats)((words)scale << 23);
    totals[odd][v] = all(0);
  }
#pragma GCC unroll 4
  for (size_t t = 0; t < block.terms; t++) {
    FOR_EACH_SUM(v, odd) {
      floats aligned = products(&block, t, lane + v * LANES, odd) * scales[odd][v];
      totals[odd][v] = (ints)((words)totals[odd][v] + (words)to_ints(aligned));
    }
  }
  words sums[2][PAIR];
  FOR_EACH_SUM(v, odd) {
    ints top = tops[odd][v];
    ints addend = to_ints(addends[odd][v] * scales[odd][v]);
    ints total = (ints)((words)totals[odd][v] + (words)addend);
    sums[odd][v] = rounded(total, greater(top, all(least)) & 255, product, is_f16);
    // Each of these is negative where the quick way fails.
    ints fails = ((total ^ addend) & (total ^ totals[odd][v])) | (MOST_QUICK_TOP - top);
    if (!is_f16) fails |= (top - LEAST_QUICK_TOP) & (EXPONENT_OF_ZERO / 4 - top);
    if (LIKELY(!any_negative(fails))) continue;
    const ints inputs[] = {fails < 0, (ints)addends[odd][v], top};
    uint32_t redone[LANES];
    store(redone, sums[odd][v]);
    redo_carefully(*product, block, lane + v * LANES, odd, inputs, redone);
    sums[odd][v] = load(redone);
  }
  FOR_EACH_SUM(v, odd) {
    if (!is_f16) store(d[odd] + lane + v * LANES, sums[odd][v]);
    if (is_f16 && odd) store(d[0] + lane + v * LANES, sums[0][v] | sums[1][v] << 16);
  }
}

// The products are summed first, so .satfinite sees only the total.
PRIMITIVE void add_integers(const tensor_product *product, tensor_block block, size_t lane,
                            const uint32_t *const *c, uint32_t *const *d) {
  floats totals[2][PAIR] = {0};
  for (size_t t = 0; t < block.terms; t += 2) {
    FOR_EACH_SUM(v, odd) {
      totals[odd][v] += products(&block, t, lane + v * LANES, odd) +
                        products(&block, t + 1, lane + v * LANES, odd);
    }
  }
  FOR_EACH_SUM(v, odd) {
    ints addend = c != NULL ? (ints)load(c[odd] + lane + v * LANES) : all(0);
    ints total = to_ints(totals[odd][v]);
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

// Nearly all the work is of this form, so it gets code of its own.
PRIMITIVE void multiply_halves(tensor_product product, ptx_type type, tensor_rows *rows,
                               tensor_columns *columns) {
  product.a_type = product.b_type = type;
  product.sum_type = PTX_TYPE_F32;
  product.steps = product.element_count = 2;
  product.first_element = 0;
  product.is_coarse = false;
  multiply(&product, rows, columns);
}

TARGET void MULTIPLY(const tensor_product *product) {
  tensor_rows rows;
  tensor_columns columns;
  const bool is_usual = product->sum_type == PTX_TYPE_F32 && product->steps == 2;
  if (is_usual && product->a_type == PTX_TYPE_F16) {
    multiply_halves(*product, PTX_TYPE_F16, &rows, &columns);
  } else if (is_usual && product->a_type == PTX_TYPE_BF16) {
    multiply_halves(*product, PTX_TYPE_BF16, &rows, &columns);
  } else if (product->a_type == PTX_TYPE_B1) {
    count_bits(product);
  } else {
    multiply(product, &rows, &columns);
  }
}
