// Kernel arguments of the 16-bit float types, which C lacks.
#include <ptxvm/driver.h>

#include "base/dtype.h"

static ptxvm_arg narrowed(ptxvm_dtype dtype, double value) {
  uint16_t bits = 0;
  dtype_store(dtype, &bits, value);
  return ptxvm_arg_scalar(PTXVM_ARG_FLOAT, sizeof bits, bits);
}

ptxvm_arg ptxvm_arg_f16(double value) { return narrowed(PTXVM_DTYPE_F16, value); }

ptxvm_arg ptxvm_arg_bf16(double value) { return narrowed(PTXVM_DTYPE_BF16, value); }
