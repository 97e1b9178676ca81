// Fails each allocation and each driver call of a job in turn. Every failure must be reported, leak
// nothing, and leave the library usable.
#include <ptxvm/kernels.h>
#include <ptxvm/runtime.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/mem.h"
#include "tests/runtime/driver/fixture.h"

TestSuite(failure, .fini = close_context);

typedef struct job {
  ptxvm_module module, replacement;
  ptxvm_buffer values, pooled, view, global;
  ptxvm_stream stream;
  ptxvm_event event;
  ptxvm_graph graph;
} job;

static void do_nothing(void *unused) { (void)unused; }

static ptxvm_status set_up(job *made, ptxvm_function *add) {
  TRY(ptxvm_module_load(context, basic_ptx, strlen(basic_ptx), NULL, &made->module));
  TRY(ptxvm_module_get_function(made->module, "add", add));
  TRY(ptxvm_module_get_global(made->module, "counter", &made->global));
  TRY(ptxvm_module_load(context, basic_ptx, strlen(basic_ptx), NULL, &made->replacement));
  TRY(ptxvm_module_reload(made->module, made->replacement));
  TRY(ptxvm_stream_create(context, NULL, &made->stream));
  TRY(ptxvm_event_create(context, NULL, &made->event));
  ptxvm_buffer_options pinned = {.kind = PTXVM_MEMORY_PINNED, .data = (int[]){1, 2}};
  ptxvm_buffer_options pooled = {.kind = PTXVM_MEMORY_POOLED, .stream = made->stream};
  TRY(ptxvm_buffer_create(context, 8, &pinned, &made->values));
  TRY(ptxvm_buffer_create(context, 8, &pooled, &made->pooled));
  return ptxvm_buffer_view(made->pooled, 4, 4, &made->view);
}

static ptxvm_status compute(job *made) {
  ptxvm_function add;
  int result = 0;
  TRY(set_up(made, &add));
  TRY(ptxvm_buffer_copy(made->view, 0, made->global, 0, 4, made->stream));
  TRY(ptxvm_stream_begin_capture(made->stream));
  TRY(launch_add(add, made->view, 35, 1, made->stream));
  TRY(ptxvm_stream_add_callback(made->stream, do_nothing, NULL));
  TRY(ptxvm_stream_end_capture(made->stream, &made->graph));
  TRY(ptxvm_graph_launch(made->graph, made->stream));
  TRY(ptxvm_stream_add_callback(made->stream, do_nothing, NULL));
  TRY(ptxvm_event_record(made->event, made->stream));
  TRY(ptxvm_event_synchronize(made->event));
  TRY(ptxvm_buffer_read(made->view, 0, &result, 4, PTXVM_NO_STREAM));
  cr_assert_eq(result, 42);
  return PTXVM_OK;
}

static ptxvm_status driver_job(void *unused) {
  (void)unused;
  TRY(ptxvm_context_create(&(ptxvm_context_options){.primary = true}, &context));
  return compute(&(job){0});
}

static ptxvm_status runtime_job(void *unused) {
  (void)unused;
  void *pointer = NULL;
  int result = 0;
  TRY(ptxvm_runtime_malloc(&pointer, 4));
  TRY(ptxvm_runtime_launch("template <int N> __global__ void k(int *x) { *x = N; }", "k<42>",
                           SHAPE(1, 1), PTXVM_ARGS(ptxvm_arg_pointer(pointer))));
  TRY(ptxvm_runtime_memcpy(&result, pointer, 4));
  cr_assert_eq(result, 42);
  return ptxvm_runtime_free(pointer);
}

// The library's main job: a transpose, and then a map of its result.
static ptxvm_status array_job(void *unused) {
  (void)unused;
  float data[] = {1, 2, 3, 4, 5, 6};
  ptxvm_buffer first;
  ptxvm_buffer second;
  TRY(ptxvm_context_create(&(ptxvm_context_options){.primary = true}, &context));
  TRY(ptxvm_buffer_create(context, sizeof data, &(ptxvm_buffer_options){.data = data}, &first));
  TRY(ptxvm_buffer_create(context, sizeof data, NULL, &second));
  ptxvm_array in = ptxvm_matrix(first, PTXVM_DTYPE_F32, 2, 3, 0);
  ptxvm_array out = ptxvm_matrix(second, PTXVM_DTYPE_F32, 3, 2, 0);
  TRY(ptxvm_transpose(&out, &in, PTXVM_NO_STREAM));
  TRY(ptxvm_map(&out, "10 * a", &(ptxvm_map_input){.name = "a", .array = &out}, 1,
                PTXVM_NO_STREAM));
  TRY(ptxvm_buffer_read(second, 0, data, sizeof data, PTXVM_NO_STREAM));
  cr_assert(data[1] == 40 && data[4] == 30);
  return ptxvm_context_release(context);
}

// Holds a GPU's primary context open, which would otherwise take 0.25 s to make for each run.
static void keep_gpu_awake(void) {
  CUcontext raw = NULL;
  REQUIRE_OK(ptxvm_device_get_info(NULL, &device));
  if (device->is_vm) return;
  REQUIRE_OK(driver_open(DRIVER_GPU, &driver));
  cr_assert_eq(drv_cuDevicePrimaryCtxRetain(driver, &raw, device->ordinal), CUDA_SUCCESS);
}

Test(failure, of_each_allocation_in_the_driver_layer) {
  keep_gpu_awake();
  ptxvm_shutdown();
  cr_assert_gt(fail_each_allocation(driver_job, NULL), 30);
}

Test(failure, of_each_allocation_in_the_runtime_layer) {
  keep_gpu_awake();
  REQUIRE_OK(runtime_job(NULL)); // Fills the cache on disk.
  ptxvm_shutdown();
  cr_assert_gt(fail_each_allocation(runtime_job, NULL), 30);
}

Test(failure, of_each_allocation_in_the_main_job) {
  keep_gpu_awake();
  REQUIRE_OK(array_job(NULL));
  ptxvm_shutdown();
  cr_assert_gt(fail_each_allocation(array_job, NULL), 50);
}

// Zero handles, of what was never made, only give errors.
static void release_job(const job *made) {
  ptxvm_graph_release(made->graph);
  ptxvm_stream_release(made->stream);
  ptxvm_event_release(made->event);
  const ptxvm_buffer buffers[] = {made->values, made->pooled, made->view, made->global};
  for (size_t i = 0; i < COUNT_OF(buffers); i++) ptxvm_buffer_release(buffers[i]);
  ptxvm_module_release(made->module);
  ptxvm_module_release(made->replacement);
}

static void require_injected(ptxvm_status status) {
  REQUIRE_ERROR(status, status == PTXVM_ERROR_UNAVAILABLE ? status : PTXVM_ERROR_DRIVER,
                "CUDA_ERROR_UNKNOWN from cu");
  cr_assert_eq(ptxvm_last_error()->driver_result, CUDA_ERROR_UNKNOWN);
}

// One context lives through all the failures.
Test(failure, of_each_driver_call_in_a_context) {
  open_context();
  size_t blocks = 0;
  unsigned reported = 0;
  for (unsigned nth = 0, unspent = 0; !unspent; nth++) {
    job made = {0};
    driver_inject_failure(nth);
    ptxvm_status status = compute(&made);
    if (status != PTXVM_OK) require_injected(status);
    reported += status != PTXVM_OK;
    release_job(&made);
    unspent = driver_inject_failure(0);
    REQUIRE_OK(ptxvm_context_synchronize(context));
    if (nth == 0) blocks = mem_live_blocks();
    cr_assert_leq(mem_live_blocks(), blocks, "a leak after call %u failed", nth);
  }
  cr_assert_gt(reported, 80);
}

// Returns how many of the failures the job reported. The rest were in clean-up, or were retried.
static unsigned fail_each_driver_call(ptxvm_status (*run)(void *user), void *user) {
  unsigned reported = 0;
  keep_gpu_awake();
  for (unsigned nth = 1, unspent = 0; !unspent; nth++) {
    ptxvm_shutdown();
    cr_assert_eq(mem_live_blocks(), 0, "a leak after call %u failed", nth - 1);
    driver_inject_failure(nth);
    ptxvm_status status = run(user);
    unspent = driver_inject_failure(0);
    if (status != PTXVM_OK) require_injected(status);
    reported += status != PTXVM_OK;
    cr_assert(status == PTXVM_OK || !unspent);
  }
  return reported;
}

Test(failure, of_each_driver_call_in_the_main_job) {
  cr_assert_gt(fail_each_driver_call(array_job, NULL), 60);
}

enum { STAGED_BYTES = 8 << 20 };

static ptxvm_status staged_job(void *data) {
  ptxvm_buffer buffer;
  TRY(ptxvm_context_create(&(ptxvm_context_options){.primary = true}, &context));
  TRY(ptxvm_buffer_create(context, STAGED_BYTES, &(ptxvm_buffer_options){.data = data}, &buffer));
  return ptxvm_context_release(context);
}

Test(failure, of_each_driver_call_in_a_staged_copy) {
  char *data = calloc(1, STAGED_BYTES);
  setenv("PTXVM_COPY_THREADS", "2", 1);
  cr_assert_gt(fail_each_driver_call(staged_job, data), 50);
  free(data);
}
