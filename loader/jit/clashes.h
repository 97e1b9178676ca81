// Finds a symbol that two parts of a link both define. nvJitLink only prints that to stderr, and
// then links as if nothing were wrong.
#ifndef LOADER_JIT_CLASHES_H
#define LOADER_JIT_CLASHES_H

#include "loader/jit/nvjitlink.h"

// Looks into cubins and PTX. A part that cannot be read is left for the linker to refuse.
ptxvm_status jit_check_clashes(const jit_link_part *parts, size_t count);

#endif
