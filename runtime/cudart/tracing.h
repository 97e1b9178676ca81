// A runtime call's line in the trace. Arguments are printed by the letters of runtime/cu/calls.h,
// and these:
//
//   d dim3             e cudaExtent               q cudaPitchedPtr    m cudaMemcpyKind
//   f a kernel's host function    r a cudart_symbol *    g cudaLaunchConfig_t *
#ifndef RUNTIME_CUDART_TRACING_H
#define RUNTIME_CUDART_TRACING_H

#include "runtime/cudart/cudart.h"
#include "runtime/trace/trace.h"

typedef struct traced_call {
  trace_call trace;
  const char *argument_names; // "(pointer, size)"
  const char *argument_letters;
  cudaError_t result;
} traced_call;

// Takes the call's arguments. Thread-safe.
void cudart_trace_end(const traced_call *call, ...) COLD;

#endif
