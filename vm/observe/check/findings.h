// Records findings, folding the repeats of each into its first occurrence.
#ifndef VM_OBSERVE_CHECK_FINDINGS_H
#define VM_OBSERVE_CHECK_FINDINGS_H

#include "vm/observe/check/state.h"

// The piece of memory that an access is in, or was meant to be in.
typedef struct check_object {
  ptx_space space;
  uint64_t start;
  uint64_t size;
  const char *name;             // Of a variable, or for a whole space; or NULL.
  check_allocation *allocation; // For global and constant memory; NULL for a wild address.
} check_object;

// Counts an occurrence at the sites of these stamps, of which the second may be 0. If it is the
// first, returns the finding with its kernel and sites, for the caller to complete; else NULL.
ptxvm_finding *check_report(check_launch *launch, ptxvm_finding_kind kind, ptx_space space,
                            check_stamp stamp, check_stamp other);

void check_set_message(vm_checker *checker, ptxvm_finding *finding, const char *format, ...)
    PRINTF_LIKE(3, 4);

// `launch` may be NULL.
void check_set_object(vm_checker *checker, const check_launch *launch, ptxvm_finding *finding,
                      const check_object *object, uint64_t address);

check_object check_object_of(check_allocation *allocation);

// Describes a thread at its site, in strings that last as long as the checker.
check_caller check_caller_at(check_launch *launch, check_stamp stamp);

void check_report_leak(vm_checker *checker, check_allocation *allocation);
void check_free_findings(vm_checker *checker);

#endif
