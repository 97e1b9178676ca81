// Issues the asynchronous operations that move a few bytes for each thread.
#include <string.h>

#include "base/mem.h"
#include "vm/interpret/async.h"
#include "vm/interpret/registers.h"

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

// Nearly always all the lanes copy from one allocation to one block. False if they do not.
static bool plan_at_once(vm_bundle *bundle, const vm_op *op, vm_pending *pending) {
  const uint32_t size = (uint32_t)op->detail;
  const uint32_t first = pending->first_lane;
  vm_extent to;
  vm_extent from;
  if (!vm_find_extent(bundle, vm_get(bundle, op->sources[0], first), PTX_SPACE_GENERIC, &to) ||
      !vm_find_extent(bundle, vm_get(bundle, op->sources[1], first), PTX_SPACE_GLOBAL, &from) ||
      to.space != PTX_SPACE_SHARED || from.size < size || from.start % size != 0) {
    return false;
  }
  uint32_t steps[3];
  const uint64_t *targets = vm_read(bundle, op->sources[0], &steps[0]);
  const uint64_t *sources = vm_read(bundle, op->sources[1], &steps[1]);
  const uint32_t *limits = vm_read(bundle, op->sources[2], &steps[2]);
  const uint32_t *commits = bundle->async->commits[VM_ASYNC_COPY];
  VM_FOR_EACH_BIT(w, bundle->active.warps) {
    const uint32_t start = w * VM_WARP_LANES;
    VM_FOR_EACH_BIT(l, bundle->active.lanes[w]) {
      const uint32_t read = (uint32_t)min_u64(limits[(start & steps[2]) + l], size);
      const uint64_t near = targets[(start & steps[0]) + l] - to.start;
      const uint64_t far = read > 0 ? sources[(start & steps[1]) + l] - from.start : 0;
      if (near > to.size - size || far > from.size - size || ((near | far) & (size - 1)) != 0)
        return false;
      __builtin_prefetch(from.host + far);
      pending->pieces[start + l - first] =
          (vm_piece){to.host + near, from.host + far, read, commits[start + l]};
    }
  }
  return true;
}

static void plan_by_lane(vm_bundle *bundle, const vm_op *op, vm_pending *pending) {
  const uint32_t size = (uint32_t)op->detail;
  vm_extent source = {0};
  vm_extent target = {0};
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    const vm_request from = {vm_get(bundle, op->sources[1], lane),
                             (uint32_t)min_u64(vm_get(bundle, op->sources[2], lane), size), size,
                             VM_ACCESS_LOAD, PTX_SPACE_GENERIC};
    const vm_request to = {vm_get(bundle, op->sources[0], lane), size, size, VM_ACCESS_STORE,
                           PTX_SPACE_GENERIC};
    char *far = from.size > 0 ? vm_reach_later(bundle, op, lane, from, &source) : NULL;
    pending->pieces[lane - pending->first_lane] =
        (vm_piece){vm_reach_later(bundle, op, lane, to, &target), far, far != NULL ? from.size : 0,
                   bundle->async->commits[VM_ASYNC_COPY][lane]};
  }
}

const vm_op *vm_step_copy(vm_bundle *bundle, const vm_op *op) {
  const uint32_t first = vm_first_lane(&bundle->active);
  const uint32_t count = vm_last_lane(&bundle->active) + 1 - first;
  vm_pending *pending = vm_pending_new(bundle, op, &bundle->active, VM_ASYNC_COPY, count);
  if (pending == NULL) return NULL;
  vm_announce(pending);
  if (bundle->observers != NULL) report_copy(bundle, op, pending->by.id);
  if (!plan_at_once(bundle, op, pending)) plan_by_lane(bundle, op, pending);
  const uint32_t *commits = bundle->async->commits[VM_ASYNC_COPY] + first;
  uint32_t least = pending->group;
  for (uint32_t i = 0; i < count; i++) least = commits[i] < least ? commits[i] : least;
  pending->group = least;
  vm_enqueue(pending);
  return vm_next_unless_stopped(bundle, op);
}

const vm_op *vm_step_copy_arrival(vm_bundle *bundle, const vm_op *op) {
  for (vm_mask rest = bundle->active; rest.warps != 0;) {
    vm_mask alike;
    const uint64_t address = vm_take_alike(bundle, op->sources[0], &rest, &alike);
    vm_pending *pending = vm_pending_new(bundle, op, &alike, VM_ASYNC_ARRIVAL, 0);
    if (pending == NULL || !vm_attach_mbarrier(pending, address, address)) {
      mem_free(pending);
      return NULL;
    }
    vm_announce(pending);
    if ((op->instruction->modifiers->flags & PTX_FLAG_NOINC) == 0) vm_expect_arrivals(pending);
    vm_enqueue(pending);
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
  pending->pieces[pending->count++] = (vm_piece){pending->value, far, to.size, 0};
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
