// Steps that call, return and exit, and the frames and stacks that they use.
#include <inttypes.h>
#include <string.h>

#include "base/mem.h"
#include "vm/device/windows.h"
#include "vm/interpret/events.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"

vm_frame *vm_take_frame(vm_worker *worker, const vm_code *code) {
  vm_frame *frame = worker->spare_frames[code->ir->number];
  if (frame != NULL) {
    worker->spare_frames[code->ir->number] = frame->next_spare;
    return frame;
  }
  size_t size = sizeof *frame + code->frame_bytes;
  frame = mem_aligned_alloc(_Alignof(vm_frame), size);
  if (frame == NULL) {
    vm_raise_out_of_memory(worker);
    return NULL;
  }
  memset(frame, 0, size);
  frame->code = code;
  frame->next_made = worker->made_frames;
  worker->made_frames = frame;
  return frame;
}

static void leave_frame(vm_bundle *bundle, vm_frame *frame) {
  vm_mask_remove(&frame->inside, &bundle->active);
  if (frame->inside.warps != 0) return;
  vm_frame **spares = &bundle->worker->spare_frames[frame->code->ir->number];
  frame->next_spare = *spares;
  *spares = frame;
}

bool vm_reserve_local(vm_bundle *bundle, uint32_t bytes) {
  if (bytes <= bundle->local_bytes) return true;
  size_t old_pieces = bundle->local_bytes / VM_LOCAL_PIECE;
  size_t pieces = max_u64(ceil_div(bytes, VM_LOCAL_PIECE), old_pieces + old_pieces / 2);
  char *local = mem_realloc(bundle->local, pieces * bundle->local_pitch);
  if (local == NULL) {
    vm_raise_out_of_memory(bundle->worker);
    return false;
  }
  memset(local + old_pieces * bundle->local_pitch, 0, (pieces - old_pieces) * bundle->local_pitch);
  bundle->local = local;
  bundle->local_bytes = (uint32_t)(pieces * VM_LOCAL_PIECE);
  return true;
}

static bool grow_stack(vm_bundle *bundle, const vm_op *op, uint32_t lane, uint64_t end,
                       uint32_t depth) {
  if (depth > VM_MAX_CALL_DEPTH ||
      end + (uint64_t)depth * VM_CALL_BYTES > bundle->worker->grid->stack_limit) {
    vm_raise(bundle, op, lane, VM_FAULT_STACK_OVERFLOW,
             "stack overflow, %u calls deep with %" PRIu64 " bytes of local memory", depth, end);
    return false;
  }
  return vm_reserve_local(bundle, (uint32_t)end);
}

// Copies a register of the running frame to another frame. Other lanes there stay only with `keep`.
static void pass(vm_bundle *bundle, const vm_mask *mask, vm_ref from, vm_frame *frame, vm_ref to,
                 bool keep) {
  const vm_register *source = vm_register_at(bundle, from);
  vm_register *target = vm_register_in(bundle, frame, to);
  bool is_alike = vm_is_wide(from) == vm_is_wide(to);
  if (is_alike && source->shape == VM_VARYING) {
    uint32_t step = 0;
    bundle->rows->blend[vm_is_wide(to)](vm_open(bundle, target, to, keep),
                                        vm_read(bundle, from, &step), mask);
  } else if (is_alike && !keep) {
    vm_set_form(target, source->form);
  } else {
    VM_FOR_EACH_LANE(lane, mask) { vm_put_in(bundle, frame, to, lane, vm_get(bundle, from, lane)); }
  }
}

static const vm_code *code_at(const vm_image *image, uint64_t address) {
  uint64_t index = (address - VM_FUNCTION_WINDOW) / VM_FUNCTION_SPACING;
  if (address % VM_FUNCTION_SPACING != 0 || index >= image->ir->function_count) return NULL;
  return image->codes[index] != image->entry ? image->codes[index] : NULL;
}

static bool enter(vm_bundle *bundle, const vm_op *op, const vm_mask *mask, uint64_t address) {
  const vm_code *code = code_at(bundle->worker->grid->image, address);
  if (code == NULL) {
    vm_raise(bundle, op, vm_first_lane(mask), VM_FAULT_INVALID_PC,
             "call to 0x%" PRIx64 ", which is not a function", address);
    return false;
  }
  vm_frame *caller = bundle->frame;
  uint64_t start = round_up(caller->local_end, code->ir->local_alignment);
  uint64_t end = start + code->ir->local_bytes;
  if (!grow_stack(bundle, op, vm_first_lane(mask), end, caller->depth + 1)) return false;
  vm_frame *frame = vm_take_frame(bundle->worker, code);
  if (frame == NULL) return false;

  frame->caller = caller;
  frame->call = op;
  frame->inside = *mask;
  frame->depth = caller->depth + 1;
  frame->local_start = (uint32_t)start;
  frame->local_end = (uint32_t)end;
  const vm_op *entry = code->ops;
  for (uint32_t i = 0; i < entry->result_count && i + 1 < op->source_count; i++) {
    pass(bundle, mask, op->sources[i + 1], frame, entry->results[i], false);
  }
  vm_park(bundle, mask, frame, entry + 1, VM_READY);
  return true;
}

const vm_op *vm_step_call(vm_bundle *bundle, const vm_op *op) {
  if (--bundle->pace.fuel == 0) {
    bundle->pace.fuel = VM_FUEL;
    bundle->pace.patience += VM_FUEL;
    if (!vm_may_continue(bundle->worker, bundle, op)) return NULL;
  }
  vm_mask rest = bundle->active;
  uint32_t divergent = 0;
  while (rest.warps != 0) {
    vm_mask alike;
    uint64_t address = vm_take_alike(bundle, op->sources[0], &rest, &alike);
    if (!enter(bundle, op, &alike, address)) return NULL;
    divergent |= alike.warps & rest.warps;
  }
  if ((op->sources[0] & VM_REF_CONSTANT) == 0) vm_report_scatter(bundle, op, divergent);
  return NULL;
}

const vm_op *vm_step_return_to_caller(vm_bundle *bundle, const vm_op *op) {
  vm_frame *frame = bundle->frame;
  const vm_op *call = frame->call;
  bool keep = bundle->path_count != 0;
  for (uint32_t i = 0; i < op->source_count && i < call->result_count; i++) {
    pass(bundle, &bundle->active, op->sources[i], frame->caller, call->results[i], keep);
  }
  leave_frame(bundle, frame);
  return vm_park(bundle, &bundle->active, frame->caller, call + 1, VM_READY);
}

const vm_op *vm_step_exit(vm_bundle *bundle, const vm_op *op) {
  vm_report_sync(bundle, op, &bundle->active, (vm_sync_event){.kind = VM_SYNC_EXIT});
  for (vm_frame *frame = bundle->frame; frame != bundle->root; frame = frame->caller) {
    leave_frame(bundle, frame);
  }
  if (bundle->path_count == 0) {
    bundle->live = (vm_mask){0};
  } else {
    vm_mask_remove(&bundle->live, &bundle->active);
    bundle->is_unsettled = true;
  }
  vm_note_exits(bundle);
  return NULL;
}

const vm_op *vm_step_frame(vm_bundle *bundle, const vm_op *op) {
  vm_enter_frame(bundle, bundle->frame, op);
  return op + 1;
}

// Each thread has its own top of stack. The frame ends above the highest that any has reached.
const vm_op *vm_step_alloca(vm_bundle *bundle, const vm_op *op) {
  vm_frame *frame = bundle->frame;
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    uint64_t start = round_up((uint32_t)vm_get(bundle, op->sources[1], lane), op->detail);
    uint64_t end =
        min_u64(start, UINT32_MAX) + min_u64(vm_get(bundle, op->sources[0], lane), UINT32_MAX);
    if (!grow_stack(bundle, op, lane, end, frame->depth)) return NULL;
    frame->local_end = (uint32_t)max_u64(frame->local_end, end);
    vm_put(bundle, op->results[0], lane, start);
    vm_put(bundle, op->results[1], lane, end);
  }
  return op + 1;
}
