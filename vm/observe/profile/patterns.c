// Finds an event's pattern among those seen lately, or learns it.
#include "vm/observe/profile/patterns.h"

#include <string.h>

enum { ALL_WARPS = (1 << VM_EVENT_WARPS) - 1 };

warp_access pattern_warp(const access_pattern *pattern, uint64_t base, uint32_t warp) {
  const pattern_key *key = &pattern->key;
  warp_access access = {.lanes = key->lanes[warp], .size = key->size, .is_shared = key->is_shared};
  for (uint32_t lane = 0; lane < WARP_LANES; lane++)
    access.addresses[lane] = base + pattern->offsets[warp * WARP_LANES + lane];
  return access;
}

static uint64_t warp_difference(const uint64_t *restrict addresses,
                                const uint64_t *restrict offsets, uint64_t base, uint32_t lanes) {
  uint64_t difference = 0;
  if (lanes == UINT32_MAX) {
    for (int lane = 0; lane < WARP_LANES; lane++)
      difference |= (addresses[lane] - base) ^ offsets[lane];
    return difference;
  }
  for (; lanes; lanes &= lanes - 1)
    difference |= (addresses[__builtin_ctz(lanes)] - base) ^ offsets[__builtin_ctz(lanes)];
  return difference;
}

static bool matches(const access_pattern *pattern, const pattern_key *key,
                    const uint64_t *addresses, uint64_t base) {
  if (memcmp(&pattern->key, key, sizeof *key) != 0) return false;
  for (size_t at = 0; key->is_listed && at < EVENT_LANES; at += WARP_LANES)
    if (warp_difference(addresses + at, pattern->offsets + at, base, key->lanes[at / WARP_LANES]))
      return false;
  return true;
}

static uint64_t offset_of_lane(const pattern_table *table, const pattern_key *key, uint32_t lane) {
  uint32_t thread = key->first_warp * WARP_LANES + lane;
  int64_t offset = 0;
  for (int axis = 0; axis < 3; thread /= table->block_shape[axis++])
    offset += (int64_t)key->slopes[axis] * (thread % table->block_shape[axis]);
  return (uint64_t)offset;
}

static void add_to_spans(access_pattern *pattern, uint64_t offset) {
  const uint64_t sector = offset & -(uint64_t)SECTOR_BYTES;
  if (pattern->span_count > 0) {
    sector_span *last = &pattern->spans[pattern->span_count - 1];
    if (sector - last->offset == last->bytes) last->bytes += SECTOR_BYTES;
    if (sector - last->offset < last->bytes) return;
  }
  pattern->spans[pattern->span_count++] = (sector_span){sector, SECTOR_BYTES};
}

static void learn(const pattern_table *table, access_pattern *pattern, const uint64_t *addresses,
                  uint64_t base) {
  const pattern_key *key = &pattern->key;
  pattern->sum = (traffic_sum){0};
  pattern->span_count = 0;
  for (uint32_t warp = 0; warp < VM_EVENT_WARPS; warp++) {
    if (!key->lanes[warp]) continue;
    for (uint32_t lanes = key->lanes[warp]; lanes; lanes &= lanes - 1) {
      uint32_t lane = warp * WARP_LANES + (uint32_t)__builtin_ctz(lanes);
      pattern->offsets[lane] =
          addresses ? addresses[lane] - base : offset_of_lane(table, key, lane);
      if (!key->is_shared) add_to_spans(pattern, pattern->offsets[lane] + key->phase);
    }
    const warp_access access = pattern_warp(pattern, base, warp);
    const traffic cost = traffic_of(&access);
    if (pattern->sum.requests++ == 0 || traffic_waste(cost) > traffic_waste(pattern->worst_cost)) {
      pattern->worst_cost = cost;
      pattern->worst_warp = warp;
    }
    pattern->sum.actual += cost.actual;
    pattern->sum.ideal += cost.ideal;
  }
}

uint64_t access_base(const vm_site *site, const vm_access_event *event) {
  if (!event->addresses) return event->form.base;
  int warp = __builtin_ctz(site->warps);
  return event->addresses[warp * WARP_LANES + __builtin_ctz(site->lanes[warp])];
}

const access_pattern *pattern_recognise(pattern_table *table, const vm_site *site,
                                        const vm_access_event *event, uint64_t base,
                                        uint32_t *hint) {
  pattern_key key = {.size = (uint8_t)event->size,
                     .is_shared = event->space == PTX_SPACE_SHARED,
                     .is_listed = event->addresses != NULL};
  key.phase = (uint8_t)(base % (key.is_shared ? BANK_BYTES : SECTOR_BYTES));
  for (int axis = 0; !key.is_listed && axis < 3; axis++)
    key.slopes[axis] = (int32_t)event->form.slopes[axis];
  if (!key.is_listed) key.first_warp = (uint16_t)site->first_warp;
  memcpy(key.lanes, site->lanes, sizeof key.lanes);
  for (int warp = 0; site->warps != ALL_WARPS && warp < VM_EVENT_WARPS; warp++)
    if (!(site->warps >> warp & 1)) key.lanes[warp] = 0;

  for (uint32_t tried = 0; tried < PATTERNS; tried++, *hint = (*hint + 1) % PATTERNS)
    if (matches(&table->patterns[*hint], &key, event->addresses, base))
      return &table->patterns[*hint];
  *hint = table->oldest++ % PATTERNS;
  table->patterns[*hint].key = key;
  learn(table, &table->patterns[*hint], event->addresses, base);
  return &table->patterns[*hint];
}
