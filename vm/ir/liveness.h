// Where each of a function's registers holds something that may yet be read.
#ifndef VM_IR_LIVENESS_H
#define VM_IR_LIVENESS_H

#include "vm/ir/ir.h"

// Whether an op leaves the old value of a result in some threads, which counts as reading it.
static inline bool vm_result_survives(const vm_ir_function *function, const vm_ir_op *op,
                                      vm_value result) {
  return op->is_guarded && function->roles[vm_number_of(result)] != VM_REGISTER_TEMPORARY;
}

// Sets the function's `lifetimes`.
ptxvm_status vm_find_lifetimes(vm_ir_function *function, arena *pool);

// Calls `visit` once for each register that is live on entry to each block.
typedef void vm_live_visitor(void *user, uint32_t number, uint32_t block);
ptxvm_status vm_visit_live(const vm_ir_function *function, vm_live_visitor *visit, void *user);

#endif
