// An instruction must give the same on an index that steps evenly across the threads, which the
// machine need not compute lane by lane, as on the same values read from memory.
#include "base/macros.h"
#include "tests/vm/interpret/fixture.h"

enum { BLOCKS = OUT_WORDS / 8 };

// `x` is the index and `n` is the same in all threads; `w` and `m` are their lower halves, and
// the result is `y` or `v`.
static const char *const INSTRUCTIONS[] = {
    "and.b32 v, w, m",
    "and.b64 y, n, x",
    "or.b32 v, m, w",
    "or.b64 y, x, n",
    "xor.b32 v, w, m",
    "xor.b64 y, x, n",
    "div.u32 v, w, m",
    "div.s32 v, w, m",
    "rem.u32 v, w, m",
    "rem.s32 v, w, m",
    "div.u64 y, x, n",
    "div.s64 y, x, n",
    "rem.u64 y, x, n",
    "rem.s64 y, x, n",
    "and.b32 r7, m, 63; shr.u32 v, w, r7",
    "and.b32 r7, m, 63; shr.s32 v, w, r7",
    "and.b32 r7, m, 127; shr.s64 y, x, r7",
    "and.b32 r7, m, 63; shl.b64 y, x, 32; shr.s64 y, y, r7",
    "and.b32 r7, m, 63; shl.b64 y, x, 32; shr.u64 y, y, r7",
    "min.s32 v, w, m",
    "max.u32 v, m, w",
    "min.u64 y, n, x",
    "max.s64 y, x, n",
    "setp.lt.s32 p1, w, m; selp.b64 y, x, n, p1",
};

// Near a power of two, of either sign.
static uint64_t near_an_edge(uint64_t *seed) {
  const uint64_t bits = random_next(seed);
  const uint64_t value = (UINT64_C(1) << bits % 64 >> (bits >> 6) % 2 * bits % 33) +
                         ((bits >> 16) % 3 == 0 ? (bits >> 20) % 600 - 300 : (bits >> 20) % 2 - 1);
  return (bits >> 8) % 3 == 0 ? -value : value;
}

Test(forms, give_what_lanes_do) {
  strbuf text = {0};
  strbuf_puts(&text, PTX_HEADER
              ".visible .entry k(.param .u64 o) { .reg .pred p<2>; .reg .b32 t, v, w, m, r<8>;\n"
              ".reg .b64 x, y, n, first, d<4>; .local .b64 kept;\n"
              "ld.param.u64 d0, [o]; mov.u32 r0, %ctaid.x; mad.wide.u32 d0, r0, 32, d0;\n"
              "ld.global.v2.u64 {d1, n}, [d0]; ld.global.v2.u64 {d2, d3}, [d0+16];\n"
              "cvt.u64.u32 x, %tid.x; mad.lo.u64 d1, x, d2, d1; cvt.u64.u32 x, %tid.y;\n"
              "mad.lo.u64 d1, x, d3, d1; cvt.u32.u64 m, n; st.local.u64 [kept], d1;\n"
              "ld.local.u64 d2, [kept]; mov.u32 t, %laneid; setp.eq.u32 p0, t, m; @p0 ret;\n");
  for (size_t i = 0; i < COUNT_OF(INSTRUCTIONS); i++) {
    for (int is_read = false; is_read <= true; is_read++) {
      strbuf_printf(&text, "mov.b64 x, %s; cvt.u32.u64 w, x; mov.b64 y, 0; mov.b32 v, 0; %s; ",
                    is_read ? "d2" : "d1", INSTRUCTIONS[i]);
      strbuf_puts(&text, is_read ? "mad.wide.u32 y, v, 1, y; setp.ne.u64 p0, y, first; @p0 trap;\n"
                                 : "mad.wide.u32 first, v, 1, y; ");
    }
  }
  strbuf_puts(&text, "}\n");
  machine m;
  REQUIRE_OK(machine_open(&m, text.data, NULL));
  static const int64_t slopes[] = {1, 1, 1, 2, 4, 3, -1, -8, 0, 256, INT64_C(1) << 31};
  uint64_t seed = 1;
  for (uint32_t round = 0; round < 6; round++) {
    for (uint64_t *each = (uint64_t *)m.out; each < (uint64_t *)m.out + 4 * BLOCKS; each += 4) {
      each[0] = near_an_edge(&seed);
      each[1] = near_an_edge(&seed);
      each[2] = (uint64_t)slopes[random_next(&seed) % COUNT_OF(slopes)];
      each[3] = (uint64_t)slopes[random_next(&seed) % COUNT_OF(slopes)] * 16;
    }
    REQUIRE_OK(
        machine_launch(&m, (vm_launch){.grid = {BLOCKS, 1, 1},
                                       .block = {round % 2 ? 64 : 16, 1 + round % 2 * 2, 1}}));
  }
  machine_close(&m);
  strbuf_free(&text);
}
