// ptxvm_map_get_result: the shape and the natural type of a map's result.
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "runtime/kernels/map/source.h"

// The lowered name is _ZN5ptxvm6reportILi<code>EEEvv.
static ptxvm_status read_reported_type(ptxvm_image image, ptxvm_dtype *dtype) {
  ptxvm_image_info info = {0};
  TRY(ptxvm_image_get_info(image, &info));
  const char *argument = strstr(info.lowered_names[0], "ILi");
  size_t code = argument ? strtoul(argument + 3, NULL, 10) : 0;
  *dtype = dtype_with((dtype_kind)(code / 100), code % 100);
  if (*dtype == PTXVM_DTYPE_NONE)
    return error_set(PTXVM_ERROR_UNSUPPORTED, "no dtype holds the expression's C type");
  return PTXVM_OK;
}

static ptxvm_status ask_compiler_for_type(const map_call *call, ptxvm_dtype *dtype) {
  const ptxvm_compile_options options = {
      .file_name = map_family.file_name,
      .output = PTXVM_OUTPUT_PTX,
      .headers = map_family.headers,
      .header_count = map_family.header_count,
      .names = (const char *const[]){"ptxvm::report<result_code>"},
      .name_count = 1,
  };
  strbuf source = {0};
  ptxvm_image image = {0};
  map_write_expression(&source, call, PTXVM_DTYPE_NONE);
  ptxvm_status status = strbuf_status(&source);
  if (status == PTXVM_OK) status = ptxvm_image_compile(source.data, &options, &image);
  strbuf_free(&source);
  if (status != PTXVM_OK) return status;
  status = read_reported_type(image, dtype);
  ptxvm_image_release(image);
  return status;
}

static bool is_integer(ptxvm_dtype dtype) {
  return dtype_kind_of(dtype) == DTYPE_KIND_SIGNED || dtype_kind_of(dtype) == DTYPE_KIND_UNSIGNED;
}

// The bytes that a type of kind `kind` needs to hold every value of `dtype`.
static size_t bytes_to_hold(ptxvm_dtype dtype, dtype_kind kind) {
  size_t size = ptxvm_dtype_size(dtype);
  return dtype_kind_of(dtype) == kind || dtype == PTXVM_DTYPE_BOOL ? size : 2 * size;
}

// NumPy's promotion of two real types, or PTXVM_DTYPE_NONE where that needs over 64 bits.
static ptxvm_dtype promote(ptxvm_dtype a, ptxvm_dtype b) {
  static const char kinds[] = {DTYPE_KIND_BOOL, DTYPE_KIND_UNSIGNED, DTYPE_KIND_SIGNED,
                               DTYPE_KIND_FLOAT};
  if (a == PTXVM_DTYPE_BOOL || a == b) return b;
  if (b == PTXVM_DTYPE_BOOL) return a;
  size_t top = COUNT_OF(kinds) - 1;
  while (top && kinds[top] != (char)dtype_kind_of(a) && kinds[top] != (char)dtype_kind_of(b)) top--;
  dtype_kind kind = (dtype_kind)kinds[top];
  size_t size = max_u64(bytes_to_hold(a, kind), bytes_to_hold(b, kind));
  bool two_halves = size == 2 && (a == PTXVM_DTYPE_BF16 || b == PTXVM_DTYPE_BF16);
  return a && b ? dtype_with(kind, two_halves ? 4 : size) : PTXVM_DTYPE_NONE;
}

// C computes small integers as int, 16-bit floats as float, and anything beside a literal such as
// 0.5 as double. NumPy's users expect the arrays' own type back, so that widening is undone.
static ptxvm_dtype undo_widening(const map_call *call, ptxvm_dtype computed) {
  ptxvm_dtype arrays = PTXVM_DTYPE_BOOL;
  for (size_t i = 0; i < call->input_count; i++) {
    const ptxvm_array *array = call->inputs[i].array;
    if (array && dtype_kind_of(array->dtype) == DTYPE_KIND_COMPLEX) return computed;
    if (array) arrays = promote(arrays, array->dtype);
  }
  bool both_float =
      dtype_kind_of(computed) == DTYPE_KIND_FLOAT && dtype_kind_of(arrays) == DTYPE_KIND_FLOAT;
  bool widened = both_float || (computed == PTXVM_DTYPE_I32 && is_integer(arrays));
  return widened && ptxvm_dtype_size(arrays) < ptxvm_dtype_size(computed) ? arrays : computed;
}

ptxvm_status ptxvm_map_get_result(const char *expression, const ptxvm_map_input *inputs,
                                  size_t input_count, ptxvm_array *result) {
  if (!result) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the result is NULL");
  const map_call call = {expression, inputs, input_count};
  ptxvm_array found = {0};
  TRY(map_check_call(&call));
  TRY(map_broadcast(&call, &found));
  TRY(ask_compiler_for_type(&call, &found.dtype));
  found.dtype = undo_widening(&call, found.dtype);
  *result = found;
  return PTXVM_OK;
}
