// Each context's recent permutes, planned and compiled, so that a repeated call only launches.
#ifndef KERNELS_PERMUTE_LAUNCHES_H
#define KERNELS_PERMUTE_LAUNCHES_H

#include <ptxvm/driver.h>

#include "kernels/permute/problem.h"

typedef struct {
  ptxvm_function function;
  ptxvm_launch_options options; // all but the stream
  permute_arguments arguments;
} permute_launch;

// From the first size up, an array gets a kernel compiled for its tile. From the second, it gets
// one when its shape comes again. Otherwise it takes the kernel that serves every shape.
enum { PERMUTE_TILED_AT_ONCE_BYTES = 4 << 20, PERMUTE_TILED_ON_REUSE_BYTES = 64 << 10 };

// Finds or makes the launch for a simplified problem. Thread-safe.
ptxvm_status permute_find_launch(ptxvm_context context, const permute_problem *problem,
                                 permute_launch *launch);

#endif
