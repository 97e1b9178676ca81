// Large copies of ordinary host memory. The driver moves these through its own pinned buffer on one
// thread, so one core's memcpy limits them. Here several threads do that side by side.
#ifndef RUNTIME_DRIVER_STAGING_H
#define RUNTIME_DRIVER_STAGING_H

#include "runtime/driver/stream.h"

// Exactly one of the host pointers is set.
typedef struct host_transfer {
  uint64_t address;
  const void *from_host;
  void *to_host;
  size_t size;
} host_transfer;

// If staging pays, waits for the stream, makes the whole copy, and sets *staged. Thread-safe.
ptxvm_status staging_try_copy(rt_context *context, const host_transfer *transfer,
                              const rt_stream *stream, bool *staged);

// When the context is released.
void staging_free(rt_context *context);

#endif
