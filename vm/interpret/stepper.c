// The steps around each instruction of a stepped launch, and where its threads stand.
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "vm/interpret/events.h"
#include "vm/interpret/registers.h"
#include "vm/ir/linked.h"

static void aim(vm_probe *probe, vm_bundle *bundle, vm_frame *frame, const vm_op *op) {
  const vm_ir_function *ir = frame->code->ir;
  const ptx_function *function = ir->function;
  uint32_t index = op->instruction != NULL ? (uint32_t)(op->instruction - function->instructions)
                                           : function->instruction_count - 1;
  *probe = (vm_probe){.module = ir->module,
                      .function = function,
                      .instruction = &function->instructions[index],
                      .block = bundle->block,
                      .serial = ir->first_serial + index,
                      .depth = frame->depth,
                      .first_thread = bundle->first_warp * VM_WARP_LANES,
                      .bundle = bundle,
                      .frame = frame};
}

static __attribute__((noinline)) const vm_op *tell(vm_bundle *bundle, const vm_op *op,
                                                   vm_stepper *stepper) {
  vm_mask sides[2];
  vm_step_event event = {
      .side = op->variant, .reached = bundle->active.lanes, .lanes = bundle->active.lanes};
  if (op->source_count > 0) {
    vm_split_active(bundle, op->sources[0], sides);
    event.lanes = sides[!op->instruction->guard_negated].lanes;
  }
  aim(&event.at, bundle, bundle->frame, op);
  if (stepper->step(stepper, &event)) return op + 1;
  return vm_raise(bundle, op, vm_first_lane(&bundle->active), VM_FAULT_CANCELLED, "cancelled");
}

const vm_op *vm_step_step(vm_bundle *bundle, const vm_op *op) {
  vm_stepper *stepper = bundle->observers->stepper;
  if (++stepper->moment >= stepper->alarm || (stepper->armed[op->detail] & op->variant) != 0)
    return tell(bundle, op, stepper);
  return op + 1;
}

void vm_report_fault(vm_bundle *bundle, const vm_op *op, uint32_t lane, const vm_fault *fault) {
  vm_stepper *stepper = bundle->observers != NULL ? bundle->observers->stepper : NULL;
  if (stepper == NULL || stepper->fault == NULL || fault->kind == VM_FAULT_CANCELLED ||
      bundle->frame->code->ir->function->instruction_count == 0)
    return;
  const vm_mask blamed = vm_lane_mask(lane);
  vm_step_event event = {.side = VM_BEFORE, .reached = blamed.lanes, .lanes = blamed.lanes};
  aim(&event.at, bundle, bundle->frame, op);
  stepper->fault(stepper, &event, fault);
}

// What the last block left behind would differ in a launch that was taken up again.
void vm_scrub_block(const vm_grid *grid, vm_block *block) {
  const vm_code *code = grid->image->entry;
  bool is_whole = (grid->image->ir->lowering & VM_LOWER_WHOLE) != 0;
  memset(block->shared, 0, grid->shared_bytes);
  for (uint32_t i = 0; i < grid->bundle_count; i++) {
    vm_bundle *bundle = block->bundles[i];
    if (bundle->local != NULL)
      memset(bundle->local, 0, (size_t)bundle->local_bytes / VM_LOCAL_PIECE * bundle->local_pitch);
    for (uint32_t r = 0; is_whole && r < code->ir->function->register_count; r++) {
      if (code->ir->lifetimes[2 * r].is_used)
        vm_set_form(vm_register_in(bundle, bundle->root, code->rows[2 * r]), (vm_form){0});
    }
  }
}

ptxvm_status vm_stepped_functions(vm_kernel *kernel, vm_stepped_function **list, uint32_t *count) {
  vm_ir *ir = NULL;
  TRY(vm_kernel_ir(kernel, VM_LOWER_PLAIN, &ir));
  *count = ir->reached_count;
  *list = mem_calloc(*count, sizeof **list);
  if (*list == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t i = 0; i < ir->function_count; i++) {
    const vm_ir_function *each = ir->functions[i];
    if (each != NULL)
      (*list)[each->number] =
          (vm_stepped_function){each->module, each->function, each->first_serial};
  }
  return PTXVM_OK;
}

vm_memory *vm_kernel_memory(const vm_kernel *kernel) { return kernel->program->options.memory; }

vm_resumption vm_resumption_at(const vm_block *block) {
  const vm_worker *worker = block->bundles[0]->worker;
  const uint32_t *size = worker->grid->clusters;
  const uint32_t *index = block->cluster->index;
  return (vm_resumption){index[0] + size[0] * (index[1] + (uint64_t)size[1] * index[2]),
                         worker->ticks, worker->grid->id};
}

void vm_excuse_pause(const vm_step_event *event, uint64_t nanoseconds) {
  vm_grid *grid = event->at.bundle->worker->grid;
  if (grid->deadline_ns != 0) grid->deadline_ns += nanoseconds;
}

// ---- Threads ----

// Where a path that is free to go on will next be seen.
static const vm_op *next_step(const vm_op *op) {
  for (;;) {
    if (op->kind == VM_OP_JUMP || op->kind == VM_OP_LOOP) {
      op = op->targets[0];
    } else if (op->kind == VM_OP_OBSERVE || (op->kind == VM_OP_STEP && op->variant == VM_AFTER)) {
      op++;
    } else {
      return op;
    }
  }
}

static uint32_t lanes_in_state(const vm_bundle *bundle, uint32_t warp, vm_path_state state) {
  uint32_t lanes = 0;
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->state == state) lanes |= path->mask.lanes[warp];
  }
  return lanes;
}

static vm_thread_status status_of(const vm_bundle *bundle, const vm_path *path, uint32_t lane) {
  uint32_t warp = lane / VM_WARP_LANES;
  uint32_t absent = bundle->live.lanes[warp] & ~lanes_in_state(bundle, warp, path->state);
  switch (path->state) {
  case VM_READY:
    return (vm_thread_status){
        path->op == bundle->root->code->ops + 1 ? VM_THREAD_UNSTARTED : VM_THREAD_READY, 0, 0, 0};
  case VM_MEETING_WARP: {
    uint32_t members = (uint32_t)vm_get_in(bundle, path->frame, path->op->sources[0], lane);
    uint32_t elsewhere = bundle->live.lanes[warp] & ~path->mask.lanes[warp];
    return (vm_thread_status){VM_THREAD_AWAITS_LANES, .missing_lanes = members & elsewhere};
  }
  case VM_MEETING_BARRIER:
  case VM_AT_BARRIER: {
    uint32_t id = (uint32_t)vm_get_in(bundle, path->frame, path->op->sources[0], lane);
    const vm_barrier *barrier = &bundle->block->barriers[id % VM_BARRIERS];
    uint32_t late = bundle->block->live_warps & ~barrier->waiting;
    return (vm_thread_status){VM_THREAD_AWAITS_BARRIER, id, absent, absent != 0 ? 0 : late};
  }
  case VM_AT_CLUSTER_BARRIER: return (vm_thread_status){VM_THREAD_AWAITS_CLUSTER, 0, 0, 0};
  default: return (vm_thread_status){VM_THREAD_LOOPING, 0, 0, 0};
  }
}

vm_thread_status vm_probe_thread(const vm_step_event *now, const vm_block *block, uint32_t thread,
                                 vm_probe *probe) {
  vm_bundle *bundle = block->bundles[thread / VM_BUNDLE_LANES];
  uint32_t lane = thread % VM_BUNDLE_LANES;
  if (!vm_has_lane(bundle->live.lanes, lane)) return (vm_thread_status){VM_THREAD_EXITED, 0, 0, 0};
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (!vm_has_lane(path->mask.lanes, lane)) continue;
    if (path->frame->code->ir->function->instruction_count == 0) break;
    aim(probe, bundle, path->frame, path->state <= VM_ASLEEP ? next_step(path->op) : path->op);
    return status_of(bundle, path, lane);
  }
  *probe = now->at;
  return (vm_thread_status){bundle == now->at.bundle ? VM_THREAD_RUNNING : VM_THREAD_EXITED, 0, 0,
                            0};
}

bool vm_probe_caller(vm_probe *probe) {
  if (probe->depth == 0) return false;
  aim(probe, probe->bundle, probe->frame->caller, probe->frame->call);
  return true;
}
