// Declarations of registers, variables and parameters.
#include "ptx/parser.h"

static ptx_space current_space(const ptx_parser *parser) {
  ptx_span word = ptx_current_word(parser);
  return memchr(word.start, ':', word.length) ? PTX_SPACE_GENERIC : ptx_space_named(word);
}

bool ptx_at_declaration(const ptx_parser *parser) {
  ptx_span text = parser->token.text;
  return current_space(parser) != PTX_SPACE_GENERIC || ptx_span_is(text, ".align") ||
         ptx_span_is(text, ".attribute");
}

static bool parse_alignment(ptx_parser *parser, uint32_t *alignment) {
  const char *at = ptx_here(parser);
  if (!ptx_parse_count(parser, "an alignment", alignment)) return false;
  return __builtin_popcount(*alignment) == 1 ||
         ptx_fail(parser, at, "an alignment must be a power of two");
}

// After ".unified":  '(' number ',' number ')'
static bool parse_unified(ptx_parser *parser) {
  uint64_t half = 0;
  return ptx_expect(parser, '(') && ptx_parse_literal(parser, "an identifier", UINT64_MAX, &half) &&
         ptx_expect(parser, ',') && ptx_parse_literal(parser, "an identifier", UINT64_MAX, &half) &&
         ptx_expect(parser, ')');
}

// After ".attribute":  '(' attribute {',' attribute} ')'
bool ptx_parse_attributes(ptx_parser *parser, bool *is_managed) {
  if (!ptx_expect(parser, '(')) return false;
  do {
    if (ptx_accept_word(parser, ".managed"))
      *is_managed = true;
    else if (!ptx_accept_word(parser, ".unified"))
      return ptx_expected(parser, ".managed or .unified");
    else if (!parse_unified(parser))
      return false;
  } while (ptx_accept(parser, ','));
  return ptx_expect(parser, ')');
}

// The space, alignment and attributes, in any order.
static bool parse_qualifiers(ptx_parser *parser, ptx_variable *pattern) {
  for (;;) {
    if (!pattern->space && (pattern->space = current_space(parser))) {
      ptx_advance(parser);
    } else if (ptx_accept_word(parser, ".align")) {
      if (!parse_alignment(parser, &pattern->alignment)) return false;
    } else if (ptx_accept_word(parser, ".attribute")) {
      if (!ptx_parse_attributes(parser, &pattern->is_managed)) return false;
    } else {
      return pattern->space ||
             ptx_expected(parser, "a state space, such as .reg, .param or .global");
    }
  }
}

static bool check_type(ptx_parser *parser, const ptx_variable *pattern, const char *at) {
  ptx_type type = pattern->type;
  if (type > PTX_TYPE_SURFREF)
    return ptx_fail(parser, at, ".%s is a type for instructions only; declare this as .b%u",
                    ptx_type_name(type), ptx_type_size(type) * 8);
  if (type == PTX_TYPE_PRED && (pattern->space != PTX_SPACE_REG || pattern->vector > 1))
    return ptx_fail(parser, at, "a predicate must be a scalar in .reg");
  if (ptx_type_bits(type) * pattern->vector > 128)
    return ptx_fail(parser, at, "a vector cannot be wider than 128 bits");
  if (ptx_type_kind_of(type) == PTX_KIND_OPAQUE && pattern->space != PTX_SPACE_GLOBAL &&
      pattern->space != PTX_SPACE_PARAM)
    return ptx_fail(parser, at, "a .%s must be in .global or .param", ptx_type_name(type));
  if (type == PTX_TYPE_SAMPLERREF && !parser->module->target.texmode_independent)
    return ptx_fail(parser, at, "a .samplerref needs texmode_independent in .target");
  return !pattern->is_managed || pattern->space == PTX_SPACE_GLOBAL ||
         ptx_fail(parser, at, "only .global variables can be managed");
}

// pattern := qualifiers [".v2" | ".v4"] type
static bool parse_pattern(ptx_parser *parser, ptx_variable *pattern) {
  pattern->line = parser->token.line;
  pattern->vector = 1;
  pattern->first_register = PTX_NO_REGISTER;
  if (!parse_qualifiers(parser, pattern)) return false;
  if (ptx_accept_word(parser, ".v2"))
    pattern->vector = 2;
  else if (ptx_accept_word(parser, ".v4"))
    pattern->vector = 4;
  pattern->type = ptx_type_named(ptx_current_word(parser));
  if (!pattern->type) return ptx_expected(parser, "a type, such as .b32 or .f32");
  if (!check_type(parser, pattern, ptx_here(parser))) return false;
  ptx_advance(parser);
  pattern->size = (uint64_t)ptx_type_size(pattern->type) * pattern->vector;
  if (!pattern->alignment) pattern->alignment = (uint32_t)pattern->size;
  return true;
}

// Sets the size from the shape. An extent of 0, which is one not stated, gives 0.
static bool measure(ptx_parser *parser, ptx_variable *variable, const ptx_shape *shape,
                    const char *at) {
  uint64_t size = ptx_type_size(variable->type);
  for (unsigned i = shape->count; i-- > 0;)
    if (__builtin_mul_overflow(size, shape->extents[i], &size) || size > PTX_MAX_VARIABLE_BYTES)
      return ptx_refuse(parser, at, "this variable is larger than the limit of %u GiB",
                        (unsigned)(PTX_MAX_VARIABLE_BYTES >> 30));
  variable->size = size;
  return true;
}

// dimensions := {'[' [number] ']'}
static bool parse_dimensions(ptx_parser *parser, ptx_variable *variable, ptx_shape *shape,
                             const char *at) {
  shape->count = 0;
  while (ptx_accept(parser, '[')) {
    if (variable->space == PTX_SPACE_REG)
      return ptx_fail(parser, at,
                      "registers cannot form an array; name<4> declares name0 to name3");
    if (shape->count == PTX_MAX_DIMENSIONS)
      return ptx_refuse(parser, at, "this array has more than the limit of %d dimensions",
                        PTX_MAX_DIMENSIONS);
    uint64_t extent = 0;
    if (parser->token.kind != ']' &&
        !ptx_parse_literal(parser, "an array's length", PTX_MAX_VARIABLE_BYTES, &extent))
      return false;
    if (extent == 0 && shape->count > 0)
      return ptx_fail(parser, at, "only an array's first length may be left out");
    shape->extents[shape->count++] = extent;
    variable->is_array = true;
    if (!ptx_expect(parser, ']')) return false;
  }
  if (variable->vector > 1) shape->extents[shape->count++] = variable->vector;
  return measure(parser, variable, shape, at);
}

static ptx_symbol *declare_register(ptx_parser *parser, ptx_name *name, const ptx_variable *pattern,
                                    const char *at) {
  ptx_symbol *symbol = ptx_declare(parser, name, PTX_SYMBOL_REGISTER, at);
  if (!symbol) return NULL;
  symbol->reg.type = pattern->type;
  symbol->reg.vector = pattern->vector;
  symbol->reg.first = PTX_NO_REGISTER;
  return symbol;
}

// A module may declare a variable .extern as often as it likes, and define it once.
static ptx_variable *declare_variable(ptx_parser *parser, ptx_name *name,
                                      const ptx_variable *wanted, const char *at) {
  const ptx_symbol *earlier = name->symbol;
  if (parser->depth == 0 && earlier && earlier->kind == PTX_SYMBOL_VARIABLE &&
      (earlier->variable->linkage == PTX_LINKAGE_EXTERN || wanted->linkage == PTX_LINKAGE_EXTERN)) {
    ptx_variable *variable = earlier->variable;
    if (variable->space != wanted->space || variable->type != wanted->type ||
        (variable->size && wanted->size && variable->size != wanted->size)) {
      (void)ptx_fail(parser, at, "'%.96s' does not match its declaration on line %u", name->text,
                     variable->line);
      return NULL;
    }
    if (wanted->linkage != PTX_LINKAGE_EXTERN) *variable = *wanted;
    variable->name = name->text;
    return variable;
  }
  ptx_symbol *symbol = ptx_declare(parser, name, PTX_SYMBOL_VARIABLE, at);
  if (symbol) symbol->variable = ptx_add_variable(parser, wanted, name);
  return symbol ? symbol->variable : NULL;
}

static bool check_initializable(ptx_parser *parser, const ptx_variable *variable, const char *at) {
  if (variable->space != PTX_SPACE_GLOBAL && variable->space != PTX_SPACE_CONST)
    return ptx_fail(parser, at, "only .global and .const variables can have an initial value");
  if (variable->linkage == PTX_LINKAGE_EXTERN)
    return ptx_fail(parser, at, "an .extern variable cannot have an initial value");
  if (variable->type == PTX_TYPE_F16 || variable->type == PTX_TYPE_F16X2)
    return ptx_fail(
        parser, at,
        "a .%s variable cannot have an initial value; declare it .b%u and give its bits",
        ptx_type_name(variable->type), ptx_type_bits(variable->type));
  return true;
}

static bool count_constant(ptx_parser *parser, const ptx_variable *variable, const char *at) {
  parser->constant_bytes += variable->size;
  return parser->constant_bytes <= PTX_MAX_CONSTANT_BYTES ||
         ptx_refuse(parser, at,
                    "this module's .const variables take more than the limit of %d bytes",
                    PTX_MAX_CONSTANT_BYTES);
}

// declarator := name ('<' number '>' | dimensions ['=' initializer])
static bool parse_declarator(ptx_parser *parser, ptx_variable wanted) {
  const char *at = ptx_here(parser);
  ptx_name *name = ptx_parse_name(parser, "a name");
  if (!name) return false;
  if (ptx_accept(parser, '<')) {
    uint32_t count = 0;
    return ptx_parse_count(parser, "a count", &count) && ptx_expect(parser, '>') &&
           ptx_declare_range(parser, name, &wanted, count, at);
  }
  ptx_shape shape;
  if (!parse_dimensions(parser, &wanted, &shape, at)) return false;
  bool is_initialized = ptx_accept(parser, '=');
  if (is_initialized && !check_initializable(parser, &wanted, at)) return false;
  if (wanted.space == PTX_SPACE_REG) return declare_register(parser, name, &wanted, at) != NULL;
  ptx_variable *variable = declare_variable(parser, name, &wanted, at);
  if (!variable) return false;
  if (is_initialized &&
      !(ptx_parse_initializer(parser, variable, &shape) && measure(parser, variable, &shape, at)))
    return false;
  if (wanted.space == PTX_SPACE_CONST && wanted.linkage != PTX_LINKAGE_EXTERN &&
      !count_constant(parser, variable, at))
    return false;
  return variable->size > 0 || wanted.linkage == PTX_LINKAGE_EXTERN ||
         ptx_fail(parser, at, "'%.96s' needs a length; only an .extern array may go without",
                  name->text);
}

static bool check_placement(ptx_parser *parser, const ptx_variable *pattern, const char *at) {
  ptx_space space = pattern->space;
  if (!pattern->owner &&
      (space == PTX_SPACE_REG || space == PTX_SPACE_PARAM || space == PTX_SPACE_LOCAL))
    return ptx_fail(parser, at, "a .%s variable must be declared inside a function",
                    ptx_space_name(space));
  if (pattern->linkage == PTX_LINKAGE_COMMON && space != PTX_SPACE_GLOBAL)
    return ptx_fail(parser, at, "only .global variables can be .common");
  return true;
}

// declaration := pattern declarator {',' declarator} ';'
bool ptx_parse_declaration(ptx_parser *parser, ptx_linkage linkage) {
  const char *at = ptx_here(parser);
  ptx_variable pattern = {.owner = parser->function, .linkage = linkage};
  if (!parse_pattern(parser, &pattern) || !check_placement(parser, &pattern, at)) return false;
  if (pattern.space == PTX_SPACE_PARAM && ptx_has_inner_parameters(parser, pattern.owner))
    pattern.role = PTX_ROLE_PARAMETER;
  do {
    if (!parse_declarator(parser, pattern)) return false;
  } while (ptx_accept(parser, ','));
  return ptx_expect(parser, ';');
}

// pointer := [".ptr" [space]] [".align" number]
static bool parse_pointer(ptx_parser *parser, ptx_variable *parameter) {
  parameter->is_pointer = ptx_accept_word(parser, ".ptr");
  if (parameter->is_pointer && (parameter->pointee_space = current_space(parser)))
    ptx_advance(parser);
  return !ptx_accept_word(parser, ".align") ||
         parse_alignment(parser, &parameter->pointee_alignment);
}

static bool check_parameter(ptx_parser *parser, const ptx_variable *parameter, const char *at) {
  bool of_kernel = parameter->owner->kind == PTX_FUNCTION_KERNEL;
  if (parameter->space != PTX_SPACE_PARAM && (of_kernel || parameter->space != PTX_SPACE_REG))
    return ptx_fail(parser, at,
                    of_kernel ? "a kernel's parameters must be in .param"
                              : "a function's parameters must be in .param or .reg");
  if (parameter->is_pointer && !of_kernel)
    return ptx_fail(parser, at, "only a kernel's parameters can be marked .ptr");
  return parameter->size > 0 || !of_kernel ||
         ptx_fail(parser, at, "an array that is a kernel's parameter needs a length");
}

static bool declare_parameter(ptx_parser *parser, ptx_name *name, ptx_variable *parameter,
                              const char *at) {
  if (parameter->space == PTX_SPACE_PARAM) {
    ptx_symbol *symbol = ptx_declare(parser, name, PTX_SYMBOL_VARIABLE, at);
    if (symbol) symbol->variable = parameter;
    return symbol != NULL;
  }
  ptx_symbol *symbol = declare_register(parser, name, parameter, at);
  if (!symbol || !ptx_use_register(parser, name, symbol)) return false;
  parameter->first_register = symbol->reg.first;
  return true;
}

// parameter := pattern pointer (name | '_') dimensions
bool ptx_parse_parameter(ptx_parser *parser, ptx_function *function, ptx_role role) {
  const char *start = ptx_here(parser);
  ptx_variable wanted = {.owner = function, .role = role};
  if (!parse_pattern(parser, &wanted) || !parse_pointer(parser, &wanted)) return false;
  const char *at = ptx_here(parser);
  ptx_name *name = NULL;
  if (!ptx_accept(parser, '_') && !(name = ptx_parse_name(parser, "the parameter's name")))
    return false;
  ptx_shape shape;
  if (!parse_dimensions(parser, &wanted, &shape, at) || !check_parameter(parser, &wanted, start))
    return false;
  ptx_variable *parameter = ptx_add_variable(parser, &wanted, name);
  if (!parameter) return false;
  if (function->kind == PTX_FUNCTION_PROTOTYPE) return true;
  if (!name) return ptx_fail(parser, at, "only in a .callprototype can a parameter be named '_'");
  return declare_parameter(parser, name, parameter, at);
}

ptx_linkage ptx_parse_linkage(ptx_parser *parser) {
  if (ptx_accept_word(parser, ".visible")) return PTX_LINKAGE_VISIBLE;
  if (ptx_accept_word(parser, ".extern")) return PTX_LINKAGE_EXTERN;
  if (ptx_accept_word(parser, ".weak")) return PTX_LINKAGE_WEAK;
  return ptx_accept_word(parser, ".common") ? PTX_LINKAGE_COMMON : PTX_LINKAGE_INTERNAL;
}
