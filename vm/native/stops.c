// Finds what each stop must save, and gives those registers slots. A register keeps its slot, so
// one that has not changed since the last stop is not stored again.
#include <string.h>

#include "base/macros.h"
#include "vm/ir/liveness.h"
#include "vm/native/meanings.h"
#include "vm/native/plan.h"
#include "vm/ops/handler.h"

enum { LINE_BYTES = 64, LONGEST_RECIPE = 10 };

static void add_value(uint64_t *set, vm_value value) {
  if (!vm_is_constant(value)) vm_set_add(set, vm_number_of(value));
}

// Sets each stop's `passing`, and its `saved` to all that is needed there.
static void find_needs(const vm_native_plan *plan, uint32_t index, uint64_t *live) {
  const vm_analysis *a = &plan->facts;
  const vm_ir_block *block = &a->function->blocks[index];
  const vm_ir_op *last = &a->function->ops[block->end - 1];
  memset(live, 0, a->words * sizeof *live);
  if (vm_falls_through(last)) vm_set_merge(a, live, vm_set_at(a, a->live_in, index + 1));
  for (uint32_t t = 0; t < last->target_count; t++)
    vm_set_merge(a, live, vm_set_at(a, a->live_in, last->targets[t]));
  for (uint32_t i = block->end; i-- > block->first;) {
    const vm_ir_op *op = &a->function->ops[i];
    const vm_stop *stop = plan->ops[i].stop != 0 ? &plan->stops[plan->ops[i].stop] : NULL;
    for (uint32_t r = 0; r < op->result_count; r++) {
      vm_set_remove(live, vm_number_of(op->results[r]));
      if (vm_result_survives(a->function, op, op->results[r])) add_value(live, op->results[r]);
    }
    if (stop != NULL) vm_set_merge(a, stop->passing, live);
    if (op->is_guarded) add_value(live, op->guard);
    for (uint32_t s = 0; s < op->source_count; s++) add_value(live, op->sources[s]);
    if (stop == NULL) continue;
    vm_set_merge(a, stop->saved, live);
    vm_set_merge(a, stop->saved, vm_set_at(a, a->kept, index));
    for (uint32_t w = 0; w < a->words; w++) {
      stop->saved[w] &= ~plan->resident[w];
      stop->passing[w] &= ~plan->resident[w];
    }
  }
}

static void place(vm_native_plan *plan, vm_value value, uint32_t *scalar_bytes) {
  const vm_analysis *a = &plan->facts;
  vm_slot *slot = &plan->slots[vm_number_of(value)];
  if (slot->scalars != 0 || vm_is_resident(plan, value)) return;
  vm_pattern p = vm_pattern_of(a, value);
  bool is_word = p.kind == VM_PATTERN_VARYING && vm_is_predicate(a->function, value);
  *slot = (vm_slot){*scalar_bytes, is_word ? *scalar_bytes : plan->warp_bytes};
  *scalar_bytes +=
      (vm_base_count(a, p) + vm_start_count(a, p) + is_word) * (uint32_t)sizeof(uint64_t);
  if (is_word || p.kind < VM_PATTERN_INDEXED) return;
  plan->warp_bytes +=
      VM_WARP_LANES *
      (uint32_t)(p.kind == VM_PATTERN_INDEXED ? sizeof(int32_t) : vm_lane_bytes(value));
}

// The scalars come first, and those of the stops that are always taken lie together.
static void lay_out(vm_native_plan *plan) {
  const vm_analysis *a = &plan->facts;
  uint32_t scalar_bytes = vm_trail_offset(plan->site_count);
  for (int is_rare = false; is_rare <= true; is_rare++) {
    for (const vm_stop *stop = plan->stops + 1; stop < plan->stops + plan->stop_count; stop++) {
      const vm_ir_op *op = &a->function->ops[stop->op];
      if ((plan->ops[stop->op].way != VM_WAY_STOP) != is_rare) continue;
      VM_FOR_EACH_MEMBER(number, a, stop->saved)
      place(plan, vm_register_numbered(a->function, number), &scalar_bytes);
      for (uint32_t r = 0; r < op->result_count; r++) place(plan, op->results[r], &scalar_bytes);
      VM_FOR_EACH_HIDING(waiting, a, stop->block) {
        if (plan->waiting_slots[waiting] != 0) continue;
        plan->waiting_slots[waiting] = scalar_bytes;
        scalar_bytes += sizeof(uint64_t);
      }
    }
  }
  uint32_t vectors = (uint32_t)round_up(scalar_bytes, LINE_BYTES);
  for (uint32_t number = 0; number < a->function->register_count; number++) {
    if (!vm_is_predicate(a->function, number * VM_VALUE_UNIT))
      plan->slots[number].vector += vectors;
  }
  plan->warp_bytes =
      (plan->warp_bytes + vectors) | LINE_BYTES; // An odd line spreads warps over the cache.
}

// Follows what has changed through a block. With `settles`, it narrows each stop's `saved` to that.
static void follow_changes(const vm_native_plan *plan, uint32_t index, uint64_t *changed,
                           bool settles) {
  const vm_analysis *a = &plan->facts;
  for (uint32_t i = a->function->blocks[index].first; i < a->function->blocks[index].end; i++) {
    const vm_ir_op *op = &a->function->ops[i];
    for (uint32_t w = 0; settles && plan->ops[i].stop != 0 && w < a->words; w++) {
      plan->stops[plan->ops[i].stop].saved[w] &= changed[w];
    }
    for (uint32_t r = 0; r < op->result_count; r++) add_value(changed, op->results[r]);
    if (plan->ops[i].way == VM_WAY_STOP) memset(changed, 0, a->words * sizeof *changed);
  }
}

// After a block runs, or is found to have no lanes, any at which lanes wait may be next.
static bool pass_on(const vm_analysis *a, uint64_t *changed_at, uint32_t target,
                    const uint64_t *changed) {
  return target < a->function->block_count &&
         vm_set_merge(a, vm_set_at(a, changed_at, target), changed);
}

static void find_changes(const vm_native_plan *plan, uint64_t *changed_at, uint64_t *changed) {
  const vm_analysis *a = &plan->facts;
  for (bool grew = true, settles = false; grew || !settles;) {
    settles = !grew;
    grew = false;
    for (uint32_t block = 0; block < a->function->block_count; block++) {
      const vm_ir_op *last = &a->function->ops[a->function->blocks[block].end - 1];
      memcpy(changed, vm_set_at(a, changed_at, block), a->words * sizeof *changed);
      pass_on(a, changed_at, a->next_waiting[block], changed);
      follow_changes(plan, block, changed, settles);
      pass_on(a, changed_at, a->next_waiting[block], changed);
      if (vm_falls_through(last)) pass_on(a, changed_at, block + 1, changed);
      for (uint32_t t = 0; t < last->target_count; t++) {
        grew |= pass_on(a, changed_at, last->targets[t], changed) && last->kind == VM_OP_LOOP;
      }
    }
  }
}

// How many ops it takes to compute the op's result from thread indices, or more than
// LONGEST_RECIPE.
static uint32_t recipe_length(const vm_native_plan *plan, uint32_t index, const uint32_t *lengths) {
  const vm_analysis *a = &plan->facts;
  const vm_ir_op *op = &a->function->ops[index];
  bool is_index = op->kind == VM_OP_SPECIAL && op->variant != PTX_SPECIAL_CTAID &&
                  op->variant != PTX_SPECIAL_NCTAID;
  if (plan->ops[index].way != VM_WAY_INLINE || op->is_guarded || op->result_count != 1 ||
      !(is_index || (vm_is_lanewise(op->kind) && vm_meaning_of(op).traits <= VM_PASSES_NANS)) ||
      vm_pattern_of(a, op->results[0]).kind > VM_PATTERN_LINEAR) {
    return UINT32_MAX;
  }
  uint64_t length = 1;
  for (uint32_t s = 0; s < op->source_count; s++) {
    if (vm_pattern_of(a, op->sources[s]).kind == VM_PATTERN_CONSTANT) continue;
    uint32_t number = vm_number_of(op->sources[s]);
    length += !vm_is_constant(op->sources[s]) && plan->recipes[number] != 0 ? lengths[number]
                                                                            : UINT32_MAX;
  }
  return (uint32_t)min_u64(length, UINT32_MAX);
}

// Computing these again, instead of loading them, lets LLVM see their ranges and drop their checks.
static void find_recipes(vm_native_plan *plan, uint32_t *writes, uint32_t *lengths) {
  const vm_ir_function *function = plan->facts.function;
  for (const vm_ir_op *op = function->ops; op < function->ops + function->op_count; op++) {
    for (uint32_t r = 0; r < op->result_count; r++) writes[vm_number_of(op->results[r])]++;
  }
  for (uint32_t i = 0; i < function->op_count; i++) {
    uint32_t length = recipe_length(plan, i, lengths);
    if (length > LONGEST_RECIPE || writes[vm_number_of(function->ops[i].results[0])] != 1) continue;
    plan->recipes[vm_number_of(function->ops[i].results[0])] = i;
    lengths[vm_number_of(function->ops[i].results[0])] = length;
  }
}

ptxvm_status vm_plan_stops(vm_native_plan *plan) {
  const vm_analysis *a = &plan->facts;
  uint32_t block_count = a->function->block_count;
  size_t set_bytes = a->words * sizeof(uint64_t);
  uint64_t *sets = arena_array(&plan->pool, 2 * (size_t)plan->stop_count, set_bytes);
  plan->slots = arena_array(&plan->pool, a->function->register_count, sizeof *plan->slots);
  plan->waiting_slots = arena_array(&plan->pool, block_count, sizeof *plan->waiting_slots);
  plan->recipes = arena_array(&plan->pool, a->function->register_count, sizeof *plan->recipes);
  if (sets == NULL || plan->recipes == NULL || plan->slots == NULL || plan->waiting_slots == NULL)
    return PTXVM_ERROR_OUT_OF_MEMORY;
  for (uint32_t i = 0; i < plan->stop_count; i++) {
    plan->stops[i].saved = vm_set_at(a, sets, 2 * i);
    plan->stops[i].passing = vm_set_at(a, sets, 2 * i + 1);
  }
  arena scratch = {0};
  uint64_t *by_block = arena_array(&scratch, block_count + 1, set_bytes);
  uint32_t *by_register =
      arena_array(&scratch, 2 * (size_t)a->function->register_count, sizeof *by_register);
  if (by_block == NULL || by_register == NULL) {
    arena_free(&scratch);
    return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  find_recipes(plan, by_register, by_register + a->function->register_count);
  uint64_t *spare = vm_set_at(a, by_block, block_count);
  for (uint32_t block = 0; block < block_count; block++) find_needs(plan, block, spare);
  lay_out(plan);
  find_changes(plan, by_block, spare);
  arena_free(&scratch);
  return PTXVM_OK;
}
