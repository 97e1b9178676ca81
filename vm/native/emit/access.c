// Loads, stores and atomics. Each checks all of a warp's lanes at once, and leaves what that cannot
// settle to a service, which works through the staging area. Either way the data then moves as
// whole vectors, a run at a time.
#include "vm/native/emit/emitter.h"

enum { LINE_BYTES = 64, MOST_ELEMENTS = 8, MOST_PICKS = VM_WARP_LANES * MOST_ELEMENTS };

// A loop that rereads a volatile word of shared memory may be waiting, so it pauses this often.
enum { FUEL_WHILE_POLLING = 16 };

static uint32_t element_count(const emitter *e) {
  return e->planned->size / vm_element_bytes(e->op->element);
}
static unsigned element_bits(const emitter *e) { return 8 * vm_element_bytes(e->op->element); }
static bool loads(const emitter *e) { return e->op->kind == VM_OP_LOAD; }

static ll staged_run(emitter *e, uint32_t run) {
  uint32_t stride = e->planned->stride;
  uint32_t offset = run * (stride != 0 ? stride * e->facts->run_lanes : VM_LARGEST_LANE);
  return F("add(a,b)", STATE_ADDRESS(staging), ll_number(offset));
}

static void call_with_address(emitter *e, vm_service_kind kind, const warp_value *address) {
  store_parts(e, address, e->state, offsetof(vm_native_state, bases),
              offsetof(vm_native_state, addresses));
  call_service(e, kind, e->active, true);
}

// ---- Moving runs ----

static void load_runs(emitter *e, const ll *hosts, int64_t offset) {
  bool is_signed = e->op->element == VM_ELEMENT_S8 || e->op->element == VM_ELEMENT_S16;
  uint32_t apart = 8 * e->planned->stride / element_bits(e);
  uint32_t run_lanes = e->facts->run_lanes;
  uint32_t runs =
      apart == 0 && vm_pattern_of(e->facts, e->op->sources[0]).kind <= VM_PATTERN_UNIFORM
          ? 1
          : e->facts->runs;
  ll spans[VM_MOST_RUNS] = {0};
  for (uint32_t r = 0; apart != 0 && r < runs; r++) {
    spans[r] = ll_load(e->w, ll_integers(element_bits(e), apart * run_lanes), hosts[r], offset);
  }
  for (uint32_t i = 0; i < element_count(e); i++) {
    unsigned bits = 8 * (unsigned)vm_lane_bytes(e->op->results[i]);
    warp_value value = {.pattern.kind = runs > 1 ? VM_PATTERN_LINEAR : VM_PATTERN_UNIFORM};
    for (uint32_t r = 0; r < runs; r++) {
      ll part = apart != 0 ? ll_slice(e->w, spans[r], i, apart, run_lanes)
                           : ll_load(e->w, ll_integers(element_bits(e), 0), hosts[r],
                                     offset + i * element_bits(e) / 8);
      value.bases[r] = ll_resize(e->w, part, bits, is_signed);
    }
    write_result(e, i, apart != 0 ? varying_value(ll_concatenate(e->w, value.bases, runs)) : value);
  }
}

// What a store writes, laid out as in memory, for each run.
static void interleave(emitter *e, ll *spans) {
  uint32_t count = element_count(e);
  uint32_t apart = 8 * e->planned->stride / element_bits(e);
  ll elements[MOST_ELEMENTS];
  for (uint32_t i = 0; i < count; i++)
    elements[i] = ll_coerce(e->w, read_lanes(e, e->op->sources[1 + i]), warp_of(element_bits(e)));
  ll all = ll_concatenate(e->w, elements, count);
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    int picks[MOST_PICKS * 2];
    for (uint32_t i = 0; i < apart * e->facts->run_lanes; i++) {
      picks[i] = i % apart < count
                     ? (int)(i % apart * VM_WARP_LANES + r * e->facts->run_lanes + i / apart)
                     : -1;
    }
    spans[r] = ll_shuffle(e->w, all, all, picks, apart * e->facts->run_lanes);
  }
}

static void stage(emitter *e, const ll *spans) {
  for (uint32_t r = 0; r < e->facts->runs; r++) ll_store(e->w, spans[r], staged_run(e, r), 0);
}

static void store_masked(emitter *e, ll span, ll host, int64_t offset, uint32_t run) {
  uint32_t apart = span.type.lanes / e->facts->run_lanes;
  int picks[MOST_PICKS * 2];
  for (uint32_t i = 0; i < span.type.lanes; i++) {
    picks[i] =
        i % apart < element_count(e) ? (int)(run * e->facts->run_lanes + i / apart) : VM_WARP_LANES;
  }
  ll none = ll_coerce(e->w, ll_literal(1, false), warp_of(1));
  ll mask = ll_shuffle(e->w, ll_coerce(e->w, e->active, warp_of(1)), none, picks, span.type.lanes);
  ll_declare(e->w, "declare void @llvm.masked.store.$m.p0($t, ptr, i32, $t)", span.type, span.type,
             mask.type);
  ll_line(e->w, "call void @llvm.masked.store.$m.p0($v, ptr $n, i32 1, $v)", span.type, span,
          ll_pointer(e->w, host, offset), mask);
}

static void store_runs(emitter *e, const ll *spans, const ll *hosts, int64_t offset) {
  bool has_gaps = e->planned->stride != e->planned->size;
  bool has_masks = e->w->vectors >= VM_VECTORS_AVX512;
  if (has_masks && (has_gaps || !is_everywhere(e->active))) {
    for (uint32_t r = 0; r < e->facts->runs; r++) store_masked(e, spans[r], hosts[r], offset, r);
    return;
  }
  ll_label partly = ll_if(e->w, has_gaps ? ll_literal(1, false) : F("all(a)", e->active), LL_EVEN);
  for (uint32_t r = 0; r < e->facts->runs; r++) ll_store(e->w, spans[r], hosts[r], offset);
  ll_label done = ll_else(e->w, partly);
  if (has_gaps || !is_everywhere(e->active)) {
    stage(e, spans);
    ll ramp = ll_ramp(e->w, warp_of(64), e->planned->stride, e->facts->run_lanes);
    call_lane_copy(e, F("add(add(a,b),c)", spread(e, hosts), ramp, ll_number((uint64_t)offset)),
                   false);
  }
  ll_end(e->w, done);
}

// ---- Finding memory ----

// Addresses less `start` that are below `room` lie that far from `host`.
typedef struct bounds {
  ll start;
  ll room;
  ll host;
} bounds;

static ll bundle_field(emitter *e, size_t offset, unsigned bits) {
  ll address = F("add(a,mul(udiv(b,c),d))", e->state, e->warp, ll_number(VM_BUNDLE_WARPS),
                 ll_number(bits / 8));
  return ll_load(e->w, ll_integers(bits, 0), address, (int64_t)offset);
}

static bounds bounds_of(emitter *e, unsigned bits) {
  const vm_planned_op *planned = e->planned;
  if (planned->home == VM_HOME_SHARED) {
    ll bytes = e->plan->fixed_shared != 0 ? ll_literal(32, e->plan->fixed_shared)
                                          : STATE_FIELD(shared_bytes);
    return (bounds){ll_literal(32, 0), F("smax(sub(a,b),0)", bytes, ll_number(planned->span - 1)),
                    STATE_FIELD(shared)};
  }
  if (planned->home == VM_HOME_LOCAL) {
    uint32_t bytes = e->facts->function->local_bytes;
    ll host = F("add(a,mul(urem(b,c),d))", bundle_field(e, offsetof(vm_native_state, locals), 64),
                e->warp, ll_number(VM_BUNDLE_WARPS), ll_number(VM_WARP_LANES * VM_LOCAL_PIECE));
    return (bounds){ll_literal(32, 0),
                    ll_literal(32, bytes < planned->size ? 0 : bytes - planned->size + 1), host};
  }
  int64_t site = (int64_t)vm_site_offset(planned->site);
  return (bounds){
      ll_load(e->w, ll_integers(bits, 0), e->state,
              site + (int64_t)offsetof(vm_site_memory, start)),
      ll_load(e->w, ll_integers(bits, 0), e->state, site + (int64_t)offsetof(vm_site_memory, room)),
      ll_load(e->w, ll_integers(64, 0), e->state, site + (int64_t)offsetof(vm_site_memory, host))};
}

// Threads' local memories are interleaved in pieces.
static ll local_offset(emitter *e, ll offset) {
  ll pitch = bundle_field(e, offsetof(vm_native_state, local_pitches), 32);
  return F("add(mul(udiv(a,c),b),urem(a,c))", offset, pitch, ll_number(VM_LOCAL_PIECE));
}

static ll is_aligned(emitter *e, ll address) {
  return F("eq(and(a,b),0)", address, ll_number(e->planned->size - 1));
}

// ---- Dense ----

// Where some lane is out of bounds but none that is active, the slack makes the access harmless.
// After a fault a run that is further off is pointed there too.
static void settle_shared_group(emitter *e, const warp_value *address, const ll *offsets,
                                checked_group *group) {
  ll hosts[VM_MOST_RUNS] = {0};
  for (uint32_t r = 0; r < e->facts->runs; r++)
    ll_set(e->w, hosts[r] = ll_variable(e->w, ll_integers(64, 0)), group->hosts[r]);
  ll_label done = ll_if(e->w, F("not(a)", group->is_sound), LL_RARE);
  call_with_address(e, VM_SERVICE_CHECK, address);
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    ll_set(e->w, hosts[r],
           F("add(a,s64(select(ult(add(b,c),add(d,c)),b,sub(0,c))))", STATE_FIELD(shared),
             offsets[r], ll_literal(32, e->planned->span), STATE_FIELD(shared_bytes)));
  }
  ll_end(e->w, done);
  for (uint32_t r = 0; r < e->facts->runs; r++) group->hosts[r] = ll_get(e->w, hosts[r]);
}

static bool looks_ahead(const emitter *e) {
  return e->planned->home == VM_HOME_SITE && e->planned->stride != 0 &&
         vm_is_wide(e->op->sources[0]);
}

static void note_advance(emitter *e, checked_group *group) {
  int64_t trail = vm_trail_offset(e->planned->site);
  group->advance =
      F("sub(a,b)", group->hosts[0], ll_load(e->w, ll_integers(64, 0), e->slots, trail));
  ll_store(e->w, group->hosts[0], e->slots, trail);
}

static void check_group(emitter *e, const warp_value *address, checked_group *group) {
  const vm_planned_op *planned = e->planned;
  vm_pattern p = address->pattern;
  bounds within = bounds_of(e, bits_of(e, e->op->sources[0]));
  ll offsets[VM_MOST_RUNS] = {0};
  bool is_known_aligned = ((~p.zeros | (uint64_t)planned->low) & (planned->size - 1)) == 0;
  group->is_sound = ll_literal(1, true);
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    ll lowest = F("add(a,b)", first_lane_of(e, address, r), ll_number((uint64_t)planned->low));
    offsets[r] = F("sub(a,b)", lowest, within.start);
    group->is_sound = F("and(a,and(ult(b,c),d))", group->is_sound, offsets[r], within.room,
                        is_known_aligned ? ll_literal(1, true) : is_aligned(e, lowest));
    if (p.scale != 0) {
      int64_t rise = (int64_t)(p.stride / p.scale) * (e->facts->run_lanes - 1);
      group->is_sound =
          F(rise > 0 ? "and(a,sle(b,c))" : "and(a,sge(b,c))", group->is_sound, address->starts[r],
            ll_number((uint64_t)((rise > 0 ? INT32_MAX : INT32_MIN) - rise)));
    }
    group->hosts[r] =
        F("add(a,b)", within.host,
          planned->home != VM_HOME_LOCAL ? offsets[r]
                                         : F("add(a,b)", local_offset(e, offsets[r]),
                                             ll_number(r * e->facts->run_lanes * VM_LOCAL_PIECE)));
  }
  if (planned->home == VM_HOME_SHARED) settle_shared_group(e, address, offsets, group);
  if (looks_ahead(e)) note_advance(e, group);
}

// A warp that runs alone jumps about memory, where the processor cannot follow. But from one turn
// of a loop to the next, or from one block to the next, an access usually moves as far as it last
// did.
static void prefetch(emitter *e, const checked_group *group, int64_t offset) {
  ll_declare(e->w, "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)");
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    ll next = F("add(a,b)", group->hosts[r], group->advance);
    for (uint32_t at = 0; at < e->planned->stride * e->facts->run_lanes; at += LINE_BYTES) {
      ll_line(e->w, "call void @llvm.prefetch.p0(ptr $n, i32 0, i32 2, i32 1)",
              ll_pointer(e->w, next, offset + at));
    }
  }
}

// Gives each run's variable its place in the staging area, or else that in `hosts`.
static void choose_hosts(emitter *e, const ll *chosen, const ll *hosts, int64_t offset) {
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    ll_set(e->w, chosen[r],
           hosts != NULL ? F("add(a,b)", hosts[r], ll_number((uint64_t)offset)) : staged_run(e, r));
  }
}

static void make_hosts(emitter *e, ll *chosen) {
  for (uint32_t r = 0; r < e->facts->runs; r++) chosen[r] = ll_variable(e->w, ll_integers(64, 0));
}

static void load_chosen(emitter *e, ll *chosen) {
  for (uint32_t r = 0; r < e->facts->runs; r++) chosen[r] = ll_get(e->w, chosen[r]);
  load_runs(e, chosen, 0);
}

static void emit_dense(emitter *e, const warp_value *address, const ll *spans) {
  uint32_t leader = e->planned->leader;
  if (leader == e->index) {
    e->groups[leader] = arena_alloc(&e->pool, sizeof(checked_group));
    if (e->groups[leader] != NULL) check_group(e, address, e->groups[leader]);
  }
  const checked_group *group = e->groups[leader];
  int64_t offset = (int64_t)e->op->detail - e->plan->ops[leader].low;
  e->w->body.failed |= group == NULL;
  if (group == NULL) return;
  if (e->planned->home == VM_HOME_SHARED) {
    loads(e) ? load_runs(e, group->hosts, offset) : store_runs(e, spans, group->hosts, offset);
    return;
  }
  int64_t apart = (int64_t)(e->op->detail - e->facts->function->ops[leader].detail);
  if (looks_ahead(e) && (leader == e->index || apart <= -LINE_BYTES || apart >= LINE_BYTES))
    prefetch(e, group, offset);
  ll chosen[VM_MOST_RUNS] = {0};
  if (loads(e)) make_hosts(e, chosen);
  ll_label unsure = ll_if(e->w, group->is_sound, LL_LIKELY);
  loads(e) ? choose_hosts(e, chosen, group->hosts, offset)
           : store_runs(e, spans, group->hosts, offset);
  ll_label done = ll_else(e->w, unsure);
  loads(e) ? choose_hosts(e, chosen, NULL, 0) : stage(e, spans);
  call_with_address(e, VM_SERVICE_ACCESS, address);
  ll_end(e->w, done);
  if (loads(e)) load_chosen(e, chosen);
}

// ---- Scattered ----

// The lanes that are `inside` have their bytes at base + unit * index, which is signed.
typedef struct scattering {
  ll base;
  ll index;
  unsigned unit;
  ll inside;
} scattering;

// Brings the bounds to the 32-bit index, so that a vector holds twice as many lanes. The least few
// indices are left out, so that stepping back to a word's start cannot wrap.
static scattering by_index(emitter *e, const warp_value *address, bounds within) {
  unsigned unit = (unsigned)address->pattern.scale;
  ll shift = ll_number((uint64_t)__builtin_ctz(unit));
  ll origin = F("add(a,b)", address->bases[0], ll_number(e->op->detail));
  ll distance = F("sub(a,b)", within.start, origin);
  ll lowest = F("smax(add(sshr(sub(a,1),b),1),-0x7FFFFFF0)", distance, shift);
  ll highest = F("smin(sshr(sub(add(a,b),1),c),0x7FFFFFFF)", distance, within.room, shift);
  ll low_bits =
      unit >= e->planned->size ? origin : F("add(shl(a,b),u32(c))", address->vector, shift, origin);
  ll inside = F("and(and(sle(b,c),d),ule(sub(a,u32(b)),u32(sub(c,b))))", address->vector, lowest,
                highest, is_aligned(e, low_bits));
  return (scattering){F("sub(a,b)", within.host, distance), address->vector, unit, inside};
}

static scattering scatter_of(emitter *e, const warp_value *address) {
  vm_pattern p = address->pattern;
  unsigned bits = bits_of(e, e->op->sources[0]);
  bounds within = bounds_of(e, bits);
  vm_pattern indexed = {.kind = VM_PATTERN_INDEXED, .scale = p.scale != 0 ? p.scale : 1};
  if (bits == 64 && indexed.scale > 0 && (indexed.scale & (indexed.scale - 1)) == 0 &&
      vm_join_patterns(e->facts, indexed, p).kind == VM_PATTERN_INDEXED) {
    warp_value converted = convert(e, address, indexed);
    return by_index(e, &converted, within);
  }
  ll lanes =
      F("add(a,b)", ll_coerce(e->w, lanes_of(e, address), warp_of(bits)), ll_number(e->op->detail));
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
    call_lane_copy(e, host_addresses(e, s), true);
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

static void emit_scattered(emitter *e, const warp_value *address, const ll *spans) {
  const scattering s = scatter_of(e, address);
  ll chosen[VM_MOST_RUNS] = {0};
  ll_label end = ll_new_label(e->w);
  if (loads(e)) make_hosts(e, chosen);
  if (address->pattern.kind > VM_PATTERN_LINEAR && e->planned->home != VM_HOME_LOCAL &&
      e->planned->size % s.unit == 0) {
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
  loads(e) ? gather(e, &s) : call_lane_copy(e, host_addresses(e, &s), false);
  ll_jump(e->w, end);
  ll_place(e->w, unsure);
  call_with_address(e, VM_SERVICE_ACCESS, address);
  ll_end(e->w, end);
  if (loads(e)) load_chosen(e, chosen);
}

static void emit_atomic(emitter *e, const warp_value *address) {
  const scattering s = scatter_of(e, address);
  store_sources(e, 1);
  ll_label unsure = ll_if(e->w, F("all(or(a,not(b)))", s.inside, e->active), LL_LIKELY);
  ll_store(e->w, host_addresses(e, &s), e->state, offsetof(vm_native_state, addresses));
  call_service(e, VM_SERVICE_ATOMIC, e->active, false);
  ll_label done = ll_else(e->w, unsure);
  store_sources(e, 0);
  call_service(e, VM_SERVICE_STEP, e->active, true);
  ll_end(e->w, done);
  ll_set(e->w, e->fuel, STATE_FIELD(fuel));
  write_operands(e);
}

void emit_access(emitter *e) {
  const warp_value address = read_value(e, e->op->sources[0]);
  ll spans[VM_MOST_RUNS] = {0};
  if (e->op->kind == VM_OP_STORE) interleave(e, spans);
  if (e->op->kind == VM_OP_ATOMIC) {
    emit_atomic(e, &address);
  } else if (e->planned->way == VM_WAY_DENSE) {
    emit_dense(e, &address, spans);
  } else {
    emit_scattered(e, &address, spans);
  }
  if (loads(e) && e->op->variant == VM_STRONG) {
    ll_set(e->w, e->fuel, F("umin(a,b)", ll_get(e->w, e->fuel), ll_number(FUEL_WHILE_POLLING)));
  }
}
