// Passes arrays to and from PyTorch, CuPy and others through DLPack, with no copy.
//
// DLPack carries no ordering: before the other side touches an array, wait for the work on it or
// share one stream. To share memory with a framework, make the context with `primary` set. Both
// functions are thread-safe. This header needs no <dlpack/dlpack.h>.
#ifndef PTXVM_DLPACK_H
#define PTXVM_DLPACK_H

#include <ptxvm/kernels.h>

#ifdef __cplusplus
extern "C" {
#endif

struct DLManagedTensor;

// Makes a tensor that keeps the array's memory alive until its deleter is called, even if the
// buffer is released; it must not outlive the context. The built-in machine's memory is described
// as the CPU's.
PTXVM_API ptxvm_status ptxvm_array_to_dlpack(const ptxvm_array *array,
                                             struct DLManagedTensor **tensor);

// Describes the tensor's elements as an array over a new buffer. The caller releases array->buffer,
// and only after that and the work on it calls the tensor's deleter.
PTXVM_API ptxvm_status ptxvm_array_from_dlpack(ptxvm_context context,
                                               const struct DLManagedTensor *tensor,
                                               ptxvm_array *array);

#ifdef __cplusplus
}
#endif

#endif
