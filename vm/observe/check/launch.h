// The checker's callbacks for launches. Each takes the checker's lock.
#ifndef VM_OBSERVE_CHECK_LAUNCH_H
#define VM_OBSERVE_CHECK_LAUNCH_H

#include "vm/observe/observer.h"

void check_observe_launches(vm_observer *observer);

#endif
