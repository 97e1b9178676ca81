// Prints the results as a table or as JSON.
#include <stdlib.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mem.h"
#include "runtime/kernels/map/call.h"
#include "tools/bench/bench.h"
#include "tools/cli.h"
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

static const char *const sweeps[] = {"sweep", "views"};

typedef struct sweep_summary {
  size_t count;
  double median, lowest;
} sweep_summary;

static ptxvm_status summarise_sweep(const bench_result *results, size_t count, const char *group,
                                    sweep_summary *sweep) {
  *sweep = (sweep_summary){0};
  double *speeds = mem_calloc(count, sizeof *speeds);
  if (!speeds) return PTXVM_ERROR_OUT_OF_MEMORY;
  for (size_t i = 0; i < count; i++)
    if (strcmp(results[i].work->group, group) == 0)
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
  printf("%s (%s), median of %u\n\n", session->device->name, session->device->id, session->repeats);
  table rows = {.align = "lrrrll"};
  table_heading(&rows, "case|us|GB/s|speed|against|check");
  for (size_t i = 0; i < count; i++) add_row(&rows, &results[i]);
  TRY(table_print(&rows, stdout));
  for (size_t i = 0; i < COUNT_OF(sweeps); i++) {
    sweep_summary sweep;
    TRY(summarise_sweep(results, count, sweeps[i], &sweep));
    if (sweep.count > 0)
      printf("\n%s of %zu: median %.1f%% of a copy, lowest %.1f%%\n", sweeps[i], sweep.count,
             100 * sweep.median, 100 * sweep.lowest);
  }
  return PTXVM_OK;
}

// Enough for a peer to make the same arrays. Offsets and strides are in elements.
static void put_arrays(strbuf *out, const bench_case *work) {
  json_put_text(out, "reduction", reduce_name(work->reduction));
  json_open(out, "arrays", '[');
  for (int i = -1; work->kind <= BENCH_REDUCE && i < (int)bench_case_input_count(work); i++) {
    ptxvm_array array;
    const uint64_t bytes = bench_case_array(work, i, &array);
    json_open(out, NULL, '{');
    json_put_text(out, "dtype", ptxvm_dtype_name(array.dtype));
    json_put_u64(out, "buffer", i >= 0 && work->inputs[i].shares ? 1 : i + 1);
    json_put_u64(out, "elements", bytes / ptxvm_dtype_size(array.dtype));
    json_put_u64(out, "offset", array.offset / ptxvm_dtype_size(array.dtype));
    json_open(out, "shape", '[');
    for (uint32_t axis = 0; axis < array.rank; axis++) json_put_u64(out, NULL, array.shape[axis]);
    json_close(out, ']');
    json_open(out, "strides", '[');
    for (uint32_t axis = 0; axis < array.rank; axis++) json_put_i64(out, NULL, array.strides[axis]);
    json_close(out, ']');
    json_close(out, '}');
  }
  json_close(out, ']');
}

static void put_sweep(strbuf *out, const char *group, const sweep_summary *sweep) {
  if (sweep->count == 0) {
    json_put_null(out, group);
    return;
  }
  json_open(out, group, '{');
  json_put_u64(out, "count", sweep->count);
  json_put_real(out, "median", sweep->median);
  json_put_real(out, "lowest", sweep->lowest);
  json_close(out, '}');
}

static void put_result(strbuf *out, const bench_result *result) {
  const bench_case *work = result->work;
  json_new_line(out, 2);
  json_open(out, NULL, '{');
  json_put_text(out, "name", work->name);
  json_put_text(out, "group", work->group);
  json_put_text(out, "dtype",
                work->dtype != PTXVM_DTYPE_NONE ? ptxvm_dtype_name(work->dtype) : NULL);
  json_open(out, "shape", '[');
  for (uint32_t i = 0; i < bench_case_rank(work); i++) json_put_u64(out, NULL, work->shape[i]);
  json_close(out, ']');
  if (work->kind == BENCH_PERMUTE) {
    json_open(out, "axes", '[');
    for (uint32_t i = 0; i < bench_case_rank(work); i++) json_put_u64(out, NULL, work->axes[i]);
    json_close(out, ']');
  } else {
    json_put_null(out, "axes");
  }
  json_put_text(out, "expression", work->expression);
  put_arrays(out, work);
  json_put_u64(out, "bytes", result->bytes);
  json_put_real(out, "seconds", result->seconds);
  json_put_text(out, "baseline", result->baseline);
  json_put_real(out, "baseline_seconds", result->baseline_seconds);
  json_put_real(out, "speed", relative_speed(result));
  json_put_flag(out, "verified", result->verified);
  json_close(out, '}');
}

ptxvm_status bench_print_json(const bench_session *session, const bench_result *results,
                              size_t count) {
  sweep_summary summaries[COUNT_OF(sweeps)];
  for (size_t i = 0; i < COUNT_OF(sweeps); i++)
    TRY(summarise_sweep(results, count, sweeps[i], &summaries[i]));
  strbuf out = {0};
  json_open(&out, NULL, '{');
  json_put_text(&out, "device", session->device->id);
  json_put_text(&out, "device_name", session->device->name);
  json_put_u64(&out, "repeats", session->repeats);
  json_open(&out, "results", '[');
  for (size_t i = 0; i < count; i++) put_result(&out, &results[i]);
  json_close(&out, ']');
  for (size_t i = 0; i < COUNT_OF(sweeps); i++) put_sweep(&out, sweeps[i], &summaries[i]);
  json_close(&out, '}');
  return cli_print_line(&out);
}
