// ptxvm_map against a loop on the host, over seeded random layouts, and its refusals.
#include <criterion/criterion.h>
#include <criterion/parameterized.h>
#include <ptxvm/kernels.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/macros.h"
#include "tests/support/support.h"

enum { GUARD = 0xA5, SHARES = 12 };

static ptxvm_context context;

static void open_context(void) { REQUIRE_OK(ptxvm_context_create(NULL, &context)); }

TestSuite(map, .init = open_context, .fini = ptxvm_shutdown);

typedef struct host_array {
  ptxvm_array array;
  unsigned char *bytes;
  size_t size;
} host_array;

static uint64_t count_of(const ptxvm_array *array) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < array->rank; axis++) count *= array->shape[axis];
  return count;
}

// The element of `host` that broadcasts to element number `index` of `whole`.
static unsigned char *element(const host_array *host, const ptxvm_array *whole, uint64_t index) {
  int64_t place = 0;
  for (uint32_t axis = whole->rank; axis-- > 0; index /= whole->shape[axis])
    place +=
        (int64_t)(index % whole->shape[axis] % host->array.shape[axis]) * host->array.strides[axis];
  return host->bytes + host->array.offset + place * (int64_t)ptxvm_dtype_size(host->array.dtype);
}

static bool one_in(uint64_t *seed, uint64_t n) { return random_next(seed) % n == 0; }

// Dense, or else rotated, padded, stepped, reversed or misaligned.
static void lay_out(host_array *host, uint64_t *seed) {
  ptxvm_array *array = &host->array;
  size_t size = ptxvm_dtype_size(array->dtype);
  uint32_t first = one_in(seed, 2) ? (uint32_t)random_between(seed, 0, array->rank - 1) : 0;
  uint64_t stride = one_in(seed, 10) ? 2 : 1;
  array->offset = one_in(seed, 3) ? random_between(seed, 1, 20) * (one_in(seed, 5) ? 1 : size) : 0;
  host->size = array->offset;
  for (uint32_t i = array->rank; i-- > 0;) {
    uint32_t axis = (i + first) % array->rank;
    bool reversed = one_in(seed, 12);
    array->strides[axis] = reversed ? -(int64_t)stride : (int64_t)stride;
    if (reversed) array->offset += (array->shape[axis] - 1) * stride * size;
    stride = stride * array->shape[axis] + (i && one_in(seed, 5) ? 3 : 0);
  }
  host->size += stride * size;
}

static host_array make_array(ptxvm_array shape, bool is_input, uint64_t *seed) {
  host_array host = {.array = shape};
  host.array.dtype = (ptxvm_dtype)random_between(seed, PTXVM_DTYPE_BOOL, PTXVM_DTYPE_F64);
  for (uint32_t axis = 0; is_input && axis < shape.rank; axis++)
    if (one_in(seed, 5)) host.array.shape[axis] = 1;
  lay_out(&host, seed);
  host.bytes = memset(malloc(host.size), GUARD, host.size);
  for (uint64_t i = 0; is_input && i < count_of(&host.array); i++)
    dtype_store(host.array.dtype, element(&host, &host.array, i),
                (double)random_between(seed, 0, 40));
  REQUIRE_OK(ptxvm_buffer_create(context, host.size, &(ptxvm_buffer_options){.data = host.bytes},
                                 &host.array.buffer));
  return host;
}

static void free_array(const host_array *host) {
  REQUIRE_OK(ptxvm_buffer_release(host->array.buffer));
  free(host->bytes);
}

static ptxvm_array random_shape(uint64_t *seed) {
  static const uint64_t extents[] = {1, 2, 3, 5, 16, 33, 64, 128, 131, 256, 601};
  ptxvm_array shape = {.rank = (uint32_t)random_between(seed, 1, 4)};
  do {
    for (uint32_t axis = 0; axis < shape.rank; axis++)
      shape.shape[axis] =
          extents[random_next(seed) % COUNT_OF(extents)] * (shape.rank == 1 ? 41 : 1);
  } while (count_of(&shape) > 100000);
  return shape;
}

static void check_random_map(uint64_t number) {
  uint64_t seed = number;
  ptxvm_array shape = random_shape(&seed);
  host_array out = make_array(shape, false, &seed);
  host_array a = make_array(shape, true, &seed);
  host_array b = make_array(shape, true, &seed);
  const int16_t c = 7;
  const ptxvm_map_input inputs[] = {{.name = "a", .array = &a.array},
                                    {.name = "c", .scalar = &c, .dtype = PTXVM_DTYPE_I16},
                                    {.name = "b", .array = &b.array}};
  REQUIRE_OK(ptxvm_map(&out.array, "a > c ? a + 2 * b : 0", inputs, 3, PTXVM_NO_STREAM));

  for (uint64_t i = 0; i < count_of(&shape); i++) {
    double x = dtype_load(a.array.dtype, element(&a, &shape, i));
    double y = dtype_load(b.array.dtype, element(&b, &shape, i));
    dtype_store(out.array.dtype, element(&out, &shape, i), x > c ? x + 2 * y : 0);
  }
  unsigned char *got = malloc(out.size);
  REQUIRE_OK(ptxvm_buffer_read(out.array.buffer, 0, got, out.size, PTXVM_NO_STREAM));
  cr_assert(memcmp(got, out.bytes, out.size) == 0, "case %lu differs", number);
  free(got);
  free_array(&out);
  free_array(&a);
  free_array(&b);
}

// Each case compiles a kernel, so they are shared out among tests that run side by side.
ParameterizedTestParameters(map, random_layouts_match_the_host) {
  static uint64_t shares[SHARES];
  for (uint64_t i = 0; i < SHARES; i++) shares[i] = i;
  return cr_make_param_array(uint64_t, shares, SHARES);
}

ParameterizedTest(const uint64_t *share, map, random_layouts_match_the_host) {
  const char *chosen = getenv("PTXVM_TEST_CASES");
  uint64_t cases = chosen ? strtoul(chosen, NULL, 10) : 60;
  for (uint64_t number = *share; number < cases; number += SHARES) check_random_map(number);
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
