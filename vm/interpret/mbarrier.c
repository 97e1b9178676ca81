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
  vm_mask_add(&v->bundle->pace.pollers, &v->bundle->active);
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

void vm_signal_mbarrier(const vm_pending *pending) {
  const vm_issuer *by = &pending->by;
  const bool arrives = pending->kind == VM_ASYNC_ARRIVAL;
  vm_frame *running = by->bundle->frame;
  by->bundle->frame = by->frame;
  VM_FOR_EACH_LANE(lane, &by->lanes) {
    const visit v = {by->bundle,     by->op,
                     lane,           arrives ? VM_MBARRIER_ARRIVE : VM_MBARRIER_COMPLETE_BYTES,
                     pending->owner, pending->mbarrier,
                     by->id};
    advance(&v, arrives ? 1 : pending->bytes);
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

// Where the running lanes are of one warp, as the native tier's are, it looks at them all.
static bool is_alike(const vm_bundle *bundle, vm_ref ref) {
  const uint32_t warps = bundle->active.warps;
  if (vm_register_at(bundle, ref)->shape == VM_UNIFORM) return true;
  if ((warps & (warps - 1)) != 0) return false;
  uint32_t step = 0;
  const size_t size = vm_lane_bytes(ref);
  const char *row = vm_read(bundle, ref, &step);
  row += (size_t)__builtin_ctz(warps) * VM_WARP_LANES * size;
  return memcmp(row, row + size, (VM_WARP_LANES - 1) * size) == 0;
}

// Whether one lane's test can stand for all.
static bool tests_alike(const vm_bundle *bundle, const vm_op *op) {
  return op->variant >= VM_MBARRIER_TEST_TOKEN && bundle->observers == NULL &&
         is_alike(bundle, op->sources[0]) && is_alike(bundle, op->sources[1]);
}

const vm_op *vm_step_mbarrier(vm_bundle *bundle, const vm_op *op) {
  vm_extent extent = {0};
  vm_request request = {
      .size = sizeof(uint64_t), .alignment = sizeof(uint64_t), .kind = VM_ACCESS_ATOMIC};
  const bool is_uniform = tests_alike(bundle, op);
  const char *memory = NULL;
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    const uint64_t address = vm_get(bundle, op->sources[0], lane);
    if (memory == NULL || address != request.address) {
      request.address = address;
      memory = vm_reach_later(bundle, op, lane, request, &extent);
    }
    if (bundle->worker->stopped) return NULL;
    if (memory == NULL || extent.space != PTX_SPACE_SHARED) {
      return vm_raise(bundle, op, lane, VM_FAULT_INVALID_ADDRESS_SPACE,
                      "an mbarrier must be in shared memory");
    }
    const visit v = {bundle, op, lane, op->variant, extent.block, (uint32_t)(memory - extent.host),
                     0};
    uint64_t result = act(&v, vm_get(bundle, op->sources[1], lane));
    if (is_uniform) {
      vm_write_uniform(bundle, op, 0, result);
      break;
    }
    if (op->result_count > 0) vm_put(bundle, op->results[0], lane, result);
  }
  return op + 1;
}
