// Level 1, for any type. Each works in double precision and rounds once.
#ifndef RUNTIME_CUBLAS_VECTORS_H
#define RUNTIME_CUBLAS_VECTORS_H

#include <math.h>

#include "runtime/cublas/job.h"

// Each is a job's `compute`. The comments give its arrays, with a star for the outputs.
const char *vector_copy(const blas_array *arrays);           // x, *y
const char *vector_swap(const blas_array *arrays);           // *x, *y
const char *vector_scale(const blas_array *arrays);          // *x, alpha
const char *vector_add_scaled(const blas_array *arrays);     // x, *y, alpha
const char *vector_dot(const blas_array *arrays);            // x, y, *result
const char *vector_norm(const blas_array *arrays);           // x, *result
const char *vector_sum_magnitudes(const blas_array *arrays); // x, *result
const char *vector_find_largest(const blas_array *arrays);   // x, *result
const char *vector_find_smallest(const blas_array *arrays);  // x, *result
const char *vector_rotate(const blas_array *arrays);         // *x, *y, c, s
const char *vector_transform(const blas_array *arrays);      // *x, *y, parameters
const char *vector_plan_rotation(const blas_array *arrays);  // *a, *b, *c, *s; needs OpenBLAS
const char *vector_plan_transform(const blas_array *arrays); // *d1, *d2, *x1, y1, *parameters; too

static inline double blas_magnitude(blas_number x) { return fabs(creal(x)) + fabs(cimag(x)); }

// A product in which a real factor stays real, so that infinities make no NaN.
static inline blas_number blas_times(blas_number a, blas_number b) {
  if (cimag(b) == 0) return cimag(a) == 0 ? creal(a) * creal(b) : a * creal(b);
  return cimag(a) == 0 ? creal(a) * b : a * b;
}

#endif
