// The built-in machine, as the stand-in for cuBLAS calls it.
#ifndef RUNTIME_CUBLAS_MACHINE_H
#define RUNTIME_CUBLAS_MACHINE_H

#include "runtime/cublas/cublas.h"
#include "vm/libcuda/entry.h"

// The thread's context. Without one, the first device's primary context becomes current, as it does
// at a call of CUDA's runtime.
blas_status machine_find_context(const char *call, CUcontext *context);

blas_status machine_check_device(const char *call, int ordinal);

// Whether an address is in memory that CUDA knows. A handle must exist.
bool machine_has(const void *address);

// Queues a copy of `data` for `run`, on the handle's stream and in its context.
blas_status machine_queue(blas_call call, vm_job_function *run, const void *data, size_t size,
                          bool wait);

// Either side may be the host's or the device's.
blas_status machine_copy(const char *call, const CUDA_MEMCPY2D *copy, CUstream stream, bool wait);

#endif
