// The life of tasks, and their clocks.
#include "vm/observe/check/history.h"

#include "base/hash.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/guard.h"
#include "vm/observe/check/memory.h"

check_history *check_history_create(vm_checker *checker) {
  check_history *history = mem_calloc(1, sizeof *history);
  if (history == NULL) return NULL;
  pthread_mutex_init(&history->lock, NULL);
  history->checker = checker;
  history->users = 1;
  return history;
}

// The task's history, locked; or NULL.
static check_history *enter(const vm_task *task) {
  if (task == NULL) return NULL;
  pthread_mutex_lock(&task->history->lock);
  return task->history;
}

static void leave(check_history *history) {
  if (history->clocks.failed && history->checker != NULL) check_allocated(history->checker, NULL);
  bool is_unused = history->users == 0;
  pthread_mutex_unlock(&history->lock);
  if (!is_unused) return;
  arena_free(&history->clocks.nodes);
  pthread_mutex_destroy(&history->lock);
  mem_free(history);
}

void check_history_close(check_history *history) {
  if (history == NULL) return;
  pthread_mutex_lock(&history->lock);
  check_guard_lift(history, true);
  check_history_sweep(history, true);
  history->checker = NULL;
  history->users--;
  leave(history);
}

void check_task_release(vm_task *task) {
  if (task == NULL || --task->users > 0) return;
  check_clock_assign(&task->history->clocks, &task->clock, NULL);
  check_footprint_free(&task->footprint);
  check_map_free_values(&task->callers);
  task->history->users--;
  mem_free(task);
}

static vm_task *new_task(check_history *history) {
  vm_task *task = mem_calloc(1, sizeof *task);
  if (task == NULL) {
    history->clocks.failed = true;
    return NULL;
  }
  task->history = history;
  task->users = 1;
  task->serial = ++history->last_serial;
  history->users++;
  return task;
}

vm_task *vm_task_create(vm_checker *checker) {
  check_history *history = checker->history;
  pthread_mutex_lock(&history->lock);
  vm_task *task = new_task(history);
  if (task != NULL) {
    check_clock_assign(&history->clocks, &task->clock, history->host_clock);
    check_clock_assign(&history->clocks, &task->host_clock, history->host_clock);
    DL_APPEND(history->unfinished, task);
  }
  leave(history);
  return task;
}

void vm_task_assign(vm_task **place, vm_task *task) {
  check_history *history = enter(task);
  if (history != NULL) {
    task->users++;
    leave(history);
  }
  if ((history = enter(*place)) != NULL) {
    check_task_release(*place);
    leave(history);
  }
  *place = task;
}

void check_learn_task(check_clock **clock, const vm_task *task, bool with_itself) {
  check_clock_pool *pool = &task->history->clocks;
  check_clock_join(pool, clock, task->clock);
  if (with_itself && task->chain != 0) check_clock_raise(pool, clock, task->chain, task->time);
}

void vm_task_follow(vm_task *task, vm_task *earlier) {
  if (task == NULL || earlier == NULL || earlier->history != task->history) return;
  check_history *history = enter(task);
  check_learn_task(&task->clock, earlier, true);
  if (task->chain == 0 && earlier->is_tip && earlier->time < UINT32_MAX) {
    task->chain = earlier->chain;
    task->time = earlier->time + 1;
    earlier->is_tip = false;
  }
  leave(history);
}

void vm_task_gather(vm_task **all, vm_task *ended) {
  if (ended == NULL) return;
  if (*all != NULL && (*all)->history != ended->history) vm_task_assign(all, NULL);
  check_history *history = enter(ended);
  if (*all == NULL) *all = new_task(history);
  if (*all != NULL) check_learn_task(&(*all)->clock, ended, true);
  leave(history);
}

void vm_task_begin(vm_task *task, const char *what, int64_t stream) {
  check_history *history = enter(task);
  if (history == NULL) return;
  task->what = what;
  task->stream = stream;
  if (task->chain == 0) {
    task->chain = task->serial;
    task->time = 1;
  }
  check_guard_begin_task(history);
  if (history->checker != NULL) check_history_prepare(task);
  leave(history);
}

void check_task_signal(vm_task *task, uint64_t address, uint32_t size, unsigned releases,
                       bool reaches_host) {
  check_history *history = enter(task);
  if (history->checker != NULL) check_history_add_signal(task, address, size, releases);
  if (history->checker != NULL && reaches_host) check_guard_signal(task, address);
  leave(history);
}

void vm_task_use_bytes(vm_task *task, uint64_t address, uint64_t size, vm_task_use use) {
  static const uint8_t uses[] = {[VM_TASK_READS] = CHECK_READS,
                                 [VM_TASK_WRITES] = CHECK_WRITES,
                                 [VM_TASK_FREES] = CHECK_WRITES,
                                 [VM_TASK_POLLS] = CHECK_READS | CHECK_STRONG | CHECK_SYSTEM,
                                 [VM_TASK_SIGNALS] = CHECK_WRITES | CHECK_STRONG | CHECK_SYSTEM};
  if (task == NULL) return;
  if (use == VM_TASK_WRITES)
    task->is_small_write = size <= sizeof(uint64_t) && task->kernel == NULL;
  task->frees |= use == VM_TASK_FREES;
  check_footprint_add_range(&task->footprint, address, size, uses[use]);
  if (use == VM_TASK_SIGNALS) {
    check_task_signal(task, address, (uint32_t)size, CHECK_STRONG | CHECK_SYSTEM, true);
  }
}

void vm_task_note_input(vm_task *task, const char *call, uint64_t address, uint64_t size) {
  vm_task_use_bytes(task, address, size, VM_TASK_READS);
  check_history *history = enter(task);
  if (history == NULL) return;
  if (history->checker != NULL) check_library_input(history->checker, call, address, size);
  leave(history);
}

void vm_task_hear_host(vm_task *task, bool is_waiting) {
  if (task == NULL) return;
  atomic_store_explicit(&task->hears_host, true, memory_order_relaxed);
  if (is_waiting) atomic_store_explicit(&task->waits_for_host, true, memory_order_relaxed);
}

bool vm_task_waits_for_host(const vm_task *task) { return task != NULL && task->waits_for_host; }

static void adopt_callers(vm_task *task, check_launch *launch) {
  for (size_t i = 0; i < launch->site_count; i++) {
    const check_site *site = launch->sites[i];
    if (!site->reaches_global || check_map_find(&task->callers, site->number) != NULL) continue;
    check_caller *caller =
        check_needed(launch, check_map_open(&task->callers, site->number, sizeof *caller));
    if (caller == NULL) return;
    *caller = check_caller_at(launch, (check_stamp)i << CHECK_SITE_SHIFT);
    task->kernel = caller->kernel;
  }
}

void check_task_adopt(vm_task *task, check_grid *grid) {
  if (grid->threads == NULL) return;
  check_history *history = enter(task);
  pthread_mutex_lock(&grid->checker->lock);
  for (check_launch *launch = grid->threads; launch != NULL; launch = launch->next) {
    adopt_callers(task, launch);
    task->has_system_fence |= launch->has_system_fence;
  }
  pthread_mutex_unlock(&grid->checker->lock);
  const check_footprint earlier =
      task->footprint; // Of its other launches, and nearly always empty.
  if (earlier.layers == NULL) {
    task->footprint = grid->threads->footprint;
    grid->threads->footprint = earlier;
  } else {
    (void)check_footprint_merge(&task->footprint, &grid->threads->footprint);
  }
  leave(history);
}

void vm_task_end(vm_task *task) {
  check_history *history = enter(task);
  if (history == NULL) return;
  if (task->hears_host) check_clock_join(&history->clocks, &task->clock, history->host_clock);
  history->clocks.failed |= task->footprint.failed;
  if (history->checker != NULL && task->footprint.layers != NULL) {
    check_guard_footprint(task);
    check_history_add(task);
  }
  if (task->what != NULL) check_guard_end_task(history);
  check_footprint_free(&task->footprint);
  task->is_tip = task->chain != 0;
  check_clock_assign(&history->clocks, &task->host_clock, NULL);
  DL_DELETE(history->unfinished, task);
  leave(history);
}

void vm_task_waited(vm_task *task) {
  check_history *history = enter(task);
  if (history == NULL) return;
  check_learn_task(&history->host_clock, task, true);
  check_guard_lift(history, false);
  check_history_sweep(history, false);
  leave(history);
}
