// Simplifies a strided copy before it is planned.
#include "runtime/kernels/permute/problem.h"

#include <stdlib.h>
#include <string.h>

#include "base/watching.h"

static void remove_axis(permute_problem *problem, int index) {
  problem->rank--;
  for (int i = index; i < problem->rank; i++) problem->axis[i] = problem->axis[i + 1];
  problem->axis[problem->rank] = (permute_axis){0};
}

static void drop_single_steps(permute_problem *problem) {
  for (int i = problem->rank - 1; i >= 0; i--)
    if (problem->axis[i].extent == 1) remove_axis(problem, i);
}

static void turn_target_forwards(permute_problem *problem, uint64_t first[PERMUTE_SIDES]) {
  for (int i = 0; i < problem->rank; i++) {
    permute_axis *axis = &problem->axis[i];
    if (axis->stride[PERMUTE_TARGET] >= 0) continue;
    for (int side = 0; side < PERMUTE_SIDES; side++) {
      first[side] += (uint64_t)((axis->extent - 1) * axis->stride[side]);
      axis->stride[side] = -axis->stride[side];
    }
  }
}

// Makes an element's bytes an axis like any other, for widen_elements to take back what it can.
static void split_elements(permute_problem *problem) {
  if (problem->element_bytes > 1)
    problem->axis[problem->rank++] = (permute_axis){problem->element_bytes, {1, 1}};
  problem->element_bytes = 1;
}

static void sort_by_target(permute_problem *problem) {
  const permute_problem unsorted = *problem;
  int order[PERMUTE_MAX_AXES];
  permute_axis_order(&unsorted, PERMUTE_TARGET, order);
  for (int i = 0; i < problem->rank; i++) problem->axis[i] = unsorted.axis[order[i]];
}

static bool continues(const permute_axis *inner, const permute_axis *outer) {
  for (int side = 0; side < PERMUTE_SIDES; side++)
    if (outer->stride[side] != inner->stride[side] * inner->extent) return false;
  return true;
}

static void merge_axes(permute_problem *problem) {
  for (int i = problem->rank - 1; i > 0; i--) {
    if (!continues(&problem->axis[i - 1], &problem->axis[i])) continue;
    problem->axis[i - 1].extent *= problem->axis[i].extent;
    remove_axis(problem, i);
  }
}

static void widen_elements(permute_problem *problem, const uint64_t first[PERMUTE_SIDES]) {
  permute_axis *inner = &problem->axis[0];
  if (inner->stride[PERMUTE_SOURCE] != 1 || inner->stride[PERMUTE_TARGET] != 1) return;
  uint64_t bits = (uint64_t)inner->extent;
  for (int side = 0; side < PERMUTE_SIDES; side++) {
    bits |= first[side];
    for (int i = 1; i < problem->rank; i++) bits |= (uint64_t)problem->axis[i].stride[side];
  }
  const int width = permute_alignment_of(bits, PERMUTE_VECTOR_BYTES);
  problem->element_bytes = width;
  *inner = (permute_axis){inner->extent / width, {width, width}};
}

void permute_simplify(permute_problem *problem, uint64_t first[PERMUTE_SIDES]) {
  drop_single_steps(problem);
  turn_target_forwards(problem, first);
  split_elements(problem);
  sort_by_target(problem);
  merge_axes(problem);
  widen_elements(problem, first);
  drop_single_steps(problem);
  for (int side = 0; side < PERMUTE_SIDES; side++)
    problem->alignment[side] = permute_alignment_of(first[side], PERMUTE_MAX_ALIGNMENT);
}

int64_t permute_element_count(const permute_problem *problem) {
  int64_t count = 1;
  for (int i = 0; i < problem->rank; i++) count *= problem->axis[i].extent;
  return count;
}

// An axis that repeats the source goes last: it makes no run longer.
static int64_t sort_key(const permute_axis *axis, permute_side side) {
  return axis->stride[side] == 0 ? INT64_MAX : llabs(axis->stride[side]);
}

void permute_axis_order(const permute_problem *problem, permute_side side,
                        int order[PERMUTE_MAX_AXES]) {
  for (int i = 0; i < problem->rank; i++) {
    const int64_t key = sort_key(&problem->axis[i], side);
    int place = i;
    for (; place > 0 && sort_key(&problem->axis[order[place - 1]], side) > key; place--)
      order[place] = order[place - 1];
    order[place] = i;
  }
}

int permute_list_run(const permute_problem *problem, permute_side side, int order[PERMUTE_MAX_AXES],
                     int64_t *bytes) {
  permute_axis_order(problem, side, order);
  int64_t run = problem->element_bytes;
  int count = 0;
  while (count < problem->rank && problem->axis[order[count]].stride[side] == run)
    run *= problem->axis[order[count++]].extent;
  if (bytes) *bytes = run;
  return count;
}

bool permute_readable(const permute_problem *problem, long long *low, long long *high) {
  long long bytes = problem->element_bytes;
  *low = 0, *high = bytes;
  for (const permute_axis *axis = problem->axis; axis < problem->axis + problem->rank; axis++) {
    const int64_t stride = axis->stride[PERMUTE_SOURCE];
    *(stride < 0 ? low : high) += (axis->extent - 1) * stride;
    if (stride != 0) bytes *= axis->extent;
  }
  if (*high - *low == bytes || !environment_asks_to_check()) return true;
  *low = *high = 0;
  return false;
}
