// Asynchronous operations. Their accesses are recorded when they are issued, and are ordered before
// nothing until a wait for their group or for their mbarrier.
#ifndef VM_OBSERVE_CHECK_ASYNC_H
#define VM_OBSERVE_CHECK_ASYNC_H

#include "vm/observe/check/state.h"

void check_async(const vm_site *where, const vm_async_event *event);

// For an mbarrier's arrival that an operation makes: adds the operation to what the phase orders.
void check_async_signal(const vm_site *where, const vm_sync_event *event, check_clock **phase);

// Whether the asynchronous access `earlier` is ordered before what `thread` of `block` does now.
// With `loosely`, a barrier that orders no memory will do.
bool check_async_is_over(const check_block *block, uint32_t thread, check_stamp earlier,
                         bool loosely);

// The wait that such an access needs, for a message.
const char *check_async_cure(const check_site *site);

void check_async_end_block(check_block *block);

#endif
