// The tensor cores for processors with AVX2.
#include "vm/ops/tensor_core.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define LANES 8
#define TARGET VM_FAST_TARGET
#define MULTIPLY tensor_multiply_avx2
#include "vm/ops/tensor_vectors.h"

PRIMITIVE ints greater(ints a, ints b) { return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }

PRIMITIVE halves greater_halves(halves a, halves b) {
  return (halves)_mm256_max_epi16((__m256i)a, (__m256i)b);
}

PRIMITIVE ints dot_pairs(halves a, halves b) {
  return (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

PRIMITIVE bool any_negative(ints x) { return _mm256_movemask_ps((__m256)x) != 0; }

PRIMITIVE words repeat_quad(const void *four_words) {
  return (words)_mm256_broadcastsi128_si256(_mm_load_si128(four_words));
}

PRIMITIVE words pick_in_quads(words x, unsigned index) {
  return (words)_mm256_permutevar_ps((__m256)x, _mm256_set1_epi32((int)index));
}

PRIMITIVE floats from_f16(words x) {
  __m256i low = (__m256i)(x & 0xFFFF);
  return _mm256_cvtph_ps(
      _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}

PRIMITIVE words to_f16(floats x) {
  return (words)_mm256_cvtepu16_epi32(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

PRIMITIVE floats truncated(ints x) { return truncated_by_masking(x); }

// A vector holds an even line and an odd one, so this transposes 4 by 4 words in each half.
PRIMITIVE void deal_columns(const uint32_t *tile, uint32_t *dealt) {
  const __m256i *lines = (const void *)tile;
  __m256i *to = (void *)dealt;
  __m256i in[4];
  for (size_t i = 0; i < 4; i++) in[i] = _mm256_loadu_si256(lines + i);
  const __m256i front[] = {_mm256_unpacklo_epi32(in[0], in[1]),
                           _mm256_unpackhi_epi32(in[0], in[1])};
  const __m256i back[] = {_mm256_unpacklo_epi32(in[2], in[3]), _mm256_unpackhi_epi32(in[2], in[3])};
  for (size_t i = 0; i < 2; i++) {
    __m256i first = _mm256_unpacklo_epi64(front[i], back[i]);
    __m256i second = _mm256_unpackhi_epi64(front[i], back[i]);
    _mm256_storeu_si256(to + i, _mm256_permute2x128_si256(first, second, 0x20));
    _mm256_storeu_si256(to + 2 + i, _mm256_permute2x128_si256(first, second, 0x31));
  }
}

#include "vm/ops/tensor_body.h"
#endif
