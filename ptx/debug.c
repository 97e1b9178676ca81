// Directives that do not change what a kernel does: .file, .loc, .section and .pragma.
#include "ptx/parser.h"
#include "ptx/place.h"

static char *parse_string(ptx_parser *parser, const char *what) {
  ptx_span text = parser->token.text;
  if (!ptx_accept(parser, PTX_TOKEN_STRING) && !ptx_expected(parser, what)) return NULL;
  char *copy = ptx_keep_text(parser, (ptx_span){text.start + 1, text.length - 2});
  if (copy) ptx_unescape(copy);
  return copy;
}

// file := number string [',' timestamp [',' size]]
bool ptx_parse_file(ptx_parser *parser) {
  ptx_file file = {0};
  if (!ptx_parse_count(parser, "a file's number", &file.number)) return false;
  file.name = parse_string(parser, "a file's name in quotes");
  for (int i = 0; i < 2 && ptx_accept(parser, ','); i++) {
    uint64_t ignored = 0;
    if (!ptx_parse_literal(parser, "a time or a size", UINT64_MAX, &ignored)) return false;
  }
  return file.name && PTX_PUSH(parser, parser->files, file);
}

// position := file line column
static bool parse_position(ptx_parser *parser, ptx_location *location) {
  return ptx_parse_count(parser, "a file's number", &location->file) &&
         ptx_parse_count(parser, "a line", &location->line) &&
         ptx_parse_count(parser, "a column", &location->column);
}

static ptx_known_location *find_position(ptx_parser *parser, const ptx_location *location) {
  unsigned char position[sizeof((ptx_known_location){0}.position)];
  memcpy(position, location, sizeof position);
  ptx_known_location *known = NULL;
  HASH_FIND(hh, parser->known_locations, position, sizeof position, known);
  if (known) return known;
  known = ptx_borrow(parser, sizeof *known);
  if (!known) return NULL;
  memcpy(known->position, position, sizeof position);
  HASH_ADD(hh, parser->known_locations, position, sizeof position, known);
  return HASH_ADDED(known) || ptx_no_memory(parser) ? known : NULL;
}

// Gives the index of a location, or 0 on failure. A call site is the newest .loc for its position,
// which may itself be inlined.
static uint32_t index_of(ptx_parser *parser, ptx_location location, bool is_call_site) {
  ptx_known_location *known = find_position(parser, &location);
  if (!known) return 0;
  if (known->location &&
      (is_call_site || parser->locations.items[known->location].inlined_at == location.inlined_at))
    return known->location;
  if (location.function &&
      !(location.function = ptx_keep_copy(parser, location.function, 1, sizeof(ptx_datum))))
    return 0;
  known->location = (uint32_t)parser->locations.count;
  return PTX_PUSH(parser, parser->locations, location) ? known->location : 0;
}

// term := (name | section | ['-'] number)
static bool parse_term(ptx_parser *parser, bool subtracts, ptx_datum *datum) {
  if (parser->token.kind == PTX_TOKEN_NAME || parser->token.kind == PTX_TOKEN_WORD) {
    const char *name = ptx_keep_text(parser, parser->token.text);
    *(subtracts ? &datum->minus : &datum->plus) = name;
    ptx_advance(parser);
    return name != NULL;
  }
  subtracts ^= ptx_accept(parser, '-');
  uint64_t number = parser->token.value.bits;
  datum->addend += subtracts ? -number : number;
  return ptx_accept(parser, PTX_TOKEN_NUMBER) || ptx_expected(parser, "a number or a label");
}

// datum := term [('+' | '-') term]
static bool parse_datum(ptx_parser *parser, ptx_datum *datum) {
  *datum = (ptx_datum){0};
  if (!parse_term(parser, false, datum)) return false;
  bool subtracts = ptx_accept(parser, '-');
  return !(subtracts || ptx_accept(parser, '+')) || parse_term(parser, subtracts, datum);
}

// location := position [',' "function_name" datum ',' "inlined_at" position]
bool ptx_parse_location(ptx_parser *parser) {
  ptx_location location = {0};
  ptx_datum name;
  if (!parse_position(parser, &location)) return false;
  if (ptx_accept(parser, ',')) {
    ptx_location site = {0};
    if (!ptx_accept_word(parser, "function_name")) return ptx_expected(parser, "function_name");
    if (!parse_datum(parser, &name) || !ptx_expect(parser, ',')) return false;
    location.function = &name;
    if (!ptx_accept_word(parser, "inlined_at")) return ptx_expected(parser, "inlined_at");
    if (!parse_position(parser, &site) || !(location.inlined_at = index_of(parser, site, true)))
      return false;
  }
  parser->location = index_of(parser, location, false);
  return parser->location != 0;
}

static bool add_datum(ptx_parser *parser, uint32_t size) {
  ptx_section_patch patch = {.offset = (uint32_t)parser->bytes.count, .size = size};
  if (!parse_datum(parser, &patch.datum)) return false;
  if (parser->bytes.count > PTX_MAX_TEXT_BYTES)
    return ptx_refuse(parser, ptx_here(parser), "this section is larger than the limit of %u MiB",
                      (unsigned)(PTX_MAX_TEXT_BYTES >> 20));
  bool has_name = patch.datum.plus || patch.datum.minus;
  for (uint32_t i = 0; i < size; i++)
    if (!PTX_PUSH(parser, parser->bytes, has_name ? 0 : (uint8_t)(patch.datum.addend >> 8 * i)))
      return false;
  return !has_name || PTX_PUSH(parser, parser->patches, patch);
}

// line := name ':' | (".b8" | ".b16" | ".b32" | ".b64") datum {',' datum}
static bool parse_section_line(ptx_parser *parser) {
  static const char *const widths[] = {".b8", ".b16", ".b32", ".b64"};
  if (parser->token.kind == PTX_TOKEN_NAME) {
    ptx_label label = {ptx_keep_text(parser, parser->token.text), (uint32_t)parser->bytes.count};
    ptx_advance(parser);
    return label.name && ptx_expect(parser, ':') && PTX_PUSH(parser, parser->labels, label);
  }
  unsigned width = 0;
  while (width < COUNT_OF(widths) && !ptx_accept_word(parser, widths[width])) width++;
  if (width == COUNT_OF(widths))
    return ptx_expected(parser, ".b8, .b16, .b32, .b64, a label or '}'");
  do {
    if (!add_datum(parser, 1U << width)) return false;
  } while (ptx_accept(parser, ','));
  return true;
}

static bool keep_section(ptx_parser *parser, ptx_span name) {
  ptx_section section = {.name = ptx_keep_text(parser, name),
                         .size = (uint32_t)parser->bytes.count,
                         .patch_count = (uint32_t)parser->patches.count,
                         .label_count = (uint32_t)parser->labels.count};
  section.bytes = ptx_keep_copy(parser, parser->bytes.items, section.size, 1);
  section.patches =
      ptx_keep_copy(parser, parser->patches.items, section.patch_count, sizeof(ptx_section_patch));
  section.labels =
      ptx_keep_copy(parser, parser->labels.items, section.label_count, sizeof(ptx_label));
  parser->bytes.count = parser->patches.count = parser->labels.count = 0;
  return section.name && section.bytes && section.patches && section.labels &&
         PTX_PUSH(parser, parser->sections, section);
}

// section := section-name '{' {line} '}'
bool ptx_parse_section(ptx_parser *parser) {
  ptx_span name = parser->token.text;
  if (!ptx_accept(parser, PTX_TOKEN_WORD) && !ptx_accept(parser, PTX_TOKEN_NAME))
    return ptx_expected(parser, "a section's name");
  while (ptx_accept(parser, PTX_TOKEN_WORD)) continue; // as in .nv.info
  if (!ptx_expect(parser, '{')) return false;
  parser->bytes.count = 0;
  while (!ptx_accept(parser, '}'))
    if (!parse_section_line(parser)) return false;
  return keep_section(parser, name);
}

// pragma := string {',' string} ';'
bool ptx_parse_pragma(ptx_parser *parser) {
  do {
    parser->saw_nounroll |= ptx_span_is(parser->token.text, "\"nounroll\"");
    if (!ptx_accept(parser, PTX_TOKEN_STRING)) return ptx_expected(parser, "a string in quotes");
  } while (ptx_accept(parser, ','));
  return ptx_expect(parser, ';');
}
