// Streams and events, as the rest of the driver layer sees them. A NULL stream is the default one.
#ifndef RUNTIME_DRIVER_STREAM_H
#define RUNTIME_DRIVER_STREAM_H

#include "runtime/driver/call.h"

struct rt_stream {
  resource base;
  ptxvm_stream_info info;
  pthread_rwlock_t gate;
  atomic_bool was_used; // Since wait_for_own_streams last saw it.
  bool adopted;
  bool non_blocking; // False where that is not known.
};

typedef struct rt_event {
  resource base;
  ptxvm_event_info info;
  bool adopted;
  bool no_timing;
} rt_event;

static inline CUstream stream_raw(const rt_stream *stream) {
  return stream ? stream->info.raw : NULL;
}

// Until the call ends, the stream neither begins nor ends a capture, and no reload moves a
// variable. So hold the stream before reading a buffer's address or a function's kernel.
static inline void call_hold_stream(api_call *call, rt_stream *stream) {
  call_share(call, &call->context->reload_gate);
  call_share(call, stream ? &stream->gate : &call->context->default_stream_gate);
  if (stream) atomic_store_explicit(&stream->was_used, true, memory_order_relaxed);
}

// For a call that changes whether the stream captures, and so whether the default one may be used.
void call_hold_stream_alone(api_call *call, rt_stream *stream);

// Pins and holds the stream that the call queues its work on.
static inline ptxvm_status call_add_stream(api_call *call, ptxvm_stream handle) {
  void *stream = NULL;
  if (handle.bits) TRY(call_add(call, HANDLE_STREAM, handle.bits, "the stream", &stream));
  call->stream = stream;
  call_hold_stream(call, stream);
  return PTXVM_OK;
}

// The call must hold the stream.
ptxvm_status stream_synchronize(rt_context *context, const rt_stream *stream);

// Gives the result of cuStreamQuery or cuEventQuery as a status and a flag.
ptxvm_status stream_check_query(rt_context *context, const char *call, CUresult result, bool *done);

#endif
