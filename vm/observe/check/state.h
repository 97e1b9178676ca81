// What the checker keeps about a run, a launch and a block.
//
// A launch whose blocks cannot wait for each other first makes a trial on every core. A trial only
// has to notice that something may be wrong. If it does, its writes are undone and the launch runs
// again in order, on one thread, which is what makes the findings the same on every run.
#ifndef VM_OBSERVE_CHECK_STATE_H
#define VM_OBSERVE_CHECK_STATE_H

#include <pthread.h>

#include "vm/observe/check/allocations.h"
#include "vm/observe/check/checker.h"
#include "vm/observe/check/clock.h"
#include "vm/observe/check/footprint.h"
#include "vm/observe/check/origin.h"
#include "vm/observe/check/suppressions.h"

enum {
  CHECK_LANES = 32,
  CHECK_WARPS = VM_MAX_BLOCK_THREADS / CHECK_LANES,
  CHECK_EVENT_LANES = VM_EVENT_WARPS * CHECK_LANES,
  CHECK_BUNDLES = CHECK_WARPS / VM_EVENT_WARPS,
  CHECK_BARRIERS = 16,
  CHECK_CLUSTER_BLOCKS = 16,
  CHECK_POLLED_ADDRESSES = 8,
};

// Removes the lowest set bit, and returns its position.
static inline uint32_t check_take_bit(uint32_t *bits) {
  uint32_t position = (uint32_t)__builtin_ctz(*bits);
  *bits &= *bits - 1;
  return position;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `position` is declared.
#define CHECK_EACH_BIT(position, bits)                                                             \
  for (uint32_t position##_rest = (bits), position = 0;                                            \
       position##_rest != 0 && ((position) = check_take_bit(&position##_rest), true);)
// NOLINTEND(bugprone-macro-parentheses)

// Who made an access, and when. From the top: whether it is asynchronous, the block, the block's
// time, the site and the thread. The block takes the bits that the grid needs, and the time has the
// rest. Zero is nobody.
typedef uint64_t check_stamp;
enum { CHECK_SITE_SHIFT = 10, CHECK_TIME_SHIFT = 26, CHECK_MAX_SITES = 1 << 16 };
#define CHECK_ASYNC_STAMP (UINT64_C(1) << 63)

// How far an access or a fence reaches. Within a launch, the system is no more than the device.
typedef enum check_scope { CHECK_BLOCK, CHECK_CLUSTER, CHECK_DEVICE, CHECK_SCOPES } check_scope;

// An instruction of the running kernel. A copy has one site for its read and one for its write.
typedef struct check_site {
  const ptx_module *module;
  const check_function *facts;
  const ptx_instruction *instruction;
  const char *action;
  uint32_t index;
  uint32_t number; // The same for every thread that checks the launch, and on every run.
  uint64_t place;  // Alike for the copies of one line of source, or else of PTX.
  check_origin origin;
  uint64_t slot_bytes;   // If its origin is a slot.
  uint64_t unused_bytes; // A bit for each byte of a load that nothing uses.
  check_scope scope;
  uint8_t element_bytes;
  bool writes;
  bool is_atomic;
  bool is_strong; // Atomic, volatile, or with a memory order.
  bool is_volatile;
  bool is_system_scope;
  bool observes; // A strong read that can be part of an acquire pattern, unlike that of a red.
  bool acquires;
  bool releases;
  bool compares;
  bool uses_async_proxy;
  bool reaches_global;
  uint8_t use;             // A check_use.
  uint32_t source;         // Its entry among the sources of unwritten bits, or 0.
  check_allocation *cache; // The last one that it touched.
  uint64_t cache_version;
  uint64_t polled; // The address of the host's that it read last, and how often in a row.
  uint64_t polls;
  bool cache_may_change; // The launch has a store that may reach that allocation.
  bool *reaches;         // For each basic block of the function, once asked: whether it can follow.
  uint32_t *block_of;
} check_site;

// What a thread knows of earlier accesses. Barriers pass all of it on.
enum {
  CHECK_KNOWN,   // They are ordered before it.
  CHECK_PROXIED, // And a proxy fence came after them.
  CHECK_LOOSE,   // They are over, though the barrier that says so orders no memory.
  CHECK_FENCED,  // For each scope: a fence.sc has published them, for a strong write to release.
  CHECK_SEEN = CHECK_FENCED + CHECK_SCOPES, // For each scope: such a fence would acquire them.
  CHECK_LEVELS = CHECK_SEEN + CHECK_SCOPES,
};
typedef struct check_view {
  check_clock *clocks[CHECK_LEVELS];
} check_view;

// What a thread's own fences have published, for each scope.
typedef struct check_fences {
  check_clock *others[CHECK_SCOPES];
  uint32_t own[CHECK_SCOPES]; // Its own accesses before this time.
  uint32_t are_sc;            // A bit for each scope.
} check_fences;

// The accesses made to one address space, for finding races. A zeroed one is empty.
typedef struct check_shadow {
  check_map by_number;
  struct check_page *pages;
  struct check_page *spare;
  check_map flags; // The addresses through which threads have released.
} check_shadow;

typedef struct check_warp {
  uint32_t live;
  uint32_t floor;               // Its accesses before this time are ordered before all its lanes.
  uint32_t (*met)[CHECK_LANES]; // The same for [lane] about [other], after a part has met; or NULL.
  check_view *views;            // For each lane, or NULL.
  check_fences *fences;         // Likewise.
  struct check_queues *queues;  // Its asynchronous operations, or NULL.
  check_site *last_access;      // Since the last barrier of the whole block.
  uint32_t last_lanes;
  uint32_t final_lanes;
  check_site *final_access; // The same, of lanes that then exited.
} check_warp;

typedef struct check_barrier {
  check_stamp first; // To arrive; 0 while nobody has.
  bool expects_all;
  uint32_t waiting[CHECK_WARPS];
  check_view passed_on; // By those that arrive and do not wait.
} check_barrier;

// Lanes come to an mbarrier one by one. Those of one instruction are taken together.
typedef struct check_batch {
  struct check_mbarrier *mbarrier; // NULL for none.
  struct check_block *block;
  const ptx_instruction *instruction;
  vm_sync_kind kind;
  uint32_t warps;
  uint32_t lanes[CHECK_WARPS];
} check_batch;

// The blocks that begin and end together: a cluster, or else one block.
typedef struct check_cluster {
  struct check_block *blocks[CHECK_CLUSTER_BLOCKS];
  check_view arriving;
  check_view arrived;
  check_batch batch;
  check_map in_flight; // By id, the asynchronous operations that will complete on an mbarrier.
} check_cluster;

typedef struct check_block {
  struct check_launch *launch;
  check_cluster *cluster;
  uint64_t number;
  check_stamp base;
  uint32_t rank;
  uint32_t now;   // It advances at each synchronisation.
  uint32_t floor; // Accesses before this time are ordered before all its threads.
  uint32_t warp_count;
  bool has_views;  // Some thread knows more than `view`.
  bool has_stored; // To shared memory, since its last barrier.
  uint32_t poll_count;
  uint32_t used_barriers; // A bit for each.
  check_view view;
  uint64_t polled[CHECK_POLLED_ADDRESSES]; // Where its latest strong loads were.
  check_map mbarriers;                     // By offset.
  check_map marks;                         // Of shared and local memory: see marks.h.

  // The rest is emptied piece by piece, and serves the next block.
  struct check_block *next_spare;
  check_warp warps[CHECK_WARPS];
  check_barrier barriers[CHECK_BARRIERS];
  check_cluster led; // If it is the first of its cluster.
  struct check_bundle *bundles[CHECK_BUNDLES];
  check_shadow shadow;
  struct check_postponed *backlog; // Reads of shared memory that no store has yet made relevant.
  size_t backlog_count;
  size_t backlog_capacity;
  uint64_t written[]; // A bit for each byte of shared memory.
} check_block;

// What a kernel's text says, with all that it may call.
typedef struct check_traits {
  check_function *functions;
  bool uses_reserved_shared;
  bool may_poll;        // What it reads atomically or as volatile can decide a branch.
  bool strong_may_race; // Its strong accesses have narrow scopes, or several sizes.
  bool has_async;
  bool has_global_atomics;
  bool needs_order; // Its blocks can influence each other, or do what cannot be undone.
  bool stores_anywhere;
  const check_allocation **targets; // Unless it stores anywhere: all that its stores may reach.
  size_t target_count;
} check_traits;

// What the threads that check one launch share.
typedef struct check_grid {
  vm_checker *checker;
  vm_task *task; // Or NULL.
  vm_launch_event event;
  check_traits traits;
  arena pool;
  uint64_t serial;
  bool is_trial;
  atomic_bool gave_up;          // The trial saw something.
  atomic_bool is_partial;       // Some of it went unchecked.
  _Atomic uint64_t next_ticket; // For undo.h.
  struct check_launch *threads;
} check_grid;

// One host thread's share of a launch.
typedef struct check_launch {
  vm_checker *checker;
  check_grid *grid;
  struct check_launch *next;
  vm_launch_event event;
  check_traits traits;
  uint32_t block_threads;
  const char *kernel; // Demangled, once a finding has needed it.
  arena pool;
  check_site **by_number;
  size_t number_capacity;
  check_site **sites;
  size_t site_count;
  size_t site_capacity;
  bool is_trial;
  bool is_clustered;
  bool is_abandoned; // Memory ran out for a block.
  bool lost_order;   // What is ordered is no longer known, so no race is reported.
  bool has_proxy_fence;
  bool has_system_fence;
  uint32_t block_shift;
  uint32_t last_time;
  check_clock_pool clocks;
  check_shadow shadow; // In a trial, of the resident blocks alone.
  check_footprint footprint;
  check_footprint recent; // In a trial, of the newest cluster alone.
  struct check_undo *undo;
  uint32_t resident_blocks;
  check_cluster *newest_cluster;
  check_block *spare_blocks;
  check_stamp stuck[2]; // Threads that were left waiting at barriers.
  struct {
    check_stamp stamp; // The last to change an mbarrier that was left waiting for bytes.
    int32_t bytes;
  } starved;
} check_launch;

struct vm_checker {
  vm_observer observer;
  check_suppressions suppressions;
  struct check_history *history; // It has a lock of its own, which is taken first.
  _Atomic uint64_t version;      // Of the two tables.
  atomic_bool has_guardable;     // Some memory is mapped twice for guard.h.
  _Atomic ptxvm_status status;   // Why some of the run went unchecked.

  pthread_mutex_t lock; // Guards the rest.
  pthread_cond_t launch_ended;
  uint32_t running;  // Launches.
  bool is_exclusive; // A trial runs whose atomics could not be undone beside another launch.
  bool has_faulted;
  uint64_t checked_launches;
  uint64_t unchecked_launches;
  check_table regions;
  check_table heap_blocks;
  uint64_t region_count;
  uint64_t heap_block_count;
  uint64_t live_bytes;
  void **disposed; // What running launches may still point to.
  size_t disposed_count;
  size_t disposed_capacity;
  check_map marks; // Of global memory: see marks.h.
  struct check_source **sources;
  size_t source_count;
  size_t source_capacity;
  check_map sources_by_place;
  check_map failed_trials; // The kernels, by name, that are not worth another.
  struct check_undo *spare_undos;
  arena pool;
  struct check_entry *entries;
  struct check_string *strings;
  ptxvm_finding **findings;
  size_t finding_count;
  size_t finding_capacity;
  size_t suppressed_count;
};

// Passes on the result of an allocation, and notes its failure.
static inline void *check_allocated(vm_checker *checker, void *block) {
  if (block == NULL) checker->status = PTXVM_ERROR_OUT_OF_MEMORY;
  return block;
}

// Says that the launch's races can no longer be told, and why.
static inline void check_lose_order(check_launch *launch, ptxvm_status why) {
  launch->lost_order = true;
  launch->grid->is_partial = true;
  launch->checker->status = why;
}

static inline void *check_needed(check_launch *launch, void *block) {
  if (block == NULL) check_lose_order(launch, PTXVM_ERROR_OUT_OF_MEMORY);
  return block;
}

static inline check_launch *check_launch_of(const vm_site *where) {
  return ((const check_block *)where->block_state)->launch;
}

// A kernel that never branches on what it reads so has no flags: its volatile accesses are data.
static inline bool check_is_volatile_data(const check_launch *launch, const check_site *site) {
  return site->is_volatile && !launch->traits.may_poll;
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
static inline uint64_t check_parameter_value(const vm_launch_event *event, uint64_t offset) {
  uint64_t value = 0;
  if (offset + sizeof value <= vm_kernel_function(event->kernel)->parameter_bytes) {
    memcpy(&value, (const char *)event->launch->parameters + offset, sizeof value);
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
  return (stamp & ~CHECK_ASYNC_STAMP) >> launch->block_shift;
}

// The block of `block`'s cluster that has this number, or NULL.
static inline check_block *check_neighbour(const check_block *block, uint64_t number) {
  for (int rank = 0; rank < CHECK_CLUSTER_BLOCKS && block->cluster->blocks[rank]; rank++) {
    if (block->cluster->blocks[rank]->number == number) return block->cluster->blocks[rank];
  }
  return NULL;
}

// The least scope that holds both blocks.
static inline check_scope check_distance(const check_block *block, uint64_t other) {
  if (other == block->number) return CHECK_BLOCK;
  return check_neighbour(block, other) != NULL ? CHECK_CLUSTER : CHECK_DEVICE;
}

#endif
