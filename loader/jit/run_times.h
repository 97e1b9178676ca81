// How long kernels have run without their native code, over all the processes that share the cache.
// It is a hint: any figure may be lost, and then reads as 0.
#ifndef LOADER_JIT_RUN_TIMES_H
#define LOADER_JIT_RUN_TIMES_H

#include "loader/jit/digest.h"

// In nanoseconds. It may be negative, as a debt.
int64_t jit_run_time_of(jit_digest key);
void jit_run_time_set(jit_digest key, int64_t time);

#endif
