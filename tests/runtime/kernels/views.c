// Makes and checks the tests' views.
#include "tests/runtime/kernels/views.h"

#include <stdlib.h>

#include "base/dtype.h"
#include "tests/support/support.h"

enum { GUARD = 0xA5 };

uint64_t scaled(uint64_t cases) {
  const char *scale = getenv("PTXVM_TEST_SCALE");
  return cases * (scale ? strtoul(scale, NULL, 10) : 1);
}

bool one_in(uint64_t *seed, uint64_t chances) { return random_next(seed) % chances == 0; }

uint64_t count_of(const ptxvm_array *array) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < array->rank; axis++) count *= array->shape[axis];
  return count;
}

ptxvm_array random_shape(uint64_t *seed, uint64_t least) {
  static const uint64_t extents[] = {1, 2, 3, 3, 4, 5, 16, 33, 64, 128, 131, 256, 601, 2050};
  ptxvm_array shape = {.rank = (uint32_t)random_between(seed, 1, 5)};
  do {
    for (uint32_t axis = 0; axis < shape.rank; axis++)
      shape.shape[axis] =
          extents[random_next(seed) % COUNT_OF(extents)] * (shape.rank == 1 ? 41 : 1);
  } while (count_of(&shape) < least || count_of(&shape) > 100000);
  return shape;
}

static unsigned char *element(const host_array *view, const ptxvm_array *whole, uint64_t index) {
  int64_t place = 0;
  for (uint32_t axis = whole->rank; axis-- > 0; index /= whole->shape[axis])
    place +=
        (int64_t)(index % whole->shape[axis] % view->array.shape[axis]) * view->array.strides[axis];
  return view->bytes + view->array.offset + place * (int64_t)ptxvm_dtype_size(view->array.dtype);
}

double view_load(const host_array *view, const ptxvm_array *whole, uint64_t index) {
  return dtype_load(view->array.dtype, element(view, whole, index));
}

void view_store(host_array *view, const ptxvm_array *whole, uint64_t index, double value) {
  dtype_store(view->array.dtype, element(view, whole, index), value);
}

static void lay_out(host_array *view, uint64_t *seed) {
  ptxvm_array *array = &view->array;
  size_t size = ptxvm_dtype_size(array->dtype);
  uint32_t first = one_in(seed, 2) ? (uint32_t)random_between(seed, 0, array->rank - 1) : 0;
  uint64_t stride = one_in(seed, 8) ? random_between(seed, 2, one_in(seed, 4) ? 40 : 4) : 1;
  array->offset = one_in(seed, 3) ? random_between(seed, 1, 20) * (one_in(seed, 5) ? 1 : size) : 0;
  view->size = array->offset;
  for (uint32_t i = array->rank; i-- > 0;) {
    uint32_t axis = (i + first) % array->rank;
    bool reversed = one_in(seed, 8);
    array->strides[axis] = reversed ? -(int64_t)stride : (int64_t)stride;
    if (reversed) array->offset += (array->shape[axis] - 1) * stride * size;
    stride = stride * array->shape[axis] + (i && one_in(seed, 5) ? random_between(seed, 1, 9) : 0);
  }
  view->size += stride * size;
}

host_array random_view(ptxvm_context context, const ptxvm_array *shape, ptxvm_dtype dtype,
                       bool is_input, uint64_t *seed) {
  host_array view = {.array = *shape};
  view.array.dtype = dtype;
  for (uint32_t axis = 0; is_input && axis < shape->rank; axis++)
    if (one_in(seed, 6)) view.array.shape[axis] = 1;
  lay_out(&view, seed);
  view.bytes = memset(malloc(view.size), GUARD, view.size);
  for (uint64_t i = 0; is_input && i < count_of(&view.array); i++)
    view_store(&view, &view.array, i, (double)random_between(seed, 0, 40));
  REQUIRE_OK(ptxvm_buffer_create(context, view.size, &(ptxvm_buffer_options){.data = view.bytes},
                                 &view.array.buffer));
  return view;
}

void view_check(const host_array *view, uint64_t case_number) {
  unsigned char *got = malloc(view->size);
  REQUIRE_OK(ptxvm_buffer_read(view->array.buffer, 0, got, view->size, PTXVM_NO_STREAM));
  size_t same = 0;
  while (same < view->size && got[same] == view->bytes[same]) same++;
  free(got);
  cr_assert_eq(same, view->size, "case %lu differs at byte %zu", case_number, same);
}

void view_free(const host_array *view) {
  REQUIRE_OK(ptxvm_buffer_release(view->array.buffer));
  free(view->bytes);
}
