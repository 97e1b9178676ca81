// The state of a running launch. A grid is shared by its workers, one to a host thread. A worker
// alone owns its clusters (of one block, unless the launch says otherwise), their blocks, and the
// bundles into which each block's warps are divided.
#ifndef VM_INTERPRET_STATE_H
#define VM_INTERPRET_STATE_H

#include <pthread.h>

#include "vm/interpret/rows.h"
#include "vm/interpret/stepper.h"
#include "vm/interpret/steps.h"

enum {
  VM_BLOCK_BUNDLES = VM_MAX_BLOCK_THREADS / VM_BUNDLE_LANES,
  VM_BARRIERS = 16,
  VM_CACHE_LINE = 64,  // The host's.
  VM_LOCAL_PIECE = 16, // The threads' local memories are interleaved in pieces of this many bytes.
  VM_LARGEST_ACCESS = 256, // By one lane, bulk copies apart.
};

// A launch's observers, and what they ask for together.
typedef struct vm_observers {
  const vm_observer *list[VM_MAX_OBSERVERS];
  void *launch_states[VM_MAX_OBSERVERS];
  uint32_t count;
  vm_lowering lowering;
  vm_stepper *stepper; // Or NULL.
  bool only_writes;
  bool survive_faults;
  bool parallel;
  bool takes_forms;
} vm_observers;

// Loops over the indices of the observers that have a callback.
#define VM_FOR_EACH_OBSERVER(i, observers, callback)                                               \
  for (uint32_t(i) = 0; (i) < (observers)->count; (i)++)                                           \
    if ((observers)->list[i]->callback != NULL)

typedef struct vm_grid {
  vm_geometry geometry[VM_BLOCK_BUNDLES];
  const vm_launch *launch;
  const struct vm_program *program;
  const vm_image *image;
  const vm_observers *observers; // `watching`, or NULL if there are none.
  vm_observers watching;
  void *tier_state;     // NULL unless the launch's tier takes part.
  char *parameters;     // An aligned copy.
  uint32_t cluster[3];  // In blocks.
  uint32_t clusters[3]; // In the grid.
  bool has_clusters;
  uint32_t cluster_blocks;
  uint32_t block_threads;
  uint32_t bundle_count; // In a block.
  uint32_t shared_bytes;
  uint64_t stack_limit;
  uint64_t serial;
  uint64_t id;          // What %gridid says: the serial of the launch's first run.
  uint64_t workspace;   // Of a cooperative launch.
  uint64_t deadline_ns; // Or 0.
  uint64_t cluster_count;
  uint32_t batch; // How many clusters a worker claims at a time.

  pthread_mutex_t lock; // Guards the fault, and printing.
  vm_fault *fault;
  atomic_bool stopped;
  _Alignas(64) _Atomic uint64_t next_cluster;
} vm_grid;

// One call of a function, shared by the lanes that made it together. Its registers follow it.
typedef struct vm_frame {
  _Alignas(VM_REF_UNIT) const vm_code *code;
  struct vm_frame *caller;
  const vm_op *call;
  vm_mask inside; // The lanes that have not left it.
  uint32_t depth;
  uint32_t local_start;
  uint32_t local_end;
  struct vm_frame *next_spare;
  struct vm_frame *next_made;
} vm_frame;

typedef enum vm_path_state {
  VM_READY,
  VM_DEFERRED, // It gave way, and is ready again on the bundle's next turn.
  VM_ASLEEP,   // Likewise, once `wake_ns` has come.
  // The rest stand at the op on which they wait.
  VM_MEETING_WARP,      // For the other lanes of a member mask.
  VM_MEETING_WARPGROUP, // For the rest of their warpgroups, at a wgmma.
  VM_MEETING_BARRIER,   // For the rest of their warps, which then arrive together.
  VM_AT_BARRIER,
  VM_AT_CLUSTER_BARRIER,
} vm_path_state;

// Lanes that stand at one place.
typedef struct vm_path {
  vm_mask mask;
  vm_path_state state;
  const vm_op *op;
  vm_frame *frame;
  uint64_t wake_ns;
} vm_path;

// Why lanes gave way. A poll is a read that a loop may be repeating until another thread acts.
enum {
  VM_POLLS_GLOBAL = 1,
  VM_POLLS_SHARED = 2,
  VM_POLLS_MBARRIER = 4,
  VM_BUSY = 8, // They had merely run for long.
  VM_SLEEPING = 16,
  VM_POLLS_ATOMICALLY = 32, // Beside GLOBAL or SHARED.
};

// What a bundle has noticed of its loops, to tell waiting from working.
typedef struct vm_pace {
  uint64_t polls;      // A hash of what this iteration has polled; 0 if nothing.
  uint64_t earlier[2]; // The same for the latest iterations that polled.
  uint32_t poll_kinds;
  uint32_t earlier_kinds;
  uint32_t fuel;     // Loop iterations and calls until the next look at the clock.
  vm_mask pollers;   // The lanes that have polled an mbarrier since they last slept.
  uint32_t patience; // Grows until the running lanes must give way.
} vm_pace;

typedef struct vm_bundle {
  // The running path.
  char *bases[2]; // Of its frame's registers, and of the constants.
  vm_mask active;
  uint32_t
      low[3]; // The least of each tid among the active lanes, and how far the rest may exceed it.
  uint32_t extent[3];
  bool is_ragged;         // Some warp has both active and idle lanes.
  uint64_t preserved;     // The folded set of registers that idle lanes still need.
  const vm_op *next_stop; // Where the nearest other ready path in this frame stands.
  vm_frame *frame;

  const vm_row_functions *rows;
  const vm_geometry *geometry;
  const vm_observers *observers;
  const struct vm_tier *tier; // While that has the registers of the kernel's frame.
  struct vm_worker *worker;
  struct vm_block *block;
  uint32_t first_warp;
  vm_mask live; // The lanes that have not exited.
  vm_pace pace;
  bool is_unsettled; // A meeting may have become complete.
  vm_mask cluster_arrivals;
  struct vm_async *async; // NULL until it is needed.
  vm_frame *root;
  char *local;
  uint32_t local_bytes; // For each thread.
  uint32_t local_pitch; // From one of a thread's pieces to its next.

  uint32_t path_count;
  vm_path paths[VM_BUNDLE_LANES]; // All but the running one, in no order.
} vm_bundle;

// Counts are in warps, and `waiting` has a bit for each of the block's.
typedef struct vm_barrier {
  uint32_t waiting;
  uint32_t arrived;
  uint32_t expected; // 0 means all that have not exited.
  uint32_t votes;    // Of threads, for bar.red.
  uint32_t true_votes;
} vm_barrier;

static inline uint32_t vm_barrier_result(const vm_barrier *barrier, vm_barrier_action action) {
  if (action == VM_BARRIER_ALL) return barrier->true_votes == barrier->votes;
  return action == VM_BARRIER_ANY ? barrier->true_votes != 0 : barrier->true_votes;
}

// Asynchronous operations, oldest first. Zeros are an empty queue.
typedef struct vm_queue {
  struct vm_pending *first;
  struct vm_pending **end;
  size_t weight;
} vm_queue;

typedef struct vm_block {
  struct vm_cluster *cluster;
  uint32_t index[3];
  uint32_t rank;
  uint32_t live_warps;    // A bit for each.
  uint32_t busy_barriers; // A bit for each at which something has arrived.
  vm_barrier barriers[VM_BARRIERS];
  vm_queue signals; // The operations that will signal its mbarriers.
  char *shared;
  void *states[VM_MAX_OBSERVERS]; // The observers'.
  void *tier_state;
  vm_bundle *bundles[VM_BLOCK_BUNDLES];
} vm_block;

// A time in which a cluster has done nothing but poll mbarriers. Zeros are none.
typedef struct vm_stall {
  uint64_t ns;
  uint64_t last_turn_ns;
  uint64_t skipped_ns; // Once this is not 0, its threads do not sleep.
} vm_stall;

typedef struct vm_cluster {
  struct vm_cluster *next;
  uint32_t index[3];
  vm_stall stall;
  uint64_t ahead_ns; // How far its clocks have skipped, over all its stalls.
  uint64_t issued;   // Asynchronous operations.
  uint64_t pending;  // Those in queues.
  vm_block blocks[];
} vm_cluster;

// A stretch of generic addresses that all lie in one piece of memory.
typedef struct vm_extent {
  uint64_t start;
  uint64_t size;
  char *host; // Of `start`; in local memory, of lane 0's.
  ptx_space space;
  bool is_writable;
  union {
    vm_region *region; // Global and constant.
    vm_block *block;   // Shared.
  };
} vm_extent;

typedef struct vm_worker {
  _Alignas(64) uint64_t scratch[VM_WARP_RESULTS][VM_BUNDLE_LANES];
  vm_plan plan;
  _Alignas(64) char nowhere[VM_LARGEST_ACCESS]; // Where a dropped access goes.
  vm_grid *grid;
  bool stopped;
  uint32_t yields;       // Why lanes gave way in this turn.
  bool has_advanced;     // In this turn a barrier or an mbarrier moved, or a thread exited.
  bool goes_straight_on; // Its only block is to be followed by another in the same memory.
  uint64_t unstarted;    // The first of the clusters that it has claimed and not started,
  uint64_t unclaimed;    // and the one after the last.
  uint64_t ticks;        // The clock of an observed launch.
  vm_extent *pinned;     // In order of address.
  size_t pinned_count;
  size_t pinned_capacity;
  struct vm_known_texture *textures; // NULL until it is needed.
  vm_frame **spare_frames;           // A list for each function.
  vm_frame *made_frames;
} vm_worker;

// ---- fault.c ----

// Ends the launch, blaming a lane and `op`, which may be NULL. Returns NULL, for a step to return.
const vm_op *vm_raise(vm_bundle *bundle, const vm_op *op, uint32_t lane, vm_fault_kind kind,
                      const char *format, ...) PRINTF_LIKE(5, 6);
void vm_raise_access(vm_bundle *bundle, const vm_op *op, uint32_t lane, vm_fault_kind kind,
                     uint64_t address, const char *cause);
void vm_raise_out_of_memory(vm_worker *worker);
void vm_raise_deadlock(vm_worker *worker, vm_cluster *cluster);

// False, with the worker stopped, if the launch has timed out, been cancelled or faulted elsewhere.
// `bundle` and `op`, if not NULL, are to blame.
bool vm_may_continue(vm_worker *worker, vm_bundle *bundle, const vm_op *op);
// The same between turns. A timeout names a place where the cluster, which may be NULL, stands.
bool vm_cluster_may_continue(vm_worker *worker, vm_cluster *cluster);

static inline const vm_op *vm_next_unless_stopped(const vm_bundle *bundle, const vm_op *op) {
  return bundle->worker->stopped ? NULL : op + 1;
}

// ---- atomic.c ----

// An ATOMIC of one element for some lanes of a warp, whose host addresses have been checked.
// `values` are the rows of its operands b and c, and `olds` that of its result.
void vm_update_warp(const vm_op *op, bool is_shared, const uint64_t *addresses, uint32_t lanes,
                    const void *const values[2], void *olds);

// The same in global memory, for up to a bundle's count of updates with one operand and no result.
void vm_update_all(const vm_op *op, const uint64_t *addresses, const void *values, uint32_t count);

// ---- calls.c ----

vm_frame *vm_take_frame(vm_worker *worker, const vm_code *code); // NULL after a fault.
bool vm_reserve_local(vm_bundle *bundle, uint32_t bytes);

// ---- barrier.c, warp.c and warpgroup.c. These run only while no path of the bundle does. ----

void vm_settle_barriers(vm_bundle *bundle);
void vm_settle_warps(vm_bundle *bundle);
void vm_settle_warpgroups(vm_bundle *bundle);
void vm_note_exits(vm_bundle *bundle);  // Releases whatever waited only for threads that have gone.
bool vm_force_warps(vm_bundle *bundle); // Lets stuck warp operations go ahead; false if none are.

// Runs a WARP op's handler for one of the bundle's warps, on the sources and results in `operands`.
void vm_run_warp_handler(vm_bundle *bundle, const vm_op *op, uint32_t warp, vm_warp *operands);

// ---- cluster.c ----

vm_cluster *vm_cluster_create(vm_worker *worker); // NULL after a fault.
void vm_cluster_destroy(const vm_grid *grid, vm_cluster *cluster);
void vm_cluster_start(vm_worker *worker, vm_cluster *cluster, uint64_t number);
// For a tier that has run a block to its end without telling the scheduler: makes it the worker's
// next block, if nothing is left over that would have to be cleared.
bool vm_cluster_move_on(vm_worker *worker, vm_cluster *cluster);
bool vm_cluster_run(vm_worker *worker, vm_cluster *cluster); // One turn; true when it has finished.
void vm_cluster_end(const vm_grid *grid, vm_cluster *cluster);

// ---- stepper.c ----

void vm_report_fault(vm_bundle *bundle, const vm_op *op, uint32_t lane, const vm_fault *fault);
void vm_scrub_block(const vm_grid *grid, vm_block *block); // Zeroes its memory and registers.

// ---- worker.c ----

void vm_work(void *grid); // Runs the grid's clusters until none are left.

#endif
