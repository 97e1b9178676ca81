// Orders tasks, and runs them on a pool of threads that grows with the number ready at once.
#include "vm/libcuda/streams/task.h"

#include "base/clock.h"
#include "base/thread.h"
#include "vm/libcuda/graphs/graph.h"
#include "vm/libcuda/streams/order.h"
#include "vm/libcuda/watch.h"

enum {
  MOST_RUNNERS = 128, // As many kernels as an H100 runs at once.
  MOST_QUEUED = 16384,
};

static struct {
  thread_group group;
  size_t free; // Not running a task.
  bool stopping;
  pthread_cond_t wanted;
} runners = {.wanted = PTHREAD_COND_INITIALIZER};

static vmd_task *ready;
static size_t ready_count;
static uint64_t last_serial;

static pthread_cond_t progress = PTHREAD_COND_INITIALIZER;
static size_t watchers; // Threads that want to hear of every task's end.

static void destroy_work(void *object) {
  vmd_work *work = object;
  vmd_release(work->subject);
  mem_free(work->storage);
}

CUresult vmd_work_new(CUgraphNodeType type, void *subject, vmd_work **work) {
  static const vmd_class class = {.size = sizeof(vmd_work), .destroy = destroy_work};
  *work = vmd_new(&class, NULL);
  if (*work == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  (*work)->type = type;
  (*work)->subject = vmd_retain(subject);
  return CUDA_SUCCESS;
}

static void destroy_task(void *object) { vm_task_assign(&((vmd_task *)object)->order, NULL); }

vmd_task *vmd_task_new(vmd_context *context, vmd_work *work) {
  static const vmd_class class = {.size = sizeof(vmd_task), .destroy = destroy_task};

  vmd_task *task = vmd_new(&class, context);
  if (task == NULL) return NULL;
  task->serial = ++last_serial;
  task->work = vmd_retain(work);

  task->unmet = 1;
  DL_APPEND(context->tasks, task);
  context->task_count++;
  vmd_order_new(task);
  return task;
}

CUresult vmd_task_follow(vmd_task *task, vmd_task *earlier) {
  if (earlier != NULL && earlier->state == TASK_DONE) vm_task_follow(task->order, earlier->order);
  if (earlier == NULL || earlier->state == TASK_DONE) return CUDA_SUCCESS;
  if (mem_reserve(&earlier->followers, &earlier->follower_capacity, earlier->follower_count + 1,
                  sizeof(vmd_task *)) != PTXVM_OK) {
    task->cancelled = true;
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  earlier->followers[earlier->follower_count++] = task;
  task->unmet++;
  return CUDA_SUCCESS;
}

void vmd_task_cancel_followers(vmd_task *task) {
  task->next_ready = NULL;
  while (task != NULL) {
    vmd_task *pending = task->next_ready;
    for (size_t i = 0; i < task->follower_count; i++) {
      vmd_task *follower = task->followers[i];
      if (follower->cancelled) continue;
      follower->cancelled = true;
      LL_PREPEND2(pending, follower, next_ready);
    }
    task = pending;
  }
}

static void make_ready(vmd_task *task) {
  task->state = TASK_READY;
  if (task->order != NULL && ready != NULL && task->serial < ready->serial) {
    DL_PREPEND2(ready, task, prev_ready, next_ready); // Checked tasks run oldest first.
  } else {
    DL_APPEND2(ready, task, prev_ready, next_ready);
  }
  ready_count++;
}

static bool is_mark(const vmd_task *task) {
  return task->cancelled || task->work == NULL || task->work->run == NULL;
}

// Followers that are only marks end here too, so an event is stamped at once.
static void finish(vmd_task *first) {
  vmd_task *ended = NULL;
  LL_PREPEND2(ended, first, next_ready);
  while (ended != NULL) {
    vmd_task *task = ended;
    ended = task->next_ready;
    task->state = TASK_DONE;
    task->done_ns = clock_now_ns();
    vmd_order_end(task);
    for (size_t i = 0; i < task->follower_count; i++) {
      vmd_task *follower = task->followers[i];
      if (--follower->unmet > 0) continue;
      if (is_mark(follower)) {
        LL_PREPEND2(ended, follower, next_ready);
      } else {
        make_ready(follower);
      }
    }
    mem_free(task->followers);
    DL_DELETE(task->object.context->tasks, task);
    task->object.context->task_count--;
    if (task->stream != NULL) vmd_stream_task_done(task->stream, task);
    if (task->awaited || watchers > 0) vmd_announce_progress();
    vmd_assign(&task->work, NULL);
    vmd_assign(&task->stream, NULL);
    vmd_release(task);
  }
}

static void run(vmd_task *task) {
  vmd_context *context = task->object.context;
  DL_DELETE2(ready, task, prev_ready, next_ready);
  ready_count--;
  task->state = TASK_RUNNING;
  vmd_order_begin(task);
  if (!atomic_load(&context->cancel) || task->work->runs_after_fault) {
    task->work->run(task->work, context);
  } else if (task->work->type == CU_GRAPH_NODE_TYPE_KERNEL) {
    vmd_watch_skipped_launch();
  }
  finish(task);
}

static void *serve(void *unused);

static bool add_runner(void) {
  bool added = thread_start(&runners.group, "ptxvm-stream", serve, NULL);
  runners.free += added;
  return added;
}

// Sees that every ready task gets a thread, but for `taken` of them that the caller will run.
static void wake_runners(size_t taken) {
  if (ready_count <= taken) return;
  size_t wanted = ready_count - taken;
  while (runners.free < wanted && runners.group.count < MOST_RUNNERS && add_runner()) continue;
  for (size_t i = 0; i < min_u64(wanted, runners.free); i++) pthread_cond_signal(&runners.wanted);
  if (runners.group.count == 0) vmd_announce_progress();
}

static void *serve(void *unused) {
  vmd_lock();
  while (!runners.stopping) {
    if (ready == NULL) {
      pthread_cond_wait(&runners.wanted, &vmd_mutex);
      continue;
    }
    runners.free--;
    wake_runners(1);
    run(ready);
    runners.free++;
  }
  vmd_unlock();
  return unused;
}

void vmd_runners_stop(void) {
  runners.stopping = true;
  pthread_cond_broadcast(&runners.wanted);
  thread_group stopped = runners.group; // The count is read under the lock until they end.
  vmd_unlock();
  thread_join_all(&stopped);
  vmd_lock();
  runners.group.count = 0;
  runners.free = 0;
  runners.stopping = false;
}

void vmd_task_start(vmd_task *task, bool will_wait) {
  if (--task->unmet > 0) return;
  if (is_mark(task)) {
    finish(task);
    will_wait = false;
  } else {
    make_ready(task);
  }
  wake_runners(will_wait ? 1 : 0);
}

void vmd_announce_progress(void) { pthread_cond_broadcast(&progress); }

// Where the system gives no threads, waiting callers do the work.
static void sleep_or_serve(void) {
  if (runners.group.count == 0 && ready != NULL) {
    run(ready);
  } else {
    pthread_cond_wait(&progress, &vmd_mutex);
  }
}

void vmd_wait_for_progress(void) {
  watchers++;
  sleep_or_serve();
  watchers--;
}

// A waiter runs its own task if no thread has taken it yet, which saves two hand-offs. Callbacks
// are left alone, since programs expect them on another thread.
static void await(vmd_task *task) {
  vmd_retain(task);
  while (task->state != TASK_DONE) {
    if (task->state == TASK_READY && task->work->type != CU_GRAPH_NODE_TYPE_HOST) {
      run(task);
      wake_runners(0);
    } else {
      task->awaited = true;
      sleep_or_serve();
    }
  }
  vmd_release(task);
}

static CUresult notice_and_release(vmd_context *context) {
  vmd_user_objects_collect();
  CUresult result = vmd_context_notice(context);
  vmd_release(context);
  return result;
}

CUresult vmd_task_wait(vmd_task *task) {
  vmd_context *context = vmd_retain(task->object.context);
  vmd_retain(task);
  await(task);
  vm_task_waited(task->order);
  vmd_release(task);
  return notice_and_release(context);
}

CUresult vmd_context_wait(vmd_context *context) {
  const uint64_t last = last_serial;
  vmd_retain(context);
  // Waiting for the newest first usually means one sleep for all of them.
  if (context->tasks != NULL) await(context->tasks->prev);
  while (context->tasks != NULL && context->tasks->serial <= last) await(context->tasks);
  vmd_order_waited_context(context);
  return notice_and_release(context);
}

CUresult vmd_context_throttle(vmd_context *context) {
  if (context->task_count <= MOST_QUEUED) return CUDA_SUCCESS;
  vmd_retain(context);
  while (context->task_count > MOST_QUEUED / 2) vmd_wait_for_progress();
  return notice_and_release(context);
}
