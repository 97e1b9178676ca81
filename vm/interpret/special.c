// Special registers, and the other values that depend on where a thread runs.
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "vm/device/windows.h"
#include "vm/interpret/registers.h"

enum { COOPERATIVE_SCRATCH_BYTES = 288 };

static uint64_t axis_of(const uint32_t values[3], uint64_t axis) {
  return axis < 3 ? values[axis] : 0;
}

static uint64_t cycles(const vm_bundle *bundle) {
  const uint64_t ahead = bundle->block->cluster->ahead_ns;
  if (bundle->observers != NULL) return bundle->worker->ticks + ahead;
  return (clock_now_ns() + ahead) * 2; // About 2 GHz.
}

static uint64_t wall_time(const vm_bundle *bundle) {
  const uint64_t ahead = bundle->block->cluster->ahead_ns;
  if (bundle->observers != NULL) return bundle->worker->ticks + ahead;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec + ahead;
}

// Cooperative groups find their workspace in registers 1 (the high half) and 2.
static uint64_t environment(const vm_grid *grid, uint64_t number) {
  if (number == 1) return grid->workspace >> 32;
  return number == 2 ? (uint32_t)grid->workspace : 0;
}

static uint64_t multiprocessor(const vm_grid *grid, const vm_block *block) {
  const uint32_t *size = grid->launch->grid;
  uint64_t row = block->index[1] + (uint64_t)size[1] * block->index[2];
  return (block->index[0] + size[0] * row) % vm_model_now()->multiprocessors;
}

static uint64_t shared_origin(const vm_bundle *bundle) {
  return (uint64_t)bundle->block->rank << VM_RANK_SHIFT;
}

static uint64_t uniform_value(const vm_bundle *bundle, ptx_special special, uint64_t axis) {
  const vm_grid *grid = bundle->worker->grid;
  const vm_block *block = bundle->block;
  switch (special) {
  case PTX_SPECIAL_NTID: return axis_of(grid->launch->block, axis);
  case PTX_SPECIAL_CTAID: return axis_of(block->index, axis);
  case PTX_SPECIAL_NCTAID: return axis_of(grid->launch->grid, axis);
  case PTX_SPECIAL_NWARPID: return vm_model_limits()->max_warps;
  case PTX_SPECIAL_SMID: return multiprocessor(grid, block);
  case PTX_SPECIAL_NSMID: return vm_model_now()->multiprocessors;
  case PTX_SPECIAL_GRIDID: return grid->id;
  case PTX_SPECIAL_IS_EXPLICIT_CLUSTER: return grid->has_clusters;
  case PTX_SPECIAL_CLUSTERID: return axis_of(block->cluster->index, axis);
  case PTX_SPECIAL_NCLUSTERID: return axis_of(grid->clusters, axis);
  case PTX_SPECIAL_CLUSTER_CTAID: return axis < 3 ? block->index[axis] % grid->cluster[axis] : 0;
  case PTX_SPECIAL_CLUSTER_NCTAID: return axis_of(grid->cluster, axis);
  case PTX_SPECIAL_CLUSTER_CTARANK: return block->rank;
  case PTX_SPECIAL_CLUSTER_NCTARANK: return grid->cluster_blocks;
  case PTX_SPECIAL_CLOCK:
  case PTX_SPECIAL_CLOCK64: return cycles(bundle);
  case PTX_SPECIAL_CLOCK_HI: return cycles(bundle) >> 32;
  case PTX_SPECIAL_GLOBALTIMER:
  case PTX_SPECIAL_GLOBALTIMER_LO: return wall_time(bundle);
  case PTX_SPECIAL_GLOBALTIMER_HI: return wall_time(bundle) >> 32;
  case PTX_SPECIAL_ENVREG: return environment(grid, axis);
  case PTX_SPECIAL_RESERVED_SMEM_OFFSET_BEGIN:
  case PTX_SPECIAL_RESERVED_SMEM_OFFSET: return shared_origin(bundle);
  case PTX_SPECIAL_RESERVED_SMEM_OFFSET_END: return COOPERATIVE_SCRATCH_BYTES;
  case PTX_SPECIAL_RESERVED_SMEM_OFFSET_CAP: return VM_SHARED_RESERVED_BYTES;
  case PTX_SPECIAL_TOTAL_SMEM_SIZE: return grid->shared_bytes - VM_SHARED_RESERVED_BYTES;
  case PTX_SPECIAL_AGGR_SMEM_SIZE:
    return grid->image->ir->dynamic_shared_offset + grid->launch->dynamic_shared_bytes;
  case PTX_SPECIAL_DYNAMIC_SMEM_SIZE: return grid->launch->dynamic_shared_bytes;
  default: return 0;
  }
}

// It has no branches, so that a loop over the lanes vectorises.
VM_INLINE uint32_t special_of_lane(ptx_special special, uint32_t lane) {
  const uint32_t own = vm_lane_bits[lane];
  const bool has_lower =
      (special == PTX_SPECIAL_LANEMASK_LT) | (special == PTX_SPECIAL_LANEMASK_LE);
  const bool has_higher =
      (special == PTX_SPECIAL_LANEMASK_GT) | (special == PTX_SPECIAL_LANEMASK_GE);
  const bool has_own = (special == PTX_SPECIAL_LANEMASK_EQ) | (special == PTX_SPECIAL_LANEMASK_LE) |
                       (special == PTX_SPECIAL_LANEMASK_GE);
  return (lane & -(uint32_t)(special == PTX_SPECIAL_LANEID)) | ((own - 1) & -(uint32_t)has_lower) |
         (own & -(uint32_t)has_own) | (-own << 1 & -(uint32_t)has_higher);
}

static bool differs_by_lane(ptx_special special) {
  return special == PTX_SPECIAL_LANEID || special == PTX_SPECIAL_WARPID ||
         (special >= PTX_SPECIAL_LANEMASK_EQ && special <= PTX_SPECIAL_LANEMASK_GT);
}

void vm_probe_special(const vm_probe *probe, ptx_special special, uint32_t component,
                      uint32_t first, uint32_t count, uint64_t *values) {
  const vm_bundle *bundle = probe->bundle;
  if (special == PTX_SPECIAL_TID && component < 3) {
    for (uint32_t i = 0; i < count; i++) values[i] = bundle->geometry->tids[component][first + i];
  } else if (differs_by_lane(special)) {
    for (uint32_t i = 0, lane = first; i < count; i++, lane++)
      values[i] = special == PTX_SPECIAL_WARPID ? bundle->first_warp + lane / VM_WARP_LANES
                                                : special_of_lane(special, lane % VM_WARP_LANES);
  } else {
    uint64_t value = uniform_value(bundle, special, component);
    for (uint32_t i = 0; i < count; i++) values[i] = value;
  }
}

// Each such value depends on the lane alone, or on the warp alone.
static const vm_op *write_by_lane(vm_bundle *bundle, const vm_op *op) {
  const vm_ref ref = op->results[0];
  const size_t pitch = VM_WARP_LANES * vm_lane_bytes(ref);
  char *values = (char *)bundle->worker->scratch[0];
  if (op->kind == VM_OP_ACTIVE_MASK || op->variant == PTX_SPECIAL_WARPID) {
    VM_FOR_EACH_BIT(w, bundle->active.warps) {
      bundle->rows->splat[vm_is_wide(ref)](values + w * pitch, op->kind == VM_OP_ACTIVE_MASK
                                                                   ? bundle->active.lanes[w]
                                                                   : bundle->first_warp + w);
    }
  } else {
    uint32_t lanes[VM_WARP_LANES];
    for (uint32_t l = 0; l < VM_WARP_LANES; l++) lanes[l] = special_of_lane(op->variant, l);
    VM_FOR_EACH_BIT(w, bundle->active.warps) {
      if (!vm_is_wide(ref)) memcpy(values + w * pitch, lanes, sizeof lanes);
      for (uint32_t l = 0; vm_is_wide(ref) && l < VM_WARP_LANES; l++)
        vm_put_lane(values + w * pitch, ref, l, lanes[l]);
    }
  }
  vm_write_row(bundle, op, 0, values);
  return op + 1;
}

const vm_op *vm_step_special(vm_bundle *bundle, const vm_op *op) {
  if (differs_by_lane(op->variant)) return write_by_lane(bundle, op);
  if (op->variant == PTX_SPECIAL_TID) {
    bool varies = axis_of(bundle->worker->grid->launch->block, op->detail) > 1;
    vm_form form = {
        0, {varies && op->detail == 0, varies && op->detail == 1, varies && op->detail == 2}};
    vm_write_form(bundle, op, 0, form);
  } else {
    vm_write_uniform(bundle, op, 0, uniform_value(bundle, op->variant, op->detail));
  }
  return op + 1;
}

const vm_op *vm_step_active_mask(vm_bundle *bundle, const vm_op *op) {
  return write_by_lane(bundle, op);
}

const vm_op *vm_step_local_address(vm_bundle *bundle, const vm_op *op) {
  vm_write_uniform(bundle, op, 0, bundle->frame->local_start + op->detail);
  return op + 1;
}

const vm_op *vm_step_shared_address(vm_bundle *bundle, const vm_op *op) {
  vm_write_uniform(bundle, op, 0, shared_origin(bundle) + op->detail);
  return op + 1;
}
