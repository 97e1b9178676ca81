// Counts events for each instruction of a running kernel. A tally serves one block at a time, so it
// needs no lock.
#ifndef VM_OBSERVE_PROFILE_TALLY_H
#define VM_OBSERVE_PROFILE_TALLY_H

#include "vm/observe/profile/estimate/sampler.h"

typedef enum traffic_kind {
  GLOBAL_LOAD,
  GLOBAL_STORE,
  GLOBAL_ATOMIC,
  SHARED_LOAD,
  SHARED_STORE,
  SHARED_ATOMIC,
  TRAFFIC_KINDS,
} traffic_kind;

typedef struct event_counts {
  uint64_t executed; // By warps.
  uint64_t lanes;
  uint64_t divergent;
  traffic_sum traffic[TRAFFIC_KINDS];
} event_counts;

// The access that wasted most; of equals, the earliest block's first.
typedef struct worst_access {
  warp_access access;
  traffic cost;
  traffic_kind kind;
  uint64_t block;
} worst_access;

typedef struct instruction_tally {
  const ptx_instruction *instruction; // NULL if it never ran.
  event_counts counts;
  uint32_t run_length; // Of the straight run that it starts, or 0.
  uint32_t pattern;    // The one that its last access matched.
  const ptx_module *module;
  const ptx_function *function;
  worst_access *worst;
  instruction_sample sample;
} instruction_tally;

typedef struct tally {
  instruction_tally *instructions; // By serial.
  size_t capacity;
  uint64_t block;
  bool ran_out_of_memory;
  struct tally *next;
  block_sampler sampler;
  pattern_table patterns;
} tally;

tally *tally_create(const uint32_t block_shape[3], launch_samples *samples);
void tally_free(tally *counts);

// Once, at the end: gives each instruction of a straight run the counts of the run's first.
void tally_spread_runs(tally *counts);

// The observer's callbacks. A site's block_state is a tally, or NULL if memory ran out.
void tally_instruction(const vm_site *site, const uint32_t reached[VM_EVENT_WARPS], uint32_t count);
void tally_scatter(const vm_site *site, uint32_t divergent_warps);
void tally_access(const vm_site *site, const vm_access_event *event);
void tally_sync(const vm_site *site, const vm_sync_event *event);
void tally_async(const vm_site *site, const vm_async_event *event);

void event_counts_add(event_counts *sum, const event_counts *more);
bool access_is_worse(const worst_access *candidate, const worst_access *known);

#endif
