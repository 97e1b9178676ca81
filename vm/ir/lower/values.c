// The small computations that lowering adds of its own: address arithmetic, changes of width, and
// the fields of .param cells.
#include "vm/ir/lower/builder.h"

enum { FIELD_BITS_SHIFT = 8, FIELD_SIGNED = 1 << 16 };

VM_INLINE uint32_t extract(uint64_t cell, uint64_t field) {
  unsigned spare = 32 - (uint8_t)(field >> FIELD_BITS_SHIFT);
  uint32_t top = (uint32_t)(cell >> (uint8_t)field) << spare;
  return (field & FIELD_SIGNED) != 0 ? (uint32_t)((int32_t)top >> spare) : top >> spare;
}

VM_INLINE uint64_t insert(uint64_t cell, uint64_t value, uint64_t field) {
  uint64_t mask = ((UINT64_C(1) << (uint8_t)(field >> FIELD_BITS_SHIFT)) - 1) << (uint8_t)field;
  return (cell & ~mask) | (value << (uint8_t)field & mask);
}

VM_VECTOR_HANDLER(copy_32, vm_set_u32(at, 0, vm_u32(at, 0)));
VM_VECTOR_HANDLER(copy_64, vm_set_u64(at, 0, vm_u64(at, 0)));
VM_VECTOR_HANDLER(extend_zero, vm_set_u64(at, 0, vm_u32(at, 0)));
VM_VECTOR_HANDLER(extend_sign, vm_set_s64(at, 0, vm_s32(at, 0)));
VM_VECTOR_HANDLER(keep_low_half, vm_set_u32(at, 0, (uint32_t)vm_u64(at, 0)));
VM_VECTOR_HANDLER(add_32, vm_set_u32(at, 0, vm_u32(at, 0) + vm_u32(at, 1)));
VM_VECTOR_HANDLER(add_64, vm_set_u64(at, 0, vm_u64(at, 0) + vm_u64(at, 1)));
VM_VECTOR_HANDLER(choose, vm_set_u32(at, 0, vm_u32(at, 0) != 0 ? vm_u32(at, 1) : vm_u32(at, 2)));
VM_VECTOR_HANDLER(neither, vm_set_u32(at, 0, (vm_u32(at, 0) | vm_u32(at, 1)) ^ 1));
VM_VECTOR_HANDLER(in_range, vm_set_u32(at, 0, vm_u64(at, 0) - vm_u64(at, 1) < vm_u64(at, 2)));
VM_VECTOR_HANDLER(extract_field, vm_set_u32(at, 0, extract(vm_u64(at, 0), at.rows->detail)));
VM_VECTOR_HANDLER(insert_field,
                  vm_set_u64(at, 0, insert(vm_u64(at, 0), vm_u32(at, 1), at.rows->detail)));

vm_lane_function *vm_choose_lanes(const vm_lane_handler *handler) {
  return vm_fast_target_usable() ? handler->fast : handler->portable;
}

static void make_assignment(vm_op *op, vm_ref to, vm_ref from, bool is_signed) {
  const vm_lane_handler *copy = vm_is_wide(to) ? &copy_64 : &copy_32;
  const vm_lane_handler *extend = is_signed ? &extend_sign : &extend_zero;
  const vm_lane_handler *resize = vm_is_wide(to) ? extend : &keep_low_half;
  op->kind = vm_is_wide(to) == vm_is_wide(from) ? VM_OP_MOVE : VM_OP_RESIZE;
  op->lanes = vm_choose_lanes(op->kind == VM_OP_MOVE ? copy : resize);
  op->is_signed = is_signed;
}

// Whether `from` is a temporary that the latest op has just made, so that it can write `to`
// instead.
static bool can_redirect(const vm_builder *b, vm_ref to, vm_ref from) {
  if (b->guarded || b->failed || vm_is_wide(to) != vm_is_wide(from)) return false;
  const vm_op *latest = &b->ops[b->op_count - 1];
  return latest->result_count == 1 && latest->results[0] == from &&
         from / VM_REF_UNIT >= b->first_temporary;
}

void vm_emit_assign(vm_builder *b, vm_ref to, vm_ref from, bool is_signed) {
  if (can_redirect(b, to, from)) {
    b->ops[b->op_count - 1].results[0] = to;
    return;
  }
  vm_op *op = vm_emit(b, VM_OP_MOVE, &(vm_refs){{to}, 1}, &(vm_refs){{from}, 1});
  make_assignment(op, to, from, is_signed);
}

vm_ref vm_resized(vm_builder *b, vm_ref ref, bool wide, bool is_signed) {
  if (vm_is_wide(ref) == wide) return ref;
  vm_ref result = vm_new_register(b, wide);
  make_assignment(vm_emit_op(b, VM_OP_RESIZE, &result, 1, &ref, 1), result, ref, is_signed);
  return result;
}

static vm_ref computed(vm_builder *b, vm_op_kind kind, const vm_lane_handler *handler, bool wide,
                       const vm_refs *sources, uint64_t detail) {
  vm_ref result = vm_new_register(b, wide);
  vm_op *op = vm_emit_op(b, kind, &result, 1, sources->items, sources->count);
  op->lanes = vm_choose_lanes(handler);
  op->detail = detail;
  return result;
}

vm_ref vm_plus(vm_builder *b, vm_ref ref, uint64_t addend) {
  if (addend == 0) return ref;
  bool wide = vm_is_wide(ref);
  vm_refs sources = {{ref, vm_constant(b, addend, wide)}, 2};
  return computed(b, VM_OP_ADD, wide ? &add_64 : &add_32, wide, &sources, 0);
}

vm_ref vm_selected(vm_builder *b, vm_ref predicate, uint32_t if_true, uint32_t if_false) {
  vm_refs sources = {{predicate}, 1};
  vm_refs_add(&sources, vm_constant(b, if_true, false));
  vm_refs_add(&sources, vm_constant(b, if_false, false));
  return computed(b, VM_OP_LANES, &choose, false, &sources, 0);
}

vm_ref vm_negated(vm_builder *b, vm_ref predicate) { return vm_selected(b, predicate, 0, 1); }

vm_ref vm_neither(vm_builder *b, vm_ref predicate, vm_ref other) {
  return computed(b, VM_OP_LANES, &neither, false, &(vm_refs){{predicate, other}, 2}, 0);
}

vm_ref vm_in_range_from(vm_builder *b, vm_ref address, vm_ref start, uint64_t size) {
  vm_refs sources = {{address, start, vm_constant(b, size, true)}, 3};
  return computed(b, VM_OP_LANES, &in_range, false, &sources, 0);
}

vm_ref vm_in_range(vm_builder *b, vm_ref address, uint64_t start, uint64_t size) {
  return vm_in_range_from(b, address, vm_constant(b, start, true), size);
}

vm_ref vm_extracted(vm_builder *b, vm_ref cell, unsigned shift, unsigned bits, bool is_signed) {
  if (shift == 0 && bits >= 32) return vm_resized(b, cell, bits == 64, false);
  uint64_t field = shift | bits << FIELD_BITS_SHIFT | (is_signed ? FIELD_SIGNED : 0);
  vm_refs sources = {{vm_resized(b, cell, true, false)}, 1};
  return computed(b, VM_OP_LANES, &extract_field, false, &sources, field);
}

vm_ref vm_inserted(vm_builder *b, vm_ref cell, vm_ref field, unsigned shift, unsigned bits) {
  if (bits == 8 * vm_lane_bytes(cell)) return field;
  vm_refs sources = {{vm_resized(b, cell, true, false), field}, 2};
  return computed(b, VM_OP_LANES, &insert_field, true, &sources, shift | bits << FIELD_BITS_SHIFT);
}
