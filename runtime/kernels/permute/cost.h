// The planner's estimate of a permute's time, as what it adds to the time of a plain copy.
#ifndef RUNTIME_KERNELS_PERMUTE_COST_H
#define RUNTIME_KERNELS_PERMUTE_COST_H

#include "runtime/kernels/permute/plan.h"

// The part that depends on the plan's tile and threads.
double permute_block_cost(const permute_plan *plan, const permute_problem *problem,
                          const permute_device *device);

// The part that depends on the order of its tiles.
double permute_order_cost(const permute_plan *plan, const permute_problem *problem);

// How many of the plan's blocks fit one multiprocessor.
int permute_resident_blocks(const permute_plan *plan, const permute_device *device);

// The most shared memory that a block can take if `blocks` of them are to fit.
int permute_shared_limit(const permute_device *device, int blocks);

#endif
