// Each context's recent permutes, planned and compiled, so that a repeated call only launches.
#ifndef RUNTIME_KERNELS_PERMUTE_LAUNCHES_H
#define RUNTIME_KERNELS_PERMUTE_LAUNCHES_H

#include <ptxvm/driver.h>

#include "runtime/kernels/permute/problem.h"

typedef struct {
  ptxvm_function function;
  ptxvm_launch_options options; // all but the stream
  permute_arguments arguments;
  bool takes_arguments; // after the target's and the source's addresses
} permute_launch;

// An array of the first size or more gets a tiled kernel at once, and one of the second when its
// shape comes again. Until then it takes the kernel that serves every shape, at no compile.
enum { PERMUTE_TILED_AT_ONCE_BYTES = 4 << 20, PERMUTE_TILED_ON_REUSE_BYTES = 64 << 10 };

// Finds or makes the launch for a simplified problem. Thread-safe.
ptxvm_status permute_find_launch(ptxvm_context context, const permute_problem *problem,
                                 permute_launch *launch);

#endif
