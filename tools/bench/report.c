// Prints the results as a table or as JSON.
#include <jansson.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "tools/bench/bench.h"
#include "tools/table.h"

static int compare_doubles(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

double bench_median(double *values, size_t count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

// A clock too coarse to see the work must not give an infinite speed.
static double per_second(double amount, const bench_result *result) {
  return result->seconds > 0 ? amount / result->seconds : 0;
}

static double relative_speed(const bench_result *result) {
  return per_second(result->baseline_seconds, result);
}

typedef struct sweep_summary {
  size_t count;
  double median, lowest;
} sweep_summary;

static ptxvm_status summarise_sweep(const bench_result *results, size_t count,
                                    sweep_summary *sweep) {
  *sweep = (sweep_summary){0};
  double *speeds = mem_calloc(count, sizeof *speeds);
  if (!speeds) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++)
    if (strcmp(results[i].work->group, "sweep") == 0)
      speeds[sweep->count++] = relative_speed(&results[i]);
  if (sweep->count > 0) {
    sweep->median = bench_median(speeds, sweep->count);
    sweep->lowest = speeds[0];
  }
  mem_free(speeds);
  return PTXVM_OK;
}

static void add_row(table *rows, const bench_result *result) {
  table_cell(rows, "%s", result->work->name);
  table_cell(rows, "%.2f", result->seconds * 1e6);
  if (result->bytes > 0)
    table_cell(rows, "%.1f", per_second((double)result->bytes, result) / 1e9);
  else
    table_cell(rows, "-");
  table_cell(rows, "%.1f%%", 100 * relative_speed(result));
  table_cell(rows, "%s", result->baseline);
  table_cell(rows, "%s", result->verified ? "ok" : "WRONG");
}

ptxvm_status bench_print_table(const bench_session *session, const bench_result *results,
                               size_t count) {
  sweep_summary sweep;
  TRY(summarise_sweep(results, count, &sweep));
  printf("%s (%s), median of %u\n\n", session->device->name, session->device->id, session->repeats);
  table rows = {.align = "lrrrll"};
  table_heading(&rows, "case|us|GB/s|speed|against|check");
  for (size_t i = 0; i < count; i++) add_row(&rows, &results[i]);
  TRY(table_print(&rows, stdout));
  if (sweep.count > 0)
    printf("\nsweep of %zu: median %.1f%% of a copy, lowest %.1f%%\n", sweep.count,
           100 * sweep.median, 100 * sweep.lowest);
  return PTXVM_OK;
}

// These give NULL when memory runs out, and json_pack passes that on.
static json_t *appended(json_t *array, json_t *item) {
  if (json_array_append_new(array, item) == 0) return array;
  json_decref(array);
  return NULL;
}

static json_t *result_json(const bench_result *result) {
  const bench_case *work = result->work;
  json_t *shape = json_array();
  json_t *axes = work->kind == BENCH_PERMUTE ? json_array() : json_null();
  for (uint32_t axis = 0; axis < bench_case_rank(work); axis++) {
    shape = appended(shape, json_integer((json_int_t)work->shape[axis]));
    if (work->kind == BENCH_PERMUTE) axes = appended(axes, json_integer(work->axes[axis]));
  }
  const char *dtype = work->dtype != PTXVM_DTYPE_NONE ? ptxvm_dtype_name(work->dtype) : NULL;
  return json_pack("{s:s, s:s, s:s?, s:o, s:o, s:s?, s:I, s:f, s:s, s:f, s:f, s:b}",         //
                   "name", work->name, "group", work->group, "dtype", dtype, "shape", shape, //
                   "axes", axes, "expression", work->expression,                             //
                   "bytes", (json_int_t)result->bytes, "seconds", result->seconds,           //
                   "baseline", result->baseline, "baseline_seconds", result->baseline_seconds,
                   "speed", relative_speed(result), "verified", result->verified);
}

ptxvm_status bench_print_json(const bench_session *session, const bench_result *results,
                              size_t count) {
  sweep_summary sweep;
  TRY(summarise_sweep(results, count, &sweep));
  json_t *list = json_array();
  for (size_t i = 0; i < count; i++) list = appended(list, result_json(&results[i]));
  json_t *summary = sweep.count == 0
                        ? json_null()
                        : json_pack("{s:I, s:f, s:f}", "count", (json_int_t)sweep.count, "median",
                                    sweep.median, "lowest", sweep.lowest);
  json_t *report = json_pack("{s:s, s:s, s:i, s:o, s:o}", "device", session->device->id,
                             "device_name", session->device->name, "repeats", (int)session->repeats,
                             "results", list, "sweep", summary);
  if (!report) return error_no_memory();
  json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
  putchar('\n');
  json_decref(report);
  return PTXVM_OK;
}
