// How a running launch holds on to the regions that it uses, so that it needs no lock to reach them
// and a release in the meantime cannot pull their pages away.
#ifndef VM_DEVICE_PIN_H
#define VM_DEVICE_PIN_H

#include "vm/device/memory.h"

// Keeps the region that holds `address` until vm_memory_unpin. NULL if none does. Thread-safe.
vm_region *vm_memory_pin(vm_memory *memory, uint64_t address);
void vm_memory_unpin(vm_region *region);

// How many bytes kernels may touch. As on a GPU, an allocation is padded to a multiple of 256.
uint64_t vm_region_reach(const vm_region *region);

#endif
