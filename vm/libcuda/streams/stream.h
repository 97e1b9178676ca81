// Streams and events: they put tasks in order, or under capture the nodes of a graph.
#ifndef VM_LIBCUDA_STREAMS_STREAM_H
#define VM_LIBCUDA_STREAMS_STREAM_H

#include "vm/libcuda/streams/task.h"

// Graph nodes by their handles, so that one which is destroyed meanwhile does no harm.
typedef struct vmd_node_set {
  CUgraphNode *handles;
  size_t count;
  size_t capacity;
} vmd_node_set;

// Hints that the machine keeps, and has no use for.
typedef struct vmd_hints {
  CUaccessPolicyWindow window;
  CUsynchronizationPolicy sync_policy;
  int priority;
  CUlaunchMemSyncDomainMap domain_map;
  CUlaunchMemSyncDomain domain;
  CUclusterSchedulingPolicy cluster_policy;
  unsigned carveout;
} vmd_hints;

// NVIDIA's driver gives -1 for a policy that was never set.
#define VMD_DEFAULT_HINTS                                                                          \
  ((vmd_hints){.sync_policy = (CUsynchronizationPolicy)-1, .domain_map = {0, 1}})

// INVALID_VALUE for an attribute that is not among the hints of a kernel node, or else of a stream.
CUresult vmd_hint_get(vmd_hints *hints, bool of_node, CUlaunchAttributeID id,
                      CUlaunchAttributeValue *value);
CUresult vmd_hint_set(vmd_hints *hints, bool of_node, CUlaunchAttributeID id,
                      const CUlaunchAttributeValue *value);

struct vmd_stream {
  vmd_object object;
  uint64_t id;
  unsigned flags;
  vmd_hints hints;
  vmd_task *last; // Its newest task, while that is unfinished.
  vmd_stream *prev_busy, *next_busy;

  // For the checker: its latest task that has ended. A legacy stream also has what has ended in all
  // the blocking streams of its context, and in the whole context.
  vm_task *order, *blocking_order, *context_order;

  struct vmd_capture *capture; // NULL unless it is capturing.
  vmd_node_set frontier;       // What the next captured node follows.
  vmd_stream *next_captured;

  const void *thread; // Set for a thread's default stream.
  vmd_stream *next_of_thread;
};

typedef struct vmd_event {
  vmd_object object;
  unsigned flags;
  vmd_task *mark;      // Counted. NULL until it is recorded.
  uint64_t capture_id; // Of the capture that recorded it last, or 0.
  vmd_node_set frontier;
  struct vmd_shared_event *shared; // Counted. NULL unless other processes know it.
} vmd_event;

extern const vmd_class vmd_event_class;

// A stream with a handle, or NULL.
vmd_stream *vmd_stream_new(vmd_context *context, unsigned flags, int priority);

// Takes the default streams too, which belong to the current context.
CUresult vmd_stream_find(CUstream handle, vmd_stream **stream);

static inline bool vmd_stream_is_legacy(const vmd_stream *stream) {
  return stream == stream->object.context->legacy_stream;
}

static inline bool vmd_stream_is_blocking(const vmd_stream *stream) {
  return !(stream->flags & CU_STREAM_NON_BLOCKING);
}

// Queues work, or under capture adds it to the graph. Both release `work`, and may let go of the
// lock. The second then waits for it, unless it was captured.
CUresult vmd_stream_submit(vmd_stream *stream, vmd_work *work);
CUresult vmd_stream_submit_and_wait(vmd_stream *stream, vmd_work *work);

// Queues a task with no work that also follows `other`, which may be NULL. If `mark` is not NULL,
// the task is assigned to it.
CUresult vmd_stream_mark(vmd_stream *stream, vmd_task *other, vmd_task **mark);

// The two halves of queueing: what the task must follow, and making later work follow it.
CUresult vmd_stream_order(const vmd_stream *stream, vmd_task *task);
void vmd_stream_set_last(vmd_stream *stream, vmd_task *task);

// For the scheduler.
void vmd_stream_task_done(vmd_stream *stream, const vmd_task *task);

void vmd_streams_stop(void);

#endif
