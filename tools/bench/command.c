// ptxvm bench: chooses the cases, runs them in turn and reports.
#include <fnmatch.h>
#include <stdio.h>

#include "base/error.h"
#include "base/mem.h"
#include "tools/bench/bench.h"
#include "tools/bench_sources.h"
#include "tools/cli.h"
#include "tools/device.h"
#include "tools/progress.h"

enum { MOST_SWEEP_CASES = 100000, SMALLEST_SIZE_KIB = 128 };

// The built-in machine is thousands of times slower than a GPU, so it gets less to do.
static const struct settings {
  uint64_t size_kib, sweep_count, repeats, seed;
} gpu_defaults = {UINT32_MAX, 100, 15, 1}, vm_defaults = {1024, 10, 3, 1};

static bool read_settings(const cli_args *args, struct settings *settings) {
  return cli_number(args, "size", SMALLEST_SIZE_KIB, UINT32_MAX, &settings->size_kib) &&
         cli_number(args, "sweep", 0, MOST_SWEEP_CASES, &settings->sweep_count) &&
         cli_number(args, "repeat", 1, BENCH_MOST_REPEATS, &settings->repeats) &&
         cli_number(args, "seed", 0, UINT64_MAX, &settings->seed);
}

static bool is_wanted(const cli_args *args, const bench_case *work) {
  for (char **pattern = args->operands; *pattern; pattern++)
    if (strcmp(*pattern, work->group) == 0 || strcmp(*pattern, work->name) == 0 ||
        fnmatch(*pattern, work->name, 0) == 0)
      return true;
  return args->operand_count == 0;
}

static size_t choose_cases(const cli_args *args, const bench_selection *selection,
                           bench_case *cases) {
  size_t count = 0;
  for (size_t i = 0; i < bench_case_count(selection); i++) {
    cases[count] = bench_case_at(selection, i);
    if (is_wanted(args, &cases[count])) count++;
  }
  return count;
}

static ptxvm_status run_case(const bench_session *session, const bench_case *work,
                             bench_result *result) {
  result->work = work;
  switch (work->kind) {
  case BENCH_PERMUTE:
  case BENCH_MAP:
  case BENCH_REDUCE: return bench_arrays(session, work, result);
  case BENCH_NEW_SHAPES: return bench_new_shapes(session, work, result);
  case BENCH_LAUNCH: return bench_launch(session, work, result);
  default: return bench_host_copy(session, work, result);
  }
}

static ptxvm_status run_cases(bench_session *session, const bench_case *cases,
                              bench_result *results, size_t count) {
  TRY(launch_set_mode(session->context, session->mode));
  TRY(ptxvm_stream_create(session->context, NULL, &session->stream));
  TRY(ptxvm_event_create(session->context, NULL, &session->start));
  TRY(ptxvm_event_create(session->context, NULL, &session->end));
  TRY(ptxvm_module_compile(session->context, embedded_helpers_cu, NULL, &session->helpers));
  uint64_t arena_bytes = 0;
  for (size_t i = 0; i < count; i++)
    arena_bytes = max_u64(arena_bytes, bench_arena_bytes(&cases[i]));
  TRY(ptxvm_buffer_create(session->context, arena_bytes, NULL, &session->arena));
  progress work = progress_start("measuring", count);
  ptxvm_status status = PTXVM_OK;
  for (size_t i = 0; i < count && status == PTXVM_OK; i++) {
    status = run_case(session, &cases[i], &results[i]);
    if (status != PTXVM_OK) error_prefix("%s", cases[i].name);
    progress_update(&work, i + 1);
  }
  progress_clear(&work);
  return status;
}

static int measure_and_report(const cli_args *args, bench_session *session, const bench_case *cases,
                              bench_result *results, size_t count) {
  if (count == 0) return cli_usage_error(args, "no case matches; --list shows their names");
  if (cli_flag(args, "list")) {
    for (size_t i = 0; i < count; i++) puts(cases[i].name);
    return CLI_OK;
  }
  ptxvm_status status = run_cases(session, cases, results, count);
  if (status == PTXVM_OK)
    status =
        (cli_flag(args, "json") ? bench_print_json : bench_print_table)(session, results, count);
  if (status != PTXVM_OK) return cli_report(status);
  for (size_t i = 0; i < count; i++)
    if (!results[i].verified) return cli_fail("%s gave a wrong result", cases[i].name);
  return CLI_OK;
}

static int run_session(const cli_args *args, bench_session *session) {
  struct settings settings = session->device->is_vm ? vm_defaults : gpu_defaults;
  if (!read_settings(args, &settings)) return CLI_USAGE;
  session->repeats = (unsigned)settings.repeats;
  session->mode = cli_flag(args, "general") ? LAUNCH_STAYS_GENERAL : LAUNCH_WAITS;
  // A map holds up to four arrays, and the copy beside it as much again.
  const uint64_t most_bytes = min_u64(settings.size_kib << 10, session->device->memory_bytes / 12);
  const bench_selection selection = {settings.seed, settings.sweep_count, most_bytes};
  bench_case *cases = mem_calloc(bench_case_count(&selection), sizeof *cases);
  bench_result *results = mem_calloc(bench_case_count(&selection), sizeof *results);
  const int code = cases && results ? measure_and_report(args, session, cases, results,
                                                         choose_cases(args, &selection, cases))
                                    : cli_report(PTXVM_ERROR_OUT_OF_MEMORY);
  mem_free(cases);
  mem_free(results);
  return code;
}

static int run_bench(const cli_args *args) {
  bench_session session = {0};
  const ptxvm_status status = cli_open_context(&session.context, &session.device);
  if (status != PTXVM_OK) return cli_report(status);
  const int code = run_session(args, &session);
  ptxvm_context_release(session.context);
  return code;
}

const cli_command bench_command = {
    .name = "bench",
    .synopsis = "[PATTERN...]",
    .summary = "Time and verify transposes, maps, reductions, launches and host copies",
    .description =
        "Times each case beside its baseline, and checks every element of the result. For\n"
        "arrays the baseline is a device copy of as many bytes, or for views of the sectors\n"
        "that they touch; for the rest, the driver's bare call. A PATTERN is a group\n"
        "(transpose, permute, map, strided-map, image, reduce, new-shapes, launch, host-copy,\n"
        "sweep, views) or a shell pattern for whole names. The last two are seeded: sweep has\n"
        "permutes with 2 to 8 odd extents and elements of 1 to 16 bytes, and views has copies\n"
        "and maps with random slices, steps, broadcasts and types.\n"
        "\n"
        "    ptxvm bench transpose '*f16*'\n"
        "    ptxvm bench sweep --seed 7 --json",
    .options =
        (const cli_option[]){
            {.name = "json", .help = "Print JSON"},
            {.name = "list", .help = "Print the cases' names, and run nothing"},
            {.name = "general", .help = "Time the general kernels, on which a new shape starts"},
            {.name = "seed", .value = "N", .help = "The sweeps' seed (1)"},
            {.name = "sweep", .value = "N", .help = "Each sweep's length (100; 10 on the machine)"},
            {.name = "repeat", .value = "N", .help = "Timings of each case (15; 3 on the machine)"},
            {.name = "size",
             .value = "KIB",
             .help = "Shrink larger arrays to this (1024 on the machine)"},
            {0},
        },
    .max_operands = CLI_ANY_NUMBER,
    .run = run_bench,
};
