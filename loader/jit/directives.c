// A scanner for the few preprocessing directives that name headers.
#include "loader/jit/directives.h"

#include <ctype.h>
#include <string.h>

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }
static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

void jit_join_lines(char *text) {
  char *to = strchr(text, '\\');
  if (!to) return;
  for (const char *from = to; *from;) {
    if (from[0] == '\\' && is_line_end(from[1]))
      from += from[1] == '\r' && from[2] == '\n' ? 3 : 2;
    else
      *to++ = *from++;
  }
  *to = '\0';
}

// Skips blanks and block comments.
static const char *skip_space(const char *at) {
  for (;;) {
    while (is_blank(*at)) at++;
    const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
    if (!end) return at;
    at = end + 2;
  }
}

static const char *skip_word(const char *at) {
  while (isalnum((unsigned char)*at) || *at == '_') at++;
  return at;
}

// What follows `word` and its space, or NULL if another word is at `at`.
static const char *after_word(const char *at, const char *word) {
  const char *end = skip_word(at);
  size_t length = strlen(word);
  return (size_t)(end - at) == length && memcmp(at, word, length) == 0 ? skip_space(end) : NULL;
}

bool jit_read_header_name(const char *text, jit_mention *mention) {
  if (*text != '"' && *text != '<') return false;
  size_t length = strcspn(text + 1, *text == '"' ? "\"\r\n" : ">\r\n");
  char closer = text[1 + length];
  if (length == 0 || closer == '\0' || is_line_end(closer)) return false;
  mention->name = text + 1;
  mention->length = length;
  mention->quoted = *text == '"';
  return true;
}

static void visit_operand(const char *operand, jit_mention_visitor visit, void *state) {
  jit_mention mention = {.kind = JIT_MENTION_HEADER};
  if (!jit_read_header_name(operand, &mention)) mention.kind = JIT_MENTION_COMPUTED;
  visit(&mention, state);
}

// Whether only blanks, or what may be the end of a comment, stand before `at` on its line.
static bool starts_line(const char *text, const char *at) {
  while (at > text && is_blank(at[-1])) at--;
  return at == text || is_line_end(at[-1]) || (at - text >= 2 && at[-2] == '*' && at[-1] == '/');
}

static void visit_directive(const char *name, jit_mention_visitor visit, void *state) {
  const char *operand = after_word(name, "include");
  if (!operand) operand = after_word(name, "include_next");
  if (operand) visit_operand(operand, visit, state);
  const char *macro = after_word(name, "define");
  jit_mention mention = {.kind = JIT_MENTION_MACRO};
  if (macro && jit_read_header_name(skip_space(skip_word(macro)), &mention)) visit(&mention, state);
}

static void find_directives(const char *text, const char *introducer, jit_mention_visitor visit,
                            void *state) {
  for (const char *at = strstr(text, introducer); at; at = strstr(at + 1, introducer))
    if (starts_line(text, at)) visit_directive(skip_space(at + strlen(introducer)), visit, state);
}

void jit_find_mentions(const char *text, jit_mention_visitor visit, void *state) {
  static const char HAS_INCLUDE[] = "__has_include";
  find_directives(text, "#", visit, state);
  find_directives(text, "%:", visit, state);
  for (const char *at = strstr(text, HAS_INCLUDE); at; at = strstr(at + 1, HAS_INCLUDE)) {
    const char *parenthesis = skip_space(skip_word(at));
    if (*parenthesis == '(') visit_operand(skip_space(parenthesis + 1), visit, state);
  }
}

// Skips comments and empty lines.
static const char *skip_to_token(const char *at) {
  for (at = skip_space(at); is_line_end(*at) || (at[0] == '/' && at[1] == '/');)
    at = skip_space(is_line_end(*at) ? at + 1 : at + strcspn(at, "\\\r\n"));
  return at;
}

size_t jit_leading_includes_length(const char *source) {
  const char *end = source;
  for (const char *at = skip_to_token(source); *at == '#'; at = skip_to_token(end)) {
    const char *operand = after_word(skip_space(at + 1), "include");
    jit_mention mention;
    if (!operand || !jit_read_header_name(operand, &mention) || mention.quoted) break;
    end = mention.name + mention.length + 1;
  }
  return (size_t)(end - source);
}
