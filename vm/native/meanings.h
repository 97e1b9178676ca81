// The lanewise ops that native code computes in line, as formulas (see emit/formula.h). For any
// other it calls the handler in vm/ops, which is also the reference for these.
#ifndef VM_NATIVE_MEANINGS_H
#define VM_NATIVE_MEANINGS_H

#include "vm/ir/ir.h"

typedef enum vm_meaning_trait {
  // An f32 NaN among its sources or its results need not be the GPU's. Making one so doubles the
  // cost of arithmetic, and is left until something looks at its bits.
  VM_TAKES_ANY_NAN = 1,
  VM_GIVES_ANY_NAN = 2,
  VM_PASSES_NANS = 4,  // Its result is one of its first two sources.
  VM_ESCAPES_NANS = 8, // Where it gives a NaN, the handler must choose the bits.
  VM_SCALAR_ONLY = 16, // No processor has it for vectors.
  VM_IGNORES_FTZ = 32, // Its formula gives no subnormal, and takes one as 0 or escapes.
  VM_BY_HALVES = 64,   // It is applied to the lower halves of its sources, and to the upper.
} vm_meaning_trait;

typedef struct vm_meaning {
  const char *formulas[2]; // Of each result. NULL where there is none.
  const char *before;      // For each source, or NULL.
  const char *rounding;    // Then for the first source, or NULL.
  const char *doubled;     // Under .ftz: twice the result, which tells whether it is flushed.
  const char *after;       // For the result, or NULL.
  unsigned traits;
  bool is_signed;
} vm_meaning;

vm_meaning vm_meaning_of(const vm_ir_op *op);

#endif
