// A sorted table of allocations, and the written state of their bytes.
#include "vm/observe/check/allocations.h"

#include <string.h>

#include "base/mem.h"
#include "vm/observe/check/bitmap.h"

static size_t index_below(const check_table *table, uint64_t address) {
  size_t low = 0;
  size_t high = table->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (table->items[middle]->address > address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void free_allocation(check_allocation *allocation) {
  mem_free(allocation->written);
  mem_free(allocation->name);
  mem_free(allocation);
}

// The pages of a large bitmap cost nothing until they are touched.
static uint64_t *new_bitmap(uint64_t size) { return mem_calloc(size / 64 + 1, sizeof(uint64_t)); }

static uint64_t end_of(const check_allocation *allocation) {
  return allocation->address + max_u64(allocation->size, 1);
}

check_allocation *check_table_add(check_table *table, const check_allocation *model,
                                  bool starts_unwritten) {
  size_t item_size = sizeof(check_allocation *);
  if (mem_reserve(&table->items, &table->capacity, table->count + 1, item_size) != PTXVM_OK) {
    return NULL;
  }
  check_allocation *added = mem_dup(model, sizeof *model);
  if (added == NULL) return NULL;
  if (starts_unwritten && (added->written = new_bitmap(added->size)) == NULL) {
    mem_free(added);
    return NULL;
  }
  size_t first = index_below(table, end_of(added) - 1);
  size_t end = first;
  while (end < table->count && end_of(table->items[end]) > added->address) {
    free_allocation(table->items[end++]);
  }
  memmove(&table->items[first + 1], &table->items[end], (table->count - end) * item_size);
  table->count = table->count + 1 - (end - first);
  table->items[first] = added;
  return added;
}

check_allocation *check_table_below(const check_table *table, uint64_t address) {
  size_t index = index_below(table, address);
  return index < table->count ? table->items[index] : NULL;
}

check_allocation *check_table_near(const check_table *table, uint64_t address, uint64_t reach) {
  size_t index = index_below(table, address);
  check_allocation *below = index < table->count ? table->items[index] : NULL;
  check_allocation *above = index > 0 ? table->items[index - 1] : NULL;
  if (check_allocation_holds(below, address)) return below;
  uint64_t past = below != NULL ? address - below->address - below->size : UINT64_MAX;
  uint64_t before = above != NULL ? above->address - address : UINT64_MAX;
  if (min_u64(past, before) > reach) return NULL;
  return past <= before ? below : above;
}

void check_table_free(check_table *table) {
  for (size_t i = 0; i < table->count; i++) free_allocation(table->items[i]);
  mem_free(table->items);
  *table = (check_table){0};
}

static void count_all_as_written(check_allocation *allocation) {
  mem_free(allocation->written);
  allocation->written = NULL;
}

void check_allocation_retire(check_allocation *allocation) {
  allocation->is_freed = true;
  count_all_as_written(allocation);
}

void check_allocation_write(check_allocation *allocation, uint64_t address, uint64_t size) {
  if (!check_allocation_holds(allocation, address) || allocation->written == NULL) return;
  uint64_t offset = address - allocation->address;
  if (offset == 0 && size >= allocation->size) {
    count_all_as_written(allocation);
  } else {
    bitmap_fill(allocation->written, offset, min_u64(offset + size, allocation->size), true);
  }
}

// The host writes to any other kind unseen, so a mark of "unwritten" there could go stale.
static bool make_bitmap(check_allocation *allocation) {
  if (allocation->written != NULL) return true;
  if (allocation->kind != VM_REGION_DEVICE || allocation->is_freed) return false;
  allocation->written = new_bitmap(allocation->size);
  if (allocation->written != NULL) bitmap_fill(allocation->written, 0, allocation->size, true);
  return allocation->written != NULL;
}

void check_allocation_copy(check_allocation *to, uint64_t to_address, const check_allocation *from,
                           uint64_t from_address, uint64_t size) {
  if (!check_allocation_holds(to, to_address)) return;
  if (!check_allocation_holds(from, from_address) || from->written == NULL) {
    check_allocation_write(to, to_address, size);
    return;
  }
  uint64_t source = from_address - from->address;
  uint64_t target = to_address - to->address;
  uint64_t end = source + min_u64(size, min_u64(from->size - source, to->size - target));
  for (bool is_written = true; source < end; is_written = !is_written) {
    uint64_t length = bitmap_find(from->written, source, end, !is_written) - source;
    if (is_written ? to->written != NULL : make_bitmap(to)) {
      bitmap_fill(to->written, target, target + length, is_written);
    }
    source += length;
    target += length;
  }
}
