// The exports of the batched getrf, getrs, getri and matinv.
#include "runtime/cublas/factors.h"
#include "runtime/cublas/operands.h"

enum { LARGEST_FOR_MATINV = 32 };

// A batch of square matrices.
typedef struct squares {
  blas_call call;
  int n;
  blas_operand a;
  const int *pivots; // Or NULL.
  int batch;
} squares;

// Each member of the batch has `count` of them.
static blas_array integers(const int *address, int count) {
  blas_array array = blas_vector(address, CUDA_R_32I, count, 1);
  array.batch_step = count;
  return array;
}

static blas_status start_job(const squares *given, int operation, blas_job *job) {
  job->batch = given->n ? given->batch : 0;
  job->arrays[FACTOR_PIVOTS] = integers(given->pivots, given->pivots ? given->n : 0);
  return blas_matrix(given->call, 'a', given->a, operation, given->n, given->n,
                     &job->arrays[FACTOR_A]);
}

static blas_status getrf(squares given, int *info) {
  blas_job job = {.compute = factor_matrix};
  BLAS_TRY(start_job(&given, BLAS_OP_N, &job));
  job.arrays[FACTOR_A] = blas_updated(job.arrays[FACTOR_A]);
  job.arrays[FACTOR_PIVOTS] = blas_output(job.arrays[FACTOR_PIVOTS]);
  job.arrays[FACTOR_INFO] = blas_output(integers(info, 1));
  return blas_queue(given.call, job);
}

static blas_status invert(squares given, blas_compute *compute, blas_operand c, int *info) {
  blas_job job = {.compute = compute};
  if (compute == factor_and_invert && given.n > LARGEST_FOR_MATINV)
    return blas_refuse(given.call.name, BLAS_INVALID_VALUE, "n is over %d", LARGEST_FOR_MATINV);
  BLAS_TRY(start_job(&given, BLAS_OP_N, &job));
  BLAS_TRY(blas_matrix(given.call, 'c', c, BLAS_OP_N, given.n, given.n, &job.arrays[FACTOR_X]));
  job.arrays[FACTOR_X] = blas_output(job.arrays[FACTOR_X]);
  job.arrays[FACTOR_INFO] = blas_output(integers(info, 1));
  return blas_queue(given.call, job);
}

// The position of the first wrong argument after the handle, or 0.
static int wrong_argument(const squares *given, int operation, int count, blas_operand b) {
  const int least = given->n > 1 ? given->n : 1;
  if ((unsigned)operation > BLAS_OP_C) return 1;
  if (given->n < 0) return 2;
  if (count < 0) return 3;
  if (given->a.leading < least) return 5;
  return b.leading < least ? 8 : 0;
}

// This `info` is the host's.
static blas_status getrs(squares given, int operation, int count, blas_operand b, int *info) {
  blas_job job = {.compute = operation == BLAS_OP_N ? factor_solve : factor_solve_transposed};
  if (!info) return blas_refuse(given.call.name, BLAS_INVALID_VALUE, "info is NULL");
  *info = -wrong_argument(&given, operation, count, b);
  BLAS_TRY(start_job(&given, operation, &job));
  BLAS_TRY(blas_matrix(given.call, 'b', b, BLAS_OP_N, given.n, count, &job.arrays[FACTOR_X]));
  job.arrays[FACTOR_X] = blas_updated(job.arrays[FACTOR_X]);
  return blas_queue(given.call, job);
}

// clang-format off
#define LISTED(x, T) ((blas_operand){x, (T), ld##x, BLAS_IN_LIST, 0})
#define SQUARES(T, pivots) ((squares){call, n, LISTED(a, T), (pivots), batch})

#define SOLVERS(L, T) \
  BLAS_DEFINE(cublas##L##getrfBatched, (int n, void *a, int lda, int *pivots, int *info, int batch), \
              getrf(SQUARES(T, pivots), info)) \
  BLAS_DEFINE(cublas##L##getriBatched, (int n, void *a, int lda, int *pivots, void *c, int ldc, int *info, int batch), \
              invert(SQUARES(T, pivots), factor_invert, LISTED(c, T), info)) \
  BLAS_DEFINE(cublas##L##matinvBatched, (int n, void *a, int lda, void *c, int ldc, int *info, int batch), \
              invert(SQUARES(T, NULL), factor_and_invert, LISTED(c, T), info)) \
  BLAS_DEFINE(cublas##L##getrsBatched, \
              (int op, int n, int count, void *a, int lda, int *pivots, void *b, int ldb, int *info, int batch), \
              getrs(SQUARES(T, pivots), op, count, LISTED(b, T), info))

SOLVERS(S, CUDA_R_32F)
SOLVERS(D, CUDA_R_64F)
SOLVERS(C, CUDA_C_32F)
SOLVERS(Z, CUDA_C_64F)
