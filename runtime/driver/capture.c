// Begins and ends captures, and finds the graph that a capturing stream's work goes to.
#include "runtime/driver/capture.h"

#include "base/hash.h"
#include "runtime/driver/graph.h"

ptxvm_status capture_find(rt_context *context, const rt_stream *stream, capture_id *open) {
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult result = context->driver->cuStreamGetCaptureInfo_raw(stream_raw(stream), &state, open,
                                                                NULL, NULL, NULL);
  if (state != CU_STREAM_CAPTURE_STATUS_ACTIVE) *open = 0;
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    return error_set(PTXVM_ERROR_INVALID_STATE,
                     "cannot use the default stream, which would wait for one that is capturing a "
                     "graph; name a stream, or capture on a non_blocking one");
  return context_check(context, "cuStreamGetCaptureInfo", result);
}

ptxvm_status capture_refuse(rt_context *context, const rt_stream *stream, const char *action) {
  capture_id open = 0;
  TRY(capture_find(context, stream, &open));
  if (!open) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_STATE, "cannot %s while it is capturing a graph", action);
}

bool capture_exclude(rt_context *context) {
  pthread_rwlock_rdlock(&context->capture_gate);
  return context->capture_count == 0 && !capture_is_near(context, NULL);
}

void capture_allow(rt_context *context) { pthread_rwlock_unlock(&context->capture_gate); }

// ---- What a graph keeps ----

static rt_graph *listed_graph(const rt_context *context, capture_id open) {
  rt_graph *graph = NULL;
  DL_SEARCH_SCALAR(context->captures, graph, id, open);
  return graph;
}

static void list_graph(rt_graph *graph, capture_id open) {
  rt_context *context = graph->base.context;
  pthread_mutex_lock(&context->lock);
  graph->id = open;
  if (open) DL_PREPEND(context->captures, graph);
  pthread_mutex_unlock(&context->lock);
}

bool capture_is_own(rt_context *context, capture_id open) {
  pthread_mutex_lock(&context->lock);
  const rt_graph *graph = listed_graph(context, open);
  bool is_own = graph && graph->origin;
  pthread_mutex_unlock(&context->lock);
  return is_own;
}

// The driver calls this on any thread, perhaps after the context has gone and the handle is stale.
static void release_foreign(void *handle) {
  bool was_in_callback = call_is_in_callback;
  call_is_in_callback = true;
  error_hold();
  ptxvm_graph_release((ptxvm_graph){(uintptr_t)handle});
  error_unhold();
  call_is_in_callback = was_in_callback;
}

static ptxvm_status capture_ended(void) {
  return error_set(PTXVM_ERROR_INVALID_STATE, "another thread ended the stream's capture");
}

// Ties a new graph handle's life to that of the graph that other code is capturing.
static ptxvm_status follow_foreign(rt_context *context, const rt_stream *stream, capture_id open) {
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph recording = NULL;
  TRY(CU(context, cuStreamGetCaptureInfo, stream_raw(stream), &state, NULL, &recording, NULL,
         NULL));
  if (state != CU_STREAM_CAPTURE_STATUS_ACTIVE) return capture_ended();
  rt_graph *graph = graph_create(context);
  if (!graph) return PTXVM_ERROR_OUT_OF_MEMORY;
  uint64_t handle = 0;
  TRY(resource_publish(&graph->base, PTXVM_OK, &handle));
  CUuserObject tie = NULL;
  ptxvm_status status = CU(context, cuUserObjectCreate, &tie, (void *)(uintptr_t)handle,
                           release_foreign, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  if (status != PTXVM_OK) {
    resource_kill(&graph->base);
    return status;
  }
  status = CU(context, cuGraphRetainUserObject, recording, tie, 1, 0);
  if (status == PTXVM_OK) list_graph(graph, open);
  drv_cuUserObjectRelease(context->driver, tie, 1);
  return status;
}

static bool keep_if_listed(capture_id open, resource *used, ptxvm_status *status) {
  pthread_mutex_lock(&used->context->lock);
  rt_graph *graph = listed_graph(used->context, open);
  if (graph) *status = graph_keep(graph, used);
  pthread_mutex_unlock(&used->context->lock);
  return graph != NULL;
}

ptxvm_status capture_keep(const rt_stream *stream, capture_id open, resource *used) {
  ptxvm_status status = PTXVM_OK;
  if (!open || keep_if_listed(open, used, &status)) return status;
  TRY(follow_foreign(used->context, stream, open));
  return keep_if_listed(open, used, &status) ? status : capture_ended();
}

// ---- ptxvm's own captures ----

// The relaxed mode lets other threads allocate meanwhile, and lets any thread end the capture.
static ptxvm_status start_recording(rt_context *context, const rt_stream *stream) {
  pthread_rwlock_wrlock(&context->capture_gate);
  ptxvm_status status =
      CU(context, cuStreamBeginCapture, stream_raw(stream), CU_STREAM_CAPTURE_MODE_RELAXED);
  if (status == PTXVM_OK) context->capture_count++;
  pthread_rwlock_unlock(&context->capture_gate);
  return status;
}

// Ends the capture of a graph that is off the list. Unless it is wanted, it stays without `raw`.
static ptxvm_status stop_recording(rt_graph *graph, bool is_wanted) {
  rt_context *context = graph->base.context;
  CUgraph recording = NULL;
  ptxvm_status status = CU(context, cuStreamEndCapture, stream_raw(graph->origin), &recording);
  context->capture_count--;
  if (is_wanted && status == PTXVM_OK)
    status = CU(context, cuGraphInstantiateWithFlags, &graph->raw, recording, 0);
  if (recording) drv_cuGraphDestroy(context->driver, recording);
  return status;
}

static void discard_recording(rt_graph *graph) {
  error_hold();
  stop_recording(graph, false);
  error_unhold();
  resource_drop(&graph->base);
}

static rt_graph *take_capture(rt_context *context, const rt_stream *origin) {
  pthread_mutex_lock(&context->lock);
  rt_graph *graph = context->captures;
  while (graph && (origin ? graph->origin != origin : !graph->origin)) graph = graph->next;
  if (graph) graph_unlist(graph);
  pthread_mutex_unlock(&context->lock);
  return graph;
}

void capture_abandon(rt_context *context, const rt_stream *stream) {
  for (rt_graph *graph; (graph = take_capture(context, stream));) discard_recording(graph);
}

static ptxvm_status begin_capture(rt_context *context, const rt_stream *stream) {
  capture_id open = 0;
  TRY(capture_find(context, stream, &open));
  if (open) return error_set(PTXVM_ERROR_INVALID_STATE, "the stream is capturing a graph already");
  rt_graph *graph = graph_create(context);
  if (!graph) return PTXVM_ERROR_OUT_OF_MEMORY;
  graph->origin = stream;
  ptxvm_status status = start_recording(context, stream);
  if (status != PTXVM_OK) {
    resource_drop(&graph->base);
    return status;
  }
  status = capture_find(context, stream, &open);
  list_graph(graph, open);
  if (open) return PTXVM_OK;
  discard_recording(graph);
  return status != PTXVM_OK ? status : capture_ended();
}

ptxvm_status ptxvm_stream_begin_capture(ptxvm_stream stream) {
  api_call call;
  TRY(call_begin(&call, HANDLE_STREAM, stream.bits));
  call_hold_stream_alone(&call, call.subject);
  return call_end(&call, begin_capture(call.context, call.subject));
}

static ptxvm_status end_capture(rt_context *context, const rt_stream *stream, ptxvm_graph *handle) {
  rt_graph *graph = take_capture(context, stream);
  if (!graph) return error_set(PTXVM_ERROR_INVALID_STATE, "no capture was begun on this stream");
  return resource_publish(&graph->base, stop_recording(graph, true), &handle->bits);
}

ptxvm_status ptxvm_stream_end_capture(ptxvm_stream stream, ptxvm_graph *graph) {
  REQUIRE_OUTPUT(graph);
  api_call call;
  TRY(call_begin(&call, HANDLE_STREAM, stream.bits));
  call_hold_stream_alone(&call, call.subject);
  call.catches_up = true;
  return call_end(&call, end_capture(call.context, call.subject, graph));
}
