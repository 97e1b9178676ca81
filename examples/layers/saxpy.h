// The job that the three programs here share: y = 2*x + y.
#ifndef EXAMPLES_LAYERS_SAXPY_H
#define EXAMPLES_LAYERS_SAXPY_H

#include <stdio.h>

enum { COUNT = 1000, THREADS = 256, BLOCKS = (COUNT + THREADS - 1) / THREADS };

static const char saxpy_source[] =
    "__global__ void saxpy(float a, const float *x, float *y, int count) {\n"
    "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  if (i < count) y[i] = a * x[i] + y[i];\n"
    "}\n";

static inline void saxpy_fill(float *x, float *y) {
  for (int i = 0; i < COUNT; i++) {
    x[i] = (float)i;
    y[i] = 1;
  }
}

// Gives the exit code.
static inline int saxpy_report(const float *y) {
  int wrong = 0;
  for (int i = 0; i < COUNT; i++) wrong += y[i] != (float)(2 * i + 1);
  printf("y[%d] = %g; %d of %d are wrong\n", COUNT - 1, (double)y[COUNT - 1], wrong, COUNT);
  return wrong != 0;
}

#endif
