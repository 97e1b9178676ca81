// --sort: one table of the kernels of all images, by one figure.
#ifndef TOOLS_INSPECT_RANKING_H
#define TOOLS_INSPECT_RANKING_H

#include "base/arena.h"
#include "tools/inspect/figures.h"

// Zero but for `by` is empty.
typedef struct ranking {
  const figure *by; // NULL for the name.
  struct ranked *kernels;
  arena pool;
} ranking;

ptxvm_status ranking_add(ranking *all, const ptxvm_artifact_image *image);

// The worst comes first, and the unknown last.
ptxvm_status ranking_print(ranking *all, bool with_occupancy);

#endif
