// Reads operands as they are written, and resolves their names. check.c then judges them.
#include <stdlib.h>

#include "ptx/parser.h"

#define SPECIAL_ROW(enumerator, name, type, components, count, sm, version)                        \
  {name, PTX_TYPE_##type, components, count, sm, version},
static const struct special {
  const char *name;
  ptx_type type;
  bool has_components;
  unsigned count, sm, version;
} specials[] = {PTX_SPECIALS(SPECIAL_ROW)};

static ptx_raw_operand *parse_scalar(ptx_parser *parser);
static ptx_raw_operand *parse_value(ptx_parser *parser);

static ptx_raw_operand *new_part(ptx_parser *parser) {
  if (parser->part_count == PTX_MAX_OPERAND_PARTS) {
    (void)ptx_refuse(parser, ptx_here(parser),
                     "this instruction has more than the limit of %d operands",
                     PTX_MAX_OPERAND_PARTS);
    return NULL;
  }
  ptx_raw_operand *raw = &parser->parts[parser->part_count++];
  static const ptx_raw_operand blank; // compilers clear a struct this large with a slow instruction
  *raw = blank;
  raw->text.start = ptx_here(parser);
  return raw;
}

static ptx_raw_operand *finish_part(const ptx_parser *parser, ptx_raw_operand *raw) {
  raw->text.length = (size_t)(parser->token.previous_end - raw->text.start);
  return raw;
}

// Takes .x, .y, .z or .w, or .r, .g, .b or .a. Returns its position, or -1.
static int accept_component(ptx_parser *parser) {
  static const char letters[] = "xyzwrgba";
  ptx_span word = ptx_current_word(parser);
  const char *letter = word.length == 1 ? strchr(letters, word.start[0]) : NULL;
  if (!letter) return -1;
  ptx_advance(parser);
  return (int)(letter - letters) % 4;
}

// Turns a register or special register into a vector of itself and the ones that follow it.
static bool spread(ptx_parser *parser, ptx_raw_operand *raw, unsigned count) {
  ptx_raw_operand first = *finish_part(parser, raw);
  for (unsigned i = count; i-- > 0;) {
    ptx_raw_operand *element = new_part(parser);
    if (!element) return false;
    *element = first;
    if (first.operand.kind == PTX_OPERAND_REGISTER)
      element->operand.index += i;
    else
      element->operand.component = i;
    element->next = raw->elements;
    raw->elements = element;
  }
  raw->operand = (ptx_operand){.kind = PTX_OPERAND_VECTOR, .count = count};
  return true;
}

// Takes a video selector, such as .b0, .h1 or .b3210, if there is one.
static void accept_selector(ptx_parser *parser, ptx_raw_operand *raw) {
  ptx_span word = ptx_current_word(parser);
  if (word.length < 2 || word.length > 5 || (word.start[0] != 'b' && word.start[0] != 'h')) return;
  unsigned value = 0;
  for (size_t i = 1; i < word.length; i++) {
    if (word.start[i] < '0' || word.start[i] > '7') return;
    value = value << 4 | (unsigned)(word.start[i] - '0');
  }
  raw->operand.selector.letter = word.start[0];
  raw->operand.selector.digits = (uint8_t)(word.length - 1);
  raw->operand.selector.value = (uint16_t)value;
  raw->has_selector = true;
  ptx_advance(parser);
}

static bool parse_register(ptx_parser *parser, ptx_raw_operand *raw, ptx_symbol *symbol) {
  if (!ptx_use_register(parser, raw->name, symbol)) return false;
  raw->operand.kind = PTX_OPERAND_REGISTER;
  raw->operand.index = symbol->reg.first;
  raw->declared = symbol->reg.type;
  if (symbol->reg.vector > 1) {
    int component = accept_component(parser);
    if (component < 0) return spread(parser, raw, symbol->reg.vector);
    if (component >= symbol->reg.vector)
      return ptx_fail(parser, raw->text.start, "'%.96s' has only %u elements", raw->name->text,
                      symbol->reg.vector);
    raw->operand.index += (uint32_t)component;
  }
  if (parser->token.kind == PTX_TOKEN_WORD) accept_selector(parser, raw);
  return true;
}

// Matches a name with a special register's, in which '#' stands for a number.
static bool is_special(const struct special *special, const char *text, uint32_t *number) {
  if (special->name[1] != text[1]) return false;
  if (special->count == 0) return strcmp(special->name, text) == 0;
  size_t stem = strcspn(special->name, "#");
  if (strncmp(special->name, text, stem) != 0 || text[stem] < '0' || text[stem] > '9') return false;
  char *end = NULL;
  unsigned long value = strtoul(text + stem, &end, 10);
  *number = (uint32_t)value;
  return value < special->count && strcmp(end, special->name + stem + 1) == 0;
}

static bool parse_special(ptx_parser *parser, ptx_raw_operand *raw, const struct special *special) {
  const ptx_module *module = parser->module;
  if (module->target.sm < special->sm || module->version < special->version)
    return ptx_fail(parser, raw->text.start, "%s needs .target sm_%u and .version %u.%u, or newer",
                    raw->name->text, special->sm, special->version / 10, special->version % 10);
  raw->operand.kind = PTX_OPERAND_SPECIAL;
  raw->operand.index = (uint32_t)(special - specials);
  raw->declared = special->type;
  if (!special->has_components) return true;
  int component = accept_component(parser);
  if (component < 0) return spread(parser, raw, 4);
  raw->operand.component = (uint32_t)component;
  return true;
}

// A name that is not declared is a special register, or a label that is yet to come, or a mistake.
static bool parse_undeclared(ptx_parser *parser, ptx_raw_operand *raw) {
  for (size_t i = 0; raw->name->text[0] == '%' && i < COUNT_OF(specials); i++) {
    uint32_t number = 0;
    if (!is_special(&specials[i], raw->name->text, &number)) continue;
    raw->operand.component = number;
    return parse_special(parser, raw, &specials[i]);
  }
  raw->operand.kind = PTX_OPERAND_LABEL;
  bool is_used_as_value =
      parser->token.kind == '[' ||
      (parser->token.kind == PTX_TOKEN_WORD && parser->token.previous_end == ptx_here(parser));
  return !is_used_as_value || ptx_check_declared(parser, raw);
}

// After array '[':  (integer | register ['+' integer]) ']', which counts elements, not bytes
static bool parse_element(ptx_parser *parser, ptx_raw_operand *raw) {
  if (raw->operand.kind != PTX_OPERAND_VARIABLE || !raw->operand.variable->is_array)
    return ptx_fail(parser, raw->text.start, "'%.96s' is not an array", raw->name->text);
  if (parser->expression_depth > 0)
    return ptx_fail(parser, raw->text.start, "an index must be a constant or a register");
  parser->expression_depth++;
  const ptx_raw_operand *index = parse_scalar(parser);
  parser->expression_depth--;
  if (!index || !ptx_check_declared(parser, index) || !ptx_expect(parser, ']')) return false;
  raw->is_element = true;
  return ptx_emit_element_address(parser, index, raw);
}

// named := name [component] [selector] ['[' index ']' | '+' integer]
static bool parse_named(ptx_parser *parser, ptx_raw_operand *raw) {
  ptx_symbol *symbol = NULL;
  raw->name = ptx_parse_name(parser, "a name");
  if (!raw->name || !ptx_look_up(parser, raw->name, &symbol)) return false;
  if (!symbol) return parse_undeclared(parser, raw);
  switch (symbol->kind) {
  case PTX_SYMBOL_REGISTER: return parse_register(parser, raw, symbol);
  case PTX_SYMBOL_VARIABLE:
    raw->operand = (ptx_operand){.kind = PTX_OPERAND_VARIABLE, .variable = symbol->variable};
    break;
  case PTX_SYMBOL_FUNCTION:
    raw->operand = (ptx_operand){.kind = PTX_OPERAND_FUNCTION, .function = symbol->function};
    break;
  case PTX_SYMBOL_TARGETS: raw->targets = symbol->targets; break;
  default: raw->operand.kind = PTX_OPERAND_LABEL;
  }
  return true;
}

static bool parse_displacement(ptx_parser *parser, ptx_raw_operand *raw) {
  if (ptx_accept(parser, '[')) return parse_element(parser, raw);
  if (parser->token.kind == '-')
    return ptx_fail(parser, ptx_here(parser),
                    "a negative offset is written '+-', as in [%%rd1+-4]");
  if (!ptx_accept(parser, '+')) return true;
  ptx_operand_kind kind = raw->operand.kind;
  if (!ptx_check_declared(parser, raw)) return false;
  if (kind != PTX_OPERAND_REGISTER && kind != PTX_OPERAND_VARIABLE)
    return ptx_fail(parser, raw->text.start, "only a register or a variable can have an offset");
  if (parser->token.kind == PTX_TOKEN_NAME && !ptx_span_is(parser->token.text, "WARP_SZ"))
    return ptx_fail(parser, ptx_here(parser),
                    "an offset must be a constant; compute this sum with add");
  raw->displaced = true;
  return ptx_parse_integer(parser, kind == PTX_OPERAND_VARIABLE ? &raw->operand.offset
                                                                : &raw->displacement);
}

static bool is_name(ptx_token token) {
  return token.kind == PTX_TOKEN_NAME && !ptx_span_is(token.text, "WARP_SZ");
}

static bool parse_immediate(ptx_parser *parser, ptx_raw_operand *raw) {
  int kind = parser->token.kind;
  if (kind != PTX_TOKEN_NUMBER && kind != PTX_TOKEN_NAME &&
      !(kind < PTX_TOKEN_END && strchr("+-!~(", kind)))
    return ptx_expected(parser, "an operand");
  ptx_constant value;
  if (!ptx_parse_constant(parser, &value)) return false;
  raw->operand = (ptx_operand){.kind = PTX_OPERAND_IMMEDIATE, .bits = value.bits};
  raw->constant = value.kind;
  return true;
}

// scalar := ['!' | '-'] named | constant | '_'
static bool read_scalar(ptx_parser *parser, ptx_raw_operand *raw) {
  int sign = parser->token.kind;
  bool negated = (sign == '!' || sign == '-') && is_name(ptx_peek(parser));
  if (negated) ptx_advance(parser);
  if (is_name(parser->token)) {
    if (!parse_named(parser, raw) || !parse_displacement(parser, raw)) return false;
    raw->operand.negated = negated;
    raw->minus = sign == '-';
    return true;
  }
  raw->operand.kind = PTX_OPERAND_SINK;
  return ptx_accept(parser, '_') || parse_immediate(parser, raw);
}

static ptx_raw_operand *parse_scalar(ptx_parser *parser) {
  ptx_raw_operand *raw = new_part(parser);
  return raw && read_scalar(parser, raw) ? finish_part(parser, raw) : NULL;
}

// list := '{' [scalar {',' scalar}] '}' | '(' [value {',' value}] ')'
ptx_raw_operand *ptx_parse_list(ptx_parser *parser, char opening, char closing) {
  ptx_raw_operand *list = new_part(parser);
  if (!list || !ptx_expect(parser, opening)) return NULL;
  list->operand.kind = opening == '{' ? PTX_OPERAND_VECTOR : PTX_OPERAND_LIST;
  ptx_raw_operand **last = &list->elements;
  if (parser->token.kind != closing) {
    do {
      if (!(*last = opening == '(' ? parse_value(parser) : parse_scalar(parser))) return NULL;
      last = &(*last)->next;
      list->operand.count++;
    } while (ptx_accept(parser, ','));
  }
  return ptx_expect(parser, closing) ? finish_part(parser, list) : NULL;
}

static ptx_raw_operand *parse_value(ptx_parser *parser) {
  return parser->token.kind == '{' ? ptx_parse_list(parser, '{', '}') : parse_scalar(parser);
}

// brackets := '[' value {',' value} ']' [".unified"]. With one value it is an address.
static ptx_raw_operand *parse_brackets(ptx_parser *parser) {
  ptx_raw_operand *raw = new_part(parser);
  if (!raw) return NULL;
  ptx_raw_operand **last = &raw->elements;
  do {
    ptx_advance(parser);
    if (!(*last = parse_value(parser))) return NULL;
    last = &(*last)->next;
    raw->operand.count++;
  } while (parser->token.kind == ',');
  raw->operand.kind = raw->operand.count == 1 ? PTX_OPERAND_ADDRESS : PTX_OPERAND_LIST;
  if (!ptx_expect(parser, ']')) return NULL;
  ptx_accept_word(parser, ".unified");
  return finish_part(parser, raw);
}

// operand := brackets | value ['|' scalar]
ptx_raw_operand *ptx_parse_operand(ptx_parser *parser) {
  if (parser->token.kind == '[') return parse_brackets(parser);
  ptx_raw_operand *raw = parse_value(parser);
  if (raw && ptx_accept(parser, '|') && !(raw->pair = parse_scalar(parser))) return NULL;
  return raw;
}
