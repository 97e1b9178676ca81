// The profiler's hot path.
#include "vm/observe/profile/tally.h"

#include <string.h>

#include "base/mem.h"

tally *tally_create(const uint32_t block_shape[3], launch_samples *samples) {
  tally *counts = mem_calloc(1, sizeof *counts);
  if (!counts) return NULL;
  memcpy(counts->patterns.block_shape, block_shape, sizeof counts->patterns.block_shape);
  counts->sampler.launch = samples;
  return counts;
}

void tally_free(tally *counts) {
  for (size_t i = 0; i < counts->capacity; i++) mem_free(counts->instructions[i].worst);
  mem_free(counts->instructions);
  sampler_free(&counts->sampler);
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

// Returns a bit for each warp that has a lane.
static uint32_t count_partial(event_counts *counts, const uint32_t reached[VM_EVENT_WARPS]) {
  uint32_t warps = 0;
  uint32_t lanes = 0;
  for (int warp = 0; warp < VM_EVENT_WARPS; warp++) {
    warps |= reached[warp] ? 1U << warp : 0;
    lanes += count_lanes(reached[warp]);
  }
  counts->executed += count_lanes(warps);
  counts->lanes += lanes;
  return warps;
}

void tally_instruction(const vm_site *site, const uint32_t reached[VM_EVENT_WARPS],
                       uint32_t count) {
  instruction_tally *entry = entry_for(site);
  if (!entry) return;
  entry->run_length = count;
  uint32_t in_all = UINT32_MAX;
  for (int warp = 0; warp < VM_EVENT_WARPS; warp++) in_all &= reached[warp];
  uint32_t warps = (1U << VM_EVENT_WARPS) - 1;
  if (in_all == UINT32_MAX) {
    entry->counts.executed += VM_EVENT_WARPS;
    entry->counts.lanes += EVENT_LANES;
  } else {
    warps = count_partial(&entry->counts, reached);
  }
  entry->sample.warps |= warps << site->first_warp;
  sampler_run(&((tally *)site->block_state)->sampler, site, warps, count);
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
      entry->sample.warps = head.sample.warps;
    }
  }
}

void tally_scatter(const vm_site *site, uint32_t divergent_warps) {
  instruction_tally *entry = entry_for(site);
  if (entry) entry->counts.divergent += count_lanes(divergent_warps);
}

static bool is_worse(traffic cost, uint64_t block, const worst_access *known) {
  return !known || traffic_waste(cost) > traffic_waste(known->cost) ||
         (traffic_waste(cost) == traffic_waste(known->cost) && block < known->block);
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

static void keep_if_worst(tally *counts, instruction_tally *entry, const access_pattern *pattern,
                          uint64_t base, traffic_kind kind) {
  if (!is_worse(pattern->worst_cost, counts->block, entry->worst)) return;
  if (!entry->worst) entry->worst = mem_alloc(sizeof *entry->worst);
  counts->ran_out_of_memory |= !entry->worst;
  if (entry->worst)
    *entry->worst = (worst_access){pattern_warp(pattern, base, pattern->worst_warp),
                                   pattern->worst_cost, kind, counts->block};
}

void tally_access(const vm_site *site, const vm_access_event *event) {
  if (event->space == PTX_SPACE_PARAM || !site->warps) return;
  instruction_tally *entry = entry_for(site);
  // What a call reads is printf's or assert's own text, which is not the kernel's traffic.
  if (!entry || site->instruction->opcode == PTX_OP_CALL) return;
  tally *counts = site->block_state;
  const ptx_class class = ptx_instruction_class(site->instruction);
  const bool is_shared = event->space == PTX_SPACE_SHARED;
  const uint64_t base = access_base(site, event);
  const traffic_kind kind = (traffic_kind)((is_shared ? SHARED_LOAD : GLOBAL_LOAD) + event->kind);
  // A GPU tiles its arrays, so the addresses of texels here say nothing of its sectors.
  const bool is_counted =
      (is_shared || event->space == PTX_SPACE_GLOBAL) && class != PTX_CLASS_TEXTURE;
  if (class == PTX_CLASS_ASYNC_COPY && site->instruction->opcode != PTX_OP_CP_ASYNC) {
    const traffic_sum cost = streamed(base, event->size, is_shared);
    if (is_counted) add_traffic(&entry->counts.traffic[kind], &cost);
    if (is_counted && !is_shared) sampler_stream(&counts->sampler, site, event, base);
    return;
  }
  const access_pattern *pattern =
      pattern_recognise(&counts->patterns, site, event, base, &entry->pattern);
  sampler_access(&counts->sampler, site, event, pattern, base, &entry->sample);
  if (!is_counted) return;
  add_traffic(&entry->counts.traffic[kind], &pattern->sum);
  keep_if_worst(counts, entry, pattern, base, kind);
}

void tally_sync(const vm_site *site, const vm_sync_event *event) {
  tally *counts = site->block_state;
  if (counts) sampler_sync(&counts->sampler, site, event);
}

void tally_async(const vm_site *site, const vm_async_event *event) {
  tally *counts = site->block_state;
  if (counts) sampler_async(&counts->sampler, site, event);
}

void event_counts_add(event_counts *sum, const event_counts *more) {
  sum->executed += more->executed;
  sum->lanes += more->lanes;
  sum->divergent += more->divergent;
  for (int kind = 0; kind < TRAFFIC_KINDS; kind++)
    add_traffic(&sum->traffic[kind], &more->traffic[kind]);
}
