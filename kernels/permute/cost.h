// The planner's estimate of how long a permute takes with a given tile.
#ifndef KERNELS_PERMUTE_COST_H
#define KERNELS_PERMUTE_COST_H

#include "kernels/permute/plan.h"

// The time as a multiple of a plain copy's, for a plan that has its tile and threads.
double permute_cost(const permute_plan *plan, const permute_problem *problem,
                    const permute_device *device);

#endif
