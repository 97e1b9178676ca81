// Lays each operand's rows out in shared memory.
#include <stdlib.h>

#include "runtime/kernels/box/draft.h"

enum { VECTOR = BOX_VECTOR_BYTES, SECTOR = BOX_SECTOR_BYTES, LINE = 128, LONG_ROW_BYTES = 2048 };

enum { MOST_PASSES = 12 };
enum { MOST_NEAR_BYTES = 128 << 10 }; // More would only push each other out of L1.
enum { ROW_COST = 50, DIGIT_COST = 8, VECTOR_COST = 8 }; // In instructions.

// What the start of each row of each box is a multiple of, up to `limit`.
static int row_alignment(const box_draft *draft, int number, const footprint *print, int limit) {
  const operand *one = &draft->all.operands[number];
  uint64_t bits = one->phase | (uint64_t)print->first | (uint64_t)limit;
  for (int i = 0; i < draft->all.rank; i++) {
    const int axis = draft->orders[number][i];
    const int steps = i >= print->run_axes ? 1
                      : box_count_along(draft, axis) > 1
                          ? draft->steps[axis] | box_overlap_along(draft, axis)
                          : 0;
    bits |= (uint64_t)(one->strides[axis] * (steps & -steps));
  }
  return (int)(bits & -bits);
}

// How many of eight neighbouring rows start in the same group of four banks as another.
static int count_clashes(int pitch) {
  unsigned taken = 0;
  for (int row = 0; row < 8; row++) taken |= 1U << (row * pitch / VECTOR % 8);
  return 8 - __builtin_popcount(taken);
}

// The least step that clears `bytes` of rows, keeps rows out of each other's vectors, is congruent
// to the global stride and spreads the rows over the banks.
static int choose_pitch(int bytes, int alignment, int64_t stride) {
  const int least = (int)round_up(bytes, alignment) + VECTOR - alignment;
  const int tightest = least + (int)((uint64_t)(stride - least) % VECTOR);
  int best = tightest;
  for (int pitch = best + VECTOR; bytes >= 2 * SECTOR && pitch <= tightest + 2 * VECTOR;
       pitch += VECTOR)
    if (count_clashes(pitch) + 1 < count_clashes(best)) best = pitch;
  return best;
}

// The bytes that follow each other in the whole of an operand, across gaps of less than `gap`.
static int64_t whole_run(const box_draft *draft, int number, int gap) {
  const operand *one = &draft->all.operands[number];
  int64_t run = one->size;
  for (int i = 0; i < draft->all.rank; i++) {
    const int axis = draft->orders[number][i];
    if (llabs(one->strides[axis]) >= run + gap) break;
    run += (draft->all.extents[axis] - 1) * llabs(one->strides[axis]);
  }
  return run;
}

static box_hint choose_hint(const box_draft *draft, int number, int alignment) {
  const int span = draft->stages[number].span;
  const int64_t run = whole_run(draft, number, 1);
  if (draft->all.operands[number].role == OPERAND_OUTPUT)
    return (alignment | run) % SECTOR && run < LONG_ROW_BYTES && !draft->all.exact ? BOX_FETCH_ENDS
                                                                                   : BOX_NO_HINT;
  if (layout_is_minor(&draft->all, number))
    return layout_operand_bytes(&draft->all, number) <= MOST_NEAR_BYTES ? BOX_KEEP_NEAR
                                                                        : BOX_NO_HINT;
  if (whole_run(draft, number, SECTOR) < 8 * LINE) return BOX_NO_HINT;
  return span >= 2 * LINE || (span >= LINE && alignment == VECTOR) ? BOX_FETCH_256 : BOX_FETCH_128;
}

// Rows are counted through the axes from the first, as the slab is.
static void count_rows(const box_draft *draft, unsigned axes, box_stage *stage) {
  stage->rows = (box_digits){.total = 1};
  for (int axis = 0; axis < draft->all.rank; axis++) {
    if (!(axes >> axis & 1) || draft->extents[axis] == 1) continue;
    stage->row_bits[stage->rows.count] = 1 << axis;
    stage->row_pitches[stage->rows.count] = stage->pitches[axis];
    box_add_digit(&stage->rows, draft->extents[axis]);
  }
}

static void lay_out_rows(box_draft *draft, int number) {
  const operand *one = &draft->all.operands[number];
  const footprint print = box_footprint(draft, number, draft->extents);
  const int grain = one->role == OPERAND_OUTPUT ? SECTOR : VECTOR;
  const int alignment = row_alignment(draft, number, &print, grain);
  const int lead = (int)round_up(-print.first, VECTOR);
  box_stage *stage = &draft->stages[number];
  *stage = (box_stage){.method = BOX_VECTORS,
                       .passes = 1,
                       .cut = -1,
                       .base = draft->shared_bytes + lead,
                       .mask = VECTOR - (operand_is_aligned(one) ? 1 : one->size),
                       .first = (int)print.first,
                       .span = (int)print.span};
  int bytes = stage->span;
  unsigned row_axes = 0;
  for (int i = 0; i < draft->all.rank; i++) {
    const int axis = draft->orders[number][i], extent = draft->extents[axis];
    if (extent == 1 || one->strides[axis] == 0) continue;
    if (i < print.run_axes) {
      stage->pitches[axis] = (int)one->strides[axis];
      if (box_count_along(draft, axis) > 1) stage->cut = axis; // Until the cuts are numbered.
      continue;
    }
    stage->pitches[axis] = choose_pitch(bytes, (int)min_u64(alignment, VECTOR), one->strides[axis]);
    bytes += (extent - 1) * stage->pitches[axis];
    row_axes |= 1U << axis;
  }
  count_rows(draft, row_axes, stage);
  const int reach = (int)round_up(stage->span + grain - alignment, grain);
  stage->lanes = box_make_digit(reach / VECTOR);
  if (one->role == OPERAND_OUTPUT && draft->shape.direct) {
    stage->method = BOX_DIRECT;
    stage->lanes = box_make_digit((int)ceil_div(stage->span - 1, BOX_PREFETCH_BYTES) + 1);
    return;
  }
  stage->hint = choose_hint(draft, number, alignment);
  draft->shared_bytes += (int)round_up(lead + stage->first + VECTOR - 1 + bytes, VECTOR);
}

// Keeps the elements' places, and so the order of the arithmetic, but moves them one by one.
static void move_bytewise(box_draft *draft, int number) {
  const operand *one = &draft->all.operands[number];
  box_stage *stage = &draft->stages[number];
  stage->method = BOX_BYTES;
  stage->first = stage->hint = 0;
  stage->span = one->size;
  stage->lanes = box_make_digit(1);
  stage->passes = 1;
  unsigned row_axes = 0;
  for (int axis = 0; axis < draft->all.rank; axis++)
    if (one->strides[axis] != 0) row_axes |= 1U << axis;
  count_rows(draft, row_axes, stage);
}

void box_lay_out(box_draft *draft) {
  const layout *all = &draft->all;
  draft->shared_bytes = 0;
  for (int i = 0; i < all->count; i++) {
    const operand *one = &all->operands[i];
    box_stage *stage = &draft->stages[i];
    const bool is_input = one->role == OPERAND_INPUT;
    *stage = (box_stage){0};
    if (!is_input && (one->role == OPERAND_INDEX || all->reduced)) continue;
    if (one->leader == i) {
      lay_out_rows(draft, i);
    } else {
      const box_stage *leader = &draft->stages[one->leader];
      *stage = (box_stage){.base = leader->base, .mask = leader->mask, .distance = one->distance};
      memcpy(stage->pitches, leader->pitches, sizeof stage->pitches);
    }
    if (!operand_is_aligned(one) || (all->exact && is_input)) move_bytewise(draft, i);
  }
}

// Finding a row costs a general kernel many instructions, so each thread takes several vectors. The
// memory likes longer pieces of a row, which wide elements have the instructions to spare for.
void box_share_rows(box_draft *draft, int number) {
  const operand *one = &draft->all.operands[number];
  box_stage *stage = &draft->stages[number];
  if (stage->method != BOX_VECTORS) return;
  const int vectors = stage->lanes.radix + (one->role == OPERAND_INPUT); // From a sector's start.
  const int fewest_lanes = one->size <= 2 ? LINE / VECTOR / 2 : LINE / VECTOR;
  const int row_cost = ROW_COST + DIGIT_COST * stage->rows.count;
  uint64_t best_cost = UINT64_MAX;
  for (int passes = 1; passes <= MOST_PASSES; passes++) {
    const int lanes = (int)round_up(ceil_div(vectors, passes), 2);
    if (passes > 1 && lanes < fewest_lanes) break;
    const uint64_t cost = ceil_div((uint64_t)stage->rows.total * lanes, draft->size->threads) *
                          (row_cost + passes * VECTOR_COST);
    if (cost >= best_cost) continue;
    best_cost = cost;
    stage->lanes = box_make_digit(lanes);
    stage->passes = passes;
  }
}
