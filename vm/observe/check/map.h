// A table from numbers to pointers, for the look-ups that each access makes. It has open addressing
// and needs no handle in its items, which uthash would. A zeroed one is empty. Not thread-safe.
#ifndef VM_OBSERVE_CHECK_MAP_H
#define VM_OBSERVE_CHECK_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct check_slot {
  uint64_t key;
  void *value; // NULL in a vacant slot.
} check_slot;

typedef struct check_map {
  check_slot *slots;
  size_t capacity; // A power of two, or 0.
  size_t count;
} check_map;

// The key's slot, or else the vacant one where it belongs. The map has some capacity.
static inline check_slot *check_map_slot(const check_map *map, uint64_t key) {
  size_t index = (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> 32);
  for (;; index++) {
    check_slot *slot = &map->slots[index & (map->capacity - 1)];
    if (slot->value == NULL || slot->key == key) return slot;
  }
}

static inline void *check_map_find(const check_map *map, uint64_t key) {
  return map->count != 0 ? check_map_slot(map, key)->value : NULL;
}

// Adds or replaces a value, which is not NULL. False if memory ran out.
bool check_map_put(check_map *map, uint64_t key, void *value);

// The key's value, which is a new zeroed block of `bytes` if it had none. NULL if memory ran out.
void *check_map_open(check_map *map, uint64_t key, size_t bytes);

// Each leaves the map empty. The first keeps a small map's room, and the last frees the values too.
void check_map_clear(check_map *map);
void check_map_free(check_map *map);
void check_map_free_values(check_map *map);

#endif
