// Buffers, as copies and launches see them.
#ifndef RUNTIME_DRIVER_BUFFER_H
#define RUNTIME_DRIVER_BUFFER_H

#include "runtime/driver/capture.h"

typedef struct rt_buffer {
  resource base;
  ptxvm_buffer_info info;
  bool owns_memory;
  resource *keeper;         // What holds the memory of a view or a global, or NULL.
  struct rt_buffer *pooled; // The buffer that took this memory from the pool, or NULL.
  rt_stream *home;          // A pooled buffer's stream.
  atomic_bool left_home;    // It was used elsewhere, so stream order alone cannot free it safely.

  // Over a module's variable, which a reload may move: the variable's address, and the code that
  // has it if that is no longer `keeper`. A move holds the reload gate and the context's lock.
  uint64_t variable;
  resource *moved_to;
} rt_buffer;

// Publishes a buffer over a variable of `code`, which it retains.
ptxvm_status buffer_wrap_variable(resource *code, uint64_t address, size_t size,
                                  ptxvm_buffer *handle);

// The object if it is a buffer, or NULL.
static inline rt_buffer *buffer_cast(resource *object) {
  return object->type->kind == HANDLE_BUFFER ? (rt_buffer *)object : NULL;
}

// For a call that does not hold the reload gate of the buffer's context.
uint64_t buffer_address(const rt_buffer *buffer);

// Whether the driver knows nothing of this host memory, so that it cannot copy it directly.
ptxvm_status buffer_is_pageable(rt_context *context, const void *host, bool *pageable);

// `role` names the buffer in the message.
ptxvm_status buffer_check_range(const rt_buffer *buffer, size_t offset, size_t size,
                                const char *role);

// Call this for each buffer that work on `stream` uses; `open` is from capture_find.
static inline ptxvm_status buffer_note_use(rt_buffer *buffer, const rt_stream *stream,
                                           capture_id open) {
  if (buffer->pooled && (open || buffer->pooled->home != stream))
    atomic_store_explicit(&buffer->pooled->left_home, true, memory_order_relaxed);
  if (!open) return PTXVM_OK;
  if (buffer->moved_to) TRY(capture_keep(stream, open, buffer->moved_to));
  return capture_keep(stream, open, &buffer->base);
}

// Copies host memory to a new buffer, or zeroes it. Only pooled memory's zeros are merely queued.
ptxvm_status buffer_set_contents(rt_buffer *buffer, const void *data, const rt_stream *stream);

#endif
