// The stand-in for cuBLAS on the built-in machine. A call checks its arguments and queues a job,
// which works on the device's memory in stream order. The types are cuBLAS's own, by their values,
// so that building needs none of its headers.
#ifndef RUNTIME_CUBLAS_CUBLAS_H
#define RUNTIME_CUBLAS_CUBLAS_H

#include <cuda.h>
#include <library_types.h>
#include <ptxvm/core.h>
#include <stdbool.h>

#include "base/macros.h"

typedef enum blas_status {
  BLAS_SUCCESS = 0,
  BLAS_NOT_INITIALIZED = 1,
  BLAS_ALLOC_FAILED = 3,
  BLAS_INVALID_VALUE = 7,
  BLAS_ARCH_MISMATCH = 8,
  BLAS_MAPPING_ERROR = 11,
  BLAS_EXECUTION_FAILED = 13,
  BLAS_INTERNAL_ERROR = 14,
  BLAS_NOT_SUPPORTED = 15,
  BLAS_LICENSE_ERROR = 16,
} blas_status;

typedef enum blas_operation { BLAS_OP_N, BLAS_OP_T, BLAS_OP_C } blas_operation;

typedef struct blas_handle {
  CUcontext context;
  CUstream stream;
  // The first says whether scalars are the device's. The rest change no result here.
  int pointer_mode, atomics_mode, math_mode, sm_count_target, emulation_strategy;
  int xt_block, xt_pins;
} blas_handle;

typedef struct blas_call {
  const char *name; // Static.
  blas_handle *handle;
  bool waits; // Even where the host has no output.
} blas_call;

#define BLAS_TRY(call)                                                                             \
  do {                                                                                             \
    blas_status tried = (call);                                                                    \
    if (tried != BLAS_SUCCESS) return tried;                                                       \
  } while (0)

// Starts the definition of an exported function.
#define BLAS_EXPORT(result, name, parameters)                                                      \
  __attribute__((visibility("default"))) result name parameters;                                   \
  result name parameters

// Defines one that takes a handle, which `expression` knows as `call`.
#define BLAS_DEFINE(name, parameters, expression)                                                  \
  BLAS_EXPORT(blas_status, name, (blas_handle * handle, BLAS_UNWRAP parameters)) {                 \
    const blas_call call = {#name, handle, false};                                                 \
    return handle ? (expression) : BLAS_NOT_INITIALIZED;                                           \
  }
#define BLAS_UNWRAP(...) __VA_ARGS__

// A status has no room for a reason, so this gives it on standard error.
blas_status blas_refuse(const char *call, blas_status status, const char *format, ...)
    PRINTF_LIKE(3, 4);

blas_status blas_create(const char *call, blas_handle **handle);

// The release that this library stands in for, as cublasGetVersion gives it.
extern const int blas_version;

const char *blas_status_name(blas_status status);
const char *blas_status_text(blas_status status);
blas_status blas_get_property(libraryPropertyType type, int *value);

#endif
