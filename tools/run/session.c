// The steps of one run, in order.
#include "tools/run/session.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/settings.h"
#include "tools/device.h"
#include "tools/run/inquiry.h"
#include "tools/run/page.h"

static ptxvm_status add_context(run_session *session, const char *device) {
  TRY(ptxvm_context_create(&(ptxvm_context_options){.device = device},
                           &session->contexts[session->context_count]));
  session->context_count++;
  return PTXVM_OK;
}

static ptxvm_status open_devices(run_session *session, const run_plan *plan) {
  if (!plan->compare) {
    TRY(cli_open_context(&session->contexts[0], NULL));
    session->context_count = 1;
    return PTXVM_OK;
  }
  const char *chosen = setting_text("PTXVM_DEVICE");
  if (add_context(session, chosen && strncmp(chosen, "gpu", 3) == 0 ? chosen : "gpu") != PTXVM_OK)
    return error_prefix("--compare needs a GPU beside the built-in machine");
  return add_context(session, "vm");
}

static ptxvm_status stage_output(const run_argument *argument, const run_result *result,
                                 output_file *file) {
  const run_array *array = &argument->array;
  const npy_header *header = argument->role == RUN_INOUT ? &array->stored : &array->header;
  TRY(npy_create(file, array->path, header, NULL));
  return npy_write(file, header, result->data);
}

// No file takes its place until all are written in full.
static ptxvm_status save_outputs(const run_request *request, const run_trial *trial) {
  output_file *files = mem_calloc(request->argument_count, sizeof *files);
  if (!files) return PTXVM_ERROR_OUT_OF_MEMORY;
  ptxvm_status status = PTXVM_OK;
  for (size_t i = 0; i < request->argument_count && status == PTXVM_OK; i++)
    if (run_argument_is_saved(&request->arguments[i]))
      status = stage_output(&request->arguments[i], &trial->results[i], &files[i]);
  for (size_t i = 0; i < request->argument_count; i++) {
    if (files[i].path && status == PTXVM_OK) status = output_commit(&files[i]);
    output_discard(&files[i]);
  }
  mem_free(files);
  return status;
}

// In JSON, the report's members join those of the run's own object.
static void append_watchers_report(strbuf *text, const run_plan *plan, ptxvm_report report) {
  const char *more = NULL;
  bool json = plan->request.json;
  if (!report.bits || text->failed ||
      ptxvm_report_format(report, json ? PTXVM_REPORT_JSON : PTXVM_REPORT_TEXT, &more) != PTXVM_OK)
    return;
  if (json) text->length -= strlen("}\n");
  strbuf_printf(text, json ? ", %s\n" : "\n%s", json ? more + 1 : more);
}

static ptxvm_status perform(run_session *session, const run_plan *plan, run_outcome *outcome) {
  if (session->context_count == 0 && open_devices(session, plan) != PTXVM_OK) {
    session->is_spent = true;
    return error_current_status();
  }
  for (size_t i = 0; i < session->context_count; i++) {
    run_trial *trial = &outcome->trials[outcome->trial_count++];
    ptxvm_status status = run_trial_perform(plan, session->contexts[i], trial);
    if (status != PTXVM_OK && plan->compare && trial->device)
      return error_prefix("on %s", trial->device->id);
    TRY(status);
  }
  TRY(run_judge(plan, outcome));
  const run_trial *watched = run_watched_trial(outcome);
  if (watched->finding_count || watched->nan.text.length) outcome->passed = false;
  TRY(run_explain(plan, session->contexts[session->context_count - 1], outcome));
  TRY(run_write_page(plan, outcome));
  outcome->is_saved = outcome->passed || plan->keep;
  return outcome->is_saved ? save_outputs(&plan->request, &outcome->trials[0]) : PTXVM_OK;
}

// The report of a kernel that faults may say why, and so may a NaN that came before.
static void report_failure(const run_plan *plan, run_outcome *outcome, strbuf *text) {
  if (plan->request.json) run_report_json_error(text);
  if (!plan->request.json) strbuf_puts(text, strbuf_text(&run_watched_trial(outcome)->nan.text));
  error_hold();
  if (ptxvm_last_error()->status == PTXVM_ERROR_FAULT) run_write_page(plan, outcome);
  error_unhold();
}

static void note_failure(run_outcome *outcome) {
  const run_trial *watched = run_watched_trial(outcome);
  cli_note("%s, %s",
           watched->finding_count     ? "the checker found problems"
           : watched->nan.text.length ? "a NaN or an infinity was stored"
                                      : "the results differ",
           outcome->is_saved ? "but --keep has written the outputs" : "so nothing was written");
}

static int report_outcome(run_session *session, const run_plan *plan, const run_outcome *outcome,
                          strbuf *text) {
  (plan->request.json ? run_report_json : run_report_text)(text, plan, outcome, &session->figures);
  const run_trial *first = &outcome->trials[0];
  session->figures = (run_figures){first->timing.median_seconds, first->resources.registers, true};
  return outcome->passed ? cli_report(strbuf_status(text)) : CLI_FAILURE;
}

int run_session_run(run_session *session, const run_plan *plan) {
  run_outcome outcome = {0};
  strbuf text = {0};
  ptxvm_status status = perform(session, plan, &outcome);
  session->is_spent |= status == PTXVM_ERROR_FAULT || status == PTXVM_ERROR_DRIVER;
  if (status != PTXVM_OK) report_failure(plan, &outcome, &text);
  int code = status == PTXVM_OK ? report_outcome(session, plan, &outcome, &text)
                                : run_report_failure(status);
  append_watchers_report(&text, plan, run_watched_trial(&outcome)->report);
  fflush(stdout);
  fputs(strbuf_text(&text), plan->report);
  if (fflush(plan->report) != 0) code = cli_fail("cannot write the report");
  if (status == PTXVM_OK && !outcome.passed) note_failure(&outcome);
  for (size_t i = 0; i < outcome.question_count; i++) vm_answer_free(&outcome.questions[i].answer);
  strbuf_free(&text);
  for (size_t i = 0; i < outcome.trial_count; i++) run_trial_free(plan, &outcome.trials[i]);
  return code;
}

void run_session_close(run_session *session) {
  while (session->context_count > 0)
    ptxvm_context_release(session->contexts[--session->context_count]);
}
