// Comparing arrays, and evaluating shapes. Neither needs a device.
#include <math.h>

#include "runtime/tune/expression.h"
#include "tests/loader/jit/fixture.h"

static ptxvm_difference compared(const void *got, const void *expected, ptxvm_dtype dtype,
                                 uint64_t count, ptxvm_tolerance tolerance) {
  ptxvm_difference found = {0};
  REQUIRE_OK(ptxvm_elements_compare(got, dtype, expected, dtype, count, tolerance, &found));
  return found;
}

static const ptxvm_tolerance EXACT = {0};

Test(compare, special_values) {
  const float got[] = {NAN, -0.0F, INFINITY, INFINITY, NAN, 1};
  const float expected[] = {-NAN, 0.0F, INFINITY, -INFINITY, 1, INFINITY};
  ptxvm_difference found = compared(got, expected, PTXVM_DTYPE_F32, 6, (ptxvm_tolerance){1e9, 1e9});
  cr_assert_eq(found.count, 3);
  cr_assert_eq(found.first, 3);
  cr_assert(isinf(found.largest_absolute));
}

Test(compare, the_tolerance_is_absolute_plus_relative_to_the_expected) {
  const double got[] = {104, 106};
  const double expected[] = {100, 100};
  ptxvm_difference found = compared(got, expected, PTXVM_DTYPE_F64, 2, (ptxvm_tolerance){0.03, 2});
  cr_assert_eq(found.count, 1);
  cr_assert_eq(found.first, 1);
  cr_assert_float_eq(found.largest_absolute, 6, 0);
  cr_assert_float_eq(found.largest_relative, 0.06, 1e-12);
}

Test(compare, wide_integers_and_complex_parts_count) {
  const uint64_t big[] = {UINT64_MAX, UINT64_MAX - 1};
  cr_assert_eq(compared(big, big + 1, PTXVM_DTYPE_U64, 1, EXACT).count, 1);
  const float got[] = {1, 2, 3, 4};
  const float expected[] = {1, 2, 3, 5};
  cr_assert_eq(compared(got, expected, PTXVM_DTYPE_C64, 2, EXACT).first, 1);
}

Test(compare, a_lone_difference_is_found_anywhere) {
  static int16_t got[5000];
  static const int16_t expected[COUNT_OF(got)];
  const size_t places[] = {0, 1023, 1024, 4999};
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    got[places[i]] = 1;
    ptxvm_difference found = compared(got, expected, PTXVM_DTYPE_I16, COUNT_OF(got), EXACT);
    cr_assert(found.count == 1 && found.first == places[i]);
    got[places[i]] = 0;
  }
}

static ptxvm_status evaluate(const char *text, int64_t *value) {
  static const char *const FIXED[] = {"N=1000", "LOOP=LOOP", "HALF=N / 2", "T=float"};
  const ptxvm_compile_options compile = {.defines = FIXED, .define_count = COUNT_OF(FIXED)};
  const ptxvm_tune_variant variant = {
      .defines = {"TILE=32u"}, .define_count = 1, .block = {8, 4, 1}};
  return tune_evaluate(text, &(tune_scope){&variant, &compile}, value, 1);
}

Test(expression, values) {
  static const struct {
    const char *text;
    int64_t value;
  } CASES[] = {{"2 + 3 * 4", 14},         {"(2 + 3) * 4", 20},       {"10 - 3 - 2", 5},
               {"N / TILE", 31},          {"ceil_div(N, TILE)", 32}, {"ceil_div(64, TILE)", 2},
               {"block.x * block.y", 32}, {"min(HALF, 0x100)", 256}, {"max(1, N % 7)", 6}};
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    int64_t value = 0;
    REQUIRE_OK(evaluate(CASES[i].text, &value));
    cr_assert_eq(value, CASES[i].value, "%s gave %lld", CASES[i].text, (long long)value);
  }
}

Test(expression, mistakes) {
  int64_t value = 0;
  REQUIRE_ERROR(evaluate("TIL", &value), PTXVM_ERROR_INVALID_ARGUMENT, "TIL is not defined");
  REQUIRE_ERROR(evaluate("2 +", &value), PTXVM_ERROR_INVALID_ARGUMENT, "column 4");
  REQUIRE_ERROR(evaluate("(2", &value), PTXVM_ERROR_INVALID_ARGUMENT, "')'");
  REQUIRE_ERROR(evaluate("1, 2", &value), PTXVM_ERROR_INVALID_ARGUMENT, "the end");
  REQUIRE_ERROR(evaluate("LOOP", &value), PTXVM_ERROR_INVALID_ARGUMENT, "nests");
  REQUIRE_ERROR(evaluate("N / (TILE - 32)", &value), PTXVM_ERROR_OUT_OF_BOUNDS, "divides by 0");
  REQUIRE_ERROR(evaluate("4294967296 * 4294967296", &value), PTXVM_ERROR_OUT_OF_BOUNDS,
                "overflows");
}
