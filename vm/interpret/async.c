// The queues of asynchronous copies, their groups, and their completion.
#include "vm/interpret/async.h"

#include <string.h>

#include "base/mem.h"
#include "vm/ops/tensor_map.h"

// Past this, the oldest operation of a queue completes unasked.
enum { MOST_QUEUED_BYTES = 4 << 20 };

vm_async *vm_async_of(vm_bundle *bundle) {
  if (bundle->async == NULL) bundle->async = mem_calloc(1, sizeof *bundle->async);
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

static void report(const vm_pending *pending, const vm_mask *lanes, vm_async_stage stage) {
  if (pending->by.bundle->observers == NULL) return;
  const vm_async_event event = {.stage = stage,
                                .kind = pending->kind,
                                .mbarrier = pending->mbarrier,
                                .bytes = pending->bytes};
  vm_report_stage(&pending->by, lanes, event, pending->owner);
}

void vm_announce(const vm_pending *pending) { report(pending, &pending->by.lanes, VM_ASYNC_ISSUE); }

vm_pending *vm_pending_new(vm_bundle *bundle, const vm_op *op, const vm_mask *lanes,
                           vm_async_kind kind, size_t pieces) {
  const vm_async *async = vm_async_of(bundle);
  const size_t size = sizeof(vm_pending) + pieces * sizeof(vm_piece);
  vm_pending *pending = async != NULL ? mem_alloc(size) : NULL;
  if (pending == NULL) {
    vm_raise_out_of_memory(bundle->worker);
    return NULL;
  }
  *pending = (vm_pending){.by = vm_issuer_now(bundle, op, lanes),
                          .kind = kind,
                          .weight = size,
                          .first_lane = vm_first_lane(lanes)};
  pending->group = async->commits[kind][pending->first_lane];
  return pending;
}

char *vm_reach_later(vm_bundle *bundle, const vm_op *op, uint32_t lane, vm_request request,
                     vm_extent *extent) {
  char *memory = bundle->worker->stopped ? NULL : vm_reach(bundle, op, lane, &request, extent);
  return memory == bundle->worker->nowhere ? NULL : memory;
}

bool vm_attach_mbarrier(vm_pending *pending, uint64_t address, uint64_t beside) {
  const uint64_t offsets = (UINT64_C(1) << VM_RANK_SHIFT) - 1;
  vm_bundle *bundle = pending->by.bundle;
  bool is_beside_shared =
      (beside - VM_SHARED_WINDOW) >> VM_RANK_SHIFT < bundle->worker->grid->cluster_blocks;
  if (is_beside_shared) address = (beside & ~offsets) | (address & offsets);
  vm_extent extent = {0};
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
    for (uint32_t i = 0; i < size; i++) to[i] = (char)(pending->fill >> i % 2 * 8);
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

// Returns the lanes that were done. `commits` is NULL for all of them, whatever their groups.
static vm_mask copy_lanes(const vm_pending *pending, const vm_mask *lanes, const uint32_t *commits,
                          uint64_t left) {
  const uint32_t size = (uint32_t)pending->by.op->detail;
  vm_mask done = {0};
  VM_FOR_EACH_BIT(w, lanes->warps & pending->by.lanes.warps) {
    uint32_t chosen = 0;
    VM_FOR_EACH_BIT(l, lanes->lanes[w] & pending->by.lanes.lanes[w]) {
      const uint32_t lane = w * VM_WARP_LANES + l;
      const vm_piece *piece = &pending->pieces[lane - pending->first_lane];
      if (commits != NULL && !vm_is_awaited(commits[lane], piece->group, left)) continue;
      chosen |= 1U << l;
      if (piece->near == NULL) continue;
      if (piece->size == VM_TENSOR_UNIT) {
        memmove(piece->near, piece->far, VM_TENSOR_UNIT);
        continue;
      }
      if (piece->size > 0) memmove(piece->near, piece->far, piece->size);
      memset(piece->near + piece->size, 0, size - piece->size);
    }
    done.lanes[w] = chosen;
    done.warps |= (uint32_t)(chosen != 0) << w;
  }
  return done;
}

// ---- Queues ----

static void release(vm_pending *pending) {
  pending->by.bundle->block->cluster->pending--;
  mem_free(pending->staged);
  mem_free(pending);
}

static vm_pending *take(vm_queue *queue, vm_pending **link) {
  vm_pending *pending = *link;
  *link = pending->next;
  if (*link == NULL) queue->end = link;
  queue->weight -= pending->weight;
  return pending;
}

// Completes those of some lanes' cp.async that are older than `before`, and awaited.
static void finish_copies(vm_async *async, const vm_mask *lanes, uint64_t before,
                          const uint32_t *commits, uint64_t left) {
  uint32_t most = 0;
  VM_FOR_EACH_BIT(w, commits != NULL ? lanes->warps : 0) {
    const uint32_t *own = commits + (size_t)w * VM_WARP_LANES;
    for (size_t l = 0; l < VM_WARP_LANES; l++) most = own[l] > most ? own[l] : most;
  }
  for (vm_pending **link = &async->copies.first; *link != NULL && (*link)->by.id < before;) {
    vm_pending *pending = *link;
    if ((pending->by.lanes.warps & lanes->warps) != 0 &&
        (commits == NULL || vm_is_awaited(most, pending->group, left))) {
      const vm_mask done = copy_lanes(pending, lanes, commits, left);
      if (done.warps != 0) report(pending, &done, VM_ASYNC_COMPLETE);
      vm_mask_remove(&pending->by.lanes, &done);
    }
    if (pending->by.lanes.warps == 0) {
      release(take(&async->copies, link));
    } else {
      link = &pending->next;
    }
  }
}

static void complete(vm_queue *queue, vm_pending **link) {
  vm_pending *pending = take(queue, link);
  const vm_mask *lanes = &pending->by.lanes;
  if (pending->kind == VM_ASYNC_COPY) copy_lanes(pending, lanes, NULL, 0);
  if (pending->kind == VM_ASYNC_ARRIVAL)
    finish_copies(pending->by.bundle->async, lanes, pending->by.id, NULL, 0);
  for (uint32_t i = 0; i < pending->count; i++) move_piece(pending, &pending->pieces[i], NULL);
  report(pending, lanes, VM_ASYNC_COMPLETE);
  if (pending->owner != NULL) vm_signal_mbarrier(pending);
  release(pending);
}

static void limit(vm_queue *queue) {
  while (queue->first != NULL && queue->weight > MOST_QUEUED_BYTES) complete(queue, &queue->first);
}

void vm_enqueue(vm_pending *pending) {
  vm_async *async = pending->by.bundle->async;
  vm_queue *queue = pending->kind == VM_ASYNC_COPY ? &async->copies : &async->stores;
  if (pending->owner != NULL) queue = &pending->owner->signals;
  *(queue->first != NULL ? queue->end : &queue->first) = pending;
  queue->end = &pending->next;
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
      empty(&async->copies, completes);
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
  if (cluster->issued != 0) empty_all(grid, cluster, false);
  cluster->issued = 0;
}

void vm_free_async(vm_bundle *bundle) {
  if (bundle->async != NULL) vm_free_products(bundle->async);
  mem_free(bundle->async);
}

// ---- Groups ----

const vm_op *vm_step_commit(vm_bundle *bundle, const vm_op *op) {
  vm_async *async = vm_async_of(bundle);
  if (async == NULL) return NULL;
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    uint32_t *commits = async->commits[op->variant] + (size_t)w * VM_WARP_LANES;
    const uint32_t lanes = bundle->active.lanes[w];
    for (uint32_t l = 0; l < VM_WARP_LANES; l++) commits[l] += lanes >> l & 1;
  }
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
  vm_async *async = vm_async_of(bundle);
  if (async == NULL) return NULL;
  const bool reads_only = op->instruction->modifiers->async.reads_only;
  if (op->variant == VM_ASYNC_COPY)
    finish_copies(async, &bundle->active, UINT64_MAX, async->commits[VM_ASYNC_COPY], op->detail);
  if (op->variant == VM_ASYNC_BULK) wait_for_stores(bundle, op, reads_only);
  if (op->variant == VM_ASYNC_MATRIX) vm_wait_for_products(bundle, op);
  const vm_async_event event = {.stage = VM_ASYNC_WAIT,
                                .kind = op->variant,
                                .groups_left = (uint32_t)op->detail,
                                .reads_only = reads_only};
  vm_report_async(bundle, op, &bundle->active, event, NULL);
  return op + 1;
}
