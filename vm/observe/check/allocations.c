// A search tree of allocations, which a hash of their addresses keeps shallow.
#include "vm/observe/check/allocations.h"

#include "base/macros.h"

static uint64_t priority(const check_allocation *node) {
  uint64_t mixed = node->address * UINT64_C(0x9E3779B97F4A7C15);
  return (mixed ^ mixed >> 32) * UINT64_C(0x9E3779B97F4A7C15);
}

void check_table_add(check_table *table, check_allocation *added) {
  check_allocation **link = &table->root;
  while (*link != NULL && priority(*link) > priority(added)) {
    link = &(*link)->sides[added->address > (*link)->address];
  }
  check_allocation **ends[2] = {&added->sides[0], &added->sides[1]};
  for (check_allocation *rest = *link; rest != NULL;) {
    bool side = rest->address > added->address;
    *ends[side] = rest;
    ends[side] = &rest->sides[!side];
    rest = rest->sides[!side];
  }
  *ends[0] = *ends[1] = NULL;
  *link = added;
  table->count++;
}

check_allocation *check_table_take(check_table *table, uint64_t address, uint64_t size) {
  check_allocation *taken = check_table_below(table, address + max_u64(size, 1) - 1);
  if (taken == NULL || taken->address + max_u64(taken->size, 1) <= address) return NULL;
  check_allocation **link = &table->root;
  while (*link != taken) link = &(*link)->sides[taken->address > (*link)->address];
  check_allocation *rest[2] = {taken->sides[0], taken->sides[1]};
  while (rest[0] != NULL && rest[1] != NULL) {
    bool side = priority(rest[1]) > priority(rest[0]);
    *link = rest[side];
    link = &rest[side]->sides[!side];
    rest[side] = *link;
  }
  *link = rest[rest[0] == NULL];
  table->count--;
  return taken;
}

// The nearest at or below the address, and the nearest above it.
static void find_neighbours(const check_table *table, uint64_t address,
                            check_allocation *nearest[2]) {
  nearest[0] = nearest[1] = NULL;
  for (check_allocation *node = table->root; node != NULL;) {
    bool is_above = node->address > address;
    nearest[is_above] = node;
    node = node->sides[!is_above];
  }
}

check_allocation *check_table_below(const check_table *table, uint64_t address) {
  check_allocation *nearest[2];
  find_neighbours(table, address, nearest);
  return nearest[0];
}

check_allocation *check_table_near(const check_table *table, uint64_t address, uint64_t reach) {
  check_allocation *nearest[2];
  find_neighbours(table, address, nearest);
  if (check_allocation_holds(nearest[0], address)) return nearest[0];
  uint64_t past = nearest[0] ? address - nearest[0]->address - nearest[0]->size : UINT64_MAX;
  uint64_t before = nearest[1] ? nearest[1]->address - address : UINT64_MAX;
  return min_u64(past, before) > reach ? NULL : nearest[past > before];
}
