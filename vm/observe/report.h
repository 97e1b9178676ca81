// A checker, a profiler or both, and the one report that they make together.
#ifndef VM_OBSERVE_REPORT_H
#define VM_OBSERVE_REPORT_H

#include "vm/observe/check/checker.h"
#include "vm/observe/profile/profiler.h"

typedef struct vm_report {
  vm_checker *checker; // Either may be NULL.
  vm_profiler *profiler;
} vm_report;

// Makes the tools. Close the report even if this fails.
ptxvm_status vm_report_open(vm_report *report, bool check, bool profile);
void vm_report_close(vm_report *report);

// Starts watching the memory, with all that it already holds. No launch may be running.
void vm_report_watch_memory(vm_report *report, vm_memory *memory);

// Lists the report's observers in the launch.
void vm_report_observe(vm_report *report, const vm_kernel *kernel, vm_launch *launch);

// As vm_kernel_launch, under the report. `task` may be NULL.
ptxvm_status vm_report_launch(vm_report *report, vm_task *task, vm_kernel *kernel,
                              vm_launch *launch, vm_fault *fault);

// Once, after the last launch.
ptxvm_status vm_report_finish(vm_report *report);

void vm_report_append(const vm_report *report, ptxvm_report_form form, strbuf *out);

#endif
