// The asynchronous operations that move a few bytes for each thread.
#include <string.h>

#include "base/mem.h"
#include "vm/interpret/async.h"
#include "vm/interpret/registers.h"

enum { MOST_COPIES = 1024 }; // Past this, a warp's oldest completes unasked.

// One warp's cp.async.
typedef struct vm_copy {
  _Alignas(64) uintptr_t to[VM_WARP_LANES]; // On the host. 0 if an observer had it dropped.
  uintptr_t from[VM_WARP_LANES];
  uint32_t groups[VM_WARP_LANES]; // How many each thread had committed before it.
  uint32_t reads[VM_WARP_LANES];  // Zeros follow so many bytes.
  struct vm_copy *next;
  uint32_t lanes; // Those that have yet to complete.
  uint32_t whole; // Those that need no zeros.
  vm_frame *frame;
  const vm_op *op;
  uint64_t id; // Where nothing observes, that of the cluster's latest other operation.
} vm_copy;

// ---- Completion ----

VM_INLINE void move_whole(const vm_copy *copy, uint32_t lanes, size_t size) {
  if (lanes == UINT32_MAX) {
#pragma GCC unroll 8
    for (size_t l = 0; l < VM_WARP_LANES; l++)
      memmove((char *)copy->to[l], (const char *)copy->from[l], size);
  } else {
    VM_FOR_EACH_BIT(l, lanes) { memmove((char *)copy->to[l], (const char *)copy->from[l], size); }
  }
}

static void move_lanes(vm_bundle *bundle, uint32_t warp, vm_copy *copy, uint32_t lanes) {
  const size_t size = copy->op->detail;
  if (size == 16) move_whole(copy, lanes & copy->whole, 16);
  if (size == 8) move_whole(copy, lanes & copy->whole, 8);
  if (size == 4) move_whole(copy, lanes & copy->whole, 4);
  VM_FOR_EACH_BIT(l, lanes & ~copy->whole) {
    char *to = (char *)copy->to[l];
    if (to == NULL) continue;
    if (copy->reads[l] > 0) memmove(to, (const char *)copy->from[l], copy->reads[l]);
    memset(to + copy->reads[l], 0, size - copy->reads[l]);
  }
  copy->lanes &= ~lanes;
  if (bundle->observers == NULL) return;
  const vm_issuer by = {bundle, copy->frame, copy->op, vm_warp_mask(warp, lanes), copy->id};
  vm_report_stage(&by, &by.lanes,
                  (vm_async_event){.stage = VM_ASYNC_COMPLETE, .kind = VM_ASYNC_COPY}, NULL);
}

static void release(vm_bundle *bundle, vm_copies *queue, vm_copy **link) {
  vm_copy *copy = *link;
  *link = copy->next;
  if (*link == NULL) queue->end = link;
  queue->count--;
  copy->next = bundle->async->spare_copies;
  bundle->async->spare_copies = copy;
  bundle->block->cluster->pending--;
}

// Completes the lanes' copies from before `id`; with `commits`, only those that leave `left`
// groups.
VM_INLINE void finish(vm_bundle *bundle, uint32_t warp, uint32_t lanes, uint64_t id,
                      const uint32_t *commits, uint32_t left) {
  vm_copies *queue = &bundle->async->copies[warp];
  for (vm_copy **link = &queue->first; *link != NULL && (*link)->id < id && lanes != 0;) {
    vm_copy *copy = *link;
    if (commits != NULL) {
      uint32_t young = 0;
      for (uint32_t l = 0; l < VM_WARP_LANES; l++)
        young |= vm_lane_bits[l] & -(uint32_t)(commits[l] - copy->groups[l] <= left);
      lanes &= ~young; // Their later copies are younger still.
    }
    if ((copy->lanes & lanes) != 0) move_lanes(bundle, warp, copy, copy->lanes & lanes);
    if (copy->lanes == 0) {
      release(bundle, queue, link);
    } else {
      link = &copy->next;
    }
  }
}

VM_INLINE void wait_inline(vm_bundle *bundle, const vm_op *op, uint32_t warp, uint32_t lanes) {
  finish(bundle, warp, lanes, UINT64_MAX,
         bundle->async->commits[VM_ASYNC_COPY] + (size_t)warp * VM_WARP_LANES,
         (uint32_t)min_u64(op->detail, UINT32_MAX));
}

VM_FAST_TARGET static void wait_fast(vm_bundle *bundle, const vm_op *op, uint32_t warp,
                                     uint32_t lanes) {
  wait_inline(bundle, op, warp, lanes);
}

bool vm_warp_wait_for_copies(vm_bundle *bundle, const vm_op *op, uint32_t warp,
                             const vm_warp *operands) {
  if (bundle->async == NULL) return true;
  bundle->rows == &vm_fast_rows ? wait_fast(bundle, op, warp, operands->members)
                                : wait_inline(bundle, op, warp, operands->members);
  return true;
}

void vm_finish_copies(vm_bundle *bundle, const vm_mask *lanes, uint64_t id) {
  VM_FOR_EACH_BIT(w, lanes->warps) { finish(bundle, w, lanes->lanes[w], id, NULL, 0); }
}

void vm_empty_copies(vm_bundle *bundle, bool completes) {
  for (uint32_t w = 0; w < VM_BUNDLE_WARPS; w++) {
    vm_copies *queue = &bundle->async->copies[w];
    if (completes) finish(bundle, w, UINT32_MAX, UINT64_MAX, NULL, 0);
    while (queue->first != NULL) release(bundle, queue, &queue->first);
  }
}

void vm_free_copies(vm_async *async) {
  while (async->spare_copies != NULL) {
    vm_copy *copy = async->spare_copies;
    async->spare_copies = copy->next;
    mem_aligned_free(copy);
  }
}

// ---- Issue ----

static void report_copy(const vm_bundle *bundle, const vm_op *op, uint64_t id) {
  uint64_t *addresses = bundle->worker->scratch[0];
  uint32_t size = (uint32_t)op->detail;
  vm_access_event event = {.kind = VM_ACCESS_LOAD, .alignment = size, .async_id = id};
  for (vm_mask rest = bundle->active; rest.warps != 0;) {
    vm_mask alike;
    event.size = (uint32_t)min_u64(vm_take_alike(bundle, op->sources[2], &rest, &alike), size);
    VM_FOR_EACH_LANE(lane, &alike) { addresses[lane] = vm_get(bundle, op->sources[1], lane); }
    if (event.size > 0) vm_report_accesses(bundle, op, &alike, addresses, event);
  }
  event.kind = VM_ACCESS_STORE;
  event.size = size;
  vm_report_row(bundle, op, &(vm_row_address){.base = op->sources[0]}, &event);
}

// Finds the lanes' host addresses. False if one is outside the extent, or is misaligned.
VM_INLINE bool locate(const vm_extent *extent, const uint64_t *addresses, uint32_t lanes,
                      uint32_t size, uintptr_t *restrict hosts) {
  const vm_extent within = *extent;
  const uint64_t last = within.size - size;
  uint64_t signs = last;
  uint64_t low_bits = 0;
#define LOCATE(l)                                                                                  \
  {                                                                                                \
    const uint64_t offset = addresses[l] - within.start;                                           \
    signs |= offset | (last - offset);                                                             \
    low_bits |= addresses[l];                                                                      \
    hosts[l] = (uintptr_t)within.host + offset;                                                    \
  }
  if (lanes == UINT32_MAX) {
#pragma GCC unroll 8
    for (size_t l = 0; l < VM_WARP_LANES; l++) LOCATE(l)
  } else {
    VM_FOR_EACH_BIT(l, lanes) LOCATE(l)
  }
#undef LOCATE
  return (int64_t)signs >= 0 && (low_bits & (size - 1)) == 0;
}

// Nearly always all the lanes copy from one allocation to their own block. False if they do not.
VM_INLINE bool plan_at_once(vm_bundle *bundle, const vm_warp *operands, vm_copy *restrict copy) {
  const uint32_t size = (uint32_t)copy->op->detail;
  const uint64_t *sources = operands->sources[1];
  const uint32_t *limits = operands->sources[2];
  uint32_t reading = copy->whole = copy->lanes;
  if (limits[0] < size || (operands->alike >> 2 & 1) == 0) {
    uint32_t ragged = 0;
    uint32_t empty = 0;
    for (uint32_t l = 0; l < VM_WARP_LANES; l++) {
      ragged |= vm_lane_bits[l] & -(uint32_t)(limits[l] < size);
      empty |= vm_lane_bits[l] & -(uint32_t)(limits[l] == 0);
    }
    if (ragged != 0) memcpy(copy->reads, limits, sizeof copy->reads);
    copy->whole &= ~ragged;
    reading &= ~empty;
  }
  const vm_extent shared = vm_own_shared(bundle);
  if (!locate(&shared, operands->sources[0], copy->lanes, size, copy->to)) return false;
  if (reading == 0) return true;
  const uint64_t first = sources[__builtin_ctz(reading)];
  const vm_extent *from = first < VM_SHARED_WINDOW ? vm_find_region(bundle->worker, first) : NULL;
  if (from == NULL || !locate(from, sources, reading, size, copy->from)) return false;
  VM_FOR_EACH_BIT(l, reading & (size == 16 ? 0x11111111 : 0x01010101)) {
    __builtin_prefetch((const char *)copy->from[l]);
  }
  return true;
}

VM_FAST_TARGET static bool plan_fast(vm_bundle *bundle, const vm_warp *operands, vm_copy *copy) {
  return plan_at_once(bundle, operands, copy);
}

static void plan_by_lane(vm_bundle *bundle, uint32_t warp, const vm_warp *operands, vm_copy *copy) {
  const vm_op *op = copy->op;
  const uint32_t size = (uint32_t)op->detail;
  vm_extent source = {0};
  vm_extent target = {0};
  copy->whole = 0;
  VM_FOR_EACH_BIT(l, copy->lanes) {
    const uint32_t lane = warp * VM_WARP_LANES + l;
    const vm_request from = {vm_source_lane(op, operands, 1, l),
                             (uint32_t)min_u64(vm_source_lane(op, operands, 2, l), size), size,
                             VM_ACCESS_LOAD, PTX_SPACE_GENERIC};
    const vm_request to = {vm_source_lane(op, operands, 0, l), size, size, VM_ACCESS_STORE,
                           PTX_SPACE_GENERIC};
    copy->from[l] = from.size > 0 ? (uintptr_t)vm_reach_later(bundle, op, lane, from, &source) : 0;
    copy->to[l] = (uintptr_t)vm_reach_later(bundle, op, lane, to, &target);
    copy->reads[l] = copy->from[l] != 0 ? from.size : 0;
  }
}

// It is last in the warp's queue. NULL after a fault.
static vm_copy *new_copy(vm_bundle *bundle, uint32_t warp) {
  vm_async *async = vm_async_of(bundle);
  if (async == NULL) return NULL;
  vm_copies *queue = &async->copies[warp];
  if (queue->count == MOST_COPIES) {
    move_lanes(bundle, warp, queue->first, queue->first->lanes);
    release(bundle, queue, &queue->first);
  }
  vm_copy *copy = async->spare_copies;
  if (copy != NULL) async->spare_copies = copy->next;
  if (copy == NULL && (copy = mem_aligned_alloc(_Alignof(vm_copy), sizeof *copy)) == NULL) {
    vm_raise_out_of_memory(bundle->worker);
    return NULL;
  }
  *(queue->first != NULL ? queue->end : &queue->first) = copy;
  queue->end = &copy->next;
  queue->count++;
  copy->next = NULL;
  bundle->block->cluster->pending++;
  return copy;
}

bool vm_warp_copy(vm_bundle *bundle, const vm_op *op, uint32_t warp, const vm_warp *operands) {
  vm_copy *copy = new_copy(bundle, warp);
  if (copy == NULL) return true;
  copy->lanes = operands->members;
  copy->frame = bundle->frame;
  copy->op = op;
  copy->id = bundle->block->cluster->issued;
  memcpy(copy->groups, bundle->async->commits[VM_ASYNC_COPY] + (size_t)warp * VM_WARP_LANES,
         sizeof copy->groups);
  const bool is_planned = bundle->rows == &vm_fast_rows ? plan_fast(bundle, operands, copy)
                                                        : plan_at_once(bundle, operands, copy);
  if (!is_planned) plan_by_lane(bundle, warp, operands, copy);
  return true;
}

const vm_op *vm_step_copy(vm_bundle *bundle, const vm_op *op) {
  if (bundle->observers != NULL) {
    const vm_issuer by = vm_issuer_now(bundle, op, &bundle->active);
    vm_report_stage(&by, &by.lanes,
                    (vm_async_event){.stage = VM_ASYNC_ISSUE, .kind = VM_ASYNC_COPY}, NULL);
    report_copy(bundle, op, by.id);
  }
  return vm_step_by_warp(bundle, op, vm_warp_copy);
}

// False after a fault.
static bool issue_arrival(vm_bundle *bundle, const vm_op *op, const vm_mask *lanes,
                          uint64_t address) {
  vm_pending *pending = vm_pending_new(bundle, op, lanes, VM_ASYNC_ARRIVAL, 0);
  if (pending == NULL || !vm_attach_mbarrier(pending, address, address)) {
    mem_free(pending);
    return false;
  }
  vm_announce(pending);
  if ((op->instruction->modifiers->flags & PTX_FLAG_NOINC) == 0) vm_expect_arrivals(pending);
  vm_enqueue(pending);
  return true;
}

bool vm_warp_copy_arrival(vm_bundle *bundle, const vm_op *op, uint32_t warp,
                          const vm_warp *operands) {
  if (vm_disagreement(op, operands, 0) != 0) return false;
  const vm_mask lanes = vm_warp_mask(warp, operands->members);
  issue_arrival(bundle, op, &lanes,
                vm_source_lane(op, operands, 0, (uint32_t)__builtin_ctz(operands->members)));
  return true;
}

const vm_op *vm_step_copy_arrival(vm_bundle *bundle, const vm_op *op) {
  for (vm_mask rest = bundle->active; rest.warps != 0;) {
    vm_mask alike;
    const uint64_t address = vm_take_alike(bundle, op->sources[0], &rest, &alike);
    if (!issue_arrival(bundle, op, &alike, address)) return NULL;
  }
  return op + 1;
}

static bool issue_store(vm_bundle *bundle, const vm_op *op, uint32_t lane, vm_pending *pending) {
  const ptx_instruction *instruction = op->instruction;
  const uint64_t address = vm_get(bundle, op->sources[0], lane);
  pending->stores = true;
  pending->element_bytes = vm_element_bytes(op->element);
  for (uint32_t i = 2; i < op->source_count; i++, pending->bytes += pending->element_bytes) {
    const uint64_t value = vm_get(bundle, op->sources[i], lane);
    memcpy(pending->value + pending->bytes, &value, pending->element_bytes);
  }
  if (instruction->opcode == PTX_OP_RED_ASYNC)
    pending->reduction = vm_ops_atomic(instruction, true);
  if (!vm_attach_mbarrier(pending, vm_get(bundle, op->sources[1], lane), address)) return false;

  vm_announce(pending);
  const vm_request to = {address, pending->bytes, pending->bytes,
                         pending->reduction != NULL ? VM_ACCESS_ATOMIC : VM_ACCESS_STORE,
                         PTX_SPACE_GENERIC};
  const vm_access_event event = {
      .kind = to.kind, .size = to.size, .alignment = to.size, .async_id = pending->by.id};
  vm_report_lane_access(bundle, op, lane, address, event);
  char *far = vm_reach_later(bundle, op, lane, to, &(vm_extent){0});
  pending->pieces[pending->count++] = (vm_piece){pending->value, far, to.size};
  return !bundle->worker->stopped;
}

const vm_op *vm_step_async_store(vm_bundle *bundle, const vm_op *op) {
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    const vm_mask alone = vm_lane_mask(lane);
    vm_pending *pending = vm_pending_new(bundle, op, &alone, VM_ASYNC_STORE, 1);
    if (pending == NULL || !issue_store(bundle, op, lane, pending)) {
      mem_free(pending);
      return NULL;
    }
    vm_enqueue(pending);
  }
  return op + 1;
}
