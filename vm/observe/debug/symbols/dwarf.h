// What a module's DWARF says: the scopes of its code, their variables, and where those live.
#ifndef VM_OBSERVE_DEBUG_SYMBOLS_DWARF_H
#define VM_OBSERVE_DEBUG_SYMBOLS_DWARF_H

#include "ptx/module.h"
#include "vm/observe/debug/symbols/types.h"

typedef enum debug_home_kind {
  DEBUG_IN_REGISTER,
  DEBUG_AT_REGISTER, // At the address in a register, plus `number`.
  DEBUG_AT_VARIABLE, // In a PTX variable, at offset `number`.
  DEBUG_IS_CONSTANT, // `number` has its bits.
} debug_home_kind;

// Where a variable lives during the instructions from `first` to before `end`.
typedef struct debug_home {
  debug_home_kind kind;
  uint32_t first;
  uint32_t end;
  char register_name[sizeof(uint64_t) + 1];
  const ptx_variable *variable;
  uint64_t number;
  struct debug_home *next;
} debug_home;

typedef struct debug_variable {
  const char *name; // With its namespaces, at module scope.
  const debug_type *type;
  debug_home *homes;
  bool is_parameter;
  struct debug_variable *next;
} debug_variable;

// A function, an inlined call or a block.
typedef struct debug_scope {
  const struct debug_scope *parent; // NULL for a function.
  const char *inlined;              // The name of what was inlined here, or NULL.
  uint32_t call_file;
  uint32_t call_line;
  const debug_type *result; // Of a function.
  debug_variable *variables;
} debug_scope;

typedef struct debug_named_type {
  const char *name;
  const debug_type *type;
  struct debug_named_type *next;
} debug_named_type;

typedef struct debug_dwarf {
  // By function and then instruction, the innermost scope. NULL at any level where there is none.
  const debug_scope ***scopes;
  debug_variable *globals;
  debug_named_type *types;
} debug_dwarf;

// Everything is taken from `pool`. A module with no DWARF gives zeros, and needs no libdw.
ptxvm_status debug_read_dwarf(const ptx_module *module, arena *pool, debug_dwarf *dwarf);

#endif
