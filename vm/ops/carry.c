// Extended-precision arithmetic: add.cc, addc, sub.cc, subc, mad.cc and madc.
//
// As in the hardware, a subtraction adds the complement, so the flag that it leaves is set where
// there was no borrow. That shows when a chain mixes additions and subtractions.
#include "vm/ops/ops.h"

// Each is d = x + y + carry, where x and y are a and b, a and ~b, or half of a * b and c.
typedef enum first_term { FIRST_SOURCE, LOW_PRODUCT, HIGH_PRODUCT } first_term;

static first_term first_term_of(ops_form form) {
  if (form.opcode != PTX_OP_MAD && form.opcode != PTX_OP_MADC) return FIRST_SOURCE;
  return form.mode == PTX_MODE_HI ? HIGH_PRODUCT : LOW_PRODUCT;
}

VM_INLINE bool subtracts(vm_lane at) {
  return (form_at(at).opcode == PTX_OP_SUB) | (form_at(at).opcode == PTX_OP_SUBC);
}

// `last` is the source that y comes from. The flag follows it, if the instruction takes one.
VM_INLINE uint32_t carry_in(vm_lane at, unsigned last) {
  const uint8_t opcode = form_at(at).opcode;
  const bool takes = (opcode == PTX_OP_ADDC) | (opcode == PTX_OP_SUBC) | (opcode == PTX_OP_MADC);
  return select_bits(mask_if(takes), vm_u32(at, last + takes) & 1, subtracts(at));
}

VM_INLINE uint32_t high_product_32(vm_lane at) {
  const uint32_t a = vm_u32(at, 0);
  const uint32_t b = vm_u32(at, 1);
  const uint32_t excess = (mask_if(a >> 31) & b) + (mask_if(b >> 31) & a);
  return (uint32_t)((uint64_t)a * b >> 32) - (excess & mask_if(form_at(at).type == PTX_TYPE_S32));
}

VM_INLINE void add_32(vm_lane at, first_term term, bool sets_flag) {
  const unsigned last = term == FIRST_SOURCE ? 1 : 2;
  const uint32_t x = term == HIGH_PRODUCT  ? high_product_32(at)
                     : term == LOW_PRODUCT ? vm_u32(at, 0) * vm_u32(at, 1)
                                           : vm_u32(at, 0);
  const uint32_t both = x + (vm_u32(at, last) ^ mask_if(subtracts(at)));
  const uint32_t sum = both + carry_in(at, last);
  vm_set_u32(at, 0, sum);
  if (sets_flag) vm_set_u32(at, 1, (both < x) | (sum < both));
}

VM_INLINE void add_64(vm_lane at) {
  const ops_form form = form_at(at);
  const first_term term = first_term_of(form);
  const unsigned last = term == FIRST_SOURCE ? 1 : 2;
  uint64_t x = vm_u64(at, 0);
  if (term != FIRST_SOURCE) {
    const wide_uint product = form.type == PTX_TYPE_S64
                                  ? (wide_uint)((wide_int)vm_s64(at, 0) * vm_s64(at, 1))
                                  : (wide_uint)x * vm_u64(at, 1);
    x = (uint64_t)(term == HIGH_PRODUCT ? product >> 64 : product);
  }
  const uint64_t y = subtracts(at) ? ~vm_u64(at, last) : vm_u64(at, last);
  const wide_uint sum = (wide_uint)x + y + carry_in(at, last);
  vm_set_u64(at, 0, (uint64_t)sum);
  if (form.flags & PTX_FLAG_CC) vm_set_u32(at, 1, (uint32_t)(sum >> 64));
}

VM_VECTOR_HANDLER(plain, add_32(at, FIRST_SOURCE, false));
VM_VECTOR_HANDLER(plain_flagged, add_32(at, FIRST_SOURCE, true));
VM_VECTOR_HANDLER(low, add_32(at, LOW_PRODUCT, false));
VM_VECTOR_HANDLER(low_flagged, add_32(at, LOW_PRODUCT, true));
VM_VECTOR_HANDLER(high, add_32(at, HIGH_PRODUCT, false));
VM_VECTOR_HANDLER(high_flagged, add_32(at, HIGH_PRODUCT, true));
VM_SCALAR_HANDLER(wide, add_64(at));

bool ops_bind_carry(const ptx_instruction *instruction, vm_binding *binding) {
  static const vm_lane_handler *const narrow[][2] = {[FIRST_SOURCE] = {&plain, &plain_flagged},
                                                     [LOW_PRODUCT] = {&low, &low_flagged},
                                                     [HIGH_PRODUCT] = {&high, &high_flagged}};
  const ops_form form = ops_form_of(instruction);
  if (ptx_type_bits(form.type) == 64) return bind_lanes(binding, &wide);
  return bind_lanes(binding, narrow[first_term_of(form)][(form.flags & PTX_FLAG_CC) != 0]);
}
