// Where an access may reach without asking, and where it is likely to go next.
#include "vm/device/windows.h"
#include "vm/native/emit/access.h"

enum { LINE_BYTES = 64 };

// Moves an address and its offset on to the site's entry in an array.
static ll for_site(emitter *e, ll address, unsigned entry_bytes, int64_t *offset) {
  if (!e->site.is_literal) return F("add(a,mul(b,c))", address, e->site, ll_number(entry_bytes));
  *offset += (int64_t)(e->site.number * entry_bytes);
  return address;
}

static ll bundle_field(emitter *e, size_t offset, unsigned bits) {
  ll address = F("add(a,mul(udiv(b,c),d))", e->state, e->warp, ll_number(VM_BUNDLE_WARPS),
                 ll_number(bits / 8));
  return ll_load(e->w, ll_integers(bits, 0), address, (int64_t)offset);
}

bounds bounds_of(emitter *e, unsigned bits) {
  const vm_planned_op *planned = e->planned;
  if (planned->home == VM_HOME_SHARED) {
    ll bytes = e->plan->fixed_shared != 0 ? ll_literal(32, e->plan->fixed_shared)
                                          : STATE_FIELD(shared_bytes);
    return (bounds){ll_literal(32, 0), F("smax(sub(a,b),0)", bytes, ll_number(planned->span - 1)),
                    STATE_FIELD(shared)};
  }
  if (planned->home == VM_HOME_LOCAL) {
    ll host = F("add(a,mul(urem(b,c),d))", bundle_field(e, offsetof(vm_native_state, locals), 64),
                e->warp, ll_number(VM_BUNDLE_WARPS), ll_number(VM_WARP_LANES * VM_LOCAL_PIECE));
    return (bounds){ll_literal(bits, bits == 64 ? VM_LOCAL_WINDOW : 0),
                    F("smax(sub(a,b),0)", e->local_end, ll_number(planned->size - 1)), host};
  }
  int64_t site = (int64_t)vm_site_offset(0);
  ll base = for_site(e, e->state, sizeof(vm_site_memory), &site);
  return (bounds){
      ll_load(e->w, ll_integers(bits, 0), base, site + (int64_t)offsetof(vm_site_memory, start)),
      ll_load(e->w, ll_integers(bits, 0), base, site + (int64_t)offsetof(vm_site_memory, room)),
      ll_load(e->w, ll_integers(64, 0), base, site + (int64_t)offsetof(vm_site_memory, host))};
}

// Threads' local memories are interleaved in pieces.
ll local_offset(emitter *e, ll offset) {
  ll pitch = bundle_field(e, offsetof(vm_native_state, local_pitches), 32);
  return F("add(mul(udiv(a,c),b),urem(a,c))", offset, pitch, ll_number(VM_LOCAL_PIECE));
}

ll is_aligned(emitter *e, ll address) {
  return F("eq(and(a,b),0)", address, ll_number(e->planned->size - 1));
}

bool looks_ahead(const emitter *e) {
  return !e->is_draft && e->planned->home == VM_HOME_SITE && e->planned->stride != 0 &&
         vm_is_wide(e->op->sources[0]);
}

void note_advance(emitter *e, checked_group *group) {
  int64_t trail = vm_trail_offset(0);
  ll base = for_site(e, e->slots, sizeof(uint64_t), &trail);
  group->advance = F("sub(a,b)", group->hosts[0], ll_load(e->w, ll_integers(64, 0), base, trail));
  ll_store(e->w, group->hosts[0], base, trail);
}

// A warp that runs alone jumps about memory, where the processor cannot follow. But from one turn
// of a loop to the next, or from one block to the next, an access usually moves as far as it last
// did.
void prefetch(emitter *e, const checked_group *group, int64_t offset) {
  ll_declare(e->w, "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)");
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    ll next = F("add(a,b)", group->hosts[r], group->advance);
    for (uint32_t at = 0; at < e->planned->stride * e->facts->run_lanes; at += LINE_BYTES) {
      ll_line(e->w, "call void @llvm.prefetch.p0(ptr $n, i32 0, i32 2, i32 1)",
              ll_pointer(e->w, next, offset + at));
    }
  }
}
