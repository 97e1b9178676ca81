// Lays a box out in shared memory, numbers the boxes, and writes the plan for the kernel.
#include "runtime/kernels/box/plan.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "runtime/kernels/box/draft.h"

enum {
  VECTOR = BOX_VECTOR_BYTES,
  SECTOR = BOX_SECTOR_BYTES,
  SHARED_BUDGET = 40 << 10,     // BOX_RESIDENT blocks fit a multiprocessor of an H100.
  SMALLEST_BUDGET = 4 << 10,    // For work that cannot fill the device with larger boxes.
  MOST_SHARED_BYTES = 48 << 10, // What any device gives a block.
  ENOUGH_BLOCKS = 400,
};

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

// Runs of less than a sector hold no whole vectors to speak of.
static bool stores_directly(const box_draft *draft) {
  const layout *all = &draft->all;
  for (int i = 0; i < all->count; i++)
    if (all->operands[i].role == OPERAND_OUTPUT && !operand_is_aligned(&all->operands[i]))
      return false;
  int64_t run = all->operands[0].size;
  for (int i = 0; i < all->rank && all->operands[0].strides[draft->orders[0][i]] == run; i++)
    run *= all->extents[draft->orders[0][i]];
  return !all->reduced && run < SECTOR;
}

static void permute_ints(int *values, const int *list, int rank) {
  int old[BOX_AXES];
  memcpy(old, values, sizeof old);
  for (int axis = 0; axis < rank; axis++) values[axis] = old[list[axis]];
}

// Numbers the axes in the slab's order, so that the kernel walks them with no table between.
static void renumber_axes(box_draft *draft, const int *list) {
  layout *all = &draft->all;
  const uint32_t reduced = all->reduced;
  permute_ints(draft->extents, list, all->rank);
  permute_ints(draft->steps, list, all->rank);
  for (int i = 0; i <= all->count; i++) {
    int64_t old[BOX_AXES], *values = i < all->count ? all->operands[i].strides : all->extents;
    memcpy(old, values, sizeof old);
    for (int axis = 0; axis < all->rank; axis++) values[axis] = old[list[axis]];
  }
  all->reduced = 0;
  for (int axis = 0; axis < all->rank; axis++) all->reduced |= (reduced >> list[axis] & 1) << axis;
  order_axes(draft);
}

static void describe_slab(box_draft *draft, const box_march *way) {
  box_shape *shape = &draft->shape;
  box_clear_digits(&shape->slab);
  box_clear_digits(&shape->outputs);
  for (int axis = 0; axis < draft->all.rank; axis++) {
    const bool marches = way->slab_axes[axis] == way->axis;
    if (marches) shape->march_axis = axis;
    box_set_digit(&shape->slab, axis, marches ? way->stride : draft->extents[axis]);
    if (!box_reduces(draft, axis)) box_set_digit(&shape->outputs, axis, draft->extents[axis]);
  }
  shape->march_extent = draft->extents[shape->march_axis];
  shape->alone = box_marches_alone(draft, shape->march_axis, way->stride);
  if (!draft->all.reduced || shape->alone) return;
  shape->partners = shape->slab.total / shape->outputs.total;
  shape->partners_first = box_reduces(draft, 0);
  shape->low_digits =
      box_make_digit(shape->partners_first ? shape->partners : shape->outputs.total);
  shape->cells = draft->shared_bytes;
  draft->shared_bytes += shape->slab.total * draft->cell_bytes;
}

// The estimate of shared memory leaves out the halo and some padding, so it may take a second try.
static void plan_box(box_draft *draft) {
  const uint64_t share = layout_total_bytes(&draft->all) / ENOUGH_BLOCKS;
  int64_t budget = (int64_t)min_u64(max_u64(share, SMALLEST_BUDGET), SHARED_BUDGET);
  order_axes(draft);
  do {
    draft->shape = (box_shape){.direct = stores_directly(draft)};
    box_choose_extents(draft, draft->shape.direct ? budget / 2 : budget);
    box_lay_out(draft);
    const box_march way = box_choose_march(draft);
    renumber_axes(draft, way.slab_axes);
    box_lay_out(draft);
    describe_slab(draft, &way);
    budget = budget * 7 / 8;
  } while (draft->shared_bytes > MOST_SHARED_BYTES);
}

static void add_reaches(const box_draft *draft, kernel_launch *launch) {
  const layout *all = &draft->all;
  for (int i = 0; i < all->count; i++) {
    int64_t low, high;
    layout_reach(all, i, &low, &high);
    box_reach reach = {.low = low, .high = high};
    for (int axis = 0; axis < all->rank; axis++)
      reach.strides[axis] = all->operands[i].strides[axis];
    for (int cut = 0; cut < draft->shape.cuts; cut++)
      reach.cut_strides[cut] = reach.strides[draft->shape.cut_axes[cut]];
    for (const operand *other = all->operands; other < all->operands + all->count; other++) {
      if (other->leader != i) continue;
      if (low + other->distance < reach.low) reach.low = low + other->distance;
      if (high + other->distance > reach.high) reach.high = high + other->distance;
    }
    const box_stage *stage = &draft->stages[i];
    reach.inner_low = reach.low - stage->first + VECTOR;
    reach.inner_high = reach.high - stage->first - stage->span - VECTOR;
    for (int axis = 0; stage->method == BOX_VECTORS && axis < all->rank; axis++) {
      const int64_t farthest = (stage->rows.at[axis].radix - 1) * reach.strides[axis];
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

static ptxvm_status write_launch(box_draft *draft, bool specialised, kernel_plan *plan) {
  kernel_launch *launch = &plan->launch;
  box_grid grid;
  if (!box_number(draft, &grid))
    return error_set(PTXVM_ERROR_LIMIT, "the arrays are too large for one launch");
  launch->shapes[0].blocks = grid.kept_boxes * grid.splits;
  launch->shapes[0].threads = BOX_THREADS;
  launch->shapes[0].shared_bytes = (uint32_t)draft->shared_bytes;
  if (grid.splits > 1) {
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

ptxvm_status box_plan_launch(const layout *all, int cell_bytes, bool specialised,
                             kernel_plan *plan) {
  box_draft *draft = mem_alloc(sizeof *draft);
  if (!draft) return PTXVM_ERROR_OUT_OF_MEMORY;
  memcpy(&draft->all, all, layout_bytes(all));
  memset(draft->extents, 0, sizeof draft->extents);
  memset(draft->steps, 0, sizeof draft->steps);
  draft->cell_bytes = cell_bytes;
  draft->largest_input = layout_largest_input(all);
  plan_box(draft);
  for (int i = 0; !specialised && i < all->count; i++) box_share_rows(&draft->stages[i]);
  ptxvm_status status = write_launch(draft, specialised, plan);
  mem_free(draft);
  return status;
}
