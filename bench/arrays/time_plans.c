// Times many plans for each of a sweep's permutes, and prints them for fit_weights.py.
//
//   time_plans SEED PERMUTES PLANS > times.csv
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "base/thread.h"
#include "bench/arrays/timing.h"
#include "runtime/kernels/permute/cost.h"

enum { MOST_PLANS = 256 };

// Plans that are far behind the best would only teach the weights what they already know.
#define WIDEST_MARGIN 0.25

typedef struct trial {
  permute_plan tiles;
  kernel_plan kernel;
} trial;

static struct {
  timing clock;
  uint64_t random;

  permute_problem problem;
  double best_cost;
  trial trials[MOST_PLANS];
  uint64_t wanted, seen;
  atomic_size_t next_to_compile;
} run;

static double cost_of(const permute_plan *plan) {
  return permute_block_cost(plan, &run.problem, &run.clock.device) +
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

// A kernel that fails here fails again, with its message, when it is timed.
static void *compile_trials(void *unused) {
  for (size_t i; (i = run.next_to_compile++) < min_u64(run.seen, run.wanted);) {
    trial *one = &run.trials[i];
    if (i > 0) permute_plan_finish(&one->tiles, &run.problem, &run.clock.device);
    strbuf_clear(&one->kernel.source);
    one->kernel.launch = (kernel_launch){0};
    permute_describe_tiles(&one->tiles, &run.problem, &one->kernel);
    modules_find(&run.clock.modules, &one->kernel);
  }
  return unused;
}

static ptxvm_status time_problem(size_t number) {
  if (!permute_plan_tiles(&run.trials[0].tiles, &run.problem, &run.clock.device)) return PTXVM_OK;
  run.best_cost = cost_of(&run.trials[0].tiles);
  run.seen = 1;
  permute_each_tile(&run.problem, &run.clock.device, sample_tile, NULL);
  thread_group compilers = {0};
  run.next_to_compile = 0;
  thread_fill(&compilers, thread_processor_count() - 1, "compile", compile_trials, NULL);
  compile_trials(NULL);
  thread_join_all(&compilers);

  double copy, seconds, terms[BLOCK_TERMS + ORDER_TERMS];
  TRY(timing_seconds(&run.clock, &run.problem, NULL, &copy));
  for (trial *one = run.trials; one < run.trials + min_u64(run.seen, run.wanted); one++) {
    TRY(modules_find(&run.clock.modules, &one->kernel));
    TRY(timing_seconds(&run.clock, &run.problem, &one->kernel, &seconds));
    permute_block_terms(&one->tiles, &run.problem, &run.clock.device, terms);
    permute_order_terms(&one->tiles, &run.problem, terms + BLOCK_TERMS);
    timing_print(number, cost_of(&one->tiles), seconds / copy, terms, COUNT_OF(terms));
  }
  return PTXVM_OK;
}

static ptxvm_status time_all(uint64_t seed, uint64_t permutes) {
  TRY(timing_open(&run.clock));
  run.random = seed;
  for (size_t number = 0; number < permutes; number++) {
    const bench_case work = bench_random_permute(seed, number);
    run.problem = timing_problem(&work);
    if (permute_total_bytes(&run.problem) <= TIMING_ARRAY_BYTES) TRY(time_problem(number));
  }
  return ptxvm_context_release(run.clock.modules.context);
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
