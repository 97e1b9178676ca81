// A short queue, from which the oldest mappings are unmapped.
#include "vm/device/spare_pages.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_BYTES = 64 << 20 };

static void *remove_at(vm_spare_pages *spare, size_t index) {
  void *pages = spare->mappings[index].pages;
  spare->bytes -= spare->mappings[index].size;
  spare->count--;
  memmove(spare->mappings + index, spare->mappings + index + 1,
          (spare->count - index) * sizeof *spare->mappings);
  return pages;
}

static void unmap_oldest(vm_spare_pages *spare) {
  const size_t size = spare->mappings[0].size;
  munmap(remove_at(spare, 0), size);
}

bool vm_spare_pages_keep(vm_spare_pages *spare, void *pages, size_t size) {
  if (size > MOST_BYTES / 2) return false;
  while (spare->count == VM_SPARE_MAPPINGS || spare->bytes + size > MOST_BYTES) unmap_oldest(spare);
  spare->mappings[spare->count].pages = pages;
  spare->mappings[spare->count++].size = size;
  spare->bytes += size;
  return true;
}

void *vm_spare_pages_take(vm_spare_pages *spare, size_t size) {
  for (size_t i = spare->count; i-- > 0;) {
    if (spare->mappings[i].size == size) return remove_at(spare, i);
  }
  return NULL;
}

void vm_spare_pages_free(vm_spare_pages *spare) {
  while (spare->count > 0) unmap_oldest(spare);
}
