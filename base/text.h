// Users' text: reading it as they saved it, and quoting it so that it stays text.
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/arena.h"
#include "base/strbuf.h"

static inline bool text_starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

// The length of the UTF-8 byte order mark that `text` starts with: 3 or 0.
size_t text_bom_length(const char *text, size_t length);

// For a terminal: control codes and bytes that are not UTF-8 become \xNN. The second form lets
// newlines and tabs through.
void text_append_printable(strbuf *out, const char *text);
void text_append_printable_lines(strbuf *out, const char *text);

// A JSON string with its quotes, safe inside an HTML <script> too. NULL gives null. Bytes that are
// not UTF-8 become U+FFFD.
void text_append_json(strbuf *out, const char *text);

// For HTML content or a quoted attribute.
void text_append_html(strbuf *out, const char *text);

// A byte count for people, such as "1.5 MiB".
void text_append_bytes(strbuf *out, uint64_t bytes);

// A time for people, such as "12.5 us".
void text_append_seconds(strbuf *out, double seconds);

// Whether all of `text` is a decimal or 0x number that fits.
bool text_to_u64(const char *text, uint64_t *value);

// The same for a size, which may be "64K", "200MB" or "2GiB". Each unit is 1024 of the one before.
bool text_to_bytes(const char *text, uint64_t *bytes);

// Whether all of `text` is a real number as C writes it, whatever the host program's locale.
bool text_to_real(const char *text, double *value);

// vsnprintf, with a decimal point whatever the host program's locale. strbuf and errors use it.
int text_vformat(char *buffer, size_t size, const char *format, va_list args) PRINTF_LIKE(3, 0);

// Where each line of `text` starts, from `pool`; or NULL. A final newline starts an empty line.
const char **text_index_lines(const char *text, arena *pool, size_t *count);

// NVIDIA's compilers do not end a line at a lone carriage return, so a comment would swallow the
// rest of such a file. This makes each one a newline, in place, and returns whether there was any.
bool text_mend_line_ends(char *text);

#endif
