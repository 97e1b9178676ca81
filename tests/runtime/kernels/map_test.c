// ptxvm_map against a loop on the host, over seeded random layouts, and its refusals.
#include <criterion/criterion.h>
#include <ptxvm/kernels.h>
#include <string.h>

#include "base/macros.h"
#include "runtime/kernels/launches.h"
#include "tests/runtime/kernels/views.h"
#include "tests/support/support.h"

static ptxvm_context context;

static void open_context(void) { REQUIRE_OK(ptxvm_context_create(NULL, &context)); }

TestSuite(map, .init = open_context, .fini = ptxvm_shutdown);

static void check_random_map(uint64_t number, const ptxvm_dtype dtypes[3], uint64_t least) {
  uint64_t seed = number;
  const ptxvm_array shape = random_shape(&seed, least);
  host_array out = random_view(context, &shape, dtypes[0], false, &seed);
  host_array a = random_view(context, &shape, dtypes[1], true, &seed);
  host_array b = random_view(context, &shape, dtypes[2], true, &seed);
  const int16_t c = 7;
  const ptxvm_map_input inputs[] = {{.name = "a", .array = &a.array},
                                    {.name = "c", .scalar = &c, .dtype = PTXVM_DTYPE_I16},
                                    {.name = "b", .array = &b.array}};
  REQUIRE_OK(ptxvm_map(&out.array, "a > c ? a + 2 * b : 0", inputs, 3, PTXVM_NO_STREAM));
  for (uint64_t i = 0; i < count_of(&shape); i++) {
    const double x = view_load(&a, &shape, i), y = view_load(&b, &shape, i);
    view_store(&out, &shape, i, x > c ? x + 2 * y : 0);
  }
  view_check(&out, number);
  view_free(&out);
  view_free(&a);
  view_free(&b);
}

// One kernel serves all the layouts, so there can be many.
Test(map, general_kernels_match_the_host) {
  static const ptxvm_dtype types[][3] = {{PTXVM_DTYPE_U8, PTXVM_DTYPE_U8, PTXVM_DTYPE_I8},
                                         {PTXVM_DTYPE_F16, PTXVM_DTYPE_F64, PTXVM_DTYPE_U8},
                                         {PTXVM_DTYPE_C128, PTXVM_DTYPE_BF16, PTXVM_DTYPE_I32}};
  REQUIRE_OK(launch_set_mode(context, LAUNCH_STAYS_GENERAL));
  for (uint64_t number = 0; number < scaled(90); number++)
    check_random_map(number, types[number % COUNT_OF(types)], 1);
}

Test(map, specialised_kernels_match_the_host) {
  REQUIRE_OK(launch_set_mode(context, LAUNCH_WAITS));
  for (uint64_t number = 0, seed = 1; number < scaled(16); number++) {
    ptxvm_dtype types[3];
    for (int i = 0; i < 3; i++)
      types[i] = (ptxvm_dtype)random_between(&seed, PTXVM_DTYPE_BOOL, PTXVM_DTYPE_F64);
    check_random_map(number, types, LAUNCH_SPECIALISED_BYTES / 2);
  }
}

static void check_several_outputs(uint64_t number, uint64_t least) {
  uint64_t seed = number;
  const ptxvm_array shape = random_shape(&seed, least);
  host_array flat = random_view(context, &shape, PTXVM_DTYPE_I32, false, &seed);
  host_array first = random_view(context, &shape, PTXVM_DTYPE_I16, false, &seed);
  host_array a = random_view(context, &shape, PTXVM_DTYPE_U8, true, &seed);
  const ptxvm_map_output outputs[] = {{&flat.array, "i - a"}, {&first.array, "i0 % 1000 + a"}};
  REQUIRE_OK(ptxvm_map_many(outputs, 2, &(ptxvm_map_input){.name = "a", .array = &a.array}, 1,
                            PTXVM_NO_STREAM));
  for (uint64_t i = 0; i < count_of(&shape); i++) {
    view_store(&flat, &shape, i, (double)i - view_load(&a, &shape, i));
    const uint64_t row = i / (count_of(&shape) / shape.shape[0]);
    view_store(&first, &shape, i, (double)(row % 1000) + view_load(&a, &shape, i));
  }
  view_check(&flat, number);
  view_check(&first, number);
  view_free(&flat);
  view_free(&first);
  view_free(&a);
}

Test(map, several_outputs_see_their_indices) {
  REQUIRE_OK(launch_set_mode(context, LAUNCH_STAYS_GENERAL));
  for (uint64_t number = 0; number < scaled(25); number++) check_several_outputs(number, 1);
  REQUIRE_OK(launch_set_mode(context, LAUNCH_WAITS));
  for (uint64_t number = 0; number < scaled(2); number++)
    check_several_outputs(1000 + number, LAUNCH_SPECIALISED_BYTES / 2);
}

// The last box along an axis overlaps the one before, and must not add to its elements again.
Test(map, works_in_place_on_any_layout) {
  REQUIRE_OK(launch_set_mode(context, LAUNCH_STAYS_GENERAL));
  for (uint64_t number = 0; number < scaled(25); number++) {
    uint64_t seed = number;
    const ptxvm_array shape = random_shape(&seed, 1);
    host_array a = random_view(context, &shape, PTXVM_DTYPE_U16, false, &seed);
    host_array b = random_view(context, &shape, PTXVM_DTYPE_U16, true, &seed);
    const ptxvm_map_input inputs[] = {{.name = "a", .array = &a.array},
                                      {.name = "b", .array = &b.array}};
    REQUIRE_OK(ptxvm_map(&a.array, "a + b + 1", inputs, 2, PTXVM_NO_STREAM));
    for (uint64_t i = 0; i < count_of(&shape); i++)
      view_store(&a, &shape, i, view_load(&a, &shape, i) + view_load(&b, &shape, i) + 1);
    view_check(&a, number);
    view_free(&a);
    view_free(&b);
  }
}

// Three views of one array, a few elements apart, share their loads.
Test(map, neighbouring_views_match_the_host) {
  REQUIRE_OK(launch_set_mode(context, LAUNCH_STAYS_GENERAL));
  for (uint64_t number = 0; number < scaled(25); number++) {
    uint64_t seed = number;
    ptxvm_array shape = random_shape(&seed, 1), whole = shape;
    const uint32_t axis = one_in(&seed, 3) ? 0 : shape.rank - 1;
    whole.shape[axis] += 2;
    host_array out = random_view(context, &shape, PTXVM_DTYPE_F32, false, &seed);
    host_array all = random_view(context, &whole, PTXVM_DTYPE_I16, true, &seed), views[3];
    for (int i = 0; i < 3; i++) {
      views[i] = all;
      if (all.array.shape[axis] == 1) continue;
      views[i].array.shape[axis] -= 2;
      views[i].array.offset += (size_t)((i + 1) % 3 * all.array.strides[axis] * 2);
    }
    const ptxvm_map_input inputs[] = {{.name = "a", .array = &views[0].array},
                                      {.name = "b", .array = &views[1].array},
                                      {.name = "c", .array = &views[2].array}};
    REQUIRE_OK(ptxvm_map(&out.array, "a + 64 * b + 4096 * c", inputs, 3, PTXVM_NO_STREAM));
    for (uint64_t i = 0; i < count_of(&shape); i++)
      view_store(&out, &shape, i,
                 view_load(&views[0], &shape, i) + 64 * view_load(&views[1], &shape, i) +
                     4096 * view_load(&views[2], &shape, i));
    view_check(&out, number);
    view_free(&out);
    view_free(&all);
  }
}

static ptxvm_array vector_of(const void *data, ptxvm_dtype dtype, uint64_t count) {
  ptxvm_array array = {.dtype = dtype, .rank = 1, .shape = {count}};
  REQUIRE_OK(ptxvm_buffer_create(context, count * ptxvm_dtype_size(dtype),
                                 &(ptxvm_buffer_options){.data = data}, &array.buffer));
  return array;
}

static ptxvm_status map_one(const ptxvm_array *out, const char *expression, const ptxvm_array *a) {
  return ptxvm_map(out, expression, &(ptxvm_map_input){.name = "a", .array = a}, 1,
                   PTXVM_NO_STREAM);
}

Test(map, works_in_place_and_between_columns) {
  int values[] = {1, 2, 3, 4, 5, 6};
  ptxvm_array all = vector_of(values, PTXVM_DTYPE_I32, 6);
  ptxvm_array even = {all.buffer, 0, PTXVM_DTYPE_I32, 1, {3}, {2}};
  ptxvm_array odd = {all.buffer, sizeof(int), PTXVM_DTYPE_I32, 1, {3}, {2}};
  REQUIRE_OK(map_one(&all, "a * a", &all));
  REQUIRE_OK(map_one(&odd, "-a", &even));
  REQUIRE_OK(ptxvm_buffer_read(all.buffer, 0, values, sizeof values, PTXVM_NO_STREAM));
  cr_assert_arr_eq(values, ((int[]){1, -1, 9, -9, 25, -25}), sizeof values);
}

Test(map, a_double_is_rounded_once_to_16_bits) {
  // Each is just above a tie, by less than a float can hold.
  const double values[] = {1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-8 + 0x1p-40};
  ptxvm_array in = vector_of(values, PTXVM_DTYPE_F64, 2);
  ptxvm_array half = vector_of(NULL, PTXVM_DTYPE_F16, 2);
  ptxvm_array brain = vector_of(NULL, PTXVM_DTYPE_BF16, 2);
  uint16_t bits[2];
  REQUIRE_OK(map_one(&half, "a", &in));
  REQUIRE_OK(map_one(&brain, "a", &in));
  REQUIRE_OK(ptxvm_buffer_read(half.buffer, 0, &bits[0], 2, PTXVM_NO_STREAM));
  REQUIRE_OK(ptxvm_buffer_read(brain.buffer, 2, &bits[1], 2, PTXVM_NO_STREAM));
  cr_assert_eq(bits[0], 0x3C01);
  cr_assert_eq(bits[1], 0x3F81);
}

Test(map, halves_are_stored_whole_at_odd_addresses) {
  ptxvm_array in = vector_of((float[]){3.14F}, PTXVM_DTYPE_F32, 1);
  ptxvm_array out = vector_of(NULL, PTXVM_DTYPE_F16, 2);
  uint16_t bits;
  out.offset = out.shape[0] = 1;
  REQUIRE_OK(map_one(&out, "a", &in));
  REQUIRE_OK(ptxvm_buffer_read(out.buffer, 1, &bits, sizeof bits, PTXVM_NO_STREAM));
  cr_assert_eq(bits, 0x4248);
}

Test(map, splits_interleaved_channels_into_planes) {
  enum { PIXELS = 2501, CHANNELS = 3 };
  static uint8_t pixels[PIXELS * CHANNELS];
  static float planes[CHANNELS * PIXELS];
  for (size_t i = 0; i < sizeof pixels; i++) pixels[i] = (uint8_t)(i * 7);
  ptxvm_buffer interleaved = vector_of(pixels, PTXVM_DTYPE_U8, sizeof pixels).buffer;
  ptxvm_buffer planar = vector_of(NULL, PTXVM_DTYPE_F32, COUNT_OF(planes)).buffer;
  ptxvm_array in = {interleaved, 0, PTXVM_DTYPE_U8, 2, {CHANNELS, PIXELS}, {1, CHANNELS}};
  ptxvm_array out = ptxvm_matrix(planar, PTXVM_DTYPE_F32, CHANNELS, PIXELS, 0);
  REQUIRE_OK(map_one(&out, "a / 2.f", &in));
  REQUIRE_OK(ptxvm_buffer_read(planar, 0, planes, sizeof planes, PTXVM_NO_STREAM));
  for (size_t i = 0; i < sizeof pixels; i++)
    cr_assert_eq(planes[i % CHANNELS * PIXELS + i / CHANNELS], (float)pixels[i] / 2);
}

// L2 would not keep it from one row to the next, so boxes take the rows together.
Test(map, a_large_input_repeats) {
  enum { ROWS = 3, COLUMNS = 1100003, COUNT = ROWS * COLUMNS };
  static double values[COUNT];
  for (size_t i = 0; i < COLUMNS; i++) values[i] = (double)i;
  const ptxvm_array row = vector_of(values, PTXVM_DTYPE_F64, COLUMNS);
  const ptxvm_array out = ptxvm_matrix(vector_of(NULL, PTXVM_DTYPE_F64, COUNT).buffer,
                                       PTXVM_DTYPE_F64, ROWS, COLUMNS, 0);
  REQUIRE_OK(map_one(&out, "a + 1", &row));
  REQUIRE_OK(ptxvm_buffer_read(out.buffer, 0, values, sizeof values, PTXVM_NO_STREAM));
  size_t same = 0;
  while (same < COUNT && values[same] == (double)(same % COLUMNS + 1)) same++;
  cr_assert_eq(same, COUNT);
}

Test(map, refuses_bad_arrays_by_name) {
  ptxvm_array six = vector_of(NULL, PTXVM_DTYPE_F32, 6);
  ptxvm_array four = vector_of(NULL, PTXVM_DTYPE_F32, 4);
  ptxvm_array beyond = {four.buffer, 0, PTXVM_DTYPE_F32, 1, {6}, {0}};
  ptxvm_array before = {four.buffer, 0, PTXVM_DTYPE_F32, 1, {4}, {-1}};
  ptxvm_array shifted = {six.buffer, 4, PTXVM_DTYPE_F32, 1, {4}, {0}};
  ptxvm_array front = {six.buffer, 0, PTXVM_DTYPE_F32, 1, {4}, {0}};
  ptxvm_array folded = {six.buffer, 0, PTXVM_DTYPE_F32, 2, {2, 4}, {1, 1}};
  ptxvm_array single = {six.buffer, 0, PTXVM_DTYPE_F32, 0, {0}, {0}};
  REQUIRE_ERROR(map_one(&six, "a", &four), PTXVM_ERROR_INVALID_ARGUMENT, "'a' has shape (4,)");
  REQUIRE_ERROR(map_one(&single, "a", &four), PTXVM_ERROR_INVALID_ARGUMENT, "broadcast it to (4,)");
  REQUIRE_ERROR(map_one(&six, "a", &beyond), PTXVM_ERROR_OUT_OF_BOUNDS,
                "0 to 24 of a buffer of 16");
  REQUIRE_ERROR(map_one(&front, "a", &before), PTXVM_ERROR_OUT_OF_BOUNDS, "bytes -12 to 4");
  REQUIRE_ERROR(map_one(&front, "a", &shifted), PTXVM_ERROR_INVALID_ARGUMENT, "'a' overlaps");
  REQUIRE_ERROR(map_one(&folded, "a", &four), PTXVM_ERROR_INVALID_ARGUMENT, "elements overlap");
  REQUIRE_OK(ptxvm_buffer_release(four.buffer));
  REQUIRE_ERROR(map_one(&front, "a", &four), PTXVM_ERROR_INVALID_HANDLE, "input 'a'");
}

Test(map, refuses_bad_expressions) {
  ptxvm_array a = vector_of((float[4]){0}, PTXVM_DTYPE_F32, 4);
  REQUIRE_ERROR(map_one(&a, " ", &a), PTXVM_ERROR_INVALID_ARGUMENT, "empty");
  REQUIRE_ERROR(map_one(&a, "a) + (a", &a), PTXVM_ERROR_COMPILE, "stray ')' at character 2");
  REQUIRE_ERROR(map_one(&a, "sinf(a", &a), PTXVM_ERROR_COMPILE, "closing ')'");
  REQUIRE_ERROR(map_one(&a, "a + ", &a), PTXVM_ERROR_COMPILE, "a value should follow");
  REQUIRE_ERROR(map_one(&a, "a + missing", &a), PTXVM_ERROR_COMPILE, "\"missing\" is undefined");
  REQUIRE_OK(map_one(&a, "a + ';' /* :) */ // {", &a));
}

Test(map, counts_past_32_bits) {
  const ptxvm_context_info *info;
  REQUIRE_OK(ptxvm_context_get_info(context, &info));
  if (info->device->is_vm || info->device->memory_bytes < UINT64_C(8) << 30)
    cr_skip_test("needs a GPU with 8 GiB");
  enum { ROWS = 17000000, COLUMNS = 255 };
  uint8_t row[COLUMNS];
  for (int i = 0; i < COLUMNS; i++) row[i] = (uint8_t)i;
  ptxvm_array in = vector_of(row, PTXVM_DTYPE_U8, COLUMNS);
  ptxvm_array flat = vector_of(NULL, PTXVM_DTYPE_U8, (uint64_t)ROWS * COLUMNS);
  ptxvm_array out = ptxvm_matrix(flat.buffer, PTXVM_DTYPE_U8, ROWS, COLUMNS, 0);
  REQUIRE_OK(map_one(&out, "a", &in));
  REQUIRE_OK(map_one(&flat, "a + 1", &flat));
  for (uint64_t at = ROWS; at > 0; at -= ROWS / 1000) {
    REQUIRE_OK(ptxvm_buffer_read(out.buffer, (at - 1) * COLUMNS, row, COLUMNS, PTXVM_NO_STREAM));
    for (int i = 0; i < COLUMNS; i++) cr_assert_eq(row[i], i + 1);
  }
}
