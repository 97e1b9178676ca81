// The figures are from the `operations` of bench/estimate/rates.py.
#include "vm/observe/profile/estimate/costs.h"

#include <math.h>

#include "vm/observe/profile/estimate/h100.h"

#define COST(slots, unit, busy, latency)                                                           \
  ((instruction_cost){slots, UNIT_##unit, busy, latency, false})
#define ROUTINE(slots, unit, busy, latency)                                                        \
  ((instruction_cost){slots, UNIT_##unit, busy, latency, true})
#define FREE COST(0, ISSUE, 0, 0)
#define PLAIN(count) COST(count, ISSUE, 0, 4)
#define LOGIC(count) COST(count, LOGIC, 0.5 * (count), 5)
#define SPECIAL(slots, latency) COST(slots, SPECIAL, 2, latency)
#define DOUBLE COST(1, DOUBLE, 0.5, 8)

static bool is_float(ptx_type type) { return ptx_type_kind_of(type) == PTX_KIND_FLOAT; }
static bool has_flag(const ptx_instruction *instruction, uint32_t flags) {
  return (instruction->modifiers->flags & flags) != 0;
}
static bool ends_in_constant(const ptx_instruction *instruction) {
  return instruction->operands[instruction->operand_count - 1].kind == PTX_OPERAND_IMMEDIATE;
}

// The registers that one of its values takes.
static double words(const ptx_instruction *instruction) {
  return ptx_type_bits(instruction->type) > 32 ? 2 : 1;
}

instruction_cost cost_of_repeated_division(void) { return COST(9, LOGIC, 3, 55); }

static instruction_cost integer_cost(const ptx_instruction *instruction) {
  const bool is_wide = words(instruction) > 1;
  switch (instruction->opcode) {
  case PTX_OP_ADD:
  case PTX_OP_ADDC:
  case PTX_OP_SUB:
  case PTX_OP_SUBC:
  case PTX_OP_NEG: return is_wide ? COST(2, LOGIC, 0.5, 9) : PLAIN(1);
  case PTX_OP_MUL:
  case PTX_OP_MAD:
  case PTX_OP_MADC:
    if (instruction->modifiers->mode == PTX_MODE_HI)
      return is_wide ? COST(8, MULTIPLY, 4, 30) : COST(1, MULTIPLY, 1, 9);
    return is_wide ? COST(4, MULTIPLY, 2, 15) : COST(1, MULTIPLY, 0.5, 4);
  case PTX_OP_DIV:
  case PTX_OP_REM:
    if (ends_in_constant(instruction)) return COST(is_wide ? 14 : 4, MULTIPLY, is_wide ? 5 : 1, 22);
    return is_wide ? ROUTINE(90, MULTIPLY, 32, 340) : COST(20, SPECIAL, 7, 125);
  case PTX_OP_BFIND: return SPECIAL(1, 18);
  default: return LOGIC(is_wide ? 4 : 1);
  }
}

static instruction_cost special_cost(const ptx_instruction *instruction) {
  const ptx_opcode opcode = instruction->opcode;
  const bool is_exact = !has_flag(instruction, PTX_FLAG_APPROX | PTX_FLAG_FULL);
  if (instruction->type == PTX_TYPE_F64) {
    if (!is_exact && has_flag(instruction, PTX_FLAG_FTZ)) return SPECIAL(1, 18);
    return ROUTINE(20, DOUBLE, is_exact ? 7 : 5, opcode == PTX_OP_DIV ? 110 : is_exact ? 80 : 55);
  }
  if (is_exact)
    return opcode == PTX_OP_DIV ? ROUTINE(12, SPECIAL, 4.5, 45) : ROUTINE(13, SPECIAL, 2, 50);
  if (opcode == PTX_OP_SIN || opcode == PTX_OP_COS) return SPECIAL(2, 21);
  if (instruction->type != PTX_TYPE_F32 || opcode == PTX_OP_TANH) return SPECIAL(1, 18);
  // Subnormal numbers are scaled before and after.
  return has_flag(instruction, PTX_FLAG_FTZ) ? SPECIAL(1 + (opcode == PTX_OP_DIV), 17)
                                             : SPECIAL(4, 38);
}

static instruction_cost float_cost(const ptx_instruction *instruction) {
  const ptx_opcode opcode = instruction->opcode;
  if (opcode == PTX_OP_DIV) return special_cost(instruction);
  if (opcode == PTX_OP_ABS || opcode == PTX_OP_NEG) return FREE;
  const bool selects = opcode == PTX_OP_MIN || opcode == PTX_OP_MAX || opcode == PTX_OP_COPYSIGN;
  if (instruction->type == PTX_TYPE_F64) return selects ? COST(4, LOGIC, 1.5, 20) : DOUBLE;
  if (selects) return LOGIC(1);
  return instruction->type == PTX_TYPE_F32 ? PLAIN(1) : COST(1, ISSUE, 0, 7);
}

static instruction_cost logic_cost(const ptx_instruction *instruction) {
  const ptx_opcode opcode = instruction->opcode;
  if (opcode == PTX_OP_POPC || opcode == PTX_OP_CLZ || opcode == PTX_OP_BREV)
    return COST(words(instruction), SPECIAL, 2 * words(instruction), 17);
  // A multiplier can shift left too.
  if (opcode == PTX_OP_SHL && ends_in_constant(instruction)) return PLAIN(words(instruction));
  return LOGIC(opcode == PTX_OP_BFE || opcode == PTX_OP_BFI ? 2 : words(instruction));
}

static instruction_cost compare_cost(const ptx_instruction *instruction) {
  if (instruction->opcode == PTX_OP_SELP) return LOGIC(words(instruction));
  instruction_cost cost = instruction->type == PTX_TYPE_F64 ? DOUBLE : LOGIC(words(instruction));
  cost.latency += 7;
  return cost;
}

static instruction_cost convert_cost(const ptx_instruction *instruction) {
  const ptx_type to = instruction->modifiers->types[0];
  const ptx_type from = instruction->modifiers->types[1];
  if (!is_float(to) && !is_float(from)) {
    const bool extends_sign =
        ptx_type_kind_of(from) == PTX_KIND_SIGNED && ptx_type_bits(to) > ptx_type_bits(from);
    return extends_sign ? LOGIC(1) : FREE;
  }
  const bool is_packing = is_float(to) && is_float(from) && to != from;
  const bool is_from_word = to == PTX_TYPE_F32 && ptx_type_bits(from) == 32 && !is_float(from);
  if (to == from && !instruction->modifiers->rounding) return PLAIN(1);
  return to != PTX_TYPE_F64 && from != PTX_TYPE_F64 && (is_packing || is_from_word)
             ? LOGIC(1)
             : SPECIAL(1, 17);
}

static instruction_cost move_cost(const ptx_instruction *instruction) {
  const ptx_operand *source = &instruction->operands[instruction->operand_count - 1];
  if (source->kind == PTX_OPERAND_SPECIAL)
    return source->index == PTX_SPECIAL_NTID || source->index == PTX_SPECIAL_NCTAID
               ? FREE
               : COST(1, ISSUE, 0, 25);
  const bool packs = source->kind == PTX_OPERAND_VECTOR && words(instruction) == 1;
  return packs ? LOGIC(1) : FREE;
}

static instruction_cost warp_cost(const ptx_instruction *instruction) {
  switch (instruction->opcode) {
  case PTX_OP_SHFL: return COST(1, L1, 1, 24);
  case PTX_OP_REDUX: return SPECIAL(2, 40);
  case PTX_OP_MATCH: return COST(1, BARRIER, 48, 280); // It takes 2 cycles for each value.
  default: return COST(1, LOGIC, 0.5, 12);
  }
}

static instruction_cost sync_cost(const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  switch (instruction->opcode) {
  case PTX_OP_BAR_WARP_SYNC: return PLAIN(1);
  case PTX_OP_BARRIER_CLUSTER_WAIT: return COST(1, BARRIER, 2, 180);
  case PTX_OP_FENCE:
  case PTX_OP_MEMBAR:
    if (modifiers->scope >= PTX_SCOPE_GPU && !has_flag(instruction, PTX_FLAG_PROXY))
      return COST(3, BARRIER, 8, 660);
    return COST(1, BARRIER, 2, 20);
  default: return COST(1, BARRIER, 2, 0);
  }
}

static instruction_cost matrix_cost(const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  const ptx_opcode opcode = instruction->opcode;
  const bool is_warpgroups = opcode == PTX_OP_WGMMA_MMA_ASYNC;
  if (opcode != PTX_OP_MMA && opcode != PTX_OP_MMA_SP && opcode != PTX_OP_WMMA_MMA &&
      !is_warpgroups)
    return PLAIN(1);
  // wmma on halves names only the types of its sums.
  const ptx_type factor = modifiers->type_count > 2 ? modifiers->types[1] : PTX_TYPE_F16;
  const bool is_sparse = opcode == PTX_OP_MMA_SP || modifiers->async.sparse;
  const double products = (double)modifiers->shape.m * modifiers->shape.n * modifiers->shape.k /
                          (is_sparse ? 2 : 1) / (is_warpgroups ? 4 : 1);
  const double rate = is_warpgroups ? H100_WGMMA_RATE : H100_MMA_RATE;
  const double busy = factor == PTX_TYPE_F64 ? products / H100_MMA_F64_RATE
                                             : products * ptx_type_bits(factor) / 16 / rate;
  return is_warpgroups ? COST(3, TENSOR, busy, 0) : COST(fmax(1, busy / 1.5), TENSOR, busy, 24);
}

instruction_cost cost_of(const ptx_instruction *instruction) {
  switch (ptx_instruction_class(instruction)) {
  case PTX_CLASS_INTEGER: return integer_cost(instruction);
  case PTX_CLASS_HALF:
  case PTX_CLASS_FLOAT:
  case PTX_CLASS_DOUBLE: return float_cost(instruction);
  case PTX_CLASS_SPECIAL_FUNCTION: return special_cost(instruction);
  case PTX_CLASS_LOGIC: return logic_cost(instruction);
  case PTX_CLASS_COMPARE: return compare_cost(instruction);
  case PTX_CLASS_MOVE: return move_cost(instruction);
  case PTX_CLASS_CONVERT: return convert_cost(instruction);
  case PTX_CLASS_WARP: return warp_cost(instruction);
  case PTX_CLASS_SYNC: return sync_cost(instruction);
  case PTX_CLASS_MATRIX: return matrix_cost(instruction);
  case PTX_CLASS_TEXTURE: return COST(1, L1, 8, 60);
  case PTX_CLASS_VIDEO: return LOGIC(3);
  case PTX_CLASS_CONTROL:
    return ROUTINE(instruction->opcode == PTX_OP_CALL ? 4 : 1, ISSUE, 0, H100_BRANCH_CYCLES);
  default: return instruction->modifiers->space == PTX_SPACE_PARAM ? FREE : PLAIN(1);
  }
}

static bool is_bitwise(ptx_opcode opcode) { return opcode >= PTX_OP_AND && opcode <= PTX_OP_NOT; }

bool cost_fuses(const ptx_instruction *producer, const ptx_instruction *user) {
  const ptx_opcode first = producer->opcode;
  if (is_bitwise(user->opcode))
    return is_bitwise(first) || (user->type == PTX_TYPE_PRED && first == PTX_OP_SETP);
  if (user->opcode != PTX_OP_ADD && user->opcode != PTX_OP_SUB) return false;
  if (is_float(user->type))
    return first == PTX_OP_MUL && !producer->modifiers->rounding && !user->modifiers->rounding;
  return first == PTX_OP_ADD || first == PTX_OP_SUB ||
         (first == PTX_OP_SHL && ends_in_constant(producer)) ||
         (first == PTX_OP_MUL && producer->modifiers->mode == PTX_MODE_WIDE);
}
