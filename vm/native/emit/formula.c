// Reads formulas, and writes the instructions that they name.
#include "vm/native/emit/formula.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum family { INSTRUCTION, COMPARISON, INTRINSIC, RESIZE, CONVERSION, SELECT } family;

typedef struct primitive {
  const char *name;
  const char *llvm;
  family family;
  bool takes_floats;
  ll_type result; // Of a RESIZE or a CONVERSION.
} primitive;

#define INTEGER(family, name)                                                                      \
  {                                                                                                \
#name, #name, family, false, { 0 }                                                             \
  }
#define FLOAT(family, name)                                                                        \
  {                                                                                                \
#name, #name, family, true, { 0 }                                                              \
  }
#define FLOAT_TEST(name)                                                                           \
  {                                                                                                \
    "f" #name, #name, COMPARISON, true, { 0 }                                                      \
  }
#define WIDTH(bits)                                                                                \
  {"u" #bits, "", RESIZE, false, {bits, false, 0}}, {                                              \
    "s" #bits, "", RESIZE, false, { bits, false, 0 }                                               \
  }
#define WHOLE(bits)                                                                                \
  {"f_to_s" #bits, "fptosi", CONVERSION, true, {bits, false, 0}},                                  \
      {"f_to_u" #bits, "fptoui", CONVERSION, true, {bits, false, 0}},                              \
      {"s_to_f" #bits, "sitofp", CONVERSION, false, {bits, true, 0}}, {                            \
    "u_to_f" #bits, "uitofp", CONVERSION, false, { bits, true, 0 }                                 \
  }

// clang-format off
static const primitive PRIMITIVES[] = {
    {"select", "", SELECT, false, {0}},
    INTEGER(INSTRUCTION, add), INTEGER(INSTRUCTION, sub), INTEGER(INSTRUCTION, mul),
    INTEGER(INSTRUCTION, and), INTEGER(INSTRUCTION, or), INTEGER(INSTRUCTION, xor),
    // A shift must be by less than the width, and a divisor must not be 0.
    INTEGER(INSTRUCTION, shl), INTEGER(INSTRUCTION, udiv), INTEGER(INSTRUCTION, urem),
    {"ushr", "lshr", INSTRUCTION, false, {0}}, {"sshr", "ashr", INSTRUCTION, false, {0}},
    INTEGER(COMPARISON, eq), INTEGER(COMPARISON, ne),
    INTEGER(COMPARISON, ult), INTEGER(COMPARISON, ule), INTEGER(COMPARISON, ugt), INTEGER(COMPARISON, uge),
    INTEGER(COMPARISON, slt), INTEGER(COMPARISON, sle), INTEGER(COMPARISON, sgt), INTEGER(COMPARISON, sge),
    INTEGER(INTRINSIC, umin), INTEGER(INTRINSIC, umax), INTEGER(INTRINSIC, smin), INTEGER(INTRINSIC, smax),
    INTEGER(INTRINSIC, ctpop), INTEGER(INTRINSIC, bitreverse), INTEGER(INTRINSIC, fshl), INTEGER(INTRINSIC, fshr),
    WIDTH(8), WIDTH(16), WIDTH(32), WIDTH(64),
    FLOAT(INSTRUCTION, fadd), FLOAT(INSTRUCTION, fsub), FLOAT(INSTRUCTION, fmul), FLOAT(INSTRUCTION, fdiv),
    FLOAT(INSTRUCTION, fneg), FLOAT(INTRINSIC, fma), FLOAT(INTRINSIC, sqrt), FLOAT(INTRINSIC, fabs),
    FLOAT(INTRINSIC, copysign), FLOAT(INTRINSIC, floor), FLOAT(INTRINSIC, ceil), FLOAT(INTRINSIC, trunc),
    FLOAT(INTRINSIC, rint),
    FLOAT_TEST(oeq), FLOAT_TEST(one), FLOAT_TEST(olt), FLOAT_TEST(ole), FLOAT_TEST(ogt), FLOAT_TEST(oge),
    FLOAT_TEST(ueq), FLOAT_TEST(une), FLOAT_TEST(ult), FLOAT_TEST(ule), FLOAT_TEST(ugt), FLOAT_TEST(uge),
    FLOAT_TEST(ord), FLOAT_TEST(uno),
    WHOLE(32), WHOLE(64),
    {"f16", "fptrunc", CONVERSION, true, {16, true, 0}}, {"f64", "fpext", CONVERSION, true, {64, true, 0}},
    {"f16_to_f32", "fpext", CONVERSION, true, {32, true, 0}},
    {"f64_to_f32", "fptrunc", CONVERSION, true, {32, true, 0}},
};
// clang-format on

// `type` may already ask for lanes.
static ll_type unify(ll_writer *w, ll *operands, unsigned count, ll_type type) {
  for (unsigned i = 0; i < count; i++) {
    if (operands[i].type.bits > type.bits) type.bits = operands[i].type.bits;
    if (operands[i].type.lanes != 0) type.lanes = operands[i].type.lanes;
  }
  if (type.bits == 0) type.bits = 32;
  for (unsigned i = 0; i < count; i++) operands[i] = ll_coerce(w, operands[i], type);
  return type;
}

static ll emit_select(ll_writer *w, ll *operands) {
  ll condition = operands[0].type.bits == 1 ? operands[0] : LL(w, "ne(a,0)", operands[0]);
  bool is_float = operands[1].type.is_float || operands[2].type.is_float;
  ll_type type = unify(w, operands + 1, 2, (ll_type){0, is_float, condition.type.lanes});
  return ll_define(w, type, "select $v, $v, $v", condition, operands[1], operands[2]);
}

static ll emit(ll_writer *w, const primitive *p, ll *operands, unsigned count) {
  if (p->family == SELECT) return emit_select(w, operands);
  if (p->family == RESIZE) return ll_resize(w, operands[0], p->result.bits, p->name[0] == 's');
  ll_type type = unify(w, operands, count, (ll_type){0, p->takes_floats, 0});
  if (p->family == INTRINSIC) return ll_call(w, type, operands, count, "$s.$m", p->llvm, type);
  if (p->family == COMPARISON) {
    return ll_define(w, ll_integers(1, type.lanes),
                     p->takes_floats ? "fcmp $s $v, $n" : "icmp $s $v, $n", p->llvm, operands[0],
                     operands[1]);
  }
  if (p->family == INSTRUCTION) {
    return ll_define(w, type, count == 1 ? "$s $v" : "$s $v, $n", p->llvm, operands[0],
                     operands[1]);
  }
  ll_type result = {p->result.bits, p->result.is_float, type.lanes};
  ll converted = ll_define(w, result, "$s $v to $t", p->llvm, operands[0], result);
  // What does not fit an integer must be junk, and not the poison that could spread to a check.
  return result.is_float ? converted : ll_define(w, result, "freeze $v", converted);
}

typedef struct reader {
  ll_writer *w;
  const char *at;
  bool is_signed;
  ll letters['z' - 'a' + 1];
} reader;

static ll apply(const reader *r, const char *name, ll *operands, unsigned count) {
  for (const primitive *p = PRIMITIVES; p < PRIMITIVES + COUNT_OF(PRIMITIVES); p++) {
    if (p->name[0] == name[0] && strcmp(p->name, name) == 0) return emit(r->w, p, operands, count);
  }
  const ll_idiom *idiom = ll_find_idiom(name);
  r->w->failed |= idiom == NULL;
  if (idiom == NULL) return operands[0];
  if (idiom->emit != NULL) return idiom->emit(r->w, operands);
  return ll_evaluate(r->w, idiom->formula, r->is_signed, operands, count);
}

static ll read_number(reader *r) {
  char *end = NULL;
  ll number = ll_number(strtoull(r->at, &end, 0));
  if (*end == 'p') {
    double real = ldexp((double)(int64_t)number.number, (int)strtol(end + 1, &end, 10));
    memcpy(&number.number, &real, sizeof real);
    number.type.is_float = true;
  }
  r->at = end;
  return number;
}

// expression: number | letter | name ( expression, ... )
static ll read_expression(reader *r) {
  if (*r->at == '-' || (*r->at >= '0' && *r->at <= '9')) return read_number(r);
  char name[32] = "";
  size_t length = strcspn(r->at, "(),;");
  if (length == 1) return r->letters[*r->at++ - 'a'];
  memcpy(name, r->at, min_u64(length, sizeof name - 1));
  if (name[0] == '#') name[0] = r->is_signed ? 's' : 'u';
  r->at += length;
  ll operands[LL_MOST_ARGUMENTS] = {0};
  unsigned count = 0;
  while (count < LL_MOST_ARGUMENTS && *r->at == (count == 0 ? '(' : ',')) {
    r->at++;
    operands[count++] = read_expression(r);
  }
  if (count == 0 || *r->at != ')') {
    r->w->failed = true;
    return operands[0];
  }
  r->at++;
  return apply(r, name, operands, count);
}

// formula: [letter = expression ;]... expression
ll ll_evaluate(ll_writer *w, const char *formula, bool is_signed, const ll *arguments,
               unsigned count) {
  reader r = {.w = w, .at = formula, .is_signed = is_signed};
  memcpy(r.letters, arguments, count * sizeof *arguments);
  while (r.at[1] == '=' && !w->failed) {
    ll *letter = &r.letters[r.at[0] - 'a'];
    r.at += 2;
    *letter = read_expression(&r);
    r.at += *r.at == ';';
  }
  ll result = read_expression(&r);
  w->failed |= *r.at != '\0';
  return result;
}
