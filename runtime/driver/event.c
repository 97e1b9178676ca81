// Events, and the time between two of them.
#include "base/options.h"
#include "runtime/driver/capture.h"

static ptxvm_status destroy_event(resource *object) {
  const rt_event *event = (rt_event *)object;
  if (event->adopted || !event->info.raw) return PTXVM_OK;
  return CU(object->context, cuEventDestroy, event->info.raw);
}

static const resource_type event_type = {
    .kind = HANDLE_EVENT, .size = sizeof(rt_event), .destroy = destroy_event};

// Makes the driver's event too, unless one is given.
static ptxvm_status create_event(rt_context *context, CUevent raw,
                                 const ptxvm_event_options *options, ptxvm_event *handle) {
  rt_event *event = resource_create(context, &event_type);
  if (!event) return PTXVM_ERROR_OUT_OF_MEMORY;
  event->adopted = raw != NULL;
  event->no_timing = options->no_timing;
  unsigned flags = (options->no_timing ? CU_EVENT_DISABLE_TIMING : 0) |
                   (options->sleep ? CU_EVENT_BLOCKING_SYNC : 0);
  ptxvm_status status = raw ? PTXVM_OK : CU(context, cuEventCreate, &raw, flags);
  event->info = (ptxvm_event_info){context_handle(context), raw};
  return resource_publish(&event->base, status, &handle->bits);
}

ptxvm_status ptxvm_event_create(ptxvm_context context, const ptxvm_event_options *options,
                                ptxvm_event *event) {
  REQUIRE_OUTPUT(event);
  ptxvm_event_options chosen;
  TRY(OPTIONS_READ(&chosen, options, ptxvm_event_options, sleep));
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  return call_end(&call, create_event(call.context, NULL, &chosen, event));
}

ptxvm_status ptxvm_event_adopt(ptxvm_context context, void *raw, ptxvm_event *event) {
  REQUIRE_OUTPUT(event);
  REQUIRE_ARGUMENT(raw);
  api_call call;
  TRY(call_begin(&call, HANDLE_CONTEXT, context.bits));
  return call_end(&call, create_event(call.context, raw, &(ptxvm_event_options){0}, event));
}

ptxvm_status ptxvm_event_release(ptxvm_event event) {
  return resource_release(HANDLE_EVENT, event.bits);
}

ptxvm_status ptxvm_event_get_info(ptxvm_event event, const ptxvm_event_info **info) {
  REQUIRE_OUTPUT(info);
  const rt_event *found = resource_pin(HANDLE_EVENT, event.bits);
  if (!found) return PTXVM_ERROR_INVALID_HANDLE;
  *info = &found->info;
  resource_unpin(&found->base);
  return PTXVM_OK;
}

static CUevent raw_of(const rt_event *event) { return event->info.raw; }

static ptxvm_status record(api_call *call, ptxvm_stream stream) {
  capture_id open = 0;
  TRY(call_add_stream(call, stream));
  if (!call->stream) TRY(capture_find(call->context, NULL, &open));
  return CU(call->context, cuEventRecord, raw_of(call->subject), stream_raw(call->stream));
}

ptxvm_status ptxvm_event_record(ptxvm_event event, ptxvm_stream stream) {
  api_call call;
  TRY(call_begin(&call, HANDLE_EVENT, event.bits));
  return call_end(&call, record(&call, stream));
}

ptxvm_status ptxvm_event_synchronize(ptxvm_event event) {
  api_call call;
  TRY(call_begin(&call, HANDLE_EVENT, event.bits));
  return call_end(&call, CU(call.context, cuEventSynchronize, raw_of(call.subject)));
}

ptxvm_status ptxvm_event_query(ptxvm_event event, bool *done) {
  REQUIRE_OUTPUT(done);
  api_call call;
  TRY(call_begin(&call, HANDLE_EVENT, event.bits));
  CUresult result = drv_cuEventQuery(call.context->driver, raw_of(call.subject));
  return call_end(&call, stream_check_query(call.context, "cuEventQuery", result, done));
}

static ptxvm_status measure(api_call *call, ptxvm_event end_handle, double *seconds) {
  const rt_event *start = call->subject;
  rt_event *end = NULL;
  TRY(call_add(call, HANDLE_EVENT, end_handle.bits, "the end event", (void **)&end));
  if (start->no_timing || end->no_timing)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the %s event was created with no_timing",
                     start->no_timing ? "start" : "end");
  TRY(CU(call->context, cuEventSynchronize, raw_of(start)));
  TRY(CU(call->context, cuEventSynchronize, raw_of(end)));
  float milliseconds = 0;
  CUresult result =
      drv_cuEventElapsedTime(call->context->driver, &milliseconds, raw_of(start), raw_of(end));
  if (result == CUDA_ERROR_INVALID_HANDLE)
    return error_set(PTXVM_ERROR_INVALID_STATE, "both events must be recorded before being timed");
  TRY(context_check(call->context, "cuEventElapsedTime", result));
  *seconds = (double)milliseconds * 1e-3;
  return PTXVM_OK;
}

ptxvm_status ptxvm_event_get_elapsed(ptxvm_event start, ptxvm_event end, double *seconds) {
  REQUIRE_OUTPUT(seconds);
  api_call call;
  TRY(call_begin(&call, HANDLE_EVENT, start.bits));
  return call_end(&call, measure(&call, end, seconds));
}
