// Steps that compute in registers. Values that all lanes share are computed once, and index
// arithmetic is done on linear forms without touching a lane.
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

static const vm_op *step_binary(vm_bundle *bundle, const vm_op *op) {
  return compute(bundle, op, 2);
}
static const vm_op *step_ternary(vm_bundle *bundle, const vm_op *op) {
  return compute(bundle, op, 3);
}

// ---- Linear forms ----

static inline const vm_register *source(const vm_bundle *bundle, const vm_op *op, unsigned index) {
  return vm_register_at(bundle, op->sources[index]);
}

static inline vm_form sum(vm_form a, vm_form b) {
  return (vm_form){
      a.base + b.base,
      {a.slopes[0] + b.slopes[0], a.slopes[1] + b.slopes[1], a.slopes[2] + b.slopes[2]}};
}

static inline vm_form scaled(vm_form a, uint64_t factor) {
  return (vm_form){a.base * factor,
                   {a.slopes[0] * factor, a.slopes[1] * factor, a.slopes[2] * factor}};
}

static inline const vm_op *give(vm_bundle *bundle, const vm_op *op, vm_form form) {
  vm_write_form(bundle, op, 0, form);
  return op + 1;
}

// The 64-bit form of a 32-bit one. False if its values wrap among the active lanes.
VM_INLINE bool widen(const vm_bundle *bundle, const vm_register *reg, bool is_signed,
                     vm_form *wide) {
  const uint32_t bias = is_signed ? UINT32_C(1) << 31 : 0;
  *wide = (vm_form){.base = (uint64_t)((uint32_t)reg->form.base ^ bias) - bias};
  if (reg->shape != VM_LINEAR) return reg->shape == VM_UNIFORM;

  for (unsigned axis = 0; axis < 3; axis++) {
    wide->slopes[axis] = (uint64_t)(int32_t)reg->form.slopes[axis];
  }
  vm_span span;
  if (!vm_span_of(bundle, wide, true, &span)) return false;
  uint64_t biased = (uint32_t)span.least ^ bias;
  wide->base += biased - bias - span.least;
  return biased + span.width <= UINT32_MAX;
}

const vm_op *vm_step_move(vm_bundle *bundle, const vm_op *op) {
  const vm_register *a = source(bundle, op, 0);
  return a->shape == VM_VARYING ? compute(bundle, op, 1) : give(bundle, op, a->form);
}

const vm_op *vm_step_resize(vm_bundle *bundle, const vm_op *op) {
  if (!vm_is_wide(op->results[0])) return vm_step_move(bundle, op);
  vm_form form;
  if (!widen(bundle, source(bundle, op, 0), op->is_signed, &form)) return vm_step_lanes(bundle, op);
  return give(bundle, op, form);
}

const vm_op *vm_step_add(vm_bundle *bundle, const vm_op *op) {
  const vm_register *a = source(bundle, op, 0);
  const vm_register *b = source(bundle, op, 1);
  if (a->shape == VM_VARYING || b->shape == VM_VARYING) return step_binary(bundle, op);
  return give(bundle, op, sum(a->form, b->form));
}

const vm_op *vm_step_subtract(vm_bundle *bundle, const vm_op *op) {
  const vm_register *a = source(bundle, op, 0);
  const vm_register *b = source(bundle, op, 1);
  if (a->shape == VM_VARYING || b->shape == VM_VARYING) return step_binary(bundle, op);
  return give(bundle, op, sum(a->form, scaled(b->form, UINT64_MAX)));
}

const vm_op *vm_step_shift_left(vm_bundle *bundle, const vm_op *op) {
  const vm_register *a = source(bundle, op, 0);
  const vm_register *b = source(bundle, op, 1);
  if (a->shape == VM_VARYING || b->shape != VM_UNIFORM) return step_binary(bundle, op);
  uint32_t count = (uint32_t)b->form.base;
  return give(bundle, op, scaled(a->form, count < 64 ? UINT64_C(1) << count : 0));
}

// A product is linear if one factor is uniform and nothing varies.
static inline bool has_linear_product(const vm_bundle *bundle, const vm_op *op) {
  vm_shape a = source(bundle, op, 0)->shape;
  vm_shape b = source(bundle, op, 1)->shape;
  return a != VM_VARYING && b != VM_VARYING && (a == VM_UNIFORM || b == VM_UNIFORM) &&
         (op->source_count == 2 || source(bundle, op, 2)->shape != VM_VARYING);
}

VM_INLINE const vm_op *give_product(vm_bundle *bundle, const vm_op *op, vm_form a, vm_form b) {
  vm_form form = source(bundle, op, 1)->shape == VM_UNIFORM ? scaled(a, b.base) : scaled(b, a.base);
  return give(bundle, op, op->source_count == 2 ? form : sum(form, source(bundle, op, 2)->form));
}

const vm_op *vm_step_multiply(vm_bundle *bundle, const vm_op *op) {
  if (!has_linear_product(bundle, op)) return vm_step_lanes(bundle, op);
  return give_product(bundle, op, source(bundle, op, 0)->form, source(bundle, op, 1)->form);
}

const vm_op *vm_step_multiply_wide(vm_bundle *bundle, const vm_op *op) {
  vm_form a;
  vm_form b;
  if (!has_linear_product(bundle, op) || !widen(bundle, source(bundle, op, 0), op->is_signed, &a) ||
      !widen(bundle, source(bundle, op, 1), op->is_signed, &b)) {
    return vm_step_lanes(bundle, op);
  }
  return give_product(bundle, op, a, b);
}

// The least and greatest value among the active lanes, biased so that they compare as unsigned.
VM_INLINE bool bound(const vm_bundle *bundle, const vm_op *op, unsigned index, uint64_t range[2]) {
  const vm_register *reg = source(bundle, op, index);
  bool wide = vm_is_wide(op->sources[index]);
  uint64_t greatest = wide ? UINT64_MAX : UINT32_MAX;
  vm_span span = {reg->form.base & greatest, 0};
  if (reg->shape == VM_VARYING) return false;
  if (reg->shape == VM_LINEAR && !vm_span_of(bundle, &reg->form, wide, &span)) return false;
  range[0] = span.least ^ (op->is_signed ? greatest / 2 + 1 : 0);
  range[1] = range[0] + span.width;
  return span.width <= greatest - range[0];
}

enum { LESS = 1, EQUAL = 2, GREATER = 4 };

// The lanes of a warp that come before lane `end` of the bundle.
static inline uint32_t lanes_before(uint32_t warp, uint32_t end) {
  uint32_t first = warp * VM_WARP_LANES;
  return end <= first ? 0 : (uint32_t)((UINT64_C(1) << min_u64(end - first, VM_WARP_LANES)) - 1);
}

// Takes a branch such as `if (tid < n)`, whose sides are equal in lane `pivot`, without a row.
static const vm_op *branch_at(vm_bundle *bundle, const vm_op *branch, uint32_t pivot,
                              unsigned outcomes) {
  vm_mask sides[2] = {0};
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    uint32_t less = lanes_before(w, pivot);
    uint32_t greater = ~lanes_before(w, pivot + 1);
    uint32_t holds = (outcomes & LESS ? less : 0) | (outcomes & GREATER ? greater : 0) |
                     (outcomes & EQUAL ? ~(less | greater) : 0);
    sides[0].lanes[w] = bundle->active.lanes[w] & ~holds;
    sides[1].lanes[w] = bundle->active.lanes[w] & holds;
    sides[0].warps |= (uint32_t)(sides[0].lanes[w] != 0) << w;
    sides[1].warps |= (uint32_t)(sides[1].lanes[w] != 0) << w;
  }
  return vm_branch(bundle, branch, sides);
}

// A comparison is uniform if the ranges of its sides allow only outcomes that it treats alike.
const vm_op *vm_step_compare(vm_bundle *bundle, const vm_op *op) {
  static const uint8_t accepted[PTX_CMP_NAN + 1] = {
      [PTX_CMP_EQ] = EQUAL,          [PTX_CMP_NE] = LESS | GREATER,  [PTX_CMP_LT] = LESS,
      [PTX_CMP_LE] = LESS | EQUAL,   [PTX_CMP_GE] = GREATER | EQUAL, [PTX_CMP_GT] = GREATER,
      [PTX_CMP_LO] = LESS,           [PTX_CMP_LS] = LESS | EQUAL,    [PTX_CMP_HI] = GREATER,
      [PTX_CMP_HS] = GREATER | EQUAL};
  uint64_t a[2];
  uint64_t b[2];
  if (!bound(bundle, op, 0, a) || !bound(bundle, op, 1, b)) return step_binary(bundle, op);
  unsigned possible = (a[0] < b[1] ? LESS : 0) | (a[1] > b[0] ? GREATER : 0) |
                      (a[0] <= b[1] && b[0] <= a[1] ? EQUAL : 0);
  unsigned holds = possible & accepted[op->variant];
  if (holds == 0 || holds == possible) return give(bundle, op, (vm_form){.base = holds != 0});
  if (op->feeds_branch && bundle->geometry->is_flat && b[0] == b[1] &&
      source(bundle, op, 0)->form.slopes[0] == 1) {
    uint32_t pivot = vm_first_lane(&bundle->active) + (uint32_t)(b[0] - a[0]);
    return branch_at(bundle, op + 1, pivot, holds);
  }
  return step_binary(bundle, op);
}

vm_step *vm_lanes_step_for(const vm_op *op) {
  if (op->source_count == 2) return step_binary;
  return op->source_count == 3 ? step_ternary : vm_step_lanes;
}
