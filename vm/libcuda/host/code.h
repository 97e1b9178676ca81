// Reads the host program's own machine code, through Capstone, which is opened when first needed.
// Only x86-64 is read. Thread-safe, and none of it needs the lock.
#ifndef VM_LIBCUDA_HOST_CODE_H
#define VM_LIBCUDA_HOST_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VMD_PLACE_BYTES = 256 };

// Such as "the host at program+0x1234", which addr2line can turn into a line.
void vmd_host_place(const void *code, char place[VMD_PLACE_BYTES]);

// How many bytes the instruction accesses in memory; 1 where that is not known.
uint64_t vmd_host_access_bytes(const void *code);

// Whether a function's result is certainly never used, given the addresses to which it and then its
// callers return.
bool vmd_host_drops_result(void *const *returns, size_t count);

#endif
