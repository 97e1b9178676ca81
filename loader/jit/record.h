// The result of a compilation as one block of bytes: what an image holds, and what the cache
// stores. docs/cache.md gives the format.
#ifndef LOADER_JIT_RECORD_H
#define LOADER_JIT_RECORD_H

#include <ptxvm/compile.h>

#include "loader/jit/digest.h"

enum { JIT_RECORD_VERSION = 1 };

// Owns its block, and `info` and `file_name` point into it. A zeroed record is empty.
typedef struct jit_record {
  char *bytes;
  size_t size;
  const char **strings; // The three lists of `info`, end to end.
  jit_digest key;
  const char *file_name;
  ptxvm_image_info info;
} jit_record;

// Makes a record from copies of all that `info` points to.
ptxvm_status jit_record_make(const ptxvm_image_info *info, const char *file_name, jit_digest key,
                             jit_record *record);

// Checks a block from mem_alloc and takes it over, even on failure. PTXVM_ERROR_BAD_FORMAT if it is
// damaged or of another version.
ptxvm_status jit_record_adopt(char *bytes, size_t size, jit_record *record);

ptxvm_status jit_record_copy(const jit_record *from, jit_record *to);
void jit_record_free(jit_record *record);

#endif
