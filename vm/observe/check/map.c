// Growing and emptying a map.
#include "vm/observe/check/map.h"

#include <string.h>

#include "base/mem.h"

enum { LEAST_SLOTS = 16, MOST_KEPT_SLOTS = 256 };

static bool grow(check_map *map) {
  check_map larger = {.capacity = max_u64(2 * map->capacity, LEAST_SLOTS), .count = map->count};
  larger.slots = mem_calloc(larger.capacity, sizeof *larger.slots);
  if (larger.slots == NULL) return false;
  for (size_t i = 0; i < map->capacity; i++) {
    if (map->slots[i].value != NULL) *check_map_slot(&larger, map->slots[i].key) = map->slots[i];
  }
  mem_free(map->slots);
  *map = larger;
  return true;
}

bool check_map_put(check_map *map, uint64_t key, void *value) {
  if (2 * map->count >= map->capacity && !grow(map)) return false;
  check_slot *slot = check_map_slot(map, key);
  map->count += slot->value == NULL;
  *slot = (check_slot){key, value};
  return true;
}

void *check_map_open(check_map *map, uint64_t key, size_t bytes) {
  void *value = check_map_find(map, key);
  if (value != NULL) return value;
  value = mem_calloc(1, bytes);
  if (value != NULL && check_map_put(map, key, value)) return value;
  mem_free(value);
  return NULL;
}

void check_map_clear(check_map *map) {
  if (map->capacity > MOST_KEPT_SLOTS) check_map_free(map);
  if (map->count != 0) memset(map->slots, 0, map->capacity * sizeof *map->slots);
  map->count = 0;
}

void check_map_free(check_map *map) {
  mem_free(map->slots);
  *map = (check_map){0};
}

void check_map_free_values(check_map *map) {
  for (size_t i = 0; i < map->capacity; i++) mem_free(map->slots[i].value);
  check_map_free(map);
}
