// LU factors of square matrices, for any type. Each works in double precision and rounds once.
#ifndef RUNTIME_CUBLAS_FACTORS_H
#define RUNTIME_CUBLAS_FACTORS_H

#include "runtime/cublas/job.h"

// A job's arrays. Pivots count from 1, and without any no rows are swapped. The info is 0, or the
// first column whose pivot is zero, from 1.
enum { FACTOR_A, FACTOR_PIVOTS, FACTOR_INFO, FACTOR_X };

// Each is a job's `compute`. The comments give its arrays, with a star for the outputs.
const char *factor_matrix(const blas_array *arrays);           // *A, *pivots, *info
const char *factor_invert(const blas_array *arrays);           // LU, pivots, *info, *X
const char *factor_and_invert(const blas_array *arrays);       // A, none, *info, *X
const char *factor_solve(const blas_array *arrays);            // LU, pivots, none, *X
const char *factor_solve_transposed(const blas_array *arrays); // The same, with LU transposed

#endif
