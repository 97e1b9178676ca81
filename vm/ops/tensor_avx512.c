// The tensor cores for processors with AVX-512.
#include "vm/ops/tensor_core.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define LANES 16
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,popcnt")))
#define MULTIPLY tensor_multiply_avx512
#include "vm/ops/tensor_vectors.h"

PRIMITIVE ints greater(ints a, ints b) { return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }

PRIMITIVE halves greater_halves(halves a, halves b) {
  return (halves)_mm512_max_epi16((__m512i)a, (__m512i)b);
}

PRIMITIVE ints dot_pairs(halves a, halves b) {
  return (ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
}

PRIMITIVE bool any_negative(ints x) { return _mm512_movepi32_mask((__m512i)x) != 0; }

PRIMITIVE words repeat_quad(const void *four_words) {
  return (words)_mm512_broadcast_i32x4(_mm_load_si128(four_words));
}

PRIMITIVE words pick_in_quads(words x, unsigned index) {
  return (words)_mm512_permutevar_ps((__m512)x, _mm512_set1_epi32((int)index));
}

PRIMITIVE floats from_f16(words x) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)x)); }

PRIMITIVE words to_f16(floats x) {
  return (words)_mm512_cvtepu16_epi32(_mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT));
}

PRIMITIVE floats truncated(ints x) {
  return _mm512_maskz_cvt_roundepi32_ps(-1, (__m512i)x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

PRIMITIVE void deal_columns(const uint32_t *tile, uint32_t *dealt) {
  const ints even = {0, 8, 16, 24, 1, 9, 17, 25, 2, 10, 18, 26, 3, 11, 19, 27};
  __m512i low = _mm512_loadu_si512(tile);
  __m512i high = _mm512_loadu_si512(tile + LANES);
  _mm512_storeu_si512(dealt, _mm512_permutex2var_epi32(low, (__m512i)even, high));
  _mm512_storeu_si512(dealt + LANES, _mm512_permutex2var_epi32(low, (__m512i)(even + 4), high));
}

#include "vm/ops/tensor_body.h"
#endif
