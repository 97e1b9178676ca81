// The runtime layer, alone and mixed with the driver layer.
#include <pthread.h>
#include <ptxvm/runtime.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/runtime/driver/fixture.h"

TestSuite(runtime, .fini = close_context);

static const char source[] =
    "__device__ int total;\n"
    "__global__ void add(int *x, int n) { x[threadIdx.x] += n, atomicAdd(&total, 1); }\n"
    "__global__ void report(int *x) { *x = total; }\n"
    "template <int N> __global__ void set(int *x) { *x = N; }\n";

static int *new_pointer(size_t count) {
  void *pointer = NULL;
  REQUIRE_OK(ptxvm_runtime_malloc(&pointer, count * sizeof(int)));
  REQUIRE_OK(ptxvm_runtime_memset(pointer, 0, count * sizeof(int)));
  return pointer;
}

static int value_at(const int *pointer) {
  int value = -1;
  REQUIRE_OK(ptxvm_runtime_memcpy(&value, pointer, sizeof value));
  return value;
}

static ptxvm_status launch_on(const char *text, const char *name, int *pointer) {
  return ptxvm_runtime_launch(text, name, SHAPE(1, 1), PTXVM_ARGS(ptxvm_arg_pointer(pointer)));
}

Test(runtime, a_whole_job_needs_no_set_up) {
  int data[] = {1, 2, 3, 4};
  int *x = new_pointer(8);
  REQUIRE_OK(ptxvm_runtime_memcpy(x, data, sizeof data));
  REQUIRE_OK(ptxvm_runtime_memcpy(x + 4, x, sizeof data));
  for (int i = 0; i < 2; i++)
    REQUIRE_OK(ptxvm_runtime_launch(source, "add", SHAPE(1, 3),
                                    PTXVM_ARGS(ptxvm_arg_pointer(x + 5), ptxvm_arg_i32(10))));
  REQUIRE_OK(ptxvm_runtime_memcpy(data, x + 4, sizeof data));
  cr_assert(data[0] == 1 && data[1] == 22 && data[3] == 24);
  REQUIRE_OK(launch_on(source, "report", x));
  cr_assert_eq(value_at(x), 6);
  REQUIRE_OK(launch_on(source, "set<7>", x));
  cr_assert_eq(value_at(x), 7);
  REQUIRE_ERROR(launch_on(source, "repot", x), PTXVM_ERROR_NOT_FOUND, "report(int*)");
  REQUIRE_OK(ptxvm_runtime_memcpy(data, data + 1, sizeof(int)));
  cr_assert_eq(data[0], 22);
  REQUIRE_OK(ptxvm_runtime_free(x));
}

Test(runtime, a_source_is_known_by_its_text) {
  int *x = new_pointer(1);
  char text[64];
  for (int i = 0; i < 4; i++) {
    (void)snprintf(text, sizeof text, "__global__ void k(int *x) { *x = %d; }", i % 2);
    REQUIRE_OK(launch_on(text, "k", x));
    cr_assert_eq(value_at(x), i % 2);
  }
}

Test(runtime, wrong_pointers_are_errors) {
  int *x = new_pointer(2);
  int host[3] = {0};
  void *none = host;
  const ptxvm_status invalid = PTXVM_ERROR_INVALID_ARGUMENT;
  REQUIRE_ERROR(ptxvm_runtime_memcpy(x + 1, host, 8), PTXVM_ERROR_OUT_OF_BOUNDS, "has 8 bytes");
  REQUIRE_ERROR(ptxvm_runtime_memset(x, 0, 9), PTXVM_ERROR_OUT_OF_BOUNDS, "9 bytes");
  REQUIRE_ERROR(ptxvm_runtime_memset(host, 0, 4), invalid, "not memory that a device can reach");
  REQUIRE_ERROR(ptxvm_runtime_memcpy(x, NULL, 4), invalid, "the source is NULL");
  REQUIRE_ERROR(ptxvm_runtime_memcpy(x, (void *)64, 4), invalid, "neither host memory");
  REQUIRE_ERROR(ptxvm_runtime_free(x + 1), invalid, "4 bytes into");
  REQUIRE_ERROR(ptxvm_runtime_free(host), invalid, "did not come from");
  REQUIRE_OK(ptxvm_runtime_free(x));
  REQUIRE_ERROR(ptxvm_runtime_free(x), invalid, "freed already");
  REQUIRE_OK(ptxvm_runtime_malloc(&none, 0));
  cr_assert_null(none);
  REQUIRE_OK(ptxvm_runtime_free(none));
}

Test(runtime, it_mixes_with_the_driver_layer) {
  REQUIRE_OK(ptxvm_runtime_get_context(&context));
  int *managed = NULL;
  ptxvm_buffer buffer;
  size_t offset = 0;
  REQUIRE_OK(ptxvm_runtime_malloc_kind((void **)&managed, 8, PTXVM_MEMORY_MANAGED));
  REQUIRE_OK(ptxvm_runtime_get_buffer(managed + 1, &buffer, &offset));
  managed[1] = 40;
  ptxvm_stream stream = new_stream();
  REQUIRE_OK(
      ptxvm_runtime_launch(source, "add", SHAPE(1, 1, .stream = stream),
                           PTXVM_ARGS(ptxvm_arg_buffer_at(buffer, offset), ptxvm_arg_i32(2))));
  REQUIRE_OK(ptxvm_runtime_synchronize());
  cr_assert_eq(managed[1], 42);
  ptxvm_buffer explicit = new_ints(1, PTXVM_MEMORY_DEVICE);
  REQUIRE_OK(ptxvm_runtime_memcpy((void *)(uintptr_t)info_of(explicit)->address, managed + 1, 4));
  cr_assert_eq(read_int(explicit, 0), 42);
}

Test(runtime, a_reset_or_shutdown_starts_afresh) {
  for (int round = 0; round < 3; round++) {
    int *x = new_pointer(1);
    REQUIRE_OK(launch_on(source, "report", x));
    cr_assert_eq(value_at(x), 0);
    REQUIRE_OK(ptxvm_runtime_launch(source, "add", SHAPE(1, 1),
                                    PTXVM_ARGS(ptxvm_arg_pointer(x), ptxvm_arg_i32(1))));
    if (round == 0) REQUIRE_OK(ptxvm_runtime_reset());
    if (round != 0) ptxvm_shutdown();
    REQUIRE_ERROR(ptxvm_runtime_free(x), PTXVM_ERROR_INVALID_ARGUMENT, "freed already");
  }
}

static const ptxvm_device_info *current_device(void) {
  ptxvm_context current;
  const ptxvm_context_info *info = NULL;
  REQUIRE_OK(ptxvm_runtime_get_context(&current));
  REQUIRE_OK(ptxvm_context_get_info(current, &info));
  return info->device;
}

static void *set_on_second_machine(void *result) {
  REQUIRE_OK(ptxvm_runtime_set_device("vm:1"));
  REQUIRE_ERROR(ptxvm_runtime_set_device("vm:2"), PTXVM_ERROR_UNAVAILABLE, "vm:2");
  cr_assert_str_eq(current_device()->id, "vm:1");
  *(int **)result = new_pointer(1);
  REQUIRE_OK(launch_on(source, "set<9>", *(int **)result));
  return NULL;
}

Test(runtime, each_thread_has_its_device) {
  setenv("PTXVM_VM_DEVICES", "2", 1);
  int *here = new_pointer(1);
  int *there = NULL;
  pthread_t thread;
  cr_assert_eq(pthread_create(&thread, NULL, set_on_second_machine, (void *)&there), 0);
  pthread_join(thread, NULL);
  cr_assert_str_neq(current_device()->id, "vm:1");
  REQUIRE_OK(ptxvm_runtime_memcpy(here, there, sizeof(int)));
  cr_assert_eq(value_at(here), 9);
  REQUIRE_OK(ptxvm_runtime_free(there));
}
