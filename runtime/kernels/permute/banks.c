// Chooses a tile's shared-memory layout by replaying a few warps' gathers against the banks.
#include "runtime/kernels/permute/tile.h"

enum {
  VECTOR = PERMUTE_VECTOR_BYTES,
  WARP = 32,
  BANKS = 32,
  BANK_BYTES = 4,
  SAMPLED_WARPS = 6,
  PADDINGS = BANKS * BANK_BYTES / VECTOR, // more only repeats the banks
};

// The bytes of a target row before its first aligned grain.
static int row_head(const permute_tile *tile, const permute_problem *problem, int row) {
  const permute_walk *walk = &tile->walk[PERMUTE_TARGET];
  uint64_t address = 0;
  for (int i = walk->run_axes; i < walk->axes; i++) {
    const int axis = walk->axis[i];
    address += (uint64_t)(row % tile->extent[axis] * problem->axis[axis].stride[PERMUTE_TARGET]);
    row /= tile->extent[axis];
  }
  return (int)((~address + 1) % (uint64_t)walk->grain);
}

static int unit_bytes(const permute_problem *problem) {
  return problem->element_bytes > BANK_BYTES ? problem->element_bytes : BANK_BYTES;
}

// Where the thread with this slot reads first, as tiles.cu's gather_vector has it.
static int first_read(const permute_tile *tile, const permute_problem *problem, int slot) {
  const permute_walk *walk = &tile->walk[PERMUTE_TARGET];
  if (walk->vectors == 0)
    return permute_tile_place(tile, problem, PERMUTE_TARGET, 0, walk->axes, slot);
  const int row = slot / walk->vectors;
  const int unit = unit_bytes(problem);
  const int turn = tile->rotate ? slot / 8 % (VECTOR / unit) : 0;
  const int at = row_head(tile, problem, row) + slot % walk->vectors * VECTOR + turn * unit;
  return permute_tile_place(tile, problem, PERMUTE_TARGET, walk->run_axes, walk->axes, row) +
         permute_tile_place(tile, problem, PERMUTE_TARGET, 0, walk->run_axes,
                            at / problem->element_bytes);
}

// The passes that shared memory needs to serve `lanes` neighbouring slots at once.
static int count_passes(const permute_tile *tile, const permute_problem *problem, int first_slot,
                        int lanes) {
  int unit_of_lane[WARP];
  int load[BANKS] = {0};
  int passes = 1;
  for (int lane = 0; lane < lanes; lane++) {
    const int unit = first_read(tile, problem, first_slot + lane) / unit_bytes(problem);
    unit_of_lane[lane] = unit;
    int twin = 0;
    while (unit_of_lane[twin] != unit) twin++;
    if (twin == lane && ++load[unit % lanes] > passes) passes++;
  }
  return passes;
}

static double mean_passes(const permute_tile *tile, const permute_problem *problem) {
  const permute_walk *walk = &tile->walk[PERMUTE_TARGET];
  const int warps = walk->rows * (walk->vectors > 0 ? walk->vectors : 1) / WARP;
  const int lanes = BANKS * BANK_BYTES / unit_bytes(problem);
  int total = 0;
  for (int sample = 0; sample < SAMPLED_WARPS; sample++) {
    // An irregular spacing, so that the samples do not all fall at the start of a row.
    const int warp = warps > 0 ? sample * (sample + 6) % warps : 0;
    total += count_passes(tile, problem, warp * WARP, lanes);
  }
  return (double)total / SAMPLED_WARPS;
}

typedef struct {
  const permute_problem *problem;
  int shared_limit;
  int tightest_bytes;
  permute_tile best;
  double best_cost;
} layout_search;

// A pass costs more the smaller the elements, since a vector takes more of them. Rotation costs a
// few instructions, and padding costs room for other blocks.
static double layout_cost(const layout_search *search, const permute_tile *tile) {
  if (tile->shared_bytes > search->shared_limit) return 1e9;
  const double passes =
      mean_passes(tile, search->problem) * 4 / unit_bytes(search->problem) *
      (search->problem->element_bytes < 4 ? 4 / search->problem->element_bytes : 1);
  return passes + (tile->rotate ? 0.6 : 0) + (tile->skew ? 0.3 : 0) +
         8.0 * tile->shared_bytes / search->tightest_bytes;
}

// Settles the padding one axis at a time, innermost first.
static void search_padding(layout_search *search, permute_tile tile) {
  const permute_walk *walk = &tile.walk[PERMUTE_SOURCE];
  int padding[PERMUTE_MAX_AXES] = {0};
  permute_tile_lay_out(&tile, search->problem, padding);
  double cost = layout_cost(search, &tile);
  for (int i = walk->run_axes > 0 ? walk->run_axes : 1; i < walk->axes; i++) {
    int best_padding = 0;
    for (padding[i] = 1; padding[i] < PADDINGS; padding[i]++) {
      permute_tile_lay_out(&tile, search->problem, padding);
      const double padded_cost = layout_cost(search, &tile);
      if (padded_cost >= cost) continue;
      cost = padded_cost;
      best_padding = padding[i];
    }
    padding[i] = best_padding;
  }
  if (cost >= search->best_cost) return;
  permute_tile_lay_out(&tile, search->problem, padding);
  search->best = tile;
  search->best_cost = cost;
}

// Skew moves whole rows of the source, and must start afresh with each turn of the target's
// innermost axis.
static bool can_skew(const permute_tile *tile, const permute_problem *problem) {
  const permute_walk *source = &tile->walk[PERMUTE_SOURCE], *target = &tile->walk[PERMUTE_TARGET];
  if (source->grain == 0 || target->grain == 0 || problem->element_bytes == VECTOR) return false;
  for (int i = 0; i < source->run_axes; i++)
    if (source->axis[i] == target->axis[0]) return false;
  return target->run_axes == 1 ||
         tile->extent[target->axis[0]] * problem->element_bytes % VECTOR == 0;
}

double permute_tile_avoid_conflicts(permute_tile *tile, const permute_problem *problem,
                                    int shared_limit) {
  layout_search search = {problem, shared_limit, tile->shared_bytes, *tile, 1e9};
  const int most_skew = can_skew(tile, problem) ? VECTOR : 0;
  const bool can_rotate = tile->walk[PERMUTE_TARGET].grain > 0 && problem->element_bytes < VECTOR;
  permute_tile variant = *tile;
  for (variant.skew = 0; variant.skew <= most_skew; variant.skew += VECTOR) {
    variant.rotate = false;
    search_padding(&search, variant);
    variant.rotate = true;
    if (can_rotate) search_padding(&search, variant);
  }
  *tile = search.best;
  return mean_passes(tile, problem);
}
