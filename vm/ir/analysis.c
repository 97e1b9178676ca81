// Starts from the hope that nothing diverges, and gives way until nothing changes. The two halves
// feed each other: a branch on a varying value makes lanes wait, and a write to a register that
// waiting lanes still need makes it vary.
#include "vm/ir/analysis.h"

#include <string.h>

#include "base/error.h"
#include "vm/ir/liveness.h"

enum { WARP_LANES = 32 };

bool vm_set_merge(const vm_analysis *a, uint64_t *set, const uint64_t *more) {
  uint64_t added = 0;
  for (uint32_t i = 0; i < a->words; i++) {
    added |= more[i] & ~set[i];
    set[i] |= more[i];
  }
  return added != 0;
}

uint32_t vm_set_next(const vm_analysis *a, const uint64_t *set, uint32_t number) {
  for (; number < a->function->register_count; number = (number | 63) + 1) {
    uint64_t rest = set[number / 64] >> number % 64;
    if (rest != 0) return number + (uint32_t)__builtin_ctzll(rest);
  }
  return a->function->register_count;
}

static const vm_ir_op *last_of(const vm_analysis *a, uint32_t block) {
  return &a->function->ops[a->function->blocks[block].end - 1];
}

uint32_t vm_outermost_loop(const vm_ir_function *function, uint32_t op) {
  uint32_t header = VM_NO_BLOCK;
  for (const vm_ir_op *end = function->ops + op; end < function->ops + function->op_count; end++) {
    if (end->kind == VM_OP_LOOP && function->blocks[end->targets[0]].first <= op)
      header = end->targets[0];
  }
  return header;
}

// Notes that lanes may go from `source` to wait at `target`. Returns whether that is news.
static bool note_wait(vm_analysis *a, uint32_t source, uint32_t target) {
  uint32_t from = source + 1;
  for (uint32_t block = from; block < target; block++) { // The rest may go round a loop meanwhile.
    const vm_ir_op *last = last_of(a, block);
    if (last->kind == VM_OP_LOOP && last->targets[0] < from) from = last->targets[0];
  }
  if (from >= a->waits_from[target]) return false;
  for (uint32_t block = from; block < target && block < a->waits_from[target]; block++) {
    vm_set_merge(a, vm_set_at(a, a->kept, block), vm_set_at(a, a->live_in, target));
    if (target < a->next_waiting[block]) a->next_waiting[block] = target;
  }
  a->waits_from[target] = from;
  return true;
}

static bool follow_edges(vm_analysis *a, uint32_t block) {
  const vm_ir_op *last = last_of(a, block);
  bool splits = vm_may_split(a, last);
  uint32_t earliest = a->next_waiting[block];
  for (uint32_t t = 0; splits && t < last->target_count; t++) {
    if (last->targets[t] < earliest) earliest = last->targets[t];
  }
  bool changed = false;
  for (uint32_t t = 0; t < last->target_count; t++) {
    if (last->targets[t] > earliest && last->targets[t] > block)
      changed |= note_wait(a, block, last->targets[t]);
  }
  return changed;
}

static bool follow_results(vm_analysis *a, uint32_t block, const vm_ir_op *op) {
  bool changed = false;
  for (uint32_t r = 0; r < op->result_count; r++) {
    vm_value result = op->results[r];
    vm_pattern made = vm_pattern_of_result(a, op, r);
    bool is_partial = vm_set_has(vm_set_at(a, a->kept, block), vm_number_of(result)) ||
                      (vm_result_survives(a->function, op, result) &&
                       vm_pattern_of(a, op->guard).kind > VM_PATTERN_UNIFORM);
    vm_pattern *known = &a->patterns[vm_number_of(result)];
    vm_pattern joined =
        is_partial ? (vm_pattern){.kind = VM_PATTERN_VARYING} : vm_join_patterns(a, *known, made);
    changed |= memcmp(known, &joined, sizeof joined) != 0;
    *known = joined;
  }
  return changed;
}

static void settle(vm_analysis *a) {
  const vm_ir_function *function = a->function;
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t block = 0; block < function->block_count; block++) {
      for (uint32_t i = function->blocks[block].first; i < function->blocks[block].end; i++) {
        changed |= follow_results(a, block, &function->ops[i]);
      }
      changed |= follow_edges(a, block);
    }
  }
}

static void note_live(void *user, uint32_t number, uint32_t block) {
  vm_analysis *a = user;
  vm_set_add(vm_set_at(a, a->live_in, block), number);
}

static void find_runs(vm_analysis *a) {
  uint32_t row = a->shape[0];
  bool is_one_run = row % WARP_LANES == 0 || row == vm_threads_of(a);
  a->is_regular = is_one_run || (WARP_LANES % row == 0 && WARP_LANES / row <= VM_MOST_RUNS);
  a->run_lanes = a->is_regular && !is_one_run ? row : WARP_LANES;
  a->runs = WARP_LANES / a->run_lanes;
}

ptxvm_status vm_analyse(vm_analysis *a, arena *pool) {
  const vm_ir_function *function = a->function = a->ir->entry;
  find_runs(a);
  a->has_stack = function->local_bytes + function->inlined_local_bytes > 0;
  for (uint32_t i = 0; i < function->op_count; i++)
    a->has_stack |= function->ops[i].kind == VM_OP_ALLOCA;
  a->words = (uint32_t)ceil_div(function->register_count, 64);
  a->patterns = arena_array(pool, function->register_count, sizeof *a->patterns);
  a->waits_from = arena_array(pool, 2 * (size_t)function->block_count, sizeof(uint32_t));
  a->live_in = arena_array(pool, 2 * (size_t)function->block_count, a->words * sizeof(uint64_t));
  if (a->patterns == NULL || a->waits_from == NULL || a->live_in == NULL)
    return PTXVM_ERROR_OUT_OF_MEMORY;
  a->next_waiting = a->waits_from + function->block_count;
  a->kept = vm_set_at(a, a->live_in, function->block_count);
  for (uint32_t i = 0; i < 2 * function->block_count; i++) a->waits_from[i] = VM_NO_BLOCK;
  TRY(vm_visit_live(function, note_live, a));

  settle(a);
  // What is made only from registers that nothing wrote counts as zero.
  for (uint32_t number = 0; number < function->register_count; number++) {
    vm_pattern *known = &a->patterns[number];
    if (known->kind == VM_PATTERN_UNKNOWN)
      *known = (vm_pattern){.kind = VM_PATTERN_CONSTANT, .zeros = UINT32_MAX};
  }
  settle(a);
  return PTXVM_OK;
}
