// Numbers a plan's tiles, and fills in the kernel's arguments.
#include "runtime/kernels/permute/plan.h"

permute_radix permute_make_radix(int64_t radix) {
  unsigned shift = 0;
  while ((INT64_C(1) << shift) < radix) shift++;
  return (permute_radix){(unsigned)radix,
                         (unsigned)((((INT64_C(1) << shift) - radix) << 32) / radix + 1), shift};
}

// Appends a digit that takes `radix` steps of `tiles_per_step` tiles along an axis.
static void add_digit(permute_plan *plan, const permute_problem *problem, int axis, int64_t radix,
                      int64_t tiles_per_step) {
  if (radix <= 1) return;
  plan->digit_axis[plan->arguments.digit_count] = axis;
  permute_digit *digit = &plan->arguments.digit[plan->arguments.digit_count++];
  const int64_t steps = tiles_per_step * plan->tile.extent[axis];
  digit->source_step = steps * problem->axis[axis].stride[PERMUTE_SOURCE];
  digit->target_step = steps * problem->axis[axis].stride[PERMUTE_TARGET];
  const int cut = permute_tile_cut(&plan->tile, axis);
  if (cut >= 0) digit->cut_step[cut] = (unsigned)tiles_per_step;
  digit->base = permute_make_radix(radix);
  plan->arguments.index_count *= (unsigned)radix;
}

static int64_t tiles_along(const permute_plan *plan, const permute_problem *problem, int axis) {
  return permute_ceil_div(problem->axis[axis].extent, plan->tile.extent[axis]);
}

// How many tiles of an axis to take before turning to the other side. Only along a cut axis does
// the kernel notice a block past the end, so elsewhere the groups must come out even.
static int64_t group_size(const permute_plan *plan, const permute_problem *problem, int axis,
                          int64_t wanted) {
  const int64_t tiles = tiles_along(plan, problem, axis);
  if (wanted >= tiles) return tiles;
  if (permute_tile_cut(&plan->tile, axis) >= 0) return permute_ceil_div(tiles, tiles / wanted);
  for (int64_t size = wanted; size < 4 * wanted; size++)
    if (tiles % size == 0) return size;
  return 1;
}

static void add_digits(permute_plan *plan, const permute_problem *problem, permute_order order) {
  int axes[PERMUTE_MAX_AXES];
  int64_t grouped[PERMUTE_MAX_AXES];
  for (int axis = 0; axis < problem->rank; axis++) grouped[axis] = 1;

  permute_axis_order(problem, order.lead, axes);
  int64_t bytes = problem->element_bytes;
  for (int i = 0; i < problem->rank && bytes < order.lead_bytes; i++) {
    const int axis = axes[i];
    const int64_t wanted = permute_ceil_div(order.lead_bytes, bytes * plan->tile.extent[axis]);
    grouped[axis] = group_size(plan, problem, axis, wanted);
    add_digit(plan, problem, axis, grouped[axis], 1);
    if (grouped[axis] < tiles_along(plan, problem, axis)) break;
    bytes *= problem->axis[axis].extent;
  }

  permute_axis_order(problem, order.lead == PERMUTE_SOURCE ? PERMUTE_TARGET : PERMUTE_SOURCE, axes);
  for (int i = 0; i < problem->rank; i++) {
    const int axis = axes[i];
    const int64_t groups = permute_ceil_div(tiles_along(plan, problem, axis), grouped[axis]);
    add_digit(plan, problem, axis, groups, grouped[axis]);
  }
}

void permute_plan_order(permute_plan *plan, const permute_problem *problem, permute_order order) {
  permute_arguments *arguments = &plan->arguments;
  const permute_tile *tile = &plan->tile;
  *arguments =
      (permute_arguments){.element_bytes = (unsigned)problem->element_bytes, .index_count = 1};
  for (int i = 0; i < tile->walk[PERMUTE_SOURCE].axes; i++) {
    arguments->source_stride[i] =
        problem->axis[tile->walk[PERMUTE_SOURCE].axis[i]].stride[PERMUTE_SOURCE];
    arguments->target_stride[i] =
        problem->axis[tile->walk[PERMUTE_TARGET].axis[i]].stride[PERMUTE_TARGET];
  }
  for (int cut = 0; cut < tile->cut_count; cut++)
    arguments->cut_extent[cut] = problem->axis[tile->cut_axis[cut]].extent;
  permute_readable(problem, &arguments->low, &arguments->high);
  add_digits(plan, problem, order);
  plan->blocks = arguments->index_count;
}
