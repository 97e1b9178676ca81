// Arrays of random layouts, each with a copy on the host, for the tests of maps and reductions.
//
// For a longer search, set PTXVM_TEST_SCALE to a multiple of the cases.
#ifndef TESTS_RUNTIME_KERNELS_VIEWS_H
#define TESTS_RUNTIME_KERNELS_VIEWS_H

#include <ptxvm/kernels.h>

typedef struct host_array {
  ptxvm_array array;
  unsigned char *bytes; // All of its buffer.
  size_t size;
} host_array;

uint64_t scaled(uint64_t cases);
bool one_in(uint64_t *seed, uint64_t chances);
uint64_t count_of(const ptxvm_array *array);

// Of `least` elements or more, and at most 100,000.
ptxvm_array random_shape(uint64_t *seed, uint64_t least);

// Dense, or else rotated, padded, stepped, reversed or misaligned. An input may be broadcast, and
// holds whole numbers from 0 to 40.
host_array random_view(ptxvm_context context, const ptxvm_array *shape, ptxvm_dtype dtype,
                       bool is_input, uint64_t *seed);

// On the host, the element that broadcasts to element number `index` of `whole`.
double view_load(const host_array *view, const ptxvm_array *whole, uint64_t index);
void view_store(host_array *view, const ptxvm_array *whole, uint64_t index, double value);

// Requires that the device's buffer equal the host's, gaps included.
void view_check(const host_array *view, uint64_t case_number);

void view_free(const host_array *view);

#endif
