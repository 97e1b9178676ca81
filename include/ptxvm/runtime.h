// The runtime layer: plain pointers and one-call launches, as in CUDA's runtime API.
//
//   float *x;
//   ptxvm_runtime_malloc((void **)&x, sizeof data);
//   ptxvm_runtime_memcpy(x, data, sizeof data);
//   ptxvm_runtime_launch(source, "square", &(ptxvm_launch_options){.grid = {1}, .block = {4}},
//                        PTXVM_ARGS(ptxvm_arg_pointer(x), ptxvm_arg_i32(4)));
//   ptxvm_runtime_memcpy(data, x, sizeof data);
//   ptxvm_runtime_free(x);
//
// Each thread has a current device, and each device one context: its primary one, made on first
// use. The layer is built on <ptxvm/driver.h>, and the two mix: ptxvm_runtime_get_context and
// ptxvm_runtime_get_buffer lead from here to there. Every function is thread-safe.
#ifndef PTXVM_RUNTIME_H
#define PTXVM_RUNTIME_H

#include <ptxvm/driver.h>

#ifdef __cplusplus
extern "C" {
#endif

// Sets the calling thread's device, named as in <ptxvm/driver.h>. Each thread starts with NULL's.
PTXVM_API ptxvm_status ptxvm_runtime_set_device(const char *device);

// The current device's context, for streams, events and the rest. The layer owns it.
PTXVM_API ptxvm_status ptxvm_runtime_get_context(ptxvm_context *context);

// Allocates on the current device. A size of 0 gives NULL.
PTXVM_API ptxvm_status ptxvm_runtime_malloc(void **pointer, size_t size);

// The same for pinned, managed or pooled memory. The host can use the first two directly.
PTXVM_API ptxvm_status ptxvm_runtime_malloc_kind(void **pointer, size_t size,
                                                 ptxvm_memory_kind kind);

// Frees any kind, from any device, after the work already queued. NULL is allowed. A pointer that
// this layer did not return, or has freed, is an error.
PTXVM_API ptxvm_status ptxvm_runtime_free(void *pointer);

// The buffer that holds `pointer`, and the pointer's offset in it. The layer owns the buffer.
PTXVM_API ptxvm_status ptxvm_runtime_get_buffer(const void *pointer, ptxvm_buffer *buffer,
                                                size_t *offset);

// A copy and a fill, which follow earlier launches and are done on return. Each pointer may be the
// host's, this layer's, or one that other CUDA code allocated in the current context; the direction
// follows. Running past the end of one of this layer's allocations is an error.
PTXVM_API ptxvm_status ptxvm_runtime_memcpy(void *to, const void *from, size_t size);
PTXVM_API ptxvm_status ptxvm_runtime_memset(void *pointer, int byte, size_t size);

// Launches the kernel `name` of the CUDA C++ `source` on the current device, as
// ptxvm_function_launch does. A source is known by its text, and is compiled and loaded the first
// time. Its kernels share its __device__ variables, except a template that the source does not
// instantiate itself, which gets a module of its own.
PTXVM_API ptxvm_status ptxvm_runtime_launch(const char *source, const char *name,
                                            const ptxvm_launch_options *options,
                                            const ptxvm_arg *args, size_t arg_count);

// Waits for all work on the current device.
PTXVM_API ptxvm_status ptxvm_runtime_synchronize(void);

// Releases the current device's context, with all its memory and kernels. The next call makes
// another, unless a kernel fault has made the device unusable.
PTXVM_API ptxvm_status ptxvm_runtime_reset(void);

#ifdef __cplusplus
}
#endif

#endif
