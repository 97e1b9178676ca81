// The search: compile a batch of variants in parallel, try them one at a time, and so on to the
// end. Nothing compiles while a variant is timed, since the built-in machine needs the same
// processors.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/options.h"
#include "base/watching.h"
#include "loader/jit/settings.h"
#include "runtime/tune/bench.h"
#include "runtime/tune/builds.h"
#include "runtime/tune/measure.h"
#include "runtime/tune/records.h"
#include "runtime/tune/space.h"

enum { BATCH_BUILDS = 64 };

typedef struct search {
  tune_target target;
  ptxvm_tune_options options;
  tune_bench bench;
  tune_journal journal;
  tune_result *results;
  size_t count;
  size_t reference; // Its index, or `count` while there is none.
  ptxvm_tune_progress progress;
  size_t compiled_before_batch;
} search;

// ---- Results ----

static bool report(search *s, const ptxvm_tune_variant *finished) {
  s->progress.finished = finished;
  return !s->options.progress || s->options.progress(s->options.user, &s->progress);
}

static ptxvm_status cancelled(void) {
  return error_set(PTXVM_ERROR_CANCELLED, "the search was cancelled; the same call resumes it");
}

static ptxvm_status lost_context(const ptxvm_tune_variant *variant, bool noted) {
  if (noted)
    return error_set(PTXVM_ERROR_FAULT,
                     "a variant took the context with it (%s); resume the search in a new process",
                     variant->reason);
  return error_set(PTXVM_ERROR_IO,
                   "a variant took the context with it (%s), and the search cannot resume past it "
                   "because the cache folder cannot be written",
                   variant->reason);
}

static ptxvm_status finish_variant(search *s, size_t index, const ptxvm_tune_variant *variant) {
  tune_result *result = &s->results[index];
  *result = (tune_result){.finished = true,
                          .outcome = variant->outcome,
                          .registers = variant->registers,
                          .seconds = variant->seconds,
                          .estimated_seconds = variant->estimated_seconds,
                          .suggested_tolerance = variant->suggested_tolerance};
  memcpy(result->limiter, variant->limiter, sizeof result->limiter);
  if (variant->outcome != PTXVM_TUNE_OK) {
    result->reason = mem_strdup(variant->reason);
    if (!result->reason) return PTXVM_ERROR_OUT_OF_MEMORY;
  }
  bool noted = tune_journal_add(&s->journal, index, result);
  s->progress.finished_count++;
  bool carry_on = report(s, variant);
  if (s->bench.is_lost) return lost_context(variant, noted);
  return carry_on ? PTXVM_OK : cancelled();
}

static ptxvm_status finished_variant(const search *s, size_t index, ptxvm_tune_variant *variant) {
  TRY(tune_space_variant(&s->target, &s->options, index, variant));
  const tune_result *result = &s->results[index];
  variant->outcome = result->outcome;
  variant->registers = result->registers;
  variant->seconds = result->seconds;
  variant->estimated_seconds = result->estimated_seconds;
  memcpy(variant->limiter, result->limiter, sizeof variant->limiter);
  variant->suggested_tolerance = result->suggested_tolerance;
  variant->is_reference = index == s->reference;
  snprintf(variant->reason, sizeof variant->reason, "%s", result->reason ? result->reason : "");
  return PTXVM_OK;
}

// ---- Trying ----

static ptxvm_status try_variant(search *s, size_t index, ptxvm_function function,
                                const ptxvm_tune_variant *failed_build) {
  ptxvm_tune_variant variant;
  TRY(tune_space_variant(&s->target, &s->options, index, &variant));
  if (failed_build) {
    variant.outcome = PTXVM_TUNE_COMPILE_FAILED;
    snprintf(variant.reason, sizeof variant.reason, "%s", failed_build->reason);
  } else if (variant.outcome == PTXVM_TUNE_OK) {
    TRY(tune_bench_try(&s->bench, function, &variant));
  }
  if (variant.is_reference) s->reference = index;
  return finish_variant(s, index, &variant);
}

// Whether an error is the variant's own, and not one that every other would meet too.
static bool is_variants_fault(ptxvm_status status) {
  return status == PTXVM_ERROR_COMPILE || status == PTXVM_ERROR_UNSUPPORTED ||
         status == PTXVM_ERROR_DRIVER || status == PTXVM_ERROR_LIMIT;
}

static ptxvm_status try_build(search *s, tune_build *build) {
  ptxvm_module module = {0};
  ptxvm_function function = {0};
  if (build->status == PTXVM_OK) {
    build->status = tune_target_load(&s->target, build->image, &module, &function);
    if (build->status != PTXVM_OK && !is_variants_fault(build->status)) return build->status;
    if (build->status != PTXVM_OK) tune_variant_drop(&build->variant, PTXVM_TUNE_COMPILE_FAILED);
  } else if (!is_variants_fault(build->status)) {
    return error_set(build->status, "%s", build->variant.reason);
  }
  ptxvm_status status = PTXVM_OK;
  size_t end = build->first_index + s->options.block_count;
  for (size_t i = build->first_index; i < end && status == PTXVM_OK; i++)
    if (!s->results[i].finished)
      status = try_variant(s, i, function, module.bits ? NULL : &build->variant);
  error_hold();
  if (module.bits && !s->bench.is_lost) ptxvm_module_release(module);
  error_unhold();
  return status;
}

static bool observe_builds(void *state, size_t finished) {
  search *s = state;
  s->progress.compiled_count =
      min_u64(s->compiled_before_batch + finished * s->options.block_count, s->count);
  return report(s, NULL);
}

static ptxvm_status run_batch(search *s, tune_build *builds, size_t count) {
  s->compiled_before_batch = s->progress.finished_count;
  bool built = tune_builds_run(&s->target, builds, count, s->options.jobs, observe_builds, s);
  ptxvm_status status = built ? PTXVM_OK : cancelled();
  for (size_t i = 0; i < count && status == PTXVM_OK; i++) status = try_build(s, &builds[i]);
  error_hold();
  for (size_t i = 0; i < count; i++)
    if (builds[i].image.bits) ptxvm_image_release(builds[i].image);
  error_unhold();
  return status;
}

static bool has_unfinished(const search *s, size_t first) {
  for (size_t i = first; i < first + s->options.block_count; i++)
    if (!s->results[i].finished) return true;
  return false;
}

static ptxvm_status run_batches(search *s, tune_build *builds) {
  size_t count = 0;
  for (size_t first = 0; first < s->count; first += s->options.block_count) {
    if (!has_unfinished(s, first)) continue;
    builds[count] = (tune_build){.first_index = first};
    TRY(tune_space_variant(&s->target, &s->options, first, &builds[count].variant));
    if (++count < BATCH_BUILDS) continue;
    TRY(run_batch(s, builds, count));
    count = 0;
  }
  return count > 0 ? run_batch(s, builds, count) : PTXVM_OK;
}

// The reference's results are not on disk, so a resumed search runs that variant again. It is the
// first that succeeded, and so it comes before all that are unfinished.
static void resume(search *s) {
  for (size_t i = 0; i < s->count; i++) s->progress.resumed_count += s->results[i].finished;
  s->progress.finished_count = s->progress.resumed_count;
  for (size_t i = 0; i < s->count && s->bench.needs_reference; i++) {
    if (!s->results[i].finished || s->results[i].outcome != PTXVM_TUNE_OK) continue;
    s->results[i].finished = false;
    s->progress.finished_count--;
    return;
  }
}

// ---- Ranking ----

static int fastest_first(const void *left, const void *right) {
  const tune_result *a = *(const tune_result *const *)left;
  const tune_result *b = *(const tune_result *const *)right;
  int dropped = (a->outcome != PTXVM_TUNE_OK) - (b->outcome != PTXVM_TUNE_OK);
  if (dropped != 0) return dropped;
  if (a->estimated_seconds != b->estimated_seconds)
    return a->estimated_seconds < b->estimated_seconds ? -1 : 1;
  if (a->estimated_seconds == 0 && a->seconds != b->seconds)
    return a->seconds < b->seconds ? -1 : 1;
  return a < b ? -1 : 1;
}

// Estimates and times cannot be ranked together.
static void drop_partial_estimates(const search *s) {
  bool is_partial = false;
  for (size_t i = 0; i < s->count; i++)
    is_partial |= s->results[i].outcome == PTXVM_TUNE_OK && s->results[i].estimated_seconds == 0;
  for (size_t i = 0; i < s->count && is_partial; i++) {
    s->results[i].estimated_seconds = 0;
    s->results[i].limiter[0] = '\0';
  }
}

static ptxvm_status rank(const search *s, ptxvm_tune_variant *best) {
  const tune_result **order = (const tune_result **)mem_calloc(s->count, sizeof(void *));
  if (!order) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < s->count; i++) order[i] = &s->results[i];
  qsort((void *)order, s->count, sizeof(void *), fastest_first);
  ptxvm_status status = PTXVM_OK;
  for (size_t i = 0; i < s->count && status == PTXVM_OK; i++) {
    ptxvm_tune_variant variant;
    status = finished_variant(s, (size_t)(order[i] - s->results), &variant);
    if (i == 0) *best = variant;
    if (status == PTXVM_OK && s->options.rank) s->options.rank(s->options.user, &variant);
  }
  mem_free((void *)order);
  return status;
}

static ptxvm_status conclude(search *s, ptxvm_tune_variant *winner) {
  ptxvm_tune_variant best = {0};
  drop_partial_estimates(s);
  TRY(rank(s, &best));
  tune_journal_close(&s->journal, true);
  if (best.outcome != PTXVM_TUNE_OK)
    return error_set(PTXVM_ERROR_NOT_FOUND, "no variant of %s ran and was right; the first: %s",
                     s->target.name, best.reason);
  if (winner) TRY(OPTIONS_WRITE(winner, &best, ptxvm_tune_variant, is_reference));
  if (tune_winner_store(&s->target, &best) == PTXVM_OK) return PTXVM_OK;
  return error_prefix("the winner could not be stored");
}

// ---- The public calls ----

static ptxvm_status open_journal(search *s) {
  jit_digest key = s->target.key;
  jit_settings settings;
  TRY(jit_settings_read(&s->target.compile, &settings));
  jit_settings_digest(&settings, &key);
  tune_space_digest(&s->options, &key);
  TRY(tune_bench_digest(&s->bench, &key));
  s->journal.needs_estimates = s->target.device->is_vm;
  return tune_journal_open(&s->journal, key, s->options.restart, s->results, s->count);
}

static ptxvm_status set_up(search *s, const ptxvm_tune_options *options) {
  TRY(OPTIONS_READ(&s->options, options, ptxvm_tune_options, rank));
  if (s->options.repeat > TUNE_MOST_REPEATS)
    return error_set(PTXVM_ERROR_LIMIT, "%u launches is more than the limit of %d",
                     s->options.repeat, TUNE_MOST_REPEATS);
  if (s->options.check && !s->target.device->is_vm)
    return refuse_to_watch_gpu(s->target.device->id);
  s->target.compile.line_info |= s->options.check;
  size_t count = 0;
  TRY(tune_space_check(&s->target, &s->options, &count));
  // A mistake in a shape should not wait for the compiler.
  for (size_t i = 0; i < s->options.block_count; i++)
    TRY(tune_space_variant(&s->target, &s->options, i, &(ptxvm_tune_variant){0}));
  s->results = mem_calloc(count, sizeof *s->results);
  if (!s->results) return PTXVM_ERROR_OUT_OF_MEMORY;
  s->count = s->reference = count;
  s->progress = (ptxvm_tune_progress){.size = sizeof s->progress, .variant_count = count};
  TRY(tune_bench_open(&s->bench, &s->target, &s->options));
  return open_journal(s);
}

static ptxvm_status run_search(search *s, const ptxvm_tune_options *options,
                               ptxvm_tune_variant *winner) {
  TRY(set_up(s, options));
  resume(s);
  if (!report(s, NULL)) return cancelled();
  tune_build *builds = mem_calloc(BATCH_BUILDS, sizeof *builds);
  ptxvm_status status = builds ? run_batches(s, builds) : PTXVM_ERROR_OUT_OF_MEMORY;
  mem_free(builds);
  return status == PTXVM_OK ? conclude(s, winner) : status;
}

ptxvm_status ptxvm_tune_search(ptxvm_context context, const ptxvm_tune_kernel *kernel,
                               const ptxvm_tune_options *options, ptxvm_tune_variant *winner) {
  search s = {.journal.fd = -1};
  ptxvm_status status = tune_target_read(context, kernel, &s.target);
  if (status == PTXVM_OK) status = run_search(&s, options, winner);
  tune_journal_close(&s.journal, s.progress.finished_count == 0);
  tune_bench_close(&s.bench);
  for (size_t i = 0; i < s.count; i++) mem_free(s.results[i].reason);
  mem_free(s.results);
  tune_target_free(&s.target);
  return status;
}

static ptxvm_status find_winner(const tune_target *target, ptxvm_tune_variant *winner,
                                ptxvm_function *function) {
  ptxvm_tune_variant stored;
  TRY(tune_winner_load(target, &stored));
  TRY(OPTIONS_WRITE(winner, &stored, ptxvm_tune_variant, is_reference));
  if (!function) return PTXVM_OK;
  ptxvm_image image;
  ptxvm_module module;
  TRY(tune_target_compile(target, &stored, &image));
  ptxvm_status status = tune_target_load(target, image, &module, function);
  if (image.bits) ptxvm_image_release(image);
  return status;
}

ptxvm_status ptxvm_tune_find(ptxvm_context context, const ptxvm_tune_kernel *kernel,
                             ptxvm_tune_variant *winner, ptxvm_function *function) {
  if (function) *function = (ptxvm_function){0};
  tune_target target;
  ptxvm_status status = tune_target_read(context, kernel, &target);
  if (status == PTXVM_OK) status = find_winner(&target, winner, function);
  tune_target_free(&target);
  return status;
}
