// An allocation is private until it is exported. A file then takes the place of its pages.
#include "vm/libcuda/shared/memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIECE_BYTES = 4096 };

bool vmd_allocation_can_be_shared(const vmd_allocation *allocation) {
  return allocation != NULL && allocation->region.kind == VM_REGION_DEVICE &&
         allocation->object.context != NULL && allocation->openings == 0;
}

// Pieces that are all zeros stay holes, which take no memory.
static bool move_into(int file, const vm_region *region, size_t size) {
  for (size_t at = 0; at < size; at += PIECE_BYTES) {
    const char *piece = region->bytes + at;
    if ((piece[0] != 0 || memcmp(piece, piece + 1, PIECE_BYTES - 1) != 0) &&
        pwrite(file, piece, PIECE_BYTES, (off_t)at) != PIECE_BYTES)
      return false;
  }
  return mmap(region->bytes, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) !=
         MAP_FAILED;
}

static CUresult share(vmd_allocation *allocation, vmd_share_kind kind) {
  vmd_context *context =
      allocation->object.context != NULL ? allocation->object.context : vmd_current();
  while (context != NULL && context->tasks != NULL) CHECK(vmd_context_wait(context));
  if (vmd_handle(allocation) == NULL) return CUDA_ERROR_INVALID_VALUE;
  if (allocation->share.kind != 0) return CUDA_SUCCESS;
  const vm_region *region = &allocation->region;
  const size_t size = round_up(region->size, (uint64_t)sysconf(_SC_PAGESIZE));
  const int file = vmd_shared_file_new(size);
  if (file < 0) return CUDA_ERROR_OUT_OF_MEMORY;
  vm_memory_note_remapping(vmd.memory, region->address);
  if (!move_into(file, region, size)) {
    close(file);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  // An observer does not see the other process's writes.
  vm_memory_note_write(vmd.memory, region->address, region->size);
  allocation->share = vmd_share_of(kind, file, region->size);
  return CUDA_SUCCESS;
}

CUresult vmd_allocation_export(vmd_allocation *allocation, vmd_share_kind kind, void *handle,
                               size_t handle_size) {
  vmd_retain(allocation);
  CUresult result = allocation->share.kind != 0 ? CUDA_SUCCESS : share(allocation, kind);
  if (result == CUDA_SUCCESS) vmd_share_write(&allocation->share, handle, handle_size);
  vmd_release(allocation);
  return result;
}

CUresult vmd_allocation_import(const vmd_share *share, vmd_context *context, CUdevice device,
                               vmd_allocation **allocation) {
  const vm_region region = {
      .kind = VM_REGION_DEVICE, .size = share->size, .device = (uint32_t)device};
  CHECK(vmd_allocate(context, region, allocation));
  vm_memory_note_remapping(vmd.memory, (*allocation)->region.address);
  if (vmd_share_map(share, (*allocation)->region.bytes) == NULL) {
    vmd_retire(*allocation);
    return CUDA_ERROR_INVALID_VALUE;
  }
  vm_memory_note_write(vmd.memory, (*allocation)->region.address, share->size);
  (*allocation)->share = *share;
  (*allocation)->openings = 1;
  return CUDA_SUCCESS;
}

CUresult vm_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
  vm_region region;
  vmd_allocation *allocation = vmd_region_at(address, &region) ? vmd_allocation_of(&region) : NULL;
  if (handle == NULL || !vmd_allocation_can_be_shared(allocation))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "only what cuMemAlloc gave can be shared this way");
  return vmd_allocation_export(allocation, VMD_SHARED_MEMORY, handle, sizeof *handle);
}

CUresult vm_cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
  vmd_context *context = vmd_current();
  vmd_share share;
  if (address == NULL || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_share_read(&handle, VMD_SHARED_MEMORY, CUDA_ERROR_INVALID_VALUE, &share));
  vmd_allocation *allocation = vmd_first(&vmd_allocation_class);
  while (allocation != NULL && (allocation->object.context != context ||
                                memcmp(&allocation->share, &share, sizeof share) != 0))
    allocation = vmd_next(allocation);
  if (allocation != NULL) {
    allocation->openings++;
  } else {
    CHECK(vmd_allocation_import(&share, context, context->device, &allocation));
  }
  *address = allocation->region.address;
  return CUDA_SUCCESS;
}

CUresult vm_cuIpcCloseMemHandle(CUdeviceptr address) {
  vmd_allocation *allocation = vmd_allocation_starting(address);
  if (allocation == NULL || allocation->openings == 0)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "no handle was opened at 0x%llx", address);
  if (allocation->openings == 1) return vmd_free_when_idle(allocation);
  allocation->openings--;
  return CUDA_SUCCESS;
}
