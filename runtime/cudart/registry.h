// The fatbins, kernels and variables that a program registers as it starts. Each is handed to the
// driver when it is first used. Everything here is thread-safe.
#ifndef RUNTIME_CUDART_REGISTRY_H
#define RUNTIME_CUDART_REGISTRY_H

#include <fatbinary_section.h>

#include "base/hash.h"
#include "runtime/cudart/cudart.h"

typedef enum cudart_symbol_kind {
  SYMBOL_KERNEL,
  SYMBOL_VARIABLE,
  SYMBOL_MANAGED
} cudart_symbol_kind;

// It is never freed, since nvcc's stubs keep a pointer to it, and may run after their fatbin's exit
// handler has.
typedef struct cudart_symbol {
  cudart_symbol_kind kind;
  const void *host; // What the program knows it by. A managed variable has none until it is loaded.
  const char *name;
  struct cudart_binary *binary;
  _Atomic(CUkernel) kernel;   // NULL until it is loaded.
  void **managed_pointer;     // Through which host code reaches a managed variable.
  struct cudart_symbol *next; // In its fatbin.
  atomic_bool was_missed;
  UT_hash_handle hh;
} cudart_symbol;

// NULL if nothing is registered at that address.
cudart_symbol *cudart_symbol_find(const void *host);

// These need the driver to have started.
cudaError_t cudart_symbol_load(cudart_symbol *symbol, CUkernel *kernel);

// `func` is a kernel's host function, or a cudaKernel_t.
cudaError_t cudart_kernel_of(const void *func, CUkernel *kernel);

// These need a current context, and answer for it.
cudaError_t cudart_function_of(const void *func, CUfunction *function);
cudaError_t cudart_variable_of(const void *host, CUdeviceptr *address, size_t *size);

// The host function that was registered for `function`, or NULL.
const void *cudart_host_function_of(CUfunction function);

// library.c: gives the driver the code that a program registered.
cudaError_t cudart_library_load(const __fatBinC_Wrapper_t *wrapper, CUlibrary *library);

#endif
