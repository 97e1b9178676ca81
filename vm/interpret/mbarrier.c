// mbarrier objects: 64 bits of shared memory that count arrivals and bytes, phase after phase.
#include <string.h>

#include "vm/interpret/async.h"
#include "vm/interpret/paths.h"
#include "vm/interpret/registers.h"

enum { COUNT_MASK = (1 << VM_MBARRIER_COUNT_BITS) - 1, BYTES_MASK = (1 << 23) - 1 };
enum {
  EXPECTED_SHIFT = VM_MBARRIER_COUNT_BITS,
  BYTES_SHIFT = 2 * EXPECTED_SHIFT,
  PHASE_SHIFT = 63
};

typedef struct mbarrier {
  uint32_t pending;
  uint32_t expected;
  uint32_t bytes; // Wraps below zero where bytes arrive before they are expected.
  uint32_t phase;
} mbarrier;

static mbarrier unpack(uint64_t bits) {
  return (mbarrier){bits & COUNT_MASK, bits >> EXPECTED_SHIFT & COUNT_MASK,
                    bits >> BYTES_SHIFT & BYTES_MASK, (uint32_t)(bits >> PHASE_SHIFT)};
}

static uint64_t pack(mbarrier m) {
  return (m.pending & COUNT_MASK) | (uint64_t)(m.expected & COUNT_MASK) << EXPECTED_SHIFT |
         (uint64_t)(m.bytes & BYTES_MASK) << BYTES_SHIFT | (uint64_t)m.phase << PHASE_SHIFT;
}

// One lane's action.
typedef struct visit {
  vm_bundle *bundle;
  const vm_op *op;
  uint32_t lane;
  vm_mbarrier_action action;
  vm_block *owner;
  uint32_t offset;
  uint64_t async_id;
} visit;

static uint64_t *bits_of(const visit *v) { return (uint64_t *)(v->owner->shared + v->offset); }

static void report(const visit *v, vm_sync_kind kind, uint32_t count) {
  if (v->bundle->observers == NULL) return;
  const vm_mask mask = vm_lane_mask(v->lane);
  const mbarrier m = unpack(*bits_of(v));
  const uint32_t sign = (BYTES_MASK + 1) / 2;
  vm_sync_event event = {.kind = kind,
                         .id = v->offset,
                         .count = count,
                         .async_id = v->async_id,
                         .pending_arrivals = m.pending,
                         .pending_bytes = (int32_t)((m.bytes ^ sign) - sign)};
  vm_send_sync(v->bundle, v->op, &mask, &event, v->owner);
}

// Lets the operations under way complete, one by one, for as long as the phase lasts.
static bool outlast(const visit *v, uint64_t phase) {
  while (unpack(*bits_of(v)).phase == phase) {
    if (!vm_complete_next(v->owner, v->offset)) return false;
  }
  return true;
}

static bool has_passed(const visit *v, uint64_t value) {
  if (outlast(v, v->action == VM_MBARRIER_TEST_TOKEN ? value >> PHASE_SHIFT : value & 1)) {
    report(v, VM_SYNC_MBARRIER_PASS, 0);
    return true;
  }
  vm_note_poll(v->bundle, VM_POLLS_MBARRIER, (uintptr_t)bits_of(v), 0);
  return false;
}

static void advance(const visit *v, uint32_t amount) {
  const vm_mbarrier_action action = v->action;
  mbarrier m = unpack(*bits_of(v));
  if (action == VM_MBARRIER_EXPECT_BYTES) m.bytes += amount;
  if (action == VM_MBARRIER_COMPLETE_BYTES) m.bytes -= amount;
  if (action == VM_MBARRIER_ARRIVE || action == VM_MBARRIER_ARRIVE_AND_DROP) m.pending -= amount;
  if (action == VM_MBARRIER_ARRIVE_AND_DROP) m.expected -= amount;
  *bits_of(v) = pack(m);
  report(v, action == VM_MBARRIER_EXPECT_BYTES ? VM_SYNC_MBARRIER_EXPECT : VM_SYNC_MBARRIER_ARRIVE,
         amount);
  if (amount != 0 && m.pending == 0 && (m.bytes & BYTES_MASK) == 0) {
    m.pending = m.expected;
    m.phase ^= 1;
    *bits_of(v) = pack(m);
    report(v, VM_SYNC_MBARRIER_COMPLETE, 0);
  }
  v->bundle->worker->has_advanced = true;
}

static uint64_t act(const visit *v, uint64_t value) {
  if (v->action >= VM_MBARRIER_TEST_TOKEN) return has_passed(v, value);
  if (v->action == VM_MBARRIER_INIT || v->action == VM_MBARRIER_INVALIDATE) {
    while (vm_complete_next(v->owner, v->offset)) continue;
    if (v->action == VM_MBARRIER_INVALIDATE) return 0;
    *bits_of(v) = pack((mbarrier){.pending = (uint32_t)value, .expected = (uint32_t)value});
    report(v, VM_SYNC_MBARRIER_INIT, (uint32_t)value);
    return 0;
  }
  // What comes after a phase's last arrival is meant for the next.
  const mbarrier m = unpack(*bits_of(v));
  if (m.pending == 0 && v->action != VM_MBARRIER_COMPLETE_BYTES) outlast(v, m.phase);
  const uint64_t before = *bits_of(v);
  advance(v, (uint32_t)value);
  return before;
}

// Whether `count` actions of one amount come to the same as one of their sum: the phase cannot end
// before the last.
static bool add_up(const visit *v, uint32_t count, uint64_t amount) {
  const uint32_t pending = unpack(*bits_of(v)).pending;
  if (v->bundle->observers != NULL || pending == 0) return false;
  return v->action == VM_MBARRIER_EXPECT_BYTES ||
         (v->action == VM_MBARRIER_ARRIVE && (uint64_t)count * (uint32_t)amount <= pending);
}

void vm_signal_mbarrier(const vm_pending *pending) {
  const vm_issuer *by = &pending->by;
  const bool arrives = pending->kind == VM_ASYNC_ARRIVAL;
  visit v = {by->bundle,
             by->op,
             0,
             arrives ? VM_MBARRIER_ARRIVE : VM_MBARRIER_COMPLETE_BYTES,
             pending->owner,
             pending->mbarrier,
             by->id};
  vm_frame *running = by->bundle->frame;
  by->bundle->frame = by->frame;
  VM_FOR_EACH_BIT(w, by->lanes.warps) {
    const uint32_t count = arrives ? (uint32_t)__builtin_popcount(by->lanes.lanes[w]) : 0;
    if (arrives && add_up(&v, count, 1)) {
      advance(&v, count);
      continue;
    }
    VM_FOR_EACH_BIT(l, by->lanes.lanes[w]) {
      v.lane = w * VM_WARP_LANES + l;
      advance(&v, arrives ? 1 : pending->bytes);
    }
  }
  by->bundle->frame = running;
}

void vm_expect_arrivals(const vm_pending *pending) {
  uint64_t *bits = (uint64_t *)(pending->owner->shared + pending->mbarrier);
  mbarrier m = unpack(*bits);
  VM_FOR_EACH_BIT(w, pending->by.lanes.warps) {
    m.pending += (uint32_t)__builtin_popcount(pending->by.lanes.lanes[w]);
  }
  *bits = pack(m);
}

// Sets the visit's mbarrier. False after a fault.
static bool find_mbarrier(visit *v, uint64_t address) {
  vm_extent extent = vm_own_shared(v->bundle);
  const vm_request request = {address, sizeof(uint64_t), sizeof(uint64_t), VM_ACCESS_ATOMIC,
                              PTX_SPACE_GENERIC};
  const char *memory = vm_reach_later(v->bundle, v->op, v->lane, request, &extent);
  if (v->bundle->worker->stopped) return false;
  if (memory == NULL || extent.space != PTX_SPACE_SHARED) {
    vm_raise(v->bundle, v->op, v->lane, VM_FAULT_INVALID_ADDRESS_SPACE,
             "an mbarrier must be in shared memory");
    return false;
  }
  v->owner = extent.block;
  v->offset = (uint32_t)(memory - extent.host);
  return true;
}

static void note_pollers(const visit *v, uint32_t warp, uint32_t lanes) {
  v->bundle->pace.pollers.lanes[warp] |= lanes;
  v->bundle->pace.pollers.warps |= 1U << warp;
}

// Lets the first lane act for all, which name one mbarrier. False if it cannot.
static bool act_together(const visit *v, const vm_warp *operands) {
  const vm_op *op = v->op;
  const uint64_t differences = vm_disagreement(op, operands, 1);
  const uint64_t value = vm_source_lane(op, operands, 1, v->lane % VM_WARP_LANES);
  if (v->action >= VM_MBARRIER_TEST_TOKEN) {
    if ((differences >> (v->action == VM_MBARRIER_TEST_TOKEN ? PHASE_SHIFT : 0) & 1) != 0)
      return false;
    const uint32_t passed = has_passed(v, value);
    if (!passed) note_pollers(v, v->lane / VM_WARP_LANES, operands->members);
    for (size_t l = 0; l < VM_WARP_LANES; l++) ((uint32_t *)operands->results[0])[l] = passed;
    return true;
  }
  const uint32_t count = (uint32_t)__builtin_popcount(operands->members);
  if (differences != 0 || !add_up(v, count, value)) return false;
  uint64_t token = *bits_of(v);
  if (op->result_count > 0 && vm_is_wide(op->results[0])) { // A narrow one is a sink.
    uint64_t *tokens = operands->results[0];
    for (uint32_t l = 0, lanes = operands->members; l < VM_WARP_LANES; l++, lanes >>= 1) {
      tokens[l] = token;
      token -= (uint32_t)value & -(lanes & 1);
    }
  }
  advance(v, count * (uint32_t)value);
  return true;
}

bool vm_warp_mbarrier(vm_bundle *bundle, const vm_op *op, uint32_t warp, const vm_warp *operands) {
  const bool is_one = vm_disagreement(op, operands, 0) == 0;
  visit v = {bundle, op, .action = op->variant};
  VM_FOR_EACH_BIT(l, operands->members) {
    const bool is_first = v.owner == NULL;
    v.lane = warp * VM_WARP_LANES + l;
    if ((is_first || !is_one) && !find_mbarrier(&v, vm_source_lane(op, operands, 0, l))) break;
    if (is_first && is_one && bundle->observers == NULL && act_together(&v, operands)) break;
    const uint64_t result = act(&v, vm_source_lane(op, operands, 1, l));
    if (v.action >= VM_MBARRIER_TEST_TOKEN && result == 0)
      note_pollers(&v, warp, operands->members);
    if (op->result_count > 0) vm_put_lane(operands->results[0], op->results[0], l, result);
  }
  return true;
}

const vm_op *vm_step_mbarrier(vm_bundle *bundle, const vm_op *op) {
  const vm_register *address = vm_register_at(bundle, op->sources[0]);
  const vm_register *value = vm_register_at(bundle, op->sources[1]);
  if (op->variant < VM_MBARRIER_TEST_TOKEN || bundle->observers != NULL ||
      address->shape != VM_UNIFORM || value->shape != VM_UNIFORM) {
    return vm_step_by_warp(bundle, op, vm_warp_mbarrier);
  }
  // One test serves the whole bundle.
  visit v = {bundle, op, vm_first_lane(&bundle->active), .action = op->variant};
  if (!find_mbarrier(&v, vm_get(bundle, op->sources[0], v.lane))) return NULL;
  const bool passed = has_passed(&v, vm_get(bundle, op->sources[1], v.lane));
  if (!passed) vm_mask_add(&bundle->pace.pollers, &bundle->active);
  vm_write_uniform(bundle, op, 0, passed);
  return op + 1;
}
