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

static inline check_object check_object_of(check_allocation *allocation) {
  if (allocation == NULL) return (check_object){.space = PTX_SPACE_GLOBAL};
  bool is_constant = allocation->kind == VM_REGION_CONSTANT;
  return (check_object){.space = is_constant ? PTX_SPACE_CONST : PTX_SPACE_GLOBAL,
                        .start = allocation->address,
                        .size = allocation->size,
                        .name = allocation->name,
                        .allocation = allocation};
}

// Something wrong in a launch. All after `stamp` may be zero.
typedef struct check_incident {
  ptxvm_finding_kind kind;
  check_stamp stamp;
  check_stamp other;
  const check_object *object;
  uint64_t address;
  uint32_t bytes;
} check_incident;

// Where unwritten bits come from: the finding that they would make, but for how they were used.
typedef struct check_source {
  ptxvm_finding finding;
  check_caller caller;
  uint32_t number; // From 1.
} check_source;

// These take the checker's lock. In a trial they record nothing, and the first and last end it.

void check_report(check_launch *launch, const check_incident *incident, const char *format, ...)
    PRINTF_LIKE(3, 4);

// Gives the source's number. `what` starts the message.
uint32_t check_add_source(check_launch *launch, const check_incident *incident, const char *what);
void check_report_use(check_launch *launch, uint32_t source, check_stamp use, const char *how);

// These need the lock held.

// A copy that lasts as long as the checker, and is the same for equal text.
const char *check_keep_string(vm_checker *checker, const char *text);
const char *check_keep_demangled(vm_checker *checker, const char *symbol);
check_caller check_caller_at(check_launch *launch, check_stamp stamp);

// For what is no launch's own. Either caller may be NULL, and so may the allocation.
void check_report_callers(vm_checker *checker, ptxvm_finding model, const check_caller *caller,
                          const check_caller *other, check_allocation *allocation,
                          uint64_t address);

void check_report_leak(vm_checker *checker, check_allocation *allocation);
void check_free_findings(vm_checker *checker);

#endif
