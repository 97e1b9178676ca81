// A digest is a chain of XXH3-128 hashes, so it needs no state but its value.
#include "loader/jit/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void jit_digest_add(jit_digest *digest, const void *data, size_t size) {
  XXH128_hash_t part = XXH3_128bits(data, size);
  const uint64_t link[] = {digest->low, digest->high, part.low64, part.high64};
  XXH128_hash_t chained = XXH3_128bits(link, sizeof link);
  *digest = (jit_digest){chained.low64, chained.high64};
}

void jit_digest_add_number(jit_digest *digest, uint64_t number) {
  jit_digest_add(digest, &number, sizeof number);
}

void jit_digest_add_text(jit_digest *digest, const char *text) {
  jit_digest_add(digest, text, strlen(text));
}

void jit_digest_add_texts(jit_digest *digest, const char *const *texts, size_t count) {
  jit_digest_add_number(digest, count);
  for (size_t i = 0; i < count; i++) jit_digest_add_text(digest, texts[i]);
}

void jit_digest_add_stamp(jit_digest *digest, const char *path, const struct stat *info) {
  const int64_t stamp[] = {info->st_size, info->st_mtim.tv_sec, info->st_mtim.tv_nsec};
  jit_digest_add_text(digest, path);
  jit_digest_add(digest, stamp, sizeof stamp);
}

jit_digest_name jit_digest_format(jit_digest digest) {
  jit_digest_name name;
  snprintf(name.text, sizeof name.text, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
  return name;
}
