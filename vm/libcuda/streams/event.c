// Events: each remembers the task that marks its latest record, or under capture a set of nodes.
#include "vm/libcuda/shared/event.h"
#include "vm/libcuda/graphs/capture.h"

static void destroy_event(void *object) {
  vmd_event *event = object;
  vmd_release(event->mark);
  vmd_release(event->shared);
  mem_free(event->frontier.handles);
}

const vmd_class vmd_event_class = {.name = "event",
                                   .size = sizeof(vmd_event),
                                   .not_found = CUDA_ERROR_INVALID_HANDLE,
                                   .destroy = destroy_event};

CUresult vm_cuEventCreate(CUevent *handle, unsigned flags) {
  const unsigned known = CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS;
  bool shared_and_timed = (flags & CU_EVENT_INTERPROCESS) && !(flags & CU_EVENT_DISABLE_TIMING);
  if (handle == NULL || (flags & ~known) || shared_and_timed) return CUDA_ERROR_INVALID_VALUE;
  vmd_event *event = vmd_new_published(&vmd_event_class, vmd_current());
  if (event == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  event->flags = flags;
  *handle = vmd_handle(event);
  return CUDA_SUCCESS;
}

CUresult vm_cuEventDestroy_v2(CUevent handle) {
  vmd_event *event = NULL;
  CHECK(vmd_find(&vmd_event_class, handle, &event));
  vmd_retire(event);
  return CUDA_SUCCESS;
}

// Adds a node that records or waits for the event each time the graph runs.
static CUresult capture_as_node(vmd_stream *stream, CUgraphNodeType type, vmd_event *event) {
  if (stream->capture == NULL)
    return vmd_fail(CUDA_ERROR_ILLEGAL_STATE, "the external flag is for capturing streams only");
  vmd_work *work = NULL;
  CHECK(vmd_work_new(type, event, &work));
  return vmd_stream_submit(stream, work);
}

CUresult vm_cuEventRecordWithFlags(CUevent handle, CUstream on, unsigned flags) {
  vmd_stream *stream = NULL;
  vmd_event *event = NULL;
  CHECK(vmd_stream_find(on, &stream));
  CHECK(vmd_find(&vmd_event_class, handle, &event));
  if (flags > CU_EVENT_RECORD_EXTERNAL) return CUDA_ERROR_INVALID_VALUE;
  if (event->object.context != stream->object.context)
    return vmd_fail(CUDA_ERROR_INVALID_HANDLE,
                    "the event and the stream are of different contexts");
  if (flags != 0) return capture_as_node(stream, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
  if (stream->capture != NULL) return vmd_capture_record(stream, event);
  CHECK(vmd_stream_mark(stream, NULL, &event->mark));
  event->capture_id = 0;
  CHECK(vmd_event_announce(event));
  // Once the stream is done, the other processes must have heard.
  return event->shared != NULL ? vmd_stream_mark(stream, event->mark, NULL) : CUDA_SUCCESS;
}

CUresult vm_cuEventRecord(CUevent handle, CUstream on) {
  return vm_cuEventRecordWithFlags(handle, on, CU_EVENT_RECORD_DEFAULT);
}

CUresult vm_cuStreamWaitEvent(CUstream on, CUevent handle, unsigned flags) {
  vmd_stream *stream = NULL;
  vmd_event *event = NULL;
  CHECK(vmd_stream_find(on, &stream));
  CHECK(vmd_find(&vmd_event_class, handle, &event));
  if (flags > CU_EVENT_WAIT_EXTERNAL) return CUDA_ERROR_INVALID_VALUE;
  if (flags != 0) return capture_as_node(stream, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
  if (stream->capture != NULL || event->capture_id != 0) return vmd_capture_wait(stream, event);
  CHECK(vmd_event_catch_up(event));
  return vmd_stream_mark(stream, event->mark, NULL);
}

static CUresult find_to_inspect(CUevent handle, vmd_event **event) {
  CHECK(vmd_find(&vmd_event_class, handle, event));
  return vmd_capture_forbid_event(*event);
}

// To learn that it is not is as good as a wait.
static bool is_pending(const vmd_event *event) {
  if (vmd_event_is_awaited(event)) return true;
  if (event->mark == NULL) return false;
  if (event->mark->state == TASK_DONE) vm_task_waited(event->mark->order);
  return event->mark->state != TASK_DONE;
}

CUresult vm_cuEventQuery(CUevent handle) {
  vmd_event *event = NULL;
  CHECK(find_to_inspect(handle, &event));
  CHECK(vmd_capture_check_unsafe());
  return is_pending(event) ? CUDA_ERROR_NOT_READY : vmd_context_notice(event->object.context);
}

CUresult vm_cuEventSynchronize(CUevent handle) {
  vmd_event *event = NULL;
  CHECK(find_to_inspect(handle, &event));
  CHECK(vmd_capture_check_unsafe());
  CHECK(vmd_event_catch_up(event));
  return event->mark != NULL ? vmd_task_wait(event->mark) : CUDA_SUCCESS;
}

static CUresult find_timed(CUevent handle, vmd_event **event) {
  CHECK(find_to_inspect(handle, event));
  if ((*event)->flags & CU_EVENT_DISABLE_TIMING)
    return vmd_fail(CUDA_ERROR_INVALID_HANDLE, "the event was made with timing disabled");
  if ((*event)->mark == NULL)
    return vmd_fail(CUDA_ERROR_INVALID_HANDLE, "the event has not been recorded");
  return CUDA_SUCCESS;
}

CUresult vm_cuEventElapsedTime_v2(float *milliseconds, CUevent start_handle, CUevent end_handle) {
  vmd_event *start = NULL;
  vmd_event *end = NULL;
  if (milliseconds == NULL) return CUDA_ERROR_INVALID_HANDLE;
  CHECK(find_timed(start_handle, &start));
  CHECK(find_timed(end_handle, &end));
  if (start->object.context != end->object.context)
    return vmd_fail(CUDA_ERROR_INVALID_HANDLE, "the events are of different contexts");
  if (is_pending(start) || is_pending(end)) return CUDA_ERROR_NOT_READY;
  *milliseconds = (float)((double)(int64_t)(end->mark->done_ns - start->mark->done_ns) * 1e-6);
  return CUDA_SUCCESS;
}

CUresult vm_cuCtxRecordEvent(CUcontext context_handle, CUevent handle) {
  vmd_context *context = NULL;
  vmd_event *event = NULL;
  CHECK(vmd_context_usable(context_handle, &context));
  CHECK(vmd_find(&vmd_event_class, handle, &event));
  if (event->object.context != context) return CUDA_ERROR_INVALID_HANDLE;
  CHECK(vmd_capture_forbid_in(context));
  vmd_task *mark = vmd_task_new(context, NULL);
  if (mark == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  vm_task_follow(mark->order, context->legacy_stream->context_order);
  CUresult result = CUDA_SUCCESS;
  for (const vmd_stream *busy = context->busy_streams; busy != NULL && result == CUDA_SUCCESS;
       busy = busy->next_busy)
    result = vmd_task_follow(mark, busy->last);
  vmd_assign(&event->mark, mark);
  event->capture_id = 0;
  vmd_task_start(mark, false);
  return result == CUDA_SUCCESS ? vmd_event_announce(event) : result;
}

CUresult vm_cuCtxWaitEvent(CUcontext context_handle, CUevent handle) {
  vmd_context *context = NULL;
  vmd_event *event = NULL;
  CHECK(vmd_context_usable(context_handle, &context));
  CHECK(find_to_inspect(handle, &event));
  CHECK(vmd_capture_forbid_in(context));
  CHECK(vmd_event_catch_up(event));
  for (vmd_stream *stream = context->legacy_stream; stream != NULL; stream = vmd_next(stream))
    if (stream->object.context == context) CHECK(vmd_stream_mark(stream, event->mark, NULL));
  return CUDA_SUCCESS;
}
