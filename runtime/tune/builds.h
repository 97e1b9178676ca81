// Compiles a batch of variants on several threads.
#ifndef RUNTIME_TUNE_BUILDS_H
#define RUNTIME_TUNE_BUILDS_H

#include "runtime/tune/target.h"

typedef struct tune_build {
  size_t first_index;         // Of the variants that share these macros.
  ptxvm_tune_variant variant; // One of them. After a failure, its `reason` is the error.
  ptxvm_status status;
  ptxvm_image image; // For the caller to release.
} tune_build;

// Called on the calling thread as builds finish. Returning false cancels the rest.
typedef bool (*tune_build_observer)(void *state, size_t finished);

// Returns false if it was cancelled. `jobs` of 0 means one thread for each processor.
bool tune_builds_run(const tune_target *target, tune_build *builds, size_t count, uint32_t jobs,
                     tune_build_observer observe, void *state);

#endif
