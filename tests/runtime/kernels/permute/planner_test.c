// Properties of the planner that need no device, at sizes that no test could run.
#include "runtime/kernels/permute/tables/plan.h"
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

static void check_division(const permute_radix *digit, uint32_t n) {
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
    check_division(&plan.arguments.digit[i].base, plan.arguments.digit[i].base.radix - 1);
    check_division(&plan.arguments.digit[i].base, INT32_MAX);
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

static void check_table(const permute_problem *problem, const permute_device *device) {
  table_plan plan;
  if (!table_make_plan(&plan, problem, device)) return;
  const table_arguments *arguments = &plan.arguments;
  cr_assert_leq(plan.shared_bytes, device->shared_per_block);
  cr_assert(plan.blocks > 0 && plan.blocks <= INT32_MAX);
  cr_assert_leq(1 << arguments->lane_shift, plan.threads);
  cr_assert_geq(arguments->pitch, (int)arguments->vectors * PERMUTE_VECTOR_BYTES);
  cr_assert_leq(arguments->source.reach_rows * arguments->pitch, UINT16_MAX, "a place is 16 bits");
  cr_assert_geq((double)plan.blocks * arguments->target.reach_rows * arguments->target.part_bytes,
                (double)permute_total_bytes(problem));
  for (int i = 0; i < arguments->end_digit; i++)
    check_division(&arguments->digit[i].base, INT32_MAX);
}

Test(planner, tables_keep_within_the_limits) {
  uint64_t seed = 3;
  for (int i = 0; i < 3000; i++) {
    const uint64_t bytes = UINT64_C(1) << random_between(&seed, 19, 38);
    const permute_case test = random_case(&seed, bytes, (case_layout)(i % 3));
    const permute_problem problem = simplified(&test);
    check_table(&problem, i % 2 ? &hopper : &turing);
  }
}

Test(planner, a_table_cuts_its_runs_across_short_axes) {
  const permute_case test =
      dense_case(PTXVM_DTYPE_U8, 8, (uint64_t[]){11, 13, 11, 13, 11, 13, 11, 13},
                 (int[]){7, 6, 5, 4, 3, 2, 1, 0});
  const permute_problem problem = simplified(&test);
  table_plan plan;
  cr_assert(table_make_plan(&plan, &problem, &hopper));
  cr_assert_geq(plan.arguments.source.part_bytes, 96);
  cr_assert_eq(plan.arguments.target.part_bytes % PERMUTE_SECTOR_BYTES, 0);
  cr_assert_eq(plan.arguments.target.reach_bytes - plan.arguments.target.part_bytes, 31);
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
