// One observer of launches that passes each event on to two, each with its own states.
#ifndef VM_OBSERVE_PAIR_H
#define VM_OBSERVE_PAIR_H

#include "vm/observe/observer.h"

typedef struct observer_pair {
  vm_observer observer;
  const vm_observer *members[2];
  atomic_bool ran_out_of_memory;
} observer_pair;

// Both members have the callbacks that begin and end launches and blocks.
void observer_pair_init(observer_pair *pair, const vm_observer *first, const vm_observer *second);

#endif
