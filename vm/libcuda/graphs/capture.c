// Stream capture: the work given to a stream becomes the nodes of a graph, and events join streams
// to the capture and order their nodes.
#include "vm/libcuda/graphs/capture.h"

#include "vm/libcuda/graphs/graph_memory.h"

struct vmd_capture {
  uint64_t id;
  CUstreamCaptureMode mode;
  pthread_t thread;
  bool spoilt;
  bool owns_graph;

  vmd_graph *graph; // Counted.
  vmd_stream *origin;
  vmd_stream *streams;          // The origin and those that have joined.
  CUgraphEdgeData *plain_edges; // Zeros, lent out by cuStreamGetCaptureInfo.
  vmd_capture *next;
};

static vmd_capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode;

// Drops the repeats that set_add lets in, as any reader must. Returns the stamp that the set's
// nodes now have.
static uint64_t set_settle(vmd_node_set *set) {
  static uint64_t stamp;
  size_t kept = 0;
  stamp++;
  for (size_t i = 0; i < set->count; i++) {
    vmd_node *node = vmd_lookup(&vmd_node_class, set->handles[i]);
    if (node == NULL || node->stamp != stamp) set->handles[kept++] = set->handles[i];
    if (node != NULL) node->stamp = stamp;
  }
  set->count = kept;
  return stamp;
}

static CUresult set_add(vmd_node_set *set, const CUgraphNode *handles, size_t count) {
  if (mem_reserve(&set->handles, &set->capacity, set->count + count, sizeof(CUgraphNode)) !=
      PTXVM_OK)
    return CUDA_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++) set->handles[set->count++] = handles[i];
  return CUDA_SUCCESS;
}

CUresult vmd_capture_spoil(vmd_capture *capture, CUresult result) {
  if (capture != NULL && result != CUDA_SUCCESS) capture->spoilt = true;
  return result;
}

static CUresult check_unspoilt(const vmd_capture *capture) {
  if (!capture->spoilt) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "an earlier call spoilt the capture");
}

static CUresult forbid(vmd_capture *capture) {
  capture->spoilt = true;
  return vmd_fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "this call is not allowed in a capture");
}

CUresult vmd_capture_forbid_on(const vmd_stream *stream) {
  return stream->capture != NULL ? forbid(stream->capture) : CUDA_SUCCESS;
}

CUresult vmd_capture_forbid_in(const vmd_context *context) {
  CUresult result = CUDA_SUCCESS;
  for (vmd_capture *capture = captures; capture != NULL; capture = capture->next)
    if (capture->origin->object.context == context) result = forbid(capture);
  return result;
}

static CUresult capture_of(const vmd_event *event, vmd_capture **capture) {
  LL_SEARCH_SCALAR(captures, *capture, id, event->capture_id);
  if (*capture != NULL) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the event was last recorded in a capture, now over");
}

CUresult vmd_capture_forbid_event(const vmd_event *event) {
  vmd_capture *capture = NULL;
  if (event->capture_id == 0) return CUDA_SUCCESS;
  CHECK(capture_of(event, &capture));
  return vmd_capture_spoil(capture, CUDA_ERROR_CAPTURED_EVENT);
}

// A capture that the stream would depend on without saying so, or NULL.
static vmd_capture *implied_capture(const vmd_stream *stream) {
  if (captures == NULL || !vmd_stream_is_legacy(stream)) return NULL;
  for (vmd_capture *capture = captures; capture != NULL; capture = capture->next)
    for (const vmd_stream *other = capture->streams; other != NULL; other = other->next_captured)
      if (other->object.context == stream->object.context && vmd_stream_is_blocking(other))
        return capture;
  return NULL;
}

static CUresult refuse_implicit(void) {
  return vmd_fail(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                  "the legacy stream would have to wait for a stream that is being captured");
}

CUresult vmd_capture_check_implicit(const vmd_stream *stream) {
  vmd_capture *capture = implied_capture(stream);
  return capture != NULL ? vmd_capture_spoil(capture, refuse_implicit()) : CUDA_SUCCESS;
}

static bool is_own(const vmd_capture *capture) {
  return pthread_equal(capture->thread, pthread_self());
}

CUresult vmd_capture_check_unsafe(void) {
  CUresult result = CUDA_SUCCESS;
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return result;
  for (vmd_capture *capture = captures; capture != NULL; capture = capture->next) {
    bool both_global = capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                       thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (both_global || (is_own(capture) && capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED))
      result = forbid(capture);
  }
  return result;
}

CUresult vm_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  if (mode == NULL) return CUDA_ERROR_INVALID_VALUE;
  CUstreamCaptureMode old = thread_mode;
  thread_mode = *mode;
  *mode = old;
  return CUDA_SUCCESS;
}

static CUresult add(vmd_stream *stream, vmd_work *work) {
  vmd_node_set *frontier = &stream->frontier;
  CUgraphNode node = NULL;
  CHECK(check_unspoilt(stream->capture));
  CHECK(vmd_graph_memory_admit(stream->capture->graph, work));
  set_settle(frontier);
  CHECK(vmd_graph_add(stream->capture->graph, (vmd_content){.work = vmd_retain(work)},
                      frontier->handles, NULL, frontier->count, &node));
  frontier->count = 0;
  return set_add(frontier, &node, 1);
}

CUresult vmd_capture_add(vmd_stream *stream, vmd_work *work) {
  return vmd_capture_spoil(stream->capture, add(stream, work));
}

CUresult vmd_capture_record(vmd_stream *stream, vmd_event *event) {
  CHECK(check_unspoilt(stream->capture));
  event->capture_id = stream->capture->id;
  event->frontier.count = 0;
  set_settle(&stream->frontier);
  return vmd_capture_spoil(
      stream->capture, set_add(&event->frontier, stream->frontier.handles, stream->frontier.count));
}

static void join(vmd_capture *capture, vmd_stream *stream) {
  stream->capture = capture;
  stream->frontier.count = 0;
  LL_PREPEND2(capture->streams, stream, next_captured);
}

CUresult vmd_capture_wait(vmd_stream *stream, const vmd_event *event) {
  if (event->capture_id == 0) {
    if (event->mark == NULL) return CUDA_SUCCESS;
    vmd_explain("a capture cannot wait for an event that was recorded outside it");
    return vmd_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
  }
  vmd_capture *capture = NULL;
  CHECK(capture_of(event, &capture));
  CHECK(check_unspoilt(capture));
  if (vmd_stream_is_legacy(stream)) return vmd_capture_spoil(capture, refuse_implicit());
  if (stream->capture == NULL) join(capture, stream);
  if (stream->capture != capture) {
    capture->spoilt = true;
    return vmd_capture_spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  }
  return vmd_capture_spoil(
      capture, set_add(&stream->frontier, event->frontier.handles, event->frontier.count));
}

static void finish(vmd_capture *capture, bool keep_graph) {
  for (vmd_stream *stream = capture->streams; stream != NULL; stream = stream->next_captured)
    stream->capture = NULL;
  LL_DELETE(captures, capture);
  capture->graph->capture = NULL;
  if (capture->owns_graph && !keep_graph) vmd_retire(capture->graph);
  vmd_release(capture->graph);
  mem_free(capture->plain_edges);
  mem_free(capture);
}

void vmd_capture_abandon(vmd_stream *stream) {
  vmd_capture *capture = stream->capture;
  if (capture == NULL) return;
  if (stream == capture->origin) {
    finish(capture, false);
  } else {
    LL_DELETE2(capture->streams, stream, next_captured);
    stream->capture = NULL;
  }
}

static CUresult check_members(const vmd_graph *graph, const CUgraphNode *handles, size_t count) {
  if (handles == NULL && count > 0) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; i++) {
    const vmd_node *node = vmd_lookup(&vmd_node_class, handles[i]);
    if (node == NULL || node->graph != graph) return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

static CUresult find_to_capture(CUstream handle, CUstreamCaptureMode mode, vmd_stream **stream) {
  CHECK(vmd_stream_find(handle, stream));
  if (vmd_stream_is_legacy(*stream))
    return vmd_fail(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the legacy stream cannot be captured");
  if ((unsigned)mode > CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_INVALID_VALUE;
  if ((*stream)->capture != NULL)
    return vmd_fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is already being captured");
  return CUDA_SUCCESS;
}

static CUresult begin(vmd_stream *stream, vmd_graph *graph, CUstreamCaptureMode mode) {
  static uint64_t last_id;
  vmd_capture *capture = mem_alloc(sizeof *capture);
  if (capture == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  *capture = (vmd_capture){.id = ++last_id,
                           .mode = mode,
                           .thread = pthread_self(),

                           .graph = vmd_retain(graph),
                           .origin = stream};
  graph->capture = capture;
  LL_PREPEND(captures, capture);
  join(capture, stream);
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamBeginCapture_v2(CUstream handle, CUstreamCaptureMode mode) {
  vmd_stream *stream = NULL;
  CHECK(find_to_capture(handle, mode, &stream));
  vmd_graph *graph = vmd_new_published(&vmd_graph_class, NULL);
  if (graph == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult result = begin(stream, graph, mode);
  if (result == CUDA_SUCCESS) {
    stream->capture->owns_graph = true;
  } else {
    vmd_retire(graph);
  }
  return result;
}

CUresult vm_cuStreamBeginCapture(CUstream handle) {
  return vm_cuStreamBeginCapture_v2(handle, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult vm_cuStreamBeginCaptureToGraph(CUstream handle, CUgraph into, const CUgraphNode *after,
                                        const CUgraphEdgeData *data, size_t count,
                                        CUstreamCaptureMode mode) {
  (void)data; // Any kind of edge is met by a full dependency.
  vmd_stream *stream = NULL;
  vmd_graph *graph = NULL;
  CHECK(find_to_capture(handle, mode, &stream));
  CHECK(vmd_find(&vmd_graph_class, into, &graph));
  if (graph->capture != NULL) return CUDA_ERROR_ILLEGAL_STATE;
  CHECK(check_members(graph, after, count));
  CHECK(begin(stream, graph, mode));
  return vmd_capture_spoil(stream->capture, set_add(&stream->frontier, after, count));
}

// The last nodes of each stream must be followed by some node, or be the origin's last too.
static CUresult check_joined(const vmd_capture *capture) {
  const uint64_t of_origin = set_settle(&capture->origin->frontier);
  bool joined = true;
  for (const vmd_stream *stream = capture->streams; stream != NULL;
       stream = stream->next_captured) {
    for (size_t i = 0; i < stream->frontier.count; i++) {
      const vmd_node *node = vmd_lookup(&vmd_node_class, stream->frontier.handles[i]);
      joined &= node == NULL || node->exit_count > 0 || node->stamp == of_origin;
    }
  }
  if (joined) return CUDA_SUCCESS;
  return vmd_fail(
      CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
      "a stream that joined the capture has work that the first stream did not wait for");
}

static CUresult check_end(const vmd_capture *capture) {
  if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !is_own(capture))
    return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
  CHECK(check_unspoilt(capture));
  return check_joined(capture);
}

static CUresult find_capturing(CUstream handle, vmd_stream **stream) {
  CHECK(vmd_stream_find(handle, stream));
  if ((*stream)->capture != NULL) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_ILLEGAL_STATE, "the stream is not being captured");
}

CUresult vm_cuStreamEndCapture(CUstream handle, CUgraph *graph) {
  vmd_stream *stream = NULL;
  if (graph != NULL) *graph = NULL;
  CHECK(find_capturing(handle, &stream));
  vmd_capture *capture = stream->capture;
  if (stream != capture->origin)
    return vmd_capture_spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
  CUresult result = check_end(capture);
  bool wanted = result == CUDA_SUCCESS && graph != NULL;
  if (wanted) *graph = vmd_handle(capture->graph);
  finish(capture, wanted);
  return result;
}

CUresult vm_cuStreamUpdateCaptureDependencies_v2(CUstream handle, CUgraphNode *nodes,
                                                 const CUgraphEdgeData *data, size_t count,
                                                 unsigned flags) {
  (void)data; // Any kind of edge is met by a full dependency.
  vmd_stream *stream = NULL;
  CHECK(find_capturing(handle, &stream));
  CHECK(check_unspoilt(stream->capture));
  if (flags > CU_STREAM_SET_CAPTURE_DEPENDENCIES) return CUDA_ERROR_INVALID_VALUE;
  CHECK(check_members(stream->capture->graph, nodes, count));
  if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) stream->frontier.count = 0;
  return set_add(&stream->frontier, nodes, count);
}

CUresult vm_cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode *nodes, size_t count,
                                              unsigned flags) {
  return vm_cuStreamUpdateCaptureDependencies_v2(handle, nodes, NULL, count, flags);
}

static CUresult lend_plain_edges(vmd_capture *capture, size_t count, const CUgraphEdgeData **data) {
  mem_free(capture->plain_edges);
  *data = capture->plain_edges = mem_calloc(count, sizeof **data);
  return *data != NULL ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult vm_cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *status,
                                      cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes,
                                      const CUgraphEdgeData **data, size_t *count) {
  vmd_stream *stream = NULL;
  CHECK(vmd_stream_find(handle, &stream));
  if (status == NULL || (data != NULL && nodes == NULL)) return CUDA_ERROR_INVALID_VALUE;
  if (implied_capture(stream) != NULL) return refuse_implicit();
  vmd_capture *capture = stream->capture;
  *status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (capture == NULL) return CUDA_SUCCESS;
  *status =
      capture->spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  if (id != NULL) *id = capture->id;
  if (graph != NULL) *graph = vmd_handle(capture->graph);
  if (nodes != NULL || count != NULL) set_settle(&stream->frontier);
  if (nodes != NULL) *nodes = stream->frontier.handles;
  if (count != NULL) *count = stream->frontier.count;
  return data != NULL ? lend_plain_edges(capture, stream->frontier.count, data) : CUDA_SUCCESS;
}

CUresult vm_cuStreamGetCaptureInfo_v2(CUstream handle, CUstreamCaptureStatus *status,
                                      cuuint64_t *id, CUgraph *graph, const CUgraphNode **nodes,
                                      size_t *count) {
  return vm_cuStreamGetCaptureInfo_v3(handle, status, id, graph, nodes, NULL, count);
}

CUresult vm_cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id) {
  return vm_cuStreamGetCaptureInfo_v3(handle, status, id, NULL, NULL, NULL, NULL);
}

CUresult vm_cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus *status) {
  return vm_cuStreamGetCaptureInfo(handle, status, NULL);
}
