// Ops that serve one warp at a time, and take its operands wherever they lie. The native tier calls
// them directly, with no path running.
#ifndef VM_INTERPRET_BY_WARP_H
#define VM_INTERPRET_BY_WARP_H

#include "vm/interpret/state.h"

// Runs the op for the `members` of one of the bundle's warps; it may spoil the results of other
// lanes. False, with nothing done, where it leaves that to the op's step.
typedef bool vm_warp_step(vm_bundle *bundle, const vm_op *op, uint32_t warp,
                          const vm_warp *operands);

vm_warp_step vm_warp_copy, vm_warp_copy_arrival, vm_warp_commit, vm_warp_wait_for_copies;
vm_warp_step vm_warp_bulk_copy, vm_warp_tensor_copy, vm_warp_mbarrier, vm_warp_texture;

vm_warp_step *vm_warp_step_for(const vm_ir_op *op); // Or NULL.

// A step that is made of a vm_warp_step. It returns `op` if that declines for any warp.
const vm_op *vm_step_by_warp(vm_bundle *bundle, const vm_op *op, vm_warp_step *step);

static inline uint64_t vm_source_lane(const vm_op *op, const vm_warp *operands, uint32_t source,
                                      uint32_t lane) {
  const void *row = operands->sources[source];
  return vm_is_wide(op->sources[source]) ? ((const uint64_t *)row)[lane]
                                         : ((const uint32_t *)row)[lane];
}

// The bits in which the members' values of a source differ.
uint64_t vm_compare_lanes(const vm_op *op, const vm_warp *operands, uint32_t source);
static inline uint64_t vm_disagreement(const vm_op *op, const vm_warp *operands, uint32_t source) {
  return (operands->alike >> source & 1) != 0 ? 0 : vm_compare_lanes(op, operands, source);
}

#endif
