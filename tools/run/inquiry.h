// --explain and --first-nan, which the built-in machine answers.
#ifndef TOOLS_RUN_INQUIRY_H
#define TOOLS_RUN_INQUIRY_H

#include "tools/run/verdict.h"

// Reads each --explain, after the ARGs have been loaded. Returns an exit code.
int run_read_questions(const cli_args *args, run_plan *plan);

// Has the machine's launches go through `inquiry`, or with NULL as usual again.
ptxvm_status run_lend_inquiry(const ptxvm_device_info *device, vm_inquiry *inquiry);

// Answers those questions, and that of the first failed --expect, by running the kernel once more.
ptxvm_status run_explain(const run_plan *plan, ptxvm_context context, run_outcome *outcome);

#endif
