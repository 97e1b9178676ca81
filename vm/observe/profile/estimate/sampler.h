// Takes the samples of one block at a time, so it needs no lock until it hands them over.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_SAMPLER_H
#define VM_OBSERVE_PROFILE_ESTIMATE_SAMPLER_H

#include "vm/observe/profile/estimate/samples.h"
#include "vm/observe/profile/patterns.h"

// The machine steps a block in so many groups of warps.
enum { WARP_GROUPS = VM_MAX_BLOCK_THREADS / EVENT_LANES };

typedef struct instruction_sample {
  uint32_t warps;    // A bit for each warp that ran it, in any block.
  uint32_t low_bits; // Its lowest set bit is an alignment of all its shared addresses.
  uint64_t requests; // Outside shared memory, or its atomics.
  uint64_t watched;  // Those of them that were on the sampled multiprocessor, ...
  double turns;      // ... and the cycles that they took of its L1 cache, banks or constant cache.
  uint32_t spaces;   // A bit for each ptx_space that they reached.
} instruction_sample;

// It starts as zeros, but for `launch`.
typedef struct block_sampler {
  launch_samples *launch;
  line_uses l1, l2;
  block_path path;
  uint64_t wave;
  uint64_t slot; // Among the blocks that are resident at once.
  uint64_t work;
  struct warp_group {
    uint64_t length;
    uint64_t accesses;
    size_t l1_room;
  } groups[WARP_GROUPS];
  uint64_t atomic_queues[ATOMIC_QUEUES]; // Of all its blocks.
  bool is_path_full;
  bool ran_out_of_memory;
} block_sampler;

void sampler_begin_block(block_sampler *sampler, uint64_t block);
void sampler_end_block(block_sampler *sampler);
void sampler_free(block_sampler *sampler);

// Once, when no block of the launch is running.
void sampler_end_launch(const block_sampler *sampler);

// `warps` has a bit for each of the site's that reached the run.
void sampler_run(block_sampler *sampler, const vm_site *site, uint32_t warps, uint32_t count);
void sampler_sync(block_sampler *sampler, const vm_site *site, const vm_sync_event *event);
void sampler_async(block_sampler *sampler, const vm_site *site, const vm_async_event *event);

void sampler_access(block_sampler *sampler, const vm_site *site, const vm_access_event *event,
                    const access_pattern *pattern, uint64_t base, instruction_sample *sample);

// The global end of a bulk copy.
void sampler_stream(block_sampler *sampler, const vm_site *site, const vm_access_event *event,
                    uint64_t address);

#endif
