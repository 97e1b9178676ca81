// Follows unwritten bits from register to register, and reports those that decide a branch or form
// an address. contents.h follows them through memory.
#ifndef VM_OBSERVE_CHECK_VALUES_H
#define VM_OBSERVE_CHECK_VALUES_H

#include "vm/observe/check/state.h"

void check_values_follow(const vm_site *where, const vm_follow_event *event);

#endif
