// Moves a warp's data between vectors and memory in which each run of its lanes lies together.
#include "vm/native/emit/access.h"

enum { MOST_PICKS = VM_WARP_LANES * MOST_ELEMENTS };

static unsigned element_bits(const emitter *e) { return 8 * vm_element_bytes(e->op->element); }

static ll staged_run(emitter *e, uint32_t run) {
  uint32_t stride = e->planned->stride;
  uint32_t offset = run * (stride != 0 ? stride * e->facts->run_lanes : VM_LARGEST_LANE);
  return F("add(a,b)", STATE_ADDRESS(staging), ll_number(offset));
}

void load_runs(emitter *e, const ll *hosts, int64_t offset, warp_value *elements) {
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
    elements[i] = apart != 0 ? varying_value(ll_concatenate(e->w, value.bases, runs)) : value;
  }
}

void interleave(emitter *e, const ll *elements, ll *spans) {
  uint32_t count = element_count(e);
  uint32_t apart = 8 * e->planned->stride / element_bits(e);
  ll rows[MOST_ELEMENTS];
  for (uint32_t i = 0; i < count; i++)
    rows[i] = ll_coerce(e->w, elements[i], warp_of(element_bits(e)));
  ll all = ll_concatenate(e->w, rows, count);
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

void stage(emitter *e, const ll *spans) {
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

void store_runs(emitter *e, const ll *spans, const ll *hosts, int64_t offset) {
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
    call_lane_copy(e, F("add(add(a,b),c)", spread(e, hosts), ramp, ll_number((uint64_t)offset)));
  }
  ll_end(e->w, done);
}

void choose_hosts(emitter *e, const ll *chosen, const ll *hosts, int64_t offset) {
  for (uint32_t r = 0; r < e->facts->runs; r++) {
    ll_set(e->w, chosen[r],
           hosts != NULL ? F("add(a,b)", hosts[r], ll_number((uint64_t)offset)) : staged_run(e, r));
  }
}

void make_hosts(emitter *e, ll *chosen) {
  for (uint32_t r = 0; r < e->facts->runs; r++) chosen[r] = ll_variable(e->w, ll_integers(64, 0));
}

void load_chosen(emitter *e, ll *chosen, warp_value *elements) {
  for (uint32_t r = 0; r < e->facts->runs; r++) chosen[r] = ll_get(e->w, chosen[r]);
  load_runs(e, chosen, 0, elements);
}
