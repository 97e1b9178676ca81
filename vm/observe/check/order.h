// Happens-before: which earlier accesses are ordered before a thread's next one.
//
// A barrier of a whole block or warp only raises a time, its floor. All else passes vector clocks
// along: a fence publishes what its thread knows, a strong write leaves what is published at its
// address, and a strong read whose result is used picks that up.
#ifndef VM_OBSERVE_CHECK_ORDER_H
#define VM_OBSERVE_CHECK_ORDER_H

#include "vm/observe/check/state.h"

// Whether the access `earlier` is ordered before what `thread` of `block` does now.
bool check_is_ordered(const check_block *block, uint32_t thread, check_stamp earlier);

// Applies a barrier, fence or warp operation. Returns whether it ordered the whole block.
bool check_order_sync(const vm_site *where, const vm_sync_event *event);

// Applies the strong accesses of an event to the address space that `shadow` covers.
void check_order_access(const vm_site *where, const vm_access_event *event, const check_site *site,
                        check_shadow *shadow);

// Whether the block has lately read `address` with a strong load, and so may have waited on it.
bool check_was_polled(const check_block *block, uint64_t address);

void check_order_free_block(check_block *block);
void check_order_free_channels(check_launch *launch, check_shadow *shadow);

#endif
