// What launching and the occupancy calculator share.
#ifndef VM_LIBCUDA_CODE_LAUNCH_H
#define VM_LIBCUDA_CODE_LAUNCH_H

#include "vm/libcuda/code/module.h"
#include "vm/libcuda/streams/work.h"

// Checks a launch's shape and attributes against the function, and fills in all of `launch` that
// they decide. Its cluster is all zeros where there is none.
CUresult vmd_launch_shape(const vmd_function *function, const CUlaunchConfig *config,
                          vm_launch *launch);

// Runs a kernel's work, whose requests to the device runtime go to `runtime`.
void vmd_kernel_run(const vmd_work *work, vmd_context *context, vm_runtime_function *runtime,
                    void *user);

#endif
