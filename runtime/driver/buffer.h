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
} rt_buffer;

// Publishes a buffer over memory that it does not own. It retains `keeper`, which may be NULL.
ptxvm_status buffer_wrap(rt_context *context, const ptxvm_buffer_info *info, resource *keeper,
                         ptxvm_buffer *handle);

// Sets `kind` and `host` if the module's variable at `address` is a __managed__ one.
ptxvm_status buffer_describe_global(rt_context *context, ptxvm_buffer_info *info);

// Whether the driver knows nothing of this host memory, so that it cannot copy it directly.
ptxvm_status buffer_is_pageable(rt_context *context, const void *host, bool *pageable);

// `role` names the buffer in the message.
ptxvm_status buffer_check_range(const rt_buffer *buffer, size_t offset, size_t size,
                                const char *role);

// Call this for each buffer that work on `stream` uses; `open` is from capture_find.
static inline ptxvm_status buffer_note_use(rt_buffer *buffer, const rt_stream *stream,
                                           struct capture *open) {
  if (buffer->pooled && (open || buffer->pooled->home != stream))
    atomic_store_explicit(&buffer->pooled->left_home, true, memory_order_relaxed);
  return open ? capture_keep(buffer->base.context, open, &buffer->base) : PTXVM_OK;
}

// Queues a copy of host memory to the buffer, or a fill, on a stream that is not capturing.
ptxvm_status buffer_set_contents(rt_buffer *buffer, const void *data, const rt_stream *stream);

#endif
