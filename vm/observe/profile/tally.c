// The profiler's hot path. Kernels repeat a few patterns of addresses at different bases, so each
// pattern's cost is worked out once and then recognised.
#include "vm/observe/profile/tally.h"

#include <string.h>

#include "base/mem.h"

enum {
  PATTERNS = 48,
  EVENT_LANES = VM_EVENT_WARPS * WARP_LANES,
  ALL_WARPS = (1 << VM_EVENT_WARPS) - 1
};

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

typedef struct access_pattern {
  pattern_key key;
  traffic_sum sum;
  traffic worst_cost;
  uint32_t worst_warp;
  uint64_t offsets[EVENT_LANES]; // From the base: a form's, or else the first address.
} access_pattern;

tally *tally_create(const uint32_t block_shape[3]) {
  tally *counts = mem_calloc(1, sizeof *counts);
  if (!counts) return NULL;
  memcpy(counts->block_shape, block_shape, sizeof counts->block_shape);
  counts->patterns = mem_calloc(PATTERNS, sizeof *counts->patterns);
  if (counts->patterns) return counts;
  mem_free(counts);
  return NULL;
}

void tally_free(tally *counts) {
  for (size_t i = 0; i < counts->capacity; i++) mem_free(counts->instructions[i].worst);
  mem_free(counts->instructions);
  mem_free(counts->patterns);
  mem_free(counts);
}

static bool grow(tally *counts, size_t needed) {
  size_t old = counts->capacity;
  if (mem_reserve(&counts->instructions, &counts->capacity, needed, sizeof(instruction_tally))) {
    counts->ran_out_of_memory = true;
    return false;
  }
  memset(counts->instructions + old, 0, (counts->capacity - old) * sizeof(instruction_tally));
  return true;
}

static inline instruction_tally *entry_for(const vm_site *site) {
  tally *counts = site->block_state;
  if (!counts || !site->instruction) return NULL;
  if (site->serial >= counts->capacity && !grow(counts, site->serial + 1)) return NULL;
  instruction_tally *entry = &counts->instructions[site->serial];
  if (!entry->instruction) {
    entry->instruction = site->instruction;
    entry->function = site->function;
    entry->module = site->module;
  }
  return entry;
}

// Written out so that the loop over the warps vectorises on any processor.
static inline uint32_t count_lanes(uint32_t lanes) {
  lanes -= lanes >> 1 & 0x55555555;
  lanes = (lanes & 0x33333333) + (lanes >> 2 & 0x33333333);
  lanes = (lanes + (lanes >> 4)) & 0x0F0F0F0F;
  lanes += lanes >> 8;
  return (lanes + (lanes >> 16)) & 0x3F;
}

static void count_partial(event_counts *counts, const uint32_t reached[VM_EVENT_WARPS]) {
  uint32_t warps = 0;
  uint32_t lanes = 0;
  for (int warp = 0; warp < VM_EVENT_WARPS; warp++) {
    warps += reached[warp] != 0;
    lanes += count_lanes(reached[warp]);
  }
  counts->executed += warps;
  counts->lanes += lanes;
}

void tally_instruction(const vm_site *site, const uint32_t reached[VM_EVENT_WARPS],
                       uint32_t count) {
  instruction_tally *entry = entry_for(site);
  if (!entry) return;
  entry->run_length = count;
  uint32_t in_all = UINT32_MAX;
  for (int warp = 0; warp < VM_EVENT_WARPS; warp++) in_all &= reached[warp];
  if (in_all == UINT32_MAX) {
    entry->counts.executed += VM_EVENT_WARPS;
    entry->counts.lanes += EVENT_LANES;
  } else {
    count_partial(&entry->counts, reached);
  }
  if (site->instruction->opcode != PTX_OP_BRA) return;
  for (int warp = 0; warp < VM_EVENT_WARPS; warp++)
    entry->counts.divergent += (site->warps >> warp & 1) && site->lanes[warp] != reached[warp];
}

void tally_spread_runs(tally *counts) {
  for (size_t first = 0; first < counts->capacity; first++) {
    const instruction_tally head = counts->instructions[first];
    if (!grow(counts, first + head.run_length)) return;
    for (uint32_t i = 1; i < head.run_length; i++) {
      instruction_tally *entry = &counts->instructions[first + i];
      entry->instruction = head.instruction + i;
      entry->function = head.function;
      entry->module = head.module;
      entry->counts.executed = head.counts.executed;
      entry->counts.lanes = head.counts.lanes;
    }
  }
}

void tally_scatter(const vm_site *site, uint32_t divergent_warps) {
  instruction_tally *entry = entry_for(site);
  if (entry) entry->counts.divergent += count_lanes(divergent_warps);
}

static warp_access access_of_warp(const access_pattern *pattern, uint64_t base, uint32_t warp) {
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

static uint32_t waste(traffic cost) { return cost.actual - cost.ideal; }

static uint64_t offset_of_lane(const tally *counts, const pattern_key *key, uint32_t lane) {
  uint32_t thread = key->first_warp * WARP_LANES + lane;
  int64_t offset = 0;
  for (int axis = 0; axis < 3; thread /= counts->block_shape[axis++])
    offset += (int64_t)key->slopes[axis] * (thread % counts->block_shape[axis]);
  return (uint64_t)offset;
}

static void learn(const tally *counts, access_pattern *pattern, const uint64_t *addresses,
                  uint64_t base) {
  const pattern_key *key = &pattern->key;
  pattern->sum = (traffic_sum){0};
  for (uint32_t warp = 0; warp < VM_EVENT_WARPS; warp++) {
    if (!key->lanes[warp]) continue;
    for (uint32_t lanes = key->lanes[warp]; lanes; lanes &= lanes - 1) {
      uint32_t lane = warp * WARP_LANES + (uint32_t)__builtin_ctz(lanes);
      pattern->offsets[lane] =
          addresses ? addresses[lane] - base : offset_of_lane(counts, key, lane);
    }
    const warp_access access = access_of_warp(pattern, base, warp);
    const traffic cost = traffic_of(&access);
    if (pattern->sum.requests++ == 0 || waste(cost) > waste(pattern->worst_cost)) {
      pattern->worst_cost = cost;
      pattern->worst_warp = warp;
    }
    pattern->sum.actual += cost.actual;
    pattern->sum.ideal += cost.ideal;
  }
}

static uint64_t base_of(const vm_site *site, const vm_access_event *event) {
  if (!event->addresses) return event->form.base;
  int warp = __builtin_ctz(site->warps);
  return event->addresses[warp * WARP_LANES + __builtin_ctz(site->lanes[warp])];
}

static const access_pattern *recognise(const vm_site *site, const vm_access_event *event,
                                       uint64_t base, uint32_t *hint) {
  tally *counts = site->block_state;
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
    if (matches(&counts->patterns[*hint], &key, event->addresses, base))
      return &counts->patterns[*hint];
  *hint = counts->oldest_pattern++ % PATTERNS;
  counts->patterns[*hint].key = key;
  learn(counts, &counts->patterns[*hint], event->addresses, base);
  return &counts->patterns[*hint];
}

static bool is_worse(traffic cost, uint64_t block, const worst_access *known) {
  return !known || waste(cost) > waste(known->cost) ||
         (waste(cost) == waste(known->cost) && block < known->block);
}

bool access_is_worse(const worst_access *candidate, const worst_access *known) {
  return is_worse(candidate->cost, candidate->block, known);
}

static void add_traffic(traffic_sum *sum, const traffic_sum *more) {
  sum->requests += more->requests;
  sum->actual += more->actual;
  sum->ideal += more->ideal;
}

// A bulk or tensor copy streams its bytes, so no bank conflicts, and only its ends waste sectors.
static traffic_sum streamed(uint64_t address, uint32_t size, bool is_shared) {
  const uint32_t unit = is_shared ? BANKS * BANK_BYTES : SECTOR_BYTES;
  return (traffic_sum){.requests = 1,
                       .actual = ceil_div((is_shared ? 0 : address % unit) + size, unit),
                       .ideal = ceil_div(size, unit)};
}

void tally_access(const vm_site *site, const vm_access_event *event) {
  bool is_shared = event->space == PTX_SPACE_SHARED;
  if ((!is_shared && event->space != PTX_SPACE_GLOBAL) || !site->warps) return;
  instruction_tally *entry = entry_for(site);
  // What a call reads is printf's or assert's own text, which is not the kernel's traffic.
  if (!entry || site->instruction->opcode == PTX_OP_CALL) return;
  // A GPU tiles its arrays, so the addresses of texels here say nothing of its traffic.
  if (ptx_instruction_class(site->instruction) == PTX_CLASS_TEXTURE) return;
  tally *counts = site->block_state;
  uint64_t base = base_of(site, event);
  traffic_kind kind = (traffic_kind)((is_shared ? SHARED_LOAD : GLOBAL_LOAD) + event->kind);
  if (ptx_instruction_class(site->instruction) == PTX_CLASS_ASYNC_COPY &&
      site->instruction->opcode != PTX_OP_CP_ASYNC) {
    const traffic_sum cost = streamed(base, event->size, is_shared);
    add_traffic(&entry->counts.traffic[kind], &cost);
    return;
  }
  const access_pattern *pattern = recognise(site, event, base, &entry->pattern);
  add_traffic(&entry->counts.traffic[kind], &pattern->sum);

  if (!is_worse(pattern->worst_cost, counts->block, entry->worst)) return;
  if (!entry->worst) entry->worst = mem_alloc(sizeof *entry->worst);
  counts->ran_out_of_memory |= !entry->worst;
  if (entry->worst)
    *entry->worst = (worst_access){access_of_warp(pattern, base, pattern->worst_warp),
                                   pattern->worst_cost, kind, counts->block};
}

void event_counts_add(event_counts *sum, const event_counts *more) {
  sum->executed += more->executed;
  sum->lanes += more->lanes;
  sum->divergent += more->divergent;
  for (int kind = 0; kind < TRAFFIC_KINDS; kind++)
    add_traffic(&sum->traffic[kind], &more->traffic[kind]);
}
