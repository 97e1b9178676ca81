// Judges one operand by the rule that its form has for it, and says what is wrong in plain words.
#include "ptx/parser.h"

// Reports "'OPERAND' ..." at the operand.
#define reject(parser, raw, format, ...)                                                           \
  ptx_fail((parser), (raw)->text.start, "'%.*s' " format, PTX_SPAN_ARGS((raw)->text), __VA_ARGS__)

static const char *mnemonic(const ptx_parser *parser) {
  return parser->instruction.modifiers->text;
}

static bool is_integer_type(ptx_type type) {
  ptx_type_kind kind = ptx_type_kind_of(type);
  return kind == PTX_KIND_SIGNED || kind == PTX_KIND_UNSIGNED;
}

static bool holds_integers(ptx_type type) {
  return is_integer_type(type) || ptx_type_kind_of(type) == PTX_KIND_BITS;
}

bool ptx_types_agree(ptx_type wanted, ptx_type declared, bool may_be_wider) {
  if (wanted == declared) return true;
  if (wanted == PTX_TYPE_PRED || declared == PTX_TYPE_PRED) return false;
  unsigned wanted_bits = ptx_type_bits(wanted);
  unsigned bits = ptx_type_bits(declared);
  bool is_brain_float = wanted == PTX_TYPE_BF16 || wanted == PTX_TYPE_BF16X2;
  if (bits < wanted_bits || (bits > wanted_bits && (!may_be_wider || is_brain_float))) return false;
  if (ptx_type_kind_of(wanted) == PTX_KIND_BITS || ptx_type_kind_of(declared) == PTX_KIND_BITS)
    return true;
  bool is_packed = wanted > PTX_TYPE_SURFREF;
  return is_integer_type(wanted) &&
         ((is_integer_type(declared) && !is_packed) || declared == PTX_TYPE_F16X2);
}

bool ptx_check_declared(ptx_parser *parser, const ptx_raw_operand *raw) {
  if (raw->operand.kind != PTX_OPERAND_LABEL) return true;
  const ptx_name *name = raw->name;
  const char *at = raw->text.start;
  if (name->symbol)
    return ptx_fail(parser, at, "'%.96s' is a label, which only a branch can use", name->text);
  const ptx_symbol *range = name->stem ? name->stem->range : NULL;
  if (range && range->range.count > 0)
    return ptx_fail(parser, at, "'%.96s' is not declared: %.96s<%u> ends at %.96s%u", name->text,
                    name->stem->text, range->range.count, name->stem->text, range->range.count - 1);
  if (name->text[0] == '%')
    return ptx_unknown(parser, at, "register '%.96s' is not declared", name->text);
  return ptx_fail(parser, at, "'%.96s' is not declared", name->text);
}

static bool reject_type(ptx_parser *parser, const ptx_operand_rule *rule,
                        const ptx_raw_operand *raw) {
  ptx_type type = rule->type;
  if (type > PTX_TYPE_SURFREF)
    return reject(parser, raw, "is .%s, but '%s' needs a .b%u register here",
                  ptx_type_name(raw->declared), mnemonic(parser), ptx_type_size(type) * 8);
  return reject(parser, raw, "is .%s, but '%s' needs .%s%s here", ptx_type_name(raw->declared),
                mnemonic(parser), ptx_type_name(type),
                rule->wider && holds_integers(type) ? " or wider" : "");
}

// Bytes are .b0 to .b3 and halves .h0 and .h1. The SIMD forms pick each lane of a source from both
// sources, and name the lanes of their result that they write.
static bool selector_fits(ptx_opcode opcode, const ptx_operand_rule *rule,
                          const ptx_operand *operand) {
  unsigned lanes = opcode >= PTX_OP_VADD4 ? 4 : 1 + (opcode >= PTX_OP_VADD2);
  unsigned digits = operand->selector.digits;
  bool is_byte = operand->selector.letter == 'b';
  if (lanes > 1 && is_byte != (lanes == 4)) return false;
  bool picks_lanes = lanes > 1 && !rule->written;
  if (picks_lanes ? digits != lanes : digits > lanes) return false;
  unsigned limit = (is_byte ? 4U : 2U) << picks_lanes;
  for (unsigned i = digits; i-- > 0;) {
    unsigned digit = operand->selector.value >> 4 * i & 15;
    if (digit >= limit) return false;
    if (!picks_lanes) limit = digit;
  }
  return true;
}

static bool check_register(ptx_parser *parser, const ptx_operand_rule *rule,
                           const ptx_raw_operand *raw) {
  if (rule->constant_only)
    return reject(parser, raw, "is a register, but '%s' needs a constant here", mnemonic(parser));
  if (!ptx_types_agree(rule->type, raw->declared, rule->wider))
    return reject_type(parser, rule, raw);
  if (raw->has_selector &&
      !(rule->takes_selector && selector_fits(parser->instruction.opcode, rule, &raw->operand)))
    return reject(parser, raw, "has a selector that '%s' does not take here", mnemonic(parser));
  if (raw->displaced &&
      (rule->written || !holds_integers(raw->declared) || ptx_type_bits(raw->declared) < 16 ||
       ptx_type_bits(raw->declared) > 64 || raw->has_selector))
    return reject(parser, raw, "cannot have an offset in '%s'", mnemonic(parser));
  return true;
}

static bool constant_fits(ptx_type type, ptx_constant_kind constant, bool in_vector) {
  if (ptx_is_integer(constant))
    return type == PTX_TYPE_PRED || (holds_integers(type) && type < PTX_TYPE_SURFREF);
  if (type == PTX_TYPE_B32) return constant == PTX_CONSTANT_SINGLE || in_vector;
  if (type == PTX_TYPE_B64) return constant == PTX_CONSTANT_DOUBLE || in_vector;
  return type == PTX_TYPE_F32 || type == PTX_TYPE_F64;
}

static bool check_immediate(ptx_parser *parser, const ptx_operand_rule *rule,
                            const ptx_raw_operand *raw, bool in_vector) {
  ptx_type type = rule->type;
  if (rule->register_only)
    return reject(parser, raw, "is a constant, but '%s' needs a register here", mnemonic(parser));
  if (!constant_fits(type, raw->constant, in_vector)) {
    if (type == PTX_TYPE_F32 || type == PTX_TYPE_F64)
      return reject(parser, raw,
                    "is an integer, but '%s' needs a floating-point constant here, such as 1.0",
                    mnemonic(parser));
    if (holds_integers(type) && type < PTX_TYPE_SURFREF)
      return reject(parser, raw, "is a floating-point constant, but '%s' needs .%s here",
                    mnemonic(parser), ptx_type_name(type));
    return reject(parser, raw, "is a constant, but '%s' needs a register for .%s", mnemonic(parser),
                  ptx_type_name(type));
  }
  if (ptx_value_allowed(rule->values, (int64_t)raw->operand.bits)) return true;
  ptx_span step = rule->values;
  ptx_span values = ptx_span_split(&step, ':');
  return reject(parser, raw, "is out of range: '%s' takes %.*s%s%.*s here", mnemonic(parser),
                PTX_SPAN_ARGS(values), step.length ? " in steps of " : "", PTX_SPAN_ARGS(step));
}

static bool check_special(ptx_parser *parser, const ptx_operand_rule *rule,
                          const ptx_raw_operand *raw, bool in_vector) {
  if (!rule->takes_special && !in_vector && raw->declared != PTX_TYPE_PRED)
    return reject(parser, raw,
                  "is a special register, which '%s' cannot read; mov it to a register first",
                  mnemonic(parser));
  // These were narrower in early PTX, and may still be read so.
  bool was_narrower =
      raw->operand.index <= PTX_SPECIAL_NCTAID || raw->operand.index == PTX_SPECIAL_GRIDID;
  return ptx_types_agree(rule->type, raw->declared, rule->wider || was_narrower) ||
         reject_type(parser, rule, raw);
}

static bool check_space(ptx_parser *parser, ptx_space space, const ptx_raw_operand *raw) {
  ptx_space home = raw->operand.variable->space;
  if (space == PTX_SPACE_SHARED_CLUSTER) space = PTX_SPACE_SHARED;
  if (space == PTX_SPACE_GENERIC ? home != PTX_SPACE_CONST && home != PTX_SPACE_PARAM
                                 : home == space)
    return true;
  return reject(parser, raw, "is in .%s, but '%s' addresses %s%s memory", ptx_space_name(home),
                mnemonic(parser), space ? "." : "", ptx_space_name(space));
}

static bool check_symbol(ptx_parser *parser, const ptx_operand_rule *rule,
                         const ptx_raw_operand *raw) {
  bool is_variable = raw->operand.kind == PTX_OPERAND_VARIABLE;
  if (!rule->takes_symbol && (!raw->displaced || rule->register_only || rule->constant_only))
    return reject(parser, raw,
                  "is a %s, but '%s' needs a register or a constant here; ld reads a variable, and "
                  "mov takes its address",
                  is_variable ? "variable" : "function", mnemonic(parser));
  if (!holds_integers(rule->type) || ptx_type_bits(rule->type) > 64)
    return reject(parser, raw, "stands for an address, but '%s' needs .%s here", mnemonic(parser),
                  ptx_type_name(rule->type));
  return !rule->takes_symbol || !rule->space || !is_variable ||
         check_space(parser, rule->space, raw);
}

static bool check_scalar(ptx_parser *parser, const ptx_operand_rule *rule,
                         const ptx_raw_operand *raw, bool in_vector) {
  ptx_operand_kind kind = raw->operand.kind;
  if (raw->operand.negated &&
      (rule->written || (raw->minus ? !rule->takes_minus : raw->declared != PTX_TYPE_PRED)))
    return reject(parser, raw, "cannot be negated in '%s'", mnemonic(parser));
  if (kind == PTX_OPERAND_REGISTER) return check_register(parser, rule, raw);
  if (!ptx_check_declared(parser, raw)) return false;
  if (kind == PTX_OPERAND_SINK)
    return (rule->written && (rule->takes_sink || in_vector)) ||
           reject(parser, raw, "is not allowed here in '%s'", mnemonic(parser));
  if (rule->written)
    return reject(parser, raw, "is not a register, so '%s' cannot write to it", mnemonic(parser));
  switch (kind) {
  case PTX_OPERAND_IMMEDIATE: return check_immediate(parser, rule, raw, in_vector);
  case PTX_OPERAND_SPECIAL: return check_special(parser, rule, raw, in_vector);
  case PTX_OPERAND_VARIABLE:
  case PTX_OPERAND_FUNCTION: return check_symbol(parser, rule, raw);
  default:
    return reject(parser, raw, "is not a register or a constant, which '%s' needs here",
                  mnemonic(parser));
  }
}

// The registers of a vector have one size, and one of a bit type makes them all count as bits.
static bool check_elements(ptx_parser *parser, const ptx_operand_rule *rule,
                           const ptx_raw_operand *vector) {
  ptx_operand_rule each = *rule;
  ptx_type first = PTX_TYPE_NONE;
  bool all_sinks = true;
  for (const ptx_raw_operand *raw = vector->elements; raw; raw = raw->next) {
    all_sinks &= raw->operand.kind == PTX_OPERAND_SINK;
    if (raw->operand.kind != PTX_OPERAND_REGISTER) continue;
    if (!first) first = raw->declared;
    if (!ptx_types_agree(first, raw->declared, false) &&
        !ptx_types_agree(raw->declared, first, false))
      return reject(parser, raw, "is .%s, but the vector starts with .%s",
                    ptx_type_name(raw->declared), ptx_type_name(first));
    if (ptx_type_kind_of(raw->declared) == PTX_KIND_BITS &&
        ptx_type_bits(raw->declared) == ptx_type_bits(rule->type))
      each.type = raw->declared;
  }
  if (all_sinks)
    return reject(parser, vector, "needs at least one register in '%s'", mnemonic(parser));
  for (const ptx_raw_operand *raw = vector->elements; raw; raw = raw->next)
    if (!check_scalar(parser, &each, raw, true)) return false;
  return true;
}

static bool check_vector(ptx_parser *parser, const ptx_operand_rule *rule,
                         const ptx_raw_operand *raw) {
  if (raw->operand.kind != PTX_OPERAND_VECTOR) {
    if (rule->padded && rule->count == 1) return check_scalar(parser, rule, raw, false);
    return ptx_check_declared(parser, raw) &&
           reject(parser, raw, "is not a vector, but '%s' needs %u elements in braces here",
                  mnemonic(parser), rule->count);
  }
  unsigned count = raw->operand.count;
  if (count != rule->count && !(rule->padded && count > rule->count && (count == 2 || count == 4)))
    return reject(parser, raw, "has %u elements, but '%s' needs %u here", count, mnemonic(parser),
                  rule->count);
  return check_elements(parser, rule, raw);
}

// Instructions that move data take a lone register in braces too.
static bool takes_braces(ptx_opcode opcode) {
  return opcode == PTX_OP_MOV || opcode == PTX_OP_LD || opcode == PTX_OP_LDU ||
         opcode == PTX_OP_ST || opcode == PTX_OP_ST_ASYNC || opcode == PTX_OP_SULD ||
         opcode == PTX_OP_SUST;
}

static bool check_value(ptx_parser *parser, const ptx_operand_rule *rule,
                        const ptx_raw_operand *raw) {
  if (rule->count > 0)
    return (rule->takes_sink && raw->operand.kind == PTX_OPERAND_SINK) ||
           check_vector(parser, rule, raw);
  if (raw->operand.kind != PTX_OPERAND_VECTOR) return check_scalar(parser, rule, raw, false);
  if (raw->operand.count == 1 && takes_braces(parser->instruction.opcode))
    return check_elements(parser, rule, raw);
  return reject(parser, raw, "is a vector of %u, but '%s' needs a single .%s here",
                raw->operand.count, mnemonic(parser), ptx_type_name(rule->type));
}

static bool check_variable_access(ptx_parser *parser, const ptx_operand_rule *rule,
                                  const ptx_raw_operand *base) {
  ptx_role role = base->operand.variable->role;
  ptx_opcode opcode = parser->instruction.opcode;
  if (opcode == PTX_OP_ST && role == PTX_ROLE_PARAMETER)
    return reject(parser, base, "is a parameter, which '%s' cannot change", mnemonic(parser));
  if (opcode == PTX_OP_LD && role == PTX_ROLE_RESULT)
    return reject(parser, base, "is this function's result, which '%s' cannot read",
                  mnemonic(parser));
  return check_space(parser, rule->space, base);
}

static bool check_base_register(ptx_parser *parser, const ptx_operand_rule *rule,
                                const ptx_raw_operand *base) {
  const ptx_module *module = parser->module;
  unsigned bits = ptx_type_bits(base->declared);
  if (!holds_integers(base->declared) || bits > 64)
    return reject(parser, base, "is .%s, but an address must be an integer",
                  ptx_type_name(base->declared));
  // Older targets still have a 32-bit mode.
  bool needs_64_bits =
      rule->space <= PTX_SPACE_GLOBAL && module->address_size == 64 && module->target.sm >= 90 &&
      (parser->instruction.opcode == PTX_OP_LD || parser->instruction.opcode == PTX_OP_ST ||
       parser->instruction.opcode == PTX_OP_ATOM || parser->instruction.opcode == PTX_OP_RED);
  return bits != 32 || !needs_64_bits ||
         reject(parser, base, "is .%s, but '%s' needs a 64-bit address",
                ptx_type_name(base->declared), mnemonic(parser));
}

static bool check_base(ptx_parser *parser, const ptx_operand_rule *rule,
                       const ptx_raw_operand *base) {
  bool is_plain = !base->operand.negated && !base->has_selector;
  switch (is_plain ? base->operand.kind : PTX_OPERAND_NONE) {
  case PTX_OPERAND_REGISTER: return check_base_register(parser, rule, base);
  case PTX_OPERAND_VARIABLE: return check_variable_access(parser, rule, base);
  case PTX_OPERAND_IMMEDIATE:
    return (ptx_is_integer(base->constant) &&
            (rule->space == PTX_SPACE_LOCAL || rule->want == PTX_WANT_TENSOR_MEMORY)) ||
           reject(parser, base, "is a constant, but '%s' needs its address in a register",
                  mnemonic(parser));
  default:
    return ptx_check_declared(parser, base) &&
           reject(parser, base, "cannot be an address in '%s'", mnemonic(parser));
  }
}

static bool check_address(ptx_parser *parser, const ptx_operand_rule *rule,
                          const ptx_raw_operand *raw) {
  if (raw->is_element) return check_base(parser, rule, raw);
  if (raw->operand.kind == PTX_OPERAND_ADDRESS) return check_base(parser, rule, raw->elements);
  return ptx_check_declared(parser, raw) &&
         reject(parser, raw, "is not an address; '%s' needs one in brackets here",
                mnemonic(parser));
}

static bool check_handle(ptx_parser *parser, const ptx_operand_rule *rule,
                         const ptx_raw_operand *raw) {
  if (raw->operand.kind == PTX_OPERAND_VARIABLE &&
      (rule->want == PTX_WANT_TENSOR ||
       ptx_type_kind_of(raw->operand.variable->type) == PTX_KIND_OPAQUE))
    return true;
  if (rule->want == PTX_WANT_TENSOR) return check_base(parser, rule, raw);
  return check_scalar(parser, &(ptx_operand_rule){.type = PTX_TYPE_U64, .register_only = true}, raw,
                      false);
}

// [tensor map, coordinates], [image], [image, coordinates] or [texture, sampler, coordinates]
static bool check_image(ptx_parser *parser, const ptx_operand_rule *rule,
                        const ptx_raw_operand *raw) {
  ptx_opcode opcode = parser->instruction.opcode;
  bool takes_sampler = opcode == PTX_OP_TEX || opcode == PTX_OP_TLD4;
  unsigned parts = rule->count > 0 ? 2 : 1;
  bool is_bracketed =
      raw->operand.kind == PTX_OPERAND_LIST || raw->operand.kind == PTX_OPERAND_ADDRESS;
  if (!is_bracketed || (raw->operand.count != parts && !(takes_sampler && raw->operand.count == 3)))
    return reject(parser, raw, "is not the [handle%s] that '%s' needs here",
                  rule->count ? ", {coordinates}" : "", mnemonic(parser));
  ptx_operand_rule coordinates = {
      .type = PTX_TYPE_B32, .count = rule->count, .padded = rule->padded};
  for (const ptx_raw_operand *part = raw->elements; part; part = part->next)
    if (!(rule->count > 0 && !part->next ? check_vector(parser, &coordinates, part)
                                         : check_handle(parser, rule, part)))
      return false;
  return true;
}

static bool check_pair(ptx_parser *parser, const ptx_operand_rule *rule,
                       const ptx_raw_operand *raw) {
  if (!raw->pair)
    return !rule->needs_pair ||
           reject(parser, raw, "must be followed by '|' and a predicate in '%s'", mnemonic(parser));
  if (!rule->takes_pair)
    return reject(parser, raw->pair, "is a second destination, which '%s' does not have",
                  mnemonic(parser));
  ptx_operand_rule predicate = {.type = PTX_TYPE_PRED,
                                .written = true,
                                .takes_sink =
                                    rule->takes_sink && raw->operand.kind != PTX_OPERAND_SINK};
  return check_scalar(parser, &predicate, raw->pair, false);
}

// The commonest case by far: a bare register of a suitable type.
static bool is_plainly_right(const ptx_operand_rule *rule, const ptx_raw_operand *raw) {
  return raw->operand.kind == PTX_OPERAND_REGISTER && raw->text.length == raw->name->length &&
         !raw->pair && rule->want == PTX_WANT_VALUE && rule->count == 0 && !rule->constant_only &&
         !rule->needs_pair && ptx_types_agree(rule->type, raw->declared, rule->wider);
}

bool ptx_check_operand(ptx_parser *parser, const ptx_operand_rule *rule,
                       const ptx_raw_operand *raw) {
  if (is_plainly_right(rule, raw)) return true;
  if (!check_pair(parser, rule, raw)) return false;
  switch (rule->want) {
  case PTX_WANT_VALUE: return check_value(parser, rule, raw);
  case PTX_WANT_ADDRESS:
  case PTX_WANT_TENSOR_MEMORY: return check_address(parser, rule, raw);
  case PTX_WANT_IMAGE:
  case PTX_WANT_TENSOR: return check_image(parser, rule, raw);
  case PTX_WANT_SINK:
    return raw->operand.kind == PTX_OPERAND_SINK ||
           reject(parser, raw, "must be '_' in '%s'", mnemonic(parser));
  case PTX_WANT_LABEL:
    return (raw->operand.kind == PTX_OPERAND_LABEL && !raw->operand.negated) ||
           reject(parser, raw, "is not a label, which '%s' needs", mnemonic(parser));
  default:
    return (raw->targets && raw->targets->kind == PTX_OPERAND_LIST &&
            raw->targets->elements[0].kind == PTX_OPERAND_LABEL) ||
           reject(parser, raw, "is not a list that .branchtargets has declared before this '%s'",
                  mnemonic(parser));
  }
}
