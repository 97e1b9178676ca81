// The counts behind a shared event, and the tasks that raise them and wait for them.
#include "vm/libcuda/shared/event.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "vm/libcuda/shared/file.h"

enum { CANCEL_CHECK_NS = 20 * 1000 * 1000 };

typedef struct counts {
  _Atomic uint32_t recorded;
  _Atomic uint32_t happened;
} counts;

typedef struct vmd_shared_event {
  vmd_object object;
  vmd_share share;
  counts *counts;
  uint32_t marked; // The record that the event's mark stands for.
} vmd_shared_event;

static void destroy_shared_event(void *object) {
  const vmd_shared_event *shared = object;
  if (shared->counts != NULL) munmap(shared->counts, sizeof(counts));
  if (shared->share.process == (uint64_t)getpid()) close((int)shared->share.file);
}

static const vmd_class shared_event_class = {.size = sizeof(vmd_shared_event),
                                             .destroy = destroy_shared_event};

// The counts wrap.
static bool is_before(uint32_t a, uint32_t b) { return (int32_t)(a - b) < 0; }

static void raise_count(const vmd_work *work, vmd_context *context) {
  (void)context;
  _Atomic uint32_t *happened = &((const vmd_shared_event *)work->subject)->counts->happened;
  uint32_t seen = atomic_load(happened);
  while (is_before(seen, work->record) &&
         !atomic_compare_exchange_weak(happened, &seen, work->record))
    continue;
  syscall(SYS_futex, happened, FUTEX_WAKE, INT32_MAX, NULL, NULL, 0);
}

static void await_count(const vmd_work *work, vmd_context *context) {
  _Atomic uint32_t *happened = &((const vmd_shared_event *)work->subject)->counts->happened;
  vmd_unlock();
  for (uint32_t seen;
       is_before(seen = atomic_load(happened), work->record) && !atomic_load(&context->cancel);)
    syscall(SYS_futex, happened, FUTEX_WAIT, seen, &(struct timespec){.tv_nsec = CANCEL_CHECK_NS},
            NULL, 0);
  vmd_lock();
}

static CUresult mark_with(vmd_event *event, void (*run)(const vmd_work *, vmd_context *),
                          vmd_task *after) {
  vmd_work *work = NULL;
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_EMPTY, event->shared, &work));
  work->run = run;
  work->runs_after_fault = true;
  work->record = event->shared->marked;
  vmd_task *task = vmd_task_new(event->object.context, work);
  vmd_release(work);
  if (task == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult result = vmd_task_follow(task, after);
  vmd_assign(&event->mark, task);
  vmd_task_start(task, false);
  return result;
}

CUresult vmd_event_announce(vmd_event *event) {
  if (event->shared == NULL) return CUDA_SUCCESS;
  event->shared->marked = atomic_fetch_add(&event->shared->counts->recorded, 1) + 1;
  return mark_with(event, raise_count, event->mark);
}

CUresult vmd_event_catch_up(vmd_event *event) {
  if (event->shared == NULL) return CUDA_SUCCESS;
  const uint32_t recorded = atomic_load(&event->shared->counts->recorded);
  if (recorded == event->shared->marked) return CUDA_SUCCESS;
  event->shared->marked = recorded;
  return mark_with(event, await_count, NULL);
}

bool vmd_event_is_awaited(const vmd_event *event) {
  if (event->shared == NULL) return false;
  const counts *now = event->shared->counts;
  return is_before(atomic_load(&now->happened), atomic_load(&now->recorded));
}

// It takes over the file, if that is the process's own.
static CUresult attach(vmd_event *event, const vmd_share *share) {
  vmd_shared_event *shared = vmd_new(&shared_event_class, NULL);
  if (shared == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  shared->counts = share->size == sizeof(counts) ? vmd_share_map(share, NULL) : NULL;
  if (shared->counts == NULL) {
    vmd_release(shared);
    return CUDA_ERROR_MAP_FAILED;
  }
  shared->share = *share;
  event->shared = shared;
  return CUDA_SUCCESS;
}

CUresult vm_cuIpcGetEventHandle(CUipcEventHandle *handle, CUevent of) {
  vmd_event *event = NULL;
  CHECK(vmd_find(&vmd_event_class, of, &event));
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  if (!(event->flags & CU_EVENT_INTERPROCESS))
    return vmd_fail(CUDA_ERROR_INVALID_HANDLE, "the event was not made to be shared");
  if (event->shared == NULL) {
    const int file = vmd_shared_file_new(sizeof(counts));
    if (file < 0) return CUDA_ERROR_OUT_OF_MEMORY;
    const vmd_share share = vmd_share_of(VMD_SHARED_EVENT, file, sizeof(counts));
    CUresult result = attach(event, &share);
    if (result != CUDA_SUCCESS) close(file);
    CHECK(result);
    if (event->mark != NULL) CHECK(vmd_event_announce(event));
  }
  vmd_share_write(&event->shared->share, handle, sizeof *handle);
  return CUDA_SUCCESS;
}

CUresult vm_cuIpcOpenEventHandle(CUevent *opened, CUipcEventHandle handle) {
  vmd_share share;
  CHECK(vmd_share_read(&handle, VMD_SHARED_EVENT, CUDA_ERROR_MAP_FAILED, &share));
  CHECK(vm_cuEventCreate(opened, CU_EVENT_DISABLE_TIMING));
  vmd_event *event = vmd_lookup(&vmd_event_class, *opened);
  CUresult result = attach(event, &share);
  if (result != CUDA_SUCCESS) vmd_retire(event);
  return result;
}
