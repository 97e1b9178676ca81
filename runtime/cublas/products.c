// The exports of gemm, gemv and geam, with their Ex and batched forms.
#include "runtime/cublas/products.h"

#include <limits.h>

#include "runtime/cublas/matrices.h"
#include "runtime/cublas/openblas.h"

typedef cudaDataType type;
typedef blas_operand given;
typedef blas_request request;

static blas_array read_vector(given from, int64_t count) {
  blas_array vector = blas_vector(from.address, from.of, count, from.leading);
  vector.column_step = count;
  vector.place = from.place;
  vector.batch_step = from.batch_step;
  return vector;
}

// What a factor of zero scales need not exist.
static void drop_if_unread(const blas_array *factor, blas_array *scaled) {
  blas_array known = *factor;
  known.first = (char *)(uintptr_t)known.address;
  if (known.place == BLAS_ON_HOST ? known.first && blas_load(&known, 0, 0) == 0 : !scaled->address)
    scaled->rows = scaled->columns = 0;
}

static blas_status queue(const request *asked, blas_job job) {
  blas_array *arrays = job.arrays;
  const bool is_sum = job.compute == matrix_add;
  job.batch = asked->batch;
  arrays[MATRIX_C] = is_sum ? blas_output(arrays[MATRIX_C]) : blas_updated(arrays[MATRIX_C]);
  arrays[MATRIX_A].factor = MATRIX_ALPHA;
  arrays[MATRIX_B].factor = is_sum ? MATRIX_BETA : MATRIX_ALPHA;
  arrays[MATRIX_C].factor = MATRIX_BETA;
  arrays[MATRIX_ALPHA] = blas_scalars(asked->call, asked->alpha, asked->scale, 1);
  arrays[MATRIX_BETA] = blas_scalars(asked->call, asked->beta, asked->scale, 1);
  drop_if_unread(&arrays[MATRIX_ALPHA], &arrays[MATRIX_A]);
  drop_if_unread(&arrays[arrays[MATRIX_B].factor], &arrays[MATRIX_B]);
  return blas_queue(asked->call, job);
}

static blas_status queue_product(const request *asked, blas_job job) {
  if (asked->m > INT_MAX || asked->n > INT_MAX || asked->k > INT_MAX)
    return blas_refuse(asked->call.name, BLAS_NOT_SUPPORTED, "OpenBLAS takes no extent past 2^31");
  BLAS_TRY(openblas_require(asked->call.name));
  return queue(asked, job);
}

// The types that cuBLAS multiplies.
static bool types_agree(type a, type b, type c, type scale) {
  if (a != b) return false;
  if (scale == CUDA_R_32I) return a == CUDA_R_8I && c == CUDA_R_32I;
  if (scale != CUDA_R_32F) return a == scale && c == scale && blas_type(scale) != PTXVM_DTYPE_NONE;
  if (a == CUDA_R_16F || a == CUDA_R_16BF) return c == a || c == CUDA_R_32F;
  return (a == CUDA_R_8I || a == CUDA_R_32F) && c == CUDA_R_32F;
}

blas_status blas_gemm(request r) {
  blas_job job = {.compute = matrix_multiply};
  BLAS_TRY(blas_matrix(r.call, 'a', r.a, r.op_a, r.m, r.k, &job.arrays[MATRIX_A]));
  BLAS_TRY(blas_matrix(r.call, 'b', r.b, r.op_b, r.k, r.n, &job.arrays[MATRIX_B]));
  BLAS_TRY(blas_matrix(r.call, 'c', r.c, BLAS_OP_N, r.m, r.n, &job.arrays[MATRIX_C]));
  if (!types_agree(r.a.of, r.b.of, r.c.of, r.scale))
    return blas_refuse(
        r.call.name, BLAS_NOT_SUPPORTED,
        "the data types %d, %d and %d do not go with each other and the compute type", (int)r.a.of,
        (int)r.b.of, (int)r.c.of);
  return queue_product(&r, job);
}

// Here `m` and `n` are the extents of A as it is stored, and nothing happens if either is 0.
static blas_status gemv(request r) {
  blas_job job = {.compute = matrix_multiply};
  int64_t rows = r.op_a == BLAS_OP_N ? r.m : r.n;
  int64_t columns = r.op_a == BLAS_OP_N ? r.n : r.m;
  BLAS_TRY(blas_matrix(r.call, 'a', r.a, r.op_a, rows, columns, &job.arrays[MATRIX_A]));
  // With no step, all rows race for one element of y. On an H100 the first mostly wins.
  if (r.c.leading == 0 && rows > 1) rows = job.arrays[MATRIX_A].rows = 1;
  job.arrays[MATRIX_B] = read_vector(r.b, columns);
  job.arrays[MATRIX_C] = read_vector(r.c, columns ? rows : 0);
  return queue_product(&r, job);
}

static bool overlaps_wrongly(given input, int operation, given c) {
  return input.address == c.address && (operation != BLAS_OP_N || input.leading != c.leading);
}

static blas_status geam(request r) {
  blas_job job = {.compute = matrix_add};
  BLAS_TRY(blas_matrix(r.call, 'a', r.a, r.op_a, r.m, r.n, &job.arrays[MATRIX_A]));
  BLAS_TRY(blas_matrix(r.call, 'b', r.b, r.op_b, r.m, r.n, &job.arrays[MATRIX_B]));
  BLAS_TRY(blas_matrix(r.call, 'c', r.c, BLAS_OP_N, r.m, r.n, &job.arrays[MATRIX_C]));
  if (r.m && r.n && (overlaps_wrongly(r.a, r.op_a, r.c) || overlaps_wrongly(r.b, r.op_b, r.c)))
    return blas_refuse(r.call.name, BLAS_INVALID_VALUE,
                       "an input that is also the output must not be transposed, and must have its "
                       "leading dimension");
  return queue(&r, job);
}

// The type of alpha and beta, from a cublasComputeType_t or from the data type that older programs
// give in its place.
static type scale_for(int compute, type c) {
  switch (compute) {
  case 64: // 16F, and its pedantic form.
  case 65: return CUDA_R_16F;
  case 68: // 32F: pedantic, through f16, bf16 or tf32, and emulated.
  case 69:
  case 74:
  case 75:
  case 77:
  case 78: return c == CUDA_C_32F ? c : CUDA_R_32F;
  case 70: // 64F: pedantic, and emulated.
  case 71:
  case 79: return c == CUDA_C_64F ? c : CUDA_R_64F;
  case 72: // 32I
  case 73: return CUDA_R_32I;
  default: return (type)compute;
  }
}

// clang-format off
// W ends the name, and INT is the type of the extents. The forms of a call differ in how each matrix
// is declared, and in where that says it lies.
// NOLINTBEGIN(bugprone-macro-parentheses): these declare parameters.
#define PLAIN(INT, x) void *x, INT ld##x
#define STRIDED(INT, x) void *x, INT ld##x, long long x##_step
#define PLAIN_EX(INT, x) void *x, type x##_type, INT ld##x
#define STRIDED_EX(INT, x) void *x, type x##_type, INT ld##x, long long x##_step
// NOLINTEND(bugprone-macro-parentheses)
#define ALONE(x, of) {x, (of), ld##x, BLAS_ON_DEVICE, 0}
#define LISTED(x, of) {x, (of), ld##x, BLAS_IN_LIST, 0}
#define STEPPED(x, of) {x, (of), ld##x, BLAS_ON_DEVICE, x##_step}

#define OF_GEMM(INT, FORM) \
  int op_a, int op_b, INT m, INT n, INT k, void *alpha, FORM(INT, a), FORM(INT, b), void *beta, FORM(INT, c)
#define GEMM(PLACE, at, bt, ct, scale, batch) blas_gemm((request){ \
  call, op_a, op_b, m, n, k, alpha, beta, scale, PLACE(a, at), PLACE(b, bt), PLACE(c, ct), batch})
#define GEMM_EX(PLACE, scale, batch) GEMM(PLACE, a_type, b_type, c_type, scale, batch)

#define OF_GEMV(INT, FORM) int op, INT m, INT n, void *alpha, FORM(INT, a), FORM(INT, b), void *beta, FORM(INT, c)
#define GEMV(PLACE, at, ct, scale, batch) gemv((request){ \
  call, op, BLAS_OP_N, m, n, 0, alpha, beta, scale, PLACE(a, at), PLACE(b, at), PLACE(c, ct), batch})

#define GEMM_BATCHES(W, INT, name, T) \
  BLAS_DEFINE(cublas##name##Batched##W, (OF_GEMM(INT, PLAIN), INT batch), GEMM(LISTED, T, T, T, T, batch)) \
  BLAS_DEFINE(cublas##name##StridedBatched##W, (OF_GEMM(INT, STRIDED), INT batch), GEMM(STEPPED, T, T, T, T, batch))
#define GEMM_ALONE(W, INT, name, T) \
  BLAS_DEFINE(cublas##name##W, (OF_GEMM(INT, PLAIN)), GEMM(ALONE, T, T, T, T, 1))
#define GEMM_MIXED(W, INT, name, T) \
  BLAS_DEFINE(cublas##name##W, (OF_GEMM(INT, PLAIN_EX)), GEMM_EX(ALONE, T, 1))
#define GEMV_BATCHES(W, INT, L, at, ct, scale) \
  BLAS_DEFINE(cublas##L##gemvBatched##W, (OF_GEMV(INT, PLAIN), INT batch), GEMV(LISTED, at, ct, scale, batch)) \
  BLAS_DEFINE(cublas##L##gemvStridedBatched##W, (OF_GEMV(INT, STRIDED), INT batch), GEMV(STEPPED, at, ct, scale, batch))

#define TYPED(W, INT, L, T) \
  GEMM_ALONE(W, INT, L##gemm_v2, T) GEMM_BATCHES(W, INT, L##gemm, T) GEMV_BATCHES(W, INT, L, T, T, T) \
  BLAS_DEFINE(cublas##L##gemv_v2##W, (OF_GEMV(INT, PLAIN)), GEMV(ALONE, T, T, T, 1)) \
  BLAS_DEFINE(cublas##L##geam##W, \
              (int op_a, int op_b, INT m, INT n, void *alpha, PLAIN(INT, a), void *beta, PLAIN(INT, b), PLAIN(INT, c)), \
              geam((request){call, op_a, op_b, m, n, 0, alpha, beta, T, ALONE(a, T), ALONE(b, T), ALONE(c, T), 1}))

// The Ex forms end with a choice of algorithm, which is left unread.
#define PRODUCTS(W, INT) \
  TYPED(W, INT, S, CUDA_R_32F) TYPED(W, INT, D, CUDA_R_64F) TYPED(W, INT, C, CUDA_C_32F) TYPED(W, INT, Z, CUDA_C_64F) \
  GEMM_ALONE(W, INT, Hgemm, CUDA_R_16F) GEMM_BATCHES(W, INT, Hgemm, CUDA_R_16F) \
  GEMM_ALONE(W, INT, Cgemm3m, CUDA_C_32F) GEMM_BATCHES(W, INT, Cgemm3m, CUDA_C_32F) \
  GEMM_ALONE(W, INT, Zgemm3m, CUDA_C_64F) GEMM_MIXED(W, INT, SgemmEx, CUDA_R_32F) \
  GEMM_MIXED(W, INT, CgemmEx, CUDA_C_32F) GEMM_MIXED(W, INT, Cgemm3mEx, CUDA_C_32F) \
  GEMV_BATCHES(W, INT, HSH, CUDA_R_16F, CUDA_R_16F, CUDA_R_32F) \
  GEMV_BATCHES(W, INT, HSS, CUDA_R_16F, CUDA_R_32F, CUDA_R_32F) \
  GEMV_BATCHES(W, INT, TST, CUDA_R_16BF, CUDA_R_16BF, CUDA_R_32F) \
  GEMV_BATCHES(W, INT, TSS, CUDA_R_16BF, CUDA_R_32F, CUDA_R_32F) \
  BLAS_DEFINE(cublasGemmEx##W, (OF_GEMM(INT, PLAIN_EX), int compute), \
              GEMM_EX(ALONE, scale_for(compute, c_type), 1)) \
  BLAS_DEFINE(cublasGemmBatchedEx##W, (OF_GEMM(INT, PLAIN_EX), INT batch, int compute), \
              GEMM_EX(LISTED, scale_for(compute, c_type), batch)) \
  BLAS_DEFINE(cublasGemmStridedBatchedEx##W, (OF_GEMM(INT, STRIDED_EX), INT batch, int compute), \
              GEMM_EX(STEPPED, scale_for(compute, c_type), batch))

PRODUCTS(, int)
PRODUCTS(_64, int64_t)
