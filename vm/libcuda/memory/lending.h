// Lends the process's ordinary memory to running work, where vm/device/host_memory.h is on.
#ifndef VM_LIBCUDA_MEMORY_LENDING_H
#define VM_LIBCUDA_MEMORY_LENDING_H

#include <ptxvm/core.h>

// Each call of the first, even one that fails, needs one of the second. Both need the lock.
ptxvm_status vmd_borrow_host_memory(void);
void vmd_return_host_memory(void);

#endif
