// What a launch leaves behind in global memory: its footprint, the flags that it sets for other
// launches and the host, and in a trial what it takes to undo its writes.
#ifndef VM_OBSERVE_CHECK_TRACES_H
#define VM_OBSERVE_CHECK_TRACES_H

#include "vm/observe/check/state.h"

// For every access that the machine makes, valid or not. `may_change` is false where no store of
// the launch can reach the same allocation.
void check_note_traces(const vm_site *where, const vm_access_event *event, check_site *site,
                       bool may_change);

// For a strong write. With `releases`, it publishes earlier accesses to the whole device.
void check_note_signals(const vm_site *where, const vm_access_event *event, const check_site *site,
                        bool releases);

// After a trial: gives the first thread the footprints of all. Returns whether any conflict.
bool check_merge_threads(check_grid *grid);

#endif
