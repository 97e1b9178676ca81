// Each launch stands between two events of its own. They are queued in batches and read afterwards,
// so that the device does not sit idle, waiting for the host, inside a timed span.
#include "runtime/tune/measure.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/options.h"

enum { BATCH = 32 };

typedef struct stopwatch {
  ptxvm_event start, end;
} stopwatch;

static ptxvm_status create_stopwatches(ptxvm_context context, stopwatch *watches, size_t count) {
  for (size_t i = 0; i < count; i++) {
    TRY(ptxvm_event_create(context, NULL, &watches[i].start));
    TRY(ptxvm_event_create(context, NULL, &watches[i].end));
  }
  return PTXVM_OK;
}

static void release_stopwatches(const stopwatch watches[BATCH]) {
  error_hold();
  for (size_t i = 0; i < BATCH; i++) {
    if (watches[i].start.bits) ptxvm_event_release(watches[i].start);
    if (watches[i].end.bits) ptxvm_event_release(watches[i].end);
  }
  error_unhold();
}

static ptxvm_status time_batch(const tune_launch *launch, const tune_snapshot *before,
                               const stopwatch *watches, size_t count, double *seconds) {
  ptxvm_stream stream = launch->options.stream;
  for (size_t i = 0; i < count; i++) {
    TRY(tune_snapshot_restore(before, stream));
    TRY(ptxvm_event_record(watches[i].start, stream));
    TRY(ptxvm_function_launch(launch->function, &launch->options, launch->args, launch->arg_count));
    TRY(ptxvm_event_record(watches[i].end, stream));
  }
  for (size_t i = 0; i < count; i++)
    TRY(ptxvm_event_get_elapsed(watches[i].start, watches[i].end, &seconds[i]));
  return PTXVM_OK;
}

static int ascending(const void *left, const void *right) {
  double a = *(const double *)left;
  double b = *(const double *)right;
  return (a > b) - (a < b);
}

static double quantile(const double *sorted, uint32_t count, double share) {
  double place = share * (count - 1);
  uint32_t below = (uint32_t)place;
  uint32_t above = below + 1 < count ? below + 1 : below;
  return sorted[below] + (place - below) * (sorted[above] - sorted[below]);
}

static ptxvm_timing summarise(double *seconds, uint32_t count) {
  qsort(seconds, count, sizeof *seconds, ascending);
  return (ptxvm_timing){
      .launches = count,
      .median_seconds = quantile(seconds, count, 0.5),
      .min_seconds = seconds[0],
      .max_seconds = seconds[count - 1],
      .lower_quartile_seconds = quantile(seconds, count, 0.25),
      .upper_quartile_seconds = quantile(seconds, count, 0.75),
  };
}

ptxvm_status tune_measure(const tune_launch *launch, const tune_snapshot *before, uint32_t repeat,
                          ptxvm_timing *timing) {
  double *seconds = mem_calloc(repeat, sizeof *seconds);
  if (!seconds) return PTXVM_ERROR_OUT_OF_MEMORY;
  stopwatch watches[BATCH] = {0};
  ptxvm_status status = create_stopwatches(launch->context, watches, min_u64(repeat, BATCH));
  for (uint32_t done = 0; done < repeat && status == PTXVM_OK; done += BATCH)
    status = time_batch(launch, before, watches, min_u64(repeat - done, BATCH), seconds + done);
  if (status == PTXVM_OK) *timing = summarise(seconds, repeat);
  release_stopwatches(watches);
  mem_free(seconds);
  return status;
}

static ptxvm_status measure_with(const tune_launch *launch, const ptxvm_measure_options *options,
                                 tune_snapshot *before, ptxvm_timing *timing) {
  for (size_t i = 0; i < options->restored_count; i++)
    TRY(tune_snapshot_add(before, options->restored[i], launch->options.stream));
  ptxvm_timing measured = {0};
  TRY(tune_measure(launch, before, options->repeat ? options->repeat : 1, &measured));
  return OPTIONS_WRITE(timing, &measured, ptxvm_timing, upper_quartile_seconds);
}

ptxvm_status ptxvm_function_measure(ptxvm_function function, const ptxvm_launch_options *launch,
                                    const ptxvm_arg *args, size_t arg_count,
                                    const ptxvm_measure_options *options, ptxvm_timing *timing) {
  ptxvm_measure_options settings;
  TRY(OPTIONS_READ(&settings, options, ptxvm_measure_options, restored_count));
  if (!timing || (settings.restored_count > 0 && !settings.restored))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "timing or the list to restore is NULL");
  if (settings.repeat > TUNE_MOST_REPEATS)
    return error_set(PTXVM_ERROR_LIMIT, "%u launches is more than the limit of %d", settings.repeat,
                     TUNE_MOST_REPEATS);
  const ptxvm_function_info *info = NULL;
  TRY(ptxvm_function_get_info(function, &info));
  tune_launch timed = {
      .context = info->context, .function = function, .args = args, .arg_count = arg_count};
  TRY(OPTIONS_READ(&timed.options, launch, ptxvm_launch_options, cooperative));
  tune_snapshot before = {0};
  ptxvm_status status = measure_with(&timed, &settings, &before, timing);
  tune_snapshot_free(&before, false);
  return status;
}
