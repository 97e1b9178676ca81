// Checks names, types and the expression's brackets, and broadcasts shapes.
#include "runtime/kernels/map/inputs.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "runtime/kernels/array.h"

#define BLANKS " \t\r\n"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

map_label map_input_label(const ptxvm_map_input *input) {
  map_label label;
  snprintf(label.text, sizeof label.text, "input '%s'", input->name);
  return label;
}

// The length of the character constant or comment that starts at `at`, or 0.
static size_t quoted_length(const char *at) {
  if (at[0] == '\'' && at[1] && at[2] == '\'') return 3;
  if (at[0] == '/' && at[1] == '/') return strcspn(at, "\n");
  const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
  return end ? (size_t)(end + 2 - at) : 0;
}

// The expression is pasted into a function. These are the mistakes that would reach beyond it, and
// draw errors about code that the user never wrote.
static ptxvm_status check_expression(const char *expression) {
  if (!expression || !expression[strspn(expression, BLANKS)])
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the expression is empty");
  if (strnlen(expression, MAP_MOST_EXPRESSION_BYTES + 1) > MAP_MOST_EXPRESSION_BYTES)
    return error_set(PTXVM_ERROR_LIMIT, "the expression is longer than the limit of 64 KiB");
  size_t depth = 0;
  char last = '('; // The last character of code.
  for (const char *at = expression; *at; at++) {
    for (; quoted_length(at); at += quoted_length(at))
      if (*at == '\'') last = *at;
    if (!*at) break;
    if (!strchr(BLANKS, *at)) last = *at;
    if (strchr(";{}#\"", *at) || (*at == ')' && depth == 0))
      return error_set(PTXVM_ERROR_COMPILE, "the expression has a stray '%c' at character %td", *at,
                       at - expression + 1);
    depth += (*at == '(') - (*at == ')');
  }
  if (depth) return error_set(PTXVM_ERROR_COMPILE, "the expression lacks a closing ')'");
  if (strchr("(+-*/%<>=&|^!~?:,", last))
    return error_set(PTXVM_ERROR_COMPILE, "the expression ends where a value should follow");
  return PTXVM_OK;
}

static ptxvm_status check_name(const ptxvm_map_input *inputs, size_t index) {
  const char *name = inputs[index].name ? inputs[index].name : "";
  if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789")] ||
      strlen(name) > MAP_MOST_NAME_BYTES)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                     "the input name '%s' is not a C identifier of up to %d characters", name,
                     MAP_MOST_NAME_BYTES);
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
  TRY(check_expression(call->expression));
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
