// Reading and writing registers, whatever their shape.
#ifndef VM_INTERPRET_REGISTERS_H
#define VM_INTERPRET_REGISTERS_H

#include "vm/interpret/state.h"

enum { VM_ALL_WARPS = (1 << VM_BUNDLE_WARPS) - 1 };

// In the running path's frame.
static inline vm_register *vm_register_at(const vm_bundle *bundle, vm_ref ref) {
  return (vm_register *)(bundle->bases[ref & VM_REF_CONSTANT] + (ref & -(vm_ref)VM_REF_UNIT));
}

static inline vm_register *vm_register_in(const vm_bundle *bundle, vm_frame *frame, vm_ref ref) {
  char *base = (ref & VM_REF_CONSTANT) != 0 ? bundle->bases[VM_REF_CONSTANT] : (char *)(frame + 1);
  return (vm_register *)(base + (ref & -(vm_ref)VM_REF_UNIT));
}

static inline void *vm_row_of(vm_register *reg, vm_ref ref) {
  return (char *)(reg + 1) + VM_WARP_LANES * vm_lane_bytes(ref);
}

// Fills at least `warps` from the register's form.
void vm_fill(const vm_bundle *bundle, vm_register *reg, vm_ref ref, uint32_t warps);

// The lanes of the active warps, with their `step` as in vm_rows.
static inline void *vm_read(const vm_bundle *bundle, vm_ref ref, uint32_t *step) {
  vm_register *reg = vm_register_at(bundle, ref);
  if ((reg->unfilled & bundle->active.warps) != 0) vm_fill(bundle, reg, ref, bundle->active.warps);
  bool is_uniform = reg->shape == VM_UNIFORM;
  *step = is_uniform ? 0 : UINT32_MAX;
  return is_uniform ? reg + 1 : vm_row_of(reg, ref);
}

// Puts every lane's value in the row.
void vm_spread(const vm_bundle *bundle, vm_register *reg, vm_ref ref);

// The row, ready to be written. Its old values stay only with `keep`.
static inline void *vm_open(const vm_bundle *bundle, vm_register *reg, vm_ref ref, bool keep) {
  if (keep && reg->shape != VM_VARYING) vm_spread(bundle, reg, ref);
  reg->shape = VM_VARYING;
  reg->unfilled = 0;
  return vm_row_of(reg, ref);
}

// Whether idle lanes need what the op would overwrite.
static inline bool vm_must_keep(const vm_bundle *bundle, const vm_op *op) {
  return (op->writes & bundle->preserved) != 0;
}

static inline void vm_set_form(vm_register *reg, vm_form form) {
  reg->form.base = form.base;
  reg->form.slopes[0] = form.slopes[0];
  reg->form.slopes[1] = form.slopes[1];
  reg->form.slopes[2] = form.slopes[2];
  reg->shape = (form.slopes[0] | form.slopes[1] | form.slopes[2]) == 0 ? VM_UNIFORM : VM_LINEAR;
  reg->unfilled = VM_ALL_WARPS;
}

// Write one of the op's results in the active lanes: from a form, or from a row.
void vm_blend_form(vm_bundle *bundle, vm_ref ref, const vm_form *form);
void vm_write_row(vm_bundle *bundle, const vm_op *op, uint32_t result, const void *values);

static inline void vm_write_form(vm_bundle *bundle, const vm_op *op, uint32_t result,
                                 vm_form form) {
  if (vm_must_keep(bundle, op)) {
    vm_blend_form(bundle, op->results[result],
                  &(vm_form){form.base, {form.slopes[0], form.slopes[1], form.slopes[2]}});
  } else {
    vm_set_form(vm_register_at(bundle, op->results[result]), form);
  }
}

static inline void vm_write_uniform(vm_bundle *bundle, const vm_op *op, uint32_t result,
                                    uint64_t value) {
  vm_write_form(bundle, op, result, (vm_form){.base = value});
}

// One lane at a time, in any frame. Writing leaves every other lane as it was.
static inline uint64_t vm_get_in(const vm_bundle *bundle, vm_frame *frame, vm_ref ref,
                                 uint32_t lane) {
  vm_register *reg = vm_register_in(bundle, frame, ref);
  const void *row = vm_row_of(reg, ref);
  if (reg->shape == VM_VARYING) {
    return vm_is_wide(ref) ? ((const uint64_t *)row)[lane] : ((const uint32_t *)row)[lane];
  }
  uint64_t value = reg->form.base;
  for (unsigned axis = 0; axis < 3 && reg->shape == VM_LINEAR; axis++) {
    value += reg->form.slopes[axis] * bundle->geometry->tids[axis][lane];
  }
  return vm_is_wide(ref) ? value : (uint32_t)value;
}

static inline void vm_put_lane(void *row, vm_ref ref, uint32_t lane, uint64_t value) {
  if (vm_is_wide(ref)) {
    ((uint64_t *)row)[lane] = value;
  } else {
    ((uint32_t *)row)[lane] = (uint32_t)value;
  }
}

static inline void vm_put_in(const vm_bundle *bundle, vm_frame *frame, vm_ref ref, uint32_t lane,
                             uint64_t value) {
  vm_put_lane(vm_open(bundle, vm_register_in(bundle, frame, ref), ref, true), ref, lane, value);
}

static inline uint64_t vm_get(const vm_bundle *bundle, vm_ref ref, uint32_t lane) {
  return vm_get_in(bundle, bundle->frame, ref, lane);
}

static inline void vm_put(const vm_bundle *bundle, vm_ref ref, uint32_t lane, uint64_t value) {
  vm_put_in(bundle, bundle->frame, ref, lane, value);
}

// Divides the active lanes by a predicate: into those where it is false, and those where it is
// true.
void vm_split_active(const vm_bundle *bundle, vm_ref predicate, vm_mask sides[2]);

// Takes from `rest` its first lane and all in which `ref` has the same value, which it returns.
uint64_t vm_take_alike(const vm_bundle *bundle, vm_ref ref, vm_mask *rest, vm_mask *alike);

// What a form's values over the active lanes can be: from `least` to least + width, wrapping.
typedef struct vm_span {
  uint64_t least;
  uint64_t width;
} vm_span;

// Takes each slope as signed. False if one is too steep to follow.
static inline bool vm_span_of(const vm_bundle *bundle, const vm_form *form, bool wide,
                              vm_span *span) {
  uint64_t least = form->base;
  uint64_t width = 0;
  unsigned axes = bundle->geometry->is_flat ? 1 : 3;
  for (unsigned axis = 0; axis < axes; axis++) {
    int64_t slope = (int32_t)form->slopes[axis];
    if (wide && (uint64_t)slope != form->slopes[axis]) return false;
    int64_t rise = slope * bundle->extent[axis];
    least += (uint64_t)(slope * bundle->low[axis] + (rise < 0 ? rise : 0));
    width += (uint64_t)(rise < 0 ? -rise : rise);
  }
  *span = (vm_span){wide ? least : (uint32_t)least, width};
  return true;
}

#endif
