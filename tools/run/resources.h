// What a kernel needs of a GPU. The built-in machine can only estimate that, so ptxas is asked.
#ifndef TOOLS_RUN_RESOURCES_H
#define TOOLS_RUN_RESOURCES_H

#include "tools/run/build.h"

typedef struct run_resources {
  bool is_estimate;
  uint32_t registers;
  uint64_t local_bytes;
  int64_t spill_bytes;      // Or PTXVM_UNKNOWN.
  uint32_t resident_blocks; // On one multiprocessor.
  double occupancy;         // The share of a multiprocessor's warps that they are.
} run_resources;

ptxvm_status run_find_resources(const run_plan *plan, const ptxvm_device_info *device,
                                const run_build *build, run_resources *resources);

#endif
