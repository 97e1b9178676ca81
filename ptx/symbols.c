// Declarations in nested scopes. A range such as %r<100000> is one declaration, whose members come
// into being when they are used.
#include "ptx/parser.h"

bool ptx_open_scope(ptx_parser *parser) {
  if (parser->depth == PTX_MAX_NESTING)
    return ptx_refuse(parser, ptx_here(parser), "braces are nested deeper than the limit of %d",
                      PTX_MAX_NESTING);
  parser->scopes[++parser->depth] =
      (ptx_block_scope){.first_jump = parser->jumps.count, .serial = ++parser->scope_count};
  return true;
}

// Resolves the jumps to this scope's labels. The rest wait for the scope around it.
static bool resolve_jumps(ptx_parser *parser) {
  size_t waiting = parser->scopes[parser->depth].first_jump;
  for (size_t i = waiting; i < parser->jumps.count; i++) {
    ptx_jump jump = parser->jumps.items[i];
    const ptx_symbol *symbol = jump.name->symbol;
    if (symbol && symbol->depth == parser->depth && symbol->kind == PTX_SYMBOL_LABEL)
      jump.operand->index = symbol->instruction;
    else if (parser->depth == 1)
      return ptx_fail(parser, jump.at, "there is no label '%.96s' in this scope or around it",
                      jump.name->text);
    else
      parser->jumps.items[waiting++] = jump;
  }
  parser->jumps.count = waiting;
  return true;
}

bool ptx_close_scope(ptx_parser *parser) {
  if (!resolve_jumps(parser)) return false;
  ptx_block_scope *scope = &parser->scopes[parser->depth--];
  while (scope->newest) {
    ptx_symbol *symbol = scope->newest;
    scope->newest = symbol->older;
    *symbol->top = symbol->shadowed;
    symbol->older = parser->spare_symbols;
    parser->spare_symbols = symbol;
  }
  return true;
}

static ptx_symbol *push_symbol(ptx_parser *parser, ptx_symbol **top, ptx_symbol_kind kind,
                               uint32_t depth, const char *at) {
  ptx_symbol *symbol = parser->spare_symbols;
  if (symbol)
    parser->spare_symbols = symbol->older;
  else
    symbol = ptx_borrow(parser, sizeof *symbol);
  if (!symbol) return NULL;
  ptx_block_scope *scope = &parser->scopes[depth];
  *symbol = (ptx_symbol){.shadowed = *top,
                         .older = scope->newest,
                         .top = top,
                         .declared_at = at,
                         .kind = kind,
                         .depth = depth};
  *top = scope->newest = symbol;
  return symbol;
}

// The innermost range that has this name as a member.
static const ptx_symbol *range_holding(const ptx_name *name) {
  const ptx_symbol *range = name->stem ? name->stem->range : NULL;
  while (range && name->number >= range->range.count) range = range->shadowed;
  return range;
}

static bool check_new(ptx_parser *parser, const ptx_symbol *earlier, const ptx_name *name,
                      const char *at) {
  if (!earlier || earlier->depth != parser->depth) return true;
  return ptx_fail(parser, at, "'%.96s' is already declared in this scope, on line %u", name->text,
                  ptx_line_of(parser, earlier->declared_at));
}

ptx_symbol *ptx_declare(ptx_parser *parser, ptx_name *name, ptx_symbol_kind kind, const char *at) {
  if (!check_new(parser, name->symbol, name, at) ||
      !check_new(parser, range_holding(name), name, at))
    return NULL;
  ptx_name *stem = name->stem;
  uint32_t scope = parser->scopes[parser->depth].serial;
  if (stem && (stem->member_scope != scope || name->number < stem->lowest_member)) {
    stem->member_scope = scope;
    stem->lowest_member = name->number;
  }
  return push_symbol(parser, &name->symbol, kind, parser->depth, at);
}

bool ptx_declare_range(ptx_parser *parser, ptx_name *stem, const ptx_variable *pattern,
                       uint32_t count, const char *at) {
  if (!check_new(parser, stem->range, stem, at)) return false;
  if (stem->member_scope == parser->scopes[parser->depth].serial && stem->lowest_member < count)
    return ptx_fail(parser, at, "'%.96s%u' is already declared in this scope", stem->text,
                    stem->lowest_member);
  ptx_variable *copy = ptx_borrow(parser, sizeof *copy);
  ptx_symbol *symbol = push_symbol(parser, &stem->range, PTX_SYMBOL_RANGE, parser->depth, at);
  if (!copy || !symbol) return false;
  *copy = *pattern;
  symbol->range.pattern = copy;
  symbol->range.count = count;
  return true;
}

ptx_variable *ptx_add_variable(ptx_parser *parser, const ptx_variable *pattern,
                               const ptx_name *name) {
  ptx_variable *variable = ptx_keep_copy(parser, pattern, 1, sizeof *pattern);
  if (!variable || !PTX_PUSH(parser, parser->variables, variable)) return NULL;
  variable->name = name ? name->text : "_";
  return variable;
}

// The member belongs to its range's scope, which may be further out than the current one.
static ptx_symbol *declare_member(ptx_parser *parser, ptx_name *name, const ptx_symbol *range) {
  const ptx_variable *pattern = range->range.pattern;
  bool is_register = pattern->space == PTX_SPACE_REG;
  ptx_symbol *symbol =
      push_symbol(parser, &name->symbol, is_register ? PTX_SYMBOL_REGISTER : PTX_SYMBOL_VARIABLE,
                  range->depth, range->declared_at);
  if (!symbol) return NULL;
  if (!is_register)
    return (symbol->variable = ptx_add_variable(parser, pattern, name)) ? symbol : NULL;
  symbol->reg.type = pattern->type;
  symbol->reg.vector = pattern->vector;
  symbol->reg.first = PTX_NO_REGISTER;
  return symbol;
}

// %r007 is another spelling of %r7.
static ptx_name *without_leading_zeros(ptx_parser *parser, ptx_name *name) {
  size_t stem_length = name->stem->length;
  size_t zeros = 0;
  while (name->text[stem_length + zeros] == '0' && name->text[stem_length + zeros + 1]) zeros++;
  if (zeros == 0) return name;
  char *text = ptx_borrow(parser, name->length);
  if (!text) return NULL;
  memcpy(text, name->text, stem_length);
  memcpy(text + stem_length, name->text + stem_length + zeros, name->length - stem_length - zeros);
  return ptx_intern(parser, (ptx_span){text, name->length - zeros});
}

bool ptx_look_up(ptx_parser *parser, ptx_name *name, ptx_symbol **symbol) {
  const ptx_symbol *range = range_holding(name);
  *symbol = name->symbol;
  if (!range || (*symbol && (*symbol)->depth >= range->depth)) return true;
  ptx_name *plain = without_leading_zeros(parser, name);
  if (plain != name) return plain && ptx_look_up(parser, plain, symbol);
  *symbol = declare_member(parser, name, range);
  return *symbol != NULL;
}

bool ptx_add_register(ptx_parser *parser, const char *name, ptx_type type, uint32_t *index) {
  if (parser->registers.count == PTX_MAX_REGISTERS)
    return ptx_refuse(parser, parser->token.previous_end,
                      "this function uses more than the limit of %u registers", PTX_MAX_REGISTERS);
  *index = (uint32_t)parser->registers.count;
  ptx_register added = {name, type};
  return PTX_PUSH(parser, parser->registers, added);
}

bool ptx_use_register(ptx_parser *parser, const ptx_name *name, ptx_symbol *symbol) {
  if (symbol->reg.first != PTX_NO_REGISTER) return true;
  if (symbol->reg.vector == 1)
    return ptx_add_register(parser, name->text, symbol->reg.type, &symbol->reg.first);
  size_t length = name->length;
  for (unsigned i = 0; i < symbol->reg.vector; i++) {
    char *text = ptx_keep(parser, length + sizeof ".x", 1);
    uint32_t index = 0;
    if (!text || !ptx_add_register(parser, text, symbol->reg.type, &index)) return false;
    memcpy(text, name->text, length);
    text[length] = '.';
    text[length + 1] = "xyzw"[i];
    symbol->reg.first = index - i;
  }
  return true;
}
