// The instructions that a launch has run, with what the checker needs to know of each.
#ifndef VM_OBSERVE_CHECK_SITE_H
#define VM_OBSERVE_CHECK_SITE_H

#include "vm/observe/check/state.h"

check_site *check_add_site(const vm_site *where, bool stores);

// NULL where there is no instruction, or no room. `stores` picks the writing side of a copy.
static inline check_site *check_site_of(const vm_site *where, bool stores) {
  const check_launch *launch = check_launch_of(where);
  size_t number = (size_t)where->serial * 2 + stores;
  bool is_known = where->instruction != NULL && number < launch->number_capacity &&
                  launch->by_number[number] != NULL;
  return is_known ? launch->by_number[number] : check_add_site(where, stores);
}

// Whether control can flow from one site to another, within one function.
bool check_site_reaches(check_launch *launch, check_site *from, const check_site *to);

// The line of the user's source, passing over CUDA's inlined headers; line 0 if there is none.
ptx_location check_site_location(const check_site *site);

#endif
