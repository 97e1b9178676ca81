// Counting, finding, extracting and permuting bits.
#include "vm/ops/float.h"

VM_INLINE uint32_t count_ones(uint32_t x) {
  x -= x >> 1 & 0x55555555;
  x = (x & 0x33333333) + (x >> 2 & 0x33333333);
  x = (x + (x >> 4)) & 0x0F0F0F0F;
  x += x >> 8;
  return (x + (x >> 16)) & 63;
}

VM_INLINE uint32_t swap_fields(uint32_t x, uint32_t mask, unsigned width) {
  return (x >> width & mask) | (x & mask) << width;
}

VM_INLINE uint32_t reverse_32(uint32_t x) {
  x = swap_fields(swap_fields(x, 0x55555555, 1), 0x33333333, 2);
  return swap_fields(swap_fields(swap_fields(x, 0x0F0F0F0F, 4), 0x00FF00FF, 8), 0xFFFF, 16);
}

VM_INLINE uint64_t reverse_64(uint64_t x) {
  return (uint64_t)reverse_32((uint32_t)x) << 32 | reverse_32((uint32_t)(x >> 32));
}

static uint32_t significant_bits(uint64_t x) {
  return x == 0 ? 0 : 64 - (uint32_t)__builtin_clzll(x);
}

// The same from a float's exponent, which vectorises. Nothing rounds up, since the top bit is left
// with no neighbour.
VM_INLINE uint32_t significant_bits_32(uint32_t x) {
  const int32_t half = (int32_t)((x & ~(x >> 1)) >> 1);
  return select_bits(mask_if(x < 2), x, (f32_bits((float)half) >> 23) - 125);
}

// What bfind gives for a value that, less its sign, has `length` of its `bits`.
VM_INLINE uint32_t top_bit(vm_lane at, uint32_t length, uint32_t bits) {
  return select_bits(flag_mask(at, PTX_FLAG_SHIFTAMT), bits - length, length - 1) |
         mask_if(length == 0);
}

VM_INLINE uint32_t find_top_bit_32(vm_lane at) {
  uint32_t sign = mask_if(form_at(at).type == PTX_TYPE_S32) & mask_if(vm_s32(at, 0) < 0);
  return top_bit(at, significant_bits_32(vm_u32(at, 0) ^ sign), 32);
}

static uint32_t find_top_bit_64(vm_lane at) {
  bool is_negative = form_at(at).type == PTX_TYPE_S64 && vm_s64(at, 0) < 0;
  return top_bit(at, significant_bits(is_negative ? ~vm_u64(at, 0) : vm_u64(at, 0)), 64);
}

static uint32_t find_nth_set(uint32_t mask, uint32_t base, int64_t offset) {
  if (offset == INT32_MIN) return 0; // As on the GPU, where negating it overflows.
  if (offset == 0) return base < 32 && (mask >> base & 1) ? base : UINT32_MAX;
  int64_t step = offset > 0 ? 1 : -1;
  for (int64_t position = base; position >= 0 && position < 32; position += step) {
    if (mask >> position & 1) offset -= step;
    if (offset == 0) return (uint32_t)position;
  }
  return UINT32_MAX;
}

// The low `count` bits, for any count.
VM_INLINE uint32_t ones_32(uint32_t count) {
  return ~(UINT32_MAX << (count & 31)) | mask_if(count > 31);
}

VM_INLINE uint32_t extract_32(vm_lane at) {
  uint32_t is_signed = mask_if(form_at(at).type == PTX_TYPE_S32);
  uint32_t position = vm_u32(at, 1) & 0xFF;
  uint32_t field = ones_32(vm_u32(at, 2) & 0xFF);
  uint32_t fill = is_signed & mask_if(vm_s32(at, 0) < 0);
  uint32_t shifted = ((vm_u32(at, 0) ^ fill) >> (position & 31) & mask_if(position < 32)) ^ fill;
  return extend_32(shifted, field, is_signed & (field ^ field >> 1));
}

VM_INLINE uint32_t insert_32(vm_lane at) {
  uint32_t position = vm_u32(at, 2) & 0xFF;
  uint32_t field = ones_32(vm_u32(at, 3) & 0xFF) << (position & 31) & mask_if(position < 32);
  return select_bits(field, vm_u32(at, 0) << (position & 31), vm_u32(at, 1));
}

// The 64-bit forms take all 32 bits of their position and length, unlike the manual.
static uint64_t extract_64(vm_lane at) {
  bool is_signed = form_at(at).type == PTX_TYPE_S64;
  unsigned length = (unsigned)min_u64(vm_u32(at, 2), 64);
  wide_int shifted = extend(vm_u64(at, 0), 64, is_signed) >> min_u64(vm_u32(at, 1), 64);
  return length == 0 ? 0 : (uint64_t)extend((uint64_t)shifted, length, is_signed);
}

static uint64_t insert_64(uint64_t from, uint64_t into, uint32_t position, uint32_t length) {
  if (position >= 64) return into;
  uint64_t field = low_mask(length) << position;
  return (from << position & field) | (into & ~field);
}

// A position or width in szext and bmsk, where anything past 31 is treated alike.
VM_INLINE uint32_t clamped_or_wrapped(vm_lane at, unsigned source) {
  return vm_u32(at, source) & (mask_if(form_at(at).mode == PTX_MODE_CLAMP) | 31);
}

VM_INLINE uint32_t extend_field(vm_lane at) {
  uint32_t field = ones_32(clamped_or_wrapped(at, 1));
  uint32_t sign = mask_if(form_at(at).type == PTX_TYPE_S32) & (field ^ field >> 1);
  return extend_32(vm_u32(at, 0), field, sign);
}

VM_INLINE uint32_t field_mask(uint32_t position, uint32_t width) {
  return ones_32(width) << (position & 31) & mask_if(position < 32);
}

// Bits 0 to 2 of a selector pick a byte of b:a, and bit 3 spreads that byte's sign.
VM_INLINE uint32_t picked_byte(vm_lane at, uint32_t selectors, unsigned index) {
  uint32_t selector = selectors >> 4 * index;
  uint32_t word = select_bits(mask_if(selector & 4), vm_u32(at, 1), vm_u32(at, 0));
  uint32_t byte = word >> (selector & 3) * 8;
  return (select_bits(mask_if(selector & 8), mask_if(byte & 0x80), byte) & 0xFF) << 8 * index;
}

VM_INLINE uint32_t permute(vm_lane at, uint32_t selectors) {
  return picked_byte(at, selectors, 0) | picked_byte(at, selectors, 1) |
         picked_byte(at, selectors, 2) | picked_byte(at, selectors, 3);
}

// The selectors that each mode of prmt stands for, by the low two bits of c.
static const uint16_t MODE_SELECTORS[][4] = {
    [PTX_MODE_F4E] = {0x3210, 0x4321, 0x5432, 0x6543},
    [PTX_MODE_B4E] = {0x5670, 0x6701, 0x7012, 0x0123},
    [PTX_MODE_RC8] = {0x0000, 0x1111, 0x2222, 0x3333},
    [PTX_MODE_ECL] = {0x3210, 0x3211, 0x3222, 0x3333},
    [PTX_MODE_ECR] = {0x0000, 0x1110, 0x2210, 0x3210},
    [PTX_MODE_RC16] = {0x1010, 0x3232, 0x1010, 0x3232},
};

VM_VECTOR_HANDLER(popc_32, vm_set_u32(at, 0, count_ones(vm_u32(at, 0))));
VM_VECTOR_HANDLER(popc_64, vm_set_u32(at, 0,
                                      count_ones((uint32_t)vm_u64(at, 0)) +
                                          count_ones((uint32_t)(vm_u64(at, 0) >> 32))));
VM_VECTOR_HANDLER(brev_32, vm_set_u32(at, 0, reverse_32(vm_u32(at, 0))));
VM_SCALAR_HANDLER(brev_64, vm_set_u64(at, 0, reverse_64(vm_u64(at, 0))));
VM_VECTOR_HANDLER(clz_32, vm_set_u32(at, 0, 32 - significant_bits_32(vm_u32(at, 0))));
VM_SCALAR_HANDLER(clz_64, vm_set_u32(at, 0, 64 - significant_bits(vm_u64(at, 0))));
VM_VECTOR_HANDLER(bfind_32, vm_set_u32(at, 0, find_top_bit_32(at)));
VM_SCALAR_HANDLER(bfind_64, vm_set_u32(at, 0, find_top_bit_64(at)));
VM_SCALAR_HANDLER(fns,
                  vm_set_u32(at, 0, find_nth_set(vm_u32(at, 0), vm_u32(at, 1), vm_s32(at, 2))));
VM_VECTOR_HANDLER(bfe_32, vm_set_u32(at, 0, extract_32(at)));
VM_SCALAR_HANDLER(bfe_64, vm_set_u64(at, 0, extract_64(at)));
VM_VECTOR_HANDLER(bfi_32, vm_set_u32(at, 0, insert_32(at)));
VM_SCALAR_HANDLER(bfi_64, vm_set_u64(at, 0,
                                     insert_64(vm_u64(at, 0), vm_u64(at, 1), vm_u32(at, 2),
                                               vm_u32(at, 3))));
VM_VECTOR_HANDLER(szext, vm_set_u32(at, 0, extend_field(at)));
VM_VECTOR_HANDLER(bmsk,
                  vm_set_u32(at, 0,
                             field_mask(clamped_or_wrapped(at, 0), clamped_or_wrapped(at, 1))));
VM_VECTOR_HANDLER(prmt, vm_set_u32(at, 0, permute(at, vm_u32(at, 2))));
VM_SCALAR_HANDLER(prmt_by_mode,
                  vm_set_u32(at, 0,
                             permute(at, MODE_SELECTORS[form_at(at).mode][vm_u32(at, 2) & 3])));

static const ops_entry HANDLERS[] = {
    {PTX_OP_POPC, PTX_MODE_NONE, ANY_32, &popc_32}, // How many bits are set
    {PTX_OP_POPC, PTX_MODE_NONE, ANY_64, &popc_64},
    {PTX_OP_BREV, PTX_MODE_NONE, ANY_32, &brev_32}, // The bits in reverse order
    {PTX_OP_BREV, PTX_MODE_NONE, ANY_64, &brev_64},
    {PTX_OP_CLZ, PTX_MODE_NONE, ANY_32, &clz_32}, // How many zeros lead
    {PTX_OP_CLZ, PTX_MODE_NONE, ANY_64, &clz_64},
    {PTX_OP_BFIND, PTX_MODE_NONE, ANY_32, &bfind_32}, // The top bit that is not the sign
    {PTX_OP_BFIND, PTX_MODE_NONE, ANY_64, &bfind_64},
    {PTX_OP_FNS, PTX_MODE_NONE, ANY_32, &fns},    // The c-th set bit of a, counting from bit b
    {PTX_OP_BFE, PTX_MODE_NONE, ANY_32, &bfe_32}, // c bits of a, from bit b
    {PTX_OP_BFE, PTX_MODE_NONE, ANY_64, &bfe_64},
    {PTX_OP_BFI, PTX_MODE_NONE, ANY_32, &bfi_32}, // b, with d bits of a put at bit c
    {PTX_OP_BFI, PTX_MODE_NONE, ANY_64, &bfi_64},
    {PTX_OP_SZEXT, PTX_MODE_NONE, ANY_32, &szext}, // The low b bits of a, extended
    {PTX_OP_BMSK, PTX_MODE_NONE, ANY_32, &bmsk},   // b ones, from bit a
    {PTX_OP_PRMT, PTX_MODE_NONE, ANY_32, &prmt},   // Four bytes of b:a, picked by c
};

bool ops_bind_bit_field(const ptx_instruction *instruction, vm_binding *binding) {
  ops_form form = ops_form_of(instruction);
  if (form.opcode == PTX_OP_PRMT && form.mode != PTX_MODE_NONE)
    return bind_lanes(binding, &prmt_by_mode);
  return bind_lanes(binding, ops_find(HANDLERS, COUNT_OF(HANDLERS), form));
}
