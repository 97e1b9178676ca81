// A permute as the planner sees it: a strided copy with its axes merged as far as they go.
#ifndef RUNTIME_KERNELS_PERMUTE_PROBLEM_H
#define RUNTIME_KERNELS_PERMUTE_PROBLEM_H

#include <stdbool.h>
#include <stdint.h>

#include "runtime/kernels/permute/arguments.h"

typedef enum { PERMUTE_SOURCE, PERMUTE_TARGET, PERMUTE_SIDES } permute_side;

// The planner looks at no more of an address than this.
enum { PERMUTE_MAX_ALIGNMENT = 256 };

typedef struct {
  int64_t extent;
  int64_t stride[PERMUTE_SIDES]; // in bytes
} permute_axis;

// Has no padding, and its unused axes are zero, so its bytes serve as a key.
typedef struct {
  int32_t rank;
  int32_t element_bytes;
  int32_t alignment[PERMUTE_SIDES]; // of the first elements' addresses: powers of two
  permute_axis axis[PERMUTE_MAX_AXES];
} permute_problem;

// Rewrites a copy of at least one element as the same copy with the fewest axes and the widest
// aligned elements, its axes in the order of the target's strides, innermost first. An axis that
// runs backwards in the target is turned round, which moves the addresses in `first`.
void permute_simplify(permute_problem *problem, uint64_t first[PERMUTE_SIDES]);

int64_t permute_element_count(const permute_problem *problem);

static inline int64_t permute_total_bytes(const permute_problem *problem) {
  return permute_element_count(problem) * problem->element_bytes;
}

// Lists the axes from the shortest stride on one side to the longest.
void permute_axis_order(const permute_problem *problem, permute_side side,
                        int order[PERMUTE_MAX_AXES]);

// Lists them so too, and returns how many of the first follow each other with no gap. `bytes`, if
// not NULL, gets the length of that run.
int permute_list_run(const permute_problem *problem, permute_side side, int order[PERMUTE_MAX_AXES],
                     int64_t *bytes);

// Loads may take in any of the source's bytes from `*low` up to `*high`. False, with both 0, if
// they must keep to its elements, because it has gaps that the checker would see them read.
bool permute_readable(const permute_problem *problem, long long *low, long long *high);

// The largest power of two, up to `limit`, that divides `value`.
static inline int permute_alignment_of(uint64_t value, int limit) {
  value |= (uint64_t)limit;
  return (int)(value & (~value + 1));
}

static inline int64_t permute_ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

static inline int64_t permute_round_up(int64_t value, int64_t multiple) {
  return permute_ceil_div(value, multiple) * multiple;
}

#endif
