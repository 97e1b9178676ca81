// `ptxvm demo`: runs, verifies and times each step.
#include <inttypes.h>
#include <math.h>
#include <ptxvm/profile.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/mem.h"
#include "base/watching.h"
#include "tools/cli.h"
#include "tools/demo/steps.h"
#include "tools/demo_sources.h"
#include "tools/device.h"
#include "tools/table.h"

enum { MOST_REPEATS = 100, ROUNDS = 3 };
static const double round_seconds = 0.02;

// Every element differs, so a misplaced one shows.
static void fill_inputs(const demo *state) {
  for (size_t i = 0; i < DEMO_COUNT; i++) {
    state->host_a[i] = (float)i / DEMO_COUNT * 2 - 1;
    state->host_b[i] = (float)(i * 7919 % 4001) / 1000 - 2;
  }
}

static ptxvm_status prepare(demo *state) {
  const ptxvm_compile_options compile = {.file_name = "ladder.cu"};
  fill_inputs(state);
  TRY(cli_open_context(&state->context, &state->device));
  TRY(ptxvm_stream_create(state->context, NULL, &state->stream));
  TRY(ptxvm_module_compile(state->context, embedded_ladder_cu, &compile, &state->ladder));
  TRY(ptxvm_buffer_create(state->context, DEMO_BYTES,
                          &(ptxvm_buffer_options){.data = state->host_a}, &state->a));
  TRY(ptxvm_buffer_create(state->context, DEMO_BYTES,
                          &(ptxvm_buffer_options){.data = state->host_b}, &state->b));
  return ptxvm_buffer_create(state->context, DEMO_BYTES, NULL, &state->out);
}

// Runs the step once over an output of NaNs, and checks every element.
static ptxvm_status verify(const demo *state, const demo_step *step, double *seconds) {
  memset(state->host_out, 0xFF, DEMO_BYTES);
  TRY(ptxvm_buffer_write(state->out, 0, state->host_out, DEMO_BYTES, PTXVM_NO_STREAM));
  uint64_t start = clock_now_ns();
  TRY(step->run(state, step));
  uint64_t queued = clock_now_ns(); // After any compiling.
  TRY(ptxvm_stream_synchronize(state->stream));
  *seconds = clock_seconds_since(step->on_host ? start : queued);
  if (!step->on_host)
    TRY(ptxvm_buffer_read(state->out, 0, state->host_out, DEMO_BYTES, PTXVM_NO_STREAM));
  for (size_t i = 0; i < DEMO_COUNT; i++) {
    double got = (double)state->host_out[i];
    double wanted = step->expected(state, i);
    if (!(fabs(got - wanted) <= step->tolerance))
      return error_set(PTXVM_ERROR_FAULT, "%s is wrong: element %zu is %.9g, not %.9g", step->name,
                       i, got, wanted);
  }
  return PTXVM_OK;
}

// Replays a graph of `repeats` runs, so that the cost of launching stays out of the time.
static ptxvm_status time_graph(const demo *state, const demo_step *step, int repeats,
                               double *best) {
  ptxvm_graph graph;
  ptxvm_event start;
  ptxvm_event end;
  TRY(ptxvm_event_create(state->context, NULL, &start));
  TRY(ptxvm_event_create(state->context, NULL, &end));
  TRY(ptxvm_stream_begin_capture(state->stream));
  for (int i = 0; i < repeats; i++) TRY(step->run(state, step));
  TRY(ptxvm_stream_end_capture(state->stream, &graph));
  *best = INFINITY;
  for (int round = 0; round < ROUNDS; round++) {
    double seconds;
    TRY(ptxvm_event_record(start, state->stream));
    TRY(ptxvm_graph_launch(graph, state->stream));
    TRY(ptxvm_event_record(end, state->stream));
    TRY(ptxvm_event_get_elapsed(start, end, &seconds));
    *best = fmin(*best, seconds / repeats);
  }
  return ptxvm_graph_release(graph);
}

// A step that takes longer than a round is timed by its first run alone.
static ptxvm_status measure(const demo *state, const demo_step *step, double *seconds) {
  TRY(verify(state, step, seconds));
  int repeats = (int)fmin(round_seconds / *seconds, MOST_REPEATS);
  return step->on_host || repeats == 0 ? PTXVM_OK : time_graph(state, step, repeats, seconds);
}

static ptxvm_status add_rows(const demo *state, table *rows) {
  double copy_rate = 0;
  table_heading(rows, "step|time|GB/s|of a copy|result");
  for (const demo_step *step = demo_steps; step < demo_steps + demo_step_count; step++) {
    double seconds;
    TRY(measure(state, step, &seconds));
    double rate = (double)(step->arrays * DEMO_BYTES) / seconds / 1e9;
    if (step == demo_steps) copy_rate = rate;
    table_cell(rows, "%s", step->name);
    table_cell(rows, "%.1f %s", seconds * (seconds < 1e-3 ? 1e6 : 1e3),
               seconds < 1e-3 ? "us" : "ms");
    table_cell(rows, "%.*f", rate < 10 ? 2 : 0, rate);
    table_cell(rows, "%.1f%%", 100 * rate / copy_rate);
    table_cell(rows, "verified");
  }
  return PTXVM_OK;
}

static void add_counts(const ptxvm_profile *profile, const demo_step *step, table *rows) {
  if (profile->kernel_count == 0) return; // The copy, and the CPU loop.
  const ptxvm_profile_counts *counts = profile->kernels[0]->counts;
  double requests = (double)counts->global_requests;
  table_cell(rows, "%s", step->name);
  table_cell(rows, "%" PRIu64, counts->instructions);
  table_cell(rows, "%.1f", (double)counts->active_lanes / (double)counts->instructions);
  table_cell(rows, "%" PRIu64, counts->divergent_branches);
  table_cell(rows, "%.1f", (double)counts->global_sectors / requests);
  table_cell(rows, "%.1f", (double)counts->ideal_global_sectors / requests);
  table_cell(rows, "%" PRIu64, counts->bank_conflicts);
  table_cell(rows, "%" PRIu64, counts->barriers);
}

static ptxvm_status profile_step(const demo *state, const demo_step *step, table *rows) {
  ptxvm_report report;
  const ptxvm_profile *profile;
  TRY(ptxvm_report_begin(state->context, &(ptxvm_report_options){.profile = true}, &report));
  TRY(step->run(state, step));
  TRY(ptxvm_report_end(report));
  TRY(ptxvm_report_get_profile(report, &profile));
  add_counts(profile, step, rows);
  return ptxvm_report_release(report);
}

static ptxvm_status show_counts(const demo *state) {
  puts("\nTimes on a CPU say nothing about a GPU. These counts, taken for each warp, do:\n");
  table rows = {.align = "lrrrrrrr"};
  table_heading(&rows,
                "step|instructions|lanes|divergent|sectors/request|ideal|bank conflicts|barriers");
  ptxvm_status status = PTXVM_OK;
  for (size_t i = 0; status == PTXVM_OK && i < demo_step_count; i++)
    status = profile_step(state, &demo_steps[i], &rows);
  TRY(table_print(&rows, stdout));
  return status;
}

static ptxvm_status show(demo *state) {
  TRY(prepare(state));
  printf("Transposing a %dx%d float matrix on %s (%s), then a map.\n\n", DEMO_SIDE, DEMO_SIDE,
         state->device->name, state->device->id);
  fflush(stdout);
  table rows = {.align = "lrrrl"};
  ptxvm_status status = add_rows(state, &rows);
  TRY(table_print(&rows, stdout));
  // Only one report can watch, and one that the environment asked for comes first.
  bool is_watched = environment_asks_to_watch();
  return status == PTXVM_OK && state->device->is_vm && !is_watched ? show_counts(state) : status;
}

static int run_demo(const cli_args *args) {
  (void)args;
  float *host = mem_alloc(3 * DEMO_BYTES);
  if (!host) return cli_report(PTXVM_ERROR_OUT_OF_MEMORY);
  demo state = {.host_a = host, .host_b = host + DEMO_COUNT, .host_out = host + 2 * DEMO_COUNT};
  int code = cli_report(show(&state));
  ptxvm_context_release(state.context);
  mem_free(host);
  return code;
}

const cli_command demo_command = {
    .name = "demo",
    .synopsis = "",
    .summary = "climb from a CPU loop to a transpose at the speed of a copy",
    .description =
        "Transposes a 1024x1024 matrix in seven ways, from a CPU loop to the tuned\n"
        "kernel, then runs an elementwise map. It verifies each result, and prints its\n"
        "time, the bytes read and written a second, and their share of a device copy's.\n",
    .run = run_demo,
};
