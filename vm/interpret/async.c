// The queues of asynchronous copies, their groups, and their completion.
#include "vm/interpret/async.h"

#include <string.h>

#include "base/mem.h"
#include "vm/ops/tensor_map.h"

// Past this, the oldest operation of a queue completes unasked.
enum { MOST_QUEUED_BYTES = 4 << 20 };

enum { SWIZZLED_LINE = 128 }; // A swizzle moves all the units of one alike.

vm_async *vm_create_async(vm_bundle *bundle) {
  bundle->async = mem_calloc(1, sizeof *bundle->async);
  if (bundle->async == NULL) vm_raise_out_of_memory(bundle->worker);
  return bundle->async;
}

vm_issuer vm_issuer_now(vm_bundle *bundle, const vm_op *op, const vm_mask *lanes) {
  return (vm_issuer){bundle, bundle->frame, op, *lanes, ++bundle->block->cluster->issued};
}

void vm_report_stage(const vm_issuer *by, const vm_mask *lanes, vm_async_event event,
                     const vm_block *owner) {
  if (by->bundle->observers == NULL) return;
  vm_frame *running = by->bundle->frame;
  by->bundle->frame = by->frame;
  event.id = by->id;
  vm_report_async(by->bundle, by->op, lanes, event, owner);
  by->bundle->frame = running;
}

static void report(const vm_pending *pending, vm_async_stage stage) {
  if (pending->by.bundle->observers == NULL) return;
  const vm_async_event event = {.stage = stage,
                                .kind = pending->kind,
                                .mbarrier = pending->mbarrier,
                                .bytes = pending->bytes};
  vm_report_stage(&pending->by, &pending->by.lanes, event, pending->owner);
}

void vm_announce(const vm_pending *pending) { report(pending, VM_ASYNC_ISSUE); }

vm_pending *vm_pending_new(vm_bundle *bundle, const vm_op *op, const vm_mask *lanes,
                           vm_async_kind kind, size_t pieces) {
  vm_async *async = vm_async_of(bundle);
  if (async == NULL) return NULL;
  const size_t size = sizeof(vm_pending) + max_u64(pieces, 1) * sizeof(vm_piece);
  vm_pending *pending = pieces <= 1 ? async->spare : NULL;
  if (pending != NULL) async->spare = pending->next;
  if (pending == NULL && (pending = mem_alloc(size)) == NULL) {
    vm_raise_out_of_memory(bundle->worker);
    return NULL;
  }
  static const vm_pending blank; // Compilers clear this many bytes more slowly than they copy them.
  memcpy(pending, &blank, sizeof blank);
  pending->by = vm_issuer_now(bundle, op, lanes);
  pending->kind = kind;
  pending->is_small = pieces <= 1;
  pending->first_lane = vm_first_lane(lanes);
  pending->group = async->commits[kind][pending->first_lane];
  return pending;
}

bool vm_attach_mbarrier(vm_pending *pending, uint64_t address, uint64_t beside) {
  const uint64_t offsets = (UINT64_C(1) << VM_RANK_SHIFT) - 1;
  vm_bundle *bundle = pending->by.bundle;
  bool is_beside_shared =
      (beside - VM_SHARED_WINDOW) >> VM_RANK_SHIFT < bundle->worker->grid->cluster_blocks;
  if (is_beside_shared) address = (beside & ~offsets) | (address & offsets);
  vm_extent extent = vm_own_shared(bundle);
  const vm_request request = {address, sizeof(uint64_t), sizeof(uint64_t), VM_ACCESS_ATOMIC,
                              PTX_SPACE_GENERIC};
  const char *memory =
      vm_reach_later(bundle, pending->by.op, pending->first_lane, request, &extent);
  if (memory == NULL || extent.space != PTX_SPACE_SHARED) {
    if (!bundle->worker->stopped) {
      vm_raise(bundle, pending->by.op, pending->first_lane, VM_FAULT_INVALID_ADDRESS_SPACE,
               "an mbarrier must be in shared memory");
    }
    return false;
  }
  pending->owner = extent.block;
  pending->mbarrier = (uint32_t)(address & offsets);
  return true;
}

// ---- Moving the bytes ----

static void load_part(const vm_pending *pending, char *to, const char *from, uint32_t size) {
  if (from == NULL) {
    memset(to, 0, size);
    for (uint32_t i = 0; pending->fill != 0 && i < size; i++)
      to[i] = (char)(pending->fill >> i % 2 * 8);
    return;
  }
  memmove(to, from, size);
  if (pending->rounds_tf32) vm_tensor_round(to, size);
}

static void store_part(const vm_pending *pending, char *to, const char *from, uint32_t size) {
  if (pending->reduction != NULL) {
    vm_reduce(pending->reduction, pending->element_bytes, to, from, size);
  } else if (pending->skipped == 0) {
    memmove(to, from, size);
  } else {
    for (uint32_t i = 0; i < size; i++) {
      if ((pending->skipped >> i % VM_TENSOR_UNIT & 1) == 0) to[i] = from[i];
    }
  }
}

// With `stage`, a store's source is only read, to there.
static void move_piece(const vm_pending *pending, const vm_piece *piece, char *stage) {
  if (piece->near == NULL || (pending->stores && piece->far == NULL)) return;
  for (uint32_t done = 0, size = piece->size; done < piece->size; done += size) {
    char *near = piece->near + done;
    if (pending->swizzle != 0) {
      uint32_t offset = (uint32_t)(near - pending->shared);
      near += (ptrdiff_t)vm_tensor_swizzled(offset, pending->swizzle) - offset;
      size = (uint32_t)min_u64(piece->size - done, VM_TENSOR_UNIT - offset % VM_TENSOR_UNIT);
    }
    if (stage != NULL) {
      memcpy(stage + done, near, size);
    } else if (pending->stores) {
      store_part(pending, piece->far + done, near, size);
    } else {
      load_part(pending, near, piece->far != NULL ? piece->far + done : NULL, size);
    }
  }
}

// Most pieces are whole units that go unchanged to shared memory.
static bool load_plainly(const vm_pending *pending, const vm_piece *piece) {
  const char *far = piece->far;
  char *shared = pending->swizzle != 0 ? pending->shared : piece->near;
  const unsigned swizzle = pending->swizzle;
  const uint32_t size = piece->size;
  if (pending->stores || pending->rounds_tf32 || piece->near == NULL || far == NULL ||
      ((uintptr_t)piece->near | size) % VM_TENSOR_UNIT != 0) {
    return false;
  }
  if (swizzle == 0 && size > VM_TENSOR_UNIT) {
    memmove(piece->near, far, size);
    return true;
  }
  const uint32_t start = (uint32_t)(piece->near - shared);
  if (size == SWIZZLED_LINE && start % SWIZZLED_LINE == 0) {
    const uint32_t first = vm_tensor_swizzled(start, swizzle);
#pragma GCC unroll 8
    for (uint32_t at = 0; at < SWIZZLED_LINE; at += VM_TENSOR_UNIT)
      memmove(shared + (first ^ at), far + at, VM_TENSOR_UNIT);
    return true;
  }
  for (uint32_t at = 0; at < size; at += VM_TENSOR_UNIT)
    memmove(shared + vm_tensor_swizzled(start + at, swizzle), far + at, VM_TENSOR_UNIT);
  return true;
}

// ---- Queues ----

static void release(vm_pending *pending) {
  vm_bundle *bundle = pending->by.bundle;
  bundle->block->cluster->pending--;
  if (pending->staged != NULL) mem_free(pending->staged);
  if (pending->is_small) {
    pending->next = bundle->async->spare;
    bundle->async->spare = pending;
  } else {
    mem_free(pending);
  }
}

static vm_pending *take(vm_queue *queue, vm_pending **link) {
  vm_pending *pending = *link;
  *link = pending->next;
  if (*link == NULL) queue->end = link;
  queue->weight -= pending->weight;
  return pending;
}

static void complete(vm_queue *queue, vm_pending **link) {
  vm_pending *pending = take(queue, link);
  const vm_mask *lanes = &pending->by.lanes;
  if (pending->kind == VM_ASYNC_ARRIVAL)
    vm_finish_copies(pending->by.bundle, lanes, pending->by.id);
  for (const vm_piece *piece = pending->pieces; piece < pending->pieces + pending->count; piece++) {
    if (!load_plainly(pending, piece)) move_piece(pending, piece, NULL);
  }
  report(pending, VM_ASYNC_COMPLETE);
  if (pending->owner != NULL) vm_signal_mbarrier(pending);
  release(pending);
}

static void limit(vm_queue *queue) {
  while (queue->first != NULL && queue->weight > MOST_QUEUED_BYTES) complete(queue, &queue->first);
}

void vm_enqueue(vm_pending *pending) {
  vm_queue *queue =
      pending->owner != NULL ? &pending->owner->signals : &pending->by.bundle->async->stores;
  *(queue->first != NULL ? queue->end : &queue->first) = pending;
  queue->end = &pending->next;
  pending->weight = sizeof *pending + pending->count * sizeof(vm_piece);
  queue->weight += pending->weight;
  pending->by.bundle->block->cluster->pending++;
  limit(queue);
}

bool vm_complete_next(vm_block *owner, uint32_t mbarrier) {
  vm_pending **link = &owner->signals.first;
  while (*link != NULL && (*link)->mbarrier != mbarrier) link = &(*link)->next;
  if (*link == NULL) return false;
  complete(&owner->signals, link);
  return true;
}

static void empty(vm_queue *queue, bool completes) {
  while (queue->first != NULL && completes) complete(queue, &queue->first);
  while (queue->first != NULL) release(take(queue, &queue->first));
}

static void empty_all(const vm_grid *grid, vm_cluster *cluster, bool completes) {
  for (vm_block *block = cluster->blocks; block < cluster->blocks + grid->cluster_blocks; block++) {
    for (uint32_t i = 0; i < grid->bundle_count; i++) {
      vm_async *async = block->bundles[i]->async;
      if (async == NULL) continue;
      vm_empty_copies(block->bundles[i], completes);
      empty(&async->stores, completes);
      if (!completes) vm_forget_products(async);
    }
    empty(&block->signals, completes);
  }
}

void vm_complete_copies(const vm_grid *grid, vm_cluster *cluster) {
  if (cluster->pending != 0) empty_all(grid, cluster, true);
}

void vm_forget_async(const vm_grid *grid, vm_cluster *cluster) {
  if (cluster->issued != 0 || cluster->pending != 0) empty_all(grid, cluster, false);
  cluster->issued = 0;
}

void vm_free_async(vm_bundle *bundle) {
  vm_async *async = bundle->async;
  if (async == NULL) return;
  vm_free_products(async);
  vm_free_copies(async);
  while (async->spare != NULL) {
    vm_pending *pending = async->spare;
    async->spare = pending->next;
    mem_free(pending);
  }
  mem_free(async);
}

// ---- Groups ----

bool vm_warp_commit(vm_bundle *bundle, const vm_op *op, uint32_t warp, const vm_warp *operands) {
  vm_async *async = vm_async_of(bundle);
  if (async == NULL) return true;
  uint32_t *commits = async->commits[op->variant] + (size_t)warp * VM_WARP_LANES;
  if (operands->members == UINT32_MAX) {
    for (size_t l = 0; l < VM_WARP_LANES; l++) commits[l]++;
  } else {
    VM_FOR_EACH_BIT(l, operands->members) { commits[l]++; }
  }
  return true;
}

const vm_op *vm_step_commit(vm_bundle *bundle, const vm_op *op) {
  if (vm_step_by_warp(bundle, op, vm_warp_commit) == NULL) return NULL;
  vm_report_async(bundle, op, &bundle->active,
                  (vm_async_event){.stage = VM_ASYNC_COMMIT, .kind = op->variant}, NULL);
  return op + 1;
}

// Reads the source of a store, and leaves the writing for later. False without memory for that.
static bool stage(vm_queue *queue, vm_pending *pending) {
  if (pending->staged != NULL) return true;
  char *to = pending->staged = mem_alloc(pending->bytes);
  if (to == NULL) return false;
  for (vm_piece *piece = pending->pieces; piece < pending->pieces + pending->count; piece++) {
    move_piece(pending, piece, to);
    if (piece->near != NULL) piece->near = to;
    to += piece->size;
  }
  pending->swizzle = 0;
  pending->weight += pending->bytes;
  queue->weight += pending->bytes;
  return true;
}

static void wait_for_stores(const vm_bundle *bundle, const vm_op *op, bool reads_only) {
  vm_queue *queue = &bundle->async->stores;
  for (vm_pending **link = &queue->first; *link != NULL;) {
    const vm_mask waiting = vm_mask_common(&(*link)->by.lanes, &bundle->active);
    const uint32_t *commits = bundle->async->commits[VM_ASYNC_BULK];
    bool is_awaited = waiting.warps != 0 &&
                      vm_is_awaited(commits[vm_first_lane(&waiting)], (*link)->group, op->detail);
    if (is_awaited && !(reads_only && stage(queue, *link))) {
      complete(queue, link);
    } else {
      link = &(*link)->next;
    }
  }
  limit(queue);
}

const vm_op *vm_step_wait(vm_bundle *bundle, const vm_op *op) {
  if (vm_async_of(bundle) == NULL) return NULL;
  const bool reads_only = op->instruction->modifiers->async.reads_only;
  if (op->variant == VM_ASYNC_COPY) vm_step_by_warp(bundle, op, vm_warp_wait_for_copies);
  if (op->variant == VM_ASYNC_BULK) wait_for_stores(bundle, op, reads_only);
  if (op->variant == VM_ASYNC_MATRIX) vm_wait_for_products(bundle, op);
  const vm_async_event event = {.stage = VM_ASYNC_WAIT,
                                .kind = op->variant,
                                .groups_left = (uint32_t)op->detail,
                                .reads_only = reads_only};
  vm_report_async(bundle, op, &bundle->active, event, NULL);
  return op + 1;
}
