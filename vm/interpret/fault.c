// Ends a launch early, and says why and where. The first fault of a launch is the one reported.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "loader/image/demangle.h"
#include "ptx/place.h"
#include "vm/interpret/state.h"

static void append(vm_fault *fault, const char *format, ...) PRINTF_LIKE(2, 3);

static void append(vm_fault *fault, const char *format, ...) {
  size_t length = strlen(fault->message);
  va_list arguments;
  va_start(arguments, format);
  text_vformat(fault->message + length, sizeof fault->message - length, format, arguments);
  va_end(arguments);
}

static const vm_inlined *inlined_of(const vm_code *code, const vm_op *op) {
  const uint32_t position = (uint32_t)(op - code->ops);
  uint32_t index = 0;
  while (index + 1 < code->ir->op_count && code->starts[index + 1] <= position) index++;
  return code->ir->ops[index].inlined;
}

// Not so for the moves that pass a copy its arguments, if the call was in a copy too.
static bool holds(const ptx_function *function, const ptx_instruction *instruction) {
  return (uintptr_t)instruction - (uintptr_t)function->instructions <
         function->instruction_count * sizeof *instruction;
}

// In a function of the toolkit's, or one with no lines, the call that led there says more.
static ptx_place users_place(const vm_frame *frame, const vm_op *op) {
  ptx_place innermost = {0};
  for (; frame != NULL && op != NULL && op->instruction != NULL;
       op = frame->call, frame = frame->caller) {
    const vm_ir_function *ir = frame->code->ir;
    const ptx_instruction *instruction = op->instruction;
    for (const vm_inlined *copy = inlined_of(frame->code, op);; copy = copy->outer) {
      const ptx_function *function = copy != NULL ? copy->callee : ir->function;
      const ptx_place place = holds(function, instruction)
                                  ? ptx_source_place(ir->module, function, instruction)
                                  : (ptx_place){0};
      if (place.file != NULL && !ptx_file_is_toolkits(place.file)) return place;
      if (innermost.file == NULL) innermost = place;
      if (copy == NULL) break;
      instruction = copy->call;
    }
  }
  return innermost;
}

static void append_position(vm_fault *fault, const vm_frame *frame, const vm_op *op) {
  const ptx_place source = users_place(frame, op);
  const char *text = op->instruction->modifiers->text;
  fault->line = op->instruction->line;
  if (source.file == NULL)
    append(fault, ", at line %u of %.200s (%s)", fault->line, frame->code->ir->module->name, text);
  else if (ptx_is_file_name(source.file))
    append(fault, ", at line %u of %.200s (%s)", source.line, source.file, text);
  else
    append(fault, ", at %.200s:%u, PTX line %u (%s)", source.file, source.line, fault->line, text);
}

static void append_kernel(vm_fault *fault, const char *symbol) {
  char name[IMAGE_DEMANGLED_SIZE];
  append(fault, " in kernel '%.400s'", image_demangle_into(symbol, name) ? name : symbol);
}

static void record(vm_worker *worker, vm_bundle *bundle, const vm_op *op, uint32_t lane,
                   vm_fault *fault) {
  vm_grid *grid = worker->grid;
  append_kernel(fault, grid->image->entry->ir->function->name);
  if (bundle != NULL) {
    for (unsigned axis = 0; axis < 3; axis++) {
      fault->block[axis] = bundle->block->index[axis];
      fault->thread[axis] = bundle->geometry->tids[axis][lane];
    }
    append(fault, ", block (%u,%u,%u), thread (%u,%u,%u)", fault->block[0], fault->block[1],
           fault->block[2], fault->thread[0], fault->thread[1], fault->thread[2]);
    if (op != NULL && op->instruction != NULL) append_position(fault, bundle->frame, op);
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

// The path that is most to blame, or NULL if all have ended. Its frame becomes its bundle's.
static const vm_path *find_culprit(const vm_grid *grid, vm_cluster *cluster, vm_bundle **culprit) {
  const vm_path *stuck = NULL;
  for (uint32_t i = 0; i < grid->cluster_blocks * grid->bundle_count; i++) {
    vm_bundle *bundle = cluster->blocks[i / grid->bundle_count].bundles[i % grid->bundle_count];
    for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
      if (stuck != NULL && blame_order(path->state) >= blame_order(stuck->state)) continue;
      *culprit = bundle;
      stuck = path;
    }
  }
  if (stuck != NULL) (*culprit)->frame = stuck->frame;
  return stuck;
}

void vm_raise_deadlock(vm_worker *worker, vm_cluster *cluster) {
  vm_bundle *culprit = NULL;
  const vm_path *stuck = find_culprit(worker->grid, cluster, &culprit);
  if (stuck == NULL) return;
  vm_raise(culprit, stuck->op, vm_first_lane(&stuck->mask), VM_FAULT_DEADLOCK,
           "deadlock: threads wait for %s", what_is_awaited(stuck->state));
}

// Whether the launch must end for a reason that no worker has yet recorded.
static bool must_stop(vm_worker *worker, vm_fault *fault) {
  const vm_grid *grid = worker->grid;
  const atomic_bool *cancel = grid->launch->cancel;
  bool is_cancelled = cancel != NULL && atomic_load_explicit(cancel, memory_order_relaxed);
  if (atomic_load_explicit(&grid->stopped, memory_order_relaxed)) {
    worker->stopped = true;
    return false;
  }
  if (!is_cancelled && (grid->deadline_ns == 0 || clock_now_ns() <= grid->deadline_ns))
    return false;
  *fault = (vm_fault){.kind = is_cancelled ? VM_FAULT_CANCELLED : VM_FAULT_TIMEOUT};
  if (is_cancelled) append(fault, "cancelled");
  if (!is_cancelled)
    append(fault, "timeout after %g s (PTXVM_TIMEOUT)", grid->launch->timeout_seconds);
  return true;
}

bool vm_may_continue(vm_worker *worker, vm_bundle *bundle, const vm_op *op) {
  vm_fault fault;
  if (must_stop(worker, &fault))
    record(worker, bundle, op, bundle != NULL ? vm_first_lane(&bundle->active) : 0, &fault);
  return !worker->stopped;
}

bool vm_cluster_may_continue(vm_worker *worker, vm_cluster *cluster) {
  vm_fault fault;
  if (!must_stop(worker, &fault)) return !worker->stopped;
  vm_bundle *culprit = NULL;
  const vm_path *path = cluster != NULL ? find_culprit(worker->grid, cluster, &culprit) : NULL;
  worker->stopped = true; // No bundle is running, so the observers are told of no instruction.
  record(worker, culprit, path != NULL ? path->op : NULL,
         path != NULL ? vm_first_lane(&path->mask) : 0, &fault);
  return false;
}
