// From the plan's files to a kernel on one device.
#ifndef TOOLS_RUN_BUILD_H
#define TOOLS_RUN_BUILD_H

#include "tools/run/plan.h"

typedef struct run_build {
  ptxvm_module module; // For the caller to release if it is not zero, even after a failure.
  ptxvm_function function;
  double compile_seconds, load_seconds;
  bool from_cache;
  ptxvm_compile_options options; // As they were used.
  bool can_be_repeated;          // Not from a pipe.
  char *from_nvcc; // For the caller to free: the code of a file that needed nvcc, or NULL.
  size_t from_nvcc_size;
} run_build;

// Prints the compiler's warnings.
ptxvm_status run_build_kernel(const run_plan *plan, ptxvm_context context, run_build *build);

// The same code, as a cubin for the device.
ptxvm_status run_build_cubin(const run_plan *plan, const ptxvm_device_info *device,
                             const run_build *build, ptxvm_image *image);

#endif
