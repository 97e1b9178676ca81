// ptxvm_reduce against a loop on the host, over seeded random layouts, and its promises and
// refusals.
#include <math.h>
#include <stdlib.h>

#include "base/macros.h"
#include "runtime/kernels/launches.h"
#include "tests/runtime/kernels/views.h"
#include "tests/support/support.h"

static ptxvm_context context;

static void open_context(void) { REQUIRE_OK(ptxvm_context_create(NULL, &context)); }

TestSuite(reduce, .init = open_context, .fini = ptxvm_shutdown);

typedef struct kind {
  ptxvm_reduction reduction;
  ptxvm_dtype out, a, b;
} kind;

static const kind kinds[] = {
    {PTXVM_REDUCE_SUM, PTXVM_DTYPE_I64, PTXVM_DTYPE_I8, PTXVM_DTYPE_I8},
    {PTXVM_REDUCE_ARGMAX, PTXVM_DTYPE_I64, PTXVM_DTYPE_F16, PTXVM_DTYPE_U8},
    {PTXVM_REDUCE_MIN, PTXVM_DTYPE_F16, PTXVM_DTYPE_F32, PTXVM_DTYPE_F64},
    {PTXVM_REDUCE_MEAN, PTXVM_DTYPE_F64, PTXVM_DTYPE_I32, PTXVM_DTYPE_I16},
};

typedef struct tally {
  double sum, least, most, place_of_most, count;
} tally;

static double result_of(ptxvm_reduction reduction, const tally *all) {
  return reduction == PTXVM_REDUCE_SUM    ? all->sum
         : reduction == PTXVM_REDUCE_MIN  ? all->least
         : reduction == PTXVM_REDUCE_MEAN ? all->sum / all->count
                                          : all->place_of_most;
}

// `out` has the reduced axes, with an extent of 1.
static void reduce_on_host(ptxvm_reduction reduction, const ptxvm_array *shape, host_array *out,
                           const host_array *a, const host_array *b) {
  tally *tallies = calloc(count_of(&out->array), sizeof *tallies);
  for (uint64_t i = 0; i < count_of(shape); i++) {
    uint64_t number = 0, stride = 1, rest = i;
    for (uint32_t axis = shape->rank; axis-- > 0; rest /= shape->shape[axis]) {
      number += rest % shape->shape[axis] % out->array.shape[axis] * stride;
      stride *= out->array.shape[axis];
    }
    tally *own = &tallies[number];
    const double value = view_load(a, shape, i) - view_load(b, shape, i);
    if (own->count == 0 || value < own->least) own->least = value;
    if (own->count == 0 || value > own->most) own->most = value, own->place_of_most = own->count;
    own->sum += value;
    own->count++;
  }
  for (uint64_t i = 0; i < count_of(&out->array); i++)
    view_store(out, &out->array, i, result_of(reduction, &tallies[i]));
  free(tallies);
}

static void check_random_reduction(uint64_t number, uint64_t least) {
  uint64_t seed = number;
  const kind *chosen = &kinds[number % COUNT_OF(kinds)];
  ptxvm_array shape = random_shape(&seed, least), kept = shape;
  host_array a = random_view(context, &shape, chosen->a, true, &seed);
  host_array b = random_view(context, &shape, chosen->b, true, &seed);
  int axes[PTXVM_MAX_AXES];
  size_t count = 0;
  for (uint32_t axis = 0; axis < shape.rank; axis++) {
    shape.shape[axis] = kept.shape[axis] = max_u64(a.array.shape[axis], b.array.shape[axis]);
    if (one_in(&seed, 2)) kept.shape[axes[count++] = (int)axis] = 1;
  }
  host_array out = random_view(context, &kept, chosen->out, false, &seed);
  const ptxvm_map_input inputs[] = {{.name = "a", .array = &a.array},
                                    {.name = "b", .array = &b.array}};
  REQUIRE_OK(ptxvm_reduce(&out.array, chosen->reduction, "a - b", inputs, 2, axes, count,
                          PTXVM_NO_STREAM));
  reduce_on_host(chosen->reduction, &shape, &out, &a, &b);
  view_check(&out, number);
  view_free(&out);
  view_free(&a);
  view_free(&b);
}

Test(reduce, general_kernels_match_the_host) {
  REQUIRE_OK(launch_set_mode(context, LAUNCH_STAYS_GENERAL));
  for (uint64_t number = 0; number < scaled(100); number++) check_random_reduction(number, 1);
}

Test(reduce, specialised_kernels_match_the_host) {
  REQUIRE_OK(launch_set_mode(context, LAUNCH_WAITS));
  for (uint64_t number = 0; number < scaled(8); number++)
    check_random_reduction(number, LAUNCH_SPECIALISED_BYTES);
}

static ptxvm_array floats(ptxvm_context owner, const float *data, uint64_t rows, uint64_t columns) {
  ptxvm_buffer buffer;
  REQUIRE_OK(ptxvm_buffer_create(owner, rows * columns * sizeof(float),
                                 &(ptxvm_buffer_options){.data = data}, &buffer));
  return ptxvm_matrix(buffer, PTXVM_DTYPE_F32, rows, columns, 0);
}

static ptxvm_status reduce_one(const ptxvm_array *out, ptxvm_reduction reduction,
                               const ptxvm_array *a, const int *axis, ptxvm_stream stream) {
  return ptxvm_reduce(out, reduction, "a * a - a", &(ptxvm_map_input){.name = "a", .array = a}, 1,
                      axis, 1, stream);
}

// The values' sizes differ so much that any other order of adding would show.
static void compare_kernels(uint64_t rows, uint64_t columns) {
  float *data = calloc(rows * columns, sizeof(float)), *sums = calloc(2 * columns, sizeof(float));
  uint64_t seed = 1;
  for (size_t i = 0; i < rows * columns; i++)
    data[i] = ldexpf((float)random_between(&seed, 1, 1 << 24), -(int)random_between(&seed, 14, 34));
  for (int general = 0; general < 2; general++) {
    ptxvm_context own;
    ptxvm_stream stream;
    ptxvm_graph graph;
    REQUIRE_OK(ptxvm_context_create(NULL, &own));
    REQUIRE_OK(ptxvm_stream_create(own, NULL, &stream));
    REQUIRE_OK(launch_set_mode(own, general ? LAUNCH_STAYS_GENERAL : LAUNCH_WAITS));
    const ptxvm_array a = floats(own, data, rows, columns), out = floats(own, NULL, 1, columns);
    if (general) REQUIRE_OK(ptxvm_stream_begin_capture(stream));
    REQUIRE_OK(reduce_one(&out, PTXVM_REDUCE_SUM, &a, (int[]){0}, stream));
    if (general) REQUIRE_OK(ptxvm_stream_end_capture(stream, &graph));
    if (general) REQUIRE_OK(ptxvm_graph_launch(graph, stream));
    REQUIRE_OK(ptxvm_buffer_read(out.buffer, 0, sums + general * columns, columns * sizeof(float),
                                 PTXVM_NO_STREAM));
  }
  cr_assert_arr_eq(sums, sums + columns, columns * sizeof(float));
  double wanted = 0;
  for (size_t i = 0; i < rows * columns; i += columns) wanted += data[i] * data[i] - data[i];
  cr_assert_float_eq(sums[0], wanted, 1e-6 * wanted);
  free(data);
  free(sums);
}

// In the second a specialised kernel streams the columns, and blocks join as clusters if they can.
Test(reduce, both_kernels_and_a_graph_give_the_same_bits) {
  compare_kernels(301, 77);
  compare_kernels(301, 2080);
}

Test(reduce, refuses_bad_axes_and_shapes) {
  const ptxvm_status invalid = PTXVM_ERROR_INVALID_ARGUMENT;
  const ptxvm_stream stream = PTXVM_NO_STREAM;
  const ptxvm_reduction sum = PTXVM_REDUCE_SUM;
  ptxvm_array a = floats(context, NULL, 2, 3), out = floats(context, NULL, 1, 3), result;
  const ptxvm_map_input input = {.name = "a", .array = &a};
  REQUIRE_ERROR(reduce_one(&out, sum, &a, (int[]){2}, stream), invalid, "axis 2 is out of range");
  REQUIRE_ERROR(reduce_one(&out, sum, &a, (int[]){-1}, stream), invalid, "result has shape (2,)");
  REQUIRE_ERROR(reduce_one(&out, (ptxvm_reduction)0, &a, NULL, stream), invalid, "not a reduction");
  REQUIRE_ERROR(reduce_one(NULL, sum, &a, NULL, stream), invalid, "the output is NULL");
  REQUIRE_ERROR(ptxvm_reduce_get_result(sum, "a", &input, 1, (int[]){1, -1}, 2, &result), invalid,
                "axis 1 is repeated");
  out.buffer = a.buffer;
  REQUIRE_ERROR(reduce_one(&out, sum, &a, (int[]){0}, stream), invalid, "overlaps the output");
  a.shape[0] = 0;
  REQUIRE_ERROR(reduce_one(&out, PTXVM_REDUCE_MAX, &a, (int[]){0}, stream), invalid, "is empty");
}
