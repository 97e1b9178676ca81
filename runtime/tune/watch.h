// One launch of a variant under the built-in machine's profiler, and its checker if asked.
#ifndef RUNTIME_TUNE_WATCH_H
#define RUNTIME_TUNE_WATCH_H

#include "runtime/tune/measure.h"

// Gives the variant its estimate, or drops it for what the checker finds. While another report is
// watching the machine there can be no estimate, and checking fails.
ptxvm_status tune_watch(const tune_launch *launch, bool check, ptxvm_tune_variant *variant);

#endif
