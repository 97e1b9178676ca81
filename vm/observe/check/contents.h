// Follows unwritten bits through memory, and reports those that reach global memory.
//
// Each byte has a bit that says it is wholly written. One that lacks it was never written, unless
// it has a mark, which holds the taint that a store left there.
#ifndef VM_OBSERVE_CHECK_CONTENTS_H
#define VM_OBSERVE_CHECK_CONTENTS_H

#include "vm/observe/check/findings.h"

// For valid accesses that all lie in one object. `site` is NULL for one that the machine makes of
// its own accord.
void check_contents(const vm_site *where, const vm_access_event *event, check_site *site,
                    const check_object *object);

#endif
