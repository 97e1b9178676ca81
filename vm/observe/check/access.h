// Checks the accesses of an event: their bounds, alignment and allocation, and that what they read
// was written. The valid ones go on to the search for races.
#ifndef VM_OBSERVE_CHECK_ACCESS_H
#define VM_OBSERVE_CHECK_ACCESS_H

#include "vm/observe/check/state.h"

void check_accesses(const vm_site *where, const vm_access_event *event, check_site *site);

#endif
