// The types of C's operators, and what they mean for masks and complex numbers.
#include <math.h>
#include <stdio.h>

#include "runtime/kernels/expression/parser.h"

ptxvm_status apply_unary(parser *state, token sign, value *operand) {
  const bool inverts = *sign.at == '~';
  if (inverts && !type_is_whole(operand->type))
    return parser_stop(state, sign.at, "'~' takes an integer or a mask");
  if (*sign.at == '!' || (inverts && operand->type == PTXVM_DTYPE_BOOL)) {
    parser_convert(state, operand, state->code.length, PTXVM_DTYPE_BOOL);
    parser_insert(state, operand->start, "!");
    *operand = (value){.start = operand->start, .type = PTXVM_DTYPE_BOOL};
    return PTXVM_OK;
  }
  parser_insert(state, operand->start, (char[]){*sign.at, ' ', '\0'});
  if (type_is_whole(operand->type)) operand->type = type_usual(operand->type, operand->type);
  // The complement of a literal is a pattern of bits, which suits any type that the literal does.
  if (inverts || dtype_kind_of(operand->type) == DTYPE_KIND_UNSIGNED) operand->is_constant = false;
  if (*sign.at == '-' && operand->is_constant) operand->low = operand->high = -operand->low;
  return PTXVM_OK;
}

ptxvm_status apply_cast(parser *state, const char *at, ptxvm_dtype type, value *operand) {
  const bool is_mask = type == PTXVM_DTYPE_BOOL;
  if (type_is_complex(operand->type) && !is_mask)
    return parser_stop(state, at, "a complex number needs real() or abs() for the cast");
  parser_convert(state, operand, state->code.length, type);
  *operand = (value){.start = operand->start, .type = type, .floor = type, .has_cast = !is_mask};
  return PTXVM_OK;
}

static void convert_both(parser *state, const value *left, const value *right, ptxvm_dtype type,
                         const char *between) {
  parser_convert(state, right, state->code.length, type);
  parser_insert(state, right->start - 1, between);
  parser_convert(state, left, right->start - 1, type);
}

static bool is_negative(const value *part) { return part->is_constant && part->low < 0; }

static bool may_be_negative(const value *part) {
  return dtype_kind_of(part->type) == DTYPE_KIND_SIGNED &&
         (part->low < 0 || dtype_kind_of(part->floor) == DTYPE_KIND_SIGNED);
}

// A negative literal is out of an unsigned int's range, and so widens it.
static ptxvm_dtype common_type(const value *a, const value *b) {
  if (type_is_complex(a->type) || type_is_complex(b->type)) return value_complex_type(a, b);
  const ptxvm_dtype usual = type_usual(a->type, b->type);
  return usual == PTXVM_DTYPE_U32 && (is_negative(a) || is_negative(b)) ? PTXVM_DTYPE_I64 : usual;
}

static double fold(char sign, double a, double b, bool is_whole) {
  switch (sign) {
  case '+': return a + b;
  case '-': return a - b;
  case '*': return a * b;
  case '/': return is_whole ? trunc(a / b) : a / b;
  case '<': return a * exp2(b);
  default: return (double)NAN;
  }
}

static void join_operands(token sign, value *left, const value *right, ptxvm_dtype type) {
  const double folded = left->is_constant && right->is_constant
                            ? fold(*sign.at, left->low, right->low, type_is_whole(type))
                            : (double)NAN;
  *left = value_join(left, right, type);
  left->is_constant = isfinite(folded);
  if (left->is_constant) left->low = left->high = folded;
}

// A real operand stays real where it can, so that an infinite part does not spoil the other.
static void apply_to_complex(parser *state, token sign, const char *text, value *left,
                             const value *right) {
  const ptxvm_dtype type = value_complex_type(left, right);
  const bool orders = *sign.at == '<' || *sign.at == '>';
  const bool divides = *sign.at == '/' && type_is_complex(right->type);
  const size_t middle = right->start - 1;
  parser_convert(state, right, state->code.length,
                 orders || type_is_complex(right->type) ? type : dtype_real_part(type));
  parser_insert(state, middle, orders || divides ? "," : text);
  parser_convert(state, left, middle,
                 orders || divides || type_is_complex(left->type) ? type : dtype_real_part(type));
  if (orders || divides) {
    parser_insert(state, left->start, divides ? "ptxvm::divide(" : "(ptxvm::order(");
    strbuf_printf(&state->code, divides ? ")" : ") %s 0)", text);
  }
  *left = value_join(left, right, type);
}

static void apply_to_real(parser *state, token sign, const char *text, value *left,
                          const value *right) {
  const bool computes = token_is_among(sign, "+ - * / %");
  const bool shifts = token_is_among(sign, "<< >>");
  const bool are_masks = left->type == PTXVM_DTYPE_BOOL && right->type == PTXVM_DTYPE_BOOL;
  const ptxvm_dtype usual = type_usual(left->type, shifts ? left->type : right->type);
  ptxvm_dtype type = computes ? common_type(left, right) : usual;
  if (dtype_kind_of(type) == DTYPE_KIND_UNSIGNED && !state->mixed_signs &&
      token_is_among(sign, "< > <= >= == != / %") &&
      (may_be_negative(left) || may_be_negative(right)))
    state->mixed_signs = sign.at;
  if (type != usual)
    convert_both(state, left, right, type, text);
  else
    parser_insert(state, right->start - 1, text);
  if (are_masks && token_is_among(sign, "& | ^ *"))
    parser_convert(state, left, state->code.length, type = PTXVM_DTYPE_BOOL);
  join_operands(sign, left, right, type);
}

ptxvm_status apply_binary(parser *state, token sign, value *left, const value *right) {
  char text[8];
  snprintf(text, sizeof text, " %.*s", (int)sign.length, sign.at);
  if (token_is_among(sign, "% & | ^ << >>") &&
      !(type_is_whole(left->type) && type_is_whole(right->type)))
    return parser_stop(state, sign.at, "'%s' takes integers%s", text + 1,
                       *sign.at == '%' ? ", and fmod() takes floats," : "");
  const bool is_logical = token_is_among(sign, "&& ||");
  if (!type_is_complex(left->type) && !type_is_complex(right->type))
    apply_to_real(state, sign, text, left, right);
  else if (is_logical)
    convert_both(state, left, right, PTXVM_DTYPE_BOOL, text);
  else
    apply_to_complex(state, sign, text, left, right);
  if (is_logical || token_is_among(sign, "< > <= >= == !="))
    *left = (value){.start = left->start, .type = PTXVM_DTYPE_BOOL};
  return PTXVM_OK;
}

void apply_choice(parser *state, value *condition, const value *yes, const value *no) {
  const ptxvm_dtype type = yes->type == no->type ? yes->type : common_type(yes, no);
  if (yes->type != no->type && (type_is_complex(type) || type != type_usual(yes->type, no->type))) {
    parser_convert(state, no, state->code.length, type);
    parser_convert(state, yes, no->start - strlen(": "), type);
  }
  if (type_is_complex(condition->type))
    parser_convert(state, condition, yes->start - 1, PTXVM_DTYPE_BOOL);
  const size_t start = condition->start;
  *condition = value_join(yes, no, type);
  condition->start = start;
}
