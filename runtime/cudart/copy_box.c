// Copies of rectangles and boxes, in pitched memory or arrays. The driver gets each as a box.
#include "runtime/cudart/channel.h"
#include "runtime/cudart/copy.h"

// An array counts in texels, and plain memory in bytes. The extent follows an array if there is
// one.
typedef struct units {
  cudart_element src, dst, extent;
} units;

static units in_bytes(void) { return (units){{1, 1}, {1, 1}, {1, 1}}; }

static cudaError_t units_of(cudaArray_t src, cudaArray_t dst, units *unit) {
  CHECK(cudart_array_element(src, &unit->src));
  CHECK(cudart_array_element(dst, &unit->dst));
  unit->extent = src ? unit->src : unit->dst;
  return src && dst && unit->src.bytes != unit->dst.bytes ? cudaErrorInvalidValue : cudaSuccess;
}

// `with_host_here` is the kind of copy between a device and a host on this side.
static bool is_host_side(enum cudaMemcpyKind kind, enum cudaMemcpyKind with_host_here) {
  return kind == cudaMemcpyHostToHost || kind == with_host_here;
}

static bool has_right_direction(const struct cudaMemcpy3DParms *params) {
  return (unsigned)params->kind <= cudaMemcpyDefault &&
         !(params->srcArray && is_host_side(params->kind, cudaMemcpyHostToDevice)) &&
         !(params->dstArray && is_host_side(params->kind, cudaMemcpyDeviceToHost));
}

static CUmemorytype memory_type(cudaArray_t array, enum cudaMemcpyKind kind,
                                enum cudaMemcpyKind with_host_here) {
  if (array) return CU_MEMORYTYPE_ARRAY;
  if (kind == cudaMemcpyDefault) return CU_MEMORYTYPE_UNIFIED;
  return is_host_side(kind, with_host_here) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
}

static cudaError_t check_side(cudaArray_t array, struct cudaPitchedPtr memory,
                              const CUDA_MEMCPY3D *box) {
  if (!array == !memory.ptr) return cudaErrorInvalidValue;
  if (array) return cudaSuccess;
  if ((box->Height > 1 || box->Depth > 1) && box->WidthInBytes > memory.pitch)
    return cudaErrorInvalidPitchValue;
  return box->Depth > 1 && box->Height > memory.ysize ? cudaErrorInvalidPitchValue : cudaSuccess;
}

static bool is_empty(struct cudaExtent extent) {
  return !extent.width || !extent.height || !extent.depth;
}

static cudaError_t convert(const struct cudaMemcpy3DParms *params, units unit, CUDA_MEMCPY3D *box) {
  if (!has_right_direction(params)) return cudaErrorInvalidMemcpyDirection;
  *box = (CUDA_MEMCPY3D){
      .srcXInBytes = params->srcPos.x / unit.src.side * unit.src.bytes,
      .srcY = params->srcPos.y / unit.src.side,
      .srcZ = params->srcPos.z,
      .srcMemoryType = memory_type(params->srcArray, params->kind, cudaMemcpyHostToDevice),
      .srcHost = params->srcPtr.ptr,
      .srcDevice = address_of(params->srcPtr.ptr),
      .srcArray = (CUarray)params->srcArray,
      .srcPitch = params->srcPtr.pitch,
      .srcHeight = params->srcPtr.ysize,
      .dstXInBytes = params->dstPos.x / unit.dst.side * unit.dst.bytes,
      .dstY = params->dstPos.y / unit.dst.side,
      .dstZ = params->dstPos.z,
      .dstMemoryType = memory_type(params->dstArray, params->kind, cudaMemcpyDeviceToHost),
      .dstHost = params->dstPtr.ptr,
      .dstDevice = address_of(params->dstPtr.ptr),
      .dstArray = (CUarray)params->dstArray,
      .dstPitch = params->dstPtr.pitch,
      .dstHeight = params->dstPtr.ysize,
      .WidthInBytes = ceil_div(params->extent.width, unit.extent.side) * unit.extent.bytes,
      .Height = ceil_div(params->extent.height, unit.extent.side),
      .Depth = params->extent.depth};
  CHECK(check_side(params->srcArray, params->srcPtr, box));
  return check_side(params->dstArray, params->dstPtr, box);
}

cudaError_t cudart_box_convert(const struct cudaMemcpy3DParms *params, CUDA_MEMCPY3D *box) {
  units unit;
  if (!params) return cudaErrorInvalidValue;
  CHECK(units_of(params->srcArray, params->dstArray, &unit));
  return convert(params, unit, box);
}

static enum cudaMemcpyKind kind_of(const CUDA_MEMCPY3D *box) {
  if (box->srcMemoryType == CU_MEMORYTYPE_UNIFIED || box->dstMemoryType == CU_MEMORYTYPE_UNIFIED)
    return cudaMemcpyDefault;
  const bool to_host = box->dstMemoryType == CU_MEMORYTYPE_HOST;
  if (box->srcMemoryType == CU_MEMORYTYPE_HOST)
    return to_host ? cudaMemcpyHostToHost : cudaMemcpyHostToDevice;
  return to_host ? cudaMemcpyDeviceToHost : cudaMemcpyDeviceToDevice;
}

static void *memory_of(CUmemorytype type, const void *host, CUdeviceptr device) {
  if (type == CU_MEMORYTYPE_ARRAY) return NULL;
  return pointer_to(type == CU_MEMORYTYPE_HOST ? address_of(host) : device);
}

cudaError_t cudart_box_describe(const CUDA_MEMCPY3D *box, struct cudaMemcpy3DParms *params) {
  cudaArray_t src = box->srcMemoryType == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)box->srcArray : NULL;
  cudaArray_t dst = box->dstMemoryType == CU_MEMORYTYPE_ARRAY ? (cudaArray_t)box->dstArray : NULL;
  units unit;
  CHECK(units_of(src, dst, &unit));
  *params = (struct cudaMemcpy3DParms){
      .srcArray = src,
      .srcPos = {box->srcXInBytes / unit.src.bytes * unit.src.side, box->srcY * unit.src.side,
                 box->srcZ},
      .srcPtr = {memory_of(box->srcMemoryType, box->srcHost, box->srcDevice), box->srcPitch, 0,
                 box->srcHeight},
      .dstArray = dst,
      .dstPos = {box->dstXInBytes / unit.dst.bytes * unit.dst.side, box->dstY * unit.dst.side,
                 box->dstZ},
      .dstPtr = {memory_of(box->dstMemoryType, box->dstHost, box->dstDevice), box->dstPitch, 0,
                 box->dstHeight},
      .extent = {box->WidthInBytes / unit.extent.bytes * unit.extent.side,
                 box->Height * unit.extent.side, box->Depth},
      .kind = kind_of(box)};
  return cudaSuccess;
}

static cudaError_t submit(const CUDA_MEMCPY3D *box, cudart_queue queue) {
  return queue.is_async ? DRIVER(cuMemcpy3DAsync, box, queue.stream) : DRIVER(cuMemcpy3D, box);
}

static cudaError_t copy_box(const struct cudaMemcpy3DParms *params, cudart_queue queue) {
  CUDA_MEMCPY3D box;
  if (params && is_empty(params->extent)) return cudaSuccess;
  CHECK(cudart_box_convert(params, &box));
  return submit(&box, queue);
}

cudaError_t impl_cudaMemcpy3D(const struct cudaMemcpy3DParms *params) {
  return copy_box(params, BLOCKING);
}

cudaError_t impl_cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *params, cudaStream_t stream) {
  return copy_box(params, ON_STREAM(stream));
}

cudaError_t cudart_copy_rows(const struct cudaMemcpy3DParms *params, cudart_queue queue) {
  CUDA_MEMCPY3D box;
  if (is_empty(params->extent)) return cudaSuccess;
  CHECK(convert(params, in_bytes(), &box));
  return submit(&box, queue);
}

static cudaError_t copy_2d(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                           size_t height, enum cudaMemcpyKind kind, cudart_queue queue) {
  const struct cudaMemcpy3DParms rows = {
      .srcPtr = {pointer_to(address_of(src)), spitch, width, height},
      .dstPtr = {dst, dpitch, width, height},
      .extent = {width, height, 1},
      .kind = kind};
  return cudart_copy_rows(&rows, queue);
}

cudaError_t impl_cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind) {
  return copy_2d(dst, dpitch, src, spitch, width, height, kind, BLOCKING);
}

cudaError_t impl_cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                                   size_t width, size_t height, enum cudaMemcpyKind kind,
                                   cudaStream_t stream) {
  return copy_2d(dst, dpitch, src, spitch, width, height, kind, ON_STREAM(stream));
}

static cudaError_t copy_box_between_devices(const struct cudaMemcpy3DPeerParms *params,
                                            cudart_queue queue) {
  if (!params) return cudaErrorInvalidValue;
  if (is_empty(params->extent)) return cudaSuccess;
  const struct cudaMemcpy3DParms plain = {params->srcArray, params->srcPos,          params->srcPtr,
                                          params->dstArray, params->dstPos,          params->dstPtr,
                                          params->extent,   cudaMemcpyDeviceToDevice};
  // The two structs differ only in that one has contexts where the other has reserved members.
  union {
    CUDA_MEMCPY3D plain;
    CUDA_MEMCPY3D_PEER peer;
  } box;
  CHECK(cudart_box_convert(&plain, &box.plain));
  CHECK(cudart_primary_context(params->srcDevice, &box.peer.srcContext));
  CHECK(cudart_primary_context(params->dstDevice, &box.peer.dstContext));
  return queue.is_async ? DRIVER(cuMemcpy3DPeerAsync, &box.peer, queue.stream)
                        : DRIVER(cuMemcpy3DPeer, &box.peer);
}

cudaError_t impl_cudaMemcpy3DPeer(const struct cudaMemcpy3DPeerParms *params) {
  return copy_box_between_devices(params, BLOCKING);
}

cudaError_t impl_cudaMemcpy3DPeerAsync(const struct cudaMemcpy3DPeerParms *params,
                                       cudaStream_t stream) {
  return copy_box_between_devices(params, ON_STREAM(stream));
}
