// Finds the variables of a cubin whose initial value holds an address.
#ifndef LOADER_IMAGE_CUBIN_ADDRESSES_H
#define LOADER_IMAGE_CUBIN_ADDRESSES_H

#include "loader/image/cubin.h"
#include "loader/image/cubin_elf.h"

// Sets each variable's `holds_addresses`. False if memory ran out.
bool cubin_mark_addresses(const cubin_elf *elf, cubin *module);

#endif
