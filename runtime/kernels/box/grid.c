// Numbers the boxes, and shares a reduction's among blocks.
#include "runtime/kernels/box/draft.h"

enum {
  NEAR_BOXES = 256, // The L2 cache still holds the lines of so many boxes ago.
  MOST_SPLIT_BLOCKS = 8192,
  BYTES_PER_PARTIAL_BYTE = 256,
};

// The axis along which an operand's rows go on in the next box, or -1.
static int row_cut(const box_draft *draft, int number) {
  for (int i = 0; i < draft->all.rank; i++) {
    const int axis = draft->orders[number][i];
    if (box_count_along(draft, axis) > 1)
      return draft->all.operands[number].strides[axis] ? axis : -1;
  }
  return -1;
}

static void add_cut(box_draft *draft, int axis, unsigned *taken) {
  if (axis < 0 || *taken >> axis & 1 || box_count_along(draft, axis) <= 1) return;
  *taken |= 1U << axis;
  draft->shape.cut_axes[draft->shape.cuts++] = axis;
}

// If neighbours along the last of these cuts would be too far apart, the long ones go last.
static void keep_near(const box_draft *draft, int *axes, int count) {
  double distance = 1;
  for (int i = 0; i + 1 < count; i++) distance *= (double)box_count_along(draft, axes[i]);
  for (int i = 1; i < count && distance > NEAR_BOXES; i++) {
    const int axis = axes[i];
    int at = i;
    for (; at > 0 && box_count_along(draft, axes[at - 1]) > box_count_along(draft, axis); at--)
      axes[at] = axes[at - 1];
    axes[at] = axis;
  }
}

// Blocks go first along the axes where a large input repeats, and those that cut the operands'
// rows. Neighbours there share lines, which the L2 cache keeps only briefly.
static void list_cuts(box_draft *draft, bool reduced) {
  const layout *all = &draft->all;
  box_shape *shape = &draft->shape;
  unsigned taken = reduced ? ~all->reduced : all->reduced;
  const int first = shape->cuts;
  for (int axis = 0; axis < all->rank; axis++)
    if (draft->far_repeats >> axis & 1) add_cut(draft, axis, &taken);
  for (int i = all->reduced ? 1 : 0; i < all->count; i++)
    if (!layout_is_minor(all, i)) add_cut(draft, row_cut(draft, i), &taken);
  keep_near(draft, shape->cut_axes + first, shape->cuts - first);
  for (int i = 0; i < all->rank; i++)
    add_cut(draft, draft->orders[all->reduced ? draft->largest_input : 0][i], &taken);
}

// More blocks fill the device and even out its last moments, but each writes its partial results.
static uint64_t choose_splits(const box_draft *draft, uint64_t kept, uint64_t reduced) {
  const uint64_t partial_bytes = kept * draft->shape.outputs.total * draft->cell_bytes;
  const uint64_t cheap = layout_total_bytes(&draft->all) / (BYTES_PER_PARTIAL_BYTE * partial_bytes);
  const uint64_t usual =
      kept == 1 ? BOX_DEVICE_BLOCKS
                : max_u64(min_u64(cheap, MOST_SPLIT_BLOCKS / kept), BOX_DEVICE_BLOCKS / kept);
  const uint64_t wanted = draft->splits ? draft->splits : usual;
  return wanted <= 1 ? 1 : ceil_div(reduced, ceil_div(reduced, wanted));
}

// In the second kernel a thread joins a few cells, and a warp reads whole sectors of them. It joins
// as many as a cluster has by itself, and so in the same order.
static unsigned choose_lanes(const box_grid *grid, uint64_t outputs) {
  unsigned lanes = grid->splits <= BOX_MOST_CLUSTER ? BOX_JOINING_THREADS : 1;
  while (lanes < outputs && lanes < BOX_JOINING_THREADS &&
         lanes * grid->splits < 4 * BOX_JOINING_THREADS)
    lanes *= 2;
  return lanes;
}

static box_cut describe_cut(uint64_t boxes) {
  unsigned shift = 0;
  while (UINT64_C(1) << shift < boxes) shift++;
  const uint64_t magic = (((UINT64_C(1) << shift) - boxes) << 32) / boxes + 1;
  return (box_cut){(unsigned)boxes, (unsigned)magic, shift};
}

bool box_number(box_draft *draft, box_grid *grid) {
  box_shape *shape = &draft->shape;
  list_cuts(draft, false);
  shape->kept_cuts = shape->cuts;
  list_cuts(draft, true);
  *grid = (box_grid){.kept_boxes = 1, .reduced_boxes = 1, .splits = 1};
  int cut_of[BOX_AXES] = {0};
  for (int cut = 0; cut < shape->cuts; cut++) {
    const int axis = shape->cut_axes[cut];
    const uint64_t boxes = (uint64_t)box_count_along(draft, axis);
    unsigned *count = cut < shape->kept_cuts ? &grid->kept_boxes : &grid->reduced_boxes;
    if (boxes > INT32_MAX / *count) return false;
    *count *= (unsigned)boxes;
    grid->overlaps[axis] = box_overlap_along(draft, axis);
    grid->cuts[cut] = describe_cut(boxes);
    shape->steps[cut] = draft->steps[axis];
    cut_of[axis] = cut;
  }
  for (box_stage *stage = draft->stages; stage < draft->stages + draft->all.count; stage++)
    if (stage->method == BOX_VECTORS && stage->cut >= 0) stage->cut = cut_of[stage->cut];
  for (int axis = 0; axis < draft->all.rank; axis++)
    if (draft->all.extents[axis] == 0) grid->reduced_boxes = 0;
  if (grid->reduced_boxes <= 1) return true;
  grid->splits = (unsigned)choose_splits(draft, grid->kept_boxes, grid->reduced_boxes);
  grid->lanes = choose_lanes(grid, (uint64_t)grid->kept_boxes * shape->outputs.total);
  return true;
}
