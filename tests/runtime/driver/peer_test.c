// Several contexts and devices: copies between them, and handles used in the wrong one.
#include <stdlib.h>

#include "tests/runtime/driver/fixture.h"

static void open_with_two_machines(void) {
  setenv("PTXVM_VM_DEVICES", "2", 1);
  open_context();
}

TestSuite(peer, .init = open_with_two_machines, .fini = close_context);

static ptxvm_context open_device(const char *name) {
  ptxvm_context other;
  REQUIRE_OK(ptxvm_context_create(&(ptxvm_context_options){.device = name}, &other));
  return other;
}

// Each step depends on the one before, and no call but the last waits.
static void pass_back_and_forth(ptxvm_context other, ptxvm_memory_kind kind) {
  enum { COUNT = 5000 };
  ptxvm_function add_here = basic_kernel("add");
  ptxvm_function add_there = function_in(load_ptx(other, basic_ptx), "add");
  ptxvm_buffer here = new_ints(COUNT, kind);
  ptxvm_buffer there;
  ptxvm_stream stream = new_stream();
  size_t size = COUNT * sizeof(int);
  REQUIRE_OK(ptxvm_buffer_create(other, size + 4, NULL, &there));
  REQUIRE_OK(launch_add(add_here, here, 40, COUNT, stream));
  REQUIRE_OK(ptxvm_buffer_copy(there, 4, here, 0, size, stream));
  REQUIRE_OK(launch_add(add_there, there, 2, COUNT + 1, PTXVM_NO_STREAM));
  REQUIRE_OK(ptxvm_buffer_copy(here, 0, there, 4, size - 4, stream));
  REQUIRE_OK(ptxvm_buffer_copy(here, size - 4, there, 4, 4, PTXVM_NO_STREAM));
  REQUIRE_OK(ptxvm_buffer_release(there));
  cr_assert(read_int(here, 0) == 42 && read_int(here, COUNT - 1) == 42);
}

Test(peer, copies_cross_contexts_in_order) {
  ptxvm_context other = open_device(device->id);
  for (ptxvm_memory_kind kind = 0; kind <= PTXVM_MEMORY_POOLED; kind++)
    pass_back_and_forth(other, kind);
}

// On a GPU this crosses drivers too.
Test(peer, copies_cross_devices_in_order) {
  ptxvm_context other = open_device("vm:1");
  const ptxvm_context_info *info = NULL;
  REQUIRE_OK(ptxvm_context_get_info(other, &info));
  cr_assert(info->device->ordinal == 1 && info->device != device);
  pass_back_and_forth(other, PTXVM_MEMORY_DEVICE);
}

Test(peer, a_handle_of_another_context_is_an_error) {
  ptxvm_context other = open_device(device->id);
  ptxvm_function add = basic_kernel("add");
  ptxvm_buffer own = new_ints(1, PTXVM_MEMORY_DEVICE);
  ptxvm_buffer buffer;
  ptxvm_buffer made;
  ptxvm_stream stream;
  ptxvm_event event;
  double seconds = 0;
  REQUIRE_OK(ptxvm_buffer_create(other, 4, NULL, &buffer));
  REQUIRE_OK(ptxvm_stream_create(other, NULL, &stream));
  REQUIRE_OK(ptxvm_event_create(other, NULL, &event));
  const ptxvm_status wrong = PTXVM_ERROR_WRONG_CONTEXT;
  REQUIRE_ERROR(launch_add(add, buffer, 1, 1, PTXVM_NO_STREAM), wrong, "parameter 1");
  REQUIRE_ERROR(launch_add(add, own, 1, 1, stream), wrong, "the stream belongs to another");
  REQUIRE_ERROR(ptxvm_buffer_fill(own, 0, 4, "x", 1, stream), wrong, "the stream");
  REQUIRE_ERROR(ptxvm_event_record(event, new_stream()), wrong, "the stream");
  REQUIRE_ERROR(ptxvm_event_get_elapsed(new_event(), event, &seconds), wrong, "the end event");
  REQUIRE_ERROR(ptxvm_buffer_create(context, 4, &(ptxvm_buffer_options){.stream = stream}, &made),
                wrong, "the stream");
  REQUIRE_ERROR(ptxvm_buffer_adopt(context, info_of(buffer)->address, 4, &made), wrong, "another");
  REQUIRE_ERROR(ptxvm_module_reload(load_ptx(context, basic_ptx), load_ptx(other, basic_ptx)),
                wrong, "the replacement");
  ptxvm_copy_2d rows = {.to = own, .from = buffer, .width = 4, .height = 1};
  REQUIRE_ERROR(ptxvm_buffer_copy_2d(&rows, PTXVM_NO_STREAM), wrong, "the source");
  REQUIRE_OK(ptxvm_event_record(event, stream));
  REQUIRE_OK(ptxvm_stream_wait(new_stream(), event));
}
