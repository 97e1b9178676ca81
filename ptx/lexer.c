// Cuts the text into tokens, one at a time. The text need not end with a NUL.
#include "ptx/parser.h"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

static bool is_name_character(char c) {
  static const bool members[256] = {
      ['0' ... '9'] = true, ['A' ... 'Z'] = true, ['a' ... 'z'] = true, ['_'] = true, ['$'] = true};
  return members[(unsigned char)c];
}

static char character_at(const ptx_parser *parser, const char *at) {
  if (at >= parser->end) return '\0';
  return *at;
}

static const char *skip_name(const ptx_parser *parser, const char *at) {
  const char *end = parser->end;
  while (at < end && is_name_character(*at)) at++;
  return at;
}

__attribute__((returns_nonnull)) static const char *end_of_line(const ptx_parser *parser,
                                                                const char *at) {
  const char *newline = memchr(at, parser->newline, (size_t)(parser->end - at));
  return newline ? newline : parser->end;
}

static void start_line(ptx_parser *parser, const char *at) {
  parser->token.line++;
  parser->token.line_start = at;
}

static const char *skip_block_comment(ptx_parser *parser, const char *start) {
  for (const char *at = start + 2; at < parser->end; at++) {
    if (*at == parser->newline) start_line(parser, at + 1);
    if (*at == '*' && character_at(parser, at + 1) == '/') return at + 2;
  }
  (void)ptx_fail(parser, start, "this comment is never closed");
  return parser->end;
}

// The C preprocessor leaves lines such as `# 12 "k.ptx"` behind.
static const char *skip_line_marker(ptx_parser *parser, const char *start) {
  const char *at = start + 1;
  while (character_at(parser, at) == ' ') at++;
  ptx_span word = {at, (size_t)(skip_name(parser, at) - at)};
  if (!is_digit(character_at(parser, at)) && !ptx_span_is(word, "line"))
    (void)ptx_fail(parser, start, "PTX has no preprocessor; run the text through cpp first");
  return end_of_line(parser, at);
}

static const char *skip_blanks(ptx_parser *parser, const char *at) {
  while (at < parser->end) {
    char c = *at; // NOLINT(clang-analyzer-core.NullDereference): it supposes at + 1 can be NULL.

    if (c == parser->newline)
      start_line(parser, ++at);
    else if (c == ' ' || (c >= '\t' && c <= '\r'))
      at++;
    else if (c == '/' && character_at(parser, at + 1) == '/')
      at = end_of_line(parser, at);
    else if (c == '/' && character_at(parser, at + 1) == '*')
      at = skip_block_comment(parser, at);
    else if (c == '#')
      at = skip_line_marker(parser, at);
    else
      break;
  }
  return at;
}

// Tells the number .5 from the modifiers .2d and .16x64b.
static bool is_fraction(const ptx_parser *parser, const char *dot) {
  const char *at = dot + 1;
  while (is_digit(character_at(parser, at))) at++;
  char next = character_at(parser, at);
  return at > dot + 1 && (!is_letter(next) || next == 'e' || next == 'E');
}

static const char *scan_word(ptx_parser *parser, const char *dot) {
  const char *at = skip_name(parser, dot + 1);
  if (at == dot + 1)
    (void)ptx_fail(parser, dot, "expected a directive or a modifier after this dot");
  while (character_at(parser, at) == ':' && character_at(parser, at + 1) == ':')
    at = skip_name(parser, at + 2);
  return at;
}

static const char *scan_string(ptx_parser *parser, const char *start) {
  // Compilers write a quote as \". A name that ends in a backslash has no later quote on its line.
  const char *last = NULL;
  bool is_escaped = false;
  for (const char *at = start + 1; at < parser->end && *at != parser->newline; at++) {
    if (*at == '"' && !is_escaped) return at + 1;
    if (*at == '"') last = at + 1;
    is_escaped = *at == '\\' && !is_escaped;
  }
  if (last) return last;
  (void)ptx_fail(parser, start, "this string is never closed");
  return parser->end;
}

static int double_operator(char first, char second) {
  if (second == '=') {
    switch (first) {
    case '<': return PTX_TOKEN_LESS_EQUAL;
    case '>': return PTX_TOKEN_GREATER_EQUAL;
    case '!': return PTX_TOKEN_NOT_EQUAL;
    default: break;
    }
  }
  switch (first == second ? first : 0) {
  case '<': return PTX_TOKEN_SHIFT_LEFT;
  case '>': return PTX_TOKEN_SHIFT_RIGHT;
  case '=': return PTX_TOKEN_EQUAL;
  case '&': return PTX_TOKEN_AND;
  case '|': return PTX_TOKEN_OR;
  default: return 0;
  }
}

static const char *scan_punctuation(ptx_parser *parser, const char *at) {
  unsigned char c = (unsigned char)*at;
  if (c <= ' ' || c > '~')
    (void)ptx_fail(parser, at,
                   "unexpected byte 0x%02X; outside comments and strings, PTX is ASCII text", c);
  int kind = double_operator(*at, character_at(parser, at + 1));
  parser->token.kind = kind ? kind : c;
  return at + (kind ? 2 : 1);
}

// Sets the token's kind, and returns its end.
static const char *scan_token(ptx_parser *parser, const char *at) {
  ptx_token *token = &parser->token;
  char c = *at;

  bool is_sigil = c == '%' || c == '$' || c == '_';
  if (is_letter(c) || (is_sigil && is_name_character(character_at(parser, at + 1)))) {
    token->kind = PTX_TOKEN_NAME;
    return skip_name(parser, at + 1);
  }
  if (is_digit(c) || (c == '.' && is_fraction(parser, at))) {
    token->kind = PTX_TOKEN_NUMBER;
    return ptx_scan_number(parser, at, &token->value);
  }
  if (c != '.' && c != '"') return scan_punctuation(parser, at);
  token->kind = c == '.' ? PTX_TOKEN_WORD : PTX_TOKEN_STRING;
  return c == '.' ? scan_word(parser, at) : scan_string(parser, at);
}

// Reads any token from `at` on.
__attribute__((noinline)) static void read_token(ptx_parser *parser, const char *at) {
  ptx_token *token = &parser->token;
  const char *start = skip_blanks(parser, at);
  const char *stop = start < parser->end ? scan_token(parser, start) : start;
  token->text = (ptx_span){start, (size_t)(stop - start)};
  if (start == parser->end || parser->error->kind != PTX_ERROR_NONE) {
    token->kind = PTX_TOKEN_END;
    token->text = (ptx_span){parser->end, 0};
  }
}

// Decimal integers too short to overflow. Returns the end of one, or NULL for any other number.
static const char *scan_short_integer(ptx_token *token, const char *start, const char *end) {
  const char *at = start;
  uint64_t value = 0;
  for (; at < end && is_digit(*at); at++) value = value * 10 + (uint64_t)(*at - '0');
  if (at == end || is_name_character(*at) || *at == '.' || at - start > 18 ||
      (*start == '0' && at - start > 1))
    return NULL;
  token->kind = PTX_TOKEN_NUMBER;
  token->value = (ptx_constant){PTX_CONSTANT_SIGNED, value};
  return at;
}

// The tokens that make up nearly all of a compiler's output. Returns the end of one, or NULL.
static const char *scan_common_token(ptx_parser *parser, const char *at) {
  ptx_token *token = &parser->token;
  char c = at[0];
  token->kind = (unsigned char)c;
  if (c == ',' || c == ';' || c == '[' || c == ']' || c == '+') return at + 1;
  if (is_digit(c)) return scan_short_integer(token, at, parser->end);
  if (c == '.' ? !is_letter(at[1]) : !is_letter(c) && (c != '%' || !is_letter(at[1]))) return NULL;
  token->kind = c == '.' ? PTX_TOKEN_WORD : PTX_TOKEN_NAME;
  const char *stop = skip_name(parser, at + 1);
  return character_at(parser, stop) == ':' ? NULL : stop;
}

void ptx_advance(ptx_parser *parser) {
  ptx_token *token = &parser->token;
  const char *end = parser->end;
  const char *at = token->previous_end = token->text.start + token->text.length;
  for (; at < end && (*at == ' ' || *at == '\t' || *at == '\n'); at++)
    if (*at == '\n') start_line(parser, at + 1);
  const char *stop = end - at >= 2 ? scan_common_token(parser, at) : NULL;
  if (stop)
    token->text = (ptx_span){at, (size_t)(stop - at)};
  else
    read_token(parser, at);
}

ptx_token ptx_peek(ptx_parser *parser) {
  ptx_token current = parser->token;
  ptx_advance(parser);
  ptx_token next = parser->token;
  parser->token = current;
  return next;
}

void ptx_skip_line(ptx_parser *parser) {
  parser->token.text = (ptx_span){end_of_line(parser, ptx_here(parser)), 0};
  ptx_advance(parser);
}

bool ptx_expect(ptx_parser *parser, char punctuation) {
  if (ptx_accept(parser, punctuation)) return true;
  // What is missing belongs at the end of the last line, not at the start of this one.
  const ptx_token *token = &parser->token;
  if (punctuation == ';' && token->previous_end < token->line_start)
    return ptx_fail(parser, token->previous_end, "expected ';' at the end of this statement");
  const char quoted[] = {'\'', punctuation, '\'', '\0'};
  return ptx_expected(parser, quoted);
}
