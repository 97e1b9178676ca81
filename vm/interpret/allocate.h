// Gives a function's registers rows in its frame. Registers whose lifetimes do not overlap share a
// row, so that a frame stays in the cache.
#ifndef VM_INTERPRET_ALLOCATE_H
#define VM_INTERPRET_ALLOCATE_H

#include "vm/interpret/code.h"

// Sets the code's `rows` and `frame_bytes`, and each op's `writes` and `live`.
ptxvm_status vm_allocate_rows(vm_code *code, arena *pool);

#endif
