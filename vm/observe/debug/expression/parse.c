// Reads an expression. The grammar is C's, with PTX's registers and gdb's `first@count`.
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "vm/observe/debug/expression/build.h"

enum { LONGEST_NAME = 256, MOST_REPEATED = 1 << 24 };

typedef struct parser {
  debug_context *c;
  const char *at; // Past any space.
} parser;

static void advance(parser *p, size_t length) {
  p->at += length;
  p->at += strspn(p->at, " \t\r\n");
}

static bool accept(parser *p, const char *token) {
  bool is_next = strncmp(p->at, token, strlen(token)) == 0;
  if (is_next) advance(p, strlen(token));
  return is_next;
}

static debug_value expected(const parser *p, const char *what) {
  if (!*p->at) return debug_refuse("the expression ends where %s should be", what);
  return debug_refuse("expected %s before '%.40s'", what, p->at);
}

static debug_value closed(parser *p, debug_value value, const char *token, const char *what) {
  return !value.type || accept(p, token) ? value : expected(p, what);
}

static bool is_word(char c) {
  return isalnum((unsigned char)c) || c == '_' || c == '$' || c & 0x80;
}

// name := ['%'] word {"::" word}
static bool read_name(parser *p, char name[LONGEST_NAME]) {
  const char *end = p->at + (*p->at == '%');
  if (!is_word(*end) || isdigit((unsigned char)*end)) return false;
  while (is_word(*end) || (end[0] == ':' && end[1] == ':' && is_word(end[2])))
    end += *end == ':' ? 2 : 1;
  *(char *)mempcpy(name, p->at, min_u64((size_t)(end - p->at), LONGEST_NAME - 1)) = '\0';
  advance(p, (size_t)(end - p->at));
  return true;
}

static bool is_qualifier(const char *word) {
  static const char *const words[] = {"const",  "volatile", "struct",       "class",   "union",
                                      "static", "extern",   "__restrict__", "typename"};
  for (size_t i = 0; i < COUNT_OF(words); i++)
    if (strcmp(word, words[i]) == 0) return true;
  return false;
}

// type := name {name} {'*'}. Where there is none, the parser stays where it was.
static const debug_type *read_type(parser *p) {
  parser trial = *p;
  char word[LONGEST_NAME];
  strbuf words = {0};
  while (read_name(&trial, word))
    if (!is_qualifier(word)) strbuf_printf(&words, "%s%s", words.length ? " " : "", word);
  const debug_type *type = words.length ? debug_type_named(p->c, words.data) : NULL;
  strbuf_free(&words);
  for (unsigned i = 0; i < DEBUG_DEEPEST && accept(&trial, "*"); i++)
    type = debug_pointer_to(p->c->pool, type);
  if (type) *p = trial;
  return type;
}

// '(' type ')'
static const debug_type *read_type_in_brackets(parser *p) {
  parser trial = *p;
  const debug_type *type = accept(&trial, "(") ? read_type(&trial) : NULL;
  if (!type || !accept(&trial, ")")) return NULL;
  *p = trial;
  return type;
}

static debug_value read_number(parser *p) {
  char text[LONGEST_NAME];
  size_t length = 0;
  bool is_hex = p->at[0] == '0' && tolower((unsigned char)p->at[1]) == 'x';
  for (const char *c = p->at; length < sizeof text - 1; text[length++] = (char)tolower(*c++)) {
    bool is_sign = (*c == '-' || *c == '+') && length > 0 && text[length - 1] == 'e' && !is_hex;
    if (!isalnum((unsigned char)*c) && *c != '.' && !is_sign) break;
  }
  text[length] = '\0';
  advance(p, length);
  if (!is_hex && strpbrk(text, ".e")) {
    bool is_single = length > 0 && text[length - 1] == 'f';
    double real = 0;
    text[length - is_single] = '\0';
    if (!text_to_real(text, &real)) return debug_refuse("%s is not a number", text);
    return debug_real(p->c, is_single ? PTXVM_DTYPE_F32 : PTXVM_DTYPE_F64, real);
  }
  char *suffix = NULL;
  errno = 0;
  uint64_t number = strtoull(text, &suffix, 0);
  if (errno || suffix[strspn(suffix, "ul")]) return debug_refuse("%s is not a number", text);
  bool is_unsigned = strchr(suffix, 'u') || number > INT64_MAX || (is_hex && number >> 31 == 1);
  bool is_long = strchr(suffix, 'l') || number > (is_unsigned ? UINT32_MAX : INT32_MAX);
  dtype_kind kind = is_unsigned ? DTYPE_KIND_UNSIGNED : DTYPE_KIND_SIGNED;
  return debug_integer(p->c, dtype_with(kind, is_long ? 8 : 4), number);
}

static debug_value read_expression(parser *p);
static debug_value read_unary(parser *p);

static debug_value logical_not(debug_context *c, debug_value value) {
  if (!value.type) return value;
  return debug_binary(c, DEBUG_EQUAL, value, debug_integer(c, PTXVM_DTYPE_I32, 0));
}

// After name '(':  expression ')'
static debug_value read_call(parser *p, const char *name) {
  debug_context *c = p->c;
  const debug_type *type = debug_type_named(c, name);
  debug_value value = closed(p, read_expression(p), ")", "')'");
  if (!value.type) return value;
  if (type) return debug_cast(c, value, type);
  if (strcmp(name, "isnan") == 0) return debug_unary(c, DEBUG_IS_NAN, value);
  if (strcmp(name, "isinf") == 0) return debug_unary(c, DEBUG_IS_INFINITE, value);
  if (strcmp(name, "isfinite") == 0)
    return logical_not(c,
                       debug_unary(c, DEBUG_IS_NAN, debug_binary(c, DEBUG_SUBTRACT, value, value)));
  if (strcmp(name, "abs") == 0 || strcmp(name, "fabs") == 0 || strcmp(name, "fabsf") == 0)
    return debug_unary(c, DEBUG_MAGNITUDE, value);
  return debug_refuse("%s cannot be called; isnan, isinf, isfinite and abs can", name);
}

// primary := number | character | name | call | '(' expression ')'
static debug_value read_primary(parser *p) {
  char name[LONGEST_NAME];
  const char *at = p->at;
  if (isdigit((unsigned char)at[at[0] == '.'])) return read_number(p);
  if (at[0] == '\'' && at[1] && at[2] == '\'') {
    advance(p, 3);
    return debug_integer(p->c, PTXVM_DTYPE_I8, at[1] & INT8_MAX);
  }
  if (accept(p, "(")) return closed(p, read_expression(p), ")", "')'");
  if (!read_name(p, name)) return expected(p, "a value");
  return accept(p, "(") ? read_call(p, name) : debug_look_up(p->c, name);
}

// postfix := primary {'[' expression ']' | ('.' | "->") name}
static debug_value read_postfix(parser *p) {
  char name[LONGEST_NAME];
  debug_value value = read_primary(p);
  while (value.type) {
    if (accept(p, "[")) {
      debug_value index = closed(p, read_expression(p), "]", "']'");
      value = debug_dereference(p->c, debug_binary(p->c, DEBUG_ADD, value, index));
    } else if (accept(p, ".") || accept(p, "->")) {
      value = read_name(p, name) ? debug_member_named(p->c, value, name) : expected(p, "a member");
    } else {
      break;
    }
  }
  return value;
}

static debug_value read_size(parser *p) {
  const debug_type *type = read_type_in_brackets(p);
  if (!type) type = read_unary(p).type;
  return type ? debug_integer(p->c, PTXVM_DTYPE_U64, type->size) : (debug_value){0};
}

// unary := ('-' | '+' | '!' | '~' | '*' | '&' | "sizeof" | '(' type ')') unary | postfix
static debug_value read_prefixed(parser *p) {
  debug_context *c = p->c;
  if (accept(p, "-")) return debug_unary(c, DEBUG_NEGATE, read_unary(p));
  if (accept(p, "+")) return debug_scalar(c, read_unary(p));
  if (accept(p, "!")) return logical_not(c, read_unary(p));
  if (accept(p, "*")) return debug_dereference(c, read_unary(p));
  if (accept(p, "&")) return debug_address_of(c, read_unary(p));
  if (accept(p, "~")) {
    debug_value ones = debug_integer(c, PTXVM_DTYPE_I32, UINT64_MAX);
    return debug_binary(c, DEBUG_XOR, read_unary(p), ones);
  }
  if (strncmp(p->at, "sizeof", 6) == 0 && !is_word(p->at[6]) && accept(p, "sizeof"))
    return read_size(p);
  const debug_type *type = read_type_in_brackets(p);
  return type ? debug_cast(c, read_unary(p), type) : read_postfix(p);
}

static debug_value read_unary(parser *p) {
  if (p->c->depth >= DEBUG_DEEPEST) return debug_refuse("the expression is nested too deeply");
  p->c->depth++;
  debug_value value = read_prefixed(p);
  p->c->depth--;
  return value;
}

enum { EITHER = 1, BOTH = 2, REPEAT = 9 };

// Longer tokens come before those that they start with.
static const struct operator{
  const char *token;
  int level;
  debug_op op;
}
operators[] = {
    {"||", EITHER, 0},
    {"&&", BOTH, 0},
    {"|", 3, DEBUG_OR},
    {"^", 4, DEBUG_XOR},
    {"&", 5, DEBUG_AND},
    {"==", 6, DEBUG_EQUAL},
    {"!=", 6, DEBUG_UNEQUAL},
    {"<<", 8, DEBUG_SHIFT_LEFT},
    {">>", 8, DEBUG_SHIFT_RIGHT},
    {"<=", 7, DEBUG_AT_MOST},
    {">=", 7, DEBUG_AT_LEAST},
    {"<", 7, DEBUG_LESS},
    {">", 7, DEBUG_GREATER},
    {"@", REPEAT, 0},
    {"+", 10, DEBUG_ADD},
    {"-", 10, DEBUG_SUBTRACT},
    {"*", 11, DEBUG_MULTIPLY},
    {"/", 11, DEBUG_DIVIDE},
    {"%", 11, DEBUG_REMAINDER},
};

static const struct operator* next_operator(const parser *p) {
  for (size_t i = 0; i < COUNT_OF(operators); i++)
    if (strncmp(p->at, operators[i].token, strlen(operators[i].token)) == 0) return &operators[i];
  return NULL;
}

static debug_value repeat(debug_context *c, debug_value first, debug_value right) {
  uint64_t count = 0;
  if (!debug_address_of(c, first).type || !debug_constant(c, right, &count))
    return (debug_value){0};
  if (count == 0 || count > MOST_REPEATED)
    return debug_refuse("the count after @ is from 1 to %d", MOST_REPEATED);
  first.type = debug_array_of(c->pool, first.type, count);
  return first;
}

static debug_value combine(debug_context *c, const struct operator* sign, debug_value left,
                           debug_value right) {
  if (sign->level == REPEAT) return repeat(c, left, right);
  if (sign->level > BOTH) return debug_binary(c, sign->op, left, right);
  debug_value settled = debug_integer(c, PTXVM_DTYPE_BOOL, sign->level == EITHER);
  right = debug_truth(c, right);
  return sign->level == EITHER ? debug_choose(c, left, settled, right)
                               : debug_choose(c, left, right, settled);
}

static debug_value read_binary(parser *p, int level) {
  debug_value left = read_unary(p);
  for (const struct operator* sign;
       left.type && (sign = next_operator(p)) && sign->level >= level;) {
    advance(p, strlen(sign->token));
    debug_value right = read_binary(p, sign->level + 1);
    left = right.type ? combine(p->c, sign, left, right) : right;
  }
  return left;
}

// expression := binary ['?' expression ':' expression]
static debug_value read_expression(parser *p) {
  debug_value value = read_binary(p, EITHER);
  if (!value.type || !accept(p, "?")) return value;
  p->c->depth++;
  debug_value yes = closed(p, read_expression(p), ":", "':'");
  if (yes.type) value = debug_choose(p->c, value, yes, read_expression(p));
  p->c->depth--;
  return yes.type ? value : yes;
}

debug_value debug_compile(debug_context *context, const char *text) {
  parser p = {context, text};
  advance(&p, 0);
  debug_value value = read_expression(&p);
  if (!value.type || !*p.at) return value;
  if (*p.at == '=') return debug_refuse("values cannot be changed; to compare them, write ==");
  return expected(&p, "an operator");
}

debug_value debug_compile_condition(debug_context *context, const char *text) {
  return debug_truth(context, debug_compile(context, text));
}

const debug_type *debug_compile_type(debug_context *c, const char *text) {
  if (c->depth >= DEBUG_DEEPEST) return NULL;
  parser p = {c, text};
  advance(&p, 0);
  c->depth++;
  const debug_type *type = read_type(&p);
  c->depth--;
  return *p.at ? NULL : type;
}
