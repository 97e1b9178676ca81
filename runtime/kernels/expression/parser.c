// The grammar of C's expressions, without pointers and assignments.
#include "runtime/kernels/expression/parser.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"

enum { DEEPEST = 200, LONGEST_WORD = 80 };

ptxvm_status parser_stop(parser *state, const char *at, const char *format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(state->problem, sizeof state->problem, format, values);
  va_end(values);
  state->stop = at;
  return PTXVM_ERROR_COMPILE;
}

static ptxvm_status give_up(parser *state) { return parser_stop(state, state->next.at, "%s", ""); }

void parser_insert(parser *state, size_t offset, const char *text) {
  strbuf *code = &state->code;
  const size_t length = strlen(text), moved = code->length - offset;
  strbuf_append(code, text, length);
  if (code->failed || length == 0) return;
  memmove(code->data + offset + length, code->data + offset, moved);
  memcpy(code->data + offset, text, length); // NOLINT(bugprone-not-null-terminated-result)
}

void parser_convert(parser *state, const value *part, size_t end, ptxvm_dtype type) {
  parser_insert(state, end, ")");
  parser_insert(state, part->start, ">(");
  parser_insert(state, part->start, type_spelling(type));
  parser_insert(state, part->start, "ptxvm::as<");
}

static token take(parser *state) {
  const token taken = state->next;
  state->next = token_after(taken);
  return taken;
}

static bool accept(parser *state, const char *text) {
  if (!token_is(state->next, text)) return false;
  take(state);
  return true;
}

// Takes a token, and copies it.
static ptxvm_status expect(parser *state, const char *text) {
  strbuf_puts(&state->code, text);
  return accept(state, text) ? PTXVM_OK : give_up(state);
}

static const expression_name *find_name(const parser *state, token name) {
  for (size_t i = 0; i < state->scope->count; i++)
    if (token_is(name, state->scope->names[i].text)) return &state->scope->names[i];
  return NULL;
}

// ---- Constants ----

static void set_constant(value *result, ptxvm_dtype type, double number) {
  result->type = type;
  result->is_constant = isfinite(number);
  result->low = result->high = result->is_constant ? number : 0;
}

static bool read_integer(const char *word, value *result) {
  char *suffix;
  errno = 0;
  const unsigned long long number = strtoull(word, &suffix, 0);
  const token rest = {TOKEN_NAME, suffix, strlen(suffix)};
  if (errno ||
      (*suffix && !token_is_among(rest, "u U l L ul UL lu LU uL Ul ll LL ull ULL uLL llu")))
    return false;
  const bool is_unsigned = strpbrk(suffix, "uU"), may_be_unsigned = is_unsigned || word[0] == '0';
  const bool is_long = strpbrk(suffix, "lL") || number > (may_be_unsigned ? UINT32_MAX : INT32_MAX);
  const bool too_large = number > (is_long ? INT64_MAX : INT32_MAX);
  set_constant(result,
               dtype_with(is_unsigned || too_large ? DTYPE_KIND_UNSIGNED : DTYPE_KIND_SIGNED,
                          is_long ? 8 : 4),
               (double)number);
  return true;
}

static ptxvm_status parse_number(parser *state, value *result) {
  char word[LONGEST_WORD];
  const size_t length = state->next.length;
  if (length >= sizeof word) return give_up(state);
  snprintf(word, sizeof word, "%.*s", (int)length, state->next.at);
  strbuf_puts(&state->code, word);
  const bool is_hex = word[0] == '0' && (word[1] | 32) == 'x';
  const bool is_single = (word[length - 1] | 32) == 'f';
  double number = word[1];
  if (word[0] == '\'') {
    set_constant(result, PTXVM_DTYPE_I32, number);
  } else if (strpbrk(word, is_hex ? "pP" : ".eE")) {
    word[length - is_single] = '\0';
    if (!text_to_real(word, &number)) return give_up(state);
    set_constant(result, is_single ? PTXVM_DTYPE_F32 : PTXVM_DTYPE_F64, number);
  } else if (!read_integer(word, result)) {
    return give_up(state);
  }
  take(state);
  return PTXVM_OK;
}

// The macros that are common, or whose values decide a type. The compiler knows the rest.
static ptxvm_status parse_macro(parser *state, token name, value *result) {
  static const struct {
    const char *names;
    ptxvm_dtype type;
    double number; // Where it matters.
  } macros[] = {
      {"true false", PTXVM_DTYPE_BOOL, NAN},
      {"NAN INFINITY", PTXVM_DTYPE_F32, NAN},
      {"M_PI M_PI_2 M_PI_4 M_E M_LN2 M_LN10 M_SQRT2 M_SQRT1_2", PTXVM_DTYPE_F64, NAN},
      {"INT8_MIN", PTXVM_DTYPE_I32, INT8_MIN},
      {"INT8_MAX", PTXVM_DTYPE_I32, INT8_MAX},
      {"UINT8_MAX", PTXVM_DTYPE_I32, UINT8_MAX},
      {"INT16_MIN", PTXVM_DTYPE_I32, INT16_MIN},
      {"INT16_MAX", PTXVM_DTYPE_I32, INT16_MAX},
      {"UINT16_MAX", PTXVM_DTYPE_I32, UINT16_MAX},
      {"INT32_MIN", PTXVM_DTYPE_I32, INT32_MIN},
      {"INT32_MAX", PTXVM_DTYPE_I32, INT32_MAX},
  };
  strbuf_append(&state->code, name.at, name.length);
  for (size_t i = 0; i < COUNT_OF(macros); i++) {
    if (!token_is_among(name, macros[i].names)) continue;
    set_constant(result, macros[i].type, macros[i].number);
    return PTXVM_OK;
  }
  TRY(strbuf_status(&state->code));
  return probe_part(state, name.at, state->code.data + result->start, &result->type);
}

static void use_name(parser *state, const expression_name *name, value *result) {
  strbuf_printf(&state->code, "ptxvm_%td", name - state->scope->names);
  result->type =
      type_is_float(name->dtype) ? type_promote(name->dtype, PTXVM_DTYPE_F32) : name->dtype;
  if (name->kind == NAME_PLAIN)
    set_constant(result, result->type, name->value);
  else
    result->floor = dtype_real_part(name->dtype);
}

// ---- Types ----

// type := ("unsigned" | "long" | "int" | ...)+ | "uint8_t" | ...
// Gives none, and takes nothing, if no type starts here.
static ptxvm_dtype parse_type(parser *state) {
  static const char *const names[] = {
      [PTXVM_DTYPE_BOOL] = "bool",           [PTXVM_DTYPE_I8] = "int8_t",
      [PTXVM_DTYPE_U8] = "uint8_t",          [PTXVM_DTYPE_I16] = "int16_t",
      [PTXVM_DTYPE_U16] = "uint16_t",        [PTXVM_DTYPE_I32] = "int32_t",
      [PTXVM_DTYPE_U32] = "uint32_t",        [PTXVM_DTYPE_I64] = "int64_t",
      [PTXVM_DTYPE_U64] = "uint64_t size_t", [PTXVM_DTYPE_F32] = "float",
      [PTXVM_DTYPE_F64] = "double",
  };
  if (state->next.kind != TOKEN_NAME || find_name(state, state->next)) return PTXVM_DTYPE_NONE;
  for (size_t type = 0; type < COUNT_OF(names); type++) {
    if (!names[type] || !token_is_among(state->next, names[type])) continue;
    take(state);
    return (ptxvm_dtype)type;
  }
  dtype_kind kind = DTYPE_KIND_NONE;
  size_t size = 4;
  while (token_is_among(state->next, "signed unsigned char short int long")) {
    const token word = take(state);
    if (kind != DTYPE_KIND_UNSIGNED)
      kind = token_is(word, "unsigned") ? DTYPE_KIND_UNSIGNED : DTYPE_KIND_SIGNED;
    size = token_is(word, "char")    ? 1
           : token_is(word, "short") ? 2
           : token_is(word, "long")  ? 8
                                     : size;
  }
  return dtype_with(kind, size);
}

// ---- Expressions ----

static ptxvm_status parse_choice(parser *state, value *result);
static ptxvm_status parse_unary(parser *state, value *result);

// list := choice ("," choice)*
static ptxvm_status parse_list(parser *state, value *result) {
  const size_t start = state->code.length;
  TRY(parse_choice(state, result));
  while (token_is(state->next, ",")) {
    TRY(expect(state, ","));
    TRY(parse_choice(state, result));
  }
  result->start = start;
  return PTXVM_OK;
}

// group := "(" list ")"
static ptxvm_status parse_group(parser *state, value *result) {
  const size_t start = state->code.length;
  TRY(expect(state, "("));
  TRY(parse_list(state, result));
  result->start = start;
  return expect(state, ")");
}

// call := NAME "(" [choice ("," choice)*] ")"
static ptxvm_status parse_call(parser *state, token name, value *result) {
  value arguments[MOST_ARGUMENTS];
  size_t count = 0;
  TRY(expect(state, "("));
  for (; !token_is(state->next, ")"); count++) {
    if (count == MOST_ARGUMENTS) return give_up(state);
    if (count) TRY(expect(state, ","));
    TRY(parse_choice(state, &arguments[count]));
  }
  TRY(expect(state, ")"));
  return apply_call(state, name, arguments, count, result);
}

// primary := NUMBER | NAME | call | group | type group | "static_cast" "<" type ">" group
static ptxvm_status parse_primary(parser *state, value *result) {
  const char *at = state->next.at;
  *result = (value){.start = state->code.length};
  if (state->next.kind == TOKEN_NUMBER) return parse_number(state, result);
  if (state->next.kind != TOKEN_NAME) return parse_group(state, result);
  const bool is_static_cast = accept(state, "static_cast") && accept(state, "<");
  const ptxvm_dtype type = parse_type(state);
  if (is_static_cast && !(type && accept(state, ">"))) return give_up(state);
  if (type) {
    TRY(parse_group(state, result));
    return apply_cast(state, at, type, result);
  }
  const expression_name *known = find_name(state, state->next);
  if (!known && (token_is_among(token_after(state->next), ":: .") ||
                 (expression_is_keyword(at, state->next.length) &&
                  !token_is_among(state->next, "true false"))))
    return give_up(state);
  const token name = take(state);
  if (token_is(state->next, "(")) return parse_call(state, name, result);
  if (!known) return parse_macro(state, name, result);
  use_name(state, known, result);
  return PTXVM_OK;
}

// postfix := primary ["." ("real" | "imag") "(" ")"]
static ptxvm_status parse_postfix(parser *state, value *result) {
  TRY(parse_primary(state, result));
  if (!type_is_complex(result->type) || !token_is(state->next, ".")) return PTXVM_OK;
  TRY(expect(state, "."));
  TRY(expect(state, token_is(state->next, "real") ? "real" : "imag"));
  TRY(expect(state, "("));
  result->type = dtype_real_part(result->type);
  return expect(state, ")");
}

// unary := ("+" | "-" | "~" | "!") unary | "(" type ")" unary | postfix
static ptxvm_status parse_prefixed(parser *state, value *result) {
  const token first = state->next;
  if (token_is_among(first, "+ - ~ !")) {
    take(state);
    TRY(parse_unary(state, result));
    return apply_unary(state, first, result);
  }
  const ptxvm_dtype type = accept(state, "(") ? parse_type(state) : PTXVM_DTYPE_NONE;
  if (type && accept(state, ")")) {
    TRY(parse_unary(state, result));
    return apply_cast(state, first.at, type, result);
  }
  state->next = first;
  return parse_postfix(state, result);
}

static ptxvm_status descend(parser *state, ptxvm_status (*parse)(parser *, value *),
                            value *result) {
  if (++state->depth > DEEPEST) return give_up(state);
  TRY(parse(state, result));
  state->depth--;
  return PTXVM_OK;
}

static ptxvm_status parse_unary(parser *state, value *result) {
  return descend(state, parse_prefixed, result);
}

// From 1, for the loosest. 0 is no binary operator.
static size_t precedence(token sign) {
  static const char *const levels[] = {"||",    "&&",        "|",     "^",   "&",
                                       "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};
  size_t level = COUNT_OF(levels);
  while (level > 0 && !token_is_among(sign, levels[level - 1])) level--;
  return level;
}

// binary := unary (OPERATOR unary)*, by precedence
static ptxvm_status parse_binary(parser *state, size_t loosest, value *result) {
  TRY(parse_unary(state, result));
  while (precedence(state->next) >= loosest) {
    const token sign = take(state);
    value right;
    strbuf_putc(&state->code, ' ');
    TRY(parse_binary(state, precedence(sign) + 1, &right));
    TRY(strbuf_status(&state->code));
    TRY(apply_binary(state, sign, result, &right));
  }
  return PTXVM_OK;
}

// choice := binary ["?" list ":" choice]
static ptxvm_status parse_choice(parser *state, value *result) {
  TRY(parse_binary(state, 1, result));
  if (!token_is(state->next, "?")) return PTXVM_OK;
  value yes, no;
  TRY(expect(state, "?"));
  TRY(descend(state, parse_list, &yes));
  TRY(expect(state, ":"));
  strbuf_putc(&state->code, ' ');
  TRY(descend(state, parse_choice, &no));
  apply_choice(state, result, &yes, &no);
  return PTXVM_OK;
}

ptxvm_status parse_whole(parser *state, value *result) {
  state->next = token_at(state->text);
  TRY(parse_list(state, result));
  return state->next.kind == TOKEN_END ? strbuf_status(&state->code) : give_up(state);
}
