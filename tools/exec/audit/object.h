// An executable or a library that the dynamic linker has mapped and not yet started.
#ifndef TOOLS_EXEC_AUDIT_OBJECT_H
#define TOOLS_EXEC_AUDIT_OBJECT_H

#include <link.h>
#include <stdbool.h>

typedef struct object_symbols {
  const Elf64_Sym *items;
  size_t count;
  const char *names; // They end with a NUL.
  size_t names_size;
  uintptr_t address; // Of the items, in the process.
} object_symbols;

typedef struct object {
  const char *path;
  uintptr_t base;
  const unsigned char *file;
  size_t size;
  object_symbols dynamic;
  object_symbols all; // Empty in a stripped file.
} object;

// False if the file cannot be read.
bool object_open(const struct link_map *map, object *opened);
void object_close(const object *opened);

static inline const char *object_name_of(const object_symbols *table, const Elf64_Sym *symbol) {
  return symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
}

static inline bool object_defines_function(const Elf64_Sym *symbol) {
  return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
}

bool object_imports(const object *opened, const char *name);

// Makes a part of one loaded segment writable, or gives it its own protection again.
bool object_protect(const object *opened, uintptr_t start, size_t size, bool is_writable);

#endif
