// Texture and surface objects.
#include <string.h>

#include "runtime/cudart/channel.h"

static cudaError_t convert_resource(const struct cudaResourceDesc *from, CUDA_RESOURCE_DESC *to) {
  memset(to, 0, sizeof *to);
  to->resType = (CUresourcetype)from->resType;
  switch (from->resType) {
  case cudaResourceTypeArray:
    to->res.array.hArray = (CUarray)from->res.array.array;
    return cudaSuccess;
  case cudaResourceTypeLinear:
    to->res.linear.devPtr = address_of(from->res.linear.devPtr);
    to->res.linear.sizeInBytes = from->res.linear.sizeInBytes;
    return cudart_channel_convert(&from->res.linear.desc, &to->res.linear.format,
                                  &to->res.linear.numChannels);
  case cudaResourceTypePitch2D:
    to->res.pitch2D.devPtr = address_of(from->res.pitch2D.devPtr);
    to->res.pitch2D.width = from->res.pitch2D.width;
    to->res.pitch2D.height = from->res.pitch2D.height;
    to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
    return cudart_channel_convert(&from->res.pitch2D.desc, &to->res.pitch2D.format,
                                  &to->res.pitch2D.numChannels);
  default: return cudaErrorInvalidValue;
  }
}

static unsigned flags_of(const struct cudaTextureDesc *sampling) {
  return (sampling->readMode == cudaReadModeElementType ? CU_TRSF_READ_AS_INTEGER : 0) |
         (sampling->normalizedCoords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
         (sampling->sRGB ? CU_TRSF_SRGB : 0) |
         (sampling->disableTrilinearOptimization ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0) |
         (sampling->seamlessCubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0);
}

static CUDA_TEXTURE_DESC convert_sampling(const struct cudaTextureDesc *from) {
  CUDA_TEXTURE_DESC to = {.filterMode = (CUfilter_mode)from->filterMode,
                          .flags = flags_of(from),
                          .maxAnisotropy = from->maxAnisotropy,
                          .mipmapFilterMode = (CUfilter_mode)from->mipmapFilterMode,
                          .mipmapLevelBias = from->mipmapLevelBias,
                          .minMipmapLevelClamp = from->minMipmapLevelClamp,
                          .maxMipmapLevelClamp = from->maxMipmapLevelClamp};
  memcpy(to.addressMode, from->addressMode, sizeof to.addressMode);
  memcpy(to.borderColor, from->borderColor, sizeof to.borderColor);
  return to;
}

// Only floats can be interpolated, and only integers of up to 16 bits can be read as floats.
static cudaError_t check_sampling(const struct cudaResourceDesc *resource,
                                  const struct cudaTextureDesc *sampling) {
  struct cudaChannelFormatDesc desc = resource->resType == cudaResourceTypeLinear
                                          ? resource->res.linear.desc
                                          : resource->res.pitch2D.desc;
  if (resource->resType == cudaResourceTypeArray)
    CHECK(impl_cudaGetChannelDesc(&desc, resource->res.array.array));
  const bool is_float = desc.f == cudaChannelFormatKindFloat;
  if (sampling->readMode == cudaReadModeNormalizedFloat)
    return is_float || desc.x > 16 ? cudaErrorInvalidNormSetting : cudaSuccess;
  bool interpolates = sampling->filterMode == cudaFilterModeLinear;
  return interpolates && !is_float ? cudaErrorInvalidFilterSetting : cudaSuccess;
}

cudaError_t impl_cudaCreateTextureObject(cudaTextureObject_t *texture,
                                         const struct cudaResourceDesc *resource,
                                         const struct cudaTextureDesc *sampling,
                                         const struct cudaResourceViewDesc *view) {
  CUDA_RESOURCE_DESC memory;
  if (!resource || !sampling) return cudaErrorInvalidValue;
  CHECK(convert_resource(resource, &memory));
  CHECK(check_sampling(resource, sampling));
  const CUDA_TEXTURE_DESC converted = convert_sampling(sampling);
  return DRIVER(cuTexObjectCreate, texture, &memory, &converted,
                (const CUDA_RESOURCE_VIEW_DESC *)view);
}

cudaError_t impl_cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
                                         const struct cudaResourceDesc *resource) {
  CUDA_RESOURCE_DESC memory;
  if (!resource) return cudaErrorInvalidValue;
  CHECK(convert_resource(resource, &memory));
  return DRIVER(cuSurfObjectCreate, surface, &memory);
}
