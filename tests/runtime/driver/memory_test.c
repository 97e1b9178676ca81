// Buffers, views, copies and fills.
#include <stdlib.h>

#include "tests/runtime/driver/fixture.h"

TestSuite(memory, .init = open_context, .fini = close_context);

static unsigned char *random_bytes(size_t size, uint64_t seed) {
  unsigned char *bytes = malloc(size + 8);
  for (size_t i = 0; i < size; i += 8) memcpy(bytes + i, &(uint64_t){random_next(&seed)}, 8);
  return bytes;
}

static void require_contents(ptxvm_buffer buffer, const void *expected, size_t size) {
  void *actual = malloc(size);
  REQUIRE_OK(ptxvm_buffer_read(buffer, 0, actual, size, PTXVM_NO_STREAM));
  cr_assert(memcmp(actual, expected, size) == 0);
  free(actual);
}

Test(memory, every_kind_is_reachable_from_kernels_and_copies) {
  ptxvm_function add = basic_kernel("add");
  for (ptxvm_memory_kind kind = 0; kind <= PTXVM_MEMORY_POOLED; kind++) {
    int data[] = {1, 2, 3};
    ptxvm_buffer values;
    REQUIRE_OK(ptxvm_buffer_create(context, sizeof data,
                                   &(ptxvm_buffer_options){.kind = kind, .data = data}, &values));
    REQUIRE_OK(launch_add(add, values, 10, 3, PTXVM_NO_STREAM));
    require_contents(values, (int[]){11, 12, 13}, sizeof data);
    const ptxvm_buffer_info *info = info_of(values);
    cr_assert(info->kind == kind && info->size == sizeof data);
    cr_assert_eq(info->host != NULL, kind == PTXVM_MEMORY_PINNED || kind == PTXVM_MEMORY_MANAGED);
    if (info->host) cr_assert_eq(((int *)info->host)[2], 13);
    ptxvm_buffer_info range;
    REQUIRE_OK(ptxvm_buffer_get_range(values, &range.context, &range.address, &range.size));
    cr_assert(range.context.bits == context.bits && range.address == info->address);
    cr_assert_eq(range.size, sizeof data);
    ptxvm_buffer adopted;
    REQUIRE_OK(ptxvm_buffer_adopt(context, info->address + 4, 8, &adopted));
    cr_assert_eq(info_of(adopted)->host, info->host ? (char *)info->host + 4 : NULL);
    cr_assert_eq(read_int(adopted, 1), 13);
    REQUIRE_OK(ptxvm_buffer_release(values));
  }
}

Test(memory, sizes_and_ranges_are_checked) {
  ptxvm_buffer values = new_ints(4, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer empty = new_ints(0, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer other;
  int data[8] = {0};
  REQUIRE_OK(ptxvm_buffer_write(empty, 0, NULL, 0, PTXVM_NO_STREAM));
  REQUIRE_OK(ptxvm_buffer_copy(values, 16, empty, 0, 0, PTXVM_NO_STREAM));
  REQUIRE_ERROR(ptxvm_buffer_write(values, 4, data, 13, PTXVM_NO_STREAM), PTXVM_ERROR_OUT_OF_BOUNDS,
                "13 bytes at offset 4");
  REQUIRE_ERROR(ptxvm_buffer_read(values, SIZE_MAX, data, 2, PTXVM_NO_STREAM),
                PTXVM_ERROR_OUT_OF_BOUNDS, "has 16 bytes");
  REQUIRE_ERROR(ptxvm_buffer_copy(values, 0, empty, 0, 1, PTXVM_NO_STREAM),
                PTXVM_ERROR_OUT_OF_BOUNDS, "the source");
  REQUIRE_ERROR(ptxvm_buffer_copy(values, 0, values, 7, 8, PTXVM_NO_STREAM),
                PTXVM_ERROR_INVALID_ARGUMENT, "overlap");
  REQUIRE_ERROR(ptxvm_buffer_view(values, 8, 9, &other), PTXVM_ERROR_OUT_OF_BOUNDS, "9 bytes");
  REQUIRE_ERROR(ptxvm_buffer_fill(values, 2, 8, data, 4, PTXVM_NO_STREAM),
                PTXVM_ERROR_INVALID_ARGUMENT, "multiples");
  REQUIRE_ERROR(ptxvm_buffer_fill(values, 0, 6, data, 3, PTXVM_NO_STREAM),
                PTXVM_ERROR_INVALID_ARGUMENT, "not 3");
  REQUIRE_ERROR(ptxvm_buffer_create(context, (size_t)1 << 50, NULL, &other),
                PTXVM_ERROR_OUT_OF_MEMORY, "1125899906842624 bytes of device memory");
  cr_assert_eq(other.bits, 0);
  cr_assert_str_eq(ptxvm_last_error()->driver_call, "cuMemAlloc");
  cr_assert_eq(ptxvm_last_error()->driver_result, CUDA_ERROR_OUT_OF_MEMORY);
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  REQUIRE_OK(ptxvm_context_get_memory(context, &free_bytes, &total_bytes));
  cr_assert(free_bytes > 0 && free_bytes <= total_bytes);
}

Test(memory, a_view_outlives_its_buffer) {
  ptxvm_buffer whole = new_ints(8, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer half;
  ptxvm_buffer quarter;
  REQUIRE_OK(ptxvm_buffer_view(whole, 16, 16, &half));
  REQUIRE_OK(ptxvm_buffer_view(half, 8, 8, &quarter));
  REQUIRE_OK(launch_add(basic_kernel("add"), quarter, 9, 2, PTXVM_NO_STREAM));
  require_contents(whole, (int[]){0, 0, 0, 0, 0, 0, 9, 9}, 32);
  REQUIRE_OK(ptxvm_buffer_release(whole));
  REQUIRE_OK(ptxvm_buffer_release(half));
  new_ints(8, PTXVM_MEMORY_DEVICE);
  cr_assert_eq(read_int(quarter, 1), 9);
}

// Mirrors one random operation in host memory.
static void random_step(ptxvm_buffer *buffers, unsigned char **mirrors, size_t size,
                        ptxvm_stream stream, uint64_t *seed) {
  size_t to = random_between(seed, 0, 3);
  size_t from = (to + random_between(seed, 1, 3)) % 4;
  size_t unit = (size_t)1 << random_between(seed, 0, 2);
  size_t length = random_between(seed, 0, size / 2) / unit * unit;
  size_t to_offset = random_between(seed, 0, size / 2) / unit * unit;
  size_t from_offset = random_between(seed, 0, size / 2);
  uint64_t pattern = random_next(seed);
  if (pattern % 2) {
    REQUIRE_OK(ptxvm_buffer_fill(buffers[to], to_offset, length, &pattern, unit, stream));
    for (size_t i = 0; i < length; i += unit) memcpy(mirrors[to] + to_offset + i, &pattern, unit);
  } else {
    REQUIRE_OK(
        ptxvm_buffer_copy(buffers[to], to_offset, buffers[from], from_offset, length, stream));
    memcpy(mirrors[to] + to_offset, mirrors[from] + from_offset, length);
  }
}

Test(memory, random_copies_and_fills_match_the_host) {
  enum { SIZE = 1000 };
  ptxvm_buffer buffers[4];
  unsigned char *mirrors[4];
  for (ptxvm_memory_kind kind = 0; kind < 4; kind++) {
    mirrors[kind] = random_bytes(SIZE, kind + 1);
    ptxvm_buffer_options options = {.kind = kind, .data = mirrors[kind]};
    REQUIRE_OK(ptxvm_buffer_create(context, SIZE, &options, &buffers[kind]));
  }
  uint64_t seed = 7;
  ptxvm_stream stream = new_stream();
  for (int i = 0; i < 300; i++)
    random_step(buffers, mirrors, SIZE, i < 150 ? PTXVM_NO_STREAM : stream, &seed);
  for (size_t i = 0; i < 4; i++) {
    require_contents(buffers[i], mirrors[i], SIZE);
    free(mirrors[i]);
  }
}

Test(memory, rows_are_copied_in_all_directions) {
  ptxvm_buffer wide = new_ints(5, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer narrow = new_ints(2, PTXVM_MEMORY_DEVICE);
  char text[] = ".........";
  ptxvm_copy_2d in = {
      .to = wide, .to_offset = 1, .to_pitch = 7, .from_host = "abcdef", .width = 2, .height = 3};
  REQUIRE_OK(ptxvm_buffer_copy_2d(&in, PTXVM_NO_STREAM));
  require_contents(wide, "\0ab\0\0\0\0\0cd\0\0\0\0\0ef\0\0", 20);
  ptxvm_copy_2d across = {
      .to = narrow, .from = wide, .from_offset = 1, .from_pitch = 7, .width = 2, .height = 3};
  REQUIRE_OK(ptxvm_buffer_copy_2d(&across, new_stream()));
  ptxvm_copy_2d out = {.to_host = text, .to_pitch = 3, .from = narrow, .width = 2, .height = 3};
  REQUIRE_OK(ptxvm_buffer_copy_2d(&out, PTXVM_NO_STREAM));
  cr_assert_str_eq(text, "ab.cd.ef.");

  out = (ptxvm_copy_2d){
      .to_host = text, .from = narrow, .from_pitch = (size_t)1 << 33, .width = 4, .height = 1};
  REQUIRE_OK(ptxvm_buffer_copy_2d(&out, PTXVM_NO_STREAM));
  cr_assert_str_eq(text, "abcdd.ef.");

  in.height = 4;
  REQUIRE_ERROR(ptxvm_buffer_copy_2d(&in, PTXVM_NO_STREAM), PTXVM_ERROR_OUT_OF_BOUNDS, "23 bytes");
  in.height = SIZE_MAX;
  REQUIRE_ERROR(ptxvm_buffer_copy_2d(&in, PTXVM_NO_STREAM), PTXVM_ERROR_OUT_OF_BOUNDS, "overflow");
  in.to_pitch = 1;
  REQUIRE_ERROR(ptxvm_buffer_copy_2d(&in, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_ARGUMENT, "pitch");
  across.to = wide;
  across.to_pitch = 7;
  across.to_offset = 2;
  REQUIRE_ERROR(ptxvm_buffer_copy_2d(&across, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_ARGUMENT,
                "overlap");
  across.to_offset = 3;
  REQUIRE_OK(ptxvm_buffer_copy_2d(&across, PTXVM_NO_STREAM));
  require_contents(wide, "\0abab\0\0\0cdcd\0\0\0efef", 20);
}

Test(memory, staged_copies_are_whole_and_in_stream_order) {
  const size_t size = ((size_t)17 << 20) + 13;
  setenv("PTXVM_COPY_THREADS", "3", 1);
  unsigned char *data = random_bytes(size + 3, 3);
  unsigned char *back = calloc(1, size + 8);
  ptxvm_buffer buffer;
  ptxvm_stream stream = new_stream();
  REQUIRE_OK(ptxvm_buffer_create(context, size + 4, NULL, &buffer));
  REQUIRE_OK(ptxvm_buffer_fill(buffer, 0, size + 4, "x", 1, stream));
  REQUIRE_OK(ptxvm_buffer_write(buffer, 4, data + 3, size, stream));
  REQUIRE_OK(ptxvm_buffer_fill(buffer, size, 4, "y", 1, stream));
  REQUIRE_OK(ptxvm_buffer_read(buffer, 3, back + 1, size + 1, PTXVM_NO_STREAM));
  cr_assert(memcmp(back, "\0x", 2) == 0 && memcmp(back + size - 2, "yyyy", 5) == 0);
  cr_assert(memcmp(back + 2, data + 3, size - 4) == 0);
  free(data);
  free(back);
}

Test(memory, pooled_memory_is_not_reused_under_another_streams_work) {
  ptxvm_stream home = new_stream();
  ptxvm_stream away = new_stream();
  ptxvm_function add = basic_kernel("add");
  ptxvm_buffer_options options = {.kind = PTXVM_MEMORY_POOLED, .stream = home, .zeroed = true};
  for (int round = 0; round < 10; round++) {
    ptxvm_buffer first;
    ptxvm_buffer second;
    REQUIRE_OK(ptxvm_buffer_create(context, 1 << 16, &options, &first));
    REQUIRE_OK(ptxvm_stream_synchronize(home));
    for (int i = 0; i < 20; i++) REQUIRE_OK(launch_add(add, first, 1, 1 << 14, away));
    REQUIRE_OK(ptxvm_buffer_release(first));
    REQUIRE_OK(ptxvm_buffer_create(context, 1 << 16, &options, &second));
    cr_assert_eq(read_int(second, 0), 0);
    REQUIRE_OK(ptxvm_buffer_release(second));
  }
}
