// One compilation by LLVM, in a process of its own. So a crash or a runaway in LLVM costs only that
// kernel its speed, no other copy of LLVM in the host program is met, and an exit waits for
// nothing.
#ifndef VM_NATIVE_JOB_H
#define VM_NATIVE_JOB_H

#include <sys/types.h>

#include "base/strbuf.h"
#include "vm/native/host.h"

typedef struct vm_job {
  bool is_running;
  int lifeline;
  int object;
  int log;
  pid_t process; // Or 0.
  uint64_t start_ns;
} vm_job;

typedef struct vm_job_kind {
  bool is_urgent; // Otherwise it takes only processor time that nothing else wants.
  bool is_draft;  // It takes a third of the time, and makes slower code.
} vm_job_kind;

ptxvm_status vm_job_start(vm_job *job, const vm_llvm *llvm, const strbuf *module, vm_job_kind kind);

// Whether it has had a processor for less than half of its time.
bool vm_job_is_starved(const vm_job *job);

// Whether it has ended, after waiting up to so long.
bool vm_job_has_ended(const vm_job *job, int milliseconds);

// For one that has ended: its object, for mem_free, or else COMPILE with LLVM's reason.
ptxvm_status vm_job_take(const vm_job *job, char **object, size_t *size);

// Stops it if it is still running. Harmless on a zeroed job.
void vm_job_close(vm_job *job);

#endif
