// Works out how each side walks a tile, and where its elements lie in shared memory.
#include "kernels/permute/tile.h"

enum { VECTOR = PERMUTE_VECTOR_BYTES };

// Shorter runs hold few whole vectors, and would mostly be padding in shared memory.
enum { SHORTEST_VECTOR_RUN = 32 };

static int larger(int a, int b) { return a > b ? a : b; }

static int outermost_run_axis(const permute_walk *walk) { return walk->axis[walk->run_axes - 1]; }

int permute_tile_steps(const permute_tile *tile, permute_side side, int axis) {
  const bool has_halo = side == PERMUTE_SOURCE && tile->halo > 0 &&
                        axis == outermost_run_axis(&tile->walk[PERMUTE_TARGET]);
  return tile->extent[axis] + (has_halo ? tile->halo : 0);
}

int64_t permute_tile_count(const permute_tile *tile, const permute_problem *problem) {
  int64_t count = 1;
  for (int axis = 0; axis < problem->rank; axis++)
    count *= permute_ceil_div(problem->axis[axis].extent, tile->extent[axis]);
  return count;
}

static void find_run(permute_walk *walk, const permute_tile *tile, const permute_problem *problem,
                     permute_side side) {
  walk->run_bytes = problem->element_bytes;
  while (walk->run_axes < walk->axes) {
    const int axis = walk->axis[walk->run_axes];
    if (problem->axis[axis].stride[side] != walk->run_bytes) break;
    walk->run_bytes *= permute_tile_steps(tile, side, axis);
    walk->run_axes++;
    if (tile->extent[axis] < problem->axis[axis].extent) break;
  }
  if (walk->run_bytes >= SHORTEST_VECTOR_RUN) return;
  walk->run_axes = 0;
  walk->run_bytes = problem->element_bytes;
}

// What every run's start is a multiple of, in any row of any tile.
static int run_alignment(const permute_walk *walk, const permute_tile *tile,
                         const permute_problem *problem, permute_side side) {
  uint64_t bits = 0;
  for (int i = walk->run_axes; i < walk->axes; i++)
    bits |= (uint64_t)problem->axis[walk->axis[i]].stride[side];
  for (int axis = 0; axis < problem->rank; axis++)
    if (tile->extent[axis] < problem->axis[axis].extent)
      bits |= (uint64_t)(problem->axis[axis].stride[side] * tile->extent[axis]);
  return permute_alignment_of(bits, problem->alignment[side]);
}

// The bytes in a run of the last tile along it.
static int last_run_bytes(const permute_walk *walk, const permute_tile *tile,
                          const permute_problem *problem, permute_side side) {
  const int axis = outermost_run_axis(walk);
  const int64_t steps = (problem->axis[axis].extent - 1) % tile->extent[axis] + 1;
  return (int)(steps * problem->axis[axis].stride[side]);
}

// The most bytes of a run that lie outside its whole aligned grains.
static int most_loose_bytes(const permute_walk *walk, int run_bytes) {
  int most = 0;
  for (int head = 0; head < walk->grain; head += walk->alignment)
    most = larger(most, head >= run_bytes ? run_bytes : head + (run_bytes - head) % walk->grain);
  return most;
}

static void count_slots(permute_walk *walk, const permute_tile *tile,
                        const permute_problem *problem, permute_side side) {
  const int grain = walk->grain;
  const int last_bytes = last_run_bytes(walk, tile, problem, side);
  int loose = larger(most_loose_bytes(walk, walk->run_bytes), most_loose_bytes(walk, last_bytes));
  if (tile->halo > 0) // the axis may also end within the halo
    loose = larger(grain - walk->alignment, 0) + grain - problem->element_bytes;
  walk->loose = loose / problem->element_bytes;
  if (side == PERMUTE_SOURCE)
    walk->vectors =
        (int)permute_ceil_div(walk->run_bytes + larger(VECTOR - walk->alignment, 0), VECTOR);
  else if (tile->halo > 0)
    walk->vectors = (int)permute_round_up(walk->run_bytes, grain) / VECTOR;
  else
    walk->vectors = walk->run_bytes / grain * (grain / VECTOR);
}

static void describe_walk(permute_tile *tile, const permute_problem *problem, permute_side side,
                          int grain) {
  permute_walk *walk = &tile->walk[side];
  *walk = (permute_walk){.rows = 1};
  int order[PERMUTE_MAX_AXES];
  permute_axis_order(problem, side, order);
  for (int i = 0; i < problem->rank; i++)
    if (tile->extent[order[i]] > 1) walk->axis[walk->axes++] = order[i];
  find_run(walk, tile, problem, side);
  for (int i = walk->run_axes; i < walk->axes; i++)
    walk->rows *= permute_tile_steps(tile, side, walk->axis[i]);
  walk->alignment = run_alignment(walk, tile, problem, side);
  walk->grain = walk->run_axes > 0 ? grain : 0;
}

// Rows follow the other side's order where that costs nothing, since neighbouring lanes then meet
// neighbouring places in shared memory.
static void order_rows_like(permute_walk *walk, const permute_walk *other) {
  if (walk->grain == 0) return;
  bool is_row[PERMUTE_MAX_AXES] = {false};
  for (int i = walk->run_axes; i < walk->axes; i++) is_row[walk->axis[i]] = true;
  int next = walk->run_axes;
  for (int i = 0; i < other->axes; i++)
    if (is_row[other->axis[i]]) walk->axis[next++] = other->axis[i];
}

static int halo_steps(const permute_tile *tile, const permute_problem *problem) {
  const permute_walk *walk = &tile->walk[PERMUTE_TARGET];
  if (walk->alignment >= walk->grain || walk->run_bytes < walk->grain) return 0;
  const int axis = outermost_run_axis(walk);
  if (tile->extent[axis] == problem->axis[axis].extent) return 0;
  return (int)permute_ceil_div(walk->grain - walk->alignment,
                               problem->axis[axis].stride[PERMUTE_TARGET]);
}

void permute_tile_init(permute_tile *tile, const permute_problem *problem,
                       const int extent[PERMUTE_MAX_AXES], int grain, bool halo) {
  *tile = (permute_tile){0};
  for (int axis = 0; axis < problem->rank; axis++) {
    tile->extent[axis] = extent[axis];
    if (extent[axis] > 1 && extent[axis] < problem->axis[axis].extent)
      tile->cut_axis[tile->cut_count++] = axis;
  }
  describe_walk(tile, problem, PERMUTE_TARGET, grain);
  tile->halo = halo ? halo_steps(tile, problem) : 0;
  describe_walk(tile, problem, PERMUTE_SOURCE, VECTOR);
  order_rows_like(&tile->walk[PERMUTE_SOURCE], &tile->walk[PERMUTE_TARGET]);
  order_rows_like(&tile->walk[PERMUTE_TARGET], &tile->walk[PERMUTE_SOURCE]);
  for (permute_side side = 0; side < PERMUTE_SIDES; side++)
    if (tile->walk[side].grain > 0) count_slots(&tile->walk[side], tile, problem, side);
  permute_tile_lay_out(tile, problem, (const int[PERMUTE_MAX_AXES]){0});
}

// The smallest step that clears `span` bytes of rows, keeps rows out of each other's vectors, and
// is congruent to the global stride.
static int row_stride(const permute_walk *walk, int span, int64_t global_stride) {
  const int unit = permute_alignment_of((uint64_t)walk->alignment, VECTOR);
  const int least = (int)permute_round_up(span, unit) + VECTOR - unit;
  return least + (int)((uint64_t)(global_stride - least) % VECTOR);
}

void permute_tile_lay_out(permute_tile *tile, const permute_problem *problem,
                          const int padding[PERMUTE_MAX_AXES]) {
  const permute_walk *walk = &tile->walk[PERMUTE_SOURCE];
  const int element = problem->element_bytes;
  int span = element;
  for (int i = 0; i < walk->axes; i++) {
    const int axis = walk->axis[i];
    const int last = permute_tile_steps(tile, PERMUTE_SOURCE, axis) - 1;
    int stride = span;
    if (walk->grain == 0)
      stride += padding[i] * element;
    else if (i >= walk->run_axes)
      stride = row_stride(walk, span, problem->axis[axis].stride[PERMUTE_SOURCE]) +
               padding[i] * VECTOR;
    tile->shared_stride[axis] = stride;
    span += last * stride;
    if (axis == tile->walk[PERMUTE_TARGET].axis[0]) span += last / (VECTOR / element) * tile->skew;
  }
  tile->shared_bytes = (int)permute_round_up(span + larger(walk->grain - walk->alignment, 0), VECTOR);
}
