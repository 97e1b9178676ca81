// The files that nvcc makes from sample.cu.
#ifndef TESTS_LOADER_INSPECT_SAMPLES_H
#define TESTS_LOADER_INSPECT_SAMPLES_H

#include "tests/support/support.h"

#define SCALE_SYMBOL "_Z5scaleIfLi4EEvPT_S0_c"

enum { SAMPLE_KERNELS = 4 };

typedef struct sample {
  uint8_t *bytes;
  size_t size;
} sample;

// The caller frees the bytes with free().
sample sample_load(const char *name);

// The first `size` bytes in a block of their own, so that a sanitizer sees any read past them.
sample sample_cut(sample whole, size_t size);

#endif
