// Between the definition of cvt and its vector loops.
#ifndef VM_OPS_CONVERT_H
#define VM_OPS_CONVERT_H

#include "vm/ops/ops.h"

// Binds a vector loop if there is one for this form, and otherwise leaves `binding` alone.
bool ops_bind_vector_convert(ops_form form, vm_binding *binding);

#endif
