// A growing string with a sticky failure.
#include "base/strbuf.h"

#include <string.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/text.h"

bool strbuf_grow(strbuf *buffer, size_t extra) {
  if (!buffer->failed)
    buffer->failed =
        mem_reserve(&buffer->data, &buffer->capacity, buffer->length + extra + 1, 1) != PTXVM_OK;
  return !buffer->failed;
}

void strbuf_append_u64(strbuf *buffer, uint64_t value) {
  char digits[20];
  size_t start = sizeof digits;
  do {
    digits[--start] = (char)('0' + value % 10);
    value /= 10;
  } while (value > 0);
  strbuf_append(buffer, digits + start, sizeof digits - start);
}

void strbuf_vprintf(strbuf *buffer, const char *format, va_list args) {
  char small[256];
  va_list again;
  va_copy(again, args);
  int length = text_vformat(small, sizeof small, format, args);
  if (length < 0) {
    buffer->failed = true;
  } else if ((size_t)length < sizeof small) {
    strbuf_append(buffer, small, (size_t)length);
  } else if (strbuf_grow(buffer, (size_t)length)) {
    text_vformat(buffer->data + buffer->length, (size_t)length + 1, format, again);
    buffer->length += (size_t)length;
  }
  va_end(again);
}

void strbuf_printf(strbuf *buffer, const char *format, ...) {
  va_list args;
  va_start(args, format);
  strbuf_vprintf(buffer, format, args);
  va_end(args);
}

const char *strbuf_text(const strbuf *buffer) { return buffer->data ? buffer->data : ""; }

ptxvm_status strbuf_status(const strbuf *buffer) {
  return buffer->failed ? error_no_memory() : PTXVM_OK;
}

char *strbuf_take(strbuf *buffer) {
  char *text = NULL;
  if (strbuf_status(buffer) == PTXVM_OK) {
    text = buffer->data ? buffer->data : mem_strdup("");
    buffer->data = NULL;
  }
  strbuf_free(buffer);
  return text;
}

void strbuf_clear(strbuf *buffer) {
  if (buffer->data) buffer->data[0] = '\0';
  buffer->length = 0;
}

void strbuf_free(strbuf *buffer) {
  mem_free(buffer->data);
  *buffer = (strbuf){0};
}
