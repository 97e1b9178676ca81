#include "base/json.h"

#include <math.h>

void json_new_line(strbuf *out, unsigned indent) {
  if (out->length > 0 && !strchr("[{", out->data[out->length - 1])) strbuf_putc(out, ',');
  strbuf_putc(out, '\n');
  for (unsigned i = 0; i < indent; i++) strbuf_putc(out, ' ');
}

void json_put_i64(strbuf *out, const char *key, int64_t value) {
  json_next(out, key);
  if (value < 0) strbuf_putc(out, '-');
  strbuf_append_u64(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_put_i64_if(strbuf *out, const char *key, bool known, int64_t value) {
  if (known)
    json_put_i64(out, key, value);
  else
    json_put_null(out, key);
}

void json_put_flag(strbuf *out, const char *key, bool value) {
  json_next(out, key);
  strbuf_puts(out, value ? "true" : "false");
}

void json_put_triple(strbuf *out, const char *key, const uint32_t values[3]) {
  json_open(out, key, '[');
  for (size_t i = 0; i < 3; i++) json_put_u64(out, NULL, values[i]);
  json_close(out, ']');
}

void json_put_dim3(strbuf *out, const char *key, ptxvm_dim3 extent) {
  json_put_triple(out, key, (uint32_t[]){extent.x, extent.y, extent.z});
}

void json_put_texts(strbuf *out, const char *key, const char *const *texts, size_t count) {
  json_open(out, key, '[');
  for (size_t i = 0; i < count; i++) json_put_text(out, NULL, texts[i]);
  json_close(out, ']');
}

void json_put_real(strbuf *out, const char *key, double value) {
  if (!isfinite(value)) {
    json_put_null(out, key);
    return;
  }
  json_next(out, key);
  size_t start = out->length;
  strbuf_printf(out, "%.6g", value);
  if (!strpbrk(strbuf_text(out) + start, ".e")) strbuf_puts(out, ".0");
}
