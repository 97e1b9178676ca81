// Everything that one `ptxvm run` was asked to do.
#ifndef TOOLS_RUN_PLAN_H
#define TOOLS_RUN_PLAN_H

#include "tools/run/request.h"
#include "tools/watching.h"
#include "vm/observe/debug/inquiry.h"

typedef struct run_plan {
  run_request request;
  ptxvm_launch_options launch;
  const char **linked; // The files of --link.
  size_t linked_count;
  bool compare;
  bool keep;     // The outputs are written although a check fails.
  bool is_quiet; // The compiler's warnings have been shown.
  vm_question *questions;
  size_t question_count;
  watching watch;
  FILE *report; // Where the results are printed.
} run_plan;

// The file of the kernel, and then each that is linked with it.
static inline const char *run_plan_file(const run_plan *plan, size_t index) {
  return index == 0 ? plan->request.path : plan->linked[index - 1];
}

#endif
