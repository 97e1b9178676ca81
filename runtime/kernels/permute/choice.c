// A permute starts on the general kernels. Its own kernel is a tiled one, unless a box does better:
// that has rows with gaps or that run backwards, fetches the sectors that it writes in part, and
// has more ways round bank conflicts.
#include "runtime/kernels/permute/choice.h"

#include "base/error.h"
#include "runtime/kernels/box/plan.h"
#include "runtime/kernels/headers.h"
#include "runtime/kernels/permute/sources.h"

enum { SHORT_RUN_BYTES = 1024, MOST_PASSES_FOR_A_SECTOR = 4 };

static const ptxvm_header sources[] = {
    COMMON_HEADERS,
    {"arguments.h", embedded_arguments_h},
    {"boxes.cu", embedded_boxes_cu},
    {"elements.cu", embedded_elements_cu},
    {"load.cuh", embedded_load_cuh},
    {"planes.cu", embedded_planes_cu},
    {"store.cuh", embedded_store_cuh},
    {"tiles.cu", embedded_tiles_cu},
    {"walk.cuh", embedded_walk_cuh},
};
static const kernel_family tiled = {"permute.cu", {"permute_tiles"}, sources, COUNT_OF(sources)};
static const kernel_family boxed = {"permute.cu", {"permute_boxes"}, sources, COUNT_OF(sources)};
enum { BOXES, ELEMENTS, PLANES };
static const kernel_family general = {"permute.cu",
                                      {"permute_boxes", "permute_elements", "permute_planes"},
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

void permute_describe_tiles(const permute_plan *tiles, const permute_problem *problem,
                            kernel_plan *plan) {
  char source[PERMUTE_SOURCE_SIZE];
  permute_plan_source(tiles, problem, source);
  strbuf_puts(&plan->source, source);
  plan->family = &tiled;
  plan->launch.shapes[0].blocks = tiles->blocks;
  plan->launch.shapes[0].threads = (uint32_t)tiles->threads;
  plan->launch.shapes[0].shared_bytes = (uint32_t)tiles->tile.shared_bytes;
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

// The three kernels are one module, so the others plan the least box for the sake of its source.
static ptxvm_status plan_general(const permute_problem *problem, const ptxvm_device_info *device,
                                 kernel_plan *plan) {
  static const permute_problem single = {.element_bytes = 1, .alignment = {1, 1}};
  permute_plan simple;
  const int kernel = permute_plan_planes(&simple, problem)     ? PLANES
                     : permute_plan_elements(&simple, problem) ? ELEMENTS
                                                               : BOXES;
  TRY(plan_boxes(kernel == BOXES ? problem : &single, device, false, plan));
  strbuf_puts(&plan->source,
              "#include \"arguments.h\"\n#include \"elements.cu\"\n#include \"planes.cu\"\n");
  if (kernel == BOXES) return PTXVM_OK;
  plan->launch.shapes[BOXES].blocks = plan->launch.plan_bytes = 0;
  plan->launch.shapes[kernel].blocks = simple.blocks;
  plan->launch.shapes[kernel].threads = (uint32_t)simple.threads;
  plan->launch.shapes[kernel].shared_bytes = (uint32_t)simple.tile.shared_bytes;
  launch_add_to_plan(&plan->launch, &simple.arguments, sizeof simple.arguments);
  return PTXVM_OK;
}

// Whether the target has short runs that end beside gaps, inside sectors.
static bool has_loose_ends(const permute_plan *tiles, const permute_problem *problem) {
  int64_t run = problem->element_bytes;
  int axis = 0;
  for (; axis < problem->rank && problem->axis[axis].stride[PERMUTE_TARGET] == run; axis++)
    run *= problem->axis[axis].extent;
  return axis < problem->rank && run < SHORT_RUN_BYTES &&
         (run | tiles->tile.walk[PERMUTE_TARGET].alignment) % PERMUTE_SECTOR_BYTES != 0;
}

static bool tiles_suit(const permute_plan *tiles, const permute_problem *problem) {
  const permute_walk *walks = tiles->tile.walk;
  const double gathers_in_a_sector = 1 / (double)min_u64(problem->element_bytes, 4);
  return walks[PERMUTE_SOURCE].grain && walks[PERMUTE_TARGET].grain &&
         tiles->bank_passes * gathers_in_a_sector <= MOST_PASSES_FOR_A_SECTOR &&
         !has_loose_ends(tiles, problem);
}

ptxvm_status permute_plan_launch(const void *problem, const ptxvm_device_info *device,
                                 bool specialised, kernel_plan *plan) {
  if (!specialised) return plan_general(problem, device, plan);
  const permute_device limits = permute_device_of(device);
  permute_plan tiles;
  if (!permute_plan_tiles(&tiles, problem, &limits) || !tiles_suit(&tiles, problem))
    return plan_boxes(problem, device, true, plan);
  permute_describe_tiles(&tiles, problem, plan);
  return PTXVM_OK;
}
