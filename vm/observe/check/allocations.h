// The allocations that the checker knows, live and freed, and which of their bytes were written.
// Not thread-safe.
#ifndef VM_OBSERVE_CHECK_ALLOCATIONS_H
#define VM_OBSERVE_CHECK_ALLOCATIONS_H

#include <ptxvm/check.h>

#include "vm/device/memory.h"

// Who called device malloc. It outlives the launch, for the report of a leak.
typedef struct check_caller {
  const char *kernel;
  uint64_t place; // As in check_site.
  ptxvm_finding_site site;
} check_caller;

typedef struct check_allocation {
  uint64_t address;
  uint64_t size;
  const uint8_t *bytes;
  uint64_t number; // From 1, among the program's allocations or among the blocks of the heap.
  vm_region_kind kind;
  char *name; // Of a variable, or NULL.
  bool is_heap_block;
  bool holds_unknown_blocks; // A heap that was in use before checking began.
  bool is_freed;
  bool must_be_freed;
  bool was_abandoned; // It went with its context.
  uint64_t *written;  // A bit for each byte; NULL when all count as written.
  check_caller caller;
} check_allocation;

// Allocations that do not overlap, from the highest address down. A zeroed table is empty.
typedef struct check_table {
  check_allocation **items;
  size_t count;
  size_t capacity;
} check_table;

// Adds a copy of `model` in place of the freed allocations that it overlaps, with nothing written
// if `starts_unwritten`. NULL if memory ran out.
check_allocation *check_table_add(check_table *table, const check_allocation *model,
                                  bool starts_unwritten);

// The allocation that starts at or below `address` and nearest to it, or NULL.
check_allocation *check_table_below(const check_table *table, uint64_t address);

// The allocation that holds `address`, or else the nearest within `reach` bytes, or NULL.
check_allocation *check_table_near(const check_table *table, uint64_t address, uint64_t reach);

void check_table_free(check_table *table);

void check_allocation_retire(check_allocation *allocation);

// These take ranges of addresses, and leave alone what lies outside the allocations. With `from`
// NULL, all that is copied counts as written.
void check_allocation_write(check_allocation *allocation, uint64_t address, uint64_t size);
void check_allocation_copy(check_allocation *to, uint64_t to_address, const check_allocation *from,
                           uint64_t from_address, uint64_t size);

static inline bool check_allocation_holds(const check_allocation *allocation, uint64_t address) {
  return allocation != NULL && address - allocation->address < allocation->size;
}

#endif
