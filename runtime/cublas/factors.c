// Gaussian elimination on a copy. LAPACK's would not serve: it always swaps rows, and goes on past
// a zero pivot, where cuBLAS stops.
#include "runtime/cublas/factors.h"

#include "base/mem.h"
#include "runtime/cublas/vectors.h"

static const char NO_MEMORY[] = "out of host memory";

typedef struct factors {
  int64_t n;
  blas_number *cells; // By columns, with one more for a right-hand side.
  int64_t *pivots;    // From 0.
} factors;

static blas_number *column_of(const factors *lu, int64_t column) {
  return lu->cells + column * lu->n;
}

static bool open_factors(const blas_array *a, factors *lu) {
  const size_t n = (size_t)a->rows;
  *lu = (factors){a->rows, mem_calloc(n * (n + 1), sizeof *lu->cells),
                  mem_calloc(n, sizeof *lu->pivots)};
  if (!lu->cells || !lu->pivots) return false;
  for (int64_t column = 0; column < lu->n; column++) {
    lu->pivots[column] = column;
    for (int64_t row = 0; row < lu->n; row++)
      column_of(lu, column)[row] = blas_load(a, row, column);
  }
  return true;
}

static const char *close_factors(const factors *lu, const char *failure) {
  mem_free(lu->cells);
  mem_free(lu->pivots);
  return failure;
}

static void swap(blas_number *x, int64_t i, int64_t j) {
  blas_number kept = x[i];
  x[i] = x[j];
  x[j] = kept;
}

static blas_number over(blas_number a, blas_number b) {
  if (cimag(b) != 0) return a / b;
  return cimag(a) == 0 ? creal(a) / creal(b) : a / creal(b);
}

// x -= factor * y, from `start` to before `end`.
static void subtract(blas_number *x, blas_number factor, const blas_number *y, int64_t start,
                     int64_t end) {
  for (int64_t i = start; i < end; i++) x[i] -= blas_times(factor, y[i]);
}

static void eliminate(const factors *lu, bool swaps_rows) {
  for (int64_t k = 0; k < lu->n; k++) {
    blas_number *lower = column_of(lu, k);
    int64_t *pivot = &lu->pivots[k];
    for (int64_t row = k + 1; swaps_rows && row < lu->n; row++)
      if (blas_magnitude(lower[row]) > blas_magnitude(lower[*pivot])) *pivot = row;
    if (lower[*pivot] == 0) return;
    for (int64_t column = 0; column < lu->n; column++) swap(column_of(lu, column), k, *pivot);
    for (int64_t row = k + 1; row < lu->n; row++) lower[row] = over(lower[row], lower[k]);
    for (int64_t column = k + 1; column < lu->n; column++)
      subtract(column_of(lu, column), column_of(lu, column)[k], lower, k + 1, lu->n);
  }
}

static void store_info(const factors *lu, const blas_array *info) {
  int64_t k = 0;
  while (k < lu->n && column_of(lu, k)[k] != 0) k++;
  blas_store(info, 0, 0, k < lu->n ? (double)(k + 1) : 0);
}

// Of transposed factors, it is the upper one whose diagonal is all ones.
static void substitute(const factors *lu, blas_number *x, bool is_transposed) {
  for (int64_t k = 0; !is_transposed && k < lu->n; k++) swap(x, k, lu->pivots[k]);
  for (int64_t k = 0; k < lu->n; k++) {
    if (is_transposed) x[k] = over(x[k], column_of(lu, k)[k]);
    subtract(x, x[k], column_of(lu, k), k + 1, lu->n);
  }
  for (int64_t k = lu->n - 1; k >= 0; k--) {
    if (!is_transposed) x[k] = over(x[k], column_of(lu, k)[k]);
    subtract(x, x[k], column_of(lu, k), 0, k);
  }
  for (int64_t k = lu->n - 1; is_transposed && k >= 0; k--) swap(x, k, lu->pivots[k]);
}

const char *factor_matrix(const blas_array *arrays) {
  const blas_array *pivots = &arrays[FACTOR_PIVOTS];
  factors lu;
  if (!open_factors(&arrays[FACTOR_A], &lu)) return close_factors(&lu, NO_MEMORY);
  eliminate(&lu, pivots->rows > 0);
  for (int64_t column = 0; column < lu.n; column++)
    for (int64_t row = 0; row < lu.n; row++)
      blas_store(&arrays[FACTOR_A], row, column, column_of(&lu, column)[row]);
  for (int64_t k = 0; k < pivots->rows; k++) blas_store(pivots, k, 0, (double)(lu.pivots[k] + 1));
  store_info(&lu, &arrays[FACTOR_INFO]);
  return close_factors(&lu, NULL);
}

typedef struct goal {
  bool must_factor, inverts, is_transposed;
} goal;

static const char *solve(const blas_array *arrays, goal asked) {
  const blas_array *result = &arrays[FACTOR_X];
  factors lu;
  if (!open_factors(&arrays[FACTOR_A], &lu)) return close_factors(&lu, NO_MEMORY);
  for (int64_t k = 0; k < arrays[FACTOR_PIVOTS].rows; k++) {
    lu.pivots[k] = (int64_t)creal(blas_load(&arrays[FACTOR_PIVOTS], k, 0)) - 1;
    if (lu.pivots[k] < 0 || lu.pivots[k] >= lu.n)
      return close_factors(&lu, "a pivot names no row of its matrix");
  }
  if (asked.must_factor) eliminate(&lu, true);
  if (asked.inverts) store_info(&lu, &arrays[FACTOR_INFO]);
  blas_number *x = column_of(&lu, lu.n);
  for (int64_t column = 0; column < result->columns; column++) {
    for (int64_t row = 0; row < lu.n; row++)
      x[row] = asked.inverts ? row == column : blas_load(result, row, column);
    substitute(&lu, x, asked.is_transposed);
    for (int64_t row = 0; row < lu.n; row++) blas_store(result, row, column, x[row]);
  }
  return close_factors(&lu, NULL);
}

const char *factor_invert(const blas_array *arrays) {
  return solve(arrays, (goal){.inverts = true});
}

const char *factor_and_invert(const blas_array *arrays) {
  return solve(arrays, (goal){.must_factor = true, .inverts = true});
}

const char *factor_solve(const blas_array *arrays) { return solve(arrays, (goal){0}); }

const char *factor_solve_transposed(const blas_array *arrays) {
  return solve(arrays, (goal){.is_transposed = true});
}
