// Each way in which a launch can fail, and what its report says.
#include <stdlib.h>
#include <string.h>

#include "tests/vm/interpret/fixture.h"

#define ONLY_THREAD_70 "setp.ne.u32 p0, t, 70; @p0 ret; "

static const struct {
  const char *ptx;
  vm_fault_kind kind;
  const char *words;
} faults[] = {
    {KERNEL("setp.eq.u32 p0, t, 70; selp.u64 d0, 8, out, p0; st.global.u32 [d0], t;"),
     VM_FAULT_ILLEGAL_ADDRESS,
     "4-byte store at address 0x8 in kernel 'k', block (0,0,0), thread (70,0,0)"},
    {KERNEL("mad.wide.u32 d0, t, 4, out; ld.global.u32 r0, [d0+65256];"), VM_FAULT_ILLEGAL_ADDRESS,
     "thread (70,0,0)"},
    {KERNEL("mad.wide.s32 d0, t, -4, out; ld.u32 r0, [d0+276];"), VM_FAULT_ILLEGAL_ADDRESS,
     "thread (70,0,0)"},
    {KERNEL(ONLY_THREAD_70 "ld.global.v2.u32 {r0, r1}, [out+4];"), VM_FAULT_MISALIGNED_ADDRESS,
     "8-byte load"},
    {KERNEL(".shared .b32 s[64]; mov.u32 r0, s; mad.lo.u32 r0, t, 4, r0; st.shared.u32 [r0], t;"),
     VM_FAULT_ILLEGAL_ADDRESS, "shared address"},
    {KERNEL(".local .b32 l[70]; mov.u32 r0, l; mad.lo.u32 r0, t, 4, r0; st.local.u32 [r0], t;"),
     VM_FAULT_ILLEGAL_ADDRESS, "local address"},
    {KERNEL(".local .b32 l; cvta.local.u64 d0, l; atom.add.u32 r0, [d0], 1;"),
     VM_FAULT_INVALID_ADDRESS_SPACE, "atomic"},
    {".const .b32 c; " KERNEL("cvta.const.u64 d0, c; st.u32 [d0], t;"), VM_FAULT_ILLEGAL_ADDRESS,
     "read-only"},
    {KERNEL(ONLY_THREAD_70 "trap;"), VM_FAULT_TRAP, "thread (70,0,0), at line 6 of a.ptx"},
    {KERNEL("f: .callprototype _ (); call out, (), f;"), VM_FAULT_INVALID_PC, "not a function"},
    {KERNEL("list: .branchtargets a; brx.idx t, list; a: ret;"), VM_FAULT_INVALID_PC,
     "thread (1,0,0)"},
    {KERNEL("bar.sync t;"), VM_FAULT_ILLEGAL_INSTRUCTION, "barrier 32"},
    {KERNEL("alloca.u64 d0, 1000000;"), VM_FAULT_STACK_OVERFLOW, "stack overflow"},
    {KERNEL("shr.u32 r0, t, 5; bar.sync r0;"), VM_FAULT_DEADLOCK, "a barrier that can never"},
    {KERNEL("bar.sync 0, 256;"), VM_FAULT_DEADLOCK, "a barrier that can never"},
    {KERNEL("setp.eq.u32 p0, t, 3; @p0 bar.warp.sync -1; bar.sync 0;"), VM_FAULT_DEADLOCK,
     "member mask"},
    // Lanes 0 and 1 name each other, but lane 1 also names lane 2, which goes on alone.
    {KERNEL("mov.u32 r0, %lanemask_eq; setp.lt.u32 p0, t, 2; @p0 mad.lo.u32 r0, t, 4, 3; "
            "bar.warp.sync r0; bar.sync 0;"),
     VM_FAULT_DEADLOCK, "member mask"},
    // Lane 0 names lane 1, which names only itself.
    {KERNEL("mov.u32 r0, %lanemask_eq; setp.eq.u32 p0, t, 0; @p0 mov.u32 r0, 3; "
            "bar.warp.sync r0; bar.sync 0;"),
     VM_FAULT_DEADLOCK, "member mask"},
    {KERNEL(".shared .b64 m; mbarrier.init.shared.b64 [m], 1; wait: "
            "mbarrier.try_wait.parity.shared.b64 p0, [m], 0; @!p0 bra wait;"),
     VM_FAULT_DEADLOCK, "an mbarrier"},
};

Test(faults, name_their_cause_and_place) {
  for (size_t i = 0; i < COUNT_OF(faults); i++) {
    strbuf text = {0};
    strbuf_printf(&text, PTX_HEADER "%s", faults[i].ptx);
    machine m;
    REQUIRE_OK(machine_open(&m, text.data, NULL));
    REQUIRE_ERROR(machine_launch(&m, SHAPE(1, 96)), PTXVM_ERROR_FAULT, faults[i].words);
    cr_expect_eq(m.fault.kind, faults[i].kind, "%s", m.fault.message);
    cr_expect_eq(m.fault.line, 6, "%s", m.fault.message);
    machine_close(&m);
    strbuf_free(&text);
  }
}

Test(faults, recursion_is_bounded_by_the_stack_limit) {
  machine m;
  REQUIRE_OK(machine_open(
      &m,
      PTX_HEADER
      ".func down(.reg .b32 n) { .local .b8 pad[64]; .reg .pred p;\n"
      "setp.ne.u32 p, n, 0; sub.u32 n, n, 1; @p call down, (n); }\n" KERNEL("call down, (200);"),
      NULL));
  REQUIRE_ERROR(machine_launch(&m, SHAPE(1, 32)), PTXVM_ERROR_FAULT, "stack overflow");
  REQUIRE_OK(machine_launch(&m, SHAPE(1, 32, .stack_bytes = 16384)));
  machine_close(&m);
}

Test(faults, a_runaway_kernel_is_timed_out_or_cancelled) {
  machine m;
  REQUIRE_OK(machine_open(&m, PTX_HEADER KERNEL("again: bra again;"), NULL));
  REQUIRE_ERROR(machine_launch(&m, SHAPE(1000, 64, .timeout_seconds = 0.05)), PTXVM_ERROR_FAULT,
                "timeout after 0.05 s");
  cr_expect_eq(m.fault.kind, VM_FAULT_TIMEOUT);
  const atomic_bool cancel = true;
  REQUIRE_ERROR(machine_launch(&m, SHAPE(4, 64, .cancel = &cancel)), PTXVM_ERROR_FAULT,
                "cancelled");
  machine_close(&m);
}

Test(faults, only_the_kernel_with_an_unsupported_instruction_is_refused) {
  machine m;
  REQUIRE_OK(machine_open(
      &m, PTX_HEADER KERNEL("txq.num_samples.b32 r0, [out];") ".entry fine() { ret; }", NULL));
  REQUIRE_ERROR(machine_launch(&m, SHAPE(1, 1)), PTXVM_ERROR_UNSUPPORTED,
                "a.ptx:6: kernel 'k' uses txq.num_samples");
  REQUIRE_OK(vm_kernel_prepare(vm_program_find_kernel(m.program, "fine"), NULL));
  machine_close(&m);
}

Test(faults, shapes_and_frames_past_the_limits_are_refused) {
  machine m;
  REQUIRE_OK(
      machine_open(&m, PTX_HEADER KERNEL("ret;") ".entry big() { .local .b8 l[600000]; }", NULL));
  REQUIRE_ERROR(machine_launch(&m, SHAPE(1, 1025)), PTXVM_ERROR_INVALID_ARGUMENT, "1024 threads");
  REQUIRE_ERROR(machine_launch(&m, SHAPE(3, 1, .cluster = {2, 1, 1})), PTXVM_ERROR_INVALID_ARGUMENT,
                "clusters");
  REQUIRE_ERROR(vm_kernel_prepare(vm_program_find_kernel(m.program, "big"), NULL),
                PTXVM_ERROR_LIMIT, "local memory");
  machine_close(&m);
}
