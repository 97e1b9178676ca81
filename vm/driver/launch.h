// What launching and the occupancy calculator share.
#ifndef VM_DRIVER_LAUNCH_H
#define VM_DRIVER_LAUNCH_H

#include "vm/driver/module.h"

// Checks a launch's shape and attributes against the function, and fills in all of `launch` that
// they decide. Its cluster is all zeros where there is none.
CUresult vmd_launch_shape(const vmd_function *function, const CUlaunchConfig *config,
                          vm_launch *launch);

#endif
