// Tells the observers what happens. Each function does nothing where there are none.
#ifndef VM_INTERPRET_EVENTS_H
#define VM_INTERPRET_EVENTS_H

#include "vm/interpret/state.h"

// These name `op` as part of the bundle's current frame. `owner` has the mbarrier, if any.
void vm_send_sync(const vm_bundle *bundle, const vm_op *op, const vm_mask *mask,
                  vm_sync_event *event, const vm_block *owner);
void vm_report_async(const vm_bundle *bundle, const vm_op *op, const vm_mask *mask,
                     vm_async_event event, const vm_block *owner);
void vm_report_scatter(const vm_bundle *bundle, const vm_op *op, uint32_t divergent_warps);
void vm_report_heap(const vm_bundle *bundle, const vm_op *op, uint32_t lane, uint64_t address,
                    uint64_t size, bool is_free);

static inline void vm_report_sync(const vm_bundle *bundle, const vm_op *op, const vm_mask *mask,
                                  vm_sync_event event) {
  if (bundle->observers != NULL) vm_send_sync(bundle, op, mask, &event, NULL);
}

// An event of a whole block.
void vm_report_block_sync(const vm_grid *grid, const vm_block *block, vm_sync_kind kind,
                          uint32_t id);

// `event` has the kind, size, alignment and, in `addresses`, generic addresses, which are spoilt.
void vm_report_accesses(const vm_bundle *bundle, const vm_op *op, const vm_mask *mask,
                        uint64_t *addresses, vm_access_event event);

// Each lane's address is a register plus `offset`, within `window` if the register is narrow.
typedef struct vm_row_address {
  vm_ref base;
  uint64_t offset;
  uint64_t window;
} vm_row_address;

// The same for the active lanes.
void vm_report_row(const vm_bundle *bundle, const vm_op *op, const vm_row_address *at,
                   vm_access_event *event);

// The same where the register holds generic addresses.
void vm_report_row_access(const vm_bundle *bundle, const vm_op *op, vm_ref addresses,
                          vm_access_kind kind, uint32_t size);

// The same for one lane.
void vm_report_lane_access(const vm_bundle *bundle, const vm_op *op, uint32_t lane,
                           uint64_t address, vm_access_event event);

#endif
