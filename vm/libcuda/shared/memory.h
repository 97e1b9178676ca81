// Allocations that processes share.
#ifndef VM_LIBCUDA_SHARED_MEMORY_H
#define VM_LIBCUDA_SHARED_MEMORY_H

#include "vm/libcuda/memory/memory.h"

// Whether cuIpcGetMemHandle takes it. NULL is allowed.
bool vmd_allocation_can_be_shared(const vmd_allocation *allocation);

// The first time, this waits for the context's work and moves the bytes into a file.
CUresult vmd_allocation_export(vmd_allocation *allocation, vmd_share_kind kind, void *handle,
                               size_t handle_size);

// A new allocation with another process's bytes. Without a context, it outlives them all.
CUresult vmd_allocation_import(const vmd_share *share, vmd_context *context, CUdevice device,
                               vmd_allocation **allocation);

#endif
