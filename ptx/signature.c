// Reads a form's list of operands, and fills in the types and counts that the modifiers decide.
#include <stdlib.h>

#include "base/macros.h"
#include "ptx/match.h"

typedef struct {
  ptx_opcode opcode;
  const ptx_spelling *spelling;
  const ptx_modifiers *modifiers;
} context;

static bool has(const context *form, const char *choices) {
  return ptx_has_modifier(form->spelling, ptx_span_of(choices));
}

// Removes from `*rest` and returns its longest prefix that has none of the characters in `stops`.
static ptx_span take_until(ptx_span *rest, const char *stops) {
  ptx_span head = {rest->start, strcspn(rest->start, stops)};
  if (head.length > rest->length) head.length = rest->length;
  *rest = (ptx_span){rest->start + head.length, rest->length - head.length};
  return head;
}

// Integer types are listed in order of size.
static ptx_type widened(ptx_type type) { return (ptx_type)(type + 1); }

static void read_base(const context *form, ptx_span base, ptx_operand_rule *rule) {
  static const struct {
    const char *name;
    ptx_want want;
  } bases[] = {{"[a]", PTX_WANT_ADDRESS},      {"[source]", PTX_WANT_ADDRESS},
               {"[shared]", PTX_WANT_ADDRESS}, {"[tmem]", PTX_WANT_TENSOR_MEMORY},
               {"[image]", PTX_WANT_IMAGE},    {"[tensor]", PTX_WANT_TENSOR},
               {"label", PTX_WANT_LABEL},      {"targets", PTX_WANT_TARGETS},
               {"call", PTX_WANT_CALL},        {"sink", PTX_WANT_SINK}};
  const ptx_modifiers *modifiers = form->modifiers;
  rule->space = modifiers->space;
  if (base.length == 2 && base.start[0] == 't') {
    rule->type = modifiers->types[base.start[1] - '0'];
    return;
  }
  rule->type = ptx_span_is(base, "wide") ? widened(modifiers->types[0]) : ptx_type_named(base);
  for (size_t i = 0; !rule->type && i < COUNT_OF(bases); i++)
    if (ptx_span_is(base, bases[i].name)) rule->want = bases[i].want;
  if (ptx_span_is(base, "[source]")) rule->space = modifiers->source_space;
  if (ptx_span_is(base, "[shared]")) rule->space = PTX_SPACE_SHARED;
}

// The type of the registers that hold a matrix of this type.
static ptx_type fragment_type(ptx_type element) {
  if (element == PTX_TYPE_F16) return PTX_TYPE_F16X2;
  bool fills_register =
      element == PTX_TYPE_F32 || element == PTX_TYPE_F64 || element == PTX_TYPE_S32;
  return fills_register ? element : PTX_TYPE_B32;
}

// How many registers each thread holds of matrix 'A', 'B' or 'C'.
static unsigned fragment_registers(const context *form, char matrix, ptx_type element) {
  unsigned m = form->modifiers->shape.m;
  unsigned n = form->modifiers->shape.n;
  unsigned k = form->modifiers->shape.k;
  bool is_mma = form->opcode == PTX_OP_MMA || form->opcode == PTX_OP_MMA_SP;
  // wmma gives every thread a whole row of f16 multiplicands, whatever the shape.
  if (!is_mma && element == PTX_TYPE_F16 && matrix != 'C') return 8;
  unsigned elements = matrix == 'C' ? m * n : k * (matrix == 'A' ? m : n);
  if (form->opcode == PTX_OP_MMA_SP && matrix == 'A') elements /= 2;
  unsigned threads = form->opcode == PTX_OP_WGMMA_MMA_ASYNC ? 128 : 32;
  // This shape is four products side by side.
  if (is_mma && k == 4 && element != PTX_TYPE_F64 && m == 8) threads = 8;
  unsigned bits = ptx_type_bits(element);
  if (element == PTX_TYPE_E2M1 && has(form, "kind::f8f6f4|kind::mxf8f6f4")) bits = 8;
  return elements * bits / threads / ptx_type_bits(fragment_type(element));
}

static unsigned tensor_dimensions(const context *form) {
  static const char *const names[] = {"1d", "2d", "3d", "4d"};
  unsigned count = 0;
  while (count < COUNT_OF(names) && !has(form, names[count])) count++;
  return count + 1;
}

// Coordinates have an array's index in front; offsets and gradients do not.
static unsigned geometry_size(const context *form, bool is_coordinates) {
  if (has(form, "1d")) return 1;
  if (has(form, "a1d")) return is_coordinates ? 2 : 1;
  if (has(form, "2d")) return 2;
  return is_coordinates || has(form, "3d|cube|acube") ? 4 : 2;
}

static void read_count(const context *form, ptx_span text, ptx_operand_rule *rule) {
  char last = text.start[text.length - 1];
  unsigned number = (unsigned)strtoul(text.start, NULL, 10);
  switch (last) {
  case 'v': rule->count = form->modifiers->vector > 1 ? form->modifiers->vector : 0; break;
  case 'x': rule->count = form->modifiers->matrix_count * (number ? number : 1); break;
  case 'd': rule->count = tensor_dimensions(form); break;
  case 'i': rule->count = tensor_dimensions(form) - 2; break;
  case 'g':
    rule->count = geometry_size(form, rule->want == PTX_WANT_IMAGE);
    rule->padded = true;
    break;
  case 'A':
  case 'B':
  case 'C':
    rule->count = fragment_registers(form, last, rule->type);
    rule->type = fragment_type(rule->type);
    break;
  default: rule->count = number;
  }
}

static void read_flag(char mark, ptx_operand_rule *rule) {
  switch (mark) {
  case '+': rule->wider = true; break;
  case '!': rule->register_only = true; break;
  case '#': rule->constant_only = true; break;
  case '&': rule->takes_symbol = true; break;
  case '%': rule->takes_special = true; break;
  case '_': rule->takes_sink = true; break;
  case '.': rule->takes_selector = true; break;
  case '-': rule->takes_minus = true; break;
  case '|':
    rule->needs_pair = rule->takes_pair;
    rule->takes_pair = true;
    break;
  default: break;
  }
}

// Returns false for an operand that goes with a modifier which is not there.
static bool read_rule(const context *form, ptx_span text, ptx_operand_rule *rule) {
  static const char marks[] = "+!#&%_.-|*(?";
  *rule = (ptx_operand_rule){.written = text.start[0] == '='};
  if (rule->written) ptx_span_split(&text, '=');
  read_base(form, take_until(&text, marks), rule);
  while (text.length > 0) {
    char mark = text.start[0];
    text = (ptx_span){text.start + 1, text.length - 1};
    if (mark == '?' && text.length > 0) return ptx_has_modifier(form->spelling, text);
    if (mark == '?')
      rule->optional = true;
    else if (mark == '(')
      rule->values = ptx_span_split(&text, ')');
    else if (mark == '*')
      read_count(form, take_until(&text, marks), rule);
    else
      read_flag(mark, rule);
  }
  return true;
}

void ptx_read_signature(const ptx_form *form, const ptx_spelling *spelling,
                        ptx_signature *signature) {
  context known = {form->opcode, spelling, &spelling->modifiers};
  signature->count = signature->required = 0;
  for (ptx_span rest = ptx_span_of(form->operands); rest.length > 0;) {
    ptx_span text = ptx_span_split(&rest, ' ');
    if (rest.length > 0) text.length--; // its comma
    ptx_operand_rule *rule = &signature->rules[signature->count];
    if (!read_rule(&known, text, rule)) continue;
    signature->count++;
    signature->required += !rule->optional;
  }
}

bool ptx_value_allowed(ptx_span values, int64_t value) {
  if (values.length == 0) return true;
  while (values.length > 0) {
    char *end = NULL;
    int64_t low = strtoll(ptx_span_split(&values, ',').start, &end, 10);
    int64_t high = *end == '.' ? strtoll(end + 2, &end, 10) : low;
    int64_t step = *end == ':' ? strtoll(end + 1, &end, 10) : 1;
    if (value >= low && value <= high && (value - low) % step == 0) return true;
  }
  return false;
}
