// The loops of level 1.
#include "runtime/cublas/vectors.h"

#include <math.h>
#include <string.h>

#include "runtime/cublas/openblas.h"

static blas_number get(const blas_array *x, int64_t i) { return blas_load(x, i, 0); }
static void set(const blas_array *x, int64_t i, blas_number value) { blas_store(x, i, 0, value); }

static char *bytes_at(const blas_array *x, int64_t i, size_t size) {
  return x->first + i * x->row_step * (int64_t)size;
}

// Programs move other data than numbers with these two, so they keep every bit.
const char *vector_copy(const blas_array *arrays) {
  size_t size = ptxvm_dtype_size(arrays[0].type);
  for (int64_t i = 0; i < arrays[0].rows; i++)
    memmove(bytes_at(&arrays[1], i, size), bytes_at(&arrays[0], i, size), size);
  return NULL;
}

const char *vector_swap(const blas_array *arrays) {
  size_t size = ptxvm_dtype_size(arrays[0].type);
  for (int64_t i = 0; i < arrays[0].rows; i++) {
    char kept[sizeof(blas_number)];
    memcpy(kept, bytes_at(&arrays[0], i, size), size);
    memmove(bytes_at(&arrays[0], i, size), bytes_at(&arrays[1], i, size), size);
    memcpy(bytes_at(&arrays[1], i, size), kept, size);
  }
  return NULL;
}

const char *vector_scale(const blas_array *arrays) {
  const blas_array *x = &arrays[0];
  blas_number alpha = get(&arrays[1], 0);
  for (int64_t i = 0; i < x->rows; i++) set(x, i, blas_times(alpha, get(x, i)));
  return NULL;
}

const char *vector_add_scaled(const blas_array *arrays) {
  const blas_array *y = &arrays[1];
  blas_number alpha = get(&arrays[2], 0);
  for (int64_t i = 0; alpha != 0 && i < y->rows; i++)
    set(y, i, blas_times(alpha, get(&arrays[0], i)) + get(y, i));
  return NULL;
}

const char *vector_dot(const blas_array *arrays) {
  blas_number sum = 0;
  for (int64_t i = 0; i < arrays[0].rows; i++)
    sum += blas_times(get(&arrays[0], i), get(&arrays[1], i));
  set(&arrays[2], 0, sum);
  return NULL;
}

// A long double holds the square of any double.
const char *vector_norm(const blas_array *arrays) {
  long double sum = 0;
  for (int64_t i = 0; i < arrays[0].rows; i++) {
    long double complex x = get(&arrays[0], i);
    sum += creall(x) * creall(x) + cimagl(x) * cimagl(x);
  }
  set(&arrays[1], 0, (double)sqrtl(sum));
  return NULL;
}

const char *vector_sum_magnitudes(const blas_array *arrays) {
  double sum = 0;
  for (int64_t i = 0; i < arrays[0].rows; i++) sum += blas_magnitude(get(&arrays[0], i));
  set(&arrays[1], 0, sum);
  return NULL;
}

// The first such position, from 1; or 0 for an empty vector.
static const char *find_extreme(const blas_array *arrays, double sign) {
  int64_t position = 0;
  double best = 0;
  for (int64_t i = 0; i < arrays[0].rows; i++) {
    double value = sign * blas_magnitude(get(&arrays[0], i));
    if (i > 0 && !(value > best)) continue;
    best = value;
    position = i + 1;
  }
  set(&arrays[1], 0, (double)position);
  return NULL;
}

const char *vector_find_largest(const blas_array *arrays) { return find_extreme(arrays, 1); }
const char *vector_find_smallest(const blas_array *arrays) { return find_extreme(arrays, -1); }

// Multiplies each pair (x, y) by a matrix of two rows.
static const char *mix(const blas_array *arrays, const blas_number h[2][2]) {
  for (int64_t i = 0; i < arrays[0].rows; i++) {
    blas_number x = get(&arrays[0], i);
    blas_number y = get(&arrays[1], i);
    set(&arrays[0], i, blas_times(h[0][0], x) + blas_times(h[0][1], y));
    set(&arrays[1], i, blas_times(h[1][0], x) + blas_times(h[1][1], y));
  }
  return NULL;
}

const char *vector_rotate(const blas_array *arrays) {
  double c = creal(get(&arrays[2], 0));
  blas_number s = get(&arrays[3], 0);
  return mix(arrays, (const blas_number[2][2]){{c, s}, {-conj(s), c}});
}

// The first parameter says which of the other four count: -2 none, -1 all, 0 those off the diagonal
// and 1 those on it.
enum { FLAG, H11, H21, H12, H22, PARAMETER_COUNT };

static bool is_stated(double flag, int index) {
  bool on_diagonal = index == H11 || index == H22;
  return index == FLAG || flag == -1 || flag == (on_diagonal ? 1 : 0);
}

const char *vector_transform(const blas_array *arrays) {
  blas_number h[PARAMETER_COUNT] = {get(&arrays[2], FLAG), 1, -1, 1, 1};
  if (h[FLAG] == -2) return NULL;
  for (int i = H11; i <= H22; i++)
    if (is_stated(creal(h[FLAG]), i)) h[i] = get(&arrays[2], i);
  return mix(arrays, (const blas_number[2][2]){{h[H11], h[H12]}, {h[H21], h[H22]}});
}

const char *vector_plan_rotation(const blas_array *arrays) {
  blas_number a = get(&arrays[0], 0);
  blas_number b = get(&arrays[1], 0);
  blas_number s = 0;
  double c = 0;
  if (blas_is_complex(arrays[0].type))
    openblas.zrotg(&a, &b, &c, &s);
  else
    openblas.drotg((double *)&a, (double *)&b, &c, (double *)&s);
  const blas_number results[] = {a, b, c, s};
  for (size_t i = 0; i < COUNT_OF(results); i++) set(&arrays[i], 0, results[i]);
  return NULL;
}

const char *vector_plan_transform(const blas_array *arrays) {
  double values[4];
  double h[PARAMETER_COUNT] = {0};
  for (size_t i = 0; i < COUNT_OF(values); i++) values[i] = creal(get(&arrays[i], 0));
  openblas.drotmg(&values[0], &values[1], &values[2], &values[3], h);
  for (size_t i = 0; i < 3; i++) set(&arrays[i], 0, values[i]);
  for (int i = FLAG; i <= H22; i++)
    if (is_stated(h[FLAG], i)) set(&arrays[4], i, h[i]);
  return NULL;
}
