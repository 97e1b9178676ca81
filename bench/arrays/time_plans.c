// Times many plans for each of a sweep's permutes, and prints them for fit_weights.py.
//
//   time_plans SEED PERMUTES PLANS > times.csv
//
// A line has the permute's number, the cost that today's weights give the plan, its time as a
// multiple of a copy's, and the terms of runtime/kernels/permute/cost.h in order.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "base/thread.h"
#include "runtime/kernels/modules.h"
#include "runtime/kernels/permute/choice.h"
#include "runtime/kernels/permute/cost.h"
#include "tools/bench/bench.h"

enum { MOST_PLANS = 256, REPEATS = 5, ARRAY_BYTES = 1 << 30 };

// Plans that are far behind the best would only teach the weights what they already know.
#define WIDEST_MARGIN 0.25

typedef struct trial {
  permute_plan tiles;
  kernel_plan kernel;
} trial;

static struct {
  module_table modules;
  permute_device device;
  ptxvm_buffer from, to;
  ptxvm_event start, end;
  uint64_t random;

  permute_problem problem;
  double best_cost;
  trial trials[MOST_PLANS];
  uint64_t wanted, seen;
  atomic_size_t next_to_compile;
} run = {.modules.lock = PTHREAD_MUTEX_INITIALIZER};

static double cost_of(const permute_plan *plan) {
  return permute_block_cost(plan, &run.problem, &run.device) +
         permute_order_cost(plan, &run.problem);
}

// Keeps an even sample of the tiles, each with random threads and order. The first trial stays.
static void sample_tile(void *unused, permute_plan *plan) {
  (void)unused;
  plan->threads = permute_block_threads[bench_random_below(&run.random, PERMUTE_THREAD_CHOICES)];
  permute_plan_order(plan, &run.problem,
                     permute_orders[bench_random_below(&run.random, PERMUTE_ORDER_CHOICES)]);
  if (cost_of(plan) > run.best_cost + WIDEST_MARGIN) return;
  const uint64_t place =
      run.seen < run.wanted ? run.seen : 1 + bench_random_below(&run.random, run.seen);
  if (place < run.wanted) run.trials[place].tiles = *plan;
  run.seen++;
}

static void choose_problem(uint64_t seed, size_t number) {
  const bench_case work = bench_random_permute(seed, number);
  ptxvm_array in, out;
  bench_case_array(&work, 0, &in);
  bench_case_array(&work, -1, &out);
  const int64_t size = (int64_t)ptxvm_dtype_size(work.dtype);
  run.problem = (permute_problem){.rank = (int32_t)out.rank, .element_bytes = (int32_t)size};
  for (uint32_t axis = 0; axis < out.rank; axis++)
    run.problem.axis[axis] = (permute_axis){
        (int64_t)out.shape[axis], {in.strides[work.axes[axis]] * size, out.strides[axis] * size}};
  permute_simplify(&run.problem, (uint64_t[PERMUTE_SIDES]){0});
}

// A kernel that fails here fails again, with its message, when it is timed.
static void *compile_trials(void *unused) {
  for (size_t i; (i = run.next_to_compile++) < min_u64(run.seen, run.wanted);) {
    trial *one = &run.trials[i];
    if (i > 0) permute_plan_finish(&one->tiles, &run.problem, &run.device);
    strbuf_clear(&one->kernel.source);
    one->kernel.launch = (kernel_launch){0};
    permute_describe_tiles(&one->tiles, &run.problem, &one->kernel);
    modules_find(&run.modules, &one->kernel);
  }
  return unused;
}

// Of a copy, if `kernel` is NULL. Each run is queued behind another, which hides the queueing.
static ptxvm_status median_seconds(const kernel_plan *kernel, ptxvm_stream stream,
                                   double *seconds) {
  const size_t bytes = (size_t)(permute_element_count(&run.problem) * run.problem.element_bytes);
  double times[REPEATS];
  for (int i = 0; i < 2 * REPEATS; i++) {
    ptxvm_arg args[3] = {ptxvm_arg_buffer(run.to), ptxvm_arg_buffer(run.from)};
    TRY(kernel ? launch_queue(&kernel->launch, args, 2, stream)
               : ptxvm_buffer_copy(run.to, 0, run.from, 0, bytes, stream));
    TRY(ptxvm_event_record(i % 2 ? run.end : run.start, stream));
    if (i % 2) TRY(ptxvm_event_get_elapsed(run.start, run.end, &times[i / 2]));
  }
  *seconds = bench_median(times, REPEATS);
  return PTXVM_OK;
}

static ptxvm_status time_problem(size_t number, ptxvm_stream stream) {
  if (!permute_plan_tiles(&run.trials[0].tiles, &run.problem, &run.device)) return PTXVM_OK;
  run.best_cost = cost_of(&run.trials[0].tiles);
  run.seen = 1;
  permute_each_tile(&run.problem, &run.device, sample_tile, NULL);
  thread_group compilers = {0};
  run.next_to_compile = 0;
  thread_fill(&compilers, thread_processor_count() - 1, "compile", compile_trials, NULL);
  compile_trials(NULL);
  thread_join_all(&compilers);

  double copy, seconds, terms[BLOCK_TERMS + ORDER_TERMS];
  TRY(median_seconds(NULL, stream, &copy));
  for (trial *one = run.trials; one < run.trials + min_u64(run.seen, run.wanted); one++) {
    TRY(modules_find(&run.modules, &one->kernel));
    TRY(median_seconds(&one->kernel, stream, &seconds));
    permute_block_terms(&one->tiles, &run.problem, &run.device, terms);
    permute_order_terms(&one->tiles, &run.problem, terms + BLOCK_TERMS);
    printf("%zu,%g,%g", number, cost_of(&one->tiles), seconds / copy);
    for (size_t i = 0; i < COUNT_OF(terms); i++) printf(",%g", terms[i]);
    putchar('\n');
  }
  return PTXVM_OK;
}

static ptxvm_status time_all(uint64_t seed, uint64_t permutes) {
  const ptxvm_context_info *info;
  ptxvm_stream stream;
  TRY(ptxvm_context_create(&(ptxvm_context_options){.device = "gpu"}, &run.modules.context));
  const ptxvm_context context = run.modules.context;
  TRY(ptxvm_context_get_info(context, &info));
  run.modules.device = info->device;
  run.device = permute_device_of(info->device);
  run.random = seed;
  TRY(ptxvm_stream_create(context, NULL, &stream));
  TRY(ptxvm_event_create(context, NULL, &run.start));
  TRY(ptxvm_event_create(context, NULL, &run.end));
  TRY(ptxvm_buffer_create(context, ARRAY_BYTES, NULL, &run.from));
  TRY(ptxvm_buffer_create(context, ARRAY_BYTES, NULL, &run.to));
  TRY(ptxvm_buffer_fill(run.from, 0, ARRAY_BYTES, "\x9b\x37\xe5\x6c", 4, stream));
  for (size_t number = 0; number < permutes; number++) {
    choose_problem(seed, number);
    if (permute_element_count(&run.problem) * run.problem.element_bytes <= ARRAY_BYTES)
      TRY(time_problem(number, stream));
  }
  return ptxvm_context_release(context);
}

int main(int argc, char **argv) {
  uint64_t seed, permutes;
  if (argc != 4 || !text_to_u64(argv[1], &seed) || !text_to_u64(argv[2], &permutes) ||
      !text_to_u64(argv[3], &run.wanted) || run.wanted < 2 || run.wanted > MOST_PLANS) {
    fprintf(stderr, "usage: time_plans SEED PERMUTES PLANS, with 2 to %d PLANS\n", MOST_PLANS);
    return 2;
  }
  if (time_all(seed, permutes) == PTXVM_OK) return 0;
  fprintf(stderr, "time_plans: %s\n", ptxvm_last_error()->message);
  return 1;
}
