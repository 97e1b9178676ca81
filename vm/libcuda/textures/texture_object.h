// Texture and surface objects.
#ifndef VM_LIBCUDA_TEXTURES_TEXTURE_OBJECT_H
#define VM_LIBCUDA_TEXTURES_TEXTURE_OBJECT_H

#include "vm/libcuda/context.h"

// The table that the context's kernels read, or NULL if it has made no object.
struct vm_textures *vmd_textures_of(const vmd_context *context);

#endif
