// Plans a map: merges axes, and chooses the loop, the run length and how each array is reached.
// It is pure arithmetic, and needs no device.
#ifndef RUNTIME_KERNELS_MAP_PLAN_H
#define RUNTIME_KERNELS_MAP_PLAN_H

#include "runtime/kernels/array.h"
#include "runtime/kernels/map/geometry.h"

enum { MAP_MOST_ARRAYS = PTXVM_MAX_MAP_INPUTS + 1 };

// The parameters of runs.cuh's Array.
typedef struct map_access {
  map_step step;
  uint32_t align;
  uint32_t run_align;
  uint32_t rank;
  map_axis axes[PTXVM_MAX_AXES];
} map_access;

typedef struct map_plan {
  bool tiled;
  uint32_t threads;
  uint32_t resident_blocks; // That a multiprocessor must hold, which limits registers; or 0.
  uint32_t run;             // Elements.
  uint64_t blocks;
  size_t shared_bytes;

  // The parameters of flat.cuh's Flat.
  bool wide_index;
  bool splits;
  uint32_t passes;
  map_flat_domain flat;

  // Those of tiled.cuh's Tiled.
  uint32_t width, height, halo;
  map_tiled_domain tiles;

  map_access accesses[MAP_MOST_ARRAYS];
} map_plan;

// arrays[0] is the output, which is not empty. The others broadcast to its shape.
void map_plan_launch(const checked_array *arrays, size_t count, map_plan *plan);

#endif
