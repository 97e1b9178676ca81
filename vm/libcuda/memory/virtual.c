// Virtual memory management. A reservation is a range of host addresses, physical memory is an
// anonymous file, and a mapping becomes a region once a device is given access to it.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "vm/libcuda/memory/memory.h"

enum { GRANULE_BYTES = 2 << 20 };

typedef struct physical {
  vmd_object object; // Its handle lasts for as long as the program or a mapping holds it.
  size_t holders;
  size_t mappings;
  int file;
  uint64_t size;
  CUmemAllocationProp properties;
} physical;

typedef struct mapping {
  uint64_t address;
  uint64_t size;
  physical *memory;
  bool is_region;
  CUmemAccess_flags access[VMD_MAX_DEVICES];
  struct mapping *next;
} mapping;

typedef struct reservation {
  vmd_object object;
  uint64_t address;
  uint64_t size;
  void *pages; // A little more than the range, so as to align it.
  size_t page_bytes;
  char *bytes; // Where the machine reaches `address`.
  mapping *mappings;
} reservation;

static void destroy_physical(void *object) {
  const physical *memory = object;
  vmd.devices[memory->properties.location.id].mapped_bytes -= memory->size;
  close(memory->file);
}

static const vmd_class physical_class = {.name = "allocation handle",
                                         .size = sizeof(physical),
                                         .not_found = CUDA_ERROR_INVALID_VALUE,
                                         .destroy = destroy_physical};

static void retire_if_unused(physical *memory) {
  if (memory->holders == 0 && memory->mappings == 0) vmd_retire(memory);
}

// Plain pages take the mapping's place, so a kernel that still runs on it harms nothing.
static void unmap(reservation *range, mapping *gone) {
  if (gone->is_region) vm_memory_release(vmd.memory, gone->address);
  (void)mmap(range->bytes + (gone->address - range->address), gone->size, PROT_READ | PROT_WRITE,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  LL_DELETE(range->mappings, gone);
  gone->memory->mappings--;
  retire_if_unused(gone->memory);
  vmd_release(gone->memory);
  mem_free(gone);
}

static void destroy_reservation(void *object) {
  reservation *range = object;
  while (range->mappings != NULL) unmap(range, range->mappings);
  if (range->pages != NULL) munmap(range->pages, range->page_bytes);
  if (range->bytes != NULL && range->bytes != vm_host_pointer(range->address))
    munmap(range->bytes, range->size);
}

static const vmd_class reservation_class = {.size = sizeof(reservation),
                                            .destroy = destroy_reservation};

static bool is_granules(uint64_t size) { return size > 0 && size % GRANULE_BYTES == 0; }

static CUresult find_reservation(uint64_t address, uint64_t size, reservation **found) {
  for (reservation *range = vmd_first(&reservation_class); range != NULL; range = vmd_next(range)) {
    *found = range;
    if (address - range->address < range->size && size <= range->address + range->size - address)
      return CUDA_SUCCESS;
  }
  return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the range is not within one address reservation");
}

static mapping *mapping_within(const reservation *range, uint64_t address, uint64_t size) {
  mapping *each = range->mappings;
  while (each != NULL && (each->address >= address + size || address >= each->address + each->size))
    each = each->next;
  return each;
}

static CUresult find_mapping(uint64_t address, mapping **found) {
  reservation *range = NULL;
  CHECK(find_reservation(address, 1, &range));
  *found = mapping_within(range, address, 1);
  return *found != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult check_properties(const CUmemAllocationProp *properties) {
  if (properties == NULL || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED)
    return CUDA_ERROR_INVALID_VALUE;
  if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "the machine maps only the memory of devices");
  return vmd_device_check(properties->location.id);
}

CUresult vm_cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *properties,
                                          CUmemAllocationGranularity_flags which) {
  if (bytes == NULL || (unsigned)which > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED)
    return CUDA_ERROR_INVALID_VALUE;
  if (properties == NULL || properties->location.type != CU_MEM_LOCATION_TYPE_INVALID)
    CHECK(check_properties(properties));
  *bytes = GRANULE_BYTES;
  return CUDA_SUCCESS;
}

static void *reserve(uint64_t hint, size_t size) {
  void *pages = mmap(vm_host_pointer(hint), size, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages != MAP_FAILED ? pages : NULL;
}

CUresult vm_cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                                CUdeviceptr hint, unsigned long long flags) {
  if (address == NULL || !is_granules(size) || (alignment & (alignment - 1)) != 0 || flags != 0)
    return CUDA_ERROR_INVALID_VALUE;
  alignment = max_u64(alignment, GRANULE_BYTES);
  if (size > SIZE_MAX - alignment) return CUDA_ERROR_OUT_OF_MEMORY;
  reservation *range = vmd_new_published(&reservation_class, NULL);
  if (range == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  range->size = size;
  range->page_bytes = size + alignment;
  range->pages = reserve(hint, range->page_bytes);
  range->address = round_up((uintptr_t)range->pages, alignment);
  range->bytes = vm_memory_is_open(vmd.memory) ? vm_host_pointer(range->address) : reserve(0, size);
  if (range->pages == NULL || range->bytes == NULL) {
    vmd_retire(range);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *address = range->address;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemAddressFree(CUdeviceptr address, size_t size) {
  reservation *range = NULL;
  CHECK(find_reservation(address, size, &range));
  if (size != range->size || range->mappings != NULL) return CUDA_ERROR_INVALID_VALUE;
  vmd_retire(range);
  return CUDA_SUCCESS;
}

// It takes over the file, which is -1 if there was none to be had.
static CUresult publish_physical(int file, size_t size, const CUmemAllocationProp *properties,
                                 CUmemGenericAllocationHandle *handle) {
  physical *memory = file >= 0 ? vmd_new(&physical_class, NULL) : NULL;
  if (memory == NULL) {
    if (file >= 0) close(file);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  memory->holders = 1;
  memory->file = file;
  memory->size = size;
  memory->properties = *properties;
  vmd.devices[properties->location.id].mapped_bytes += size;
  CHECK(vmd_publish(memory));
  *handle = (uintptr_t)vmd_handle(memory);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                        const CUmemAllocationProp *properties, unsigned long long flags) {
  if (handle == NULL || !is_granules(size) || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(check_properties(properties));
  CHECK(vmd_device_check_room(properties->location.id, size));
  return publish_physical(vmd_shared_file_new(size), size, properties, handle);
}

CUresult vm_cuMemImportFromShareableHandle(CUmemGenericAllocationHandle *handle, void *shared,
                                           CUmemAllocationHandleType type) {
  const vmd_context *context = vmd_current();
  const int file = (int)(intptr_t)shared;
  uint64_t size = 0;
  if (handle == NULL || type != CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR)
    return CUDA_ERROR_INVALID_VALUE;
  if (!vmd_shared_file_size(file, &size) || !is_granules(size))
    return vmd_fail(CUDA_ERROR_UNKNOWN, "file descriptor %d is not an exported allocation", file);
  const CUmemAllocationProp properties = {
      .type = CU_MEM_ALLOCATION_TYPE_PINNED,
      .location = {CU_MEM_LOCATION_TYPE_DEVICE, context != NULL ? context->device : 0}};
  return publish_physical(fcntl(file, F_DUPFD_CLOEXEC, 0), size, &properties, handle);
}

static CUresult find_physical(CUmemGenericAllocationHandle handle, physical **memory) {
  CHECK(vmd_find(&physical_class, vm_host_pointer(handle), memory));
  return (*memory)->holders > 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuMemExportToShareableHandle(void *shared, CUmemGenericAllocationHandle handle,
                                         CUmemAllocationHandleType type, unsigned long long flags) {
  physical *memory = NULL;
  CHECK(find_physical(handle, &memory));
  if (!(memory->properties.requestedHandleTypes & type))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the allocation did not request that type of handle");
  return vmd_shared_file_give(memory->file, shared, type, flags);
}

CUresult vm_cuMemRelease(CUmemGenericAllocationHandle handle) {
  physical *memory = NULL;
  CHECK(find_physical(handle, &memory));
  memory->holders--;
  retire_if_unused(memory);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address) {
  mapping *found = NULL;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_mapping((uintptr_t)address, &found));
  found->memory->holders++;
  *handle = (uintptr_t)vmd_handle(found->memory);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
                                                   CUmemGenericAllocationHandle handle) {
  physical *memory = NULL;
  if (properties == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_physical(handle, &memory));
  *properties = memory->properties;
  return CUDA_SUCCESS;
}

CUresult vm_cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                     CUmemGenericAllocationHandle handle, unsigned long long flags) {
  reservation *range = NULL;
  physical *memory = NULL;
  if (!is_granules(address) || !is_granules(size) || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_physical(handle, &memory));
  CHECK(find_reservation(address, size, &range));
  if (offset != 0 || size != memory->size)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "an allocation is mapped whole");
  if (mapping_within(range, address, size) != NULL)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "part of the range is already mapped");
  mapping *made = mem_alloc(sizeof *made);
  if (made == NULL || mmap(range->bytes + (address - range->address), size, PROT_READ | PROT_WRITE,
                           MAP_FIXED | MAP_SHARED, memory->file, 0) == MAP_FAILED) {
    mem_free(made);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *made = (mapping){.address = address, .size = size, .memory = vmd_retain(memory)};
  memory->mappings++;
  LL_PREPEND(range->mappings, made);
  return CUDA_SUCCESS;
}

CUresult vm_cuMemUnmap(CUdeviceptr address, size_t size) {
  reservation *range = NULL;
  vmd_context *context = vmd_current();
  if (context != NULL) (void)vmd_context_wait(context);
  if (!is_granules(size)) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_reservation(address, size, &range));
  const mapping *first = mapping_within(range, address, 1);
  const mapping *last = mapping_within(range, address + size - 1, 1);
  if ((first != NULL && first->address != address) ||
      (last != NULL && last->address + last->size != address + size))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a mapping is unmapped whole");
  for (mapping *each; (each = mapping_within(range, address, size)) != NULL;) unmap(range, each);
  return CUDA_SUCCESS;
}

// The region allows what any device is allowed.
static CUresult grant(reservation *range, mapping *to, const CUmemAccessDesc *grants,
                      size_t count) {
  const CUdevice home = to->memory->properties.location.id;
  for (size_t i = 0; i < count; i++) {
    if (!vmd_location_is_device(&grants[i].location)) return CUDA_ERROR_INVALID_VALUE;
    to->access[grants[i].location.id] = grants[i].flags;
    vmd.devices[grants[i].location.id].granted_devices |= vmd_device_bit(home);
  }
  unsigned allowed = 0;
  for (int device = 0; device < vmd.device_count; device++) allowed |= to->access[device];
  vm_region region = {.address = to->address,
                      .size = to->size,
                      .bytes = range->bytes + (to->address - range->address),
                      .kind = VM_REGION_REGISTERED,
                      .device = (uint32_t)home,
                      .read_only = allowed != CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
                      .owner = range};
  vm_region old;
  if (to->is_region && allowed != 0 && vm_memory_find(vmd.memory, to->address, &old) &&
      old.read_only == region.read_only)
    return CUDA_SUCCESS;
  if (to->is_region) vm_memory_release(vmd.memory, to->address);
  ptxvm_status status = allowed != 0 ? vm_memory_register(vmd.memory, &region) : PTXVM_OK;
  to->is_region = allowed != 0 && status == PTXVM_OK;
  return vmd_from_status(status, CUDA_ERROR_INVALID_VALUE);
}

CUresult vm_cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *grants,
                           size_t count) {
  reservation *range = NULL;
  if (grants == NULL || count == 0 || !is_granules(size)) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_reservation(address, size, &range));
  for (uint64_t at = address; at < address + size;) {
    mapping *each = mapping_within(range, at, 1);
    if (each == NULL) return vmd_fail(CUDA_ERROR_INVALID_VALUE, "part of the range is not mapped");
    CHECK(grant(range, each, grants, count));
    at = each->address + each->size;
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                           CUdeviceptr address) {
  mapping *found = NULL;
  if (flags == NULL || !vmd_location_is_device(location)) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_mapping(address, &found));
  *flags = found->access[location->id];
  return CUDA_SUCCESS;
}
