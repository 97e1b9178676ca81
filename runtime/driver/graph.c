// Captures a stream's work into a graph, and replays it.
#include "base/hash.h"
#include "runtime/driver/capture.h"

typedef struct kept_resource {
  resource *object;
  UT_hash_handle hh;
} kept_resource;

typedef struct capture {
  const rt_stream *origin;
  cuuint64_t id;
  kept_resource *kept;
  struct capture *next;
} capture;

typedef struct rt_graph {
  resource base;
  CUgraphExec raw;
  pthread_mutex_t lock; // The driver does not synchronise calls on one graph.
  kept_resource *kept;
} rt_graph;

static void drop_kept(kept_resource *kept) {
  kept_resource *item = kept;
  HASH_CLEAR(hh, kept);
  while (item) {
    kept_resource *next = item->hh.next;
    resource_drop(item->object);
    mem_free(item);
    item = next;
  }
}

// *id is 0 if the stream is not capturing.
static ptxvm_status read_capture_id(rt_context *context, const rt_stream *stream, cuuint64_t *id) {
  CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
  CUresult result =
      drv_cuStreamGetCaptureInfo(context->driver, stream_raw(stream), &state, id, NULL, NULL, NULL);
  if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    return error_set(PTXVM_ERROR_INVALID_STATE,
                     "cannot use the default stream, which would wait for one that is capturing a "
                     "graph; name a stream, or capture on a non_blocking one");
  TRY(context_check(context, "cuStreamGetCaptureInfo", result));
  if (state != CU_STREAM_CAPTURE_STATUS_ACTIVE) *id = 0;
  return PTXVM_OK;
}

ptxvm_status capture_look_up(rt_context *context, const rt_stream *stream, capture **found) {
  cuuint64_t id = 0;
  TRY(read_capture_id(context, stream, &id));
  pthread_mutex_lock(&context->lock);
  if (id) LL_SEARCH_SCALAR(context->captures, *found, id, id);
  pthread_mutex_unlock(&context->lock);
  return PTXVM_OK;
}

static ptxvm_status keep_once(capture *open, resource *used) {
  kept_resource *item = NULL;
  HASH_FIND_PTR(open->kept, &used, item);
  if (item) return PTXVM_OK;
  item = mem_calloc(1, sizeof *item);
  if (!item) return PTXVM_ERROR_OUT_OF_MEMORY;
  item->object = used;
  HASH_ADD_PTR(open->kept, object, item);
  if (!HASH_ADDED(item)) {
    mem_free(item);
    return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  resource_retain(used);
  return PTXVM_OK;
}

ptxvm_status capture_keep(rt_context *context, capture *open, resource *used) {
  if (!open) return PTXVM_OK;
  pthread_mutex_lock(&context->lock);
  const capture *listed = context->captures;
  while (listed && listed != open) listed = listed->next;
  ptxvm_status status =
      listed ? keep_once(open, used)
             : error_set(PTXVM_ERROR_INVALID_STATE, "another thread ended the stream's capture");
  pthread_mutex_unlock(&context->lock);
  return status;
}

static capture *take_capture(rt_context *context, const rt_stream *origin) {
  pthread_mutex_lock(&context->lock);
  capture *open = context->captures;
  while (open && origin && open->origin != origin) open = open->next;
  if (open) LL_DELETE(context->captures, open);
  pthread_mutex_unlock(&context->lock);
  return open;
}

// Ends a capture that is off the list. With a NULL `graph` the recording is discarded.
static ptxvm_status finish_capture(rt_context *context, capture *open, rt_graph *graph) {
  CUgraph recording = NULL;
  ptxvm_status status = CU(context, cuStreamEndCapture, stream_raw(open->origin), &recording);
  context->capture_count--;
  if (graph && status == PTXVM_OK)
    status = CU(context, cuGraphInstantiateWithFlags, &graph->raw, recording, 0);
  if (recording) drv_cuGraphDestroy(context->driver, recording);
  if (graph)
    graph->kept = open->kept;
  else
    drop_kept(open->kept);
  mem_free(open);
  return status;
}

void capture_abandon(rt_context *context, const rt_stream *stream) {
  error_hold();
  for (capture *open; (open = take_capture(context, stream));) finish_capture(context, open, NULL);
  error_unhold();
}

// The relaxed mode lets other threads allocate meanwhile, and lets any thread end the capture.
static ptxvm_status start_recording(rt_context *context, const rt_stream *stream) {
  pthread_rwlock_wrlock(&context->capture_gate);
  ptxvm_status status =
      CU(context, cuStreamBeginCapture, stream_raw(stream), CU_STREAM_CAPTURE_MODE_RELAXED);
  if (status == PTXVM_OK) context->capture_count++;
  pthread_rwlock_unlock(&context->capture_gate);
  return status;
}

static ptxvm_status begin_capture(rt_context *context, const rt_stream *stream) {
  capture *open = NULL;
  TRY(capture_find(context, stream, &open));
  if (open) return error_set(PTXVM_ERROR_INVALID_STATE, "the stream is capturing a graph already");
  open = mem_calloc(1, sizeof *open);
  if (!open) return PTXVM_ERROR_OUT_OF_MEMORY;
  open->origin = stream;
  ptxvm_status status = start_recording(context, stream);
  if (status != PTXVM_OK) {
    mem_free(open);
    return status;
  }
  status = read_capture_id(context, stream, &open->id);
  pthread_mutex_lock(&context->lock);
  LL_PREPEND(context->captures, open);
  pthread_mutex_unlock(&context->lock);
  if (status != PTXVM_OK) capture_abandon(context, stream);
  return status;
}

ptxvm_status ptxvm_stream_begin_capture(ptxvm_stream stream) {
  api_call call;
  TRY(call_begin(&call, HANDLE_STREAM, stream.bits));
  return call_end(&call, begin_capture(call.context, call.subject));
}

// The driver itself keeps a running graph until it is done.
static ptxvm_status destroy_graph(resource *object) {
  rt_graph *graph = (rt_graph *)object;
  ptxvm_status status = graph->raw ? CU(object->context, cuGraphExecDestroy, graph->raw) : PTXVM_OK;
  drop_kept(graph->kept);
  pthread_mutex_destroy(&graph->lock);
  return status;
}

static const resource_type graph_type = {
    .kind = HANDLE_GRAPH, .size = sizeof(rt_graph), .destroy = destroy_graph};

static ptxvm_status end_capture(rt_context *context, const rt_stream *stream, ptxvm_graph *handle) {
  rt_graph *graph = resource_create(context, &graph_type);
  if (!graph) {
    capture_abandon(context, stream);
    return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  pthread_mutex_init(&graph->lock, NULL);
  capture *open = take_capture(context, stream);
  ptxvm_status status =
      open ? finish_capture(context, open, graph)
           : error_set(PTXVM_ERROR_INVALID_STATE, "no capture was begun on this stream");
  return resource_publish(&graph->base, status, &handle->bits);
}

ptxvm_status ptxvm_stream_end_capture(ptxvm_stream stream, ptxvm_graph *graph) {
  REQUIRE_OUTPUT(graph);
  api_call call;
  TRY(call_begin(&call, HANDLE_STREAM, stream.bits));
  call.catches_up = true;
  return call_end(&call, end_capture(call.context, call.subject, graph));
}

static ptxvm_status launch_graph(api_call *call, ptxvm_stream stream) {
  rt_context *context = call->context;
  rt_graph *graph = call->subject;
  capture *open = NULL;
  TRY(call_add_stream(call, stream));
  TRY(capture_find(context, call->stream, &open));
  if (open)
    return error_set(PTXVM_ERROR_INVALID_STATE, "cannot launch a graph on a capturing stream");
  pthread_mutex_lock(&graph->lock);
  ptxvm_status status = CU(context, cuGraphLaunch, graph->raw, stream_raw(call->stream));
  pthread_mutex_unlock(&graph->lock);
  TRY(status);
  fault_note_launch(&context->faults, "a graph", NULL, &(ptxvm_launch_options){.stream = stream});
  return context->synchronous ? stream_synchronize(context, call->stream) : PTXVM_OK;
}

ptxvm_status ptxvm_graph_launch(ptxvm_graph graph, ptxvm_stream stream) {
  api_call call;
  TRY(call_begin(&call, HANDLE_GRAPH, graph.bits));
  return call_end(&call, launch_graph(&call, stream));
}

ptxvm_status ptxvm_graph_release(ptxvm_graph graph) {
  return resource_release(HANDLE_GRAPH, graph.bits);
}
