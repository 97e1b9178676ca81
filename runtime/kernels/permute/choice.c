// A permute starts on the general kernels. Its own kernel is a tiled one, unless a side lacks the
// contiguous runs that tiles need; a box's rows may have gaps, and run backwards.
#include "runtime/kernels/permute/choice.h"

#include "base/error.h"
#include "runtime/kernels/box/plan.h"
#include "runtime/kernels/headers.h"
#include "runtime/kernels/permute/sources.h"

static const ptxvm_header sources[] = {
    COMMON_HEADERS,
    {"arguments.h", embedded_arguments_h},
    {"boxes.cu", embedded_boxes_cu},
    {"elements.cu", embedded_elements_cu},
    {"load.cuh", embedded_load_cuh},
    {"store.cuh", embedded_store_cuh},
    {"tiles.cu", embedded_tiles_cu},
    {"walk.cuh", embedded_walk_cuh},
};
static const kernel_family tiled = {"permute.cu", {"permute_tiles"}, sources, COUNT_OF(sources)};
static const kernel_family boxed = {"permute.cu", {"permute_boxes"}, sources, COUNT_OF(sources)};
static const kernel_family general = {
    "permute.cu", {"permute_boxes", "permute_elements"}, sources, COUNT_OF(sources)};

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
static ptxvm_status plan_boxes(const permute_problem *problem, bool specialised,
                               kernel_plan *plan) {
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
  TRY(box_plan_launch(&all, 0, specialised, plan));
  const int64_t element_bytes = problem->element_bytes;
  launch_add_to_plan(&plan->launch, &element_bytes, sizeof element_bytes);
  if (specialised)
    strbuf_printf(&plan->source, "#define ELEMENT_BYTES %d\n", problem->element_bytes);
  strbuf_puts(&plan->source, "#include \"boxes.cu\"\n");
  plan->family = specialised ? &boxed : &general;
  return PTXVM_OK;
}

static ptxvm_status plan_general(const permute_problem *problem, kernel_plan *plan) {
  const bool is_small =
      permute_element_count(problem) * problem->element_bytes < LAUNCH_SPECIALISED_BYTES;
  // The two kernels are one module, so a small array plans the least box for the sake of its
  // source.
  const permute_problem single = {.element_bytes = 1, .alignment = {1, 1}};
  TRY(plan_boxes(is_small ? &single : problem, false, plan));
  strbuf_puts(&plan->source, "#include \"arguments.h\"\n#include \"elements.cu\"\n");
  if (!is_small) return PTXVM_OK;
  permute_plan elements;
  permute_plan_elements(&elements, problem);
  plan->launch.shapes[0].blocks = plan->launch.plan_bytes = 0;
  plan->launch.shapes[1].blocks = elements.blocks;
  plan->launch.shapes[1].threads = (uint32_t)elements.threads;
  launch_add_to_plan(&plan->launch, &elements.arguments, sizeof elements.arguments);
  return PTXVM_OK;
}

ptxvm_status permute_plan_launch(const void *problem, const ptxvm_device_info *device,
                                 bool specialised, kernel_plan *plan) {
  if (!specialised) return plan_general(problem, plan);
  const permute_device limits = permute_device_of(device);
  permute_plan tiles;
  if (!permute_plan_tiles(&tiles, problem, &limits) || !tiles.tile.walk[PERMUTE_SOURCE].grain ||
      !tiles.tile.walk[PERMUTE_TARGET].grain)
    return plan_boxes(problem, true, plan);
  permute_describe_tiles(&tiles, problem, plan);
  return PTXVM_OK;
}
