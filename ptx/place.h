// Where code came from, as its author would look for it. Thread-safe.
#ifndef PTX_PLACE_H
#define PTX_PLACE_H

#include "ptx/module.h"

// For printf, with the name of a source or a binary: what to call PTX that is in no file.
#define PTX_NAME_WITHIN "<PTX of %s>"

typedef struct {
  const char *file; // NULL, with line 0, where it is not known
  uint32_t line;
} ptx_place;

// Whether a name from .file looks like that of a header of CUDA's or of the system's.
bool ptx_file_is_toolkits(const char *name);

// The innermost location that has a line and lies outside such headers, so that atomicAdd counts as
// the line that called it. With none, the location itself.
ptx_location ptx_users_location(const ptx_module *module, uint32_t location);

// That location of an instruction. One that the compiler merged from several lines has none of its
// own, and takes the nearest before it.
ptx_place ptx_source_place(const ptx_module *module, const ptx_function *function,
                           const ptx_instruction *instruction);

// For messages: the source place, or else the module's name and the line of PTX. With no
// instruction, it is the function's.
ptx_place ptx_best_place(const ptx_module *module, const ptx_function *function,
                         const ptx_instruction *instruction);

// Whether it is the name of a file of PTX, whose lines a user can look up.
bool ptx_is_file_name(const char *name);

// Reads a name as .file spells it, in place. Compilers write a backslash or a quote after a
// backslash, and bytes that are not ASCII as three octal digits.
void ptx_unescape(char *text);

#endif
