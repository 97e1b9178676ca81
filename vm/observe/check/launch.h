// The checker's side of a launch's blocks and their events.
#ifndef VM_OBSERVE_CHECK_LAUNCH_H
#define VM_OBSERVE_CHECK_LAUNCH_H

#include "vm/observe/check/state.h"

// Fills in the callbacks for all that happens within a launch, whose state is its check_grid.
void check_observe_blocks(vm_observer *observer);

void check_free_threads(check_grid *grid);

#endif
