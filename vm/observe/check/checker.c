// The checker's life, and a launch's: its trial, its run in order, and what it leaves to its task.
#include <stdio.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/settings.h"
#include "vm/interpret/pool.h"
#include "vm/observe/check/convergence.h"
#include "vm/observe/check/findings.h"
#include "vm/observe/check/history.h"
#include "vm/observe/check/launch.h"
#include "vm/observe/check/mbarrier.h"
#include "vm/observe/check/memory.h"
#include "vm/observe/check/traces.h"
#include "vm/observe/check/traits.h"
#include "vm/observe/check/undo.h"

// A trial keeps a copy of all that it writes.
#define MOST_TRIED_BYTES (UINT64_C(4) << 30)

static check_grid *open_grid(vm_checker *checker, const vm_launch_event *event) {
  static _Atomic uint64_t last_serial;
  pthread_mutex_lock(&checker->lock);
  while (checker->is_exclusive) pthread_cond_wait(&checker->launch_ended, &checker->lock);
  checker->running++;
  pthread_mutex_unlock(&checker->lock);
  check_grid *grid = check_allocated(checker, mem_calloc(1, sizeof *grid));
  if (grid == NULL) return NULL;
  grid->checker = checker;
  grid->event = *event;
  grid->serial = ++last_serial;
  if (check_find_traits(grid)) return grid;
  arena_free(&grid->pool);
  mem_free(grid);
  return check_allocated(checker, NULL);
}

static void close_grid(vm_checker *checker, check_grid *grid, bool was_cut_short) {
  if (grid != NULL) check_free_threads(grid);
  bool is_whole = grid != NULL && !grid->is_partial && !was_cut_short;
  pthread_mutex_lock(&checker->lock);
  checker->checked_launches += is_whole;
  checker->unchecked_launches += !is_whole;
  if (--checker->running == 0) check_free_disposed(checker);
  pthread_mutex_unlock(&checker->lock);
  if (grid != NULL) arena_free(&grid->pool);
  mem_free(grid);
}

static void note_end(check_grid *grid, const vm_fault *fault) {
  for (check_launch *launch = grid->threads; launch != NULL; launch = launch->next) {
    if (fault != NULL && fault->kind == VM_FAULT_DEADLOCK && !check_report_starved(launch)) {
      check_report_deadlock(launch);
    }
    if (launch->clocks.failed || launch->footprint.failed) check_needed(launch, NULL);
  }
  pthread_mutex_lock(&grid->checker->lock);
  grid->checker->has_faulted |= fault != NULL;
  pthread_mutex_unlock(&grid->checker->lock);
}

static bool cuts_short(const vm_fault *fault) {
  return fault != NULL &&
         (fault->kind == VM_FAULT_CANCELLED || fault->kind == VM_FAULT_TIMEOUT ||
          fault->kind == VM_FAULT_UNSUPPORTED || fault->kind == VM_FAULT_OUT_OF_MEMORY);
}

static void *begin_launch(void *user, const vm_launch_event *event) {
  return open_grid(user, event);
}

static void end_launch(void *state, const vm_fault *fault) {
  check_grid *grid = state;
  if (grid == NULL) return;
  note_end(grid, fault);
  close_grid(grid->checker, grid, cuts_short(fault));
}

static void *begin_attempt(void *user, const vm_launch_event *event) {
  check_grid *grid = user;
  const vm_launch *launch = grid->event.launch; // The attempt's own does not last.
  grid->event = *event;
  grid->event.launch = launch;
  return grid;
}

static ptxvm_status attempt(check_grid *grid, vm_kernel *kernel, vm_fault *fault) {
  vm_launch launch = *grid->event.launch;
  size_t count = 0;
  while (launch.observers[count] != NULL) count++;
  vm_observer observer = grid->checker->observer;
  observer.user = grid;
  observer.parallel = grid->is_trial;
  observer.launch_begin = begin_attempt;
  observer.launch_end = NULL;
  launch.observers[count] = &observer;
  if (grid->is_trial) launch.print = NULL; // An assert that fails will fail again.
  return vm_kernel_launch(kernel, &launch, fault);
}

static uint64_t name_key(const check_grid *grid) {
  const char *name = vm_kernel_function(grid->event.kernel)->name;
  return (uintptr_t)check_keep_string(grid->checker, name);
}

static bool begin_trial(check_grid *grid) {
  vm_checker *checker = grid->checker;
  const vm_launch *launch = grid->event.launch;
  const check_traits *traits = &grid->traits;
  if (traits->needs_order || launch->observers[0] != NULL || vm_pool_width() == 1 ||
      (launch->grid[0] == 1 && launch->grid[1] == 1 && launch->grid[2] == 1)) {
    return false;
  }
  pthread_mutex_lock(&checker->lock);
  uint64_t bytes = traits->stores_anywhere ? checker->live_bytes : 0;
  for (size_t i = 0; !traits->stores_anywhere && i < traits->target_count; i++) {
    bytes += traits->targets[i]->size;
  }
  grid->is_trial = bytes <= MOST_TRIED_BYTES &&
                   (checker->heap_blocks.count == 0 || !traits->stores_anywhere) &&
                   (checker->running == 1 || !traits->has_global_atomics) &&
                   check_map_find(&checker->failed_trials, name_key(grid)) == NULL;
  checker->is_exclusive |= grid->is_trial && traits->has_global_atomics;
  pthread_mutex_unlock(&checker->lock);
  return grid->is_trial;
}

// Returns whether the trial stands. If so, the first thread has the whole footprint.
static bool end_trial(check_grid *grid, const vm_fault *fault) {
  vm_checker *checker = grid->checker;
  bool saw_something = grid->gave_up || fault != NULL;
  if (!saw_something) saw_something = check_merge_threads(grid);
  bool stands = !saw_something || grid->is_partial || cuts_short(fault);
  if (!stands) {
    check_undo_all(grid);
    check_free_threads(grid);
    grid->is_trial = false;
  }
  pthread_mutex_lock(&checker->lock);
  if (!stands) (void)check_map_put(&checker->failed_trials, name_key(grid), checker);
  if (grid->traits.has_global_atomics) checker->is_exclusive = false;
  pthread_cond_broadcast(&checker->launch_ended);
  pthread_mutex_unlock(&checker->lock);
  return stands;
}

ptxvm_status vm_checker_launch(vm_checker *checker, vm_task *task, vm_kernel *kernel,
                               const vm_launch *launch, vm_fault *fault) {
  TRY(vm_kernel_prepare(kernel, NULL));
  check_grid *grid = open_grid(checker, &(vm_launch_event){.kernel = kernel, .launch = launch});
  if (grid == NULL) {
    close_grid(checker, NULL, true);
    return vm_kernel_launch(kernel, launch, fault);
  }
  grid->task = task;
  bool is_trial = begin_trial(grid);
  ptxvm_status status = attempt(grid, kernel, fault);
  if (is_trial && !end_trial(grid, status == PTXVM_ERROR_FAULT ? fault : NULL)) {
    status = attempt(grid, kernel, fault);
  }
  const vm_fault *end = status == PTXVM_ERROR_FAULT ? fault : NULL;
  note_end(grid, end);
  if (task != NULL) check_task_adopt(task, grid);
  close_grid(checker, grid, end != NULL ? cuts_short(end) : status != PTXVM_OK);
  return status;
}

void vm_checker_note_unchecked(vm_checker *checker) {
  pthread_mutex_lock(&checker->lock);
  checker->unchecked_launches++;
  pthread_mutex_unlock(&checker->lock);
}

void vm_checker_guard_host(vm_checker *checker) { checker->observer.guards_host = true; }

bool vm_checker_has_guardable(const vm_checker *checker) { return checker->has_guardable; }

void vm_checker_note_ignored(vm_checker *checker, const char *call, const char *failure,
                             const char *place) {
  char message[768];
  snprintf(message, sizeof message, "%s failed and the program never looked at the error: %s", call,
           failure);
  pthread_mutex_lock(&checker->lock);
  const char *task = check_keep_string(checker, place);
  const check_caller host = {.place = (uintptr_t)task,
                             .site = {"call", "", .source_file = "", .task = task}};
  check_report_callers(checker,
                       (ptxvm_finding){.kind = PTXVM_FINDING_IGNORED_ERROR, .message = message},
                       &host, NULL, NULL, 0);
  pthread_mutex_unlock(&checker->lock);
}

ptxvm_status vm_checker_create(vm_checker **checker) {
  vm_checker *made = *checker = mem_calloc(1, sizeof *made);
  if (made == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  pthread_mutex_init(&made->lock, NULL);
  pthread_cond_init(&made->launch_ended, NULL);
  made->observer =
      (vm_observer){.user = made, .launch_begin = begin_launch, .launch_end = end_launch};
  check_observe_memory(&made->observer);
  check_observe_blocks(&made->observer);
  made->history = check_history_create(made);
  const char *path = setting_text("PTXVM_SUPPRESSIONS");
  ptxvm_status status = made->history != NULL ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
  if (status == PTXVM_OK && path != NULL)
    status = check_read_suppressions(path, &made->suppressions);
  if (status == PTXVM_OK) return status;
  vm_checker_destroy(made);
  *checker = NULL;
  return status;
}

void vm_checker_destroy(vm_checker *checker) {
  if (checker == NULL) return;
  check_history_close(checker->history);
  check_free_findings(checker);
  check_free_allocations(checker);
  check_free_suppressions(&checker->suppressions);
  check_undo_free_spares(checker);
  check_map_free_values(&checker->marks);
  check_map_free(&checker->failed_trials);
  pthread_cond_destroy(&checker->launch_ended);
  pthread_mutex_destroy(&checker->lock);
  mem_free(checker);
}

const vm_observer *vm_checker_observer(vm_checker *checker) { return &checker->observer; }

ptxvm_status vm_checker_finish(vm_checker *checker) {
  pthread_mutex_lock(&checker->lock);
  if (!checker->has_faulted) check_report_leaks(checker); // After a fault, nothing can be freed.
  pthread_mutex_unlock(&checker->lock);
  return checker->status == PTXVM_ERROR_OUT_OF_MEMORY ? error_no_memory() : PTXVM_OK;
}

check_totals vm_checker_totals(vm_checker *checker) {
  pthread_mutex_lock(&checker->lock);
  check_totals totals = {checker->finding_count, checker->suppressed_count,
                         checker->checked_launches, checker->unchecked_launches};
  pthread_mutex_unlock(&checker->lock);
  return totals;
}

size_t vm_checker_count(const vm_checker *checker) { return checker->finding_count; }

const ptxvm_finding *const *vm_checker_findings(const vm_checker *checker) {
  return (const ptxvm_finding *const *)checker->findings;
}
