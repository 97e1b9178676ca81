// A variable's value is written as an ARG is, and must have the variable's size.
#include "tools/run/variables.h"

#include <string.h>

#include "base/error.h"
#include "tools/run/binding.h"
#include "tools/run/number.h"

static ptxvm_status write_value(const run_argument *value, ptxvm_buffer variable, arena *pool) {
  const ptxvm_buffer_info *info = NULL;
  TRY(ptxvm_buffer_get_info(variable, &info));
  if (value->role != RUN_NUMBER) {
    size_t size = run_array_bytes(&value->array);
    if (size == info->size) return run_fill_buffer(value, variable);
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "it takes %zu bytes, not %zu", info->size, size);
  }
  const ptxvm_param bytes = {
      .kind = PTXVM_PARAM_BYTES, .size = (uint32_t)min_u64(info->size, UINT32_MAX), .type = "?"};
  void *data = NULL;
  TRY(run_number_pack(value->text, &bytes, pool, &data));
  return ptxvm_buffer_write(variable, 0, data, info->size, PTXVM_NO_STREAM);
}

ptxvm_status run_set_variables(const run_request *request, ptxvm_module module, arena *pool) {
  for (size_t i = 0; i < request->setting_count; i++) {
    const run_setting *setting = &request->settings[i];
    ptxvm_buffer variable;
    TRY(ptxvm_module_get_global(module, setting->name, &variable));
    ptxvm_status status = write_value(&setting->value, variable, pool);
    if (status != PTXVM_OK)
      status = error_prefix("--set %s=%s", setting->name, setting->value.text);
    ptxvm_buffer_release(variable);
    TRY(status);
  }
  return PTXVM_OK;
}
