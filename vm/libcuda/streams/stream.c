// Streams, and the rules of the default ones: the legacy stream waits for every blocking stream of
// its context, and they wait for it. Each thread's own default stream is a blocking stream.
#include "vm/libcuda/streams/stream.h"

#include <string.h>

#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/streams/order.h"

// Its value stands for the thread, and its destructor ends the thread's default streams.
static pthread_key_t thread_key;
static bool thread_key_made;

static void retire_stream(void *object) {
  vmd_stream *stream = object;
  vmd_capture_abandon(stream);
  if (stream->thread != NULL)
    LL_DELETE2(stream->object.context->thread_streams, stream, next_of_thread);
}

static void destroy_stream(void *object) {
  vmd_stream *stream = object;
  mem_free(stream->frontier.handles);
  vm_task_assign(&stream->order, NULL);
  vm_task_assign(&stream->blocking_order, NULL);
  vm_task_assign(&stream->context_order, NULL);
}

static const vmd_class stream_class = {.name = "stream",
                                       .size = sizeof(vmd_stream),
                                       .not_found = CUDA_ERROR_INVALID_HANDLE,
                                       .retire = retire_stream,
                                       .destroy = destroy_stream};

static int clamp_priority(int priority) {
  if (priority > 0) return 0;
  return priority < VM_GREATEST_PRIORITY ? VM_GREATEST_PRIORITY : priority;
}

vmd_stream *vmd_stream_new(vmd_context *context, unsigned flags, int priority) {
  static uint64_t last_id;
  vmd_stream *stream = vmd_new_published(&stream_class, context);
  if (stream == NULL) return NULL;
  stream->id = ++last_id;
  stream->flags = flags;
  stream->hints = VMD_DEFAULT_HINTS;
  stream->hints.priority = clamp_priority(priority);
  return stream;
}

static vmd_stream *stream_of_thread(const vmd_context *context, const void *thread) {
  vmd_stream *stream = context->thread_streams;
  while (stream != NULL && stream->thread != thread) stream = stream->next_of_thread;
  return stream;
}

static void end_thread(void *thread) {
  vmd_lock();
  for (vmd_context *context = vmd_first(&vmd_context_class); context != NULL;
       context = vmd_next(context))
    vmd_retire(stream_of_thread(context, thread));
  vmd_unlock();
}

void vmd_streams_stop(void) {
  if (thread_key_made) pthread_key_delete(thread_key);
  thread_key_made = false;
}

static CUresult find_thread_stream(vmd_context *context, vmd_stream **stream) {
  static _Thread_local char this_thread;
  *stream = stream_of_thread(context, &this_thread);
  if (*stream != NULL) return CUDA_SUCCESS;
  thread_key_made = thread_key_made || pthread_key_create(&thread_key, end_thread) == 0;
  if (!thread_key_made || pthread_setspecific(thread_key, &this_thread) != 0)
    return CUDA_ERROR_OUT_OF_MEMORY;
  *stream = vmd_stream_new(context, CU_STREAM_DEFAULT, 0);
  if (*stream == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  (*stream)->thread = &this_thread;
  LL_PREPEND2(context->thread_streams, *stream, next_of_thread);
  return CUDA_SUCCESS;
}

CUresult vmd_stream_find(CUstream handle, vmd_stream **stream) {
  if (handle == NULL)
    handle = vmd_default_is_per_thread() ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD)
    return vmd_find(&stream_class, handle, stream);
  vmd_context *context = NULL;
  CHECK(vmd_context_usable(NULL, &context));
  if (handle == CU_STREAM_PER_THREAD) return find_thread_stream(context, stream);
  *stream = context->legacy_stream;
  return CUDA_SUCCESS;
}

CUresult vmd_stream_order(const vmd_stream *stream, vmd_task *task) {
  const vmd_context *context = stream->object.context;
  vmd_order_follow_stream(task, stream);
  if (!vmd_stream_is_legacy(stream)) {
    CHECK(vmd_task_follow(task, stream->last));
    return vmd_stream_is_blocking(stream) ? vmd_task_follow(task, context->legacy_stream->last)
                                          : CUDA_SUCCESS;
  }
  for (const vmd_stream *other = context->busy_streams; other != NULL; other = other->next_busy)
    if (vmd_stream_is_blocking(other)) CHECK(vmd_task_follow(task, other->last));
  return CUDA_SUCCESS;
}

void vmd_stream_set_last(vmd_stream *stream, vmd_task *task) {
  if (stream->last == NULL)
    DL_APPEND2(stream->object.context->busy_streams, stream, prev_busy, next_busy);
  stream->last = task;
  task->stream = vmd_retain(stream);
}

typedef struct appendage {
  vmd_work *work;
  vmd_task *other; // One more task to follow, or NULL.

  bool will_wait;
} appendage;

// Assigns the new task to `appended`, unless that is NULL.
static CUresult append(vmd_stream *stream, const appendage *what, vmd_task **appended) {
  vmd_task *task = vmd_task_new(stream->object.context, what->work);
  if (task == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult result = vmd_stream_order(stream, task);
  if (result == CUDA_SUCCESS) result = vmd_task_follow(task, what->other);
  if (result == CUDA_SUCCESS) {
    vmd_stream_set_last(stream, task);
    if (appended != NULL) vmd_assign(appended, task);
  }
  vmd_task_start(task, what->will_wait);
  return result;
}

void vmd_stream_task_done(vmd_stream *stream, const vmd_task *task) {
  if (stream->last != task) return;
  stream->last = NULL;
  DL_DELETE2(stream->object.context->busy_streams, stream, prev_busy, next_busy);
}

CUresult vmd_stream_mark(vmd_stream *stream, vmd_task *other, vmd_task **mark) {
  CHECK(vmd_capture_check_implicit(stream));
  return append(stream, &(appendage){.other = other}, mark);
}

static CUresult submit(vmd_stream *stream, vmd_work *work, bool wait) {
  if (stream->capture != NULL) return vmd_capture_add(stream, work);
  CHECK(vmd_capture_check_implicit(stream));
  vmd_task *task = NULL;
  CHECK(append(stream, &(appendage){.work = work, .will_wait = wait}, &task));
  CUresult result = wait ? vmd_task_wait(task) : vmd_context_throttle(task->object.context);
  vmd_release(task);
  return result;
}

CUresult vmd_stream_submit(vmd_stream *stream, vmd_work *work) {
  CUresult result = submit(stream, work, false);
  vmd_release(work);
  return result;
}

CUresult vmd_stream_submit_and_wait(vmd_stream *stream, vmd_work *work) {
  CUresult result = submit(stream, work, true);
  vmd_release(work);
  return result;
}

CUresult vm_cuStreamCreateWithPriority(CUstream *handle, unsigned flags, int priority) {
  if (handle == NULL || flags > CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
  const vmd_stream *stream = vmd_stream_new(vmd_current(), flags, priority);
  if (stream == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  *handle = vmd_handle(stream);
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamCreate(CUstream *handle, unsigned flags) {
  return vm_cuStreamCreateWithPriority(handle, flags, 0);
}

CUresult vm_cuStreamDestroy_v2(CUstream handle) {
  vmd_stream *stream = NULL;
  CHECK(vmd_find(&stream_class, handle, &stream));
  vmd_retire(stream);
  return CUDA_SUCCESS;
}

static CUresult find_to_wait_for(CUstream handle, vmd_stream **stream) {
  CHECK(vmd_stream_find(handle, stream));
  CHECK(vmd_capture_forbid_on(*stream));
  CHECK(vmd_capture_check_implicit(*stream));
  return vmd_capture_check_unsafe();
}

// Whether a blocking stream other than the legacy one holds up the legacy stream.
static bool waits_for_others(const vmd_stream *stream) {
  if (!vmd_stream_is_legacy(stream)) return false;
  const vmd_stream *other = stream->object.context->busy_streams;
  while (other != NULL && (other == stream || !vmd_stream_is_blocking(other)))
    other = other->next_busy;
  return other != NULL;
}

CUresult vm_cuStreamQuery(CUstream handle) {
  vmd_stream *stream = NULL;
  CHECK(find_to_wait_for(handle, &stream));
  if (stream->last != NULL || waits_for_others(stream)) return CUDA_ERROR_NOT_READY;
  vmd_order_waited_stream(stream);
  return vmd_context_notice(stream->object.context);
}

CUresult vm_cuStreamSynchronize(CUstream handle) {
  vmd_stream *stream = NULL;
  CHECK(find_to_wait_for(handle, &stream));
  if (waits_for_others(stream)) CHECK(vmd_stream_mark(stream, NULL, NULL));
  vm_task_waited(stream->blocking_order);
  if (stream->last != NULL) return vmd_task_wait(stream->last);
  vmd_order_waited_stream(stream);
  return vmd_context_notice(stream->object.context);
}

static CUresult find_to_describe(CUstream handle, const void *answer, vmd_stream **stream) {
  CHECK(vmd_stream_find(handle, stream));
  return answer != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuStreamGetFlags(CUstream handle, unsigned *flags) {
  vmd_stream *stream = NULL;
  CHECK(find_to_describe(handle, flags, &stream));
  CHECK(vmd_capture_forbid_on(stream));
  *flags = stream->flags;
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamGetPriority(CUstream handle, int *priority) {
  vmd_stream *stream = NULL;
  CHECK(find_to_describe(handle, priority, &stream));
  *priority = stream->hints.priority;
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamGetId(CUstream handle, unsigned long long *id) {
  vmd_stream *stream = NULL;
  CHECK(find_to_describe(handle, id, &stream));
  CHECK(vmd_capture_forbid_on(stream));
  *id = stream->id;
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamGetDevice(CUstream handle, CUdevice *device) {
  vmd_stream *stream = NULL;
  CHECK(find_to_describe(handle, device, &stream));
  CHECK(vmd_capture_forbid_on(stream));
  *device = stream->object.context->device;
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamGetCtx(CUstream handle, CUcontext *context) {
  vmd_stream *stream = NULL;
  CHECK(find_to_describe(handle, context, &stream));
  *context = vmd_handle(stream->object.context);
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamGetGreenCtx(CUstream handle, CUgreenCtx *green) {
  vmd_stream *stream = NULL;
  CHECK(find_to_describe(handle, green, &stream));
  *green = NULL;
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamGetCtx_v2(CUstream handle, CUcontext *context, CUgreenCtx *green) {
  if (green != NULL) CHECK(vm_cuStreamGetGreenCtx(handle, green));
  return context != NULL || green == NULL ? vm_cuStreamGetCtx(handle, context) : CUDA_SUCCESS;
}

// Where the hint is kept and how long it is, or NULL.
static void *locate_hint(vmd_hints *hints, bool of_node, CUlaunchAttributeID id, size_t *size) {
  *size = sizeof(int);
  switch (id) {
  case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY: return of_node ? NULL : &hints->sync_policy;
  case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    return of_node ? &hints->cluster_policy : NULL;
  case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    return of_node ? &hints->carveout : NULL;
  case CU_LAUNCH_ATTRIBUTE_PRIORITY: return &hints->priority;
  case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN: return &hints->domain;
  case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
    *size = sizeof hints->window;
    return &hints->window;
  case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    *size = sizeof hints->domain_map;
    return &hints->domain_map;
  default: return NULL;
  }
}

CUresult vmd_hint_get(vmd_hints *hints, bool of_node, CUlaunchAttributeID id,
                      CUlaunchAttributeValue *value) {
  size_t size = 0;
  const void *hint = locate_hint(hints, of_node, id, &size);
  if (hint == NULL || value == NULL) return CUDA_ERROR_INVALID_VALUE;
  memcpy(value, hint, size);
  return CUDA_SUCCESS;
}

CUresult vmd_hint_set(vmd_hints *hints, bool of_node, CUlaunchAttributeID id,
                      const CUlaunchAttributeValue *value) {
  size_t size = 0;
  void *hint = locate_hint(hints, of_node, id, &size);
  if (hint == NULL || value == NULL) return CUDA_ERROR_INVALID_VALUE;
  const float ratio = value->accessPolicyWindow.hitRatio;
  if (hint == &hints->window && !(ratio >= 0 && ratio <= 1)) return CUDA_ERROR_INVALID_VALUE;
  if (hint == &hints->sync_policy &&
      (value->syncPolicy < CU_SYNC_POLICY_AUTO || value->syncPolicy > CU_SYNC_POLICY_BLOCKING_SYNC))
    return CUDA_ERROR_INVALID_VALUE;
  memcpy(hint, value, size);
  hints->priority = clamp_priority(hints->priority);
  return CUDA_SUCCESS;
}

CUresult vm_cuStreamGetAttribute(CUstream handle, CUstreamAttrID id, CUstreamAttrValue *value) {
  vmd_stream *stream = NULL;
  CHECK(vmd_stream_find(handle, &stream));
  return vmd_hint_get(&stream->hints, false, id, value);
}

CUresult vm_cuStreamSetAttribute(CUstream handle, CUstreamAttrID id,
                                 const CUstreamAttrValue *value) {
  vmd_stream *stream = NULL;
  CHECK(vmd_stream_find(handle, &stream));
  return vmd_hint_set(&stream->hints, false, id, value);
}

CUresult vm_cuStreamCopyAttributes(CUstream to_handle, CUstream from_handle) {
  vmd_stream *to = NULL;
  vmd_stream *from = NULL;
  CHECK(vmd_stream_find(to_handle, &to));
  CHECK(vmd_stream_find(from_handle, &from));
  if (to->object.context != from->object.context) return CUDA_ERROR_INVALID_VALUE;
  to->hints = from->hints;
  return CUDA_SUCCESS;
}
