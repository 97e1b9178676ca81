// What checking and profiling cost on the machine's five benchmarks. It fails on any finding.
#include <math.h>
#include <ptxvm/check.h>
#include <ptxvm/report.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "bench/machine/sources.h"

enum { BYTES = 2048 * 2048 * sizeof(float), ROUNDS = 6, RUNS = 2 };

typedef struct workload {
  const char *kernel;
  uint32_t side;
  uint32_t block[2];
} workload;

static const workload workloads[] = {
    {"saxpy", 2048, {256, 1}}, {"transpose", 2048, {16, 16}},  {"reduce", 2048, {256, 1}},
    {"matmul", 512, {16, 16}}, {"mandelbrot", 1024, {16, 16}},
};

static float input[BYTES / sizeof(float)];
static ptxvm_context context;
static ptxvm_module module;
static ptxvm_buffer in;
static ptxvm_buffer out;

// Lowers `*milliseconds` to the time of the quickest launch.
static ptxvm_status best_time(const workload *work, double *milliseconds) {
  uint32_t rows = work->block[1] == 1 ? 1 : work->side / work->block[1];
  ptxvm_launch_options shape = {.grid = {work->side * work->side / 256 / rows, rows, 1},
                                .block = {work->block[0], work->block[1], 1}};
  ptxvm_function function;
  TRY(ptxvm_module_get_function(module, work->kernel, &function));
  for (int run = 0; run < RUNS; run++) {
    uint64_t start = clock_now_ns();
    TRY(ptxvm_function_launch(
        function, &shape,
        PTXVM_ARGS(ptxvm_arg_buffer(in), ptxvm_arg_buffer(out), ptxvm_arg_u32(work->side))));
    TRY(ptxvm_context_synchronize(context));
    *milliseconds = fmin(*milliseconds, clock_seconds_since(start) * 1e3);
  }
  return PTXVM_OK;
}

static ptxvm_status watched_time(const workload *work, bool checks, double *milliseconds) {
  ptxvm_report report;
  const ptxvm_finding *const *findings = NULL;
  size_t count = 0;
  TRY(ptxvm_report_begin(context, &(ptxvm_report_options){.check = checks, .profile = !checks},
                         &report));
  TRY(best_time(work, milliseconds));
  TRY(ptxvm_report_end(report));
  if (checks) TRY(ptxvm_report_get_findings(report, &findings, &count));
  if (count > 0) return error_set(PTXVM_ERROR_FAULT, "%s: %s", work->kernel, findings[0]->message);
  return ptxvm_report_release(report);
}

static ptxvm_status measure(const workload *work) {
  double plain = HUGE_VAL;
  double checked = HUGE_VAL;
  double profiled = HUGE_VAL;
  for (int round = 0; round < ROUNDS; round++) { // In turns, so that a busy spell hits all three.
    TRY(best_time(work, &plain));
    TRY(watched_time(work, true, &checked));
    TRY(watched_time(work, false, &profiled));
  }
  printf("%-12s %9.2f %9.2f %6.1fx %10.2f %6.1fx\n", work->kernel, plain, checked, checked / plain,
         profiled, profiled / plain);
  return PTXVM_OK;
}

static ptxvm_status measure_all(const char *only) {
  TRY(ptxvm_context_create(&(ptxvm_context_options){.device = "vm"}, &context));
  TRY(ptxvm_module_load(context, embedded_kernels_ptx, embedded_kernels_ptx_size, NULL, &module));
  TRY(ptxvm_buffer_create(context, BYTES, &(ptxvm_buffer_options){.data = input}, &in));
  TRY(ptxvm_buffer_create(context, BYTES, &(ptxvm_buffer_options){.data = input}, &out));
  printf("%-12s %9s %9s %7s %10s %7s\n", "kernel", "plain ms", "check ms", "cost", "profile ms",
         "cost");
  for (size_t i = 0; i < COUNT_OF(workloads); i++) {
    if (only == NULL || strcmp(only, workloads[i].kernel) == 0) TRY(measure(&workloads[i]));
  }
  return PTXVM_OK;
}

// The one argument, which is optional, names a benchmark.
int main(int argc, char **argv) {
  if (measure_all(argc > 1 ? argv[1] : NULL) == PTXVM_OK) return 0;
  fprintf(stderr, "%s\n", ptxvm_last_error()->message);
  return 1;
}
