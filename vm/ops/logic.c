// Logic and shifts.
#include "vm/ops/ops.h"

// Shifts do not wrap their amount: past the width, all bits are shifted out.
VM_INLINE uint32_t amount_up_to(vm_lane at, unsigned source, uint32_t limit) {
  return vm_u32(at, source) < limit ? vm_u32(at, source) : limit;
}

VM_INLINE uint32_t left_32(uint32_t value, uint32_t amount) {
  return value << (amount & 31) & mask_if(amount < 32);
}

VM_INLINE uint32_t right_32(uint32_t value, uint32_t amount) {
  return value >> (amount & 31) & mask_if(amount < 32);
}

VM_INLINE uint64_t left_64(uint64_t value, uint64_t amount) {
  return value << (amount & 63) & (0 - (uint64_t)(amount < 64));
}

VM_INLINE uint64_t right_64(uint64_t value, uint64_t amount) {
  return value >> (amount & 63) & (0 - (uint64_t)(amount < 64));
}

// AVX2 has no arithmetic shift of 64 bits, so a negative value is shifted as its complement.
VM_INLINE uint64_t right_signed_64(int64_t value, uint64_t amount) {
  uint64_t negative = 0 - (uint64_t)(value < 0);
  return right_64((uint64_t)value ^ negative, amount) ^ negative;
}

VM_INLINE uint32_t funnel(vm_lane at) {
  uint32_t amount = select_bits(mask_if(form_at(at).mode == PTX_MODE_CLAMP),
                                amount_up_to(at, 2, 32), vm_u32(at, 2) & 31);
  uint32_t right = select_bits(flag_mask(at, PTX_FLAG_LEFT), 32 - amount, amount);
  return right_32(vm_u32(at, 0), right) | left_32(vm_u32(at, 1), 32 - right);
}

// Each bit of the result is the bit of the table that the same bits of a, b and c index.
VM_INLINE uint32_t table_by_c(vm_lane at, unsigned first) {
  uint32_t table = vm_u32(at, 3) >> first;
  return select_bits(vm_u32(at, 2), 0U - (table >> 1 & 1), 0U - (table & 1));
}

VM_INLINE uint32_t look_up(vm_lane at) {
  return select_bits(vm_u32(at, 0),
                     select_bits(vm_u32(at, 1), table_by_c(at, 6), table_by_c(at, 4)),
                     select_bits(vm_u32(at, 1), table_by_c(at, 2), table_by_c(at, 0)));
}

static void look_up_and_test(vm_lane at) {
  uint32_t result = look_up(at);
  bool other = vm_u32(at, 4);
  vm_set_u32(at, 0, result);
  vm_set_u32(at, 1, form_at(at).combine == PTX_COMBINE_AND ? result && other : result || other);
}

VM_VECTOR_HANDLER(and_32, vm_set_u32(at, 0, vm_u32(at, 0) & vm_u32(at, 1)));
VM_VECTOR_HANDLER(and_64, vm_set_u64(at, 0, vm_u64(at, 0) & vm_u64(at, 1)));
VM_VECTOR_HANDLER(or_32, vm_set_u32(at, 0, vm_u32(at, 0) | vm_u32(at, 1)));
VM_VECTOR_HANDLER(or_64, vm_set_u64(at, 0, vm_u64(at, 0) | vm_u64(at, 1)));
VM_VECTOR_HANDLER(xor_32, vm_set_u32(at, 0, vm_u32(at, 0) ^ vm_u32(at, 1)));
VM_VECTOR_HANDLER(xor_64, vm_set_u64(at, 0, vm_u64(at, 0) ^ vm_u64(at, 1)));
VM_VECTOR_HANDLER(not_32, vm_set_u32(at, 0, ~vm_u32(at, 0)));
VM_VECTOR_HANDLER(not_64, vm_set_u64(at, 0, ~vm_u64(at, 0)));
VM_VECTOR_HANDLER(cnot_16, vm_set_u32(at, 0, (vm_u32(at, 0) & 0xFFFF) == 0));
VM_VECTOR_HANDLER(cnot_32, vm_set_u32(at, 0, vm_u32(at, 0) == 0));
VM_VECTOR_HANDLER(cnot_64, vm_set_u64(at, 0, vm_u64(at, 0) == 0));
VM_VECTOR_HANDLER(shl_32, vm_set_u32(at, 0, left_32(vm_u32(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(shl_64, vm_set_u64(at, 0, left_64(vm_u64(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(shr_u16, vm_set_u32(at, 0, right_32(vm_u32(at, 0) & 0xFFFF, vm_u32(at, 1))));
VM_VECTOR_HANDLER(shr_u32, vm_set_u32(at, 0, right_32(vm_u32(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(shr_u64, vm_set_u64(at, 0, right_64(vm_u64(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(shr_s16,
                  vm_set_s32(at, 0,
                             (int32_t)(vm_u32(at, 0) << 16) >> (16 + amount_up_to(at, 1, 15))));
VM_VECTOR_HANDLER(shr_s32, vm_set_s32(at, 0, vm_s32(at, 0) >> amount_up_to(at, 1, 31)));
VM_VECTOR_HANDLER(shr_s64, vm_set_u64(at, 0, right_signed_64(vm_s64(at, 0), vm_u32(at, 1))));
VM_VECTOR_HANDLER(shf, vm_set_u32(at, 0, funnel(at)));
VM_VECTOR_HANDLER(lop3, vm_set_u32(at, 0, look_up(at)));
VM_SCALAR_HANDLER(lop3_with_predicate, look_up_and_test(at));

static const ops_entry HANDLERS[] = {
    {PTX_OP_AND, PTX_MODE_NONE, TYPE_BIT(PRED) | ANY_16 | ANY_32, &and_32}, // a & b
    {PTX_OP_AND, PTX_MODE_NONE, ANY_64, &and_64},
    {PTX_OP_OR, PTX_MODE_NONE, TYPE_BIT(PRED) | ANY_16 | ANY_32, &or_32}, // a | b
    {PTX_OP_OR, PTX_MODE_NONE, ANY_64, &or_64},
    {PTX_OP_XOR, PTX_MODE_NONE, TYPE_BIT(PRED) | ANY_16 | ANY_32, &xor_32}, // a ^ b
    {PTX_OP_XOR, PTX_MODE_NONE, ANY_64, &xor_64},
    {PTX_OP_NOT, PTX_MODE_NONE, ANY_16 | ANY_32, &not_32}, // ~a
    {PTX_OP_NOT, PTX_MODE_NONE, ANY_64, &not_64},
    {PTX_OP_NOT, PTX_MODE_NONE, TYPE_BIT(PRED), &cnot_32},
    {PTX_OP_CNOT, PTX_MODE_NONE, ANY_16, &cnot_16}, // !a
    {PTX_OP_CNOT, PTX_MODE_NONE, ANY_32, &cnot_32},
    {PTX_OP_CNOT, PTX_MODE_NONE, ANY_64, &cnot_64},
    {PTX_OP_SHL, PTX_MODE_NONE, ANY_16 | ANY_32, &shl_32}, // a << b
    {PTX_OP_SHL, PTX_MODE_NONE, ANY_64, &shl_64},
    {PTX_OP_SHR, PTX_MODE_NONE, TYPE_BIT(S16), &shr_s16}, // a >> b, filled with the sign
    {PTX_OP_SHR, PTX_MODE_NONE, TYPE_BIT(S32), &shr_s32},
    {PTX_OP_SHR, PTX_MODE_NONE, TYPE_BIT(S64), &shr_s64},
    {PTX_OP_SHR, PTX_MODE_NONE, ANY_16, &shr_u16}, // a >> b, filled with zeros
    {PTX_OP_SHR, PTX_MODE_NONE, ANY_32, &shr_u32},
    {PTX_OP_SHR, PTX_MODE_NONE, ANY_64, &shr_u64},
    {PTX_OP_SHF, PTX_MODE_NONE, ANY_32, &shf},   // 32 bits of b:a, shifted by c
    {PTX_OP_LOP3, PTX_MODE_NONE, ANY_32, &lop3}, // Any function of three bits, from its table
};

bool ops_bind_logic(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  if (form.combine != PTX_COMBINE_NONE) return bind_lanes(binding, &lop3_with_predicate);
  return bind_lanes(binding, ops_find(HANDLERS, COUNT_OF(HANDLERS), form));
}
