// Ranges of bits, which say what bytes have been written.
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

// The first bit of the range that has `value`, or else `end`.
static inline uint64_t bitmap_find(const uint64_t *bits, uint64_t first, uint64_t end, bool value) {
  while (first < end) {
    uint64_t found = (value ? bits[first / 64] : ~bits[first / 64]) >> (first % 64);
    if (found != 0) return min_u64(first + (uint64_t)__builtin_ctzll(found), end);
    first += 64 - first % 64;
  }
  return end;
}

#endif
