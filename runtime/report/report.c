// The report's handle: it makes the tools here, and lends them to the machine while they watch.
#include <ptxvm/report.h>

#include "base/error.h"
#include "base/handle.h"
#include "base/mem.h"
#include "base/options.h"
#include "base/shutdown.h"
#include "base/watching.h"
#include "vm/libcuda/entry.h"
#include "vm/observe/report.h"

enum { FORMS = PTXVM_REPORT_HTML + 1 };

typedef struct report_object {
  vm_report tools;
  ptxvm_context context;
  const vm_extras *machine;
  pthread_mutex_t lock; // Guards the rest.
  bool has_ended;
  bool is_complete; // It ended with no failure.
  char *texts[FORMS];
} report_object;

static handle_table reports = HANDLE_TABLE(HANDLE_REPORT);

static void destroy(report_object *report) {
  if (!report->has_ended) report->machine->watch(&report->tools, false);
  vm_report_close(&report->tools);
  for (int form = 0; form < FORMS; form++) mem_free(report->texts[form]);
  pthread_mutex_destroy(&report->lock);
  mem_free(report);
}

static void release_all(void) {
  for (uint64_t bits = handle_next(&reports, 0); bits; bits = handle_next(&reports, bits))
    destroy(handle_release(&reports, bits));
  handle_table_reset(&reports);
}

static ptxvm_status find_machine(ptxvm_context context, const vm_extras **machine) {
  const ptxvm_context_info *info;
  void (*symbol)(void);
  TRY(ptxvm_context_get_info(context, &info));
  if (!info->device->is_vm) return refuse_to_watch_gpu(info->device->id);
  TRY(ptxvm_device_get_symbol(info->device->id, VM_EXTRAS_SYMBOL, &symbol));
  *machine = ((vm_extras_function *)symbol)();
  return PTXVM_OK;
}

static ptxvm_status start_watching(report_object *report, const ptxvm_report_options *options) {
  TRY(vm_report_open(&report->tools, options->check, options->profile));
  if (report->machine->watch(&report->tools, true)) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_STATE, "another report is watching the machine, perhaps the "
                                              "one that PTXVM_CHECK or PTXVM_PROFILE asks for");
}

ptxvm_status ptxvm_report_begin(ptxvm_context context, const ptxvm_report_options *options,
                                ptxvm_report *report) {
  static shutdown_hook hook = {.run = release_all, .stage = SHUTDOWN_CLIENTS};
  if (!report) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the place for the report is NULL");
  report->bits = 0;
  ptxvm_report_options chosen;
  const vm_extras *machine;
  TRY(OPTIONS_READ(&chosen, options, ptxvm_report_options, profile));
  if (!chosen.check && !chosen.profile)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a report needs `check`, `profile` or both");
  TRY(find_machine(context, &machine));
  TRY(ptxvm_context_synchronize(context));

  report_object *made = mem_alloc(sizeof *made);
  if (!made) return PTXVM_ERROR_OUT_OF_MEMORY;
  *made =
      (report_object){.context = context, .machine = machine, .lock = PTHREAD_MUTEX_INITIALIZER};
  shutdown_add(&hook);
  ptxvm_status status = start_watching(made, &chosen);
  if (status == PTXVM_OK) status = handle_create(&reports, made, &report->bits);
  if (status != PTXVM_OK) destroy(made);
  return status;
}

static report_object *enter(ptxvm_report handle) {
  report_object *report = handle_pin(&reports, handle.bits);
  if (report) pthread_mutex_lock(&report->lock);
  return report;
}

static ptxvm_status leave(ptxvm_report handle, report_object *report, ptxvm_status status) {
  pthread_mutex_unlock(&report->lock);
  handle_unpin(&reports, handle.bits);
  return status;
}

static ptxvm_status end(report_object *report) {
  if (report->has_ended)
    return error_set(PTXVM_ERROR_INVALID_STATE, "the report has already ended");
  error_hold(); // The context may have faulted or been released, and then has no work left.
  ptxvm_context_synchronize(report->context);
  error_unhold();
  report->machine->watch(&report->tools, false);
  report->has_ended = true;
  TRY(vm_report_finish(&report->tools));
  report->is_complete = true;
  return PTXVM_OK;
}

ptxvm_status ptxvm_report_end(ptxvm_report report) {
  report_object *object = enter(report);
  return object ? leave(report, object, end(object)) : PTXVM_ERROR_INVALID_HANDLE;
}

static ptxvm_status check_readable(const report_object *report, const void *result) {
  if (!result) return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the place for the result is NULL");
  if (report->is_complete) return PTXVM_OK;
  return error_set(PTXVM_ERROR_INVALID_STATE, "ptxvm_report_end has not succeeded on this report");
}

static ptxvm_status format(report_object *report, ptxvm_report_form form, const char **text) {
  TRY(check_readable(report, text));
  if ((unsigned)form >= FORMS)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "there is no form %d", form);
  if (!report->texts[form]) {
    strbuf out = {0};
    vm_report_append(&report->tools, form, &out);
    report->texts[form] = strbuf_take(&out);
  }
  *text = report->texts[form];
  return *text ? PTXVM_OK : PTXVM_ERROR_OUT_OF_MEMORY;
}

ptxvm_status ptxvm_report_format(ptxvm_report report, ptxvm_report_form form, const char **text) {
  report_object *object = enter(report);
  return object ? leave(report, object, format(object, form, text)) : PTXVM_ERROR_INVALID_HANDLE;
}

static ptxvm_status get_profile(const report_object *report, const ptxvm_profile **profile) {
  TRY(check_readable(report, profile));
  if (!report->tools.profiler)
    return error_set(PTXVM_ERROR_INVALID_STATE, "the report was begun without `profile`");
  *profile = vm_profiler_view(report->tools.profiler);
  return PTXVM_OK;
}

ptxvm_status ptxvm_report_get_profile(ptxvm_report report, const ptxvm_profile **profile) {
  report_object *object = enter(report);
  return object ? leave(report, object, get_profile(object, profile)) : PTXVM_ERROR_INVALID_HANDLE;
}

static ptxvm_status get_findings(const report_object *report, const ptxvm_finding *const **findings,
                                 size_t *count) {
  TRY(check_readable(report, count ? findings : NULL));
  if (!report->tools.checker)
    return error_set(PTXVM_ERROR_INVALID_STATE, "the report was begun without `check`");
  *findings = vm_checker_findings(report->tools.checker);
  *count = vm_checker_count(report->tools.checker);
  return PTXVM_OK;
}

ptxvm_status ptxvm_report_get_findings(ptxvm_report report, const ptxvm_finding *const **findings,
                                       size_t *count) {
  report_object *object = enter(report);
  return object ? leave(report, object, get_findings(object, findings, count))
                : PTXVM_ERROR_INVALID_HANDLE;
}

ptxvm_status ptxvm_report_release(ptxvm_report report) {
  report_object *object = handle_release(&reports, report.bits);
  if (!object) return PTXVM_ERROR_INVALID_HANDLE;
  destroy(object);
  return PTXVM_OK;
}
