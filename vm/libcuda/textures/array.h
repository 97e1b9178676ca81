// Arrays. Where a GPU tiles them, the machine packs their rows, slices and levels into one
// allocation, whose address the program never sees.
#ifndef VM_LIBCUDA_TEXTURES_ARRAY_H
#define VM_LIBCUDA_TEXTURES_ARRAY_H

#include "vm/libcuda/memory/memory.h"
#include "vm/texture/texture.h"

#define VMD_MOST_LINEAR_BYTES (UINT64_C(1) << 32) // Of a texture in linear memory.

// An array, a mipmapped array, or one level of that.
typedef struct vmd_array {
  vmd_object object;
  CUDA_ARRAY3D_DESCRIPTOR descriptor;
  vm_texture layout;                               // Without the sampler's fields.
  vmd_allocation *allocation;                      // Counted. NULL for a level.
  struct vmd_array *levels[VM_MAX_TEXTURE_LEVELS]; // Of a mipmapped array. Counted.
} vmd_array;

extern const vmd_class vmd_array_class;
extern const vmd_class vmd_mipmapped_class;

// Integers come as such: a texture object may read them otherwise.
CUresult vmd_format_of(CUarray_format code, unsigned channels, vm_texel_format *format);
CUresult vmd_format_of_view(CUresourceViewFormat code, vm_texel_format *format);

// The part of an array that a copy reads or writes. `at` counts bytes, rows of elements and slices.
CUresult vmd_array_box(CUarray handle, const uint64_t at[3], const CUDA_MEMCPY3D *copy,
                       vmd_box *box);

#endif
