// What the machine does beyond NVIDIA's driver: messages, stale handles, several devices, running
// out of memory, and shutting down.
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "tests/vm/libcuda/fixture.h"

TestSuite(machine, .timeout = 120);

static void expect_message(const char *text) {
  const char *message = machine()->last_message();
  cr_assert_not_null(strstr(message, text), "'%s' is not in: %s", text, message);
}

Test(machine, a_lacking_call_is_logged_by_name, .init = cr_redirect_stderr) {
  setenv("PTXVM_VM_LOG", "1", 1);
  EXPECT(CUDA_ERROR_NOT_SUPPORTED, cuDestroyExternalMemory(NULL));
  cr_assert_stderr_eq_str(
      "ptxvm: cuDestroyExternalMemory: CUDA_ERROR_NOT_SUPPORTED: the built-in machine "
      "lacks cuDestroyExternalMemory\n");
}

Test(machine, symbols_are_found_as_dlsym_finds_them) {
  cr_assert_eq(vm_driver_symbol("cuMemAlloc_v2"), (void *)cuMemAlloc_v2);
  cr_assert_eq(((vm_extras_function *)vm_driver_symbol(VM_EXTRAS_SYMBOL))(), machine());
  cr_assert_null(vm_driver_symbol("cuNoSuchCall"));
}

Test(machine, a_fatbins_ptx_runs_and_a_cubin_gets_advice, .init = open_device) {
  CUmodule module;
  OK(cuModuleLoad(&module, "tests/vm/libcuda/add.fatbin"));
  OK(cuModuleGetFunction(&add, module, "k"));
  OK(launch(add, NULL, buffer, 4));
  cr_assert_eq(read_word(buffer), 4);
  EXPECT(CUDA_ERROR_NO_BINARY_FOR_GPU, cuModuleLoad(&module, "tests/vm/libcuda/add.cubin"));
  expect_message("compile to PTX");
}

Test(machine, a_fault_names_its_place_and_shutdown_clears_it, .init = open_device) {
  vm_fault_report report;
  cr_assert_not(machine()->context_fault(context, &report));
  OK(launch(add, NULL, buffer + BUFFER_BYTES, 1));
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
  cr_assert(machine()->context_fault(context, &report));
  expect_message(report.message);
  cr_assert_str_eq(report.kernel, "k");
  cr_assert_eq(report.ptx_line, 9);
  machine()->shutdown();
  open_device();
}

Test(machine, shutdown_ends_a_running_kernel_and_frees_everything, .init = open_device) {
  close_gate(stream);
  OK(launch(add, stream, buffer, 1));
  OK(cuStreamBeginCapture(new_stream(0), CU_STREAM_CAPTURE_MODE_GLOBAL));
  ptxvm_shutdown();
  cr_assert_eq(mem_live_blocks(), 0);
  EXPECT(CUDA_ERROR_NOT_INITIALIZED, cuCtxSynchronize());
}

Test(machine, stale_and_foreign_handles_are_refused, .init = open_device) {
  CUmodule module;
  OK(cuFuncGetModule(&module, add));
  OK(cuModuleUnload(module));
  OK(cuStreamDestroy(stream));
  EXPECT(CUDA_ERROR_INVALID_HANDLE, cuModuleUnload(module));
  EXPECT(CUDA_ERROR_INVALID_HANDLE, launch(add, NULL, buffer, 1));
  EXPECT(CUDA_ERROR_INVALID_HANDLE, cuStreamQuery(stream));
  EXPECT(CUDA_ERROR_INVALID_HANDLE, cuEventQuery((CUevent)context));
  expect_message("is not a live event");
}

Test(machine, a_graph_whose_memory_was_freed_faults_and_spares_the_host, .init = open_device) {
  CUgraph graph;
  CUgraphExec exec;
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuMemsetD8Async(buffer, 1, BUFFER_BYTES, stream));
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuGraphInstantiate(&exec, graph, 0));
  OK(cuMemFree(buffer));
  OK(cuGraphLaunch(exec, stream));
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
}

Test(machine, kernels_reach_another_device_only_with_peer_access) {
  CUcontext second;
  setenv("PTXVM_VM_DEVICES", "2", 1);
  open_device();
  OK(cuCtxCreate(&second, NULL, 0, 1));
  CUdeviceptr local = new_buffer(4);
  CUfunction function = load_kernel(ADD_PTX);
  OK(cuCtxEnablePeerAccess(context, 0));
  EXPECT(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, cuCtxEnablePeerAccess(context, 0));
  OK(launch(function, NULL, buffer, 3));
  OK(cuMemcpyPeer(local, second, buffer, context, 4));
  cr_assert_eq(read_word(local), 3);
  OK(cuCtxDisablePeerAccess(context));
  OK(launch(function, NULL, buffer, 3));
  EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
  OK(cuCtxSynchronize_v2(context));
}

Test(machine, its_settings_are_checked_and_obeyed) {
  CUdeviceptr address;
  setenv("PTXVM_VM_MEMORY", "lots", 1);
  INVALID(cuInit(0));
  expect_message("PTXVM_VM_MEMORY");
  setenv("PTXVM_VM_MEMORY", "1000000", 1);
  open_device();
  OK(cuMemAlloc(&address, 600000));
  EXPECT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&address, 600000));
}

static void count_call(void *calls) { ++*(int *)calls; }

Test(machine, a_user_object_lasts_as_long_as_its_graphs, .init = open_device) {
  int calls = 0;
  CUuserObject object;
  CUgraph graph;
  CUgraphExec exec;
  OK(cuUserObjectCreate(&object, &calls, count_call, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  OK(cuGraphCreate(&graph, 0));
  OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  OK(cuGraphInstantiate(&exec, graph, 0));
  OK(cuGraphDestroy(graph));
  close_gate(stream);
  OK(cuGraphLaunch(exec, stream));
  OK(cuGraphExecDestroy(exec));
  cr_assert_eq(calls, 0);
  open_gate();
  cr_assert_eq(calls, 1);
}

// Ends the job at the first failure, which must be for want of memory.
#define STEP(call)                                                                                 \
  do {                                                                                             \
    CUresult result = (call);                                                                      \
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return PTXVM_ERROR_OUT_OF_MEMORY;                      \
    expect_result(result, CUDA_SUCCESS, #call, __FILE__, __LINE__);                                \
  } while (0)

static ptxvm_status replay_a_graph(void *unused) {
  (void)unused;
  CUlibrary library;
  CUkernel kernel;
  CUevent event;
  CUgraph graph;
  CUgraphExec exec;
  uint32_t word = 1;
  STEP(cuInit(0));
  STEP(cuCtxCreate(&context, NULL, 0, 0));
  STEP(cuLibraryLoadData(&library, ADD_PTX, NULL, NULL, 0, NULL, NULL, 0));
  STEP(cuLibraryGetKernel(&kernel, library, "k"));
  STEP(cuStreamCreate(&stream, 0));
  STEP(cuEventCreate(&event, 0));
  STEP(cuMemAllocAsync(&buffer, 4, stream));
  STEP(cuMemcpyHtoDAsync(buffer, &word, sizeof word, CU_STREAM_PER_THREAD));
  STEP(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  STEP(launch((CUfunction)kernel, stream, buffer, 2));
  STEP(cuEventRecord(event, stream));
  STEP(launch((CUfunction)kernel, stream, buffer, 4));
  STEP(cuStreamEndCapture(stream, &graph));
  STEP(cuGraphInstantiate(&exec, graph, 0));
  STEP(cuGraphLaunch(exec, NULL));
  STEP(cuMemcpyDtoH(&word, buffer, sizeof word));
  cr_assert_eq(word, 7);
  return PTXVM_OK;
}

Test(machine, any_allocation_may_fail) {
  cr_assert_gt(fail_each_allocation(replay_a_graph, NULL), 40);
}
