// Finds what to tune when --kernel is left out.
#ifndef TOOLS_TUNE_ONLY_KERNEL_H
#define TOOLS_TUNE_ONLY_KERNEL_H

#include "tools/run/request.h"

// Sets request->kernel, or fails as `run` does where the file has no kernel or several.
ptxvm_status tune_name_only_kernel(run_request *request, const ptxvm_tune_options *options,
                                   ptxvm_context context);

#endif
