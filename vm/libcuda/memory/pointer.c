// What the driver knows about an address.
#include <string.h>

#include "vm/libcuda/shared/memory.h"

// The number of bytes that the caller has provided for the answer; 0 for an unknown attribute.
static size_t answer_size(CUpointer_attribute attribute) {
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
  case CU_POINTER_ATTRIBUTE_HOST_POINTER:
  case CU_POINTER_ATTRIBUTE_BUFFER_ID:
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
  case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
  case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
  case CU_POINTER_ATTRIBUTE_MAPPING_SIZE:
  case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR:
  case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return sizeof(uint64_t);
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
  case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
  case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
  case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
  case CU_POINTER_ATTRIBUTE_MAPPED:
  case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE:
  case CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE: return sizeof(unsigned);
  default: return 0;
  }
}

static uint64_t answer(const vm_region *region, uint64_t address, CUpointer_attribute attribute) {
  vmd_object *owner = region->owner;
  const vmd_allocation *allocation = vmd_allocation_of(region);
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return (uintptr_t)(region->kind == VM_REGION_HEAP ? owner->handle : vmd_handle(owner->context));
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return vmd_region_is_host(region) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return address;
  case CU_POINTER_ATTRIBUTE_HOST_POINTER: return vmd_host_may_touch(region) ? address : 0;
  case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: return allocation != NULL && allocation->sync_memops;
  case CU_POINTER_ATTRIBUTE_BUFFER_ID:
  case CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID: return region->serial;
  case CU_POINTER_ATTRIBUTE_IS_MANAGED: return region->kind == VM_REGION_MANAGED;
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return region->device;
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
  case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return region->address;
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
  case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return region->size;
  case CU_POINTER_ATTRIBUTE_MAPPED: return true;
  case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    return vmd_allocation_can_be_shared(allocation);
  case CU_POINTER_ATTRIBUTE_ACCESS_FLAGS:
    return region->read_only ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READ
                             : CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE;
  case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
    return allocation != NULL ? (uintptr_t)vmd_handle(allocation->pool) : 0;
  default: return 0;
  }
}

// The machine runs on little-endian hosts, where a narrower answer is the first bytes.
static CUresult store(void *data, CUpointer_attribute attribute, uint64_t value) {
  size_t size = answer_size(attribute);
  if (data == NULL || size == 0) return CUDA_ERROR_INVALID_VALUE;
  memcpy(data, &value, size);
  return CUDA_SUCCESS;
}

// Of an address that the driver does not know.
static bool is_reached_as_it_is(CUpointer_attribute attribute) {
  return attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && vm_memory_host(vmd.memory) != NULL;
}

CUresult vm_cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr address) {
  vm_region region;
  if (!vmd_region_at(address, &region))
    return is_reached_as_it_is(attribute) ? store(data, attribute, address)
                                          : CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && !vmd_host_may_touch(&region))
    return CUDA_ERROR_INVALID_VALUE;
  if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && vmd_current() == NULL)
    return CUDA_ERROR_INVALID_CONTEXT;
  return store(data, attribute, answer(&region, address, attribute));
}

// Unlike the call above, this one has answers for an address that it does not know.
CUresult vm_cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                                   CUdeviceptr address) {
  if (count == 0 || attributes == NULL || data == NULL) return CUDA_ERROR_INVALID_VALUE;
  vm_region region;
  bool known = vmd_region_at(address, &region);
  for (unsigned i = 0; i < count; i++) {
    uint64_t value = 0;
    if (known) {
      value = answer(&region, address, attributes[i]);
    } else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
      value = (uint64_t)CU_DEVICE_INVALID;
    } else if (attributes[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER ||
               is_reached_as_it_is(attributes[i])) {
      value = address;
    } else if (attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR ||
               attributes[i] == CU_POINTER_ATTRIBUTE_RANGE_SIZE) {
      continue;
    }
    CHECK(store(data[i], attributes[i], value));
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                                  CUdeviceptr address) {
  vm_region region;
  if (value == NULL || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_check_range(address, 1, &region));
  vmd_allocation *allocation = vmd_allocation_of(&region);
  if (allocation != NULL) allocation->sync_memops = *(const unsigned char *)value != 0;
  return CUDA_SUCCESS;
}
