// A run's report for people: one labelled line for each fact.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/text.h"
#include "tools/run/report.h"

void run_append_dim3(strbuf *out, ptxvm_dim3 extent) {
  strbuf_printf(out, "%u", extent.x);
  if (extent.y > 1 || extent.z > 1) strbuf_printf(out, ",%u", extent.y);
  if (extent.z > 1) strbuf_printf(out, ",%u", extent.z);
}

static void start_line(strbuf *out, const char *label) { strbuf_printf(out, "%-10s ", label); }

static void append_range(strbuf *out, const char *name, double low, double high) {
  strbuf_puts(out, name);
  text_append_seconds(out, low);
  strbuf_puts(out, " to ");
  text_append_seconds(out, high);
}

static void append_times(strbuf *out, const run_plan *plan, const run_trial *trial) {
  const ptxvm_timing *timing = &trial->timing;
  start_line(out, "compile");
  text_append_seconds(out, trial->build.compile_seconds);
  strbuf_puts(out, trial->build.from_cache ? " (cached)\n" : "\n");
  start_line(out, "load");
  text_append_seconds(out, trial->build.load_seconds);
  strbuf_putc(out, '\n');
  start_line(out, "run");
  text_append_seconds(out, timing->median_seconds);
  if (plan->request.repeat > 0) {
    strbuf_printf(out, " median of %u", timing->launches);
    append_range(out, "; spread ", timing->min_seconds, timing->max_seconds);
    append_range(out, ", middle half ", timing->lower_quartile_seconds,
                 timing->upper_quartile_seconds);
  }
  strbuf_putc(out, '\n');
}

static void append_resources(strbuf *out, const run_plan *plan, const run_trial *trial) {
  start_line(out, "registers");
  const char *doubt = trial->resources.is_estimate ? " (an estimate)" : "";
  strbuf_printf(out, "%u%s", trial->resources.registers, doubt);
  if (trial->resources.spill_bytes > 0)
    strbuf_printf(out, ", and %" PRId64 " bytes spilled", trial->resources.spill_bytes);
  strbuf_puts(out, "; shared memory ");
  text_append_bytes(out, trial->kernel->shared_bytes + plan->launch.shared_bytes);
  strbuf_puts(out, ", local memory ");
  text_append_bytes(out, trial->resources.local_bytes);
  strbuf_putc(out, '\n');
  start_line(out, "occupancy");
  strbuf_printf(out, "%.0f%% (%u block%s on each multiprocessor)%s\n",
                100 * trial->resources.occupancy, trial->resources.resident_blocks,
                trial->resources.resident_blocks == 1 ? "" : "s", doubt);
}

static void append_change(strbuf *out, const run_trial *trial, const run_figures *previous) {
  double seconds = trial->timing.median_seconds;
  start_line(out, "change");
  strbuf_puts(out, "time ");
  text_append_seconds(out, previous->seconds);
  strbuf_puts(out, " -> ");
  text_append_seconds(out, seconds);
  if (previous->seconds > 0)
    strbuf_printf(out, " (%+.1f%%)", 100 * (seconds / previous->seconds - 1));
  strbuf_printf(out, ", registers %u -> %u (%+d)\n", previous->registers,
                trial->resources.registers,
                (int)trial->resources.registers - (int)previous->registers);
}

static bool is_worth_showing(const run_argument *argument, const run_result *result, size_t bytes) {
  return result->data &&
         (argument->role != RUN_RANDOM || memcmp(result->data, argument->array.data, bytes) != 0);
}

static void append_buffer(strbuf *out, const run_argument *argument, const run_result *result,
                          bool saved) {
  const npy_header *header = &argument->array.header;
  size_t size = ptxvm_dtype_size(header->dtype);
  uint64_t shown = min_u64(result->count, RUN_PREVIEW_ELEMENTS);
  if (!is_worth_showing(argument, result, shown * size)) return;
  start_line(out, saved && run_argument_is_saved(argument) ? "wrote" : "buffer");
  if (argument->array.path)
    text_append_printable(out, argument->array.path);
  else
    strbuf_printf(out, "argument %zu", argument->position);
  strbuf_printf(out, ", %s ", ptxvm_dtype_name(header->dtype));
  run_append_shape(out, header);
  strbuf_putc(out, ':');
  for (uint64_t i = 0; i < shown; i++) {
    strbuf_putc(out, ' ');
    dtype_append(out, header->dtype, (const char *)result->data + i * size);
  }
  strbuf_puts(out, shown < npy_count(header) ? " ...\n" : "\n");
}

static void append_difference(strbuf *out, const run_verdict *verdict, const char *device) {
  const ptxvm_difference *difference = &verdict->difference;
  strbuf_printf(out, " in %" PRIu64 " of %" PRIu64 " elements\n", difference->count,
                npy_count(&verdict->argument->array.header));
  start_line(out, "");
  strbuf_puts(out, "the first is at ");
  run_append_index(out, verdict);
  strbuf_printf(out, ": %s ", verdict->is_against_device ? device : "got");
  run_append_got(out, verdict);
  strbuf_printf(out, ", %s ", verdict->is_against_device ? verdict->against : "expected");
  run_append_expected(out, verdict);
  strbuf_putc(out, '\n');
  if (!isfinite(difference->largest_absolute)) return;
  start_line(out, "");
  strbuf_printf(out, "the largest errors are %.3g absolute (--atol) and %.3g relative (--rtol)\n",
                difference->largest_absolute, difference->largest_relative);
}

static void append_verdict(strbuf *out, const run_verdict *verdict, const char *device) {
  bool agrees = verdict->difference.count == 0;
  start_line(out, verdict->is_against_device ? "compare" : "expect");
  text_append_printable(out, run_argument_name(verdict->argument));
  if (verdict->is_against_device) strbuf_printf(out, " on %s", device);
  strbuf_puts(out, agrees ? " matches " : " DIFFERS from ");
  text_append_printable(out, verdict->against);
  if (agrees)
    strbuf_putc(out, '\n');
  else
    append_difference(out, verdict, device);
}

static void append_lines(strbuf *out, const char *label, const char *text) {
  for (size_t length; *text; text += length, label = "") {
    length = strcspn(text, "\n") + (strchr(text, '\n') != NULL);
    start_line(out, label);
    strbuf_append(out, text, length);
  }
}

void run_report_text(strbuf *out, const run_plan *plan, const run_outcome *outcome,
                     const run_figures *previous) {
  const run_trial *first = &outcome->trials[0];
  start_line(out, "kernel");
  text_append_printable(out, first->kernel->signature);
  strbuf_putc(out, '\n');
  for (const run_trial *trial = first; trial < first + outcome->trial_count; trial++) {
    start_line(out, "device");
    strbuf_printf(out, "%s (%s, %s)\n", trial->device->id, trial->device->name,
                  trial->device->arch);
    append_times(out, plan, trial);
    append_resources(out, plan, trial);
    if (trial == first && previous->known) append_change(out, trial, previous);
  }
  for (size_t i = 0; i < plan->request.argument_count; i++)
    append_buffer(out, &plan->request.arguments[i], &first->results[i], outcome->is_saved);
  for (size_t i = 0; i < outcome->verdict_count; i++)
    append_verdict(out, &outcome->verdicts[i], first->device->id);
  const strbuf *nan = &first[outcome->trial_count - 1].nan.text;
  if (plan->watch.first_nan)
    append_lines(out, "first-nan", nan->length ? nan->data : VM_NO_NAN_TEXT);
  for (size_t i = 0; i < outcome->question_count; i++)
    append_lines(out, "explain", strbuf_text(&outcome->questions[i].answer.text));
}
