// Works out how each side walks a tile, and where its elements lie in shared memory.
#include "runtime/kernels/permute/tile.h"

enum { VECTOR = PERMUTE_VECTOR_BYTES };

// Shorter runs hold few whole vectors, and would mostly be padding in shared memory.
enum { SHORTEST_VECTOR_RUN = 32 };

static int larger(int a, int b) { return a > b ? a : b; }

static int smaller(int a, int b) { return a < b ? a : b; }

int permute_tile_steps(const permute_tile *tile, permute_side side, int axis) {
  return tile->extent[axis] + (side == PERMUTE_SOURCE && axis == tile->halo_axis ? tile->halo : 0);
}

static bool is_walked(const permute_tile *tile, int axis) {
  return permute_tile_steps(tile, PERMUTE_SOURCE, axis) > 1;
}

int permute_tile_cut(const permute_tile *tile, int axis) {
  for (int cut = 0; cut < tile->cut_count; cut++)
    if (tile->cut_axis[cut] == axis) return cut;
  return -1;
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

static int count_vectors(const permute_walk *walk, const permute_tile *tile, permute_side side) {
  if (walk->grain == 0) return 0;
  if (side == PERMUTE_SOURCE)
    return (int)permute_ceil_div(walk->run_bytes + larger(VECTOR - walk->alignment, 0), VECTOR);
  if (tile->halo > 0) return (int)permute_round_up(walk->run_bytes, walk->grain) / VECTOR;
  return walk->run_bytes / walk->grain * (walk->grain / VECTOR);
}

static void describe_walk(permute_tile *tile, const permute_problem *problem, permute_side side,
                          int grain) {
  permute_walk *walk = &tile->walk[side];
  *walk = (permute_walk){.rows = 1};
  int order[PERMUTE_MAX_AXES];
  permute_axis_order(problem, side, order);
  for (int i = 0; i < problem->rank; i++)
    if (is_walked(tile, order[i])) walk->axis[walk->axes++] = order[i];
  find_run(walk, tile, problem, side);
  for (int i = walk->run_axes; i < walk->axes; i++)
    walk->rows *= permute_tile_steps(tile, side, walk->axis[i]);
  walk->alignment = run_alignment(walk, tile, problem, side);
  walk->grain = walk->run_axes > 0 ? grain : 0;
  walk->vectors = count_vectors(walk, tile, side);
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

// A halo lies along the first axis that the target's run does not exhaust, if the target's bytes
// carry on there. The problem's axes are in the target's order.
static void add_halo(permute_tile *tile, const permute_problem *problem) {
  const permute_walk *walk = &tile->walk[PERMUTE_TARGET];
  if (walk->alignment >= walk->grain || walk->run_bytes < walk->grain) return;
  int axis = walk->run_axes - 1;
  if (tile->extent[axis] == problem->axis[axis].extent) {
    axis++;
    if (axis == problem->rank || problem->axis[axis].stride[PERMUTE_TARGET] != walk->run_bytes)
      return;
  }
  tile->halo_axis = axis;
  tile->halo = (int)permute_ceil_div(walk->grain - walk->alignment,
                                     problem->axis[axis].stride[PERMUTE_TARGET]);
}

// A halo of one step is needed only for the rest of a grain. Where it is the last of the source's
// rows, those that start past that are left out.
static void trim_halo(permute_tile *tile, const permute_problem *problem) {
  permute_walk *source = &tile->walk[PERMUTE_SOURCE];
  const permute_walk *target = &tile->walk[PERMUTE_TARGET];
  if (tile->halo != 1 || source->grain == 0 || source->run_axes == source->axes ||
      source->axis[source->axes - 1] != tile->halo_axis)
    return;
  int last_byte = target->grain - target->alignment - 1;
  int last_row = tile->extent[tile->halo_axis];
  for (int i = source->axes - 2; i >= source->run_axes; i--) {
    const int axis = source->axis[i];
    const int stride = (int)problem->axis[axis].stride[PERMUTE_TARGET];
    const int step = smaller(last_byte / stride, tile->extent[axis] - 1);
    last_byte -= step * stride;
    last_row = last_row * tile->extent[axis] + step;
  }
  source->rows = last_row + 1;
}

// Whether a block must know where it lies along an axis. It need not if all tiles there are full
// and none reaches into its neighbours.
static bool is_cut(const permute_tile *tile, const permute_problem *problem, int axis) {
  const int64_t extent = problem->axis[axis].extent;
  if (!is_walked(tile, axis) || tile->extent[axis] == extent) return false;
  const permute_walk *source = &tile->walk[PERMUTE_SOURCE];
  return extent % tile->extent[axis] != 0 || axis == tile->halo_axis ||
         source->alignment < source->grain;
}

void permute_tile_init(permute_tile *tile, const permute_problem *problem,
                       const int extent[PERMUTE_MAX_AXES], bool halo) {
  *tile = (permute_tile){.halo_axis = -1};
  for (int axis = 0; axis < problem->rank; axis++) tile->extent[axis] = extent[axis];
  describe_walk(tile, problem, PERMUTE_TARGET, PERMUTE_SECTOR_BYTES);
  if (halo) add_halo(tile, problem);
  if (tile->halo > 0) describe_walk(tile, problem, PERMUTE_TARGET, PERMUTE_SECTOR_BYTES);
  describe_walk(tile, problem, PERMUTE_SOURCE, VECTOR);
  for (int axis = 0; axis < problem->rank; axis++)
    if (is_cut(tile, problem, axis)) tile->cut_axis[tile->cut_count++] = axis;
  order_rows_like(&tile->walk[PERMUTE_SOURCE], &tile->walk[PERMUTE_TARGET]);
  order_rows_like(&tile->walk[PERMUTE_TARGET], &tile->walk[PERMUTE_SOURCE]);
  trim_halo(tile, problem);
  permute_tile_lay_out(tile, problem, (const int[PERMUTE_MAX_AXES]){0});
}

int permute_tile_place(const permute_tile *tile, const permute_problem *problem, permute_side side,
                       int first_axis, int end_axis, int index) {
  const permute_walk *walk = &tile->walk[side];
  int place = 0;
  for (int i = first_axis; i < end_axis; i++) {
    const int axis = walk->axis[i], steps = permute_tile_steps(tile, side, axis);
    const int step = i + 1 < end_axis ? index % steps : index;
    place += step * tile->shared_stride[axis];
    if (axis == tile->walk[PERMUTE_TARGET].axis[0])
      place += step * problem->element_bytes / VECTOR * tile->skew;
    index /= steps;
  }
  return place;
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
      stride =
          row_stride(walk, span, problem->axis[axis].stride[PERMUTE_SOURCE]) + padding[i] * VECTOR;
    tile->shared_stride[axis] = stride;
    span += last * stride;
    if (axis == tile->walk[PERMUTE_TARGET].axis[0]) span += last / (VECTOR / element) * tile->skew;
  }
  const int last_row =
      permute_tile_place(tile, problem, PERMUTE_SOURCE, walk->run_axes, walk->axes, walk->rows - 1);
  const int most_misalignment = larger(walk->grain - walk->alignment, 0);
  tile->shared_bytes =
      (int)permute_round_up(last_row + walk->run_bytes + most_misalignment, VECTOR);
}
