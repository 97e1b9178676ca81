// A run's report as one line of JSON, so that --watch gives one line for each run.
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "tools/run/report.h"

static const char *truth(bool value) { return value ? "true" : "false"; }

void run_append_json_text(strbuf *out, const char *name, const char *text) {
  strbuf_printf(out, ", \"%s\": ", name);
  text_append_json(out, text);
}

void run_append_json_dim3(strbuf *out, const char *name, ptxvm_dim3 extent) {
  strbuf_printf(out, ", \"%s\": [%u, %u, %u]", name, extent.x, extent.y, extent.z);
}

static void append_real(strbuf *out, const char *name, double value) {
  strbuf_printf(out, ", \"%s\": ", name);
  if (isfinite(value))
    strbuf_printf(out, "%.6g", value);
  else
    strbuf_puts(out, "null");
}

static void append_trial(strbuf *out, const run_trial *trial) {
  const ptxvm_timing *timing = &trial->timing;
  strbuf_printf(out, "\"device\": \"%s\"", trial->device->id);
  run_append_json_text(out, "device_name", trial->device->name);
  append_real(out, "compile_seconds", trial->build.compile_seconds);
  strbuf_printf(out, ", \"from_cache\": %s", truth(trial->build.from_cache));
  append_real(out, "load_seconds", trial->build.load_seconds);
  append_real(out, "run_seconds", timing->median_seconds);
  append_real(out, "min_seconds", timing->min_seconds);
  append_real(out, "lower_quartile_seconds", timing->lower_quartile_seconds);
  append_real(out, "upper_quartile_seconds", timing->upper_quartile_seconds);
  append_real(out, "max_seconds", timing->max_seconds);
  strbuf_printf(out, ", \"launches\": %u, \"registers\": %u", timing->launches,
                trial->kernel->registers);
  strbuf_printf(out, ", \"static_shared_bytes\": %u, \"local_bytes\": %u",
                trial->kernel->shared_bytes, trial->kernel->local_bytes);
  strbuf_printf(out, ", \"resident_blocks\": %u", trial->resident_blocks);
  append_real(out, "occupancy", trial->occupancy);
}

// The values are strings, since JSON has no NaN and no 64-bit integers.
static void append_difference(strbuf *out, const run_verdict *verdict) {
  strbuf_puts(out, ", \"first\": {\"index\": ");
  run_append_index(out, verdict);
  strbuf_puts(out, ", \"got\": \"");
  run_append_got(out, verdict);
  strbuf_puts(out, "\", \"expected\": \"");
  run_append_expected(out, verdict);
  strbuf_puts(out, "\"}");
}

static void append_verdict(strbuf *out, const run_verdict *verdict) {
  const ptxvm_difference *difference = &verdict->difference;
  strbuf_printf(out, "{\"kind\": \"%s\", \"argument\": %zu",
                verdict->is_against_device ? "compare" : "expect", verdict->argument->position);
  run_append_json_text(out, "against", verdict->against);
  strbuf_printf(out, ", \"differences\": %" PRIu64, difference->count);
  append_real(out, "largest_absolute", difference->largest_absolute);
  append_real(out, "largest_relative", difference->largest_relative);
  if (difference->count > 0)
    append_difference(out, verdict);
  else
    strbuf_puts(out, ", \"first\": null");
  strbuf_putc(out, '}');
}

static void append_written(strbuf *out, const run_request *request, bool passed) {
  const char *separator = "";
  strbuf_puts(out, ", \"written\": [");
  for (size_t i = 0; i < request->argument_count && passed; i++) {
    if (!run_argument_is_saved(&request->arguments[i])) continue;
    strbuf_puts(out, separator);
    text_append_json(out, request->arguments[i].array.path);
    separator = ", ";
  }
  strbuf_putc(out, ']');
}

static void append_other_runs(strbuf *out, const run_outcome *outcome,
                              const run_figures *previous) {
  if (outcome->trial_count > 1) {
    strbuf_puts(out, ", \"compared_with\": {");
    append_trial(out, &outcome->trials[1]);
    strbuf_putc(out, '}');
  }
  if (previous->known)
    strbuf_printf(out, ", \"previous\": {\"run_seconds\": %.6g, \"registers\": %u}",
                  previous->seconds, previous->registers);
}

void run_report_json(strbuf *out, const run_plan *plan, const run_outcome *outcome,
                     const run_figures *previous) {
  const run_trial *first = &outcome->trials[0];
  strbuf_printf(out, "{\"ok\": %s", truth(outcome->passed));
  run_append_json_text(out, "kernel", first->kernel->name);
  run_append_json_text(out, "signature", first->kernel->signature);
  run_append_json_dim3(out, "grid", plan->launch.grid);
  run_append_json_dim3(out, "block", plan->launch.block);
  strbuf_printf(out, ", \"shared_bytes\": %zu, ", plan->launch.shared_bytes);
  append_trial(out, first);
  append_other_runs(out, outcome, previous);
  append_written(out, &plan->request, outcome->passed);
  strbuf_puts(out, ", \"checks\": [");
  for (size_t i = 0; i < outcome->verdict_count; i++) {
    strbuf_puts(out, i > 0 ? ", " : "");
    append_verdict(out, &outcome->verdicts[i]);
  }
  strbuf_puts(out, "]}\n");
}

void run_report_json_error(strbuf *out) {
  const ptxvm_error *error = ptxvm_last_error();
  strbuf_printf(out, "{\"ok\": false, \"error\": {\"status\": \"%s\"",
                ptxvm_status_name(error->status));
  run_append_json_text(out, "message", error->message);
  run_append_json_text(out, "log", error->log[0] ? error->log : NULL);
  strbuf_puts(out, "}}\n");
}
