// Products and sums of matrices, for any type.
#ifndef RUNTIME_CUBLAS_MATRICES_H
#define RUNTIME_CUBLAS_MATRICES_H

#include "runtime/cublas/job.h"

// A job's arrays, of which C is the output. The first two are already transposed as was asked.
enum { MATRIX_A, MATRIX_B, MATRIX_C, MATRIX_ALPHA, MATRIX_BETA };

// C = alpha A B + beta C. It needs OpenBLAS, and extents that fit an int.
const char *matrix_multiply(const blas_array *arrays);

// C = alpha A + beta B.
const char *matrix_add(const blas_array *arrays);

#endif
