// Kernels repeat a few patterns of addresses at different bases, so each pattern's cost is worked
// out once and then recognised.
#ifndef VM_OBSERVE_PROFILE_PATTERNS_H
#define VM_OBSERVE_PROFILE_PATTERNS_H

#include "vm/observe/observer.h"
#include "vm/observe/profile/traffic.h"

enum { PATTERNS = 48, EVENT_LANES = VM_EVENT_WARPS * WARP_LANES };

// All that an event's cost depends on, but for addresses that are listed.
typedef struct pattern_key {
  uint32_t lanes[VM_EVENT_WARPS];
  int32_t slopes[3];   // Of a form.
  uint16_t first_warp; // Likewise.
  uint8_t size;
  uint8_t phase; // The base address, within a sector or a word.
  uint32_t is_shared;
  uint32_t is_listed;
} pattern_key;

// Sectors that follow each other.
typedef struct sector_span {
  uint64_t offset; // From the base's sector.
  uint64_t bytes;
} sector_span;

typedef struct access_pattern {
  pattern_key key;
  traffic_sum sum;
  traffic worst_cost;
  uint32_t worst_warp;
  uint32_t span_count;
  uint64_t offsets[EVENT_LANES];  // From the base.
  sector_span spans[EVENT_LANES]; // They may overlap. Shared memory has none.
} access_pattern;

// It starts as zeros, but for the shape.
typedef struct pattern_table {
  uint32_t block_shape[3];
  uint32_t oldest;
  access_pattern patterns[PATTERNS];
} pattern_table;

// A form's base, or else the first address.
uint64_t access_base(const vm_site *site, const vm_access_event *event);

// The result lasts until the next call. `hint` is the caller's memory of where to look first.
const access_pattern *pattern_recognise(pattern_table *table, const vm_site *site,
                                        const vm_access_event *event, uint64_t base,
                                        uint32_t *hint);

warp_access pattern_warp(const access_pattern *pattern, uint64_t base, uint32_t warp);

#endif
