// The footprints of the tasks that have ended, for as long as something may be unordered with them.
//
// Each page has a list of layers. A flag that a task sets is a layer too, with CHECK_SIGNAL, and is
// added at once. Whoever then polls it follows what the task followed, and the task itself if the
// signal releases to that poller: CHECK_STRONG for a kernel, and CHECK_SYSTEM for the host.
#ifndef VM_OBSERVE_CHECK_HISTORY_H
#define VM_OBSERVE_CHECK_HISTORY_H

#include "vm/observe/check/state.h"

// Tasks that each follow the one before make a chain, and a clock has a time for each chain.
struct vm_task {
  struct check_history *history;
  uint32_t users;
  uint32_t time;
  uint64_t chain; // 0 until it has one.
  uint64_t serial;
  check_clock *clock;      // All that it follows.
  check_clock *host_clock; // As it was at the task's creation; NULL once the task has ended.
  bool is_tip;             // No task has continued its chain.
  bool has_system_fence;
  bool is_small_write; // A copy or fill of one word, which a kernel may be polling.
  bool frees;
  atomic_bool hears_host;
  atomic_bool waits_for_host;
  const char *what;
  const char *kernel; // Or NULL.
  int64_t stream;
  check_footprint footprint;
  check_map callers;           // By the number of a site.
  struct vm_task *prev, *next; // Among those that have not ended.
};

// Pages that the host faults on, since a task that it has not waited for has used them.
typedef struct check_guard {
  vm_task *task;
  uint64_t start;
  uint64_t end;
  bool allows_reads;
  bool is_direct; // The machine has no other way to these pages, so they open while any task runs.
} check_guard;

typedef struct check_history {
  pthread_mutex_t lock;
  vm_checker *checker; // NULL once that is gone.
  size_t users;        // The checker and the tasks.
  check_clock_pool clocks;
  check_clock *host_clock;
  uint64_t last_serial;
  vm_task *unfinished; // Oldest first.
  check_map pages;
  size_t layer_count;
  size_t swept_count; // How many the last sweep left.
  check_map unsaved;  // The pages that have writes without their values.
  vm_task *latest_writer;
  check_guard *guards;
  size_t guard_count;
  size_t guard_capacity;
  uint32_t running; // Tasks.
  uint32_t steps_left;
} check_history;

check_history *check_history_create(vm_checker *checker);
void check_history_close(check_history *history); // NULL is allowed.

// Takes over a launch's footprint.
void check_task_adopt(vm_task *task, check_grid *grid);

// `releases` has CHECK_STRONG and CHECK_SYSTEM, or not.
void check_task_signal(vm_task *task, uint64_t address, uint32_t size, unsigned releases,
                       bool reaches_host);

// The rest need the history's lock.

static inline bool check_knows_task(const check_clock *clock, const vm_task *task) {
  return task->time <= check_clock_time(clock, task->chain);
}

// Adds all that the task follows to a clock, and perhaps the task itself.
void check_learn_task(check_clock **clock, const vm_task *task, bool with_itself);

void check_task_release(vm_task *task);

// These are in conflicts.c.

check_layer *check_history_layers(const check_history *history, uint64_t page);

// Before a task runs: saves what unordered tasks have written, in case it writes the same.
void check_history_prepare(vm_task *task);
void check_history_add(vm_task *task);
void check_history_add_signal(vm_task *task, uint64_t address, uint32_t size, unsigned releases);

// Drops what can no longer race, if enough has come since last time; or with `all`, everything.
void check_history_sweep(check_history *history, bool all);

// Describes a layer's use of a line. The checker is locked too.
check_caller check_describe_layer(const check_layer *layer, unsigned line);

#endif
