// The map of all memory that kernels may touch. Devices and the host share one address space, so
// one map serves every device, and pinned and managed memory need no copies. The bytes of a
// device's own memory lie elsewhere than at its addresses, where the host would fault. Thread-safe.
#ifndef VM_DEVICE_MEMORY_H
#define VM_DEVICE_MEMORY_H

#include <ptxvm/core.h>

typedef struct vm_memory vm_memory;
struct vm_observer;

typedef enum vm_region_kind {
  VM_REGION_DEVICE,
  VM_REGION_MANAGED,
  VM_REGION_PINNED,
  VM_REGION_REGISTERED, // The host program's own memory.
  VM_REGION_VARIABLE,   // A module's .global variable.
  VM_REGION_CONSTANT,   // All the .const variables of a program.
  VM_REGION_HEAP,       // What device malloc hands out.
  VM_REGION_INTERNAL,   // The workspace of a cooperative launch.
} vm_region_kind;

typedef struct vm_region {
  uint64_t address;
  uint64_t size;
  char *bytes;     // Where the machine reaches it.
  uint64_t serial; // Counts from 1 and never repeats.
  vm_region_kind kind;
  uint32_t device;  // Below 64.
  bool read_only;   // For kernels.
  bool is_managed;  // A variable that every device reaches.
  uint32_t flags;   // The caller's own.
  void *owner;      // The caller's own.
  const char *name; // Of a variable, or NULL. Not copied.
} vm_region;

// Not for a device address.
static inline void *vm_host_pointer(uint64_t address) {
  return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static inline char *vm_region_bytes(const vm_region *region, uint64_t address) {
  return region->bytes + (address - region->address);
}

static inline bool vm_region_is_hosts_too(const vm_region *region) {
  return region->kind == VM_REGION_MANAGED || region->kind == VM_REGION_PINNED ||
         region->is_managed;
}

// Whether it is writable memory that the program itself has asked to register.
static inline bool vm_region_is_registered(const vm_region *region) {
  return region->kind == VM_REGION_REGISTERED && region->name == NULL && !region->read_only &&
         region->bytes == vm_host_pointer(region->address);
}

// Whether the host may dereference device memory, by PTXVM_OPEN_DEVICE_MEMORY.
bool vm_memory_is_open(const vm_memory *memory);

// A second map, in which kernels find what this one lacks; or NULL. See host_memory.h.
vm_memory *vm_memory_host(const vm_memory *memory);

ptxvm_status vm_memory_create(vm_memory **memory);

// Frees what is still allocated. No launch may be running. NULL is allowed.
void vm_memory_destroy(vm_memory *memory);

// Allocates region->size bytes (not 0), zeroed, page-aligned and followed by a gap that belongs to
// no region. Fills in `address`, `bytes` and `serial`, and keeps a copy of the rest.
ptxvm_status vm_memory_allocate(vm_memory *memory, vm_region *region);

// Lets kernels use the range that `region` names, which is the host's own unless `bytes` is set.
// INVALID_STATE if it overlaps a region.
ptxvm_status vm_memory_register(vm_memory *memory, vm_region *region);

// Frees or unregisters the region that starts at `address`; false if none does. The pages of an
// allocation outlive any running launch that has used them.
bool vm_memory_release(vm_memory *memory, uint64_t address);

// Call this before mapping other pages over a region's, or a later region may be given them.
void vm_memory_note_remapping(vm_memory *memory, uint64_t address);

// Copies the region that holds `address`; false if none does.
bool vm_memory_find(vm_memory *memory, uint64_t address, vm_region *region);

// Where the machine reaches an address: in its region, or else at the address itself.
char *vm_memory_bytes(vm_memory *memory, uint64_t address);

// Copies the first region that starts at or after `address`; false if none does.
bool vm_memory_next(vm_memory *memory, uint64_t address, vm_region *region);

// The bytes allocated on a device, not counting pinned and registered memory.
uint64_t vm_memory_used(vm_memory *memory, uint32_t device);

// Reports allocations, releases and the notes below to `observer`, which NULL turns off. Freed
// addresses are then not soon used again. Call it while no other thread uses the map.
void vm_memory_observe(vm_memory *memory, const struct vm_observer *observer);

// Tell the observer, if any, that the host has set or copied bytes. Either side may be host memory.
void vm_memory_note_write(vm_memory *memory, uint64_t address, uint64_t size);
void vm_memory_note_copy(vm_memory *memory, uint64_t to, uint64_t from, uint64_t size);

#endif
