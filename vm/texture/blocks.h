// The block-compressed formats. `place` is a texel's in its block: x + 4 * y.
#ifndef VM_TEXTURE_BLOCKS_H
#define VM_TEXTURE_BLOCKS_H

#include "vm/texture/texture.h"

void block_unpack(vm_texel_format format, const char *block, unsigned place, uint32_t texel[4]);

void bc6_unpack(const char *block, unsigned place, bool is_signed, uint32_t texel[4]);
void bc7_unpack(const char *block, unsigned place, uint32_t texel[4]);

#endif
