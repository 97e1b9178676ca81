// Takes a bundle over from the interpreter in the middle of its block. Each warp must stand as a
// stopped native warp could, and its registers must follow the patterns that the code counts on.
// Both are checked here, since the interpreter may have run the lanes in another order.
#include <string.h>

#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"
#include "vm/native/state.h"

typedef struct standing {
  vm_bundle *bundle;
  const vm_native_plan *plan;
  uint32_t warp;        // Of the bundle's.
  const vm_path *first; // Its earliest path, which is at the stop.
  uint32_t stop;
  uint32_t hidden;
} standing;

static const vm_op *start_of(const standing *s, uint32_t block) {
  const vm_code *code = s->bundle->root->code;
  return &code->ops[code->starts[code->ir->blocks[block].first]];
}

// The stop from which the path could go on: at its barrier, or at the end of the loop that it
// heads.
static uint32_t stop_for(const standing *s, const vm_path *path) {
  for (uint32_t stop = 1; stop < s->plan->stop_count; stop++) {
    const vm_op *op = s->plan->ops[s->plan->stops[stop].op].bound;
    if (op->kind == VM_OP_LOOP ? path->op == op->targets[0] && path->state <= VM_DEFERRED
                               : path->op == op && path->state == VM_AT_BARRIER)
      return stop;
  }
  return 0;
}

static standing standing_of(vm_bundle *bundle, const vm_native_plan *plan, uint32_t warp) {
  standing s = {.bundle = bundle, .plan = plan, .warp = warp};
  for (const vm_path *path = bundle->paths; path < bundle->paths + bundle->path_count; path++) {
    if (path->mask.lanes[warp] != 0 && (s.first == NULL || path->op < s.first->op)) s.first = path;
  }
  s.stop = s.first != NULL ? stop_for(&s, s.first) : 0;
  return s;
}

static bool has_yet_to_act(const vm_path *path) {
  return path->state <= VM_DEFERRED || path->state == VM_MEETING_WARP ||
         path->state == VM_MEETING_BARRIER;
}

static uint32_t lanes_at(const standing *s, uint32_t block) {
  uint32_t lanes = 0;
  for (uint32_t i = 0; i < s->bundle->path_count; i++) {
    const vm_path *path = &s->bundle->paths[i];
    if (path->op == start_of(s, block) && has_yet_to_act(path)) lanes |= path->mask.lanes[s->warp];
  }
  return lanes;
}

// Whether code that counts on all 32 lanes can be reached from the stop.
static bool leads_to_whole_blocks(const vm_native_plan *plan, const vm_stop *stop) {
  const vm_ir_function *function = plan->facts.function;
  const uint32_t from = (uint32_t)min_u64(stop->block, vm_outermost_loop(function, stop->op));
  for (uint32_t block = from; block < function->block_count; block++) {
    if (vm_is_whole(plan, block) && function->ops[function->blocks[block].first].kind != VM_OP_EXIT)
      return true;
  }
  return false;
}

// False unless all its other lanes wait where the code looks for them, or are about to exit.
static bool hide_lanes(standing *s, char *slots) {
  const uint32_t running = s->plan->stops[s->stop].block;
  VM_FOR_EACH_HIDING(block, &s->plan->facts, running) {
    const uint32_t lanes = lanes_at(s, block);
    memcpy(slots + s->plan->waiting_slots[block], &lanes, sizeof lanes);
    s->hidden |= lanes;
  }
  const uint32_t known = s->first->mask.lanes[s->warp] | s->hidden;
  for (uint32_t i = 0; i < s->bundle->path_count; i++) {
    const vm_path *path = &s->bundle->paths[i];
    if ((path->mask.lanes[s->warp] & ~known) != 0 &&
        (path->op->kind != VM_OP_EXIT || path->state > VM_DEFERRED))
      return false;
  }
  return known == UINT32_MAX || !leads_to_whole_blocks(s->plan, &s->plan->stops[s->stop]);
}

// Guesses the parts of a value from the lanes that need it.
static void find_parts(const vm_analysis *a, vm_value value, const uint64_t bits[VM_WARP_LANES],
                       uint32_t lanes, uint64_t *scalars, void *vector) {
  const vm_pattern p = vm_pattern_of(a, value);
  for (uint32_t run = 0; run < vm_base_count(a, p); run++) {
    uint32_t own = lanes & UINT32_MAX >> (VM_WARP_LANES - a->run_lanes) << run * a->run_lanes;
    uint32_t lane = (uint32_t)__builtin_ctz(own != 0 ? own : lanes);
    scalars[run] = bits[lane] - (uint64_t)(int64_t)p.stride * (lane % a->run_lanes);
  }
  for (uint32_t run = 0; run < vm_start_count(a, p); run++) scalars[a->runs + run] = 0;
  if (p.kind == VM_PATTERN_VARYING && vm_is_predicate(a->function, value)) {
    *(uint32_t *)vector = 0;
    VM_FOR_EACH_BIT(l, lanes) { *(uint32_t *)vector |= (uint32_t)(bits[l] & 1) << l; }
    return;
  }
  VM_FOR_EACH_BIT(l, p.kind >= VM_PATTERN_INDEXED ? lanes : 0) {
    if (p.kind == VM_PATTERN_VARYING) vm_put_lane(vector, value, l, bits[l]);
    if (p.kind == VM_PATTERN_INDEXED)
      ((int32_t *)vector)[l] = (int32_t)((__int128_t)(int64_t)(bits[l] - scalars[0]) / p.scale);
  }
}

static bool take_register(const standing *s, char *slots, uint32_t number, uint32_t lanes) {
  const vm_analysis *a = &s->plan->facts;
  const vm_value value = vm_register_numbered(a->function, number);
  const vm_pattern p = vm_pattern_of(a, value);
  if (p.kind == VM_PATTERN_CONSTANT || lanes == 0 || vm_is_resident(s->plan, value)) return true;
  uint64_t bits[VM_WARP_LANES] = {0};
  VM_FOR_EACH_BIT(l, lanes) {
    bits[l] = vm_get_in(s->bundle, s->bundle->root, s->bundle->root->code->rows[number],
                        s->warp * VM_WARP_LANES + l);
  }
  uint64_t *scalars = (uint64_t *)(slots + s->plan->slots[number].scalars);
  void *vector = slots + s->plan->slots[number].vector;
  find_parts(a, value, bits, lanes, scalars, vector);
  if (p.kind == VM_PATTERN_VARYING) return true;
  uint64_t implied[VM_WARP_LANES];
  vm_expand_parts(a, value, scalars, vector, implied);
  bool fits = true;
  VM_FOR_EACH_BIT(l, lanes) { fits &= implied[l] == bits[l]; }
  for (uint32_t run = 0; run < vm_base_count(a, p); run++) fits &= (scalars[run] & p.zeros) == 0;
  return fits;
}

static bool take_warp(standing *s, vm_native_state *state) {
  const vm_analysis *a = &s->plan->facts;
  const vm_stop *stop = &s->plan->stops[s->stop];
  const uint32_t warp = s->bundle->first_warp + s->warp;
  char *slots = vm_slots_of(state, warp);
  memset(slots, 0, s->plan->warp_bytes);
  if (!hide_lanes(s, slots)) return false;
  state->stops[warp] = s->stop;
  state->lanes[warp] = s->first->mask.lanes[s->warp];
  state->hidden[warp] = s->hidden;
  state->yields[warp] = 0;
  for (uint32_t number = 0; number < a->function->register_count; number++) {
    uint32_t lanes = vm_set_has(stop->passing, number) ? state->lanes[warp] : 0;
    if (s->hidden != 0 && vm_set_has(vm_set_at(a, a->kept, stop->block), number)) {
      VM_FOR_EACH_HIDING(block, a, stop->block) {
        if (vm_set_has(vm_set_at(a, a->live_in, block), number))
          lanes |= *(const uint32_t *)(slots + s->plan->waiting_slots[block]);
      }
    }
    if (!take_register(s, slots, number, lanes)) return false;
  }
  return true;
}

// Leaves the scheduler only the lanes that stand at stops.
static void forget_hidden_lanes(const vm_native_state *state, vm_bundle *bundle) {
  vm_mask stopped = {0};
  VM_FOR_EACH_BIT(w, bundle->live.warps) {
    const vm_mask lanes = vm_warp_mask(w, state->lanes[bundle->first_warp + w]);
    vm_mask_add(&stopped, &lanes);
  }
  for (uint32_t i = bundle->path_count; i-- > 0;) {
    bundle->paths[i].mask = vm_mask_common(&bundle->paths[i].mask, &stopped);
    if (bundle->paths[i].mask.warps == 0) bundle->paths[i] = bundle->paths[--bundle->path_count];
  }
}

// Whole warps sit out the rest of the turn, so their lanes keep their order.
static void defer_warps(vm_bundle *bundle, uint32_t warps) {
  vm_mask chosen = {.warps = warps};
  VM_FOR_EACH_BIT(w, warps) { chosen.lanes[w] = UINT32_MAX; }
  for (uint32_t i = bundle->path_count; i-- > 0;) {
    const vm_path path = bundle->paths[i];
    const vm_mask lanes = vm_mask_common(&path.mask, &chosen);
    if (path.state != VM_READY || lanes.warps == 0) continue;
    vm_mask_remove(&bundle->paths[i].mask, &lanes);
    if (bundle->paths[i].mask.warps == 0) bundle->paths[i] = bundle->paths[--bundle->path_count];
    vm_park(bundle, &lanes, path.frame, path.op, VM_DEFERRED);
  }
}

void vm_native_adopt(vm_bundle *bundle, const vm_op *loop, const vm_variant_code *compiled) {
  const uint32_t looping = bundle->active.warps;
  vm_park_active(bundle, loop->targets[0], VM_READY);
  vm_native_state *state = vm_native_state_for(bundle->block, compiled);
  bool fits = state != NULL;
  for (uint32_t i = 0; i < bundle->path_count; i++) fits &= bundle->paths[i].frame == bundle->root;
  VM_FOR_EACH_BIT(w, fits ? bundle->live.warps : 0) {
    standing s = standing_of(bundle, &compiled->plan, w);
    // A warp that is elsewhere may have come to a stop by the next time.
    if (s.stop == 0) defer_warps(bundle, looping);
    if (s.stop == 0 || !take_warp(&s, state)) return;
  }
  if (!fits) return;
  forget_hidden_lanes(state, bundle);
  vm_native_take(state, bundle);
}
