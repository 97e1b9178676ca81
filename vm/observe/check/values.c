// Nearly always no source of an instruction is tainted, and its results only become clean. The rest
// goes lane by lane.
#include "vm/observe/check/values.h"

#include "vm/observe/check/registers.h"

enum { MOST_RESULTS = 8 };

typedef struct step {
  const vm_site *where;
  const vm_follow_event *event;
  const ptx_instruction *instruction;
  const ptx_operand *operands;
} step;

static check_taint taint_of(const step *s, const ptx_operand *operand, uint32_t lane) {
  check_taint all = {0};
  for (uint32_t i = 0; i < check_element_count(operand); i++) {
    all = check_taint_union(all, check_get_taint(s->where, check_element(operand, i), lane));
  }
  return all;
}

static uint64_t value_of(const step *s, unsigned source, uint32_t lane) {
  return s->event->value(s->event, source, lane);
}

static void spoil(const step *s, const ptx_operand *result, uint32_t lane, check_taint cause) {
  for (uint32_t i = 0; result != NULL && i < check_element_count(result); i++) {
    check_set_taint(s->where, check_element(result, i), lane,
                    check_taint_computed(cause, UINT64_MAX));
  }
}

static void follow_pack(const step *s, uint32_t lane) {
  unsigned bits = ptx_type_bits(s->instruction->type);
  uint32_t sources = check_element_count(&s->operands[1]);
  uint32_t results = check_element_count(&s->operands[0]);
  check_taint whole = {0};
  for (uint32_t i = 0; bits <= 64 && i < sources; i++) {
    check_taint part = check_get_taint(s->where, check_element(&s->operands[1], i), lane);
    part.bits <<= i * (bits / sources);
    whole = check_taint_union(whole, part);
  }
  for (uint32_t i = 0; i < results; i++) {
    uint64_t part = bits <= 64 ? whole.bits >> i * (bits / results) : 0;
    check_set_taint(s->where, check_element(&s->operands[0], i), lane,
                    (check_taint){part, whole.source});
  }
}

static void follow_scalar(const step *s, uint32_t lane) {
  check_taint taints[VM_FOLLOWED_SOURCES] = {0};
  uint64_t values[VM_FOLLOWED_SOURCES] = {0};
  for (unsigned k = 0; k < VM_FOLLOWED_SOURCES && k + 1 < s->instruction->operand_count; k++) {
    taints[k] = taint_of(s, &s->operands[k + 1], lane);
    values[k] = value_of(s, k, lane);
  }
  check_taint result = check_taint_result(s->instruction, taints, values);
  for (uint32_t i = 0; i < check_element_count(s->operands); i++) {
    check_set_taint(s->where, check_element(s->operands, i), lane, result);
  }
  spoil(s, s->instruction->pair, lane, result);
}

static void follow_lane(const step *s, uint32_t lane) {
  const ptx_instruction *instruction = s->instruction;
  bool has_vector = s->operands[0].kind == PTX_OPERAND_VECTOR ||
                    (instruction->operand_count > 1 && s->operands[1].kind == PTX_OPERAND_VECTOR);
  if (instruction->opcode != PTX_OP_MOV || !has_vector) {
    follow_scalar(s, lane);
  } else if (instruction->modifiers->vector == 1) {
    follow_pack(s, lane);
  } else {
    for (uint32_t i = 0; i < s->operands[0].count; i++) {
      check_set_taint(s->where, &s->operands[0].elements[i], lane,
                      check_get_taint(s->where, check_element(&s->operands[1], i), lane));
    }
  }
}

// ---- Across a warp. `first` is its lane 0, and `taints` has those of source 0. ----

static check_taint shuffled(const step *s, uint32_t first, uint32_t l, const check_taint *taints) {
  check_taint choice = check_taint_union(taint_of(s, &s->operands[2], first + l),
                                         taint_of(s, &s->operands[3], first + l));
  if (choice.bits != 0) return check_taint_computed(choice, UINT64_MAX);
  int from =
      check_shuffle_source(s->instruction->modifiers->mode, l, (uint32_t)value_of(s, 1, first + l),
                           (uint32_t)value_of(s, 2, first + l));
  return taints[from >= 0 ? (uint32_t)from : l];
}

// A written vote can settle `any` or `all`.
static check_taint voted(const step *s, uint32_t first, uint32_t members,
                         const check_taint *taints) {
  ptx_mode mode = s->instruction->modifiers->mode;
  bool is_vote = s->instruction->opcode == PTX_OP_VOTE;
  check_taint all = {0};
  CHECK_EACH_BIT(l, members) {
    if (is_vote && taints[l].bits == 0 && (mode == PTX_MODE_ANY || mode == PTX_MODE_ALL) &&
        (value_of(s, 0, first + l) & 1) == (mode == PTX_MODE_ANY)) {
      return (check_taint){0};
    }
    uint64_t bits = is_vote && mode == PTX_MODE_BALLOT ? UINT64_C(1) << l : UINT64_MAX;
    all = check_taint_union(all, check_taint_computed(taints[l], bits));
  }
  return all;
}

static void follow_warp(const step *s, uint32_t first, uint32_t lanes) {
  check_taint taints[CHECK_LANES] = {0};
  check_taint results[CHECK_LANES];
  bool has_mask = (s->instruction->modifiers->flags & PTX_FLAG_SYNC) != 0;
  CHECK_EACH_BIT(l, lanes) { taints[l] = taint_of(s, &s->operands[1], first + l); }
  CHECK_EACH_BIT(l, lanes) {
    results[l] =
        s->instruction->opcode == PTX_OP_SHFL
            ? shuffled(s, first, l, taints)
            : voted(s, first, has_mask ? lanes & (uint32_t)value_of(s, 1, first + l) : lanes,
                    taints);
  }
  CHECK_EACH_BIT(l, lanes) {
    check_set_taint(s->where, s->operands, first + l, results[l]);
    spoil(s, s->instruction->pair, first + l, (check_taint){0});
  }
}

// In mma.m16n8, a row of A spoils that row of D, and a column of B that column. Other shapes are
// followed only from C, and from an A or B that is unwritten in every lane.
static void follow_matrix(const step *s, uint32_t first, uint32_t lanes) {
  bool is_known = s->instruction->opcode == PTX_OP_MMA && s->instruction->modifiers->shape.m == 16;
  check_taint rows[16] = {0};
  check_taint columns[8] = {0};
  check_taint whole[2] = {taint_of(s, &s->operands[1], first), taint_of(s, &s->operands[2], first)};
  CHECK_EACH_BIT(l, lanes) {
    for (uint32_t i = 0; is_known && i < check_element_count(&s->operands[1]); i++) {
      check_taint *row = &rows[l / 4 + i % 2 * 8];
      *row = check_taint_union(*row, taint_of(s, check_element(&s->operands[1], i), first + l));
    }
    check_taint b = taint_of(s, &s->operands[2], first + l);
    if (is_known) columns[l / 4] = check_taint_union(columns[l / 4], b);
    if (taint_of(s, &s->operands[1], first + l).bits == 0) whole[0].bits = 0;
    if (b.bits == 0) whole[1].bits = 0;
  }
  uint32_t count = (uint32_t)min_u64(check_element_count(s->operands), MOST_RESULTS);
  bool is_like_c = check_element_count(&s->operands[3]) == count;
  CHECK_EACH_BIT(l, lanes) {
    for (uint32_t i = 0; i < count; i++) {
      check_taint all = check_taint_union(whole[0], whole[1]);
      all = check_taint_union(all, rows[l / 4 + 2 * i / count * 8]);
      all = check_taint_union(all, columns[l % 4 * 2 + (count == 4 ? i % 2 : 0)]);
      if (is_like_c)
        all = check_taint_union(all, taint_of(s, check_element(&s->operands[3], i), first + l));
      spoil(s, check_element(s->operands, i), first + l, all);
    }
  }
}

static void follow_together(const step *s, const check_lanes *suspect, check_lanes *done) {
  bool multiplies = ptx_instruction_class(s->instruction) == PTX_CLASS_MATRIX;
  for (uint32_t w = 0; w < VM_EVENT_WARPS; w++) {
    if ((*suspect)[w] == 0) continue;
    (multiplies ? follow_matrix : follow_warp)(s, w * CHECK_LANES, s->where->lanes[w]);
    (*done)[w] = s->where->lanes[w];
  }
}

// What an instruction that is not followed may not do with an operand; or NULL.
static const char *misuse_of(const ptx_instruction *instruction, const ptx_operand *operand) {
  if (operand->written) return NULL;
  if (operand->kind == PTX_OPERAND_ADDRESS) {
    return ptx_instruction_class(instruction) != PTX_CLASS_CACHE ? "forms an address" : NULL;
  }
  if (instruction->opcode == PTX_OP_CALL && operand->kind == PTX_OPERAND_LIST) return NULL;
  switch (ptx_instruction_class(instruction)) {
  case PTX_CLASS_CONTROL:
  case PTX_CLASS_SYNC: return "decides a branch or a barrier";
  case PTX_CLASS_TEXTURE: return operand->kind == PTX_OPERAND_LIST ? "forms an address" : NULL;
  default: return NULL;
  }
}

// Sets in `done` the lanes whose results it has dealt with.
static void follow_suspects(const step *s, const check_lanes *suspect, check_lanes *done) {
  switch (s->instruction->opcode) {
  case PTX_OP_SHFL:
  case PTX_OP_VOTE:
  case PTX_OP_MATCH:
  case PTX_OP_REDUX:
  case PTX_OP_MMA:
  case PTX_OP_MMA_SP:
  case PTX_OP_WMMA_MMA: follow_together(s, suspect, done); return;
  default: break;
  }
  ptx_class kind = ptx_instruction_class(s->instruction);
  if (kind <= PTX_CLASS_CONVERT || kind == PTX_CLASS_VIDEO) {
    CHECK_EACH_LANE(lane, *suspect) { follow_lane(s, lane); }
    *done = *suspect;
    return;
  }
  for (unsigned k = 0; k < s->instruction->operand_count; k++) {
    const char *how = misuse_of(s->instruction, &s->operands[k]);
    if (how == NULL) continue;
    CHECK_EACH_LANE(lane, *suspect) {
      check_report_taint(s->where, lane, taint_of(s, &s->operands[k], lane), how);
    }
  }
}

// A guard on arithmetic is a select. On anything else it is a branch.
static void follow_guard(const step *s, const check_lanes *lanes, const check_taint *guards) {
  bool selects = ptx_instruction_class(s->instruction) <= PTX_CLASS_CONVERT;
  CHECK_EACH_LANE(lane, *lanes) {
    if (selects) spoil(s, s->operands, lane, guards[lane]);
    if (!selects) check_report_taint(s->where, lane, guards[lane], "decides a branch");
  }
}

static inline void clean(check_frame *frame, const ptx_operand *result, const check_lanes *lanes) {
  for (uint32_t i = 0; i < check_element_count(result); i++) {
    const ptx_operand *each = check_element(result, i);
    if (each->kind == PTX_OPERAND_REGISTER) frame->tainted[each->index] &= ~*lanes;
  }
}

static inline void follow_operands(const step *s, check_bundle *bundle) {
  const ptx_instruction *instruction = s->instruction;
  check_frame *frame = bundle->frame;
  check_lanes lanes = *(const check_lanes *)s->where->lanes;
  check_lanes suspect = {0};
  for (const ptx_operand *operand = s->operands; operand < s->operands + instruction->operand_count;
       operand++) {
    for (uint32_t i = 0; !operand->written && i < check_element_count(operand); i++) {
      const ptx_operand *each = check_element(operand, i);
      if (each->kind == PTX_OPERAND_REGISTER ||
          (each->kind == PTX_OPERAND_ADDRESS && each->base == PTX_OPERAND_REGISTER)) {
        suspect |= frame->tainted[each->index];
      }
    }
  }
  bundle->suspect = suspect & lanes;
  if (UNLIKELY(check_any_lane(&bundle->suspect))) {
    check_lanes done = {0};
    follow_suspects(s, &bundle->suspect, &done);
    lanes &= ~done;
  }
  if (instruction->operand_count > 0 &&
      (s->operands[0].written || instruction->opcode == PTX_OP_CALL)) {
    clean(frame, s->operands, &lanes);
  }
  if (instruction->pair != NULL) clean(frame, instruction->pair, &lanes);
  if (instruction->opcode == PTX_OP_CALL ||
      ((instruction->opcode == PTX_OP_LD || instruction->opcode == PTX_OP_ST) &&
       instruction->modifiers->space == PTX_SPACE_PARAM)) {
    check_follow_parameters(s->where);
  }
}

static COLD void follow_guarded(const step *s, check_bundle *bundle, const check_lanes *unsure) {
  const ptx_operand guard = {
      .kind = PTX_OPERAND_REGISTER, .type = PTX_TYPE_PRED, .index = s->instruction->guard};
  check_taint guards[CHECK_EVENT_LANES];
  CHECK_EACH_LANE(lane, *unsure) { guards[lane] = check_get_taint(s->where, &guard, lane); }
  follow_operands(s, bundle);
  follow_guard(s, unsure, guards);
}

void check_values_follow(const vm_site *where, const vm_follow_event *event) {
  check_bundle *bundle = check_bundle_of(where);
  const check_frame *frame = bundle->frame;
  if (bundle->has_called || frame == NULL || frame->depth != event->depth ||
      frame->function != where->function) {
    if ((frame = check_enter_frame(where, event)) == NULL) return;
  }
  const step s = {where, event, where->instruction, where->instruction->operands};
  if (s.instruction->guard != PTX_NO_REGISTER) {
    check_lanes unsure =
        frame->tainted[s.instruction->guard] & *(const check_lanes *)event->reached;
    if (check_any_lane(&unsure)) {
      follow_guarded(&s, bundle, &unsure);
      return;
    }
  }
  follow_operands(&s, bundle);
}
