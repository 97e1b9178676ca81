// Replays a launch's sampled lines through models of the two caches.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_CACHES_H
#define VM_OBSERVE_PROFILE_ESTIMATE_CACHES_H

#include "vm/observe/profile/estimate/samples.h"

// What one instruction met. The sampled multiprocessor gives all but the last.
typedef struct cache_outcome {
  double requests;
  double slow_requests; // Those that waited for the L2 cache.
  double sectors;
  double packets;         // To the L2 cache.
  double fetched_lines;   // From it, ...
  double fetched_sectors; // ... and the sectors in them.
  double memory_reads;    // The lines that the whole launch had to read from memory.
} cache_outcome;

// Bytes, with each small transfer counted as the larger one that takes as long.
typedef struct memory_traffic {
  double read, written;
} memory_traffic;

// Sorts the samples. `outcomes`, by serial, starts as zeros.
ptxvm_status caches_replay(launch_samples *samples, cache_outcome *outcomes,
                           memory_traffic *memory);

#endif
