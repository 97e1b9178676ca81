// The body of a function: its statements, nested blocks, labels and lists of targets.
#include <stdio.h>

#include "ptx/parser.h"

enum { LONGEST_LABEL_STEM = 1024 };

static bool add_target(ptx_parser *parser, ptx_name *name, const char *at) {
  ptx_jump target = {.name = name, .at = at};
  return name && PTX_PUSH(parser, parser->targets, target);
}

// After name '<':  number '>'. A function cannot have more labels than its text has bytes, which
// bounds the work that a short line can ask for.
static bool parse_label_range(ptx_parser *parser, const ptx_name *stem, const char *at) {
  uint32_t count = 0;
  if (!ptx_parse_count(parser, "a count", &count) || !ptx_expect(parser, '>')) return false;
  parser->ranged_label_bytes += (uint64_t)count * stem->length;
  if (parser->ranged_label_bytes > (uint64_t)(parser->end - parser->text) ||
      stem->length > LONGEST_LABEL_STEM)
    return ptx_refuse(parser, at, "this range names more labels than the text could hold");
  for (uint32_t i = 0; i < count; i++) {
    char text[LONGEST_LABEL_STEM + sizeof "4294967295"];
    snprintf(text, sizeof text, "%s%u", stem->text, i);
    if (!add_target(parser, ptx_intern(parser, ptx_span_of(text)), at)) return false;
  }
  return true;
}

static bool resolve_target(ptx_parser *parser, ptx_jump target, bool is_label) {
  if (is_label) {
    target.operand->kind = PTX_OPERAND_LABEL;
    return PTX_PUSH(parser, parser->jumps, target);
  }
  const ptx_symbol *symbol = target.name->symbol;
  if (!symbol || symbol->kind != PTX_SYMBOL_FUNCTION ||
      symbol->function->kind != PTX_FUNCTION_DEVICE)
    return ptx_fail(parser, target.at, "'%.96s' is not a declared .func", target.name->text);
  *target.operand = (ptx_operand){.kind = PTX_OPERAND_FUNCTION, .function = symbol->function};
  return true;
}

// targets := name {',' name}
static bool parse_targets(ptx_parser *parser, bool are_labels, ptx_operand *list) {
  const char *start = ptx_here(parser);
  parser->targets.count = 0;
  do {
    const char *at = ptx_here(parser);
    ptx_name *name = ptx_parse_name(parser, are_labels ? "a label" : "a function's name");
    if (!name) return false;
    if (!(are_labels && ptx_accept(parser, '<') ? parse_label_range(parser, name, at)
                                                : add_target(parser, name, at)))
      return false;
  } while (ptx_accept(parser, ','));
  if (parser->targets.count == 0)
    return ptx_fail(parser, start, "a list of targets cannot be empty");
  ptx_operand *elements = ptx_keep(parser, parser->targets.count, sizeof *elements);
  *list = (ptx_operand){
      .kind = PTX_OPERAND_LIST, .count = (uint32_t)parser->targets.count, .elements = elements};
  for (size_t i = 0; elements && i < parser->targets.count; i++) {
    parser->targets.items[i].operand = &elements[i];
    if (!resolve_target(parser, parser->targets.items[i], are_labels)) return false;
  }
  return elements != NULL;
}

// After name ':':  (".branchtargets" targets | ".calltargets" targets | ".callprototype" ...) ';'
static bool parse_named_targets(ptx_parser *parser, ptx_name *name, const char *at) {
  ptx_operand *targets = ptx_borrow(parser, sizeof *targets);
  if (!targets) return false;
  bool are_labels = ptx_accept_word(parser, ".branchtargets");
  if (are_labels || ptx_accept_word(parser, ".calltargets")) {
    if (!parse_targets(parser, are_labels, targets)) return false;
  } else {
    ptx_advance(parser);
    *targets =
        (ptx_operand){.kind = PTX_OPERAND_FUNCTION, .function = ptx_parse_prototype(parser, name)};
    if (!targets->function) return false;
  }
  ptx_symbol *symbol = ptx_declare(parser, name, PTX_SYMBOL_TARGETS, at);
  if (symbol) symbol->targets = targets;
  return symbol && ptx_expect(parser, ';');
}

// After name ':'.
static bool parse_label(ptx_parser *parser, ptx_span text) {
  ptx_name *name = ptx_intern(parser, text);
  if (!name) return false;
  ptx_span next = parser->token.text;
  if (ptx_span_is(next, ".branchtargets") || ptx_span_is(next, ".calltargets") ||
      ptx_span_is(next, ".callprototype"))
    return parse_named_targets(parser, name, text.start);
  ptx_symbol *symbol = ptx_declare(parser, name, PTX_SYMBOL_LABEL, text.start);
  if (!symbol) return false;
  symbol->instruction = (uint32_t)parser->instructions.count;
  ptx_label label = {name->text, symbol->instruction};
  return PTX_PUSH(parser, parser->labels, label);
}

static bool parse_directive(ptx_parser *parser) {
  if (ptx_accept_word(parser, ".loc")) return ptx_parse_location(parser);
  if (ptx_at_declaration(parser)) return ptx_parse_declaration(parser, PTX_LINKAGE_INTERNAL);
  if (ptx_accept_word(parser, ".pragma")) return ptx_parse_pragma(parser);
  const char *at = ptx_here(parser);
  ptx_linkage linkage = ptx_parse_linkage(parser);
  if (ptx_at_function(parser)) return ptx_parse_function(parser, linkage);
  if (linkage != PTX_LINKAGE_INTERNAL)
    return ptx_fail(parser, at, "a variable with linkage must be declared outside functions");
  return ptx_expected(parser, "an instruction, a label or a declaration");
}

// statement := label | instruction | directive | '{' | '}'
static bool parse_statement(ptx_parser *parser) {
  switch (parser->token.kind) {
  case PTX_TOKEN_NAME: {
    ptx_token name = parser->token;
    ptx_advance(parser);
    return ptx_accept(parser, ':') ? parse_label(parser, name.text)
                                   : ptx_parse_instruction(parser, &name);
  }
  case '@': return ptx_parse_guarded_instruction(parser);
  case PTX_TOKEN_WORD: return parse_directive(parser);
  case '{': return ptx_open_scope(parser) && ptx_expect(parser, '{');
  case '}': return ptx_close_scope(parser) && ptx_expect(parser, '}');
  case PTX_TOKEN_END: return ptx_expected(parser, "'}' to close the function");
  default: return ptx_expected(parser, "an instruction, a label or a declaration");
  }
}

static bool keep_variables(ptx_parser *parser, size_t first) {
  ptx_function *function = parser->function;
  const ptx_variable **variables =
      (const ptx_variable **)ptx_keep(parser, parser->variables.count - first, sizeof(void *));
  function->variables = variables;
  for (size_t i = first; variables && i < parser->variables.count; i++) {
    const ptx_variable *variable = parser->variables.items[i];
    if (variable && variable->owner == function && variable->role == PTX_ROLE_PLAIN)
      variables[function->variable_count++] = variable;
  }
  return variables != NULL;
}

static bool keep_code(ptx_parser *parser) {
  ptx_function *function = parser->function;
  function->register_count = (uint32_t)parser->registers.count;
  function->instruction_count = (uint32_t)parser->instructions.count;
  function->label_count = (uint32_t)parser->labels.count;
  function->registers = ptx_keep_copy(parser, parser->registers.items, function->register_count,
                                      sizeof(ptx_register));
  function->instructions = ptx_keep_copy(parser, parser->instructions.items,
                                         function->instruction_count, sizeof(ptx_instruction));
  function->labels =
      ptx_keep_copy(parser, parser->labels.items, function->label_count, sizeof(ptx_label));
  parser->registers.count = parser->instructions.count = parser->labels.count = 0;
  return function->registers && function->instructions && function->labels;
}

// body := '{' {statement} '}'. It shares the scope of the parameters, and closes it.
bool ptx_parse_body(ptx_parser *parser) {
  size_t first_variable = parser->variables.count;
  parser->location = 0;
  ptx_advance(parser);
  while (parser->depth > 0)
    if (!parse_statement(parser)) return false;
  bool kept = keep_variables(parser, first_variable) && keep_code(parser);
  parser->function = NULL;
  return kept;
}
