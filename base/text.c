// Quoting for terminals, JSON and HTML, over one walk through UTF-8.
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOT_UTF8 UINT32_MAX

typedef struct character {
  uint32_t code; // NOT_UTF8 for a stray byte.
  size_t length;
} character;

size_t text_bom_length(const char *text, size_t length) {
  return length >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
}

static character decode(const char *text) {
  static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const unsigned char *bytes = (const unsigned char *)text;
  const character stray = {NOT_UTF8, 1};
  if (bytes[0] < 0x80) return (character){bytes[0], 1};
  if (bytes[0] < 0xC0 || bytes[0] >= 0xF8) return stray;
  size_t length = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
  uint32_t code = bytes[0] & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0) != 0x80) return stray;
    code = code << 6 | (bytes[i] & 0x3FU);
  }
  if (code < smallest[length] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return stray;
  return (character){code, length};
}

// C0 and C1 controls, and the marks that reorder or break the text around them.
static bool is_control(uint32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

__extension__ static const bool is_plain[256] = {
    [' '] = true, ['#' ... '.'] = true, ['0' ... '['] = true, [']' ... '~'] = true};

// Copies the printable ASCII that `text` starts with in one step, up to a quote, a backslash or a
// character that may follow the "<" of a tag. Returns the rest.
static const char *append_plain_run(strbuf *out, const char *text) {
  size_t length = 0;
  while (is_plain[(unsigned char)text[length]]) length++;
  if (length > 0 && text[length - 1] == '<') length--;
  strbuf_append(out, text, length);
  return text + length;
}

static void append_printable(strbuf *out, const char *text, bool lines) {
  for (character c; *(text = append_plain_run(out, text)); text += c.length) {
    c = decode(text);
    if (lines && c.code == '\r' && text[1] == '\n') continue;
    bool layout = lines && (c.code == '\n' || c.code == '\t');
    if (layout || (c.code != NOT_UTF8 && !is_control(c.code)))
      strbuf_append(out, text, c.length);
    else
      for (size_t i = 0; i < c.length; i++) strbuf_printf(out, "\\x%02x", (unsigned char)text[i]);
  }
}

void text_append_printable(strbuf *out, const char *text) { append_printable(out, text, false); }

void text_append_printable_lines(strbuf *out, const char *text) {
  append_printable(out, text, true);
}

// Only "</" and "<!" can end a script element, so C++ names keep their angle brackets.
static bool could_end_script(const char *text) {
  return text[0] == '<' && (text[1] == '/' || text[1] == '!');
}

void text_append_json(strbuf *out, const char *text) {
  if (!text) {
    strbuf_puts(out, "null");
    return;
  }
  strbuf_putc(out, '"');
  for (character c; *(text = append_plain_run(out, text)); text += c.length) {
    c = decode(text);
    if (c.code == '"' || c.code == '\\')
      strbuf_printf(out, "\\%c", *text);
    else if (c.code == '\n')
      strbuf_puts(out, "\\n");
    else if (c.code == NOT_UTF8)
      strbuf_puts(out, "\\ufffd");
    else if (is_control(c.code) || could_end_script(text))
      strbuf_printf(out, "\\u%04" PRIx32, c.code);
    else
      strbuf_append(out, text, c.length);
  }
  strbuf_putc(out, '"');
}

void text_append_html(strbuf *out, const char *text) {
  for (character c; *text; text += c.length) {
    c = decode(text);
    if (c.code == NOT_UTF8 || (is_control(c.code) && !strchr("\t\r\n", *text)))
      strbuf_puts(out, "&#xfffd;");
    else if (strchr("<>&\"'", *text))
      strbuf_printf(out, "&#%d;", *text);
    else
      strbuf_append(out, text, c.length);
  }
}

void text_append_bytes(strbuf *out, uint64_t bytes) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) {
    strbuf_printf(out, "%" PRIu64 " B", bytes);
    return;
  }
  size_t unit = 0;
  for (; bytes >= 1 << 20; bytes /= 1024) unit++;
  uint64_t tenths = (bytes * 10 + 512) / 1024;
  strbuf_printf(out, "%" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10, units[unit]);
}

void text_append_seconds(strbuf *out, double seconds) {
  const char *unit = seconds < 1e-3 ? "us" : seconds < 1 ? "ms" : "s";
  double value = seconds * (seconds < 1e-3 ? 1e6 : seconds < 1 ? 1e3 : 1);
  strbuf_printf(out, "%.*f %s", value < 10 ? 2 : value < 100 ? 1 : 0, value, unit);
}

bool text_to_u64(const char *text, uint64_t *value) {
  if (!isdigit((unsigned char)text[0])) return false;
  bool hexadecimal = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
  char *end;
  errno = 0;
  *value = strtoull(text, &end, hexadecimal ? 16 : 10);
  return errno == 0 && *end == '\0';
}

bool text_to_bytes(const char *text, uint64_t *bytes) {
  static const char units[] = "kKmMgGtT";
  if (text_to_u64(text, bytes)) return true;
  if (!isdigit((unsigned char)text[0])) return false;
  char *rest = NULL;
  uint64_t number = strtoull(text, &rest, 10);
  const char *unit = *rest ? strchr(units, *rest) : NULL;
  unsigned shift = unit ? 10 * (unsigned)((unit - units) / 2 + 1) : 0;
  if (unit) rest += rest[1] == 'i' ? 2 : 1;
  if (*rest == 'B') rest++;
  *bytes = number << shift;
  return *rest == '\0' && number < UINT64_MAX >> shift;
}

// glibc keeps this one in static memory, so asking for it cannot fail and it is never freed.
static locale_t c_locale(void) { return newlocale(LC_ALL_MASK, "C", (locale_t)0); }

bool text_to_real(const char *text, double *value) {
  char *end;
  *value = strtod_l(text, &end, c_locale());
  return end != text && *end == '\0';
}

int text_vformat(char *buffer, size_t size, const char *format, va_list args) {
  locale_t before = uselocale(c_locale());
  int length = vsnprintf(buffer, size, format, args);
  uselocale(before);
  return length;
}

const char **text_index_lines(const char *text, arena *pool, size_t *count) {
  *count = 1;
  for (const char *at = text; (at = strchr(at, '\n')); at++) ++*count;
  const char **lines = (const char **)arena_array(pool, *count, sizeof *lines);
  for (size_t i = 0; lines && i < *count; i++, text = strchrnul(text, '\n') + 1) lines[i] = text;
  return lines;
}

bool text_mend_line_ends(char *text) {
  bool mended = false;
  for (char *at = strchr(text, '\r'); at; at = strchr(at + 1, '\r')) {
    if (at[1] == '\n') continue;
    *at = '\n';
    mended = true;
  }
  return mended;
}
