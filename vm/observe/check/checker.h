// The checker: an observer of the machine that finds bugs in kernels. Its callbacks may come from
// any thread. The functions here are thread-safe too, but for destroy.
#ifndef VM_OBSERVE_CHECK_CHECKER_H
#define VM_OBSERVE_CHECK_CHECKER_H

#include <ptxvm/check.h>

#include "base/ledger.h"
#include "base/strbuf.h"
#include "vm/observe/check/tasks.h"

// It reads the suppressions that PTXVM_SUPPRESSIONS names.
ptxvm_status vm_checker_create(vm_checker **checker);

// No launch may be running under it. NULL is allowed.
void vm_checker_destroy(vm_checker *checker);

// For vm_memory_observe, and for a launch that runs in order. The checker owns it.
const vm_observer *vm_checker_observer(vm_checker *checker);

// As vm_kernel_launch, with the checker as one more observer, and on every core where the findings
// stay the same. `task` may be NULL.
ptxvm_status vm_checker_launch(vm_checker *checker, vm_task *task, vm_kernel *kernel,
                               const vm_launch *launch, vm_fault *fault);

// Counts a launch that was asked for and did not run.
void vm_checker_note_unchecked(vm_checker *checker);

// ---- The host's faults. These are called from a signal handler, on the thread that faulted. ----

typedef struct vm_host_access {
  uint64_t address;
  uint64_t size;
  bool writes;
  const char *place; // Such as "the host at program+0x1234".
} vm_host_access;

typedef enum vm_host_verdict {
  VM_HOST_UNGUARDED, // The checker did not cause the fault.
  VM_HOST_GO_ON,     // The page is open now.
  VM_HOST_STEP,      // So it is, and the checker wants to be told when the access has been made.
} vm_host_verdict;

// Has pinned and managed memory guarded from now on. Call it before it watches memory, and only if
// faults will come to vm_checker_host_fault.
void vm_checker_guard_host(vm_checker *checker);
bool vm_checker_has_guardable(const vm_checker *checker);
vm_host_verdict vm_checker_host_fault(vm_checker *checker, const vm_host_access *access);
void vm_checker_host_stepped(vm_checker *checker, const vm_host_access *access, bool closes);
void vm_checker_note_dereference(vm_checker *checker, const vm_host_access *access);

// Reports that the program never looked at the failure of `call`, which it made at `place`.
void vm_checker_note_ignored(vm_checker *checker, const char *call, const char *failure,
                             const char *place);

// ---- Allocations ----

// Takes on a region from before checking began. It counts as written, and is never a leak.
void vm_checker_adopt(vm_checker *checker, const vm_region *region);

// Says that the region at `address` is about to go with its context, and so was leaked.
void vm_checker_note_leak(vm_checker *checker, uint64_t address);

// Says that the program has freed the region, though the machine still holds it.
void vm_checker_note_freed(vm_checker *checker, uint64_t address);

// ---- The result ----

// Adds the leaks, after the last launch. OUT_OF_MEMORY if some of the run went
// unchecked; the findings still hold.
ptxvm_status vm_checker_finish(vm_checker *checker);

check_totals vm_checker_totals(vm_checker *checker);

// The findings, in order of first occurrence. They live as long as the checker, but the list only
// until its next finding.
size_t vm_checker_count(const vm_checker *checker);
const ptxvm_finding *const *vm_checker_findings(const vm_checker *checker);

// The JSON is members of an object, on one line.
void vm_checker_append_text(vm_checker *checker, strbuf *out);
void vm_checker_append_json(vm_checker *checker, strbuf *out);

#endif
