// Random programs that are free of races, in the style that compilers write: most registers are set
// once, so the analysis finds patterns and every way of reaching memory is taken.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "tests/vm/native/tiers.h"

enum { PROGRAMS = 40, STATEMENTS = 36, DEEPEST = 3, MOST_VISIBLE = 256, BLOCKS = 8 };

// The buffer: an input, counters for atomics, and then each thread's own bytes.
enum { INPUT_BYTES = 1 << 16, COUNTER_BYTES = 256, OWN_BYTES = 64, MOST_THREADS = 640 };
enum {
  OWN_START = INPUT_BYTES + COUNTER_BYTES,
  BUFFER_BYTES = OWN_START + BLOCKS * MOST_THREADS * OWN_BYTES
};

typedef struct writer {
  strbuf text;
  uint64_t seed;
  unsigned names;
  unsigned visible[MOST_VISIBLE]; // The registers r<n> that every path here has set.
  unsigned count;
  bool may_fault;
  bool has_whole_warps;
} writer;

static unsigned pick(writer *w, unsigned count) {
  return (unsigned)(random_next(&w->seed) % count);
}
#define ONE_OF(w, choices) (choices)[pick((w), COUNT_OF(choices))]

// The first few are the thread's indices.
static unsigned any(writer *w) {
  unsigned kind = pick(w, 4);
  return w->visible[kind == 0   ? pick(w, 6)
                    : kind == 1 ? pick(w, w->count)
                                : w->count - 1 - pick(w, 3)];
}

// Writes a line. In it A and B are registers to read, N is a number, P is a new predicate, T
// and U are new registers, D and E wide ones, and R is a register to write, usually a new one.
static void say(writer *w, const char *line) {
  unsigned name = ++w->names;
  unsigned a = any(w);
  unsigned b = any(w);
  unsigned target = w->count > 10 && pick(w, 4) == 0 ? w->visible[6 + pick(w, w->count - 6)] : name;
  static const uint32_t numbers[] = {1,  2,  3,   4,   5,          7,          16,
                                     31, 32, 100, 255, 0xFFFFFFE0, 0x7FFFFFF0, 0xFFFFFFFF};
  uint32_t number = ONE_OF(w, numbers);
  for (const char *at = line; *at != '\0'; at++) {
    switch (*at) {
    case 'A': strbuf_printf(&w->text, "r%u", a); break;
    case 'B': strbuf_printf(&w->text, "r%u", b); break;
    case 'R': strbuf_printf(&w->text, "r%u", target); break;
    case 'N': strbuf_printf(&w->text, "%u", number); break;
    case 'P':
    case 'D':
    case 'T':
    case 'U':
    case 'E': strbuf_printf(&w->text, "%c%u", *at, name); break;
    default: strbuf_putc(&w->text, *at);
    }
  }
  strbuf_putc(&w->text, '\n');
  if (strchr(line, 'R') != NULL && target == name && w->count < MOST_VISIBLE)
    w->visible[w->count++] = name;
}

static const char *const ARITHMETIC[] = {
    "add.u32 R, A, B;",
    "add.u32 R, A, N;",
    "sub.u32 R, A, B;",
    "mad.lo.u32 R, A, N, B;",
    "mul.lo.u32 R, A, B;",
    "shl.b32 R, A, 2;",
    "shr.u32 R, A, N;",
    "shr.s32 R, A, 5;",
    "and.b32 R, A, N;",
    "and.b32 R, A, B;",
    "or.b32 R, A, N;",
    "or.b32 R, A, B;",
    "xor.b32 R, A, B;",
    "xor.b32 R, A, N;",
    "not.b32 R, A;",
    "neg.s32 R, A;",
    "mov.u32 R, A;",
    "mov.u32 R, N;",
    "bfe.u32 R, A, 5, 4;",
    "bfe.u32 R, A, 0, 5;",
    "div.s32 R, A, N;",
    "rem.u32 R, A, B;",
    "fns.b32 R, A, 3, 2;",
    "setp.lt.u32 P, A, N; selp.u32 R, A, B, P;",
    "mov.u32 T, A; setp.gt.s32 P, B, N; @!P add.u32 T, T, B; mov.u32 R, T;",
    ("mul.wide.s32 D, A, 12; add.s64 E, D, base; sub.s64 E, E, base; shr.s64 E, E, 9; cvt.u32.u64 "
     "R, E;"),
    "cvt.u64.u32 D, A; shl.b64 E, D, 3; mov.b64 {T, U}, E; xor.b32 R, T, U;",
    ("cvt.s64.s32 D, A; mad.wide.u32 E, B, 5, D; setp.lt.s64 P, E, 100; cvt.u32.u64 T, E; selp.u32 "
     "R, T, 9, P;"),
    "fma.rn.f32 R, A, B, A;",
    "mul.f32 T, A, 0f7f800000; sub.f32 R, T, T;",
    "cvt.rn.f32.u32 R, A;",
    "activemask.b32 T; setp.lt.u32 P, A, N; vote.sync.ballot.b32 R, P, T;",
    "call (R), collatz, (A);",
    "call (R), framed, (A);",
    "call (R), nested, (A);",
    "and.b32 T, A, 3; call (R), recursive, (T, B);",
    "cvta.local.u64 D, slots; call (R), pointed, (D, A);",
};

// The index is kept in range, unless the program is to fault.
static void say_load(writer *w) {
  char line[512];
  static const char *const indices[] = {"and.b32 T, A, 1023;",
                                        "and.b32 T, B, 224; add.u32 T, T, r0;",
                                        "and.b32 T, A, 992; add.u32 T, T, rank;",
                                        "add.s32 T, rank, -3; max.s32 T, T, 0;", "mov.u32 T, r1;"};
  const char *index = w->may_fault && pick(w, 3) == 0 ? "mov.u32 T, A;" : ONE_OF(w, indices);
  static const struct {
    unsigned size;
    const char *load;
  } loads[] = {{1, "s8 R, [D+3]; ld.global.u8 U, [D+1]; add.u32 R, R, U"},
               {2, "u16 R, [D+2]"},
               {4, "u32 R, [D]; ld.global.u32 U, [D+64]; xor.b32 R, R, U"},
               {4, "u32 R, [D+4]"},
               {8, "u64 E, [D]; shr.u64 E, E, 20; cvt.u32.u64 R, E"},
               {4, "v2.s16 {R, U}, [D]; add.u32 R, R, U"},
               {16, "v4.u32 {R, _, U, _}, [D]; sub.u32 R, R, U"}};
  unsigned kind = pick(w, COUNT_OF(loads));
  snprintf(line, sizeof line, "%s mad.wide.%c32 D, T, %u, base; ld%s.%s;", index, "su"[pick(w, 2)],
           loads[kind].size * (1 + pick(w, 3) / 2 * (loads[kind].size < 16 ? 2 : 0)),
           pick(w, 3) == 0 ? "" : ".global", loads[kind].load);
  say(w, line);
}

static const char *const MEMORY[] = {
    "st.global.u32 [own+4], A;",
    "st.u8 [own+9], A;",
    "st.global.v4.u32 [own+16], {A, B, B, A};",
    "setp.lt.u32 P, A, N; @P st.global.u16 [own+12], B;",
    "ld.global.u32 R, [own+4];",
    "st.global.u32 [dense], A;",
    "st.global.v2.u16 [dense+32768], {A, B};",
    "ld.global.u32 R, [dense];",
    "and.b32 T, A, 28; add.u32 T, T, stack; st.local.u32 [T], B;",
    "st.local.u32 [slots+8], A;",
    "and.b32 T, A, 28; add.u32 T, T, stack; ld.local.u32 R, [T];",
    "ld.local.v2.u32 {T, R}, [slots+8];",
    "cvt.u64.u32 D, stack; cvta.local.u64 D, D; ld.u32 R, [D+8];",
    "and.b32 T, A, 12; mov.u32 U, table; add.u32 T, T, U; ld.const.u32 R, [T];",
    "and.b32 T, A, 31; mad.wide.u32 D, T, 4, base; red.global.add.u32 [D+65536], B;",
    "and.b32 T, A, 7; cvt.u64.u32 D, T; add.u64 D, D, base; ld.global.u8 R, [D+9];",
    "and.b32 T, A, 7; mad.wide.u32 D, T, 2, own; st.global.u16 [D+40], B;",
    "mad.wide.u32 D, r3, 8, base; setp.lt.u32 P, A, N; mov.u32 R, 0; @P ld.u32 R, [D+16];",
    "atom.global.max.u32 T, [base+65700], A;",
    "or.b32 T, A, 1; atom.global.add.u32 R, [own+32], T;" /* Adding 0 would look like a wait. */,
    "mov.u32 T, 0; setp.lt.u32 P, A, N; @P ld.global.u32 T, [dense]; mov.u32 R, T;",
};

// The slot is the thread's own, and is also read too soon.
static const char *const COPIES[] = {
    "and.b32 T, A, 1023; mad.wide.u32 D, T, 16, base; cp.async.cg.shared.global [slot], [D], 16;",
    ("and.b32 T, A, 1023; mad.wide.u32 D, T, 8, base; and.b32 U, B, 7; "
     "cp.async.ca.shared.global [slot], [D], 8, U; cp.async.commit_group;"),
    ("mad.wide.u32 D, rank, 4, base; setp.lt.u32 P, A, N; "
     "@P cp.async.ca.shared.global [slot+4], [D], 4; cp.async.commit_group;"),
    "cp.async.commit_group; cp.async.wait_group 1; ld.shared.u32 R, [slot+4];",
    "cp.async.wait_group 0; ld.shared.v2.u32 {T, U}, [slot]; add.u32 R, T, U;",
};

// These need every thread of the block that has not exited.
static const char *const COLLECTIVE[] = {
    ("st.shared.u32 [mine], A; bar.sync 0; and.b32 T, B, 2044; add.u32 T, T, tile_at; "
     "ld.shared.u32 "
     "R, [T]; bar.sync 0;"),
    ("st.shared.u32 [mine], A; bar.sync 0; ld.shared.u32 T, [mine+4]; ld.shared.u32 U, [mine+64]; "
     "add.u32 R, T, U; bar.sync 0;"),
    ("and.b32 T, A, 60; add.u32 T, T, tile_at; red.shared.add.u32 [T], B; bar.sync 0; "
     "ld.shared.u32 "
     "R, [tile+8]; bar.sync 0;"),
    // Each warp has its own counters.
    ("and.b32 T, A, 12; mad.lo.u32 T, r5, 16, T; add.u32 T, T, tile_at; or.b32 U, B, 1; "
     "atom.shared.add.u32 R, [T], U; bar.sync 0;"),
    ("and.b32 T, A, 56; add.u32 T, T, tile_at; mul.wide.u32 D, B, A; red.shared.add.u64 [T], D; "
     "bar.sync 0; ld.shared.v2.u32 {U, R}, [T]; bar.sync 0;"),
    "setp.lt.u32 P, A, N; bar.red.popc.u32 R, 1, P;",
    "setp.lt.u32 P, A, N; vote.sync.any.pred P, P, -1; selp.u32 R, A, B, P;",
    "setp.lt.u32 P, A, N; bar.red.or.pred P, 0, !P; selp.u32 R, A, B, P;",
    "redux.sync.add.u32 R, A, -1;",
    "redux.sync.min.s32 T, A, -1; redux.sync.max.s32 U, B, -1; sub.u32 R, T, U;",
    "redux.sync.min.u32 T, A, -1; redux.sync.max.u32 U, B, -1; sub.u32 R, T, U;",
    ("redux.sync.and.b32 T, A, -1; redux.sync.or.b32 U, B, -1; redux.sync.xor.b32 R, T, -1; "
     "add.u32 "
     "R, R, U;"),
    // Each lane has a mask of its own: of its tile, or of the lanes that are like it.
    "and.b32 T, r2, 24; shl.b32 T, 255, T; setp.lt.u32 P, A, N; vote.sync.ballot.b32 R, P, T;",
    ("and.b32 T, A, 3; match.any.sync.b32 T, T, -1; setp.lt.u32 P, B, N; vote.sync.uni.pred P, P, "
     "T; "
     "bar.warp.sync T; redux.sync.add.u32 U, B, T; selp.u32 R, U, T, P;"),
};

static const char *const OF_WHOLE_WARPS[] = {
    "shfl.sync.down.b32 R, A, N, 31, -1;",
    "shfl.sync.idx.b32 R, A, B, 31, -1;",
    "shfl.sync.idx.b32 R, A, 3, 31, -1;",
    "and.b32 T, r2, 28; shl.b32 T, 15, T; shfl.sync.bfly.b32 R, A, 2, 0x1C1F, T;",
    ("and.b32 T, B, 1; match.any.sync.b32 T, T, -1; bfind.u32 U, T; shfl.sync.idx.b32 R, A, U, 31, "
     "T;"),
    "shfl.sync.up.b32 T|P, A, 2, 0x1000, -1; selp.u32 R, T, B, P;",
    ("mov.b64 D, {A, B}; cvt.rn.f64.s32 E, A; mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 "
     "{D, E}, {E}, {D}, {D, E}; xor.b64 D, D, E; mov.b64 {T, U}, D; xor.b32 R, T, U;"),
    "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {T, R}, {A}, {B}, {B, A};",
    ("mov.u32 T, A; mov.u32 U, B; mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {T, U}, "
     "{A, B}, {B}, {T, U}; mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {T, U}, {U, T}, {A}, "
     "{U, T}; xor.b32 R, T, U;"),
    ("st.shared.u32 [mine], A; bar.sync 0; and.b32 T, B, 2032; add.u32 T, T, tile_at; "
     "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {R, U}, [T]; bar.sync 0;"),
};

static void say_block(writer *w, unsigned statements, unsigned depth, bool is_converged);

static void say_scope(writer *w, unsigned depth, bool is_converged) {
  unsigned outer = w->count;
  say_block(w, 1 + pick(w, 5), depth + 1, is_converged);
  w->count = outer;
}

static void say_control(writer *w, unsigned depth, bool is_converged) {
  unsigned n = ++w->names;
  unsigned kind = pick(w, 5);
  unsigned subject = any(w);
  if (kind <= 1) {
    strbuf_printf(&w->text, "and.b32 T%u, r%u, %u; setp.eq.u32 P%u, T%u, 0; @P%u bra X%u;\n", n,
                  subject, 1U << pick(w, 7), n, n, n, n);
    say_scope(w, depth, false);
    strbuf_printf(&w->text, "bra Y%u; X%u:\n", n, n);
    if (kind == 0) say_scope(w, depth, false);
  } else if (kind == 2) {
    strbuf_printf(&w->text,
                  "and.b32 T%u, r%u, 1; Z%u: .branchtargets X%u, W%u; brx.idx T%u, Z%u; W%u:\n", n,
                  subject, n, n, n, n, n, n);
    say_scope(w, depth, false);
    strbuf_printf(&w->text, "X%u:\n", n);
  } else {
    bool is_uniform = kind == 3;
    strbuf_printf(&w->text, "and.b32 T%u, r%u, 3; X%u:\n", n, is_uniform ? 3 : subject, n);
    say_scope(w, depth, is_converged && is_uniform);
    if (!is_uniform && pick(w, 2))
      strbuf_printf(&w->text, "setp.eq.u32 P%u, r%u, 5; @P%u bra Y%u;\n", n, any(w), n, n);
    strbuf_printf(&w->text, "sub.s32 T%u, T%u, 1; setp.ge.s32 P%u, T%u, 0; @P%u bra X%u;\n", n, n,
                  n, n, n, n);
  }
  strbuf_printf(&w->text, "Y%u:\n", n);
}

static void say_block(writer *w, unsigned statements, unsigned depth, bool is_converged) {
  for (unsigned i = 0; i < statements; i++) {
    unsigned kind = pick(w, 22);
    if (kind < 3 && depth < DEEPEST) {
      say_control(w, depth, is_converged);
    } else if (kind < 6) {
      say_load(w);
    } else if (kind < 9) {
      say(w, ONE_OF(w, MEMORY));
    } else if (kind < 11 && is_converged) {
      bool shuffles = w->has_whole_warps && pick(w, 2);
      say(w, shuffles ? ONE_OF(w, OF_WHOLE_WARPS) : ONE_OF(w, COLLECTIVE));
    } else if (kind == 11 && !w->has_whole_warps && pick(w, 3) == 0) {
      say(w, pick(w, 2) ? "and.b32 T, A, 15; setp.eq.u32 P, T, 9; @P ret;"
                        : "and.b32 T, A, 15; setp.eq.u32 P, T, 9; @P bra end;");
    } else if (kind == 12 || kind == 13) {
      say(w, ONE_OF(w, COPIES));
    } else {
      say(w, ONE_OF(w, ARITHMETIC));
    }
    if (pick(w, 2))
      strbuf_printf(&w->text, "mad.lo.u32 sum, sum, 31, r%u;\n", w->visible[w->count - 1]);
  }
}

static void say_program(writer *w, uint32_t threads) {
  strbuf_printf(
      &w->text,
      PTX_HEADER
      ".const .u32 table[4] = {5, 6, 7, 8};\n"
      ".func (.reg .b32 y) collatz(.reg .b32 x) { .reg .pred odd; and.b32 y, x, 1;\n"
      "setp.ne.u32 odd, y, 0; shr.u32 y, x, 1; @!odd ret; mad.lo.u32 y, x, 3, 1; }\n"
      ".func (.reg .b32 y) framed(.reg .b32 x) { .local .b32 l; st.local.u32 [l], x;\n"
      "ld.local.u32 y, [l]; not.b32 y, y; }\n"
      ".func (.reg .b32 y) nested(.reg .b32 x) { .reg .pred p; .reg .b32 n; mov.u32 y, x;\n"
      "and.b32 n, x, 3; again: call (y), collatz, (y); setp.eq.u32 p, y, 4; @p ret;\n"
      "call (y), framed, (y); sub.s32 n, n, 1; setp.ge.s32 p, n, 0; @p bra again; }\n"
      ".func (.reg .b32 y) recursive(.reg .b32 n, .reg .b32 x) { .reg .pred p; .local .b32 l;\n"
      "st.local.u32 [l], x; mov.u32 y, 7; setp.eq.u32 p, n, 0; @p ret; sub.u32 y, n, 1;\n"
      "call (y), recursive, (y, y); .reg .b32 z; ld.local.u32 z, [l]; mad.lo.u32 y, y, 3, z; }\n"
      // As -G has it, with pointers that pass through memory.
      ".func (.reg .b32 y) pointed(.reg .b64 at, .reg .b32 x) { .local .align 8 .b8 l[16];\n"
      ".reg .b64 sp, q; .reg .b32 z; cvta.local.u64 sp, l; st.u64 [sp], at; st.u32 [sp+8], x;\n"
      "call (z), framed, (x); ld.u64 q, [sp]; ld.s16 y, [q+6]; st.u8 [q+1], z; and.b32 z, x, 7;\n"
      "mad.wide.u32 q, z, 4, q; ld.u32 z, [q]; add.u32 y, y, z; ld.u32 z, [sp+8]; st.u32 [q], z; "
      "}\n"
      ".entry k(.param .u64 o) { .reg .pred P<2000>; .reg .b32 r<2000>, T<2000>, U<2000>, rank, "
      "sum, stack, mine, tile_at, slot; .shared .align 16 .b8 copied[10240];\n"
      ".reg .b64 D<2000>, E<2000>, base, own, dense; .local .align 16 .b32 slots[8]; .shared "
      ".align 16 .b32 tile[704];\n"
      "ld.param.u64 base, [o]; ld.global.u64 base, [base]; mov.u32 sum, 0; mov.u32 stack, slots;\n"
      "st.local.v4.u32 [slots], {1, 2, 3, 4}; st.local.v4.u32 [slots+16], {5, 6, 7, 8};\n"
      "mov.u32 r0, %%tid.x; mov.u32 r1, %%tid.y; mov.u32 r2, %%laneid; mov.u32 r3, %%ctaid.x;\n"
      "mov.u32 T0, %%tid.z; mov.u32 U0, %%ntid.y; mad.lo.u32 T1, T0, U0, r1; mov.u32 U1, "
      "%%ntid.x;\n"
      "mad.lo.u32 rank, T1, U1, r0; mad.lo.u32 r4, r3, %u, rank; mov.u32 r5, %%warpid;\n"
      "mad.wide.u32 D0, r4, %u, base; add.u64 own, D0, %u; mad.wide.s32 D1, r4, 4, base; add.u64 "
      "dense, D1, %u;\n"
      "mov.u32 tile_at, tile; mad.lo.u32 mine, rank, 4, tile_at; mov.u32 T2, mine;\n"
      "mov.u32 slot, copied; mad.lo.u32 slot, rank, 16, slot; st.shared.v2.u32 [slot], {1, 2};\n"
      "clear: st.shared.u32 [T2], 0; add.u32 T2, T2, %u; sub.u32 U2, T2, tile_at; setp.lt.u32 P0, "
      "U2, 2816; @P0 bra clear; bar.sync 0;\n",
      threads, OWN_BYTES, OWN_START, BUFFER_BYTES, 4 * threads);
  for (w->count = 0; w->count < 6; w->count++) w->visible[w->count] = w->count;
  w->names = w->count;
  say_block(w, STATEMENTS, 0, true);
  // The registers that a matrix instruction names stay in the interpreter's rows.
  for (unsigned i = 0; w->has_whole_warps && i < w->count; i += 1 + pick(w, 2)) {
    strbuf_printf(&w->text,
                  "movmatrix.sync.aligned.m8n8.trans.b16 T0, r%u; add.u32 sum, sum, T0;\n",
                  w->visible[i]);
  }
  strbuf_puts(&w->text, "end: st.global.u32 [own], sum; }\n");
}

static uint32_t warp_of(const vm_fault *fault, const uint32_t shape[3]) {
  return (fault->thread[0] + shape[0] * (fault->thread[1] + shape[1] * fault->thread[2])) / 32;
}

static void compare_programs(uint64_t first_seed, bool may_fault) {
  static const uint32_t shapes[][3] = {{256, 1, 1}, {16, 8, 1},  {45, 1, 1}, {8, 4, 3}, {5, 7, 2},
                                       {1, 1, 1},   {64, 10, 1}, {32, 1, 1}, {16, 3, 1}};
  enum { SIZE = BUFFER_BYTES + 2 * 32768 };
  uint64_t count = test_cases(PROGRAMS) / (may_fault ? 2 : 1);
  uint64_t *bytes = mem_alloc(SIZE);
  uint64_t faults = 0;
  uint64_t overtaken = 0;
  for (uint64_t i = 0, seed = 1; i < SIZE / sizeof *bytes; i++) bytes[i] = random_next(&seed);
  for (uint64_t program = first_seed; program < first_seed + count; program++) {
    const uint32_t *shape = shapes[program % COUNT_OF(shapes)];
    uint32_t threads = shape[0] * shape[1] * shape[2];
    if (may_fault && threads > 256) continue; // Which bundle of warps faults first is left open.
    writer w = {.seed = program,
                .may_fault = may_fault,
                .has_whole_warps = threads % 32 == 0 && program % 2 == 0};
    say_program(&w, threads);
    outcome both[2];
    (program / 2 % 2 ? run_hastily_on_both
                     : run_on_both)(w.text.data,
                                    (vm_launch){.grid = {may_fault ? 1 : BLOCKS, 1, 1},
                                                .block = {shape[0], shape[1], shape[2]}},
                                    bytes, SIZE, both);
    faults += both[0].status != PTXVM_OK;
    cr_assert_eq(both[0].status, both[1].status, "program %" PRIu64 ":\n%s", program, w.text.data);
    cr_assert(may_fault || both[0].status == PTXVM_OK, "%s\n%s", both[0].fault.message,
              w.text.data);
    if (both[0].status != PTXVM_OK &&
        warp_of(&both[0].fault, shape) != warp_of(&both[1].fault, shape)) {
      overtaken++; // While some warps wait for the interpreter, the rest run ahead.
    } else if (both[0].status != PTXVM_OK) {
      cr_assert_str_eq(both[0].fault.message, both[1].fault.message,
                       "program %" PRIu64 ": %s\nagainst %s\n%s", program, both[0].fault.message,
                       both[1].fault.message, w.text.data);
    } else {
      cr_assert_eq(first_difference(both, SIZE), SIZE,
                   "program %" PRIu64 " differs at byte %zu:\n%s", program,
                   first_difference(both, SIZE), w.text.data);
    }
    free_outcomes(both);
    strbuf_free(&w.text);
  }
  cr_expect(!may_fault || faults > count / 8);
  cr_expect_leq(overtaken, (faults + 9) / 10, "%" PRIu64 " of %" PRIu64 " name another warp",
                overtaken, faults);
  mem_free(bytes);
}

Test(programs, give_the_same_bits) { compare_programs(0, false); }
Test(programs, give_the_same_faults) { compare_programs(1000000, true); }

// The first time that a worker comes to a load, a service stages its bytes.
Test(programs, a_uniform_load_reaches_a_warps_last_row_alone) {
  static const char ptx[] = PTX_HEADER KERNEL(
      "ld.global.u64 out, [out]; mov.u32 r0, %tid.y; setp.eq.u32 p0, r0, 0; @p0 ret;\n"
      "ld.global.u32 r1, [out]; st.global.u32 [out+4], r1;");
  const uint32_t words[] = {1234, 0};
  outcome both[2];
  run_on_both(ptx, (vm_launch){.grid = {1, 1, 1}, .block = {16, 2, 1}}, words, sizeof words, both);
  for (int i = 0; i < 2; i++) cr_expect_eq(((const uint32_t *)both[i].bytes)[1], 1234);
  free_outcomes(both);
}
