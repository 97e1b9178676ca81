// Copies of one run of bytes.
#include "runtime/cudart/copy.h"

#include "runtime/cudart/registry.h"

static cudaError_t copy_now(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
  switch (kind) {
  case cudaMemcpyHostToDevice: return DRIVER(cuMemcpyHtoD, address_of(dst), src, count);
  case cudaMemcpyDeviceToHost: return DRIVER(cuMemcpyDtoH, dst, address_of(src), count);
  case cudaMemcpyDeviceToDevice:
    return DRIVER(cuMemcpyDtoD, address_of(dst), address_of(src), count);
  default: return DRIVER(cuMemcpy, address_of(dst), address_of(src), count);
  }
}

static cudaError_t copy_later(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
  const CUdeviceptr to = address_of(dst);
  const CUdeviceptr from = address_of(src);
  switch (kind) {
  case cudaMemcpyHostToDevice: return DRIVER(cuMemcpyHtoDAsync, to, src, count, stream);
  case cudaMemcpyDeviceToHost: return DRIVER(cuMemcpyDtoHAsync, dst, from, count, stream);
  case cudaMemcpyDeviceToDevice: return DRIVER(cuMemcpyDtoDAsync, to, from, count, stream);
  default: return DRIVER(cuMemcpyAsync, to, from, count, stream);
  }
}

static cudaError_t copy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                        cudart_queue queue) {
  if (count == 0) return cudaSuccess;
  if ((unsigned)kind > cudaMemcpyDefault) return cudaErrorInvalidMemcpyDirection;
  return queue.is_async ? copy_later(dst, src, count, kind, queue.stream)
                        : copy_now(dst, src, count, kind);
}

cudaError_t impl_cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind) {
  return copy(dst, src, count, kind, BLOCKING);
}

cudaError_t impl_cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                                 cudaStream_t stream) {
  return copy(dst, src, count, kind, ON_STREAM(stream));
}

cudaError_t cudart_symbol_range(const void *symbol, size_t offset, size_t count,
                                enum cudaMemcpyKind kind, enum cudaMemcpyKind direction,
                                void **pointer) {
  CUdeviceptr address = 0;
  size_t size = 0;
  CHECK(cudart_variable_of(symbol, &address, &size));
  if (offset > size || count > size - offset) return cudaErrorInvalidValue;
  if (kind != direction && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
    return cudaErrorInvalidMemcpyDirection;
  *pointer = pointer_to(address + offset);
  return cudaSuccess;
}

static cudaError_t copy_to_symbol(const void *symbol, const void *src, size_t count, size_t offset,
                                  enum cudaMemcpyKind kind, cudart_queue queue) {
  void *dst = NULL;
  if (count) CHECK(cudart_symbol_range(symbol, offset, count, kind, cudaMemcpyHostToDevice, &dst));
  return copy(dst, src, count, kind, queue);
}

static cudaError_t copy_from_symbol(void *dst, const void *symbol, size_t count, size_t offset,
                                    enum cudaMemcpyKind kind, cudart_queue queue) {
  void *src = NULL;
  if (count) CHECK(cudart_symbol_range(symbol, offset, count, kind, cudaMemcpyDeviceToHost, &src));
  return copy(dst, src, count, kind, queue);
}

cudaError_t impl_cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind) {
  return copy_to_symbol(symbol, src, count, offset, kind, BLOCKING);
}

cudaError_t impl_cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                         size_t offset, enum cudaMemcpyKind kind,
                                         cudaStream_t stream) {
  return copy_to_symbol(symbol, src, count, offset, kind, ON_STREAM(stream));
}

cudaError_t impl_cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                      enum cudaMemcpyKind kind) {
  return copy_from_symbol(dst, symbol, count, offset, kind, BLOCKING);
}

cudaError_t impl_cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count,
                                           size_t offset, enum cudaMemcpyKind kind,
                                           cudaStream_t stream) {
  return copy_from_symbol(dst, symbol, count, offset, kind, ON_STREAM(stream));
}

static cudaError_t copy_between_devices(CUdeviceptr dst, int dst_device, CUdeviceptr src,
                                        int src_device, size_t count, cudart_queue queue) {
  CUcontext to = NULL;
  CUcontext from = NULL;
  if (count == 0) return cudaSuccess;
  CHECK(cudart_primary_context(dst_device, &to));
  CHECK(cudart_primary_context(src_device, &from));
  return queue.is_async ? DRIVER(cuMemcpyPeerAsync, dst, to, src, from, count, queue.stream)
                        : DRIVER(cuMemcpyPeer, dst, to, src, from, count);
}

cudaError_t impl_cudaMemcpyPeer(void *dst, int dst_device, const void *src, int src_device,
                                size_t count) {
  return copy_between_devices(address_of(dst), dst_device, address_of(src), src_device, count,
                              BLOCKING);
}

cudaError_t impl_cudaMemcpyPeerAsync(void *dst, int dst_device, const void *src, int src_device,
                                     size_t count, cudaStream_t stream) {
  return copy_between_devices(address_of(dst), dst_device, address_of(src), src_device, count,
                              ON_STREAM(stream));
}
