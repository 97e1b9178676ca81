// gemm, for the exports of other files.
#ifndef RUNTIME_CUBLAS_PRODUCTS_H
#define RUNTIME_CUBLAS_PRODUCTS_H

#include "runtime/cublas/operands.h"

typedef struct blas_request {
  blas_call call;
  int op_a, op_b;
  int64_t m, n, k;
  const void *alpha, *beta;
  cudaDataType scale; // Of those two.
  blas_operand a, b, c;
  int64_t batch;
} blas_request;

blas_status blas_gemm(blas_request r);

#endif
