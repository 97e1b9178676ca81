// Exchanges between the lanes of a warp: shfl, vote and redux.
#include "vm/native/emit/emitter.h"

static int shuffle_target(ptx_mode mode, int lane, int b, int c) {
  int segment = c >> 8 & 31;
  int bound = (lane & segment) | (c & 31 & ~segment);
  int target = mode == PTX_MODE_UP     ? lane - b
               : mode == PTX_MODE_DOWN ? lane + b
               : mode == PTX_MODE_BFLY ? lane ^ b
                                       : (lane & segment) | (b & ~segment);
  return (mode == PTX_MODE_UP ? target >= bound : target <= bound) ? target : lane;
}

static ll permuted(emitter *e, ll values, ll from) {
  if (e->w->vectors >= VM_VECTORS_AVX512) return ll_permute(e->w, values, from);
  ll_store(e->w, values, e->state, offsetof(vm_native_state, staging));
  return ll_gather(e->w, values.type, STATE_ADDRESS(staging), from, sizeof(uint32_t),
                   ll_literal(1, true));
}

static void emit_shuffle(emitter *e) {
  static const char *const targets[] = {"sub(a,b)", "add(a,b)", "xor(a,b)", "bits(c,a,b)"};
  ptx_mode mode = e->op->instruction->modifiers->mode;
  ll a = read_lanes(e, e->op->sources[1]);
  ll b = read_lanes(e, e->op->sources[2]);
  ll c = read_lanes(e, e->op->sources[3]);
  ll lanes = ll_ramp(e->w, warp_of(32), 1, VM_WARP_LANES);
  ll segment = F("and(ushr(a,8),31)", c);
  ll target = F(targets[mode - PTX_MODE_UP], lanes, F("and(a,31)", b), segment);
  ll is_valid = F(mode == PTX_MODE_UP ? "sge(a,bits(b,c,and(d,31)))" : "sle(a,bits(b,c,and(d,31)))",
                  target, segment, lanes, c);
  if (a.type.lanes != 0 && b.is_literal && c.is_literal) {
    int picks[VM_WARP_LANES];
    for (int lane = 0; lane < VM_WARP_LANES; lane++)
      picks[lane] = shuffle_target(mode, lane, b.number & 31, (int)c.number);
    a = ll_shuffle(e->w, a, a, picks, VM_WARP_LANES);
  } else if (a.type.lanes != 0) {
    a = permuted(e, ll_cast(e->w, a, warp_of(32)), F("select(a,b,c)", is_valid, target, lanes));
  }
  write_result(e, 0, value_from(a));
  if (e->op->result_count > 1) write_result(e, 1, varying_value(is_valid));
}

static void emit_vote(emitter *e) {
  static const char *const votes[] = {"eq(a,b)", "ne(a,0)", "or(eq(a,b),eq(a,0))", "a"};
  ll masks = read_lanes(e, e->op->sources[0]);
  ll members = F(masks.type.lanes != 0 ? "and(ballot(a),b)" : "ballot(a)", e->active, masks);
  ll ballot = F("and(ballot(a),b)", read_truth(e, e->op->sources[1]), members);
  write_result(
      e, 0,
      value_from(F(votes[e->op->instruction->modifiers->mode - PTX_MODE_ALL], ballot, members)));
}

static ll reduced(emitter *e, const char *operation, ll values, ll counts, uint32_t identity) {
  ll lanes =
      ll_coerce(e->w, F("select(a,b,c)", counts, values, ll_literal(32, identity)), warp_of(32));
  return ll_call(e->w, ll_integers(32, 0), &lanes, 1, "vector.reduce.$s.$m", operation, lanes.type);
}

static void emit_reduction(emitter *e) {
  const bool is_signed = e->op->instruction->type == PTX_TYPE_S32;
  const char *operation = NULL;
  uint32_t identity = 0;
  switch (e->op->instruction->modifiers->combine) {
  case PTX_COMBINE_ADD: operation = "add"; break;
  case PTX_COMBINE_OR: operation = "or"; break;
  case PTX_COMBINE_XOR: operation = "xor"; break;
  case PTX_COMBINE_AND:
    operation = "and";
    identity = UINT32_MAX;
    break;
  case PTX_COMBINE_MIN:
    operation = is_signed ? "smin" : "umin";
    identity = UINT32_MAX >> is_signed;
    break;
  default: operation = is_signed ? "smax" : "umax"; identity = (uint32_t)is_signed << 31;
  }
  ll values = ll_resize(e->w, read_lanes(e, e->op->sources[1]), 32, false);
  write_result(e, 0, uniform_value(reduced(e, operation, values, e->active, identity)));
}

void emit_warp_op(emitter *e) {
  switch (e->op->instruction->opcode) {
  case PTX_OP_SHFL: emit_shuffle(e); break;
  case PTX_OP_VOTE: emit_vote(e); break;
  case PTX_OP_REDUX: emit_reduction(e); break;
  default: break;
  }
}

// A mask may name lanes that have exited, but none that wait. If all lanes have one mask, it must
// name all that run. Otherwise each lane must be in its own mask and agree with the first lane of
// that; and then the masks are right if the first lanes' add up to no more than the lanes that run.
ll lacks_members(emitter *e, ll hidden) {
  ll masks = read_lanes(e, e->op->sources[0]);
  ll running = F("ballot(a)", e->mask);
  if (masks.type.lanes == 0) return F("ne(and(a,or(b,c)),b)", masks, running, hidden);
  masks = ll_cast(e->w, masks, warp_of(32));
  ll lanes = ll_ramp(e->w, warp_of(32), 1, VM_WARP_LANES);
  ll members = F("and(a,b)", masks, running);
  ll firsts = F("and(cttz(a),31)", members);
  ll is_wrong = F("or(eq(and(ushr(a,b),1),0),or(ne(and(a,c),0),ne(a,d)))", masks, lanes, hidden,
                  permuted(e, masks, firsts));
  ll named =
      reduced(e, "add", F("ctpop(a)", members), F("and(a,eq(b,c))", e->mask, firsts, lanes), 0);
  return F("or(any(and(a,b)),ne(c,ctpop(d)))", e->mask, is_wrong, named, running);
}
