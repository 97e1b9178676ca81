// A module's memory: its arena, the lists that the parser grows, and the index of its names.
#include <stdlib.h>

#include "ptx/parser.h"

typedef struct {
  UT_hash_handle hh;
  const ptx_function *function;
  const ptx_variable *variable;
} indexed_name;

typedef struct {
  ptx_module module;
  arena pool;
  indexed_name *index;
} stored_module;

static void *checked(ptx_parser *parser, void *block) {
  if (!block) (void)ptx_no_memory(parser);
  return block;
}

void *ptx_keep(ptx_parser *parser, size_t count, size_t size) {
  return checked(parser, arena_array(parser->kept, count ? count : 1, size));
}

void *ptx_keep_copy(ptx_parser *parser, const void *items, size_t count, size_t size) {
  void *copy = ptx_keep(parser, count, size);
  if (copy && count) memcpy(copy, items, count * size);
  return copy;
}

char *ptx_keep_text(ptx_parser *parser, ptx_span text) {
  return checked(parser, arena_strndup(parser->kept, text.start, text.length));
}

void *ptx_borrow(ptx_parser *parser, size_t size) {
  return checked(parser, arena_alloc(&parser->scratch, size));
}

bool ptx_grow(ptx_parser *parser, void *items_address, size_t *capacity, size_t needed,
              size_t size) {
  return mem_reserve(items_address, capacity, needed, size) == PTXVM_OK || ptx_no_memory(parser);
}

ptx_module *ptx_module_create(arena **pool) {
  stored_module *stored = mem_calloc(1, sizeof *stored);
  if (!stored) return NULL;
  static _Atomic uint64_t made;
  stored->module.serial = ++made;
  *pool = &stored->pool;
  return &stored->module;
}

void ptx_module_free(ptx_module *module) {
  stored_module *stored = (stored_module *)module;
  if (!stored) return;
  HASH_CLEAR(hh, stored->index);
  arena_free(&stored->pool);
  mem_free(stored);
}

static bool add_to_index(ptx_parser *parser, const char *name, indexed_name meaning) {
  stored_module *stored = (stored_module *)parser->module;
  indexed_name *entry = ptx_keep_copy(parser, &meaning, 1, sizeof meaning);
  if (!entry) return false;
  HASH_ADD_KEYPTR(hh, stored->index, name, strlen(name), entry);
  return HASH_ADDED(entry) || ptx_no_memory(parser);
}

static const indexed_name *find_in_index(const ptx_module *module, const char *name) {
  indexed_name *entry = NULL;
  HASH_FIND_STR(((const stored_module *)module)->index, name, entry);
  return entry;
}

const ptx_function *ptx_find_function(const ptx_module *module, const char *name) {
  const indexed_name *entry = find_in_index(module, name);
  return entry ? entry->function : NULL;
}

const ptx_variable *ptx_find_variable(const ptx_module *module, const char *name) {
  const indexed_name *entry = find_in_index(module, name);
  return entry ? entry->variable : NULL;
}

static int compare_files(const void *left, const void *right) {
  const ptx_file *a = left;
  const ptx_file *b = right;
  return (a->number > b->number) - (a->number < b->number);
}

const char *ptx_file_name(const ptx_module *module, uint32_t number) {
  ptx_file key = {.number = number};
  const ptx_file *file =
      bsearch(&key, module->files, module->file_count, sizeof key, compare_files);
  return file ? file->name : NULL;
}

static bool finish_variables(ptx_parser *parser) {
  ptx_module *module = parser->module;
  const ptx_variable **variables =
      (const ptx_variable **)ptx_keep(parser, parser->variables.count, sizeof(void *));
  if (!variables) return false;
  module->variables = variables;
  for (size_t i = 0; i < parser->variables.count; i++) {
    ptx_variable *variable = parser->variables.items[i];
    if (!variable) continue;
    variable->index = module->variable_count++;
    variables[variable->index] = variable;
    if (!variable->owner &&
        !add_to_index(parser, variable->name, (indexed_name){.variable = variable}))
      return false;
  }
  return true;
}

static bool finish_functions(ptx_parser *parser) {
  ptx_module *module = parser->module;
  module->function_count = (uint32_t)parser->functions.count;
  module->functions = (const ptx_function *const *)ptx_keep_copy(
      parser, (const void *)parser->functions.items, module->function_count, sizeof(void *));
  for (size_t i = 0; i < module->function_count; i++) {
    const ptx_function *function = parser->functions.items[i];
    if (!add_to_index(parser, function->name, (indexed_name){.function = function})) return false;
  }
  return module->functions != NULL;
}

static bool finish_debug_tables(ptx_parser *parser) {
  ptx_module *module = parser->module;
  module->file_count = (uint32_t)parser->files.count;
  module->location_count = (uint32_t)parser->locations.count;
  ptx_file *files = ptx_keep_copy(parser, parser->files.items, module->file_count, sizeof *files);
  if (!files) return false;
  qsort(files, module->file_count, sizeof *files, compare_files);
  for (uint32_t i = 1; i < module->file_count; i++)
    if (files[i].number == files[i - 1].number && strcmp(files[i].name, files[i - 1].name) != 0)
      return ptx_fail(parser, NULL, "two .file directives give different names to file %u",
                      files[i].number);
  module->files = files;
  module->locations =
      ptx_keep_copy(parser, parser->locations.items, module->location_count, sizeof(ptx_location));
  module->section_count = (uint32_t)parser->sections.count;
  module->sections =
      ptx_keep_copy(parser, parser->sections.items, module->section_count, sizeof(ptx_section));
  return module->locations && module->sections;
}

bool ptx_module_finish(ptx_parser *parser) {
  return finish_variables(parser) && finish_functions(parser) && finish_debug_tables(parser);
}
