// Ends a launch early, and says why and where. The first fault of a launch is the one reported.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "vm/interpret/state.h"

static void append(vm_fault *fault, const char *format, ...) PRINTF_LIKE(2, 3);

static void append(vm_fault *fault, const char *format, ...) {
  size_t length = strlen(fault->message);
  va_list arguments;
  va_start(arguments, format);
  text_vformat(fault->message + length, sizeof fault->message - length, format, arguments);
  va_end(arguments);
}

static void append_position(vm_fault *fault, const vm_code *code,
                            const ptx_instruction *instruction) {
  const ptx_module *module = code->ir->module;
  fault->line = instruction->line;
  append(fault, ", at line %u of %.200s (%s)", instruction->line, module->name,
         instruction->modifiers->text);
  const ptx_location *source = &module->locations[instruction->location];
  const char *file = instruction->location != 0 ? ptx_file_name(module, source->file) : NULL;
  if (file != NULL) append(fault, ", from %.200s:%u", file, source->line);
}

static void record(vm_worker *worker, vm_bundle *bundle, const vm_op *op, uint32_t lane,
                   vm_fault *fault) {
  vm_grid *grid = worker->grid;
  append(fault, " in kernel '%.400s'", grid->image->entry->ir->function->name);
  if (bundle != NULL) {
    for (unsigned axis = 0; axis < 3; axis++) {
      fault->block[axis] = bundle->block->index[axis];
      fault->thread[axis] = bundle->geometry->tids[axis][lane];
    }
    append(fault, ", block (%u,%u,%u), thread (%u,%u,%u)", fault->block[0], fault->block[1],
           fault->block[2], fault->thread[0], fault->thread[1], fault->thread[2]);
    if (op != NULL && op->instruction != NULL)
      append_position(fault, bundle->frame->code, op->instruction);
    if (op != NULL && !worker->stopped) vm_report_fault(bundle, op, lane, fault);
  }
  worker->stopped = true;
  pthread_mutex_lock(&grid->lock);
  if (!atomic_exchange(&grid->stopped, true)) *grid->fault = *fault;
  pthread_mutex_unlock(&grid->lock);
}

const vm_op *vm_raise(vm_bundle *bundle, const vm_op *op, uint32_t lane, vm_fault_kind kind,
                      const char *format, ...) {
  vm_fault fault = {.kind = kind};
  va_list arguments;
  va_start(arguments, format);
  text_vformat(fault.message, sizeof fault.message, format, arguments);
  va_end(arguments);
  record(bundle->worker, bundle, op, lane, &fault);
  return NULL;
}

void vm_raise_access(vm_bundle *bundle, const vm_op *op, uint32_t lane, vm_fault_kind kind,
                     uint64_t address, const char *cause) {
  vm_fault fault = {.kind = kind, .address = address};
  append(&fault, "%s", cause);
  record(bundle->worker, bundle, op, lane, &fault);
}

void vm_raise_out_of_memory(vm_worker *worker) {
  vm_fault fault = {.kind = VM_FAULT_OUT_OF_MEMORY, .message = "out of host memory"};
  record(worker, NULL, NULL, 0, &fault);
}

static const char *what_is_awaited(vm_path_state state) {
  switch (state) {
  case VM_MEETING_WARP: return "lanes of a member mask that never arrive";
  case VM_MEETING_WARPGROUP: return "the rest of their warpgroup, which never comes to this wgmma";
  case VM_MEETING_BARRIER:
  case VM_AT_BARRIER: return "a barrier that can never complete";
  case VM_AT_CLUSTER_BARRIER: return "a cluster barrier that can never complete";
  default: return "an mbarrier that nothing completes";
  }
}

// The likeliest cause comes first: a wait that holds up the others.
static int blame_order(vm_path_state state) { return state <= VM_ASLEEP ? 0 : (int)state; }

void vm_raise_deadlock(vm_worker *worker, vm_cluster *cluster) {
  const vm_grid *grid = worker->grid;
  vm_bundle *culprit = NULL;
  const vm_path *stuck = NULL;
  for (uint32_t i = 0; i < grid->cluster_blocks * grid->bundle_count; i++) {
    vm_bundle *bundle = cluster->blocks[i / grid->bundle_count].bundles[i % grid->bundle_count];
    for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
      if (stuck != NULL && blame_order(path->state) >= blame_order(stuck->state)) continue;
      culprit = bundle;
      stuck = path;
    }
  }
  if (stuck == NULL) return;
  culprit->frame = stuck->frame;
  vm_raise(culprit, stuck->op, vm_first_lane(&stuck->mask), VM_FAULT_DEADLOCK,
           "deadlock: threads wait for %s", what_is_awaited(stuck->state));
}

bool vm_may_continue(vm_worker *worker, vm_bundle *bundle, const vm_op *op) {
  const vm_grid *grid = worker->grid;
  const atomic_bool *cancel = grid->launch->cancel;
  bool is_cancelled = cancel != NULL && atomic_load_explicit(cancel, memory_order_relaxed);
  if (atomic_load_explicit(&grid->stopped, memory_order_relaxed)) {
    worker->stopped = true;
  } else if (is_cancelled || (grid->deadline_ns != 0 && clock_now_ns() > grid->deadline_ns)) {
    vm_fault fault = {.kind = is_cancelled ? VM_FAULT_CANCELLED : VM_FAULT_TIMEOUT};
    if (is_cancelled) append(&fault, "cancelled");
    if (!is_cancelled)
      append(&fault, "timeout after %g s (PTXVM_TIMEOUT)", grid->launch->timeout_seconds);
    record(worker, bundle, op, bundle != NULL ? vm_first_lane(&bundle->active) : 0, &fault);
  }
  return !worker->stopped;
}
