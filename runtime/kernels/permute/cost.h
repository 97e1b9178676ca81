// The planner's estimate of a permute's time, as what it adds to the time of a plain copy.
#ifndef RUNTIME_KERNELS_PERMUTE_COST_H
#define RUNTIME_KERNELS_PERMUTE_COST_H

#include "runtime/kernels/permute/plan.h"

// Runs and sectors are counted for each byte moved. A ragged run starts inside a 256-byte line.
typedef enum {
  SOURCE_RUNS,
  RAGGED_SOURCE_RUNS,
  RAGGED_TARGET_RUNS,
  SHARED_SECTORS,      // written in two parts, which costs a read from memory
  SLOW_SHARED_SECTORS, // the same, weighted by how many fall to each warp
  HALO_BYTES,          // loaded for each byte that is stored
  ISSUE_PRESSURE,      // the share of the issue slots in use, squared
  ISSUE_PER_THREAD,    // the same over the share of the threads that are resident
  ISSUE_PER_BLOCK,     // a block's loads and stores overlap only with other blocks'
  STARVATION,          // how far the bytes in flight fall short
  RESIDENT_KIB,        // more of them spread a moment's traffic over more of the memory's rows
  FEW_TILES,           // to keep every multiprocessor busy to the end
  BLOCK_TERMS,
} block_term;

// The same kinds of count, for the box that a window of consecutive tiles makes.
typedef enum {
  NEAR_SOURCE_RUNS, // ragged ones, whose ends come from memory twice
  NEAR_TARGET_RUNS,
  NEAR_TARGET_PAGES, // a logarithm, like the other two
  FAR_SOURCE_PAGES,
  FAR_TARGET_PAGES,
  FAR_SOURCE_RUNS,
  FAR_TARGET_SCATTER, // falls with the root of the run's length
  FAR_SHARED_SECTORS, // whose two parts do not meet in L2
  FAR_HALO_BYTES,     // that L2 does not keep for the neighbour
  ORDER_TERMS,
} order_term;

void permute_block_terms(const permute_plan *plan, const permute_problem *problem,
                         const permute_device *device, double terms[BLOCK_TERMS]);
void permute_order_terms(const permute_plan *plan, const permute_problem *problem,
                         double terms[ORDER_TERMS]);

// The part that depends on the plan's tile and threads.
double permute_block_cost(const permute_plan *plan, const permute_problem *problem,
                          const permute_device *device);

// The part that depends on the order of its tiles.
double permute_order_cost(const permute_plan *plan, const permute_problem *problem);

// How many of the plan's blocks fit one multiprocessor.
int permute_resident_blocks(const permute_plan *plan, const permute_device *device);

// The most shared memory that a block can take if `blocks` of them are to fit.
int permute_shared_limit(const permute_device *device, int blocks);

int permute_blocks_that_fit(int threads, int shared_bytes, const permute_device *device);

double permute_weighted_sum(const double *terms, const double *weights, int count);

#endif
