// The permute planner: from a simplified copy to a kernel's specialisation, launch shape and
// arguments. Pure functions, safe on any thread.
#ifndef RUNTIME_KERNELS_PERMUTE_PLAN_H
#define RUNTIME_KERNELS_PERMUTE_PLAN_H

#include <stddef.h>

#include "runtime/kernels/permute/tile.h"

// What the planner needs to know of a device.
typedef struct {
  int multiprocessors;
  int threads_per_multiprocessor;
  int shared_per_multiprocessor;
  int shared_per_block;
} permute_device;

// The order in which blocks take tiles: along the `lead` side's axes until they span `lead_bytes`
// of it, then along the other side's.
typedef struct {
  permute_side lead;
  int64_t lead_bytes;
} permute_order;

typedef struct {
  permute_tile tile; // a single element, for elements.cu
  int threads;
  int resident_blocks; // on a multiprocessor, for which the compiler must leave registers
  bool launch_bound;   // so its arguments are compiled in, and it takes only the two addresses
  double bank_passes;  // that a gather takes, as a multiple of the fewest possible
  uint32_t blocks;
  permute_arguments arguments;
  int digit_axis[PERMUTE_MAX_DIGITS];
} permute_plan;

// A plan for tiles.cu. False if there would be more tiles than a grid has blocks.
bool permute_plan_tiles(permute_plan *plan, const permute_problem *problem,
                        const permute_device *device);

// Its steps. The first gives plans that have only their tile; each then needs its threads, and its
// order from permute_plan_order, before it is finished.
void permute_each_tile(const permute_problem *problem, const permute_device *device,
                       void (*visit)(void *user, permute_plan *plan), void *user);
void permute_plan_finish(permute_plan *plan, const permute_problem *problem,
                         const permute_device *device);

enum { PERMUTE_THREAD_CHOICES = 3, PERMUTE_ORDER_CHOICES = 8 };
extern const int permute_block_threads[PERMUTE_THREAD_CHOICES];
extern const permute_order permute_orders[PERMUTE_ORDER_CHOICES];

// Plans for planes.cu and elements.cu. False if the permute is too large, or does not suit.
bool permute_plan_planes(permute_plan *plan, const permute_problem *problem);
bool permute_plan_elements(permute_plan *plan, const permute_problem *problem);

permute_radix permute_make_radix(int64_t radix);

// Fills in the blocks and arguments of a plan that has its tile.
void permute_plan_order(permute_plan *plan, const permute_problem *problem, permute_order order);

enum { PERMUTE_SOURCE_SIZE = 4096 };

// Writes the lines that specialise tiles.cu for a plan. Equal text means the same kernel.
void permute_plan_source(const permute_plan *plan, const permute_problem *problem,
                         char text[PERMUTE_SOURCE_SIZE]);

#endif
