// Lists the tiles that tables.cu could take: each way to share the axes between the two sides'
// runs, with target rows of a few lengths, and source rows that fill a few sizes of block.
#include "base/macros.h"
#include "runtime/kernels/permute/cost.h"
#include "runtime/kernels/permute/tables/plan.h"

enum { VECTOR = PERMUTE_VECTOR_BYTES, SECTOR = PERMUTE_SECTOR_BYTES };
enum { FEWEST_RESIDENT = 3, SHORT_RUN_BYTES = 48 };

static const int row_bytes[] = {128, 256, 384, 512, 1024};
static const int block_counts[] = {1, 2, 3, 4, 6, 12}; // on a multiprocessor

typedef struct {
  const permute_problem *problem;
  int64_t bytes;
  int room[COUNT_OF(block_counts)];      // in shared memory
  int64_t share[COUNT_OF(block_counts)]; // of the array, that leaves work for all the blocks
  void (*visit)(void *user, table_tile *tile);
  void *user;
  int visited;
} tile_search;

// ---- A tile's measures ----

// What the start of each of a side's rows in each tile is a multiple of.
static int row_alignment(const table_tile *tile, permute_side side, int limit) {
  const table_run *run = &tile->run[side];
  const int64_t cut = tile->part[side] < run->steps ? tile->part[side] * run->step_bytes : 0;
  return permute_alignment_of(run->starts | (uint64_t)cut, limit);
}

// The source's rows, past a tile's own, that hold its halo.
static int count_halo_rows(const permute_problem *problem, const table_tile *tile) {
  const table_run *run = &tile->run[PERMUTE_TARGET];
  const int last = tile->halo_bytes - 1;
  int rows = 0, weight = 1, rest = last % (int)run->step_bytes / problem->element_bytes;
  for (int i = 0; i < run->whole_axes && rest > 0; i++) {
    const int extent = (int)problem->axis[run->axis[i]].extent, step = rest % extent;
    if (!(tile->run[PERMUTE_SOURCE].mask >> run->axis[i] & 1)) {
      rows += step * weight;
      weight *= extent;
    } else if (step > 0) {
      rows = weight - 1;
    }
    rest /= extent;
  }
  return last / (int)run->step_bytes * (int)run->step_rows + rows + 1;
}

static void measure_sides(const permute_problem *problem, table_tile *tile) {
  for (permute_side side = 0; side < PERMUTE_SIDES; side++) {
    const table_run *run = &tile->run[side], *other = &tile->run[table_other_side(side)];
    const int part = tile->part[tile->is_joint ? PERMUTE_SOURCE : side];
    const int rows =
        (int)other->step_rows * (tile->is_joint ? 1 : tile->part[table_other_side(side)]);
    tile->parts[side] = permute_ceil_div(run->steps, part);
    tile->side[side] =
        (table_side){.run_bytes = run->step_bytes * run->steps,
                     .part_bytes = (int)run->step_bytes * part,
                     .reach_bytes = (int)run->step_bytes * part,
                     .all_rows = (unsigned)(other->step_rows * (tile->is_joint ? 1 : other->steps)),
                     .part_rows = tile->is_joint ? 0 : rows,
                     .reach_rows = rows};
  }
  if (!tile->halo_bytes) return;
  tile->side[PERMUTE_TARGET].reach_bytes += tile->halo_bytes;
  if (tile->is_joint)
    tile->side[PERMUTE_SOURCE].reach_bytes +=
        (int)(permute_ceil_div(tile->halo_bytes, tile->run[PERMUTE_TARGET].step_bytes) *
              tile->run[PERMUTE_SOURCE].step_bytes);
  else
    tile->side[PERMUTE_SOURCE].reach_rows += count_halo_rows(problem, tile);
}

// ---- The cuts ----

// Cuts so many steps into equal parts of at most `most`, and of whole sectors if that costs little.
static int cut_steps(int64_t steps, int64_t step_bytes, int64_t most) {
  if (most >= steps) return (int)steps;
  const int64_t unit = SECTOR / permute_alignment_of((uint64_t)step_bytes, SECTOR);
  const int64_t grain = most >= 4 * unit ? unit : 1;
  return (int)permute_round_up(permute_ceil_div(steps, permute_ceil_div(steps, most & -grain)),
                               grain);
}

// The source's rows grow by a step at a time, or in a joint tile by a fold.
static void cut_source(tile_search *search, table_tile *tile) {
  const permute_problem *problem = search->problem;
  const table_run *run = &tile->run[PERMUTE_SOURCE];
  const table_side *source = &tile->side[PERMUTE_SOURCE];
  if (table_columns(problem, tile) > TABLE_MOST_COLUMNS) return;
  const int unit = tile->part[PERMUTE_SOURCE] = tile->is_joint ? tile->part[PERMUTE_TARGET] : 1;
  measure_sides(problem, tile);
  const int64_t rows = source->reach_rows, unit_bytes = source->part_bytes;
  const int64_t padding = TABLE_ROW_PADDING + source->reach_bytes - unit_bytes;
  const int64_t fixed = rows * (padding + TABLE_ENTRY_BYTES) + VECTOR +
                        table_per_unit(problem) * table_copy_pitch(problem, tile);
  const int64_t each = rows * unit_bytes + run->step_rows * TABLE_ENTRY_BYTES;
  const int64_t payload = run->step_rows * table_fold_bytes(tile);
  const int64_t widest = (TABLE_MOST_ROW_BYTES / rows - padding) / unit_bytes;
  const int64_t units = tile->parts[PERMUTE_SOURCE];
  for (int i = 0, last = 0; i < (int)COUNT_OF(block_counts); i++) {
    const int64_t fitting = (search->room[i] - fixed) / each;
    if (fitting < 1 || widest < 1) return;
    const uint64_t wanted = (uint64_t)(search->share[i] / payload + 1);
    const int count =
        cut_steps(units, unit_bytes, (int64_t)min_u64(wanted, min_u64(fitting, widest)));
    if (count == last) continue;
    last = count;
    tile->part[PERMUTE_SOURCE] = count * unit;
    tile->folds = tile->is_joint ? count : 1;
    tile->shared_bytes = (int)(fixed + count * each);
    measure_sides(problem, tile);
    const int lead = VECTOR - row_alignment(tile, PERMUTE_SOURCE, VECTOR);
    tile->vectors = (source->reach_bytes + lead + VECTOR - 1) / VECTOR;
    tile->lead =
        tile->parts[PERMUTE_TARGET] < tile->parts[PERMUTE_SOURCE] ? PERMUTE_TARGET : PERMUTE_SOURCE;
    if (table_blocks(tile) > INT32_MAX) return;
    search->visit(search->user, tile);
    search->visited++;
  }
}

// A halo within a joint tile loads nothing more, so that always has one.
static void cut_target(tile_search *search, table_tile *tile) {
  const table_run *run = &tile->run[PERMUTE_TARGET];
  for (int i = 0, last = 0; i < (int)COUNT_OF(row_bytes); i++) {
    const int part =
        cut_steps(run->steps, run->step_bytes, (int64_t)max_u64(row_bytes[i] / run->step_bytes, 1));
    if (part == last) continue;
    tile->part[PERMUTE_TARGET] = last = part;
    const int alignment = row_alignment(tile, PERMUTE_TARGET, SECTOR);
    const int halo = part < run->steps ? SECTOR - alignment : 0;
    tile->is_ragged = (alignment | run->step_bytes * run->steps) % SECTOR != 0;
    tile->halo_bytes = halo;
    cut_source(search, tile);
    tile->halo_bytes = 0;
    if (halo && !tile->is_joint && i > 1) cut_source(search, tile);
  }
}

// ---- The runs ----

// False if the whole axes alone are too much for a tile, or the runs too many to number.
static bool divide_run(const tile_search *search, table_tile *tile, permute_side side) {
  const permute_problem *problem = search->problem;
  const unsigned common = tile->run[table_other_side(side)].mask;
  table_run *run = &tile->run[side];
  run->whole_axes = run->axes - tile->is_joint;
  while (!tile->is_joint && run->whole_axes > 0 && !(common >> run->axis[run->whole_axes - 1] & 1))
    run->whole_axes--;
  run->next_axis = run->axes < problem->rank ? run->axis[run->axes] : -1;
  run->step_bytes = problem->element_bytes;
  run->step_rows = run->steps = 1;
  for (int i = 0; i < run->axes; i++) {
    const int64_t extent = problem->axis[run->axis[i]].extent;
    *(i < run->whole_axes ? &run->step_bytes : &run->steps) *= extent;
    if (i < run->whole_axes && !(common >> run->axis[i] & 1)) run->step_rows *= extent;
  }
  run->count = search->bytes / (run->step_bytes * run->steps);
  run->starts = (uint64_t)problem->alignment[side];
  for (int axis = 0; axis < problem->rank; axis++)
    if (!(run->mask >> axis & 1)) run->starts |= (uint64_t)problem->axis[axis].stride[side];
  return run->step_bytes <= TABLE_MOST_ROW_BYTES && run->count < INT32_MAX / 2;
}

static void try_runs(tile_search *search, table_tile *tile, bool is_joint, int shortest) {
  tile->is_joint = is_joint;
  for (permute_side side = 0; side < PERMUTE_SIDES; side++)
    if (!divide_run(search, tile, side) ||
        tile->run[side].step_bytes * tile->run[side].steps < shortest)
      return;
  if (tile->run[PERMUTE_SOURCE].step_bytes * tile->run[PERMUTE_TARGET].step_rows <=
      TABLE_MOST_ROW_BYTES)
    cut_target(search, tile);
}

// Where a run stops before an axis that the other lacks, a longer one has all its tiles and more.
static bool stops_early(const table_run *run, int longest, const table_run *other) {
  return run->axes < longest && !(other->mask >> run->axis[run->axes] & 1);
}

static void share_axes(tile_search *search, int shortest) {
  table_tile tile = {0};
  table_run *source = &tile.run[PERMUTE_SOURCE], *target = &tile.run[PERMUTE_TARGET];
  const int source_axes = permute_list_run(search->problem, PERMUTE_SOURCE, source->axis, NULL);
  const int target_axes = permute_list_run(search->problem, PERMUTE_TARGET, target->axis, NULL);
  for (source->axes = 1; source->axes <= source_axes; source->axes++) {
    source->mask |= 1U << source->axis[source->axes - 1];
    target->mask = 0;
    for (target->axes = 1; target->axes <= target_axes; target->axes++) {
      const int last = target->axis[target->axes - 1];
      target->mask |= 1U << last;
      if (!stops_early(source, source_axes, target) && !stops_early(target, target_axes, source))
        try_runs(search, &tile, false, shortest);
      if (last == source->axis[source->axes - 1]) try_runs(search, &tile, true, shortest);
    }
  }
}

void table_each_tile(const permute_problem *problem, const permute_device *device,
                     void (*visit)(void *user, table_tile *tile), void *user) {
  tile_search search = {problem, permute_total_bytes(problem), .visit = visit, .user = user};
  for (size_t i = 0; i < COUNT_OF(block_counts); i++) {
    search.room[i] = permute_shared_limit(device, (int)max_u64(block_counts[i], FEWEST_RESIDENT));
    search.share[i] = search.bytes / (device->multiprocessors * block_counts[i]) * 9 / 8;
  }
  share_axes(&search, SHORT_RUN_BYTES);
  if (search.visited == 0) share_axes(&search, 0);
}
