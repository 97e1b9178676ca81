// The permute planner: from a simplified copy to a kernel's specialisation, launch shape and
// arguments. Pure functions, safe on any thread.
#ifndef PTXVM_KERNELS_PERMUTE_PLAN_H
#define PTXVM_KERNELS_PERMUTE_PLAN_H

#include <stddef.h>

#include "kernels/permute/tile.h"

// The order in which blocks take tiles: along the `lead` side's axes until they span `lead_bytes`
// of it, then along the other side's.
typedef struct {
  permute_side lead;
  int64_t lead_bytes;
} permute_order;

typedef struct {
  bool tiled;
  permute_tile tile;
  int threads;
  uint32_t blocks;
  permute_arguments arguments;
} permute_plan;

// Fills in the blocks and arguments of a plan that has its tile.
void permute_plan_order(permute_plan *plan, const permute_problem *problem, permute_order order);

enum { PERMUTE_MACROS_SIZE = 1024 };

// Writes the macros that specialise the plan's kernel. Equal text means the same kernel.
void permute_plan_macros(const permute_plan *plan, const permute_problem *problem,
                         char text[PERMUTE_MACROS_SIZE]);

#endif
