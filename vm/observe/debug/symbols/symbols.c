// Finds an instruction's places, and keeps each module's DWARF, names and source files.
#include "vm/observe/debug/symbols/symbols.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "loader/image/demangle.h"
#include "ptx/place.h"
#include "ptx/print.h"
#include "vm/observe/debug/symbols/sections.h"

enum { MOST_SOURCE_BYTES = 256 << 20, MOST_STATEMENT_BYTES = 200 };

typedef struct debug_unit {
  uint64_t serial;
  debug_dwarf dwarf;
  const char *problem;
  const char **inlined; // By location, the symbol of the function that was inlined there.
  UT_hash_handle hh;
} unit;

typedef struct debug_name {
  const char *plain;
  UT_hash_handle hh;
} name_entry;

typedef struct debug_source {
  char *text;
  UT_hash_handle hh;
} source;

void debug_symbols_free(debug_symbols *symbols) {
  for (source *each = symbols->sources; each; each = each->hh.next) mem_free(each->text);
  HASH_CLEAR(hh, symbols->sources);
  HASH_CLEAR(hh, symbols->names);
  HASH_CLEAR(hh, symbols->units);
  arena_free(&symbols->pool);
}

static const unit *unit_of(debug_symbols *symbols, const ptx_module *module) {
  static const unit failed = {.problem = "out of host memory"};
  unit *found = NULL;
  HASH_FIND(hh, symbols->units, &module->serial, sizeof module->serial, found);
  if (found) return found;
  found = arena_dup(&symbols->pool, &(unit){.serial = module->serial}, sizeof *found);
  if (!found) return &failed;
  found->inlined = arena_array(&symbols->pool, module->location_count, sizeof *found->inlined);
  if (debug_read_dwarf(module, &symbols->pool, &found->dwarf) != PTXVM_OK)
    found->problem = arena_strdup(&symbols->pool, ptxvm_last_error()->message);
  HASH_ADD(hh, symbols->units, serial, sizeof found->serial, found);
  return found;
}

const debug_dwarf *debug_dwarf_of(debug_symbols *symbols, const ptx_module *module,
                                  const char **problem) {
  const unit *found = unit_of(symbols, module);
  if (problem) *problem = found->problem;
  return &found->dwarf;
}

// ---- Places ----

static debug_place place_at(const ptx_module *module, uint32_t file, uint32_t line) {
  const char *name = line != 0 ? ptx_file_name(module, file) : NULL;
  return (debug_place){.file = name ? name : "",
                       .line = line,
                       .is_library = line == 0 || (name && ptx_file_is_toolkits(name))};
}

static const char *inlined_symbol(const unit *owner, const ptx_module *module, uint32_t location) {
  if (owner->inlined && !owner->inlined[location])
    owner->inlined[location] = debug_string_at(module, module->locations[location].function);
  return owner->inlined && owner->inlined[location] ? owner->inlined[location] : "??";
}

// Optimised code tells of inlining in its .loc directives, and debug code in its DWARF. The places
// come innermost first, and the outermost replaces the last where there are too many.
static uint32_t find_places(const unit *owner, const debug_code *code, debug_place *places) {
  const ptx_module *module = code->module;
  const debug_scope *const *scopes =
      owner->dwarf.scopes ? owner->dwarf.scopes[code->function->index] : NULL;
  const debug_scope *scope =
      scopes ? scopes[code->instruction - code->function->instructions] : NULL;
  uint32_t index = code->instruction->location;
  uint32_t last = 0;
  places[0] = place_at(module, module->locations[index].file, module->locations[index].line);
  places[0].scope = scope;
  for (; !scope && module->locations[index].inlined_at != 0;) {
    places[last].symbol = inlined_symbol(owner, module, index);
    index = module->locations[index].inlined_at;
    last += last + 1 < DEBUG_MOST_PLACES;
    places[last] = place_at(module, module->locations[index].file, module->locations[index].line);
  }
  for (; scope; scope = scope->parent) {
    if (!scope->inlined) continue;
    places[last].symbol = scope->inlined;
    last += last + 1 < DEBUG_MOST_PLACES;
    places[last] = place_at(module, scope->call_file, scope->call_line);
    places[last].scope = scope->parent;
  }
  places[last].symbol = code->function->name;
  return last + 1;
}

uint32_t debug_places_of(debug_symbols *symbols, const debug_code *code,
                         debug_place places[DEBUG_MOST_PLACES]) {
  if (!debug_has_lines(code->module)) {
    places[0] = (debug_place){code->function->name, code->module->name, code->instruction->line,
                              false, NULL};
    return 1;
  }
  debug_place inward[DEBUG_MOST_PLACES];
  uint32_t count = find_places(unit_of(symbols, code->module), code, inward);
  for (uint32_t i = 0; i < count; i++) places[i] = inward[count - 1 - i];
  return count;
}

debug_place debug_users_place(debug_symbols *symbols, const debug_code *code) {
  debug_place places[DEBUG_MOST_PLACES];
  uint32_t level = debug_places_of(symbols, code, places) - 1;
  while (level > 0 && places[level].is_library) level--;
  return places[level];
}

// The compiler gives those the function's own line, with no column.
uint32_t debug_prologue_end(const ptx_module *module, const ptx_function *function) {
  if (!module->target.debug || function->instruction_count == 0) return 0;
  uint32_t opening = function->instructions[0].location;
  uint32_t end = 0;
  while (end < function->instruction_count && function->instructions[end].location == opening)
    end++;
  return end < function->instruction_count && module->locations[opening].column == 0 ? end : 0;
}

// ---- Names ----

// Cuts "void ns::f<int>(int) const" down to "ns::f<int>".
static const char *cut_signature(arena *pool, const char *text) {
  const char *start = text;
  const char *end = strchr(text, '\0');
  const char *opening = NULL;
  int depth = 0;
  for (const char *c = text; *c; c++) {
    if (depth == 0 && *c == '(') opening = c;
    if (depth == 0 && *c == ' ' && !opening) start = c + 1;
    depth += (strchr("(<{", *c) != NULL) - (strchr(")>}", *c) != NULL);
    if (depth == 0 && *c == ':') opening = NULL;
  }
  if (opening && opening > start) end = opening;
  return arena_strndup(pool, start, (size_t)(end - start));
}

const char *debug_plain_name(debug_symbols *symbols, const char *symbol) {
  name_entry *entry = NULL;
  HASH_FIND_STR(symbols->names, symbol, entry);
  if (entry) return entry->plain;
  char *whole = image_demangle(symbol);
  bool is_mangled = whole && strcmp(whole, symbol) != 0;
  const char *key = arena_strdup(&symbols->pool, symbol);
  const char *plain = is_mangled ? cut_signature(&symbols->pool, whole) : key;
  mem_free(whole);
  entry = arena_dup(&symbols->pool, &(name_entry){.plain = plain}, sizeof *entry);
  if (!key || !plain || !entry) return symbol;
  HASH_ADD_KEYPTR(hh, symbols->names, key, strlen(key), entry);
  return plain;
}

const char *debug_short_name(debug_symbols *symbols, const char *symbol) {
  const char *plain = debug_plain_name(symbols, symbol);
  const char *colon = strrchr(plain, ':');
  return colon ? colon + 1 : plain;
}

// ---- Source files ----

// Drops a byte order mark, and makes every kind of line end a newline.
static char *read_source(const char *path) {
  struct stat info;
  char *raw = NULL;
  size_t size = 0;
  if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) ||
      file_read(path, MOST_SOURCE_BYTES, &raw, &size) != PTXVM_OK)
    return NULL;
  text_mend_line_ends(raw);
  strbuf text = {0};
  for (const char *line = raw + text_bom_length(raw, size); *line;) {
    strbuf_append(&text, line, strcspn(line, "\r\n"));
    strbuf_putc(&text, '\n');
    line = strchrnul(line, '\n');
    line += *line != '\0';
  }
  mem_free(raw);
  return strbuf_take(&text);
}

const char *debug_source_text(debug_symbols *symbols, const char *path) {
  source *found = NULL;
  HASH_FIND_STR(symbols->sources, path, found);
  if (found) return found->text;
  found = arena_alloc(&symbols->pool, sizeof *found);
  const char *key = arena_strdup(&symbols->pool, path);
  if (!found || !key) return NULL;
  HASH_ADD_KEYPTR(hh, symbols->sources, key, strlen(key), found);
  if (HASH_ADDED(found)) found->text = read_source(path);
  return found->text;
}

const char *debug_source_line(debug_symbols *symbols, const char *path, uint32_t line) {
  const char *at = line > 0 ? debug_source_text(symbols, path) : NULL;
  for (; at && *at && line > 1; line--) at = strchr(at, '\n') + 1;
  return at && *at ? at : NULL;
}

void debug_append_place(strbuf *out, const debug_place *place) {
  text_append_printable(out, basename(place->file));
  strbuf_printf(out, ":%u", place->line);
}

void debug_append_statement(strbuf *out, debug_symbols *symbols, const debug_code *code,
                            const debug_place *place) {
  char text[MOST_STATEMENT_BYTES];
  const char *line =
      debug_has_lines(code->module) ? debug_source_line(symbols, place->file, place->line) : NULL;
  if (line) {
    line += strspn(line, " \t");
    *(char *)mempcpy(text, line, min_u64(strcspn(line, "\n"), sizeof text - 1)) = '\0';
  } else {
    ptx_format_instruction(code->function, code->instruction, text, sizeof text);
  }
  text_append_printable_lines(out, text);
}

void debug_append_index(strbuf *out, const uint32_t index[3]) {
  strbuf_printf(out, "(%u,%u,%u)", index[0], index[1], index[2]);
}
