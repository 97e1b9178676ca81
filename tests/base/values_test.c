// Errors, option structs, element types and quoting.
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "tests/support/support.h"

Test(error, a_held_error_survives_the_clean_up) {
  error_record(PTXVM_ERROR_COMPILE, "first");
  error_attach_log("the log");
  error_hold();
  error_record(PTXVM_ERROR_IO, "second");
  cr_assert_eq(error_from_errno(ENOENT, "third"), PTXVM_ERROR_NOT_FOUND);
  error_unhold();
  cr_assert_eq(error_prefix("in %s", "k.cu"), PTXVM_ERROR_COMPILE);
  cr_assert_str_eq(ptxvm_last_error()->message, "in k.cu: first");
  cr_assert_str_eq(ptxvm_last_error()->log, "the log");
  error_record(PTXVM_ERROR_IO, "%s%5000s", ptxvm_last_error()->message, "");
  cr_assert_str_eq(ptxvm_last_error()->log, "");
  cr_assert_str_eq(ptxvm_last_error()->message + ERROR_MESSAGE_BYTES - 5, " ...");
}

typedef struct grown_options {
  size_t size;
  long first;
  long added;
} grown_options;

Test(options, older_and_newer_callers_both_work) {
  grown_options copy;
  struct {
    grown_options known;
    long unknown;
  } given = {{0, 1, 2}, 0};
  REQUIRE_OK(OPTIONS_READ(&copy, &given.known, grown_options, first));
  cr_assert(copy.first == 1 && copy.added == 0);
  given.known.size = sizeof given;
  REQUIRE_OK(OPTIONS_READ(&copy, &given, grown_options, first));
  cr_assert_eq(copy.added, 2);
  given.unknown = 3;
  REQUIRE_ERROR(OPTIONS_READ(&copy, &given, grown_options, first), PTXVM_ERROR_UNSUPPORTED,
                "field");
  given.known.size = 4;
  REQUIRE_ERROR(OPTIONS_READ(&copy, &given, grown_options, first), PTXVM_ERROR_INVALID_ARGUMENT,
                "size is 4");
}

Test(dtype, every_16_bit_float_survives_a_round_trip) {
  for (uint32_t bits = 0; bits <= UINT16_MAX; bits++)
    for (ptxvm_dtype dtype = PTXVM_DTYPE_F16; dtype <= PTXVM_DTYPE_BF16; dtype++) {
      uint16_t again;
      double value = dtype_load(dtype, &(uint16_t){(uint16_t)bits});
      dtype_store(dtype, &again, value);
      if (again != bits && !isnan(value)) cr_assert_fail("%#x became %#x", bits, again);
    }
}

Test(dtype, stores_round_and_clamp) {
  const struct {
    ptxvm_dtype dtype;
    double given, stored;
  } cases[] = {
      {PTXVM_DTYPE_F16, 2049, 2048},         {PTXVM_DTYPE_F16, 2051, 2052},
      {PTXVM_DTYPE_F16, 65519, 65504},       {PTXVM_DTYPE_F16, 65520, INFINITY},
      {PTXVM_DTYPE_F16, 0x1.1p-25, 0x1p-24}, {PTXVM_DTYPE_BF16, -257, -256},
      {PTXVM_DTYPE_I8, -200, -128},          {PTXVM_DTYPE_U8, -1, 0},
      {PTXVM_DTYPE_I64, -1e30, -0x1p63},     {PTXVM_DTYPE_I32, -2.9, -2},
  };
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    uint64_t element;
    dtype_store(cases[i].dtype, &element, cases[i].given);
    cr_assert_eq(dtype_load(cases[i].dtype, &element), cases[i].stored, "case %zu", i);
  }
}

static void require_quoted(void (*quote)(strbuf *, const char *), const char *wanted) {
  strbuf out = {0};
  quote(&out, "\xC3\xA9\"</b>\x1B\xC2\x9B\xFF\n");
  cr_assert_str_eq(strbuf_text(&out), wanted);
  strbuf_free(&out);
}

Test(text, users_text_stays_text) {
  require_quoted(text_append_printable, "\xC3\xA9\"</b>\\x1b\\xc2\\x9b\\xff\\x0a");
  require_quoted(text_append_json, "\"\xC3\xA9\\\"\\u003c/b>\\u001b\\u009b\\ufffd\\n\"");
  require_quoted(text_append_html, "\xC3\xA9&#34;&#60;/b&#62;&#xfffd;&#xfffd;&#xfffd;\n");
}
