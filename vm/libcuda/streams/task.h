// The scheduler. A task is work that waits for other tasks; streams, events and graphs only decide
// which. Tasks that are ready run at once, each on its own host thread, so a kernel can wait for
// the host or for a kernel in another stream.
#ifndef VM_LIBCUDA_STREAMS_TASK_H
#define VM_LIBCUDA_STREAMS_TASK_H

#include "vm/libcuda/streams/work.h"
#include "vm/observe/check/tasks.h"

typedef struct vmd_stream vmd_stream;

typedef enum vmd_task_state { TASK_BLOCKED, TASK_READY, TASK_RUNNING, TASK_DONE } vmd_task_state;

typedef struct vmd_task {
  vmd_object object;
  vmd_task_state state;
  uint64_t serial;    // Later tasks have greater ones.
  uint64_t done_ns;   // When it ended.
  vmd_work *work;     // Counted, until done. NULL for a task that only marks a point.
  vmd_stream *stream; // Counted, until done. NULL unless it has been the stream's last.
  bool cancelled;     // It keeps its place in the order, and does nothing.
  bool awaited;       // A thread sleeps until it is done.

  size_t unmet; // Unfinished tasks that it follows, and one more until it is started.
  struct vmd_task **followers;
  size_t follower_count;
  size_t follower_capacity;

  struct vmd_task *prev, *next;             // Among its context's unfinished tasks.
  struct vmd_task *prev_ready, *next_ready; // In the queue of those that want a thread.

  vm_task *order;                               // The checker's, or NULL. The rest is for order.h.
  struct vmd_task *prev_checked, *next_checked; // In the queue of checked tasks.
  pthread_cond_t *turn;
} vmd_task;

// A task that follows nothing yet, or NULL. The scheduler holds the one
// reference until it is done, which may be within vmd_task_start; that call must follow.
vmd_task *vmd_task_new(vmd_context *context, vmd_work *work);

// Orders `task` after `earlier`, which may be NULL. If memory runs out, the task is cancelled.
CUresult vmd_task_follow(vmd_task *task, vmd_task *earlier);

// Cancels all that follow a task which has not started, at any remove.
void vmd_task_cancel_followers(vmd_task *task);

// `will_wait` promises that the caller waits for the task next, so no other thread need wake.
void vmd_task_start(vmd_task *task, bool will_wait);

// These let go of the lock, and give vmd_context_notice's answer. Only on success is the context
// sure to exist still. The second waits for all that was queued before the call.
CUresult vmd_task_wait(vmd_task *task);
CUresult vmd_context_wait(vmd_context *context);

// Holds back a program that queues work faster than it runs. It may let go of the lock.
CUresult vmd_context_throttle(vmd_context *context);

// Sleeps, without the lock, until some task ends or progress is announced.
void vmd_wait_for_progress(void);
void vmd_announce_progress(void);

// Ends the threads. No task may be unfinished.
void vmd_runners_stop(void);

#endif
