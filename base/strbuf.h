// A growing string. A zeroed one is empty. When memory runs out it ignores further text, so a
// caller appends freely and checks once, with strbuf_status.
#ifndef BASE_STRBUF_H
#define BASE_STRBUF_H

#include <ptxvm/core.h>
#include <stdarg.h>
#include <string.h>

#include "base/macros.h"

typedef struct strbuf {
  char *data; // NULL while empty, and otherwise ended by a NUL.
  size_t length;
  size_t capacity;
  bool failed;
} strbuf;

// Makes room for `extra` more bytes. False once memory has run out.
bool strbuf_grow(strbuf *buffer, size_t extra);

// These three are inline, since most pieces are a few bytes of constant length.
static inline void strbuf_append(strbuf *buffer, const void *data, size_t length) {
  bool has_room = !buffer->failed && buffer->data && length < buffer->capacity - buffer->length;
  if (length == 0 || !(has_room || strbuf_grow(buffer, length))) return;
  memcpy(buffer->data + buffer->length, data, length);
  buffer->length += length;
  buffer->data[buffer->length] = '\0';
}

static inline void strbuf_puts(strbuf *buffer, const char *text) {
  strbuf_append(buffer, text, strlen(text));
}

static inline void strbuf_putc(strbuf *buffer, char c) { strbuf_append(buffer, &c, 1); }

void strbuf_append_u64(strbuf *buffer, uint64_t value); // In decimal; much faster than printf.
void strbuf_printf(strbuf *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void strbuf_vprintf(strbuf *buffer, const char *format, va_list args) PRINTF_LIKE(2, 0);

// The text so far; never NULL.
const char *strbuf_text(const strbuf *buffer);

// OUT_OF_MEMORY, recorded, if any text was lost.
ptxvm_status strbuf_status(const strbuf *buffer);

// Empties the buffer and gives its text to the caller, for mem_free. NULL if any text was lost.
char *strbuf_take(strbuf *buffer);

// Empties the buffer and keeps its memory.
void strbuf_clear(strbuf *buffer);
void strbuf_free(strbuf *buffer);

#endif
