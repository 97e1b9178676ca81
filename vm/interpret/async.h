// Asynchronous copies. Each is checked when it is issued, waits in a queue, and moves its bytes as
// late as it can: at the wait for its group, when a test of its mbarrier would otherwise fail, when
// nothing else in its cluster can go on, or when the cluster ends. So a missing wait shows.
#ifndef VM_INTERPRET_ASYNC_H
#define VM_INTERPRET_ASYNC_H

#include "vm/interpret/address.h"
#include "vm/interpret/by_warp.h"
#include "vm/interpret/events.h"

// Some bytes of a copy. An end that is NULL was dropped by an observer that survives faults.
typedef struct vm_piece {
  char *near; // Where a load writes or a store reads, before any swizzle.
  char *far;  // A load fills the piece if it is NULL.
  uint32_t size;
} vm_piece;

// Who issued an operation.
typedef struct vm_issuer {
  vm_bundle *bundle;
  vm_frame *frame; // Only its code is still meaningful.
  const vm_op *op;
  vm_mask lanes;
  uint64_t id;
} vm_issuer;

// Any operation but a cp.async or a wgmma.
typedef struct vm_pending {
  struct vm_pending *next;
  vm_issuer by;
  vm_async_kind kind;
  uint32_t group;  // How many its thread had committed before it.
  vm_block *owner; // Of the mbarrier to signal, or NULL.
  uint32_t mbarrier;
  uint32_t bytes;

  bool stores;
  bool rounds_tf32;
  uint8_t swizzle;
  uint16_t fill;
  uint16_t skipped; // A bit for each byte in 16 that a store leaves alone.
  char *shared;     // What the swizzle counts from.
  vm_atomic_function *reduction;
  uint32_t element_bytes;
  char *staged;                      // The source of a store, once it has been read.
  _Alignas(uint64_t) char value[16]; // That of a STORE.

  size_t weight; // The host memory that it uses.
  uint32_t first_lane;
  bool is_small; // It has room for one piece, and will be used again.
  uint32_t count;
  vm_piece pieces[];
} vm_pending;

// One warp's cp.async operations, oldest first.
typedef struct vm_copies {
  struct vm_copy *first;
  struct vm_copy **end;
  uint32_t count;
} vm_copies;

// What a bundle keeps once it has used an asynchronous instruction.
typedef struct vm_async {
  uint32_t commits[VM_ASYNC_MATRIX + 1][VM_BUNDLE_LANES]; // By kind.
  vm_copies copies[VM_BUNDLE_WARPS];
  struct vm_copy *spare_copies;
  vm_queue stores;
  vm_pending *spare;
  struct vm_warpgroup *warpgroups;
} vm_async;

// NULL after a fault.
vm_async *vm_create_async(vm_bundle *bundle);
static inline vm_async *vm_async_of(vm_bundle *bundle) {
  return bundle->async != NULL ? bundle->async : vm_create_async(bundle);
}

// Whether a thread that has committed `commits` groups waits for `group`, leaving `left` pending.
static inline bool vm_is_awaited(uint32_t commits, uint32_t group, uint64_t left) {
  return commits - group > left;
}

vm_issuer vm_issuer_now(vm_bundle *bundle, const vm_op *op, const vm_mask *lanes);

// Tells the observers of an operation, as of where it was issued.
void vm_report_stage(const vm_issuer *by, const vm_mask *lanes, vm_async_event event,
                     const vm_block *owner);

// An operation with room for `pieces`, to fill in, announce and then queue or free. NULL after a
// fault.
vm_pending *vm_pending_new(vm_bundle *bundle, const vm_op *op, const vm_mask *lanes,
                           vm_async_kind kind, size_t pieces);
void vm_announce(const vm_pending *pending);
void vm_enqueue(vm_pending *pending);

// As vm_reach, but NULL for a dropped access too: see whether the worker has stopped.
VM_INLINE char *vm_reach_later(vm_bundle *bundle, const vm_op *op, uint32_t lane,
                               vm_request request, vm_extent *extent) {
  if (bundle->worker->stopped) return NULL;
  const uint64_t offset = request.address - extent->start;
  if (offset < extent->size && request.size <= extent->size - offset && extent->is_writable &&
      extent->space != PTX_SPACE_LOCAL && (request.address & (request.alignment - 1)) == 0) {
    return extent->host + offset;
  }
  char *memory = vm_reach(bundle, op, lane, &request, extent);
  return memory == bundle->worker->nowhere ? NULL : memory;
}

// The bundle's own shared memory, where most addresses lead.
static inline vm_extent vm_own_shared(const vm_bundle *bundle) {
  vm_block *block = bundle->block;
  return (vm_extent){VM_SHARED_WINDOW + ((uint64_t)block->rank << VM_RANK_SHIFT),
                     bundle->worker->grid->shared_bytes,
                     block->shared,
                     PTX_SPACE_SHARED,
                     true,
                     {.block = block}};
}

// Gives the operation the mbarrier at `address`'s offset in the block that has `beside`, as the GPU
// does. False after a fault.
bool vm_attach_mbarrier(vm_pending *pending, uint64_t address, uint64_t beside);

// Completes the oldest operation that will signal an mbarrier. False if there is none.
bool vm_complete_next(vm_block *owner, uint32_t mbarrier);

// Completes all of a cluster's copies; forgets all of its operations; frees a bundle's state.
void vm_complete_copies(const vm_grid *grid, vm_cluster *cluster);
void vm_forget_async(const vm_grid *grid, vm_cluster *cluster);
void vm_free_async(vm_bundle *bundle);

// ---- copies.c ----

// Completes the lanes' cp.async that were issued before the operation `id`.
void vm_finish_copies(vm_bundle *bundle, const vm_mask *lanes, uint64_t id);
void vm_empty_copies(vm_bundle *bundle, bool completes);
void vm_free_copies(vm_async *async);

// ---- mbarrier.c ----

// The operation's bytes, or its lanes' arrivals, reach its mbarrier.
void vm_signal_mbarrier(const vm_pending *pending);
// Makes the phase wait for one more arrival from each of the operation's lanes.
void vm_expect_arrivals(const vm_pending *pending);

// ---- atomic.c ----

// Combines each element of `memory` with that of `operands`.
void vm_reduce(vm_atomic_function *function, uint32_t element_bytes, char *memory,
               const char *operands, uint32_t bytes);

// ---- warpgroup.c ----

void vm_wait_for_products(vm_bundle *bundle, const vm_op *op);
void vm_forget_products(vm_async *async);
void vm_free_products(vm_async *async);

#endif
