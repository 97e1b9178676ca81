// Defines functions that only say that they are lacking. A program that refers to one still loads.
#ifndef RUNTIME_CUBLAS_LACKING_H
#define RUNTIME_CUBLAS_LACKING_H

#include <stdatomic.h>

#include "runtime/cublas/cublas.h"

static inline blas_status blas_lacking(const char *call, atomic_bool *was_told) {
  if (atomic_exchange(was_told, true)) return BLAS_NOT_SUPPORTED;
  return blas_refuse(call, BLAS_NOT_SUPPORTED, "the stand-in for cuBLAS lacks this call");
}

#define LACKING(name)                                                                              \
  BLAS_EXPORT(blas_status, cublas##name, (void)) {                                                 \
    static atomic_bool was_told;                                                                   \
    return blas_lacking("cublas" #name, &was_told);                                                \
  }

#endif
