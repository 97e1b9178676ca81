// A box's plan in the making, which the planner's steps fill in.
#ifndef RUNTIME_KERNELS_BOX_DRAFT_H
#define RUNTIME_KERNELS_BOX_DRAFT_H

#include "base/macros.h"
#include "runtime/kernels/layout.h"

typedef struct box_draft {
  layout all;
  int cell_bytes;
  int largest_input;                          // Or 0, if there is none.
  int orders[LAYOUT_MOST_OPERANDS][BOX_AXES]; // Each operand's axes, from its shortest stride.
  int extents[BOX_AXES];                      // Of the box.
  int steps[BOX_AXES];                        // From one box to the next: less, with a halo.
  box_shape shape;
  box_stage stages[LAYOUT_MOST_OPERANDS];
  int shared_bytes;
} box_draft;

// An operand's part of a box, as rows.
typedef struct footprint {
  int run_axes; // How many of its axes, in order, lie within a row.
  int64_t first, span;
  int64_t rows;
} footprint;

// The rows of an input, which take in its followers, or of an output.
footprint box_footprint(const box_draft *draft, int number, const int *extents);

// Chooses the extents and the steps, for about `budget` bytes of shared memory.
void box_choose_extents(box_draft *draft, int64_t budget);

typedef struct box_march {
  int axis, stride;
  int slab_axes[BOX_AXES]; // All the axes, in the order in which threads take them.
} box_march;

// Chooses how threads share the box, once it is laid out in shared memory.
box_march box_choose_march(const box_draft *draft);

// Whether a march with this stride along this axis is the whole of a reduction's output.
bool box_marches_alone(const box_draft *draft, int axis, int stride);

// Places each operand's rows in shared memory, and fills in the stages.
void box_lay_out(box_draft *draft);

// Changes a stage from a thread for each vector to one for several.
void box_share_rows(box_stage *stage);

// Numbers the boxes, in the shape and the grid. False if there are too many.
bool box_number(box_draft *draft, box_grid *grid);

static inline int64_t box_count_along(const box_draft *draft, int axis) {
  const int64_t whole = draft->all.extents[axis];
  return whole == 0 ? 0 : (int64_t)ceil_div(whole - draft->extents[axis], draft->steps[axis]) + 1;
}

static inline int box_overlap_along(const box_draft *draft, int axis) {
  return (int)((box_count_along(draft, axis) - 1) * draft->steps[axis] + draft->extents[axis] -
               draft->all.extents[axis]);
}

static inline bool box_reduces(const box_draft *draft, int axis) {
  return draft->all.reduced >> axis & 1;
}

static inline box_digit box_make_digit(int radix) {
  return (box_digit){radix, (int)(INT32_MAX / (unsigned)radix + 1)};
}

static inline void box_clear_digits(box_digits *digits) {
  digits->total = 1;
  digits->top = -1;
  for (int axis = 0; axis < BOX_AXES; axis++) digits->at[axis] = box_make_digit(1);
}

static inline void box_set_digit(box_digits *digits, int axis, int radix) {
  digits->at[axis] = box_make_digit(radix);
  digits->total *= radix;
  if (radix > 1 && axis > digits->top) digits->top = axis;
}

#endif
