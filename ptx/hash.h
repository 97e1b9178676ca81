// uthash, tuned for the parser's keys, most of which are two or three characters long.
#ifndef PTX_HASH_H
#define PTX_HASH_H

#include <stdint.h>
#include <string.h>

static inline unsigned ptx_hash(const void *key, size_t length) {
  const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
  const unsigned char *bytes = key;
  uint64_t hash = length;
  for (uint64_t word = 0; length >= sizeof word; length -= sizeof word, bytes += sizeof word) {
    memcpy(&word, bytes, sizeof word);
    hash = (hash ^ hash >> 29 ^ word) * odd;
  }
  uint64_t tail = 0;
  for (size_t i = 0; i < length; i++) tail = tail << 8 | bytes[i];
  hash = (hash ^ hash >> 29 ^ tail) * odd;
  return (unsigned)((hash ^ hash >> 32) * odd >> 32);
}

// Zero if the keys are equal. For short ones, calling memcmp costs more than comparing.
static inline int ptx_keys_differ(const void *a, const void *b, size_t length) {
  if (length > 4) return memcmp(a, b, length);
  for (size_t i = 0; i < length; i++)
    if (((const char *)a)[i] != ((const char *)b)[i]) return 1;
  return 0;
}

#define HASH_FUNCTION(key, length, hash) ((hash) = ptx_hash((key), (length)))
#define HASH_KEYCMP(a, b, length) ptx_keys_differ((a), (b), (length))

#include "base/hash.h"

#endif
