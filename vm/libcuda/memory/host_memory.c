// Host memory that kernels may touch: pinned allocations, and the program's own once registered.
#include <stdio.h>
#include <stdlib.h>

#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/memory/memory.h"

static CUresult add_region(vm_region region, vmd_allocation **allocation) {
  vmd_context *context = vmd_current();
  CHECK(vmd_capture_check_unsafe());
  region.device = (uint32_t)context->device;
  region.flags |= CU_MEMHOSTALLOC_DEVICEMAP; // With unified addresses, all of it is mapped.
  return vmd_allocate(context, region, allocation);
}

CUresult vm_cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  const unsigned known =
      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_WRITECOMBINED;
  if (pointer == NULL || (flags & ~known)) return CUDA_ERROR_INVALID_VALUE;
  *pointer = NULL;
  if (bytes == 0) return CUDA_SUCCESS;
  // NVIDIA's driver reports the other flags only of write-combined memory.
  vmd_allocation *allocation = NULL;
  CHECK(add_region((vm_region){.kind = VM_REGION_PINNED,
                               .size = bytes,
                               .flags = flags & CU_MEMHOSTALLOC_WRITECOMBINED ? flags : 0},
                   &allocation));
  *pointer = vm_host_pointer(allocation->region.address);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemAllocHost_v2(void **pointer, size_t bytes) {
  return vm_cuMemHostAlloc(pointer, bytes, 0);
}

CUresult vm_cuMemFreeHost(void *pointer) {
  if (pointer == NULL) return CUDA_SUCCESS;
  vmd_allocation *allocation = vmd_allocation_starting((uintptr_t)pointer);
  if (allocation == NULL || allocation->region.kind != VM_REGION_PINNED)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "no pinned allocation starts at %p", pointer);
  return vmd_free_when_idle(allocation);
}

// A kernel must not crash the host by touching a range in a way that its pages forbid.
static bool allows(uint64_t address, uint64_t size, bool writes) {
  FILE *maps = size <= UINT64_MAX - address ? fopen("/proc/self/maps", "re") : NULL;
  if (maps == NULL) return false;
  const uint64_t end = address + size;
  char *line = NULL;
  size_t capacity = 0;
  while (address < end && getline(&line, &capacity, maps) > 0) { // "7f00-7f10 rw-p ...", rising.
    char *rest = NULL;
    uint64_t start = strtoull(line, &rest, 16);
    uint64_t stop = strtoull(rest + 1, &rest, 16);
    if (stop <= address) continue;
    if (start > address || rest[1] != 'r' || (writes && rest[2] != 'w')) break;
    address = stop;
  }
  free(line);
  (void)fclose(maps);
  return address >= end;
}

CUresult vm_cuMemHostRegister_v2(void *pointer, size_t bytes, unsigned flags) {
  const unsigned known =
      CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP | CU_MEMHOSTREGISTER_READ_ONLY;
  if (pointer == NULL || bytes == 0 || (flags & ~known)) return CUDA_ERROR_INVALID_VALUE;
  // A running kernel may have the range already, as ordinary memory.
  if (vm_memory_host(vmd.memory) != NULL) CHECK(vmd_context_wait(vmd_current()));
  vm_region region;
  if (vmd_region_at((uintptr_t)pointer, &region) && region.kind != VM_REGION_REGISTERED)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the driver itself allocated %p", pointer);
  const bool writes = !(flags & CU_MEMHOSTREGISTER_READ_ONLY);
  if (!allows((uintptr_t)pointer, bytes, writes))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the range at %p is not mapped for %s", pointer,
                    writes ? "writing" : "reading");
  region = (vm_region){.kind = VM_REGION_REGISTERED,
                       .address = (uintptr_t)pointer,
                       .size = bytes,
                       .read_only = !writes};
  vmd_allocation *allocation = NULL;
  return add_region(region, &allocation);
}

CUresult vm_cuMemHostUnregister(void *pointer) {
  vm_region region;
  if (pointer == NULL) return CUDA_ERROR_INVALID_VALUE;
  if (!vmd_region_at((uintptr_t)pointer, &region)) return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  if (region.kind != VM_REGION_REGISTERED || region.address != (uintptr_t)pointer)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "no registered range starts at %p", pointer);
  return vmd_free_when_idle(region.owner);
}

CUresult vm_cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags) {
  vm_region region;
  if (address == NULL || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_check_range((uintptr_t)pointer, 1, &region));
  if (!vmd_region_is_host(&region)) return CUDA_ERROR_INVALID_VALUE;
  *address = (uintptr_t)pointer;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemHostGetFlags(unsigned *flags, void *pointer) {
  vm_region region;
  CHECK(vmd_check_range((uintptr_t)pointer, 1, &region));
  if (flags == NULL || !vmd_region_is_host(&region)) return CUDA_ERROR_INVALID_VALUE;
  *flags = region.flags;
  return CUDA_SUCCESS;
}
