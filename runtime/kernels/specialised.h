// Each context's compiled kernels. A kernel is a few generated lines that choose parameters for a
// family's fixed CUDA source; those lines are also its key.
#ifndef RUNTIME_KERNELS_SPECIALISED_H
#define RUNTIME_KERNELS_SPECIALISED_H

#include <ptxvm/driver.h>

typedef struct kernel_family {
  const char *kernel;          // The name of the extern "C" kernel.
  const char *file_name;       // Of the generated source, in messages.
  const ptxvm_header *headers; // The fixed sources, which the generated one includes.
  size_t header_count;
} kernel_family;

// Finds or compiles the kernel. The context owns it. Thread-safe, and a compile on one thread does
// not hold up the others.
ptxvm_status specialised_kernel(ptxvm_context context, const kernel_family *family,
                                const char *source, ptxvm_function *function);

#endif
