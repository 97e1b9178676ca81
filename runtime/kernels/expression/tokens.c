// Cuts an expression into tokens, checks its outline, and points at places in it.
#include "runtime/kernels/expression/tokens.h"

#include <stdio.h>

#include "base/error.h"

#define BLANKS " \t\r\n\f\v"

enum { MOST_EXPRESSION_BYTES = 1 << 16, EXCERPT_REACH = 60 };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); }

static size_t comment_length(const char *at) {
  if (at[0] == '/' && at[1] == '/') return strcspn(at, "\n");
  const char *end = at[0] == '/' && at[1] == '*' ? strstr(at + 2, "*/") : NULL;
  return end ? (size_t)(end + 2 - at) : 0;
}

// As the preprocessor sees a number.
static size_t number_length(const char *at) {
  size_t length = 1;
  while (is_digit(at[length]) || is_letter(at[length]) || at[length] == '.' ||
         ((at[length] == '+' || at[length] == '-') && strchr("eEpP", at[length - 1])))
    length++;
  return length;
}

token token_at(const char *at) {
  for (at += strspn(at, BLANKS); comment_length(at); at += strspn(at, BLANKS))
    at += comment_length(at);
  if (!*at) return (token){TOKEN_END, at, 0};
  if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1])))
    return (token){TOKEN_NUMBER, at, number_length(at)};
  if (at[0] == '\'' && at[1] && at[1] != '\\' && at[2] == '\'') return (token){TOKEN_NUMBER, at, 3};
  size_t length = 0;
  while (is_letter(at[length]) || is_digit(at[length])) length++;
  if (length) return (token){TOKEN_NAME, at, length};
  const bool is_pair =
      (at[1] == at[0] && strchr("<>&|+-:", at[0])) || (at[1] == '=' && strchr("<>=!", at[0]));
  for (length = 1 + is_pair; (at[length] & 0xC0) == 0x80;) length++; // The rest of a character.
  return (token){TOKEN_OTHER, at, length};
}

bool token_is_among(token one, const char *words) {
  for (size_t length; *words; words += length + (words[length] == ' ')) {
    length = strcspn(words, " ");
    if (length == one.length && memcmp(words, one.at, length) == 0) return true;
  }
  return false;
}

bool expression_is_keyword(const char *name, size_t length) {
  return length > 1 &&
         token_is_among(
             (token){TOKEN_NAME, name, length},
             "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t "
             "char32_t class compl const const_cast constexpr continue decltype default delete do "
             "double dynamic_cast else enum explicit export extern false float for friend goto if "
             "inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq "
             "private protected public register reinterpret_cast return short signed sizeof static "
             "static_assert static_cast struct switch template this thread_local throw true try "
             "typedef typeid typename union unsigned using virtual void volatile wchar_t while xor "
             "xor_eq");
}

bool expression_mentions(const char *text, const char *name) {
  if (!strstr(text, name)) return false;
  for (token one = token_at(text); one.kind != TOKEN_END; one = token_after(one))
    if (one.kind == TOKEN_NAME && token_is(one, name)) return true;
  return false;
}

static bool continues_character(char c) { return (c & 0xC0) == 0x80; }

void token_append_excerpt(strbuf *out, const char *text, const char *at) {
  const char *start = at, *end = at;
  while (start > text && start[-1] != '\n' &&
         (at - start < EXCERPT_REACH || continues_character(*start)))
    start--;
  while (*end && !strchr("\r\n", *end) && (end - at < EXCERPT_REACH || continues_character(*end)))
    end++;
  strbuf_printf(out, "\n  %.*s\n  ", (int)(end - start), start);
  for (; start < at; start++)
    if (!continues_character(*start)) strbuf_putc(out, *start == '\t' ? '\t' : ' ');
  strbuf_putc(out, '^');
}

ptxvm_status token_fail(const char *text, const char *at, const char *problem) {
  uint32_t line = 1, column = 1;
  for (const char *c = text; c < at; c++) {
    line += *c == '\n';
    column = *c == '\n' ? 1 : column + 1;
  }
  strbuf excerpt = {0};
  token_append_excerpt(&excerpt, text, at);
  error_record(PTXVM_ERROR_COMPILE, "%s at character %td%s", problem, at - text + 1,
               strbuf_text(&excerpt));
  error_attach_position("expression", line, column);
  strbuf_free(&excerpt);
  return PTXVM_ERROR_COMPILE;
}

ptxvm_status expression_check_text(const char *text) {
  if (text && strnlen(text, MOST_EXPRESSION_BYTES + 1) > MOST_EXPRESSION_BYTES)
    return error_set(PTXVM_ERROR_LIMIT, "the expression is longer than the limit of 64 KiB");
  if (!text || token_at(text).kind == TOKEN_END)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the expression is empty");
  size_t depth = 0;
  token last = token_at(text);
  for (token one = last; one.kind != TOKEN_END; one = token_after(one)) {
    last = one;
    if (one.kind != TOKEN_OTHER) continue;
    if (strchr(";{}#\"", *one.at) || (*one.at == ')' && depth == 0)) {
      char problem[40];
      snprintf(problem, sizeof problem, "the expression has a stray '%c'", *one.at);
      return token_fail(text, one.at, problem);
    }
    depth += (*one.at == '(') - (*one.at == ')');
  }
  const char *end = last.at + last.length;
  if (depth) return token_fail(text, end, "the expression lacks a closing ')'");
  if (last.kind == TOKEN_OTHER && strchr("(+-*/%<>=&|^!~?:,", *last.at))
    return token_fail(text, end, "the expression ends where a value should follow,");
  return PTXVM_OK;
}
