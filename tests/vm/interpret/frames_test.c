// A function's local memory has the same place and end, whether it is called or has been copied
// into the kernel. An observed launch makes the calls.
#include "tests/vm/interpret/fixture.h"

// `peek` stores to byte i of its 24, and gives their address.
#define WITH_FUNCTIONS(body)                                                                       \
  PTX_HEADER                                                                                       \
  ".func (.reg .b32 y) peek(.reg .b32 i) { .local .align 8 .b8 l[24]; .reg .b32 at;\n"             \
  "mov.u32 y, l; add.u32 at, y, i; st.local.u8 [at], i; }\n"                                       \
  ".func (.reg .b32 y) twice(.reg .b32 i) { .local .b8 l[3]; .reg .b64 at; .reg .b32 z;\n"         \
  "call (y), peek, (0); bar.sync 0; cvta.local.u64 at, l; mad.wide.u32 at, i, 1, at;\n"            \
  "ld.u8 z, [at]; }\n" KERNEL(".local .b32 own; mov.u32 r0, own; and.b32 r1, t, 1;"                \
                              "setp.ne.u32 p0, r1, 0;" body                                        \
                              "mad.wide.u32 d0, t, 4, out; st.global.u32 [d0], r0;")

static const struct {
  const char *ptx;
  const char *fault; // Or NULL.
  uint32_t even, odd;
} cases[] = {
    {WITH_FUNCTIONS("call (r0), peek, (23);"), NULL, 8, 8},
    {WITH_FUNCTIONS("@p0 call (r0), twice, (2); @!p0 bar.sync 0;"), NULL, 0, 8},
    {WITH_FUNCTIONS("call (r0), peek, (t);"), "0x20 (the stack ends at 0x20)", 0, 0},
    {WITH_FUNCTIONS("call (r0), twice, (t);"), "0x7 (the stack ends at 0x7)", 0, 0},
    {WITH_FUNCTIONS("call (r0), peek, (0); ld.local.u32 r0, [r0];"), "(the stack ends at 0x4)", 0,
     0},
    // The even threads go on while the odd ones are in a frame that would hold the byte.
    {WITH_FUNCTIONS("@p0 call (r0), twice, (0); @!p0 bar.sync 0; @!p0 ld.local.u8 r0, [r0+5];"),
     "0x5 (the stack ends at 0x4)", 0, 0},
};

Test(frames, copies_of_functions_keep_their_bounds) {
  const vm_observer observer = {0};
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    machine m;
    vm_fault faults[2] = {0};
    REQUIRE_OK(machine_open(&m, cases[i].ptx, NULL));
    for (size_t is_observed = false; is_observed <= true; is_observed++) {
      const vm_launch launch = SHAPE(1, 64, .observers = {is_observed ? &observer : NULL});
      if (cases[i].fault != NULL) {
        REQUIRE_ERROR(machine_launch(&m, launch), PTXVM_ERROR_FAULT, cases[i].fault);
        faults[is_observed] = m.fault;
        continue;
      }
      REQUIRE_OK(machine_launch(&m, launch));
      for (uint32_t t = 0; t < 64; t++)
        cr_assert_eq(m.out[t], t % 2 ? cases[i].odd : cases[i].even, "%zu: thread %u", i, t);
    }
    cr_expect_str_eq(faults[0].message, faults[1].message);
    machine_close(&m);
  }
}
