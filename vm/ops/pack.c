// Packing and unpacking: mov with a vector on one side, and cvt.pack.
#include "vm/ops/ops.h"

// Here `source_type` of the form is the type of one piece.
static void pack_pieces(vm_lane at) {
  unsigned whole = ptx_type_bits(form_at(at).type);
  unsigned piece = ptx_type_bits(form_at(at).source_type);
  uint64_t packed = 0;
  for (unsigned i = 0; i * piece < whole; i++) packed |= source_bits(at, i, piece) << i * piece;
  set_result(at, whole, packed);
}

static void unpack_pieces(vm_lane at) {
  unsigned whole = ptx_type_bits(form_at(at).type);
  unsigned piece = ptx_type_bits(form_at(at).source_type);
  uint64_t packed = source_bits(at, 0, whole);
  for (unsigned i = 0; i * piece < whole; i++) vm_set_u32(at, i, (uint32_t)(packed >> i * piece));
}

// Saturates a and b, and shifts them in below c.
static uint32_t pack_saturated(vm_lane at) {
  ptx_type type = form_at(at).type;
  unsigned bits = ptx_type_bits(type);
  uint64_t packed = bits < 16 ? vm_u32(at, 2) : 0;
  for (unsigned i = 0; i < 2; i++) {
    uint64_t element = (uint64_t)saturate(vm_s32(at, i), bits, type_is_signed(type));
    packed = packed << bits | (element & low_mask(bits));
  }
  return (uint32_t)packed;
}

VM_VECTOR_HANDLER(join_32, vm_set_u32(at, 0, (vm_u32(at, 0) & 0xFFFF) | vm_u32(at, 1) << 16));
VM_VECTOR_HANDLER(join_64, vm_set_u64(at, 0, vm_u32(at, 0) | (uint64_t)vm_u32(at, 1) << 32));
VM_VECTOR_HANDLER(split_32, uint32_t whole = vm_u32(at, 0); vm_set_u32(at, 0, whole);
                  vm_set_u32(at, 1, whole >> 16));
VM_VECTOR_HANDLER(split_64, uint64_t whole = vm_u64(at, 0); vm_set_u32(at, 0, (uint32_t)whole);
                  vm_set_u32(at, 1, (uint32_t)(whole >> 32)));
VM_SCALAR_HANDLER(join_any, pack_pieces(at));
VM_SCALAR_HANDLER(split_any, unpack_pieces(at));
VM_SCALAR_HANDLER(cvt_pack, vm_set_u32(at, 0, pack_saturated(at)));

bool ops_bind_pack(const ptx_instruction *instruction, vm_binding *binding) {
  if (instruction->opcode == PTX_OP_CVT_PACK) return bind_lanes(binding, &cvt_pack);
  bool splits = instruction->operands[0].kind == PTX_OPERAND_VECTOR;
  const ptx_operand *vector = &instruction->operands[splits ? 0 : 1];
  unsigned bits = ptx_type_bits(instruction->type);
  if (vector->kind != PTX_OPERAND_VECTOR || vector->count < 2 || bits > 64) return false;
  if (vector->count == 2 && bits == 32) return bind_lanes(binding, splits ? &split_32 : &join_32);
  if (vector->count == 2 && bits == 64) return bind_lanes(binding, splits ? &split_64 : &join_64);

  ops_form form = ops_form_of(instruction);
  form.source_type = bits == 64 ? PTX_TYPE_B16 : PTX_TYPE_B8;
  binding->detail = form.detail;
  return bind_lanes(binding, splits ? &split_any : &join_any);
}
