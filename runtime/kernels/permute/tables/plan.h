// The planner for tables.cu. Pure functions, and quick enough to run within a call.
#ifndef RUNTIME_KERNELS_PERMUTE_TABLES_PLAN_H
#define RUNTIME_KERNELS_PERMUTE_TABLES_PLAN_H

#include "runtime/kernels/permute/plan.h"

enum {
  TABLE_MOST_ROW_BYTES = 65535, // of all a tile's source rows, so that a place takes 16 bits
  TABLE_MOST_COLUMNS = 4096,
  TABLE_ROW_PADDING = 48, // the most that a source row wastes
  TABLE_FEWEST_THREADS = 128,
  TABLE_FEWEST_LANES = 8,
};

// The axes that make one side's runs, innermost first. A tile has the first few whole, through the
// last that the other side's runs have too. The rest count as one axis, which it may cut anywhere.
typedef struct {
  int axis[PERMUTE_MAX_AXES];
  int axes, whole_axes;
  int next_axis;      // the side's nearest that the run lacks, or -1
  unsigned mask;      // a bit for each of the axes
  int64_t step_bytes; // of the whole axes
  int64_t step_rows;  // the other side's rows in them
  int64_t steps;      // of the rest
  int64_t count;      // of such runs in the array
  uint64_t starts;    // has every bit that is set in a run's address
} table_run;

typedef struct {
  table_run run[PERMUTE_SIDES];
  bool is_joint;           // both runs end in one axis, which is the one that is cut
  int part[PERMUTE_SIDES]; // the steps in a row. A joint tile's source has all of its folds.
  int folds, halo_bytes;
  table_side side[PERMUTE_SIDES]; // all but the digits, the cut and the table
  int64_t parts[PERMUTE_SIDES];   // of a run
  permute_side lead;              // blocks go first along its runs, which have the fewer parts
  int vectors;                    // the most in a source row
  bool is_ragged;
  int shared_bytes; // at the most

  // How it is launched.
  int threads, lanes; // in a block, and on one of the target's rows
  double bank_passes; // that a gather takes, as a multiple of the fewest possible
} table_tile;

typedef struct {
  table_arguments arguments;
  uint32_t blocks;
  int threads, shared_bytes;
  double cost; // if the arrays are too large for L2: about the part by which a copy is quicker
} table_plan;

// False if a side's nearest elements are not neighbours, or no tile fits.
bool table_make_plan(table_plan *plan, const permute_problem *problem,
                     const permute_device *device);

// Its steps. The first gives tiles that do not yet say how they are launched. The second needs the
// lanes, and finds the bank passes.
void table_each_tile(const permute_problem *problem, const permute_device *device,
                     void (*visit)(void *user, table_tile *tile), void *user);
void table_describe(table_plan *plan, const permute_problem *problem, table_tile *tile);

static inline permute_side table_other_side(permute_side side) { return PERMUTE_TARGET - side; }

// The elements that a thread stores at once, which is also the copies of the list of columns.
static inline int table_per_unit(const permute_problem *problem) {
  return problem->element_bytes < TABLE_WORD_BYTES ? TABLE_WORD_BYTES / problem->element_bytes : 1;
}

static inline int table_fold_bytes(const table_tile *tile) {
  return (int)tile->run[PERMUTE_TARGET].step_bytes * tile->part[PERMUTE_TARGET];
}

static inline int table_columns(const permute_problem *problem, const table_tile *tile) {
  return (table_fold_bytes(tile) + tile->halo_bytes) / problem->element_bytes;
}

static inline int table_copy_pitch(const permute_problem *problem, const table_tile *tile) {
  return (int)permute_round_up(2 * (table_columns(problem, tile) + TABLE_WORD_BYTES), 8);
}

static inline int64_t table_blocks(const table_tile *tile) {
  const int64_t outer = tile->run[PERMUTE_SOURCE].count / tile->side[PERMUTE_SOURCE].all_rows;
  return outer * tile->parts[PERMUTE_SOURCE] * (tile->is_joint ? 1 : tile->parts[PERMUTE_TARGET]);
}

#endif
