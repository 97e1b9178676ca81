// The computations that lowering adds of its own: moves, changes of width, address arithmetic and
// the fields of .param cells.
#include "vm/interpret/plain.h"

VM_INLINE uint32_t extract(uint64_t cell, uint64_t detail) {
  vm_field field = {.detail = detail};
  unsigned spare = 32 - field.bits;
  uint32_t top = (uint32_t)(cell >> field.shift) << spare;
  return field.is_signed ? (uint32_t)((int32_t)top >> spare) : top >> spare;
}

VM_INLINE uint64_t insert(uint64_t cell, uint64_t value, uint64_t detail) {
  vm_field field = {.detail = detail};
  uint64_t mask = ((UINT64_C(1) << field.bits) - 1) << field.shift;
  return (cell & ~mask) | (value << field.shift & mask);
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

const vm_lane_handler *vm_plain_handler(const vm_ir_op *op) {
  bool wide = op->result_count > 0 && vm_is_wide(op->results[0]);
  switch (op->kind) {
  case VM_OP_MOVE: return wide ? &copy_64 : &copy_32;
  case VM_OP_RESIZE: return !wide ? &keep_low_half : op->is_signed ? &extend_sign : &extend_zero;
  case VM_OP_ADD: return wide ? &add_64 : &add_32;
  case VM_OP_SELECT: return &choose;
  case VM_OP_NEITHER: return &neither;
  case VM_OP_IN_RANGE: return &in_range;
  case VM_OP_EXTRACT: return &extract_field;
  case VM_OP_INSERT: return &insert_field;
  default: return NULL;
  }
}
