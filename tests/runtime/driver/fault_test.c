// Kernel faults: where they surface, which launch is blamed, and how far recovery goes.
#include "tests/runtime/driver/fixture.h"

TestSuite(fault, .init = open_context, .fini = close_context);

static ptxvm_status launch_crash(ptxvm_function crash, ptxvm_stream stream) {
  return ptxvm_function_launch(crash, SHAPE(3, 5, .stream = stream),
                               PTXVM_ARGS(ptxvm_arg_pointer((void *)8)));
}

static const ptxvm_fault *fault_of(ptxvm_context owner) {
  const ptxvm_fault *fault = NULL;
  REQUIRE_OK(ptxvm_context_get_fault(owner, &fault));
  return fault;
}

Test(fault, a_later_call_names_the_launch) {
  ptxvm_function add = basic_kernel("add");
  ptxvm_function crash = basic_kernel("crash");
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_stream stream = new_stream();
  for (int i = 0; i < 100; i++) REQUIRE_OK(launch_add(add, values, 1, 1, stream));
  REQUIRE_OK(ptxvm_stream_synchronize(stream));
  cr_assert_null(fault_of(context));
  REQUIRE_OK(launch_crash(crash, stream));
  int value = 0;
  REQUIRE_ERROR(ptxvm_buffer_read(values, 0, &value, 4, PTXVM_NO_STREAM), PTXVM_ERROR_FAULT,
                "it came from launch 101, crash<<<(3,1,1), (5,1,1)>>>");
  REQUIRE_ERROR(launch_add(add, values, 1, 1, stream), PTXVM_ERROR_FAULT, "launch 101, crash");
  cr_assert_eq(ptxvm_last_error()->driver_result, CUDA_ERROR_ILLEGAL_ADDRESS);
  const ptxvm_fault *fault = fault_of(context);
  cr_assert(fault->suspect_count == 1 && fault->launch_count == 1);
  cr_assert(fault->launches[0]->stream.bits == stream.bits && fault->launches[0]->block.x == 5);
  REQUIRE_OK(ptxvm_buffer_release(values));
  REQUIRE_OK(ptxvm_stream_release(stream));
  REQUIRE_OK(ptxvm_context_release(context));
}

static CUresult end_client(CUstream stream) {
  (void)stream;
  return CUDA_ERROR_MPS_CLIENT_TERMINATED;
}

Test(fault, the_end_of_an_mps_client_lasts) {
  ptxvm_stream stream = new_stream();
  driver_table *table = (driver_table *)driver;
  CUresult (*real)(CUstream) = table->cuStreamSynchronize_raw;
  table->cuStreamSynchronize_raw = end_client;
  ptxvm_status status = ptxvm_stream_synchronize(stream);
  table->cuStreamSynchronize_raw = real;
  REQUIRE_ERROR(status, PTXVM_ERROR_FAULT, "CUDA_ERROR_MPS_CLIENT_TERMINATED");
  ptxvm_buffer buffer;
  REQUIRE_ERROR(ptxvm_buffer_create(context, 4, NULL, &buffer), PTXVM_ERROR_FAULT, "MPS");
  cr_assert_eq(fault_of(context)->cuda_result, CUDA_ERROR_MPS_CLIENT_TERMINATED);
  REQUIRE_OK(ptxvm_stream_release(stream));
  REQUIRE_OK(ptxvm_context_release(context));
}

Test(fault, unfinished_launches_are_all_suspects) {
  ptxvm_module module = load_ptx(context, basic_ptx);
  ptxvm_function add = function_in(module, "add");
  ptxvm_function crash = function_in(module, "crash");
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_stream stream = new_stream();
  ptxvm_stream innocent = new_stream();
  gate barrier = {0};
  hold_stream(stream, &barrier);
  REQUIRE_OK(launch_crash(crash, stream));
  REQUIRE_OK(launch_add(add, values, 1, 1, innocent));
  REQUIRE_OK(launch_add(add, values, 1, 1, stream));
  REQUIRE_OK(ptxvm_stream_synchronize(innocent));
  barrier.is_open = true;
  REQUIRE_OK(ptxvm_module_release(module)); // It meets the fault, and the names outlive it.
  REQUIRE_ERROR(ptxvm_context_synchronize(context), PTXVM_ERROR_FAULT, "one of 2 launches");
  const ptxvm_fault *fault = fault_of(context);
  cr_assert_str_eq(fault->launches[0]->kernel, "crash");
  cr_assert_eq(fault->launches[1]->number, 3);
}

Test(fault, a_synchronous_context_blames_the_call_itself) {
  ptxvm_context careful;
  REQUIRE_OK(ptxvm_context_create(&(ptxvm_context_options){.synchronous = true}, &careful));
  ptxvm_function crash = function_in(load_ptx(careful, basic_ptx), "crash");
  REQUIRE_ERROR(launch_crash(crash, PTXVM_NO_STREAM), PTXVM_ERROR_FAULT, "launch 1, crash");
}

Test(fault, one_that_nobody_saw_is_reported_by_the_release) {
  REQUIRE_OK(launch_crash(basic_kernel("crash"), PTXVM_NO_STREAM));
  REQUIRE_ERROR(ptxvm_context_release(context), PTXVM_ERROR_FAULT, "crash");
  REQUIRE_ERROR(ptxvm_context_release(context), PTXVM_ERROR_INVALID_HANDLE, "stale");
}

Test(fault, the_device_is_lost_but_the_machine_can_take_over) {
  ptxvm_context bystander;
  REQUIRE_OK(ptxvm_context_create(NULL, &bystander));
  REQUIRE_OK(launch_crash(basic_kernel("crash"), PTXVM_NO_STREAM));
  REQUIRE_ERROR(ptxvm_context_synchronize(context), PTXVM_ERROR_FAULT, "crash");
  REQUIRE_ERROR(ptxvm_context_synchronize(bystander), PTXVM_ERROR_FAULT, "another context");
  REQUIRE_OK(ptxvm_context_release(context));
  REQUIRE_OK(ptxvm_context_release(bystander));
  REQUIRE_ERROR(ptxvm_context_create(NULL, &context), PTXVM_ERROR_FAULT,
                device->is_vm ? "until ptxvm_shutdown" : "until this process ends");

  ptxvm_shutdown();
  REQUIRE_OK(ptxvm_context_create(&(ptxvm_context_options){.device = "vm"}, &context));
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  REQUIRE_OK(launch_add(basic_kernel("add"), values, 2, 1, PTXVM_NO_STREAM));
  cr_assert_eq(read_int(values, 0), 2);
}
