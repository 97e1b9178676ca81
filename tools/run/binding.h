// Fits a request's ARGs to a kernel's parameters, and puts their buffers on a device.
#ifndef TOOLS_RUN_BINDING_H
#define TOOLS_RUN_BINDING_H

#include "tools/run/request.h"

// Checks every ARG against its parameter and fills in the entries of `args` that are numbers. A
// misfit is PTXVM_ERROR_INVALID_ARGUMENT, and its message ends with the kernel's signature.
ptxvm_status run_bind_numbers(const run_request *request, ptxvm_function function, arena *pool,
                              ptxvm_arg *args);

// Fills in the entries that are buffers. Release them whether or not this fails.
ptxvm_status run_create_buffers(const run_request *request, ptxvm_context context, ptxvm_arg *args);
void run_release_buffers(const run_request *request, const ptxvm_arg *args);

// Gives a buffer the contents that its ARG asks for.
ptxvm_status run_fill_buffer(const run_argument *argument, ptxvm_buffer buffer);

static inline ptxvm_buffer run_buffer_of(const ptxvm_arg *arg) { return (ptxvm_buffer){arg->bits}; }

#endif
