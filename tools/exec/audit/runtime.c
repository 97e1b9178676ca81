// nvcc links CUDA's runtime into a program by default. The file's symbol table says where its
// functions lie, and each gets a jump to the stand-in in place of its first bytes.
#include <string.h>

#include "tools/exec/audit/redirect.h"

static const char *const KNOWN_NAMES[] = {
#define CALL(name, ...) #name,
#define STREAM_CALL CALL
#define SYNC_CALL CALL
#define FORWARD CALL
#define STREAM_FORWARD CALL
#define SPECIAL(name) #name,
#define LACKING SPECIAL
#include "runtime/cudart/calls.def"
};

// The runtime is one object file, so its code is in one piece. A program's own function may have a
// name like its functions', or even that of another release's function, and lies outside.
typedef struct runtime {
  const object_symbols *table;
  uint64_t first, last; // Addresses in the file.
  size_t count;         // At least that of its functions.
  const char *stand_in;
  bool is_too_old;
} runtime;

// NULL unless it is a function with a name like the runtime's.
static const char *name_of(const runtime *found, const Elf64_Sym *symbol) {
  if (!object_defines_function(symbol)) return NULL;
  const char *name = object_name_of(found->table, symbol);
  const char *stem = strncmp(name, "__", 2) == 0 ? name + 2 : name;
  const bool is_alike = strncmp(stem, "cuda", 4) == 0 && stem[4] >= 'A' && stem[4] <= 'Z';
  return is_alike && !strchr(name, '.') ? name : NULL;
}

// With or without a suffix, such as _ptsz.
static bool is_known(const char *name) {
  const size_t length = 2 + strcspn(name + 2, "_");
  for (size_t i = 0; i < sizeof KNOWN_NAMES / sizeof *KNOWN_NAMES; i++)
    if (strncmp(KNOWN_NAMES[i], name, length) == 0 && !KNOWN_NAMES[i][length]) return true;
  return false;
}

static const Elf64_Sym *find_anchor(const runtime *found) {
  const object_symbols *table = found->table;
  for (const Elf64_Sym *symbol = table->items; symbol < table->items + table->count; symbol++) {
    const char *name = name_of(found, symbol);
    if (name && strcmp(name, "__cudaRegisterFatBinary") == 0) return symbol;
  }
  return NULL;
}

typedef struct span {
  uint64_t start, end;
} span;

// Even the runtime's private functions have "cuda" in their names, so it ends at the nearest
// others.
static span span_around(const object_symbols *table, uint64_t anchor) {
  span clear = {0, UINT64_MAX};
  for (const Elf64_Sym *symbol = table->items; symbol < table->items + table->count; symbol++) {
    const uint64_t at = symbol->st_value;
    if (at < clear.start || at >= clear.end || !object_defines_function(symbol) ||
        strstr(object_name_of(table, symbol), "cuda"))
      continue;
    if (at < anchor) clear.start = at + 1;
    if (at > anchor) clear.end = at;
  }
  return clear;
}

static runtime find_runtime(const object_symbols *table) {
  runtime found = {.table = table, .first = UINT64_MAX};
  const Elf64_Sym *anchor = find_anchor(&found);
  if (!anchor) return found;
  const span clear = span_around(table, anchor->st_value);
  bool is_12 = false;
  for (const Elf64_Sym *symbol = table->items; symbol < table->items + table->count; symbol++) {
    const char *name = name_of(&found, symbol);
    if (!name || symbol->st_value < clear.start || symbol->st_value >= clear.end) continue;
    found.count++;
    is_12 |= strcmp(name, "cudaGetDeviceProperties_v2") == 0;
    found.is_too_old |= strcmp(name, "cudaBindTexture") == 0;
    if ((symbol->st_value >= found.first && symbol->st_value <= found.last) || !is_known(name))
      continue;
    if (symbol->st_value < found.first) found.first = symbol->st_value;
    if (symbol->st_value > found.last) found.last = symbol->st_value;
  }
  found.stand_in = is_12 ? "cudart/libcudart.so.12" : "cudart/libcudart.so.13";
  return found;
}

static bool is_member(const runtime *found, const Elf64_Sym *symbol) {
  return symbol->st_value >= found->first && symbol->st_value <= found->last &&
         name_of(found, symbol);
}

// A few functions are shorter than a jump, and padding follows them.
static bool has_room(const runtime *found, const Elf64_Sym *function) {
  const object_symbols *table = found->table;
  for (size_t i = 0; function->st_size < REDIRECT_BYTES && i < table->count; i++)
    if (object_defines_function(&table->items[i]) &&
        table->items[i].st_value - function->st_value - 1 < REDIRECT_BYTES - 1)
      return false;
  return true;
}

// What it leaves alone is refused by the machine at its first call.
void redirect_runtime(const object *opened) {
  // The runtime imports both and little else does, which spares reading large tables.
  if (!object_imports(opened, "dlvsym") || !object_imports(opened, "mkfifo")) return;
  runtime found = find_runtime(&opened->all);
  if (!found.stand_in) found = find_runtime(&opened->dynamic); // NVIDIA's library, renamed.
  if (!found.stand_in || found.is_too_old) return;
  const uintptr_t start = opened->base + found.first;
  const size_t size = found.last - found.first + REDIRECT_BYTES;
  exec_site *site = redirect_new_sites(found.count);
  if (!site || !object_protect(opened, start, size, true)) return;
  for (size_t i = 0; i < found.table->count; i++) {
    const Elf64_Sym *symbol = &found.table->items[i];
    if (!is_member(&found, symbol) || !has_room(&found, symbol)) continue;
    site->stand_in = found.stand_in;
    redirect_write((void *)(opened->base + symbol->st_value), site++, name_of(&found, symbol));
  }
  object_protect(opened, start, size, false);
}
