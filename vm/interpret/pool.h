// The helper threads that share launches with the threads that make them. Thread-safe.
#ifndef VM_INTERPRET_POOL_H
#define VM_INTERPRET_POOL_H

#include <stdint.h>

// How many threads may work on one launch, the caller included.
uint32_t vm_pool_width(void);

// Calls work(argument) on this thread, and on up to `helpers` others that become free before it
// returns here. Then waits for those.
void vm_pool_run(void (*work)(void *), void *argument, uint32_t helpers);

#endif
