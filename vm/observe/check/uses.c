// Follows uses backwards through masks, shifts and moves, whatever the order of the instructions.
#include "vm/observe/check/uses.h"

bool check_is_atomic(const ptx_instruction *instruction) {
  return ptx_instruction_class(instruction) == PTX_CLASS_ATOMIC ||
         instruction->opcode == PTX_OP_CP_REDUCE_ASYNC_BULK ||
         instruction->opcode == PTX_OP_CP_REDUCE_ASYNC_BULK_TENSOR;
}

bool check_is_strong(const ptx_instruction *instruction) {
  ptx_class kind = ptx_instruction_class(instruction);
  if (kind != PTX_CLASS_LOAD && kind != PTX_CLASS_STORE) return kind == PTX_CLASS_ATOMIC;
  const ptx_modifiers *modifiers = instruction->modifiers;
  return modifiers->order > PTX_ORDER_WEAK || modifiers->cache == PTX_CACHE_CV ||
         modifiers->cache == PTX_CACHE_WT;
}

bool check_is_system_scope(const ptx_instruction *instruction) {
  ptx_scope scope = instruction->modifiers->scope;
  return check_is_strong(instruction) &&
         (scope == PTX_SCOPE_SYS || (scope == PTX_SCOPE_NONE && !check_is_atomic(instruction)));
}

bool check_uses_async_proxy(const ptx_instruction *instruction) {
  switch (instruction->opcode) {
  case PTX_OP_CP_ASYNC_BULK:
  case PTX_OP_CP_ASYNC_BULK_TENSOR:
  case PTX_OP_CP_REDUCE_ASYNC_BULK:
  case PTX_OP_CP_REDUCE_ASYNC_BULK_TENSOR:
  case PTX_OP_WGMMA_MMA_ASYNC: return true;
  default: return false;
  }
}

unsigned check_element_bytes(const ptx_instruction *instruction) {
  ptx_type type = instruction->type;
  if (type == PTX_TYPE_F16X2 || type == PTX_TYPE_BF16X2) return 2;
  return type != PTX_TYPE_NONE ? ptx_type_size(type) : 4;
}

const ptx_operand *check_address_operand(const ptx_instruction *instruction, bool stores) {
  bool copies = ptx_instruction_class(instruction) == PTX_CLASS_ASYNC_COPY;
  unsigned first = copies && !stores ? 1 : 0;
  unsigned end = copies ? first + 1 : instruction->operand_count;
  for (unsigned i = first; i < end && i < instruction->operand_count; i++) {
    if (instruction->operands[i].kind == PTX_OPERAND_ADDRESS) return &instruction->operands[i];
  }
  return NULL;
}

static uint64_t used_of(const check_function *facts, const ptx_operand *operand) {
  return operand->kind == PTX_OPERAND_REGISTER ? facts->used_bits[operand->index] : 0;
}

// Returns whether any bit is new.
static bool use(check_function *facts, const ptx_operand *operand, uint64_t bits) {
  bool is_new = false;
  if (operand->kind == PTX_OPERAND_VECTOR || operand->kind == PTX_OPERAND_LIST) {
    for (uint32_t i = 0; i < operand->count; i++) is_new |= use(facts, &operand->elements[i], bits);
  }
  bool is_base = operand->kind == PTX_OPERAND_ADDRESS && operand->base == PTX_OPERAND_REGISTER;
  if (!is_base && operand->kind != PTX_OPERAND_REGISTER) return is_new;
  is_new = (bits & ~facts->used_bits[operand->index]) != 0;
  facts->used_bits[operand->index] |= bits;
  return is_new;
}

// Of a value of `bits` bits that is extended. The sign counts if anything above it does.
static uint64_t before_extension(uint64_t used, unsigned bits, ptx_type type) {
  uint64_t low = check_low_bits(bits);
  bool needs_sign = ptx_type_kind_of(type) == PTX_KIND_SIGNED && (used & ~low) != 0;
  return (used & low) | (needs_sign ? low ^ low >> 1 : 0);
}

static uint64_t before_permutation(uint64_t used, uint64_t selectors, unsigned source) {
  uint64_t bits = 0;
  for (unsigned byte = 0; byte < 4; byte++, selectors >>= 4) {
    if ((used >> 8 * byte & 0xFF) != 0 && (selectors & 7) / 4 == source) {
      bits |= UINT64_C(0xFF) << 8 * (selectors & 3);
    }
  }
  return bits;
}

static uint64_t before_move(const check_function *facts, const ptx_instruction *instruction) {
  const ptx_operand *result = &instruction->operands[0];
  unsigned bits = ptx_type_bits(instruction->type);
  if (instruction->operands[1].kind == PTX_OPERAND_VECTOR || bits > 64) return UINT64_MAX;
  uint32_t count = check_element_count(result);
  uint64_t used = 0;
  for (uint32_t i = 0; i < count; i++) {
    used |= (used_of(facts, check_element(result, i)) & check_low_bits(bits / count))
            << i * (bits / count);
  }
  return used;
}

// The bits of source operand `k` that the instruction needs.
static uint64_t needed(const check_function *facts, const ptx_instruction *instruction,
                       unsigned k) {
  const ptx_operand *operands = instruction->operands;
  const ptx_modifiers *modifiers = instruction->modifiers;
  const ptx_operand *last = &operands[instruction->operand_count - 1];
  bool by_constant = last->kind == PTX_OPERAND_IMMEDIATE;
  unsigned bits = ptx_type_bits(instruction->type);
  uint64_t used = used_of(facts, operands) & check_low_bits(bits);
  switch (instruction->opcode) {
  case PTX_OP_MOV: return before_move(facts, instruction);
  case PTX_OP_ST: return k == 1 ? check_low_bits(bits) : UINT64_MAX;
  case PTX_OP_AND: return by_constant ? used & last->bits : used;
  case PTX_OP_OR:
  case PTX_OP_XOR: return used;
  case PTX_OP_SHL: return by_constant && last->bits < bits ? used >> last->bits : UINT64_MAX;
  case PTX_OP_SHR:
    if (!by_constant || last->bits >= bits) return UINT64_MAX;
    return before_extension(used, bits - (unsigned)last->bits, instruction->type) << last->bits;
  case PTX_OP_BFE:
    if (!by_constant || operands[2].kind != PTX_OPERAND_IMMEDIATE || operands[2].bits >= bits ||
        last->bits > bits - operands[2].bits) {
      return UINT64_MAX;
    }
    return before_extension(used, (unsigned)last->bits, instruction->type) << operands[2].bits;
  case PTX_OP_PRMT:
    if (!by_constant || modifiers->mode != PTX_MODE_NONE) return UINT64_MAX;
    return before_permutation(used, last->bits, k - 1);
  case PTX_OP_CVT:
    if (!check_is_integer(modifiers->types[0]) || !check_is_integer(modifiers->types[1]) ||
        (modifiers->flags & PTX_FLAG_SAT) != 0) {
      return UINT64_MAX;
    }
    used = before_extension(used_of(facts, operands), bits, instruction->type);
    return before_extension(used, ptx_type_bits(modifiers->types[1]), modifiers->types[1]);
  default: return UINT64_MAX;
  }
}

bool check_find_uses(arena *pool, check_function *facts) {
  const ptx_function *function = facts->function;
  facts->used_bits = arena_array(pool, function->register_count + 1, sizeof *facts->used_bits);
  if (facts->used_bits == NULL) return false;
  for (uint32_t i = 0; i < function->result_count; i++) {
    const ptx_variable *result = function->results[i];
    for (uint32_t k = 0; result->space == PTX_SPACE_REG && k < result->vector; k++) {
      facts->used_bits[result->first_register + k] = UINT64_MAX;
    }
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t i = function->instruction_count; i-- > 0;) {
      const ptx_instruction *instruction = &function->instructions[i];
      if (instruction->guard != PTX_NO_REGISTER) facts->used_bits[instruction->guard] = UINT64_MAX;
      bool accumulates = instruction->opcode == PTX_OP_WGMMA_MMA_ASYNC;
      for (unsigned k = 0; k < instruction->operand_count; k++) {
        if (instruction->operands[k].written && !accumulates) continue;
        changed |= use(facts, &instruction->operands[k], needed(facts, instruction, k));
      }
    }
  }
  return true;
}

uint64_t check_unused_bytes(const check_function *facts, const ptx_instruction *instruction) {
  if (instruction->opcode != PTX_OP_LD || ptx_type_bits(instruction->type) > 64) return 0;
  const ptx_operand *result = &instruction->operands[0];
  unsigned size = ptx_type_size(instruction->type);
  uint64_t unused = 0;
  for (uint32_t i = 0; i < check_element_count(result); i++) {
    uint64_t used = used_of(facts, check_element(result, i));
    used = before_extension(used, 8 * size, instruction->type);
    for (unsigned byte = 0; byte < size; byte++) {
      unused |= (uint64_t)((used >> 8 * byte & 0xFF) == 0) << (i * size + byte);
    }
  }
  return unused;
}
