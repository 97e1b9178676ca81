// Matrices as callers give them.
#ifndef RUNTIME_CUBLAS_OPERANDS_H
#define RUNTIME_CUBLAS_OPERANDS_H

#include "runtime/cublas/job.h"

typedef struct blas_operand {
  const void *address;
  cudaDataType of;
  int64_t leading; // Or a vector's step.
  blas_place place;
  int64_t batch_step;
} blas_operand;

// The matrix that has these extents once `operation` is applied. `name` is its letter.
blas_status blas_matrix(blas_call call, char name, blas_operand from, int operation, int64_t rows,
                        int64_t columns, blas_array *out);

#endif
