// Joins a launch's tallies, lists each instruction's registers, and has the other steps price it.
#include "vm/observe/profile/estimate/plan.h"

#include "base/error.h"
#include "vm/observe/profile/estimate/h100.h"

enum {
  MOST_LISTED_REGISTERS = 320, // More than the largest wgmma has.
  LOOP_SPILL_WEIGHT = 4,
};

static void join(planned *one, const instruction_tally *seen) {
  one->instruction = seen->instruction;
  event_counts_add(&one->counts, &seen->counts);
  if (seen->worst && access_is_worse(seen->worst, one->example)) one->example = seen->worst;
  one->sample.warps |= seen->sample.warps;
  one->sample.low_bits |= seen->sample.low_bits;
  one->sample.spaces |= seen->sample.spaces;
  one->sample.requests += seen->sample.requests;
  one->sample.watched += seen->sample.watched;
  one->sample.turns += seen->sample.turns;
}

// ---- Registers ----

typedef struct register_lists {
  uint32_t first;                             // The number of the function's register 0.
  uint32_t numbers[2][MOST_LISTED_REGISTERS]; // Read, and written.
  uint32_t counts[2];
} register_lists;

static void list_register(register_lists *lists, uint32_t index, bool is_written) {
  if (lists->counts[is_written] < MOST_LISTED_REGISTERS)
    lists->numbers[is_written][lists->counts[is_written]++] = lists->first + index;
}

// NOLINTNEXTLINE(misc-no-recursion): a list may hold a vector, and no more.
static void list_operand(register_lists *lists, const ptx_operand *operand) {
  if (operand->kind == PTX_OPERAND_REGISTER) list_register(lists, operand->index, operand->written);
  if (operand->kind == PTX_OPERAND_ADDRESS && operand->base == PTX_OPERAND_REGISTER)
    list_register(lists, operand->index, false);
  if (operand->kind != PTX_OPERAND_VECTOR && operand->kind != PTX_OPERAND_LIST) return;
  for (uint32_t i = 0; i < operand->count; i++) list_operand(lists, &operand->elements[i]);
}

const ptx_operand *planned_address(const planned *one) {
  for (uint32_t i = 0; i < one->instruction->operand_count; i++)
    if (one->instruction->operands[i].kind == PTX_OPERAND_ADDRESS)
      return &one->instruction->operands[i];
  return NULL;
}

static ptxvm_status list_registers(arena *pool, planned *one, uint32_t first) {
  const ptx_instruction *instruction = one->instruction;
  register_lists lists;
  lists.first = first;
  lists.counts[0] = lists.counts[1] = 0;
  for (uint32_t i = 0; i < instruction->operand_count; i++)
    list_operand(&lists, &instruction->operands[i]);
  if (instruction->pair) list_operand(&lists, instruction->pair);
  if (instruction->guard != PTX_NO_REGISTER) list_register(&lists, instruction->guard, false);
  const ptx_operand *address = planned_address(one);
  if (address && address->base == PTX_OPERAND_REGISTER) one->base = first + address->index;
  one->source_count = lists.counts[0];
  one->result_count = lists.counts[1];
  one->sources = arena_dup(pool, lists.numbers[0], lists.counts[0] * sizeof(uint32_t));
  one->results = arena_dup(pool, lists.numbers[1], lists.counts[1] * sizeof(uint32_t));
  return one->sources && one->results ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

// ---- Roles ----

static role role_of(const planned *one) {
  const ptx_instruction *instruction = one->instruction;
  const ptx_modifiers *modifiers = instruction->modifiers;
  switch (instruction->opcode) {
  case PTX_OP_CP_ASYNC:
  case PTX_OP_CP_ASYNC_BULK:
  case PTX_OP_CP_ASYNC_BULK_TENSOR:
  case PTX_OP_CP_REDUCE_ASYNC_BULK:
  case PTX_OP_CP_REDUCE_ASYNC_BULK_TENSOR: return ROLE_COPY;
  case PTX_OP_WGMMA_MMA_ASYNC: return ROLE_PRODUCT;
  case PTX_OP_CP_ASYNC_COMMIT_GROUP:
  case PTX_OP_CP_ASYNC_BULK_COMMIT_GROUP:
  case PTX_OP_WGMMA_COMMIT_GROUP: return ROLE_COMMIT;
  case PTX_OP_CP_ASYNC_WAIT_GROUP:
  case PTX_OP_CP_ASYNC_WAIT_ALL:
  case PTX_OP_CP_ASYNC_BULK_WAIT_GROUP:
  case PTX_OP_WGMMA_WAIT_GROUP: return ROLE_WAIT;
  default: break;
  }
  const ptx_class class = ptx_instruction_class(instruction);
  if (one->cost.branches || class == PTX_CLASS_SYNC) return ROLE_EDGE;
  if (!one->example && !one->sample.requests) return ROLE_PLAIN;
  const bool is_load = one->result_count > 0 && class != PTX_CLASS_ATOMIC;
  return is_load && modifiers->order <= PTX_ORDER_WEAK ? ROLE_LOAD : ROLE_STORE;
}

// ---- The plan ----

// Returns the instruction's function, or NULL if it never ran.
static const ptx_function *join_all(planned *one, const tally *tallies, uint32_t serial) {
  const ptx_function *function = NULL;
  for (const tally *counts = tallies; counts; counts = counts->next) {
    if (serial >= counts->capacity || !counts->instructions[serial].counts.executed) continue;
    join(one, &counts->instructions[serial]);
    function = counts->instructions[serial].function;
  }
  return function;
}

// Functions have ranges of serials of their own, so each one's instructions come together.
static ptxvm_status join_tallies(launch_plan *plan, const tally *tallies) {
  const ptx_function *previous = NULL;
  uint32_t first_register = 0;
  for (uint32_t serial = 0; serial < plan->count; serial++) {
    planned *one = &plan->instructions[serial];
    const ptx_function *function = join_all(one, tallies, serial);
    if (!function) continue;
    if (function != previous) {
      first_register = plan->register_count;
      plan->register_count += function->register_count;
      previous = function;
    }
    TRY(list_registers(&plan->pool, one, first_register));
    if (one->instruction->opcode == PTX_OP_BRA)
      one->branch_distance =
          function->instructions + one->instruction->operands[0].index - one->instruction;
    one->cost = cost_of(one->instruction);
    one->role = role_of(one);
    one->is_shared = one->example && one->example->access.is_shared;
  }
  return PTXVM_OK;
}

static double spill_weight(const launch_plan *plan, const planned *one) {
  const bool is_in_loop = one->counts.executed > plan->shape->blocks * plan->shape->warps;
  return one->cost.slots * (is_in_loop ? LOOP_SPILL_WEIGHT : 1);
}

// ptxas says how many spills there are and not where, so each instruction is given a share. A
// store is written through to the L2 cache, as four sectors.
static void add_spills(launch_plan *plan) {
  double weights = 0;
  for (uint32_t i = 0; i < plan->count; i++) weights += spill_weight(plan, &plan->instructions[i]);
  const double stores = (double)plan->shape->kernel.spill_bytes / BANK_BYTES;
  for (uint32_t i = 0; stores * weights > 0 && i < plan->count; i++) {
    planned *one = &plan->instructions[i];
    const double share = stores * spill_weight(plan, one) / weights;
    one->busy[UNIT_ISSUE] += 2 * share / H100_ISSUE_RATE;
    one->busy[UNIT_L1] += 2 * share;
    one->busy[UNIT_TO_L2] += 4 * share;
  }
}

ptxvm_status plan_build(launch_plan *plan, const tally *tallies, launch_samples *samples) {
  *plan = (launch_plan){.shape = &samples->shape, .register_count = NO_REGISTER + 1};
  for (const tally *counts = tallies; counts; counts = counts->next)
    plan->count = (uint32_t)max_u64(plan->count, counts->capacity);
  plan->instructions = arena_array(&plan->pool, plan->count, sizeof *plan->instructions);
  cache_outcome *outcomes = arena_array(&plan->pool, plan->count, sizeof *outcomes);
  if (!plan->instructions || !outcomes) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(join_tallies(plan, tallies));
  TRY(plan_optimise(plan));
  TRY(plan_merge_accesses(plan));
  TRY(caches_replay(samples, outcomes, &plan->memory));
  for (uint32_t i = 0; i < plan->count; i++)
    if (plan->instructions[i].instruction)
      plan_add_traffic(plan, &plan->instructions[i], &outcomes[i]);
  add_spills(plan);
  return PTXVM_OK;
}
