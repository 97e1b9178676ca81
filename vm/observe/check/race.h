// Looks for races among valid accesses to global and shared memory.
#ifndef VM_OBSERVE_CHECK_RACE_H
#define VM_OBSERVE_CHECK_RACE_H

#include "vm/observe/check/state.h"

void check_races(const vm_site *where, const vm_access_event *event, check_site *site);

// Call it when a barrier has ordered all the block's threads.
void check_races_restart(check_block *block);

#endif
