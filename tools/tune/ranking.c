// The output of ptxvm tune. docs/tuning.md describes the JSON.
#include "tools/tune/ranking.h"

#include <math.h>

#include "base/error.h"
#include "base/json.h"
#include "tools/run/report.h"

static void append_defines(strbuf *out, const ptxvm_tune_variant *variant, const char *prefix) {
  for (size_t i = 0; i < variant->define_count; i++) {
    strbuf_puts(out, prefix);
    text_append_printable(out, variant->defines[i]);
    strbuf_putc(out, ' ');
  }
}

static void append_dropped(strbuf *out, const ptxvm_tune_variant *variant) {
  append_defines(out, variant, "");
  strbuf_puts(out, "block ");
  run_append_dim3(out, variant->block);
  strbuf_printf(out, ": %s: ", ptxvm_tune_outcome_name(variant->outcome));
  text_append_printable(out, variant->reason);
}

static void note_loss(tune_ranking *ranking, const ptxvm_tune_progress *state) {
  ranking->has_lost_context = true;
  progress_clear(&ranking->bar);
  cli_note("variant %zu of %zu %s; carrying on in a new process", state->finished_count,
           state->variant_count,
           state->finished->outcome == PTXVM_TUNE_FAULTED ? "faulted" : "hung");
}

void tune_ranking_show_progress(tune_ranking *ranking, const ptxvm_tune_progress *state) {
  if (!ranking->bar.label) {
    size_t left = state->variant_count - state->finished_count;
    ranking->bar = progress_start("tuning", 2 * left);
    ranking->done_before = state->finished_count;
    if (ranking->is_continuation) return;
    if (state->resumed_count > 0)
      cli_note("resuming: %zu of %zu variants are done (--restart starts over)",
               state->resumed_count, state->variant_count);
    else
      cli_note("trying %zu variant%s", state->variant_count, state->variant_count == 1 ? "" : "s");
  }
  ptxvm_tune_outcome outcome = state->finished ? state->finished->outcome : PTXVM_TUNE_OK;
  if (outcome == PTXVM_TUNE_FAULTED || outcome == PTXVM_TUNE_TIMED_OUT) note_loss(ranking, state);
  size_t compiled = max_u64(state->compiled_count, state->finished_count);
  progress_update(&ranking->bar, compiled + state->finished_count - 2 * ranking->done_before);
}

static void add_cell(table *rows, strbuf *cell) {
  table_cell(rows, "%s", cell->length > 0 ? strbuf_text(cell) : "-");
  strbuf_clear(cell);
}

static double ranked_seconds(const ptxvm_tune_variant *variant) {
  return variant->estimated_seconds > 0 ? variant->estimated_seconds : variant->seconds;
}

static void add_row(tune_ranking *ranking, const ptxvm_tune_variant *variant) {
  table *rows = &ranking->rows;
  const bool is_estimated = variant->estimated_seconds > 0;
  if (ranking->ranked_count == 1) {
    rows->align = is_estimated ? "rrrlrrlll" : "rrrrlll";
    table_heading(rows,
                  is_estimated
                      ? "rank|H100 estimate|vs best|limiter|CPU time|registers|block|grid|defines"
                      : "rank|time|vs best|registers|block|grid|defines");
  }
  strbuf cell = {0};
  table_cell(rows, "%zu", ranking->ranked_count);
  const double best = ranked_seconds(&ranking->best);
  text_append_seconds(&cell, ranked_seconds(variant));
  add_cell(rows, &cell);
  table_cell(rows, "%.2f", best > 0 ? ranked_seconds(variant) / best : 1);
  if (is_estimated) {
    table_cell(rows, "%s", variant->limiter);
    text_append_seconds(&cell, variant->seconds);
    add_cell(rows, &cell);
  }
  table_cell(rows, "%u", variant->registers);
  run_append_dim3(&cell, variant->block);
  add_cell(rows, &cell);
  run_append_dim3(&cell, variant->grid);
  add_cell(rows, &cell);
  for (size_t i = 0; i < variant->define_count; i++)
    strbuf_printf(&cell, "%s%s", i > 0 ? " " : "", variant->defines[i]);
  if (variant->is_reference) strbuf_puts(&cell, cell.length > 0 ? " (reference)" : "(reference)");
  add_cell(rows, &cell);
  strbuf_free(&cell);
}

static void put_variant(strbuf *out, const char *key, const ptxvm_tune_variant *variant) {
  bool ran = variant->outcome == PTXVM_TUNE_OK;
  json_open(out, key, '{');
  json_open(out, "defines", '[');
  for (size_t i = 0; i < variant->define_count; i++) json_put_text(out, NULL, variant->defines[i]);
  json_close(out, ']');
  json_put_dim3(out, "grid", variant->grid);
  json_put_dim3(out, "block", variant->block);
  json_put_u64(out, "shared_bytes", variant->shared_bytes);
  json_put_text(out, "outcome", ptxvm_tune_outcome_name(variant->outcome));
  json_put_text(out, "reason", ran ? NULL : variant->reason);
  json_put_real(out, "seconds", ran ? variant->seconds : (double)NAN);
  const bool is_estimated = variant->estimated_seconds > 0;
  json_put_real(out, "estimated_seconds", is_estimated ? variant->estimated_seconds : (double)NAN);
  json_put_text(out, "limiter", is_estimated ? variant->limiter : NULL);
  json_put_i64_if(out, "registers", ran, variant->registers);
  json_put_flag(out, "is_reference", variant->is_reference);
  json_close(out, '}');
}

void tune_ranking_add(tune_ranking *ranking, const ptxvm_tune_variant *variant) {
  bool ran = variant->outcome == PTXVM_TUNE_OK;
  ++*(ran ? &ranking->ranked_count : &ranking->dropped_count);
  if (ran && ranking->ranked_count == 1) ranking->best = *variant;
  const ptxvm_tolerance suggested = variant->suggested_tolerance;
  ranking->rounded_count += suggested.relative + suggested.absolute > 0;
  ranking->suggested = (ptxvm_tolerance){fmax(ranking->suggested.relative, suggested.relative),
                                         fmax(ranking->suggested.absolute, suggested.absolute)};
  if (ranking->request->json) {
    json_new_line(&ranking->text, 2);
    put_variant(&ranking->text, NULL, variant);
  } else if (ran) {
    add_row(ranking, variant);
  } else {
    strbuf_puts(&ranking->text, "dropped ");
    append_dropped(&ranking->text, variant);
    strbuf_putc(&ranking->text, '\n');
  }
}

static void append_json_report(strbuf *out, const tune_ranking *ranking, bool stored) {
  json_open(out, NULL, '{');
  json_put_flag(out, "ok", stored);
  json_put_text(out, "kernel", ranking->request->kernel);
  json_put_text(out, "device", ranking->device->id);
  json_put_text(out, "device_name", ranking->device->name);
  json_put_text(out, "ranked_by",
                ranking->best.estimated_seconds > 0 ? "estimated_seconds" : "seconds");
  if (ranking->rounded_count > 0) {
    json_open(out, "suggested_tolerance", '{');
    json_put_real(out, "rtol", ranking->suggested.relative);
    json_put_real(out, "atol", ranking->suggested.absolute);
    json_close(out, '}');
  } else {
    json_put_null(out, "suggested_tolerance");
  }
  json_new_line(out, 1);
  if (ranking->ranked_count > 0)
    put_variant(out, "winner", &ranking->best);
  else
    json_put_null(out, "winner");
  strbuf_printf(out, ",\n \"variants\": [%s]}\n", strbuf_text(&ranking->text));
}

static void append_suggestion(strbuf *out, const tune_ranking *ranking) {
  const bool is_one = ranking->rounded_count == 1;
  strbuf_printf(out, "%zu variant%s by what looks like rounding:", ranking->rounded_count,
                is_one ? " differs" : "s differ");
  if (ranking->suggested.relative > 0)
    strbuf_printf(out, " --rtol %g", ranking->suggested.relative);
  if (ranking->suggested.absolute > 0)
    strbuf_printf(out, " --atol %g", ranking->suggested.absolute);
  strbuf_printf(out, " would keep %s\n", is_one ? "it" : "them");
}

static void append_text_report(strbuf *out, const tune_ranking *ranking, bool stored) {
  const ptxvm_tune_variant *best = &ranking->best;
  strbuf_puts(out, strbuf_text(&ranking->text));
  if (ranking->rounded_count > 0) append_suggestion(out, ranking);
  if (ranking->ranked_count == 0) return;
  if (best->estimated_seconds > 0)
    strbuf_puts(out, "ranked by an estimate of the time on an H100, not by a measurement\n");
  else if (ranking->device->is_vm)
    strbuf_puts(out, "ranked by the CPU's time, since no estimate can be made while PTXVM_CHECK or "
                     "PTXVM_PROFILE is set\n");
  strbuf_printf(out, "winner%s for %s: ", stored ? ", stored" : "", ranking->device->name);
  append_defines(out, best, "-D ");
  strbuf_puts(out, "--grid ");
  run_append_dim3(out, best->grid);
  strbuf_puts(out, " --block ");
  run_append_dim3(out, best->block);
  if (best->shared_bytes > 0) strbuf_printf(out, " --shared %zu", best->shared_bytes);
  strbuf_putc(out, '\n');
}

ptxvm_status tune_ranking_print(tune_ranking *ranking, bool stored, FILE *out) {
  ptxvm_status status = ranking->rows.align ? table_print(&ranking->rows, out) : PTXVM_OK;
  strbuf report = {0};
  (ranking->request->json ? append_json_report : append_text_report)(&report, ranking, stored);
  fputs(strbuf_text(&report), out);
  if (report.failed || ranking->text.failed) status = error_no_memory();
  strbuf_free(&report);
  strbuf_free(&ranking->text);
  return status;
}
