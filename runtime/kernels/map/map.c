// ptxvm_map and its kin: check the arrays, find the launch and queue it.
#include "base/dtype.h"
#include "base/error.h"
#include "base/mem.h"
#include "runtime/kernels/box/plan.h"
#include "runtime/kernels/map/work.h"

static ptxvm_status check_shapes(const map_call *call) {
  const ptxvm_array *out = call->outputs[0].array;
  char shapes[2][SHAPE_TEXT_BYTES];
  TRY(array_check_type(out, "the output"));
  ptxvm_array all = *out;
  TRY(map_broadcast(call, &all));
  if (!array_has_shape(out, all.rank, all.shape))
    return error_set(
        PTXVM_ERROR_INVALID_ARGUMENT, "the output has shape %s, but the inputs broadcast it to %s",
        shape_text(out->rank, out->shape, shapes[0]), shape_text(all.rank, all.shape, shapes[1]));
  for (size_t i = 1; i < call->output_count; i++) {
    const ptxvm_array *other = call->outputs[i].array;
    if (array_check_type(other, "the output") != PTXVM_OK) return error_prefix("output %zu", i + 1);
    if (!array_has_shape(other, out->rank, out->shape))
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "output %zu has shape %s, but the first has %s", i + 1,
                       shape_text(other->rank, other->shape, shapes[0]),
                       shape_text(out->rank, out->shape, shapes[1]));
  }
  return PTXVM_OK;
}

static void write_box_kernel(const map_work *work, strbuf *source) {
  const size_t count = work->call->output_count;
  strbuf_puts(source, "#include \"march.cuh\"\n");
  work_write_heading(work, map_family.kernels[0], "BOX_MOST_THREADS, 2",
                     "const __grid_constant__ Plan plan", source);
  strbuf_puts(source, "  const auto compute = [&](const Cursor &at) {\n");
  for (size_t i = 0; i < count; i++) {
    strbuf_printf(source, "    const auto result%zu = narrowed<%s>(", i,
                  expression_element_type(work->arrays[i].dtype));
    work_write_call(work, i, source);
    strbuf_puts(source, ");\n");
  }
  strbuf_puts(source, "    return [=](auto to) {");
  for (size_t i = 0; i < count; i++) strbuf_printf(source, " to.write(%zu, result%zu);", i, i);
  strbuf_puts(source, " };\n  };\n  map_box(");
  work_write_box(work, source);
  strbuf_puts(source, ", [&](const Box &box) { map_elements(box, compute); });\n}\n");
}

static ptxvm_status plan_map(const void *data, const ptxvm_device_info *device, bool specialised,
                             kernel_plan *plan) {
  const map_work *work = data;
  ptxvm_dtype dtypes[PTXVM_MAX_MAP_OUTPUTS];
  plan->family = &map_family;
  TRY(work_write_expressions(work, !specialised, &plan->source, dtypes));
  for (size_t i = 0; i < work->call->output_count; i++)
    TRY(array_check_holds(work->arrays[i].dtype, dtypes[i]));
  if (specialised && flat_suits(&work->all)) return flat_plan_launch(work, plan);
  TRY(box_plan_launch(&work->all, 0, device, specialised, plan));
  write_box_kernel(work, &plan->source);
  return PTXVM_OK;
}

static ptxvm_status queue_map(map_work *work, const map_call *call, ptxvm_stream stream) {
  TRY(work_start(work, call));
  TRY(check_shapes(call));
  const ptxvm_array *out = call->outputs[0].array;
  work_add_index_names(work, out->rank);
  layout_start(&work->all, out->rank, out->shape);
  TRY(work_add_outputs(work));
  TRY(work_add_inputs(work));
  if (work->arrays[0].count == 0) return PTXVM_OK;
  layout_simplify(&work->all, 0, true, work->addresses);
  layout_place(&work->all, work->addresses);

  kernel_launch launch;
  ptxvm_arg args[MAP_MOST_ARGUMENTS];
  TRY(work_find_launch(work, plan_map, flat_suits(&work->all), &launch));
  return launch_queue(&launch, args, work_list_arguments(work, args), stream);
}

ptxvm_status map_run(const map_call *call, ptxvm_stream stream) {
  map_work *work = mem_alloc(sizeof *work);
  if (!work) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = queue_map(work, call, stream);
  mem_free(work);
  return status;
}

ptxvm_status map_get_results(const map_call *call, ptxvm_array *results) {
  map_work work;
  ptxvm_array found = {.rank = results[0].rank};
  memcpy(found.shape, results[0].shape, sizeof found.shape);
  TRY(work_start(&work, call));
  TRY(map_broadcast(call, &found));
  work_add_index_names(&work, found.rank);
  strbuf source = {0};
  ptxvm_dtype dtypes[PTXVM_MAX_MAP_OUTPUTS];
  ptxvm_status status = work_write_expressions(&work, true, &source, dtypes);
  strbuf_free(&source);
  for (size_t i = 0; status == PTXVM_OK && i < call->output_count; i++) {
    results[i] = found;
    results[i].dtype = dtypes[i];
  }
  return status;
}

ptxvm_status ptxvm_map_many(const ptxvm_map_output *outputs, size_t output_count,
                            const ptxvm_map_input *inputs, size_t input_count,
                            ptxvm_stream stream) {
  return map_run(&(map_call){outputs, output_count, inputs, .input_count = input_count}, stream);
}

ptxvm_status ptxvm_map(const ptxvm_array *out, const char *expression,
                       const ptxvm_map_input *inputs, size_t input_count, ptxvm_stream stream) {
  return ptxvm_map_many(&(ptxvm_map_output){out, expression}, 1, inputs, input_count, stream);
}

ptxvm_status ptxvm_map_get_result(const char *expression, const ptxvm_map_input *inputs,
                                  size_t input_count, ptxvm_array *result) {
  if (!result) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the result is NULL");
  const ptxvm_map_output output = {NULL, expression};
  ptxvm_array found = {0};
  TRY(map_get_results(&(map_call){&output, 1, inputs, .input_count = input_count}, &found));
  *result = found;
  return PTXVM_OK;
}
