// Accesses with an address for each lane. One takes much code, so in a kernel that has many, all of
// one form share a function.
#include "vm/native/emit/access.h"

enum { MOST_IN_LINE = 96, MOST_IN_LINE_IN_DRAFTS = 8 };

// Each lane's address is origin + unit * its signed index; or, where the op has no unit, the sum of
// the two at the address's own width.
typedef struct lane_addresses {
  ll origin;
  ll index;
} lane_addresses;

static lane_addresses read_addresses(emitter *e) {
  const warp_value address = read_value(e, e->op->sources[0]);
  if (e->planned->unit == 0) {
    return (lane_addresses){
        ll_literal(64, e->op->detail),
        ll_coerce(e->w, lanes_of(e, &address), warp_of(bits_of(e, e->op->sources[0])))};
  }
  const warp_value indexed =
      convert(e, &address, (vm_pattern){.kind = VM_PATTERN_INDEXED, .scale = e->planned->unit});
  return (lane_addresses){F("add(a,b)", indexed.bases[0], ll_number(e->op->detail)),
                          indexed.vector};
}

// The lanes that are `inside` have their bytes at base + unit * index, which is signed.
typedef struct scattering {
  ll base;
  ll index;
  unsigned unit;
  ll inside;
} scattering;

// Brings the bounds to the 32-bit index, so that a vector holds twice as many lanes. The least
// indices are left out if stepping back from them to a word's start would wrap.
static scattering by_index(emitter *e, lane_addresses at, bounds within) {
  unsigned unit = (unsigned)e->planned->unit;
  ll shift = ll_number((uint64_t)__builtin_ctz(unit));
  ll distance = F("sub(a,b)", within.start, at.origin);
  ll base = F("sub(a,b)", within.host, distance);
  ll least = ll_literal(64, (uint64_t)INT32_MIN);
  if (e->planned->size < sizeof(uint32_t)) least = F("add(a,and(sub(0,b),3))", least, base);
  ll lowest = F("smax(add(sshr(sub(a,1),b),1),c)", distance, shift, least);
  ll highest = F("smin(sshr(sub(add(a,b),1),c),0x7FFFFFFF)", distance, within.room, shift);
  ll low_bits =
      unit >= e->planned->size ? at.origin : F("add(shl(a,b),u32(c))", at.index, shift, at.origin);
  ll inside = F("and(and(sle(b,c),d),ule(sub(a,u32(b)),u32(sub(c,b))))", at.index, lowest, highest,
                is_aligned(e, low_bits));
  return (scattering){base, at.index, unit, inside};
}

static scattering scatter_of(emitter *e, lane_addresses at) {
  unsigned bits = bits_of(e, e->op->sources[0]);
  bounds within = bounds_of(e, bits);
  if (e->planned->unit != 0) return by_index(e, at, within);
  ll lanes = F("add(a,b)", at.index, ll_resize(e->w, at.origin, bits, false));
  ll offsets = F("sub(a,b)", lanes, within.start);
  ll inside = F("and(ult(a,b),c)", offsets, within.room, is_aligned(e, lanes));
  if (e->planned->home == VM_HOME_LOCAL) {
    offsets = F("add(a,b)", local_offset(e, offsets),
                ll_ramp(e->w, warp_of(32), VM_LOCAL_PIECE, VM_WARP_LANES));
  }
  return (scattering){within.host, offsets, 1, inside};
}

static ll host_addresses(emitter *e, const scattering *s) {
  return F("add(a,mul(s64(b),c))", s->base, s->index, ll_number(s->unit));
}

// Many indices that the analysis cannot follow turn out to be consecutive: clamped ones, say.
static ll is_consecutive(emitter *e, const scattering *s, ll *hosts) {
  ll firsts[VM_MOST_RUNS] = {0};
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    firsts[r] = ll_extract(e->w, s->index, ll_literal(32, r * e->facts->run_lanes));
    hosts[r] = F("add(a,mul(s64(b),c))", s->base, firsts[r], ll_number(s->unit));
  }
  ll ramp = ll_ramp(e->w, s->index.type, e->planned->size / s->unit, e->facts->run_lanes);
  // Without the last test, an index could be consecutive by wrapping.
  return F("all(and(a,and(eq(b,add(c,d)),sge(b,c))))", s->inside, s->index, spread(e, firsts),
           ramp);
}

// Bytes and halves come from the word around them, which lies in the same page.
static void gather(emitter *e, const scattering *s) {
  unsigned size = e->planned->size;
  bool is_small = size < sizeof(uint32_t);
  if (e->w->vectors < VM_VECTORS_AVX2 || size > sizeof(uint64_t) || (is_small && s->unit > size)) {
    call_lane_copy(e, host_addresses(e, s));
    return;
  }
  ll words = {0};
  if (is_small) {
    ll per_word = ll_number(sizeof(uint32_t) / s->unit - 1);
    ll before =
        F("and(add(u32(a),udiv(u32(b),c)),d)", s->index, s->base, ll_number(s->unit), per_word);
    words = ll_gather(e->w, ll_integers(32, 0), s->base, F("sub(a,b)", s->index, before), s->unit,
                      e->active);
    words = ll_resize(e->w, F("ushr(a,mul(b,c))", words, before, ll_number(8 * s->unit)), 8 * size,
                      false);
  } else {
    words = ll_gather(e->w, ll_integers(8 * size, 0), s->base, s->index, s->unit, e->active);
  }
  ll_store(e->w, words, e->state, offsetof(vm_native_state, staging));
}

static bool may_be_consecutive(const emitter *e) {
  return vm_pattern_of(e->facts, e->op->sources[0]).kind > VM_PATTERN_LINEAR &&
         e->planned->home != VM_HOME_LOCAL &&
         (e->planned->unit == 0 || e->planned->size % (unsigned)e->planned->unit == 0);
}

// Where generic addresses all lead to local memory, this moves the data, a load's to the staging
// area, and goes to `end`. Usually they are those of one variable.
static void try_local(emitter *e, lane_addresses at, const ll *values, ll_label end) {
  const vm_planned_op *planned = e->planned;
  vm_planned_op local = *planned;
  local.home = VM_HOME_LOCAL;
  local.stride = VM_LOCAL_PIECE;
  e->planned = &local;
  const bounds within = bounds_of(e, 64);
  ll lanes = planned->unit != 0 ? F("add(a,mul(s64(b),c))", at.origin, at.index,
                                    ll_number((uint64_t)planned->unit))
                                : F("add(a,b)", at.origin, at.index);
  ll distances = F("sub(a,b)", lanes, within.start);
  ll_label elsewhere = ll_if(
      e->w,
      F("all(or(and(ult(a,b),c),not(d)))", distances, within.room, is_aligned(e, lanes), e->active),
      LL_EVEN);
  ll offsets = F("select(a,u32(b),0)", e->active, distances);
  ll offset = ll_extract(e->w, offsets, F("and(cttz(ballot(a)),31)", e->active));
  ll_label apart = ll_if(e->w, F("all(or(eq(a,b),not(c)))", offsets, offset, e->active), LL_EVEN);
  ll hosts[VM_MOST_RUNS] = {0};
  ll spans[VM_MOST_RUNS] = {0};
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    hosts[r] = F("add(add(a,b),c)", within.host, local_offset(e, offset),
                 ll_number((uint64_t)r * e->facts->run_lanes * VM_LOCAL_PIECE));
  }
  if (loads(e)) {
    warp_value loaded[MOST_ELEMENTS] = {0};
    ll elements[MOST_ELEMENTS] = {0};
    load_runs(e, hosts, 0, loaded);
    for (uint32_t i = 0; i < element_count(e); i++) elements[i] = loaded[i].vector;
    e->planned = planned;
    interleave(e, elements, spans);
    stage(e, spans);
  } else {
    interleave(e, values, spans);
    store_runs(e, spans, hosts, 0);
    e->planned = planned;
  }
  ll_jump(e->w, end);
  ll_place(e->w, apart);
  call_lane_copy(e, F("add(a,add(b,c))", within.host, local_offset(e, offsets),
                      ll_ramp(e->w, warp_of(32), VM_LOCAL_PIECE, VM_WARP_LANES)));
  ll_jump(e->w, end);
  ll_place(e->w, elsewhere);
}

static void move(emitter *e, lane_addresses at, const ll *values, warp_value *loaded) {
  const scattering s = scatter_of(e, at);
  ll chosen[VM_MOST_RUNS] = {0};
  ll spans[VM_MOST_RUNS] = {0};
  ll_label end = ll_new_label(e->w);
  loads(e) ? make_hosts(e, chosen) : interleave(e, values, spans);
  if (may_be_consecutive(e)) {
    checked_group runs = {0};
    ll_label apart = ll_if(e->w, is_consecutive(e, &s, runs.hosts), LL_EVEN);
    if (looks_ahead(e)) {
      note_advance(e, &runs);
      prefetch(e, &runs, 0);
    }
    loads(e) ? choose_hosts(e, chosen, runs.hosts, 0) : store_runs(e, spans, runs.hosts, 0);
    ll_jump(e->w, end);
    ll_place(e->w, apart);
  }
  loads(e) ? choose_hosts(e, chosen, NULL, 0) : stage(e, spans);
  ll_label unsure = ll_if(e->w, F("all(or(a,not(b)))", s.inside, e->active), LL_LIKELY);
  loads(e) ? gather(e, &s) : call_lane_copy(e, host_addresses(e, &s));
  ll_jump(e->w, end);
  ll_place(e->w, unsure);
  if (e->planned->may_be_local) try_local(e, at, values, end);
  ll_store(e->w, at.origin, e->state, offsetof(vm_native_state, bases));
  ll_store(e->w, at.index, e->state, offsetof(vm_native_state, addresses));
  call_service(e, VM_SERVICE_ACCESS, e->active, true);
  ll_end(e->w, end);
  if (loads(e)) load_chosen(e, chosen, loaded);
}

// ---- Shared functions. The index and the elements pass through the operands. ----

static int64_t operand_offset(const emitter *e, uint32_t operand) {
  return (int64_t)vm_operand_offset(e->plan, operand);
}

static ll_type stored_type(const emitter *e) {
  return warp_of(e->op->element == VM_ELEMENT_64 ? 64 : 32);
}

static void define_form(const emitter *caller, unsigned name, ll_type index_type) {
  enum { STATE, OP_AND_SITE, WARP_AND_LOCAL_END, LANES, TURNS, ORIGIN, ARGUMENTS };
  emitter inner = *caller;
  emitter *e = &inner;
  ll_function outer;
  ll arguments[ARGUMENTS];
  ll_begin_function(e->w, &outer, arguments, ARGUMENTS);
  e->state = arguments[STATE];
  e->number = F("u32(a)", arguments[OP_AND_SITE]);
  e->site = F("ushr(a,32)", arguments[OP_AND_SITE]);
  e->warp = F("u32(a)", arguments[WARP_AND_LOCAL_END]);
  e->local_end = F("u32(ushr(a,32))", arguments[WARP_AND_LOCAL_END]);
  e->slots = slots_of_warp(e);
  e->active = ll_cast(e->w, F("u32(a)", arguments[LANES]), warp_of(1));
  ll_set(e->w, e->turns = ll_variable(e->w, ll_integers(32, 0)), arguments[TURNS]);
  ll values[MOST_ELEMENTS] = {0};
  warp_value loaded[MOST_ELEMENTS] = {0};
  for (uint32_t i = 0; !loads(e) && i < element_count(e); i++)
    values[i] = ll_load(e->w, stored_type(e), e->state, operand_offset(e, i));
  ll index = ll_load(e->w, index_type, e->state, operand_offset(e, element_count(e)));
  move(e, (lane_addresses){arguments[ORIGIN], index}, values, loaded);
  for (uint32_t i = 0; loads(e) && i < element_count(e); i++)
    ll_store(e->w, loaded[i].vector, e->state, operand_offset(e, i));
  ll_end_function(e->w, &outer, name, arguments, ARGUMENTS);
}

static unsigned name_of_form(emitter *e, ll_type index_type) {
  uint32_t wide_results = 0;
  for (uint32_t i = 0; i < e->op->result_count; i++)
    wide_results |= (uint32_t)vm_is_wide(e->op->results[i]) << i;
  // All that `move` reads of the op.
  const uint32_t key[] = {
      (uint32_t)e->planned->unit,    e->planned->size, e->op->element, e->planned->home,
      bits_of(e, e->op->sources[0]), wide_results,     loads(e),       may_be_consecutive(e),
      e->planned->may_be_local};
  unsigned name = 0;
  if (!find_function(e, key, sizeof key, &name)) define_form(e, name, index_type);
  return name;
}

void emit_scattered(emitter *e, const ll *values, warp_value *loaded) {
  const lane_addresses at = read_addresses(e);
  if (e->plan->scattered_count <= (e->is_draft ? MOST_IN_LINE_IN_DRAFTS : MOST_IN_LINE)) {
    move(e, at, values, loaded);
    return;
  }
  unsigned name = name_of_form(e, at.index.type);
  for (uint32_t i = 0; !loads(e) && i < element_count(e); i++)
    ll_store(e->w, ll_coerce(e->w, values[i], stored_type(e)), e->state, operand_offset(e, i));
  ll_store(e->w, at.index, e->state, operand_offset(e, element_count(e)));
  ll_line(e->w, "call void @f$u($v, $v, $v, $v, $v, $v) " LL_PRESERVES, name, e->state,
          ll_literal(64, (uint64_t)e->planned->site << 32 | e->index),
          F("or(u64(a),shl(u64(b),32))", e->warp, e->local_end), F("u64(ballot(a))", e->active),
          F("u64(a)", ll_get(e->w, e->turns)), at.origin);
  for (uint32_t i = 0; i < e->op->result_count; i++) loaded[i] = varying_value(load_operand(e, i));
}

// ---- Atomics ----

// Counting in shared memory is most of all atomics, and needs no service.
static bool counts_in_shared(const emitter *e) {
  const ptx_instruction *instruction = e->op->instruction;
  return e->op->space == PTX_SPACE_SHARED && instruction->modifiers->combine == PTX_COMBINE_ADD &&
         ptx_type_kind_of(instruction->type) != PTX_KIND_FLOAT;
}

static void count(emitter *e, const scattering *s) {
  const ll_type type = warp_of(8 * e->planned->size);
  ll_store(e->w, ll_coerce(e->w, read_lanes(e, e->op->sources[1]), type), e->state,
           offsetof(vm_native_state, staging));
  call_lane_copy(e, host_addresses(e, s));
  if (e->op->result_count == 0) return;
  ll_store(e->w, ll_load(e->w, type, e->state, offsetof(vm_native_state, staging)), e->state,
           operand_offset(e, 0));
}

void emit_atomic(emitter *e) {
  const scattering s = scatter_of(e, read_addresses(e));
  ll_label unsure = ll_if(e->w, F("all(or(a,not(b)))", s.inside, e->active), LL_LIKELY);
  if (counts_in_shared(e)) {
    count(e, &s);
  } else {
    store_sources(e, 1);
    ll_store(e->w, host_addresses(e, &s), e->state, offsetof(vm_native_state, addresses));
    call_service(e, VM_SERVICE_ATOMIC, e->active, false);
    ll_set(e->w, e->fuel, STATE_FIELD(fuel));
  }
  ll_label done = ll_else(e->w, unsure);
  store_sources(e, 0);
  call_service(e, VM_SERVICE_STEP, e->active, true);
  ll_set(e->w, e->fuel, STATE_FIELD(fuel));
  ll_end(e->w, done);
  write_operands(e);
  if (counts_in_shared(e)) note_poll(e);
}
