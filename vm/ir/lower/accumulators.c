// Finds where a register may be held by a wgmma that nothing has waited for, and tells the machine
// what other instructions do to it there. Functions without wgmma pay nothing.
//
// Compilers move accumulators between registers while a wgmma runs, and ptxas removes the moves: so
// a move passes the hold on. Where they pack, choose or spill them instead, ptxas waits first: so
// the register is settled. Anything else reads the old value.
#include <string.h>

#include "vm/ir/lower/builder.h"

// A function whose sets would take more bits than this has each wgmma complete at once.
#define MOST_SET_BITS (UINT64_C(1) << 28)

typedef struct vm_holds {
  size_t words;
  uint64_t *entries; // A set of registers for each block; NULL where nothing stays held.
  uint64_t *now;     // Its last word is set while a wgmma may be uncommitted.
  bool emits;
} holds;

static bool is_held(const vm_builder *b, uint32_t reg) {
  return (b->holds->now[reg / 64] >> reg % 64 & 1) != 0;
}

static void hold(const vm_builder *b, uint32_t reg) {
  b->holds->now[reg / 64] |= UINT64_C(1) << reg % 64;
}

static void emit(vm_builder *b, vm_accumulator_action action, uint32_t reg) {
  bool releases = action == VM_ACCUMULATOR_SETTLE || action == VM_ACCUMULATOR_OVERWRITE;
  if (releases && b->instruction->guard == PTX_NO_REGISTER)
    b->holds->now[reg / 64] &= ~(UINT64_C(1) << reg % 64);
  bool is_observed = (b->ir->lowering & VM_LOWER_OBSERVED) != 0;
  if (!b->holds->emits || (action == VM_ACCUMULATOR_TOUCH && !is_observed)) return;
  vm_values results = {0};
  if (action == VM_ACCUMULATOR_SETTLE || action == VM_ACCUMULATOR_MOVE)
    vm_values_add(b, &results, vm_ptx_register(b, reg, 0));
  vm_values sources = {results.items, results.count, 0};
  if (action == VM_ACCUMULATOR_MOVE)
    vm_values_add(b, &sources, vm_ptx_register(b, b->instruction->operands[0].index, 0));
  vm_ir_op *op = vm_emit(b, VM_OP_ACCUMULATOR, &results, &sources);
  op->variant = (uint8_t)action;
  op->detail = reg;
}

static bool only_carries(const ptx_instruction *instruction) {
  ptx_space space = instruction->modifiers->space;
  bool may_spill =
      space == PTX_SPACE_GENERIC || space == PTX_SPACE_LOCAL || space == PTX_SPACE_PARAM;
  return instruction->opcode == PTX_OP_MOV || instruction->opcode == PTX_OP_SELP ||
         (instruction->opcode == PTX_OP_ST && may_spill);
}

static void note_operand(vm_builder *b, const ptx_operand *operand, bool written) {
  bool has_elements = operand->kind == PTX_OPERAND_VECTOR || operand->kind == PTX_OPERAND_LIST;
  for (uint32_t i = 0; has_elements && i < operand->count; i++)
    note_operand(b, &operand->elements[i], written);
  if (operand->kind != PTX_OPERAND_REGISTER || operand->written != written) return;
  if (!is_held(b, operand->index)) return;
  bool carries = only_carries(b->instruction);
  if (!carries) emit(b, VM_ACCUMULATOR_TOUCH, operand->index);
  if (written) emit(b, VM_ACCUMULATOR_OVERWRITE, operand->index);
  if (!written && carries) emit(b, VM_ACCUMULATOR_SETTLE, operand->index);
}

static void settle_all(vm_builder *b) {
  for (size_t word = 0; word + 1 < b->holds->words; word++) {
    for (uint64_t rest = b->holds->now[word]; rest != 0; rest &= rest - 1)
      emit(b, VM_ACCUMULATOR_SETTLE, (uint32_t)(word * 64) + (uint32_t)__builtin_ctzll(rest));
  }
}

void vm_before_instruction(vm_builder *b) {
  if (b->holds == NULL) return;
  const ptx_instruction *instruction = b->instruction;
  const ptx_operand *operands = instruction->operands;
  if (instruction->opcode == PTX_OP_MOV && operands[0].kind == PTX_OPERAND_REGISTER &&
      operands[1].kind == PTX_OPERAND_REGISTER && is_held(b, operands[1].index)) {
    emit(b, VM_ACCUMULATOR_MOVE, operands[1].index);
    hold(b, operands[0].index);
    return;
  }
  bool returns =
      instruction->opcode == PTX_OP_RET && b->code->function->kind != PTX_FUNCTION_KERNEL;
  if (returns || instruction->opcode == PTX_OP_CALL) settle_all(b);
  const unsigned first = instruction->opcode == PTX_OP_WGMMA_MMA_ASYNC;
  for (unsigned i = first; i < instruction->operand_count; i++)
    note_operand(b, &operands[i], false);
  for (unsigned i = first; i < instruction->operand_count; i++) note_operand(b, &operands[i], true);
}

void vm_after_instruction(vm_builder *b) {
  if (b->holds == NULL) return;
  const ptx_instruction *instruction = b->instruction;
  const ptx_operand *first = instruction->operands;
  uint64_t *is_uncommitted = &b->holds->now[b->holds->words - 1];
  if (instruction->opcode == PTX_OP_WGMMA_MMA_ASYNC) {
    for (uint32_t i = 0; i < first->count; i++) {
      if (first->elements[i].kind == PTX_OPERAND_REGISTER) hold(b, first->elements[i].index);
    }
    *is_uncommitted = true;
    if (b->holds->entries == NULL) settle_all(b);
  }
  if (instruction->guard != PTX_NO_REGISTER) return;
  if (instruction->opcode == PTX_OP_WGMMA_COMMIT_GROUP) *is_uncommitted = false;
  if (instruction->opcode == PTX_OP_WGMMA_WAIT_GROUP && first->bits == 0 && !*is_uncommitted)
    memset(b->holds->now, 0, b->holds->words * sizeof(uint64_t));
}

vm_values vm_held_accumulators(vm_builder *b) {
  vm_values held = {0};
  for (uint32_t reg = 0; b->holds != NULL && reg < b->code->function->register_count; reg++) {
    if (is_held(b, reg)) vm_values_add(b, &held, vm_ptx_register(b, reg, 0));
  }
  return held;
}

void vm_before_block(const vm_builder *b, uint32_t block) {
  const holds *h = b->holds;
  if (h != NULL && h->entries != NULL)
    memcpy(h->now, h->entries + block * h->words, h->words * sizeof *h->now);
}

// Adds what a block leaves held to its successors. True if that was news to any.
static bool flow_through(vm_builder *b, const ptx_cfg *cfg, uint32_t index) {
  const holds *h = b->holds;
  const ptx_block *block = &cfg->blocks[index];
  vm_before_block(b, index);
  for (uint32_t i = block->first; i < block->end; i++) {
    b->instruction = &b->code->function->instructions[i];
    vm_before_instruction(b);
    vm_after_instruction(b);
  }
  uint64_t news = 0;
  for (uint32_t s = 0; s < block->successor_count; s++) {
    uint64_t *entry = h->entries + block->successors[s] * h->words;
    for (size_t word = 0; word < h->words; word++) {
      news |= h->now[word] & ~entry[word];
      entry[word] |= h->now[word];
    }
  }
  return news != 0;
}

void vm_find_holds(vm_builder *b, const ptx_cfg *cfg) {
  const ptx_function *function = b->code->function;
  uint32_t i = 0;
  while (i < function->instruction_count &&
         function->instructions[i].opcode != PTX_OP_WGMMA_MMA_ASYNC)
    i++;
  b->holds = NULL;
  if (i == function->instruction_count) return;
  holds *h = vm_builder_array(b, &b->scratch, 1, sizeof *h);
  const size_t words = function->register_count / 64 + 2;
  uint64_t *now = vm_builder_array(b, &b->scratch, words, sizeof *now);
  if (b->failed) return;
  *(b->holds = h) = (holds){.words = words, .now = now};
  // Unoptimised code keeps its accumulators in memory.
  if (!b->code->module->target.debug && 64 * words * cfg->block_count <= MOST_SET_BITS)
    h->entries = vm_builder_array(b, &b->scratch, words * cfg->block_count, sizeof *now);
  for (bool has_news = h->entries != NULL; has_news;) {
    has_news = false;
    for (uint32_t block = 0; block < cfg->block_count; block++)
      has_news |= flow_through(b, cfg, block);
  }
  h->emits = true;
  b->instruction = NULL;
}
