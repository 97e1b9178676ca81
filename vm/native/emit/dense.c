// Accesses whose runs each move as one vector. A group of them is checked once, at its two ends.
#include "vm/native/emit/access.h"

enum { LINE_BYTES = 64 };

static void call_with_address(emitter *e, vm_service_kind kind, const warp_value *address) {
  store_parts(e, address, e->state, offsetof(vm_native_state, bases),
              offsetof(vm_native_state, addresses));
  call_service(e, kind, e->active, true);
}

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

void emit_dense(emitter *e, const ll *values, warp_value *loaded) {
  const warp_value address = read_value(e, e->op->sources[0]);
  ll spans[VM_MOST_RUNS] = {0};
  if (!loads(e)) interleave(e, values, spans);
  uint32_t leader = e->planned->leader;
  if (leader == e->index) {
    e->groups[leader] = arena_alloc(e->pool, sizeof(checked_group));
    if (e->groups[leader] != NULL) check_group(e, &address, e->groups[leader]);
  }
  const checked_group *group = e->groups[leader];
  int64_t offset = (int64_t)e->op->detail - e->plan->ops[leader].low;
  e->w->body.failed |= group == NULL;
  if (group == NULL) return;
  if (e->planned->home == VM_HOME_SHARED) {
    loads(e) ? load_runs(e, group->hosts, offset, loaded)
             : store_runs(e, spans, group->hosts, offset);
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
  call_with_address(e, VM_SERVICE_ACCESS, &address);
  ll_end(e->w, done);
  if (loads(e)) load_chosen(e, chosen, loaded);
}
