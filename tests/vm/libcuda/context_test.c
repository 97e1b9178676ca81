// Starting the driver, devices, contexts, faults, and finding functions by name.
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/vm/libcuda/fixture.h"

TestSuite(start, .timeout = 60);
TestSuite(contexts, .init = open_device, .timeout = 60);

Test(start, calls_need_init_and_then_a_context) {
  int number;
  CUdeviceptr address;
  EXPECT(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGetCount(&number));
  OK(cuDriverGetVersion(&number));
  INVALID(cuInit(1));
  OK(cuInit(0));
  EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&address, 4));
  EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuStreamSynchronize(NULL));
  EXPECT(CUDA_ERROR_INVALID_DEVICE, cuDeviceGet(&number, 99));
  OK(cuMemFree(0));
}

Test(start, results_have_nvidias_names_and_words) {
  const char *text;
  OK(cuGetErrorName(CUDA_ERROR_INVALID_PTX, &text));
  cr_assert_str_eq(text, "CUDA_ERROR_INVALID_PTX");
  OK(cuGetErrorString(CUDA_ERROR_ILLEGAL_ADDRESS, &text));
  cr_assert_str_eq(text, "an illegal memory access was encountered");
  INVALID(cuGetErrorName((CUresult)12345, &text));
  cr_assert_null(text);
}

static void *by_name(const char *name, int version, cuuint64_t flags,
                     CUdriverProcAddressQueryResult wanted) {
  void *function;
  CUdriverProcAddressQueryResult status;
  OK(cuGetProcAddress(name, &function, version, flags, &status));
  cr_assert_eq(status, wanted, "%s at %d gave %d", name, version, status);
  return function;
}

Test(start, functions_are_found_by_name_version_and_default_stream) {
  const CUdriverProcAddressQueryResult found = CU_GET_PROC_ADDRESS_SUCCESS;
  cr_assert_eq(by_name("cuMemAlloc", 12000, 0, found), by_name("cuMemAlloc", 3020, 0, found));
  cr_assert_neq(by_name("cuCtxCreate", 11040, 0, found), by_name("cuCtxCreate", 13000, 0, found));
  cr_assert_neq(
      by_name("cuLaunchKernel", 12000, 0, found),
      by_name("cuLaunchKernel", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, found));
  cr_assert_null(by_name("cuMemAllocAsync", 11000, 0, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT));
  cr_assert_null(by_name("cuMemAlloc_v2", 12000, 0, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));
}

Test(start, a_device_is_found_by_its_bus_id) {
  char id[32];
  CUdevice device = -1;
  OK(cuInit(0));
  OK(cuDeviceGetPCIBusId(id, sizeof id, 0));
  OK(cuDeviceGetByPCIBusId(&device, id));
  cr_assert_eq(device, 0);
  INVALID(cuDeviceGetByPCIBusId(&device, "zz"));
}

static CUcontext current(void) {
  CUcontext found;
  OK(cuCtxGetCurrent(&found));
  return found;
}

Test(contexts, form_a_stack) {
  CUcontext other;
  CUcontext popped;
  OK(cuCtxCreate(&other, NULL, 0, 0));
  for (int i = 0; i < 1000; i++) OK(cuCtxPushCurrent(other));
  for (int i = 0; i < 1000; i++) OK(cuCtxPopCurrent(&popped));
  cr_assert_eq(current(), other);
  OK(cuCtxDestroy(other));
  cr_assert_eq(current(), context);
  OK(cuCtxSetCurrent(NULL));
  EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuCtxPopCurrent(&popped));
}

static void *destroy_elsewhere(void *other) {
  cr_expect_null(current());
  OK(cuCtxDestroy(other));
  return NULL;
}

Test(contexts, one_destroyed_by_another_thread_takes_its_memory_along) {
  CUcontext other;
  pthread_t thread;
  OK(cuCtxCreate(&other, NULL, 0, 0));
  CUdeviceptr address = new_buffer(4);
  cr_assert_eq(pthread_create(&thread, NULL, destroy_elsewhere, other), 0);
  pthread_join(thread, NULL);
  EXPECT(CUDA_ERROR_CONTEXT_IS_DESTROYED, cuCtxSynchronize());
  OK(cuCtxPopCurrent(NULL));
  INVALID(cuMemFree(address));
}

Test(contexts, the_primary_one_keeps_its_handle_across_a_reset) {
  CUcontext again;
  size_t stack_bytes;
  OK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096));
  EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuCtxDestroy(context));
  OK(cuDevicePrimaryCtxReset(0));
  EXPECT(CUDA_ERROR_CONTEXT_IS_DESTROYED, cuCtxSynchronize());
  OK(cuDevicePrimaryCtxRetain(&again, 0));
  cr_assert_eq(again, context);
  INVALID(cuMemFree(buffer));
  OK(cuCtxGetLimit(&stack_bytes, CU_LIMIT_STACK_SIZE));
  cr_assert_eq(stack_bytes, 1024);
  OK(cuDevicePrimaryCtxRelease(0));
  OK(cuDevicePrimaryCtxRelease(0));
  EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuDevicePrimaryCtxRelease(0));
}

Test(contexts, limits_are_rounded_or_refused) {
  size_t value;
  OK(cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, 20000001));
  OK(cuCtxGetLimit(&value, CU_LIMIT_MALLOC_HEAP_SIZE));
  cr_assert_eq(value, 20054016);
  INVALID(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1 << 20));
  EXPECT(CUDA_ERROR_UNSUPPORTED_LIMIT, cuCtxGetLimit(&value, CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH));
}

Test(contexts, a_fault_sticks_to_the_whole_device) {
  CUcontext other;
  CUdeviceptr address;
  OK(cuCtxCreate(&other, NULL, 0, 0));
  OK(launch(load_kernel(ADD_PTX), NULL, 0, 1));
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
  OK(cuCtxDestroy(other));
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemAlloc(&address, 4));
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamDestroy(stream));
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxCreate(&other, NULL, 0, 0));
  OK(cuDevicePrimaryCtxReset(0));
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuDevicePrimaryCtxRetain(&other, 0));
}

Test(contexts, a_misaligned_store_has_its_own_result) {
  uint32_t word;
  OK(launch(add, NULL, buffer + 2, 1));
  EXPECT(CUDA_ERROR_MISALIGNED_ADDRESS, cuMemcpyDtoH(&word, buffer, sizeof word));
}

Test(contexts, a_trap_fails_the_launch) {
  OK(launch(load_kernel(KERNEL("", "", "trap;")), stream, 0, 0));
  EXPECT(CUDA_ERROR_LAUNCH_FAILED, cuStreamSynchronize(stream));
}

Test(contexts, a_forked_child_is_refused_and_its_parent_goes_on) {
  int status;
  pid_t child = fork();
  if (child == 0) _exit(cuInit(0) == CUDA_ERROR_NOT_INITIALIZED && cuMemFree(buffer) != 0 ? 7 : 1);
  cr_assert_eq(waitpid(child, &status, 0), child);
  cr_assert_eq(WEXITSTATUS(status), 7);
  OK(cuMemFree(buffer));
}
