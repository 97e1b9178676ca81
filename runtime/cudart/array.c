// CUDA arrays, the opaque memory behind textures, and copies to and from them.
#include <limits.h>

#include "runtime/cudart/channel.h"
#include "runtime/cudart/copy.h"

cudaError_t impl_cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                                   struct cudaExtent extent, unsigned flags) {
  if (!array || !desc) return cudaErrorInvalidValue;
  CUDA_ARRAY3D_DESCRIPTOR shape = {
      .Width = extent.width, .Height = extent.height, .Depth = extent.depth, .Flags = flags};
  CHECK(cudart_channel_convert(desc, &shape.Format, &shape.NumChannels));
  return DRIVER(cuArray3DCreate, (CUarray *)array, &shape);
}

cudaError_t impl_cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                                 size_t width, size_t height, unsigned flags) {
  return impl_cudaMalloc3DArray(array, desc, (struct cudaExtent){width, height, 0}, flags);
}

cudaError_t impl_cudaFreeArray(cudaArray_t array) {
  return array ? DRIVER(cuArrayDestroy, (CUarray)array) : cudaSuccess;
}

cudaError_t impl_cudaArrayGetInfo(struct cudaChannelFormatDesc *desc, struct cudaExtent *extent,
                                  unsigned *flags, cudaArray_t array) {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  CHECK(DRIVER(cuArray3DGetDescriptor, &shape, (CUarray)array));
  if (extent) *extent = (struct cudaExtent){shape.Width, shape.Height, shape.Depth};
  if (flags) *flags = shape.Flags;
  return desc ? cudart_channel_describe(shape.Format, shape.NumChannels, desc) : cudaSuccess;
}

static cudaArray_t writable(cudaArray_const_t array) { return pointer_to(address_of(array)); }

cudaError_t impl_cudaGetChannelDesc(struct cudaChannelFormatDesc *desc, cudaArray_const_t array) {
  return desc ? impl_cudaArrayGetInfo(desc, NULL, NULL, writable(array)) : cudaErrorInvalidValue;
}

cudaError_t cudart_array_element_size(cudaArray_t array, size_t *size) {
  struct cudaChannelFormatDesc desc = {.x = CHAR_BIT};
  if (array) CHECK(impl_cudaGetChannelDesc(&desc, array));
  *size = (size_t)(desc.x + desc.y + desc.z + desc.w) / CHAR_BIT;
  return cudaSuccess;
}

// A copy between an array and plain memory.
typedef struct transfer {
  bool into_array;
  cudaArray_const_t array;
  size_t x, y; // In the array; x counts bytes.
  const void *memory;
  enum cudaMemcpyKind kind;
  cudart_queue queue;
} transfer;

static cudaError_t copy_rectangle(transfer job, size_t pitch, size_t width, size_t height) {
  const struct cudaPitchedPtr memory = {pointer_to(address_of(job.memory)), pitch, width, height};
  struct cudaMemcpy3DParms rows = {.extent = {width, height, 1}, .kind = job.kind};
  *(job.into_array ? &rows.dstArray : &rows.srcArray) = writable(job.array);
  *(job.into_array ? &rows.dstPos : &rows.srcPos) = (struct cudaPos){job.x, job.y, 0};
  *(job.into_array ? &rows.srcPtr : &rows.dstPtr) = memory;
  return cudart_copy_rows(&rows, job.queue);
}

// A run of bytes wraps from row to row: it is part of a row, whole rows, and part of a row.
static cudaError_t copy_run(transfer job, size_t count) {
  struct cudaExtent extent;
  size_t element = 0;
  CHECK(impl_cudaArrayGetInfo(NULL, &extent, NULL, writable(job.array)));
  CHECK(cudart_array_element_size(writable(job.array), &element));
  const size_t row = extent.width * element;
  if (job.x >= row) return cudaErrorInvalidValue;
  while (count) {
    const size_t width = min_u64(count, row - job.x);
    const size_t height = width == row ? count / row : 1;
    CHECK(copy_rectangle(job, width, width, height));
    job.memory = (const char *)job.memory + width * height;
    job.x = 0;
    job.y += height;
    count -= width * height;
  }
  return cudaSuccess;
}

cudaError_t impl_cudaMemcpy2DToArray(cudaArray_t dst, size_t x, size_t y, const void *src,
                                     size_t spitch, size_t width, size_t height,
                                     enum cudaMemcpyKind kind) {
  return copy_rectangle((transfer){true, dst, x, y, src, kind, BLOCKING}, spitch, width, height);
}

cudaError_t impl_cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t x, size_t y, const void *src,
                                          size_t spitch, size_t width, size_t height,
                                          enum cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_rectangle((transfer){true, dst, x, y, src, kind, ON_STREAM(stream)}, spitch, width,
                        height);
}

cudaError_t impl_cudaMemcpy2DFromArray(void *dst, size_t dpitch, cudaArray_const_t src, size_t x,
                                       size_t y, size_t width, size_t height,
                                       enum cudaMemcpyKind kind) {
  return copy_rectangle((transfer){false, src, x, y, dst, kind, BLOCKING}, dpitch, width, height);
}

cudaError_t impl_cudaMemcpy2DFromArrayAsync(void *dst, size_t dpitch, cudaArray_const_t src,
                                            size_t x, size_t y, size_t width, size_t height,
                                            enum cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_rectangle((transfer){false, src, x, y, dst, kind, ON_STREAM(stream)}, dpitch, width,
                        height);
}

cudaError_t impl_cudaMemcpyToArray(cudaArray_t dst, size_t x, size_t y, const void *src,
                                   size_t count, enum cudaMemcpyKind kind) {
  return copy_run((transfer){true, dst, x, y, src, kind, BLOCKING}, count);
}

cudaError_t impl_cudaMemcpyToArrayAsync(cudaArray_t dst, size_t x, size_t y, const void *src,
                                        size_t count, enum cudaMemcpyKind kind,
                                        cudaStream_t stream) {
  return copy_run((transfer){true, dst, x, y, src, kind, ON_STREAM(stream)}, count);
}

cudaError_t impl_cudaMemcpyFromArray(void *dst, cudaArray_const_t src, size_t x, size_t y,
                                     size_t count, enum cudaMemcpyKind kind) {
  return copy_run((transfer){false, src, x, y, dst, kind, BLOCKING}, count);
}

cudaError_t impl_cudaMemcpyFromArrayAsync(void *dst, cudaArray_const_t src, size_t x, size_t y,
                                          size_t count, enum cudaMemcpyKind kind,
                                          cudaStream_t stream) {
  return copy_run((transfer){false, src, x, y, dst, kind, ON_STREAM(stream)}, count);
}
