// From what the user writes after `break` or `list` to instructions.
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "loader/image/demangle.h"
#include "ptx/cfg.h"
#include "vm/observe/debug/session/session.h"

#define elsewhere(...) error_set(PTXVM_ERROR_NOT_FOUND, __VA_ARGS__)

// By the end of its path, or by being the same file.
static bool names_file(const char *text, const char *path) {
  while (strncmp(text, "./", 2) == 0) text += 2;
  size_t extra = strlen(path) - strlen(text);
  if (strlen(path) >= strlen(text) && strcmp(path + extra, text) == 0 &&
      (extra == 0 || path[extra - 1] == '/'))
    return true;
  char *ours = realpath(path, NULL);
  char *theirs = ours ? realpath(text, NULL) : NULL;
  bool is_same = theirs && strcmp(ours, theirs) == 0;
  free(ours);
  free(theirs);
  return is_same;
}

static const char *find_file(const session *s, const char *text) {
  const ptx_module *module = NULL;
  for (uint32_t i = 0; i < s->timeline.function_count; i++) {
    if (module == s->timeline.functions[i].module) continue;
    module = s->timeline.functions[i].module;
    for (uint32_t j = 0; j < module->file_count; j++)
      if (names_file(text, module->files[j].name)) return module->files[j].name;
  }
  return NULL;
}

// That of the frame in hand, or else of the kernel.
static const char *default_file(session *s) {
  frame f;
  if (s->now && frame_of_request(s, &(request){.number = -1, .frame = -1}, &f) == PTXVM_OK &&
      frame_place(&f)->line)
    return frame_place(&f)->file;
  const vm_stepped_function *kernel = &s->timeline.functions[0];
  for (uint32_t i = 0; i < kernel->function->instruction_count; i++) {
    debug_place places[DEBUG_MOST_PLACES];
    debug_code code = {kernel->module, kernel->function, &kernel->function->instructions[i]};
    debug_places_of(s->symbols, &code, places);
    if (places[0].line) return places[0].file;
  }
  return "";
}

static void lower_to(uint32_t *best, uint32_t least, uint32_t line) {
  if (line >= least && line < *best) *best = line;
}

// The whole module counts, so that a line of one kernel does not slide into the next.
static uint32_t first_line_from(const ptx_module *module, const location *where) {
  uint32_t best = UINT32_MAX;
  for (uint32_t i = 1; i < module->location_count && !where->is_ptx; i++) {
    const char *name = ptx_file_name(module, module->locations[i].file);
    if (name && strcmp(name, where->file) == 0)
      lower_to(&best, where->line, module->locations[i].line);
  }
  for (uint32_t i = 0; i < module->function_count && where->is_ptx; i++)
    for (uint32_t j = 0; j < module->functions[i]->instruction_count; j++)
      lower_to(&best, where->line, module->functions[i]->instructions[j].line);
  return best;
}

static ptxvm_status slide(const session *s, location *where) {
  uint32_t best = UINT32_MAX;
  const ptx_module *module = NULL;
  for (uint32_t i = 0; i < (where->is_ptx ? 1 : s->timeline.function_count); i++) {
    if (module == s->timeline.functions[i].module) continue;
    module = s->timeline.functions[i].module;
    lower_to(&best, 0, first_line_from(module, where));
  }
  if (best == UINT32_MAX)
    return elsewhere("there is no code at line %u of %s, or after it", where->line,
                     where->is_ptx ? "the PTX" : basename(where->file));
  where->line = best;
  return PTXVM_OK;
}

// location := [file ':'] line | ("ptx:" | '*') line | function
ptxvm_status location_parse(session *s, const char *text, bool slides, location *where) {
  const ptx_module *module = vm_kernel_module(s->timeline.kernel);
  const char *colon = strrchr(text, ':');
  bool is_starred = text[0] == '*' || strncmp(text, "ptx ", 4) == 0;
  const char *digits = colon ? colon + 1 : text + (is_starred ? strcspn(text, "* ") + 1 : 0);
  uint64_t line = 0;
  *where = (location){0};
  if (!text_to_u64(digits, &line)) {
    if (!*text || strchr("*-+0123456789", *text))
      return refuse("'%s' is not a place: write LINE, FILE:LINE, ptx:LINE or a function", text);
    where->function = text;
    return PTXVM_OK;
  }
  if (line == 0 || line >= UINT32_MAX) return refuse("there is no line %s", digits);
  where->line = (uint32_t)line;
  const char *file = colon ? arena_strndup(&s->scratch, text, (size_t)(colon - text)) : "";
  if (!file) return PTXVM_ERROR_OUT_OF_MEMORY;
  where->is_ptx = is_starred || (*file ? strcmp(file, "ptx") == 0 : !debug_has_lines(module));
  if (!where->is_ptx) where->file = *file ? find_file(s, file) : default_file(s);
  bool is_source = strlen(file) > 3 && strcmp(file + strlen(file) - 3, ".cu") == 0;
  if (!where->file && !is_source) where->is_ptx |= names_file(file, module->name);
  if (where->is_ptx) where->file = module->name;
  if (!where->file)
    return elsewhere("this kernel has no code from %s%s", file,
                     debug_has_lines(module) ? "" : ": it was compiled without -G or -lineinfo");
  return slides ? slide(s, where) : PTXVM_OK;
}

// ---- Instructions ----

static bool matches(const location *where, const debug_place *place, const char **last_symbol,
                    bool *last_match) {
  if (!where->function) return place->line == where->line && strcmp(place->file, where->file) == 0;
  if (*last_symbol != place->symbol)
    *last_match = image_match_name(where->function, place->symbol) != IMAGE_NAME_DIFFERS;
  *last_symbol = place->symbol;
  return *last_match;
}

// Which inlined call a place is in.
static const debug_scope *call_of(const debug_scope *scope) {
  while (scope && scope->parent && !scope->inlined) scope = scope->parent;
  return scope;
}

// Debug code has a line in one piece, but for the later parts of a `for`. Optimised code copies and
// scatters it, and so there each basic block that takes it up counts.
static ptxvm_status visit_function(session *s, const vm_stepped_function *in, const ptx_cfg *cfg,
                                   const location *where, location_visitor *visit, void *user) {
  const ptx_function *function = in->function;
  const char *symbols[DEBUG_MOST_PLACES] = {0};
  bool symbol_matches[DEBUG_MOST_PLACES] = {0};
  uint32_t start = where->is_ptx ? 0 : debug_prologue_end(in->module, function);
  const debug_scope *last_call = NULL;
  uint32_t last_block = UINT32_MAX;
  bool was_inside = false;
  bool opens_here = false;
  for (uint32_t i = 0; i < function->instruction_count; i++) {
    debug_code code = {in->module, function, &function->instructions[i]};
    debug_place places[DEBUG_MOST_PLACES];
    uint32_t count = debug_places_of(s->symbols, &code, places);
    uint32_t level = 0;
    while (level < count && !where->is_ptx &&
           !matches(where, &places[level], &symbols[level], &symbol_matches[level]))
      level++;
    bool is_inside = where->is_ptx ? code.instruction->line == where->line : level < count;
    if (i < start) {
      opens_here |= is_inside;
      continue;
    }
    if (where->is_ptx) level = count - 1;
    if (opens_here && i == start) is_inside = true, level = 0;
    const debug_scope *call = is_inside ? call_of(places[level].scope) : NULL;
    bool is_new = call ? call != last_call : !was_inside && cfg->block_of[i] != last_block;
    if (is_inside && is_new) {
      TRY(visit(user, in->first_serial + i, &code, &places[level]));
      last_call = call;
      last_block = cfg->block_of[i];
    }
    if (places[0].line) was_inside = is_inside;
  }
  return PTXVM_OK;
}

ptxvm_status location_visit(session *s, const location *where, location_visitor *visit,
                            void *user) {
  const timeline *t = &s->timeline;
  for (const vm_stepped_function *in = t->functions; in < t->functions + t->function_count; in++) {
    if (where->is_ptx && in->module != t->functions[0].module) continue;
    ptx_cfg *cfg = ptx_cfg_build(in->function);
    ptxvm_status status = cfg ? visit_function(s, in, cfg, where, visit, user) : error_no_memory();
    ptx_cfg_free(cfg);
    TRY(status);
  }
  return PTXVM_OK;
}
