// An H100 SXM as the estimate sees it. `bench/estimate/estimate.py rates` prints the measurements
// behind these figures. Times are in cycles of a multiprocessor unless their names say otherwise.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_H100_H
#define VM_OBSERVE_PROFILE_ESTIMATE_H100_H

enum {
  H100_SM = 90,
  H100_MULTIPROCESSORS = 132,
  H100_PORTS = 66,             // Two multiprocessors share one way to the L2 cache.
  H100_SCHEDULERS = 4,         // In a multiprocessor. Each has its own arithmetic pipelines.
  H100_L1_BYTES = 256 << 10,   // Less what shared memory takes.
  H100_L2_BYTES = 32 << 20,    // Of its 50 MiB, since its two halves keep copies of the same lines.
  H100_ATOMIC_GROUP_LINES = 4, // Atomics on so many neighbouring lines take turns.
};

#define H100_HERTZ 1.98e9
#define H100_ISSUE_RATE 3.7 // Instructions in a cycle, on one multiprocessor.

// Between two events around an empty kernel. It is longer just after a copy, and `run --repeat`
// makes one to put back what a kernel writes.
#define H100_LAUNCH_SECONDS 4.6e-6
#define H100_LAUNCH_AFTER_COPY_SECONDS 7.2e-6

#define H100_BLOCK_START_CYCLES 1.19   // From one block's start to the next one's, anywhere.
#define H100_BLOCK_REPLACE_CYCLES 180. // From a block's end until another runs in its place, ...
#define H100_WARP_REPLACE_CYCLES 8.    // ... and more for each of its warps.

// Latencies.
#define H100_SHARED_CYCLES 23.
#define H100_L1_CYCLES 33.
#define H100_L2_CYCLES 270.
#define H100_MEMORY_CYCLES 730.
#define H100_ATOMIC_CYCLES 390.
#define H100_BRANCH_CYCLES 10.
#define H100_BARRIER_CYCLES 10.
#define H100_WGMMA_CYCLES 50. // From the end of its arithmetic.

// Each cycle a port carries a request or a written sector to the L2 cache, and a line back.
#define H100_SECTORS_FROM_L2 4.
#define H100_L2_SECTORS 132. // That the cache gives all of them together.

// The L1 cache looks up so many lines in a cycle, and each request costs a little more.
#define H100_L1_TAGS 3.5
#define H100_L1_REQUEST_CYCLES 0.3

// An atomic makes a pass over a sector for each lane that wants the same word.
#define H100_ATOMIC_SECTOR_CYCLES 1.3
#define H100_ATOMIC_FLOAT_CYCLES 3.46 // For each pass over a line, however few its sectors.

// Shared memory has no atomics on floats, so each pass is a load and a compare-and-swap.
#define H100_SHARED_SWAP_CYCLES 5.5

// Memory is read 64 bytes at a time, and a small transfer takes as long as a larger one.
#define H100_MEMORY_BYTES_PER_SECOND 3.25e12
#define H100_MEMORY_MIXED_SHARE 0.92 // Of that rate, with as much written as read.
#define H100_MEMORY_LEAST_BYTES 104

// Multiply-adds of 16-bit numbers in a cycle, on one multiprocessor.
#define H100_MMA_RATE 1365.
#define H100_WGMMA_RATE 2048.
#define H100_MMA_F64_RATE 64.

#endif
