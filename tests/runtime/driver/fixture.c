// The shared set-up of the runtime's tests.
#include "tests/runtime/driver/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/mem.h"

ptxvm_context context;
const ptxvm_device_info *device;
const driver_table *driver;

const char basic_ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".visible .global .align 4 .u32 counter = 7;\n"
    ".visible .entry add(.param .u64 values, .param .s32 amount, .param .u32 count) {\n"
    "  .reg .b32 %r<7>; .reg .b64 %rd<3>; .reg .pred %p;\n"
    "  ld.param.u64 %rd0, [values]; ld.param.s32 %r0, [amount]; ld.param.u32 %r1, [count];\n"
    "  mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ntid.x; mov.u32 %r4, %tid.x;\n"
    "  mad.lo.u32 %r5, %r2, %r3, %r4;\n"
    "  setp.lt.u32 %p, %r5, %r1;\n"
    "  mad.wide.u32 %rd1, %r5, 4, %rd0;\n"
    "  @%p red.global.add.s32 [%rd1], %r0;\n"
    "  ret;\n"
    "}\n"
    ".visible .entry crash(.param .u64 pointer) {\n"
    "  .reg .b64 %rd; .reg .b32 %r;\n"
    "  ld.param.u64 %rd, [pointer]; mov.u32 %r, 1; st.global.u32 [%rd], %r;\n"
    "  ret;\n"
    "}\n";

void open_context(void) {
  const ptxvm_context_info *info = NULL;
  REQUIRE_OK(ptxvm_context_create(NULL, &context));
  REQUIRE_OK(ptxvm_context_get_info(context, &info));
  device = info->device;
  REQUIRE_OK(driver_open(device->is_vm ? DRIVER_VM : DRIVER_GPU, &driver));
}

// Criterion ignores a failed assertion in a .fini. The test runner notices a crash there.
void close_context(void) {
  ptxvm_shutdown();
  if (mem_live_blocks() == 0) return;
  (void)fprintf(stderr, "%zu blocks leaked\n", mem_live_blocks());
  abort();
}

ptxvm_module load_ptx(ptxvm_context owner, const char *text) {
  ptxvm_module module;
  REQUIRE_OK(ptxvm_module_load(owner, text, strlen(text), NULL, &module));
  return module;
}

ptxvm_function function_in(ptxvm_module module, const char *name) {
  ptxvm_function function;
  REQUIRE_OK(ptxvm_module_get_function(module, name, &function));
  return function;
}

ptxvm_function basic_kernel(const char *name) {
  return function_in(load_ptx(context, basic_ptx), name);
}

ptxvm_function compile_kernel(const char *source, const char *name) {
  ptxvm_function function;
  REQUIRE_OK(ptxvm_function_compile(context, source, name, NULL, &function));
  return function;
}

ptxvm_buffer new_ints(size_t count, ptxvm_memory_kind kind) {
  ptxvm_buffer buffer;
  REQUIRE_OK(ptxvm_buffer_create(context, count * sizeof(int),
                                 &(ptxvm_buffer_options){.kind = kind, .zeroed = true}, &buffer));
  return buffer;
}

int read_int(ptxvm_buffer buffer, size_t index) {
  int value = -1;
  REQUIRE_OK(
      ptxvm_buffer_read(buffer, index * sizeof value, &value, sizeof value, PTXVM_NO_STREAM));
  return value;
}

const ptxvm_buffer_info *info_of(ptxvm_buffer buffer) {
  const ptxvm_buffer_info *info = NULL;
  REQUIRE_OK(ptxvm_buffer_get_info(buffer, &info));
  return info;
}

ptxvm_stream new_stream(void) {
  ptxvm_stream stream;
  REQUIRE_OK(ptxvm_stream_create(context, NULL, &stream));
  return stream;
}

ptxvm_event new_event(void) {
  ptxvm_event event;
  REQUIRE_OK(ptxvm_event_create(context, NULL, &event));
  return event;
}

ptxvm_status launch_add(ptxvm_function add, ptxvm_buffer values, int amount, unsigned count,
                        ptxvm_stream stream) {
  return ptxvm_function_launch(
      add, SHAPE((count + 63) / 64, 64, .stream = stream),
      PTXVM_ARGS(ptxvm_arg_buffer(values), ptxvm_arg_i32(amount), ptxvm_arg_u32(count)));
}

static void wait_at_gate(void *barrier) {
  while (!((gate *)barrier)->is_open) usleep(200);
}

void hold_stream(ptxvm_stream stream, gate *barrier) {
  REQUIRE_OK(ptxvm_stream_add_callback(stream, wait_at_gate, barrier));
}
