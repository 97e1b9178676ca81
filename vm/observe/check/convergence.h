// Checks that the right threads reach barriers and warp operations.
//
// The GPU does not wait for threads that have exited, so leaving early is no bug in itself. Going
// around the operation is: a thread has, if its last access lies after it in the flow graph.
#ifndef VM_OBSERVE_CHECK_CONVERGENCE_H
#define VM_OBSERVE_CHECK_CONVERGENCE_H

#include "vm/observe/check/state.h"

void check_note_progress(const vm_site *where, check_site *access);

// Call it before check_order_sync.
void check_convergence(const vm_site *where, const vm_sync_event *event);

// Notes the threads that a block leaves waiting, and reports them if the launch ends in deadlock.
void check_note_stuck(check_block *block);
void check_report_deadlock(check_launch *launch);

#endif
