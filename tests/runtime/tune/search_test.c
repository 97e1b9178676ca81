// Measuring and tuning on the device in hand.
#include <glob.h>
#include <ptxvm/tune.h>
#include <stdio.h>

#include "tests/loader/jit/fixture.h"

enum { COUNT = 100 };

// Mode 1 is slow, 2 is wrong and 3 does not compile.
static const char SOURCE[] = "static_assert(MODE != 3, \"not three\");\n"
                             "template <int M> __global__ void add(volatile int *p, int n) {\n"
                             "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "  if (i >= n) return;\n"
                             "  for (int k = 0; M == 1 && k < 5000; k++) p[i] = p[i];\n"
                             "  p[i] = p[i] + i + (M == 2 && i == 17);\n"
                             "}\n";
static const ptxvm_tune_kernel KERNEL = {.source = SOURCE, .name = "add<MODE>"};
static const char *const MODES[] = {"3", "1", "2", "0"};
static const char *const BLOCKS[] = {"32", "2048"};
static const ptxvm_tune_axis AXIS = {"MODE", MODES, COUNT_OF(MODES)};

static ptxvm_context context;
static ptxvm_tune_output output;
static ptxvm_arg args[2];
static ptxvm_tune_options options;

static struct {
  ptxvm_tune_variant ranked[8];
  size_t ranked_count, tried_count, resumed_count, stop_after;
} seen;

static bool note_progress(void *user, const ptxvm_tune_progress *progress) {
  (void)user;
  seen.tried_count += progress->finished != NULL;
  seen.resumed_count = progress->resumed_count;
  return seen.stop_after == 0 || progress->finished_count < seen.stop_after;
}

static void note_rank(void *user, const ptxvm_tune_variant *variant) {
  (void)user;
  seen.ranked[seen.ranked_count++] = *variant;
}

static void set_up(void) {
  use_scratch_cache();
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(ptxvm_buffer_create(context, COUNT * sizeof(int),
                                 &(ptxvm_buffer_options){.zeroed = true}, &output.buffer));
  output.dtype = PTXVM_DTYPE_I32;
  args[0] = ptxvm_arg_buffer(output.buffer);
  args[1] = ptxvm_arg_i32(COUNT);
  options = (ptxvm_tune_options){.axes = &AXIS,
                                 .axis_count = 1,
                                 .blocks = BLOCKS,
                                 .block_count = 2,
                                 .threads = "100",
                                 .args = args,
                                 .arg_count = 2,
                                 .outputs = &output,
                                 .output_count = 1,
                                 .repeat = 5,
                                 .progress = note_progress,
                                 .rank = note_rank};
}

TestSuite(search, .init = set_up, .fini = ptxvm_shutdown);

static int element(size_t index) {
  int value = 0;
  REQUIRE_OK(ptxvm_buffer_read(output.buffer, index * sizeof value, &value, sizeof value,
                               PTXVM_NO_STREAM));
  return value;
}

static void require_the_usual_ranking(void) {
  static const ptxvm_tune_outcome OUTCOMES[] = {PTXVM_TUNE_OK,
                                                PTXVM_TUNE_OK,
                                                PTXVM_TUNE_COMPILE_FAILED,
                                                PTXVM_TUNE_COMPILE_FAILED,
                                                PTXVM_TUNE_LAUNCH_FAILED,
                                                PTXVM_TUNE_WRONG_RESULT,
                                                PTXVM_TUNE_LAUNCH_FAILED,
                                                PTXVM_TUNE_LAUNCH_FAILED};
  cr_assert_eq(seen.ranked_count, COUNT_OF(OUTCOMES));
  for (size_t i = 0; i < COUNT_OF(OUTCOMES); i++)
    cr_assert_eq(seen.ranked[i].outcome, OUTCOMES[i], "%zu: %s", i, seen.ranked[i].reason);
  cr_assert_str_eq(seen.ranked[0].defines[0], "MODE=0");
  cr_assert_str_eq(seen.ranked[1].defines[0], "MODE=1");
  cr_assert(seen.ranked[1].is_reference && !seen.ranked[0].is_reference);
  REQUIRE_CONTAINS(seen.ranked[2].reason, "not three");
  cr_assert_str_eq(seen.ranked[5].reason, "element 17 of argument 1 is 18, not 17");
}

Test(search, ranks_the_right_variants_and_stores_the_winner) {
  ptxvm_tune_variant winner = {0};
  REQUIRE_ERROR(ptxvm_tune_find(context, &KERNEL, &winner, NULL), PTXVM_ERROR_NOT_FOUND,
                "not been tuned");
  REQUIRE_OK(ptxvm_tune_search(context, &KERNEL, &options, NULL));
  require_the_usual_ranking();
  cr_assert_eq(element(99), 0, "the outputs are left as they were");

  REQUIRE_OK(ptxvm_cache_clear());
  ptxvm_function add;
  REQUIRE_OK(ptxvm_tune_find(context, &KERNEL, &winner, &add));
  cr_assert_str_eq(winner.defines[0], "MODE=0");
  cr_assert(winner.grid.x == 4 && winner.block.x == 32);
  REQUIRE_OK(ptxvm_function_launch(
      add, &(ptxvm_launch_options){.grid = winner.grid, .block = winner.block}, args, 2));
  cr_assert_eq(element(99), 99);

  ptxvm_tune_kernel other = KERNEL;
  other.label = "large";
  REQUIRE_ERROR(ptxvm_tune_find(context, &other, &winner, NULL), PTXVM_ERROR_NOT_FOUND, "");
  other = (ptxvm_tune_kernel){.source = SOURCE + 1, .name = KERNEL.name};
  REQUIRE_ERROR(ptxvm_tune_find(context, &other, &winner, NULL), PTXVM_ERROR_NOT_FOUND, "");
}

static void change_record(const char *pattern, const char *mode, const char *text) {
  glob_t found;
  cr_assert_eq(glob(scratch_path(pattern), 0, NULL, &found), 0);
  FILE *file = fopen(found.gl_pathv[0], mode);
  cr_assert_not_null(file);
  fputs(text, file);
  fclose(file);
  globfree(&found);
}

Test(search, resumes_where_it_stopped) {
  seen.stop_after = 4;
  REQUIRE_ERROR(ptxvm_tune_search(context, &KERNEL, &options, NULL), PTXVM_ERROR_CANCELLED, "");
  change_record("cache/tuning/*.journal", "a", "{\"version\": 1, \"variant\": 4, \"outc");
  memset(&seen, 0, sizeof seen);
  REQUIRE_OK(ptxvm_tune_search(context, &KERNEL, &options, NULL));
  cr_assert_eq(seen.resumed_count, 4);
  cr_assert_eq(seen.tried_count, 5, "the four that were left, and the reference again");
  require_the_usual_ranking();
}

Test(search, other_data_is_another_search) {
  seen.stop_after = 4;
  REQUIRE_ERROR(ptxvm_tune_search(context, &KERNEL, &options, NULL), PTXVM_ERROR_CANCELLED, "");
  REQUIRE_OK(ptxvm_buffer_write(output.buffer, 0, "x", 1, PTXVM_NO_STREAM));
  REQUIRE_ERROR(ptxvm_tune_search(context, &KERNEL, &options, NULL), PTXVM_ERROR_CANCELLED, "");
  cr_assert_eq(seen.resumed_count, 0);
}

Test(search, expected_results_overrule_the_first_variant) {
  int expected[COUNT];
  for (int i = 0; i < COUNT; i++) expected[i] = i + (i == 17);
  output.expected = expected;
  ptxvm_tune_variant winner = {0};
  REQUIRE_OK(ptxvm_tune_search(context, &KERNEL, &options, &winner));
  cr_assert_str_eq(winner.defines[0], "MODE=2");
  change_record("cache/tuning/*.json", "r+", "{\n  \"version\": 2");
  REQUIRE_ERROR(ptxvm_tune_find(context, &KERNEL, &winner, NULL), PTXVM_ERROR_NOT_FOUND,
                "another version");
  expected[0] = -1;
  options.rank = NULL;
  REQUIRE_ERROR(ptxvm_tune_search(context, &KERNEL, &options, &winner), PTXVM_ERROR_NOT_FOUND,
                "no variant");
}

Test(search, measuring_restores_buffers_between_launches) {
  ptxvm_function add;
  const char *define = "MODE=0";
  REQUIRE_OK(ptxvm_function_compile(context, SOURCE, "add<0>",
                                    &(ptxvm_compile_options){.defines = &define, .define_count = 1},
                                    &add));
  const ptxvm_launch_options launch = {.grid = {1}, .block = {COUNT}};
  ptxvm_measure_options measure = {.repeat = 40};
  ptxvm_timing timing = {0};
  REQUIRE_OK(ptxvm_function_measure(add, &launch, args, 2, &measure, &timing));
  cr_assert_eq(element(1), 40);
  cr_assert_eq(timing.launches, 40);
  cr_assert(timing.min_seconds <= timing.lower_quartile_seconds &&
            timing.lower_quartile_seconds <= timing.median_seconds &&
            timing.median_seconds <= timing.upper_quartile_seconds &&
            timing.upper_quartile_seconds <= timing.max_seconds && timing.max_seconds > 0);
  measure.restored = &output.buffer;
  measure.restored_count = 1;
  REQUIRE_OK(ptxvm_function_measure(add, &launch, args, 2, &measure, &timing));
  cr_assert_eq(element(1), 41);
}
