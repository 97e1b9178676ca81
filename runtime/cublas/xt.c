// cuBLASXt's handles and gemm. Its matrices may be the host's, and its calls wait. One job does a
// whole product, so the settings that share it out among devices change nothing.
#include "base/mem.h"
#include "runtime/cublas/machine.h"
#include "runtime/cublas/products.h"

enum { DEFAULT_BLOCK = 1024 };

BLAS_EXPORT(blas_status, cublasXtCreate, (blas_handle * *handle)) {
  BLAS_TRY(blas_create(__func__, handle));
  (*handle)->xt_block = DEFAULT_BLOCK;
  return BLAS_SUCCESS;
}

BLAS_EXPORT(blas_status, cublasXtDestroy, (blas_handle * handle)) {
  mem_free(handle);
  return handle ? BLAS_SUCCESS : BLAS_NOT_INITIALIZED;
}

static blas_status check_devices(const char *call, int count, const int *devices) {
  if (count <= 0 || !devices) return blas_refuse(call, BLAS_INVALID_VALUE, "no device is named");
  for (int i = 0; i < count; i++) BLAS_TRY(machine_check_device(call, devices[i]));
  return BLAS_SUCCESS;
}

static blas_status set(int *setting, int value, bool is_valid) {
  if (is_valid) *setting = value;
  return is_valid ? BLAS_SUCCESS : BLAS_INVALID_VALUE;
}

// clang-format off
BLAS_DEFINE(cublasXtDeviceSelect, (int count, int *devices), check_devices(call.name, count, devices))
BLAS_DEFINE(cublasXtSetBlockDim, (int block), set(&call.handle->xt_block, block, block > 0))
BLAS_DEFINE(cublasXtGetBlockDim, (int *block), set(block, call.handle->xt_block, block))
BLAS_DEFINE(cublasXtSetPinningMemMode, (int mode), set(&call.handle->xt_pins, mode, mode == 0 || mode == 1))
BLAS_DEFINE(cublasXtGetPinningMemMode, (int *mode), set(mode, call.handle->xt_pins, mode))

#define ANYWHERE(x, T) {x, (T), (int64_t)ld##x, machine_has(x) ? BLAS_ON_DEVICE : BLAS_ON_HOST, 0}
#define GEMM(L, T) \
  BLAS_DEFINE(cublasXt##L##gemm, \
              (int op_a, int op_b, size_t m, size_t n, size_t k, void *alpha, void *a, size_t lda, \
               void *b, size_t ldb, void *beta, void *c, size_t ldc), \
              blas_gemm((blas_request){{call.name, handle, .waits = true}, op_a, op_b, (int64_t)m, (int64_t)n, \
                        (int64_t)k, alpha, beta, T, ANYWHERE(a, T), ANYWHERE(b, T), ANYWHERE(c, T), 1}))

GEMM(S, CUDA_R_32F)
GEMM(D, CUDA_R_64F)
GEMM(C, CUDA_C_32F)
GEMM(Z, CUDA_C_64F)
