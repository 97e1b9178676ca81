// Estimates a launch's time on an H100, as `ptxvm run --repeat` would measure it. docs/estimate.md
// describes the model.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_ESTIMATE_H
#define VM_OBSERVE_PROFILE_ESTIMATE_ESTIMATE_H

#include "vm/observe/profile/tally.h"

// X(enumerator, limiter, what it is). Each is a time that the launch cannot beat.
#define BOUNDS(X)                                                                                  \
  X(MEMORY, "memory", "the memory's bandwidth")                                                    \
  X(L2, "cache", "the way to and from the L2 cache")                                               \
  X(ATOMICS, "cache", "atomics that take turns in the L2 cache")                                   \
  X(L1, "cache", "the L1 cache")                                                                   \
  X(CONSTANT, "cache", "the constant cache")                                                       \
  X(SHARED, "shared_memory", "shared memory")                                                      \
  X(ISSUE, "pipeline", "issuing instructions")                                                     \
  X(INTEGER, "pipeline", "the integer and logic pipelines")                                        \
  X(DOUBLE, "pipeline", "the double-precision pipeline")                                           \
  X(SPECIAL, "pipeline", "the special-function pipeline")                                          \
  X(TENSOR, "pipeline", "the tensor cores")                                                        \
  X(BARRIERS, "pipeline", "barriers")                                                              \
  X(STARTS, "latency", "starting so many blocks")                                                  \
  X(LATENCY, "latency", "latency")                                                                 \
  X(FEW_BLOCKS, "too_few_blocks", "too few blocks to fill the GPU")

#define BOUND_ENUMERATOR(enumerator, ...) BOUND_##enumerator,
typedef enum bound { BOUNDS(BOUND_ENUMERATOR) BOUND_COUNT } bound;
#undef BOUND_ENUMERATOR

// Of one launch, or summed over several.
typedef struct time_estimate {
  double seconds;
  double overhead_seconds; // The part that an empty kernel takes too.
  double bounds[BOUND_COUNT];
  uint32_t registers; // By ptxas, or 0 if it could not be asked.
} time_estimate;

// For a launch whose blocks have all ended.
ptxvm_status estimate_launch(const tally *tallies, launch_samples *samples,
                             time_estimate *estimate);

void estimate_add(time_estimate *sum, const time_estimate *more);

bound estimate_limit(const time_estimate *estimate);
const char *bound_limiter(bound which);
const char *bound_description(bound which);

#endif
