// The video instructions: scalar ones on a chosen byte, half or word, and SIMD ones on two halves
// or four bytes. Their modifiers and selectors are too many for a detail, so it is the instruction.
#include "vm/ops/ops.h"

static const ptx_instruction *instruction_at(vm_lane at) {
  return (const ptx_instruction *)(uintptr_t)at.rows->detail; // NOLINT(performance-no-int-to-ptr)
}

static bool is_comparison(const ptx_instruction *instruction) {
  return instruction->modifiers->compare != PTX_CMP_NONE;
}

// For operand 0, 1 or 2: d, a or b. A comparison names no type for d, which is unsigned.
static bool operand_is_signed(const ptx_instruction *instruction, unsigned operand) {
  const ptx_type *types = instruction->modifiers->types;
  if (!is_comparison(instruction)) return types[operand] == PTX_TYPE_S32;
  return operand > 0 && types[operand - 1] == PTX_TYPE_S32;
}

static bool compare(ptx_compare comparison, int64_t a, int64_t b) {
  switch (comparison) {
  case PTX_CMP_EQ: return a == b;
  case PTX_CMP_NE: return a != b;
  case PTX_CMP_LT: return a < b;
  case PTX_CMP_LE: return a <= b;
  case PTX_CMP_GT: return a > b;
  default: return a >= b;
  }
}

static unsigned shift_amount(ptx_mode mode, int64_t b) {
  return (unsigned)(mode == PTX_MODE_WRAP ? b & 31 : b > 32 ? 32 : b);
}

static int64_t primary_result(const ptx_instruction *instruction, int64_t a, int64_t b) {
  switch (instruction->opcode) {
  case PTX_OP_VADD:
  case PTX_OP_VADD2:
  case PTX_OP_VADD4: return a + b;
  case PTX_OP_VSUB:
  case PTX_OP_VSUB2:
  case PTX_OP_VSUB4: return a - b;
  case PTX_OP_VABSDIFF:
  case PTX_OP_VABSDIFF2:
  case PTX_OP_VABSDIFF4: return a < b ? b - a : a - b;
  case PTX_OP_VMIN:
  case PTX_OP_VMIN2:
  case PTX_OP_VMIN4: return a < b ? a : b;
  case PTX_OP_VMAX:
  case PTX_OP_VMAX2:
  case PTX_OP_VMAX4: return a > b ? a : b;
  case PTX_OP_VAVRG2:
  case PTX_OP_VAVRG4: return (a + b + (a + b >= 0)) >> 1; // Halves round away from zero.
  case PTX_OP_VSHL: return (int64_t)((uint64_t)a << shift_amount(instruction->modifiers->mode, b));
  case PTX_OP_VSHR: return a >> shift_amount(instruction->modifiers->mode, b);
  default: return compare(instruction->modifiers->compare, a, b);
  }
}

static uint32_t merged(uint32_t into, int64_t value, unsigned shift, unsigned bits) {
  return select_bits((uint32_t)low_mask(bits) << shift, (uint32_t)value << shift, into);
}

// ---- Scalar ----
//
// The H100 has no such instructions, and what NVIDIA's compiler emits for them departs from the
// manual in the corners noted below. These follow the GPU.

typedef struct {
  unsigned shift;
  unsigned bits;
} word_part;

static word_part part_of(const ptx_operand *operand) {
  if (operand->kind == PTX_OPERAND_IMMEDIATE || operand->selector.digits == 0)
    return (word_part){0, 32};
  unsigned bits = operand->selector.letter == 'b' ? 8 : 16;
  return (word_part){operand->selector.value * bits, bits};
}

static int64_t scalar_source(vm_lane at, unsigned source) {
  const ptx_instruction *instruction = instruction_at(at);
  word_part part = part_of(&instruction->operands[source + 1]);
  return (int64_t)extend(vm_u32(at, source) >> part.shift, part.bits,
                         operand_is_signed(instruction, source + 1));
}

static bool is_sum(const ptx_instruction *instruction) {
  return instruction->opcode == PTX_OP_VADD || instruction->opcode == PTX_OP_VSUB;
}

static bool is_shift(const ptx_instruction *instruction) {
  return instruction->opcode == PTX_OP_VSHL || instruction->opcode == PTX_OP_VSHR;
}

// Whether .sat to a word is left out: an unsigned result is taken to be in range if it cannot be
// negative.
static bool skips_saturation(const ptx_instruction *instruction) {
  if (operand_is_signed(instruction, 0)) return false;
  bool a_signed = operand_is_signed(instruction, 1);
  bool b_signed = operand_is_signed(instruction, 2);
  switch (instruction->opcode) {
  case PTX_OP_VABSDIFF: return true;
  case PTX_OP_VMAX: return !a_signed || !b_signed;
  case PTX_OP_VMIN: return !a_signed && !b_signed;
  default: return false;
  }
}

// A saturated word comes out sign-extended from 32 bits, even an unsigned one.
static int64_t scalar_saturated(const ptx_instruction *instruction, int64_t value, unsigned bits) {
  bool is_signed = operand_is_signed(instruction, 0);
  value = (int64_t)extend((uint64_t)value, 34, true);
  // Into a byte or a half, a negative value counts as too large. Shifts saturate as for a word.
  if (bits < 32 && !is_shift(instruction))
    return (int64_t)min_u64((uint64_t)value, low_mask(bits - is_signed));
  if (skips_saturation(instruction)) return value;
  // An unsigned sum saturates at zero only.
  if (is_sum(instruction) && !is_signed && value > 0) return (int32_t)value;
  return (int32_t)saturate(value, 32, is_signed);
}

// .min and .max compare 64 bits. A sum is sign-extended from 32 for that.
static uint32_t scalar_extreme(const ptx_instruction *instruction, int64_t value, uint32_t c) {
  bool is_signed = instruction->type == PTX_TYPE_S32;
  if (is_sum(instruction)) value = (int32_t)value;
  bool is_less = is_signed ? value < (int32_t)c : (uint64_t)value < c;
  return is_less == (instruction->modifiers->combine == PTX_COMBINE_MIN) ? (uint32_t)value : c;
}

static uint32_t scalar_result(vm_lane at) {
  const ptx_instruction *instruction = instruction_at(at);
  word_part part = part_of(&instruction->operands[0]);
  int64_t value = primary_result(instruction, scalar_source(at, 0), scalar_source(at, 1));
  if (instruction->modifiers->flags & PTX_FLAG_SAT)
    value = scalar_saturated(instruction, value, part.bits);
  if (instruction->operand_count < 4) return (uint32_t)value;

  uint32_t c = vm_u32(at, 2);
  if (instruction->modifiers->combine == PTX_COMBINE_ADD) return (uint32_t)value + c;
  if (instruction->modifiers->combine != PTX_COMBINE_NONE)
    return scalar_extreme(instruction, value, c);
  // .h1 takes the upper half of the value, not the lower.
  bool upper_half = part.bits == 16 && part.shift == 16;
  return merged(c, upper_half ? value >> 16 : value, part.shift, part.bits);
}

// vmad: a * b + c, with negations or one more, then scaled down and saturated. Whatever their
// types, whole words are multiplied and added as signed.
static uint32_t multiply_add(vm_lane at) {
  const ptx_instruction *instruction = instruction_at(at);
  const ptx_modifiers *modifiers = instruction->modifiers;
  bool negates_product = instruction->operands[1].negated != instruction->operands[2].negated;
  bool negates_c = instruction->operands[3].negated;
  bool is_signed = operand_is_signed(instruction, 1) || operand_is_signed(instruction, 2) ||
                   negates_product || negates_c;
  int64_t product = (int64_t)(int32_t)scalar_source(at, 0) * (int32_t)scalar_source(at, 1);
  int64_t c = vm_s32(at, 2);
  int64_t sum = (negates_product ? -product : product) + (negates_c ? -c : c) +
                ((modifiers->flags & PTX_FLAG_PO) != 0);
  unsigned scale = modifiers->mode == PTX_MODE_SHR7    ? 7
                   : modifiers->mode == PTX_MODE_SHR15 ? 15
                                                       : 0;
  sum = is_signed ? sum >> scale : (int64_t)((uint64_t)sum >> scale);
  return (uint32_t)(modifiers->flags & PTX_FLAG_SAT ? saturate(sum, 32, is_signed) : sum);
}

// ---- SIMD ----

// Element `index` of a or b, which its selector may take from either register.
static int64_t simd_source(vm_lane at, unsigned source, unsigned index, unsigned bits) {
  const ptx_instruction *instruction = instruction_at(at);
  const ptx_operand *operand = &instruction->operands[source + 1];
  unsigned place = source * 32 / bits + index;
  if (operand->kind != PTX_OPERAND_IMMEDIATE && operand->selector.digits != 0)
    place = operand->selector.value >> 4 * index & (64 / bits - 1);
  uint64_t both = (uint64_t)vm_u32(at, 1) << 32 | vm_u32(at, 0);
  return (int64_t)extend(both >> place * bits, bits, operand_is_signed(instruction, source + 1));
}

static bool is_in_mask(const ptx_operand *destination, unsigned index) {
  for (unsigned digit = 0; digit < destination->selector.digits; digit++) {
    if ((destination->selector.value >> 4 * digit & 15U) == index) return true;
  }
  return destination->selector.digits == 0;
}

static uint32_t simd_result(vm_lane at, unsigned bits) {
  const ptx_instruction *instruction = instruction_at(at);
  uint32_t result = vm_u32(at, 2);
  for (unsigned i = 0; i < 32 / bits; i++) {
    if (!is_in_mask(&instruction->operands[0], i)) continue;
    int64_t value =
        primary_result(instruction, simd_source(at, 0, i, bits), simd_source(at, 1, i, bits));
    if (instruction->modifiers->flags & PTX_FLAG_SAT)
      value = (int64_t)saturate(value, bits, operand_is_signed(instruction, 0));
    bool accumulates = instruction->modifiers->combine == PTX_COMBINE_ADD;
    result = accumulates ? result + (uint32_t)value : merged(result, value, i * bits, bits);
  }
  return result;
}

VM_SCALAR_HANDLER(scalar, vm_set_u32(at, 0, scalar_result(at)));
VM_SCALAR_HANDLER(vmad, vm_set_u32(at, 0, multiply_add(at)));
VM_SCALAR_HANDLER(two_halves, vm_set_u32(at, 0, simd_result(at, 16)));
VM_SCALAR_HANDLER(four_bytes, vm_set_u32(at, 0, simd_result(at, 8)));

bool ops_bind_video(const ptx_instruction *instruction, vm_binding *binding) {
  ptx_opcode opcode = instruction->opcode;
  binding->detail = (uintptr_t)instruction;
  if (opcode >= PTX_OP_VADD2 && opcode <= PTX_OP_VSET2) return bind_lanes(binding, &two_halves);
  if (opcode >= PTX_OP_VADD4 && opcode <= PTX_OP_VSET4) return bind_lanes(binding, &four_bytes);
  return bind_lanes(binding, opcode == PTX_OP_VMAD ? &vmad : &scalar);
}
