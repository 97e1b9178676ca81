// Tells results that differ only by rounding from wrong ones, and finds a tolerance for them.
#ifndef RUNTIME_TUNE_ROUNDING_H
#define RUNTIME_TUNE_ROUNDING_H

#include <ptxvm/tune.h>

// Of one output, as far as it has been compared. It starts as zeros.
typedef struct tune_errors {
  double largest_absolute, largest_relative;
  double largest_expected;
} tune_errors;

void tune_errors_add(tune_errors *errors, const ptxvm_difference *difference, ptxvm_dtype dtype,
                     const void *expected, size_t bytes);

// Widens the tolerance to cover the errors. False if they are too large for rounding.
bool tune_errors_tolerate(const tune_errors *errors, ptxvm_dtype dtype, ptxvm_tolerance *tolerance);

#endif
