// OpenBLAS multiplies a matrix where it lies if it knows its type and layout. Any other goes
// through a copy in the type of the arithmetic. As in BLAS, what a factor of zero scales is not
// read.
#include "runtime/cublas/matrices.h"

#include <limits.h>

#include "base/mem.h"
#include "runtime/cublas/openblas.h"
#include "runtime/cublas/vectors.h"

// A matrix as OpenBLAS takes it.
typedef struct dense {
  blas_array array;
  char operation;
  int leading;
  void *copy; // Or NULL.
} dense;

static void copy_elements(const blas_array *to, const blas_array *from) {
  for (int64_t column = 0; column < to->columns; column++)
    for (int64_t row = 0; row < to->rows; row++)
      blas_store(to, row, column, blas_load(from, row, column));
}

static bool is_leading(int64_t step, int64_t extent) {
  return step >= extent && step > 0 && step <= INT_MAX;
}

static bool make_dense(const blas_array *array, ptxvm_dtype type, bool is_read, dense *out) {
  *out = (dense){.array = *array, .operation = 'N'};
  bool is_conjugated = array->is_conjugated && blas_is_complex(type);
  if (array->type == type && !is_conjugated && array->row_step == 1 &&
      is_leading(array->column_step, array->rows)) {
    out->leading = (int)array->column_step;
    return true;
  }
  if (array->type == type && !array->is_output && array->column_step == 1 &&
      is_leading(array->row_step, array->columns)) {
    out->operation = is_conjugated ? 'C' : 'T';
    out->leading = (int)array->row_step;
    return true;
  }
  out->copy = mem_calloc((size_t)array->rows * (size_t)array->columns, ptxvm_dtype_size(type));
  out->leading = (int)array->rows;
  out->array = (blas_array){.type = type,
                            .rows = array->rows,
                            .columns = array->columns,
                            .row_step = 1,
                            .column_step = array->rows,
                            .first = out->copy};
  if (out->copy && is_read) copy_elements(&out->array, array);
  return out->copy != NULL;
}

// Halves are multiplied as floats. Doubles hold any sum of bytes' products that fits an int.
static ptxvm_dtype arithmetic_for(ptxvm_dtype scale) {
  return scale == PTXVM_DTYPE_F16   ? PTXVM_DTYPE_F32
         : scale == PTXVM_DTYPE_I32 ? PTXVM_DTYPE_F64
                                    : scale;
}

static void run_gemm(ptxvm_dtype type, const dense *a, const dense *b, const dense *c,
                     blas_number alpha, blas_number beta) {
  blas_number factors[2];
  blas_array typed = {.type = type, .row_step = 1, .first = (char *)factors};
  blas_store(&typed, 0, 0, alpha);
  blas_store(&typed, 1, 0, beta);
  openblas_gemm *gemm = type == PTXVM_DTYPE_F32   ? openblas.sgemm
                        : type == PTXVM_DTYPE_F64 ? openblas.dgemm
                        : type == PTXVM_DTYPE_C64 ? openblas.cgemm
                                                  : openblas.zgemm;
  const int m = (int)c->array.rows;
  const int n = (int)c->array.columns;
  const int k = (int)a->array.columns;
  gemm(&a->operation, &b->operation, &m, &n, &k, typed.first, a->array.first, &a->leading,
       b->array.first, &b->leading, typed.first + ptxvm_dtype_size(type), c->array.first,
       &c->leading);
}

static blas_number scaled(blas_number factor, const blas_array *x, int64_t row, int64_t column) {
  return factor == 0 || !x->first ? 0 : blas_times(factor, blas_load(x, row, column));
}

static const char *add_scaled(const blas_array *c, blas_number alpha, const blas_array *a,
                              blas_number beta, const blas_array *b) {
  for (int64_t column = 0; column < c->columns; column++)
    for (int64_t row = 0; row < c->rows; row++)
      blas_store(c, row, column, scaled(alpha, a, row, column) + scaled(beta, b, row, column));
  return NULL;
}

const char *matrix_multiply(const blas_array *arrays) {
  const blas_array *result = &arrays[MATRIX_C];
  blas_number alpha = blas_load(&arrays[MATRIX_ALPHA], 0, 0);
  blas_number beta = blas_load(&arrays[MATRIX_BETA], 0, 0);
  if (alpha == 0 || !arrays[MATRIX_A].first || !arrays[MATRIX_B].first)
    return add_scaled(result, 0, result, beta, result);
  ptxvm_dtype type = arithmetic_for(arrays[MATRIX_ALPHA].type);
  dense a = {0};
  dense b = {0};
  dense c = {0};
  bool is_ready = make_dense(&arrays[MATRIX_A], type, true, &a) &&
                  make_dense(&arrays[MATRIX_B], type, true, &b) &&
                  make_dense(result, type, beta != 0, &c);
  if (is_ready) run_gemm(type, &a, &b, &c, alpha, beta);
  if (c.copy) copy_elements(result, &c.array);
  mem_free(a.copy);
  mem_free(b.copy);
  mem_free(c.copy);
  return is_ready ? NULL : "out of host memory";
}

const char *matrix_add(const blas_array *arrays) {
  return add_scaled(&arrays[MATRIX_C], blas_load(&arrays[MATRIX_ALPHA], 0, 0), &arrays[MATRIX_A],
                    blas_load(&arrays[MATRIX_BETA], 0, 0), &arrays[MATRIX_B]);
}
