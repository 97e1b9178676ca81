// The checker: an observer of the machine that finds bugs in kernels. Its callbacks may come from
// any thread. The functions here are thread-safe too, but for destroy.
#ifndef VM_OBSERVE_CHECK_CHECKER_H
#define VM_OBSERVE_CHECK_CHECKER_H

#include <ptxvm/check.h>

#include "base/strbuf.h"
#include "vm/observe/observer.h"

typedef struct vm_checker vm_checker;

ptxvm_status vm_checker_create(vm_checker **checker);

// No launch may be running under it. NULL is allowed.
void vm_checker_destroy(vm_checker *checker);

// For launches and for vm_memory_observe. The checker owns it.
const vm_observer *vm_checker_observer(vm_checker *checker);

// Takes on a region from before checking began. It counts as written, and is never a leak.
void vm_checker_adopt(vm_checker *checker, const vm_region *region);

// Says that the region at `address` is about to go with its context, and so was leaked.
void vm_checker_note_leak(vm_checker *checker, uint64_t address);

// Adds the leaks, after the last launch. OUT_OF_MEMORY if some of the run went
// unchecked; the findings still hold.
ptxvm_status vm_checker_finish(vm_checker *checker);

// The findings, in order of first occurrence. They live as long as the checker, but the list only
// until its next finding.
size_t vm_checker_count(const vm_checker *checker);
const ptxvm_finding *const *vm_checker_findings(const vm_checker *checker);

// Call these while no launch is running. The JSON is one array on one line.
void vm_checker_append_text(const vm_checker *checker, strbuf *out);
void vm_checker_append_json(const vm_checker *checker, strbuf *out);

#endif
