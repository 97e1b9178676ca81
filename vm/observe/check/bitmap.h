// Ranges of bits, which say what bytes have been written. Any thread may read them.
#ifndef VM_OBSERVE_CHECK_BITMAP_H
#define VM_OBSERVE_CHECK_BITMAP_H

#include <stdbool.h>

#include "base/macros.h"

// `count` bits, from 1 to 64, starting at bit `first` of a word.
static inline uint64_t bitmap_mask(uint64_t first, uint64_t count) {
  return (UINT64_MAX >> (64 - count)) << first;
}

static inline void bitmap_fill(uint64_t *bits, uint64_t first, uint64_t end, bool value) {
  while (first < end) {
    uint64_t count = min_u64(end - first, 64 - first % 64);
    uint64_t mask = bitmap_mask(first % 64, count);
    bits[first / 64] = value ? bits[first / 64] | mask : bits[first / 64] & ~mask;
    first += count;
  }
}

static inline uint64_t bitmap_word(const uint64_t *bits, uint64_t index) {
  return __atomic_load_n(&bits[index], __ATOMIC_RELAXED);
}

// Sets the bits of `mask` to those of `values`, beside threads that change the word's other bits.
static inline void bitmap_blend(uint64_t *word, uint64_t mask, uint64_t values) {
  uint64_t wrong = (bitmap_word(word, 0) ^ values) & mask;
  if (wrong != 0 && mask == UINT64_MAX) {
    __atomic_store_n(word, values, __ATOMIC_RELAXED);
    return;
  }
  if ((wrong & values) != 0) __atomic_fetch_or(word, mask & values, __ATOMIC_RELAXED);
  if ((wrong & ~values) != 0) __atomic_fetch_and(word, ~mask | values, __ATOMIC_RELAXED);
}

static inline void bitmap_fill_atomically(uint64_t *bits, uint64_t first, uint64_t end,
                                          bool value) {
  while (first < end) {
    uint64_t count = min_u64(end - first, 64 - first % 64);
    bitmap_blend(&bits[first / 64], bitmap_mask(first % 64, count), value ? UINT64_MAX : 0);
    first += count;
  }
}

// The first bit of the range that has `value`, or else `end`.
static inline uint64_t bitmap_find(const uint64_t *bits, uint64_t first, uint64_t end, bool value) {
  while (first < end) {
    uint64_t word = bitmap_word(bits, first / 64);
    uint64_t found = (value ? word : ~word) >> (first % 64);
    if (found != 0) return min_u64(first + (uint64_t)__builtin_ctzll(found), end);
    first += 64 - first % 64;
  }
  return end;
}

#endif
