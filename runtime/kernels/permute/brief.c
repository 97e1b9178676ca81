// Plans the two general kernels for arrays that take little longer than a launch.
#include "runtime/kernels/permute/plan.h"

enum {
  MOST_BYTES = 24 << 20,    // Both sides fit L2, where a sector that is written in parts is cheap.
  MOST_IN_PLANES = 1 << 22, // Elements that planes move sooner than tables do, ...
  MOST_SCATTERED = 512 << 10, // ... and that a thread each does.
  MOST_SCATTERED_BYTES = 1280 << 10,
  FEWEST_PLANE_BYTES = 64 << 10,
};

bool permute_plan_elements(permute_plan *plan, const permute_problem *problem) {
  if (permute_element_count(problem) > MOST_SCATTERED ||
      permute_total_bytes(problem) > MOST_SCATTERED_BYTES)
    return false;
  *plan = (permute_plan){.threads = 256};
  for (int axis = 0; axis < problem->rank; axis++) plan->tile.extent[axis] = 1;
  permute_plan_order(plan, problem, (permute_order){PERMUTE_SOURCE, 0});
  plan->blocks = (uint32_t)permute_ceil_div(plan->arguments.index_count, plan->threads);
  return true;
}

// Whether bytes lie in rows of whole words on both sides.
static bool is_in_words(const permute_problem *problem, int across) {
  int64_t bits = problem->alignment[PERMUTE_SOURCE] | problem->alignment[PERMUTE_TARGET] |
                 problem->axis[across].extent | problem->axis[0].extent;
  for (int axis = 0; axis < problem->rank; axis++) {
    if (axis != across) bits |= problem->axis[axis].stride[PERMUTE_SOURCE];
    if (axis != 0) bits |= problem->axis[axis].stride[PERMUTE_TARGET];
  }
  return problem->element_bytes == 1 && bits % 4 == 0;
}

bool permute_plan_planes(permute_plan *plan, const permute_problem *problem) {
  int order[PERMUTE_MAX_AXES] = {0};
  permute_axis_order(problem, PERMUTE_SOURCE, order);
  const int across = order[0], size = problem->element_bytes;
  if (across == 0 || permute_total_bytes(problem) > MOST_BYTES ||
      permute_total_bytes(problem) < FEWEST_PLANE_BYTES ||
      problem->axis[across].stride[PERMUTE_SOURCE] != size ||
      problem->axis[0].stride[PERMUTE_TARGET] != size)
    return false;
  const bool in_words = is_in_words(problem, across);
  if (!in_words && permute_element_count(problem) > MOST_IN_PLANES) return false;
  const int columns = PERMUTE_PLANE_SIDE << in_words, rows = PERMUTE_PLANE_ROWS(size) << in_words;
  *plan = (permute_plan){
      .threads = PERMUTE_PLANE_THREADS,
      .tile = {.cut_count = PERMUTE_MAX_CUTS,
               .cut_axis = {across, 0},
               .walk = {{.axes = 2, .axis = {across, 0}}, {.axes = 2, .axis = {0, across}}},
               .shared_bytes = rows * (columns * size + (size + 3) / 4 * 4)}};
  for (int axis = 0; axis < problem->rank; axis++)
    plan->tile.extent[axis] = axis == across ? columns : axis == 0 ? rows : 1;
  permute_plan_order(plan, problem, (permute_order){PERMUTE_SOURCE, 0});
  permute_arguments *arguments = &plan->arguments;
  for (unsigned i = 0; i < arguments->digit_count; i++) {
    arguments->digit[i].cut_step[0] *= columns;
    arguments->digit[i].cut_step[1] *= rows;
  }
  if (in_words) arguments->element_bytes = PERMUTE_BYTES_IN_WORDS;
  // A tile's empty places cost instructions too, of which narrow elements have few to spare.
  const double least_fill = in_words || size >= 4 ? 0.25 : size == 2 ? 0.5 : 0.7;
  return (double)permute_element_count(problem) >= least_fill * plan->blocks * rows * columns;
}
