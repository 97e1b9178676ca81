// Reads what a cubin says of its origin: the architecture, the toolkit, the tool and its options.
#ifndef LOADER_IMAGE_CUBIN_ORIGIN_H
#define LOADER_IMAGE_CUBIN_ORIGIN_H

#include "loader/image/cubin.h"
#include "loader/image/cubin_elf.h"

// A note that cannot be understood leaves its facts unknown.
void cubin_read_origin(const cubin_elf *elf, cubin *module);

#endif
