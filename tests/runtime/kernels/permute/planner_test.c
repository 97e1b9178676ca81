// Properties of the planner that need no device, at sizes that no test could run.
#include "runtime/kernels/permute/plan.h"
#include "tests/runtime/kernels/permute/cases.h"
#include "tests/support/support.h"

static const permute_device hopper = {132, 2048, 233472, 232448}, turing = {40, 1024, 65536, 49152};

static permute_problem simplified(const permute_case *test) {
  permute_problem problem = {.rank = (int32_t)test->in.rank,
                             .element_bytes = (int32_t)ptxvm_dtype_size(test->in.dtype)};
  for (int i = 0; i < problem.rank; i++)
    problem.axis[i] = (permute_axis){(int64_t)test->out.shape[i],
                                     {test->in.strides[test->axes[i]] * problem.element_bytes,
                                      test->out.strides[i] * problem.element_bytes}};
  permute_simplify(&problem, (uint64_t[]){test->in.offset, test->out.offset});
  return problem;
}

Test(planner, neighbours_on_both_sides_merge) {
  const permute_case test =
      dense_case(PTXVM_DTYPE_F16, 5, (uint64_t[]){64, 1, 256, 112, 112}, (int[]){0, 3, 4, 1, 2});
  const permute_problem problem = simplified(&test);
  cr_assert_eq(problem.rank, 3);
  cr_assert_eq(problem.axis[0].extent, 256);
  cr_assert_eq(problem.axis[1].extent, 112 * 112);
  cr_assert_eq(problem.axis[2].extent, 64);
}

Test(planner, elements_are_as_wide_as_alignment_allows) {
  permute_case test = dense_case(PTXVM_DTYPE_F16, 3, (uint64_t[]){5, 7, 24}, (int[]){1, 0, 2});
  cr_assert_eq(simplified(&test).element_bytes, 16);
  test.in.offset = 4;
  cr_assert_eq(simplified(&test).element_bytes, 4);
  test.out.offset = 1;
  cr_assert_eq(simplified(&test).element_bytes, 1);
  cr_assert_eq(simplified(&test).axis[0].extent, 48);
}

static void check_division(const permute_digit *digit, uint32_t n) {
  const uint32_t high = (uint32_t)((uint64_t)n * digit->multiplier >> 32);
  cr_assert_eq((high + n) >> digit->shift, n / digit->radix);
}

static void check_plan(const permute_problem *problem, const permute_device *device) {
  permute_plan plan;
  cr_assert(permute_plan_tiles(&plan, problem, device));
  cr_assert_leq(plan.tile.shared_bytes, device->shared_per_block);
  cr_assert(plan.threads >= 32 && plan.threads <= 1024 && plan.threads % 32 == 0);
  cr_assert(plan.blocks >= permute_tile_count(&plan.tile, problem) && plan.blocks <= INT32_MAX);
  cr_assert_leq(plan.arguments.digit_count, PERMUTE_MAX_DIGITS);
  for (unsigned i = 0; i < plan.arguments.digit_count; i++) {
    check_division(&plan.arguments.digit[i], plan.arguments.digit[i].radix - 1);
    check_division(&plan.arguments.digit[i], INT32_MAX);
  }
  char source[PERMUTE_SOURCE_SIZE];
  permute_plan_source(&plan, problem, source);
  cr_assert_not_null(strstr(source, "#include \"tiles.cu\"\n"), "cut short: %s", source);
}

Test(planner, every_layout_and_size_gets_a_plan_within_the_limits) {
  uint64_t seed = 1;
  for (int i = 0; i < 300; i++) {
    const uint64_t bytes = UINT64_C(1) << random_between(&seed, 16, 38);
    const permute_case test = random_case(&seed, bytes, (case_layout)(i % 3));
    const permute_problem problem = simplified(&test);
    check_plan(&problem, i % 2 ? &hopper : &turing);
  }
}

Test(planner, large_dense_arrays_move_in_vectors_along_long_runs) {
  uint64_t seed = 2;
  for (int i = 0; i < 200; i++) {
    const permute_case test = random_case(&seed, 256 << 20, LAYOUT_DENSE);
    const permute_problem problem = simplified(&test);
    permute_plan plan;
    cr_assert(permute_plan_tiles(&plan, &problem, &hopper));
    cr_assert_geq(plan.tile.walk[PERMUTE_SOURCE].run_bytes, 32);
    cr_assert_geq(plan.tile.walk[PERMUTE_TARGET].run_bytes, 64);
  }
}

static permute_tile tile_for(const permute_case *test) {
  const permute_problem problem = simplified(test);
  permute_plan plan;
  cr_assert(permute_plan_tiles(&plan, &problem, &hopper));
  return plan.tile;
}

Test(planner, a_halo_is_loaded_only_where_tiles_would_share_sectors) {
  const int swap[] = {1, 0};
  permute_case test = dense_case(PTXVM_DTYPE_F16, 2, (uint64_t[]){16384, 16384}, swap);
  cr_assert_eq(tile_for(&test).halo, 0);
  test.out.offset = 6;
  cr_assert_eq(tile_for(&test).halo, 15);
  test = dense_case(PTXVM_DTYPE_F32, 2, (uint64_t[]){10007, 9973}, swap);
  cr_assert_eq(tile_for(&test).halo, 7);
}
