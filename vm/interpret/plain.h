// Handlers for the ops whose meaning is the IR's own, and not an instruction's.
#ifndef VM_INTERPRET_PLAIN_H
#define VM_INTERPRET_PLAIN_H

#include "vm/ir/ir.h"
#include "vm/ops/handler.h"

// NULL for any other op. The handler takes the op's `detail`.
const vm_lane_handler *vm_plain_handler(const vm_ir_op *op);

#endif
