// A kernel's native code for one shape of block, from the disk cache or from LLVM. One thread at a
// time may call these on a variant.
#ifndef VM_NATIVE_VARIANT_H
#define VM_NATIVE_VARIANT_H

#include "vm/native/job.h"
#include "vm/native/object.h"
#include "vm/native/state.h"

typedef struct vm_variant {
  const vm_ir *ir;
  uint32_t shape[3];
  bool has_clusters;

  vm_variant_code compiled; // Once it has code, its plan does not change.
  bool is_final;            // It has code, and that is no draft.
  jit_digest key;
  bool has_plan;
  vm_llvm *llvm; // Of the job.
  vm_job job;
  bool job_is_draft;
  vm_object objects[2]; // The final one, and the draft, which blocks may still be running.
} vm_variant;

// Sets the key, and the code if the cache has it.
void vm_variant_look_up(vm_variant *variant);

// Starts its job, in place of any that is running.
ptxvm_status vm_variant_compile(vm_variant *variant, vm_job_kind kind);

// For a job that has ended: sets the code, and stores it.
ptxvm_status vm_variant_finish(vm_variant *variant);

void vm_variant_free(vm_variant *variant); // But not the struct itself.

#endif
