// Chooses the tile: lists the boxes that give each side runs of various lengths, and keeps the one
// that the cost model likes best.
#include "runtime/kernels/permute/plan.h"

#include <math.h>
#include <string.h>

#include "base/macros.h"
#include "runtime/kernels/permute/cost.h"

enum { LARGEST_TILE_BYTES = 100 * 1024, SMALLEST_TILE_BYTES = 2048 };

// A smaller array takes about as long as a launch, so what counts is how soon its loads start.
enum { LAUNCH_BOUND_BYTES = 16 << 20 };

// What is tried.
static const int reach_bytes[] = {16,  32,  64,   96,   128,  192,  256,   384,
                                  512, 768, 1024, 2048, 4096, 8192, 16384, 32768};
const int permute_block_threads[PERMUTE_THREAD_CHOICES] = {128, 256, 512};
const permute_order permute_orders[PERMUTE_ORDER_CHOICES] = {
    {PERMUTE_SOURCE, 0}, {PERMUTE_SOURCE, 1024}, {PERMUTE_SOURCE, 4096},  {PERMUTE_SOURCE, 16384},
    {PERMUTE_TARGET, 0}, {PERMUTE_TARGET, 4096}, {PERMUTE_TARGET, 16384}, {PERMUTE_TARGET, 65536},
};

enum { MOST_REACHES = COUNT_OF(reach_bytes) };

// The least box that holds some number of one side's nearest bytes.
typedef struct {
  int extent[PERMUTE_MAX_AXES];
} reach;

// About `wanted` steps of an axis that is longer than that, each of `step_bytes`. Long runs end on
// a sector, and a short axis is cut into equal parts so that its last tile is not nearly empty.
static int cut_axis(int64_t extent, double wanted, int64_t step_bytes) {
  const int64_t sector_steps =
      PERMUTE_SECTOR_BYTES / permute_alignment_of((uint64_t)step_bytes, PERMUTE_SECTOR_BYTES);
  if ((double)extent >= 8 * wanted && wanted >= (double)sector_steps)
    return (int)(llround(wanted / (double)sector_steps) * sector_steps);
  if (wanted < 1.4) return 1;
  int64_t steps = permute_ceil_div(extent, llround((double)extent / wanted));
  if (steps >= 4 * sector_steps) steps = permute_round_up(steps, sector_steps);
  return (int)(steps < extent ? steps : extent);
}

static reach find_reach(const permute_problem *problem, permute_side side, int bytes) {
  reach box = {{0}};
  for (int axis = 0; axis < problem->rank; axis++) box.extent[axis] = 1;
  int order[PERMUTE_MAX_AXES];
  permute_axis_order(problem, side, order);
  int64_t covered = problem->element_bytes;
  for (int i = 0; i < problem->rank; i++) {
    const int64_t extent = problem->axis[order[i]].extent;
    const double wanted = (double)bytes / (double)covered;
    if ((double)extent > 1.3 * wanted) {
      box.extent[order[i]] = cut_axis(extent, wanted, covered);
      break;
    }
    box.extent[order[i]] = (int)extent;
    covered *= extent;
  }
  return box;
}

static int list_reaches(const permute_problem *problem, permute_side side,
                        reach reaches[MOST_REACHES]) {
  int count = 0;
  for (int i = 0; i < MOST_REACHES; i++) {
    reaches[count] = find_reach(problem, side, reach_bytes[i]);
    if (count == 0 || memcmp(&reaches[count], &reaches[count - 1], sizeof *reaches) != 0) count++;
  }
  return count;
}

typedef struct {
  const permute_problem *problem;
  const permute_device *device;
  permute_plan *best;
  double best_cost;
} tile_search;

// Each of these leaves its best choice in the plan, and returns its cost.
static double choose_threads(permute_plan *plan, const tile_search *search) {
  double best_cost = INFINITY;
  int best = 0;
  const permute_walk *target = &plan->tile.walk[PERMUTE_TARGET];
  const int vectors = target->rows * target->run_bytes / PERMUTE_VECTOR_BYTES;
  for (size_t i = 0; i < COUNT_OF(permute_block_threads); i++) {
    plan->threads = permute_block_threads[i];
    // A launch-bound block is done soonest with one vector for each thread.
    if (plan->launch_bound && plan->threads < vectors && i + 1 < COUNT_OF(permute_block_threads))
      continue;
    const double cost = permute_block_cost(plan, search->problem, search->device);
    if (cost >= best_cost) continue;
    best_cost = cost;
    best = plan->threads;
  }
  plan->threads = best;
  return best_cost;
}

static double choose_order(permute_plan *plan, const permute_problem *problem) {
  double best_cost = INFINITY;
  size_t best = 0;
  for (size_t i = 0; i < COUNT_OF(permute_orders); i++) {
    permute_plan_order(plan, problem, permute_orders[i]);
    const double cost = permute_order_cost(plan, problem);
    if (cost >= best_cost) continue;
    best_cost = cost;
    best = i;
  }
  permute_plan_order(plan, problem, permute_orders[best]);
  return best_cost;
}

static void keep_if_best(void *user, permute_plan *plan) {
  tile_search *search = user;
  double cost = choose_threads(plan, search);
  if (cost >= search->best_cost) return;
  cost += choose_order(plan, search->problem);
  if (cost >= search->best_cost) return;
  *search->best = *plan;
  search->best_cost = cost;
}

// False if there is no such tile, or it cannot be launched.
static bool start_plan(permute_plan *plan, const permute_problem *problem,
                       const permute_device *device, const int extent[PERMUTE_MAX_AXES],
                       bool halo) {
  *plan = (permute_plan){.launch_bound = permute_total_bytes(problem) < LAUNCH_BOUND_BYTES};
  permute_tile_init(&plan->tile, problem, extent, halo);
  if (halo && plan->tile.halo == 0) return false;
  // With one block on a multiprocessor, nothing would load while it stores.
  if (plan->tile.shared_bytes > permute_shared_limit(device, 2)) return false;
  // The order's groups may add up to half as many blocks again.
  return permute_tile_count(&plan->tile, problem) <= INT32_MAX / 2;
}

// The least box that holds both. False if it is too large or too small.
static bool join_reaches(const permute_problem *problem, const reach *source, const reach *target,
                         int extent[PERMUTE_MAX_AXES]) {
  int64_t bytes = problem->element_bytes;
  for (int axis = 0; axis < problem->rank; axis++) {
    extent[axis] =
        source->extent[axis] > target->extent[axis] ? source->extent[axis] : target->extent[axis];
    bytes *= extent[axis];
  }
  return bytes <= LARGEST_TILE_BYTES &&
         (bytes >= SMALLEST_TILE_BYTES || permute_element_count(problem) <= SMALLEST_TILE_BYTES);
}

void permute_each_tile(const permute_problem *problem, const permute_device *device,
                       void (*visit)(void *user, permute_plan *plan), void *user) {
  reach sources[MOST_REACHES], targets[MOST_REACHES];
  const int source_count = list_reaches(problem, PERMUTE_SOURCE, sources);
  const int target_count = list_reaches(problem, PERMUTE_TARGET, targets);
  for (int i = 0; i < source_count * target_count; i++) {
    int extent[PERMUTE_MAX_AXES];
    if (!join_reaches(problem, &sources[i / target_count], &targets[i % target_count], extent))
      continue;
    permute_plan plan;
    for (int halo = 0; halo < 2; halo++)
      if (start_plan(&plan, problem, device, extent, halo)) visit(user, &plan);
  }
}

// Padding may cost a resident block only where there are plenty.
void permute_plan_finish(permute_plan *plan, const permute_problem *problem,
                         const permute_device *device) {
  const int blocks = permute_resident_blocks(plan, device);
  plan->bank_passes = permute_tile_avoid_conflicts(
      &plan->tile, problem, permute_shared_limit(device, blocks < 4 ? blocks : 4));
  plan->resident_blocks = permute_resident_blocks(plan, device);
}

bool permute_plan_tiles(permute_plan *plan, const permute_problem *problem,
                        const permute_device *device) {
  tile_search search = {problem, device, plan, INFINITY};
  permute_each_tile(problem, device, keep_if_best, &search);
  if (isinf(search.best_cost)) return false;
  permute_plan_finish(plan, problem, device);
  return true;
}
