// How long a block takes when it has a multiprocessor to itself.
#ifndef VM_OBSERVE_PROFILE_ESTIMATE_SCHEDULE_H
#define VM_OBSERVE_PROFILE_ESTIMATE_SCHEDULE_H

#include "vm/observe/profile/estimate/plan.h"

ptxvm_status schedule_block(const launch_plan *plan, const block_path *path, double *cycles);

#endif
