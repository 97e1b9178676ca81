// Times launches with events.
#ifndef RUNTIME_TUNE_MEASURE_H
#define RUNTIME_TUNE_MEASURE_H

#include <ptxvm/tune.h>

#include "runtime/tune/snapshot.h"

enum { TUNE_MOST_REPEATS = 1000000 };

typedef struct tune_launch {
  ptxvm_context context;
  ptxvm_function function;
  ptxvm_launch_options options;
  const ptxvm_arg *args;
  size_t arg_count;
} tune_launch;

// Restores `before` ahead of each launch, outside the timed span.
ptxvm_status tune_measure(const tune_launch *launch, const tune_snapshot *before, uint32_t repeat,
                          ptxvm_timing *timing);

#endif
