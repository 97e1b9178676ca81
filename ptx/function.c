// The headers of kernels, functions and prototypes: parameters, directives and repeated
// declarations.
#include "ptx/parser.h"

// Returns where the .param members of the list end, when each is aligned after the one before.
static uint64_t lay_out(ptx_variable *const *list, size_t count) {
  uint64_t end = 0;
  for (size_t i = 0; i < count; i++) {
    if (list[i]->space != PTX_SPACE_PARAM) continue;
    list[i]->offset = round_up(end, list[i]->alignment);
    end = min_u64(list[i]->offset + list[i]->size, PTX_MAX_VARIABLE_BYTES);
  }
  return end;
}

// parameters := ['(' [parameter {',' parameter}] ')']
static bool parse_parameters(ptx_parser *parser, ptx_function *function, ptx_role role) {
  size_t first = parser->variables.count;
  if (!ptx_accept(parser, '(') || ptx_accept(parser, ')')) return true;
  do {
    if (!ptx_parse_parameter(parser, function, role)) return false;
  } while (ptx_accept(parser, ','));
  if (!ptx_accept(parser, ')')) return ptx_expected(parser, "',' or ')' after a parameter");

  uint32_t count = (uint32_t)(parser->variables.count - first);
  ptx_variable *const *added = parser->variables.items + first;
  uint64_t bytes = lay_out(added, count);
  const ptx_variable *const *list = (const ptx_variable *const *)ptx_keep_copy(
      parser, (const void *)added, count, sizeof(void *));
  if (role == PTX_ROLE_RESULT) {
    function->results = list;
    function->result_count = count;
  } else {
    function->parameters = list;
    function->parameter_count = count;
    function->parameter_bytes = bytes;
  }
  return list != NULL;
}

static bool parse_positive(ptx_parser *parser, uint32_t *value) {
  const char *at = ptx_here(parser);
  return ptx_parse_count(parser, "a number", value) &&
         (*value > 0 || ptx_fail(parser, at, "this number must be at least 1"));
}

// extents := number [',' number [',' number]]
static bool parse_extents(ptx_parser *parser, uint32_t extents[3]) {
  extents[1] = extents[2] = 1;
  for (int i = 0; i < 3 && (i == 0 || ptx_accept(parser, ',')); i++)
    if (!parse_positive(parser, &extents[i])) return false;
  return true;
}

static bool parse_kernel_directive(ptx_parser *parser, ptx_directives *directives) {
  if (ptx_accept_word(parser, ".maxntid")) return parse_extents(parser, directives->maxntid);
  if (ptx_accept_word(parser, ".reqntid")) return parse_extents(parser, directives->reqntid);
  if (ptx_accept_word(parser, ".reqnctapercluster"))
    return parse_extents(parser, directives->reqnctapercluster);
  if (ptx_accept_word(parser, ".maxnreg")) return parse_positive(parser, &directives->maxnreg);
  if (ptx_accept_word(parser, ".minnctapersm"))
    return parse_positive(parser, &directives->minnctapersm);
  if (ptx_accept_word(parser, ".maxclusterrank"))
    return ptx_parse_count(parser, "a number", &directives->maxclusterrank);
  if (ptx_accept_word(parser, ".explicitcluster")) return directives->explicitcluster = true;
  if (ptx_accept_word(parser, ".blocksareclusters")) return directives->blocksareclusters = true;
  if (ptx_accept_word(parser, ".pragma")) return ptx_parse_pragma(parser);
  return ptx_expected(parser, "'{' or a kernel's directive, such as .maxntid");
}

static bool parse_device_directive(ptx_parser *parser, ptx_function *function) {
  const char *at = ptx_here(parser);
  uint32_t registers = 0;
  if (ptx_accept_word(parser, ".noreturn")) {
    function->directives.noreturn = true;
    return function->result_count == 0 ||
           ptx_fail(parser, at, "a function with a result cannot be .noreturn");
  }
  if (ptx_accept_word(parser, ".abi_preserve") || ptx_accept_word(parser, ".abi_preserve_control"))
    return ptx_parse_count(parser, "a number of registers", &registers);
  return ptx_expected(parser, "'{', ';' or a function's directive, such as .noreturn");
}

static bool at_next_statement(const ptx_parser *parser) {
  static const char *const starts[] = {".visible", ".extern",  ".weak", ".common",
                                       ".file",    ".section", ".alias"};
  for (size_t i = 0; i < COUNT_OF(starts); i++)
    if (ptx_span_is(parser->token.text, starts[i])) return true;
  return parser->token.kind == PTX_TOKEN_END || ptx_at_function(parser) ||
         ptx_at_declaration(parser);
}

static bool parse_directives(ptx_parser *parser, ptx_function *function) {
  const char *at = ptx_here(parser);
  const ptx_directives *stated = &function->directives;
  while (parser->token.kind == PTX_TOKEN_WORD && !at_next_statement(parser))
    if (!(function->kind == PTX_FUNCTION_KERNEL
              ? parse_kernel_directive(parser, &function->directives)
              : parse_device_directive(parser, function)))
      return false;
  if (stated->maxntid[0] && stated->reqntid[0])
    return ptx_fail(parser, at, "a kernel cannot have both .maxntid and .reqntid");
  if (stated->reqnctapercluster[0] && stated->maxclusterrank)
    return ptx_fail(parser, at, "a kernel cannot have both .reqnctapercluster and .maxclusterrank");
  if (stated->blocksareclusters && !(stated->reqntid[0] && stated->reqnctapercluster[0]))
    return ptx_fail(parser, at, ".blocksareclusters needs .reqntid and .reqnctapercluster");
  bool uses_clusters = stated->reqnctapercluster[0] || stated->maxclusterrank ||
                       stated->explicitcluster || stated->blocksareclusters;
  return !uses_clusters || parser->module->target.sm >= 90 ||
         ptx_fail(parser, at, "cluster directives need .target sm_90 or newer");
}

bool ptx_same_shape(const ptx_variable *a, const ptx_variable *b) {
  if (a->is_array != b->is_array || a->vector != b->vector) return false;
  return a->is_array ? a->size == b->size || !a->size || !b->size
                     : ptx_types_agree(a->type, b->type, false);
}

static bool same_lists(const ptx_variable *const *a, const ptx_variable *const *b, uint32_t count) {
  for (uint32_t i = 0; i < count; i++)
    if (!ptx_same_shape(a[i], b[i]) || a[i]->space != b[i]->space) return false;
  return true;
}

static bool same_header(const ptx_function *a, const ptx_function *b) {
  return a->kind == b->kind && a->parameter_count == b->parameter_count &&
         a->result_count == b->result_count &&
         same_lists(a->parameters, b->parameters, a->parameter_count) &&
         same_lists(a->results, b->results, a->result_count);
}

// Gives the `count` variables from `first` to another function, or with NULL drops them.
static void hand_over(ptx_parser *parser, size_t first, size_t count, const ptx_function *owner) {
  for (size_t i = first; i < first + count; i++) {
    if (owner)
      parser->variables.items[i]->owner = owner;
    else
      parser->variables.items[i] = NULL;
  }
}

// Makes a new header and an earlier one into one function. The one with the body names the
// parameters.
static bool merge(ptx_parser *parser, ptx_symbol *symbol, const ptx_function *header,
                  uint32_t first_parameter, const char *at) {
  ptx_function *function = symbol->function;
  if (!same_header(function, header))
    return ptx_fail(parser, at, "'%.96s' does not match its declaration on line %u", header->name,
                    function->line);
  size_t count = (size_t)header->parameter_count + header->result_count;
  if (!header->is_defined) {
    hand_over(parser, first_parameter, count, NULL);
    return true;
  }
  if (function->is_defined || function->alias)
    return ptx_fail(parser, at, "'%.96s' is already defined, on line %u", header->name,
                    function->line);
  hand_over(parser, symbol->first_parameter, count, NULL);
  hand_over(parser, first_parameter, count, function);
  uint32_t index = function->index;
  *function = *header;
  function->index = index;
  return true;
}

// Enters a function at module scope, where the scope of its parameters is already open.
static ptx_function *declare_function(ptx_parser *parser, ptx_name *name, ptx_function *header,
                                      uint32_t first_parameter, const char *at) {
  // Its own parameters may have its name.
  ptx_symbol **outermost = &name->symbol;
  while (*outermost && (*outermost)->depth > 0) outermost = &(*outermost)->shadowed;
  ptx_symbol *symbol = *outermost;
  if (symbol && symbol->kind == PTX_SYMBOL_FUNCTION)
    return merge(parser, symbol, header, first_parameter, at) ? symbol->function : NULL;
  if (symbol) {
    (void)ptx_fail(parser, at, "'%.96s' is already declared, as a variable", name->text);
    return NULL;
  }
  header->index = (uint32_t)parser->functions.count;
  symbol = ptx_borrow(parser, sizeof *symbol);
  if (!symbol || !PTX_PUSH(parser, parser->functions, header)) return NULL;
  *symbol = (ptx_symbol){.declared_at = at,
                         .kind = PTX_SYMBOL_FUNCTION,
                         .function = header,
                         .first_parameter = first_parameter};
  *outermost = symbol;
  return header;
}

bool ptx_at_function(const ptx_parser *parser) {
  return ptx_span_is(parser->token.text, ".func") || ptx_span_is(parser->token.text, ".entry");
}

// What precedes the name:  ".entry" | ".func" [".attribute" ...] parameters
static bool parse_kind(ptx_parser *parser, ptx_function *header) {
  header->kind =
      ptx_span_is(parser->token.text, ".entry") ? PTX_FUNCTION_KERNEL : PTX_FUNCTION_DEVICE;
  ptx_advance(parser);
  if (header->kind == PTX_FUNCTION_KERNEL) return true;
  bool is_managed = false;
  if (ptx_accept_word(parser, ".attribute") && !ptx_parse_attributes(parser, &is_managed))
    return false;
  return parse_parameters(parser, header, PTX_ROLE_RESULT);
}

static bool check_parameter_bytes(ptx_parser *parser, const ptx_function *header, const char *at) {
  if (header->kind != PTX_FUNCTION_KERNEL || header->parameter_bytes <= PTX_MAX_PARAMETER_BYTES)
    return true;
  return ptx_refuse(parser, at, "this kernel's parameters take %llu bytes, over the limit of %d",
                    (unsigned long long)header->parameter_bytes, PTX_MAX_PARAMETER_BYTES);
}

// Before PTX 1.4, a kernel's parameters are the .param variables anywhere in its body.
bool ptx_has_inner_parameters(const ptx_parser *parser, const ptx_function *function) {
  return parser->module->version < 14 && function->kind == PTX_FUNCTION_KERNEL &&
         function->parameter_count == 0;
}

static bool keep_inner_parameters(ptx_parser *parser, ptx_function *kernel, size_t first,
                                  const char *at) {
  ptx_variable **list =
      (ptx_variable **)ptx_keep(parser, parser->variables.count - first, sizeof(void *));
  if (!list) return false;
  uint32_t count = 0;
  for (size_t i = first; i < parser->variables.count; i++) {
    ptx_variable *variable = parser->variables.items[i];
    if (variable && variable->owner == kernel && variable->role == PTX_ROLE_PARAMETER)
      list[count++] = variable;
  }
  kernel->parameters = (const ptx_variable *const *)list;
  kernel->parameter_count = count;
  kernel->parameter_bytes = lay_out(list, count);
  return check_parameter_bytes(parser, kernel, at);
}

static bool check_header(ptx_parser *parser, const ptx_function *header, const char *at) {
  if (header->is_defined && parser->function)
    return ptx_fail(parser, at,
                    "a function cannot be defined inside another; is a '}' missing before this?");
  if (header->is_defined && header->linkage == PTX_LINKAGE_EXTERN)
    return ptx_fail(parser, at, "an .extern function cannot have a body");
  if (header->result_count > 1 && header->results[0]->space == PTX_SPACE_PARAM)
    return ptx_fail(parser, at, "a function with several results must return them in .reg");
  return check_parameter_bytes(parser, header, at);
}

// function := kind name parameters directives (body | ';')
bool ptx_parse_function(ptx_parser *parser, ptx_linkage linkage) {
  ptx_function *header = ptx_keep(parser, 1, sizeof *header);
  uint32_t first_parameter = (uint32_t)parser->variables.count;
  size_t outer_registers = parser->registers.count;
  if (!header || !ptx_open_scope(parser)) return false;
  header->linkage = linkage;
  header->line = parser->token.line;
  if (!parse_kind(parser, header)) return false;
  const char *at = ptx_here(parser);
  ptx_name *name = ptx_parse_name(parser, "the function's name");
  if (!name || !parse_parameters(parser, header, PTX_ROLE_PARAMETER) ||
      !parse_directives(parser, header))
    return false;
  header->name = name->text;
  header->is_defined = parser->token.kind == '{';
  if (!check_header(parser, header, at)) return false;
  ptx_function *function = declare_function(parser, name, header, first_parameter, at);
  if (!function) return false;
  if (header->is_defined) {
    parser->function = function;
    return ptx_parse_body(parser) && (!ptx_has_inner_parameters(parser, function) ||
                                      keep_inner_parameters(parser, function, first_parameter, at));
  }
  parser->registers.count = outer_registers;
  // Old compilers left the semicolon off an .extern declaration.
  bool is_ended =
      ptx_accept(parser, ';') || (linkage == PTX_LINKAGE_EXTERN && at_next_statement(parser));
  return (is_ended || ptx_expected(parser, "'{' or ';'")) && ptx_close_scope(parser);
}

// After ".callprototype":  parameters '_' parameters directives
const ptx_function *ptx_parse_prototype(ptx_parser *parser, const ptx_name *name) {
  ptx_function *prototype = ptx_keep(parser, 1, sizeof *prototype);
  if (!prototype) return NULL;
  *prototype = (ptx_function){
      .name = name->text, .line = parser->token.line, .kind = PTX_FUNCTION_PROTOTYPE};
  bool parsed = parse_parameters(parser, prototype, PTX_ROLE_RESULT) && ptx_expect(parser, '_') &&
                parse_parameters(parser, prototype, PTX_ROLE_PARAMETER) &&
                parse_directives(parser, prototype);
  return parsed ? prototype : NULL;
}

static ptx_function *parse_device_function_name(ptx_parser *parser) {
  const char *at = ptx_here(parser);
  const ptx_name *name = ptx_parse_name(parser, "a function's name");
  if (!name) return NULL;
  const ptx_symbol *symbol = name->symbol;
  if (symbol && symbol->kind == PTX_SYMBOL_FUNCTION &&
      symbol->function->kind == PTX_FUNCTION_DEVICE)
    return symbol->function;
  (void)ptx_fail(parser, at, "'%.96s' is not a declared .func", name->text);
  return NULL;
}

// After ".alias":  name ',' name ';'
bool ptx_parse_alias(ptx_parser *parser) {
  const char *at = ptx_here(parser);
  ptx_function *alias = parse_device_function_name(parser);
  const ptx_function *original =
      alias && ptx_expect(parser, ',') ? parse_device_function_name(parser) : NULL;
  if (!original) return false;
  if (alias->is_defined || alias->alias)
    return ptx_fail(parser, at, "'%.96s' already has a body", alias->name);

  if (!same_header(alias, original))
    return ptx_fail(parser, at, "'%.96s' and '%.96s' have different parameters", alias->name,
                    original->name);
  alias->alias = original;
  return ptx_expect(parser, ';');
}

// An alias may come before the body that it shares.
bool ptx_check_aliases(ptx_parser *parser) {
  for (size_t i = 0; i < parser->functions.count; i++) {
    const ptx_function *function = parser->functions.items[i];
    if (function->alias && !function->alias->is_defined)
      return ptx_fail(parser, NULL,
                      "'%.96s' (line %u) is an alias of '%.96s', which has no body in this module",
                      function->name, function->line, function->alias->name);
  }
  return true;
}
