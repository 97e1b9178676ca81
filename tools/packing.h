// Packs one source's cubins in a fatbin. It ends with the PTX of its latest architecture, for later
// GPUs and the built-in machine.
#ifndef TOOLS_PACKING_H
#define TOOLS_PACKING_H

#include "base/strbuf.h"
#include "loader/image/arch.h"

// Zeros are an empty one.
typedef struct packing {
  strbuf fatbin;
  strbuf ptx;
  image_arch ptx_arch;
} packing;

// `ptx` may be NULL.
void packing_add(packing *all, const char *arch, const void *cubin, size_t size, const char *ptx);
ptxvm_status packing_finish(packing *all);
void packing_free(packing *all);

#endif
