// Graph captures that are under way: ptxvm's own, and other code's on streams that ptxvm uses. Work
// that is queued on a capturing stream hands the capture the resources that it uses, and the graph
// then keeps them alive. Thread-safe.
#ifndef RUNTIME_DRIVER_CAPTURE_H
#define RUNTIME_DRIVER_CAPTURE_H

#include "runtime/driver/stream.h"

typedef cuuint64_t capture_id; // The driver's; 0 for none.

// The capture that the stream began or has joined. The answer stays true while the call holds the
// stream. For the default stream it fails if using that would spoil a capture.
ptxvm_status capture_find(rt_context *context, const rt_stream *stream, capture_id *open);

// Whether work on the stream would go into a capture, or spoil one.
static inline bool capture_is_near(const rt_context *context, const rt_stream *stream) {
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult result = context->driver->cuStreamIsCapturing_raw(stream_raw(stream), &state);
  return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || state != CU_STREAM_CAPTURE_STATUS_NONE;
}

// Fails with "cannot `action` while it is capturing a graph". The driver would refuse too, but
// would also spoil the capture.
ptxvm_status capture_refuse(rt_context *context, const rt_stream *stream, const char *action);

// Whether ptxvm_stream_begin_capture began it.
bool capture_is_own(rt_context *context, capture_id open);

// Keeps `used` alive for as long as the graph. Does nothing if `open` is 0.
ptxvm_status capture_keep(const rt_stream *stream, capture_id open, resource *used);

// Ends and discards the capture that `stream` began, or with NULL all of the context's own.
void capture_abandon(rt_context *context, const rt_stream *stream);

// Keeps ptxvm's captures from beginning until capture_allow, which must follow either way. False if
// one is under way, or other code's on a stream that the default one waits for.
bool capture_exclude(rt_context *context);
void capture_allow(rt_context *context);

#endif
