// Causality order, as chapter 8 of the PTX manual defines it: which earlier accesses are ordered
// before a thread's next one. Barriers and fences are here; flags.h, mbarrier.h and async.h have
// the other ways to order.
#ifndef VM_OBSERVE_CHECK_ORDER_H
#define VM_OBSERVE_CHECK_ORDER_H

#include "vm/observe/check/view.h"

// Whether what thread `other` of block `number` did at `time` is ordered before what `thread` of
// `block` does now.
bool check_is_ordered(const check_block *block, uint32_t thread, uint64_t number, uint32_t other,
                      uint32_t time);

// Applies a barrier, fence or warp operation. Returns whether it ordered the whole block.
bool check_order_sync(const vm_site *where, const vm_sync_event *event);

// Adds to `into` what lanes leave at a barrier that a block at `distance` waits on. Unless the
// arrival `releases`, that is only what their fences have published.
void check_order_arrive(check_block *block, uint32_t w, uint32_t lanes, bool releases,
                        check_scope distance, check_view *into);

// The scope that an instruction names, or else `otherwise`.
check_scope check_scope_of(const ptx_instruction *instruction, check_scope otherwise);

void check_order_end_block(check_block *block);

#endif
