// What the runtime layer keeps behind the programmer's back. All of it is thread-safe.
#ifndef RUNTIME_IMPLICIT_STATE_H
#define RUNTIME_IMPLICIT_STATE_H

#include <ptxvm/runtime.h>
#include <stdatomic.h>

// Contexts: one for each device, and the thread's choice among them.
ptxvm_status current_set_device(const char *device);
ptxvm_status current_context(ptxvm_context *context);

// Takes the current device's context away, for the caller to release. Zero if it has none.
ptxvm_status current_take_context(ptxvm_context *context);

// Changes whenever a context is taken or the library is shut down, so that what a thread
// remembers can be checked in one comparison. Never 0.
extern _Atomic uint64_t current_epoch;

typedef struct thread_choice {
  ptxvm_context context;
  uint64_t epoch;  // At which `context` was right.
  char device[16]; // Its id; empty for the default.
} thread_choice;

extern _Thread_local thread_choice current_choice;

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

// The current context's kernels, compiled on first use.
ptxvm_status kernels_find(const char *source, const char *name, ptxvm_function *function);

// Copies and fills by plain pointer.
ptxvm_status pointers_copy(void *to, const void *from, size_t size);
ptxvm_status pointers_fill(void *pointer, unsigned char byte, size_t size);

#endif
