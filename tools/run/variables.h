// --set: gives a module's __constant__ and __device__ variables their contents before the launch.
#ifndef TOOLS_RUN_VARIABLES_H
#define TOOLS_RUN_VARIABLES_H

#include "tools/run/request.h"

// A value that does not suit its variable is PTXVM_ERROR_INVALID_ARGUMENT.
ptxvm_status run_set_variables(const run_request *request, ptxvm_module module, arena *pool);

#endif
