// One run of the kernel on one device, and all that was learnt from it.
#ifndef TOOLS_RUN_TRIAL_H
#define TOOLS_RUN_TRIAL_H

#include "tools/run/resources.h"

enum { RUN_PREVIEW_ELEMENTS = 8 };

// A buffer after the first launch.
typedef struct run_result {
  void *data;     // NULL for an ARG that is not a result.
  uint64_t count; // All the elements if they are saved or checked, and else a preview.
} run_result;

typedef struct run_trial {
  arena pool;
  const ptxvm_device_info *device;
  run_build build;
  const ptxvm_function_info *kernel;
  ptxvm_arg *args;
  run_result *results; // One for each ARG.
  ptxvm_timing timing;
  ptxvm_report report;  // Of the first launch, or zero.
  size_t finding_count; // The checker's.
  vm_answer nan;        // Of --first-nan; empty if there was none.
  run_resources resources;
} run_trial;

// Free the trial whether or not this fails.
ptxvm_status run_trial_perform(const run_plan *plan, ptxvm_context context, run_trial *trial);
void run_trial_free(const run_plan *plan, run_trial *trial);

// The steps of a trial that is only for an inquiry.
ptxvm_status run_trial_prepare(const run_plan *plan, ptxvm_context context, run_trial *trial);
ptxvm_status run_trial_launch_under(const run_plan *plan, ptxvm_context context, run_trial *trial,
                                    vm_inquiry *inquiry);

#endif
