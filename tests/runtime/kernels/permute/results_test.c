// Permutes give the reference's bytes and touch no others, on whichever device there is.
//
// For a longer search, set PERMUTE_TEST_SEED and PERMUTE_TEST_SCALE (a multiple of the cases).
#include <stdlib.h>

#include "base/macros.h"
#include "runtime/kernels/launches.h"
#include "tests/runtime/kernels/permute/cases.h"
#include "tests/support/support.h"

static ptxvm_context context, general; // The first has a kernel for each shape, the second none.

static void open_context(void) {
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(ptxvm_context_create(NULL, &general));
  REQUIRE_OK(launch_set_mode(context, LAUNCH_WAITS));
  REQUIRE_OK(launch_set_mode(general, LAUNCH_STAYS_GENERAL));
}

static void check_both(const permute_case *test) {
  check_case(general, test, 1);
  check_case(context, test, 2);
}

TestSuite(permute, .init = open_context, .fini = ptxvm_shutdown);

static uint64_t setting(const char *name) {
  const char *text = getenv(name);
  return text ? strtoull(text, NULL, 10) : 1;
}

static void check_random_cases(uint64_t count, uint64_t least_bytes, case_layout layout) {
  uint64_t seed = setting("PERMUTE_TEST_SEED") * 10 + layout;
  for (uint64_t i = 0; i < count * setting("PERMUTE_TEST_SCALE"); i++) {
    const permute_case test = random_case(&seed, least_bytes * random_between(&seed, 1, 8), layout);
    check_both(&test);
  }
}

Test(permute, small_arrays_of_any_layout) { check_random_cases(200, 40, LAYOUT_ANY); }

Test(permute, tiles_of_dense_arrays) {
  check_random_cases(8, LAUNCH_SPECIALISED_BYTES, LAYOUT_DENSE);
}

Test(permute, tiles_of_views_with_leading_dimensions) {
  check_random_cases(8, LAUNCH_SPECIALISED_BYTES, LAYOUT_PADDED);
}

Test(permute, tiles_of_any_layout) { check_random_cases(8, LAUNCH_SPECIALISED_BYTES, LAYOUT_ANY); }

static void check_general_cases(uint64_t count, uint64_t least_bytes) {
  uint64_t seed = setting("PERMUTE_TEST_SEED");
  for (uint64_t i = 0; i < count * setting("PERMUTE_TEST_SCALE"); i++) {
    const permute_case test = random_case(&seed, least_bytes, (case_layout)(i % 3));
    check_case(general, &test, 1);
  }
}

Test(permute, planes_and_elements_of_any_layout) { check_general_cases(60, 128 << 10); }

Test(permute, tables_and_boxes_of_any_layout) { check_general_cases(15, 3 << 20); }

// Neither extent is a whole number of tiles. The first bytes move as words.
Test(permute, planes_of_each_size) {
  static const ptxvm_dtype dtypes[] = {PTXVM_DTYPE_U8,  PTXVM_DTYPE_U8,  PTXVM_DTYPE_F16,
                                       PTXVM_DTYPE_F32, PTXVM_DTYPE_F64, PTXVM_DTYPE_C128};
  for (uint64_t i = 0; i < COUNT_OF(dtypes); i++) {
    const permute_case test =
        dense_case(dtypes[i], 3, (uint64_t[]){244 + i, 3, 180}, (int[]){2, 1, 0});
    check_case(general, &test, 1);
  }
}

static const ptxvm_dtype each_size[] = {PTXVM_DTYPE_U8, PTXVM_DTYPE_F16, PTXVM_DTYPE_F32,
                                        PTXVM_DTYPE_F64, PTXVM_DTYPE_C128};

// Too many elements for a thread each. The arrays start inside sectors.
static void check_table(ptxvm_dtype dtype, uint32_t rank, const uint64_t *shape, const int *axes) {
  permute_case test = dense_case(dtype, rank, shape, axes);
  test.in.offset = 3 * ptxvm_dtype_size(dtype), test.in_bytes += test.in.offset;
  test.out.offset = ptxvm_dtype_size(dtype), test.out_bytes += test.out.offset;
  check_case(general, &test, 1);
}

Test(permute, tables_whose_runs_share_no_axis) {
  for (size_t i = 0; i < COUNT_OF(each_size); i++)
    check_table(each_size[i], 6, (uint64_t[]){11, 7, 13, 9, 7, 9}, (int[]){5, 4, 3, 2, 1, 0});
}

Test(permute, tables_whose_runs_share_inner_axes) {
  for (size_t i = 0; i < 3; i++) {
    check_table(each_size[i], 5, (uint64_t[]){31, 23, 37, 5, 5}, (int[]){2, 1, 0, 4, 3});
    check_table(each_size[i], 4, (uint64_t[]){45, 19, 61, 11}, (int[]){2, 1, 0, 3});
  }
}

Test(permute, tables_that_fold_a_long_run) {
  for (size_t i = 0; i < 3; i++) {
    check_table(each_size[i], 2, (uint64_t[]){7, 80021}, (int[]){1, 0});
    check_table(each_size[i], 3, (uint64_t[]){5, 40009, 3}, (int[]){2, 1, 0});
  }
}

// A source with gaps keeps to boxes, and none of the usual size has long rows on both sides here.
Test(permute, the_largest_boxes) {
  permute_case test = dense_case(PTXVM_DTYPE_U8, 6, (uint64_t[]){123, 2, 5, 17, 13, 133},
                                 (int[]){1, 5, 3, 0, 2, 4});
  for (int axis = 0; axis < 6; axis++) test.in.strides[axis] *= 2;
  test.in_bytes = 2 * test.in_bytes - 1;
  check_case(general, &test, 1);
}

// Their ends lie inside sectors, beside bytes that must stay.
Test(permute, short_padded_rows) {
  static const uint64_t widths[] = {41, 85, 129, 173, 611, 1801};
  for (const uint64_t *next = widths; next < widths + COUNT_OF(widths); next++) {
    const uint64_t width = *next;
    permute_case test = dense_case(PTXVM_DTYPE_U8, 2, (uint64_t[]){width, 1700}, (int[]){1, 0});
    test.out.strides[0] = (int64_t)width + 6;
    test.out.strides[1] = 1;
    test.out_bytes += 1699 * 6;
    check_both(&test);
  }
}

// Past 16 MiB the kernel takes its strides as arguments, and the tiles are larger.
Test(permute, large_arrays) {
  uint64_t seed = setting("PERMUTE_TEST_SEED");
  for (uint64_t i = 0; i < 3 * setting("PERMUTE_TEST_SCALE"); i++) {
    const permute_case test = random_case(&seed, 16 << 20, (case_layout)(i % 3));
    check_case(context, &test, 1);
  }
}

static void check_transpose(ptxvm_dtype dtype, uint64_t rows, uint64_t columns) {
  const permute_case test = dense_case(dtype, 2, (uint64_t[]){rows, columns}, (int[]){1, 0});
  check_both(&test);
}

Test(permute, single_elements) {
  check_transpose(PTXVM_DTYPE_U8, 1, 1);
  check_transpose(PTXVM_DTYPE_C128, 1, 1);
  const permute_case no_axes = dense_case(PTXVM_DTYPE_F32, 0, NULL, NULL);
  check_case(context, &no_axes, 1);
}

Test(permute, aligned_and_odd_matrices) {
  check_transpose(PTXVM_DTYPE_F32, 512, 256);
  check_transpose(PTXVM_DTYPE_U8, 1024, 512);
  check_transpose(PTXVM_DTYPE_U8, 1031, 1021);
  check_transpose(PTXVM_DTYPE_F16, 769, 517);
}

Test(permute, more_rows_than_a_grid_has_in_y) {
  check_transpose(PTXVM_DTYPE_U8, 1048583, 3);
  check_transpose(PTXVM_DTYPE_U8, 3, 1048583);
}

Test(permute, eight_axes_and_a_misaligned_element) {
  permute_case test = dense_case(PTXVM_DTYPE_C128, 8, (uint64_t[]){3, 2, 5, 3, 2, 3, 4, 3},
                                 (int[]){7, 6, 5, 4, 3, 2, 1, 0});
  test.in.offset = 1;
  test.in_bytes++;
  check_both(&test);
}

Test(permute, more_shapes_than_the_context_remembers) {
  for (uint64_t rows = 2; rows < 1100; rows++) check_transpose(PTXVM_DTYPE_U8, rows, 2);
  check_transpose(PTXVM_DTYPE_U8, 2, 2);
}

// Element (row, column) of the input holds a hash of its index; `mark` writes or checks it.
static const char huge_source[] =
    "extern \"C\" __global__ void mark(unsigned char *data, unsigned long long rows,\n"
    "                                  unsigned long long columns, unsigned *wrong, int check) {\n"
    "  unsigned long long i = blockIdx.x * 256ull + threadIdx.x;\n"
    "  if (i >= rows * columns) return;\n"
    "  unsigned long long index = check ? i % rows * columns + i / rows : i;\n"
    "  unsigned char value = index * 0x9E3779B97F4A7C15ull >> 56;\n"
    "  if (!check) data[i] = value;\n"
    "  else if (data[i] != value) atomicOr(wrong, 1);\n"
    "}\n";

static void check_huge_transpose(uint64_t rows, uint64_t columns) {
  const ptxvm_buffer_options zeroed = {.zeroed = true};
  ptxvm_buffer from, to, wrong;
  ptxvm_function mark;
  REQUIRE_OK(ptxvm_function_compile(context, huge_source, "mark", NULL, &mark));
  REQUIRE_OK(ptxvm_buffer_create(context, rows * columns, NULL, &from));
  REQUIRE_OK(ptxvm_buffer_create(context, rows * columns, &zeroed, &to));
  REQUIRE_OK(ptxvm_buffer_create(context, sizeof(uint32_t), &zeroed, &wrong));
  const ptxvm_array in = ptxvm_matrix(from, PTXVM_DTYPE_U8, rows, columns, 0);
  const ptxvm_array out = ptxvm_matrix(to, PTXVM_DTYPE_U8, columns, rows, 0);
  const ptxvm_launch_options shape = {.grid = {.x = (uint32_t)(rows * columns / 256 + 1)},
                                      .block = {.x = 256}};
  for (int check = 0; check <= 1; check++) {
    if (check) REQUIRE_OK(ptxvm_transpose(&out, &in, PTXVM_NO_STREAM));
    REQUIRE_OK(ptxvm_function_launch(mark, &shape,
                                     PTXVM_ARGS(ptxvm_arg_buffer(check ? to : from),
                                                ptxvm_arg_u64(rows), ptxvm_arg_u64(columns),
                                                ptxvm_arg_buffer(wrong), ptxvm_arg_i32(check))));
  }
  uint32_t any_wrong = 1;
  REQUIRE_OK(ptxvm_buffer_read(wrong, 0, &any_wrong, sizeof any_wrong, PTXVM_NO_STREAM));
  cr_assert_eq(any_wrong, 0);
  REQUIRE_OK(ptxvm_buffer_release(from));
  REQUIRE_OK(ptxvm_buffer_release(to));
}

Test(permute, over_four_billion_elements) {
  const ptxvm_context_info *info;
  size_t free_bytes, total_bytes;
  REQUIRE_OK(ptxvm_context_get_info(context, &info));
  REQUIRE_OK(ptxvm_context_get_memory(context, &free_bytes, &total_bytes));
  if (info->device->is_vm || free_bytes < UINT64_C(20) << 30)
    cr_skip_test("needs a GPU with 20 GiB free");
  check_huge_transpose(65539, 65543);
  check_huge_transpose(2, (UINT64_C(1) << 32) + 5); // one axis alone is past 32 bits
  check_huge_transpose((UINT64_C(1) << 31) + 7, 3);
}
