// The cache's folder, which any number of processes and threads share without a lock.
#ifndef LOADER_JIT_DISK_CACHE_H
#define LOADER_JIT_DISK_CACHE_H

#include <limits.h>

#include "loader/jit/record.h"

#define JIT_IMAGES "/images"
#define JIT_RUN_TIMES JIT_IMAGES "/times"

// The cache's folder followed by `suffix`, or false if the environment gives no place for one.
bool jit_cache_path(const char *suffix, char path[PATH_MAX]);

bool jit_disk_cache_could_hold(uint64_t bytes);
bool jit_disk_cache_find(jit_digest key, jit_record *record);
void jit_disk_cache_store(const jit_record *record);
ptxvm_status jit_disk_cache_clear(void);

#endif
