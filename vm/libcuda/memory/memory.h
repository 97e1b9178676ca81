// Allocations. The engine's map finds the region around an address, and the region's owner is the
// driver's object for it: an allocation, a module for its variables, or a context for its heap.
#ifndef VM_LIBCUDA_MEMORY_MEMORY_H
#define VM_LIBCUDA_MEMORY_MEMORY_H

#include "vm/libcuda/shared/file.h"
#include "vm/libcuda/streams/stream.h"

// What the program has said about managed memory. One set of advice covers a whole allocation.
typedef struct vmd_advice {
  bool read_mostly;
  CUmemLocation preferred;
  CUmemLocation prefetched;
  uint64_t accessed_by; // A bit for each device, and above them one for the host.
} vmd_advice;

// It has a handle, which the program never sees, from when it is allocated until it is freed. Its
// region lasts for as long as queued work or a graph refers to it.
typedef struct vmd_allocation {
  vmd_object object;
  vm_region region;
  bool sync_memops;
  struct vmd_pool *pool; // Counted; NULL unless it came from one.
  vmd_advice advice;
  vmd_share share;   // Zeros unless processes share it.
  unsigned openings; // Of its handle, if it is another process's; else 0.

  bool in_graph; // Each launch of its graph allocates it again, at the same address.
  CUgraph allocating_graph, freeing_graph;
  const struct vmd_graph *laid_out_in; // Only compared: the graph in whose layout it has `offset`.
  uint64_t offset;
} vmd_allocation;

extern const vmd_class vmd_allocation_class;

// `region` gives the kind, size, device and flags, and for registered memory the address. Without
// a context, the allocation outlives them all.
CUresult vmd_allocate(vmd_context *context, vm_region region, vmd_allocation **allocation);

// The same, whether or not the device has room.
CUresult vmd_allocate_unchecked(vmd_context *context, vm_region region,
                                vmd_allocation **allocation);

// The region around an address, unless the program has freed it.
bool vmd_region_at(uint64_t address, vm_region *region);

// The allocation that owns a region, or NULL.
vmd_allocation *vmd_allocation_of(const vm_region *region);

// The live allocation that starts at the address, or NULL.
vmd_allocation *vmd_allocation_starting(uint64_t address);

// INVALID_VALUE unless the bytes lie in one region, or in neighbouring mappings of cuMemMap.
CUresult vmd_check_range(uint64_t address, uint64_t size, vm_region *first);

// The same for a range that is to be written.
CUresult vmd_check_target(uint64_t address, uint64_t size, vm_region *first);

// For running work: keeps a checked range alive until the result is released. If it has been
// freed meanwhile, the context faults and the result is NULL.
void *vmd_hold_range(vmd_context *context, uint64_t address, uint64_t size);

static inline bool vmd_region_is_host(const vm_region *region) {
  return region->kind == VM_REGION_PINNED || region->kind == VM_REGION_REGISTERED;
}

static inline bool vmd_host_may_touch(const vm_region *region) {
  return vmd_region_is_host(region) || region->kind == VM_REGION_MANAGED;
}

// Checks a batch of `count` items, of which each of `starts` begins a run with the same attributes.
CUresult vmd_check_batch(size_t count, const size_t *starts, size_t start_count, CUstream on);

// Waits for the work that may use the allocation, and frees it.
CUresult vmd_free_when_idle(vmd_allocation *allocation);

// ---- Pools ----

void vmd_pool_refund(struct vmd_pool *pool, uint64_t bytes);

// After a wait, pools give up what they hold beyond their thresholds.
void vmd_pools_settle(void);

#endif
