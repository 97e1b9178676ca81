// A recursive-descent evaluator. The grammar rule stands above the function that parses it.
#include "runtime/tune/expression.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { MOST_NESTING = 32 };

typedef struct parser {
  const char *text;
  const char *at;
  const tune_scope *scope;
  int depth;
} parser;

static ptxvm_status parse_sum(parser *p, int64_t *value);

static char peek(parser *p) {
  while (isspace((unsigned char)*p->at)) p->at++;
  return *p->at;
}

static bool take(parser *p, char wanted) {
  if (peek(p) != wanted) return false;
  p->at++;
  return true;
}

static ptxvm_status expected(const parser *p, const char *what) {
  return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "in '%s': expected %s at column %td", p->text,
                   what, p->at - p->text + 1);
}

static ptxvm_status apply(const parser *p, char operation, int64_t right, int64_t *left) {
  bool overflows = false;
  if (operation == '+') overflows = __builtin_add_overflow(*left, right, left);
  if (operation == '-') overflows = __builtin_sub_overflow(*left, right, left);
  if (operation == '*') overflows = __builtin_mul_overflow(*left, right, left);
  if (overflows) return error_set(PTXVM_ERROR_OUT_OF_BOUNDS, "'%s' overflows", p->text);
  if (operation != '/' && operation != '%') return PTXVM_OK;
  if (right <= 0)
    return error_set(PTXVM_ERROR_OUT_OF_BOUNDS, "'%s' divides by %lld", p->text, (long long)right);
  *left = operation == '/' ? *left / right : *left % right;
  return PTXVM_OK;
}

static bool is_named(const char *name, size_t length, const char *wanted) {
  return strlen(wanted) == length && strncmp(name, wanted, length) == 0;
}

// call = ("ceil_div" | "min" | "max") "(" sum "," sum ")"
static ptxvm_status parse_call(parser *p, const char *name, size_t length, int64_t *value) {
  int64_t second = 0;
  TRY(parse_sum(p, value));
  if (!take(p, ',')) return expected(p, "','");
  TRY(parse_sum(p, &second));
  if (!take(p, ')')) return expected(p, "')'");
  if (is_named(name, length, "min") || is_named(name, length, "max")) {
    if ((second < *value) == is_named(name, length, "min")) *value = second;
    return PTXVM_OK;
  }
  if (!is_named(name, length, "ceil_div"))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "in '%s': %.*s is not ceil_div, min or max",
                     p->text, (int)length, name);
  int64_t remainder = *value;
  TRY(apply(p, '%', second, &remainder));
  TRY(apply(p, '/', second, value));
  *value += remainder > 0;
  return PTXVM_OK;
}

static const char *value_in(const char *define, const char *name, size_t length) {
  if (strncmp(define, name, length) != 0) return NULL;
  return define[length] == '=' ? define + length + 1 : define[length] ? NULL : "1";
}

static const char *find_macro(const tune_scope *scope, const char *name, size_t length) {
  const char *value = NULL;
  for (size_t i = 0; i < scope->variant->define_count && !value; i++)
    value = value_in(scope->variant->defines[i], name, length);
  for (size_t i = scope->compile->define_count; i > 0 && !value; i--)
    value = value_in(scope->compile->defines[i - 1], name, length);
  return value;
}

static ptxvm_status look_up(const parser *p, const char *name, size_t length, int64_t *value) {
  const ptxvm_dim3 *block = &p->scope->variant->block;
  *value = is_named(name, length, "block.x")   ? block->x
           : is_named(name, length, "block.y") ? block->y
           : is_named(name, length, "block.z") ? block->z
                                               : 0;
  if (*value > 0) return PTXVM_OK;
  const char *macro = find_macro(p->scope, name, length);
  if (!macro)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "in '%s': %.*s is not defined", p->text,
                     (int)length, name);
  parser inner = {macro, macro, p->scope, p->depth};
  TRY(parse_sum(&inner, value));
  return peek(&inner) ? expected(&inner, "an operator") : PTXVM_OK;
}

static ptxvm_status parse_number(parser *p, int64_t *value) {
  char *end = NULL;
  errno = 0;
  *value = strtoll(p->at, &end, 0);
  if (errno) return expected(p, "a smaller number");
  p->at = end + strspn(end, "uUlL");
  return PTXVM_OK;
}

// factor = number | name | call | "(" sum ")"
static ptxvm_status parse_factor(parser *p, int64_t *value) {
  if (take(p, '(')) {
    TRY(parse_sum(p, value));
    return take(p, ')') ? PTXVM_OK : expected(p, "')'");
  }
  const char *name = p->at;
  if (isdigit((unsigned char)name[*name == '-'])) return parse_number(p, value);
  while (isalnum((unsigned char)*p->at) || *p->at == '_' || *p->at == '.') p->at++;
  size_t length = (size_t)(p->at - name);
  if (length == 0) return expected(p, "a number or a name");
  return take(p, '(') ? parse_call(p, name, length, value) : look_up(p, name, length, value);
}

static ptxvm_status parse_chain(parser *p, const char *operations,
                                ptxvm_status (*parse_operand)(parser *, int64_t *),
                                int64_t *value) {
  TRY(parse_operand(p, value));
  while (peek(p) && strchr(operations, *p->at)) {
    char operation = *p->at++;
    int64_t right = 0;
    TRY(parse_operand(p, &right));
    TRY(apply(p, operation, right, value));
  }
  return PTXVM_OK;
}

// product = factor {("*" | "/" | "%") factor}
static ptxvm_status parse_product(parser *p, int64_t *value) {
  return parse_chain(p, "*/%", parse_factor, value);
}

// sum = product {("+" | "-") product}
static ptxvm_status parse_sum(parser *p, int64_t *value) {
  if (p->depth == MOST_NESTING)
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "'%s' nests more than %d deep", p->text,
                     MOST_NESTING);
  p->depth++;
  ptxvm_status status = parse_chain(p, "+-", parse_product, value);
  p->depth--;
  return status;
}

// list = sum {("," | "x") sum}
ptxvm_status tune_evaluate(const char *text, const tune_scope *scope, int64_t *values,
                           size_t most) {
  parser p = {text, text, scope, 0};
  size_t count = 0;
  do TRY(parse_sum(&p, &values[count++]));
  while (count < most && (take(&p, ',') || take(&p, 'x')));
  return peek(&p) ? expected(&p, "an operator or the end") : PTXVM_OK;
}
