// What dense and scattered accesses share. Each checks all of a warp's lanes at once, and leaves
// what that cannot settle to a service, which works through the staging area. Either way the data
// then moves as whole vectors, a run at a time.
#ifndef VM_NATIVE_EMIT_ACCESS_H
#define VM_NATIVE_EMIT_ACCESS_H

#include "vm/native/emit/emitter.h"

enum { MOST_ELEMENTS = 8 };

static inline uint32_t element_count(const emitter *e) {
  return e->planned->size / vm_element_bytes(e->op->element);
}
static inline bool loads(const emitter *e) { return e->op->kind == VM_OP_LOAD; }

// A loop that rereads a word of shared memory may be waiting, so it pauses every few turns.
static inline void note_poll(emitter *e) {
  if (e->op->variant == VM_STRONG) ll_set(e->w, e->fuel, F("umin(a,16)", ll_get(e->w, e->fuel)));
}

// ---- runs.c: moving the data. `hosts` are the addresses of the runs. ----

void load_runs(emitter *e, const ll *hosts, int64_t offset, warp_value *elements);

// What a store writes, laid out as in memory, for each run.
void interleave(emitter *e, const ll *elements, ll *spans);
void stage(emitter *e, const ll *spans);
void store_runs(emitter *e, const ll *spans, const ll *hosts, int64_t offset);

// A load's paths meet before it moves anything, each having set a variable for each run: to its
// place in `hosts`, or if that is NULL in the staging area.
void make_hosts(emitter *e, ll *chosen);
void choose_hosts(emitter *e, const ll *chosen, const ll *hosts, int64_t offset);
void load_chosen(emitter *e, ll *chosen, warp_value *elements);

// ---- bounds.c: finding the memory ----

// Addresses less `start` that are below `room` lie that far from `host`.
typedef struct bounds {
  ll start;
  ll room;
  ll host;
} bounds;

bounds bounds_of(emitter *e, unsigned bits);
ll local_offset(emitter *e, ll offset);
ll is_aligned(emitter *e, ll address);

bool looks_ahead(const emitter *e);
void note_advance(emitter *e, checked_group *group);
void prefetch(emitter *e, const checked_group *group, int64_t offset);

// ---- dense.c and scattered.c. A store's `values` are its elements, and a load sets `loaded`. ----

void emit_dense(emitter *e, const ll *values, warp_value *loaded);
void emit_scattered(emitter *e, const ll *values, warp_value *loaded);
void emit_atomic(emitter *e);

#endif
