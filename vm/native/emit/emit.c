// The function's frame and its control flow. Blocks run in their order, each for the lanes that
// have come to it, and one that has none is skipped: the interpreter's schedule, fixed in code.
#include "vm/native/emit/emit.h"

#include "base/error.h"
#include "vm/native/emit/emitter.h"

typedef struct flow {
  emitter *e;
  ll *waiting;       // By block: a variable with the lanes that have come to it.
  ll_label *labels;  // By block.
  uint32_t *nests;   // By block: the first of the outermost loop around it, or VM_NO_BLOCK.
  ll_label *resumes; // By stop.
} flow;

static bool is_whole(const emitter *e) { return vm_is_whole(e->plan, e->block); }

static ll_label label_of(const flow *f, uint32_t block) {
  return block != VM_NO_BLOCK ? f->labels[block] : f->labels[f->e->facts->function->block_count];
}

static void send(const flow *f, uint32_t target, ll lanes) {
  emitter *e = f->e;
  ll_set(e->w, f->waiting[target], F("or(a,b)", ll_get(e->w, f->waiting[target]), lanes));
}

// Goes to `block`, or to an earlier one at which lanes may be waiting.
static void go_on(const flow *f, uint32_t block) {
  ll_jump(f->e->w, label_of(f, (uint32_t)min_u64(block, f->e->facts->next_waiting[f->e->block])));
}

static void go_to(const flow *f, uint32_t target) {
  send(f, target, f->e->mask);
  go_on(f, target);
}

// ---- Stops ----

static ll warp_word(emitter *e) { return F("add(a,shl(b,2))", e->state, e->warp); }

static void leave(emitter *e, uint32_t stop, ll lanes, ll hidden) {
  ll words = warp_word(e);
  ll_store(e->w, ll_literal(32, stop), words, offsetof(vm_native_state, stops));
  ll_store(e->w, lanes, words, offsetof(vm_native_state, lanes));
  ll_store(e->w, hidden, words, offsetof(vm_native_state, hidden));
  ll_set(e->w, e->stop_bits[0],
         F("or(a,select(c,-1,b))", ll_get(e->w, e->stop_bits[0]), ll_number(stop), hidden));
  ll_set(e->w, e->stop_bits[1], F("and(a,b)", ll_get(e->w, e->stop_bits[1]), ll_number(stop)));
  ll_jump(e->w, e->next_warp);
}

static ll hidden_lanes(const flow *f, bool saves) {
  emitter *e = f->e;
  ll hidden = ll_literal(32, 0);
  VM_FOR_EACH_HIDING(block, e->facts, e->block) {
    ll lanes = F("ballot(a)", ll_get(e->w, f->waiting[block]));
    if (saves) ll_store(e->w, lanes, e->slots, e->plan->waiting_slots[block]);
    hidden = F("or(a,b)", hidden, lanes);
  }
  return hidden;
}

static void emit_stop(const flow *f) {
  emitter *e = f->e;
  VM_FOR_EACH_MEMBER(number, e->facts, e->plan->stops[e->planned->stop].saved)
  save_register(e, number);
  leave(e, e->planned->stop, F("ballot(a)", e->mask), hidden_lanes(f, true));
}

static void stop_if(const flow *f, ll condition) {
  ll_label onward = ll_if(f->e->w, condition, LL_RARE);
  emit_stop(f);
  ll_place(f->e->w, onward);
}

static ll load_mask(emitter *e, ll address, int64_t offset) {
  return ll_cast(e->w, ll_load(e->w, ll_integers(32, 0), address, offset), warp_of(1));
}

static void recall(emitter *e, uint32_t number) {
  if (e->plan->recipes[number] == 0) {
    restore_register(e, number);
    return;
  }
  const vm_ir_op *stop = e->op;
  const vm_ir_op *op = &e->facts->function->ops[e->plan->recipes[number]];
  for (uint32_t s = 0; s < op->source_count; s++) {
    if (vm_pattern_of(e->facts, op->sources[s]).kind != VM_PATTERN_CONSTANT)
      recall(e, vm_number_of(op->sources[s]));
  }
  e->op = op;
  op->kind == VM_OP_SPECIAL ? emit_special(e) : emit_lanewise(e);
  e->op = stop;
}

static void emit_resume(const flow *f) {
  emitter *e = f->e;
  const vm_analysis *a = e->facts;
  const uint64_t *passing = e->plan->stops[e->planned->stop].passing;
  ll_place(e->w, f->resumes[e->planned->stop]);
  VM_FOR_EACH_MEMBER(number, a, passing) recall(e, number);
  VM_FOR_EACH_MEMBER(number, a, vm_set_at(a, a->kept, e->block)) {
    if (!vm_set_has(passing, number)) recall(e, number);
  }
  for (uint32_t r = 0; r < e->op->result_count; r++)
    restore_register(e, vm_number_of(e->op->results[r]));
  VM_FOR_EACH_HIDING(block, a, e->block)
  ll_set(e->w, f->waiting[block], load_mask(e, e->slots, e->plan->waiting_slots[block]));
  if (!is_whole(e)) e->mask = load_mask(e, warp_word(e), offsetof(vm_native_state, lanes));
}

// ---- Branches ----

// A skipped block leaves its registers as they were, which must not keep them alive round the loop.
static void clear_the_dead(emitter *e, uint32_t header) {
  const vm_analysis *a = e->facts;
  VM_FOR_EACH_MEMBER(number, a, e->lasting) {
    const vm_lifetime *life = &a->function->lifetimes[number];
    bool is_inside =
        life->end >= 2 * a->function->blocks[header].first && life->start <= 2 * e->index;
    if (is_inside && !vm_set_has(vm_set_at(a, a->live_in, header), number) &&
        !vm_set_has(vm_set_at(a, a->kept, e->block), number)) {
      clear_register(e, number);
    }
  }
}

static void emit_loop(const flow *f) {
  emitter *e = f->e;
  uint32_t header = e->op->targets[0];
  ll_set(
      e->w, e->turns,
      F(header == f->nests[e->block] ? "add(or(a,0xFFFF),1)" : "add(a,1)", ll_get(e->w, e->turns)));
  ll fuel = F("sub(a,1)", ll_get(e->w, e->fuel));
  ll_set(e->w, e->fuel, fuel);
  ll_label onward = ll_if(e->w, F("eq(a,0)", fuel), LL_RARE);
  call_service(e, VM_SERVICE_PAUSE, e->mask, true);
  fuel = STATE_FIELD(fuel);
  ll_set(e->w, e->fuel, fuel);
  stop_if(f, F("eq(a,0)", fuel));
  ll_end(e->w, onward);
  clear_the_dead(e, header);
  go_to(f, header);
  emit_resume(f);
  go_to(f, header);
}

static void emit_branch(const flow *f) {
  emitter *e = f->e;
  const uint32_t *targets = e->op->targets;
  ll holds = read_truth(e, e->op->sources[0]);
  if (!vm_may_split(e->facts, e->op)) {
    ll_label otherwise = ll_if(e->w, holds, LL_EVEN);
    go_to(f, targets[true]);
    ll_place(e->w, otherwise);
    go_to(f, targets[false]);
    return;
  }
  send(f, targets[true], F("and(a,b)", e->mask, holds));
  send(f, targets[false], F("and(a,not(b))", e->mask, holds));
  go_on(f, (uint32_t)min_u64(targets[0], targets[1]));
}

static void emit_switch(const flow *f) {
  emitter *e = f->e;
  ll index = read_lanes(e, e->op->sources[0]);
  uint32_t earliest = VM_NO_BLOCK;
  stop_if(f, F("any(and(a,uge(b,c)))", e->mask, index, ll_number(e->op->target_count)));
  if (!vm_may_split(e->facts, e->op)) {
    for (uint32_t t = 0; t < e->op->target_count; t++) {
      ll_label otherwise = ll_if(e->w, F("eq(a,b)", index, ll_number(t)), LL_EVEN);
      go_to(f, e->op->targets[t]);
      ll_place(e->w, otherwise);
    }
    ll_line(e->w, "unreachable");
    return;
  }
  for (uint32_t t = 0; t < e->op->target_count; t++) {
    send(f, e->op->targets[t], F("and(a,eq(b,c))", e->mask, index, ll_number(t)));
    earliest = (uint32_t)min_u64(earliest, e->op->targets[t]);
  }
  go_on(f, earliest);
}

static void emit_inline(const flow *f) {
  emitter *e = f->e;
  switch (e->op->kind) {
  case VM_OP_ENTRY:
  case VM_OP_FRAME: break;
  case VM_OP_JUMP: go_to(f, e->op->targets[0]); break;
  case VM_OP_BRANCH: emit_branch(f); break;
  case VM_OP_LOOP: emit_loop(f); break;
  case VM_OP_SWITCH: emit_switch(f); break;
  case VM_OP_EXIT: go_on(f, VM_NO_BLOCK); break;
  case VM_OP_WARP: emit_warp_op(e); break;
  default: vm_is_lanewise(e->op->kind) ? emit_lanewise(e) : emit_special(e);
  }
}

static void emit_op(const flow *f) {
  emitter *e = f->e;
  e->guard = ll_literal(1, true);
  e->active = e->mask;
  if (e->op->is_guarded) {
    e->guard = F(e->op->guard_negated ? "not(a)" : "a", read_truth(e, e->op->guard));
    e->active = F("and(a,b)", e->mask, e->guard);
  }
  if (e->op->kind == VM_OP_WARP && e->planned->way != VM_WAY_STOP && e->planned->stop != 0) {
    stop_if(f, lacks_members(e, hidden_lanes(f, false)));
  }
  switch (e->planned->way) {
  case VM_WAY_INLINE: emit_inline(f); break;
  case VM_WAY_HANDLER:
    emit_call(e, e->op->kind == VM_OP_WARP ? VM_SERVICE_WARP : VM_SERVICE_HANDLER);
    break;
  case VM_WAY_STEP: emit_call(e, VM_SERVICE_STEP); break;
  case VM_WAY_STOP:
    emit_stop(f);
    emit_resume(f);
    if (e->op->target_count > 0) ll_line(e->w, "unreachable");
    break;
  default: emit_access(e);
  }
}

static bool may_have_no_lanes(const vm_analysis *a, uint32_t index) {
  const vm_ir_block *block = &a->function->blocks[index];
  for (uint32_t p = 0; p < block->predecessor_count; p++) {
    const vm_ir_op *last = &a->function->ops[a->function->blocks[block->predecessors[p]].end - 1];
    if (vm_may_split(a, last)) return true;
  }
  return a->waits_from[index] != VM_NO_BLOCK;
}

static void emit_block(const flow *f) {
  emitter *e = f->e;
  const vm_ir_block *block = &e->facts->function->blocks[e->block];
  ll_place(e->w, f->labels[e->block]);
  e->mask = is_whole(e) ? ll_literal(1, true) : ll_get(e->w, f->waiting[e->block]);
  ll_set(e->w, f->waiting[e->block], ll_number(0));
  if (!is_whole(e) && may_have_no_lanes(e->facts, e->block)) {
    ll_label body = ll_new_label(e->w);
    ll_branch(e->w, F("any(a)", e->mask), body, label_of(f, e->facts->next_waiting[e->block]));
    ll_place(e->w, body);
  }
  if (f->nests[e->block] == VM_NO_BLOCK) ll_set(e->w, e->turns, ll_number(0));
  for (e->index = block->first; e->index < block->end; e->index++) {
    e->op = &e->facts->function->ops[e->index];
    e->planned = &e->plan->ops[e->index];
    e->number = ll_literal(32, e->index);
    emit_op(f);
  }
  if (vm_falls_through(e->op)) go_to(f, e->block + 1);
}

// ---- The function ----

// Nothing is carried from one warp to the next.
static void start_warp(const flow *f, ll from) {
  emitter *e = f->e;
  e->slots = slots_of_warp(e);
  ll frame = ll_load(e->w, ll_integers(64, 0),
                     F("add(a,shl(udiv(b,c),3))", e->state, e->warp, ll_number(VM_BUNDLE_WARPS)),
                     offsetof(vm_native_state, frames));
  for (int wide = false; wide <= true; wide++) {
    e->rows[wide] = F("add(a,mul(urem(b,c),d))", frame, e->warp, ll_number(VM_BUNDLE_WARPS),
                      ll_number(VM_WARP_LANES * sizeof(uint32_t) << wide));
  }
  ll_set(e->w, e->fuel, STATE_FIELD(first_fuel));
  ll_set(e->w, e->turns, ll_number(0));
  VM_FOR_EACH_MEMBER(number, e->facts, e->lasting) clear_register(e, number);
  for (uint32_t block = 0; block < e->facts->function->block_count; block++)
    ll_set(e->w, f->waiting[block], ll_number(0));
  ll_line(e->w, "switch $v, $l [", from, f->resumes[0]);
  for (uint32_t stop = 1; stop < e->plan->stop_count; stop++) {
    if (!e->plan->stops[stop].is_final) ll_line(e->w, "i32 $u, $l", stop, f->resumes[stop]);
  }
  ll_line(e->w, "]");
  ll_place(e->w, f->resumes[0]);
  ll threads = F("ones(sub(a,shl(b,5)))", ll_literal(32, vm_threads_of(e->facts)), e->warp);
  ll_set(e->w, f->waiting[0], ll_cast(e->w, threads, warp_of(1)));
  ll_jump(e->w, f->labels[0]);
}

static void find_nests(const flow *f) {
  const vm_ir_function *function = f->e->facts->function;
  for (uint32_t block = function->block_count, first = VM_NO_BLOCK; block-- > 0;) {
    const vm_ir_op *last = &function->ops[function->blocks[block].end - 1];
    if (first > block) first = last->kind == VM_OP_LOOP ? last->targets[0] : VM_NO_BLOCK;
    f->nests[block] = first;
  }
}

static void emit_body(const flow *f, ll from, ll warps) {
  emitter *e = f->e;
  uint32_t block_count = e->facts->function->block_count;
  for (uint32_t block = 0; block <= block_count; block++) {
    f->waiting[block] = ll_variable(e->w, warp_of(1));
    f->labels[block] = ll_new_label(e->w);
  }
  for (uint32_t stop = 0; stop < e->plan->stop_count; stop++) f->resumes[stop] = ll_new_label(e->w);
  find_nests(f);
  e->fuel = ll_variable(e->w, ll_integers(32, 0));
  e->turns = ll_variable(e->w, ll_integers(32, 0));
  e->next_warp = ll_new_label(e->w);
  ll rest = ll_variable(e->w, warps.type);
  ll_set(e->w, rest, warps);
  for (int all = false; all <= true; all++) {
    ll_set(e->w, e->stop_bits[all] = ll_variable(e->w, warps.type),
           ll_number(all ? UINT32_MAX : 0));
  }
  ll_end(e->w, e->next_warp);
  warps = ll_get(e->w, rest);
  ll_label some = ll_if(e->w, F("eq(a,0)", warps), LL_EVEN);
  ll_line(e->w, "ret $v",
          F("select(eq(a,b),a,-1)", ll_get(e->w, e->stop_bits[0]), ll_get(e->w, e->stop_bits[1])));
  ll_place(e->w, some);
  ll_set(e->w, rest, F("and(a,sub(a,1))", warps));
  e->warp = F("umin(cttz(a),b)", warps, ll_number((vm_threads_of(e->facts) - 1) / VM_WARP_LANES));
  start_warp(f, from);
  for (e->block = 0; e->block < block_count; e->block++) emit_block(f);
  ll_place(e->w, f->labels[block_count]);
  leave(e, 0, ll_literal(32, 0), ll_literal(32, 0));
}

static void put_module(const emitter *e, strbuf *module) {
  const ll_writer *w = e->w;
  strbuf_printf(module, "define i32 @" VM_NATIVE_ENTRY
                        "(i64 %%v1, i32 %%v2, i32 %%v3) nounwind alignstack(64) #0 {\n");
  strbuf_append(module, w->variables.data, w->variables.length);
  strbuf_append(module, w->body.data, w->body.length);
  strbuf_puts(module, "}\n");
  strbuf_append(module, w->functions.data, w->functions.length);
  strbuf_append(module, w->globals.data, w->globals.length);
  // The second set is for functions that preserve every register, which vzeroupper would spoil.
  for (int set = 0; set < 2; set++) {
    strbuf_printf(
        module,
        "attributes #%d = { \"target-features\"=\"%s%s\" \"min-legal-vector-width\"=\"512\" "
        "\"prefer-vector-width\"=\"512\" }\n",
        set, vm_vector_features(w->vectors),
        set == 1 && w->vectors >= VM_VECTORS_AVX2 ? ",-vzeroupper" : "");
  }
  strbuf_puts(module, ll_epilogue);
  module->failed |=
      w->variables.failed || w->body.failed || w->functions.failed || w->globals.failed;
}

ptxvm_status vm_native_emit(const vm_native_plan *plan, vm_vectors vectors, bool is_draft,
                            strbuf *module) {
  const vm_ir_function *function = plan->facts.function;
  ll_writer writer = {.vectors = vectors, .names = 3};
  arena pool = {0};
  struct shared_function *functions = NULL;
  emitter e = {.w = &writer,
               .pool = &pool,
               .functions = &functions,
               .is_draft = is_draft,
               .plan = plan,
               .facts = &plan->facts,
               .state = {ll_integers(64, 0), false, 1}};
  e.groups = arena_array(&pool, function->op_count, sizeof(checked_group *));
  flow f = {.e = &e,
            .waiting = arena_array(&pool, function->block_count + 1, sizeof(ll)),
            .labels = arena_array(&pool, function->block_count + 1, sizeof(ll_label)),
            .nests = arena_array(&pool, function->block_count, sizeof(uint32_t)),
            .resumes = arena_array(&pool, plan->stop_count, sizeof(ll_label))};
  module->failed |= e.groups == NULL || f.waiting == NULL || f.labels == NULL || f.nests == NULL ||
                    f.resumes == NULL || !make_registers(&e);
  if (!module->failed) {
    emit_body(&f, (ll){ll_integers(32, 0), false, 2}, (ll){ll_integers(32, 0), false, 3});
    put_module(&e, module);
  }
  strbuf_free(&writer.variables);
  strbuf_free(&writer.body);
  strbuf_free(&writer.functions);
  strbuf_free(&writer.globals);
  arena_free(&pool);
  TRY(strbuf_status(module));
  return writer.failed ? error_set(PTXVM_ERROR_INVALID_STATE,
                                   "one of the native tier's formulas is malformed")
                       : PTXVM_OK;
}
