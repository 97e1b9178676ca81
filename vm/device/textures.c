// The table of texture and surface objects.
#include "vm/device/textures.h"

#include <pthread.h>
#include <string.h>

#include "base/mem.h"

enum { POOL_STEP = 1 << 16 }; // A GPU's table has room for this many, and more as it needs.

struct vm_textures {
  pthread_rwlock_t lock;
  vm_texture *objects;
  size_t count;
  size_t capacity;
};

vm_textures *vm_textures_create(void) {
  vm_textures *textures = mem_calloc(1, sizeof *textures);
  if (textures != NULL) pthread_rwlock_init(&textures->lock, NULL);
  return textures;
}

void vm_textures_destroy(vm_textures *textures) {
  if (textures == NULL) return;
  pthread_rwlock_destroy(&textures->lock);
  mem_free(textures->objects);
  mem_free(textures);
}

ptxvm_status vm_textures_put(vm_textures *textures, uint32_t index, const vm_texture *texture) {
  pthread_rwlock_wrlock(&textures->lock);
  ptxvm_status status =
      mem_reserve(&textures->objects, &textures->capacity, (size_t)index + 1, sizeof *texture);
  if (status == PTXVM_OK) {
    while (textures->count <= index) textures->objects[textures->count++] = (vm_texture){0};
    textures->objects[index] = *texture;
  }
  pthread_rwlock_unlock(&textures->lock);
  return status;
}

bool vm_textures_get(vm_textures *textures, uint64_t handle, vm_texture *texture) {
  const size_t index = handle & VM_TEXTURE_INDEX_MASK;
  size_t count = 0;
  if (textures != NULL) {
    pthread_rwlock_rdlock(&textures->lock);
    count = textures->count;
    if (index < count) *texture = textures->objects[index];
    pthread_rwlock_unlock(&textures->lock);
  }
  if (index >= count) memset(texture, 0, sizeof *texture);
  return index < round_up(count + 1, POOL_STEP);
}
