// Steps that branch, loop, sleep or end threads.
#include "base/clock.h"
#include "vm/interpret/events.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"
#include "vm/interpret/tier.h"

// Giving way costs convergence, so lanes do it only when their patience reaches the limit: after
// 256 iterations that poll, or 65,536 that do not. Seeing the same polls twice is enough at once.
enum { PATIENCE = 65536, POLL_COST = 256 };

// A shorter sleep only gives way.
enum { SHORTEST_SLEEP_NS = 20000, LONGEST_SLEEP_NS = 1000000 };

static inline const vm_op *go_to(vm_bundle *bundle, const vm_op *target) {
  return target < bundle->next_stop ? target : vm_park_active(bundle, target, VM_READY);
}

const vm_op *vm_step_jump(vm_bundle *bundle, const vm_op *op) {
  return go_to(bundle, op->targets[0]);
}

const vm_op *vm_step_branch(vm_bundle *bundle, const vm_op *op) {
  const vm_register *predicate = vm_register_at(bundle, op->sources[0]);
  if (predicate->shape == VM_UNIFORM) return go_to(bundle, op->targets[predicate->form.base & 1]);
  vm_mask sides[2];
  vm_split_active(bundle, op->sources[0], sides);
  return vm_branch(bundle, op, sides);
}

const vm_op *vm_branch(vm_bundle *bundle, const vm_op *op, const vm_mask sides[2]) {
  if (sides[0].warps == 0) return go_to(bundle, op->targets[1]);
  if (sides[1].warps == 0) return go_to(bundle, op->targets[0]);

  bool earlier = op->targets[1] < op->targets[0];
  const vm_op *later = op->targets[!earlier];
  vm_park(bundle, &sides[!earlier], bundle->frame, later, VM_READY);
  bundle->preserved |= later->live;
  if (later < bundle->next_stop) bundle->next_stop = later;
  vm_set_active(bundle, &sides[earlier]);
  return go_to(bundle, op->targets[earlier]);
}

static bool holds_up_own_warps(const vm_bundle *bundle) {
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->state == VM_READY && (path->mask.warps & bundle->active.warps) != 0) return true;
  }
  return false;
}

// Why the running lanes should give way now, or 0.
static uint32_t reason_to_yield(vm_bundle *bundle, const vm_op *loop) {
  vm_pace *pace = &bundle->pace;
  uint32_t kinds = pace->poll_kinds;
  bool is_spinning = false;
  if (pace->polls != 0) {
    pace->polls += (uintptr_t)loop; // What an earlier loop polled does not make this one a wait.
    is_spinning = pace->polls == pace->earlier[0] || pace->polls == pace->earlier[1];
    pace->earlier[1] = pace->earlier[0];
    pace->earlier[0] = pace->polls;
    pace->earlier_kinds = kinds;
    pace->polls = pace->poll_kinds = 0;
    pace->patience += POLL_COST;
  }
  // A loop that works may well reread a volatile bound, which is no reason to split its warps.
  bool only_reads = (kinds & (VM_POLLS_ATOMICALLY | VM_POLLS_MBARRIER)) == 0;
  if (is_spinning && only_reads && holds_up_own_warps(bundle)) is_spinning = false;
  if (!is_spinning && pace->patience < PATIENCE) return 0;
  pace->patience = 0;
  return is_spinning ? kinds : kinds | VM_BUSY;
}

uint32_t vm_reason_to_pause(vm_bundle *bundle, const vm_op *op) {
  if (bundle->pace.fuel == 0) {
    bundle->pace.fuel = VM_FUEL;
    bundle->pace.patience += VM_FUEL;
    if (!vm_may_continue(bundle->worker, bundle, op)) return 0;
  }
  return reason_to_yield(bundle, op);
}

static __attribute__((noinline)) const vm_op *pause_loop(vm_bundle *bundle, const vm_op *op) {
  vm_grid *grid = bundle->worker->grid;
  bool is_wanted =
      bundle->pace.fuel == 0 && grid->tier_state != NULL && grid->launch->tier->look_in(grid);
  uint32_t reason = vm_reason_to_pause(bundle, op);
  if (bundle->worker->stopped) return NULL;
  bundle->worker->yields |= reason;
  if (reason != 0) return vm_park_active(bundle, op->targets[0], VM_DEFERRED);
  if (!is_wanted || bundle->frame != bundle->root) return op->targets[0];
  grid->launch->tier->adopt(bundle, op);
  return NULL;
}

const vm_op *vm_step_loop(vm_bundle *bundle, const vm_op *op) {
  if (--bundle->pace.fuel == 0 || bundle->pace.polls != 0) return pause_loop(bundle, op);
  return op->targets[0];
}

const vm_op *vm_step_switch_on(vm_bundle *bundle, const vm_op *op) {
  vm_mask rest = bundle->active;
  uint32_t divergent = 0;
  while (rest.warps != 0) {
    vm_mask alike;
    uint64_t index = vm_take_alike(bundle, op->sources[0], &rest, &alike);
    if (index >= op->target_count) {
      return vm_raise(bundle, op, vm_first_lane(&alike), VM_FAULT_INVALID_PC,
                      "brx.idx has %u targets, and its index is %u", op->target_count,
                      (unsigned)index);
    }
    divergent |= alike.warps & rest.warps;
    vm_park(bundle, &alike, bundle->frame, op->targets[index], VM_READY);
  }
  vm_report_scatter(bundle, op, divergent);
  return NULL;
}

const vm_op *vm_step_sleep(vm_bundle *bundle, const vm_op *op) {
  uint64_t duration = vm_get(bundle, op->sources[0], vm_first_lane(&bundle->active));
  bundle->pace.patience += POLL_COST;
  if (bundle->observers != NULL) bundle->worker->ticks += min_u64(duration, LONGEST_SLEEP_NS);
  if (duration < SHORTEST_SLEEP_NS || bundle->observers != NULL) return op + 1;

  // A sleep between a lane's polls is part of its wait, and any other is work.
  vm_mask workers = bundle->active;
  vm_mask_remove(&workers, &bundle->pace.pollers);
  vm_mask_remove(&bundle->pace.pollers, &bundle->active);
  uint32_t kinds = bundle->pace.earlier_kinds;
  bundle->worker->has_advanced |= workers.warps != 0;
  bundle->worker->yields |= VM_SLEEPING | (kinds != 0 ? kinds : VM_BUSY);
  uint64_t wake_ns = clock_now_ns() + min_u64(duration, LONGEST_SLEEP_NS);
  bundle->paths[bundle->path_count++] =
      (vm_path){bundle->active, VM_ASLEEP, op + 1, bundle->frame, wake_ns};
  return NULL;
}

const vm_op *vm_step_trap(vm_bundle *bundle, const vm_op *op) {
  const vm_stepper *stepper = bundle->worker->grid->watching.stepper;
  if (stepper != NULL && stepper->passes_brkpt && op->instruction->opcode == PTX_OP_BRKPT)
    return op + 1;
  return vm_raise(bundle, op, vm_first_lane(&bundle->active), VM_FAULT_TRAP, "trap");
}

const vm_op *vm_step_unsupported(vm_bundle *bundle, const vm_op *op) {
  return vm_raise(bundle, op, vm_first_lane(&bundle->active), VM_FAULT_UNSUPPORTED,
                  "the machine does not support %s", op->instruction->modifiers->text);
}
