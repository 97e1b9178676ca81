// Calls from native code: to the services, and to the loops that copy lanes one at a time.
#include "vm/native/emit/emitter.h"

void call_service(emitter *e, vm_service_kind kind, ll lanes, bool is_rare) {
  ll mask = lanes.type.bits == 1 ? F("ballot(a)", lanes) : lanes;
  ll fuel = ll_get(e->w, e->fuel);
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

void store_sources(emitter *e, uint32_t first) {
  const vm_ir_op *op = e->op;
  for (uint32_t i = first; i < op->source_count; i++) {
    if (e->planned->way == VM_WAY_STEP && vm_is_constant(op->sources[i])) continue;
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

void call_lane_copy(emitter *e, ll addresses, bool loads) {
  unsigned size = e->planned->size;
  unsigned stride = e->planned->stride;
  const char *name = loads ? "gather" : "scatter";
  ll_type bytes = size <= sizeof(uint64_t) ? ll_integers(8 * size, 0) : ll_integers(64, size / 8);
  ll_declare(e->w,
             "define internal void @$s$u.$u(i64 %state, i64 %mask) " LL_PRESERVING " {\n"
             "start:\n%lanes = trunc i64 %mask to i32\n%staging = inttoptr i64 %state to ptr\n"
             "%addresses = getelementptr i8, ptr %staging, i64 $u\n"
             "%none = icmp eq i32 %lanes, 0\nbr i1 %none, label %end, label %lane\n"
             "lane:\n%rest = phi i32 [%lanes, %start], [%next, %lane]\n"
             "%bit = call i32 @llvm.cttz.i32(i32 %rest, i1 true)\n%l = zext i32 %bit to i64\n"
             "%at = getelementptr ptr, ptr %addresses, i64 %l\n%memory = load ptr, ptr %at\n"
             "%staged = getelementptr [$u x i8], ptr %staging, i64 %l\n"
             "%bytes = load $t, ptr $s, align 1\nstore $t %bytes, ptr $s, align 1\n"
             "%below = sub i32 %rest, 1\n%next = and i32 %rest, %below\n"
             "%last = icmp eq i32 %next, 0\nbr i1 %last, label %end, label %lane\n"
             "end:\nret void\n}",
             name, size, stride, (unsigned)offsetof(vm_native_state, addresses), stride, bytes,
             loads ? "%memory" : "%staged", bytes, loads ? "%staged" : "%memory");
  ll_declare(e->w, "declare i32 @llvm.cttz.i32(i32, i1)");
  ll_store(e->w, addresses, e->state, offsetof(vm_native_state, addresses));
  ll_line(e->w, "call void @$s$u.$u($v, $v) " LL_PRESERVES, name, size, stride, e->state,
          F("u64(ballot(a))", e->active));
}
