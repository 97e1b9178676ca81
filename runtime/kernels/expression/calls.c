// The functions that an expression may call on any types. Their arguments are converted to one
// type, since C++ finds sqrt(short) or max(float, int) ambiguous.
#include <stdio.h>

#include "base/error.h"
#include "runtime/kernels/expression/parser.h"

typedef enum function_kind {
  COMPUTES, // In floats.
  ROUNDS,   // The same, but an integer is left as it is.
  PICKS,    // Works on integers too.
  TESTS,    // Gives a mask.
  MEASURES, // Gives a real number.
} function_kind;

typedef struct function_group {
  const char *names;
  size_t arity;
  function_kind kind;
  bool takes_complex;
  bool is_helper; // It is in functions.cuh. The others have twins for floats, such as sqrtf.
} function_group;

static const function_group groups[] = {
    {"exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", 1, COMPUTES, true,
     false},
    {"cbrt rsqrt exp2 exp10 expm1 log2 log1p sinpi cospi erf erfc erfinv lgamma tgamma fabs", 1,
     COMPUTES, false, false},
    {"atan2 hypot copysign remainder fdim nextafter", 2, COMPUTES, false, false},
    {"fma", 3, COMPUTES, false, false},
    {"floor ceil trunc round rint nearbyint", 1, ROUNDS, false, false},
    {"sqrt", 1, COMPUTES, true, true},
    {"conj", 1, PICKS, true, true},
    {"min max pow", 2, PICKS, true, true},
    {"fmin fmax fmod", 2, PICKS, false, true},
    {"clamp", 3, PICKS, false, true},
    {"isnan isinf isfinite", 1, TESTS, true, true},
    {"signbit", 1, TESTS, false, true},
    {"abs real imag", 1, MEASURES, true, true},
};

static const function_group *find_group(token name) {
  for (size_t i = 0; i < COUNT_OF(groups); i++)
    if (token_is_among(name, groups[i].names)) return &groups[i];
  return NULL;
}

// As sqrtf is.
static bool is_single_twin(token name, size_t count) {
  const token stem = {TOKEN_NAME, name.at, name.length - 1};
  const function_group *group = name.at[stem.length] == 'f' ? find_group(stem) : NULL;
  return group && group->arity == count &&
         (!group->is_helper || token_is_among(stem, "sqrt pow fmin fmax fmod"));
}

static void write_name(parser *state, size_t start, const char *prefix, token name) {
  char text[32];
  snprintf(text, sizeof text, "%s%.*s", prefix, (int)name.length, name.at);
  parser_insert(state, start, text);
}

// Asks the compiler, with an argument of each type.
static ptxvm_status apply_unknown(parser *state, token name, const value *arguments, size_t count,
                                  value *result) {
  strbuf call = {0};
  strbuf_append(&call, name.at, name.length);
  parser_insert(state, result->start, strbuf_text(&call));
  strbuf_putc(&call, '(');
  for (size_t i = 0; i < count; i++) {
    const ptxvm_dtype type = arguments[i].type;
    strbuf_printf(&call, "%s%s(1)", i ? ", " : "",
                  type_spelling(type_is_whole(type) && type != PTXVM_DTYPE_BOOL
                                    ? type_usual(type, type)
                                    : type));
  }
  strbuf_putc(&call, ')');
  ptxvm_status status = strbuf_status(&call);
  if (status == PTXVM_OK) status = probe_part(state, name.at, call.data, &result->type);
  strbuf_free(&call);
  return status;
}

// Integers are compared by their values, whatever their signs.
static ptxvm_dtype shared_type(const value *a, const value *b) {
  if (type_is_complex(a->type) || type_is_complex(b->type)) return value_complex_type(a, b);
  if (a->type == PTXVM_DTYPE_BOOL && b->type == PTXVM_DTYPE_BOOL) return PTXVM_DTYPE_BOOL;
  const ptxvm_dtype usual = type_usual(a->type, b->type);
  const value *signed_one = dtype_kind_of(a->type) == DTYPE_KIND_SIGNED ? a : b;
  const bool mixes = dtype_kind_of(usual) == DTYPE_KIND_UNSIGNED &&
                     dtype_kind_of(signed_one->type) == DTYPE_KIND_SIGNED &&
                     (signed_one->low < 0 || dtype_kind_of(signed_one->floor) == DTYPE_KIND_SIGNED);
  return mixes ? type_promote(usual, PTXVM_DTYPE_I8) : usual;
}

// A float holds every integer of up to 16 bits. A literal's function is a double, as in C.
static void make_float(value *all, const value *arguments, size_t count) {
  bool is_narrow = all->floor != PTXVM_DTYPE_NONE;
  for (size_t i = 0; i < count; i++)
    is_narrow &= ptxvm_dtype_size(value_natural_type(
                     &arguments[i], arguments[i].floor ? PTXVM_DTYPE_NONE : PTXVM_DTYPE_I16)) <= 2;
  all->type = is_narrow ? PTXVM_DTYPE_F32 : PTXVM_DTYPE_F64;
  if (all->floor) all->floor = all->type;
}

static void apply_known(parser *state, token name, const function_group *group,
                        const value *arguments, value *result) {
  const value *last = &arguments[group->arity - 1];
  const bool is_power = token_is(name, "pow");
  if (type_is_whole(result->type)) {
    if (group->kind == ROUNDS) return;
    if (group->kind == COMPUTES || (is_power && last->is_constant && last->low < 0))
      make_float(result, arguments, group->arity);
    else if (group->kind == PICKS && token_is_among(name, "pow fmod"))
      result->type = type_usual(result->type, result->type);
  }
  for (size_t i = group->arity, end = state->code.length - 1; i-- > 0;
       end = arguments[i].start - 1) {
    // A whole exponent is done by multiplying, which is exact where it can be.
    const bool stays_whole = is_power && i == 1 && !type_is_whole(result->type) &&
                             type_is_whole(last->type) &&
                             type_usual(last->type, last->type) == PTXVM_DTYPE_I32;
    parser_convert(state, &arguments[i], end, stays_whole ? PTXVM_DTYPE_I32 : result->type);
  }
  write_name(state, result->start, group->is_helper ? "ptxvm::math::" : "", name);
  if (group->kind == TESTS) *result = (value){.start = result->start, .type = PTXVM_DTYPE_BOOL};
  if (group->kind == MEASURES) result->type = dtype_real_part(result->type);
}

ptxvm_status apply_call(parser *state, token name, const value *arguments, size_t count,
                        value *result) {
  const size_t start = result->start;
  if (count) *result = arguments[0];
  for (size_t i = 1; i < count; i++)
    *result = value_join(result, &arguments[i], shared_type(result, &arguments[i]));
  result->start = start;
  result->is_constant = false;
  const bool has_complex = type_is_complex(result->type);
  const function_group *group = find_group(name);
  if (!group && !has_complex && is_single_twin(name, count)) {
    write_name(state, start, "", name);
    result->type = PTXVM_DTYPE_F32;
    return PTXVM_OK;
  }
  if (!group) return apply_unknown(state, name, arguments, count, result);
  if (group->arity != count)
    return parser_stop(state, name.at, "%.*s() takes %zu argument%s, not %zu,", (int)name.length,
                       name.at, group->arity, group->arity > 1 ? "s" : "", count);
  if (has_complex && !group->takes_complex)
    return parser_stop(state, name.at, "%.*s() takes no complex number", (int)name.length, name.at);
  apply_known(state, name, group, arguments, result);
  return PTXVM_OK;
}
