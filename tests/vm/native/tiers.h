// Runs one kernel on both tiers. It is `k(.param .u64 o)`, and the first two words at `o` hold the
// address of a buffer of its own.
#ifndef TESTS_VM_NATIVE_TIERS_H
#define TESTS_VM_NATIVE_TIERS_H

#include "tests/vm/interpret/fixture.h"

typedef struct outcome {
  ptxvm_status status;
  vm_fault fault;
  char *bytes; // The buffer afterwards.
} outcome;

// Starts each with a copy of `bytes`. The test ends if the native tier leaves the kernel alone.
void run_on_both(const char *ptx, vm_launch launch, const void *bytes, size_t size,
                 outcome both[2]);
// The same with a draft, which takes most blocks over from the interpreter on their way.
void run_hastily_on_both(const char *ptx, vm_launch launch, const void *bytes, size_t size,
                         outcome both[2]);
void free_outcomes(outcome both[2]);

// The offset of the first byte in which they differ, or `size`.
size_t first_difference(const outcome both[2], size_t size);

#endif
