// The allocations that the checker knows, live and freed. Not thread-safe.
#ifndef VM_OBSERVE_CHECK_ALLOCATIONS_H
#define VM_OBSERVE_CHECK_ALLOCATIONS_H

#include <ptxvm/check.h>
#include <stdatomic.h>

#include "vm/device/memory.h"

// A thread at an instruction, in strings that outlive the launch.
typedef struct check_caller {
  const char *kernel;
  uint64_t place; // As in check_site.
  ptxvm_finding_site site;
} check_caller;

typedef struct check_allocation {
  uint64_t address;
  uint64_t size;
  uint64_t reach; // What the machine lets kernels touch.
  uint8_t *bytes;
  uint64_t number; // From 1, among the program's allocations or among the blocks of the heap.
  vm_region_kind kind;
  const char *name; // Of a variable, or NULL.
  bool is_heap_block;
  bool is_hosts_too;
  bool is_registered;        // The program's own memory, which it may write.
  bool holds_unknown_blocks; // A heap that was in use before checking began.
  atomic_bool is_freed;
  bool must_be_freed;
  bool was_abandoned;          // It went with its context.
  _Atomic(uint64_t *) written; // A bit for each byte; NULL when all count as written.
  check_caller caller;         // Of device malloc.
  struct check_allocation *sides[2];
} check_allocation;

// Allocations that do not overlap, as a treap. A zeroed table is empty.
typedef struct check_table {
  check_allocation *root;
  size_t count;
} check_table;

void check_table_add(check_table *table, check_allocation *added);

// Takes out one allocation that overlaps the range, or gives NULL.
check_allocation *check_table_take(check_table *table, uint64_t address, uint64_t size);

// The allocation that starts at or below `address` and nearest to it, or NULL.
check_allocation *check_table_below(const check_table *table, uint64_t address);

// The allocation that holds `address`, or else the nearest within `reach` bytes, or NULL.
check_allocation *check_table_near(const check_table *table, uint64_t address, uint64_t reach);

static inline bool check_allocation_holds(const check_allocation *allocation, uint64_t address) {
  return allocation != NULL && address - allocation->address < allocation->size;
}

#endif
