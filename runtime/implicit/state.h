// What the runtime layer keeps behind the programmer's back. All of it is thread-safe.
#ifndef RUNTIME_IMPLICIT_STATE_H
#define RUNTIME_IMPLICIT_STATE_H

#include <ptxvm/runtime.h>

// Contexts: one for each device, and the thread's choice among them.
ptxvm_status current_set_device(const char *device);
ptxvm_status current_context(ptxvm_context *context);

// Takes the current device's context away, for the caller to release. Zero if it has none.
ptxvm_status current_take_context(ptxvm_context *context);

// Changes whenever a context is taken or the library is shut down, so that what a thread
// remembers can be checked in one comparison. Never 0.
uint64_t current_epoch(void);

// Allocations, found by any address within them.
typedef struct allocation {
  uintptr_t start;
  size_t size;
  ptxvm_buffer buffer;
  ptxvm_context context;
} allocation;

ptxvm_status allocations_add(const allocation *added);
bool allocations_find(const void *pointer, allocation *found);
bool allocations_take(const void *start, allocation *taken);
void allocations_forget(ptxvm_context context);

// Kernels, compiled on first use. `context` is the thread's current one.
ptxvm_status kernels_find(ptxvm_context context, const char *source, const char *name,
                          ptxvm_function *function);

// Copies and fills by plain pointer.
ptxvm_status pointers_copy(void *to, const void *from, size_t size);
ptxvm_status pointers_fill(void *pointer, unsigned char byte, size_t size);

#endif
