// What native code leaves to C: rare instructions, accesses that its quick checks cannot settle,
// and the decision to give way.
#include <string.h>

#include "vm/interpret/address.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"
#include "vm/interpret/tier.h"
#include "vm/ir/linked.h"
#include "vm/native/state.h"

static void *operand_at(vm_native_state *state, uint32_t operand) {
  return state->operands + (size_t)operand * VM_OPERAND_BYTES;
}

static vm_site_memory *site_at(vm_native_state *state, uint32_t site) {
  return (vm_site_memory *)((char *)state + vm_site_offset(site));
}

// The warp's bundle, at an op in the kernel's own frame.
static vm_bundle *enter(const vm_native_state *state, uint32_t index, uint32_t warp) {
  vm_bundle *bundle = vm_bundle_of(state, warp);
  bundle->frame = bundle->root;
  if (state->has_copied_frames) vm_enter_frame(bundle, bundle->root, vm_bound_op(state, index));
  return bundle;
}

// The same, with these lanes running.
static vm_bundle *activate(const vm_native_state *state, uint32_t index, uint32_t warp,
                           uint32_t lanes) {
  vm_bundle *bundle = enter(state, index, warp);
  const vm_mask mask = vm_warp_mask(warp % VM_BUNDLE_WARPS, lanes);
  bundle->bases[0] = (char *)(bundle->root + 1);
  bundle->preserved = UINT64_MAX;
  vm_set_active(bundle, &mask);
  return bundle;
}

static bool has_failed(const vm_native_state *state) {
  return state->fault.order != 0 || state->worker->stopped;
}

// A loop that has polled pauses at its next turn, even if a barrier comes first.
static void give_fuel(vm_native_state *state, const vm_bundle *bundle, uint32_t fuel) {
  if (bundle->pace.polls != 0) state->first_fuel = fuel = 1;
  state->fuel = fuel;
}

static void serve_handler(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                          uint32_t fuel) {
  (void)warp, (void)fuel;
  const vm_op *op = vm_bound_op(state, index);
  vm_rows rows = {.warps = 1, .lanes = &lanes, .detail = op->detail};
  for (uint32_t i = 0; i < op->result_count; i++) rows.results[i] = operand_at(state, i);
  for (uint32_t i = 0; i < op->source_count; i++)
    rows.sources[i] = operand_at(state, op->result_count + i);
  op->lanes(&rows);
}

// ---- Accesses ----

static void expand_runs(const vm_analysis *a, vm_pattern p, const uint64_t *scalars, uint64_t width,
                        uint64_t *lanes) {
  const uint64_t step = (uint64_t)(p.scale != 0 ? p.stride / p.scale : p.stride);
  const uint32_t run_lanes = a->run_lanes;
  for (uint32_t run = 0; run < a->runs; run++, lanes += run_lanes) {
    const uint64_t base = scalars[run];
    if (p.scale == 0) {
      for (uint32_t l = 0; l < run_lanes; l++) lanes[l] = width & (base + step * l);
      continue;
    }
    const uint64_t start = scalars[a->runs + run];
    for (uint32_t l = 0; l < run_lanes; l++)
      lanes[l] = width & (base + (uint64_t)((int64_t)p.scale * (int32_t)(start + step * l)));
  }
}

void vm_expand_parts(const vm_analysis *a, vm_value value, const uint64_t *scalars,
                     const void *vector, uint64_t lanes[VM_WARP_LANES]) {
#define EACH_LANE(bits)                                                                            \
  for (uint32_t l = 0; l < VM_WARP_LANES; l++) lanes[l] = (width & (bits))
  const vm_pattern p = vm_pattern_of(a, value);
  const uint64_t width = vm_is_wide(value) ? UINT64_MAX : UINT32_MAX;
  if (p.kind <= VM_PATTERN_UNIFORM) {
    const uint64_t bits = p.kind == VM_PATTERN_UNIFORM ? scalars[0] : p.value;
    EACH_LANE(bits);
  } else if (p.kind == VM_PATTERN_LINEAR) {
    expand_runs(a, p, scalars, width, lanes);
  } else if (p.kind == VM_PATTERN_INDEXED) {
    EACH_LANE(scalars[0] + (uint64_t)((int64_t)p.scale * ((const int32_t *)vector)[l]));
  } else if (vm_is_predicate(a->function, value)) {
    EACH_LANE(*(const uint32_t *)vector >> l & 1);
  } else if (vm_is_wide(value)) {
    EACH_LANE(((const uint64_t *)vector)[l]);
  } else {
    EACH_LANE(((const uint32_t *)vector)[l]);
  }
#undef EACH_LANE
}

static vm_request request_of(const vm_native_state *state, uint32_t index, uint64_t address) {
  const vm_ir_op *op = &state->plan->facts.function->ops[index];
  uint32_t size = state->plan->ops[index].size;
  vm_access_kind kind = op->kind == VM_OP_LOAD    ? VM_ACCESS_LOAD
                        : op->kind == VM_OP_STORE ? VM_ACCESS_STORE
                                                  : VM_ACCESS_ATOMIC;
  return (vm_request){address, size, size, kind, op->space};
}

// Lets the access's group reach the extent by itself from now on.
static void remember(vm_native_state *state, uint32_t index, const vm_extent *extent,
                     uint64_t window) {
  const vm_planned_op *leader = &state->plan->ops[state->plan->ops[index].leader];
  bool writes = state->plan->facts.function->ops[index].kind != VM_OP_LOAD;
  if (leader->home != VM_HOME_SITE || extent->size < leader->span ||
      extent->space == PTX_SPACE_LOCAL || (writes && !extent->is_writable) || has_failed(state)) {
    return;
  }
  *site_at(state, leader->site) =
      (vm_site_memory){extent->start - window, extent->size - leader->span + 1, extent->host,
                       extent->space == PTX_SPACE_SHARED};
}

// The interpreter runs a bundle's warps in step, so it would come to faults in this order: by
// their places, and within one nest of loops by turns first.
static uint64_t order_of(const vm_native_state *state, uint32_t index, uint32_t warp,
                         uint32_t turns) {
  uint32_t bundle = (warp / VM_BUNDLE_WARPS - state->first_bundle) % VM_BLOCK_BUNDLES;
  const vm_ir_function *function = state->plan->facts.function;
  uint32_t loop = vm_outermost_loop(function, index);
  uint64_t place = loop != VM_NO_BLOCK ? function->blocks[loop].first : index;
  return (uint64_t)bundle << 62 | place << 47 | (uint64_t)turns << 15 | index;
}

// From here on every access to a site asks, and no store is made.
static void note_fault(vm_native_state *state, vm_noted_fault fault) {
  if (state->fault.order == 0 || fault.order < state->fault.order) state->fault = fault;
  memset(site_at(state, 0), 0, state->plan->site_count * sizeof(vm_site_memory));
}

void vm_raise_noted_fault(vm_native_state *state) {
  const vm_noted_fault *fault = &state->fault;
  vm_bundle *bundle = activate(state, fault->op, fault->thread / VM_WARP_LANES,
                               1U << fault->thread % VM_WARP_LANES);
  const vm_op *op = vm_bound_op(state, fault->op);
  const vm_request request = request_of(state, fault->op, fault->address);
  uint32_t lane = fault->thread % VM_BUNDLE_LANES;
  if (vm_reach(bundle, op, lane, &request, &(vm_extent){0}) != NULL) { // It has been mapped since.
    vm_raise_access(bundle, op, lane, VM_FAULT_ILLEGAL_ADDRESS, fault->address, "illegal address");
  }
}

// A dense op has left the parts of its register, and a scattered one its origin and its index.
static void find_addresses(const vm_native_state *state, uint32_t index,
                           uint64_t addresses[VM_WARP_LANES]) {
  const vm_ir_op *op = &state->plan->facts.function->ops[index];
  const vm_planned_op *planned = &state->plan->ops[index];
  if (planned->way == VM_WAY_DENSE) {
    vm_expand_parts(&state->plan->facts, op->sources[0], state->bases, state->addresses, addresses);
    for (uint32_t l = 0; l < VM_WARP_LANES; l++) addresses[l] += op->detail;
    return;
  }
  bool has_long_index = planned->unit == 0 && vm_is_wide(op->sources[0]);
  int64_t unit = planned->unit != 0 ? planned->unit : 1;
  for (uint32_t l = 0; l < VM_WARP_LANES; l++) {
    addresses[l] = state->bases[0] +
                   (has_long_index ? state->addresses[l]
                                   : (uint64_t)(unit * ((const int32_t *)state->addresses)[l]));
  }
}

// Finds each lane's memory. False, with the fault noted, if one has none.
static bool reach_lanes(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                        uint32_t turns, char *memory[VM_WARP_LANES]) {
  const vm_ir_op *op = &state->plan->facts.function->ops[index];
  vm_bundle *bundle = enter(state, index, warp);
  bool wide = vm_is_wide(op->sources[0]);
  uint64_t window = wide ? 0 : vm_window_of_space(bundle->worker->grid->program, op->space);
  uint64_t addresses[VM_WARP_LANES] = {0};
  find_addresses(state, index, addresses);
  vm_extent extent = {0};
  uint64_t room = 0; // For the accesses that are like the last.
  vm_request request = request_of(state, index, 0);
  VM_FOR_EACH_BIT(l, lanes) {
    uint32_t thread = warp * VM_WARP_LANES + l;
    request.address = window + (wide ? addresses[l] : (uint32_t)addresses[l]);
    const uint64_t offset = request.address - extent.start;
    if (offset < room && (request.address & (request.size - 1)) == 0) {
      memory[l] = extent.host + offset;
      continue;
    }
    memory[l] = vm_reach(bundle, NULL, thread % VM_BUNDLE_LANES, &request, &extent);
    const bool is_plain = extent.space != PTX_SPACE_LOCAL && extent.size >= request.size;
    room = is_plain ? extent.size - request.size + 1 : 0;
    if (memory[l] != NULL) continue;
    note_fault(state, (vm_noted_fault){order_of(state, index, warp, turns), index, thread,
                                       request.address});
    return false;
  }
  remember(state, index, &extent, window);
  return true;
}

static void copy_whole(char *to, const char *from, uint32_t size) {
  for (uint32_t at = 0; at < size; at += 16) {
    char piece[16];
    vm_load_whole(piece, from + at, size);
    vm_store_whole(to + at, piece, size);
  }
}

static void serve_access(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                         uint32_t turns) {
  const vm_planned_op *planned = &state->plan->ops[index];
  bool loads = state->plan->facts.function->ops[index].kind == VM_OP_LOAD;
  char *memory[VM_WARP_LANES];
  if (lanes == 0 || !reach_lanes(state, index, warp, lanes, turns, memory) ||
      (!loads && has_failed(state)))
    return;
  const vm_analysis *a = &state->plan->facts;
  bool is_one_run = vm_pattern_of(a, a->function->ops[index].sources[0]).kind <= VM_PATTERN_UNIFORM;
  VM_FOR_EACH_BIT(l, lanes) {
    uint32_t run = is_one_run ? 0 : l / a->run_lanes;
    char *staged =
        state->staging + (planned->stride != 0 ? l * planned->stride : run * VM_LARGEST_LANE);
    copy_whole(loads ? staged : memory[l], loads ? memory[l] : staged, planned->size);
  }
}

static void serve_check(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                        uint32_t turns) {
  char *memory[VM_WARP_LANES];
  while (index != 0 && lanes != 0 && reach_lanes(state, index, warp, lanes, turns, memory)) {
    index = state->plan->ops[index].next;
  }
}

// ---- Through the interpreter ----

static void copy_members(void *to, const void *from, vm_ref ref, uint32_t lanes) {
  if (lanes == UINT32_MAX) {
    vm_copy_lanes(to, from, ref);
    return;
  }
  const vm_row_functions *rows = vm_fast_target_usable() ? &vm_fast_rows : &vm_portable_rows;
  rows->blend[vm_is_wide(ref)](to, from, &(vm_mask){{lanes}, 1});
}

_Static_assert(offsetof(vm_warp, sources) == VM_WARP_RESULTS * sizeof(void *), "the rows adjoin");

// Runs a WARP op's handler or the op's vm_warp_step, on the operands where they lie.
VM_INLINE bool run_in_place(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                            bool is_warp_op) {
  const vm_planned_op *planned = &state->plan->ops[index];
  const vm_operand_places *places = planned->places;
  const vm_op *op = planned->bound;
  vm_bundle *bundle = enter(state, index, warp);
  char *frame = state->frames[warp / VM_BUNDLE_WARPS];
  const size_t first = (size_t)warp % VM_BUNDLE_WARPS * VM_WARP_LANES;
  char *const origins[VM_ORIGIN_COUNT] = {frame + first * sizeof(uint32_t),
                                          frame + first * sizeof(uint64_t), operand_at(state, 0),
                                          bundle->bases[VM_REF_CONSTANT]};
#define AT(i) (origins[places->origins[i]] + places->offsets[i])
  union {
    vm_warp warp;
    char *rows[VM_MASK_OPERAND];
  } operands;
  for (size_t some = 0; is_warp_op && some < places->end; some += VM_WARP_RESULTS) {
    for (size_t i = 0; i < VM_WARP_RESULTS; i++)
      operands.rows[some + i] = origins[VM_IN_NARROW_ROWS] + places->offsets[some + i];
  }
  for (uint64_t rest = places->elsewhere; rest != 0; rest &= rest - 1)
    operands.rows[__builtin_ctzll(rest)] = AT(__builtin_ctzll(rest));
  const uint32_t late = lanes == UINT32_MAX ? places->late : places->residents;
  VM_FOR_EACH_BIT(r, late) { operands.rows[r] = operand_at(state, r); }
  operands.warp.members = lanes;
  operands.warp.alike = places->alike;
  if (is_warp_op) {
    operands.warp.member_mask = *(const uint32_t *)AT(VM_MASK_OPERAND);
    vm_run_warp_handler(bundle, op, warp % VM_BUNDLE_WARPS, &operands.warp);
  } else if (!planned->warp_step(bundle, op, warp % VM_BUNDLE_WARPS, &operands.warp)) {
    return false;
  }
  VM_FOR_EACH_BIT(r, late) { copy_members(AT(r), operands.rows[r], op->results[r], lanes); }
#undef AT
  return true;
}

static __attribute__((noinline)) void run_step(vm_native_state *state, uint32_t index,
                                               uint32_t warp, uint32_t lanes) {
  const vm_ir_op *source = &state->plan->facts.function->ops[index];
  vm_bundle *bundle = activate(state, index, warp, lanes);
  const vm_op *op = vm_bound_op(state, index);
  uint32_t first = warp % VM_BUNDLE_WARPS * VM_WARP_LANES;
  for (uint32_t i = 0; i < op->source_count; i++) {
    vm_ref ref = op->sources[i];
    if (vm_is_constant(ref) || vm_is_resident(state->plan, source->sources[i])) continue;
    char *row = vm_open(bundle, vm_register_at(bundle, ref), ref, true);
    copy_members(row + first * vm_lane_bytes(ref), operand_at(state, op->result_count + i), ref,
                 lanes);
  }
  op->step(bundle, op);
  for (uint32_t i = 0; i < op->result_count; i++) {
    if (state->plan->ops[index].way == VM_WAY_STEP &&
        vm_is_resident(state->plan, source->results[i]))
      continue;
    uint32_t step = 0;
    const char *row = vm_read(bundle, op->results[i], &step);
    vm_copy_lanes(operand_at(state, i), row + (first & step) * vm_lane_bytes(op->results[i]),
                  op->results[i]);
  }
}

static void serve_step(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                       uint32_t fuel) {
  state->fuel = fuel;
  if (lanes == 0 || has_failed(state)) return;
  if (state->plan->ops[index].warp_step == NULL || !run_in_place(state, index, warp, lanes, false))
    run_step(state, index, warp, lanes);
  vm_bundle *bundle = vm_bundle_of(state, warp);
  const vm_op *op = vm_bound_op(state, index);
  give_fuel(state, bundle, fuel);
  vm_extent extent;
  if (op->kind == VM_OP_ATOMIC && state->plan->ops[index].way == VM_WAY_SCATTERED &&
      !has_failed(state) &&
      vm_find_extent(bundle,
                     ((const uint64_t *)operand_at(state, op->result_count))[__builtin_ctz(lanes)],
                     op->space, &extent)) {
    remember(state, index, &extent, 0);
  }
}

static void serve_warp(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                       uint32_t fuel) {
  (void)fuel;
  if (!has_failed(state)) run_in_place(state, index, warp, lanes, true);
}

void vm_finish_atomics(vm_native_state *state) {
  vm_waiting_atomics *waiting = &state->atomics;
  if (waiting->count > 0)
    vm_update_all(waiting->op, waiting->addresses, waiting->values, waiting->count);
  waiting->count = 0;
}

// A reduction ends with one lane of each warp adding to a word that every core wants. Doing many
// additions together takes that word from the other cores once.
static void postpone_atomic(vm_native_state *state, const vm_op *op, uint32_t lanes,
                            const void *values) {
  vm_waiting_atomics *waiting = &state->atomics;
  VM_FOR_EACH_BIT(l, lanes) {
    if (waiting->count == COUNT_OF(waiting->addresses) || (waiting->count > 0 && waiting->op != op))
      vm_finish_atomics(state);
    waiting->op = op;
    waiting->addresses[waiting->count] = state->addresses[l];
    vm_put_lane(waiting->values, op->sources[1], waiting->count++,
                vm_is_wide(op->sources[1]) ? ((const uint64_t *)values)[l]
                                           : ((const uint32_t *)values)[l]);
  }
}

static void serve_atomic(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                         uint32_t fuel) {
  vm_bundle *bundle = vm_bundle_of(state, warp);
  const vm_op *op = vm_bound_op(state, index);
  const vm_site_memory *site = site_at(state, state->plan->ops[index].site);
  void *olds = operand_at(state, op->result_count > 0 ? 0 : state->plan->most_operands);
  const void *values[] = {operand_at(state, op->result_count + 1),
                          operand_at(state, op->result_count + op->source_count - 1)};
  if (state->plan->ops[index].can_wait && !site->is_shared) {
    postpone_atomic(state, op, lanes, values[0]);
  } else {
    vm_update_warp(op, site->is_shared, state->addresses, lanes, values, olds);
  }
  if (op->variant == VM_STRONG && lanes != 0) {
    uint32_t lane = (uint32_t)__builtin_ctz(lanes);
    uint64_t old = vm_is_wide(op->results[0]) ? ((const uint64_t *)olds)[lane]
                                              : ((const uint32_t *)olds)[lane];
    vm_note_poll(bundle,
                 (site->is_shared ? VM_POLLS_SHARED : VM_POLLS_GLOBAL) | VM_POLLS_ATOMICALLY,
                 state->addresses[lane], old);
  }
  give_fuel(state, bundle, fuel);
}

static void serve_pause(vm_native_state *state, uint32_t index, uint32_t warp, uint32_t lanes,
                        uint32_t turns) {
  vm_bundle *bundle = activate(state, index, warp, lanes);
  vm_finish_atomics(state);
  bool is_late =
      state->fault.order != 0 && order_of(state, index, warp, turns) > state->fault.order;
  state->first_fuel = VM_NATIVE_FUEL;
  bundle->pace.fuel = bundle->pace.polls != 0 ? bundle->pace.fuel - 1 : 0;
  if (bundle->pace.fuel == 0) bundle->tier->look_in(bundle->worker->grid);
  uint32_t reason = is_late ? VM_BUSY : vm_reason_to_pause(bundle, vm_bound_op(state, index));
  bundle->worker->yields |= reason;
  if ((reason & VM_POLLS_ATOMICALLY) != 0) state->yields[warp] = UINT16_MAX;
  state->fuel = reason != 0 || bundle->worker->stopped ? 0 : VM_NATIVE_FUEL;
}

vm_service *const vm_services[VM_SERVICE_COUNT] = {
    [VM_SERVICE_HANDLER] = serve_handler, [VM_SERVICE_STEP] = serve_step,
    [VM_SERVICE_WARP] = serve_warp,       [VM_SERVICE_ATOMIC] = serve_atomic,
    [VM_SERVICE_ACCESS] = serve_access,   [VM_SERVICE_CHECK] = serve_check,
    [VM_SERVICE_PAUSE] = serve_pause,
};
