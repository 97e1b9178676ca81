// Generates the few lines of CUDA C++ that are particular to one map.
#ifndef RUNTIME_KERNELS_MAP_SOURCE_H
#define RUNTIME_KERNELS_MAP_SOURCE_H

#include "base/strbuf.h"
#include "runtime/kernels/map/inputs.h"
#include "runtime/kernels/map/plan.h"
#include "runtime/kernels/specialised.h"

extern const kernel_family map_family;

// Defines the function `expression`, and `result_code`, the ptxvm::type_code of its result.
void map_write_expression(strbuf *source, const map_call *call, ptxvm_dtype output);

// Adds the kernel. Its parameters are the loop's domain, then the output and the inputs in order:
// for an array its axes and its address, and for a scalar its value.
void map_write_kernel(strbuf *source, const map_call *call, ptxvm_dtype output,
                      const map_plan *plan);

#endif
