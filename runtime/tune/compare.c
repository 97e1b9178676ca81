// Compares two arrays of numbers, within a tolerance.
#include <math.h>
#include <ptxvm/tune.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/options.h"

// Runs of equal bytes are skipped this many elements at a time.
enum { RUN_ELEMENTS = 1024 };

// An array seen as real numbers: a complex element is two of them.
typedef struct reals {
  const char *bytes;
  ptxvm_dtype dtype;
  size_t size;
} reals;

static bool is_complex(ptxvm_dtype dtype) { return dtype_kind_of(dtype) == DTYPE_KIND_COMPLEX; }

static reals reals_of(const void *bytes, ptxvm_dtype dtype) {
  dtype = dtype_real_part(dtype);
  return (reals){bytes, dtype, ptxvm_dtype_size(dtype)};
}

// A long double holds every 64-bit integer exactly, which a double does not.
static long double value_at(reals array, uint64_t index) {
  const char *element = array.bytes + index * array.size;
  if (array.dtype != PTXVM_DTYPE_I64 && array.dtype != PTXVM_DTYPE_U64)
    return (long double)dtype_load(array.dtype, element);
  uint64_t bits;
  memcpy(&bits, element, sizeof bits);
  return array.dtype == PTXVM_DTYPE_I64 ? (long double)(int64_t)bits : (long double)bits;
}

static bool agree(long double got, long double expected, ptxvm_tolerance tolerance,
                  ptxvm_difference *difference) {
  if (got == expected || (isnan(got) && isnan(expected))) return true;
  bool finite = isfinite(got) && isfinite(expected);
  double error = finite ? (double)fabsl(got - expected) : HUGE_VAL;
  double scale = finite ? (double)fabsl(expected) : 0;
  if (finite && error <= tolerance.absolute + tolerance.relative * scale) return true;
  difference->largest_absolute = fmax(difference->largest_absolute, error);
  difference->largest_relative =
      fmax(difference->largest_relative, scale > 0 ? error / scale : HUGE_VAL);
  return false;
}

typedef struct comparison {
  reals got, expected;
  uint64_t parts; // Real numbers in an element.
  ptxvm_tolerance tolerance;
  ptxvm_difference found;
} comparison;

static void compare_run(comparison *c, uint64_t first, uint64_t end) {
  size_t element_size = c->parts * c->got.size;
  if (c->got.dtype == c->expected.dtype &&
      memcmp(c->got.bytes + first * element_size, c->expected.bytes + first * element_size,
             (end - first) * element_size) == 0)
    return;
  for (uint64_t element = first; element < end; element++) {
    bool same = true;
    for (uint64_t i = element * c->parts; i < (element + 1) * c->parts; i++)
      same &= agree(value_at(c->got, i), value_at(c->expected, i), c->tolerance, &c->found);
    if (!same && c->found.count++ == 0) c->found.first = element;
  }
}

ptxvm_status ptxvm_elements_compare(const void *got, ptxvm_dtype got_dtype, const void *expected,
                                    ptxvm_dtype expected_dtype, uint64_t count,
                                    ptxvm_tolerance tolerance, ptxvm_difference *difference) {
  if (count > 0 && (!got || !expected))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "an array to compare is NULL");
  if (!ptxvm_dtype_size(got_dtype) || !ptxvm_dtype_size(expected_dtype) ||
      is_complex(got_dtype) != is_complex(expected_dtype))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "%s cannot be compared with %s",
                     ptxvm_dtype_name(got_dtype), ptxvm_dtype_name(expected_dtype));
  if (!(tolerance.relative >= 0 && tolerance.absolute >= 0))
    return error_set(PTXVM_ERROR_INVALID_ARGUMENT, "a tolerance cannot be negative or NaN");
  comparison c = {.got = reals_of(got, got_dtype),
                  .expected = reals_of(expected, expected_dtype),
                  .parts = is_complex(got_dtype) ? 2 : 1,
                  .tolerance = tolerance};
  for (uint64_t first = 0; first < count; first += RUN_ELEMENTS)
    compare_run(&c, first, min_u64(count, first + RUN_ELEMENTS));
  return OPTIONS_WRITE(difference, &c.found, ptxvm_difference, largest_relative);
}
