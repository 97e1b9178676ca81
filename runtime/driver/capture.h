// Graph captures that are under way. Work that is queued on a capturing stream hands the capture
// the resources that it uses, and the graph then keeps them alive. Thread-safe.
#ifndef RUNTIME_DRIVER_CAPTURE_H
#define RUNTIME_DRIVER_CAPTURE_H

#include "runtime/driver/stream.h"

struct capture;

ptxvm_status capture_look_up(rt_context *context, const rt_stream *stream, struct capture **found);

// The capture that the stream began or has joined, or NULL. The result is only a key for
// capture_keep, since another thread may end the capture. For the default stream it fails if
// using that would spoil a capture.
static inline ptxvm_status capture_find(rt_context *context, const rt_stream *stream,
                                        struct capture **found) {
  *found = NULL;
  if (!atomic_load_explicit(&context->capture_count, memory_order_relaxed)) return PTXVM_OK;
  return capture_look_up(context, stream, found);
}

// Does nothing if `open` is NULL.
ptxvm_status capture_keep(rt_context *context, struct capture *open, resource *used);

// Ends and discards the capture that `stream` began, or with NULL all of the context's.
void capture_abandon(rt_context *context, const rt_stream *stream);

#endif
