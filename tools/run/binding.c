// The checks between ARGs and parameters.
#include "tools/run/binding.h"

#include <inttypes.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "tools/run/number.h"

static bool is_floating(ptxvm_dtype dtype) {
  return dtype_kind_of(dtype) == DTYPE_KIND_FLOAT || dtype_kind_of(dtype) == DTYPE_KIND_COMPLEX;
}

// NumPy makes float64 and int64 unless told otherwise, and a kernel would read those as nonsense.
static ptxvm_status check_elements(ptxvm_dtype given, const ptxvm_param *param) {
  const char *star = strchr(param->type, '*');
  if (!star || strchr(star + 1, '*')) return PTXVM_OK;
  ptxvm_dtype wanted = run_dtype_of_cxx(param->type, (size_t)(star - param->type));
  size_t size = ptxvm_dtype_size(given) / (dtype_kind_of(given) == DTYPE_KIND_COMPLEX ? 2 : 1);
  bool fits = size == ptxvm_dtype_size(wanted) && is_floating(given) == is_floating(wanted) &&
              (given == PTXVM_DTYPE_BF16) == (wanted == PTXVM_DTYPE_BF16);
  // Packing small integers into words is common and deliberate.
  bool is_packed = !is_floating(given) && !is_floating(wanted) && size == 1;
  if (wanted == PTXVM_DTYPE_NONE || fits || is_packed) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT,
                   "it takes elements of %s, not %s (to pass a file's bytes as they are, write "
                   "in=FILE:%s)",
                   ptxvm_dtype_name(wanted), ptxvm_dtype_name(given), ptxvm_dtype_name(wanted));
}

static ptxvm_status check_buffer(const run_argument *argument, const ptxvm_param *param) {
  if (param->kind == PTXVM_PARAM_POINTER)
    return check_elements(argument->array.header.dtype, param);
  bool may_be_pointer = param->kind == PTXVM_PARAM_INTEGER || param->kind == PTXVM_PARAM_UNKNOWN;
  if (may_be_pointer && param->size == sizeof(void *)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it takes a number, not a buffer");
}

// A buffer that has not been made yet counts as null.
static ptxvm_status bind_struct(const run_argument *whole, const ptxvm_param *param, arena *pool,
                                ptxvm_arg *args) {
  strbuf text = {0};
  const ptxvm_arg *buffer = &args[whole->first_buffer];
  for (const char *member = whole->members; *member;) {
    int length = (int)strcspn(member, ",");
    const ptxvm_buffer_info *info = NULL;
    bool is_buffer = length == 1 && *member == '@';
    if (is_buffer && buffer++->kind == PTXVM_ARG_BUFFER)
      ptxvm_buffer_get_info(run_buffer_of(buffer - 1), &info);
    if (is_buffer || (length == 4 && strncmp(member, "null", 4) == 0))
      strbuf_printf(&text, "u64:%" PRIu64, info ? info->address : 0);
    else
      strbuf_printf(&text, "%.*s", length, member);
    member += length;
    if (*member) strbuf_putc(&text, *member++);
  }
  ptxvm_status status = strbuf_status(&text);
  if (status == PTXVM_OK)
    status = run_number_bind(strbuf_text(&text), param, pool, &args[whole->position - 1]);
  strbuf_free(&text);
  return status;
}

static ptxvm_status bind_each(const run_request *request, const ptxvm_function_info *info,
                              arena *pool, ptxvm_arg *args) {
  if (request->parameter_count != info->param_count)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s takes %zu argument%s, not %zu", info->name,
                     info->param_count, info->param_count == 1 ? "" : "s",
                     request->parameter_count);
  for (size_t i = 0; i < info->param_count; i++) {
    const run_argument *argument = &request->arguments[i];
    const ptxvm_param *param = info->params[i];
    ptxvm_status status = argument->members ? bind_struct(argument, param, pool, args)
                          : argument->role == RUN_NUMBER
                              ? run_number_bind(argument->text, param, pool, &args[i])
                              : check_buffer(argument, param);
    if (status != PTXVM_OK)
      return error_prefix("argument %zu, '%s', does not suit its parameter (%s)", i + 1,
                          argument->text, param->type);
  }
  return PTXVM_OK;
}

ptxvm_status run_bind_numbers(const run_request *request, ptxvm_function function, arena *pool,
                              ptxvm_arg *args) {
  const ptxvm_function_info *info = NULL;
  TRY(ptxvm_function_get_info(function, &info));
  ptxvm_status status = bind_each(request, info, pool, args);
  if (status != PTXVM_ERROR_INVALID_ARGUMENT) return status;
  return error_set(status, "%s\nthe kernel is %s", ptxvm_last_error()->message, info->signature);
}

ptxvm_status run_fill_buffer(const run_argument *argument, ptxvm_buffer buffer) {
  const run_array *array = &argument->array;
  const uint8_t zero = 0;
  size_t size = run_array_bytes(array);
  return array->data ? ptxvm_buffer_write(buffer, 0, array->data, size, PTXVM_NO_STREAM)
                     : ptxvm_buffer_fill(buffer, 0, size, &zero, 1, PTXVM_NO_STREAM);
}

ptxvm_status run_create_buffers(const run_request *request, ptxvm_context context,
                                ptxvm_arg *args) {
  for (size_t i = 0; i < request->argument_count; i++) {
    const run_argument *argument = &request->arguments[i];
    if (argument->role == RUN_NUMBER) continue;
    ptxvm_buffer buffer;
    if (ptxvm_buffer_create(context, run_array_bytes(&argument->array), NULL, &buffer) != PTXVM_OK)
      return error_prefix("%s", argument->text);
    args[i] = ptxvm_arg_buffer(buffer);
    TRY(run_fill_buffer(argument, buffer));
  }
  return PTXVM_OK;
}

void run_release_buffers(const run_request *request, const ptxvm_arg *args) {
  error_hold();
  for (size_t i = 0; i < request->argument_count; i++)
    if (args[i].kind == PTXVM_ARG_BUFFER) ptxvm_buffer_release(run_buffer_of(&args[i]));
  error_unhold();
}
