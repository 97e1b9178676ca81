// How ptxvm_permute and ptxvm_transpose treat their arguments, streams and threads.
#include <pthread.h>

#include "tests/runtime/kernels/permute/cases.h"
#include "tests/support/support.h"

static const int32_t matrix[6] = {1, 2, 3, 4, 5, 6}, transposed[6] = {1, 4, 2, 5, 3, 6};
static ptxvm_context context;
static ptxvm_array in, out;

static void make_matrices(void) {
  ptxvm_buffer from, to;
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(
      ptxvm_buffer_create(context, sizeof matrix, &(ptxvm_buffer_options){.data = matrix}, &from));
  REQUIRE_OK(
      ptxvm_buffer_create(context, sizeof matrix, &(ptxvm_buffer_options){.zeroed = true}, &to));
  in = ptxvm_matrix(from, PTXVM_DTYPE_I32, 2, 3, 0);
  out = ptxvm_matrix(to, PTXVM_DTYPE_I32, 3, 2, 0);
}

static void expect_output(const int32_t wanted[6]) {
  int32_t got[6];
  REQUIRE_OK(ptxvm_context_synchronize(context));
  REQUIRE_OK(ptxvm_buffer_read(out.buffer, 0, got, sizeof got, PTXVM_NO_STREAM));
  cr_assert_arr_eq(got, wanted, sizeof got);
}

TestSuite(permute_api, .init = make_matrices, .fini = ptxvm_shutdown);

Test(permute_api, zero_strides_mean_dense_and_negative_axes_count_from_the_end) {
  memset(in.strides, 0, sizeof in.strides);
  memset(out.strides, 0, sizeof out.strides);
  REQUIRE_OK(ptxvm_permute(&out, &in, (int[]){-1, 0}, PTXVM_NO_STREAM));
  expect_output(transposed);
}

Test(permute_api, an_empty_array_writes_nothing) {
  in.shape[0] = out.shape[1] = 0;
  REQUIRE_OK(ptxvm_transpose(&out, &in, PTXVM_NO_STREAM));
  expect_output((int32_t[6]){0});
}

Test(permute_api, wrong_axes_are_named) {
  const ptxvm_status invalid = PTXVM_ERROR_INVALID_ARGUMENT;
  const ptxvm_stream stream = PTXVM_NO_STREAM;
  REQUIRE_ERROR(ptxvm_permute(&out, &in, NULL, stream), invalid, "the axes are NULL");
  REQUIRE_ERROR(ptxvm_permute(&out, &in, (int[]){2, 0}, stream), invalid, "axis 2 is out of range");
  REQUIRE_ERROR(ptxvm_permute(&out, &in, (int[]){-3, 0}, stream), invalid, "axis -3 is out of");
  REQUIRE_ERROR(ptxvm_permute(&out, &in, (int[]){1, -1}, stream), invalid, "axis 1 is repeated");
  REQUIRE_ERROR(ptxvm_permute(&out, &in, (int[]){0, 1}, stream), invalid,
                "shape (3, 2), but the permuted input has shape (2, 3)");
}

Test(permute_api, wrong_arrays_are_named) {
  const ptxvm_status invalid = PTXVM_ERROR_INVALID_ARGUMENT;
  const ptxvm_stream stream = PTXVM_NO_STREAM;
  REQUIRE_ERROR(ptxvm_transpose(NULL, &in, stream), invalid, "the output is NULL");
  REQUIRE_ERROR(ptxvm_transpose(&out, NULL, stream), invalid, "the input is NULL");
  ptxvm_array wrong = ptxvm_matrix(out.buffer, PTXVM_DTYPE_F32, 3, 2, 0);
  REQUIRE_ERROR(ptxvm_transpose(&wrong, &in, stream), invalid, "is f32 but the input is i32");
  wrong = ptxvm_matrix(out.buffer, PTXVM_DTYPE_I32, 3, 2, 3);
  REQUIRE_ERROR(ptxvm_transpose(&wrong, &in, stream), PTXVM_ERROR_OUT_OF_BOUNDS, "the output");
  wrong = ptxvm_matrix(in.buffer, PTXVM_DTYPE_I32, 3, 2, 0);
  REQUIRE_ERROR(ptxvm_transpose(&wrong, &in, stream), invalid, "overlaps");
  REQUIRE_OK(ptxvm_buffer_release(in.buffer));
  REQUIRE_ERROR(ptxvm_transpose(&out, &in, stream), PTXVM_ERROR_INVALID_HANDLE, "the input");
}

Test(permute_api, a_first_call_can_be_captured) {
  ptxvm_stream stream;
  ptxvm_graph graph;
  REQUIRE_OK(ptxvm_stream_create(context, NULL, &stream));
  REQUIRE_OK(ptxvm_stream_begin_capture(stream));
  REQUIRE_OK(ptxvm_transpose(&out, &in, stream));
  REQUIRE_OK(ptxvm_stream_end_capture(stream, &graph));
  expect_output((int32_t[6]){0});
  REQUIRE_OK(ptxvm_graph_launch(graph, stream));
  expect_output(transposed);
}

static void *permute_on_a_thread(void *unused) {
  uint64_t seed = 5; // The same on every thread, so that they race for the same plans.
  for (int i = 0; i < 20; i++) {
    const permute_case test = random_case(&seed, 100, LAYOUT_ANY);
    check_case(context, &test, 2);
  }
  return unused;
}

Test(permute_api, threads_share_a_context) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    cr_assert_eq(pthread_create(&threads[i], NULL, permute_on_a_thread, NULL), 0);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}
