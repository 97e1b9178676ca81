// Catches the host at pinned and managed memory that a task has used, before it has waited for that
// task. The pages are protected, and each access that faults is judged by its bytes.
#ifndef VM_OBSERVE_CHECK_GUARD_H
#define VM_OBSERVE_CHECK_GUARD_H

#include "vm/observe/check/history.h"

// These need the history's lock.
void check_guard_begin_task(check_history *history);
void check_guard_end_task(check_history *history);
void check_guard_footprint(vm_task *task);
void check_guard_signal(vm_task *task, uint64_t address);
void check_guard_lift(check_history *history, bool all); // Where the host has waited.

// For memory that is being freed.
void check_guard_forget(vm_checker *checker, uint64_t address, uint64_t size);

#endif
