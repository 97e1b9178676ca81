// A context's texture and surface objects, as its kernels find them. Thread-safe.
#ifndef VM_DEVICE_TEXTURES_H
#define VM_DEVICE_TEXTURES_H

#include <ptxvm/core.h>

#include "vm/texture/texture.h"

// As on a GPU, only these bits of a handle count, and they number the objects from 1.
enum { VM_TEXTURE_INDEX_MASK = (1 << 20) - 1 };

typedef struct vm_textures vm_textures;

vm_textures *vm_textures_create(void); // NULL if memory ran out.
void vm_textures_destroy(vm_textures *textures);

ptxvm_status vm_textures_put(vm_textures *textures, uint32_t index, const vm_texture *texture);

// Copies an object, or zeros for one that was never made. False for a handle so far out that a GPU
// would fault. `textures` may be NULL.
bool vm_textures_get(vm_textures *textures, uint64_t handle, vm_texture *texture);

#endif
