// Random programs with tangled control flow must give each thread what it would get alone. This
// tries the engine's shortcuts (shared rows, unmasked writes, linear forms) in every combination.
#include <inttypes.h>
#include <string.h>

#include "tests/vm/interpret/fixture.h"
#include "vm/native/native.h"

enum { PROGRAMS = 300, STEPS = 48, REGISTERS = 4, BACK_JUMPS = 12, SLOTS = 4 };
enum { WORDS_PER_THREAD = 3 * REGISTERS, MOST_THREADS = 600 };

// clang-format off
typedef enum kind {
  CONSTANT, THREAD, COPY, ADD, SUBTRACT, MULTIPLY_ADD, SHIFT, MIX, EXTEND, MULTIPLY_WIDE, ADD_WIDE,
  NARROW, LESS, LESS_SIGNED, SAVE, RESTORE, CALL, JUMP, KINDS
} kind;
// clang-format on

typedef struct step {
  kind kind;
  unsigned to, a, b;
  uint32_t number;
  int guard; // A predicate, or -1.
  bool negated;
} step;

static step random_step(uint64_t *seed) {
  static const uint32_t numbers[] = {0, 1, 3, 17, 200, 0x7ffffff0, 0x80000000, 0xfffffff0};
  step s = {.kind = (kind)min_u64(random_between(seed, 0, KINDS + 2), JUMP)};
  s.to = random_next(seed) % REGISTERS;
  s.a = random_next(seed) % REGISTERS;
  s.b = random_next(seed) % REGISTERS;
  s.number =
      s.kind == JUMP ? random_next(seed) % STEPS : numbers[random_next(seed) % COUNT_OF(numbers)];
  s.guard = random_next(seed) % (s.kind == JUMP ? 1 : 5) == 0 ? (int)(random_next(seed) % 2) : -1;
  s.negated = random_next(seed) % 2;
  return s;
}

static void print_step(strbuf *t, const step *s, unsigned index) {
  bool goes_back = s->kind == JUMP && s->number <= index;
  strbuf_printf(t, "L%u: ", index);
  if (s->kind == SAVE || s->kind == RESTORE) {
    strbuf_printf(t, "and.b32 at, r%u, %d; mov.u32 r4, slots; mad.lo.u32 at, at, 4, r4; ", s->a,
                  SLOTS - 1);
  }
  if (goes_back)
    strbuf_printf(t, "sub.s32 fuel, fuel, 1; setp.lt.s32 p2, fuel, 0; @p2 bra L%u; ", index + 1);
  if (s->guard >= 0) strbuf_printf(t, "@%sp%d ", s->negated ? "!" : "", s->guard);
  unsigned to = s->to, a = s->a, b = s->b;
  switch (s->kind) {
  case CONSTANT: strbuf_printf(t, "mov.u32 r%u, %u;\n", to, s->number); break;
  case THREAD: strbuf_printf(t, "mov.u32 r%u, %%tid.%c;\n", to, "xxyz"[a]); break;
  case COPY: strbuf_printf(t, "mov.u32 r%u, r%u;\n", to, a); break;
  case ADD: strbuf_printf(t, "add.u32 r%u, r%u, %u;\n", to, a, s->number); break;
  case SUBTRACT: strbuf_printf(t, "sub.u32 r%u, r%u, r%u;\n", to, a, b); break;
  case MULTIPLY_ADD:
    strbuf_printf(t, "mad.lo.u32 r%u, r%u, %u, r%u;\n", to, a, s->number, b);
    break;
  case SHIFT: strbuf_printf(t, "shl.b32 r%u, r%u, %u;\n", to, a, s->number % 35); break;
  case MIX: strbuf_printf(t, "xor.b32 r%u, r%u, r%u;\n", to, a, b); break;
  case EXTEND: strbuf_printf(t, "cvt.s64.s32 d%u, r%u;\n", to, a); break;
  case MULTIPLY_WIDE: strbuf_printf(t, "mul.wide.u32 d%u, r%u, r%u;\n", to, a, b); break;
  case ADD_WIDE: strbuf_printf(t, "add.u64 d%u, d%u, d%u;\n", to, a, b); break;
  case NARROW: strbuf_printf(t, "cvt.u32.u64 r%u, d%u;\n", to, a); break;
  case LESS: strbuf_printf(t, "setp.lt.u32 p%u, r%u, %u;\n", to % 2, a, s->number); break;
  case LESS_SIGNED: strbuf_printf(t, "setp.lt.s64 p%u, d%u, d%u;\n", to % 2, a, b); break;
  case SAVE: strbuf_printf(t, "st.local.u32 [at], r%u;\n", b); break;
  case RESTORE: strbuf_printf(t, "ld.local.u32 r%u, [at];\n", to); break;
  case CALL: // Only one of the two is inlined.
    strbuf_printf(t, "call (r%u), %s, (r%u);\n", to, b % 2 ? "collatz" : "framed", a);
    break;
  default: strbuf_printf(t, "bra L%u;\n", s->number); break;
  }
}

static void print_program(strbuf *t, const step *steps) {
  strbuf_puts(
      t, PTX_HEADER
      ".func (.reg .b32 y) collatz(.reg .b32 x) { .reg .pred odd; and.b32 y, x, 1;\n"
      "setp.ne.u32 odd, y, 0; shr.u32 y, x, 1; @!odd ret; mad.lo.u32 y, x, 3, 1; }\n"
      ".func (.reg .b32 y) framed(.reg .b32 x) { .local .b32 l; st.local.u32 [l], x;\n"
      "ld.local.u32 y, [l]; call (y), collatz, (y); }\n"
      ".entry k(.param .u64 o) { .reg .pred p<3>; .reg .b32 r<6>, at, fuel; .reg .b64 d<6>;\n"
      ".local .align 16 .b32 slots[4]; st.local.v4.u32 [slots], {0, 0, 0, 0};\n"
      "mov.u32 r0, %tid.x; mov.u32 r1, %tid.y; mov.u32 r2, 0; mov.u32 r3, 0;\n"
      "setp.lt.u32 p0, r0, 9; setp.lt.u32 p1, r1, 2;\n");
  for (unsigned i = 0; i < REGISTERS; i++) strbuf_printf(t, "mov.u64 d%u, 0;\n", i);
  strbuf_printf(t, "mov.u32 fuel, %d;\n", BACK_JUMPS);
  for (unsigned i = 0; i < STEPS; i++) print_step(t, &steps[i], i);
  strbuf_printf(t,
                "L%d: mov.u32 at, %%warpid; mov.u32 r4, %%laneid; mad.lo.u32 at, at, 32, r4;\n"
                "mov.u32 r4, %%ctaid.x; mad.lo.u32 at, r4, %d, at;\n"
                "ld.param.u64 d4, [o]; mad.wide.u32 d4, at, %d, d4;\n"
                "st.v4.u32 [d4], {r0, r1, r2, r3}; st.v2.u64 [d4+16], {d0, d1};\n"
                "st.v2.u64 [d4+32], {d2, d3}; }\n",
                STEPS, MOST_THREADS, WORDS_PER_THREAD * 4);
}

typedef struct thread {
  uint32_t r[REGISTERS];
  uint64_t d[REGISTERS];
  uint32_t slots[SLOTS];
  bool p[2];
  uint32_t tid[3];
} thread;

static void apply(thread *t, const step *s) {
  uint32_t a = t->r[s->a], b = t->r[s->b], *to = &t->r[s->to];
  switch (s->kind) {
  case CONSTANT: *to = s->number; break;
  case THREAD: *to = t->tid[s->a > 0 ? s->a - 1 : 0]; break;
  case COPY: *to = a; break;
  case ADD: *to = a + s->number; break;
  case SUBTRACT: *to = a - b; break;
  case MULTIPLY_ADD: *to = a * s->number + b; break;
  case SHIFT: *to = (uint32_t)((uint64_t)a << s->number % 35); break;
  case MIX: *to = a ^ b; break;
  case EXTEND: t->d[s->to] = (uint64_t)(int32_t)a; break;
  case MULTIPLY_WIDE: t->d[s->to] = (uint64_t)a * b; break;
  case ADD_WIDE: t->d[s->to] = t->d[s->a] + t->d[s->b]; break;
  case NARROW: *to = (uint32_t)t->d[s->a]; break;
  case LESS: t->p[s->to % 2] = a < s->number; break;
  case LESS_SIGNED: t->p[s->to % 2] = (int64_t)t->d[s->a] < (int64_t)t->d[s->b]; break;
  case SAVE: t->slots[a % SLOTS] = b; break;
  case RESTORE: *to = t->slots[a % SLOTS]; break;
  default: *to = a % 2 != 0 ? 3 * a + 1 : a / 2; break;
  }
}

static thread run_alone(const step *steps, uint32_t rank, const uint32_t block[3]) {
  thread t = {.tid = {rank % block[0], rank / block[0] % block[1], rank / block[0] / block[1]}};
  t.r[0] = t.tid[0];
  t.r[1] = t.tid[1];
  t.p[0] = t.r[0] < 9;
  t.p[1] = t.r[1] < 2;
  int fuel = BACK_JUMPS;
  for (unsigned next = 0; next < STEPS;) {
    const step *s = &steps[next++];
    if (s->kind == JUMP && s->number < next && --fuel < 0) continue;
    if (s->guard >= 0 && t.p[s->guard] == s->negated) continue;
    if (s->kind == JUMP) {
      next = s->number;
    } else {
      apply(&t, s);
    }
  }
  return t;
}

Test(random_flow, threads_get_what_they_would_alone) {
  static const uint32_t blocks[][3] = {
      {256, 1, 1}, {45, 1, 1}, {16, 19, 1}, {5, 7, 9}, {MOST_THREADS, 1, 1}};
  for (uint64_t program = 0; program < test_cases(PROGRAMS); program++) {
    uint64_t seed = program;
    step steps[STEPS];
    for (unsigned i = 0; i < STEPS; i++) steps[i] = random_step(&seed);
    strbuf text = {0};
    print_program(&text, steps);
    const uint32_t *block = blocks[program % COUNT_OF(blocks)];
    machine m;
    REQUIRE_OK(machine_open(&m, text.data, NULL));
    vm_launch launch = {.grid = {2, 1, 1}, .block = {block[0], block[1], block[2]}};
    REQUIRE_OK(vm_native_choose(&launch));
    if (launch.tier != NULL && program % 2 != 0) launch.tier = &vm_native_hasty_tier;
    REQUIRE_OK(machine_launch(&m, launch));
    for (uint32_t rank = 0; rank < 2 * MOST_THREADS; rank++) {
      if (rank % MOST_THREADS >= block[0] * block[1] * block[2]) continue;
      thread alone = run_alone(steps, rank % MOST_THREADS, block);
      if (memcmp(&alone, m.out + rank * WORDS_PER_THREAD, WORDS_PER_THREAD * sizeof(uint32_t)) !=
          0) {
        cr_assert_fail("thread %u of program %" PRIu64 ":\n%s", rank, program, text.data);
      }
    }
    machine_close(&m);
    strbuf_free(&text);
  }
}
