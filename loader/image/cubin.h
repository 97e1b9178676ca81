// Reads cubins: ELF files of machine code for one GPU architecture. Thread-safe.
#ifndef LOADER_IMAGE_CUBIN_H
#define LOADER_IMAGE_CUBIN_H

#include "loader/image/arch.h"
#include "loader/image/fault.h"
#include <stddef.h>

// A stack that recursion or a call into another object leaves open.
#define CUBIN_STACK_UNKNOWN UINT32_MAX

// A cubin knows where its parameters lie, but not their types.
typedef struct cubin_param {
  uint32_t offset;
  uint32_t size;
} cubin_param;

typedef struct cubin_function {
  const char *name; // the symbol as stored
  bool is_kernel;
  uint32_t symbol_index;
  const cubin_param *params; // kernels only
  uint32_t param_count;
  uint32_t registers;
  uint32_t max_registers; // the limit that it was compiled under, or 0
  uint32_t barriers;
  uint32_t stack_bytes;           // for each thread, callees included, or CUBIN_STACK_UNKNOWN
  uint64_t shared_bytes;          // static, with reserved_shared_bytes: cuobjdump's figure
  uint64_t reserved_shared_bytes; // the part that the system keeps (1 KiB from sm_90 on)
  uint64_t local_bytes;
  uint64_t spill_bytes;          // ptxas's "spill stores", as far as it marked them
  uint64_t constant_bytes;       // bank 0: the parameters and the driver's own values
  uint64_t other_constant_bytes; // the function's other banks: literals that the compiler pooled
  const uint8_t *code;           // NULL if the file does not hold it
  uint64_t code_bytes;
  uint32_t max_threads[3];      // __launch_bounds__; zeros if there is none
  uint32_t required_threads[3]; // .reqntid
  uint32_t cluster[3];          // __cluster_dims__
} cubin_function;

typedef enum cubin_space { CUBIN_GLOBAL, CUBIN_CONSTANT } cubin_space;

typedef struct cubin_variable {
  const char *name;
  cubin_space space;
  uint64_t size;
  const uint8_t *initializer; // `size` bytes, or NULL for zeros
  bool holds_addresses;       // the loader patches its initializer
} cubin_variable;

typedef struct cubin {
  image_arch arch;
  unsigned toolkit;         // 129 for CUDA 12.9; 0 if not recorded
  bool relocatable;         // must be linked before it can be loaded
  const char *tool;         // "ptxas"; this and the next two are NULL if not recorded
  const char *tool_version; // "Cuda compilation tools, release 13.0, V13.0.88"
  const char *tool_options;
  uint64_t global_bytes;     // __device__ variables
  uint64_t constant_bytes;   // __constant__ variables
  cubin_function *functions; // kernels, and device functions that have code of their own
  size_t function_count;
  cubin_variable *variables;
  size_t variable_count;
  cubin_param *param_storage;
} cubin;

// Checks the cubin as image_validate() does, and reads it. The strings point into `bytes`, which
// must outlive `out`. After a fault `out` is empty. Call cubin_free() either way.
bool cubin_read(const void *bytes, size_t size, cubin *out, image_fault *fault);
void cubin_free(cubin *module);

#endif
