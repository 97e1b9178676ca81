// Finds the stand-in libcuda.so.1, which `exec` puts in the driver's place.
#include "runtime/cublas/machine.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

#define DRIVER_CALLS(CALL)                                                                         \
  CALL(cuInit)                                                                                     \
  CALL(cuCtxGetCurrent)                                                                            \
  CALL(cuCtxSetCurrent)                                                                            \
  CALL(cuDevicePrimaryCtxRetain)                                                                   \
  CALL(cuDeviceGet)                                                                                \
  CALL(cuPointerGetAttributes)                                                                     \
  CALL(cuGetErrorName)                                                                             \
  CALL(cuMemcpy2DAsync_v2)                                                                         \
  CALL(cuStreamSynchronize)

#define DECLARE_POINTER(name) __typeof__(name) *(name);
#define FIND_POINTER(name) find(library, #name, (void *)&driver.name);

static struct { DRIVER_CALLS(DECLARE_POINTER) } driver;
static const vm_extras *extras;

static void find(void *library, const char *name, void *pointer) {
  void *address = dlsym(library, name);
  memcpy(pointer, (void *)&address, sizeof address);
}

static void load_machine(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  vm_extras_function *get_extras = NULL;
  if (library) find(library, VM_EXTRAS_SYMBOL, (void *)&get_extras);
  if (!get_extras) return;
  DRIVER_CALLS(FIND_POINTER)
  extras = get_extras();
  extras->tell_as(NULL); // The machine then knows that it was no program that asked for them.
}

static blas_status check(const char *call, CUresult result, blas_status otherwise) {
  if (result == CUDA_SUCCESS) return BLAS_SUCCESS;
  const char *reason = extras->last_message();
  if (!*reason) driver.cuGetErrorName(result, &reason);
  return blas_refuse(call, result == CUDA_ERROR_OUT_OF_MEMORY ? BLAS_ALLOC_FAILED : otherwise, "%s",
                     reason);
}

blas_status machine_find_context(const char *call, CUcontext *context) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, load_machine);
  if (!extras)
    return blas_refuse(call, BLAS_NOT_INITIALIZED,
                       "this is ptxvm's stand-in for cuBLAS, which needs 'ptxvm exec --device vm'");
  BLAS_TRY(check(call, driver.cuInit(0), BLAS_NOT_INITIALIZED));
  BLAS_TRY(check(call, driver.cuCtxGetCurrent(context), BLAS_NOT_INITIALIZED));
  if (*context) return BLAS_SUCCESS;
  BLAS_TRY(check(call, driver.cuDevicePrimaryCtxRetain(context, 0), BLAS_NOT_INITIALIZED));
  return check(call, driver.cuCtxSetCurrent(*context), BLAS_NOT_INITIALIZED);
}

blas_status machine_check_device(const char *call, int ordinal) {
  CUdevice device = 0;
  return check(call, driver.cuDeviceGet(&device, ordinal), BLAS_INVALID_VALUE);
}

bool machine_has(const void *address) {
  CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  driver.cuPointerGetAttributes(1, &asked, (void *[]){&type}, (uintptr_t)address);
  return type != 0;
}

static blas_status finish(const char *call, CUresult result, CUstream stream, bool wait,
                          blas_status otherwise) {
  return check(call, result == CUDA_SUCCESS && wait ? driver.cuStreamSynchronize(stream) : result,
               otherwise);
}

blas_status machine_queue(blas_call call, vm_job_function *run, const void *data, size_t size,
                          bool wait) {
  CUcontext before = NULL;
  CUstream stream = call.handle->stream;
  driver.cuCtxGetCurrent(&before);
  BLAS_TRY(check(call.name, driver.cuCtxSetCurrent(call.handle->context), BLAS_NOT_INITIALIZED));
  extras->tell_as(call.name);
  blas_status status = finish(call.name, extras->queue_job(stream, call.name, run, data, size),
                              stream, wait, BLAS_EXECUTION_FAILED);
  extras->tell_as(NULL);
  if (before) driver.cuCtxSetCurrent(before);
  return status;
}

blas_status machine_copy(const char *call, const CUDA_MEMCPY2D *copy, CUstream stream, bool wait) {
  CUcontext context = NULL;
  BLAS_TRY(machine_find_context(call, &context));
  return finish(call, driver.cuMemcpy2DAsync_v2(copy, stream), stream, wait, BLAS_MAPPING_ERROR);
}
