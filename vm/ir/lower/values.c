// The small computations that lowering adds of its own: address arithmetic, changes of width, and
// the fields of .param cells.
#include "vm/ir/lower/builder.h"

static void make_assignment(vm_ir_op *op, vm_value to, vm_value from, bool is_signed) {
  op->kind = vm_is_wide(to) == vm_is_wide(from) ? VM_OP_MOVE : VM_OP_RESIZE;
  op->is_signed = is_signed;
}

// Whether `from` is a temporary that the latest op has just made, so that it can write `to`
// instead.
static bool can_redirect(const vm_builder *b, vm_value to, vm_value from) {
  if (b->guarded || b->failed || vm_is_wide(to) != vm_is_wide(from)) return false;
  const vm_ir_op *latest = &b->ops[b->op_count - 1];
  return latest->result_count == 1 && latest->results[0] == from &&
         vm_number_of(from) >= b->first_temporary;
}

void vm_emit_assign(vm_builder *b, vm_value to, vm_value from, bool is_signed) {
  if (can_redirect(b, to, from)) {
    b->ops[b->op_count - 1].results[0] = to;
    return;
  }
  vm_ir_op *op = vm_emit(b, VM_OP_MOVE, &VM_VALUES(to), &VM_VALUES(from));
  make_assignment(op, to, from, is_signed);
}

vm_value vm_resized(vm_builder *b, vm_value value, bool wide, bool is_signed) {
  if (vm_is_wide(value) == wide) return value;
  vm_value result = vm_new_register(b, wide);
  make_assignment(vm_emit_op(b, VM_OP_RESIZE, &result, 1, &value, 1), result, value, is_signed);
  return result;
}

static vm_value computed(vm_builder *b, vm_op_kind kind, bool wide, const vm_values *sources,
                         uint64_t detail) {
  vm_value result = vm_new_register(b, wide);
  vm_ir_op *op = vm_emit_op(b, kind, &result, 1, sources->items, sources->count);
  op->detail = detail;
  return result;
}

vm_value vm_plus(vm_builder *b, vm_value value, uint64_t addend) {
  if (addend == 0) return value;
  bool wide = vm_is_wide(value);
  vm_values sources = VM_VALUES(value, vm_constant(b, addend, wide));
  return computed(b, VM_OP_ADD, wide, &sources, 0);
}

vm_value vm_selected(vm_builder *b, vm_value predicate, uint32_t if_true, uint32_t if_false) {
  vm_value first = vm_constant(b, if_true, false);
  vm_values sources = VM_VALUES(predicate, first, vm_constant(b, if_false, false));
  return computed(b, VM_OP_SELECT, false, &sources, 0);
}

vm_value vm_negated(vm_builder *b, vm_value predicate) { return vm_selected(b, predicate, 0, 1); }

vm_value vm_neither(vm_builder *b, vm_value predicate, vm_value other) {
  return computed(b, VM_OP_NEITHER, false, &VM_VALUES(predicate, other), 0);
}

vm_value vm_in_range_from(vm_builder *b, vm_value address, vm_value start, uint64_t size) {
  vm_values sources = VM_VALUES(address, start, vm_constant(b, size, true));
  return computed(b, VM_OP_IN_RANGE, false, &sources, 0);
}

vm_value vm_in_range(vm_builder *b, vm_value address, uint64_t start, uint64_t size) {
  return vm_in_range_from(b, address, vm_constant(b, start, true), size);
}

static uint64_t field_of(unsigned shift, unsigned bits, bool is_signed) {
  vm_field field = {.detail = 0};
  field.shift = (uint8_t)shift;
  field.bits = (uint8_t)bits;
  field.is_signed = is_signed;
  return field.detail;
}

vm_value vm_extracted(vm_builder *b, vm_value cell, unsigned shift, unsigned bits, bool is_signed) {
  if (shift == 0 && bits >= 32) return vm_resized(b, cell, bits == 64, false);
  vm_values sources = VM_VALUES(vm_resized(b, cell, true, false));
  return computed(b, VM_OP_EXTRACT, false, &sources, field_of(shift, bits, is_signed));
}

vm_value vm_inserted(vm_builder *b, vm_value cell, vm_value field, unsigned shift, unsigned bits) {
  if (bits == 8 * vm_lane_bytes(cell)) return field;
  vm_values sources = VM_VALUES(vm_resized(b, cell, true, false), field);
  return computed(b, VM_OP_INSERT, true, &sources, field_of(shift, bits, false));
}
