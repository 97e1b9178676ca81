// Finds what a kernel may do, which decides how it is checked.
#include "vm/observe/check/traits.h"

#include "base/hash.h"
#include "vm/ir/ir.h"
#include "vm/observe/check/objects.h"
#include "vm/observe/check/uses.h"

enum { MOST_TARGETS = 64 };

typedef struct survey {
  check_grid *grid;
  const check_function *facts;
  unsigned strong_sizes; // Their sum, each counted once.
  unsigned global_atomic_sizes;
  bool has_wide_fence;
} survey;

static bool may_be_global(const survey *s, const ptx_instruction *instruction, bool stores) {
  ptx_space space = instruction->modifiers->space;
  const ptx_operand *address = check_address_operand(instruction, stores);
  if (space != PTX_SPACE_GENERIC || address == NULL) return space <= PTX_SPACE_GLOBAL;
  const ptx_variable *variable = check_origin_of(s->facts, address).variable;
  return variable == NULL || variable->space == PTX_SPACE_GLOBAL;
}

static void note_store(survey *s, const ptx_instruction *instruction) {
  check_traits *traits = &s->grid->traits;
  const ptx_operand *address = check_address_operand(instruction, true);
  const check_allocation *target =
      address != NULL ? check_allocation_of_origin(s->grid->checker, &s->grid->event,
                                                   check_origin_of(s->facts, address))
                      : NULL;
  for (size_t i = 0; i < traits->target_count; i++) {
    if (traits->targets[i] == target) return;
  }
  traits->stores_anywhere |= target == NULL || traits->target_count == MOST_TARGETS;
  if (!traits->stores_anywhere) traits->targets[traits->target_count++] = target;
}

// Atomics whose results nobody reads leave the same in memory in any order, rounding apart.
static bool commutes(const survey *s, const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  return check_is_atomic(instruction) && modifiers->order <= PTX_ORDER_RELAXED &&
         (modifiers->scope == PTX_SCOPE_NONE || modifiers->scope == PTX_SCOPE_GPU) &&
         modifiers->combine != PTX_COMBINE_CAS && modifiers->combine != PTX_COMBINE_EXCH &&
         !(instruction->opcode == PTX_OP_ATOM &&
           check_result_is_used(s->facts, &instruction->operands[0]));
}

static void note_strong(survey *s, const ptx_instruction *instruction) {
  check_traits *traits = &s->grid->traits;
  ptx_scope scope = instruction->modifiers->scope;
  s->strong_sizes |= check_element_bytes(instruction);
  traits->strong_may_race |= scope == PTX_SCOPE_CTA || scope == PTX_SCOPE_CLUSTER;
  if (!may_be_global(s, instruction, true)) return;
  s->global_atomic_sizes |= check_element_bytes(instruction);
  traits->has_global_atomics = true;
  traits->needs_order |= !commutes(s, instruction);
}

static bool writes_memory(const ptx_instruction *instruction) {
  ptx_class kind = ptx_instruction_class(instruction);
  return kind == PTX_CLASS_STORE || kind == PTX_CLASS_ATOMIC ||
         instruction->opcode == PTX_OP_WMMA_STORE_D ||
         (kind == PTX_CLASS_ASYNC_COPY && instruction->modifiers->space == PTX_SPACE_GLOBAL);
}

// What the machine's own functions do cannot be undone, but for a failed assert's message.
static bool acts_unseen(const ptx_instruction *instruction) {
  switch (instruction->opcode) {
  case PTX_OP_SUST:
  case PTX_OP_SURED:
  case PTX_OP_TENSORMAP_REPLACE:
  case PTX_OP_TENSORMAP_CP_FENCEPROXY: return true;
  case PTX_OP_CALL: break;
  default: return false;
  }
  const ptx_operand *callee = &instruction->operands[1];
  return callee->kind != PTX_OPERAND_FUNCTION ||
         (!callee->function->is_defined && strcmp(callee->function->name, "__assertfail") != 0);
}

static void note_instruction(survey *s, const ptx_instruction *instruction) {
  check_traits *traits = &s->grid->traits;
  ptx_opcode opcode = instruction->opcode;
  if (writes_memory(instruction) && may_be_global(s, instruction, true)) note_store(s, instruction);
  if (check_is_strong(instruction) || check_is_atomic(instruction)) note_strong(s, instruction);
  traits->needs_order |= acts_unseen(instruction);
  traits->has_async |= check_uses_async_proxy(instruction) || opcode == PTX_OP_CP_ASYNC ||
                       opcode == PTX_OP_ST_ASYNC || opcode == PTX_OP_RED_ASYNC;
  s->has_wide_fence |= (opcode == PTX_OP_FENCE || opcode == PTX_OP_MEMBAR) &&
                       instruction->modifiers->scope >= PTX_SCOPE_GPU;
}

static bool add_function(survey *s, const vm_ir_function *code) {
  check_traits *traits = &s->grid->traits;
  check_function *facts = check_function_analyse(&s->grid->pool, code->function);
  if (facts == NULL) return false;
  LL_PREPEND(traits->functions, facts);
  s->facts = facts;
  traits->uses_reserved_shared |= facts->uses_reserved_shared;
  // Debug code passes values through memory, where they cannot be followed.
  traits->may_poll |= facts->may_poll || code->module->target.debug;
  pthread_mutex_lock(&s->grid->checker->lock);
  for (uint32_t i = 0; i < code->function->instruction_count; i++) {
    note_instruction(s, &code->function->instructions[i]);
  }
  pthread_mutex_unlock(&s->grid->checker->lock);
  return true;
}

bool check_find_traits(check_grid *grid) {
  check_traits *traits = &grid->traits;
  survey s = {.grid = grid};
  vm_ir *ir = NULL;
  traits->targets = arena_array(&grid->pool, MOST_TARGETS, sizeof(check_allocation *));
  if (traits->targets == NULL ||
      vm_kernel_ir(grid->event.kernel, VM_LOWER_PLAIN, &ir) != PTXVM_OK) {
    return false;
  }
  for (uint32_t i = 0; i < ir->function_count; i++) {
    if (ir->functions[i] != NULL && !add_function(&s, ir->functions[i])) return false;
  }
  traits->strong_may_race |= __builtin_popcount(s.strong_sizes) > 1;
  traits->needs_order |= __builtin_popcount(s.global_atomic_sizes) > 1 ||
                         (s.has_wide_fence && traits->has_global_atomics);
  return true;
}

const check_function *check_facts_of(const check_traits *traits, const ptx_function *function) {
  const check_function *facts = NULL;
  LL_SEARCH_SCALAR(traits->functions, facts, function, function);
  return facts;
}
