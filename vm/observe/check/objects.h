// Decides which allocation or variable an access belongs to.
#ifndef VM_OBSERVE_CHECK_OBJECTS_H
#define VM_OBSERVE_CHECK_OBJECTS_H

#include "vm/observe/check/findings.h"

// The object that the address was derived from, where that is known; else the one that holds it,
// or else the nearest. A wild address gives one of size 0.
check_object check_object_at(check_launch *launch, check_site *site, const vm_access_event *event,
                             uint64_t address);

// The allocation that every address of that origin belongs to, or NULL. The checker is locked.
check_allocation *check_allocation_of_origin(const vm_checker *checker,
                                             const vm_launch_event *event, check_origin origin);

static inline bool check_object_holds(const check_object *object, uint64_t address, uint64_t size) {
  uint64_t offset = address - object->start;
  return offset < object->size && size <= object->size - offset;
}

#endif
