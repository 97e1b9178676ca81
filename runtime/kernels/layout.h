// Work as the planners see it: axes, and operands whose places are linear in the coordinates.
#ifndef RUNTIME_KERNELS_LAYOUT_H
#define RUNTIME_KERNELS_LAYOUT_H

#include <ptxvm/kernels.h>

#include "runtime/kernels/box/shape.h"

// Outputs, inputs, and an index for each axis and for the whole.
enum { LAYOUT_MOST_OPERANDS = PTXVM_MAX_MAP_OUTPUTS + PTXVM_MAX_MAP_INPUTS + PTXVM_MAX_AXES + 2 };

// The planners look at no more of an address than its remainder by this.
enum { LAYOUT_PERIOD = 128 };

typedef enum operand_role {
  OPERAND_OUTPUT,
  OPERAND_INPUT,
  OPERAND_INDEX, // No memory: its "address" is its value.
} operand_role;

typedef struct operand {
  operand_role role;
  uint16_t size;    // Of an element.
  uint16_t phase;   // The address of element [0, ..., 0], modulo LAYOUT_PERIOD.
  int32_t leader;   // The first input that interleaves with this one, as channels do; or itself.
  int32_t distance; // In bytes, from the leader.
  int64_t strides[BOX_AXES]; // In bytes.
} operand;

// It has no padding, and what is unused is zero, so its first layout_bytes serve as a key.
typedef struct layout {
  int32_t rank, count;
  uint32_t reduced; // A bit for each axis that a reduction runs over.
  bool exact;       // Only the elements themselves may be read, for the checker's sake.
  bool unused[3];
  int64_t extents[BOX_AXES];
  operand operands[LAYOUT_MOST_OPERANDS]; // The outputs come first.
} layout;

static inline size_t layout_bytes(const layout *all) {
  return offsetof(layout, operands) + all->count * sizeof(operand);
}

// Starts a layout with no operands.
void layout_start(layout *all, uint32_t rank, const uint64_t *shape);

// Adds an operand whose strides are zero.
operand *layout_add(layout *all, operand_role role, size_t size);

// Rewrites the work with the fewest axes, at least one, in the order of one operand's strides from
// the shortest. With `forwards`, that operand's backward axes are turned round, which moves the
// operands' `addresses`.
void layout_simplify(layout *all, int lead, bool forwards, uint64_t *addresses);

// Notes what the planners need of the addresses.
void layout_place(layout *all, const uint64_t *addresses);

// An operand's bytes lie from `*low` up to `*high`, counted from its element [0, ..., 0].
void layout_reach(const layout *all, int number, int64_t *low, int64_t *high);

// The bytes of an operand's distinct elements, and of all the operands'.
uint64_t layout_operand_bytes(const layout *all, int number);
uint64_t layout_total_bytes(const layout *all);

// Whether an operand is so small beside the rest that it stays in the L2 cache, as a broadcast row.
bool layout_is_minor(const layout *all, int number);

// The axes, a bit for each, along which an input repeats too seldom for the L2 cache to keep it, if
// the work goes through its axes in order.
unsigned layout_far_repeats(const layout *all);

// The number of the input with the most bytes, or 0 if there is none.
int layout_largest_input(const layout *all);

static inline bool operand_is_aligned(const operand *one) { return one->phase % one->size == 0; }

#endif
