// Streams and events, as the rest of the driver layer sees them. A NULL stream is the default one.
#ifndef RUNTIME_DRIVER_STREAM_H
#define RUNTIME_DRIVER_STREAM_H

#include "runtime/driver/call.h"

struct rt_stream {
  resource base;
  ptxvm_stream_info info;
  bool adopted;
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

ptxvm_status stream_synchronize(rt_context *context, const rt_stream *stream);

// Gives the result of cuStreamQuery or cuEventQuery as a status and a flag.
ptxvm_status stream_check_query(rt_context *context, const char *call, CUresult result, bool *done);

#endif
