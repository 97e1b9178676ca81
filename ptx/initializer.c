// Initial values of variables, flattened into bytes and relocations.
//
// Values follow each other with no gaps, even after an inner list that is too short. The manual has
// such a list padded with zeros, but ptxas does not pad it, and GPUs run what ptxas makes.
#include "ptx/parser.h"

static bool append_bits(ptx_parser *parser, uint64_t bits, unsigned size) {
  size_t end = parser->bytes.count + size;
  if (end > PTX_MAX_INITIALIZER_BYTES - parser->initializer_bytes)
    return ptx_refuse(parser, ptx_here(parser),
                      "this module's initial values take more than the limit of %u MiB",
                      (unsigned)(PTX_MAX_INITIALIZER_BYTES >> 20));
  if (end > parser->bytes.capacity &&
      !ptx_grow(parser, (void *)&parser->bytes.items, &parser->bytes.capacity, end, 1))
    return false;
  uint8_t *bytes = parser->bytes.items + parser->bytes.count;
  parser->bytes.count = end;
  for (unsigned i = 0; i < size; i++, bits >>= 8) bytes[i] = (uint8_t)bits;
  return true;
}

static bool store_constant(ptx_parser *parser, ptx_constant value, ptx_type type, const char *at) {
  ptx_type_kind kind = ptx_type_kind_of(type);
  if (ptx_is_integer(value.kind) && kind == PTX_KIND_FLOAT)
    return ptx_fail(parser, at, "a .%s needs a floating-point value, such as 1.0",
                    ptx_type_name(type));
  if (!ptx_is_integer(value.kind) && kind != PTX_KIND_FLOAT &&
      (kind != PTX_KIND_BITS || ptx_type_bits(type) < 32))
    return ptx_fail(parser, at, "a .%s needs an integer value", ptx_type_name(type));
  return append_bits(parser, ptx_constant_bits(value, type), ptx_type_size(type));
}

static bool parse_symbol(ptx_parser *parser, ptx_relocation *relocation) {
  const char *at = ptx_here(parser);
  ptx_name *name = ptx_parse_name(parser, "a variable or a function");
  ptx_symbol *symbol = NULL;
  if (!name || !ptx_look_up(parser, name, &symbol)) return false;
  if (!symbol)
    return ptx_fail(parser, at, "'%.96s' is not declared; a declaration must come before its use",
                    name->text);
  if (symbol->kind == PTX_SYMBOL_FUNCTION) {
    relocation->function = symbol->function;
    return true;
  }
  ptx_space space = symbol->kind == PTX_SYMBOL_VARIABLE ? symbol->variable->space : PTX_SPACE_REG;
  if (space != PTX_SPACE_GLOBAL && space != PTX_SPACE_CONST)
    return ptx_fail(parser, at,
                    "an initial value can only be the address of a function or of a .global or "
                    ".const variable");
  relocation->variable = symbol->variable;
  return true;
}

// address := (name | "generic" '(' name ')') ['+' integer]
static bool parse_address(ptx_parser *parser, ptx_type type, ptx_relocation relocation) {
  relocation.offset = parser->bytes.count;
  relocation.generic = ptx_span_is(parser->token.text, "generic") && ptx_peek(parser).kind == '(';
  if (relocation.generic) {
    ptx_advance(parser);
    ptx_advance(parser);
  }
  if (!parse_symbol(parser, &relocation) || (relocation.generic && !ptx_expect(parser, ')')))
    return false;
  if (ptx_accept(parser, '+') && !ptx_parse_integer(parser, &relocation.addend)) return false;
  return append_bits(parser, 0, ptx_type_size(type)) &&
         PTX_PUSH(parser, parser->relocations, relocation);
}

static bool at_address(const ptx_parser *parser) {
  return parser->token.kind == PTX_TOKEN_NAME && !ptx_span_is(parser->token.text, "WARP_SZ");
}

// After mask '(':  (address | integer) ')'
static bool parse_masked(ptx_parser *parser, uint64_t mask, ptx_type type, const char *at) {
  uint8_t shift = mask ? (uint8_t)__builtin_ctzll(mask) : 0;
  if (shift % 8 || mask >> shift != 0xFF)
    return ptx_fail(parser, at, "a mask must select one whole byte, as 0xFF00 does");
  if (at_address(parser))
    return parse_address(parser, type, (ptx_relocation){.size = 1, .shift = shift}) &&
           ptx_expect(parser, ')');
  int64_t value = 0;
  return ptx_parse_integer(parser, &value) && ptx_expect(parser, ')') &&
         store_constant(parser,
                        (ptx_constant){PTX_CONSTANT_UNSIGNED, ((uint64_t)value & mask) >> shift},
                        type, at);
}

// value := address | constant | mask '(' ...
static bool parse_value(ptx_parser *parser, ptx_type type) {
  const char *at = ptx_here(parser);
  if (at_address(parser)) {
    unsigned size = ptx_type_size(type);
    if ((size != 4 && size != 8) || ptx_type_kind_of(type) == PTX_KIND_FLOAT)
      return ptx_fail(parser, at, "an address needs a variable of type .u32 or .u64");
    return parse_address(parser, type, (ptx_relocation){.size = (uint8_t)size});
  }
  ptx_constant value;
  if (!ptx_parse_constant(parser, &value)) return false;
  if (ptx_accept(parser, '(')) return parse_masked(parser, value.bits, type, at);
  return store_constant(parser, value, type, at);
}

// Takes plain integers for as long as a comma follows each. Tables of millions are written so.
static bool take_integers(ptx_parser *parser, ptx_type type, uint64_t room, uint64_t *count) {
  unsigned size = ptx_type_size(type);
  ptx_token *token = &parser->token;
  if (ptx_type_kind_of(type) == PTX_KIND_FLOAT) return true;
  for (; *count < room && ptx_at_lone_number(parser) && ptx_is_integer(token->value.kind) &&
         token->text.start[token->text.length] == ',';
       ++*count) {
    if (!append_bits(parser, token->value.bits, size)) return false;
    token->text.length++; // the comma
    ptx_advance(parser);
  }
  return *count == 0 || token->kind != '}' || ptx_expected(parser, "a value after the comma");
}

// values := value | '{' values {',' values} '}', nested once for each dimension from `level` on
static bool parse_values(ptx_parser *parser, ptx_type type, ptx_shape *shape, unsigned level) {
  if (level == shape->count) return parse_value(parser, type);
  uint64_t stride = ptx_type_size(type);
  for (unsigned i = level + 1; i < shape->count; i++) stride *= shape->extents[i];
  uint64_t room = shape->extents[level] ? shape->extents[level] : PTX_MAX_VARIABLE_BYTES / stride;
  uint64_t count = 0;
  if (!ptx_expect(parser, '{')) return false;
  if (level + 1 == shape->count && !take_integers(parser, type, room, &count)) return false;
  for (bool first = true; parser->token.kind != '}' && (first || ptx_expect(parser, ','));
       first = false) {
    if (count == room)
      return ptx_fail(parser, ptx_here(parser), "too many initial values: there is room for %llu",
                      (unsigned long long)room);
    if (!parse_values(parser, type, shape, level + 1)) return false;
    count++;
  }
  if (shape->extents[level] == 0) shape->extents[level] = count;
  return ptx_expect(parser, '}');
}

// fields := '{' name '=' (name | constant) {',' ...} '}', which describe a texture or a sampler
static bool parse_fields(ptx_parser *parser) {
  if (!ptx_expect(parser, '{')) return false;
  do {
    ptx_constant value;
    if (!ptx_parse_name(parser, "a field's name") || !ptx_expect(parser, '=')) return false;
    if (!ptx_accept(parser, PTX_TOKEN_NAME) && !ptx_parse_constant(parser, &value)) return false;
  } while (ptx_accept(parser, ','));
  return ptx_expect(parser, '}');
}

bool ptx_parse_initializer(ptx_parser *parser, ptx_variable *variable, ptx_shape *shape) {
  if (ptx_type_kind_of(variable->type) == PTX_KIND_OPAQUE) return parse_fields(parser);
  parser->bytes.count = parser->relocations.count = 0;
  if (!parse_values(parser, variable->type, shape, 0)) return false;
  parser->initializer_bytes += parser->bytes.count;
  variable->initializer_size = parser->bytes.count;
  variable->relocation_count = (uint32_t)parser->relocations.count;
  variable->initializer = ptx_keep_copy(parser, parser->bytes.items, parser->bytes.count, 1);
  variable->relocations = ptx_keep_copy(parser, parser->relocations.items,
                                        parser->relocations.count, sizeof(ptx_relocation));
  return variable->initializer && variable->relocations;
}
