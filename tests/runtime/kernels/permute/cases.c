// Makes and checks the tests' permutes.
#include "tests/runtime/kernels/permute/cases.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/macros.h"
#include "tests/support/support.h"

enum { GUARD_BYTES = 64, GUARD_VALUE = 0xA5, DESCRIPTION_BYTES = 1024 };

static uint64_t element_count(const ptxvm_array *array) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < array->rank; axis++) count *= array->shape[axis];
  return count;
}

static bool one_in(uint64_t *seed, uint64_t chances) { return random_next(seed) % chances == 0; }

// Sets the strides and the offset, and returns the bytes that the buffer needs.
static size_t lay_out(ptxvm_array *array, uint64_t *seed, case_layout layout, bool may_repeat) {
  const size_t element = ptxvm_dtype_size(array->dtype);
  if (layout == LAYOUT_PADDED) array->offset = element * random_between(seed, 0, 5);
  if (layout == LAYOUT_ANY)
    array->offset = random_between(seed, 0, 1) * random_between(seed, 1, 20);
  uint64_t span = 1; // in elements, of the axes so far
  for (uint32_t axis = array->rank; axis-- > 0;) {
    const bool inner = axis + 1 == array->rank;
    uint64_t stride = span;
    if (layout != LAYOUT_DENSE && !inner && one_in(seed, 3)) stride = round_up(span + 1, 16);
    if (layout == LAYOUT_ANY && one_in(seed, 6)) stride += random_between(seed, 1, 2);
    if (layout == LAYOUT_ANY && may_repeat && !inner && one_in(seed, 8)) stride = 0;
    span += (array->shape[axis] - 1) * stride;
    array->strides[axis] = (int64_t)stride;
  }
  const size_t bytes = array->offset + span * element;
  for (uint32_t axis = 0; layout == LAYOUT_ANY && axis < array->rank; axis++) {
    if (!one_in(seed, 5)) continue;
    array->offset += (array->shape[axis] - 1) * (size_t)array->strides[axis] * element;
    array->strides[axis] = -array->strides[axis];
  }
  return bytes;
}

permute_case dense_case(ptxvm_dtype dtype, uint32_t rank, const uint64_t *shape, const int *axes) {
  permute_case test = {.in = {.dtype = dtype, .rank = rank}, .out = {.dtype = dtype, .rank = rank}};
  for (uint32_t axis = 0; axis < rank; axis++) {
    test.axes[axis] = axes[axis];
    test.in.shape[axis] = shape[axis];
    test.out.shape[axis] = shape[axes[axis]];
  }
  test.in_bytes = lay_out(&test.in, NULL, LAYOUT_DENSE, false);
  test.out_bytes = lay_out(&test.out, NULL, LAYOUT_DENSE, false);
  return test;
}

permute_case random_case(uint64_t *seed, uint64_t bytes, case_layout layout) {
  static const ptxvm_dtype dtypes[] = {PTXVM_DTYPE_U8,  PTXVM_DTYPE_U8,  PTXVM_DTYPE_F16,
                                       PTXVM_DTYPE_F32, PTXVM_DTYPE_C64, PTXVM_DTYPE_C128};
  ptxvm_array in = {.dtype = dtypes[random_next(seed) % COUNT_OF(dtypes)],
                    .rank = (uint32_t)random_between(seed, 1, one_in(seed, 2) ? 4 : 8)};
  int axes[PTXVM_MAX_AXES] = {0};
  for (uint32_t axis = 0; axis < in.rank; axis++) {
    const uint64_t other = random_between(seed, 0, axis);
    axes[axis] = axes[other];
    axes[other] = (int)axis;
    in.shape[axis] = 1;
  }
  const bool powers_of_two = one_in(seed, 5);
  while (element_count(&in) * ptxvm_dtype_size(in.dtype) < bytes) {
    uint64_t *extent = &in.shape[random_between(seed, 0, in.rank - 1)];
    *extent += powers_of_two ? *extent : random_between(seed, 1, *extent);
  }
  permute_case test = dense_case(in.dtype, in.rank, in.shape, axes);
  test.in_bytes = lay_out(&test.in, seed, layout, true);
  test.out_bytes = lay_out(&test.out, seed, layout, false);
  return test;
}

static void permute_on_cpu(const permute_case *test, unsigned char *out, const unsigned char *in) {
  const int64_t element = (int64_t)ptxvm_dtype_size(test->in.dtype);
  uint64_t index[PTXVM_MAX_AXES] = {0};
  int64_t from = 0, to = 0;
  for (uint64_t left = element_count(&test->out); left > 0; left--) {
    memcpy(out + test->out.offset + to * element, in + test->in.offset + from * element,
           (size_t)element);
    for (uint32_t axis = test->out.rank; axis-- > 0;) {
      const int64_t step = index[axis] + 1 < test->out.shape[axis] ? 1 : -(int64_t)index[axis];
      index[axis] += (uint64_t)step;
      from += step * test->in.strides[test->axes[axis]];
      to += step * test->out.strides[axis];
      if (step == 1) break;
    }
  }
}

static const char *describe(const permute_case *test, char text[DESCRIPTION_BYTES]) {
  int length = sprintf(text, "%s, offsets %zu to %zu, (extent, stride in, stride out):",
                       ptxvm_dtype_name(test->in.dtype), test->in.offset, test->out.offset);
  for (uint32_t axis = 0; axis < test->out.rank; axis++)
    length +=
        sprintf(text + length, " (%" PRIu64 ", %" PRId64 ", %" PRId64 ")", test->out.shape[axis],
                test->in.strides[test->axes[axis]], test->out.strides[axis]);
  return text;
}

static unsigned char *filled_block(size_t bytes) {
  unsigned char *block = malloc(bytes);
  if (!block) abort();
  return memset(block, GUARD_VALUE, bytes);
}

void check_case(ptxvm_context context, const permute_case *test, int calls) {
  const size_t out_bytes = test->out_bytes + GUARD_BYTES;
  unsigned char *source = filled_block(test->in_bytes);
  unsigned char *wanted = filled_block(out_bytes), *got = filled_block(out_bytes);
  uint64_t seed = test->in_bytes;
  for (size_t i = 0; i < test->in_bytes; i++) source[i] = (unsigned char)random_next(&seed);
  permute_on_cpu(test, wanted, source);

  ptxvm_array in = test->in, out = test->out;
  const ptxvm_buffer_options contents = {.data = source};
  REQUIRE_OK(ptxvm_buffer_create(context, test->in_bytes, &contents, &in.buffer));
  REQUIRE_OK(ptxvm_buffer_create(context, out_bytes, NULL, &out.buffer));
  char text[DESCRIPTION_BYTES];
  for (int call = 1; call <= calls; call++) {
    const unsigned char guard = GUARD_VALUE;
    REQUIRE_OK(ptxvm_buffer_fill(out.buffer, 0, out_bytes, &guard, 1, PTXVM_NO_STREAM));
    ptxvm_status status = ptxvm_permute(&out, &in, test->axes, PTXVM_NO_STREAM);
    if (status == PTXVM_OK)
      status = ptxvm_buffer_read(out.buffer, 0, got, out_bytes, PTXVM_NO_STREAM);
    cr_assert_eq(status, PTXVM_OK, "%s: %s", describe(test, text), ptxvm_last_error()->message);
    size_t same = 0;
    while (same < out_bytes && got[same] == wanted[same]) same++;
    cr_assert_eq(same, out_bytes, "%s: call %d is wrong at byte %zu", describe(test, text), call,
                 same);
  }
  REQUIRE_OK(ptxvm_buffer_release(in.buffer));
  REQUIRE_OK(ptxvm_buffer_release(out.buffer));
  free(source);
  free(wanted);
  free(got);
}
