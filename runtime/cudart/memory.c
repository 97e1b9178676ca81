// Allocations, and what is known about a pointer. Unlike the driver, the runtime takes a size of 0,
// and gives NULL for it.
#include "runtime/cudart/registry.h"

enum { PITCH_ELEMENT_BYTES = 4 };

cudaError_t impl_cudaMalloc(void **pointer, size_t size) {
  if (!pointer) return cudaErrorInvalidValue;
  *pointer = NULL;
  return size ? DRIVER(cuMemAlloc, (CUdeviceptr *)pointer, size) : cudaSuccess;
}

cudaError_t impl_cudaMallocManaged(void **pointer, size_t size, unsigned flags) {
  if (!pointer) return cudaErrorInvalidValue;
  *pointer = NULL;
  return size ? DRIVER(cuMemAllocManaged, (CUdeviceptr *)pointer, size, flags) : cudaSuccess;
}

cudaError_t impl_cudaHostAlloc(void **host, size_t size, unsigned flags) {
  if (!host) return cudaErrorInvalidValue;
  *host = NULL;
  return size ? DRIVER(cuMemHostAlloc, host, size, flags) : cudaSuccess;
}

cudaError_t impl_cudaMallocHost(void **pointer, size_t size) {
  return impl_cudaHostAlloc(pointer, size, cudaHostAllocDefault);
}

cudaError_t impl_cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  if (!pointer || !pitch) return cudaErrorInvalidValue;
  *pointer = NULL;
  *pitch = 0;
  if (!width || !height) return cudaSuccess;
  return DRIVER(cuMemAllocPitch, (CUdeviceptr *)pointer, pitch, width, height, PITCH_ELEMENT_BYTES);
}

cudaError_t impl_cudaMalloc3D(struct cudaPitchedPtr *memory, struct cudaExtent extent) {
  size_t rows = 0;
  if (!memory) return cudaErrorInvalidValue;
  if (__builtin_mul_overflow(extent.height, extent.depth, &rows)) return cudaErrorMemoryAllocation;
  *memory = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
  return impl_cudaMallocPitch(&memory->ptr, &memory->pitch, extent.width, rows);
}

// NULL goes to the driver too, which frees nothing but reports a fault that has stuck.
cudaError_t impl_cudaFree(void *pointer) { return DRIVER(cuMemFree, address_of(pointer)); }

cudaError_t impl_cudaFreeHost(void *pointer) {
  return pointer ? DRIVER(cuMemFreeHost, pointer) : cudaSuccess;
}

cudaError_t impl_cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                          const void *pointer) {
  if (!attributes) return cudaErrorInvalidValue;
  *attributes = (struct cudaPointerAttributes){0};
  unsigned is_managed = 0;
  CUpointer_attribute keys[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                CU_POINTER_ATTRIBUTE_HOST_POINTER, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  void *values[] = {&attributes->type, &attributes->device, (void *)&attributes->devicePointer,
                    (void *)&attributes->hostPointer, &is_managed};
  CHECK(DRIVER(cuPointerGetAttributes, COUNT_OF(keys), keys, values, address_of(pointer)));
  if (is_managed) attributes->type = cudaMemoryTypeManaged;
  return cudaSuccess;
}

cudaError_t impl_cudaGetSymbolAddress(void **pointer, const void *symbol) {
  size_t size = 0;
  if (!pointer) return cudaErrorInvalidValue;
  return cudart_variable_of(symbol, (CUdeviceptr *)pointer, &size);
}

cudaError_t impl_cudaGetSymbolSize(size_t *size, const void *symbol) {
  CUdeviceptr address = 0;
  return size ? cudart_variable_of(symbol, &address, size) : cudaErrorInvalidValue;
}

// The driver's flags are wider.
cudaError_t impl_cudaMemPoolExportToShareableHandle(void *shared, cudaMemPool_t pool,
                                                    enum cudaMemAllocationHandleType type,
                                                    unsigned flags) {
  return DRIVER(cuMemPoolExportToShareableHandle, shared, pool, (CUmemAllocationHandleType)type,
                flags);
}

cudaError_t impl_cudaMemPoolImportFromShareableHandle(cudaMemPool_t *pool, void *shared,
                                                      enum cudaMemAllocationHandleType type,
                                                      unsigned flags) {
  return DRIVER(cuMemPoolImportFromShareableHandle, pool, shared, (CUmemAllocationHandleType)type,
                flags);
}
