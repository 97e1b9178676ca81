// The queue of checked tasks, and what each does to memory.
#include "vm/libcuda/streams/order.h"

#include "base/clock.h"
#include "base/ledger.h"
#include "vm/ir/ir.h"
#include "vm/libcuda/code/module.h"
#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/watch.h"

// How long the oldest task may hold up the rest. That of one which is able to wait halves each time
// that it runs out.
#define MILLISECOND UINT64_C(1000000)
#define PATIENCE_NS (10000 * MILLISECOND)
#define PATIENCE_AT_EXIT_NS (3000 * MILLISECOND)
#define FIRST_PATIENCE_FOR_WAITS_NS (500 * MILLISECOND)
#define LEAST_PATIENCE_NS (10 * MILLISECOND)

static vmd_task *queue; // Oldest first.
static uint64_t head_since_ns;
static uint64_t patience_for_waits_ns = FIRST_PATIENCE_FOR_WAITS_NS;
static size_t unfinished_launches;
static pthread_cond_t advanced = PTHREAD_COND_INITIALIZER;
static _Thread_local vm_task *running;

static bool is_launch(const vmd_task *task) {
  return task->work != NULL && task->work->type == CU_GRAPH_NODE_TYPE_KERNEL;
}

void vmd_order_new(vmd_task *task) {
  vm_checker *checker = vmd_watch_checker();
  if (checker == NULL || (task->order = vm_task_create(checker)) == NULL) return;
  if (task->work == NULL || task->work->run == NULL) return;
  if (queue == NULL) head_since_ns = clock_now_ns();
  DL_APPEND2(queue, task, prev_checked, next_checked);
  unfinished_launches += is_launch(task);
  ledger_add(LEDGER_UNCHECKED, is_launch(task));
}

static void leave_queue(vmd_task *task) {
  if (task->prev_checked == NULL) return;
  bool was_head = task == queue;
  DL_DELETE2(queue, task, prev_checked, next_checked);
  task->prev_checked = NULL;
  if (!was_head) return;
  head_since_ns = clock_now_ns();
  if (task->turn != NULL) pthread_cond_signal(task->turn);
  if (queue != NULL && queue->turn != NULL) pthread_cond_signal(queue->turn);
  pthread_cond_broadcast(&advanced);
}

// A stand-in library's work is a host node that runs nothing of the program's.
static bool is_job(const vmd_work *work) {
  return work->type == CU_GRAPH_NODE_TYPE_HOST && work->host.function == NULL &&
         work->host.callback == NULL;
}

static bool is_able_to_wait(const vmd_task *task) {
  CUgraphNodeType type = task->work->type;
  vm_ir *ir = NULL;
  if (!is_launch(task))
    return type != CU_GRAPH_NODE_TYPE_MEMCPY && type != CU_GRAPH_NODE_TYPE_MEMSET &&
           !is_job(task->work);
  const vmd_function *function = task->work->subject;
  return vm_kernel_ir(function->kernel, VM_LOWER_PLAIN, &ir) == PTXVM_OK && ir->may_wait;
}

// A head that is blocked follows a task that has already been passed over.
static bool pass_over_head(bool is_exiting) {
  bool passes =
      queue->state == TASK_BLOCKED || (!is_exiting && vm_task_waits_for_host(queue->order));
  uint64_t waited = clock_now_ns() - head_since_ns;
  if (!passes && !is_exiting && waited > patience_for_waits_ns && is_able_to_wait(queue)) {
    patience_for_waits_ns = max_u64(patience_for_waits_ns / 2, LEAST_PATIENCE_NS);
    passes = true;
  }
  passes |= waited > (is_exiting ? PATIENCE_AT_EXIT_NS : PATIENCE_NS);
  if (passes) leave_queue(queue);
  return passes;
}

static void doze(pthread_cond_t *until, uint64_t duration_ns) {
  uint64_t end = clock_now_ns() + duration_ns;
  const struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
  pthread_cond_clockwait(until, &vmd_mutex, CLOCK_MONOTONIC, &deadline);
}

static bool has_tasks(void) {
  const vmd_context *context = vmd_first(&vmd_context_class);
  while (context != NULL && context->tasks == NULL) context = vmd_next(context);
  return context != NULL;
}

void vmd_order_settle(bool is_exiting) {
  const uint64_t last = queue != NULL ? queue->prev_checked->serial : 0;
  while (queue != NULL && queue->serial <= last) {
    if (!pass_over_head(is_exiting)) doze(&advanced, MILLISECOND);
  }
  // Those that were passed over get some time too, and so do those that only a profiler watches.
  const uint64_t end =
      clock_now_ns() + (vmd_watch_checker() ? FIRST_PATIENCE_FOR_WAITS_NS : PATIENCE_AT_EXIT_NS);
  while (is_exiting && has_tasks() && clock_now_ns() < end) doze(&advanced, MILLISECOND);
}

static void await_turn(vmd_task *task) {
  pthread_cond_t turn = PTHREAD_COND_INITIALIZER;
  task->turn = &turn;
  while (task->prev_checked != NULL && task != queue &&
         !atomic_load(&task->object.context->cancel)) {
    if (!pass_over_head(false)) doze(&turn, (task == queue->next_checked ? 1 : 20) * MILLISECOND);
  }
  task->turn = NULL;
  pthread_cond_destroy(&turn);
}

static const char *name_of(CUgraphNodeType type) {
  switch (type) {
  case CU_GRAPH_NODE_TYPE_KERNEL: return "a kernel";
  case CU_GRAPH_NODE_TYPE_MEMCPY: return "a copy";
  case CU_GRAPH_NODE_TYPE_MEMSET: return "a memset";
  case CU_GRAPH_NODE_TYPE_MEM_FREE: return "cudaFreeAsync";
  case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return "a memory operation";
  default: return "a graph's node";
  }
}

static void begin(const vmd_task *task) {
  const vmd_stream *stream = task->stream;
  int64_t id = stream != NULL ? (int64_t)stream->id : 0;
  vm_task_begin(task->order, is_job(task->work) ? "a library's call" : name_of(task->work->type),
                stream != NULL && vmd_stream_is_legacy(stream) ? -1 : id);
}

void vmd_order_begin(vmd_task *task) {
  if (task->order == NULL) return;
  await_turn(task);
  begin(task);
  running = task->order;
  // A callback may tell any thread of the host that it has run.
  if (task->work->type == CU_GRAPH_NODE_TYPE_HOST && !is_job(task->work))
    vm_task_waited(task->order);
}

vm_task *vmd_order_running(void) { return running; }

void vmd_order_end(vmd_task *task) {
  if (task->order == NULL) return;
  const vmd_work *work = task->work;
  if (work != NULL && work->type == CU_GRAPH_NODE_TYPE_MEM_FREE && !task->cancelled) {
    const vm_region *region = &((const vmd_allocation *)work->subject)->region;
    begin(task);
    vm_task_use_bytes(task->order, region->address, region->size, VM_TASK_FREES);
  }
  if (running == task->order) running = NULL;
  vm_task_end(task->order);
  for (size_t i = 0; i < task->follower_count; i++) {
    vm_task_follow(task->followers[i]->order, task->order);
  }
  vmd_stream *legacy = task->object.context->legacy_stream;
  if (legacy != NULL) vm_task_gather(&legacy->context_order, task->order);
  if (task->stream != NULL) vm_task_assign(&task->stream->order, task->order);
  if (legacy != NULL && task->stream != NULL && vmd_stream_is_blocking(task->stream)) {
    vm_task_gather(&legacy->blocking_order, task->order);
  }
  leave_queue(task);
  vmd_watch_publish();
  unfinished_launches -= is_launch(task);
  ledger_add(LEDGER_UNCHECKED, -(int64_t)is_launch(task));
}

size_t vmd_order_unfinished_launches(void) { return unfinished_launches; }

void vmd_order_follow_stream(vmd_task *task, const vmd_stream *stream) {
  if (task->order == NULL) return;
  const vmd_stream *legacy = stream->object.context->legacy_stream;
  vm_task_follow(task->order, stream->order);
  if (stream == legacy) {
    vm_task_follow(task->order, legacy->blocking_order);
  } else if (vmd_stream_is_blocking(stream)) {
    vm_task_follow(task->order, legacy->order);
  }
}

void vmd_order_waited_stream(const vmd_stream *stream) {
  vm_task_waited(stream->order);
  vm_task_waited(stream->blocking_order);
}

void vmd_order_waited_context(const vmd_context *context) {
  if (context->legacy_stream != NULL) vm_task_waited(context->legacy_stream->context_order);
}
