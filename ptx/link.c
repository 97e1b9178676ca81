// PTX needs each name declared before its use, so the linked text is not the inputs end to end. It
// has the prototypes first, then each variable after those that its initialiser names, then the
// bodies.
#include "ptx/link.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/strbuf.h"
#include "base/text.h"
#include "ptx/outline.h"

typedef struct statement {
  ptx_item item;
  struct unit *unit;
  bool chosen; // it is the definition, or the only declaration, of some symbol
  bool written;
  uint64_t common_bytes; // of a .common variable, of which the largest wins
  struct statement *prev, *next;
} statement;

typedef struct {
  ptx_span name;
  statement *statement; // the definition, or while there is none a declaration
  const char *suffix;   // sets an internal name apart from another unit's; or NULL
  bool has_prototype;   // has been declared in the output
  UT_hash_handle hh;
} symbol;

typedef struct unit {
  const ptx_link_input *input;
  symbol *internals;
  uint32_t first_file; // added to its .file numbers
} unit;

typedef struct {
  arena pool;
  unit *units;
  size_t unit_count;
  statement *statements;
  symbol *externals;
  symbol *taken; // the internal names that keep their spelling
  uint32_t version, address_size, file_count;
  ptx_target target;
  strbuf out;
  ptx_error *error;
} linker;

PRINTF_LIKE(3, 4)
static bool fail(linker *l, ptx_error_kind kind, const char *format, ...) {
  *l->error = (ptx_error){.kind = kind};
  char reason[sizeof l->error->reason];
  va_list args;
  va_start(args, format);
  vsnprintf(reason, sizeof reason, format, args);
  va_end(args);
  strbuf safe = {0};
  text_append_printable(&safe, reason);
  const char *text = safe.failed ? "out of memory" : strbuf_text(&safe);
  snprintf(l->error->reason, sizeof l->error->reason, "%s", text);
  snprintf(l->error->message, sizeof l->error->message, "error: %s", text);
  strbuf_free(&safe);
  return false;
}

static bool out_of_memory(linker *l) { return fail(l, PTX_ERROR_MEMORY, "out of memory"); }

// ---- Symbols ----

static symbol *find(symbol *table, ptx_span name) {
  symbol *found = NULL;
  HASH_FIND(hh, table, name.start, name.length, found);
  return found;
}

static bool add(linker *l, symbol **table, ptx_span name, statement *by) {
  symbol *added = arena_alloc(&l->pool, sizeof *added);
  if (!added) return out_of_memory(l);
  *added = (symbol){.name = name, .statement = by};
  HASH_ADD_KEYPTR(hh, *table, name.start, name.length, added);
  return HASH_ADDED(added) || out_of_memory(l);
}

static symbol *resolve(const linker *l, const unit *from, ptx_span name) {
  if (!ptx_span_is_name(name)) return NULL;
  symbol *internal = find(from->internals, name);
  return internal ? internal : find(l->externals, name);
}

typedef enum { DECLARED, DEFINED_WEAKLY, DEFINED } strength;

static strength strength_of(const ptx_item *item) {
  bool defines =
      item->kind == PTX_ITEM_VARIABLE ? item->linkage != PTX_LINKAGE_EXTERN : item->has_body;
  if (!defines) return DECLARED;
  bool is_weak = item->linkage == PTX_LINKAGE_WEAK || item->linkage == PTX_LINKAGE_COMMON;
  return is_weak ? DEFINED_WEAKLY : DEFINED;
}

// Each unit may declare dynamic shared memory in its own way.
static bool is_internal(const ptx_item *item) {
  return item->linkage == PTX_LINKAGE_INTERNAL ||
         (item->linkage == PTX_LINKAGE_EXTERN && item->is_shared && ptx_span_has(item->head, "[]"));
}

static bool declare(linker *l, statement *by, ptx_span name) {
  symbol **table = is_internal(&by->item) ? &by->unit->internals : &l->externals;
  symbol *known = find(*table, name);
  if (!known) return add(l, table, name, by);
  strength before = strength_of(&known->statement->item);
  if (before == DEFINED && strength_of(&by->item) == DEFINED)
    return fail(l, PTX_ERROR_INVALID, "'%.*s' is defined in both %s and %s", (int)name.length,
                name.start, known->statement->unit->input->name, by->unit->input->name);
  bool is_larger =
      known->statement->common_bytes && by->common_bytes > known->statement->common_bytes;
  if (strength_of(&by->item) > before || is_larger) known->statement = by;
  return true;
}

// .loc refers to the names of inlined functions by their labels in this section.
static bool is_string_section(const ptx_item *item) {
  return item->kind == PTX_ITEM_SECTION && ptx_span_has(item->head, ".debug_str");
}

static bool declare_labels(linker *l, statement *section) {
  ptx_span rest = section->item.text;
  ptx_span previous = rest;
  for (ptx_span token; ptx_span_next(&rest, &token); previous = token)
    if (*token.start == ':' && !add(l, &section->unit->internals, previous, section)) return false;
  return true;
}

static bool declare_names(linker *l, statement *s) {
  if (is_string_section(&s->item)) return declare_labels(l, s);
  ptx_item_kind kind = s->item.kind;
  if (kind != PTX_ITEM_FUNCTION && kind != PTX_ITEM_KERNEL && kind != PTX_ITEM_VARIABLE)
    return true;
  ptx_span head = s->item.head;
  for (ptx_span name; ptx_outline_next_name(&head, &name);)
    if (!declare(l, s, name)) return false;
  return true;
}

static bool settle_internal_names(linker *l, const unit *u) {
  char suffix[32];
  snprintf(suffix, sizeof suffix, "$link%td", u - l->units);
  for (symbol *s = u->internals; s; s = s->hh.next) {
    s->statement->chosen = true;
    if (!find(l->externals, s->name) && !find(l->taken, s->name)) {
      if (!add(l, &l->taken, s->name, s->statement)) return false;
      continue;
    }
    s->suffix = arena_strdup(&l->pool, suffix);
    if (!s->suffix) return out_of_memory(l);
  }
  return true;
}

// ---- Reading ----

static bool merge_header(linker *l, unit *u, const ptx_module *module) {
  if (l->address_size && l->address_size != module->address_size)
    return fail(l, PTX_ERROR_INVALID, "%s has %u-bit addresses, but %s has %u-bit ones",
                u->input->name, module->address_size, l->units[0].input->name, l->address_size);
  l->address_size = module->address_size;
  if (module->version > l->version) l->version = module->version;
  if (module->target.sm > l->target.sm || (module->target.sm == l->target.sm && !l->target.suffix))
    l->target = module->target;
  u->first_file = l->file_count;
  if (module->file_count > 0) l->file_count += module->files[module->file_count - 1].number + 1;
  return true;
}

static bool read_statements(linker *l, unit *u, const ptx_module *module) {
  ptx_span rest = {u->input->text, strnlen(u->input->text, u->input->size)};
  for (ptx_item item; ptx_outline_next(&rest, &item);) {
    statement *s = arena_alloc(&l->pool, sizeof *s);
    if (!s) return out_of_memory(l);
    *s = (statement){.item = item, .unit = u};
    DL_APPEND(l->statements, s);
    ptx_span name;
    if (item.linkage == PTX_LINKAGE_COMMON && ptx_outline_next_name(&item.head, &name)) {
      const char *copy = arena_strndup(&l->pool, name.start, name.length);
      if (!copy) return out_of_memory(l);
      const ptx_variable *variable = ptx_find_variable(module, copy);
      s->common_bytes = variable ? variable->size : 0;
    }
    if (!declare_names(l, s)) return false;
  }
  return true;
}

static bool read_unit(linker *l, unit *u) {
  ptx_module *module = ptx_parse(u->input->text, u->input->size, u->input->name, l->error);
  bool read = module && merge_header(l, u, module) && read_statements(l, u, module);
  ptx_module_free(module);
  return read;
}

// ---- Writing ----

static bool is_supplied_by_driver(ptx_span name) {
  static const char *const NAMES[] = {"vprintf", "malloc", "free", "__assertfail"};
  static const char *const PREFIXES[] = {"cuda", "__cuda", "__nv_"};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++)
    if (ptx_span_is(name, NAMES[i])) return true;
  for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
    if (strncmp(name.start, PREFIXES[i], strlen(PREFIXES[i])) == 0) return true;
  return false;
}

static bool check_references(linker *l, const statement *s) {
  ptx_span rest = s->item.text;
  for (ptx_span token; ptx_span_next(&rest, &token);) {
    const symbol *target = resolve(l, s->unit, token);
    if (target && target->statement != s && target->statement->item.linkage == PTX_LINKAGE_EXTERN &&
        !is_internal(&target->statement->item) && !is_supplied_by_driver(token))
      return fail(l, PTX_ERROR_INVALID, "undefined reference to '%.*s' in %s", (int)token.length,
                  token.start, s->unit->input->name);
  }
  return true;
}

static bool precedes_file_number(ptx_span token) {
  return ptx_span_is(token, ".file") || ptx_span_is(token, ".loc") ||
         ptx_span_is(token, "inlined_at");
}

// Copies text as it is, but for the renamed symbols and the renumbered files.
static void write_text(linker *l, const unit *from, ptx_span text) {
  const char *copied = text.start;
  bool is_file_number = false;
  for (ptx_span token, rest = text; ptx_span_next(&rest, &token);) {
    const symbol *internal = ptx_span_is_name(token) ? find(from->internals, token) : NULL;
    if (is_file_number) {
      strbuf_append(&l->out, copied, (size_t)(token.start - copied));
      strbuf_printf(&l->out, "%lu", strtoul(token.start, NULL, 0) + from->first_file);
      copied = rest.start;
    } else if (internal && internal->suffix) {
      strbuf_append(&l->out, copied, (size_t)(rest.start - copied));
      strbuf_puts(&l->out, internal->suffix);
      copied = rest.start;
    }
    is_file_number = precedes_file_number(token) && rest.length > 0;
  }
  strbuf_append(&l->out, copied, (size_t)(ptx_span_end(text) - copied));
}

static void write_prototype(linker *l, symbol *function) {
  if (function->has_prototype) return;
  function->has_prototype = true;
  const statement *s = function->statement;
  ptx_span head = s->item.head;
  // A kernel's performance directives belong to its definition alone.
  const char *closer = memrchr(head.start, ')', head.length);
  if (s->item.kind == PTX_ITEM_KERNEL && closer) head = ptx_span_between(head.start, closer + 1);
  write_text(l, s->unit, head);
  strbuf_puts(&l->out, ";\n\n");
}

static void write_function_prototypes(linker *l, symbol *table) {
  for (symbol *s = table; s; s = s->hh.next)
    if (s->statement->item.kind == PTX_ITEM_FUNCTION) write_prototype(l, s);
}

// Writes the variables and kernels that a statement names, and then the statement.
static bool write_statement(linker *l, statement *s, unsigned depth) {
  if (s->written) return true;
  if (depth > PTX_MAX_NESTING)
    return fail(l, PTX_ERROR_LIMIT, "initialisers refer forwards more than %d deep",
                PTX_MAX_NESTING);
  s->written = true;
  if (!check_references(l, s)) return false;
  ptx_span rest = s->item.text;
  for (ptx_span token; ptx_span_next(&rest, &token);) {
    symbol *used = resolve(l, s->unit, token);
    if (!used || used->statement->written) continue;
    ptx_item_kind kind = used->statement->item.kind;
    if (kind == PTX_ITEM_KERNEL) write_prototype(l, used);
    if (kind == PTX_ITEM_VARIABLE && !write_statement(l, used->statement, depth + 1)) return false;
  }
  write_text(l, s->unit, s->item.text);
  strbuf_puts(&l->out, "\n\n");
  return true;
}

static bool belongs_in_output(const statement *s) {
  switch (s->item.kind) {
  case PTX_ITEM_FILE:
  case PTX_ITEM_OTHER: return true;
  case PTX_ITEM_HEADER: return false;
  default: return s->chosen && (strength_of(&s->item) != DECLARED || s->item.is_shared);
  }
}

static bool write_module(linker *l) {
  strbuf_printf(&l->out, ".version %u.%u\n.target sm_%u%.1s\n.address_size %u\n\n", l->version / 10,
                l->version % 10, l->target.sm, &l->target.suffix, l->address_size);
  write_function_prototypes(l, l->externals);
  for (size_t i = 0; i < l->unit_count; i++) write_function_prototypes(l, l->units[i].internals);
  for (statement *s = l->statements; s; s = s->next)
    if (belongs_in_output(s) && !write_statement(l, s, 0)) return false;
  return !l->out.failed || out_of_memory(l);
}

static bool link_units(linker *l, const ptx_link_input *inputs) {
  for (size_t i = 0; i < l->unit_count; i++) {
    l->units[i].input = &inputs[i];
    if (!read_unit(l, &l->units[i])) return false;
  }
  for (symbol *s = l->externals; s; s = s->hh.next) s->statement->chosen = true;
  for (size_t i = 0; i < l->unit_count; i++)
    if (!settle_internal_names(l, &l->units[i])) return false;
  if (!write_module(l)) return false;
  // This finds a call that does not fit the definition in another input.
  ptx_module *linked = ptx_parse(l->out.data, l->out.length, "the linked module", l->error);
  bool is_valid = linked != NULL;
  ptx_module_free(linked);
  return is_valid;
}

char *ptx_link(const ptx_link_input *inputs, size_t count, ptx_error *error) {
  linker l = {.error = error};
  l.units = arena_array(&l.pool, count, sizeof *l.units);
  l.unit_count = l.units ? count : 0;
  bool linked = count == 0 ? fail(&l, PTX_ERROR_INVALID, "there is nothing to link")
                : l.units  ? link_units(&l, inputs)
                           : out_of_memory(&l);
  for (size_t i = 0; i < l.unit_count; i++) HASH_CLEAR(hh, l.units[i].internals);
  HASH_CLEAR(hh, l.externals);
  HASH_CLEAR(hh, l.taken);
  arena_free(&l.pool);
  if (!linked) strbuf_free(&l.out);
  return linked ? l.out.data : NULL;
}
