// Blocks that change tier on their way. Results cannot tell the tiers apart, but the order of warps
// can: the interpreter runs them in step, and native code one after another.
#include <stdio.h>

#include "tests/vm/interpret/fixture.h"
#include "vm/native/native.h"

enum { TURNS = 50, THREADS = 128 };

// In block 2, `loopers` take tickets. Each keeps how far apart its last two were.
static void expect_adoption(const char *before, const char *after, uint32_t loopers) {
  char ptx[2048];
  snprintf(ptx, sizeof ptx, "%s%s\n%s%s\n%s",
           PTX_HEADER
           ".entry k(.param .u64 o) { .reg .pred p<2>; .reg .b32 t, r<5>; .reg .b64 out, d;\n"
           "mov.u32 r0, %ctaid.x; setp.ne.u32 p0, r0, 2; @p0 ret; mov.u32 r1, 0; mov.u32 r2, 0;\n"
           "mov.u32 r3, 0; mov.u32 t, %tid.x; ld.param.u64 out, [o]; mad.wide.u32 d, t, 4, out;\n",
           before,
           "again: mov.u32 r3, r2; atom.global.add.u32 r2, [out+4096], 1; add.u32 r1, r1, 1;\n"
           "setp.lt.u32 p0, r1, 50; @p0 bra again; over: ",
           after, "sub.u32 r2, r2, r3; mad.lo.u32 r2, r1, 1000, r2; st.global.u32 [d], r2; }");
  machine m;
  REQUIRE_OK(machine_open(&m, ptx, NULL));
  REQUIRE_OK(machine_launch(&m, SHAPE(3, THREADS, .tier = &vm_native_hasty_tier)));
  for (uint32_t t = 0; t < THREADS; t++) {
    uint32_t in_warp = (uint32_t)__builtin_popcount(loopers);
    uint32_t expected = loopers >> t % 32 & 1 ? 1000 * TURNS + in_warp : 0;
    cr_assert_eq(m.out[t], expected, "thread %u has %u:\n%s", t, m.out[t], ptx);
  }
  machine_close(&m);
}

#define ODD_LANES "and.b32 r4, t, 1; setp.eq.u32 p1, r4, 0; "

Test(adoption, takes_whole_warps) { expect_adoption("", "", UINT32_MAX); }

Test(adoption, keeps_the_lanes_that_wait_beyond_the_loop) {
  expect_adoption(ODD_LANES "@p1 bra over;", "", 0xAAAAAAAA);
  expect_adoption(ODD_LANES "@p1 bra over;", "bar.sync 0;", 0xAAAAAAAA);
}

Test(adoption, leaves_out_the_lanes_that_have_exited) {
  expect_adoption(ODD_LANES "@p1 ret;", "bar.sync 0;", 0xAAAAAAAA);
}
