// A model of the tiled kernel's speed.
#include "kernels/permute/cost.h"

#include <math.h>

double permute_cost(const permute_plan *plan, const permute_problem *problem,
                    const permute_device *device) {
  const permute_tile *tile = &plan->tile;
  const double tiles = (double)permute_tile_count(tile, problem);
  const double bytes = (double)permute_element_count(problem) * problem->element_bytes / tiles;
  return 1 + 16.0 / tile->walk[PERMUTE_SOURCE].run_bytes +
         32.0 / tile->walk[PERMUTE_TARGET].run_bytes + 1000 / bytes + 4e-6 * tile->shared_bytes +
         device->multiprocessors / tiles;
}
