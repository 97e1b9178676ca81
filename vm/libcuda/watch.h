// The report that is watching the machine, if any: one that a program began, or the one that the
// environment asks for.
#ifndef VM_LIBCUDA_WATCH_H
#define VM_LIBCUDA_WATCH_H

#include "vm/interpret/launch.h"
#include "vm/libcuda/entry.h"
#include "vm/libcuda/gate.h"
#include "vm/observe/check/checker.h"

// At cuInit and at shutdown. The environment's report is delivered then, or else at exit.
CUresult vmd_watch_start(void);
void vmd_watch_stop(void);

// For vm_extras. It takes the lock itself.
bool vmd_watch(struct vm_report *report, bool begin);

// Tells the checker that the allocation at `address` outlived its context.
void vmd_watch_leak(uint64_t address);

// The checker that is watching, or NULL.
vm_checker *vmd_watch_checker(void);

// These three need no lock. The first two give the environment's checker, or NULL; the second only
// if the host's faults come to it. The third passes its latest findings and totals on to `exec`.
vm_checker *vmd_watch_requested_checker(void);
vm_checker *vmd_watch_guard(void);
void vmd_watch_publish(void);

// Once there is pinned or managed memory to guard, each call settles before it returns.
void vmd_watch_settle(void);

void vmd_watch_skipped_launch(void);

// Runs a launch under the report. It lets go of the lock meanwhile.
ptxvm_status vmd_watched_launch(vm_kernel *kernel, vm_launch *launch, vm_fault *fault);

#endif
