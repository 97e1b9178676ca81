// The stand-in for cuBLASLt: only its handles, which frameworks make beside cuBLAS's.
#include "base/mem.h"
#include "runtime/cublas/lacking.h"

BLAS_EXPORT(blas_status, cublasLtCreate, (blas_handle * *handle)) {
  if (!handle) return BLAS_INVALID_VALUE;
  *handle = mem_calloc(1, sizeof **handle);
  return *handle ? BLAS_SUCCESS : BLAS_ALLOC_FAILED;
}

BLAS_EXPORT(blas_status, cublasLtDestroy, (blas_handle * handle)) {
  mem_free(handle);
  return handle ? BLAS_SUCCESS : BLAS_NOT_INITIALIZED;
}

// clang-format off
BLAS_EXPORT(size_t, cublasLtGetVersion, (void)) { return (size_t)blas_version; }
BLAS_EXPORT(size_t, cublasLtGetCudartVersion, (void)) { return (size_t)blas_version / 10; }
BLAS_EXPORT(const char *, cublasLtGetStatusName, (blas_status status)) { return blas_status_name(status); }
BLAS_EXPORT(const char *, cublasLtGetStatusString, (blas_status status)) { return blas_status_text(status); }
BLAS_EXPORT(blas_status, cublasLtGetProperty, (libraryPropertyType type, int *value)) {
  return blas_get_property(type, value);
}

#define DESCRIPTOR(name) \
  LACKING(Lt##name##Create) LACKING(Lt##name##Destroy) LACKING(Lt##name##Init_internal) \
  LACKING(Lt##name##GetAttribute) LACKING(Lt##name##SetAttribute)

DESCRIPTOR(EmulationDesc) DESCRIPTOR(MatmulDesc) DESCRIPTOR(MatmulPreference)
DESCRIPTOR(MatrixLayout) DESCRIPTOR(MatrixTransformDesc)
LACKING(LtMatmul) LACKING(LtMatrixTransform) LACKING(LtMatmulAlgoCapGetAttribute)
LACKING(LtMatmulAlgoCheck) LACKING(LtMatmulAlgoConfigGetAttribute)
LACKING(LtMatmulAlgoConfigSetAttribute) LACKING(LtMatmulAlgoGetHeuristic)
LACKING(LtMatmulAlgoGetIds) LACKING(LtMatmulAlgoInit) LACKING(LtHeuristicsCacheGetCapacity)
LACKING(LtHeuristicsCacheSetCapacity) LACKING(LtDisableCpuInstructionsSetMask)
LACKING(LtLoggerForceDisable) LACKING(LtLoggerOpenFile) LACKING(LtLoggerSetCallback)
LACKING(LtLoggerSetFile) LACKING(LtLoggerSetLevel) LACKING(LtLoggerSetMask)
