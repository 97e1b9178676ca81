// Chooses the box: it grows, by doubling, along whichever axis best lengthens the operands' rows.
#include <math.h>
#include <stdlib.h>

#include "base/macros.h"
#include "runtime/kernels/box/draft.h"

enum {
  MOST_ELEMENTS = 1 << 15, // With a halo, still under BOX_MOST_ELEMENTS.
  INPUT_ROW_COST = 64,     // What the ends of a row cost, as bytes.
  OUTPUT_ROW_COST = 96,
  LONGEST_SHORT_REDUCTION = 8,
  LINE_BYTES = 128,
  LONG_ROW_BYTES = 1024,
};

// A gap of less than a sector saves no traffic, so an input's row runs through it.
footprint box_footprint(const box_draft *draft, int number, const int *extents) {
  const layout *all = &draft->all;
  const operand *one = &all->operands[number];
  const bool has_gaps = one->role == OPERAND_INPUT || draft->shape.direct;
  footprint print = {.rows = 1};
  int64_t end = one->size;
  for (int i = number + 1; i < all->count; i++) {
    const operand *other = &all->operands[i];
    if (other->leader != number) continue;
    if (other->distance < print.first) print.first = other->distance;
    if (other->distance + other->size > end) end = other->distance + other->size;
  }
  print.span = end - print.first;
  for (int i = 0; i < all->rank; i++) {
    const int axis = draft->orders[number][i];
    const int64_t stride = one->strides[axis], steps = extents[axis] - 1;
    if (stride == 0) break;
    const bool adjoins =
        has_gaps ? llabs(stride) < print.span + BOX_SECTOR_BYTES : stride == print.span;
    if (print.run_axes == i && adjoins) {
      print.run_axes++;
      print.span += steps * llabs(stride);
      if (stride < 0) print.first += steps * stride;
    } else {
      print.rows *= extents[axis];
    }
  }
  return print;
}

// Over one axis so short that a thread takes it whole, and needs no cell.
static bool is_short_reduction(const layout *all) {
  return __builtin_popcount(all->reduced) == 1 &&
         all->extents[__builtin_ctz(all->reduced)] <= LONGEST_SHORT_REDUCTION;
}

typedef struct estimate {
  double cost; // Traffic for each element, with the rows' ends.
  int64_t shared_bytes, elements;
} estimate;

static estimate estimate_box(const box_draft *draft, const int *extents) {
  const double *weights = draft->weights;
  const layout *all = &draft->all;
  estimate result = {.elements = 1};
  int64_t cell_bytes = is_short_reduction(all) ? 0 : draft->cell_bytes;
  for (int axis = 0; axis < all->rank; axis++) {
    result.elements *= extents[axis];
    if (!box_reduces(draft, axis)) cell_bytes *= extents[axis];
  }
  for (int i = 0; i < all->count; i++) {
    if (weights[i] == 0 || (i == 0 && all->reduced)) continue;
    const footprint print = box_footprint(draft, i, extents);
    const int ends = all->operands[i].role == OPERAND_OUTPUT ? OUTPUT_ROW_COST : INPUT_ROW_COST;
    result.cost += weights[i] * (double)(print.rows * (print.span + ends));
    result.shared_bytes += print.rows * (print.span + BOX_ROW_PADDING);
  }
  result.cost = (result.cost + weights[0] * (double)cell_bytes) / (double)result.elements;
  result.shared_bytes += cell_bytes;
  return result;
}

// A part of a long row costs little if it is whole lines, so the box can be narrow, with few cells.
static double weigh_cells(const box_draft *draft) {
  const operand *one = &draft->all.operands[draft->largest_input];
  const int *order = draft->orders[draft->largest_input];
  uint64_t bits = one->phase;
  for (int i = 1; i < draft->all.rank; i++) bits |= (uint64_t)one->strides[order[i]];
  return bits % LINE_BYTES == 0 && draft->all.extents[order[0]] * one->size > LONG_ROW_BYTES ? 16
                                                                                             : 2;
}

// An operand that is broadcast comes from the L2 cache, and counts for less.
static void weigh_operands(box_draft *draft) {
  double *weights = draft->weights;
  const layout *all = &draft->all;
  for (int i = 0; i < all->count; i++) {
    const operand *one = &all->operands[i];
    const bool has_rows = one->role != OPERAND_INDEX && one->leader == i;
    weights[i] = !has_rows ? 0 : layout_is_minor(all, i) ? 0.25 : 1;
  }
  if (all->reduced) weights[0] = weigh_cells(draft);
}

// Makes the box larger along the best axis, by `eighths` of the largest power of two in its
// extent, which keeps that aligned. False if none has room. A whole axis is worth a little more.
static bool grow(box_draft *draft, int64_t budget, int eighths) {
  int *extents = draft->extents;
  double best_cost = INFINITY;
  int best_axis = -1, best_extent = 0;
  for (int axis = 0; axis < draft->all.rank; axis++) {
    const int old = extents[axis];
    const int64_t whole = draft->all.extents[axis],
                  wanted =
                      old + (int64_t)ceil_div((uint64_t)eighths << (31 - __builtin_clz(old)), 8);
    if (old >= whole) continue;
    extents[axis] =
        (int)(eighths == 8 && 2 * whole <= 3 * wanted ? whole : (int64_t)min_u64(wanted, whole));
    const estimate grown = estimate_box(draft, extents);
    const int64_t room = extents[axis] == whole ? budget + budget / 8 : budget;
    if (grown.shared_bytes <= room && grown.elements <= MOST_ELEMENTS && grown.cost < best_cost) {
      best_cost = grown.cost;
      best_axis = axis;
      best_extent = extents[axis];
    }
    extents[axis] = old;
  }
  if (best_axis >= 0) extents[best_axis] = best_extent;
  return best_axis >= 0;
}

// Cuts an axis into equal parts, so that the last box overlaps little, and keeps them aligned.
static int balance(int64_t whole, int extent) {
  if (extent >= whole) return extent;
  const int64_t bits = whole > 4 * extent ? extent : extent | whole;
  int unit = 1;
  while (unit < LINE_BYTES && bits % (2 * unit) == 0 && 8 * unit <= extent) unit *= 2;
  return (int)round_up(ceil_div(whole, ceil_div(whole, extent)), unit);
}

// A sector that two blocks write in parts costs more than computing its elements twice.
row_ends box_find_ends(const box_draft *draft, int number, const int *extents,
                       const footprint *print) {
  const layout *all = &draft->all;
  const operand *out = &all->operands[number];
  const int *order = draft->orders[number];
  int last = print->run_axes - 1;
  while (last >= 0 && extents[order[last]] == 1) last--;
  uint64_t bits = out->phase | (uint64_t)print->span;
  for (int i = last + 1; i < all->rank; i++) bits |= (uint64_t)out->strides[order[i]];
  const int lowest_bit = (int)(bits & -bits & (BOX_SECTOR_BYTES - 1));
  row_ends ends = {.ragged = lowest_bit != 0};
  if (!ends.ragged || all->exact || !operand_is_aligned(out) ||
      (all->count > 1 && all->operands[1].role == OPERAND_OUTPUT) ||
      print->span < 3 * BOX_SECTOR_BYTES || print->span >= LONG_ROW_BYTES)
    return ends;
  ends.axis = order[last];
  const int halo = (int)ceil_div(BOX_SECTOR_BYTES - lowest_bit, out->strides[ends.axis]);
  if (3 * halo <= extents[ends.axis] && extents[ends.axis] + halo < all->extents[ends.axis])
    ends.halo = halo;
  return ends;
}

static void add_halo(box_draft *draft) {
  const footprint print = box_footprint(draft, 0, draft->extents);
  const row_ends ends = box_find_ends(draft, 0, draft->extents, &print);
  draft->extents[ends.axis] += ends.halo;
  draft->shape.halo = ends.halo > 0;
}

void box_choose_extents(box_draft *draft, int64_t budget, int sizes) {
  const layout *all = &draft->all;
  const bool has_output_rows = !all->reduced && !draft->shape.direct;
  weigh_operands(draft);
  for (int axis = 0; axis < all->rank; axis++)
    draft->extents[axis] = box_reduces(draft, axis) && is_short_reduction(all)
                               ? (int)max_u64(all->extents[axis], 1)
                               : 1;
  for (int eighths = 8; eighths >= 2;)
    if (!grow(draft, budget, eighths)) eighths /= 2;
  for (int axis = 0; axis < all->rank; axis++)
    draft->extents[axis] = balance(all->extents[axis], draft->extents[axis]);
  draft->size = box_sizes;
  if (has_output_rows && sizes > 0) box_search_extents(draft, sizes);
  memcpy(draft->steps, draft->extents, sizeof draft->steps);
  if (has_output_rows) add_halo(draft);
}
