// Reads and writes registers, and converts between the patterns in which values are held.
#include "vm/ir/liveness.h"
#include "vm/native/emit/emitter.h"

enum { MOST_PARTS = 2 * VM_MOST_RUNS };

unsigned bits_of(const emitter *e, vm_value value) {
  return vm_is_predicate(e->facts->function, value) ? 1 : 8 * (unsigned)vm_lane_bytes(value);
}

// Lists a value's parts, the vector last, with the types that they have in a register of `bits`.
static unsigned list_parts(const emitter *e, warp_value *value, unsigned bits, ll **parts,
                           ll_type *types) {
  unsigned count = 0;
  for (uint32_t r = 0; r < vm_base_count(e->facts, value->pattern); r++, count++) {
    parts[count] = &value->bases[r];
    types[count] = ll_integers(bits, 0);
  }
  for (uint32_t r = 0; r < vm_start_count(e->facts, value->pattern); r++, count++) {
    parts[count] = &value->starts[r];
    types[count] = ll_integers(32, 0);
  }
  if (value->pattern.kind < VM_PATTERN_INDEXED) return count;
  parts[count] = &value->vector;
  types[count] = warp_of(value->pattern.kind == VM_PATTERN_INDEXED ? 32 : bits);
  return count + 1;
}

typedef struct part_list {
  ll *parts[MOST_PARTS];
  ll_type types[MOST_PARTS];
  unsigned count;
} part_list;

static part_list parts_of(const emitter *e, warp_value *value, uint32_t number) {
  part_list list;
  unsigned bits = bits_of(e, vm_register_numbered(e->facts->function, number));
  list.count = list_parts(e, value, bits, list.parts, list.types);
  return list;
}

// A float in a variable stays one, which spares the processor moves between its register files.
bool make_registers(emitter *e) {
  const vm_analysis *a = e->facts;
  e->registers = arena_array(e->pool, a->function->register_count, sizeof(warp_value *));
  e->lasting = arena_array(e->pool, a->words, sizeof *e->lasting);
  if (e->registers == NULL || e->lasting == NULL) return false;
  for (uint32_t block = 0; block < a->function->block_count; block++)
    vm_set_merge(a, e->lasting, vm_set_at(a, a->live_in, block));
  for (uint32_t i = 0; i < a->words; i++) e->lasting[i] &= ~e->plan->resident[i];
  for (uint32_t number = 0; number < a->function->register_count; number++) {
    if (!a->function->lifetimes[number].is_used) continue;
    warp_value *held = e->registers[number] = arena_alloc(e->pool, sizeof *held);
    if (held == NULL) return false;
    held->pattern = a->patterns[number];
    held->has_any_nan = vm_set_has(e->plan->has_any_nan, number);
    part_list list = parts_of(e, held, number);
    for (unsigned i = 0; i < list.count; i++) {
      list.types[i].is_float = held->has_any_nan;
      *list.parts[i] = vm_set_has(e->lasting, number) ? ll_variable(e->w, list.types[i])
                                                      : ll_literal(list.types[i].bits, 0);
    }
  }
  return true;
}

static void put_register(emitter *e, uint32_t number, warp_value *value) {
  part_list to = parts_of(e, e->registers[number], number);
  part_list from = parts_of(e, value, number);
  if (vm_set_has(e->plan->resident, number)) {
    ll_store(e->w, ll_coerce(e->w, value->vector, to.types[0]), e->rows[to.types[0].bits == 64],
             vm_row_offset(e->plan, number));
    return;
  }
  for (unsigned i = 0; i < to.count; i++) {
    ll part = *from.parts[i];
    if (to.types[i].bits == 1 && part.type.bits != 1) part = F("ne(a,0)", part);
    if (vm_set_has(e->lasting, number)) {
      ll_set(e->w, *to.parts[i], part);
    } else {
      to.types[i].is_float = part.type.is_float && part.type.bits == to.types[i].bits;
      *to.parts[i] = ll_coerce(e->w, part, to.types[i]);
    }
  }
}

void clear_register(emitter *e, uint32_t number) {
  if (!vm_set_has(e->lasting, number)) return;
  part_list list = parts_of(e, e->registers[number], number);
  for (unsigned i = 0; i < list.count; i++) ll_set(e->w, *list.parts[i], ll_number(0));
}

warp_value read_raw(emitter *e, vm_value value) {
  vm_pattern pattern = vm_pattern_of(e->facts, value);
  uint32_t number = vm_number_of(value);
  if (pattern.kind == VM_PATTERN_CONSTANT)
    return uniform_value(ll_literal(bits_of(e, value), pattern.value));
  if (vm_is_constant(value)) {
    return uniform_value(
        ll_load(e->w, ll_integers(64, 0), STATE_FIELD(constants), number * sizeof(uint64_t)));
  }
  if (vm_is_resident(e->plan, value)) {
    return varying_value(ll_load(e->w, warp_of(bits_of(e, value)), e->rows[vm_is_wide(value)],
                                 vm_row_offset(e->plan, number)));
  }
  warp_value held = *e->registers[number];
  part_list list = parts_of(e, &held, number);
  for (unsigned i = 0; vm_set_has(e->lasting, number) && i < list.count; i++)
    *list.parts[i] = ll_get(e->w, *list.parts[i]);
  return held;
}

static void settle_nans(emitter *e, warp_value *value) {
  part_list list;
  list.count = value->has_any_nan ? list_parts(e, value, 32, list.parts, list.types) : 0;
  for (unsigned i = 0; i < list.count; i++) *list.parts[i] = F("canonical(a)", *list.parts[i]);
  value->has_any_nan = false;
}

warp_value read_value(emitter *e, vm_value value) {
  warp_value held = read_raw(e, value);
  settle_nans(e, &held);
  return held;
}

// ---- Patterns ----

ll base_of(const warp_value *value, uint32_t run) {
  return value->bases[value->pattern.kind == VM_PATTERN_LINEAR ? run : 0];
}

static ll scaled(emitter *e, ll base, int32_t scale, ll index) {
  return F("add(a,mul(s64(c),b))", base, ll_number((uint64_t)(int64_t)scale), index);
}

ll first_lane_of(emitter *e, const warp_value *value, uint32_t run) {
  if (value->pattern.scale == 0) return base_of(value, run);
  return scaled(e, value->bases[run], value->pattern.scale, value->starts[run]);
}

ll spread(emitter *e, const ll *by_run) {
  ll runs[VM_MOST_RUNS];
  ll_type type = {by_run[0].type.bits, by_run[0].type.is_float, (uint16_t)e->facts->run_lanes};
  for (uint32_t r = 0; r < e->facts->runs; r++) runs[r] = ll_coerce(e->w, by_run[r], type);
  return ll_concatenate(e->w, runs, e->facts->runs);
}

static ll ramp_from(emitter *e, const ll *by_run, int32_t step) {
  ll firsts = spread(e, by_run);
  if (step == 0) return firsts;
  return F("add(a,b)", firsts, ll_ramp(e->w, warp_of(firsts.type.bits), step, e->facts->run_lanes));
}

ll lanes_of(emitter *e, const warp_value *value) {
  vm_pattern p = value->pattern;
  switch (p.kind) {
  case VM_PATTERN_VARYING: return value->vector;
  case VM_PATTERN_INDEXED: return scaled(e, value->bases[0], p.scale, value->vector);
  case VM_PATTERN_LINEAR:
    if (p.scale == 0) return ramp_from(e, value->bases, p.stride);
    return scaled(e, spread(e, value->bases), p.scale,
                  ramp_from(e, value->starts, p.stride / p.scale));
  default: return value->bases[0];
  }
}

ll read_lanes(emitter *e, vm_value value) {
  warp_value held = read_value(e, value);
  return lanes_of(e, &held);
}

ll read_truth(emitter *e, vm_value value) {
  ll lanes = read_lanes(e, value);
  return lanes.type.bits == 1 ? lanes : F("ne(a,0)", lanes);
}

// `to` covers the value's pattern.
warp_value convert(emitter *e, const warp_value *value, vm_pattern to) {
  warp_value result = {.pattern = to, .has_any_nan = value->has_any_nan};
  vm_pattern from = value->pattern;
  if (to.kind == VM_PATTERN_VARYING) {
    result.vector = lanes_of(e, value);
    return result;
  }
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    result.bases[r] = base_of(value, r);
    result.starts[r] =
        from.kind == VM_PATTERN_LINEAR && from.scale != 0 ? value->starts[r] : ll_literal(32, 0);
  }
  if (to.kind == VM_PATTERN_INDEXED) {
    result.vector = from.kind == VM_PATTERN_INDEXED
                        ? value->vector
                        : ramp_from(e, result.starts, from.stride / to.scale);
  }
  return result;
}

// The value may be a vector although its lanes are known to agree.
static warp_value as_known(emitter *e, const warp_value *value, uint32_t result) {
  vm_pattern known = vm_pattern_of_result(e->facts, e->op, result);
  if (value->pattern.kind <= known.kind || known.kind > VM_PATTERN_UNIFORM) return *value;
  if (value->pattern.kind != VM_PATTERN_VARYING) return uniform_value(value->bases[0]);
  return uniform_value(ll_extract(e->w, value->vector, F("and(cttz(ballot(a)),31)", e->active)));
}

void write_result(emitter *e, uint32_t result, warp_value value) {
  vm_value target = e->op->results[result];
  uint32_t number = vm_number_of(target);
  const warp_value *held = e->registers[number];
  if (held->pattern.kind == VM_PATTERN_CONSTANT) return;
  if (!held->has_any_nan) settle_nans(e, &value);
  value = as_known(e, &value, result);
  value = convert(e, &value, held->pattern);

  bool is_kept = held->pattern.kind == VM_PATTERN_VARYING &&
                 vm_set_has(vm_set_at(e->facts, e->facts->kept, e->block), number);
  is_kept |= vm_is_resident(e->plan, target) && e->facts->next_waiting[e->block] != VM_NO_BLOCK;
  if (is_kept || vm_result_survives(e->facts->function, e->op, target)) {
    warp_value old = read_raw(e, target);
    part_list olds = parts_of(e, &old, number);
    part_list news = parts_of(e, &value, number);
    for (unsigned i = 0; i < news.count; i++) {
      const char *formula = news.types[i].bits == 1 ? "select(a,ne(b,0),c)" : "select(a,b,c)";
      *news.parts[i] = F(formula, is_kept ? e->active : e->guard, *news.parts[i], *olds.parts[i]);
    }
  }
  put_register(e, number, &value);
}

// ---- Slots ----

void store_parts(emitter *e, const warp_value *value, ll address, size_t scalars, size_t vector) {
  warp_value copy = *value;
  part_list list;
  list.count = list_parts(e, &copy, 0, list.parts, list.types);
  for (unsigned i = 0; i < list.count; i++) {
    ll part = *list.parts[i];
    if (list.types[i].lanes == 0) {
      ll_store(e->w, part.type.bits == 1 ? F("u32(a)", part) : part, address,
               (int64_t)(scalars + i * sizeof(uint64_t)));
    } else {
      part = ll_coerce(e->w, part, (ll_type){part.type.bits, part.type.is_float, VM_WARP_LANES});
      ll_store(e->w, part.type.bits == 1 ? F("ballot(a)", part) : part, address, (int64_t)vector);
    }
  }
}

void save_register(emitter *e, uint32_t number) {
  if (e->registers[number]->pattern.kind == VM_PATTERN_CONSTANT) return;
  warp_value held = read_raw(e, vm_register_numbered(e->facts->function, number));
  store_parts(e, &held, e->slots, e->plan->slots[number].scalars, e->plan->slots[number].vector);
}

void restore_register(emitter *e, uint32_t number) {
  if (vm_set_has(e->plan->resident, number)) return;
  const vm_slot *slot = &e->plan->slots[number];
  warp_value value = *e->registers[number];
  part_list list = parts_of(e, &value, number);
  for (unsigned i = 0; i < list.count; i++) {
    ll_type type = {list.types[i].bits, value.has_any_nan, list.types[i].lanes};
    ll part = ll_load(e->w, type.bits == 1 ? ll_integers(32, 0) : type, e->slots,
                      type.lanes != 0 ? slot->vector : slot->scalars + i * sizeof(uint64_t));
    *list.parts[i] = type.lanes != 0 ? ll_cast(e->w, part, type) : part;
  }
  put_register(e, number, &value);
}
