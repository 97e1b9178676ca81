// Code that is loaded in the driver, and its kernels. A module handle refers to one of these, and
// after a reload to another; graphs and buffers of globals keep the old one alive.
#ifndef RUNTIME_DRIVER_CODE_H
#define RUNTIME_DRIVER_CODE_H

#include "runtime/driver/call.h"
#include "runtime/driver/signature.h"

typedef struct rt_code rt_code;

// A kernel that has been looked up. It lives in its code's arena.
typedef struct rt_kernel {
  ptxvm_function_info info;
  const ptxvm_param *params;
  rt_code *code;
  atomic_uint dynamic_shared_limit; // The driver's limit is at least this.
} rt_kernel;

typedef struct name_pair {
  const char *name, *symbol;
} name_pair;

// Once loaded, only its module's lock allows changes.
struct rt_code {
  resource base;
  ptxvm_module_info info;
  bool owns_raw;
  arena pool;
  signature_list signatures;
  rt_kernel **kernels; // One for each signature, NULL until it is looked up.
  name_pair *lowered;  // The C++ names that the compiler was asked for.
  size_t lowered_count;
  const char *source; // Or NULL.
  char *image;        // The PTX, or a cubin that has variables: for their initial values.
  size_t image_size;
  rt_code *next_retired;
};

typedef struct code_input {
  const void *data; // PTX, a cubin or a fatbin.
  size_t size;
  const char *ptx;  // What a cubin was made from, NUL-terminated; or NULL.
  const char *name; // For messages.
  const char *log;  // The compiler's, or NULL.
  const ptxvm_compile_options *options;
} code_input;

rt_code *code_create(rt_context *context);

// Validates the input, lists its kernels and hands it to the driver.
ptxvm_status code_load(rt_code *code, const code_input *input);

// Lists the kernels of a module, or the one kernel, that other code loaded.
ptxvm_status code_adopt_module(rt_code *code, CUmodule raw);
ptxvm_status code_adopt_kernel(rt_code *code, CUfunction raw, rt_kernel **kernel);

// Ends either kind of construction.
ptxvm_status code_index(rt_code *code);

// The symbol that the compiler gave for `name`, or else `name`.
const char *code_lower(const rt_code *code, const char *name);

// Finds a kernel by symbol or C++ name.
ptxvm_status code_find_kernel(rt_code *code, const char *name, rt_kernel **kernel);

// Makes sure that the kernel may be launched with this much dynamic shared memory. Thread-safe.
ptxvm_status kernel_allow_shared(rt_kernel *kernel, size_t bytes);

#endif
