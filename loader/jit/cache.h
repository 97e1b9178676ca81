// Records by key, in memory and on disk. The cache never fails a compilation: where it cannot read
// there is a miss, and where it cannot write nothing is kept. Thread-safe.
#ifndef LOADER_JIT_CACHE_H
#define LOADER_JIT_CACHE_H

#include "loader/jit/record.h"

// What every key starts from, so that two versions of the library never share an entry.
jit_digest jit_cache_new_key(const char *purpose);

// On a hit the caller owns `record`.
bool jit_cache_find(jit_digest key, jit_record *record);
void jit_cache_store(const jit_record *record);

#endif
