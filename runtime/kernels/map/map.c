// ptxvm_map: checks the arrays, plans the launch, finds the kernel and queues it.
#include <string.h>

#include "base/error.h"
#include "runtime/kernels/map/source.h"

enum { MOST_PARAMETER_BYTES = 4096 };

// The output, then the inputs that are arrays.
typedef struct map_arrays {
  checked_array at[MAP_MOST_ARRAYS];
  map_label labels[MAP_MOST_ARRAYS];
  size_t count;
} map_arrays;

static ptxvm_status check_shapes(const ptxvm_array *out, const map_call *call) {
  ptxvm_array all = *out;
  TRY(map_broadcast(call, &all));
  if (all.rank == out->rank && memcmp(all.shape, out->shape, all.rank * sizeof *all.shape) == 0)
    return PTXVM_OK;
  char shapes[2][SHAPE_TEXT_BYTES];
  return error_set(
      PTXVM_ERROR_INVALID_ARGUMENT, "the output has shape %s, but the inputs broadcast it to %s",
      shape_text(out->rank, out->shape, shapes[0]), shape_text(all.rank, all.shape, shapes[1]));
}

static ptxvm_status check_arrays(const ptxvm_array *out, const map_call *call, map_arrays *arrays) {
  TRY(array_check_output(out, &arrays->at[0]));
  TRY(check_shapes(out, call));
  arrays->count = 1;
  for (size_t i = 0; i < call->input_count; i++) {
    if (!call->inputs[i].array) continue;
    size_t next = arrays->count++;
    arrays->labels[next] = map_input_label(&call->inputs[i]);
    TRY(array_check(call->inputs[i].array, arrays->labels[next].text, &arrays->at[next]));
    TRY(array_check_pair(&arrays->at[0], &arrays->at[next], true));
  }
  return PTXVM_OK;
}

typedef struct map_arguments {
  ptxvm_arg at[1 + 2 * MAP_MOST_ARRAYS];
  size_t count;
} map_arguments;

static void add_array(map_arguments *args, const checked_array *array, const map_access *access) {
  args->at[args->count++] =
      ptxvm_arg_bytes(access->axes, access->rank * (uint32_t)sizeof(map_axis));
  args->at[args->count++] = ptxvm_arg_buffer_at(array->buffer, array->offset);
}

static ptxvm_status list_arguments(const map_call *call, const map_arrays *arrays,
                                   const map_plan *plan, map_arguments *args) {
  args->at[0] = plan->tiled ? ptxvm_arg_bytes(&plan->tiles, sizeof plan->tiles)
                            : ptxvm_arg_bytes(&plan->flat, sizeof plan->flat);
  args->count = 1;
  add_array(args, &arrays->at[0], &plan->accesses[0]);
  for (size_t i = 0, next = 1; i < call->input_count; i++) {
    const ptxvm_map_input *input = &call->inputs[i];
    if (input->array) add_array(args, &arrays->at[next], &plan->accesses[next]);
    if (input->scalar)
      args->at[args->count++] =
          ptxvm_arg_bytes(input->scalar, (uint32_t)ptxvm_dtype_size(input->dtype));
    next += input->array != NULL;
  }
  uint64_t bytes = 0;
  for (size_t i = 0; i < args->count; i++) bytes += round_up(args->at[i].size, 16);
  if (bytes > MOST_PARAMETER_BYTES)
    return error_set(PTXVM_ERROR_LIMIT, "the map's arrays have too many separate axes between them "
                                        "for one kernel; split the expression");
  return PTXVM_OK;
}

static ptxvm_status find_kernel(const map_call *call, const checked_array *out,
                                const map_plan *plan, ptxvm_function *kernel) {
  strbuf source = {0};
  map_write_expression(&source, call, out->dtype);
  map_write_kernel(&source, call, out->dtype, plan);
  ptxvm_status status = strbuf_status(&source);
  if (status == PTXVM_OK)
    status = specialised_kernel(out->context, &map_family, source.data, kernel);
  strbuf_free(&source);
  return status;
}

ptxvm_status ptxvm_map(const ptxvm_array *out, const char *expression,
                       const ptxvm_map_input *inputs, size_t input_count, ptxvm_stream stream) {
  const map_call call = {expression, inputs, input_count};
  map_arrays arrays;
  TRY(map_check_call(&call));
  TRY(check_arrays(out, &call, &arrays));
  if (arrays.at[0].count == 0) return PTXVM_OK;

  map_plan plan;
  map_plan_launch(arrays.at, arrays.count, &plan);
  if (plan.blocks > INT32_MAX)
    return error_set(PTXVM_ERROR_LIMIT, "the output is too large for one launch");
  map_arguments args;
  ptxvm_function kernel;
  TRY(list_arguments(&call, &arrays, &plan, &args));
  TRY(find_kernel(&call, &arrays.at[0], &plan, &kernel));
  const ptxvm_launch_options launch = {
      .grid = {(uint32_t)plan.blocks},
      .block = {plan.threads},
      .shared_bytes = plan.shared_bytes,
      .stream = stream,
  };
  return ptxvm_function_launch(kernel, &launch, args.at, args.count);
}
