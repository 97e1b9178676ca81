// A difference is put down to rounding if it is small beside the output's largest value, which
// allows for sums that cancel.
#include "runtime/tune/rounding.h"

#include <math.h>

#include "base/dtype.h"

void tune_errors_add(tune_errors *errors, const ptxvm_difference *difference, ptxvm_dtype dtype,
                     const void *expected, size_t bytes) {
  errors->largest_absolute = fmax(errors->largest_absolute, difference->largest_absolute);
  errors->largest_relative = fmax(errors->largest_relative, difference->largest_relative);
  dtype = dtype_real_part(dtype);
  const size_t size = ptxvm_dtype_size(dtype);
  for (size_t at = 0; at + size <= bytes && dtype_kind_of(dtype) == DTYPE_KIND_FLOAT; at += size) {
    const double value = fabs(dtype_load(dtype, (const char *)expected + at));
    if (value > errors->largest_expected && isfinite(value)) errors->largest_expected = value;
  }
}

// The most that a long sum in another order may be expected to differ by.
static double rounding_limit(ptxvm_dtype dtype) {
  switch (dtype_real_part(dtype)) {
  case PTXVM_DTYPE_F64: return 1e-9;
  case PTXVM_DTYPE_F32: return 1e-3;
  case PTXVM_DTYPE_F16: return 1e-2;
  case PTXVM_DTYPE_BF16: return 5e-2;
  default: return 0;
  }
}

// Other inputs will err a little more.
static double with_margin(double error) { return pow(10, ceil(log10(2 * error))); }

bool tune_errors_tolerate(const tune_errors *errors, ptxvm_dtype dtype,
                          ptxvm_tolerance *tolerance) {
  const double limit = rounding_limit(dtype);
  if (errors->largest_absolute == 0) return true;
  if (errors->largest_absolute > limit * errors->largest_expected) return false;
  if (errors->largest_relative <= limit)
    tolerance->relative = fmax(tolerance->relative, with_margin(errors->largest_relative));
  else
    tolerance->absolute = fmax(tolerance->absolute, with_margin(errors->largest_absolute));
  return true;
}
