// Turns DWARF's types into the debugger's.
#ifndef VM_OBSERVE_DEBUG_SYMBOLS_DWARF_TYPES_H
#define VM_OBSERVE_DEBUG_SYMBOLS_DWARF_TYPES_H

#include "vm/observe/debug/symbols/dwarf.h"
#include "vm/observe/debug/symbols/libdw.h"

// Entries nested deeper than this are ignored, which bounds the stack.
enum { DWARF_DEEPEST = 200 };

// When memory runs out a reader carries on harmlessly, and sets `failed`.
typedef struct dwarf_reader {
  const ptx_module *module;
  arena *pool;
  debug_dwarf *result;
  struct dwarf_known_type *known;
  unsigned depth;
  bool failed;
} dwarf_reader;

void *dwarf_keep(dwarf_reader *reader, const void *data, size_t size);

// A copy of the entry's name, demangled; or NULL.
const char *dwarf_name_of(dwarf_reader *reader, Dwarf_Die *die);

// The type of the entry's DW_AT_type. What cannot be read is void.
const debug_type *dwarf_type_of(dwarf_reader *reader, Dwarf_Die *die);

// The entry's DW_AT_const_value; false if it has none.
bool dwarf_constant_of(Dwarf_Die *die, uint64_t *bits);

void dwarf_forget_types(dwarf_reader *reader);

#endif
