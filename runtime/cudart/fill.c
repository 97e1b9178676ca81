// cudaMemset, in one, two and three dimensions.
#include "runtime/cudart/copy.h"

static cudaError_t fill(void *pointer, int value, size_t count, cudart_queue queue) {
  const CUdeviceptr to = address_of(pointer);
  const unsigned char byte = (unsigned char)value;
  if (count == 0) return cudaSuccess;
  return queue.is_async ? DRIVER(cuMemsetD8Async, to, byte, count, queue.stream)
                        : DRIVER(cuMemsetD8, to, byte, count);
}

static cudaError_t fill_rows(CUdeviceptr to, size_t pitch, int value, size_t width, size_t height,
                             cudart_queue queue) {
  const unsigned char byte = (unsigned char)value;
  if (width == 0 || height == 0) return cudaSuccess;
  return queue.is_async ? DRIVER(cuMemsetD2D8Async, to, pitch, byte, width, height, queue.stream)
                        : DRIVER(cuMemsetD2D8, to, pitch, byte, width, height);
}

static cudaError_t fill_box(struct cudaPitchedPtr memory, int value, struct cudaExtent extent,
                            cudart_queue queue) {
  const CUdeviceptr to = address_of(memory.ptr);
  if (extent.depth > 1 && extent.height > memory.ysize) return cudaErrorInvalidValue;
  // Whole layers follow one another without a gap, so one call serves for all.
  if (extent.height == memory.ysize)
    return fill_rows(to, memory.pitch, value, extent.width, extent.height * extent.depth, queue);
  for (size_t z = 0; z < extent.depth; z++)
    CHECK(fill_rows(to + z * memory.pitch * memory.ysize, memory.pitch, value, extent.width,
                    extent.height, queue));
  return cudaSuccess;
}

cudaError_t impl_cudaMemset(void *pointer, int value, size_t count) {
  return fill(pointer, value, count, BLOCKING);
}

cudaError_t impl_cudaMemsetAsync(void *pointer, int value, size_t count, cudaStream_t stream) {
  return fill(pointer, value, count, ON_STREAM(stream));
}

cudaError_t impl_cudaMemset2D(void *pointer, size_t pitch, int value, size_t width, size_t height) {
  return fill_rows(address_of(pointer), pitch, value, width, height, BLOCKING);
}

cudaError_t impl_cudaMemset2DAsync(void *pointer, size_t pitch, int value, size_t width,
                                   size_t height, cudaStream_t stream) {
  return fill_rows(address_of(pointer), pitch, value, width, height, ON_STREAM(stream));
}

cudaError_t impl_cudaMemset3D(struct cudaPitchedPtr memory, int value, struct cudaExtent extent) {
  return fill_box(memory, value, extent, BLOCKING);
}

cudaError_t impl_cudaMemset3DAsync(struct cudaPitchedPtr memory, int value,
                                   struct cudaExtent extent, cudaStream_t stream) {
  return fill_box(memory, value, extent, ON_STREAM(stream));
}
