// The engine as a guest in a host program: linking, output, memory, forks and floating-point state.
#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "tests/vm/interpret/fixture.h"

static const char caller[] = PTX_HEADER ".extern .func (.reg .b32 y) scale(.reg .b32 x);\n"
                                        ".weak .global .u32 factor = 1;\n" KERNEL(
                                            "call (r0), scale, (t); red.global.add.u32 [out], r0;");
static const char callee[] = PTX_HEADER
    ".visible .global .u32 factor = 3;\n"
    ".visible .func (.reg .b32 y) scale(.reg .b32 x) { .local .b32 l; st.local.u32 [l], x;\n"
    "ld.global.u32 y, [factor]; mul.lo.u32 y, y, x; }";
enum { SUM_FOR_A_WARP = 3 * 31 * 16 };

Test(host, links_modules_and_names_what_is_missing) {
  machine m;
  REQUIRE_OK(machine_open(&m, caller, callee));
  REQUIRE_OK(machine_launch(&m, SHAPE(100, 32)));
  cr_expect_eq(m.out[0], 100 * SUM_FOR_A_WARP);
  machine_close(&m);
  REQUIRE_ERROR(machine_open(&m, caller, NULL), PTXVM_ERROR_COMPILE, "a.ptx:8: 'scale'");
  machine_close(&m);
  REQUIRE_ERROR(machine_open(&m, callee, callee), PTXVM_ERROR_COMPILE, "both a.ptx and b.ptx");
  machine_close(&m);
}

Test(host, the_largest_common_variable_wins) {
  machine m;
  uint64_t address;
  REQUIRE_OK(machine_open(&m, PTX_HEADER ".common .global .u32 table[2];",
                          PTX_HEADER ".common .global .u32 table[8];"));
  cr_expect_eq(vm_program_find_variable(m.program, "table", &address)->size, 32);
  machine_close(&m);
}

static ptxvm_status load_and_launch(void *unused) {
  (void)unused;
  machine m;
  ptxvm_status status = machine_open(&m, caller, callee);
  if (status == PTXVM_OK) status = machine_launch(&m, SHAPE(1, 300));
  if (m.fault.kind == VM_FAULT_OUT_OF_MEMORY) status = error_no_memory();
  machine_close(&m);
  return status;
}

Test(host, survives_each_failed_allocation) {
  cr_expect_gt(fail_each_allocation(load_and_launch, NULL), 20);
}

static void *launch_often(void *shared) {
  machine m = *(machine *)shared;
  for (int i = 0; i < 50; i++) {
    if (machine_launch(&m, SHAPE(8, 32)) != PTXVM_OK) break;
  }
  return NULL;
}

Test(host, launches_from_many_threads_at_once) {
  machine m;
  pthread_t threads[4];
  REQUIRE_OK(machine_open(&m, caller, callee));
  for (size_t i = 0; i < COUNT_OF(threads); i++)
    pthread_create(&threads[i], NULL, launch_often, &m);
  for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
  cr_expect_eq(m.out[0], COUNT_OF(threads) * 50 * 8 * SUM_FOR_A_WARP);
  machine_close(&m);
}

Test(host, launches_in_the_child_of_a_fork) {
#if defined(__SANITIZE_THREAD__)
  cr_skip_test("ThreadSanitizer cannot start threads after a fork");
#elif defined(__SANITIZE_ADDRESS__)
  cr_skip_test("AddressSanitizer's allocator stays locked in the child if a worker was inside it");
#endif
  machine m;
  REQUIRE_OK(machine_open(&m, caller, callee));
  REQUIRE_OK(machine_launch(&m, SHAPE(64, 32)));
  pid_t child = fork();
  if (child == 0) {
    ptxvm_status status = machine_launch(&m, SHAPE(64, 32));
    vm_pool_stop();
    _exit(status != PTXVM_OK || m.out[0] != 128 * SUM_FOR_A_WARP);
  }
  int status = -1;
  waitpid(child, &status, 0);
  cr_expect_eq(status, 0);
  machine_close(&m);
}

Test(host, keeps_its_own_rounding_mode) {
  machine m;
  REQUIRE_OK(machine_open(
      &m, PTX_HEADER KERNEL("add.f32 r0, 0f3F800000, 0f30000000; st.u32 [out], r0;"), NULL));
  fesetround(FE_UPWARD);
  REQUIRE_OK(machine_launch(&m, SHAPE(1, 1)));
  volatile float tiny = 1e-10F;
  cr_expect_gt(1 + tiny, 1);
  cr_expect_eq(m.out[0], 0x3F800000);
  machine_close(&m);
}

// The format is at `out`, and its arguments are 1,024 bytes later.
static const char printer[] = PTX_HEADER
    ".extern .func (.reg .b32 n) vprintf(.reg .b64 format, .reg .b64 arguments);\n" KERNEL(
        "add.u64 d0, out, 1024; call (r0), vprintf, (out, d0); st.u32 [out+2048], r0;");

Test(host, prints_without_trusting_the_format) {
  machine m;
  REQUIRE_OK(machine_open(&m, printer, NULL));
  const char format[] = "%5d|%hhx|%c|%llu|%.2f|%-4.2s|%n%%|%";
  struct {
    int32_t number, byte, letter;
    uint64_t large;
    double real;
    const void *text;
  } arguments = {-42, 0x1ab, 'x', UINT64_C(1) << 40, 2.5, m.out};
  memcpy(m.out, format, sizeof format);
  memcpy(m.out + 256, &arguments, sizeof arguments);
  REQUIRE_OK(machine_launch(&m, SHAPE(1, 1)));
  cr_expect_str_eq(strbuf_text(&m.printed), "  -42|ab|x|1099511627776|2.50|%5  |%n%|%");
  cr_expect_eq(m.out[512], 6);

  arguments.text = format; // The host's memory.
  memcpy(m.out + 256, &arguments, sizeof arguments);
  REQUIRE_ERROR(machine_launch(&m, SHAPE(1, 1)), PTXVM_ERROR_FAULT, "illegal address");
  machine_close(&m);
}

static void *count_block(const vm_block_event *event) {
  int *resident = event->launch_state;
  if (++resident[0] > resident[1]) resident[1] = resident[0];
  return NULL;
}

static void discount_block(void *launch_state, void *block_state) {
  (void)block_state;
  --*(int *)launch_state;
}

static void *pass_user(void *user, const vm_launch_event *event) {
  (void)event;
  return user;
}

Test(host, holds_one_block_at_a_time_unless_blocks_wait) {
  int resident[2] = {0, 0}; // Now, and at most.
  const vm_observer observer = {.user = resident,
                                .launch_begin = pass_user,
                                .block_begin = count_block,
                                .block_end = discount_block};
  machine m;
  REQUIRE_OK(machine_open(&m, caller, callee));
  REQUIRE_OK(machine_launch(&m, SHAPE(5000, 32, .observers = {&observer})));
  cr_expect(resident[0] == 0 && resident[1] == 1);
  machine_close(&m);
}
