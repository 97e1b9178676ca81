// Builds, binds, launches once for the results, and then repeats for the time.
#include "tools/run/trial.h"

#include <ptxvm/check.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "tools/run/binding.h"
#include "tools/run/inquiry.h"
#include "tools/run/variables.h"
#include "tools/sarif.h"

static ptxvm_status measure(const run_plan *plan, const ptxvm_measure_options *options,
                            run_trial *trial) {
  return ptxvm_function_measure(trial->build.function, &plan->launch, trial->args,
                                plan->request.parameter_count, options, &trial->timing);
}

static ptxvm_status launch_once(const run_plan *plan, ptxvm_context context, run_trial *trial) {
  TRY(measure(plan, NULL, trial));
  return ptxvm_context_synchronize(context); // A GPU prints the kernel's output now.
}

ptxvm_status run_trial_launch_under(const run_plan *plan, ptxvm_context context, run_trial *trial,
                                    vm_inquiry *inquiry) {
  TRY(run_lend_inquiry(trial->device, inquiry));
  ptxvm_status status = launch_once(plan, context, trial);
  run_lend_inquiry(trial->device, NULL);
  return status;
}

static void keep_nan(void *user, const vm_answer *answer) {
  run_trial *trial = user;
  strbuf_puts(&trial->nan.text, strbuf_text(&answer->text));
  strbuf_puts(&trial->nan.json, strbuf_text(&answer->json));
}

static ptxvm_status launch_for_results(const run_plan *plan, ptxvm_context context,
                                       run_trial *trial) {
  if (!plan->watch.first_nan || !trial->device->is_vm) return launch_once(plan, context, trial);
  vm_inquiry *finder = NULL;
  TRY(vm_nan_finder_create(keep_nan, trial, &finder));
  ptxvm_status status = run_trial_launch_under(plan, context, trial, finder);
  finder->destroy(finder);
  return status;
}

static ptxvm_status end_report(const watching *watch, run_trial *trial) {
  const ptxvm_finding *const *findings = NULL;
  TRY(ptxvm_report_end(trial->report));
  if (watch->tools.check)
    TRY(ptxvm_report_get_findings(trial->report, &findings, &trial->finding_count));
  if (watch->sarif_path) {
    const char *json = NULL;
    TRY(ptxvm_report_format(trial->report, PTXVM_REPORT_JSON, &json));
    TRY(sarif_write(watch->sarif_path, &json, 1, NULL));
  }
  return PTXVM_OK;
}

// The launch whose results count, and so the one that is watched. The report of a kernel that
// faults is kept, since it may say why.
static ptxvm_status launch_first(const run_plan *plan, ptxvm_context context, run_trial *trial) {
  bool watched = watching_is_on(&plan->watch) && (trial->device->is_vm || !plan->compare);
  if (!watched) return launch_for_results(plan, context, trial);
  TRY(ptxvm_report_begin(context, &plan->watch.tools, &trial->report));
  ptxvm_status status = launch_for_results(plan, context, trial);
  if (status == PTXVM_OK) return end_report(&plan->watch, trial);
  error_hold();
  end_report(&plan->watch, trial);
  error_unhold();
  return status;
}

static ptxvm_status read_result(const run_plan *plan, size_t index, run_trial *trial) {
  const run_argument *argument = &plan->request.arguments[index];
  const npy_header *header = &argument->array.header;
  run_result *result = &trial->results[index];
  bool whole = plan->compare || run_argument_is_saved(argument) || argument->expected.path ||
               argument->is_explained;
  result->count = min_u64(npy_count(header), whole ? UINT64_MAX : RUN_PREVIEW_ELEMENTS);
  size_t size = result->count * ptxvm_dtype_size(header->dtype);
  result->data = mem_alloc(size);
  if (!result->data) return PTXVM_ERROR_OUT_OF_MEMORY;
  return ptxvm_buffer_read(run_buffer_of(&trial->args[index]), 0, result->data, size,
                           PTXVM_NO_STREAM);
}

static bool points_to_const(const ptxvm_param *param) {
  const char *qualifier = strstr(param->type, "const");
  const char *star = strrchr(param->type, '*');
  return qualifier && star && qualifier < star && star == strchr(param->type, '*');
}

// Each timed launch starts from the same buffers as the first, which has warmed the device up.
static ptxvm_status launch_repeatedly(const run_plan *plan, run_trial *trial) {
  const run_request *request = &plan->request;
  ptxvm_buffer *written = arena_array(&trial->pool, request->argument_count, sizeof *written);
  if (!written) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_measure_options options = {.repeat = request->repeat, .restored = written};
  for (size_t i = 0; i < request->argument_count; i++) {
    const run_argument *argument = &request->arguments[i];
    if (!run_argument_is_result(argument) ||
        (i < request->parameter_count && points_to_const(trial->kernel->params[i])))
      continue;
    written[options.restored_count++] = run_buffer_of(&trial->args[i]);
    TRY(run_fill_buffer(argument, run_buffer_of(&trial->args[i])));
  }
  return measure(plan, &options, trial);
}

ptxvm_status run_trial_prepare(const run_plan *plan, ptxvm_context context, run_trial *trial) {
  const run_request *request = &plan->request;
  const ptxvm_context_info *info = NULL;
  *trial = (run_trial){0};
  TRY(ptxvm_context_get_info(context, &info));
  trial->device = info->device;
  if ((plan->question_count > 0 || plan->watch.first_nan) && !info->device->is_vm && !plan->compare)
    return error_set(PTXVM_ERROR_UNSUPPORTED,
                     "--explain and --first-nan need the built-in machine, and %s is a GPU: use "
                     "--device vm or --compare",
                     info->device->id);
  trial->args = arena_array(&trial->pool, request->argument_count, sizeof *trial->args);
  trial->results = arena_array(&trial->pool, request->argument_count, sizeof *trial->results);
  if (!trial->args || !trial->results) return PTXVM_ERROR_OUT_OF_MEMORY;
  TRY(run_build_kernel(plan, context, &trial->build));
  TRY(ptxvm_function_get_info(trial->build.function, &trial->kernel));
  TRY(run_bind_numbers(request, trial->build.function, &trial->pool, trial->args));
  TRY(run_set_variables(request, trial->build.module, &trial->pool));
  TRY(run_create_buffers(request, context, trial->args));
  if (request->argument_count == request->parameter_count) return PTXVM_OK;
  // Again, now that the structs' buffers have addresses.
  return run_bind_numbers(request, trial->build.function, &trial->pool, trial->args);
}

ptxvm_status run_trial_perform(const run_plan *plan, ptxvm_context context, run_trial *trial) {
  const run_request *request = &plan->request;
  TRY(run_trial_prepare(plan, context, trial));
  TRY(launch_first(plan, context, trial));
  for (size_t i = 0; i < request->argument_count; i++)
    if (run_argument_is_result(&request->arguments[i])) TRY(read_result(plan, i, trial));
  if (request->repeat > 0 && trial->finding_count == 0) TRY(launch_repeatedly(plan, trial));
  return run_find_resources(plan, trial->device, &trial->build, &trial->resources);
}

void run_trial_free(const run_plan *plan, run_trial *trial) {
  if (trial->report.bits) ptxvm_report_release(trial->report);
  if (trial->args) run_release_buffers(&plan->request, trial->args);
  mem_free(trial->build.from_nvcc);
  if (trial->build.module.bits) ptxvm_module_release(trial->build.module);
  for (size_t i = 0; trial->results && i < plan->request.argument_count; i++)
    mem_free(trial->results[i].data);
  vm_answer_free(&trial->nan);
  arena_free(&trial->pool);
}
