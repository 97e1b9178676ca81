// A call's arguments as a job holds them. Matrices, vectors and scalars are all arrays of two axes.
#ifndef RUNTIME_CUBLAS_JOB_H
#define RUNTIME_CUBLAS_JOB_H

#include <complex.h>

#include "runtime/cublas/cublas.h"
#include "vm/libcuda/entry.h"

typedef double complex blas_number;

typedef enum blas_place {
  BLAS_ON_DEVICE,
  BLAS_IN_LIST, // `address` is that of a pointer for each member of the batch.
  BLAS_ON_HOST, // The call waits, or else copies the input.
} blas_place;

typedef struct blas_array {
  const void *address;
  ptxvm_dtype type; // NONE for one of cuBLAS's that is not supported.
  blas_place place;
  bool is_output, is_overwritten, is_conjugated;
  uint8_t factor; // Unless 0, the index of a scalar. Where that is zero, this array is not read.
  int64_t rows, columns;
  int64_t row_step, column_step, batch_step; // In elements. Only the first may be negative.
  char *first;                               // While the job runs: element (0, 0).
  _Alignas(16) char copy[48];                // Of scalars on the host.
} blas_array;

enum { BLAS_MOST_ARRAYS = 5 };

// Called for each member of the batch. It returns NULL, or why it failed.
typedef const char *blas_compute(const blas_array *arrays);

typedef struct blas_job {
  blas_compute *compute;
  int64_t batch;
  blas_array arrays[BLAS_MOST_ARRAYS]; // Those that have no elements are never reached.
} blas_job;

ptxvm_dtype blas_type(cudaDataType type);

static inline bool blas_is_complex(ptxvm_dtype type) {
  return type == PTXVM_DTYPE_C64 || type == PTXVM_DTYPE_C128;
}

// As in BLAS, a negative step starts from the end.
blas_array blas_vector(const void *address, cudaDataType type, int64_t count, int64_t step);

// `count` values that lie where the handle's pointer mode says.
blas_array blas_scalars(blas_call call, const void *address, cudaDataType type, int64_t count);

// An output that is read first.
static inline blas_array blas_updated(blas_array array) {
  array.is_output = true;
  return array;
}

static inline blas_array blas_output(blas_array array) {
  array.is_output = array.is_overwritten = true;
  return array;
}

// Checks the types and the host's pointers, and queues the job.
blas_status blas_queue(blas_call call, blas_job job);

blas_number blas_load(const blas_array *array, int64_t row, int64_t column);
void blas_store(const blas_array *array, int64_t row, int64_t column, blas_number value);

#endif
