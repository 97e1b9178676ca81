// OpenBLAS, opened when it is first needed. These are the Fortran functions, which take each
// argument by its address. Thread-safe.
#ifndef RUNTIME_CUBLAS_OPENBLAS_H
#define RUNTIME_CUBLAS_OPENBLAS_H

#include <complex.h>

#include "runtime/cublas/cublas.h"

typedef void openblas_gemm(const char *op_a, const char *op_b, const int *m, const int *n,
                           const int *k, const void *alpha, const void *a, const int *lda,
                           const void *b, const int *ldb, const void *beta, void *c,
                           const int *ldc);

extern struct openblas {
  openblas_gemm *sgemm, *dgemm, *cgemm, *zgemm;
  void (*drotg)(double *a, double *b, double *c, double *s);
  void (*zrotg)(double complex *a, double complex *b, double *c, double complex *s);
  void (*drotmg)(double *d1, double *d2, double *x1, const double *y1, double *parameters);
} openblas;

// Fills in the above, or refuses the call with the remedy.
blas_status openblas_require(const char *call);

#endif
