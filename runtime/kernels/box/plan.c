// Lays a box out in shared memory, numbers the boxes, and writes the plan for the kernel.
#include "runtime/kernels/box/plan.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "runtime/kernels/box/draft.h"

enum {
  VECTOR = BOX_VECTOR_BYTES,
  SECTOR = BOX_SECTOR_BYTES,
  SHORTEST_RAGGED_RUN = 72, // Of words, that is worth staging.
  MOST_RAGGED_RUNS = 350,
  SHARED_BUDGET = 40 << 10,     // BOX_RESIDENT blocks fit a multiprocessor of an H100.
  SMALLEST_BUDGET = 4 << 10,    // For work that cannot fill the device with larger boxes.
  MOST_SHARED_BYTES = 48 << 10, // What any device gives a block.
  ENOUGH_BLOCKS = 400,
  ENOUGH_GENERAL_BLOCKS = 200, // Each takes longer to start.
  ENOUGH_FOR_LARGE_BOXES = 64 << 20,
};

const box_size box_sizes[BOX_SIZES] = {
    {BOX_RESIDENT, BOX_THREADS, 44 << 10}, {3, 416, 70 << 10}, {2, BOX_MOST_THREADS, 106 << 10}};

_Static_assert(sizeof(box_grid) % sizeof(int64_t) == 0, "the reaches follow it with no gap");
_Static_assert(sizeof(box_grid) + sizeof(box_shape) + 8 +
                       LAYOUT_MOST_OPERANDS * (sizeof(box_reach) + sizeof(box_stage)) <=
                   LAUNCH_MOST_PLAN_BYTES,
               "the largest plan fits a launch");

static void order_axes(box_draft *draft) {
  for (int i = 0; i < draft->all.count; i++) {
    const int64_t *strides = draft->all.operands[i].strides;
    int *order = draft->orders[i];
    for (int axis = 0; axis < draft->all.rank; axis++) {
      const uint64_t key = (uint64_t)llabs(strides[axis]) - 1; // A stride of zero goes last.
      int at = axis;
      for (; at > 0 && (uint64_t)llabs(strides[order[at - 1]]) - 1 > key; at--)
        order[at] = order[at - 1];
      order[at] = axis;
    }
  }
}

// The first output's bytes that follow each other, and whether their ends may lie inside sectors.
static int64_t output_run(const box_draft *draft, bool *is_ragged) {
  const layout *all = &draft->all;
  const operand *out = &all->operands[0];
  const int *order = draft->orders[0];
  int64_t run = out->size;
  int inner = 0;
  while (inner < all->rank && out->strides[order[inner]] == run)
    run *= all->extents[order[inner++]];
  int64_t bits = out->phase | run;
  for (int i = inner; i < all->rank; i++) bits |= out->strides[order[i]];
  *is_ragged = bits % SECTOR != 0;
  return run;
}

// Runs of less than a sector hold no whole vectors to speak of, nor do a few with ragged ends.
static bool stores_directly(const box_draft *draft) {
  const layout *all = &draft->all;
  for (int i = 0; i < all->count; i++)
    if (all->operands[i].role == OPERAND_OUTPUT && !operand_is_aligned(&all->operands[i]))
      return false;
  bool is_ragged;
  const int64_t run = output_run(draft, &is_ragged);
  const int shortest_ragged = all->operands[0].size < 4 ? 2 * SECTOR : SHORTEST_RAGGED_RUN;
  return !all->reduced && run < (is_ragged ? shortest_ragged : SECTOR);
}

// L2 must hold the lines of all the running boxes' ragged ends until they are written.
static bool has_many_ends(const box_draft *draft, int64_t budget) {
  bool is_ragged;
  const double runs = (double)budget / (double)output_run(draft, &is_ragged) *
                      (double)layout_operand_bytes(&draft->all, 0) /
                      (double)layout_total_bytes(&draft->all);
  return is_ragged && !draft->all.reduced && !stores_directly(draft) && runs > MOST_RAGGED_RUNS;
}

static void permute_ints(int *values, const int *list, int rank) {
  int old[BOX_AXES];
  memcpy(old, values, sizeof old);
  for (int axis = 0; axis < rank; axis++) values[axis] = old[list[axis]];
}

static unsigned permute_bits(unsigned old, const int *list, int rank) {
  unsigned bits = 0;
  for (int axis = 0; axis < rank; axis++) bits |= (old >> list[axis] & 1) << axis;
  return bits;
}

// Numbers the axes in the slab's order, so that the kernel walks them with no table between.
static void renumber_axes(box_draft *draft, const int *list) {
  layout *all = &draft->all;
  permute_ints(draft->extents, list, all->rank);
  permute_ints(draft->steps, list, all->rank);
  for (int i = 0; i <= all->count; i++) {
    int64_t old[BOX_AXES], *values = i < all->count ? all->operands[i].strides : all->extents;
    memcpy(old, values, sizeof old);
    for (int axis = 0; axis < all->rank; axis++) values[axis] = old[list[axis]];
  }
  all->reduced = permute_bits(all->reduced, list, all->rank);
  draft->far_repeats = permute_bits(draft->far_repeats, list, all->rank);
  order_axes(draft);
}

// Axes along which the box has one step go last, so that a thread's place needs no digit for them.
static int count_slab_axes(const box_draft *draft, box_march *way) {
  int count = 0;
  for (int i = 0; i < draft->all.rank; i++) {
    const int axis = way->slab_axes[i];
    if (draft->extents[axis] == 1 && axis != way->axis) continue;
    way->slab_axes[i] = way->slab_axes[count];
    way->slab_axes[count++] = axis;
  }
  return count;
}

static void describe_slab(box_draft *draft, const box_march *way, int axes) {
  box_shape *shape = &draft->shape;
  shape->slab.total = shape->outputs.total = 1;
  for (int axis = 0; axis < axes; axis++) {
    const bool marches = way->slab_axes[axis] == way->axis;
    if (marches) shape->march_axis = axis;
    box_add_digit(&shape->slab, marches ? way->stride : draft->extents[axis]);
    box_add_digit(&shape->outputs, box_reduces(draft, axis) ? 1 : draft->extents[axis]);
  }
  shape->march_stride = box_make_digit(way->stride);
  shape->march_extent = draft->extents[shape->march_axis];
  for (box_stage *stage = draft->stages; stage < draft->stages + draft->all.count; stage++)
    stage->hop = way->stride * stage->pitches[shape->march_axis];
  shape->alone = box_marches_alone(draft, shape->march_axis, way->stride);
  if (!draft->all.reduced || shape->alone) return;
  shape->partners = shape->slab.total / shape->outputs.total;
  shape->partners_first = box_reduces(draft, 0);
  shape->low_digits =
      box_make_digit(shape->partners_first ? shape->partners : shape->outputs.total);
  shape->cells = draft->shared_bytes;
  draft->shared_bytes += shape->slab.total * draft->cell_bytes;
}

// How many of box_sizes the work has enough boxes of, and the device has room for.
static int count_sizes(const box_draft *draft, const ptxvm_device_info *device) {
  int sizes = 1;
  while (sizes < BOX_SIZES && layout_total_bytes(&draft->all) >= ENOUGH_FOR_LARGE_BOXES &&
         (uint64_t)box_sizes[sizes].blocks * box_sizes[sizes].shared_bytes <=
             device->shared_bytes_per_multiprocessor)
    sizes++;
  return sizes;
}

// The estimate of shared memory leaves out the halo and some padding, so it may take a second try.
static void plan_box(box_draft *draft, const ptxvm_device_info *device) {
  const uint64_t share =
      layout_total_bytes(&draft->all) / (draft->is_general ? ENOUGH_GENERAL_BLOCKS : ENOUGH_BLOCKS);
  int64_t budget = (int64_t)min_u64(max_u64(share, SMALLEST_BUDGET), SHARED_BUDGET);
  order_axes(draft);
  if (has_many_ends(draft, budget)) budget /= 2;
  const int sizes = budget < SHARED_BUDGET ? 0 : count_sizes(draft, device);
  draft->room = 1;
  do {
    draft->shape = (box_shape){.direct = stores_directly(draft)};
    draft->splits = 0;
    box_march way;
    if (!box_choose_columns(draft, budget, &way)) {
      box_choose_extents(draft, draft->shape.direct ? budget / 2 : budget, sizes);
      box_lay_out(draft);
      way = box_choose_march(draft);
    }
    draft->shape.threads = draft->size->threads;
    const int axes = count_slab_axes(draft, &way);
    renumber_axes(draft, way.slab_axes);
    box_lay_out(draft);
    describe_slab(draft, &way, axes);
    budget = budget * 7 / 8;
    draft->room *= 7.0 / 8;
  } while ((uint64_t)draft->shared_bytes >
           (draft->size == box_sizes ? MOST_SHARED_BYTES : device->max_shared_bytes_per_block));
}

static void add_reaches(const box_draft *draft, kernel_launch *launch) {
  const layout *all = &draft->all;
  for (int i = 0; i < all->count; i++) {
    int64_t low, high;
    layout_reach(all, i, &low, &high);
    box_reach reach = {.low = low, .high = high};
    for (int axis = 0; axis < all->rank; axis++)
      reach.strides[axis] = all->operands[i].strides[axis];
    for (const operand *other = all->operands; other < all->operands + all->count; other++) {
      if (other->leader != i) continue;
      if (low + other->distance < reach.low) reach.low = low + other->distance;
      if (high + other->distance > reach.high) reach.high = high + other->distance;
    }
    const box_stage *stage = &draft->stages[i];
    reach.inner_low = reach.low - stage->first + VECTOR;
    reach.inner_high = reach.high - stage->first - stage->span - VECTOR;
    for (int digit = 0; digit < stage->rows.count; digit++) {
      const int axis = __builtin_ctz(stage->row_bits[digit]);
      reach.row_strides[digit] = reach.strides[axis];
      reach.row_overlaps[digit] = box_overlap_along(draft, axis);
      const int64_t farthest = (stage->rows.at[digit].radix - 1) * reach.row_strides[digit];
      *(farthest < 0 ? &reach.inner_low : &reach.inner_high) -= farthest;
    }
    launch_add_to_plan(launch, &reach, sizeof reach);
  }
}

static void write_ints(strbuf *source, const void *data, size_t bytes) {
  for (const int *value = data; bytes > 0; bytes -= sizeof *value, value++) {
    if (*value < 0) strbuf_putc(source, '-');
    strbuf_append_u64(source, (uint64_t)llabs(*value));
    strbuf_putc(source, ',');
  }
}

static void add_form(const box_draft *draft, bool specialised, kernel_plan *plan) {
  const size_t stage_bytes = draft->all.count * sizeof(box_stage);
  int outputs = 1;
  while (outputs < draft->all.count && draft->all.operands[outputs].role == OPERAND_OUTPUT)
    outputs++;
  strbuf_printf(&plan->source, "#define OPERANDS %d\n#define OUTPUTS %d\n", draft->all.count,
                outputs);
  if (specialised) {
    strbuf_puts(&plan->source, "#define FORM ");
    write_ints(&plan->source, &draft->shape, sizeof draft->shape);
    write_ints(&plan->source, draft->stages, stage_bytes);
    strbuf_putc(&plan->source, '\n');
    return;
  }
  launch_add_to_plan(&plan->launch, &draft->shape, sizeof draft->shape);
  launch_add_to_plan(&plan->launch, draft->stages, stage_bytes);
  launch_add_to_plan(&plan->launch, &(int){0}, plan->launch.plan_bytes % sizeof(int64_t));
}

static ptxvm_status write_launch(box_draft *draft, const ptxvm_device_info *device,
                                 bool specialised, kernel_plan *plan) {
  kernel_launch *launch = &plan->launch;
  box_grid grid;
  if (!box_number(draft, &grid))
    return error_set(PTXVM_ERROR_LIMIT, "the arrays are too large for one launch");
  launch->shapes[0].blocks = grid.kept_boxes * grid.splits;
  grid.clustered = device->has_cluster_launch && grid.splits > 1 &&
                   grid.splits <= BOX_MOST_CLUSTER &&
                   launch->shapes[0].blocks <= BOX_CLUSTERED_BLOCKS;
  launch->shapes[0].threads = (uint32_t)draft->shape.threads;
  launch->shapes[0].shared_bytes = (uint32_t)draft->shared_bytes;
  if (grid.clustered) {
    launch->shapes[0].cluster = grid.splits;
  } else if (grid.splits > 1) {
    const uint64_t cells = (uint64_t)grid.kept_boxes * draft->shape.outputs.total;
    launch->shapes[1].blocks = (uint32_t)ceil_div(cells, grid.lanes);
    launch->shapes[1].threads = BOX_JOINING_THREADS;
    launch->shapes[1].shared_bytes = BOX_JOINING_THREADS * (uint32_t)draft->cell_bytes;
    launch->scratch_bytes = cells * grid.splits * draft->cell_bytes;
  }
  launch_add_to_plan(launch, &grid, sizeof grid);
  add_reaches(draft, launch);
  add_form(draft, specialised, plan);
  return PTXVM_OK;
}

ptxvm_status box_plan_launch(const layout *all, int cell_bytes, const ptxvm_device_info *device,
                             bool specialised, kernel_plan *plan) {
  box_draft *draft = mem_alloc(sizeof *draft);
  if (!draft) return PTXVM_ERROR_OUT_OF_MEMORY;
  memcpy(&draft->all, all, layout_bytes(all));
  memset(draft->extents, 0, sizeof draft->extents);
  memset(draft->steps, 0, sizeof draft->steps);
  draft->cell_bytes = cell_bytes;
  draft->is_general = !specialised && !all->reduced;
  draft->largest_input = layout_largest_input(all);
  draft->far_repeats = all->reduced ? 0 : layout_far_repeats(all);
  plan_box(draft, device);
  if (specialised && draft->shape.abreast) box_stream_columns(draft);
  for (int i = 0; !specialised && i < all->count; i++) box_share_rows(draft, i);
  ptxvm_status status = write_launch(draft, device, specialised, plan);
  mem_free(draft);
  return status;
}
