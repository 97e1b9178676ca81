// Times many plans of the general kernel's tables for each of a sweep's permutes, and prints them
// for fit_weights.py --tables. The arrays shrink to KIB.
//
//   time_tables SEED PERMUTES PLANS KIB > times.csv
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "bench/arrays/timing.h"
#include "runtime/kernels/permute/tables/cost.h"

enum { MOST_PLANS = 256 };

// Plans that are far behind the best would only teach the weights what they already know.
#define WIDEST_MARGIN 0.2

static struct {
  timing clock;
  uint64_t random, wanted, seen;
  permute_problem problem;
  double best_cost;
  table_tile trials[MOST_PLANS];
} run;

// Keeps an even sample of the tiles and their launches.
static void sample_tile(void *unused, table_tile *tile) {
  (void)unused;
  for (tile->lanes = TABLE_FEWEST_LANES; tile->lanes <= TABLE_FEWEST_THREADS; tile->lanes *= 2)
    for (tile->threads = TABLE_FEWEST_THREADS; tile->threads <= TABLE_MOST_THREADS;
         tile->threads *= 2) {
      table_plan plan;
      double terms[TABLE_TERMS];
      table_describe(&plan, &run.problem, tile);
      if (table_cost(tile, &run.problem, &run.clock.device, terms) > run.best_cost + WIDEST_MARGIN)
        continue;
      const uint64_t place =
          run.seen < run.wanted ? run.seen : bench_random_below(&run.random, run.seen + 1);
      if (place < run.wanted) run.trials[place] = *tile;
      run.seen++;
    }
}

// Narrow elements are the hard ones, so they come more often. One shape in three has even extents.
static void choose_problem(uint64_t seed, size_t number, uint64_t most_bytes) {
  static const size_t dtypes[] = {0, 1, 0, 2, 0, 1, 0, 3, 0, 4}; // the sweep has five in turn
  const size_t index = 5 * number + dtypes[number % COUNT_OF(dtypes)];
  const size_t fixed = bench_case_count(&(bench_selection){0});
  bench_case work = bench_case_at(&(bench_selection){seed, index + 1, most_bytes}, fixed + index);
  for (uint64_t *extent = work.shape; number % 3 == 2 && extent < work.shape + PTXVM_MAX_AXES;
       extent++)
    *extent -= *extent % (*extent > 128 ? 64 : *extent > 32 ? 16 : *extent > 8 ? 4 : 1);
  run.problem = timing_problem(&work);
}

static ptxvm_status time_plan(const table_plan *plan, double *seconds) {
  static kernel_plan kernel;
  strbuf_clear(&kernel.source);
  kernel.launch = (kernel_launch){0};
  TRY(permute_describe_table(plan, run.clock.modules.device, &kernel));
  TRY(modules_find(&run.clock.modules, &kernel));
  return timing_seconds(&run.clock, &run.problem, &kernel, seconds);
}

static ptxvm_status time_problem(size_t number) {
  table_plan plan;
  if (!table_make_plan(&plan, &run.problem, &run.clock.device)) return PTXVM_OK;
  run.best_cost = plan.cost;
  run.seen = 0;
  table_each_tile(&run.problem, &run.clock.device, sample_tile, NULL);
  double copy, seconds, terms[TABLE_TERMS];
  TRY(timing_seconds(&run.clock, &run.problem, NULL, &copy));
  for (table_tile *tile = run.trials; tile < run.trials + min_u64(run.seen, run.wanted); tile++) {
    table_describe(&plan, &run.problem, tile);
    TRY(time_plan(&plan, &seconds));
    const double cost = table_cost(tile, &run.problem, &run.clock.device, terms);
    timing_print(number, cost, seconds / copy, terms, TABLE_TERMS);
  }
  return PTXVM_OK;
}

static ptxvm_status time_all(uint64_t seed, uint64_t permutes, uint64_t most_bytes) {
  TRY(timing_open(&run.clock));
  run.random = seed;
  for (size_t number = 0; number < permutes; number++) {
    choose_problem(seed, number, most_bytes);
    TRY(time_problem(number));
  }
  return ptxvm_context_release(run.clock.modules.context);
}

int main(int argc, char **argv) {
  uint64_t seed, permutes, kib;
  if (argc != 5 || !text_to_u64(argv[1], &seed) || !text_to_u64(argv[2], &permutes) ||
      !text_to_u64(argv[3], &run.wanted) || run.wanted > MOST_PLANS ||
      !text_to_u64(argv[4], &kib) || kib > TIMING_ARRAY_BYTES >> 10) {
    fprintf(stderr, "usage: time_tables SEED PERMUTES PLANS KIB, with up to %d PLANS and %d KIB\n",
            MOST_PLANS, TIMING_ARRAY_BYTES >> 10);
    return 2;
  }
  if (time_all(seed, permutes, kib << 10) == PTXVM_OK) return 0;
  fprintf(stderr, "time_tables: %s\n", ptxvm_last_error()->message);
  return 1;
}
