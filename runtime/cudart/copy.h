// What the runtime's copies and fills have in common.
#ifndef RUNTIME_CUDART_COPY_H
#define RUNTIME_CUDART_COPY_H

#include "runtime/cudart/cudart.h"

// Tells cudaMemcpy from cudaMemcpyAsync, and so on.
typedef struct cudart_queue {
  bool is_async;
  cudaStream_t stream;
} cudart_queue;

#define BLOCKING ((cudart_queue){0})
#define ON_STREAM(stream) ((cudart_queue){true, (stream)})

// The address of `count` bytes at `offset` in a variable. `direction` is the kind of copy between
// the host and the variable, which `kind` must not contradict.
cudaError_t cudart_symbol_range(const void *symbol, size_t offset, size_t count,
                                enum cudaMemcpyKind kind, enum cudaMemcpyKind direction,
                                void **pointer);

// Checks a copy of a box, and puts it in the driver's terms.
cudaError_t cudart_box_convert(const struct cudaMemcpy3DParms *params, CUDA_MEMCPY3D *box);

// The other way round.
cudaError_t cudart_box_describe(const CUDA_MEMCPY3D *box, struct cudaMemcpy3DParms *params);

// A box of one layer, whose extent and positions count bytes even in an array.
cudaError_t cudart_copy_rows(const struct cudaMemcpy3DParms *params, cudart_queue queue);

#endif
