// Devices, contexts and handles.
#include <pthread.h>

#include "tests/runtime/driver/fixture.h"

TestSuite(context, .init = open_context, .fini = close_context);

static CUcontext current_context(void) {
  CUcontext current = NULL;
  cr_assert_eq(drv_cuCtxGetCurrent(driver, &current), CUDA_SUCCESS);
  return current;
}

static void *raw_of(ptxvm_context handle) {
  const ptxvm_context_info *info = NULL;
  REQUIRE_OK(ptxvm_context_get_info(handle, &info));
  return info->raw;
}

Test(context, devices_are_found_by_name) {
  const ptxvm_device_info *info = NULL;
  int count = 0;
  int value = 0;
  REQUIRE_OK(ptxvm_device_get_info(device->id, &info));
  cr_assert_eq(info, device);
  cr_assert(info->warp_size == 32 && info->max_threads_per_block == 1024);
  cr_assert(info->max_grid.y == 65535 && info->memory_bytes > 0 && info->name[0]);
  REQUIRE_OK(ptxvm_device_count(NULL, &count));
  cr_assert_gt(count, device->ordinal);
  REQUIRE_OK(ptxvm_device_get_attribute(NULL, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &value));
  cr_assert_eq((uint32_t)value, info->multiprocessors);
  REQUIRE_ERROR(ptxvm_device_get_attribute(NULL, 99999, &value), PTXVM_ERROR_INVALID_ARGUMENT,
                "attribute 99999");
  const char *wrong[] = {"cpu", "gpu:", "gpu:-1", "vm:x", "gpu0", "auto:1"};
  for (size_t i = 0; i < COUNT_OF(wrong); i++)
    REQUIRE_ERROR(ptxvm_device_get_info(wrong[i], &info), PTXVM_ERROR_INVALID_ARGUMENT, "vm:N");
  REQUIRE_ERROR(ptxvm_device_get_info(device->is_vm ? "vm:99" : "gpu:99", &info),
                PTXVM_ERROR_UNAVAILABLE, ":99");
  void (*symbol)(void) = NULL;
  REQUIRE_OK(ptxvm_device_get_symbol(NULL, "cuMemAlloc_v2", &symbol));
  cr_assert_eq(symbol, (void (*)(void))driver->cuMemAlloc_raw);
  REQUIRE_ERROR(ptxvm_device_get_symbol(NULL, "cuNothing", &symbol), PTXVM_ERROR_NOT_FOUND,
                "cuNothing");
}

Test(context, the_callers_current_context_is_left_alone) {
  cr_assert_null(current_context());
  ptxvm_context theirs;
  REQUIRE_OK(ptxvm_context_create(&(ptxvm_context_options){.primary = true}, &theirs));
  cr_assert_null(current_context());
  cr_assert_eq(drv_cuCtxSetCurrent(driver, raw_of(theirs)), CUDA_SUCCESS);
  ptxvm_buffer values = new_ints(4, PTXVM_MEMORY_DEVICE);
  REQUIRE_OK(launch_add(basic_kernel("add"), values, 3, 4, PTXVM_NO_STREAM));
  REQUIRE_OK(launch_add(basic_kernel("add"), values, 4, 4, new_stream()));
  cr_assert_eq(read_int(values, 3), 7);
  REQUIRE_OK(ptxvm_context_release(context));
  cr_assert_eq(current_context(), raw_of(theirs));
}

static void *add_on_this_thread(void *values) {
  REQUIRE_OK(launch_add(basic_kernel("add"), *(ptxvm_buffer *)values, 5, 1, PTXVM_NO_STREAM));
  return NULL;
}

Test(context, a_new_thread_needs_no_set_up) {
  ptxvm_buffer values = new_ints(1, PTXVM_MEMORY_DEVICE);
  pthread_t thread;
  cr_assert_eq(pthread_create(&thread, NULL, add_on_this_thread, &values), 0);
  pthread_join(thread, NULL);
  cr_assert_eq(read_int(values, 0), 5);
}

Test(context, bad_handles_are_errors) {
  ptxvm_buffer old = new_ints(1, PTXVM_MEMORY_DEVICE);
  const ptxvm_buffer_info *info = NULL;
  REQUIRE_OK(ptxvm_buffer_release(old));
  ptxvm_buffer successor = new_ints(1, PTXVM_MEMORY_DEVICE);
  REQUIRE_ERROR(ptxvm_buffer_release(old), PTXVM_ERROR_INVALID_HANDLE, "stale");
  REQUIRE_ERROR(ptxvm_buffer_get_info(old, &info), PTXVM_ERROR_INVALID_HANDLE, "stale");
  REQUIRE_ERROR(ptxvm_buffer_release((ptxvm_buffer){0}), PTXVM_ERROR_INVALID_HANDLE, "zero");
  REQUIRE_ERROR(ptxvm_stream_release((ptxvm_stream){successor.bits}), PTXVM_ERROR_INVALID_HANDLE,
                "buffer");
  uint64_t seed = 1;
  for (int i = 0; i < 1000; i++)
    cr_assert_eq(ptxvm_event_synchronize((ptxvm_event){random_next(&seed)}),
                 PTXVM_ERROR_INVALID_HANDLE);
  REQUIRE_ERROR(ptxvm_buffer_create(context, 4, NULL, NULL), PTXVM_ERROR_INVALID_ARGUMENT, "NULL");
  cr_assert_eq(read_int(successor, 0), 0);
}

Test(context, releasing_it_takes_its_handles_along) {
  ptxvm_buffer values = new_ints(64, PTXVM_MEMORY_POOLED);
  ptxvm_buffer view;
  ptxvm_stream stream = new_stream();
  ptxvm_function add = basic_kernel("add");
  REQUIRE_OK(ptxvm_buffer_view(values, 4, 4, &view));
  REQUIRE_OK(ptxvm_stream_begin_capture(stream));
  REQUIRE_OK(launch_add(add, values, 1, 64, stream));
  REQUIRE_OK(ptxvm_context_release(context));
  REQUIRE_ERROR(ptxvm_buffer_release(values), PTXVM_ERROR_INVALID_HANDLE, "its owner was");
  REQUIRE_ERROR(ptxvm_buffer_release(view), PTXVM_ERROR_INVALID_HANDLE, "stale");
  REQUIRE_ERROR(ptxvm_stream_synchronize(stream), PTXVM_ERROR_INVALID_HANDLE, "stale");
  REQUIRE_ERROR(launch_add(add, values, 1, 1, PTXVM_NO_STREAM), PTXVM_ERROR_INVALID_HANDLE,
                "stale");
  REQUIRE_ERROR(ptxvm_context_release(context), PTXVM_ERROR_INVALID_HANDLE, "stale");
}

Test(context, other_codes_objects_are_adopted_and_left_alive) {
  ptxvm_context adopted;
  REQUIRE_ERROR(ptxvm_context_adopt(NULL, NULL, &adopted), PTXVM_ERROR_INVALID_STATE, "current");
  cr_assert_eq(drv_cuCtxSetCurrent(driver, raw_of(context)), CUDA_SUCCESS);
  CUdeviceptr address = 0;
  CUstream raw_stream = NULL;
  CUevent raw_event = NULL;
  CUmodule raw_module = NULL;
  CUfunction raw_add = NULL;
  cr_assert(!drv_cuMemAlloc(driver, &address, 64) && !drv_cuEventCreate(driver, &raw_event, 0));
  cr_assert(!drv_cuStreamCreateWithPriority(driver, &raw_stream, 0, 0));
  cr_assert(!drv_cuModuleLoadDataEx(driver, &raw_module, basic_ptx, 0, NULL, NULL));
  cr_assert(!drv_cuModuleGetFunction(driver, &raw_add, raw_module, "add"));

  ptxvm_buffer values;
  ptxvm_stream stream;
  ptxvm_event event;
  ptxvm_module module;
  ptxvm_function add;
  REQUIRE_OK(ptxvm_context_adopt(NULL, NULL, &adopted));
  REQUIRE_OK(ptxvm_buffer_adopt(adopted, address, 64, &values));
  REQUIRE_OK(ptxvm_stream_adopt(adopted, raw_stream, &stream));
  REQUIRE_OK(ptxvm_event_adopt(adopted, raw_event, &event));
  REQUIRE_OK(ptxvm_module_adopt(adopted, raw_module, &module));
  REQUIRE_OK(ptxvm_function_adopt(adopted, raw_add, &add));
  REQUIRE_OK(ptxvm_buffer_fill(values, 0, 64, &(int){40}, 4, stream));
  REQUIRE_OK(launch_add(add, values, 1, 16, stream));
  REQUIRE_OK(launch_add(function_in(module, "add"), values, 1, 16, stream));
  REQUIRE_OK(ptxvm_event_record(event, stream));
  REQUIRE_ERROR(ptxvm_function_launch(add, SHAPE(1, 1), PTXVM_ARGS(ptxvm_arg_buffer(values))),
                PTXVM_ERROR_INVALID_ARGUMENT, "parameter 2 (4 bytes)");
  REQUIRE_ERROR(ptxvm_buffer_adopt(adopted, (uintptr_t)&address, 8, &values),
                PTXVM_ERROR_INVALID_ARGUMENT, "not memory that");
  REQUIRE_ERROR(ptxvm_buffer_adopt(adopted, address, (size_t)1 << 36, &values),
                PTXVM_ERROR_OUT_OF_BOUNDS, "past the end");
  REQUIRE_OK(ptxvm_context_release(adopted));

  int last = 0;
  cr_assert(!drv_cuEventSynchronize(driver, raw_event));
  cr_assert(!drv_cuMemcpyDtoHAsync(driver, &last, address + 60, sizeof last, raw_stream));
  cr_assert(!drv_cuStreamSynchronize(driver, raw_stream));
  cr_assert_eq(last, 42);
  cr_assert(!drv_cuModuleUnload(driver, raw_module));
}

static int made, destroyed;

static ptxvm_status make_attachment(ptxvm_context owner, void **data) {
  cr_assert_eq(owner.bits, context.bits);
  *data = &made;
  return ++made == 1 ? PTXVM_ERROR_CANCELLED : PTXVM_OK;
}

static void destroy_attachment(void *data) { destroyed += data == &made; }

Test(context, an_attachment_is_made_once_and_goes_with_it) {
  static const ptxvm_attachment_type type = {.create = make_attachment,
                                             .destroy = destroy_attachment};
  void *data = NULL;
  cr_assert_eq(ptxvm_context_get_attachment(context, &type, &data), PTXVM_ERROR_CANCELLED);
  REQUIRE_OK(ptxvm_context_get_attachment(context, &type, &data));
  REQUIRE_OK(ptxvm_context_get_attachment(context, &type, &data));
  cr_assert(data == &made && made == 2 && destroyed == 0);
  REQUIRE_OK(ptxvm_context_release(context));
  cr_assert_eq(destroyed, 1);
}
