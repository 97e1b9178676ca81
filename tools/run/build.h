// From the plan's files to a kernel on one device.
#ifndef TOOLS_RUN_BUILD_H
#define TOOLS_RUN_BUILD_H

#include "tools/run/plan.h"

typedef struct run_build {
  ptxvm_module module; // For the caller to release if it is not zero, even after a failure.
  ptxvm_function function;
  double compile_seconds, load_seconds;
  bool from_cache;
} run_build;

// Prints the compiler's warnings.
ptxvm_status run_build_kernel(const run_plan *plan, ptxvm_context context, run_build *build);

#endif
