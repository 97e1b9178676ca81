// The scheduler within a bundle. Lanes that part ways become separate paths. The deepest and then
// earliest ready path runs, and paths that reach one place merge; one that seems to be waiting for
// another thread gives way, so that every thread makes progress.
#ifndef VM_INTERPRET_PATHS_H
#define VM_INTERPRET_PATHS_H

#include "vm/interpret/state.h"

void vm_set_active(vm_bundle *bundle, const vm_mask *mask);

// Makes the frame the running one. Its paths may be in different copies of functions, so its local
// memory ends where it does for `op`.
static inline void vm_enter_frame(vm_bundle *bundle, vm_frame *frame, const vm_op *op) {
  const vm_ir_function *function = frame->code->ir;
  bundle->frame = frame;
  if (function->inlined_local_bytes != 0)
    frame->local_end = function->local_bytes + op->inlined_local_bytes;
}

// Sets lanes aside, merging them with any like path. Returns NULL, for a step to return.
const vm_op *vm_park(vm_bundle *bundle, const vm_mask *mask, vm_frame *frame, const vm_op *op,
                     vm_path_state state);

static inline const vm_op *vm_park_active(vm_bundle *bundle, const vm_op *op, vm_path_state state) {
  return vm_park(bundle, &bundle->active, bundle->frame, op, state);
}

// Moves those of `lanes` that are in state `from` to state `to`; to READY means past their op.
void vm_wake(vm_bundle *bundle, const vm_mask *lanes, vm_path_state from, vm_path_state to);

// Sends each side of the active lanes to that target of a BRANCH. Returns as a step does.
const vm_op *vm_branch(vm_bundle *bundle, const vm_op *op, const vm_mask sides[2]);

// Gives each path a turn, and returns once none is ready. False if none was.
bool vm_bundle_run(vm_bundle *bundle);

// At a LOOP whose fuel has run out or that has polled: why the running lanes must give way, or 0.
// It stops the worker if the launch is to end.
uint32_t vm_reason_to_pause(vm_bundle *bundle, const vm_op *op);

// Notes a poll of one of the VM_POLLS kinds, and what it saw.
static inline void vm_note_poll(vm_bundle *bundle, uint32_t kind, uint64_t address,
                                uint64_t value) {
  const uint64_t mixer = 0x9E3779B97F4A7C15;
  bundle->pace.polls = (((bundle->pace.polls + address) * mixer + value) * mixer) | 1;
  bundle->pace.poll_kinds |= kind;
}

enum { VM_FUEL = 1024 };

#endif
