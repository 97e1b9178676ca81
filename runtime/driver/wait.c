// Nothing tells whether other code is capturing on a stream of its own. So the waits that the
// caller did not ask for, such as a release's, must be harmless to a capture.
#include "runtime/driver/wait.h"

#include "runtime/driver/capture.h"

// The context's next stream after the handle `*bits`, with a reference; or NULL.
static rt_stream *next_stream(const rt_context *context, uint64_t *bits) {
  rt_stream *found = NULL;
  error_hold();
  while (!found && (*bits = handle_next(resource_table(HANDLE_STREAM), *bits))) {
    rt_stream *stream = resource_pin(HANDLE_STREAM, *bits);
    if (!stream) continue;
    if (stream->base.context == context) resource_retain(&(found = stream)->base);
    resource_unpin(&stream->base);
  }
  error_unhold();
  return found;
}

static ptxvm_status wait_unless_capturing(rt_context *context, const rt_stream *stream) {
  return capture_is_near(context, stream) ? PTXVM_OK
                                          : CU(context, cuStreamSynchronize, stream_raw(stream));
}

ptxvm_status wait_for_own_streams(rt_context *context) {
  ptxvm_status status = wait_unless_capturing(context, NULL);
  uint64_t bits = 0;
  for (rt_stream *stream; status == PTXVM_OK && (stream = next_stream(context, &bits));) {
    if (!stream->adopted && atomic_exchange(&stream->was_used, false))
      status = wait_unless_capturing(context, stream);
    resource_drop(&stream->base);
  }
  return status;
}

ptxvm_status wait_spoiling_captures(rt_context *context) {
  uint64_t launches = fault_launch_count(&context->faults);
  TRY(CU(context, cuCtxSynchronize));
  fault_note_idle(&context->faults, launches);
  return PTXVM_OK;
}

// Freeing memory waits for the whole context, and a thread in the relaxed mode may do it at any
// time.
ptxvm_status wait_for_context(rt_context *context) {
  uint64_t launches = fault_launch_count(&context->faults);
  CUdeviceptr byte = 0;
  TRY(wait_for_own_streams(context));
  if (drv_cuMemAlloc(context->driver, &byte, 1) != CUDA_SUCCESS)
    return wait_spoiling_captures(context);
  TRY(CU(context, cuMemFree, byte));
  fault_note_idle(&context->faults, launches);
  return PTXVM_OK;
}

// Other code may be capturing on a stream that it gave to ptxvm, or took from it.
static bool any_stream_captures(const rt_context *context) {
  bool found = false;
  uint64_t bits = 0;
  for (rt_stream *stream; !found && (stream = next_stream(context, &bits));) {
    found = capture_is_near(context, stream);
    resource_drop(&stream->base);
  }
  return found;
}

ptxvm_status ptxvm_context_synchronize(ptxvm_context context) {
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  ptxvm_status status =
      capture_exclude(call.context) && !any_stream_captures(call.context)
          ? wait_spoiling_captures(call.context)
          : error_set(PTXVM_ERROR_INVALID_STATE,
                      "cannot wait for a context while one of its streams is capturing a graph");
  capture_allow(call.context);
  call.catches_up = true;
  return call_end(&call, status);
}
