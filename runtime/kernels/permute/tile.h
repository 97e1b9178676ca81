// A tile: the box that one block moves, how each side walks it, and its layout in shared memory.
#ifndef RUNTIME_KERNELS_PERMUTE_TILE_H
#define RUNTIME_KERNELS_PERMUTE_TILE_H

#include "runtime/kernels/permute/problem.h"

enum { PERMUTE_SECTOR_BYTES = 32 };

// One side's view of a tile: rows, each a contiguous run. tiles.cu's Side says more.
typedef struct {
  int axes;
  int run_axes;
  int axis[PERMUTE_MAX_AXES]; // the problem's axes: the run's, innermost first, then the rows'
  int run_bytes;
  int rows;
  int grain;
  int alignment;
  int vectors;
} permute_walk;

typedef struct {
  int extent[PERMUTE_MAX_AXES]; // by the problem's axes
  int halo_axis;                // the outermost axis of the target's run, or -1 for no halo
  int halo;                     // further steps loaded along it
  int cut_count;
  int cut_axis[PERMUTE_MAX_CUTS];
  permute_walk walk[PERMUTE_SIDES];
  int shared_stride[PERMUTE_MAX_AXES]; // by the problem's axes
  int skew;
  bool rotate;
  int shared_bytes;
} permute_tile;

// Describes the box with these extents, of which at most PERMUTE_MAX_CUTS may lie strictly between
// 1 and the axis's own, and gives it the tightest layout. With `halo`, a tile
// writes whole sectors even where the target's runs do not start on one, if that can be done.
void permute_tile_init(permute_tile *tile, const permute_problem *problem,
                       const int extent[PERMUTE_MAX_AXES], bool halo);

// The steps along an axis that one side touches: the source's include the halo.
int permute_tile_steps(const permute_tile *tile, permute_side side, int axis);

// The number of an axis among the cuts, or -1.
int permute_tile_cut(const permute_tile *tile, int axis);

// The tiles that cover the array.
int64_t permute_tile_count(const permute_tile *tile, const permute_problem *problem);

// Lays the tile out again with `padding[i]` more vectors in each step of the source's i-th axis.
void permute_tile_lay_out(permute_tile *tile, const permute_problem *problem,
                          const int padding[PERMUTE_MAX_AXES]);

// The offset in shared memory that `index` reaches, counting through some axes of a side's walk.
int permute_tile_place(const permute_tile *tile, const permute_problem *problem, permute_side side,
                       int first_axis, int end_axis, int index);

// Picks the padding, skew and rotation with the fewest bank conflicts in at most `shared_limit`
// bytes. Returns the passes that a warp's gather then takes, as a multiple of the fewest possible.
double permute_tile_avoid_conflicts(permute_tile *tile, const permute_problem *problem,
                                    int shared_limit);

#endif
