// What the parts of the emitter share. A lane is a thread, a vector is a warp, and divergence is a
// mask: a vector of 32 truths, or a scalar one where all lanes agree.
#ifndef VM_NATIVE_EMIT_EMITTER_H
#define VM_NATIVE_EMIT_EMITTER_H

#include "vm/native/emit/formula.h"
#include "vm/native/state.h"

// A value across a warp, in the parts that its pattern has.
typedef struct warp_value {
  vm_pattern pattern;
  ll bases[VM_MOST_RUNS];
  ll starts[VM_MOST_RUNS];
  ll vector;
  bool has_any_nan;
} warp_value;

// What the first access of a group leaves for the rest.
typedef struct checked_group {
  ll is_sound;
  ll hosts[VM_MOST_RUNS]; // Of each run's lowest byte.
  ll advance;             // How far that has moved since the warp last came here.
} checked_group;

typedef struct emitter {
  ll_writer *w;
  arena *pool;
  bool is_draft;
  const vm_native_plan *plan;
  const vm_analysis *facts;
  warp_value **registers; // Of one that outlasts its block, the parts are variables.
  uint64_t *lasting;
  checked_group **groups;             // By op.
  struct shared_function **functions; // A list.

  ll state;
  ll warp;
  ll slots;
  ll rows[2]; // Where the warp's lanes would lie in a row at the frame's start: narrow, and wide.
  ll fuel;    // A variable.
  ll turns;   // Another: of the outermost loop that is running, above 16 bits of inner ones.
  ll stop_bits[2]; // Variables: the bits that are set in any warp's stop, and in all.
  ll_label next_warp;

  // The op in hand.
  uint32_t block;
  uint32_t index;
  const vm_ir_op *op;
  const vm_planned_op *planned;
  ll number; // `index`, the op's site and where its local memory ends, which in a shared function
             // are arguments.
  ll site;
  ll local_end;
  ll mask;   // The running lanes.
  ll guard;  // Where the op's guard holds.
  ll active; // Both.
} emitter;

#define F(formula, ...) LL(e->w, formula, __VA_ARGS__)

#define STATE_FIELD(field)                                                                         \
  ll_load(e->w, ll_integers(8 * sizeof(((vm_native_state *)0)->field), 0), e->state,               \
          offsetof(vm_native_state, field))
#define STATE_ELEMENT(words, index)                                                                \
  ll_load(e->w, ll_integers(32, 0), e->state,                                                      \
          (int64_t)(offsetof(vm_native_state, words) + (index) * sizeof(uint32_t)))
#define STATE_ADDRESS(field) F("add(a,b)", e->state, ll_number(offsetof(vm_native_state, field)))

static inline ll_type warp_of(unsigned bits) { return ll_integers(bits, VM_WARP_LANES); }
static inline bool is_everywhere(ll mask) { return mask.is_literal && mask.number != 0; }

static inline ll slots_of_warp(emitter *e) {
  return F("add(a,add(mul(u64(b),c),d))", e->state, e->warp, ll_number(e->plan->warp_bytes),
           ll_number(vm_slots_offset(e->plan, 0)));
}

// ---- values.c ----

unsigned bits_of(const emitter *e, vm_value value); // 1 for a predicate.
bool make_registers(emitter *e);
void clear_register(emitter *e, uint32_t number); // If it has variables.

static inline warp_value uniform_value(ll base) {
  return (warp_value){.pattern.kind = VM_PATTERN_UNIFORM, .bases = {base}};
}
static inline warp_value varying_value(ll vector) {
  return (warp_value){.pattern.kind = VM_PATTERN_VARYING, .vector = vector};
}
// By whether it has lanes.
static inline warp_value value_from(ll x) {
  return x.type.lanes != 0 ? varying_value(x) : uniform_value(x);
}

warp_value read_raw(emitter *e, vm_value value);
warp_value read_value(emitter *e, vm_value value); // With the GPU's NaNs.
warp_value convert(emitter *e, const warp_value *value, vm_pattern to);
void write_result(emitter *e, uint32_t result, warp_value value);

ll base_of(const warp_value *value, uint32_t run);
ll first_lane_of(emitter *e, const warp_value *value, uint32_t run);
ll lanes_of(emitter *e, const warp_value *value); // A scalar if it is uniform.
ll spread(emitter *e, const ll *by_run);
ll read_lanes(emitter *e, vm_value value);
ll read_truth(emitter *e, vm_value value);

// Stores a value's parts as vm_expand_parts reads them, at two offsets from `address`.
void store_parts(emitter *e, const warp_value *value, ll address, size_t scalars, size_t vector);
void save_register(emitter *e, uint32_t number);
void restore_register(emitter *e, uint32_t number);

// ---- calls.c ----

// A rare call costs the code around it nothing, since it preserves every register.
void call_service(emitter *e, vm_service_kind kind, ll lanes, bool is_rare);
void store_sources(emitter *e, uint32_t first);
ll load_operand(emitter *e, uint32_t result);
void write_operands(emitter *e);
void emit_call(emitter *e, vm_service_kind kind);

// Copies each active lane's bytes between the host `addresses` and the staging area. An atomic adds
// the staged integer to memory, as only one thread may, and stages what was there.
void call_lane_copy(emitter *e, ll addresses);

// Names the function that `key` describes. False the first time, when the caller is to define it,
// with a copy of the emitter.
bool find_function(emitter *e, const void *key, size_t size, unsigned *name);

// ---- By family ----

void emit_lanewise(emitter *e); // compute.c
void emit_special(emitter *e);
void emit_warp_op(emitter *e);
ll lacks_members(emitter *e, ll hidden); // Whether a WARP op must wait, or its masks disagree.
void emit_access(emitter *e);            // access.c

#endif
