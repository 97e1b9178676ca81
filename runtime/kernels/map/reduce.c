// ptxvm_reduce: checks the axes, chooses the types to accumulate in, and queues the kernels.
#include <stdio.h>

#include "base/error.h"
#include "base/mem.h"
#include "runtime/kernels/box/plan.h"
#include "runtime/kernels/expression/types.h"
#include "runtime/kernels/map/geometry.h"
#include "runtime/kernels/map/work.h"

const char *reduce_name(ptxvm_reduction reduction) {
  static const char *const names[] = {NULL,     "sum",    "prod", "min", "max",
                                      "argmin", "argmax", "mean", "any", "all"};
  return (size_t)reduction < COUNT_OF(names) ? names[reduction] : NULL;
}

static bool finds_place(ptxvm_reduction reduction) {
  return reduction == PTXVM_REDUCE_ARGMIN || reduction == PTXVM_REDUCE_ARGMAX;
}

static bool finds_extreme(ptxvm_reduction reduction) {
  return reduction == PTXVM_REDUCE_MIN || reduction == PTXVM_REDUCE_MAX || finds_place(reduction);
}

// ---- Types ----

typedef struct reducer {
  ptxvm_dtype values; // What the expression's value is converted to.
  ptxvm_dtype result; // NumPy's.
  int cell_bytes;
  char name[80]; // In reducers.cuh.
} reducer;

static reducer choose_extreme(ptxvm_reduction reduction, ptxvm_dtype values) {
  const bool largest = reduction == PTXVM_REDUCE_MAX || reduction == PTXVM_REDUCE_ARGMAX;
  const size_t size = max_u64(ptxvm_dtype_size(values), sizeof(int32_t));
  reducer chosen = {values, values, (int)size, ""};
  if (finds_place(reduction)) chosen = (reducer){values, PTXVM_DTYPE_I64, size < 16 ? 16 : 32, ""};
  snprintf(chosen.name, sizeof chosen.name, "%s<%s, %s>",
           finds_place(reduction) ? "Place" : "Extreme",
           type_is_whole(values) && size == 4 && values != PTXVM_DTYPE_U32 ? "int"
                                                                           : type_spelling(values),
           largest ? "true" : "false");
  return chosen;
}

// A march is short, so it can add in a type that is cheap. Cells have 64 bits.
static reducer choose_arithmetic(ptxvm_reduction reduction, ptxvm_dtype values) {
  const size_t size = ptxvm_dtype_size(values);
  reducer chosen = {values, values, 8, ""};
  ptxvm_dtype cell = type_is_complex(values) ? PTXVM_DTYPE_C128 : PTXVM_DTYPE_F64, local = cell;
  if (!type_is_whole(values)) {
    if (size == 2) chosen.values = PTXVM_DTYPE_F32; // The values are not rounded to 16 bits.
    if (reduction != PTXVM_REDUCE_PROD) local = chosen.values;
  } else {
    const bool is_unsigned = dtype_kind_of(values) == DTYPE_KIND_UNSIGNED;
    if (reduction != PTXVM_REDUCE_MEAN) cell = is_unsigned ? PTXVM_DTYPE_U64 : PTXVM_DTYPE_I64;
    chosen.result = cell;
    local = reduction == PTXVM_REDUCE_PROD || size == 8 ? cell
            : size == 4                                 ? PTXVM_DTYPE_I64
                                                        : PTXVM_DTYPE_I32;
  }
  chosen.cell_bytes = (int)ptxvm_dtype_size(cell);
  snprintf(chosen.name, sizeof chosen.name, "%s<%s, %s>",
           reduction == PTXVM_REDUCE_SUM    ? "Sum"
           : reduction == PTXVM_REDUCE_MEAN ? "Mean"
                                            : "Product",
           type_spelling(local), type_spelling(cell));
  return chosen;
}

static reducer choose_reducer(ptxvm_reduction reduction, ptxvm_dtype values) {
  if (reduction == PTXVM_REDUCE_ANY) return (reducer){PTXVM_DTYPE_BOOL, PTXVM_DTYPE_BOOL, 4, "Any"};
  if (reduction == PTXVM_REDUCE_ALL) return (reducer){PTXVM_DTYPE_BOOL, PTXVM_DTYPE_BOOL, 4, "All"};
  return (finds_extreme(reduction) ? choose_extreme : choose_arithmetic)(reduction, values);
}

// ---- The kernels ----

static void write_kernel(const map_work *work, int kernel, strbuf *source) {
  work_write_heading(work, reduce_family.kernels[kernel],
                     kernel ? "BOX_JOINING_THREADS" : "BOX_THREADS, BOX_RESIDENT",
                     "Chosen::Cell *scratch, Chosen::Cell *carry, const reduce_part part,\n"
                     "    const __grid_constant__ Plan plan",
                     source);
  strbuf_printf(source, "  Chosen{scratch, carry, part}.%s(", kernel ? "join_splits" : "reduce");
  work_write_box(work, source);
}

static ptxvm_status plan_reduction(const void *data, const ptxvm_device_info *device,
                                   bool specialised, kernel_plan *plan) {
  const map_work *work = data;
  strbuf *source = &plan->source;
  ptxvm_dtype values;
  plan->family = &reduce_family;
  TRY(work_write_expressions(work, !specialised, source, &values));
  const reducer chosen = choose_reducer(work->reduction, values);
  TRY(array_check_holds(work->arrays[0].dtype, chosen.result));
  TRY(box_plan_launch(&work->all, chosen.cell_bytes, device, specialised, plan));
  strbuf_printf(source,
                "#define CELL_BYTES %d\n#include \"reduce.cuh\"\n"
                "namespace ptxvm { using Chosen = Reduction<%s, %s>; }\n",
                chosen.cell_bytes, chosen.name, expression_element_type(work->arrays[0].dtype));
  write_kernel(work, 0, source);
  strbuf_printf(source, ", [&](const Cursor &at) { return rounded<%s>(",
                expression_element_type(chosen.values));
  work_write_call(work, 0, source);
  strbuf_puts(source, "); });\n}\n");
  write_kernel(work, 1, source);
  strbuf_puts(source, ");\n}\n");
  return PTXVM_OK;
}

// ---- The call ----

ptxvm_status reduce_get_axes(const reduce_call *call, uint32_t rank, uint32_t *reduced) {
  *reduced = call->axes ? 0 : (1U << rank) - 1;
  for (size_t i = 0; call->axes && i < call->axis_count; i++) {
    const int given = call->axes[i], axis = given < 0 ? given + (int)rank : given;
    if (axis < 0 || axis >= (int)rank)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "axis %d is out of range: the inputs have %u %s", given, rank,
                       rank == 1 ? "axis" : "axes");
    if (*reduced >> axis & 1)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "axis %d is repeated", axis);
    *reduced |= 1U << axis;
  }
  return PTXVM_OK;
}

// Starts the layout, and gives the output's shape without the reduced axes.
static ptxvm_status start_reduction(map_work *work, const reduce_call *call, ptxvm_array *result) {
  if (!reduce_name(call->reduction))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%d is not a reduction", (int)call->reduction);
  ptxvm_array whole = {0};
  TRY(work_start(work, &call->map));
  TRY(map_broadcast(&call->map, &whole));
  work->reduction = call->reduction;
  work_add_index_names(work, whole.rank);
  layout_start(&work->all, whole.rank, whole.shape);
  TRY(reduce_get_axes(call, whole.rank, &work->all.reduced));
  *result = (ptxvm_array){0};
  for (uint32_t axis = 0; axis < whole.rank; axis++) {
    if (!(work->all.reduced >> axis & 1))
      result->shape[result->rank++] = whole.shape[axis];
    else if (whole.shape[axis] == 0 && finds_extreme(call->reduction))
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "axis %u is empty, so it has no %s", axis,
                       reduce_name(call->reduction));
  }
  return PTXVM_OK;
}

static ptxvm_status check_output_shape(const layout *all, const ptxvm_array *out,
                                       const ptxvm_array *wanted) {
  TRY(array_check_type(out, "the output"));
  uint64_t kept[PTXVM_MAX_AXES];
  for (int axis = 0; axis < all->rank; axis++)
    kept[axis] = all->reduced >> axis & 1 ? 1 : (uint64_t)all->extents[axis];
  if (array_has_shape(out, wanted->rank, wanted->shape) ||
      array_has_shape(out, (uint32_t)all->rank, kept))
    return PTXVM_OK;
  char shapes[2][SHAPE_TEXT_BYTES];
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "the output has shape %s, but the result has shape %s",
                   shape_text(out->rank, out->shape, shapes[0]),
                   shape_text(wanted->rank, wanted->shape, shapes[1]));
}

// The axes go in the order of the largest input's. The kernel needs one that is reduced.
static void simplify(map_work *work) {
  layout *all = &work->all;
  layout_simplify(all, layout_largest_input(all), false, work->addresses);
  if (!all->reduced) {
    all->reduced = 1U << all->rank;
    all->extents[all->rank++] = 1;
  }
  layout_place(all, work->addresses);
}

// A pool's memory costs no wait. A graph that is being captured cannot have it, and keeps a buffer.
static ptxvm_status take_scratch(ptxvm_context context, uint64_t bytes, ptxvm_stream stream,
                                 ptxvm_buffer *scratch) {
  const ptxvm_buffer_options pooled = {.kind = PTXVM_MEMORY_POOLED, .stream = stream};
  const ptxvm_status status = ptxvm_buffer_create(context, bytes, &pooled, scratch);
  if (status != PTXVM_ERROR_INVALID_STATE && status != PTXVM_ERROR_UNSUPPORTED) return status;
  return ptxvm_buffer_create(context, bytes, NULL, scratch);
}

static ptxvm_arg buffer_or_null(ptxvm_buffer buffer) {
  return buffer.bits ? ptxvm_arg_buffer(buffer) : ptxvm_arg_pointer(NULL);
}

static ptxvm_status queue_kernels(const map_work *work, const reduce_call *call,
                                  const reduce_part *part, ptxvm_stream stream) {
  kernel_launch launch;
  ptxvm_buffer scratch = {0};
  TRY(work_find_launch(work, plan_reduction, false, &launch));
  if (launch.scratch_bytes)
    TRY(take_scratch(work->arrays[0].context, launch.scratch_bytes, stream, &scratch));
  ptxvm_arg args[MAP_MOST_ARGUMENTS];
  size_t count = work_list_arguments(work, args);
  args[count++] = buffer_or_null(scratch);
  args[count++] = buffer_or_null(call->carry);
  args[count++] = ptxvm_arg_bytes(part, sizeof *part);
  const ptxvm_status status = launch_queue(&launch, args, count, stream);
  error_hold();
  if (scratch.bits) ptxvm_buffer_release(scratch);
  error_unhold();
  return status;
}

static ptxvm_status queue_reduction(map_work *work, const reduce_call *call, ptxvm_stream stream) {
  ptxvm_array wanted;
  const layout *all = &work->all;
  TRY(start_reduction(work, call, &wanted));
  TRY(check_output_shape(all, call->map.outputs[0].array, &wanted));
  TRY(work_add_outputs(work));
  TRY(work_add_inputs(work));
  if (work->arrays[0].count == 0) return PTXVM_OK;
  reduce_part part = {
      .count = 1, .has_earlier = call->has_earlier_parts, .has_later = call->has_later_parts};
  for (int axis = 0; axis < all->rank; axis++)
    if (all->reduced >> axis & 1 &&
        __builtin_mul_overflow(part.count,
                               call->map.whole_shape ? call->map.whole_shape[axis]
                                                     : (uint64_t)all->extents[axis],
                               &part.count))
      return error_set(PTXVM_ERROR_LIMIT, "the inputs broadcast to too many elements");
  if (finds_place(call->reduction)) {
    work_add_index(work, all->reduced);
    part.first_index = (int64_t)work->addresses[all->count - 1];
  }
  simplify(work);
  return queue_kernels(work, call, &part, stream);
}

ptxvm_status reduce_run(const reduce_call *call, ptxvm_stream stream) {
  map_work *work = mem_alloc(sizeof *work);
  if (!work) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = queue_reduction(work, call, stream);
  mem_free(work);
  return status;
}

ptxvm_status reduce_get_result(const reduce_call *call, ptxvm_array *result) {
  map_work work;
  ptxvm_array found;
  TRY(start_reduction(&work, call, &found));
  strbuf source = {0};
  ptxvm_status status = work_write_expressions(&work, true, &source, &found.dtype);
  strbuf_free(&source);
  if (status != PTXVM_OK) return status;
  found.dtype = choose_reducer(call->reduction, found.dtype).result;
  *result = found;
  return PTXVM_OK;
}

ptxvm_status ptxvm_reduce(const ptxvm_array *out, ptxvm_reduction reduction, const char *expression,
                          const ptxvm_map_input *inputs, size_t input_count, const int *axes,
                          size_t axis_count, ptxvm_stream stream) {
  const ptxvm_map_output output = {out, expression};
  const reduce_call call = {
      {&output, 1, inputs, .input_count = input_count}, reduction, axes, .axis_count = axis_count};
  return reduce_run(&call, stream);
}

ptxvm_status ptxvm_reduce_get_result(ptxvm_reduction reduction, const char *expression,
                                     const ptxvm_map_input *inputs, size_t input_count,
                                     const int *axes, size_t axis_count, ptxvm_array *result) {
  if (!result) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the result is NULL");
  const ptxvm_map_output output = {NULL, expression};
  const reduce_call call = {
      {&output, 1, inputs, .input_count = input_count}, reduction, axes, .axis_count = axis_count};
  return reduce_get_result(&call, result);
}
