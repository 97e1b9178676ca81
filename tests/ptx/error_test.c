// The mistakes that people make by hand, and input past the limits: the place and the words.
#include <stdio.h>
#include <string.h>

#include "base/mem.h"
#include "base/strbuf.h"
#include "tests/ptx/parsing.h"
#include "tests/support/support.h"

// A '`' in the text marks where the caret belongs.
typedef struct {
  const char *text;
  const char *reason;
} mistake;

static void require_diagnosis(char *text, const char *reason) {
  char *mark = strchr(text, '`');
  uint32_t line = 1;
  uint32_t column = 1;
  for (const char *at = text; at < mark; at++) {
    line += *at == '\n';
    column = *at == '\n' ? 1 : column + 1;
  }
  memmove(mark, mark + 1, strlen(mark));
  ptx_error error = parse_error(text);
  cr_expect(strstr(error.reason, reason) && error.line == line && error.column == column,
            "wanted %u:%u and \"%s\", but got %s", line, column, reason, error.message);
  mem_free(text);
}

Test(error, in_statements) {
  static const mistake mistakes[] = {
      {"add.u32 %r0, %r1, `%x;", "register '%x' is not declared"},
      {"add.u32 `%r8, %r1, 1;", "%r<8> ends at %r7"},
      {"mov.u32 %r0, `%tdi.x;", "'%tdi' is not declared"},
      {"{ .reg .u32 t; } mov.u32 `t, 0;", "'t' is not declared"},
      {"bra `nowhere;", "there is no label 'nowhere'"},
      {"{ inner: } bra `inner;", "there is no label 'inner'"},
      {"twice: `twice:", "already declared in this scope, on line 8"},
      {".reg .u32 `%r3;", "already declared"},
      {"mov.u32 %r0, 1`\nret;", "expected ';' at the end"},
      {"ret`\nmov.u32 %r0, 1;", "expected ';' at the end"},
      {".reg .u32 t`\nret;", "expected ';' at the end"},
      {"add.u32 %r0 `%r1, 1;", "expected ',' or ';'"},
      {"add.u32 %r0, %r1, `;", "expected an operand"},
      {"`add.u32 %r0, %r1;", "takes 3 operands, not 2"},
      {"`bar.sync;", "takes 1 to 2 operands, not 0"},
      {"add.u32 %r0, `%f1, 1;", "'%f1' is .f32, but 'add.u32' needs .u32"},
      {"add.u64 %rd0, %rd1, `%r1;", "needs .u64"},
      {"ld.global.u64 `%r0, [%rd0];", "needs .u64 or wider"},
      {"add.f32 %f0, %f0, `1;", "floating-point constant here, such as 1.0"},
      {"add.u32 %r0, %r0, `1.0;", "is a floating-point constant"},
      {"mov.f32 %f0, 1.0`f;", "'f' cannot be part of this number"},
      {"mov.f32 %f0, `0f3F80;", "exactly 8 hexadecimal digits"},
      {"mov.u64 %rd0, `18446744073709551616;", "does not fit in 64 bits"},
      {"mov.u32 %r0, 1 `/ 0;", "division by zero"},
      {"mov.u32 `1, %r0;", "cannot write to it"},
      {"add.u32 %r0, `%tid.x, 1;", "mov it to a register first"},
      {"add.u32 %r0, `table, 1;", "ld reads a variable"},
      {"`addd.u32 %r0, 1, 1;", "did you mean 'add'?"},
      {"`add.i32 %r0, 1, 1;", "does not take the modifier '.i32'"},
      {"`add.b32 %r0, 1, 1;", "does not take the type '.b32'"},
      {"`mul.u32 %r0, 1, 1;", "needs .hi or .lo"},
      {"`div.f32 %f0, %f0, %f0;", "needs .approx, .full, .rn"},
      {"`cvt.f32.u32 %f0, %r0;", "needs .rn, .rz, .rm or .rp"},
      {"`cvt.s32.f32 %r0, %f0;", "needs .rni, .rzi, .rmi or .rpi"},
      {"`add.sat.f64 %fd0, %fd0, %fd0;", "'.sat' does not go with"},
      {"`shfl.up.b32 %r0, %r0, 1, 0;", "needs .sync"},
      {"`wgmma.fence.sync.aligned;", "needs .target sm_90a, but this module has sm_90"},
      {"ld.global.u32 %r0, `%rd0;", "needs one in brackets"},
      {"ld.global.u32 %r0, [`%r1];", "needs a 64-bit address"},
      {"ld.global.f32 %f0, [`tile];", "is in .shared"},
      {"ld.global.u32 %r0, [%rd0+`%rd1];", "compute this sum with add"},
      {"ld.global.u32 %r0, [%rd0`-4];", "is written '+-'"},
      {"ld.global.v4.f32 `{%f0, %f1}, [%rd0];", "has 2 elements, but"},
      {"st.param.u64 [`in], %rd0;", "is a parameter"},
      {"@`%r0 ret;", "cannot guard"},
      {"bar.sync `16;", "takes 0..15"},
      {"call `k;", "is a kernel"},
      {"call `%rd0;", "must end with a .callprototype"},
      {".reg `.bf16 t;", "declare this as .b16"},
      {"mov.u32 %r0, `\xE2\x80\x93 1;", "unexpected byte 0xE2"},
      {"`/* never closed", "never closed"},
  };
  for (size_t i = 0; i < COUNT_OF(mistakes); i++)
    require_diagnosis(wrap_statements(mistakes[i].text), mistakes[i].reason);
}

Test(error, in_modules) {
  static const mistake mistakes[] = {
      {"`.target sm_90", "expected .version"},
      {".version 8.0\n`.entry k() {}", "expected .target"},
      {".version 8.0\n.target `sm_91", "unknown target"},
      {".version 7.0\n.target `sm_90", "needs .version 7.8"},
      {".version 7.0\n.target sm_80\n.entry k() { .reg .b32 r; `bmsk.wrap.b32 r, r, r; }",
       "needs .version 7.6 or newer, but this module has 7.0"},
      {"`#include <x.h>", "no preprocessor"},
      {HEADER ".entry k() { ret;`\n", "expected '}'"},
      {HEADER ".entry k() {}`}", "closes nothing"},
      {HEADER ".entry k() { .entry `j() {}", "is a '}' missing"},
      {HEADER ".entry k() {} .entry `k() {}", "already defined"},
      {HEADER ".entry k(.param .u32 a `.param .u32 b) {}", "',' or ')'"},
      {HEADER ".func f(.reg .b32 a); .func `f() {}", "does not match its declaration"},
      {HEADER ".func f(.reg .b32 a); .entry k() { call f, `(1, 2); }",
       "has 1 parameter, but this call has 2"},
      {HEADER ".func f(.param .b32 a); .entry k() { .param .b64 p; call f, (`p); }",
       "does not match"},
      {HEADER ".global .u8 a[2] = {1, 2, `3, 4};", "too many initial values"},
      {HEADER ".global .u8 a[4] = {1, 2, `};", "after the comma"},
      {HEADER ".global .f32 a = `1;", "needs a floating-point value"},
      {HEADER ".shared .u32 `a = 1;", "only .global and .const"},
      {HEADER ".shared .u32 `a[];", "needs a length"},
      {HEADER ".global .align `3 .u32 a;", "power of two"},
  };
  for (size_t i = 0; i < COUNT_OF(mistakes); i++)
    require_diagnosis(mem_strdup(mistakes[i].text), mistakes[i].reason);
}

Test(error, shows_the_line_with_a_caret_and_no_control_codes) {
  ptx_error error = parse_error(HEADER ".entry k() {\r\n\t/* \xC3\xA9\x1B[2J */ bra out;\r\n}");
  cr_assert_str_eq(error.message,
                   "test.ptx:5:18: error: there is no label 'out' in this scope or around it\n"
                   "   /* \xC3\xA9?[2J */ bra out;\n"
                   "                   ^");
}

Test(error, tells_a_newer_version_from_a_mistake) {
  cr_assert_eq(parse_error(".version 11.0\n.target sm_90").kind, PTX_ERROR_VERSION);
  cr_assert_eq(parse_error(".version 9.4\n.target sm_90\n.entry k() { bra out; }").kind,
               PTX_ERROR_INVALID);
  static const char *const UNKNOWN[] = {".entry k() { frob; }", ".entry k() { ret.soon; }",
                                        ".frob 3", ".entry k() .frob { ret; }",
                                        ".entry k() { .reg .b32 r; mov.b32 r, %frob; }"};
  for (size_t i = 0; i < COUNT_OF(UNKNOWN); i++) {
    char text[128];
    snprintf(text, sizeof text, ".version 10.2\n.target sm_130f\n%s", UNKNOWN[i]);
    const ptx_error error = parse_error(text);
    cr_assert_eq(error.kind, PTX_ERROR_VERSION, "%s", error.message);
    cr_assert(strstr(error.reason, "the module is PTX 10.2") && error.line == 3, "%s",
              error.message);
    snprintf(text, sizeof text, ".version 9.0\n.target sm_90\n%s", UNKNOWN[i]);
    cr_assert_eq(parse_error(text).kind, PTX_ERROR_INVALID);
  }
  cr_assert_eq(parse_error("").kind, PTX_ERROR_INVALID);
}

Test(limit, is_refused_by_name) {
  static const struct {
    const char *start, *repeated;
  } excesses[] = {
      {".entry k() ", "{"},
      {".global .u32 a = ", "("},
      {".global .u32 a = ", "-"},
      {".global .u32 a = ", "1?1:"},
      {".global .u8 a", "[1]"},
      {".global .u8 a", "[99999]"},
      {".global .f32 a = 1.", "0"},
      {".entry k() { mov.b32 {", "1,"},
      {".const .u8 a[65537];", ""},
      {".entry k(.param .u8 a[32765]) {}", ""},
      {".entry k() { t: .branchtargets L<4000000000>; }", ""},
  };
  for (size_t i = 0; i < COUNT_OF(excesses); i++) {
    strbuf text = {0};
    strbuf_printf(&text, HEADER "%s", excesses[i].start);
    for (int count = 0; count < 100000; count++) strbuf_puts(&text, excesses[i].repeated);
    ptx_error error = parse_error(text.data);
    cr_expect(error.kind == PTX_ERROR_LIMIT && strchr(error.message, '^'), "%s", error.message);
    strbuf_free(&text);
  }
}
