// A permute starts on the general kernels. Its own kernel is a tiled one, unless a box does better:
// that has rows with gaps or that run backwards, completes the sectors that it writes in part, and
// has more ways round bank conflicts.
#include "runtime/kernels/permute/choice.h"

#include "base/error.h"
#include "runtime/kernels/box/plan.h"
#include "runtime/kernels/headers.h"
#include "runtime/kernels/permute/sources.h"
#include "runtime/kernels/permute/tables/cost.h"

enum {
  SHORT_RUN_BYTES = 1024,
  SHORT_ROW_BYTES = 256,
  SHORTEST_SOURCE_RUN_BYTES = 128,
  MOST_PASSES_FOR_A_SECTOR = 4
};

// A box is the quicker where a table would cost more.
#define MOST_STREAM_COST 0.45
#define MOST_CACHED_COST 1.1

static const ptxvm_header sources[] = {
    COMMON_HEADERS,
    {"arguments.h", embedded_arguments_h},
    {"boxes.cu", embedded_boxes_cu},
    {"elements.cu", embedded_elements_cu},
    {"load.cuh", embedded_load_cuh},
    {"planes.cu", embedded_planes_cu},
    {"store.cuh", embedded_store_cuh},
    {"tables.cu", embedded_tables_cu},
    {"tiles.cu", embedded_tiles_cu},
    {"walk.cuh", embedded_walk_cuh},
};
static const kernel_family tiled = {"permute.cu", {"permute_tiles"}, sources, COUNT_OF(sources)};
static const kernel_family boxed = {"permute.cu", {"permute_boxes"}, sources, COUNT_OF(sources)};
enum { BOXES, ELEMENTS, PLANES, TABLES };
static const kernel_family general = {
    "permute.cu",
    {"permute_boxes", "permute_elements", "permute_planes", "permute_tables"},
    sources,
    COUNT_OF(sources)};

permute_device permute_device_of(const ptxvm_device_info *device) {
  return (permute_device){
      .multiprocessors = (int)device->multiprocessors,
      .threads_per_multiprocessor = (int)device->max_threads_per_multiprocessor,
      .shared_per_multiprocessor = (int)device->shared_bytes_per_multiprocessor,
      .shared_per_block = (int)device->max_shared_bytes_per_block,
  };
}

static kernel_shape shape_of(const permute_plan *plan) {
  return (kernel_shape){plan->blocks, (uint32_t)plan->threads, (uint32_t)plan->tile.shared_bytes,
                        0};
}

void permute_describe_tiles(const permute_plan *tiles, const permute_problem *problem,
                            kernel_plan *plan) {
  char source[PERMUTE_SOURCE_SIZE];
  permute_plan_source(tiles, problem, source);
  strbuf_puts(&plan->source, source);
  plan->family = &tiled;
  plan->launch.shapes[0] = shape_of(tiles);
  if (!tiles->launch_bound)
    launch_add_to_plan(&plan->launch, &tiles->arguments, sizeof tiles->arguments);
}

// The planner may count on no more of an address than its alignment, which stands in for it.
static ptxvm_status plan_boxes(const permute_problem *problem, const ptxvm_device_info *device,
                               bool specialised, kernel_plan *plan) {
  layout all;
  layout_start(&all, 0, NULL);
  all.rank = (int32_t)max_u64(problem->rank, 1);
  for (permute_side side = PERMUTE_SIDES; side-- > 0;) {
    operand *one = layout_add(&all, side == PERMUTE_TARGET ? OPERAND_OUTPUT : OPERAND_INPUT,
                              (size_t)problem->element_bytes);
    one->phase = (uint16_t)(problem->alignment[side] % LAYOUT_PERIOD);
    for (int axis = 0; axis < all.rank; axis++) {
      all.extents[axis] = (int64_t)max_u64(problem->axis[axis].extent, 1);
      one->strides[axis] = problem->axis[axis].stride[side];
    }
  }
  TRY(box_plan_launch(&all, 0, device, specialised, plan));
  const int64_t element_bytes = problem->element_bytes;
  launch_add_to_plan(&plan->launch, &element_bytes, sizeof element_bytes);
  if (specialised)
    strbuf_printf(&plan->source, "#define ELEMENT_BYTES %d\n", problem->element_bytes);
  strbuf_puts(&plan->source, "#include \"boxes.cu\"\n");
  plan->family = specialised ? &boxed : &general;
  return PTXVM_OK;
}

// The general kernels are one module, so the others plan the least box for the sake of its source.
static ptxvm_status plan_module(const permute_problem *boxes, const ptxvm_device_info *device,
                                kernel_plan *plan) {
  static const permute_problem single = {.element_bytes = 1, .alignment = {1, 1}};
  TRY(plan_boxes(boxes ? boxes : &single, device, false, plan));
  strbuf_puts(&plan->source, "#include \"arguments.h\"\n#include \"elements.cu\"\n"
                             "#include \"planes.cu\"\n#include \"tables.cu\"\n");
  if (!boxes) plan->launch.shapes[BOXES].blocks = plan->launch.plan_bytes = 0;
  return PTXVM_OK;
}

ptxvm_status permute_describe_table(const table_plan *table, const ptxvm_device_info *device,
                                    kernel_plan *plan) {
  TRY(plan_module(NULL, device, plan));
  plan->launch.shapes[TABLES] =
      (kernel_shape){table->blocks, (uint32_t)table->threads, (uint32_t)table->shared_bytes, 0};
  launch_add_to_plan(&plan->launch, &table->arguments, sizeof table->arguments);
  return PTXVM_OK;
}

// Whether the target has short runs that end beside gaps, inside sectors.
static bool has_loose_ends(const permute_problem *problem) {
  int order[PERMUTE_MAX_AXES];
  int64_t run;
  const int axes = permute_list_run(problem, PERMUTE_TARGET, order, &run);
  int64_t bits = run | problem->alignment[PERMUTE_TARGET];
  for (int i = axes; i < problem->rank; i++) bits |= problem->axis[order[i]].stride[PERMUTE_TARGET];
  return axes < problem->rank && run < SHORT_RUN_BYTES && bits % PERMUTE_SECTOR_BYTES != 0;
}

// A box's rows run through the source's small gaps, and it does well where a table has few rows.
static bool plan_table(table_plan *table, const permute_problem *problem,
                       const permute_device *device) {
  int order[PERMUTE_MAX_AXES];
  int64_t run;
  long long low, high;
  permute_list_run(problem, PERMUTE_SOURCE, order, &run);
  return run >= SHORTEST_SOURCE_RUN_BYTES && !has_loose_ends(problem) &&
         permute_readable(problem, &low, &high) && table_make_plan(table, problem, device) &&
         table->cost < (table_is_cached(problem) ? MOST_CACHED_COST : MOST_STREAM_COST);
}

static ptxvm_status plan_general(const permute_problem *problem, const ptxvm_device_info *device,
                                 kernel_plan *plan) {
  permute_plan brief;
  const bool in_planes = permute_plan_planes(&brief, problem);
  if (in_planes || permute_plan_elements(&brief, problem)) {
    TRY(plan_module(NULL, device, plan));
    plan->launch.shapes[in_planes ? PLANES : ELEMENTS] = shape_of(&brief);
    launch_add_to_plan(&plan->launch, &brief.arguments, sizeof brief.arguments);
    return PTXVM_OK;
  }
  const permute_device limits = permute_device_of(device);
  table_plan table;
  return plan_table(&table, problem, &limits) ? permute_describe_table(&table, device, plan)
                                              : plan_module(problem, device, plan);
}

static bool tiles_suit(const permute_plan *tiles, const permute_problem *problem) {
  const permute_walk *walks = tiles->tile.walk;
  const double gathers_in_a_sector = 1 / (double)min_u64(problem->element_bytes, 4);
  return walks[PERMUTE_SOURCE].grain && walks[PERMUTE_TARGET].grain &&
         tiles->bank_passes * gathers_in_a_sector <= MOST_PASSES_FOR_A_SECTOR &&
         !has_loose_ends(problem);
}

// Where the array is large and these are short, even a general table is quicker than a box.
static bool has_short_rows(const permute_plan *tiles) {
  const permute_walk *walks = tiles->tile.walk;
  return !tiles->launch_bound && min_u64(walks[PERMUTE_SOURCE].run_bytes,
                                         walks[PERMUTE_TARGET].run_bytes) < SHORT_ROW_BYTES;
}

ptxvm_status permute_plan_launch(const void *problem, const ptxvm_device_info *device,
                                 bool specialised, kernel_plan *plan) {
  if (!specialised) return plan_general(problem, device, plan);
  const permute_device limits = permute_device_of(device);
  permute_plan tiles;
  table_plan table;
  const bool has_tiles = permute_plan_tiles(&tiles, problem, &limits);
  if (has_tiles && tiles_suit(&tiles, problem)) {
    permute_describe_tiles(&tiles, problem, plan);
    return PTXVM_OK;
  }
  if (has_tiles && has_short_rows(&tiles) && plan_table(&table, problem, &limits))
    return permute_describe_table(&table, device, plan);
  return plan_boxes(problem, device, true, plan);
}
