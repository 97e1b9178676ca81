// Constant expressions: C's operators on 64-bit integers and doubles, which never mix.
#include "ptx/parser.h"

static bool parse_unary(ptx_parser *parser, ptx_constant *value);

static double as_double(ptx_constant value) {
  double number = 0;
  memcpy(&number, &value.bits, sizeof number);
  return number;
}

static ptx_constant from_double(double number) {
  ptx_constant value = {.kind = PTX_CONSTANT_DOUBLE};
  memcpy(&value.bits, &number, sizeof number);
  return value;
}

static ptx_constant from_truth(bool truth) { return (ptx_constant){PTX_CONSTANT_SIGNED, truth}; }

uint64_t ptx_constant_bits(ptx_constant value, ptx_type type) {
  if (ptx_is_integer(value.kind)) return type == PTX_TYPE_PRED ? value.bits != 0 : value.bits;
  // As in ptxas, a 0f constant keeps its bits even where a double is wanted.
  if (value.kind == PTX_CONSTANT_SINGLE || ptx_type_bits(type) >= 64) return value.bits;
  float single = (float)as_double(value);
  uint32_t bits = 0;
  memcpy(&bits, &single, sizeof bits);
  return bits;
}

// 0 for a token that is no binary operator.
static int precedence_of(int kind) {
  switch (kind) {
  case '*':
  case '/':
  case '%': return 10;
  case '+':
  case '-': return 9;
  case PTX_TOKEN_SHIFT_LEFT:
  case PTX_TOKEN_SHIFT_RIGHT: return 8;
  case '<':
  case '>':
  case PTX_TOKEN_LESS_EQUAL:
  case PTX_TOKEN_GREATER_EQUAL: return 7;
  case PTX_TOKEN_EQUAL:
  case PTX_TOKEN_NOT_EQUAL: return 6;
  case '&': return 5;
  case '^': return 4;
  case '|': return 3;
  case PTX_TOKEN_AND: return 2;
  case PTX_TOKEN_OR: return 1;
  default: return 0;
  }
}

// False if `operation` is no comparison.
static bool compare(int operation, bool less, bool equal, bool greater, ptx_constant *result) {
  switch (operation) {
  case '<': *result = from_truth(less); return true;
  case '>': *result = from_truth(greater); return true;
  case PTX_TOKEN_LESS_EQUAL: *result = from_truth(less || equal); return true;
  case PTX_TOKEN_GREATER_EQUAL: *result = from_truth(greater || equal); return true;
  case PTX_TOKEN_EQUAL: *result = from_truth(equal); return true;
  case PTX_TOKEN_NOT_EQUAL: *result = from_truth(!equal); return true;
  default: return false;
  }
}

// False if the operator is for integers only.
static bool apply_to_doubles(int operation, double a, double b, ptx_constant *result) {
  switch (operation) {
  case '+': *result = from_double(a + b); return true;
  case '-': *result = from_double(a - b); return true;
  case '*': *result = from_double(a * b); return true;
  case '/': *result = from_double(a / b); return true;
  default: return compare(operation, a<b, a == b, a> b, result);
  }
}

static uint64_t divide(uint64_t a, uint64_t b, bool is_signed) {
  if (!is_signed) return a / b;
  return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t shift_right(ptx_constant value, uint64_t amount) {
  return value.kind == PTX_CONSTANT_SIGNED ? (uint64_t)((int64_t)value.bits >> amount)
                                           : value.bits >> amount;
}

static ptx_constant_kind common_kind(ptx_constant a, ptx_constant b) {
  return a.kind > b.kind ? a.kind : b.kind;
}

static ptx_constant apply_to_integers(int operation, ptx_constant left, ptx_constant right) {
  ptx_constant_kind kind = common_kind(left, right);
  uint64_t a = left.bits;
  uint64_t b = right.bits;
  switch (operation) {
  case '+': return (ptx_constant){kind, a + b};
  case '-': return (ptx_constant){kind, a - b};
  case '*': return (ptx_constant){kind, a * b};
  case '/': return (ptx_constant){kind, divide(a, b, kind == PTX_CONSTANT_SIGNED)};
  case '%': return (ptx_constant){PTX_CONSTANT_UNSIGNED, a % b};
  case '&': return (ptx_constant){kind, a & b};
  case '^': return (ptx_constant){kind, a ^ b};
  case '|': return (ptx_constant){kind, a | b};
  case PTX_TOKEN_SHIFT_LEFT: return (ptx_constant){left.kind, a << (b & 63)};
  case PTX_TOKEN_SHIFT_RIGHT: return (ptx_constant){left.kind, shift_right(left, b & 63)};
  case PTX_TOKEN_AND: return from_truth(a && b);
  case PTX_TOKEN_OR: return from_truth(a || b);
  default: break;
  }
  bool less = kind == PTX_CONSTANT_SIGNED ? (int64_t)a < (int64_t)b : a < b;
  compare(operation, less, a == b, !less && a != b, &left);
  return left;
}

static bool check_alike(ptx_parser *parser, const char *at, ptx_constant a, ptx_constant b) {
  if (a.kind == PTX_CONSTANT_SINGLE || b.kind == PTX_CONSTANT_SINGLE)
    return ptx_fail(parser, at, "a 0f constant cannot be part of an expression");
  return ptx_is_integer(a.kind) == ptx_is_integer(b.kind) ||
         ptx_fail(parser, at,
                  "integers and floating-point numbers do not mix in a constant expression");
}

static bool apply(ptx_parser *parser, int operation, const char *at, ptx_constant *left,
                  ptx_constant right) {
  if (!check_alike(parser, at, *left, right)) return false;
  if ((operation == '/' || operation == '%') && right.bits == 0)
    return ptx_fail(parser, at, "division by zero");
  if (!ptx_is_integer(right.kind))
    return apply_to_doubles(operation, as_double(*left), as_double(right), left) ||
           ptx_fail(parser, at, "this operator needs integers");
  *left = apply_to_integers(operation, *left, right);
  return true;
}

// binary := unary {operator unary}
static bool parse_binary(ptx_parser *parser, int lowest, ptx_constant *value) {
  if (!parse_unary(parser, value)) return false;
  while (precedence_of(parser->token.kind) >= lowest) {
    int operation = parser->token.kind;
    const char *at = ptx_here(parser);
    ptx_advance(parser);
    ptx_constant right;
    if (!parse_binary(parser, precedence_of(operation) + 1, &right) ||
        !apply(parser, operation, at, value, right))
      return false;
  }
  return true;
}

// Parses a part within another, as long as the stack is safe.
static bool parse_nested(ptx_parser *parser, bool (*parse)(ptx_parser *, ptx_constant *),
                         ptx_constant *value) {
  if (parser->expression_depth == PTX_MAX_NESTING)
    return ptx_refuse(parser, ptx_here(parser),
                      "this expression is nested deeper than the limit of %d", PTX_MAX_NESTING);
  parser->expression_depth++;
  bool parsed = parse(parser, value);
  parser->expression_depth--;
  return parsed;
}

static bool parse_integer_operand(ptx_parser *parser, ptx_constant *value) {
  const char *at = ptx_here(parser);
  return parse_nested(parser, parse_unary, value) &&
         (ptx_is_integer(value->kind) || ptx_fail(parser, at, "expected an integer"));
}

// After '(':  (".s64" | ".u64") ')' unary  |  constant ')'
static bool parse_parenthesis(ptx_parser *parser, ptx_constant *value) {
  bool to_signed = ptx_accept_word(parser, ".s64");
  if (!to_signed && !ptx_accept_word(parser, ".u64"))
    return parse_nested(parser, ptx_parse_constant, value) && ptx_expect(parser, ')');
  if (!ptx_expect(parser, ')') || !parse_integer_operand(parser, value)) return false;
  value->kind = to_signed ? PTX_CONSTANT_SIGNED : PTX_CONSTANT_UNSIGNED;
  return true;
}

static bool parse_negation(ptx_parser *parser, ptx_constant *value) {
  const char *at = ptx_here(parser);
  if (!parse_nested(parser, parse_unary, value) || !check_alike(parser, at, *value, *value))
    return false;
  value->bits = ptx_is_integer(value->kind) ? -value->bits : value->bits ^ UINT64_C(1) << 63;
  return true;
}

// unary := number | "WARP_SZ" | ('+' | '-' | '!' | '~') unary | '(' ...
static bool parse_unary(ptx_parser *parser, ptx_constant *value) {
  *value = parser->token.value;
  if (ptx_accept(parser, PTX_TOKEN_NUMBER)) return true;
  if (ptx_accept(parser, '-')) return parse_negation(parser, value);
  if (ptx_accept(parser, '+')) return parse_nested(parser, parse_unary, value);
  if (ptx_accept(parser, '(')) return parse_parenthesis(parser, value);
  bool is_not = ptx_accept(parser, '!');
  if (is_not || ptx_accept(parser, '~')) {
    if (!parse_integer_operand(parser, value)) return false;
    *value =
        is_not ? from_truth(!value->bits) : (ptx_constant){PTX_CONSTANT_UNSIGNED, ~value->bits};
    return true;
  }
  *value = (ptx_constant){PTX_CONSTANT_SIGNED, 32};
  return ptx_accept_word(parser, "WARP_SZ") || ptx_expected(parser, "a constant");
}

// constant := binary ['?' constant ':' constant]
bool ptx_parse_constant(ptx_parser *parser, ptx_constant *value) {
  *value = parser->token.value;
  if (ptx_at_lone_number(parser)) return ptx_accept(parser, PTX_TOKEN_NUMBER);
  if (!parse_binary(parser, 1, value)) return false;
  const char *at = ptx_here(parser);
  if (!ptx_accept(parser, '?')) return true;
  if (!ptx_is_integer(value->kind)) return ptx_fail(parser, at, "a condition must be an integer");
  ptx_constant chosen;
  ptx_constant other;
  if (!parse_nested(parser, ptx_parse_constant, &chosen) || !ptx_expect(parser, ':') ||
      !parse_nested(parser, ptx_parse_constant, &other) || !check_alike(parser, at, chosen, other))
    return false;
  *value = value->bits ? chosen : other;
  return true;
}

bool ptx_parse_integer(ptx_parser *parser, int64_t *value) {
  const char *at = ptx_here(parser);
  ptx_constant constant;
  if (!ptx_parse_constant(parser, &constant)) return false;
  *value = (int64_t)constant.bits;
  return ptx_is_integer(constant.kind) || ptx_fail(parser, at, "expected an integer");
}

// Directives take a plain integer, not an expression.
bool ptx_parse_literal(ptx_parser *parser, const char *what, uint64_t limit, uint64_t *value) {
  const ptx_token *token = &parser->token;
  *value = 32;
  if (token->kind != PTX_TOKEN_NUMBER || !ptx_is_integer(token->value.kind))
    return ptx_accept_word(parser, "WARP_SZ") || ptx_expected(parser, what);
  *value = token->value.bits;
  if (*value > limit)
    return ptx_refuse(parser, ptx_here(parser), "%s cannot be over %llu", what,
                      (unsigned long long)limit);
  ptx_advance(parser);
  return true;
}

bool ptx_parse_count(ptx_parser *parser, const char *what, uint32_t *value) {
  uint64_t wide = 0;
  bool parsed = ptx_parse_literal(parser, what, UINT32_MAX, &wide);
  *value = (uint32_t)wide;
  return parsed;
}
