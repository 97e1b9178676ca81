// Follows addresses through a function's registers, whatever the order of its instructions. Any
// doubt gives UNKNOWN, so an origin is never wrong for code that stays within its objects.
#include "vm/observe/check/origin.h"

#include <string.h>

#include "vm/observe/check/uses.h"

static const check_origin number = {.kind = CHECK_ORIGIN_NUMBER};
static const check_origin unknown = {.kind = CHECK_ORIGIN_UNKNOWN};
static const check_origin unset = {.kind = CHECK_ORIGIN_UNSET};

static bool is_number(check_origin origin) {
  return origin.kind == CHECK_ORIGIN_NUMBER || origin.kind == CHECK_ORIGIN_PARAMETER_VALUE;
}

static bool are_equal(check_origin a, check_origin b) {
  return a.kind == b.kind && a.variable == b.variable && a.offset == b.offset;
}

static check_origin either(check_origin a, check_origin b) {
  if (a.kind == CHECK_ORIGIN_UNSET) return b;
  if (b.kind == CHECK_ORIGIN_UNSET || are_equal(a, b)) return a;
  return is_number(a) && is_number(b) ? number : unknown;
}

static check_origin sum(check_origin a, check_origin b) {
  if (a.kind == CHECK_ORIGIN_UNSET || b.kind == CHECK_ORIGIN_UNSET) return unset;
  if (is_number(a)) return is_number(b) ? number : b;
  return is_number(b) ? a : unknown;
}

// Arithmetic other than adding to an address may turn it into the distance to another.
static check_origin scrambled(check_origin origin) {
  if (origin.kind == CHECK_ORIGIN_UNSET) return unset;
  return is_number(origin) ? number : unknown;
}

static bool is_group(const ptx_operand *operand) {
  return operand->kind == PTX_OPERAND_VECTOR || operand->kind == PTX_OPERAND_LIST;
}

check_origin check_origin_of(const check_function *facts, const ptx_operand *operand) {
  ptx_operand_kind kind = operand->kind == PTX_OPERAND_ADDRESS ? operand->base : operand->kind;
  if (kind == PTX_OPERAND_REGISTER) return facts->origins[operand->index];
  if (kind == PTX_OPERAND_VARIABLE) {
    return (check_origin){.kind = CHECK_ORIGIN_VARIABLE, .variable = operand->variable};
  }
  check_origin origin = number;
  for (uint32_t i = 0; is_group(operand) && i < operand->count; i++) {
    origin = sum(origin, scrambled(check_origin_of(facts, &operand->elements[i])));
  }
  return origin;
}

static check_origin loaded(const ptx_instruction *load) {
  const ptx_operand *address = &load->operands[1];
  if (address->base != PTX_OPERAND_VARIABLE || ptx_type_size(load->type) != sizeof(uint64_t)) {
    return number;
  }
  const ptx_variable *variable = address->variable;
  if (variable->role != PTX_ROLE_PARAMETER || variable->owner->kind != PTX_FUNCTION_KERNEL) {
    return number;
  }
  return (check_origin){.kind = CHECK_ORIGIN_PARAMETER_VALUE,
                        .offset = (uint32_t)(variable->offset + address->offset)};
}

// nvcc takes the address of a local array by adding its offset to the register %SP or %SPL.
static bool takes_slot(const check_function *facts, const ptx_instruction *instruction) {
  const ptx_operand *operands = instruction->operands;
  if (instruction->opcode != PTX_OP_ADD || operands[1].kind != PTX_OPERAND_REGISTER ||
      operands[2].kind != PTX_OPERAND_IMMEDIATE) {
    return false;
  }
  check_origin frame = facts->origins[operands[1].index];
  const char *name = facts->function->registers[operands[1].index].name;
  return frame.kind == CHECK_ORIGIN_VARIABLE && operands[2].bits < frame.variable->size &&
         (strcmp(name, "%SP") == 0 || strcmp(name, "%SPL") == 0);
}

uint64_t check_slot_end(const check_function *facts, check_origin slot) {
  uint64_t end = slot.variable->size;
  for (uint32_t i = 0; i < facts->function->instruction_count; i++) {
    const ptx_instruction *instruction = &facts->function->instructions[i];
    if (!takes_slot(facts, instruction)) continue;
    uint64_t start = instruction->operands[2].bits;
    if (start > slot.offset && start < end) end = start;
  }
  return end;
}

static check_origin computed(const check_function *facts, const ptx_instruction *instruction) {
  if (takes_slot(facts, instruction)) {
    return (check_origin){CHECK_ORIGIN_SLOT, (uint32_t)instruction->operands[2].bits,
                          check_origin_of(facts, &instruction->operands[1]).variable};
  }
  check_origin sources[3] = {number, number, number};
  check_origin mixed = number;
  for (unsigned i = 1; i < instruction->operand_count; i++) {
    if (instruction->operands[i].kind == PTX_OPERAND_ADDRESS) return number;
    check_origin source = check_origin_of(facts, &instruction->operands[i]);
    if (i <= 3) sources[i - 1] = source;
    mixed = sum(mixed, scrambled(source));
  }
  switch (instruction->opcode) {
  case PTX_OP_CVTA:
    if (sources[0].kind == CHECK_ORIGIN_PARAMETER_VALUE) sources[0].kind = CHECK_ORIGIN_PARAMETER;
    return sources[0];
  case PTX_OP_MOV:
  case PTX_OP_MAPA: return sources[0];
  case PTX_OP_CVT: return is_number(sources[0]) ? number : sources[0];
  case PTX_OP_ADD: return sum(sources[0], sources[1]);
  case PTX_OP_SUB: return sum(sources[0], scrambled(sources[1]));
  case PTX_OP_MAD: return sum(scrambled(sum(sources[0], sources[1])), sources[2]);
  case PTX_OP_SELP: return either(sources[0], sources[1]);
  case PTX_OP_SETP: return number;
  default: return mixed;
  }
}

// Returns whether anything changed.
static bool assign(check_function *facts, const ptx_operand *result, check_origin origin) {
  bool changed = false;
  for (uint32_t i = 0; is_group(result) && i < result->count; i++) {
    changed |= assign(facts, &result->elements[i], scrambled(origin));
  }
  if (result->kind != PTX_OPERAND_REGISTER) return changed;
  check_origin before = facts->origins[result->index];
  facts->origins[result->index] = either(before, origin);
  return !are_equal(before, facts->origins[result->index]);
}

static bool propagate(check_function *facts) {
  bool changed = false;
  for (uint32_t i = 0; i < facts->function->instruction_count; i++) {
    const ptx_instruction *instruction = &facts->function->instructions[i];
    if (instruction->operand_count == 0 || !instruction->operands[0].written) continue;
    bool loads = instruction->opcode == PTX_OP_LD;
    changed |= assign(facts, &instruction->operands[0],
                      loads ? loaded(instruction) : computed(facts, instruction));
    if (instruction->pair != NULL) changed |= assign(facts, instruction->pair, number);
  }
  return changed;
}

static void note_use(check_function *facts, const ptx_operand *operand) {
  for (uint32_t i = 0; is_group(operand) && i < operand->count; i++) {
    note_use(facts, &operand->elements[i]);
  }
  bool is_base = operand->kind == PTX_OPERAND_ADDRESS && operand->base == PTX_OPERAND_REGISTER;
  if (is_base || (operand->kind == PTX_OPERAND_REGISTER && !operand->written)) {
    facts->is_read[operand->index] = true;
  }
  if (operand->kind == PTX_OPERAND_SPECIAL &&
      operand->index >= PTX_SPECIAL_RESERVED_SMEM_OFFSET_BEGIN &&
      operand->index <= PTX_SPECIAL_RESERVED_SMEM_OFFSET) {
    facts->uses_reserved_shared = true;
  }
}

// A device function's parameters and results in registers come from, and go to, its callers.
static void note_interface(check_function *facts, const ptx_variable *const *variables,
                           uint32_t count) {
  for (uint32_t i = 0; i < count; i++) {
    for (uint32_t k = 0; variables[i]->space == PTX_SPACE_REG && k < variables[i]->vector; k++) {
      facts->origins[variables[i]->first_register + k] = number;
      facts->is_read[variables[i]->first_register + k] = true;
    }
  }
}

static bool is_marked(const bool *marks, const ptx_operand *operand) {
  for (uint32_t i = 0; is_group(operand) && i < operand->count; i++) {
    if (is_marked(marks, &operand->elements[i])) return true;
  }
  return operand->kind == PTX_OPERAND_REGISTER && marks[operand->index];
}

// Returns whether a mark is new.
static bool mark(bool *marks, const ptx_operand *operand) {
  bool is_new = false;
  for (uint32_t i = 0; is_group(operand) && i < operand->count; i++) {
    is_new |= mark(marks, &operand->elements[i]);
  }
  if (operand->kind != PTX_OPERAND_REGISTER || marks[operand->index]) return is_new;
  return marks[operand->index] = true;
}

// Whether a value that this instruction takes may be tested, here or out of sight.
static bool may_test(const check_function *facts, const ptx_instruction *instruction) {
  ptx_space space = instruction->modifiers->space;
  if (instruction->opcode == PTX_OP_ST) return space == PTX_SPACE_PARAM || space == PTX_SPACE_LOCAL;
  return instruction->opcode == PTX_OP_SETP || instruction->opcode == PTX_OP_BRX_IDX ||
         instruction->opcode == PTX_OP_CALL || facts->function->kind != PTX_FUNCTION_KERNEL;
}

// Marks the registers that depend on a strong read. Returns whether any mark is new.
static bool follow_strong_reads(check_function *facts, bool *marks) {
  bool changed = false;
  for (uint32_t i = 0; i < facts->function->instruction_count; i++) {
    const ptx_instruction *instruction = &facts->function->instructions[i];
    bool depends = false;
    for (unsigned k = 0; k < instruction->operand_count; k++) {
      depends |= !instruction->operands[k].written && is_marked(marks, &instruction->operands[k]);
    }
    facts->may_poll |= depends && may_test(facts, instruction);
    if (instruction->operand_count == 0 || !instruction->operands[0].written) continue;
    bool reads = instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ATOM;
    if (depends || (reads && check_is_strong(instruction))) {
      changed |= mark(marks, &instruction->operands[0]);
    }
  }
  return changed;
}

check_function *check_function_analyse(arena *pool, const ptx_function *function) {
  check_function *facts = arena_alloc(pool, sizeof *facts);
  if (facts == NULL) return NULL;
  facts->function = function;
  facts->origins = arena_array(pool, function->register_count + 1, sizeof *facts->origins);
  facts->is_read = arena_array(pool, function->register_count + 1, sizeof *facts->is_read);
  facts->is_swapped = arena_array(pool, function->register_count + 1, sizeof *facts->is_swapped);
  bool *marks = arena_array(pool, function->register_count + 1, sizeof *marks);
  if (!facts->origins || !facts->is_read || !facts->is_swapped || !marks) return NULL;
  note_interface(facts, function->parameters, function->parameter_count);
  note_interface(facts, function->results, function->result_count);
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    const ptx_instruction *instruction = &function->instructions[i];
    for (unsigned k = 0; k < instruction->operand_count; k++) {
      note_use(facts, &instruction->operands[k]);
    }
    if (instruction->modifiers->combine == PTX_COMBINE_CAS &&
        instruction->operands[1].base == PTX_OPERAND_REGISTER) {
      facts->is_swapped[instruction->operands[1].index] = true;
    }
  }
  while (propagate(facts)) continue;
  while (follow_strong_reads(facts, marks)) continue;
  return check_find_uses(pool, facts) ? facts : NULL;
}

bool check_result_is_used(const check_function *facts, const ptx_operand *result) {
  return is_marked(facts->is_read, result);
}
