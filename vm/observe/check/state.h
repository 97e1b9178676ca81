// What the checker keeps about a run, a launch and a block. One lock guards it all.
#ifndef VM_OBSERVE_CHECK_STATE_H
#define VM_OBSERVE_CHECK_STATE_H

#include <pthread.h>

#include "vm/observe/check/allocations.h"
#include "vm/observe/check/checker.h"
#include "vm/observe/check/clock.h"
#include "vm/observe/check/origin.h"

enum {
  CHECK_LANES = 32,
  CHECK_WARPS = VM_MAX_BLOCK_THREADS / CHECK_LANES,
  CHECK_EVENT_LANES = VM_EVENT_WARPS * CHECK_LANES,
  CHECK_BARRIERS = 16,
  CHECK_POLLED_ADDRESSES = 8,
  CHECK_CACHED_CHUNKS = 64,
};

// Removes the lowest set bit, and returns its position.
static inline uint32_t check_take_bit(uint32_t *bits) {
  uint32_t position = (uint32_t)__builtin_ctz(*bits);
  *bits &= *bits - 1;
  return position;
}

// Who made an access, and when. From the top: the block, the block's time, the site and the thread.
// The block takes the bits that the grid needs, and the time has the rest. Zero is nobody.
typedef uint64_t check_stamp;
enum { CHECK_SITE_SHIFT = 10, CHECK_TIME_SHIFT = 26, CHECK_MAX_SITES = 1 << 16 };

// An instruction of the running kernel. A copy has one site for its read and one for its write.
typedef struct check_site {
  const ptx_module *module;
  const check_function *facts;
  const ptx_instruction *instruction;
  const char *action;
  uint32_t index;
  uint64_t place; // Alike for the copies of one line of source, or else of PTX.
  check_origin origin;
  uint64_t slot_bytes; // If its origin is a slot.
  bool writes;
  bool is_strong; // Atomic, volatile, or with a memory order.
  bool is_volatile;
  bool is_block_scope; // Strong only towards its own block.
  bool acquires;       // A strong read whose result is used.
  bool releases;       // It brings its own fence.
  bool compares;
  bool is_in_library;      // It comes from the source of CUB or Thrust.
  bool needs_value;        // It reads, and what it reads matters.
  check_allocation *cache; // The last one that it touched.
  uint64_t cache_version;
  bool *reaches; // For each basic block of the function, once asked: whether it can follow.
  uint32_t *block_of;
} check_site;

// What is known to have happened before. Others may rely on an access only once a fence has
// published it, so each clock holds no more than the one before it.
enum { CHECK_KNOWN, CHECK_FENCED_FOR_BLOCK, CHECK_FENCED_FOR_ALL, CHECK_LEVELS };
typedef struct check_view {
  check_clock *clocks[CHECK_LEVELS];
} check_view;

// The accesses made to one address space, for finding races. A zeroed one is empty.
typedef struct check_shadow {
  struct check_chunk *chunks;
  struct check_chunk *cache[CHECK_CACHED_CHUNKS];
  struct check_page *pages;
  struct check_channel *channels; // The addresses through which threads have synchronised.
} check_shadow;

typedef struct check_warp {
  uint32_t live;
  uint32_t floor;               // Its accesses before this time are ordered before all its lanes.
  uint32_t (*met)[CHECK_LANES]; // The same for [lane] about [other], after a part has met; or NULL.
  check_view *views;            // For each lane, or NULL.
  check_site *last_access;      // Since the last barrier of the whole block.
  uint32_t last_lanes;
  check_site *final_access; // The same, of lanes that then exited.
  uint32_t final_lanes;
} check_warp;

typedef struct check_barrier {
  check_stamp first; // To arrive; 0 while nobody has.
  bool expects_all;
  uint32_t waiting[CHECK_WARPS];
  check_view passed_on; // By those that arrive and do not wait.
} check_barrier;

typedef struct check_block {
  struct check_launch *launch;
  uint64_t number;
  check_stamp base;
  uint32_t now;   // It advances at each synchronisation.
  uint32_t floor; // Accesses before this time are ordered before all its threads.
  uint32_t warp_count;
  bool has_views; // Some thread knows more than `view`.
  check_view view;
  check_warp warps[CHECK_WARPS];
  check_barrier barriers[CHECK_BARRIERS];
  uint64_t polled[CHECK_POLLED_ADDRESSES]; // Where its latest strong loads were.
  uint32_t poll_count;

  struct check_block *leader; // Of its cluster; it holds the next two.
  check_view cluster_arriving;
  check_view cluster_arrived;

  check_shadow shadow;
  bool has_stored;                 // To shared memory, since its last barrier.
  struct check_postponed *backlog; // Reads of shared memory that no store has yet made relevant.
  size_t backlog_count;
  size_t backlog_capacity;
  uint64_t written[]; // A bit for each byte of shared memory.
} check_block;

typedef struct check_launch {
  vm_checker *checker;
  vm_launch_event event;
  uint32_t block_threads;
  const char *kernel; // Demangled, once a finding has needed it.
  arena pool;
  check_function *functions;
  check_site **by_serial; // Two for each instruction.
  size_t serial_capacity;
  check_site **sites;
  size_t site_count;
  size_t site_capacity;
  bool uses_reserved_shared;
  bool uses_block_scope;
  bool may_poll;
  bool is_clustered;
  bool is_abandoned; // Memory ran out for a block.
  bool lost_order;   // What is ordered is no longer known, so no race is reported.
  uint32_t block_shift;
  uint32_t last_time;
  check_clock_pool clocks;
  check_shadow shadow;
  check_block *newest_leader;
  check_stamp stuck[2]; // Threads that were left waiting at barriers.
} check_launch;

struct vm_checker {
  vm_observer observer;
  pthread_mutex_t lock;
  ptxvm_status status; // Why some of the run went unchecked.
  bool has_faulted;
  check_table regions;
  check_table heap_blocks;
  uint64_t version; // Of the two tables.
  uint64_t region_count;
  uint64_t heap_block_count;
  arena pool;
  struct check_entry *entries;
  struct check_string *strings;
  ptxvm_finding **findings;
  size_t finding_count;
  size_t finding_capacity;
};

// Passes on the result of an allocation, and notes its failure.
static inline void *check_allocated(vm_checker *checker, void *block) {
  if (block == NULL) checker->status = PTXVM_ERROR_OUT_OF_MEMORY;
  return block;
}

// A kernel that never branches on what it reads so has no flags: its volatile accesses are data.
static inline bool check_is_volatile_data(const check_launch *launch, const check_site *site) {
  return site->is_volatile && !launch->may_poll;
}

static inline uint32_t check_first_thread(const vm_site *where) {
  uint32_t w = (uint32_t)__builtin_ctz(where->warps);
  return (where->first_warp + w) * CHECK_LANES + (uint32_t)__builtin_ctz(where->lanes[w]);
}

// The lanes of warp `w` that a block has.
static inline uint32_t check_lanes_of_warp(const check_launch *launch, uint32_t w) {
  uint32_t count = launch->block_threads - w * CHECK_LANES;
  return count >= CHECK_LANES ? UINT32_MAX : (1U << count) - 1;
}

// The eight bytes at `offset` among the kernel's parameters, or 0 if they lie outside them.
static inline uint64_t check_parameter_value(const check_launch *launch, uint64_t offset) {
  uint64_t value = 0;
  if (offset + sizeof value <= vm_kernel_function(launch->event.kernel)->parameter_bytes) {
    memcpy(&value, (const char *)launch->event.launch->parameters + offset, sizeof value);
  }
  return value;
}

static inline check_stamp check_stamp_now(const check_block *block, const check_site *site,
                                          uint32_t thread) {
  return block->base | (uint64_t)block->now << CHECK_TIME_SHIFT |
         (uint64_t)site->index << CHECK_SITE_SHIFT | thread;
}

static inline uint32_t check_stamp_thread(check_stamp stamp) {
  return (uint32_t)stamp % VM_MAX_BLOCK_THREADS;
}

static inline check_site *check_stamp_site(const check_launch *launch, check_stamp stamp) {
  return launch->sites[(stamp >> CHECK_SITE_SHIFT) % CHECK_MAX_SITES];
}

static inline uint32_t check_stamp_time(const check_launch *launch, check_stamp stamp) {
  return (uint32_t)(stamp >> CHECK_TIME_SHIFT) & launch->last_time;
}

static inline uint64_t check_stamp_block(const check_launch *launch, check_stamp stamp) {
  return stamp >> launch->block_shift;
}

#endif
