// mbarrier objects: 64 bits of shared memory that count arrivals and bytes, phase after phase.
#include <string.h>

#include "vm/interpret/address.h"
#include "vm/interpret/events.h"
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
  uint64_t address;
  const vm_block *owner;
} visit;

static void report(const visit *v, vm_sync_kind kind) {
  if (v->bundle->observers == NULL) return;
  const vm_mask mask = vm_lane_mask(v->lane);
  vm_sync_event event = {.kind = kind, .id = (uint32_t)v->address & ((1U << VM_RANK_SHIFT) - 1)};
  vm_send_sync(v->bundle, v->op, &mask, &event, v->owner);
}

static bool has_passed(const visit *v, mbarrier m, uint64_t value) {
  uint64_t awaited = v->op->variant == VM_MBARRIER_TEST_TOKEN ? value >> PHASE_SHIFT : value & 1;
  if (awaited != m.phase) {
    report(v, VM_SYNC_MBARRIER_PASS);
  } else {
    vm_note_poll(v->bundle, VM_POLLS_MBARRIER, v->address, 0);
  }
  return awaited != m.phase;
}

static mbarrier advance(const visit *v, mbarrier m, uint32_t amount) {
  vm_mbarrier_action action = v->op->variant;
  if (action == VM_MBARRIER_EXPECT_BYTES) m.bytes += amount;
  if (action == VM_MBARRIER_COMPLETE_BYTES) m.bytes -= amount;
  if (action == VM_MBARRIER_ARRIVE || action == VM_MBARRIER_ARRIVE_AND_DROP) m.pending -= amount;
  if (action == VM_MBARRIER_ARRIVE_AND_DROP) m.expected -= amount;
  if (action != VM_MBARRIER_EXPECT_BYTES) report(v, VM_SYNC_MBARRIER_ARRIVE);
  if (amount != 0 && m.pending == 0 && (m.bytes & BYTES_MASK) == 0) {
    m.pending = m.expected;
    m.phase ^= 1;
    report(v, VM_SYNC_MBARRIER_COMPLETE);
  }
  v->bundle->worker->has_advanced = true;
  return m;
}

static uint64_t act(const visit *v, uint64_t *bits, uint64_t value) {
  const uint64_t before = *bits;
  switch ((vm_mbarrier_action)v->op->variant) {
  case VM_MBARRIER_INIT:
    *bits = pack((mbarrier){.pending = (uint32_t)value, .expected = (uint32_t)value});
    report(v, VM_SYNC_MBARRIER_INIT);
    break;
  case VM_MBARRIER_INVALIDATE: break;
  case VM_MBARRIER_TEST_TOKEN:
  case VM_MBARRIER_TEST_PARITY: return has_passed(v, unpack(before), value);
  default: *bits = pack(advance(v, unpack(before), (uint32_t)value)); break;
  }
  return before;
}

const vm_op *vm_step_mbarrier(vm_bundle *bundle, const vm_op *op) {
  vm_extent extent = {0};
  vm_request request = {
      .size = sizeof(uint64_t), .alignment = sizeof(uint64_t), .kind = VM_ACCESS_ATOMIC};
  VM_FOR_EACH_LANE(lane, &bundle->active) {
    request.address = vm_get(bundle, op->sources[0], lane);
    uint64_t *bits = (uint64_t *)vm_reach(bundle, op, lane, &request, &extent);
    if (bits == NULL) return NULL;
    if (extent.size == 0 || extent.space != PTX_SPACE_SHARED) {
      return vm_raise(bundle, op, lane, VM_FAULT_INVALID_ADDRESS_SPACE,
                      "an mbarrier must be in shared memory");
    }
    const visit v = {bundle, op, lane, request.address, extent.block};
    uint64_t result = act(&v, bits, vm_get(bundle, op->sources[1], lane));
    if (op->result_count > 0) vm_put(bundle, op->results[0], lane, result);
  }
  return op + 1;
}
