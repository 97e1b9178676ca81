// Plans a reduction down the columns of long rows. Its blocks all run at once and keep in step, so
// that between them they read whole rows, as the memory likes. A specialised kernel needs no shared
// memory for that: each thread streams a word's worth of columns.
#include "runtime/kernels/box/draft.h"

enum {
  SHORTEST_ROW_BYTES = 1024,
  SHORTEST_COLUMN = 128,
  LINE_BYTES = 128,
  WORD_BYTES = 4,         // What a thread loads of the largest input, at the least.
  NARROWEST_BYTES = 256,  // Of a box, if its rows are whole lines.
  STREAMING_BLOCKS = 528, // Four on each of an H100's multiprocessors. More drift apart.
  FEWEST_BLOCKS = 440,    // That keep the memory busy.
  FEWEST_BRIEF_BLOCKS = 256,
  BRIEF_BYTES = 256 << 20, // For less work, a second kernel would cost more than fewer blocks do.
};

// What the start of each row is a multiple of.
static uint64_t row_bits(const layout *all, const operand *one) {
  uint64_t bits = one->phase;
  for (int axis = 1; axis < all->rank; axis++) bits |= (uint64_t)one->strides[axis];
  return bits;
}

// Whether one aligned load takes so many neighbouring elements of every input.
static bool can_go_abreast(const layout *all, int abreast) {
  for (const operand *one = all->operands; one < all->operands + all->count; one++) {
    if (one->role != OPERAND_INPUT) continue;
    const int bytes = one->size * (one->strides[0] ? abreast : 1);
    if ((one->strides[0] && one->strides[0] != one->size) || bytes > BOX_VECTOR_BYTES ||
        row_bits(all, one) % bytes != 0)
      return false;
  }
  return all->extents[0] % abreast == 0;
}

static int longest_reduced_axis(const box_draft *draft) {
  int longest = __builtin_ctz(draft->all.reduced);
  for (int axis = longest; axis < draft->all.rank; axis++)
    if (box_reduces(draft, axis) && draft->all.extents[axis] > draft->all.extents[longest])
      longest = axis;
  return longest;
}

// The narrowest box has the fewest cells, but the blocks must fill the device, and no more.
static int choose_width(const box_draft *draft, int abreast, uint64_t *boxes) {
  const layout *all = &draft->all;
  const operand *largest = &all->operands[draft->largest_input];
  const int narrowest = row_bits(all, largest) % LINE_BYTES ? SHORTEST_ROW_BYTES : NARROWEST_BYTES;
  uint64_t others = 1;
  for (int axis = 1; axis < all->rank; axis++)
    if (!box_reduces(draft, axis)) others *= (uint64_t)all->extents[axis];
  for (int width = narrowest / largest->size;; width *= 2) {
    *boxes = others * ceil_div(all->extents[0], width);
    const uint64_t blocks = *boxes * max_u64(STREAMING_BLOCKS / *boxes, 1);
    if ((blocks >= FEWEST_BLOCKS && blocks <= BOX_DEVICE_BLOCKS) || 2 * width > all->extents[0] ||
        width == BOX_THREADS * abreast)
      return width;
  }
}

// The last blocks of brief work would leave the memory idle, so its splits share their boxes evenly
// if they can.
static uint64_t count_splits(const layout *all, uint64_t boxes, uint64_t depth) {
  const uint64_t clustered = min_u64(BOX_CLUSTERED_BLOCKS / boxes, BOX_MOST_CLUSTER);
  if (layout_total_bytes(all) <= BRIEF_BYTES && 2 * clustered * boxes >= BOX_CLUSTERED_BLOCKS) {
    for (uint64_t even = clustered; even * boxes >= FEWEST_BRIEF_BLOCKS; even--)
      if (depth % even == 0) return even;
    return clustered;
  }
  const uint64_t splits = STREAMING_BLOCKS / boxes;
  return splits * boxes >= FEWEST_BLOCKS ? splits : BOX_DEVICE_BLOCKS / boxes;
}

bool box_choose_columns(box_draft *draft, int64_t budget, box_march *way) {
  const layout *all = &draft->all;
  const operand *largest = &all->operands[draft->largest_input];
  if (!all->reduced || box_reduces(draft, 0) || largest->role != OPERAND_INPUT ||
      largest->strides[0] == 0)
    return false;
  const int size = largest->size;
  const int abreast = (int)ceil_div(WORD_BYTES, size), down = longest_reduced_axis(draft);
  if (all->extents[0] * size < SHORTEST_ROW_BYTES || all->extents[down] < SHORTEST_COLUMN ||
      !can_go_abreast(all, abreast))
    return false;
  uint64_t boxes;
  const int width = choose_width(draft, abreast, &boxes);
  const int partners = BOX_THREADS * abreast / width;
  int64_t row_bytes = 0;
  for (const operand *one = all->operands; one < all->operands + all->count; one++)
    if (one->role == OPERAND_INPUT)
      row_bytes += (one->strides[0] ? width : 0) * one->size + BOX_ROW_PADDING;
  int rows = partners;
  while (2 * rows * row_bytes <= budget && 2 * rows <= all->extents[down]) rows *= 2;
  if (rows < 2 * partners) return false;

  *way = (box_march){.axis = down, .stride = partners};
  for (int axis = 0; axis < all->rank; axis++) {
    way->slab_axes[axis] = axis;
    draft->steps[axis] = draft->extents[axis] = axis == 0 ? width : axis == down ? rows : 1;
  }
  draft->size = box_sizes;
  draft->shape.abreast = abreast;
  draft->splits = count_splits(all, boxes, ceil_div(all->extents[down], rows));
  return true;
}

void box_stream_columns(box_draft *draft) {
  for (int i = 0; i < draft->all.count; i++) {
    const operand *one = &draft->all.operands[i];
    if (one->role != OPERAND_INPUT) continue;
    draft->stages[i] = (box_stage){.method = one->strides[0] ? BOX_STREAMED : BOX_DIRECT,
                                   .hint = layout_is_minor(&draft->all, i) ? BOX_KEEP_NEAR : 0};
  }
  draft->shared_bytes -= draft->shape.cells;
  draft->shape.cells = 0;
}
