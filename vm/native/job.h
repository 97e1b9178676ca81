// One compilation by LLVM, in a process of its own. So a crash or a runaway in LLVM costs only that
// kernel its speed, no other copy of LLVM in the host program is met, and an exit waits for
// nothing.
#ifndef VM_NATIVE_JOB_H
#define VM_NATIVE_JOB_H

#include "base/strbuf.h"
#include "vm/native/host.h"

typedef struct vm_job {
  bool is_running;
  int lifeline;
  int object;
  int log;
} vm_job;

// One that is not urgent takes only processor time that nothing else wants.
ptxvm_status vm_job_start(vm_job *job, const vm_llvm *llvm, const strbuf *module, bool is_urgent);

// Whether it has ended, after waiting up to so long.
bool vm_job_has_ended(const vm_job *job, int milliseconds);

// For one that has ended: its object, for mem_free, or else COMPILE with LLVM's reason.
ptxvm_status vm_job_take(const vm_job *job, char **object, size_t *size);

// Stops it if it is still running. Harmless on a zeroed job.
void vm_job_close(vm_job *job);

#endif
