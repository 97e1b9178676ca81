// From instructions to the source: files, lines, inlined calls and scopes. It reads what it needs
// when it is first asked, and keeps that. Not thread-safe.
#ifndef VM_OBSERVE_DEBUG_SYMBOLS_SYMBOLS_H
#define VM_OBSERVE_DEBUG_SYMBOLS_SYMBOLS_H

#include "vm/observe/debug/symbols/dwarf.h"

// Starts zeroed.
typedef struct debug_symbols {
  arena pool;
  struct debug_unit *units;
  struct debug_name *names;
  struct debug_source *sources;
} debug_symbols;

void debug_symbols_free(debug_symbols *symbols);

typedef struct debug_code {
  const ptx_module *module;
  const ptx_function *function;
  const ptx_instruction *instruction;
} debug_code;

// Never NULL. `problem`, which may be NULL, gets why the DWARF could not be read, or else NULL.
const debug_dwarf *debug_dwarf_of(debug_symbols *symbols, const ptx_module *module,
                                  const char **problem);

// One level of the calls that were inlined around an instruction. In a module with no line
// information, the file and line are the PTX's.
typedef struct debug_place {
  const char *symbol; // The function's, which may be mangled.
  const char *file;   // "" if it is not known.
  uint32_t line;      // Or 0.
  bool is_library;    // It has no line, or one in the toolkit's headers.
  const debug_scope *scope;
} debug_place;

enum { DEBUG_MOST_PLACES = 32 };

// Outermost first. Returns how many there are: at least one.
uint32_t debug_places_of(debug_symbols *symbols, const debug_code *code,
                         debug_place places[DEBUG_MOST_PLACES]);

// The innermost that is not a library's, or else the outermost.
debug_place debug_users_place(debug_symbols *symbols, const debug_code *code);

static inline bool debug_has_lines(const ptx_module *module) { return module->location_count > 1; }

static inline bool debug_same_line(const debug_place *a, const debug_place *b) {
  return a->line == b->line && a->file == b->file;
}

// The index of the first instruction after those that set up the frame for a debugger.
uint32_t debug_prologue_end(const ptx_module *module, const ptx_function *function);

// "scale<float, 4>": demangled, without its result and parameters.
const char *debug_plain_name(debug_symbols *symbols, const char *symbol);

// The last part of that, for a variable: "tile".
const char *debug_short_name(debug_symbols *symbols, const char *symbol);

// A file's text, with a newline after each line; NULL if it cannot be read.
const char *debug_source_text(debug_symbols *symbols, const char *path);

// The start of a line, counted from 1, within that text; or NULL.
const char *debug_source_line(debug_symbols *symbols, const char *path, uint32_t line);

// "k.cu:12", with no folder.
void debug_append_place(strbuf *out, const debug_place *place);

// The place's line of source without its indent, or else the instruction. Safe for a terminal.
void debug_append_statement(strbuf *out, debug_symbols *symbols, const debug_code *code,
                            const debug_place *place);

// "(5,0,0)".
void debug_append_index(strbuf *out, const uint32_t index[3]);

#endif
