// The map's planner.
#include "runtime/kernels/map/plan.h"

#include <stdlib.h>

#include "base/macros.h"

enum {
  VECTOR_BYTES = 16,
  SECTOR_BYTES = 32,
  LINE_BYTES = 128,
  FLAT_THREADS = 256,
  FLAT_BYTES_PER_THREAD = 32, // Read plus written: enough in flight to hide the memory's latency.
  TILE_SIDE_BYTES = 256,
  TILE_MOST_SIDE = 128,
  TILE_MOST_THREADS = 512,
  TILE_MOST_SHARED_BYTES = 48 << 10,
  MOST_ARRAYS_FOR_RESIDENCY = 4, // More need the registers.
  LOW_TILE_HEIGHT = 4,
  SHORTEST_TILED_ROW = 16,
  SHORTEST_SLID_ROW_BYTES = 512,
};

// The axes that all the arrays share, the output's fastest first. Strides are in elements.
typedef struct layout {
  const checked_array *arrays;
  size_t count;
  uint32_t rank;
  uint64_t extents[PTXVM_MAX_AXES];
  int64_t strides[MAP_MOST_ARRAYS][PTXVM_MAX_AXES];
} layout;

static int64_t broadcast_stride(const checked_array *array, uint32_t rank, uint32_t axis) {
  uint32_t added = rank - array->rank;
  return axis < added || array->shape[axis - added] == 1 ? 0 : array->strides[axis - added];
}

static void swap_axes(layout *all, uint32_t a, uint32_t b) {
  uint64_t extent = all->extents[a];
  all->extents[a] = all->extents[b];
  all->extents[b] = extent;
  for (size_t i = 0; i < all->count; i++) {
    int64_t stride = all->strides[i][a];
    all->strides[i][a] = all->strides[i][b];
    all->strides[i][b] = stride;
  }
}

static void sort_axes(layout *all) {
  const checked_array *out = &all->arrays[0];
  for (uint32_t axis = 0; axis < out->rank; axis++) {
    if (out->shape[axis] == 1) continue;
    uint32_t at = all->rank++;
    all->extents[at] = out->shape[axis];
    for (size_t i = 0; i < all->count; i++)
      all->strides[i][at] = broadcast_stride(&all->arrays[i], out->rank, axis);
    for (; at > 0 && llabs(all->strides[0][at]) < llabs(all->strides[0][at - 1]); at--)
      swap_axes(all, at, at - 1);
  }
  if (all->rank == 0) all->extents[all->rank++] = 1;
}

static void merge_axes(layout *all) {
  uint32_t last = 0;
  for (uint32_t axis = 1; axis < all->rank; axis++) {
    bool continues = true;
    for (size_t i = 0; i < all->count; i++)
      continues &= all->strides[i][axis] == all->strides[i][last] * (int64_t)all->extents[last];
    if (continues)
      all->extents[last] *= all->extents[axis];
    else
      swap_axes(all, ++last, axis);
  }
  all->rank = last + 1;
}

static uint32_t ceil_log2(uint64_t n) { return n > 1 ? 64 - (uint32_t)__builtin_clzll(n - 1) : 0; }

static uint64_t ceil_power_of_2(uint64_t n) { return UINT64_C(1) << ceil_log2(n); }

static void set_divisor(map_axis *axis, bool wide_index) {
  axis->shift = ceil_log2(axis->extent);
  unsigned __int128 excess = ceil_power_of_2(axis->extent) - axis->extent;
  axis->magic = (uint64_t)((excess << (wide_index ? 64 : 32)) / axis->extent) + 1;
}

// The largest power of two, up to a vector, that divides all that was ORed into `bits`.
static uint32_t alignment(uint64_t bits) { return 1U << __builtin_ctzll(bits | VECTOR_BYTES); }

// Describes one array. Its axes after the first `kept` merge wherever its own strides allow.
static void describe(const layout *all, size_t i, uint32_t kept, map_plan *plan) {
  const checked_array *array = &all->arrays[i];
  map_access *access = &plan->accesses[i];
  int64_t step = all->strides[i][0];
  access->step = step == 1 ? MAP_STEP_UNIT : step == 0 ? MAP_STEP_ZERO : MAP_STEP_ANY;
  access->align = access->run_align = alignment(array->address | array->element_size);
  access->rank = 0;
  for (uint32_t axis = 0; axis < all->rank; axis++) {
    int64_t stride = all->strides[i][axis] * array->element_size;
    map_axis *last = access->rank > kept ? &access->axes[access->rank - 1] : NULL;
    if (last && stride == last->stride * (int64_t)last->extent)
      last->extent *= all->extents[axis];
    else
      access->axes[access->rank++] = (map_axis){.stride = stride, .extent = all->extents[axis]};
  }
  for (uint32_t axis = 0; axis < access->rank; axis++)
    set_divisor(&access->axes[axis], plan->wide_index);
}

// Runs start at the elements where origin + sum(coordinate * weight) is a multiple of their length.
typedef struct run_starts {
  uint64_t origin;
  int64_t weights[PTXVM_MAX_AXES];
} run_starts;

static uint32_t run_alignment(const layout *all, size_t i, const run_starts *starts, uint32_t run) {
  uint64_t size = all->arrays[i].element_size;
  uint64_t bits = (all->arrays[i].address - starts->origin * size) | run * size;
  for (uint32_t axis = 0; axis < all->rank; axis++)
    bits |= (uint64_t)(all->strides[i][axis] - starts->weights[axis]) * size;
  return alignment(bits);
}

static bool output_can_align(const layout *all) {
  return all->strides[0][0] == 1 && all->arrays[0].address % all->arrays[0].element_size == 0;
}

// ---- The flat loop -----------------------------------------------------------------------------

static uint32_t flat_passes(const layout *all, uint32_t run) {
  uint64_t bytes = 0;
  for (size_t i = 0; i < all->count; i++)
    if (all->arrays[i].count == all->arrays[0].count) bytes += run * all->arrays[i].element_size;
  return (uint32_t)ceil_div(FLAT_BYTES_PER_THREAD, max_u64(bytes, VECTOR_BYTES / 2));
}

static void plan_flat(const layout *all, map_plan *plan) {
  const checked_array *out = &all->arrays[0];
  map_flat_domain *domain = &plan->flat;
  plan->threads = FLAT_THREADS;
  plan->passes = flat_passes(all, plan->run);
  plan->wide_index = out->count > INT32_MAX;

  uint64_t per_block = (uint64_t)plan->threads * plan->run * plan->passes;
  uint64_t head = output_can_align(all) ? -out->address % LINE_BYTES / out->element_size : 0;
  domain->count = out->count;
  domain->head = min_u64(head, out->count);
  domain->body = (out->count - domain->head) / per_block * per_block;
  domain->edge_blocks = ceil_div(out->count - domain->body, plan->threads);
  plan->blocks = domain->edge_blocks + domain->body / per_block;

  run_starts starts = {.origin = -head, .weights = {1}};
  for (uint32_t axis = 1; axis < all->rank; axis++)
    starts.weights[axis] = starts.weights[axis - 1] * (int64_t)all->extents[axis - 1];
  for (size_t i = 0; i < all->count; i++) {
    map_access *access = &plan->accesses[i];
    describe(all, i, 0, plan);
    if (access->step == MAP_STEP_UNIT)
      access->run_align = run_alignment(all, i, &starts, plan->run);
    plan->splits |= access->rank > 1 && (access->axes[0].extent | head) % plan->run != 0;
  }
}

// ---- The tiled loop ----------------------------------------------------------------------------

static bool is_across(const layout *all, size_t i, uint32_t axis) {
  return i > 0 && all->strides[i][axis] == 1 && llabs(all->strides[i][0]) > 1;
}

// The axis along which the most transposed bytes are contiguous, or 0 if there are none.
static uint32_t across_axis(const layout *all) {
  uint32_t best = 0;
  uint64_t most = 0;
  for (uint32_t axis = 1; axis < all->rank; axis++) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < all->count; i++)
      if (is_across(all, i, axis)) bytes += all->arrays[i].count * all->arrays[i].element_size;
    if (bytes > most) best = axis;
    most = max_u64(most, bytes);
  }
  return best;
}

// Where the plane is a few rows high, as an image's channels are, one thread takes all the rows of
// its columns, and the L1 cache serves its neighbouring reads.
static bool is_low(const layout *all) { return all->extents[1] <= LOW_TILE_HEIGHT; }

static bool is_staged(const layout *all, size_t i) { return !is_low(all) && is_across(all, i, 1); }

static bool output_rows_are_aligned(const layout *all, uint32_t bytes) {
  uint64_t bits = all->arrays[0].address;
  for (uint32_t axis = 1; axis < all->rank; axis++)
    bits |= (uint64_t)all->strides[0][axis] * all->arrays[0].element_size;
  return bits % bytes == 0;
}

// Sliding rows costs a tile more in each, which short rows do not repay.
static bool rows_should_slide(const layout *all) {
  return output_can_align(all) && !output_rows_are_aligned(all, SECTOR_BYTES) &&
         all->extents[0] * all->arrays[0].element_size >= SHORTEST_SLID_ROW_BYTES;
}

static size_t tile_shared_bytes(const layout *all, const map_plan *plan) {
  size_t columns = plan->halo + plan->width;
  size_t bytes = 0;
  for (size_t i = 0; i < all->count; i++)
    if (is_staged(all, i))
      bytes += round_up(columns * plan->height * all->arrays[i].element_size, VECTOR_BYTES) +
               columns / plan->run * MAP_TILE_PADDING;
  return bytes;
}

// Sliding rows take more instructions, which more and lighter threads hide better. Runs of
// bytes need too many registers for more threads.
static uint32_t tile_passes(const map_plan *plan) { return plan->halo ? 2 : 4; }
static uint32_t tile_resident_threads(const map_plan *plan) {
  return plan->halo && plan->run < VECTOR_BYTES ? 1536 : 1024;
}

// Starts from a tile that is TILE_SIDE_BYTES both ways, gives what one side cannot use to the
// other, and shrinks it until it fits in shared memory.
static void choose_tile(const layout *all, map_plan *plan) {
  uint64_t staged_size = 0;
  for (size_t i = 0; i < all->count; i++)
    if (is_staged(all, i)) staged_size = max_u64(staged_size, all->arrays[i].element_size);
  uint64_t width = min_u64(TILE_SIDE_BYTES / VECTOR_BYTES * plan->run, TILE_MOST_SIDE);
  uint64_t height = staged_size ? min_u64(TILE_SIDE_BYTES / staged_size, TILE_MOST_SIDE) : 32;
  uint32_t passes = tile_passes(plan);
  uint64_t area = max_u64(width * height, 128 * passes * plan->run);
  area = min_u64(area, (uint64_t)TILE_MOST_THREADS * passes * plan->run);
  uint64_t widest = max_u64(ceil_power_of_2(all->extents[0]), VECTOR_BYTES);
  height = min_u64(area / min_u64(width, widest), ceil_power_of_2(all->extents[1]));
  plan->height = (uint32_t)height;
  plan->width = (uint32_t)min_u64(area >> ceil_log2(height), widest);

  while (tile_shared_bytes(all, plan) > TILE_MOST_SHARED_BYTES) {
    if (plan->width > max_u64(plan->height, max_u64(plan->halo, VECTOR_BYTES)))
      plan->width /= 2;
    else
      plan->height /= 2;
  }
  plan->shared_bytes = tile_shared_bytes(all, plan);
  uint32_t lanes = plan->width / plan->run;
  plan->threads = (uint32_t)max_u64(lanes * plan->height / passes, lanes);
  if (all->count <= MOST_ARRAYS_FOR_RESIDENCY)
    plan->resident_blocks = (uint32_t)min_u64(tile_resident_threads(plan) / plan->threads, 16);
}

static void choose_low_tile(const layout *all, map_plan *plan) {
  plan->threads =
      (uint32_t)min_u64(ceil_power_of_2(ceil_div(all->extents[0], plan->run)), FLAT_THREADS);
  plan->width = plan->threads * plan->run;
  plan->height = (uint32_t)ceil_power_of_2(all->extents[1]);
}

static void describe_tiled(const layout *all, size_t i, map_plan *plan) {
  map_access *access = &plan->accesses[i];
  describe(all, i, 2, plan);
  run_starts starts = {.weights = {1}};
  if (is_staged(all, i)) {
    access->step = MAP_STEP_ACROSS;
    starts = (run_starts){.weights = {0, 1}};
    access->run_align = run_alignment(all, i, &starts, plan->height);
  } else if (access->step == MAP_STEP_UNIT) {
    if (plan->halo) starts.origin = all->arrays[0].address / all->arrays[0].element_size;
    for (uint32_t axis = 1; plan->halo && axis < all->rank; axis++)
      starts.weights[axis] = all->strides[0][axis];
    access->run_align = run_alignment(all, i, &starts, plan->run);
  }
}

static void plan_tiled(const layout *all, map_plan *plan) {
  map_tiled_domain *domain = &plan->tiles;
  plan->halo = rows_should_slide(all) ? SECTOR_BYTES / all->arrays[0].element_size : 0;
  (is_low(all) ? choose_low_tile : choose_tile)(all, plan);
  domain->width = (int64_t)all->extents[0];
  domain->height = (int64_t)all->extents[1];
  domain->tiles_x.extent = ceil_div(all->extents[0] + plan->halo, plan->width);
  domain->tiles_y.extent = ceil_div(all->extents[1], plan->height);
  set_divisor(&domain->tiles_x, false);
  set_divisor(&domain->tiles_y, false);
  plan->blocks = domain->tiles_x.extent * domain->tiles_y.extent;
  for (uint32_t axis = 2; axis < all->rank; axis++) plan->blocks *= all->extents[axis];
  for (size_t i = 0; i < all->count; i++) describe_tiled(all, i, plan);
}

void map_plan_launch(const checked_array *arrays, size_t count, map_plan *plan) {
  layout all = {.arrays = arrays, .count = count};
  sort_axes(&all);
  merge_axes(&all);

  // A run of the widest type is one vector, so that every access of a warp is contiguous.
  uint64_t widest = 1;
  for (size_t i = 0; i < count; i++) widest = max_u64(widest, arrays[i].element_size);
  uint32_t across = all.extents[0] >= SHORTEST_TILED_ROW ? across_axis(&all) : 0;
  bool padded = all.rank > 1 && all.strides[0][1] != (int64_t)all.extents[0];
  plan->run = (uint32_t)(VECTOR_BYTES / widest);
  plan->tiled = across || (padded && rows_should_slide(&all));
  plan->wide_index = plan->splits = false;
  plan->shared_bytes = plan->resident_blocks = 0;

  for (; across > 1; across--) swap_axes(&all, across, across - 1);
  if (plan->tiled)
    plan_tiled(&all, plan);
  else
    plan_flat(&all, plan);
}
