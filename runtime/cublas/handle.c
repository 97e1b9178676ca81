// Handles and their settings, and copies between the host and the device.
#include "base/mem.h"
#include "runtime/cublas/machine.h"

blas_status blas_create(const char *call, blas_handle **handle) {
  CUcontext context = NULL;
  if (!handle) return BLAS_INVALID_VALUE;
  BLAS_TRY(machine_find_context(call, &context));
  *handle = mem_dup(&(blas_handle){.context = context}, sizeof **handle);
  return *handle ? BLAS_SUCCESS : BLAS_ALLOC_FAILED;
}

BLAS_EXPORT(blas_status, cublasCreate_v2, (blas_handle * *handle)) {
  return blas_create("cublasCreate", handle);
}

BLAS_EXPORT(blas_status, cublasDestroy_v2, (blas_handle * handle)) {
  mem_free(handle);
  return handle ? BLAS_SUCCESS : BLAS_NOT_INITIALIZED;
}

#define GETTER(name, type, source)                                                                 \
  BLAS_EXPORT(blas_status, cublasGet##name, (blas_handle * handle, __typeof__(type) *value)) {     \
    if (!handle) return BLAS_NOT_INITIALIZED;                                                      \
    if (value) *value = (source);                                                                  \
    return value ? BLAS_SUCCESS : BLAS_INVALID_VALUE;                                              \
  }

#define SETTING(name, type, field, is_valid)                                                       \
  GETTER(name, type, handle->field)                                                                \
  BLAS_EXPORT(blas_status, cublasSet##name, (blas_handle * handle, type value)) {                  \
    if (!handle) return BLAS_NOT_INITIALIZED;                                                      \
    if (is_valid) handle->field = value;                                                           \
    return (is_valid) ? BLAS_SUCCESS : BLAS_INVALID_VALUE;                                         \
  }

SETTING(Stream_v2, CUstream, stream, true)
SETTING(PointerMode_v2, int, pointer_mode, value == 0 || value == 1)
SETTING(AtomicsMode, int, atomics_mode, value == 0 || value == 1)
SETTING(MathMode, int, math_mode, value >= 0 && value < 32)
SETTING(SmCountTarget, int, sm_count_target, value >= 0)
SETTING(EmulationStrategy, int, emulation_strategy, value >= 0 && value <= 2)

// No workspace is needed, so only its alignment is checked.
BLAS_EXPORT(blas_status, cublasSetWorkspace_v2, (blas_handle * handle, void *start, size_t size)) {
  (void)size;
  if (!handle) return BLAS_NOT_INITIALIZED;
  return (uintptr_t)start % 256 ? BLAS_INVALID_VALUE : BLAS_SUCCESS;
}

BLAS_EXPORT(blas_status, cublasGetVersion_v2, (blas_handle * handle, int *version)) {
  (void)handle;
  if (version) *version = blas_version;
  return version ? BLAS_SUCCESS : BLAS_INVALID_VALUE;
}

// clang-format off
BLAS_EXPORT(size_t, cublasGetCudartVersion, (void)) { return (size_t)blas_version / 10; }
BLAS_EXPORT(const char *, cublasGetStatusName, (blas_status status)) { return blas_status_name(status); }
BLAS_EXPORT(const char *, cublasGetStatusString, (blas_status status)) { return blas_status_text(status); }
BLAS_EXPORT(blas_status, cublasGetProperty, (libraryPropertyType type, int *value)) {
  return blas_get_property(type, value);
}
// clang-format on

static blas_status copy_matrix(const char *call, int64_t rows, int64_t columns, int64_t size,
                               const void *from, int64_t from_step, void *to, int64_t to_step,
                               CUstream stream, bool wait) {
  if (rows < 0 || columns < 0 || size <= 0 || from_step <= 0 || to_step <= 0)
    return blas_refuse(call, BLAS_INVALID_VALUE,
                       "an extent is negative, or a step is not positive");
  if (rows == 0 || columns == 0) return BLAS_SUCCESS;
  CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .srcDevice = (uintptr_t)from,
                        .srcPitch = (size_t)from_step * (size_t)size,
                        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                        .dstDevice = (uintptr_t)to,
                        .dstPitch = (size_t)to_step * (size_t)size,
                        .WidthInBytes = (size_t)rows * (size_t)size,
                        .Height = (size_t)columns};
  if (columns == 1 || (from_step == rows && to_step == rows)) {
    copy.srcPitch = copy.dstPitch = copy.WidthInBytes *= copy.Height;
    copy.Height = 1;
  }
  return machine_copy(call, &copy, stream, wait);
}

// A vector is a matrix of one row.
#define COPIES(verb, suffix, INT, stream, wait, ...)                                               \
  BLAS_EXPORT(blas_status, cublas##verb##Vector##suffix,                                           \
              (INT n, INT size, const void *x, INT incx, void *y, INT incy __VA_ARGS__)) {         \
    return copy_matrix(__func__, 1, n, size, x, incx, y, incy, stream, wait);                      \
  }                                                                                                \
  BLAS_EXPORT(blas_status, cublas##verb##Matrix##suffix,                                           \
              (INT m, INT n, INT size, const void *a, INT lda, void *b, INT ldb __VA_ARGS__)) {    \
    return copy_matrix(__func__, m, n, size, a, lda, b, ldb, stream, wait);                        \
  }

#define ALL_COPIES(verb)                                                                           \
  COPIES(verb, , int, NULL, true, )                                                                \
  COPIES(verb, _64, int64_t, NULL, true, )                                                         \
  COPIES(verb, Async, int, stream, false, , CUstream stream)                                       \
  COPIES(verb, Async_64, int64_t, stream, false, , CUstream stream)

ALL_COPIES(Set)
ALL_COPIES(Get)
