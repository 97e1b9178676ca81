// Permutes for the tests: a description, random ones, and a run against a reference on the CPU.
#ifndef TESTS_RUNTIME_KERNELS_PERMUTE_CASES_H
#define TESTS_RUNTIME_KERNELS_PERMUTE_CASES_H

#include <ptxvm/kernels.h>

// Two arrays without buffers, and the sizes of the least buffers that hold them.
typedef struct permute_case {
  ptxvm_array in, out;
  int axes[PTXVM_MAX_AXES];
  size_t in_bytes, out_bytes;
} permute_case;

typedef enum case_layout {
  LAYOUT_DENSE,
  LAYOUT_PADDED, // an offset of whole elements, and leading dimensions
  LAYOUT_ANY,    // also any offset, and axes that skip, run backwards or repeat
} case_layout;

// Dense arrays; `shape` is the input's.
permute_case dense_case(ptxvm_dtype dtype, uint32_t rank, const uint64_t *shape, const int *axes);

// A case whose elements take at least `bytes`, and not much more.
permute_case random_case(uint64_t *seed, uint64_t bytes, case_layout layout);

// Runs the case `calls` times, and after each compares the output's whole buffer, gaps and guard
// bytes included, with the reference. The input's buffer ends with its last element, so that the
// built-in machine faults on a read past it.
void check_case(ptxvm_context context, const permute_case *test, int calls);

#endif
