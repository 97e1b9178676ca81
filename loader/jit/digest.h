// 128-bit hashes of everything that decides a compiler's output.
#ifndef LOADER_JIT_DIGEST_H
#define LOADER_JIT_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

// Zero is the digest of nothing. Each part that is added keeps its bounds: ("ab", "c") and
// ("a", "bc") differ.
typedef struct jit_digest {
  uint64_t low, high;
} jit_digest;

static inline bool jit_digest_equal(jit_digest a, jit_digest b) {
  return a.low == b.low && a.high == b.high;
}

enum { JIT_DIGEST_DIGITS = 32 };

typedef struct jit_digest_name {
  char text[JIT_DIGEST_DIGITS + 1];
} jit_digest_name;

void jit_digest_add(jit_digest *digest, const void *data, size_t size);
void jit_digest_add_number(jit_digest *digest, uint64_t number);
void jit_digest_add_text(jit_digest *digest, const char *text);
void jit_digest_add_texts(jit_digest *digest, const char *const *texts, size_t count);

// Adds a file by its path, size and time, for one that is too large to read on every look-up.
void jit_digest_add_stamp(jit_digest *digest, const char *path, const struct stat *info);

// In hexadecimal.
jit_digest_name jit_digest_format(jit_digest digest);

#endif
