// Records the first error, with its place, the line of text and a caret. Allocates nothing.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ptx/outline.h"
#include "ptx/parser.h"

// Generated PTX can have lines of megabytes, so only this much on each side of the caret is shown.
enum { CONTEXT_BYTES = 80, NAME_BYTES = 240 };

uint32_t ptx_line_of(const ptx_parser *parser, const char *at) {
  uint32_t line = 1;
  for (const char *next = parser->text; (next = memchr(next, parser->newline, (size_t)(at - next)));
       next++)
    line++;
  return line;
}

static bool is_continuation(char c) { return ((unsigned char)c & 0xC0) == 0x80; }

// The length of the printable UTF-8 character at `text`, or 0.
static size_t printable_length(const char *text, size_t available) {
  unsigned char first = (unsigned char)text[0];
  if (first < 0x80) return first >= ' ' && first != 0x7F;
  size_t length = first >= 0xF0 ? 4 : (size_t)(first >= 0xE0) + 2;
  if (first < 0xC2 || first > 0xF4 || length > available) return 0;
  for (size_t i = 1; i < length; i++)
    if (!is_continuation(text[i])) return 0;
  unsigned char second = (unsigned char)text[1];
  bool is_control = first == 0xC2 && second < 0xA0;
  bool is_overlong = (first == 0xE0 && second < 0xA0) || (first == 0xF0 && second < 0x90);
  bool is_no_character = (first == 0xED && second >= 0xA0) || (first == 0xF4 && second >= 0x90);
  return is_control || is_overlong || is_no_character ? 0 : length;
}

// Makes text safe for a terminal, in place and at the same length.
static void make_printable(char *text) {
  for (size_t left = strlen(text); left > 0;) {
    size_t length = printable_length(text, left);
    if (length == 0) *text = *text == '\t' ? ' ' : '?';
    length += length == 0;
    text += length;
    left -= length;
  }
}

static int count_characters(const char *text, size_t length) {
  int count = 0;
  for (size_t i = 0; i < length; i++) count += !is_continuation(text[i]);
  return count;
}

static void describe_place(const ptx_parser *parser, const char *at, const char *name) {
  ptx_error *error = parser->error;
  const char *start = at;
  while (start > parser->text && start[-1] != parser->newline) start--;
  error->line = ptx_line_of(parser, at);
  error->column = (uint32_t)count_characters(start, (size_t)(at - start)) + 1;

  if (at - start > CONTEXT_BYTES) start = at - CONTEXT_BYTES;
  const char *stop = at;
  while (stop < parser->end && stop - at < CONTEXT_BYTES && *stop != '\n' && *stop != '\r') stop++;
  char excerpt[2 * CONTEXT_BYTES + 1];
  snprintf(excerpt, sizeof excerpt, "%.*s", (int)(stop - start), start);
  make_printable(excerpt);
  int indent = count_characters(excerpt, (size_t)(at - start));
  snprintf(error->message, sizeof error->message, "%s:%u:%u: error: %s\n  %s\n  %*s^", name,
           error->line, error->column, error->reason, excerpt, indent, "");
}

// Compilers put .file after the code, where the parser has not yet been.
static ptx_span find_file_name(const ptx_parser *parser, uint32_t number) {
  ptx_span rest = ptx_span_between(parser->text, parser->end);
  for (ptx_span token; ptx_span_next(&rest, &token);) {
    ptx_span name;
    if (!ptx_span_is(token, ".file") || !ptx_span_next(&rest, &token) ||
        !ptx_span_next(&rest, &name))
      continue;
    if (name.length > 2 && *name.start == '"' && strtoul(token.start, NULL, 0) == number)
      return (ptx_span){name.start + 1, name.length - 2};
  }
  return (ptx_span){0};
}

// For a mistake in inline assembly, or in one input of a link.
static void describe_source(const ptx_parser *parser) {
  if (parser->function == NULL || parser->location == 0) return;
  const ptx_location *location = &parser->locations.items[parser->location];
  const ptx_span file = find_file_name(parser, location->file);
  if (location->line == 0 || file.length == 0) return;
  char name[NAME_BYTES];
  const size_t kept = file.length < sizeof name ? file.length : sizeof name - 1;
  snprintf(name, sizeof name, "%.*s", (int)kept, ptx_span_end(file) - kept);
  make_printable(name);
  char *message = parser->error->message;
  const size_t used = strlen(message);
  snprintf(message + used, sizeof parser->error->message - used, "\n%s:%u: note: from this line",
           name, location->line);
}

ptx_error_kind ptx_unknown_kind(const ptx_parser *parser) {
  return parser->module->version > PTX_KNOWN_VERSION ? PTX_ERROR_VERSION : PTX_ERROR_INVALID;
}

static void name_versions(ptx_error *error, uint32_t version) {
  const size_t used = strlen(error->reason);
  snprintf(error->reason + used, sizeof error->reason - used,
           " (the module is PTX %u.%u, and ptxvm knows all of PTX %d.%d)", version / 10,
           version % 10, PTX_KNOWN_VERSION / 10, PTX_KNOWN_VERSION % 10);
}

void ptx_report(ptx_parser *parser, ptx_error_kind kind, const char *at, const char *format, ...) {
  ptx_error *error = parser->error;
  if (error->kind != PTX_ERROR_NONE || parser->probing) return;
  error->kind = kind;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->reason, sizeof error->reason, format, arguments);
  va_end(arguments);
  if (kind == PTX_ERROR_VERSION && parser->module->version)
    name_versions(error, parser->module->version);
  make_printable(error->reason);

  // Of a long path, the end says most.
  const char *whole_name = parser->module->name;
  size_t length = strlen(whole_name);
  char name[NAME_BYTES];
  snprintf(name, sizeof name, "%s",
           whole_name + (length < sizeof name ? 0 : length + 1 - sizeof name));
  make_printable(name);
  if (!at) {
    snprintf(error->message, sizeof error->message, "%s: error: %s", name, error->reason);
    return;
  }
  describe_place(parser, at, name);
  describe_source(parser);
}

void ptx_report_expected(ptx_parser *parser, const char *what) {
  const ptx_token *token = &parser->token;
  if (token->kind == PTX_TOKEN_END)
    ptx_report(parser, PTX_ERROR_INVALID, token->previous_end,
               "expected %s, but the text ends here", what);
  else
    ptx_report(parser, token->kind == PTX_TOKEN_WORD ? ptx_unknown_kind(parser) : PTX_ERROR_INVALID,
               token->text.start, "expected %s, but found '%.*s'", what,
               PTX_SPAN_ARGS(token->text));
}
