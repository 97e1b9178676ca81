// Builds the first variant that compiles, since a static_assert may rule some out.
#include "tools/tune/only_kernel.h"

#include "base/error.h"
#include "base/mem.h"
#include "tools/run/build.h"

// Fills in a define for each axis. False past the last combination, or if memory runs out.
static bool choose_values(const ptxvm_tune_options *options, size_t index, arena *pool,
                          const char **defines) {
  for (size_t i = options->axis_count; i-- > 0;) {
    const ptxvm_tune_axis *axis = &options->axes[i];
    char *define = mem_format("%s=%s", axis->name, axis->values[index % axis->value_count]);
    defines[i] = define ? arena_strdup(pool, define) : NULL;
    mem_free(define);
    if (!defines[i]) return false;
    index /= axis->value_count;
  }
  return index == 0;
}

static ptxvm_status name_kernel(const run_plan *plan, ptxvm_context context, run_request *request) {
  run_build build;
  const ptxvm_function_info *info = NULL;
  ptxvm_status status = run_build_kernel(plan, context, &build);
  if (status == PTXVM_OK) status = ptxvm_function_get_info(build.function, &info);
  if (status == PTXVM_OK) request->kernel = arena_strdup(&request->pool, info->name);
  error_hold();
  if (build.module.bits) ptxvm_module_release(build.module);
  error_unhold();
  return status == PTXVM_OK && !request->kernel ? PTXVM_ERROR_OUT_OF_MEMORY : status;
}

ptxvm_status tune_name_only_kernel(run_request *request, const ptxvm_tune_options *options,
                                   ptxvm_context context) {
  const size_t fixed = request->compile.define_count;
  const char **defines =
      (const char **)arena_array(&request->pool, fixed + options->axis_count, sizeof *defines);
  if (!defines) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < fixed; i++) defines[i] = request->compile.defines[i];
  run_plan plan = {.request = *request, .is_quiet = true};
  plan.request.compile.defines = defines;
  plan.request.compile.define_count += options->axis_count;
  for (size_t i = 0; choose_values(options, i, &request->pool, defines + fixed); i++) {
    const ptxvm_status status = name_kernel(&plan, context, request);
    if (status != PTXVM_ERROR_COMPILE || i + 1 == PTXVM_TUNE_MAX_VARIANTS) return status;
  }
  return error_current_status();
}
