// A run's report as one line of JSON, so that --watch gives one line for each run.
#include "base/json.h"
#include "tools/run/report.h"

static void put_trial(strbuf *out, const run_trial *trial) {
  const ptxvm_timing *timing = &trial->timing;
  json_put_text(out, "device", trial->device->id);
  json_put_text(out, "device_name", trial->device->name);
  json_put_real(out, "compile_seconds", trial->build.compile_seconds);
  json_put_flag(out, "from_cache", trial->build.from_cache);
  json_put_real(out, "load_seconds", trial->build.load_seconds);
  json_put_real(out, "run_seconds", timing->median_seconds);
  json_put_real(out, "min_seconds", timing->min_seconds);
  json_put_real(out, "lower_quartile_seconds", timing->lower_quartile_seconds);
  json_put_real(out, "upper_quartile_seconds", timing->upper_quartile_seconds);
  json_put_real(out, "max_seconds", timing->max_seconds);
  json_put_u64(out, "launches", timing->launches);
  json_put_u64(out, "registers", trial->resources.registers);
  json_put_flag(out, "registers_estimated", trial->resources.is_estimate);
  json_put_i64_if(out, "spill_bytes", trial->resources.spill_bytes >= 0,
                  trial->resources.spill_bytes);
  json_put_u64(out, "static_shared_bytes", trial->kernel->shared_bytes);
  json_put_u64(out, "local_bytes", trial->resources.local_bytes);
  json_put_u64(out, "resident_blocks", trial->resources.resident_blocks);
  json_put_real(out, "occupancy", trial->resources.occupancy);
}

// The values are strings, since JSON has no NaN and no 64-bit integers.
static void put_first_difference(strbuf *out, const run_verdict *verdict) {
  json_open(out, "first", '{');
  json_next(out, "index");
  run_append_index(out, verdict);
  strbuf_puts(out, ", \"got\": \"");
  run_append_got(out, verdict);
  strbuf_puts(out, "\", \"expected\": \"");
  run_append_expected(out, verdict);
  strbuf_puts(out, "\"}");
}

static void put_verdict(strbuf *out, const run_verdict *verdict) {
  const ptxvm_difference *difference = &verdict->difference;
  json_open(out, NULL, '{');
  json_put_text(out, "kind", verdict->is_against_device ? "compare" : "expect");
  json_put_u64(out, "argument", verdict->argument->position);
  json_put_text(out, "against", verdict->against);
  json_put_u64(out, "differences", difference->count);
  json_put_real(out, "largest_absolute", difference->largest_absolute);
  json_put_real(out, "largest_relative", difference->largest_relative);
  if (difference->count > 0)
    put_first_difference(out, verdict);
  else
    json_put_null(out, "first");
  json_close(out, '}');
}

static void put_written(strbuf *out, const run_request *request, bool is_saved) {
  json_open(out, "written", '[');
  for (size_t i = 0; i < request->argument_count && is_saved; i++)
    if (run_argument_is_saved(&request->arguments[i]))
      json_put_text(out, NULL, request->arguments[i].array.path);
  json_close(out, ']');
}

static void put_other_runs(strbuf *out, const run_outcome *outcome, const run_figures *previous) {
  if (outcome->trial_count > 1) {
    json_open(out, "compared_with", '{');
    put_trial(out, &outcome->trials[1]);
    json_close(out, '}');
  }
  if (!previous->known) return;
  json_open(out, "previous", '{');
  json_put_real(out, "run_seconds", previous->seconds);
  json_put_u64(out, "registers", previous->registers);
  json_close(out, '}');
}

static void put_answers(strbuf *out, const run_plan *plan, const run_outcome *outcome) {
  const strbuf *nan = &outcome->trials[outcome->trial_count - 1].nan.json;
  if (plan->watch.first_nan) {
    json_next(out, "first_nan");
    strbuf_puts(out, nan->length ? nan->data : "null");
  }
  if (outcome->question_count == 0) return;
  json_open(out, "explanations", '[');
  for (size_t i = 0; i < outcome->question_count; i++) {
    json_next(out, NULL);
    strbuf_puts(out, strbuf_text(&outcome->questions[i].answer.json));
  }
  json_close(out, ']');
}

void run_report_json(strbuf *out, const run_plan *plan, const run_outcome *outcome,
                     const run_figures *previous) {
  const run_trial *first = &outcome->trials[0];
  json_open(out, NULL, '{');
  json_put_flag(out, "ok", outcome->passed);
  json_put_text(out, "kernel", first->kernel->name);
  json_put_text(out, "signature", first->kernel->signature);
  json_put_dim3(out, "grid", plan->launch.grid);
  json_put_dim3(out, "block", plan->launch.block);
  json_put_u64(out, "shared_bytes", plan->launch.shared_bytes);
  put_trial(out, first);
  put_other_runs(out, outcome, previous);
  put_written(out, &plan->request, outcome->is_saved);
  put_answers(out, plan, outcome);
  json_open(out, "checks", '[');
  for (size_t i = 0; i < outcome->verdict_count; i++) put_verdict(out, &outcome->verdicts[i]);
  strbuf_puts(out, "]}\n");
}

void run_report_json_error(strbuf *out) {
  const ptxvm_error *error = ptxvm_last_error();
  json_open(out, NULL, '{');
  json_put_flag(out, "ok", false);
  json_open(out, "error", '{');
  json_put_text(out, "status", ptxvm_status_name(error->status));
  json_put_text(out, "message", error->message);
  json_put_text(out, "log", error->log[0] ? error->log : NULL);
  strbuf_puts(out, "}}\n");
}
