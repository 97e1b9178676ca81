// Chooses how a block's threads share the box: the axis that they march along, and the order in
// which they take the rest. It counts instructions, and replays one warp against the banks.
#include <math.h>

#include "base/macros.h"
#include "runtime/kernels/box/draft.h"

enum { WARP = 32, BANKS = 32, BANK_BYTES = 4, BATCH = 4 };

// In the time of one instruction.
enum { PASS_COST = 3, SECTOR_COST = 6, START_COST = 16, CELL_COST = 40 };
enum { GENERAL_START_COST = 100, GENERAL_DIGIT_COST = 12 };

typedef struct march_search {
  const box_draft *draft;
  int elements, start_cost;
  int operands; // That lie in memory.
  box_march best;
  double best_cost;
} march_search;

// If the march `leads`, its axis comes first, and so do a reduction's others. Else those come last.
static void list_slab(box_march *way, const box_draft *draft, const int *order, bool leads) {
  int count = 0;
  if (leads) way->slab_axes[count++] = way->axis;
  for (int part = 0; part < 2; part++)
    for (int i = 0; i < draft->all.rank; i++)
      if (box_reduces(draft, order[i]) == (leads != part) && !(leads && order[i] == way->axis))
        way->slab_axes[count++] = order[i];
}

// The offsets of the first warp's lanes, which count like an odometer.
static int lane_offsets(const box_draft *draft, const box_march *way, const int64_t *strides,
                        int64_t offsets[WARP]) {
  int lanes = 1;
  offsets[0] = 0;
  for (int i = 0; i < draft->all.rank && lanes < WARP; i++) {
    const int axis = way->slab_axes[i], period = lanes;
    const int radix = axis == way->axis ? way->stride : draft->extents[axis];
    for (; lanes < WARP && lanes < period * radix; lanes++)
      offsets[lanes] = offsets[lanes - period] + strides[axis];
  }
  return lanes;
}

// The passes that shared memory needs for one access of a warp.
static int count_passes(const box_draft *draft, const box_march *way, const box_stage *stage,
                        int size) {
  int64_t pitches[BOX_AXES], offsets[WARP], words[BANKS];
  for (int axis = 0; axis < BOX_AXES; axis++) pitches[axis] = stage->pitches[axis];
  const int shift = __builtin_ctz((unsigned)max_u64(size, BANK_BYTES));
  const int banks = BANKS * BANK_BYTES >> shift;
  const int lanes = (int)min_u64(lane_offsets(draft, way, pitches, offsets), banks);
  uint8_t loads[BANKS] = {0};
  int passes = 1;
  for (int lane = 0; lane < lanes; lane++) {
    const int64_t word = offsets[lane] >> shift, bank = word & (banks - 1);
    if (loads[bank] && words[bank] == word) continue;
    words[bank] = word;
    if (++loads[bank] > passes) passes++;
  }
  return passes * (WARP / banks);
}

static int count_sectors(const box_draft *draft, const box_march *way, const operand *out) {
  int64_t offsets[WARP];
  const int lanes = lane_offsets(draft, way, out->strides, offsets);
  int sectors = 1;
  for (int lane = 1; lane < lanes; lane++)
    sectors += offsets[lane] / BOX_SECTOR_BYTES != offsets[lane - 1] / BOX_SECTOR_BYTES;
  return sectors;
}

static bool is_in_memory(const box_draft *draft, int number) {
  const operand_role role = draft->all.operands[number].role;
  return role == OPERAND_INPUT || (role == OPERAND_OUTPUT && !draft->all.reduced);
}

static int access_cost(const box_draft *draft, const box_march *way) {
  int cost = 0;
  for (int i = 0; i < draft->all.count; i++) {
    const operand *one = &draft->all.operands[i];
    if (!is_in_memory(draft, i)) continue;
    cost += one->role == OPERAND_OUTPUT && draft->shape.direct
                ? SECTOR_COST * count_sectors(draft, way, one)
                : PASS_COST * count_passes(draft, way, &draft->stages[i], one->size);
  }
  return cost;
}

bool box_marches_alone(const box_draft *draft, int axis, int stride) {
  return draft->all.reduced == 1U << axis && stride == 1 && box_count_along(draft, axis) == 1;
}

// Tries the ways to order a slab. Those that could not win even with no conflict are not replayed.
static void try_stride(march_search *search, int axis, int stride, const int *const orders[2]) {
  const box_draft *draft = search->draft;
  const int extent = draft->extents[axis], places = search->elements / extent * stride;
  const int steps = (int)ceil_div(extent, stride);
  // Idle warps leave their slots to other blocks, but their own block lasts longer.
  const double warps = 0.7 * (double)ceil_div(places, WARP) +
                       0.3 * (double)round_up(places, draft->size->threads) / WARP;
  const int start = search->start_cost +
                    (draft->all.reduced && !box_marches_alone(draft, axis, stride) ? CELL_COST : 0);
  const double fixed = start + steps * (2 + 2 * search->operands) + steps % BATCH * 3;
  for (int i = 0; i < 4; i++) {
    if (warps * (fixed + steps * PASS_COST * search->operands) >= 0.98 * search->best_cost) return;
    if (i >= 2 && orders[1] == orders[0]) return;
    box_march way = {.axis = axis, .stride = stride};
    list_slab(&way, draft, orders[i / 2], i % 2);
    const double cost = warps * (fixed + steps * access_cost(draft, &way));
    if (cost >= search->best_cost) continue;
    search->best_cost = cost;
    search->best = way;
  }
}

box_march box_choose_march(const box_draft *draft) {
  const layout *all = &draft->all;
  march_search search = {.draft = draft, .elements = 1, .best_cost = INFINITY};
  const int *orders[2] = {draft->orders[all->reduced ? draft->largest_input : 0],
                          draft->orders[draft->largest_input]};
  for (int i = 0; i < all->count; i++) search.operands += is_in_memory(draft, i);
  int digits = 0;
  for (int axis = 0; axis < all->rank; axis++) {
    search.elements *= draft->extents[axis];
    digits += draft->extents[axis] > 1;
  }
  search.start_cost = draft->is_general
                          ? GENERAL_START_COST + digits * (GENERAL_DIGIT_COST + 2 * search.operands)
                          : START_COST + (all->rank + 1) * (3 + search.operands);
  for (int axis = 0; axis < all->rank; axis++) {
    if (all->reduced && !box_reduces(draft, axis)) continue;
    const int extent = draft->extents[axis];
    if (extent == 1 && !all->reduced && search.elements > 1) continue;
    const int filling =
        draft->size->threads / (search.elements / extent); // One place for each thread.
    if (filling > 1) try_stride(&search, axis, (int)min_u64(filling, extent), orders);
    for (int stride = 1; stride <= extent && stride <= draft->size->threads; stride *= 2)
      if (stride != filling || stride == 1) try_stride(&search, axis, stride, orders);
  }
  return search.best;
}
