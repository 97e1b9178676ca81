// Adds up which architectures and which kernels take an artifact's space.
#ifndef TOOLS_INSPECT_SIZES_H
#define TOOLS_INSPECT_SIZES_H

#include <ptxvm/inspect.h>

#include "tools/inspect/names.h"

// Zero is empty.
typedef struct size_totals {
  name_table by_target; // A kind and an architecture.
  name_table by_template;
  name_table by_kernel;
} size_totals;

ptxvm_status sizes_add(size_totals *totals, const ptxvm_artifact_image *image);

// Prints every target with the rest of the file, and the largest `limit` templates and kernels.
ptxvm_status sizes_print(size_totals *totals, uint64_t file_bytes, size_t limit);
void sizes_free(size_totals *totals);

#endif
