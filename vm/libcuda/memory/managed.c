// Advice about managed memory. Nothing migrates on the machine, so advice is only checked and kept.
#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/memory/memory.h"

enum { HOST_BIT = VMD_MAX_DEVICES };

// A module's managed variables take advice too, and forget it.
static CUresult find_advice(CUdeviceptr address, size_t size, vmd_advice **advice) {
  static vmd_advice forgotten;
  vm_region region;
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  *advice = &forgotten;
  forgotten = (vmd_advice){0};
  if (vm_memory_host(vmd.memory) != NULL && !vmd_region_at(address, &region)) return CUDA_SUCCESS;
  CHECK(vmd_check_range(address, size, &region));
  if (region.kind != VM_REGION_MANAGED)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "0x%llx is not managed memory", address);
  vmd_allocation *allocation = vmd_allocation_of(&region);
  if (allocation != NULL) *advice = &allocation->advice;
  return CUDA_SUCCESS;
}

static CUresult check_location(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) return vmd_device_check(location.id);
  bool on_host = location.type >= CU_MEM_LOCATION_TYPE_HOST &&
                 location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
  return on_host ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUmemLocation location_of(CUdevice device) {
  bool on_host = device == CU_DEVICE_CPU;
  return (CUmemLocation){on_host ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

static CUdevice device_at(CUmemLocation location) {
  if (location.type == CU_MEM_LOCATION_TYPE_INVALID) return CU_DEVICE_INVALID;
  return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : CU_DEVICE_CPU;
}

static uint64_t location_bit(CUmemLocation location) {
  return vmd_device_bit(location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : HOST_BIT);
}

CUresult vm_cuMemAdvise_v2(CUdeviceptr address, size_t size, CUmem_advise what,
                           CUmemLocation location) {
  vmd_advice *advice = NULL;
  CHECK(find_advice(address, size, &advice));
  if (what == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || what == CU_MEM_ADVISE_SET_ACCESSED_BY ||
      what == CU_MEM_ADVISE_UNSET_ACCESSED_BY)
    CHECK(check_location(location));
  switch (what) {
  case CU_MEM_ADVISE_SET_READ_MOSTLY: advice->read_mostly = true; break;
  case CU_MEM_ADVISE_UNSET_READ_MOSTLY: advice->read_mostly = false; break;
  case CU_MEM_ADVISE_SET_PREFERRED_LOCATION: advice->preferred = location; break;
  case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION: advice->preferred = (CUmemLocation){0}; break;
  case CU_MEM_ADVISE_SET_ACCESSED_BY: advice->accessed_by |= location_bit(location); break;
  case CU_MEM_ADVISE_UNSET_ACCESSED_BY: advice->accessed_by &= ~location_bit(location); break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuMemAdvise(CUdeviceptr address, size_t size, CUmem_advise what, CUdevice device) {
  return vm_cuMemAdvise_v2(address, size, what, location_of(device));
}

CUresult vm_cuMemPrefetchAsync_v2(CUdeviceptr address, size_t size, CUmemLocation location,
                                  unsigned flags, CUstream on) {
  vmd_stream *stream = NULL;
  vmd_advice *advice = NULL;
  CHECK(vmd_stream_find(on, &stream));
  CHECK(vmd_capture_forbid_on(stream));
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(check_location(location));
  CHECK(find_advice(address, size, &advice));

  advice->prefetched = location;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemPrefetchAsync(CUdeviceptr address, size_t size, CUdevice device, CUstream on) {
  return vm_cuMemPrefetchAsync_v2(address, size, location_of(device), 0, on);
}

CUresult vm_cuMemPrefetchBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
                                    CUmemLocation *locations, size_t *starts, size_t location_count,
                                    unsigned long long flags, CUstream on) {
  if (addresses == NULL || sizes == NULL || locations == NULL || flags != 0)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_check_batch(count, starts, location_count, on));
  for (size_t i = 0, run = 0; i < count; i++) {
    if (run + 1 < location_count && starts[run + 1] == i) run++;
    CHECK(vm_cuMemPrefetchAsync_v2(addresses[i], sizes[i], locations[run], 0, on));
  }
  return CUDA_SUCCESS;
}

// What is discarded may hold anything, so here it keeps what it held.
CUresult vm_cuMemDiscardBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
                                   unsigned long long flags, CUstream on) {
  if (addresses == NULL || sizes == NULL || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_check_batch(count, &(size_t){0}, 1, on));
  vmd_advice *advice = NULL;
  for (size_t i = 0; i < count; i++) CHECK(find_advice(addresses[i], sizes[i], &advice));
  return CUDA_SUCCESS;
}

CUresult vm_cuMemDiscardAndPrefetchBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
                                              CUmemLocation *locations, size_t *starts,
                                              size_t location_count, unsigned long long flags,
                                              CUstream on) {
  return vm_cuMemPrefetchBatchAsync(addresses, sizes, count, locations, starts, location_count,
                                    flags, on);
}

CUresult vm_cuStreamAttachMemAsync(CUstream on, CUdeviceptr address, size_t size, unsigned flags) {
  vmd_stream *stream = NULL;
  CHECK(vmd_stream_find(on, &stream));
  const vmd_allocation *allocation = vmd_allocation_starting(address);
  if (allocation == NULL || allocation->region.kind != VM_REGION_MANAGED ||
      (size != 0 && size != allocation->region.size))
    return CUDA_ERROR_INVALID_VALUE;
  bool valid = flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST ||
               (flags == CU_MEM_ATTACH_SINGLE && !vmd_stream_is_legacy(stream));
  return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void list_accessors(const vmd_advice *advice, int *devices, size_t capacity) {
  size_t count = 0;
  for (int bit = 0; bit <= HOST_BIT && count < capacity; bit++)
    if (advice->accessed_by & vmd_device_bit(bit))
      devices[count++] = bit == HOST_BIT ? CU_DEVICE_CPU : bit;
  while (count < capacity) devices[count++] = CU_DEVICE_INVALID;
}

CUresult vm_cuMemRangeGetAttribute(void *data, size_t data_size, CUmem_range_attribute attribute,
                                   CUdeviceptr address, size_t size) {
  vmd_advice *advice = NULL;
  int *answer = data;
  CHECK(find_advice(address, size, &advice));
  if (data == NULL || data_size == 0 || data_size % sizeof *answer != 0 ||
      (data_size != sizeof *answer && attribute != CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY))
    return CUDA_ERROR_INVALID_VALUE;
  switch (attribute) {
  case CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY: *answer = advice->read_mostly; break;
  case CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY:
    list_accessors(advice, answer, data_size / sizeof *answer);
    break;
  case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION:
  case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID: *answer = device_at(advice->preferred); break;
  case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION:
  case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID:
    *answer = device_at(advice->prefetched);
    break;
  case CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE: *answer = (int)advice->preferred.type; break;
  case CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE:
    *answer = (int)advice->prefetched.type;
    break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuMemRangeGetAttributes(void **data, size_t *data_sizes,
                                    CUmem_range_attribute *attributes, size_t count,
                                    CUdeviceptr address, size_t size) {
  if (data == NULL || data_sizes == NULL || attributes == NULL || count == 0)
    return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; i++)
    CHECK(vm_cuMemRangeGetAttribute(data[i], data_sizes[i], attributes[i], address, size));
  return CUDA_SUCCESS;
}
