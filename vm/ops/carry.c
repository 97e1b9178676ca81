// Extended-precision arithmetic: add.cc, addc, sub.cc, subc, mad.cc and madc.
//
// As in the hardware, a subtraction adds the complement, so the flag that it leaves is set where
// there was no borrow. That shows when a chain mixes additions and subtractions.
#include "vm/ops/ops.h"

static uint64_t product_half(vm_lane at, ops_form form, unsigned bits) {
  bool is_signed = form.type == PTX_TYPE_S32 || form.type == PTX_TYPE_S64;
  wide_uint a = (wide_uint)extend(source_bits(at, 0, bits), bits, is_signed);
  wide_uint b = (wide_uint)extend(source_bits(at, 1, bits), bits, is_signed);
  return (uint64_t)(a * b >> (form.mode == PTX_MODE_HI ? bits : 0)) & low_mask(bits);
}

// d = x + y + carry, where x and y are a and b, a and ~b, or half of a * b and c.
VM_INLINE void add_with_carry(vm_lane at, unsigned bits) {
  ops_form form = form_at(at);
  bool multiplies = form.opcode == PTX_OP_MAD || form.opcode == PTX_OP_MADC;
  bool subtracts = form.opcode == PTX_OP_SUB || form.opcode == PTX_OP_SUBC;
  bool takes_carry =
      form.opcode == PTX_OP_ADDC || form.opcode == PTX_OP_SUBC || form.opcode == PTX_OP_MADC;
  unsigned last = multiplies ? 2 : 1;

  uint64_t x = multiplies ? product_half(at, form, bits) : source_bits(at, 0, bits);
  uint64_t y = source_bits(at, last, bits) ^ (subtracts ? low_mask(bits) : 0);
  wide_uint sum = (wide_uint)x + y + (takes_carry ? vm_u32(at, last + 1) & 1 : subtracts);
  set_result(at, bits, (uint64_t)sum);
  if (form.flags & PTX_FLAG_CC) vm_set_u32(at, 1, (uint32_t)(sum >> bits));
}

VM_SCALAR_HANDLER(carry_32, add_with_carry(at, 32));
VM_SCALAR_HANDLER(carry_64, add_with_carry(at, 64));

bool ops_bind_carry(const ptx_instruction *instruction, vm_binding *binding) {
  return bind_lanes(binding, ptx_type_bits(instruction->type) == 64 ? &carry_64 : &carry_32);
}
