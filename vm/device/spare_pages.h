// The pages of regions that were freed lately. Programs free and allocate the same sizes again and
// again, and new pages cost more than many a kernel. The caller locks.
#ifndef VM_DEVICE_SPARE_PAGES_H
#define VM_DEVICE_SPARE_PAGES_H

#include <stdbool.h>
#include <stddef.h>

enum { VM_SPARE_MAPPINGS = 16 };

// Zeros are none.
typedef struct vm_spare_pages {
  struct {
    void *pages;
    size_t size;
  } mappings[VM_SPARE_MAPPINGS]; // Oldest first.
  size_t count;
  size_t bytes;
} vm_spare_pages;

// Takes over a private mapping, unless it is too large.
bool vm_spare_pages_keep(vm_spare_pages *spare, void *pages, size_t size);

// A mapping of just that size, with its old contents; or NULL.
void *vm_spare_pages_take(vm_spare_pages *spare, size_t size);

void vm_spare_pages_free(vm_spare_pages *spare);

#endif
