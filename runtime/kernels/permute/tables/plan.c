// Chooses a tile for tables.cu. All are ranked with a likely launch, and the best few are then
// replayed against the banks and tried with each.
#include <math.h>

#include "base/macros.h"
#include "runtime/kernels/permute/tables/cost.h"

enum {
  WARP = 32,
  USUAL_PASSES = 2,
  FINALISTS = 3,
  LARGE_STREAMED_TILE = 30000,
  LARGE_CACHED_TILE = 12000
};

typedef struct {
  const permute_problem *problem;
  const permute_device *device;
  table_tile tiles[FINALISTS];
  double costs[FINALISTS];
} ranking;

static double cost_of(const ranking *state, const table_tile *tile) {
  double terms[TABLE_TERMS];
  return table_cost(tile, state->problem, state->device, terms);
}

// Neighbouring lanes meet in a bank if they gather along a source row at a power of two.
static int guess_passes(const permute_problem *problem, const table_tile *tile) {
  const int per_unit = table_per_unit(problem), unit = per_unit * problem->element_bytes;
  if (!(tile->run[PERMUTE_SOURCE].mask & 1)) return USUAL_PASSES;
  const int step = permute_alignment_of(problem->axis[0].stride[PERMUTE_SOURCE] * per_unit, 128);
  return (int)max_u64(min_u64(step / unit, problem->axis[0].extent / per_unit), USUAL_PASSES);
}

static void rank_tile(void *user, table_tile *tile) {
  ranking *state = user;
  const permute_problem *problem = state->problem;
  const int unit = table_per_unit(problem) * problem->element_bytes;
  const int large = table_is_cached(problem) ? LARGE_CACHED_TILE : LARGE_STREAMED_TILE;
  tile->threads = TABLE_MOST_THREADS / (tile->shared_bytes > large ? 1 : 2);
  tile->lanes = WARP;
  while (tile->lanes > TABLE_FEWEST_LANES && 4 * table_fold_bytes(tile) < 5 * tile->lanes * unit)
    tile->lanes /= 2;
  while (tile->lanes >= WARP &&
         2 * tile->lanes * tile->folds * tile->side[PERMUTE_TARGET].reach_rows <= tile->threads)
    tile->lanes *= 2;
  tile->bank_passes = guess_passes(problem, tile);
  const double cost = cost_of(state, tile);
  int worst = 0;
  for (int i = 1; i < FINALISTS; i++)
    if (state->costs[i] > state->costs[worst]) worst = i;
  if (cost >= state->costs[worst]) return;
  state->costs[worst] = cost;
  state->tiles[worst] = *tile;
}

// Leaves in `best` the best launch with a tile's bank passes, if that is better. Those are the same
// for a row that has one warp or several.
static void try_launches(const ranking *state, table_tile tile, table_tile *best,
                         double *best_cost) {
  const int fewest = tile.lanes, rows = tile.folds * tile.side[PERMUTE_TARGET].reach_rows;
  for (tile.threads = TABLE_FEWEST_THREADS; tile.threads <= TABLE_MOST_THREADS; tile.threads *= 2)
    for (tile.lanes = fewest; tile.lanes <= tile.threads; tile.lanes *= 2) {
      const double cost = cost_of(state, &tile);
      if (cost < *best_cost) *best_cost = cost, *best = tile;
      if (fewest < WARP || tile.lanes * rows > 4 * tile.threads) break;
    }
}

bool table_make_plan(table_plan *plan, const permute_problem *problem,
                     const permute_device *device) {
  ranking state = {.problem = problem, .device = device};
  for (int i = 0; i < FINALISTS; i++) state.costs[i] = INFINITY;
  table_each_tile(problem, device, rank_tile, &state);
  table_tile best = {0};
  double best_cost = INFINITY;
  for (int i = 0; i < FINALISTS && isfinite(state.costs[i]); i++) {
    table_tile *tile = &state.tiles[i];
    for (tile->lanes = WARP; tile->lanes >= TABLE_FEWEST_LANES; tile->lanes /= 2) {
      table_describe(plan, problem, tile);
      try_launches(&state, *tile, &best, &best_cost);
    }
  }
  if (isinf(best_cost)) return false;
  table_describe(plan, problem, &best);
  plan->cost = best_cost;
  return true;
}
