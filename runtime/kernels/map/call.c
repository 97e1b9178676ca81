// Checks a call's names and types, and broadcasts its shapes.
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "runtime/kernels/map/work.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

map_label map_input_label(const ptxvm_map_input *input) {
  map_label label;
  snprintf(label.text, sizeof label.text, "input '%s'", input->name);
  return label;
}

static ptxvm_status check_name(const ptxvm_map_input *inputs, size_t index) {
  const char *name = inputs[index].name ? inputs[index].name : "";
  if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789")] ||
      strlen(name) > MAP_MOST_NAME_BYTES)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "the input name '%s' is not a C identifier of up to %d characters", name,
                     MAP_MOST_NAME_BYTES);
  if (expression_is_keyword(name, strlen(name)))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the input name '%s' is reserved in C++", name);
  for (size_t i = 0; i < index; i++)
    if (strcmp(inputs[i].name, name) == 0)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "two inputs are named '%s'", name);
  return PTXVM_OK;
}

static ptxvm_status check_value(const ptxvm_map_input *input) {
  if (!input->array == !input->scalar)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "input '%s' needs either an array or a scalar",
                     input->name);
  const ptxvm_array single = {.dtype = input->dtype};
  return array_check_type(input->array ? input->array : &single, map_input_label(input).text);
}

ptxvm_status map_check_call(const map_call *call) {
  if (!call->outputs || call->output_count == 0)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the map has no output");
  if (call->output_count > PTXVM_MAX_MAP_OUTPUTS)
    return error_set(PTXVM_ERROR_LIMIT, "the map has %zu outputs, and the limit is %d",
                     call->output_count, PTXVM_MAX_MAP_OUTPUTS);
  for (size_t i = 0; i < call->output_count; i++)
    TRY(expression_check_text(call->outputs[i].expression));
  if (call->input_count > PTXVM_MAX_MAP_INPUTS)
    return error_set(PTXVM_ERROR_LIMIT, "the map has %zu inputs, and the limit is %d",
                     call->input_count, PTXVM_MAX_MAP_INPUTS);
  if (call->input_count && !call->inputs)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the list of inputs is NULL");
  for (size_t i = 0; i < call->input_count; i++) {
    TRY(check_name(call->inputs, i));
    TRY(check_value(&call->inputs[i]));
  }
  return PTXVM_OK;
}

// The extent of an axis that is counted from the end, from 1.
static uint64_t extent_from_end(const ptxvm_array *array, uint32_t axis) {
  return axis <= array->rank ? array->shape[array->rank - axis] : 1;
}

static ptxvm_status broadcast_with(const ptxvm_map_input *input, ptxvm_array *result) {
  const ptxvm_array before = *result;
  result->rank = (uint32_t)max_u64(before.rank, input->array->rank);
  for (uint32_t axis = 1; axis <= result->rank; axis++) {
    uint64_t old = extent_from_end(&before, axis);
    uint64_t own = extent_from_end(input->array, axis);
    char shapes[2][SHAPE_TEXT_BYTES];
    if (old != own && old != 1 && own != 1)
      return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                       "input '%s' has shape %s, which does not broadcast with %s", input->name,
                       shape_text(input->array->rank, input->array->shape, shapes[0]),
                       shape_text(before.rank, before.shape, shapes[1]));
    result->shape[result->rank - axis] = old == 1 ? own : old;
  }
  return PTXVM_OK;
}

ptxvm_status map_broadcast(const map_call *call, ptxvm_array *result) {
  for (size_t i = 0; i < call->input_count; i++)
    if (call->inputs[i].array) TRY(broadcast_with(&call->inputs[i], result));
  return PTXVM_OK;
}
