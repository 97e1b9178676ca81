// A growing string. A zeroed one is empty. When memory runs out it ignores further text, so a
// caller appends freely and checks once, with strbuf_status.
#ifndef BASE_STRBUF_H
#define BASE_STRBUF_H

#include <ptxvm/core.h>
#include <stdarg.h>

#include "base/macros.h"

typedef struct strbuf {
  char *data; // NULL while empty, and otherwise ended by a NUL.
  size_t length;
  size_t capacity;
  bool failed;
} strbuf;

void strbuf_append(strbuf *buffer, const void *data, size_t length);
void strbuf_puts(strbuf *buffer, const char *text);
void strbuf_putc(strbuf *buffer, char c);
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
