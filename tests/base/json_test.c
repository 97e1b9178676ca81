#include "base/json.h"

#include <math.h>

#include "tests/support/support.h"

Test(json, commas_fall_between_members_and_elements) {
  strbuf out = {0};
  json_open(&out, NULL, '{');
  json_put_text(&out, "text", "a \" [");
  json_put_text(&out, "none", NULL);
  json_open(&out, "list", '[');
  for (int i = 0; i < 2; i++) {
    json_new_line(&out, 2);
    json_put_i64_if(&out, NULL, i == 0, INT64_MIN);
  }
  json_close(&out, ']');
  json_put_triple(&out, "three", (uint32_t[]){1, 2, 3});
  json_put_texts(&out, "empty", NULL, 0);
  json_put_flag(&out, "flag", true);
  json_close(&out, '}');
  cr_assert_str_eq(strbuf_text(&out), "{\"text\": \"a \\\" [\", \"none\": null, \"list\": [\n"
                                      "  -9223372036854775808,\n  null], \"three\": [1, 2, 3], "
                                      "\"empty\": [], \"flag\": true}");
  strbuf_free(&out);
}

Test(json, a_real_stays_a_real) {
  const double values[] = {2, 0.25, 1e-9, NAN, -INFINITY};
  strbuf out = {0};
  for (size_t i = 0; i < COUNT_OF(values); i++) json_put_real(&out, NULL, values[i]);
  cr_assert_str_eq(strbuf_text(&out), "2.0, 0.25, 1e-09, null, null");
  strbuf_free(&out);
}
