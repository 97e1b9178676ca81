// Makes, compares and merges footprints.
#include "vm/observe/check/footprint.h"

#include <string.h>

#include "base/mem.h"
#include "vm/observe/check/bitmap.h"

static check_layer *find(check_layer *first, unsigned use) {
  while (first != NULL && first->use != use) first = first->next_here;
  return first;
}

static bool insert(check_footprint *footprint, check_layer *layer) {
  layer->next_here = check_map_find(&footprint->pages, layer->page);
  if (!check_map_put(&footprint->pages, layer->page, layer)) return false;
  layer->next = footprint->layers;
  footprint->layers = layer;
  return true;
}

static check_layer *open_layer(check_footprint *footprint, uint64_t page, unsigned use,
                               bool is_whole) {
  check_layer *layer = find(check_map_find(&footprint->pages, page), use);
  if (layer != NULL) return footprint->latest = layer;
  layer = is_whole ? NULL : footprint->spare;
  if (layer != NULL) {
    footprint->spare = layer->next;
  } else {
    layer = mem_alloc(is_whole ? offsetof(check_layer, bytes) : sizeof *layer);
  }
  if (layer != NULL) {
    memset(layer, 0, offsetof(check_layer, bytes));
    layer->page = page;
    layer->use = (uint8_t)use;
    layer->is_whole = is_whole;
    layer->lines = is_whole ? UINT64_MAX : 0;
    if (insert(footprint, layer)) return footprint->latest = layer;
  }
  mem_free(layer);
  footprint->failed = true;
  return NULL;
}

check_layer *check_footprint_open(check_footprint *footprint, uint64_t page, unsigned use) {
  return open_layer(footprint, page, use, false);
}

void check_footprint_add_range(check_footprint *footprint, uint64_t address, uint64_t size,
                               unsigned use) {
  for (uint64_t end = address + size; address < end;) {
    if (address % CHECK_PAGE_BYTES == 0 && end - address >= CHECK_PAGE_BYTES) {
      const check_layer *layer = open_layer(footprint, address / CHECK_PAGE_BYTES, use, true);
      if (layer == NULL || layer->is_whole) {
        address += CHECK_PAGE_BYTES;
        continue;
      }
    }
    uint64_t count = min_u64(end - address, CHECK_LINE_BYTES - address % CHECK_LINE_BYTES);
    check_footprint_add_line(footprint, address / CHECK_LINE_BYTES,
                             bitmap_mask(address % CHECK_LINE_BYTES, count), use, 0);
    address += count;
  }
}

int check_layers_meet(const check_layer *a, const check_layer *b) {
  for (uint64_t lines = a->lines & b->lines; lines != 0; lines &= lines - 1) {
    unsigned line = (unsigned)__builtin_ctzll(lines);
    uint64_t both = check_layer_bytes(a, line) & check_layer_bytes(b, line);
    if (both != 0) return (int)line * CHECK_LINE_BYTES + __builtin_ctzll(both);
  }
  return -1;
}

static bool conflicts(const check_layer *layer, const check_layer *others, unsigned needed_use) {
  for (; others != NULL; others = others->next_here) {
    if (((layer->use | others->use) & needed_use) == needed_use &&
        check_uses_conflict(layer->use, others->use) && check_layers_meet(layer, others) >= 0) {
      return true;
    }
  }
  return false;
}

bool check_footprint_mixes(const check_footprint *footprint) {
  for (const check_layer *layer = footprint->layers; layer != NULL; layer = layer->next) {
    if (conflicts(layer, layer->next_here, CHECK_STRONG)) return true;
  }
  return false;
}

check_layer *check_footprint_take(check_footprint *footprint) {
  check_layer *layers = footprint->layers;
  check_map_clear(&footprint->pages);
  footprint->layers = footprint->latest = NULL;
  return layers;
}

// `from` is a launch's, and so has no whole layers.
bool check_footprint_merge(check_footprint *to, check_footprint *from) {
  bool conflicted = false;
  check_layer *layers = check_footprint_take(from);
  for (const check_layer *layer = layers; layer != NULL && !conflicted; layer = layer->next) {
    conflicted = conflicts(layer, check_map_find(&to->pages, layer->page), 0);
  }
  for (check_layer *next = NULL; layers != NULL; layers = next) {
    next = layers->next;
    check_layer *twin = find(check_map_find(&to->pages, layers->page), layers->use);
    if (twin == NULL && insert(to, layers)) continue;
    to->failed |= twin == NULL;
    for (uint64_t lines = twin && !twin->is_whole ? layers->lines : 0; lines != 0;
         lines &= lines - 1) {
      unsigned line = (unsigned)__builtin_ctzll(lines);
      check_layer_add(twin, line, layers->bytes[line], layers->sites[line]);
    }
    layers->next = from->spare;
    from->spare = layers;
  }
  to->failed |= from->failed;
  return conflicted;
}

static void free_layers(check_layer *layers) {
  for (check_layer *next = NULL; layers != NULL; layers = next) {
    next = layers->next;
    mem_free(layers);
  }
}

void check_footprint_free(check_footprint *footprint) {
  free_layers(footprint->layers);
  free_layers(footprint->spare);
  check_map_free(&footprint->pages);
  *footprint = (check_footprint){0};
}
