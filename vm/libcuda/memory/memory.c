// Device and managed allocations, and the checks that all kinds of memory share.
#include "vm/libcuda/memory/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "vm/libcuda/code/module.h"
#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/watch.h"

enum { PITCH_ALIGNMENT = 512 };

static void retire_allocation(void *object) {
  const vmd_allocation *allocation = object;
  const vmd_context *context = allocation->object.context;
  if (context != NULL && !context->active) vmd_watch_leak(allocation->region.address);
  if (allocation->in_graph)
    vmd.devices[allocation->region.device].graphs.live -= allocation->region.size;
  if (allocation->pool != NULL) vmd_pool_refund(allocation->pool, allocation->region.size);
}

static void destroy_allocation(void *object) {
  const vmd_allocation *allocation = object;
  const vm_region *region = &allocation->region;
  if (allocation->in_graph) vmd.devices[region->device].graphs.addressed -= region->size;
  if (region->serial != 0) vm_memory_release(vmd.memory, region->address);
  vmd_release(allocation->pool);
  if (allocation->share.kind != 0 && allocation->openings == 0) close((int)allocation->share.file);
}

const vmd_class vmd_allocation_class = {
    .size = sizeof(vmd_allocation), .retire = retire_allocation, .destroy = destroy_allocation};

CUresult vmd_allocate(vmd_context *context, vm_region region, vmd_allocation **allocation) {
  if (!vmd_region_is_host(&region)) {
    CHECK(vmd_device_check_room((CUdevice)region.device, region.size));
  } else if (region.kind == VM_REGION_PINNED && region.size > vmd.host_bytes) {
    return vmd_fail(CUDA_ERROR_OUT_OF_MEMORY, "the host has less memory than that");
  }
  return vmd_allocate_unchecked(context, region, allocation);
}

CUresult vmd_allocate_unchecked(vmd_context *context, vm_region region,
                                vmd_allocation **allocation) {
  *allocation = vmd_new_published(&vmd_allocation_class, context);
  if (*allocation == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  region.owner = *allocation;
  ptxvm_status status = region.kind == VM_REGION_REGISTERED
                            ? vm_memory_register(vmd.memory, &region)
                            : vm_memory_allocate(vmd.memory, &region);
  if (status == PTXVM_OK) {
    (*allocation)->region = region;
    return CUDA_SUCCESS;
  }
  vmd_retire(*allocation);
  bool overlaps = status == PTXVM_ERROR_INVALID_STATE;
  return vmd_from_status(status, overlaps ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                          : CUDA_ERROR_OUT_OF_MEMORY);
}

// To the engine, what cuMemMap maps is registered host memory, and all variables are alike.
static vm_region_kind kind_to_program(const vm_region *region) {
  if (region->kind == VM_REGION_REGISTERED && vmd_allocation_of(region) == NULL)
    return VM_REGION_DEVICE;
  return region->is_managed ? VM_REGION_MANAGED : region->kind;
}

static bool find_owned(uint64_t address, vm_region *region) {
  if (!vm_memory_find(vmd.memory, address, region) || region->kind == VM_REGION_INTERNAL)
    return false;
  region->kind = kind_to_program(region);
  return true;
}

vmd_allocation *vmd_allocation_of(const vm_region *region) {
  const vmd_object *owner = region->owner;
  return owner->class == &vmd_allocation_class ? region->owner : NULL;
}

bool vmd_region_at(uint64_t address, vm_region *region) {
  if (!find_owned(address, region)) return false;
  const vmd_allocation *allocation = vmd_allocation_of(region);
  return vmd_handle(region->owner) != NULL || (allocation != NULL && allocation->in_graph);
}

vmd_allocation *vmd_allocation_starting(uint64_t address) {
  vm_region region;
  if (!vmd_region_at(address, &region) || region.address != address) return NULL;
  return vmd_handle(region.owner) != NULL ? vmd_allocation_of(&region) : NULL;
}

// Only the mappings of one address reservation have the same owner and no gap between them.
static bool reaches(const vm_region *first, uint64_t address, uint64_t size) {
  vm_region region = *first;
  while (size > region.address + region.size - address) {
    uint64_t end = region.address + region.size;
    if (!find_owned(end, &region) || region.owner != first->owner) return false;
  }
  return true;
}

CUresult vmd_check_range(uint64_t address, uint64_t size, vm_region *first) {
  if (!vmd_region_at(address, first))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "0x%" PRIx64 " is in no allocation", address);
  if (first->kind == VM_REGION_HEAP)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "only kernels may use what device malloc gives");
  if (reaches(first, address, size)) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                  "%" PRIu64 " bytes at offset %" PRIu64 " overrun an allocation of %" PRIu64, size,
                  address - first->address, first->size);
}

// The host may change constant memory, and what it has mapped for kernels only to read.
CUresult vmd_check_target(uint64_t address, uint64_t size, vm_region *first) {
  CHECK(vmd_check_range(address, size, first));
  if (first->kind != VM_REGION_REGISTERED || !first->read_only) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_INVALID_VALUE, "0x%" PRIx64 " was registered as read-only", address);
}

void *vmd_hold_range(vmd_context *context, uint64_t address, uint64_t size) {
  vm_region region;
  if (find_owned(address, &region) && reaches(&region, address, size))
    return vmd_retain(region.owner);
  vm_fault fault = {.kind = VM_FAULT_ILLEGAL_ADDRESS, .address = address};
  (void)snprintf(fault.message, sizeof fault.message,
                 "the memory at 0x%" PRIx64 " is not allocated when a copy or fill of it runs",
                 address);
  vmd_context_fail(context, CUDA_ERROR_ILLEGAL_ADDRESS, &fault, NULL);
  return NULL;
}

CUresult vmd_check_batch(size_t count, const size_t *starts, size_t start_count, CUstream on) {
  vmd_stream *stream = NULL;
  CHECK(vmd_stream_find(on, &stream));
  if (vmd_stream_is_legacy(stream))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a batch cannot go to the legacy stream");
  bool rises =
      starts != NULL && start_count > 0 && starts[0] == 0 && starts[start_count - 1] < count;
  for (size_t i = 1; i < start_count && rises; i++) rises = starts[i] > starts[i - 1];
  return rises ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult vmd_free_when_idle(vmd_allocation *allocation) {
  CHECK(vmd_capture_check_unsafe());
  vmd_context *owner = allocation->object.context;
  vmd_retain(allocation);
  CUresult result = owner != NULL ? vmd_context_wait(owner) : CUDA_SUCCESS;
  vmd_context *current = vmd_current();
  if (result == CUDA_SUCCESS && current != NULL && current != owner && current->active)
    result = vmd_context_wait(current);
  if (result == CUDA_SUCCESS) vmd_retire(allocation);
  vmd_release(allocation);
  return result;
}

static CUresult allocate_here(CUdeviceptr *address, size_t bytes, vm_region_kind kind) {
  vmd_context *context = vmd_current();
  if (address == NULL || bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_capture_check_unsafe());
  vmd_allocation *allocation = NULL;
  vm_region region = {.kind = kind, .size = bytes, .device = (uint32_t)context->device};
  CHECK(vmd_allocate(context, region, &allocation));
  allocation->sync_memops = kind == VM_REGION_MANAGED;
  *address = allocation->region.address;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemAlloc_v2(CUdeviceptr *address, size_t bytes) {
  return allocate_here(address, bytes, VM_REGION_DEVICE);
}

CUresult vm_cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST) return CUDA_ERROR_INVALID_VALUE;
  return allocate_here(address, bytes, VM_REGION_MANAGED);
}

CUresult vm_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                               unsigned element_bytes) {
  if (pitch == NULL) return CUDA_ERROR_INVALID_VALUE;
  *pitch = 0;
  if (element_bytes != 4 && element_bytes != 8 && element_bytes != 16)
    return CUDA_ERROR_INVALID_VALUE;
  size_t row = round_up(width, PITCH_ALIGNMENT);
  size_t bytes = 0;
  if (row < width || __builtin_mul_overflow(row, height, &bytes)) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vm_cuMemAlloc_v2(address, bytes));
  *pitch = row;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemFree_v2(CUdeviceptr address) {
  vmd_context *context = vmd_current();
  if (address == 0 && context != NULL) CHECK(vmd_context_usable(NULL, &context));
  if (address == 0) return vmd_capture_check_unsafe();
  vmd_allocation *allocation = vmd_allocation_starting(address);
  if (allocation == NULL || vmd_region_is_host(&allocation->region))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "no device allocation starts at 0x%llx", address);
  return vmd_free_when_idle(allocation);
}

CUresult vm_cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
  if (free_bytes != NULL) *free_bytes = vmd_device_free_bytes(vmd_current()->device);
  if (total_bytes != NULL) *total_bytes = vmd.device_bytes;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemGetAddressRange_v2(CUdeviceptr *base, size_t *size, CUdeviceptr address) {
  vm_region region;
  bool known = vmd_region_at(address, &region);
  if (base != NULL) *base = known ? region.address : 0;
  if (size != NULL) *size = known ? region.size : 0;
  return known ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
