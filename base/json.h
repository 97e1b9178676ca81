// Writes JSON into a strbuf, piece by piece and with no tree, so the size of a document costs
// nothing. The text so far says whether a comma is due. jansson reads JSON.
//
//   json_open(out, NULL, '{');
//   json_put_text(out, "name", name);
//   json_put_triple(out, "block", (uint32_t[]){8, 4, 1});
//   json_close(out, '}');                   {"name": "k", "block": [8, 4, 1]}
//
// `key` is the member's name, which is not escaped, or NULL for an element or a whole document.
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include <ptxvm/driver.h>

#include "base/text.h"

// Starts a member or an element, whose value the caller appends. This is inline so that a literal
// key is copied without being measured: a large library's listing has millions.
ALWAYS_INLINE void json_next(strbuf *out, const char *key) {
  char last = out->length > 0 ? out->data[out->length - 1] : '[';
  if (last != '[' && last != '{' && last != ' ' && last != '\n') strbuf_append(out, ", ", 2);
  if (!key) return;
  strbuf_putc(out, '"');
  strbuf_puts(out, key);
  strbuf_append(out, "\": ", 3);
}

// Puts the next member or element, which must follow, on a line of its own.
void json_new_line(strbuf *out, unsigned indent);

// `bracket` is '{' or '[', and then '}' or ']'.
ALWAYS_INLINE void json_open(strbuf *out, const char *key, char bracket) {
  json_next(out, key);
  strbuf_putc(out, bracket);
}

ALWAYS_INLINE void json_close(strbuf *out, char bracket) { strbuf_putc(out, bracket); }

ALWAYS_INLINE void json_put_null(strbuf *out, const char *key) {
  json_next(out, key);
  strbuf_puts(out, "null");
}

// NULL gives null.
ALWAYS_INLINE void json_put_text(strbuf *out, const char *key, const char *text) {
  json_next(out, key);
  text_append_json(out, text);
}

ALWAYS_INLINE void json_put_u64(strbuf *out, const char *key, uint64_t value) {
  json_next(out, key);
  strbuf_append_u64(out, value);
}

void json_put_i64(strbuf *out, const char *key, int64_t value);
void json_put_i64_if(strbuf *out, const char *key, bool known, int64_t value); // Or else null.
void json_put_flag(strbuf *out, const char *key, bool value);
void json_put_triple(strbuf *out, const char *key, const uint32_t values[3]);
void json_put_dim3(strbuf *out, const char *key, ptxvm_dim3 extent);
void json_put_texts(strbuf *out, const char *key, const char *const *texts, size_t count);

// To six digits, and always with a point or an exponent. Infinities and NaN give null.
void json_put_real(strbuf *out, const char *key, double value);

#endif
