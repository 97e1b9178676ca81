// A model of the tiled kernel's time: a weighted sum of the things that slow it down.
//
// The weights are a non-negative least-squares fit to timings of many tiles and orders, for random
// permutes on an H100 and an H200, which bench/arrays/fit_weights.py repeats. They only rank plans:
// any plan gives the right result.
#include "runtime/kernels/permute/cost.h"

#include <math.h>

enum {
  LINE_BYTES = 256,
  PAGE_BYTES = 2 << 20,
  SHARED_RESERVE = 1024,    // the driver's, in each block
  NEAR_WINDOW = 12 << 20,   // bytes of tiles whose lines L2 surely still holds
  FAR_WINDOW = 32 << 20,    // and whose lines and address translations it may
  ENOUGH_IN_FLIGHT = 49152, // bytes on a multiprocessor that hide the memory's latency
  ENOUGH_TILES = 3,         // for each multiprocessor, in a launch-bound array
  ISSUE_BUDGET = 22,        // instructions that can be issued for each byte at a copy's speed
};

static const double block_weights[BLOCK_TERMS] = {
    [SOURCE_RUNS] = 1.83,      [RAGGED_SOURCE_RUNS] = 4.07,  [RAGGED_TARGET_RUNS] = 4.86,
    [SHARED_SECTORS] = 23.7,   [SLOW_SHARED_SECTORS] = 1.49, [HALO_BYTES] = 0.0664,
    [ISSUE_PRESSURE] = 0.0967, [ISSUE_PER_THREAD] = 0.00379, [ISSUE_PER_BLOCK] = 0.055,
    [STARVATION] = 0.0691,     [RESIDENT_KIB] = 0.000176,    [FEW_TILES] = 0.3,
};

// A launch-bound array stays in L2, where lines and rows of memory count for less. Not fitted.
static const double launch_bound_weights[BLOCK_TERMS] = {
    [SOURCE_RUNS] = 4,   [RAGGED_SOURCE_RUNS] = 3, [RAGGED_TARGET_RUNS] = 3, [SHARED_SECTORS] = 10,
    [HALO_BYTES] = 0.15, [ISSUE_PRESSURE] = 0.1,   [FEW_TILES] = 0.2,
};

static const double order_weights[ORDER_TERMS] = {
    [NEAR_SOURCE_RUNS] = 14.9,    [NEAR_TARGET_RUNS] = 15.1,    [NEAR_TARGET_PAGES] = 0.00668,
    [FAR_SOURCE_PAGES] = 0.00878, [FAR_TARGET_PAGES] = 0.00755, [FAR_SOURCE_RUNS] = 45.7,
    [FAR_TARGET_SCATTER] = 0.572, [FAR_SHARED_SECTORS] = 56.6,  [FAR_HALO_BYTES] = 0.302,
};

double permute_weighted_sum(const double *terms, const double *weights, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += terms[i] * weights[i];
  return sum;
}

int permute_shared_limit(const permute_device *device, int blocks) {
  const int share = device->shared_per_multiprocessor / blocks - SHARED_RESERVE;
  return share < device->shared_per_block ? share : device->shared_per_block;
}

int permute_blocks_that_fit(int threads, int shared_bytes, const permute_device *device) {
  const int by_threads = device->threads_per_multiprocessor / threads;
  const int by_shared = device->shared_per_multiprocessor / (shared_bytes + SHARED_RESERVE);
  const int blocks = by_threads < by_shared ? by_threads : by_shared;
  return blocks > 1 ? blocks : 1;
}

int permute_resident_blocks(const permute_plan *plan, const permute_device *device) {
  return permute_blocks_that_fit(plan->threads, plan->tile.shared_bytes, device);
}

static double mean_tile_bytes(const permute_tile *tile, const permute_problem *problem) {
  return (double)permute_total_bytes(problem) / (double)permute_tile_count(tile, problem);
}

// The steps along each axis that the first tiles cover, up to `bytes` of them or one at least.
typedef struct {
  double steps[PERMUTE_MAX_AXES];
} window;

static window first_tiles(const permute_plan *plan, const permute_problem *problem, double bytes) {
  window box = {{0}};
  for (int axis = 0; axis < problem->rank; axis++) {
    const int64_t extent = problem->axis[axis].extent;
    box.steps[axis] = (double)extent / (double)permute_ceil_div(extent, plan->tile.extent[axis]);
  }
  double tiles = bytes / mean_tile_bytes(&plan->tile, problem);
  for (unsigned i = 0; i < plan->arguments.digit_count && tiles > 1; i++) {
    const double taken = fmin(plan->arguments.digit[i].base.radix, tiles);
    box.steps[plan->digit_axis[i]] *= taken;
    tiles /= taken;
  }
  return box;
}

typedef struct {
  double run_bytes;
  double pages;
} footprint;

// Gaps of less than a sector save no traffic, so here they do not end a run.
static footprint footprint_of(const window *box, const permute_problem *problem,
                              permute_side side) {
  int order[PERMUTE_MAX_AXES];
  permute_axis_order(problem, side, order);
  footprint print = {problem->element_bytes, 1};
  double span = problem->element_bytes;
  bool contiguous = true;
  for (int i = 0; i < problem->rank; i++) {
    const permute_axis *axis = &problem->axis[order[i]];
    const double steps = fmin(box->steps[order[i]], (double)axis->extent);
    const double stride = fabs((double)axis->stride[side]);
    contiguous = contiguous && stride < span + PERMUTE_SECTOR_BYTES;
    if (contiguous) print.run_bytes *= steps;
    contiguous = contiguous && steps > (double)axis->extent - 0.5;
    span += (steps - 1) * stride;
    print.pages = fmin(print.pages * steps, 1 + span / PAGE_BYTES);
  }
  return print;
}

// The chance that a run starts off a boundary of `unit` bytes.
static double raggedness(const permute_tile *tile, permute_side side, int unit) {
  return fmax(0, 1 - (double)tile->walk[side].alignment / unit);
}

static double halo_bytes(const permute_tile *tile) {
  const permute_walk *source = &tile->walk[PERMUTE_SOURCE], *target = &tile->walk[PERMUTE_TARGET];
  return (double)source->rows * source->run_bytes / ((double)target->rows * target->run_bytes) - 1;
}

// The share of the target's runs with an end that no halo mends.
static double loose_share(const permute_tile *tile, const permute_problem *problem) {
  const int axis = tile->halo_axis;
  if (axis < 0) return raggedness(tile, PERMUTE_TARGET, PERMUTE_SECTOR_BYTES);
  return 1 / (double)permute_ceil_div(problem->axis[axis].extent, tile->extent[axis]);
}

// Counted from the kernel's machine code.
static double block_instructions(const permute_plan *plan, const permute_problem *problem) {
  const permute_walk *source = &plan->tile.walk[PERMUTE_SOURCE];
  const permute_walk *target = &plan->tile.walk[PERMUTE_TARGET];
  const double per_vector = (double)PERMUTE_VECTOR_BYTES / problem->element_bytes;
  const double load = 12 + 4 * (source->axes - source->run_axes);
  const double gather = target->grain ? per_vector * (1.7 + 3 * (target->run_axes - 1)) : 0;
  const double store = 25 + 4 * (target->axes - target->run_axes) + gather;
  const double loose =
      2.0 * target->grain / problem->element_bytes * loose_share(&plan->tile, problem);
  return source->rows * fmax(source->vectors, 1) * load +
         target->rows * (fmax(target->vectors, 1) * store + loose * 35) +
         plan->threads * (60.0 + 12 * problem->rank);
}

void permute_block_terms(const permute_plan *plan, const permute_problem *problem,
                         const permute_device *device, double terms[BLOCK_TERMS]) {
  const permute_tile *tile = &plan->tile;
  const window box = first_tiles(plan, problem, 0);
  const double bytes = mean_tile_bytes(tile, problem);
  const double blocks = permute_resident_blocks(plan, device);
  const double target_runs = 1 / footprint_of(&box, problem, PERMUTE_TARGET).run_bytes;
  const double issue = block_instructions(plan, problem) / bytes / ISSUE_BUDGET;
  terms[SOURCE_RUNS] = 1 / footprint_of(&box, problem, PERMUTE_SOURCE).run_bytes;
  terms[RAGGED_SOURCE_RUNS] = terms[SOURCE_RUNS] * raggedness(tile, PERMUTE_SOURCE, LINE_BYTES);
  terms[RAGGED_TARGET_RUNS] = target_runs * raggedness(tile, PERMUTE_TARGET, LINE_BYTES);
  terms[SHARED_SECTORS] = target_runs * loose_share(tile, problem);
  terms[SLOW_SHARED_SECTORS] =
      terms[SHARED_SECTORS] * log2(1 + bytes * target_runs * 32 / plan->threads);
  terms[HALO_BYTES] = halo_bytes(tile);
  terms[ISSUE_PRESSURE] = issue * issue;
  terms[ISSUE_PER_THREAD] = pow(issue * 2048 / (blocks * plan->threads), 2);
  terms[ISSUE_PER_BLOCK] = issue / blocks;
  terms[STARVATION] = fmax(0, ENOUGH_IN_FLIGHT / (blocks * bytes) - 1);
  terms[RESIDENT_KIB] = blocks * bytes / 1024;
  const double share = device->multiprocessors * bytes / (double)permute_total_bytes(problem);
  terms[FEW_TILES] = plan->launch_bound ? fmax(0, ENOUGH_TILES * share - 1) : share;
}

void permute_order_terms(const permute_plan *plan, const permute_problem *problem,
                         double terms[ORDER_TERMS]) {
  const permute_tile *tile = &plan->tile;
  const window near = first_tiles(plan, problem, NEAR_WINDOW);
  const window far = first_tiles(plan, problem, FAR_WINDOW);
  const footprint near_source = footprint_of(&near, problem, PERMUTE_SOURCE);
  const footprint near_target = footprint_of(&near, problem, PERMUTE_TARGET);
  const footprint far_source = footprint_of(&far, problem, PERMUTE_SOURCE);
  const footprint far_target = footprint_of(&far, problem, PERMUTE_TARGET);
  terms[NEAR_SOURCE_RUNS] = raggedness(tile, PERMUTE_SOURCE, LINE_BYTES) / near_source.run_bytes;
  terms[NEAR_TARGET_RUNS] = raggedness(tile, PERMUTE_TARGET, LINE_BYTES) / near_target.run_bytes;
  terms[NEAR_TARGET_PAGES] = log2(near_target.pages);
  terms[FAR_SOURCE_PAGES] = log2(far_source.pages);
  terms[FAR_TARGET_PAGES] = log2(far_target.pages);
  terms[FAR_SOURCE_RUNS] = raggedness(tile, PERMUTE_SOURCE, LINE_BYTES) / far_source.run_bytes;
  terms[FAR_TARGET_SCATTER] = 1 / sqrt(far_target.run_bytes);
  terms[FAR_SHARED_SECTORS] =
      raggedness(tile, PERMUTE_TARGET, PERMUTE_SECTOR_BYTES) / far_target.run_bytes;
  terms[FAR_HALO_BYTES] =
      halo_bytes(tile) * fmin(1, tile->walk[PERMUTE_TARGET].run_bytes / far_target.run_bytes);
}

double permute_block_cost(const permute_plan *plan, const permute_problem *problem,
                          const permute_device *device) {
  double terms[BLOCK_TERMS];
  permute_block_terms(plan, problem, device, terms);
  return permute_weighted_sum(terms, plan->launch_bound ? launch_bound_weights : block_weights,
                              BLOCK_TERMS);
}

double permute_order_cost(const permute_plan *plan, const permute_problem *problem) {
  double terms[ORDER_TERMS];
  permute_order_terms(plan, problem, terms);
  return permute_weighted_sum(terms, order_weights, ORDER_TERMS);
}
