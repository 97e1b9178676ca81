// The one interface through which the machine is watched. A launch has a list of observers, which
// see each event in turn. It survives faults if any asks to, and is parallel or gives forms if all
// do.
//
// An observed launch runs its own lowering of the kernel, so an unobserved one pays nothing. Its
// schedule is fair and the same on every run: one host thread, blocks in order, and clocks that
// count instructions. Every callback may be NULL, and an event lives only during its callback.
// Launches from several host threads call back at the same time, each with its own `launch_state`.
//
// One event covers up to eight consecutive warps of a block, since that is what the machine steps.
#ifndef VM_OBSERVE_OBSERVER_H
#define VM_OBSERVE_OBSERVER_H

#include "vm/device/windows.h"
#include "vm/interpret/launch.h"

enum { VM_EVENT_WARPS = 8 };

typedef struct vm_launch_event {
  vm_kernel *kernel;
  const vm_launch *launch;
  uint32_t cluster[3];              // In blocks; ones without clusters.
  const vm_placed_variable *shared; // In order of offset, the dynamic ones last.
  uint32_t shared_count;
  uint32_t dynamic_shared_offset;
  uint32_t shared_bytes; // Where a block's shared memory ends.
} vm_launch_event;

typedef struct vm_block_event {
  void *launch_state;
  uint32_t index[3];
  uint64_t number;              // x + grid.x * (y + grid.y * z).
  const struct vm_block *block; // For vm/interpret/stepper.h.
  uint32_t cluster_rank; // The blocks of a cluster all begin before any runs, and end together.
} vm_block_event;

// Who executes what. Lane l of lanes[w] is the block's thread 32 * (first_warp + w) + l.
typedef struct vm_site {
  void *launch_state;
  void *block_state;
  const ptx_module *module;
  const ptx_function *function;
  const ptx_instruction *instruction; // NULL where threads exit by running off the kernel's end.
  uint32_t serial; // Of the instruction among all that the kernel may run: small, from 0.
  uint32_t first_warp;
  uint32_t warps;                 // A bit for each w whose lanes[w] is not 0.
  uint32_t lanes[VM_EVENT_WARPS]; // Those whose guard holds.
} vm_site;

// With VM_LOWER_FOLLOWED, each instruction is reported before it runs.
typedef struct vm_follow_event {
  const uint32_t *reached; // As the site's lanes, with those whose guard fails.
  uint32_t depth;          // Of calls.
  // Gives operand `source` + 1 in one of the event's lanes. Only logic, comparisons, products and
  // warp operations have them; the rest give 0.
  uint64_t (*value)(const struct vm_follow_event *event, unsigned source, uint32_t lane);
  const struct vm_bundle *bundle; // For `value`, as is the next.
  const struct vm_op *op;
} vm_follow_event;

typedef enum vm_access_kind { VM_ACCESS_LOAD, VM_ACCESS_STORE, VM_ACCESS_ATOMIC } vm_access_kind;

// base + slopes[0] * tid.x + slopes[1] * tid.y + slopes[2] * tid.z.
typedef struct vm_address_form {
  uint64_t base;
  int32_t slopes[3];
} vm_address_form;

// Accesses of one size in one space, reported before they are checked or made. A generic access
// gives an event for each space that it reaches, and a copy gives a load and then a store. Matrix
// instructions, printf and bulk copies give several. The instruction's modifiers have the ordering
// and scope. The .param variables of calls are registers here, and give none.
typedef struct vm_access_event {
  vm_access_kind kind;
  ptx_space space; // GLOBAL, CONST, SHARED, LOCAL or PARAM.
  uint32_t size;   // For each lane; a whole vector.
  uint32_t alignment;
  // At 32 * w + l. Device addresses for GLOBAL and CONST, and otherwise offsets in the space.
  const uint64_t *addresses;
  vm_address_form form; // In their place where they are NULL: see `takes_forms`.
  // Set only if each lane's address is `size` past the one before it, across warps too.
  bool contiguous;
  uint64_t lowest; // Bounds on the addresses, which need not be tight.
  uint64_t highest;
  uint32_t low_bits;        // Its lowest set bit is an alignment that they all have.
  void *shared_block_state; // For SHARED, the block that owns the memory: another, in a cluster.
  // For LOCAL, the running function's variables. Their offsets count from `frame_start`, and the
  // stack ends at `frame_end`.
  const vm_placed_variable *locals;
  uint32_t local_count;
  uint32_t frame_start;
  uint32_t frame_end;
  const uint8_t *shared_memory; // For SHARED, that block's bytes.
  // For st, gives a byte of what a lane is about to store. Otherwise NULL.
  uint8_t (*stored_byte)(const struct vm_access_event *event, uint32_t lane, uint32_t byte);
  const void *store; // For stored_byte.
  uint64_t async_id; // Of the asynchronous operation that will make these accesses, or 0.
} vm_access_event;

typedef enum vm_sync_kind {
  VM_SYNC_BARRIER_ARRIVE,   // The site's lanes reach barrier `id`, expecting `count` (0: all).
  VM_SYNC_BARRIER_COMPLETE, // Barrier `id` opens. The site has only its two states.
  VM_SYNC_CLUSTER_ARRIVE,
  VM_SYNC_CLUSTER_COMPLETE, // All have arrived. The site has only its two states.
  VM_SYNC_CLUSTER_WAIT,     // The site's lanes pass barrier.cluster.wait.
  // A warp operation or bar.warp.sync goes ahead. The site has one warp and all the lanes that met,
  // though they may have come from several instructions. `member_mask` is as they wrote it.
  VM_SYNC_WARP,
  // The site's lanes are not in their own `member_mask`, or are stuck waiting for lanes of it that
  // wait elsewhere. Where the observer survives faults, the operation then goes ahead.
  VM_SYNC_WARP_MISMATCH,
  VM_SYNC_FENCE,
  VM_SYNC_MBARRIER_INIT,     // The mbarrier is at offset `id` of `shared_block_state`.
  VM_SYNC_MBARRIER_EXPECT,   // It expects `count` more bytes. The site has one lane.
  VM_SYNC_MBARRIER_ARRIVE,   // An arrival, or completed bytes. The site has one lane.
  VM_SYNC_MBARRIER_COMPLETE, // Its phase ends.
  VM_SYNC_MBARRIER_PASS,     // A test_wait or try_wait succeeds. The site has one lane.
  VM_SYNC_EXIT,
} vm_sync_kind;

typedef struct vm_sync_event {
  vm_sync_kind kind;
  uint32_t id;
  uint32_t count;
  uint32_t member_mask;
  void *shared_block_state;
  const void *const *sources; // For VM_SYNC_WARP, the lanes of each operand, as in vm_warp.
  uint64_t async_id; // For VM_SYNC_MBARRIER_ARRIVE, the asynchronous operation behind it, or 0.
  // For an mbarrier, what its phase awaits after the event. Bytes that came unexpected are
  // negative.
  uint32_t pending_arrivals;
  int32_t pending_bytes;
} vm_sync_event;

typedef enum vm_async_kind {
  VM_ASYNC_COPY,    // cp.async, by each of the site's lanes.
  VM_ASYNC_ARRIVAL, // cp.async.mbarrier.arrive: it follows its lanes' earlier COPY operations.
  VM_ASYNC_BULK,    // A bulk or tensor copy or reduction by one lane, or by several of a warp that
                    // make
                    // the same store; one for each multicast target.
  VM_ASYNC_STORE,   // st.async or red.async, by one lane.
  VM_ASYNC_MATRIX,  // wgmma.mma_async, by one warpgroup.
} vm_async_kind;

typedef enum vm_async_stage {
  // All the operation's access events follow at once, with its id, though the bytes move later.
  // BULK and MATRIX go through the async proxy. Reading a tensor map is an ordinary access.
  VM_ASYNC_ISSUE,
  // The bytes have moved, for the site's lanes; the site has the issuing instruction. This orders
  // nothing, since it may be mere luck: only a WAIT does, or the mbarrier's ARRIVE that follows.
  VM_ASYNC_COMPLETE,
  // These two have no id. Each thread has groups of each kind: COPY, MATRIX, and BULK operations
  // without an mbarrier. cp.async.wait_all is both. One warp's wait ends a MATRIX for all four.
  VM_ASYNC_COMMIT,
  VM_ASYNC_WAIT,
  // The site's instruction uses or overwrites an accumulator of a MATRIX that nothing has waited
  // for. Moves between registers give none: they are followed, as ptxas would remove them.
  VM_ASYNC_TOUCH,
} vm_async_stage;

typedef struct vm_async_event {
  vm_async_stage stage;
  vm_async_kind kind;
  uint64_t id; // From 1, and unique in the cluster.
  // For ISSUE and COMPLETE. The mbarrier to signal is at that offset in that block, which is NULL
  // where the operation joins a group instead.
  void *mbarrier_block_state;
  uint32_t mbarrier;
  uint32_t bytes;                  // That a BULK or STORE moves, and counts on its mbarrier.
  uint32_t groups_left;            // For WAIT: the latest groups that may stay pending.
  bool reads_only;                 // For WAIT: .read, so the writes may still be under way.
  const ptx_register *accumulator; // For TOUCH.
} vm_async_event;

typedef struct vm_observer {
  void *user;
  vm_lowering lowering;       // What it needs beside VM_LOWER_OBSERVED.
  struct vm_stepper *stepper; // With VM_LOWER_STEPPED, for one observer of a launch.
  // It may be spared loads, and accesses to local memory.
  bool only_writes;

  // A wild or misaligned access is dropped, a load giving zero, and the launch goes on.
  bool survive_faults;
  // Blocks run on the pool as usual, so callbacks for different blocks of one launch come at once,
  // and whatever depends on the order of blocks may differ between runs.
  bool parallel;
  // Addresses that are linear in the thread's index come as a form, which saves listing them.
  bool takes_forms;
  // Pinned and managed memory is mapped twice, so that the host's view of it can be protected.
  bool guards_host;

  // The begin callbacks return the state that later events carry. Each has its end, fault or not.
  void *(*launch_begin)(void *user, const vm_launch_event *event);
  void (*launch_end)(void *launch_state, const vm_fault *fault); // NULL for success.
  void *(*block_begin)(const vm_block_event *event);
  void (*block_end)(void *launch_state, void *block_state);

  // Before each straight run of `count` instructions, of which the site has the first. A guarded
  // one is a run by itself, and `reached` has the lanes whose guard fails too; so for a bra, the
  // site's lanes are those that take it.
  void (*instruction)(const vm_site *site, const uint32_t reached[VM_EVENT_WARPS], uint32_t count);
  void (*follow)(const vm_site *site, const vm_follow_event *event);
  // For brx.idx and indirect calls: the warps whose lanes went different ways.
  void (*scatter)(const vm_site *site, uint32_t divergent_warps);
  void (*access)(const vm_site *site, const vm_access_event *event);
  void (*sync)(const vm_site *site, const vm_sync_event *event);
  void (*async)(const vm_site *site, const vm_async_event *event);
  // Device malloc and free, by one lane, within a region of kind HEAP. A free has size 0.
  void (*heap)(const vm_site *site, uint64_t address, uint64_t size, bool is_free);

  // From vm_memory_observe, on any thread and with no lock held. Loading a program reports a write
  // of each variable.
  void (*allocate)(void *user, const vm_region *region);
  void (*release)(void *user, const vm_region *region);
  void (*host_write)(void *user, uint64_t address, uint64_t size);
  void (*host_copy)(void *user, uint64_t to, uint64_t from, uint64_t size);
} vm_observer;

#endif
