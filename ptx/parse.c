// ptx_parse: a module's header and the statements at its top level.
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "ptx/parser.h"

// Each target, the suffixes that it takes, and the PTX version that brought it.
static const struct {
  uint32_t sm;
  uint32_t version;
  const char *suffixes;
} targets[] = {
    {10, 10, ""},    {11, 10, ""},    {12, 12, ""},    {13, 12, ""},    {20, 20, ""},
    {21, 20, ""},    {30, 30, ""},    {32, 40, ""},    {35, 31, ""},    {37, 41, ""},
    {50, 40, ""},    {52, 41, ""},    {53, 42, ""},    {60, 50, ""},    {61, 50, ""},
    {62, 50, ""},    {70, 60, ""},    {72, 61, ""},    {75, 63, ""},    {80, 70, ""},
    {82, 62, ""},    {86, 71, ""},    {87, 74, ""},    {88, 90, ""},    {89, 78, ""},
    {90, 78, "a"},   {100, 86, "af"}, {101, 86, "af"}, {103, 88, "af"}, {110, 90, "af"},
    {120, 87, "af"}, {121, 88, "af"},
};

// version := ".version" major '.' minor
static bool parse_version(ptx_parser *parser) {
  if (!ptx_accept_word(parser, ".version"))
    return ptx_expected(parser, ".version, which starts every PTX module");
  ptx_span text = parser->token.text;
  char copy[16];
  snprintf(copy, sizeof copy, "%.*s", text.length < sizeof copy ? (int)text.length : 0, text.start);
  char *end = NULL;
  unsigned long major = strtoul(copy, &end, 10);
  const size_t digits = *end == '.' ? strspn(end + 1, "0123456789") : 0;
  if (parser->token.kind != PTX_TOKEN_NUMBER || major == 0 || digits == 0 || end[1 + digits] ||
      digits > (major < PTX_KNOWN_VERSION / 10 ? 1U : 2U))
    return ptx_expected(parser, "a version, such as 8.0");
  if (major > PTX_NEWEST_VERSION / 10) {
    ptx_report(parser, PTX_ERROR_VERSION, text.start,
               "PTX %s is newer than %d.x, the newest that ptxvm reads", copy,
               PTX_NEWEST_VERSION / 10);
    return false;
  }
  parser->module->version = (uint32_t)(major * 10 + min_u64(strtoul(end + 1, NULL, 10), 9));
  ptx_advance(parser);
  return true;
}

static bool check_architecture(ptx_parser *parser, ptx_target target, const char *name,
                               const char *at) {
  for (size_t i = 0; i < COUNT_OF(targets); i++) {
    if (targets[i].sm != target.sm || !strchr(targets[i].suffixes, target.suffix)) continue;
    uint32_t needed = targets[i].version;
    if (target.suffix) needed = (uint32_t)max_u64(needed, target.suffix == 'f' ? 88 : 80);
    return parser->module->version >= needed ||
           ptx_fail(parser, at, "%s needs .version %u.%u or newer", name, needed / 10, needed % 10);
  }
  const bool may_be_new = parser->module->version > PTX_KNOWN_VERSION && target.sm >= 100;
  return (may_be_new && strchr("af", target.suffix)) ||
         ptx_fail(parser, at, "unknown target '%.96s'", name);
}

static bool parse_architecture(ptx_parser *parser) {
  const char *at = ptx_here(parser);
  const ptx_name *name = ptx_parse_name(parser, "a target, such as sm_90");
  if (!name) return false;
  ptx_target *target = &parser->module->target;
  ptx_span number = ptx_span_of(name->text);
  ptx_span prefix = ptx_span_split(&number, '_');
  char *end = NULL;
  unsigned long sm = strtoul(number.start, &end, 10);
  bool well_formed = (ptx_span_is(prefix, "sm") || ptx_span_is(prefix, "compute")) && sm < 1000 &&
                     strlen(end) <= 1;
  target->sm = well_formed ? (uint32_t)sm : 0;
  target->suffix = *end;
  return check_architecture(parser, *target, name->text, at);
}

// After ".target":  option {',' option}
static bool parse_target(ptx_parser *parser) {
  const char *at = ptx_here(parser);
  ptx_target *target = &parser->module->target;
  do {
    if (ptx_accept_word(parser, "debug"))
      target->debug = true;
    else if (ptx_accept_word(parser, "texmode_independent"))
      target->texmode_independent = true;
    else if (!ptx_accept_word(parser, "texmode_unified") &&
             !ptx_accept_word(parser, "map_f64_to_f32") && !parse_architecture(parser))
      return false;
  } while (ptx_accept(parser, ','));
  return target->sm != 0 ||
         ptx_fail(parser, at, ".target must name an architecture, such as sm_90");
}

// header := version {".target" ...} [".address_size" number]
static bool parse_header(ptx_parser *parser) {
  if (!parse_version(parser)) return false;
  while (ptx_accept_word(parser, ".target"))
    if (!parse_target(parser)) return false;
  ptx_module *module = parser->module;
  if (module->target.sm == 0) return ptx_expected(parser, ".target after .version");
  module->address_size = 64;
  if (!ptx_accept_word(parser, ".address_size")) return true;
  const char *at = ptx_here(parser);
  if (!ptx_parse_count(parser, "32 or 64", &module->address_size)) return false;
  return module->address_size == 32 || module->address_size == 64 ||
         ptx_fail(parser, at, ".address_size must be 32 or 64");
}

static bool parse_top_level_statement(ptx_parser *parser) {
  if (ptx_accept_word(parser, ".file")) return ptx_parse_file(parser);
  if (ptx_accept_word(parser, ".section")) return ptx_parse_section(parser);
  if (ptx_accept_word(parser, ".pragma")) return ptx_parse_pragma(parser);
  if (ptx_accept_word(parser, ".alias")) return ptx_parse_alias(parser);
  if (ptx_accept_word(parser, ".loc")) return ptx_parse_location(parser);
  if (parser->token.kind == '@' && ptx_peek(parser).kind == '@') { // the old @@DWARF lines
    ptx_skip_line(parser);
    return true;
  }
  ptx_linkage linkage = ptx_parse_linkage(parser);
  if (ptx_at_function(parser)) return ptx_parse_function(parser, linkage);
  if (ptx_at_declaration(parser)) return ptx_parse_declaration(parser, linkage);
  if (parser->token.kind == '}')
    return ptx_fail(parser, ptx_here(parser), "this '}' closes nothing");
  return ptx_expected(parser, "a kernel (.entry), a function (.func) or a variable");
}

static bool parse_module(ptx_parser *parser) {
  parser->parts = mem_alloc(PTX_MAX_OPERAND_PARTS * sizeof *parser->parts);
  if (!parser->parts) return ptx_no_memory(parser);
  parser->scopes[0].serial = ++parser->scope_count;
  ptx_advance(parser);
  if (!PTX_PUSH(parser, parser->locations, (ptx_location){0}) || !parse_header(parser))
    return false;
  while (parser->token.kind != PTX_TOKEN_END)
    if (!parse_top_level_statement(parser)) return false;
  return parser->error->kind == PTX_ERROR_NONE && ptx_check_aliases(parser) &&
         ptx_module_finish(parser);
}

static bool start_reading(ptx_parser *parser, const char *text, size_t size) {
  size = size ? strnlen(text, min_u64(size, PTX_MAX_TEXT_BYTES + 1)) : 0;
  if (size > PTX_MAX_TEXT_BYTES)
    return ptx_refuse(parser, NULL, "the text is larger than the limit of %u MiB",
                      (unsigned)(PTX_MAX_TEXT_BYTES >> 20));
  if (size == 0)
    return ptx_fail(parser, NULL, "the text is empty; a PTX module starts with .version");
  parser->text = text + text_bom_length(text, size);
  parser->end = text + size;
  parser->newline = memchr(text, '\n', size) ? '\n' : '\r';
  parser->token = (ptx_token){.line = 1, .text.start = parser->text, .line_start = parser->text};
  return true;
}

static void free_parser(ptx_parser *parser) {
  ptx_forget_names(parser);
  HASH_CLEAR(hh, parser->mnemonics);
  HASH_CLEAR(hh, parser->known_locations);
  void *blocks[] = {(void *)parser->functions.items,
                    (void *)parser->variables.items,
                    parser->files.items,
                    parser->locations.items,
                    parser->sections.items,
                    parser->patches.items,
                    parser->registers.items,
                    parser->instructions.items,
                    parser->labels.items,
                    parser->jumps.items,
                    parser->targets.items,
                    parser->bytes.items,
                    parser->relocations.items,
                    parser->parts};
  for (size_t i = 0; i < COUNT_OF(blocks); i++) mem_free(blocks[i]);
  arena_free(&parser->scratch);
}

static ptx_module *parse(const char *text, size_t size, const char *name, bool passes_unknown,
                         ptx_error *error) {
  *error = (ptx_error){0};
  if (!name) name = "<ptx>";
  ptx_parser parser = {.error = error, .passes_unknown = passes_unknown};
  ptx_module *module = ptx_module_create(&parser.kept);
  ptx_module unborn = {0}; // so that even this failure has a name to report
  parser.module = module ? module : &unborn;
  parser.module->name = name;
  bool parsed = (module || ptx_no_memory(&parser)) && start_reading(&parser, text, size) &&
                parse_module(&parser);
  const char *kept_name = parsed ? ptx_keep_text(&parser, ptx_span_of(name)) : NULL;
  free_parser(&parser);
  if (!kept_name) {
    ptx_module_free(module);
    return NULL;
  }
  module->name = kept_name;
  return module;
}

ptx_module *ptx_parse(const char *text, size_t size, const char *name, ptx_error *error) {
  return parse(text, size, name, false, error);
}

ptx_module *ptx_parse_known(const char *text, size_t size, const char *name, ptx_error *error) {
  return parse(text, size, name, true, error);
}
