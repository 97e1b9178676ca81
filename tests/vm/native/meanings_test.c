// Every form that native code computes in line must give the handler's bits, NaNs included, both
// on vectors and on the scalars that hold uniform values.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "ptx/forms.h"
#include "tests/ptx/generate.h"
#include "tests/vm/native/tiers.h"
#include "vm/native/meanings.h"

enum {
  SAMPLES = 400,
  MOST_FORMS = 4096,
  BATCH = 150,
  OPERANDS = 6,
  EDGES = 32,
  TUPLES = 2 * EDGES * EDGES
};
enum {
  ROW_BYTES = TUPLES * 8,
  INPUT_ROWS = 2 * OPERANDS,
  BUFFER_BYTES = (INPUT_ROWS + 2 * BATCH) * ROW_BYTES
};

static const ptx_module hopper = {.version = 90, .target = {.sm = 90}};

static bool is_inline(const char *instruction) {
  strbuf text = {0};
  generate_prologue(&text, &hopper);
  strbuf_printf(&text, "%s\n}\n", instruction);
  machine m;
  vm_ir *ir = NULL;
  REQUIRE_OK(machine_open(&m, text.data, NULL));
  REQUIRE_OK(vm_kernel_ir(vm_program_kernel_at(m.program, 0), VM_LOWER_PLAIN, &ir));
  const vm_ir_op *op = ir->entry->ops;
  while (op->instruction == NULL && op->kind != VM_OP_EXIT) op++;
  bool is =
      ir->refusal == NULL && vm_is_lanewise(op->kind) && vm_meaning_of(op).formulas[0] != NULL;
  machine_close(&m);
  strbuf_free(&text);
  return is;
}

// Gives each distinct one once.
static size_t list_forms(char **forms) {
  size_t count = 0;
  for (const ptx_form *form = ptx_forms; form < ptx_forms + ptx_form_count; form++) {
    ptx_class class = ptx_instruction_class(&(ptx_instruction){.opcode = form->opcode});
    if (class >= PTX_CLASS_LOAD || form->opcode == PTX_OP_CVTA || form->opcode == PTX_OP_ISSPACEP)
      continue;
    static char seen[SAMPLES][96];
    size_t seen_count = 0;
    for (uint64_t sample = 0, seed = 1; sample < SAMPLES; sample++) {
      instruction_text line;
      if (!generate_instruction(form, &hopper, MISS_NONE, &seed, &line) ||
          strstr(line.text, "b128") != NULL)
        continue;
      size_t i = 0;
      while (i < seen_count && strncmp(seen[i], line.text, sizeof seen[i] - 1) != 0) i++;
      if (i < seen_count) continue;
      snprintf(seen[seen_count++], sizeof seen[i], "%.95s", line.text);
      if (is_inline(line.text) && count < MOST_FORMS) forms[count++] = mem_strdup(line.text);
    }
  }
  return count;
}

// The sources, from the second operand on, meet in every pair of edges and then at random.
static uint64_t input(bool wide, unsigned operand, unsigned tuple, uint64_t *seed) {
  static const uint32_t narrow[EDGES / 2] = {0,          1,          31,         32,
                                             0x7C01,     0x00FF7BFF, 0x007FFFFF, 0x00800000,
                                             0x3F000000, 0x3F7FFFFF, 0x40200000, 0x4F000000,
                                             0x7E800001, 0x7F800000, 0x7F800001, 0x7FFFFFFF};
  static const uint64_t broad[EDGES / 2] = {0,
                                            1,
                                            64,
                                            0xFFFFFFFF,
                                            0x000FFFFFFFFFFFFF,
                                            0x36A0000000000000,
                                            0x3FE0000000000000,
                                            0x3FF0000000000001,
                                            0x4004000000000000,
                                            0x41DFFFFFFFE00000,
                                            0x43E0000000000000,
                                            0x7FEFFFFFFFFFFFFF,
                                            0x7FF0000000000000,
                                            0x7FF0000000000123,
                                            0x7FF8000040000000,
                                            0x7FFFFFFFFFFFFFFF};
  uint64_t bits = random_next(seed);
  unsigned edge = operand == 1   ? tuple % EDGES
                  : operand == 2 ? tuple / EDGES % EDGES
                                 : bits % EDGES;
  uint64_t sign = (uint64_t)(edge % 2) << (wide ? 63 : 31);
  if (tuple < EDGES * EDGES) return (wide ? broad[edge / 2] : narrow[edge / 2]) | sign;
  switch (random_next(seed) % 4) {
  case 0: return bits % 70;
  case 1:
    return wide ? (bits & 0x807FFFFFFFFFFFFF) | 0x3F80000000000000 << bits % 2
                : (bits & 0x83FFFFFF) | 0x3C000000 << bits % 2;
  default: return bits;
  }
}

// Gives each of the instruction's registers its own number, a value, and for two a row of output.
static void print_form(strbuf *out, const char *form, size_t index) {
  strbuf line = {0};
  strbuf after = {0};
  strbuf_puts(out, "{ ");
  unsigned operand = 0;
  for (const char *at = form; *at != '\0'; at++) {
    strbuf_putc(&line, *at);
    if (*at != '%') continue;
    int length = (int)strspn(at + 1, "abcdefghijklmnopqrstuvwxyz0123456789");
    unsigned bits = ptx_type_bits(ptx_type_named((ptx_span){at + 1, (size_t)length}));
    strbuf_printf(&line, "x%u", operand);
    strbuf_printf(out, ".reg .%.*s %%x%u; ", length, at + 1, operand);
    size_t row = (INPUT_ROWS + 2 * index + operand) * ROW_BYTES;
    if (bits == 1) {
      strbuf_printf(out, "setp.lt.s32 %%x%u, n%u, 0; ", operand, operand % OPERANDS);
      if (operand < 2)
        strbuf_printf(&after, " selp.u32 t, 1, 0, %%x%u; st.global.u32 [o4+%zu], t;", operand, row);
    } else {
      const char *formats[] = {"cvt.u8.u32 %%x%u, n%u; ", "mov.b32 {%%x%u, _}, n%u; ",
                               "mov.b32 %%x%u, n%u; ", "mov.b64 %%x%u, w%u; "};
      strbuf_printf(out, formats[__builtin_ctz(bits / 8) % 4], operand, operand % OPERANDS);
      if (operand < 2)
        strbuf_printf(&after, " st.global.b%u [o%u+%zu], %%x%u;", bits, bits / 8, row, operand);
    }
    at += length;
    operand++;
  }
  strbuf_printf(out, "%s%s }\n", line.data, strbuf_text(&after));
  strbuf_free(&line);
  strbuf_free(&after);
}

static void compare_batch(char *const *forms, size_t count, const uint64_t *buffer, bool is_uniform,
                          bool is_draft) {
  strbuf text = {0};
  strbuf_puts(
      &text,
      ".version 9.0\n.target sm_90\n.address_size 64\n"
      ".entry k(.param .u64 o) { .reg .b32 t, c, n<6>; .reg .b64 w<6>, o<9>;\n"
      "ld.param.u64 o0, [o]; ld.global.u64 o0, [o0]; mov.u32 c, %ctaid.y; mov.u32 t, %tid.x;\n");
  if (!is_uniform) strbuf_puts(&text, "mad.lo.u32 c, c, 32, t;\n");
  for (unsigned size = 1; size <= 8; size *= 2)
    strbuf_printf(&text, "mad.wide.u32 o%u, c, %u, o0;\n", size, size);
  strbuf_puts(&text, "add.cc.u32 t, c, 0xFFFFFF00;\n");
  for (unsigned i = 0; i < OPERANDS; i++) {
    strbuf_printf(&text, "ld.global.u32 n%u, [o8+%u]; ld.global.u64 w%u, [o8+%u];\n", i,
                  2 * i * ROW_BYTES, i, (2 * i + 1) * ROW_BYTES);
  }
  for (size_t i = 0; i < count; i++) print_form(&text, forms[i], i);
  strbuf_puts(&text, "}\n");
  outcome both[2];
  const vm_launch launch = {.grid = {1, is_uniform ? TUPLES : TUPLES / 32, 1},
                            .block = {is_uniform ? 1 : 32, 1, 1}};
  (is_draft ? run_hastily_on_both : run_on_both)(text.data, launch, buffer, BUFFER_BYTES, both);
  cr_assert(both[0].status == PTXVM_OK && both[1].status == PTXVM_OK, "%s", both[1].fault.message);
  for (size_t row = 0; row < 2 * count; row++) {
    const uint64_t *words[] = {(const uint64_t *)both[0].bytes + (INPUT_ROWS + row) * TUPLES,
                               (const uint64_t *)both[1].bytes + (INPUT_ROWS + row) * TUPLES};
    size_t i = 0;
    while (i < TUPLES - 1 && words[0][i] == words[1][i]) i++;
    cr_expect_eq(words[0][i], words[1][i],
                 "%s: word %zu of result %zu is %" PRIx64 " interpreted and %" PRIx64 " natively",
                 forms[row / 2], i, row % 2, words[0][i], words[1][i]);
  }
  free_outcomes(both);
  strbuf_free(&text);
}

static void compare_all(bool is_uniform, bool is_draft) {
  static char *forms[MOST_FORMS];
  size_t count = list_forms(forms);
  cr_assert(count > 500 && count < MOST_FORMS, "%zu forms", count);
  uint64_t *buffer = mem_calloc(1, BUFFER_BYTES);
  uint64_t seed = 7;
  for (unsigned i = 0; i < INPUT_ROWS * TUPLES; i++)
    buffer[i] = input(i / TUPLES % 2, i / TUPLES / 2, i % TUPLES, &seed);
  for (size_t first = 0; first < count; first += BATCH)
    compare_batch(forms + first, min_u64(BATCH, count - first), buffer, is_uniform, is_draft);
  for (size_t i = 0; i < count; i++) mem_free(forms[i]);
  mem_free(buffer);
}

Test(meanings, vectors_give_the_handlers_bits) { compare_all(false, false); }
Test(meanings, drafts_give_the_handlers_bits) { compare_all(false, true); }
Test(meanings, scalars_give_the_handlers_bits) { compare_all(true, false); }

// Two binades hold every position in every table. Each thread sums a hash of its results.
Test(meanings, the_special_function_unit_agrees_at_every_position) {
  static const char ptx[] = PTX_HEADER KERNEL(
      "ld.global.u64 out, [out]; mov.u32 r0, %ctaid.x; mad.lo.u32 t, r0, 256, t; mov.u32 r1, 0; "
      "shl.b32 r0, t, 12;\n"
      "next: add.u32 r2, r0, 0x3F800000;\n"
      "rcp.approx.ftz.f32 r3, r2; mad.lo.u32 r1, r1, 3, r3; rsqrt.approx.ftz.f32 r3, r2; "
      "mad.lo.u32 r1, r1, 5, r3;\n"
      "sqrt.approx.ftz.f32 r3, r2; mad.lo.u32 r1, r1, 7, r3; ex2.approx.ftz.f32 r3, r2; mad.lo.u32 "
      "r1, r1, 9, r3;\n"
      "sub.u32 r4, r2, 0x800000; lg2.approx.f32 r3, r4; mad.lo.u32 r1, r1, 11, r3;\n"
      "sin.approx.f32 r3, r2; mad.lo.u32 r1, r1, 13, r3;\n"
      "mad.lo.u32 r4, r0, 6, 0x3B400000; tanh.approx.f32 r3, r4; mad.lo.u32 r1, r1, 15, r3;\n"
      "add.u32 r0, r0, 1; and.b32 r2, r0, 4095; setp.ne.u32 p0, r2, 0; @p0 bra next;\n"
      "mad.wide.u32 out, t, 4, out; st.global.u32 [out], r1;");
  static const uint32_t zeros[4096];
  outcome both[2];
  run_on_both(ptx, SHAPE(16, 256), zeros, sizeof zeros, both);
  cr_expect_neq(memcmp(both[0].bytes, zeros, sizeof zeros), 0);
  cr_expect_eq(first_difference(both, sizeof zeros), sizeof zeros, "at thread %zu",
               first_difference(both, sizeof zeros) / 4);
  free_outcomes(both);
}
