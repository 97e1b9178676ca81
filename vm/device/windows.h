// Where the state spaces lie among generic addresses. Global and constant memory are at their own
// addresses; the rest are in windows of 4 GiB above any address that a host hands out.
#ifndef VM_DEVICE_WINDOWS_H
#define VM_DEVICE_WINDOWS_H

#include <stdint.h>

#define VM_WINDOW_BYTES (UINT64_C(1) << 32)
#define VM_SHARED_WINDOW (UINT64_C(1) << 48)
#define VM_LOCAL_WINDOW (VM_SHARED_WINDOW + VM_WINDOW_BYTES)
#define VM_FUNCTION_WINDOW (VM_LOCAL_WINDOW + VM_WINDOW_BYTES)

enum {
  // As on the GPU, a shared address has its block's rank in the cluster in its top byte.
  VM_RANK_SHIFT = 24,
  // A device function's parameters are local memory, and a kernel's lie at this offset in the same
  // window. So one ld.param serves for a pointer to either.
  VM_PARAMETER_ORIGIN = 0x40000000,
  VM_FUNCTION_SPACING = 16,
  VM_SHARED_RESERVED_BYTES = 1024, // The system's, at the start of each block's shared memory.
};

static inline uint64_t vm_function_address(uint32_t function) {
  return VM_FUNCTION_WINDOW + (uint64_t)function * VM_FUNCTION_SPACING;
}

#endif
