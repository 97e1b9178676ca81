// Copies between the buffers of two contexts.
#ifndef RUNTIME_DRIVER_PEER_H
#define RUNTIME_DRIVER_PEER_H

#include "runtime/driver/buffer.h"

// Both buffers and their contexts are pinned, and the ranges are checked.
typedef struct buffer_copy {
  rt_buffer *to;
  size_t to_offset;
  rt_buffer *from;
  size_t from_offset;
  size_t size;
} buffer_copy;

// The copy follows the earlier work of `stream` and of the other context's default stream, and
// the later work of both follows it. `call` began on the destination.
ptxvm_status peer_copy(api_call *call, const buffer_copy *copy, ptxvm_stream stream);

#endif
