// The barriers of a block and of a cluster. A warp arrives at a block's barrier once all of its
// threads that have not exited are there, though they may stand at different instructions.
#include "vm/interpret/events.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"

static vm_mask whole_warps(const vm_bundle *bundle, uint32_t warps) {
  vm_mask mask = {.warps = warps & bundle->live.warps};
  VM_FOR_EACH_BIT(w, mask.warps) { mask.lanes[w] = bundle->live.lanes[w]; }
  return mask;
}

static void give_reduction(vm_bundle *bundle, const vm_mask *released, const vm_barrier *barrier) {
  for (vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->state != VM_AT_BARRIER || path->op->result_count == 0) continue;
    const uint32_t value = vm_barrier_result(barrier, path->op->variant);
    const vm_mask lanes = vm_mask_common(&path->mask, released);
    const vm_ref ref = path->op->results[0];
    void *values = bundle->worker->scratch[0];
    bundle->rows->fill[false](values, &(vm_form){.base = value}, bundle->geometry, lanes.warps);
    bundle->rows->blend[false](vm_open(bundle, vm_register_in(bundle, path->frame, ref), ref, true),
                               values, &lanes);
  }
}

static void open_if_complete(vm_worker *worker, vm_block *block, uint32_t id) {
  vm_barrier *barrier = &block->barriers[id];
  bool all_are_here = (block->live_warps & ~barrier->waiting) == 0;
  if (barrier->expected == 0 ? !all_are_here : barrier->arrived < barrier->expected) return;

  vm_report_block_sync(worker->grid, block, VM_SYNC_BARRIER_COMPLETE, id);
  for (uint32_t i = 0; i < worker->grid->bundle_count; i++) {
    vm_bundle *bundle = block->bundles[i];
    const vm_mask released = whole_warps(bundle, barrier->waiting >> bundle->first_warp);
    if (barrier->votes != 0) give_reduction(bundle, &released, barrier);
    vm_wake(bundle, &released, VM_AT_BARRIER, VM_READY);
  }
  *barrier = (vm_barrier){0};
  block->busy_barriers &= ~(1U << id);
  worker->has_advanced = true;
}

static void report_arrival(const vm_bundle *bundle, const vm_op *op, uint32_t id, uint32_t count) {
  vm_report_sync(bundle, op, &bundle->active,
                 (vm_sync_event){.kind = VM_SYNC_BARRIER_ARRIVE, .id = id, .count = count});
}

static void count_votes(const vm_bundle *bundle, const vm_op *op, vm_barrier *barrier) {
  vm_mask sides[2];
  vm_split_active(bundle, op->sources[2], sides);
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    barrier->votes += (uint32_t)__builtin_popcount(bundle->active.lanes[w]);
    barrier->true_votes += (uint32_t)__builtin_popcount(sides[true].lanes[w]);
  }
}

// __syncthreads(), or one of those that also count, by whole warps.
static const vm_op *synchronise(vm_bundle *bundle, const vm_op *op, uint32_t id) {
  vm_block *block = bundle->block;
  uint32_t warps = bundle->active.warps << bundle->first_warp;
  report_arrival(bundle, op, id, 0);
  if (op->result_count > 0) {
    count_votes(bundle, op, &block->barriers[id]);
  } else if (warps == block->live_warps && block->busy_barriers == 0) {
    vm_report_block_sync(bundle->worker->grid, block, VM_SYNC_BARRIER_COMPLETE, id);
    return op + 1;
  }
  block->barriers[id].waiting |= warps;
  block->barriers[id].arrived += (uint32_t)__builtin_popcount(warps);
  block->busy_barriers |= 1U << id;
  vm_park_active(bundle, op, VM_AT_BARRIER);
  open_if_complete(bundle->worker, block, id);
  return NULL;
}

const vm_op *vm_step_barrier(vm_bundle *bundle, const vm_op *op) {
  const vm_register *id = vm_register_at(bundle, op->sources[0]);
  const vm_register *count = vm_register_at(bundle, op->sources[1]);
  if (op->variant != VM_BARRIER_ARRIVE && !bundle->is_ragged && id->shape == VM_UNIFORM &&
      (uint32_t)id->form.base < VM_BARRIERS && count->shape == VM_UNIFORM &&
      count->form.base == 0) {
    return synchronise(bundle, op, (uint32_t)id->form.base);
  }
  bundle->is_unsettled = true;
  return vm_park_active(bundle, op, VM_MEETING_BARRIER);
}

// What one path brings to the barrier for a warp. False after a fault.
static bool add_path(vm_bundle *bundle, const vm_path *path, uint32_t warp, uint32_t id,
                     uint32_t count) {
  const vm_mask lanes = vm_warp_mask(warp, path->mask.lanes[warp]);
  vm_barrier *barrier = &bundle->block->barriers[id];
  bundle->frame = path->frame;
  if (vm_get(bundle, path->op->sources[0], vm_first_lane(&lanes)) != id) return false;
  vm_report_sync(bundle, path->op, &lanes,
                 (vm_sync_event){.kind = VM_SYNC_BARRIER_ARRIVE, .id = id, .count = count});
  if (path->op->result_count == 0) return true;
  VM_FOR_EACH_LANE(lane, &lanes) {
    barrier->votes++;
    barrier->true_votes += (uint32_t)vm_get(bundle, path->op->sources[2], lane) & 1;
  }
  return true;
}

static bool is_meeting(const vm_path *path, uint32_t warp) {
  return path->state == VM_MEETING_BARRIER && path->mask.lanes[warp] != 0;
}

static void arrive(vm_bundle *bundle, uint32_t warp) {
  const vm_path *first = bundle->paths;
  while (!is_meeting(first, warp)) first++;
  const vm_op *op = first->op;
  uint32_t lane = warp * VM_WARP_LANES + (uint32_t)__builtin_ctz(first->mask.lanes[warp]);
  bundle->frame = first->frame;
  uint32_t id = (uint32_t)vm_get(bundle, op->sources[0], lane);
  uint32_t count = (uint32_t)vm_get(bundle, op->sources[1], lane);
  if (id >= VM_BARRIERS || count % VM_WARP_LANES != 0) {
    vm_raise(bundle, op, lane, VM_FAULT_ILLEGAL_INSTRUCTION,
             "barrier %u of %u threads: barriers go up to 15, and count whole warps", id, count);
    return;
  }
  for (const vm_path *path = first; path < bundle->paths + bundle->path_count; path++) {
    if (is_meeting(path, warp) && !add_path(bundle, path, warp, id, count)) {
      vm_raise(bundle, op, lane, VM_FAULT_DEADLOCK,
               "deadlock: the threads of one warp wait at different barriers");
      return;
    }
  }
  vm_block *block = bundle->block;
  bool waits = op->variant != VM_BARRIER_ARRIVE;
  const vm_mask lanes = vm_warp_mask(warp, bundle->live.lanes[warp]);
  vm_wake(bundle, &lanes, VM_MEETING_BARRIER, waits ? VM_AT_BARRIER : VM_READY);
  block->barriers[id].waiting |= (uint32_t)waits << (bundle->first_warp + warp);
  block->barriers[id].arrived++;
  block->barriers[id].expected = count / VM_WARP_LANES;
  block->busy_barriers |= 1U << id;
  open_if_complete(bundle->worker, block, id);
}

void vm_settle_barriers(vm_bundle *bundle) {
  vm_mask meeting = {0};
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->state == VM_MEETING_BARRIER) vm_mask_add(&meeting, &path->mask);
  }
  VM_FOR_EACH_BIT(w, meeting.warps) {
    if (meeting.lanes[w] == bundle->live.lanes[w] && !bundle->worker->stopped) arrive(bundle, w);
  }
}

static void open_cluster_if_complete(vm_worker *worker, vm_cluster *cluster) {
  const vm_grid *grid = worker->grid;
  uint32_t arrivals = 0;
  for (uint32_t i = 0; i < grid->cluster_blocks * grid->bundle_count; i++) {
    const vm_bundle *bundle =
        cluster->blocks[i / grid->bundle_count].bundles[i % grid->bundle_count];
    vm_mask missing = bundle->live;
    vm_mask_remove(&missing, &bundle->cluster_arrivals);
    if (missing.warps != 0) return;
    arrivals |= bundle->cluster_arrivals.warps;
  }
  for (uint32_t rank = 0; arrivals != 0 && rank < grid->cluster_blocks; rank++) {
    vm_report_block_sync(grid, &cluster->blocks[rank], VM_SYNC_CLUSTER_COMPLETE, 0);
    for (uint32_t i = 0; i < grid->bundle_count; i++) {
      vm_bundle *bundle = cluster->blocks[rank].bundles[i];
      bundle->cluster_arrivals = (vm_mask){0};
      // Those that wait run their op again, and now pass.
      vm_wake(bundle, &bundle->live, VM_AT_CLUSTER_BARRIER, VM_DEFERRED);
    }
    worker->has_advanced = true;
  }
}

const vm_op *vm_step_cluster_arrive(vm_bundle *bundle, const vm_op *op) {
  vm_report_sync(bundle, op, &bundle->active, (vm_sync_event){.kind = VM_SYNC_CLUSTER_ARRIVE});
  vm_mask_add(&bundle->cluster_arrivals, &bundle->active);
  vm_park_active(bundle, op + 1, VM_READY);
  open_cluster_if_complete(bundle->worker, bundle->block->cluster);
  return NULL;
}

const vm_op *vm_step_cluster_wait(vm_bundle *bundle, const vm_op *op) {
  const vm_mask waiting = vm_mask_common(&bundle->active, &bundle->cluster_arrivals);
  vm_mask passing = bundle->active;
  vm_mask_remove(&passing, &waiting);
  if (waiting.warps != 0) vm_park(bundle, &waiting, bundle->frame, op, VM_AT_CLUSTER_BARRIER);
  if (passing.warps == 0) return NULL;
  vm_report_sync(bundle, op, &passing, (vm_sync_event){.kind = VM_SYNC_CLUSTER_WAIT});
  return vm_park(bundle, &passing, bundle->frame, op + 1, VM_READY);
}

void vm_note_exits(vm_bundle *bundle) {
  vm_block *block = bundle->block;
  block->live_warps &= ~((bundle->active.warps & ~bundle->live.warps) << bundle->first_warp);
  bundle->worker->has_advanced = true;
  VM_FOR_EACH_BIT(id, block->busy_barriers) { open_if_complete(bundle->worker, block, id); }
  if (bundle->worker->grid->has_clusters || bundle->path_count > 0 || block->live_warps != 0) {
    open_cluster_if_complete(bundle->worker, block->cluster);
  }
}
