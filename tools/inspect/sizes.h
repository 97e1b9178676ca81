// Adds up which architectures and which kernels take an artifact's space.
#ifndef TOOLS_INSPECT_SIZES_H
#define TOOLS_INSPECT_SIZES_H

#include <ptxvm/inspect.h>

#include "base/arena.h"

// Zero is empty.
typedef struct size_totals {
  struct size_total *by_target; // A kind and an architecture.
  struct size_total *by_kernel;
  arena pool;
} size_totals;

ptxvm_status sizes_add(size_totals *totals, const ptxvm_artifact_image *image);

// Prints every target, and the largest `kernel_limit` kernels.
ptxvm_status sizes_print(size_totals *totals, size_t kernel_limit);
void sizes_free(size_totals *totals);

#endif
