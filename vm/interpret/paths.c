// Keeps a bundle's paths, and chooses which runs.
#include "vm/interpret/paths.h"

#include "base/clock.h"
#include "vm/interpret/tier.h"

// Lanes are in order of z, y and x, so the first and last bound the outermost axis that differs.
static void find_box(vm_bundle *bundle) {
  const uint32_t *block = bundle->worker->grid->launch->block;
  uint32_t first = vm_first_lane(&bundle->active);
  uint32_t last = vm_last_lane(&bundle->active);
  bool wraps = false;
  for (unsigned axis = bundle->geometry->is_flat ? 1 : 3; axis-- > 0;) {
    const uint32_t *tids = bundle->geometry->tids[axis];
    bundle->low[axis] = wraps ? 0 : tids[first];
    bundle->extent[axis] = wraps ? block[axis] - 1 : tids[last] - tids[first];
    wraps = wraps || tids[last] != tids[first];
  }
}

void vm_set_active(vm_bundle *bundle, const vm_mask *mask) {
  uint32_t idle = 0;
  for (unsigned w = 0; w < VM_BUNDLE_WARPS; w++) {
    idle |= (mask->lanes[w] ^ bundle->live.lanes[w]) & -(uint32_t)(mask->lanes[w] != 0);
  }
  bundle->is_ragged = idle != 0;
  bundle->active = *mask;
  find_box(bundle);
}

const vm_op *vm_park(vm_bundle *bundle, const vm_mask *mask, vm_frame *frame, const vm_op *op,
                     vm_path_state state) {
  for (vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->op == op && path->frame == frame && path->state == state) {
      vm_mask_add(&path->mask, mask);
      return NULL;
    }
  }
  bundle->paths[bundle->path_count++] = (vm_path){*mask, state, op, frame, 0};
  return NULL;
}

static void remove_path(vm_bundle *bundle, uint32_t index) {
  if (index != --bundle->path_count) bundle->paths[index] = bundle->paths[bundle->path_count];
}

void vm_wake(vm_bundle *bundle, const vm_mask *lanes, vm_path_state from, vm_path_state to) {
  for (uint32_t i = bundle->path_count; i-- > 0;) {
    vm_path *path = &bundle->paths[i];
    if (path->state != from) continue;
    const vm_mask woken = vm_mask_common(&path->mask, lanes);
    if (woken.warps == 0) continue;
    vm_frame *frame = path->frame;
    const vm_op *op = to == VM_READY ? path->op + 1 : path->op;
    vm_mask_remove(&path->mask, &woken);
    if (path->mask.warps == 0) remove_path(bundle, i);
    vm_park(bundle, &woken, frame, op, to);
  }
}

static bool runs_before(const vm_path *a, const vm_path *b) {
  if (a->frame->depth != b->frame->depth) return a->frame->depth > b->frame->depth;
  if (a->frame->code != b->frame->code)
    return a->frame->code->ir->number < b->frame->code->ir->number;
  return a->op < b->op;
}

// The registers of `frame` that a path will still read.
static uint64_t needs_of(const vm_path *path, const vm_frame *frame) {
  const vm_frame *within = path->frame;
  if (within == frame) return path->op->live;
  while (within->depth > frame->depth + 1) within = within->caller;
  return within->caller == frame ? within->call->live : 0;
}

// Makes the first ready path the running one, with any that stand at the same place.
static const vm_op *choose(vm_bundle *bundle) {
  const vm_path *best = NULL;
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->state == VM_READY && (best == NULL || runs_before(path, best))) best = path;
  }
  if (best == NULL) return NULL;

  const vm_op *op = best->op;
  vm_frame *frame = best->frame;
  vm_mask mask = best->mask;
  remove_path(bundle, (uint32_t)(best - bundle->paths));
  vm_enter_frame(bundle, frame, op);
  bundle->bases[0] = (char *)(frame + 1);
  bundle->preserved = 0;
  bundle->next_stop = frame->code->ops + frame->code->op_count;
  for (uint32_t i = bundle->path_count; i-- > 0;) {
    const vm_path *path = &bundle->paths[i];
    bool is_rival = path->state == VM_READY && path->frame == frame;
    if (is_rival && path->op == op) {
      vm_mask_add(&mask, &path->mask);
      remove_path(bundle, i);
      continue;
    }
    if (is_rival && path->op < bundle->next_stop) bundle->next_stop = path->op;
    bundle->preserved |= needs_of(path, frame);
  }
  vm_set_active(bundle, &mask);
  return op;
}

static void start_turn(vm_bundle *bundle) {
  for (vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->state == VM_ASLEEP && bundle->block->cluster->stall.skipped_ns == 0 &&
        clock_now_ns() < path->wake_ns) {
      bundle->worker->yields |= VM_SLEEPING;
    } else if (path->state == VM_DEFERRED || path->state == VM_ASLEEP) {
      path->state = VM_READY;
    }
  }
}

bool vm_bundle_run(vm_bundle *bundle) {
  bool has_run = false;
  start_turn(bundle);
  while (!bundle->worker->stopped) {
    const vm_op *op = choose(bundle);
    if (op == NULL && (bundle->tier == NULL || !bundle->tier->unstick(bundle))) break;
    has_run = true;
    if (op != NULL && bundle->tier != NULL && bundle->frame == bundle->root) {
      bundle->tier->advance(bundle, op);
    } else {
      while (op != NULL) op = op->step(bundle, op);
    }
    if (bundle->is_unsettled && !bundle->worker->stopped) {
      bundle->is_unsettled = false;
      vm_settle_warps(bundle);
      vm_settle_warpgroups(bundle);
      vm_settle_barriers(bundle);
    }
  }
  return has_run;
}
