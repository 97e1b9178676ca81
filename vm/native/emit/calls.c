// Calls from native code: to the services, and to the loops that copy lanes one at a time.
#include <string.h>

#include "vm/native/emit/emitter.h"

void call_service(emitter *e, vm_service_kind kind, ll lanes, bool is_rare) {
  ll mask = lanes.type.bits == 1 ? F("ballot(a)", lanes) : lanes;
  ll fuel = ll_get(e->w, kind >= VM_SERVICE_ACCESS ? e->turns : e->fuel);
  size_t offset = offsetof(vm_native_state, services) + kind * sizeof(vm_service *);
  if (!is_rare) {
    ll service = ll_pointer(e->w, ll_load(e->w, ll_integers(64, 0), e->state, (int64_t)offset), 0);
    ll_line(e->w, "call void $n($v, $v, $v, $v, $v) nounwind", service, e->state, e->number,
            e->warp, mask, fuel);
    return;
  }
  bool is_x86 = e->w->vectors >= VM_VECTORS_AVX2;
  if (is_x86) ll_declare(e->w, "declare void @llvm.x86.avx.vzeroupper()");
  ll_declare(e->w,
             "define internal void @rare$u(i64 %state, i64 %op, i64 %warp, i64 %lanes, i64 %fuel) "
             "cold " LL_PRESERVING " {\n"
             "%start = inttoptr i64 %state to ptr\n"
             "%at = getelementptr i8, ptr %start, i64 $u\n"
             "%service = load ptr, ptr %at\n"
             "$snotail call void %service(i64 %state, i64 %op, i64 %warp, i64 %lanes, i64 %fuel)\n"
             "ret void\n}",
             kind, (unsigned)offset, is_x86 ? "call void @llvm.x86.avx.vzeroupper()\n" : "");
  ll_line(e->w, "call void @rare$u($v, $v, $v, $v, $v) " LL_PRESERVES, kind, e->state,
          F("u64(a)", e->number), F("u64(a)", e->warp), F("u64(a)", mask), F("u64(a)", fuel));
}

// Whether the op's service finds the value by itself.
static bool is_in_row(const emitter *e, vm_value value) {
  const bool uses_rows = e->planned->way == VM_WAY_STEP || e->op->kind == VM_OP_WARP;
  return uses_rows && (vm_is_constant(value) || vm_is_resident(e->plan, value));
}

void store_sources(emitter *e, uint32_t first) {
  const vm_ir_op *op = e->op;
  for (uint32_t i = first; i < op->source_count; i++) {
    if (is_in_row(e, op->sources[i])) continue;
    ll lanes = ll_coerce(e->w, read_lanes(e, op->sources[i]),
                         warp_of(8 * (unsigned)vm_lane_bytes(op->sources[i])));
    ll_store(e->w, lanes, e->state, (int64_t)vm_operand_offset(e->plan, op->result_count + i));
  }
}

ll load_operand(emitter *e, uint32_t result) {
  return ll_load(e->w, warp_of(8 * (unsigned)vm_lane_bytes(e->op->results[result])), e->state,
                 (int64_t)vm_operand_offset(e->plan, result));
}

void write_operands(emitter *e) {
  for (uint32_t r = 0; r < e->op->result_count; r++) {
    if (is_in_row(e, e->op->results[r])) continue;
    warp_value value = varying_value(load_operand(e, r));
    vm_pattern known = vm_pattern_of_result(e->facts, e->op, r);
    if (vm_is_lanewise(e->op->kind) && vm_is_flat(known)) {
      for (uint32_t run = 0; run < e->facts->runs; run++) {
        value.bases[run] =
            ll_extract(e->w, value.vector, ll_literal(32, run * e->facts->run_lanes));
      }
      value.pattern = known;
    }
    write_result(e, r, value);
  }
}

void emit_call(emitter *e, vm_service_kind kind) {
  ll lanes = e->active;
  if (kind == VM_SERVICE_HANDLER && vm_is_flat(vm_pattern_of_result(e->facts, e->op, 0))) {
    lanes = ll_literal(32, UINT32_MAX / (UINT32_MAX >> (VM_WARP_LANES -
                                                        e->facts->run_lanes))); // Each run's first.
  }
  store_sources(e, 0);
  call_service(e, kind, lanes, false);
  if (kind == VM_SERVICE_STEP) ll_set(e->w, e->fuel, STATE_FIELD(fuel));
  write_operands(e);
}

// ---- Copying lanes ----

// A processor may hold a load back until it knows where every earlier store goes. So where many
// lanes are active, a few addresses are loaded together, and idle lanes copy to or from nowhere.
enum { LANES_TOGETHER = 8, FEW_LANES = 8 };

static ll lane_address(emitter *e, ll lane, unsigned after) {
  return ll_load(e->w, ll_integers(64, 0), F("add(a,shl(b,3))", e->state, lane),
                 (int64_t)(offsetof(vm_native_state, addresses) + after * sizeof(uint64_t)));
}

static void copy_lane(emitter *e, ll lane, unsigned after, ll memory) {
  unsigned size = e->planned->size;
  ll_type bytes = size <= sizeof(uint64_t) ? ll_integers(8 * size, 0) : ll_integers(64, size / 8);
  ll staged =
      F("add(a,mul(add(b,c),d))", e->state, lane, ll_number(after), ll_number(e->planned->stride));
  ll found = ll_load(e->w, bytes, e->op->kind == VM_OP_STORE ? staged : memory, 0);
  if (e->op->kind == VM_OP_ATOMIC)
    ll_store(e->w, F("add(a,b)", found, ll_load(e->w, bytes, staged, 0)), memory, 0);
  ll_store(e->w, found, e->op->kind == VM_OP_STORE ? memory : staged, 0);
}

static void define_lane_copy(const emitter *caller, unsigned name) {
  emitter inner = *caller;
  emitter *e = &inner;
  ll_function outer;
  ll arguments[2];
  ll_begin_function(e->w, &outer, arguments, COUNT_OF(arguments));
  e->state = arguments[0];
  ll rest = ll_variable(e->w, ll_integers(64, 0));
  ll_label loops[] = {ll_new_label(e->w), ll_new_label(e->w)};
  ll_label end = ll_new_label(e->w);
  ll_label many = ll_if(e->w, F("ule(ctpop(a),b)", arguments[1], ll_number(FEW_LANES)), LL_EVEN);
  ll_set(e->w, rest, arguments[1]);
  ll_branch(e->w, F("eq(a,0)", arguments[1]), end, loops[0]);
  ll_place(e->w, loops[0]);
  ll lanes = ll_get(e->w, rest);
  ll lane = F("cttz(a)", lanes);
  copy_lane(e, lane, 0, lane_address(e, lane, 0));
  ll_set(e->w, rest, lanes = F("and(a,sub(a,1))", lanes));
  ll_branch(e->w, F("eq(a,0)", lanes), end, loops[0]);

  ll_place(e->w, many);
  ll_set(e->w, rest, ll_number(0));
  ll_end(e->w, loops[1]);
  lane = ll_get(e->w, rest);
  ll addresses[LANES_TOGETHER];
  for (unsigned i = 0; i < LANES_TOGETHER; i++) addresses[i] = lane_address(e, lane, i);
  for (unsigned i = 0; i < LANES_TOGETHER; i++) copy_lane(e, lane, i, addresses[i]);
  ll_set(e->w, rest, lane = F("add(a,b)", lane, ll_number(LANES_TOGETHER)));
  ll_branch(e->w, F("eq(a,32)", lane), end, loops[1]);
  ll_place(e->w, end);
  ll_end_function(e->w, &outer, name, arguments, COUNT_OF(arguments));
}

void call_lane_copy(emitter *e, ll addresses) {
  const uint32_t key[] = {e->planned->size, e->planned->stride, e->op->kind};
  unsigned name = 0;
  if (!find_function(e, key, sizeof key, &name)) define_lane_copy(e, name);
  ll_store(e->w, F("select(a,b,c)", e->active, addresses, STATE_ADDRESS(nowhere)), e->state,
           offsetof(vm_native_state, addresses));
  ll_line(e->w, "call void @f$u($v, $v) " LL_PRESERVES, name, e->state,
          F("u64(ballot(a))", e->active));
}

// ---- Functions that ops share ----

typedef struct shared_function {
  const void *key;
  size_t size;
  unsigned name;
  struct shared_function *next;
} shared_function;

bool find_function(emitter *e, const void *key, size_t size, unsigned *name) {
  for (const shared_function *known = *e->functions; known != NULL; known = known->next) {
    *name = known->name;
    if (known->size == size && memcmp(known->key, key, size) == 0) return true;
  }
  *name = ll_new_label(e->w);
  const shared_function made = {arena_dup(e->pool, key, size), size, *name, *e->functions};
  shared_function *kept = made.key != NULL ? arena_dup(e->pool, &made, sizeof made) : NULL;
  if (kept != NULL) *e->functions = kept;
  e->w->body.failed |= kept == NULL;
  return false;
}
