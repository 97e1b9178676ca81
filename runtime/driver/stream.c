// Streams, and host callbacks on them.
#include "runtime/driver/stream.h"

#include "base/options.h"
#include "runtime/driver/capture.h"

static void end_open_capture(resource *object) {
  capture_abandon(object->context, (rt_stream *)object);
}

// The driver itself keeps the stream until its work is done.
static ptxvm_status destroy_stream(resource *object) {
  rt_stream *stream = (rt_stream *)object;
  pthread_rwlock_destroy(&stream->gate);
  if (stream->adopted || !stream->info.raw) return PTXVM_OK;
  return CU(object->context, cuStreamDestroy, stream->info.raw);
}

static const resource_type stream_type = {.kind = HANDLE_STREAM,
                                          .size = sizeof(rt_stream),
                                          .on_release = end_open_capture,
                                          .destroy = destroy_stream};

static rt_stream *new_stream(rt_context *context) {
  rt_stream *stream = resource_create(context, &stream_type);
  if (stream) stream->gate = (pthread_rwlock_t)GATE_INITIALIZER;
  return stream;
}

void call_hold_stream_alone(api_call *call, rt_stream *stream) {
  call_share(call, &call->context->reload_gate);
  call_own(call, &stream->gate);
  if (!stream->non_blocking) call_own(call, &call->context->default_stream_gate);
}

static ptxvm_status create_stream(rt_context *context, const ptxvm_stream_options *options,
                                  ptxvm_stream *handle) {
  rt_stream *stream = new_stream(context);
  if (!stream) return PTXVM_ERROR_OUT_OF_MEMORY;
  stream->non_blocking = options->non_blocking;
  CUstream raw = NULL;
  unsigned flags = options->non_blocking ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT;
  ptxvm_status status = CU(context, cuStreamCreateWithPriority, &raw, flags, options->priority);
  stream->info = (ptxvm_stream_info){context_handle(context), raw};
  return resource_publish(&stream->base, status, &handle->bits);
}

ptxvm_status ptxvm_stream_create(ptxvm_context context, const ptxvm_stream_options *options,
                                 ptxvm_stream *stream) {
  REQUIRE_OUTPUT(stream);
  ptxvm_stream_options chosen;
  TRY(OPTIONS_READ(&chosen, options, ptxvm_stream_options, priority));
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  return call_end(&call, create_stream(call.context, &chosen, stream));
}

static ptxvm_status adopt_stream(rt_context *context, CUstream raw, ptxvm_stream *handle) {
  CUcontext owner = NULL;
  TRY(CU(context, cuStreamGetCtx, raw, &owner));
  if (owner != context->raw)
    return error_set(PTXVM_ERROR_WRONG_CONTEXT, "the stream was made in another CUDA context");
  rt_stream *stream = new_stream(context);
  if (!stream) return PTXVM_ERROR_OUT_OF_MEMORY;
  stream->info = (ptxvm_stream_info){context_handle(context), raw};
  stream->adopted = true;
  return resource_publish(&stream->base, PTXVM_OK, &handle->bits);
}

ptxvm_status ptxvm_stream_adopt(ptxvm_context context, void *raw, ptxvm_stream *stream) {
  REQUIRE_OUTPUT(stream);
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  return call_end(&call, adopt_stream(call.context, raw, stream));
}

ptxvm_status ptxvm_stream_release(ptxvm_stream stream) {
  return resource_release(HANDLE_STREAM, stream.bits);
}

ptxvm_status ptxvm_stream_get_info(ptxvm_stream stream, const ptxvm_stream_info **info) {
  REQUIRE_OUTPUT(info);
  const rt_stream *found = resource_pin(HANDLE_STREAM, stream.bits);
  if (!found) return PTXVM_ERROR_INVALID_HANDLE;
  *info = &found->info;
  resource_unpin(&found->base);
  return PTXVM_OK;
}

ptxvm_status stream_synchronize(rt_context *context, const rt_stream *stream) {
  uint64_t launches = fault_launch_count(&context->faults);
  TRY(capture_refuse(context, stream, "wait for a stream"));
  TRY(CU(context, cuStreamSynchronize, stream_raw(stream)));
  fault_note_stream_idle(&context->faults, launches, stream ? stream->base.handle : 0);
  return PTXVM_OK;
}

ptxvm_status ptxvm_stream_synchronize(ptxvm_stream stream) {
  api_call call;
  TRY(call_begin(&call, HANDLE_STREAM, stream.bits));
  call_hold_stream(&call, call.subject);
  call.catches_up = true;
  return call_end(&call, stream_synchronize(call.context, call.subject));
}

ptxvm_status stream_check_query(rt_context *context, const char *call, CUresult result,
                                bool *done) {
  *done = result == CUDA_SUCCESS;
  return result == CUDA_ERROR_NOT_READY ? PTXVM_OK : context_check(context, call, result);
}

static ptxvm_status query_stream(rt_context *context, const rt_stream *stream, bool *done) {
  uint64_t launches = fault_launch_count(&context->faults);
  TRY(capture_refuse(context, stream, "query a stream"));
  CUresult result = drv_cuStreamQuery(context->driver, stream->info.raw);
  TRY(stream_check_query(context, "cuStreamQuery", result, done));
  if (*done) fault_note_stream_idle(&context->faults, launches, stream->base.handle);
  return PTXVM_OK;
}

ptxvm_status ptxvm_stream_query(ptxvm_stream stream, bool *done) {
  REQUIRE_OUTPUT(done);
  api_call call;
  TRY(call_begin(&call, HANDLE_STREAM, stream.bits));
  call_hold_stream(&call, call.subject);
  return call_end(&call, query_stream(call.context, call.subject, done));
}

// Waiting for an event of a capture joins the stream to it.
static void hold_for_waiting(api_call *call) {
  pthread_rwlock_t *gate = &call->context->capture_gate;
  pthread_rwlock_rdlock(gate);
  if (call->context->capture_count == 0) {
    call->held[call->held_count++] = gate;
    return;
  }
  pthread_rwlock_unlock(gate);
  call_hold_stream_alone(call, call->subject);
}

static ptxvm_status wait_for_event(api_call *call, ptxvm_event handle) {
  const rt_event *event = resource_pin(HANDLE_EVENT, handle.bits);
  if (!event) return PTXVM_ERROR_INVALID_HANDLE;
  hold_for_waiting(call);
  ptxvm_status status =
      event->base.context->driver == call->context->driver
          ? CU(call->context, cuStreamWaitEvent, stream_raw(call->subject), event->info.raw, 0)
          : call_wrong_context(call, &event->base, "the event");
  resource_unpin(&event->base);
  return status;
}

ptxvm_status ptxvm_stream_wait(ptxvm_stream stream, ptxvm_event event) {
  api_call call;
  TRY(call_begin(&call, HANDLE_STREAM, stream.bits));
  return call_end(&call, wait_for_event(&call, event));
}

typedef struct host_callback {
  resource base;
  void (*function)(void *user);
  void *user;
  bool in_graph; // Then it may run many times, and the graph owns it.
} host_callback;

static bool is_in_graph(resource *object) { return ((host_callback *)object)->in_graph; }

static const resource_type callback_type = {
    .size = sizeof(host_callback), .is_on_device = is_in_graph, .withdraw = resource_wait};

static void run_callback(void *data) {
  host_callback *callback = data;
  call_is_in_callback = true;
  callback->function(callback->user);
  call_is_in_callback = false;
  if (!callback->in_graph) resource_forget(&callback->base);
}

static ptxvm_status add_callback(api_call *call, void (*function)(void *), void *user) {
  capture_id open = 0;
  call_hold_stream(call, call->subject);
  TRY(capture_find(call->context, call->subject, &open));
  host_callback *callback = resource_create(call->context, &callback_type);
  if (!callback) return PTXVM_ERROR_OUT_OF_MEMORY;
  callback->function = function;
  callback->user = user;
  callback->in_graph = open != 0;
  ptxvm_status status = capture_keep(call->subject, open, &callback->base);
  if (status == PTXVM_OK)
    status = CU(call->context, cuLaunchHostFunc, stream_raw(call->subject), run_callback, callback);
  if (status != PTXVM_OK || open) resource_drop(&callback->base);
  return status;
}

ptxvm_status ptxvm_stream_add_callback(ptxvm_stream stream, void (*callback)(void *user),
                                       void *user) {
  REQUIRE_ARGUMENT(callback);
  api_call call;
  TRY(call_begin(&call, HANDLE_STREAM, stream.bits));
  return call_end(&call, add_callback(&call, callback, user));
}
