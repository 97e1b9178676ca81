// What namespace std takes from libcu++ where it cannot take everything.
#ifndef LOADER_JIT_STD_NAMES_H
#define LOADER_JIT_STD_NAMES_H

#include "base/strbuf.h"

// With this macro defined, std takes these names in place of a using-directive.
#define JIT_STD_BY_NAME "__PTXVM_STD_BY_NAME"

// Appends using-declarations for the names of the supplied header `name`, if it is one of
// libcu++'s.
void jit_std_names_write(const char *name, strbuf *out);

#endif
