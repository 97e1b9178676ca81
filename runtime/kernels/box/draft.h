// A box's plan in the making, which the planner's steps fill in.
#ifndef RUNTIME_KERNELS_BOX_DRAFT_H
#define RUNTIME_KERNELS_BOX_DRAFT_H

#include "base/macros.h"
#include "runtime/kernels/layout.h"

enum {
  BOX_ROW_PADDING = 24,      // About what a row wastes in shared memory.
  BOX_MOST_ELEMENTS = 46000, // Few enough for box_digit.
  BOX_SIZES = 3,
  BOX_DEVICE_BLOCKS = 660,    // As many as an H100 holds at once, ...
  BOX_CLUSTERED_BLOCKS = 400, // ... and in clusters, which pack less well.
};

// A block's share of an H100's multiprocessor.
typedef struct box_size {
  int blocks, threads, shared_bytes;
} box_size;

extern const box_size box_sizes[BOX_SIZES];

typedef struct box_draft {
  layout all;
  int cell_bytes;
  bool is_general;      // For a general kernel alone. A reduction's two kernels have one plan.
  int largest_input;    // Or 0, if there is none.
  unsigned far_repeats; // A map's layout_far_repeats.
  int orders[LAYOUT_MOST_OPERANDS][BOX_AXES]; // Each operand's axes, from its shortest stride.
  // Of each operand's traffic, or 0 if it has no rows. A reduction's first is for its cells.
  double weights[LAYOUT_MOST_OPERANDS];
  const box_size *size;
  double room;           // The part of a size's shared memory that this try may plan for.
  int extents[BOX_AXES]; // Of the box.
  int steps[BOX_AXES];   // From one box to the next: less, with a halo.
  box_shape shape;
  box_stage stages[LAYOUT_MOST_OPERANDS];
  int shared_bytes;
  uint64_t splits; // That a reduction wants, or 0 for the usual number.
} box_draft;

// An operand's part of a box, as rows.
typedef struct footprint {
  int run_axes; // How many of its axes, in order, lie within a row.
  int64_t first, span;
  int64_t rows;
} footprint;

// The rows of an input, which take in its followers, or of an output.
footprint box_footprint(const box_draft *draft, int number, const int *extents);

// How the ends of an output's rows meet its sectors.
typedef struct row_ends {
  bool ragged; // They may lie inside one.
  int axis;    // The outermost of a row.
  int halo;    // The further steps along it that would complete a row's last sector, or 0.
} row_ends;

row_ends box_find_ends(const box_draft *draft, int number, const int *extents,
                       const footprint *print);

// Chooses the size, the extents and the steps, for about `budget` bytes of shared memory. The
// second is its last step for a map: it looks for a better box in the first so many of box_sizes.
void box_choose_extents(box_draft *draft, int64_t budget, int sizes);
void box_search_extents(box_draft *draft, int sizes);

typedef struct box_march {
  int axis, stride;
  int slab_axes[BOX_AXES]; // All the axes, in the order in which threads take them.
} box_march;

// Chooses how threads share the box, once it is laid out in shared memory.
box_march box_choose_march(const box_draft *draft);

// Chooses both the box and the march of a reduction down long rows' columns. False for other work.
bool box_choose_columns(box_draft *draft, int64_t budget, box_march *way);

// Takes such a plan's inputs out of shared memory. The order of the arithmetic stays.
void box_stream_columns(box_draft *draft);

// Whether a march with this stride along this axis is the whole of a reduction's output.
bool box_marches_alone(const box_draft *draft, int axis, int stride);

// Places each operand's rows in shared memory, and fills in the stages.
void box_lay_out(box_draft *draft);

// Changes a stage from a thread for each vector to one for several.
void box_share_rows(box_draft *draft, int number);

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

static inline void box_add_digit(box_digits *digits, int radix) {
  digits->at[digits->count++] = box_make_digit(radix);
  digits->total *= radix;
}

#endif
