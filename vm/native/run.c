// Fits native warps into the interpreter's scheduler. A stopped warp is a path at its stop's op, of
// which only the sources are in the frame. The interpreter runs that op, and the warp goes on
// natively. Where that cannot be, the bundle's registers all move to the frame.
#include <string.h>

#include "base/mem.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"
#include "vm/native/state.h"
#include "vm/ops/float_format.h"

// A warp that keeps giving way may be waiting for its own hidden lanes.
enum { MOST_YIELDS = 64 };

static const vm_stop *stop_of(const vm_native_state *state, uint32_t warp) {
  return &state->plan->stops[state->stops[warp]];
}

// ---- Between slots and rows ----

static bool is_plain_vector(const vm_analysis *a, vm_value value, uint32_t lanes) {
  return lanes == UINT32_MAX && vm_pattern_of(a, value).kind == VM_PATTERN_VARYING &&
         !vm_is_predicate(a->function, value);
}

static void to_row(vm_native_state *state, uint32_t warp, uint32_t lanes, vm_value value) {
  const vm_native_plan *plan = state->plan;
  if (vm_is_constant(value) || vm_is_resident(plan, value)) return;
  vm_bundle *bundle = vm_bundle_of(state, warp);
  const vm_slot *slot = &plan->slots[vm_number_of(value)];
  const char *slots = vm_slots_of(state, warp);
  bool has_any_nan = vm_set_has(plan->has_any_nan, vm_number_of(value));
  vm_ref ref = bundle->root->code->rows[vm_number_of(value)];
  char *row = vm_open(bundle, vm_register_in(bundle, bundle->root, ref), ref, true);
  row += warp % VM_BUNDLE_WARPS * VM_WARP_LANES * vm_lane_bytes(ref);
  if (is_plain_vector(&plan->facts, value, lanes)) {
    vm_copy_lanes(row, slots + slot->vector, ref);
    uint32_t *words = (uint32_t *)row;
    for (uint32_t l = 0; has_any_nan && l < VM_WARP_LANES; l++)
      words[l] = float_canonical(FORMAT_F32, words[l]);
    return;
  }
  if (lanes == UINT32_MAX && !has_any_nan && !vm_is_predicate(plan->facts.function, value) &&
      vm_pattern_of(&plan->facts, value).kind == VM_PATTERN_UNIFORM) {
    bundle->rows->splat[vm_is_wide(ref)](row, *(const uint64_t *)(slots + slot->scalars));
    return;
  }
  uint64_t bits[VM_WARP_LANES];
  vm_expand_parts(&plan->facts, value, (const uint64_t *)(slots + slot->scalars),
                  slots + slot->vector, bits);
  for (uint32_t l = 0; has_any_nan && l < VM_WARP_LANES; l++)
    bits[l] = float_canonical(FORMAT_F32, (uint32_t)bits[l]);
  if (lanes == UINT32_MAX) {
    for (uint32_t l = 0; l < VM_WARP_LANES; l++) vm_put_lane(row, ref, l, bits[l]);
  } else {
    VM_FOR_EACH_BIT(l, lanes) { vm_put_lane(row, ref, l, bits[l]); }
  }
}

static void set_to_rows(vm_native_state *state, uint32_t warp, uint32_t lanes,
                        const uint64_t *set) {
  const vm_analysis *a = &state->plan->facts;
  VM_FOR_EACH_MEMBER(number, a, set)
  to_row(state, warp, lanes, vm_register_numbered(a->function, number));
}

// The result of a stop varies, unless the block has one thread.
static void to_slot(vm_native_state *state, uint32_t warp, vm_value value) {
  const vm_analysis *a = &state->plan->facts;
  const vm_bundle *bundle = vm_bundle_of(state, warp);
  const vm_slot *slot = &state->plan->slots[vm_number_of(value)];
  char *slots = vm_slots_of(state, warp);
  vm_ref ref = bundle->root->code->rows[vm_number_of(value)];
  const char *row = vm_row_of(vm_register_in(bundle, bundle->root, ref), ref);
  if (is_plain_vector(a, value, state->lanes[warp])) {
    vm_copy_lanes(slots + slot->vector,
                  row + warp % VM_BUNDLE_WARPS * VM_WARP_LANES * vm_lane_bytes(ref), ref);
    return;
  }
  VM_FOR_EACH_BIT(l, state->lanes[warp]) {
    uint64_t bits =
        vm_get_in(bundle, bundle->root, ref, warp % VM_BUNDLE_WARPS * VM_WARP_LANES + l);
    if (vm_pattern_of(a, value).kind == VM_PATTERN_UNIFORM) {
      *(uint64_t *)(slots + slot->scalars) = bits;
    } else if (vm_is_predicate(a->function, value)) {
      uint32_t *word = (uint32_t *)(slots + slot->vector);
      *word = (*word & ~(1U << l)) | (uint32_t)(bits & 1) << l;
    } else {
      vm_put_lane(slots + slot->vector, ref, l, bits);
    }
  }
}

static void hand_over(vm_native_state *state, vm_bundle *bundle) {
  const vm_analysis *a = &state->plan->facts;
  const vm_code *code = bundle->root->code;
  VM_FOR_EACH_BIT(w, bundle->live.warps) {
    uint32_t warp = bundle->first_warp + w;
    set_to_rows(state, warp, state->lanes[warp], stop_of(state, warp)->passing);
    VM_FOR_EACH_HIDING(block, a, stop_of(state, warp)->block) {
      const vm_mask waiting = vm_warp_mask(
          w, *(const uint32_t *)(vm_slots_of(state, warp) + state->plan->waiting_slots[block]));
      if (waiting.warps == 0) continue;
      set_to_rows(state, warp, waiting.lanes[w], vm_set_at(a, a->live_in, block));
      vm_park(bundle, &waiting, bundle->root,
              &code->ops[code->starts[a->function->blocks[block].first]], VM_READY);
    }
  }
  bundle->tier = NULL;
}

// ---- Running ----

static uint32_t run(vm_native_state *state, uint32_t from, uint32_t warps) {
  if (--state->runs_left == 0) {
    state->runs_left = VM_NATIVE_FUEL;
    state->first_fuel = 1;
  }
  uint32_t stop = state->compiled->code(state, from, warps);
  if (UNLIKELY(state->fault.order != 0)) vm_raise_noted_fault(state);
  return stop;
}

static void report_exits(vm_bundle *bundle, const vm_mask *exited) {
  const vm_code *code = bundle->root->code;
  bundle->frame = bundle->root;
  bundle->active = *exited;
  vm_step_exit(bundle, &code->ops[code->op_count - 1]);
}

// Tells the interpreter where some of a bundle's warps have stopped, and which lanes have exited.
static void report_stops(vm_native_state *state, vm_bundle *bundle, uint32_t warps) {
  vm_mask exited = {0};
  bool is_final = false;
  VM_FOR_EACH_BIT(w, warps) {
    uint32_t warp = bundle->first_warp + w;
    exited.lanes[w] = bundle->live.lanes[w] & ~(state->lanes[warp] | state->hidden[warp]);
    exited.warps |= (uint32_t)(exited.lanes[w] != 0) << w;
    if (state->stops[warp] == 0) continue;
    const vm_stop *stop = stop_of(state, warp);
    const vm_ir_op *source = &state->plan->facts.function->ops[stop->op];
    const vm_op *op = vm_bound_op(state, stop->op);
    const vm_mask mask = vm_warp_mask(w, state->lanes[warp]);
    for (uint32_t s = stop->resident_sources; s < source->source_count; s++)
      to_row(state, warp, state->lanes[warp], source->sources[s]);
    bool yields = op->kind == VM_OP_LOOP;
    vm_park(bundle, &mask, bundle->root, yields ? op->targets[0] : op,
            yields ? VM_DEFERRED : VM_READY);
    if (!yields && state->hidden[warp] == 0) state->yields[warp] = 0;
    is_final |= stop->is_final;
  }
  if (exited.warps != 0) report_exits(bundle, &exited);
  if (is_final) hand_over(state, bundle);
}

// The stop at which all of `warps` that have not exited stand with all their lanes;
// or 0. It drops the others from `warps`.
static uint32_t common_stop(const vm_native_state *state, uint32_t *warps) {
  uint32_t common = 0;
  VM_FOR_EACH_BIT(warp, *warps) {
    uint32_t stop = state->stops[warp];
    if (stop == 0) *warps &= ~(1U << warp);
    if (stop != 0 && (state->hidden[warp] != 0 || (common != 0 && stop != common))) return 0;
    common |= stop;
  }
  return common;
}

static uint32_t *varying_slot(vm_native_state *state, uint32_t warp, vm_value value) {
  return (uint32_t *)(vm_slots_of(state, warp) + state->plan->slots[vm_number_of(value)].vector);
}

static bool varies_in_slots(const vm_native_plan *plan, vm_value value) {
  return vm_pattern_of(&plan->facts, value).kind == VM_PATTERN_VARYING &&
         !vm_is_resident(plan, value);
}

// Lets `warps`, which are all the block's, through the stop if it is a plain barrier.
static bool pass_barrier(vm_native_state *state, const vm_stop *stop, uint32_t warps) {
  const vm_native_plan *plan = state->plan;
  const vm_ir_op *op = &plan->facts.function->ops[stop->op];
  if (!stop->is_plain_barrier || op->result_count == 0) return stop->is_plain_barrier;
  if (!varies_in_slots(plan, op->sources[2]) || !varies_in_slots(plan, op->results[0]) ||
      !vm_is_predicate(plan->facts.function, op->sources[2]))
    return false;
  vm_barrier barrier = {0};
  VM_FOR_EACH_BIT(warp, warps) {
    const uint32_t lanes = state->lanes[warp];
    barrier.votes += (uint32_t)__builtin_popcount(lanes);
    barrier.true_votes +=
        (uint32_t)__builtin_popcount(lanes & *varying_slot(state, warp, op->sources[2]));
  }
  const uint32_t value = vm_barrier_result(&barrier, op->variant);
  const bool is_predicate = vm_is_predicate(plan->facts.function, op->results[0]);
  VM_FOR_EACH_BIT(warp, warps) {
    uint32_t *result = varying_slot(state, warp, op->results[0]);
    if (is_predicate) *result = -value;
    for (uint32_t l = 0; !is_predicate && l < VM_WARP_LANES; l++) result[l] = value;
  }
  return true;
}

// Runs a block from its start, through its plain barriers. Returns the warps that have not ended.
static uint32_t run_through(vm_native_state *state, const vm_worker *worker) {
  uint32_t warps = state->block->live_warps;
  uint32_t from = 0;
  do {
    // As in the interpreter, the bundle that came last to a barrier is the first to go on.
    uint32_t earlier = warps & ((1U << state->first_bundle * VM_BUNDLE_WARPS) - 1);
    uint32_t stop = run(state, from, warps & ~earlier);
    if (earlier != 0 && !worker->stopped && run(state, from, earlier) != stop) stop = UINT32_MAX;
    if (worker->stopped) break;
    state->first_bundle =
        (31 - (uint32_t)__builtin_clz(earlier != 0 ? earlier : warps)) / VM_BUNDLE_WARPS;
    if (stop == 0) warps = 0;
    from = stop != UINT32_MAX ? stop : common_stop(state, &warps);
    if (state->atomics.count > 0 && (warps != 0 || !worker->goes_straight_on))
      vm_finish_atomics(state);
  } while (pass_barrier(state, &state->plan->stops[from], warps));
  return warps;
}

static void enter_block(vm_native_state *state) {
  for (unsigned axis = 0; axis < 3; axis++) state->index[axis] = state->block->index[axis];
  state->first_bundle = 0;
  state->first_fuel = state->runs_left = VM_NATIVE_FUEL;
}

// Most blocks run from start to end here, one after another, and never meet the scheduler.
static void run_fresh(vm_native_state *state) {
  vm_block *block = state->block;
  vm_worker *worker = block->bundles[0]->worker;
  uint32_t warps = 0;
  state->is_fresh = false;
  while ((warps = run_through(state, worker)) == 0 && vm_cluster_move_on(worker, block->cluster))
    enter_block(state);
  if (worker->stopped) return;
  for (uint32_t i = 0; i < worker->grid->bundle_count; i++) block->bundles[i]->path_count = 0;
  for (uint32_t i = 0; i < worker->grid->bundle_count; i++) {
    vm_bundle *bundle = block->bundles[i];
    warps == 0 ? report_exits(bundle, &bundle->live)
               : report_stops(state, bundle, bundle->live.warps);
  }
}

static void resume(vm_native_state *state, vm_bundle *bundle, uint32_t warps) {
  uint32_t first = bundle->first_warp;
  uint32_t from = state->stops[first + (uint32_t)__builtin_ctz(warps)];
  const vm_ir_op *op = &state->plan->facts.function->ops[state->plan->stops[from].op];
  for (const vm_value *result = op->results; result < op->results + op->result_count; result++) {
    const vm_ref ref = bundle->root->code->rows[vm_number_of(*result)];
    vm_open(bundle, vm_register_in(bundle, bundle->root, ref), ref, true);
    VM_FOR_EACH_BIT(w, vm_is_resident(state->plan, *result) ? 0 : warps)
    to_slot(state, first + w, *result);
  }
  state->locals[first / VM_BUNDLE_WARPS] = bundle->local; // A call may have moved it.
  run(state, from, warps << first);
  vm_finish_atomics(state);
  if (!bundle->worker->stopped) report_stops(state, bundle, warps);
}

void vm_native_advance(vm_bundle *bundle, const vm_op *op) {
  vm_native_state *state = bundle->block->tier_state;
  if (state->is_fresh) {
    run_fresh(state);
    return;
  }
  // The running lanes stand at their stop's op, or have passed it. Those of one stop go first.
  const uint32_t *stops = state->stops + bundle->first_warp;
  uint32_t chosen = stops[__builtin_ctz(bundle->active.warps)];
  uint32_t warps = 0;
  bool has_parted = false;
  vm_mask rest = bundle->active;
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    has_parted |= bundle->active.lanes[w] != state->lanes[bundle->first_warp + w];
    if (stops[w] != chosen) continue;
    warps |= 1U << w;
    rest.lanes[w] = 0;
  }
  rest.warps &= ~warps;
  if (has_parted) {
    vm_park_active(bundle, op, VM_READY);
    hand_over(state, bundle);
    return;
  }
  if (rest.warps != 0) {
    vm_mask taken = bundle->active;
    vm_mask_remove(&taken, &rest);
    vm_park(bundle, &rest, bundle->root, op, VM_READY);
    vm_set_active(bundle, &taken);
  }
  bundle->preserved = UINT64_MAX;
  if (op == vm_bound_op(state, state->plan->stops[chosen].op) && op->step(bundle, op) == NULL)
    return;
  resume(state, bundle, warps);
}

bool vm_native_unstick(vm_bundle *bundle) {
  vm_native_state *state = bundle->block->tier_state;
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    VM_FOR_EACH_BIT(w, path->mask.warps) {
      uint32_t warp = bundle->first_warp + w;
      if (state->hidden[warp] == 0 ||
          (path->state <= VM_ASLEEP && ++state->yields[warp] < MOST_YIELDS))
        continue;
      hand_over(state, bundle);
      return true;
    }
  }
  return false;
}

static vm_native_state *create_state(vm_block *block, const vm_variant_code *compiled) {
  const vm_native_plan *plan = &compiled->plan;
  const vm_grid *grid = block->bundles[0]->worker->grid;
  size_t bytes = vm_slots_offset(plan, (uint32_t)ceil_div(grid->block_threads, VM_WARP_LANES));
  vm_native_state *state = mem_aligned_alloc(_Alignof(vm_native_state), bytes);
  if (state == NULL) return NULL;
  memset(state, 0, vm_operand_offset(plan, 0));
  memcpy(state->grid, grid->launch->grid, sizeof state->grid);
  memcpy(state->services, vm_services, sizeof state->services);
  state->shared_origin = block->rank << VM_RANK_SHIFT;
  state->shared_bytes = grid->shared_bytes;
  state->shared = block->shared;
  state->parameters = grid->parameters;
  state->constants = grid->image->ir->constants;
  state->plan = plan;
  state->compiled = compiled;
  state->block = block;
  state->operands = (char *)state + vm_operand_offset(plan, 0);
  state->has_copied_frames = plan->facts.function->inlined_local_bytes != 0;
  state->worker = block->bundles[0]->worker;
  return state;
}

vm_native_state *vm_native_state_for(vm_block *block, const vm_variant_code *compiled) {
  if (block->tier_state == NULL) block->tier_state = create_state(block, compiled);
  vm_native_state *state = block->tier_state;
  if (state == NULL) return NULL;
  enter_block(state);
  return state;
}

void vm_native_take(vm_native_state *state, vm_bundle *bundle) {
  bundle->tier = bundle->worker->grid->launch->tier;
  for (uint32_t i = 0; i < state->plan->resident_row_count; i++) {
    const vm_ref ref = state->plan->resident_rows[i];
    vm_open(bundle, vm_register_in(bundle, bundle->root, ref), ref, true);
  }
  state->frames[bundle->first_warp / VM_BUNDLE_WARPS] = (char *)(bundle->root + 1);
  state->locals[bundle->first_warp / VM_BUNDLE_WARPS] = bundle->local;
  state->local_pitches[bundle->first_warp / VM_BUNDLE_WARPS] = bundle->local_pitch;
}

void vm_native_start(vm_block *block, const vm_variant_code *compiled) {
  vm_native_state *state = vm_native_state_for(block, compiled);
  if (state == NULL) return;
  memset(state->yields, 0, sizeof state->yields);
  state->is_fresh = true;
  for (uint32_t i = 0; i < block->bundles[0]->worker->grid->bundle_count; i++)
    vm_native_take(state, block->bundles[i]);
}
