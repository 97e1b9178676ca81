// Steps that compute in registers, with a handler. Values that all lanes share are computed once.
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"

const vm_op *vm_step_nothing(vm_bundle *bundle, const vm_op *op) {
  (void)bundle;
  return op + 1;
}

const vm_op *vm_step_guard(vm_bundle *bundle, const vm_op *op) {
  vm_mask sides[2];
  vm_split_active(bundle, op->sources[0], sides);
  if (sides[!op->detail].warps == 0) return op + 2;
  if (sides[op->detail].warps == 0) return op + 1;

  const vm_mask active = bundle->active;
  const uint64_t preserved = bundle->preserved;
  vm_set_active(bundle, &sides[!op->detail]);
  bundle->preserved = UINT64_MAX;
  const vm_op *next = op[1].step(bundle, op + 1);
  vm_set_active(bundle, &active);
  bundle->preserved = preserved;
  return next;
}

// Returns 0 if every source is uniform.
VM_INLINE uint32_t read_sources(const vm_bundle *bundle, const vm_op *op, uint32_t count,
                                vm_rows *rows) {
  uint32_t varies = 0;
#pragma GCC unroll 3
  for (uint32_t i = 0; i < count; i++) {
    rows->sources[i] = vm_read(bundle, op->sources[i], &rows->steps[i]);
    varies |= rows->steps[i];
  }
  rows->warps = bundle->active.warps;
  rows->lanes = bundle->active.lanes;
  rows->detail = op->detail;
  return varies;
}

static const vm_op *compute_through_scratch(vm_bundle *bundle, const vm_op *op, vm_rows *rows,
                                            bool is_uniform) {
  static const uint32_t first_lane = 1;
  for (uint32_t i = 0; i < op->result_count; i++) rows->results[i] = bundle->worker->scratch[i];
  if (is_uniform) {
    rows->warps = 1;
    rows->lanes = &first_lane;
  }
  op->lanes(rows);
  for (uint32_t i = 0; i < op->result_count; i++) {
    const void *values = rows->results[i];
    if (!is_uniform) {
      vm_write_row(bundle, op, i, values);
    } else if (vm_is_wide(op->results[i])) {
      vm_write_uniform(bundle, op, i, *(const uint64_t *)values);
    } else {
      vm_write_uniform(bundle, op, i, *(const uint32_t *)values);
    }
  }
  return op + 1;
}

VM_INLINE const vm_op *compute(vm_bundle *bundle, const vm_op *op, uint32_t source_count) {
  vm_rows rows;
  bool is_uniform = read_sources(bundle, op, source_count, &rows) == 0;
  bool keep = vm_must_keep(bundle, op);
  if (is_uniform || (keep && bundle->is_ragged) || op->result_count != 1) {
    return compute_through_scratch(bundle, op, &rows, is_uniform);
  }
  rows.results[0] = vm_open(bundle, vm_register_at(bundle, op->results[0]), op->results[0], keep);
  op->lanes(&rows);
  return op + 1;
}

const vm_op *vm_step_lanes(vm_bundle *bundle, const vm_op *op) {
  return compute(bundle, op, op->source_count);
}

const vm_op *vm_step_unary(vm_bundle *bundle, const vm_op *op) { return compute(bundle, op, 1); }

const vm_op *vm_step_binary(vm_bundle *bundle, const vm_op *op) { return compute(bundle, op, 2); }

const vm_op *vm_step_ternary(vm_bundle *bundle, const vm_op *op) { return compute(bundle, op, 3); }
