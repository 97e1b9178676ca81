#include "bench/arrays/timing.h"

#include <stdio.h>

#include "base/error.h"

enum { REPEATS = 5, LONG_REPEATS = 3, LONG_BYTES = 64 << 20, DELAY_CYCLES = 50000 };

static const char delay_source[] =
    "extern \"C\" __global__ void delay(long long cycles) {\n"
    "  for (long long start = clock64(); clock64() - start < cycles;) {}\n"
    "}\n";

ptxvm_status timing_open(timing *clock) {
  const ptxvm_context_info *info;
  ptxvm_context context;
  TRY(ptxvm_context_create(NULL, &context));
  TRY(ptxvm_context_get_info(context, &info));
  *clock = (timing){.modules = {context, info->device, PTHREAD_MUTEX_INITIALIZER, NULL},
                    .device = permute_device_of(info->device)};
  if (info->device->is_vm) return error_set(PTXVM_ERROR_UNSUPPORTED, "timing needs a GPU");
  TRY(ptxvm_stream_create(context, NULL, &clock->stream));
  TRY(ptxvm_event_create(context, NULL, &clock->start));
  TRY(ptxvm_event_create(context, NULL, &clock->end));
  TRY(ptxvm_function_compile(context, delay_source, "delay", NULL, &clock->delay));
  TRY(ptxvm_buffer_create(context, TIMING_ARRAY_BYTES, NULL, &clock->from));
  TRY(ptxvm_buffer_create(context, TIMING_ARRAY_BYTES, NULL, &clock->to));
  return ptxvm_buffer_fill(clock->from, 0, TIMING_ARRAY_BYTES, "\x9b\x37\xe5\x6c", 4,
                           clock->stream);
}

permute_problem timing_problem(const bench_case *work) {
  ptxvm_array in, out;
  bench_case_array(work, 0, &in);
  bench_case_array(work, -1, &out);
  const int64_t size = (int64_t)ptxvm_dtype_size(work->dtype);
  permute_problem problem = {.rank = (int32_t)out.rank, .element_bytes = (int32_t)size};
  for (uint32_t axis = 0; axis < out.rank; axis++)
    problem.axis[axis] = (permute_axis){
        (int64_t)out.shape[axis], {in.strides[work->axes[axis]] * size, out.strides[axis] * size}};
  permute_simplify(&problem, (uint64_t[PERMUTE_SIDES]){0});
  return problem;
}

// The host runs ahead during a delay, which hides the queueing. The first run only warms up.
ptxvm_status timing_seconds(const timing *clock, const permute_problem *problem,
                            const kernel_plan *kernel, double *seconds) {
  const size_t bytes = (size_t)permute_total_bytes(problem);
  const ptxvm_launch_options one_warp = {.grid = {1}, .block = {32}, .stream = clock->stream};
  const unsigned repeats = bytes > LONG_BYTES ? LONG_REPEATS : REPEATS;
  double times[1 + REPEATS];
  for (unsigned i = bytes > LONG_BYTES; i <= repeats; i++) {
    ptxvm_arg args[3] = {ptxvm_arg_buffer(clock->to), ptxvm_arg_buffer(clock->from)};
    TRY(ptxvm_function_launch(clock->delay, &one_warp, PTXVM_ARGS(ptxvm_arg_i64(DELAY_CYCLES))));
    TRY(ptxvm_event_record(clock->start, clock->stream));
    TRY(kernel ? launch_queue(&kernel->launch, args, 2, clock->stream)
               : ptxvm_buffer_copy(clock->to, 0, clock->from, 0, bytes, clock->stream));
    TRY(ptxvm_event_record(clock->end, clock->stream));
    TRY(ptxvm_event_get_elapsed(clock->start, clock->end, &times[i]));
  }
  *seconds = bench_median(times + 1, repeats);
  return PTXVM_OK;
}

void timing_print(size_t number, double cost, double time, const double *terms, size_t count) {
  printf("%zu,%g,%g", number, cost, time);
  for (size_t i = 0; i < count; i++) printf(",%g", terms[i]);
  putchar('\n');
}
