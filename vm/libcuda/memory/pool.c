// Stream-ordered allocation. Each allocation gets a region of its own, so that a kernel which runs
// off one is caught; a pool only keeps the accounts that a GPU's pool would show.
#include <string.h>
#include <unistd.h>

#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/graphs/graph_memory.h"
#include "vm/libcuda/shared/memory.h"

enum { CHUNK_BYTES = 32 << 20, LAST_ATTRIBUTE = CU_MEMPOOL_ATTR_USED_MEM_HIGH };

typedef struct vmd_pool {
  vmd_object object;
  CUdevice device;
  bool on_host;
  bool is_shareable;
  bool is_imported; // It only takes in what another process's pool has allocated.
  vm_region_kind kind;
  vmd_pool_choice *choice; // Of its place and type.
  uint64_t most_bytes;     // 0 for no limit of its own.
  uint64_t attributes[LAST_ATTRIBUTE + 1];
  CUmemAccess_flags access[VMD_MAX_DEVICES];
  struct vmd_pool *next;
} vmd_pool;

static vmd_pool *pools;

static void retire_pool(void *object) { LL_DELETE(pools, (vmd_pool *)object); }

static const vmd_class pool_class = {.name = "memory pool",
                                     .size = sizeof(vmd_pool),
                                     .not_found = CUDA_ERROR_INVALID_VALUE,
                                     .retire = retire_pool};

static CUresult find_choice(const CUmemLocation *location, CUmemAllocationType type,
                            vmd_pool_choice **choice) {
  bool is_managed = type == CU_MEM_ALLOCATION_TYPE_MANAGED;
  if (location == NULL || (!is_managed && type != CU_MEM_ALLOCATION_TYPE_PINNED))
    return CUDA_ERROR_INVALID_VALUE;
  bool on_host = location->type == CU_MEM_LOCATION_TYPE_HOST ||
                 location->type == CU_MEM_LOCATION_TYPE_HOST_NUMA ||
                 (is_managed && location->type == CU_MEM_LOCATION_TYPE_NONE);
  if (!on_host && !vmd_location_is_device(location)) return CUDA_ERROR_INVALID_VALUE;
  *choice = &vmd.pools[on_host ? VMD_MAX_DEVICES : location->id][is_managed];
  return CUDA_SUCCESS;
}

static CUresult pool_new(const CUmemLocation *location, CUmemAllocationType type, vmd_pool **made) {
  vmd_pool_choice *choice = NULL;
  CHECK(find_choice(location, type, &choice));
  vmd_pool *pool = vmd_new_published(&pool_class, NULL);
  if (pool == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  pool->choice = choice;
  pool->on_host = location->type != CU_MEM_LOCATION_TYPE_DEVICE;
  pool->device = pool->on_host ? 0 : location->id;
  pool->kind = pool->on_host ? VM_REGION_PINNED : VM_REGION_DEVICE;
  if (type == CU_MEM_ALLOCATION_TYPE_MANAGED) pool->kind = VM_REGION_MANAGED;
  if (!pool->on_host) pool->access[pool->device] = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  pool->attributes[CU_MEMPOOL_ATTR_REUSE_FOLLOW_EVENT_DEPENDENCIES] = 1;
  pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC] = 1;
  pool->attributes[CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES] = 1;
  LL_PREPEND(pools, pool);
  *made = pool;
  return CUDA_SUCCESS;
}

static void raise_to(uint64_t *value, uint64_t least) { *value = max_u64(*value, least); }

static void charge(vmd_pool *pool, uint64_t bytes) {
  uint64_t *values = pool->attributes;
  uint64_t used = values[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] += bytes;
  raise_to(&values[CU_MEMPOOL_ATTR_USED_MEM_HIGH], used);
  raise_to(&values[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT], round_up(used, CHUNK_BYTES));
  raise_to(&values[CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH], round_up(used, CHUNK_BYTES));
}

void vmd_pool_refund(vmd_pool *pool, uint64_t bytes) {
  pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT] -= bytes;
}

static void trim(vmd_pool *pool, uint64_t keep) {
  uint64_t *reserved = &pool->attributes[CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT];
  keep = max_u64(keep, pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT]);
  if (keep < *reserved) *reserved = round_up(keep, CHUNK_BYTES);
}

void vmd_pools_settle(void) {
  for (vmd_pool *pool = pools; pool != NULL; pool = pool->next)
    trim(pool, pool->attributes[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]);
}

CUresult vm_cuMemGetDefaultMemPool(CUmemoryPool *handle, CUmemLocation *location,
                                   CUmemAllocationType type) {
  vmd_pool_choice *choice = NULL;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_choice(location, type, &choice));
  if (choice->usual == NULL) CHECK(pool_new(location, type, &choice->usual));
  *handle = vmd_handle(choice->usual);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemGetMemPool(CUmemoryPool *handle, CUmemLocation *location,
                            CUmemAllocationType type) {
  vmd_pool_choice *choice = NULL;
  CHECK(find_choice(location, type, &choice));
  CHECK(vm_cuMemGetDefaultMemPool(handle, location, type));
  if (vmd_lookup(&pool_class, choice->current) != NULL) *handle = choice->current;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type,
                            CUmemoryPool handle) {
  vmd_pool_choice *choice = NULL;
  vmd_pool *pool = NULL;
  CHECK(find_choice(location, type, &choice));
  CHECK(vmd_find(&pool_class, handle, &pool));
  if (pool->choice != choice) return CUDA_ERROR_INVALID_VALUE;
  choice->current = handle;
  return CUDA_SUCCESS;
}

#define PINNED_ON(ordinal)                                                                         \
  &(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, ordinal}, CU_MEM_ALLOCATION_TYPE_PINNED

CUresult vm_cuDeviceGetDefaultMemPool(CUmemoryPool *handle, CUdevice ordinal) {
  CHECK(vmd_device_check(ordinal));
  return vm_cuMemGetDefaultMemPool(handle, PINNED_ON(ordinal));
}

CUresult vm_cuDeviceGetMemPool(CUmemoryPool *handle, CUdevice ordinal) {
  return vm_cuMemGetMemPool(handle, PINNED_ON(ordinal));
}

CUresult vm_cuDeviceSetMemPool(CUdevice ordinal, CUmemoryPool handle) {
  return vm_cuMemSetMemPool(PINNED_ON(ordinal), handle);
}

CUresult vm_cuMemPoolCreate(CUmemoryPool *handle, const CUmemPoolProps *props) {
  if (handle == NULL || props == NULL) return CUDA_ERROR_INVALID_VALUE;
  const bool can_share = props->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                         props->allocType == CU_MEM_ALLOCATION_TYPE_PINNED;
  if (props->handleTypes >
      (can_share ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR : CU_MEM_HANDLE_TYPE_NONE))
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED,
                    "the machine shares only a device's pool, by a file descriptor");
  vmd_pool *pool = NULL;
  CHECK(pool_new(&props->location, props->allocType, &pool));
  pool->is_shareable = props->handleTypes != CU_MEM_HANDLE_TYPE_NONE;
  pool->most_bytes = props->maxSize;
  *handle = vmd_handle(pool);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemPoolDestroy(CUmemoryPool handle) {
  vmd_pool *pool = NULL;
  CHECK(vmd_find(&pool_class, handle, &pool));
  if (pool == pool->choice->usual)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a default pool cannot be destroyed");
  vmd_retire(pool);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemPoolTrimTo(CUmemoryPool handle, size_t keep) {
  vmd_pool *pool = NULL;
  CHECK(vmd_find(&pool_class, handle, &pool));
  trim(pool, keep);
  return CUDA_SUCCESS;
}

// The three policies are ints, and the rest have 64 bits.
static CUresult size_attribute(CUmemPool_attribute attribute, const void *value, size_t *size) {
  *size = attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? sizeof(int) : sizeof(uint64_t);
  bool known = attribute >= 1 && (int)attribute <= LAST_ATTRIBUTE;
  return known && value != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuMemPoolGetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
  vmd_pool *pool = NULL;
  size_t size = 0;
  CHECK(vmd_find(&pool_class, handle, &pool));
  CHECK(size_attribute(attribute, value, &size));
  memcpy(value, &pool->attributes[attribute], size);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemPoolSetAttribute(CUmemoryPool handle, CUmemPool_attribute attribute, void *value) {
  vmd_pool *pool = NULL;
  size_t size = 0;
  uint64_t number = 0;
  CHECK(vmd_find(&pool_class, handle, &pool));
  CHECK(size_attribute(attribute, value, &size));
  memcpy(&number, value, size);
  if (attribute > CU_MEMPOOL_ATTR_RELEASE_THRESHOLD) {
    // A high-water mark can be reset, to the current figure that is listed just before it.
    bool is_mark = attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH ||
                   attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
    if (!is_mark || number != 0) return CUDA_ERROR_INVALID_VALUE;
    number = pool->attributes[attribute - 1];
  }
  pool->attributes[attribute] = number;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc *grants, size_t count) {
  vmd_pool *pool = NULL;
  CHECK(vmd_find(&pool_class, handle, &pool));
  if (grants == NULL && count > 0) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; i++) {
    const CUmemLocation *location = &grants[i].location;
    if (!vmd_location_is_device(location)) return CUDA_ERROR_INVALID_VALUE;
    bool is_own = !pool->on_host && location->id == pool->device;
    if (is_own && grants[i].flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
      return CUDA_ERROR_INVALID_DEVICE;
    pool->access[location->id] = grants[i].flags;
    if (grants[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE)
      vmd.devices[location->id].granted_devices |= vmd_device_bit(pool->device);
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuMemPoolGetAccess(CUmemAccess_flags *flags, CUmemoryPool handle,
                               CUmemLocation *location) {
  vmd_pool *pool = NULL;
  CHECK(vmd_find(&pool_class, handle, &pool));
  if (flags == NULL || !vmd_location_is_device(location)) return CUDA_ERROR_INVALID_VALUE;
  *flags = pool->access[location->id];
  return CUDA_SUCCESS;
}

static CUresult capture_allocation(CUdeviceptr *address, size_t bytes, const vmd_pool *pool,
                                   vmd_stream *stream) {
  vmd_work *work = NULL;
  CHECK(vmd_alloc_work_new(pool->device, bytes, &work));
  *address = ((const vmd_allocation *)work->subject)->region.address;
  return vmd_stream_submit(stream, work);
}

CUresult vm_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool handle,
                                    CUstream on) {
  vmd_stream *stream = NULL;
  vmd_pool *pool = NULL;
  CHECK(vmd_stream_find(on, &stream));
  CHECK(vmd_find(&pool_class, handle, &pool));
  if (address == NULL || pool->is_imported) return CUDA_ERROR_INVALID_VALUE;
  *address = 0;
  if (bytes == 0) return CUDA_SUCCESS;
  if (stream->capture != NULL) return capture_allocation(address, bytes, pool, stream);
  CHECK(vmd_capture_check_unsafe());
  uint64_t used = pool->attributes[CU_MEMPOOL_ATTR_USED_MEM_CURRENT];
  if (pool->most_bytes != 0 && bytes > round_up(pool->most_bytes, CHUNK_BYTES) - used)
    return vmd_fail(CUDA_ERROR_OUT_OF_MEMORY, "the pool has reached its greatest size");
  vmd_allocation *allocation = NULL;
  vm_region region = {.kind = pool->kind, .size = bytes, .device = (uint32_t)pool->device};
  CHECK(vmd_allocate(NULL, region, &allocation));
  allocation->pool = vmd_retain(pool);
  charge(pool, bytes);
  *address = allocation->region.address;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream on) {
  vmd_stream *stream = NULL;
  CUmemoryPool pool = NULL;
  CHECK(vmd_stream_find(on, &stream));
  CHECK(vm_cuDeviceGetMemPool(&pool, stream->object.context->device));
  return vm_cuMemAllocFromPoolAsync(address, bytes, pool, on);
}

// The queued work holds the last reference, so the region goes when the stream gets there.
CUresult vm_cuMemFreeAsync(CUdeviceptr address, CUstream on) {
  vmd_stream *stream = NULL;
  vmd_work *work = NULL;
  CHECK(vmd_stream_find(on, &stream));
  if (address == 0) return CUDA_SUCCESS;
  if (stream->capture != NULL) {
    CHECK(vmd_free_work_new(address, &work));
    return vmd_stream_submit(stream, work);
  }
  vmd_allocation *allocation = vmd_allocation_starting(address);
  if (allocation == NULL || (allocation->pool == NULL && vmd_region_is_host(&allocation->region)))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "no device allocation starts at 0x%llx", address);
  if (allocation->pool == NULL && allocation->region.kind == VM_REGION_MANAGED)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "managed memory is not freed in stream order");
  CHECK(vmd_capture_check_implicit(stream));
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_MEM_FREE, allocation, &work));
  vmd_retire(allocation);
  return vmd_stream_submit(stream, work);
}

// ---- Sharing. A pool's file says only which device it is on, by its size: each allocation has its
// own. ----

CUresult vm_cuMemPoolExportToShareableHandle(void *shared, CUmemoryPool handle,
                                             CUmemAllocationHandleType type,
                                             unsigned long long flags) {
  vmd_pool *pool = NULL;
  CHECK(vmd_find(&pool_class, handle, &pool));
  if (!pool->is_shareable)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the pool was not made to be shared");
  const int file = vmd_shared_file_new((uint64_t)pool->device);
  if (file < 0) return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult result = vmd_shared_file_give(file, shared, type, flags);
  close(file);
  return result;
}

CUresult vm_cuMemPoolImportFromShareableHandle(CUmemoryPool *handle, void *shared,
                                               CUmemAllocationHandleType type,
                                               unsigned long long flags) {
  vmd_pool *pool = NULL;
  uint64_t device = 0;
  if (handle == NULL || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR || flags != 0 ||
      !vmd_shared_file_size((int)(intptr_t)shared, &device) || device >= (uint64_t)vmd.device_count)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(pool_new(&(CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, (int)device},
                 CU_MEM_ALLOCATION_TYPE_PINNED, &pool));
  pool->is_imported = true;
  *handle = vmd_handle(pool);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemPoolExportPointer(CUmemPoolPtrExportData *data, CUdeviceptr address) {
  vmd_allocation *allocation = vmd_allocation_starting(address);
  if (data == NULL || allocation == NULL || allocation->pool == NULL ||
      !allocation->pool->is_shareable)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "no allocation of a shareable pool starts at 0x%llx",
                    address);
  return vmd_allocation_export(allocation, VMD_SHARED_POOL_MEMORY, data, sizeof *data);
}

CUresult vm_cuMemPoolImportPointer(CUdeviceptr *address, CUmemoryPool handle,
                                   CUmemPoolPtrExportData *data) {
  vmd_pool *pool = NULL;
  vmd_allocation *allocation = NULL;
  vmd_share share;
  CHECK(vmd_find(&pool_class, handle, &pool));
  if (address == NULL || data == NULL || !pool->is_imported) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_share_read(data, VMD_SHARED_POOL_MEMORY, CUDA_ERROR_INVALID_VALUE, &share));
  CHECK(vmd_allocation_import(&share, NULL, pool->device, &allocation));
  allocation->pool = vmd_retain(pool);
  charge(pool, share.size);
  *address = allocation->region.address;
  return CUDA_SUCCESS;
}
