// Asynchronous copies. Each is checked when it is issued, waits in a queue, and moves its bytes as
// late as it can: at the wait for its group, when a test of its mbarrier would otherwise fail, when
// nothing else in its cluster can go on, or when the cluster ends. So a missing wait shows.
#ifndef VM_INTERPRET_ASYNC_H
#define VM_INTERPRET_ASYNC_H

#include "vm/interpret/address.h"
#include "vm/interpret/events.h"

// Some bytes of a copy. An end that is NULL was dropped by an observer that survives faults.
typedef struct vm_piece {
  char *near; // Where a load writes or a store reads, before any swizzle.
  char *far;  // A load fills the piece if it is NULL.
  uint32_t size;
  uint32_t group; // Of a COPY's lane.
} vm_piece;

// Who issued an operation.
typedef struct vm_issuer {
  vm_bundle *bundle;
  vm_frame *frame; // Only its code is still meaningful.
  const vm_op *op;
  vm_mask lanes; // Those that have yet to complete.
  uint64_t id;
} vm_issuer;

typedef struct vm_pending {
  struct vm_pending *next;
  vm_issuer by;
  vm_async_kind kind;
  uint32_t
      group; // How many its thread had committed before it; for a COPY, no more than any lane's.
  vm_block *owner; // Of the mbarrier to signal, or NULL.
  uint32_t mbarrier;
  uint32_t bytes;

  bool stores;
  bool rounds_tf32;
  uint8_t swizzle;
  uint16_t fill;
  uint16_t skipped;   // A bit for each byte in 16 that a store leaves alone.
  const char *shared; // What the swizzle counts from.
  vm_atomic_function *reduction;
  uint32_t element_bytes;
  char *staged;                      // The source of a store, once it has been read.
  _Alignas(uint64_t) char value[16]; // That of a STORE.

  size_t weight;       // The host memory that it holds.
  uint32_t first_lane; // A COPY has a piece for each lane from this one on.
  uint32_t count;
  vm_piece pieces[];
} vm_pending;

// What a bundle keeps once it has used an asynchronous instruction.
typedef struct vm_async {
  uint32_t commits[VM_ASYNC_MATRIX + 1][VM_BUNDLE_LANES]; // By kind.
  vm_queue copies;
  vm_queue stores;
  struct vm_warpgroup *warpgroups;
} vm_async;

vm_async *vm_async_of(vm_bundle *bundle); // NULL after a fault.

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
char *vm_reach_later(vm_bundle *bundle, const vm_op *op, uint32_t lane, vm_request request,
                     vm_extent *extent);

// Gives the operation the mbarrier at `address`'s offset in the block that has `beside`, as the GPU
// does. False after a fault.
bool vm_attach_mbarrier(vm_pending *pending, uint64_t address, uint64_t beside);

// Completes the oldest operation that will signal an mbarrier. False if there is none.
bool vm_complete_next(vm_block *owner, uint32_t mbarrier);

// Completes all of a cluster's copies; forgets all of its operations; frees a bundle's state.
void vm_complete_copies(const vm_grid *grid, vm_cluster *cluster);
void vm_forget_async(const vm_grid *grid, vm_cluster *cluster);
void vm_free_async(vm_bundle *bundle);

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
