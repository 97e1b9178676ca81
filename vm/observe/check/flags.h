// Release and acquire patterns, by which flags, locks and counters order other accesses.
//
// A strong write leaves at its address what it releases: all that its thread knows, or if it is
// relaxed, what fences have published. An atomic adds to what is there, and a store replaces it. A
// strong read picks it up, at once if it acquires and otherwise at its thread's next fence.
#ifndef VM_OBSERVE_CHECK_FLAGS_H
#define VM_OBSERVE_CHECK_FLAGS_H

#include "vm/observe/check/state.h"

// Applies the strong accesses of an event to the address space that `shadow` covers. Returns
// whether any released to the whole device.
bool check_flags_access(const vm_site *where, const vm_access_event *event, const check_site *site,
                        check_shadow *shadow);

// Whether the block has lately read `address` with a strong load, and so may have waited on it.
bool check_was_polled(const check_block *block, uint64_t address);

void check_flags_free(check_launch *launch, check_shadow *shadow);

#endif
