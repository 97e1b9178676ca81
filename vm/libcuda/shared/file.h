// What processes share is an anonymous file. Another process opens it through /proc, so nothing is
// left behind when they end.
#ifndef VM_LIBCUDA_SHARED_FILE_H
#define VM_LIBCUDA_SHARED_FILE_H

#include "vm/libcuda/gate.h"

// Version 1 of each kind.
typedef enum vmd_share_kind {
  VMD_SHARED_MEMORY = 0x314d5650,
  VMD_SHARED_POOL_MEMORY = 0x31505650,
  VMD_SHARED_EVENT = 0x31455650,
} vmd_share_kind;

// The start of one of the opaque handles that programs pass to each other. The rest is zeros.
typedef struct vmd_share {
  uint64_t kind;
  uint64_t process; // The owner, which keeps the file open,
  uint64_t file;    // under this descriptor.
  uint64_t inode;
  uint64_t size;
} vmd_share;

// A file of zeros whose size cannot change, or -1 with the reason explained.
int vmd_shared_file_new(uint64_t size);

// False unless the descriptor is such a file.
bool vmd_shared_file_size(int file, uint64_t *size);

// For cuMemExportToShareableHandle and its like: a new descriptor at `handle`.
CUresult vmd_shared_file_give(int file, void *handle, CUmemAllocationHandleType type,
                              unsigned long long flags);

vmd_share vmd_share_of(vmd_share_kind kind, int file, uint64_t size);
void vmd_share_write(const vmd_share *share, void *handle, size_t handle_size);

// Maps another process's file, at `place` unless that is NULL. NULL if the file is gone.
void *vmd_share_map(const vmd_share *share, void *place);

// INVALID_CONTEXT for the process's own, and `otherwise` for what is no handle of that kind.
CUresult vmd_share_read(const void *handle, vmd_share_kind kind, CUresult otherwise,
                        vmd_share *share);

#endif
