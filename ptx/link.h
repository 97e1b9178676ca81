// Links PTX modules into one, as text. Thread-safe.
#ifndef PTX_LINK_H
#define PTX_LINK_H

#include "ptx/module.h"

typedef struct {
  const char *name; // for messages
  const char *text; // needs no final NUL
  size_t size;
} ptx_link_input;

// Resolves .extern against .visible, .weak and .common, and renames internal symbols that clash.
// Line information is kept and the rest of DWARF is left out. Returns text for mem_free, or NULL
// with *error set: an input is wrong, or a symbol is defined twice, or is used and not defined.
char *ptx_link(const ptx_link_input *inputs, size_t count, ptx_error *error);

#endif
