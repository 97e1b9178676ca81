// The box planner. It serves maps, reductions and permutes of any layout, and is quick enough to
// run within a call. It is pure arithmetic. A reduction's order of adding takes no account of the
// device, so it is the same everywhere.
#ifndef RUNTIME_KERNELS_BOX_PLAN_H
#define RUNTIME_KERNELS_BOX_PLAN_H

#include "runtime/kernels/launches.h"
#include "runtime/kernels/layout.h"

// Plans the launch, and writes the macros that box.cuh expects. `cell_bytes` is the size of a
// reduction's partial result, or 0 for a map.
ptxvm_status box_plan_launch(const layout *all, int cell_bytes, const ptxvm_device_info *device,
                             bool specialised, kernel_plan *plan);

#endif
