// What ptxas does to PTX that changes its cost most: it fuses pairs of instructions, keeps a
// divisor's reciprocal, predicates short branches and unrolls small counted loops.
#include "base/error.h"
#include "vm/observe/profile/estimate/plan.h"

enum { MOST_PREDICATED_SLOTS = 8, MOST_UNROLLED_SLOTS = 64, REJOINING_SLOTS = 1 };

typedef struct register_facts {
  planned *writer; // The latest so far, in the order of the text.
  uint32_t readers;
  bool has_divided;
  bool is_fused; // Its writer has absorbed another instruction.
} register_facts;

static void fuse(planned *user, register_facts *registers) {
  for (uint32_t i = 0; i < user->source_count && user->result_count == 1; i++) {
    const register_facts *source = &registers[user->sources[i]];
    planned *producer = source->writer;
    if (!producer || source->readers != 1 || source->is_fused ||
        producer->counts.executed != user->counts.executed ||
        !cost_fuses(producer->instruction, user->instruction))
      continue;
    if (producer->instruction->opcode == PTX_OP_MUL) user->cost = producer->cost;
    producer->cost = (instruction_cost){0};
    registers[user->results[0]].is_fused = true;
    return;
  }
}

static void divide(planned *division, register_facts *registers) {
  const ptx_instruction *instruction = division->instruction;
  if ((instruction->opcode != PTX_OP_DIV && instruction->opcode != PTX_OP_REM) ||
      division->cost.branches || ptx_type_kind_of(instruction->type) == PTX_KIND_FLOAT ||
      instruction->operands[2].kind != PTX_OPERAND_REGISTER)
    return;
  register_facts *divisor =
      &registers[division->sources[instruction->operands[1].kind == PTX_OPERAND_REGISTER]];
  if (divisor->has_divided ||
      (divisor->writer && 2 * divisor->writer->counts.executed < division->counts.executed))
    division->cost = cost_of_repeated_division();
  divisor->has_divided = true;
}

// The machine instructions in [first, end), or more than any limit if a region ends there.
static double straight_slots(const planned *first, const planned *end) {
  double slots = 0;
  for (const planned *one = first; one < end && slots <= MOST_UNROLLED_SLOTS; one++)
    slots += one->role == ROLE_EDGE || one->role == ROLE_UNROLLED_EDGE ? MOST_UNROLLED_SLOTS + 1
             : one->instruction                                        ? one->cost.slots
                                                                       : 1;
  return slots;
}

// Whether the branch tests a register to which the loop adds a constant.
static bool is_counted(const planned *branch, const planned *top, const register_facts *registers) {
  const planned *test = branch->source_count ? registers[branch->sources[0]].writer : NULL;
  for (uint32_t i = 0; test && i < test->source_count; i++) {
    const planned *step = registers[test->sources[i]].writer;
    if (step && step >= top && step->instruction->opcode == PTX_OP_ADD &&
        step->instruction->operands[2].kind == PTX_OPERAND_IMMEDIATE)
      return true;
  }
  return false;
}

static void soften_branch(const launch_plan *plan, planned *branch,
                          const register_facts *registers) {
  const planned *target = branch + branch->branch_distance;
  if (target < plan->instructions || target >= plan->instructions + plan->count) return;
  if (target > branch && straight_slots(branch + 1, target) <= MOST_PREDICATED_SLOTS) {
    branch->role = ROLE_PLAIN;
    branch->cost = (instruction_cost){0};
  } else if (target > branch) {
    branch->cost.slots += REJOINING_SLOTS;
  } else if (target->instruction && !target->instruction->follows_nounroll &&
             straight_slots(target, branch) <= MOST_UNROLLED_SLOTS &&
             is_counted(branch, target, registers)) {
    branch->role = ROLE_UNROLLED_EDGE;
    branch->cost.slots /= UNROLLED_ROUNDS;
  }
}

ptxvm_status plan_optimise(launch_plan *plan) {
  register_facts *registers = arena_array(&plan->pool, plan->register_count, sizeof *registers);
  if (!registers) return PTXVM_ERROR_OUT_OF_MEMORY;
  planned *end = plan->instructions + plan->count;
  for (const planned *one = plan->instructions; one < end; one++)
    for (uint32_t i = 0; i < one->source_count; i++) registers[one->sources[i]].readers++;
  for (planned *one = plan->instructions; one < end; one++) {
    if (!one->instruction) continue;
    fuse(one, registers);
    divide(one, registers);
    if (one->instruction->opcode == PTX_OP_BRA) soften_branch(plan, one, registers);
    for (uint32_t i = 0; i < one->result_count; i++) {
      registers[one->results[i]].writer = one;
      registers[one->results[i]].has_divided = false;
    }
  }
  return PTXVM_OK;
}
