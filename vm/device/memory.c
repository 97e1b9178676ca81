// The memory map: regions in order of address behind one lock, each with pages of its own.
#include "vm/device/memory.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/mem.h"
#include "base/settings.h"
#include "vm/device/addresses.h"
#include "vm/device/pin.h"
#include "vm/device/spare_pages.h"
#include "vm/device/tree.h"
#include "vm/observe/observer.h"

enum {
  ALLOCATION_PADDING = 256,
  GUARD_BYTES = 64 * 1024,
  HUGE_PAGE_BYTES = 2 * 1024 * 1024,
  MAX_DEVICES = 64,
};
#define MAX_REGION_BYTES (UINT64_C(1) << 46)

typedef struct entry {
  vm_region region; // First, so that a pinned region is its entry.
  vm_tree node;
  vm_memory *memory;
  vm_range range; // Without a reserve if the addresses are the pages' own.
  atomic_uint users;
  bool retires_addresses; // So that a use after free finds nothing there.
  bool is_remapped;
} entry;

struct vm_memory {
  pthread_mutex_t lock;
  vm_tree *entries;
  uint64_t last_serial;
  uint64_t used[MAX_DEVICES];
  const vm_observer *observer;
  vm_addresses addresses;
  vm_spare_pages spare;
  bool is_open;
  vm_memory *host;
};

static bool counts_as_used(const vm_region *region) {
  return region->kind != VM_REGION_PINNED && region->kind != VM_REGION_REGISTERED;
}

uint64_t vm_region_reach(const vm_region *region) {
  bool is_ours = region->kind != VM_REGION_REGISTERED;
  return is_ours ? round_up(region->size, ALLOCATION_PADDING) : region->size;
}

static entry *entry_of(vm_tree *node) {
  return node != NULL ? (entry *)((char *)node - offsetof(entry, node)) : NULL;
}

static entry *at_or_below(const vm_memory *memory, uint64_t address) {
  return entry_of(vm_tree_at_or_below(memory->entries, address));
}

static ptxvm_status insert_locked(vm_memory *memory, entry *added) {
  vm_region *region = &added->region;
  const entry *below = at_or_below(memory, region->address + region->size - 1);
  if (below != NULL && below->region.address + below->region.size > region->address) {
    return error_set(PTXVM_ERROR_INVALID_STATE, "the range overlaps memory that is already mapped");
  }
  added->node.key = region->address;
  vm_tree_insert(&memory->entries, &added->node);
  region->serial = ++memory->last_serial;
  if (counts_as_used(region)) memory->used[region->device] += region->size;
  return PTXVM_OK;
}

static ptxvm_status insert(vm_memory *memory, vm_region *region, vm_range range) {
  entry *added = mem_calloc(1, sizeof *added);
  if (added == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  added->region = *region;
  added->memory = memory;
  added->range = range;
  added->retires_addresses = memory->observer != NULL;
  atomic_init(&added->users, 1);

  pthread_mutex_lock(&memory->lock);
  ptxvm_status status = insert_locked(memory, added);
  region->serial = added->region.serial;
  pthread_mutex_unlock(&memory->lock);

  const vm_observer *observer = memory->observer;
  if (status != PTXVM_OK) {
    mem_free(added);
  } else if (observer != NULL && observer->allocate != NULL) {
    observer->allocate(observer->user, region);
  }
  return status;
}

static ptxvm_status check_region(const vm_region *region) {
  if (region->size == 0 || region->device >= MAX_DEVICES) {
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a region needs a size, and a device below %d",
                     MAX_DEVICES);
  }
  if (region->size > MAX_REGION_BYTES) {
    return error_set(PTXVM_ERROR_OUT_OF_MEMORY, "out of device memory");
  }
  return PTXVM_OK;
}

static vm_memory *new_map(void) {
  vm_memory *memory = mem_calloc(1, sizeof *memory);
  // Every worker pins its regions at the start of a launch, and must not fall asleep over that.
  if (memory != NULL) memory->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  return memory;
}

ptxvm_status vm_memory_create(vm_memory **memory) {
  *memory = new_map();
  if (*memory == NULL) return PTXVM_ERROR_OUT_OF_MEMORY;
  (*memory)->is_open = setting_is_on("PTXVM_OPEN_DEVICE_MEMORY");
  if (!setting_is_on("PTXVM_VM_HOST_MEMORY") || ((*memory)->host = new_map()) != NULL)
    return PTXVM_OK;
  vm_memory_destroy(*memory);
  *memory = NULL;
  return PTXVM_ERROR_OUT_OF_MEMORY;
}

vm_memory *vm_memory_host(const vm_memory *memory) { return memory->host; }

bool vm_memory_is_open(const vm_memory *memory) { return memory->is_open; }

void vm_memory_destroy(vm_memory *memory) {
  if (memory == NULL) return;
  vm_memory_destroy(memory->host);
  for (entry *first; (first = entry_of(memory->entries)) != NULL;) {
    vm_tree_remove(&memory->entries, &first->node);
    vm_memory_unpin(&first->region);
  }
  vm_addresses_free(&memory->addresses);
  vm_spare_pages_free(&memory->spare);
  pthread_mutex_destroy(&memory->lock);
  mem_free(memory);
}

static bool take_addresses(vm_memory *memory, vm_range *range, bool alone) {
  pthread_mutex_lock(&memory->lock);
  bool taken = vm_addresses_take(&memory->addresses, range, alone);
  pthread_mutex_unlock(&memory->lock);
  return taken;
}

static bool hides(const vm_memory *memory, const vm_region *region) {
  return !memory->is_open && !vm_region_is_hosts_too(region);
}

// A heap is mostly never touched, and clearing it would make all of it real.
static bool may_reuse_pages(const vm_memory *memory, const vm_region *region) {
  return hides(memory, region) && region->kind != VM_REGION_HEAP;
}

static bool reuse_pages(vm_memory *memory, vm_region *region, const vm_range *range) {
  if (!may_reuse_pages(memory, region)) return false;
  pthread_mutex_lock(&memory->lock);
  region->bytes = vm_spare_pages_take(&memory->spare, range->size);
  pthread_mutex_unlock(&memory->lock);
  if (region->bytes == NULL) return false;
  region->address = range->address;
  memset(region->bytes, 0, vm_region_reach(region));
  return true;
}

static bool keep_pages(vm_memory *memory, const vm_region *region, const vm_range *range) {
  if (!may_reuse_pages(memory, region)) return false;
  pthread_mutex_lock(&memory->lock);
  bool is_kept = vm_spare_pages_keep(&memory->spare, region->bytes, range->size);
  pthread_mutex_unlock(&memory->lock);
  return is_kept;
}

// Gives a region its addresses and its pages. What the host may touch has the pages at the
// addresses; and a second time elsewhere, for the machine, if an observer is to guard the first.
static bool map_pages(vm_memory *memory, vm_region *region, vm_range *range) {
  const int access = PROT_READ | PROT_WRITE;
  const vm_observer *observer = memory->observer;
  bool is_hidden = hides(memory, region);
  bool is_twice = vm_region_is_hosts_too(region) && observer != NULL && observer->guards_host;
  if ((is_hidden || observer != NULL) && !take_addresses(memory, range, !is_hidden)) return false;
  if (reuse_pages(memory, region, range)) return true;

  void *place = is_hidden || is_twice ? NULL : vm_host_pointer(range->address);
  int flags = MAP_ANONYMOUS | (is_twice ? MAP_SHARED : MAP_PRIVATE) | (place ? MAP_FIXED : 0);
  void *pages = mmap(place, range->size, access, flags, -1, 0);
  if (pages == MAP_FAILED) return false;
  region->bytes = pages;
  region->address = range->reserve != NULL ? range->address : (uintptr_t)pages;
  if (region->size >= HUGE_PAGE_BYTES && region->kind != VM_REGION_HEAP) {
    madvise(pages, range->size, MADV_HUGEPAGE);
  }
  return !is_twice || mremap(pages, 0, range->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                             vm_host_pointer(range->address)) != MAP_FAILED;
}

static void unmap_pages(const entry *gone) {
  vm_memory *memory = gone->memory;
  const vm_region *region = &gone->region;
  const vm_range *range = &gone->range;
  if (region->bytes != NULL && region->bytes != vm_host_pointer(range->address) &&
      (gone->is_remapped || !keep_pages(memory, region, range))) {
    munmap(region->bytes, range->size);
  }
  if (range->reserve == NULL) return;
  pthread_mutex_lock(&memory->lock);
  vm_addresses_give(&memory->addresses, range, gone->retires_addresses);
  pthread_mutex_unlock(&memory->lock);
}

ptxvm_status vm_memory_allocate(vm_memory *memory, vm_region *region) {
  TRY(check_region(region));
  vm_range range = {.size = round_up(region->size, GUARD_BYTES) + GUARD_BYTES};
  region->bytes = NULL;
  ptxvm_status status = map_pages(memory, region, &range)
                            ? insert(memory, region, range)
                            : error_set(PTXVM_ERROR_OUT_OF_MEMORY, "out of device memory");
  if (status != PTXVM_OK)
    unmap_pages(&(entry){.region = *region, .memory = memory, .range = range});
  return status;
}

ptxvm_status vm_memory_register(vm_memory *memory, vm_region *region) {
  TRY(check_region(region));
  if (region->address == 0 || region->address > UINT64_MAX - region->size) {
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "the host range is not valid");
  }
  region->kind = VM_REGION_REGISTERED;
  if (region->bytes == NULL) region->bytes = vm_host_pointer(region->address);
  return insert(memory, region, (vm_range){0});
}

bool vm_memory_release(vm_memory *memory, uint64_t address) {
  pthread_mutex_lock(&memory->lock);
  entry *below = at_or_below(memory, address);
  bool found = below != NULL && below->region.address == address;
  vm_region *region = found ? &below->region : NULL;
  if (found) {
    vm_tree_remove(&memory->entries, &below->node);
    if (counts_as_used(region)) memory->used[region->device] -= region->size;
  }
  pthread_mutex_unlock(&memory->lock);
  if (!found) return false;

  const vm_observer *observer = memory->observer;
  if (observer != NULL && observer->release != NULL) observer->release(observer->user, region);
  vm_memory_unpin(region);
  return true;
}

void vm_memory_note_remapping(vm_memory *memory, uint64_t address) {
  pthread_mutex_lock(&memory->lock);
  at_or_below(memory, address)->is_remapped = true;
  pthread_mutex_unlock(&memory->lock);
}

vm_region *vm_memory_pin(vm_memory *memory, uint64_t address) {
  pthread_mutex_lock(&memory->lock);
  entry *found = at_or_below(memory, address);
  bool holds = found != NULL && address - found->region.address < vm_region_reach(&found->region);
  if (holds) atomic_fetch_add(&found->users, 1);
  pthread_mutex_unlock(&memory->lock);
  if (holds) return &found->region;
  return memory->host != NULL ? vm_memory_pin(memory->host, address) : NULL;
}

void vm_memory_unpin(vm_region *region) {
  entry *unpinned = (entry *)region;
  if (atomic_fetch_sub(&unpinned->users, 1) != 1) return;
  if (region->kind != VM_REGION_REGISTERED) unmap_pages(unpinned);
  mem_free(unpinned);
}

bool vm_memory_find(vm_memory *memory, uint64_t address, vm_region *region) {
  pthread_mutex_lock(&memory->lock);
  const entry *found = at_or_below(memory, address);
  bool holds = found != NULL && address - found->region.address < found->region.size;
  if (holds) *region = found->region;
  pthread_mutex_unlock(&memory->lock);
  return holds;
}

char *vm_memory_bytes(vm_memory *memory, uint64_t address) {
  vm_region region;
  return vm_memory_find(memory, address, &region) ? vm_region_bytes(&region, address)
                                                  : vm_host_pointer(address);
}

bool vm_memory_next(vm_memory *memory, uint64_t address, vm_region *region) {
  pthread_mutex_lock(&memory->lock);
  const entry *next = entry_of(vm_tree_at_or_above(memory->entries, address));
  if (next != NULL) *region = next->region;
  pthread_mutex_unlock(&memory->lock);
  return next != NULL;
}

uint64_t vm_memory_used(vm_memory *memory, uint32_t device) {
  pthread_mutex_lock(&memory->lock);
  uint64_t used = device < MAX_DEVICES ? memory->used[device] : 0;
  pthread_mutex_unlock(&memory->lock);
  return used;
}

void vm_memory_observe(vm_memory *memory, const vm_observer *observer) {
  memory->observer = observer;
  if (memory->host != NULL) memory->host->observer = observer;
}

void vm_memory_note_write(vm_memory *memory, uint64_t address, uint64_t size) {
  const vm_observer *observer = memory->observer;
  if (observer != NULL && observer->host_write != NULL) {
    observer->host_write(observer->user, address, size);
  }
}

void vm_memory_note_copy(vm_memory *memory, uint64_t to, uint64_t from, uint64_t size) {
  const vm_observer *observer = memory->observer;
  if (observer != NULL && observer->host_copy != NULL) {
    observer->host_copy(observer->user, to, from, size);
  }
}
