// Device malloc and free. Thread-safe.
#ifndef VM_DEVICE_HEAP_H
#define VM_DEVICE_HEAP_H

#include "vm/interpret/launch.h"

// 0 when the heap has no room. `alignment` is a power of two; at least 16 is given.
uint64_t vm_heap_allocate(vm_heap *heap, uint64_t size, uint64_t alignment);

// False unless `address` came from vm_heap_allocate and has not been freed.
bool vm_heap_release(vm_heap *heap, uint64_t address);

// Which blocks are taken, for mem_free: NULL before the first malloc. It has none of their bytes.
typedef struct vm_heap_state vm_heap_state;
ptxvm_status vm_heap_save(vm_heap *heap, vm_heap_state **state);
void vm_heap_restore(vm_heap *heap, const vm_heap_state *state);

#endif
