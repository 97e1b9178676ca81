// The order that a program asks for among its launches, copies and fills, and between those and the
// host. Their footprints are judged by that order, however the run happened to go. Thread-safe.
//
// The host is one timeline: what any of its threads has waited for, all may know.
#ifndef VM_OBSERVE_CHECK_TASKS_H
#define VM_OBSERVE_CHECK_TASKS_H

#include "vm/observe/observer.h"

typedef struct vm_checker vm_checker;

// A piece of work, or only a point in the order. It may outlive its checker, and then does nothing.
// In all of these a task may be NULL.
typedef struct vm_task vm_task;

// It follows all that the host has waited for. The caller holds the one reference.
vm_task *vm_task_create(vm_checker *checker);
void vm_task_assign(vm_task **place, vm_task *task);

// `earlier` has ended.
void vm_task_follow(vm_task *task, vm_task *earlier);

// Makes `*all` a point after `ended`, and after all that it followed before.
void vm_task_gather(vm_task **all, vm_task *ended);

// `what` is a constant such as "a copy". A stream of 0 means a graph, and -1 the default stream.
void vm_task_begin(vm_task *task, const char *what, int64_t stream);

typedef enum vm_task_use {
  VM_TASK_READS,
  VM_TASK_WRITES,
  VM_TASK_FREES,
  VM_TASK_POLLS,
  VM_TASK_SIGNALS,
} vm_task_use;

// What a task does, unless it is a launch.
void vm_task_use_bytes(vm_task *task, uint64_t address, uint64_t size, vm_task_use use);

// It reads bytes that go into its results, so unwritten ones are a finding against `call`.
void vm_task_note_input(vm_task *task, const char *call, uint64_t address, uint64_t size);

// Says that it polls what the host may write, and so may learn all that the host knows.
void vm_task_hear_host(vm_task *task, bool is_waiting);
bool vm_task_waits_for_host(const vm_task *task);

// Judges it, if it began. Call this for every task, once all that it follows have ended.
void vm_task_end(vm_task *task);

// The host has waited for a task, which has ended or is a callback that has begun.
void vm_task_waited(vm_task *task);

#endif
