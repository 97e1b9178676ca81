// Device addresses: ranges of the process's address space with no pages behind them, so that the
// host faults on one as it does beside a GPU. Not thread-safe.
#ifndef VM_DEVICE_ADDRESSES_H
#define VM_DEVICE_ADDRESSES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct vm_reserve vm_reserve;

// A zeroed one is empty.
typedef struct vm_addresses {
  vm_reserve *open;    // Small ranges are cut from it, from the top down.
  vm_reserve *retired; // Oldest first.
  uint64_t retired_bytes;
  size_t retired_count;
} vm_addresses;

typedef struct vm_range {
  uint64_t address;
  uint64_t size;
  vm_reserve *reserve;
} vm_range;

// Fills in the rest from range->size, a multiple of the page size. False if there is no room. With
// `alone` the range shares its reserve with no other, and the caller may map pages over it.
bool vm_addresses_take(vm_addresses *addresses, vm_range *range, bool alone);

// With `retire`, the range is not used again until terabytes of others have been.
void vm_addresses_give(vm_addresses *addresses, const vm_range *range, bool retire);

// Every range must have been given back.
void vm_addresses_free(vm_addresses *addresses);

#endif
