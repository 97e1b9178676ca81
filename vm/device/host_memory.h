// With PTXVM_VM_HOST_MEMORY, kernels reach the process's ordinary memory, as on a GH200. The
// process maps and unmaps that unseen, so it is looked up afresh for each launch.
#ifndef VM_DEVICE_HOST_MEMORY_H
#define VM_DEVICE_HOST_MEMORY_H

#include "vm/device/memory.h"

// Fills vm_memory_host(memory) with what the process can read now, around the regions that either
// map has. With `keeps_bounds`, a few bytes on each side of a registered range stay out of reach.
// One thread at a time may call these, and they do nothing where there is no such map.
ptxvm_status vm_host_memory_lend(vm_memory *memory, bool keeps_bounds);

// Empties it. No launch may be running.
void vm_host_memory_take_back(vm_memory *memory);

#endif
