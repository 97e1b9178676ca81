// The inquiry that takes over the machine's launches, if any: one that the command lends, or else
// the one that the environment asks for.
#ifndef VM_LIBCUDA_INQUIRY_H
#define VM_LIBCUDA_INQUIRY_H

#include "vm/observe/debug/inquiry.h"

// At cuInit, and at shutdown.
ptxvm_status vmd_inquiry_start(void);
void vmd_inquiry_stop(void);

// For vm_extras. It takes the lock itself.
void vmd_inquire(vm_inquiry *inquiry);

// NULL if there is none. The lock is held.
vm_inquiry *vmd_inquiry(void);

#endif
