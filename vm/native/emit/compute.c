// Ops that compute in registers: lanewise ones by their formulas, special registers, and exchanges
// within a warp.
#include "vm/native/emit/emitter.h"
#include "vm/native/meanings.h"

// ---- Lanewise ----

// The type that the instruction reads a source as, where it is a plain operand.
static ptx_type source_type(const vm_ir_op *op, uint32_t source) {
  if (op->kind != VM_OP_LANES || op->instruction->opcode == PTX_OP_MOV) return PTX_TYPE_NONE;
  return source + 1 < op->instruction->operand_count ? op->instruction->operands[source + 1].type
                                                     : PTX_TYPE_NONE;
}

// Applies a meaning to scalars or vectors, which it replaces with the results.
static void apply(emitter *e, const vm_meaning *m, ll *values) {
  uint32_t count = e->op->source_count;
  for (uint32_t i = 0; i < count; i++) {
    ptx_type type = source_type(e->op, i);
    ptx_type_kind kind = ptx_type_kind_of(type);
    if (kind != PTX_KIND_FLOAT && (ptx_type_bits(type) == 8 || ptx_type_bits(type) == 16)) {
      values[i] = ll_resize(e->w, ll_resize(e->w, values[i], ptx_type_bits(type), false), 32,
                            kind == PTX_KIND_SIGNED);
    }
    if (m->before != NULL) values[i] = F(m->before, values[i]);
  }
  if (m->rounding != NULL) values[0] = F(m->rounding, values[0]);
  if (e->op->kind == VM_OP_EXTRACT || e->op->kind == VM_OP_INSERT) {
    vm_field field = {.detail = e->op->detail};
    values[count++] = ll_literal(32, field.shift);
    values[count++] = ll_literal(32, field.bits);
  }
  ll result = ll_evaluate(e->w, m->formulas[0], m->is_signed, values, count);
  if (m->doubled != NULL)
    result = F("flush_rounded(a,b)", result, ll_evaluate(e->w, m->doubled, false, values, count));
  if (m->formulas[1] != NULL)
    values[1] = ll_evaluate(e->w, m->formulas[1], m->is_signed, values, count);
  values[0] = m->after != NULL ? F(m->after, result) : result;
}

static void apply_by_halves(emitter *e, const vm_meaning *m, ll *values) {
  ll uppers[LL_MOST_ARGUMENTS] = {0};
  for (uint32_t i = 0; i < e->op->source_count; i++) uppers[i] = F("ushr(a,16)", values[i]);
  apply(e, m, values);
  apply(e, m, uppers);
  values[0] = F("or(a,shl(b,16))", values[0], uppers[0]);
}

// Hosts differ in which NaN they give, so the handler does it again.
static ll escape_nans(emitter *e, ll result, uint32_t run) {
  ll chosen = ll_variable(e->w, result.type);
  ll_set(e->w, chosen, result);
  ll is_nan = F("funo(a,a)", result);
  ll_label done =
      ll_if(e->w, result.type.lanes != 0 ? F("any(and(a,b))", is_nan, e->active) : is_nan, LL_RARE);
  store_sources(e, 0);
  call_service(e, VM_SERVICE_HANDLER, ll_literal(1, true), true);
  ll exact = load_operand(e, 0);
  ll_set(e->w, chosen,
         result.type.lanes != 0
             ? exact
             : ll_extract(e->w, exact, ll_literal(32, run * e->facts->run_lanes)));
  ll_end(e->w, done);
  return ll_get(e->w, chosen);
}

// A scaled result takes its index from one source, which then counts as if its index were 0.
static void take_index(emitter *e, warp_value *sources, warp_value *result) {
  uint32_t count = e->op->source_count;
  for (uint32_t i = 0; i < count; i++) {
    if (sources[i].pattern.scale == 0) continue;
    for (uint32_t r = 0; r < e->facts->runs; r++) result->starts[r] = sources[i].starts[r];
    result->vector = sources[i].vector;
    sources[i].pattern.scale = 0;
    return;
  }
  warp_value *narrow = &sources[count > 1 && vm_is_flat(sources[0].pattern)];
  ll bias = ll_literal(32, e->op->is_signed ? 0 : UINT32_C(1) << 31);
  if (result->pattern.kind == VM_PATTERN_INDEXED)
    result->vector = F("xor(a,b)", lanes_of(e, narrow), bias);
  for (uint32_t r = 0; r < vm_start_count(e->facts, result->pattern); r++)
    result->starts[r] = F("xor(a,b)", narrow->bases[r], bias);
  *narrow = uniform_value(bias);
}

void emit_lanewise(emitter *e) {
  const vm_ir_op *op = e->op;
  const vm_meaning m = vm_meaning_of(op);
  bool passes = (m.traits & VM_PASSES_NANS) != 0 &&
                vm_set_has(e->plan->has_any_nan, vm_number_of(op->results[0]));
  warp_value results[2] = {{.pattern = vm_pattern_of_result(e->facts, op, 0),
                            .has_any_nan = passes || (m.traits & VM_GIVES_ANY_NAN) != 0}};
  warp_value sources[VM_LANE_SOURCES];
  for (uint32_t i = 0; i < op->source_count; i++) {
    bool takes_any = passes || (m.traits & VM_TAKES_ANY_NAN) != 0;
    sources[i] = takes_any ? read_raw(e, op->sources[i]) : read_value(e, op->sources[i]);
  }
  if (results[0].pattern.kind == VM_PATTERN_CONSTANT) results[0].pattern.kind = VM_PATTERN_UNIFORM;
  bool by_runs = results[0].pattern.kind != VM_PATTERN_VARYING;
  if (results[0].pattern.scale != 0) take_index(e, sources, &results[0]);
  results[1] = results[0];

  for (uint32_t run = 0; run < (by_runs ? vm_base_count(e->facts, results[0].pattern) : 1); run++) {
    ll values[LL_MOST_ARGUMENTS] = {0};
    for (uint32_t i = 0; i < op->source_count; i++) {
      values[i] = by_runs ? first_lane_of(e, &sources[i], run) : lanes_of(e, &sources[i]);
    }
    ((m.traits & VM_BY_HALVES) != 0 ? apply_by_halves : apply)(e, &m, values);
    if ((m.traits & VM_ESCAPES_NANS) != 0) values[0] = escape_nans(e, values[0], run);
    for (uint32_t r = 0; r < op->result_count; r++) {
      if (by_runs) results[r].bases[run] = values[r];
      if (!by_runs)
        results[r].vector =
            ll_coerce(e->w, values[r],
                      (ll_type){values[r].type.bits, values[r].type.is_float, VM_WARP_LANES});
    }
  }
  for (uint32_t r = 0; r < op->result_count; r++) write_result(e, r, results[r]);
}

// ---- Values that depend on where a thread runs ----

static ll index_along(emitter *e, ll thread, uint64_t axis) {
  const uint32_t *shape = e->facts->shape;
  uint32_t below = (axis > 0 ? shape[0] : 1) * (axis > 1 ? shape[1] : 1);
  bool is_outermost = below * shape[axis] == vm_threads_of(e->facts);
  return F(is_outermost ? "udiv(a,b)" : "urem(udiv(a,b),c)", thread, ll_number(below),
           ll_number(shape[axis]));
}

static warp_value special_value(emitter *e, vm_pattern pattern) {
  static const char *const masks[] = {"a", "or(a,sub(a,1))", "sub(a,1)", "sub(0,a)",
                                      "not(or(a,sub(a,1)))"};
  uint64_t axis = e->op->detail;
  ll lanes = ll_ramp(e->w, warp_of(32), 1, VM_WARP_LANES);
  warp_value value = {.pattern = pattern};
  switch (e->op->variant) {
  case PTX_SPECIAL_CTAID:
    return uniform_value(axis < 3 ? STATE_ELEMENT(index, axis) : ll_literal(32, 0));
  case PTX_SPECIAL_NCTAID:
    return uniform_value(axis < 3 ? STATE_ELEMENT(grid, axis) : ll_literal(32, 0));
  case PTX_SPECIAL_WARPID: return uniform_value(e->warp);
  case PTX_SPECIAL_TID:
    if (pattern.kind == VM_PATTERN_VARYING)
      return varying_value(index_along(e, F("add(shl(a,5),b)", e->warp, lanes), axis));
    // fallthrough
  case PTX_SPECIAL_LANEID:
    for (uint32_t r = 0; r < e->facts->runs; r++) {
      ll lane = ll_literal(32, r * e->facts->run_lanes);
      value.bases[r] = e->op->variant == PTX_SPECIAL_TID
                           ? index_along(e, F("add(shl(a,5),b)", e->warp, lane), axis)
                           : lane;
    }
    return value;
  default:
    return varying_value(F(masks[e->op->variant - PTX_SPECIAL_LANEMASK_EQ], F("shl(1,a)", lanes)));
  }
}

static ll parameter(emitter *e) {
  vm_element element = e->op->element;
  ll bits = ll_load(e->w, ll_integers(8 * vm_element_bytes(element), 0), STATE_FIELD(parameters),
                    (int64_t)e->op->detail);
  return ll_resize(e->w, bits, bits_of(e, e->op->results[0]),
                   element == VM_ELEMENT_S8 || element == VM_ELEMENT_S16);
}

void emit_special(emitter *e) {
  const vm_ir_op *op = e->op;
  vm_pattern pattern = vm_pattern_of_result(e->facts, op, 0);
  unsigned bits = bits_of(e, op->results[0]);
  warp_value value = uniform_value(ll_literal(bits, pattern.value));
  if (pattern.kind != VM_PATTERN_CONSTANT) {
    if (op->kind == VM_OP_SPECIAL) value = special_value(e, pattern);
    if (op->kind == VM_OP_PARAMETER) value.bases[0] = parameter(e);
    if (op->kind == VM_OP_ACTIVE_MASK) value.bases[0] = F("ballot(a)", e->active);
    if (op->kind == VM_OP_SHARED_ADDRESS)
      value.bases[0] = F("add(a,b)", STATE_FIELD(shared_origin), ll_literal(bits, op->detail));
  }
  write_result(e, 0, value);
}
