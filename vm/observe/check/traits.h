// Reads a kernel, and all that it may call, before it is launched.
#ifndef VM_OBSERVE_CHECK_TRAITS_H
#define VM_OBSERVE_CHECK_TRAITS_H

#include "vm/observe/check/state.h"

// Fills in the grid's traits from the kernel and the parameters of its event. False if memory ran
// out.
bool check_find_traits(check_grid *grid);

const check_function *check_facts_of(const check_traits *traits, const ptx_function *function);

#endif
