// CUDA arrays, the opaque memory behind textures, and copies to and from them.
#include <limits.h>

#include "runtime/cudart/channel.h"
#include "runtime/cudart/copy.h"

static cudaError_t convert_shape(const struct cudaChannelFormatDesc *desc, struct cudaExtent extent,
                                 unsigned flags, CUDA_ARRAY3D_DESCRIPTOR *shape) {
  *shape = (CUDA_ARRAY3D_DESCRIPTOR){
      .Width = extent.width, .Height = extent.height, .Depth = extent.depth, .Flags = flags};
  return desc ? cudart_channel_convert(desc, &shape->Format, &shape->NumChannels)
              : cudaErrorInvalidValue;
}

cudaError_t impl_cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                                   struct cudaExtent extent, unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  CHECK(convert_shape(desc, extent, flags, &shape));
  return DRIVER(cuArray3DCreate, (CUarray *)array, &shape);
}

cudaError_t impl_cudaMallocMipmappedArray(cudaMipmappedArray_t *array,
                                          const struct cudaChannelFormatDesc *desc,
                                          struct cudaExtent extent, unsigned levels,
                                          unsigned flags) {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  CHECK(convert_shape(desc, extent, flags, &shape));
  return DRIVER(cuMipmappedArrayCreate, (CUmipmappedArray *)array, &shape, levels);
}

cudaError_t impl_cudaFreeMipmappedArray(cudaMipmappedArray_t array) {
  return array ? DRIVER(cuMipmappedArrayDestroy, (CUmipmappedArray)array) : cudaSuccess;
}

cudaError_t impl_cudaDeviceGetTexture1DLinearMaxWidth(size_t *width,
                                                      const struct cudaChannelFormatDesc *desc,
                                                      int device) {
  CUDA_ARRAY3D_DESCRIPTOR shape;
  CHECK(convert_shape(desc, (struct cudaExtent){0}, 0, &shape));
  return DRIVER(cuDeviceGetTexture1DLinearMaxWidth, width, shape.Format, shape.NumChannels, device);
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

cudaError_t cudart_array_element(cudaArray_t array, cudart_element *element) {
  struct cudaChannelFormatDesc desc = {.x = CHAR_BIT};
  if (array) CHECK(impl_cudaGetChannelDesc(&desc, array));
  *element = cudart_element_of(&desc);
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
  return job.array ? cudart_copy_rows(&rows, job.queue) : cudaErrorInvalidResourceHandle;
}

static cudaError_t measure_row(cudaArray_const_t array, size_t x, size_t *row) {
  struct cudaExtent extent;
  struct cudaChannelFormatDesc desc;
  CHECK(impl_cudaArrayGetInfo(&desc, &extent, NULL, writable(array)));
  const cudart_element element = cudart_element_of(&desc);
  *row = ceil_div(extent.width, element.side) * element.bytes;
  return x < *row ? cudaSuccess : cudaErrorInvalidValue;
}

// A run of bytes wraps from row to row: it is part of a row, whole rows, and part of a row.
static cudaError_t copy_run(transfer job, size_t count) {
  size_t row = 0;
  CHECK(measure_row(job.array, job.x, &row));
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

// One end of a copy between arrays.
typedef struct corner {
  cudaArray_const_t array;
  size_t x, y;
} corner;

static cudaError_t copy_between(corner to, corner from, size_t width, size_t height,
                                enum cudaMemcpyKind kind, cudart_queue queue) {
  const struct cudaMemcpy3DParms rows = {.srcArray = writable(from.array),
                                         .srcPos = {from.x, from.y, 0},
                                         .dstArray = writable(to.array),
                                         .dstPos = {to.x, to.y, 0},
                                         .extent = {width, height, 1},
                                         .kind = kind};
  return to.array && from.array ? cudart_copy_rows(&rows, queue) : cudaErrorInvalidResourceHandle;
}

// Each piece ends where a row of either array does.
static cudaError_t copy_run_between(corner to, corner from, size_t count, enum cudaMemcpyKind kind,
                                    cudart_queue queue) {
  size_t to_row = 0;
  size_t from_row = 0;
  CHECK(measure_row(to.array, to.x, &to_row));
  CHECK(measure_row(from.array, from.x, &from_row));
  while (count) {
    const size_t width = min_u64(count, min_u64(to_row - to.x, from_row - from.x));
    CHECK(copy_between(to, from, width, 1, kind, queue));
    to.x = (to.x + width) % to_row;
    to.y += to.x == 0;
    from.x = (from.x + width) % from_row;
    from.y += from.x == 0;
    count -= width;
  }
  return cudaSuccess;
}

cudaError_t impl_cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t dst_x, size_t dst_y,
                                          cudaArray_const_t src, size_t src_x, size_t src_y,
                                          size_t width, size_t height, enum cudaMemcpyKind kind) {
  return copy_between((corner){dst, dst_x, dst_y}, (corner){src, src_x, src_y}, width, height, kind,
                      BLOCKING);
}

cudaError_t impl_cudaMemcpyArrayToArray(cudaArray_t dst, size_t dst_x, size_t dst_y,
                                        cudaArray_const_t src, size_t src_x, size_t src_y,
                                        size_t count, enum cudaMemcpyKind kind) {
  return copy_run_between((corner){dst, dst_x, dst_y}, (corner){src, src_x, src_y}, count, kind,
                          BLOCKING);
}

cudaError_t impl_cudaMemcpy2DArrayToArray_ptds(cudaArray_t dst, size_t dst_x, size_t dst_y,
                                               cudaArray_const_t src, size_t src_x, size_t src_y,
                                               size_t width, size_t height,
                                               enum cudaMemcpyKind kind) {
  return copy_between((corner){dst, dst_x, dst_y}, (corner){src, src_x, src_y}, width, height, kind,
                      ON_STREAM(cudaStreamPerThread));
}

cudaError_t impl_cudaMemcpyArrayToArray_ptds(cudaArray_t dst, size_t dst_x, size_t dst_y,
                                             cudaArray_const_t src, size_t src_x, size_t src_y,
                                             size_t count, enum cudaMemcpyKind kind) {
  return copy_run_between((corner){dst, dst_x, dst_y}, (corner){src, src_x, src_y}, count, kind,
                          ON_STREAM(cudaStreamPerThread));
}
