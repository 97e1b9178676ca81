// Texture and surface objects.
#include <string.h>

#include "runtime/cudart/channel.h"

static cudaError_t convert_resource(const struct cudaResourceDesc *from, CUDA_RESOURCE_DESC *to) {
  memset(to, 0, sizeof *to);
  to->resType = (CUresourcetype)from->resType;
  switch (from->resType) {
  case cudaResourceTypeArray:
  case cudaResourceTypeMipmappedArray:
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

static cudaError_t format_of(const struct cudaResourceDesc *resource,
                             struct cudaChannelFormatDesc *desc) {
  if (resource->resType >= cudaResourceTypeLinear) {
    *desc = resource->res.linear.desc; // Pitched memory has it in the same place.
    return cudaSuccess;
  }
  CUarray array = (CUarray)resource->res.array.array;
  if (resource->resType == cudaResourceTypeMipmappedArray)
    CHECK(
        DRIVER(cuMipmappedArrayGetLevel, &array, (CUmipmappedArray)resource->res.mipmap.mipmap, 0));
  return impl_cudaGetChannelDesc(desc, (cudaArray_t)array);
}

// Only floats can be interpolated. Integers of up to 16 bits can be read as such, and the formats
// that are called normalised must be. A view is left to the driver.
static cudaError_t check_sampling(const struct cudaResourceDesc *resource,
                                  const struct cudaTextureDesc *sampling) {
  struct cudaChannelFormatDesc desc;
  CHECK(format_of(resource, &desc));
  const bool normalizes = sampling->readMode == cudaReadModeNormalizedFloat;
  if (desc.f > cudaChannelFormatKindUnsigned) {
    const bool is_float = desc.f == cudaChannelFormatKindFloat ||
                          desc.f == cudaChannelFormatKindUnsignedBlockCompressed6H ||
                          desc.f == cudaChannelFormatKindSignedBlockCompressed6H ||
                          desc.f == cudaChannelFormatKindUnsignedNormalized1010102;
    return normalizes == is_float ? cudaErrorInvalidNormSetting : cudaSuccess;
  }
  if (normalizes && desc.x <= 16) return cudaSuccess;
  if (sampling->filterMode == cudaFilterModeLinear) return cudaErrorInvalidFilterSetting;
  return normalizes ? cudaErrorInvalidNormSetting : cudaSuccess;
}

cudaError_t impl_cudaCreateTextureObject(cudaTextureObject_t *texture,
                                         const struct cudaResourceDesc *resource,
                                         const struct cudaTextureDesc *sampling,
                                         const struct cudaResourceViewDesc *view) {
  CUDA_RESOURCE_DESC memory;
  if (!resource || !sampling) return cudaErrorInvalidValue;
  CHECK(convert_resource(resource, &memory));
  if (!view) CHECK(check_sampling(resource, sampling));
  CUDA_RESOURCE_VIEW_DESC seen = {0}; // CUDA 12's has no reserved words.
  if (view) memcpy(&seen, view, offsetof(CUDA_RESOURCE_VIEW_DESC, reserved));
  const CUDA_TEXTURE_DESC converted = convert_sampling(sampling);
  return DRIVER(cuTexObjectCreate, texture, &memory, &converted, view ? &seen : NULL);
}

cudaError_t impl_cudaCreateSurfaceObject(cudaSurfaceObject_t *surface,
                                         const struct cudaResourceDesc *resource) {
  CUDA_RESOURCE_DESC memory;
  if (!resource) return cudaErrorInvalidValue;
  CHECK(convert_resource(resource, &memory));
  return DRIVER(cuSurfObjectCreate, surface, &memory);
}

static cudaError_t describe_resource(const CUDA_RESOURCE_DESC *from, struct cudaResourceDesc *to) {
  if (!to) return cudaErrorInvalidValue;
  // CUDA 12's ends there.
  memset(to, 0, offsetof(struct cudaResourceDesc, res) + sizeof to->res.pitch2D);
  to->resType = (enum cudaResourceType)from->resType;
  switch (from->resType) {
  case CU_RESOURCE_TYPE_LINEAR: to->res.linear.sizeInBytes = from->res.linear.sizeInBytes; break;
  case CU_RESOURCE_TYPE_PITCH2D:
    to->res.pitch2D.width = from->res.pitch2D.width;
    to->res.pitch2D.height = from->res.pitch2D.height;
    to->res.pitch2D.pitchInBytes = from->res.pitch2D.pitchInBytes;
    break;
  default: to->res.array.array = (cudaArray_t)from->res.array.hArray; return cudaSuccess;
  }
  to->res.linear.devPtr = pointer_to(from->res.linear.devPtr);
  return cudart_channel_describe(from->res.linear.format, from->res.linear.numChannels,
                                 &to->res.linear.desc);
}

cudaError_t impl_cudaGetTextureObjectResourceDesc(struct cudaResourceDesc *resource,
                                                  cudaTextureObject_t texture) {
  CUDA_RESOURCE_DESC memory;
  CHECK(DRIVER(cuTexObjectGetResourceDesc, &memory, texture));
  return describe_resource(&memory, resource);
}

cudaError_t impl_cudaGetSurfaceObjectResourceDesc(struct cudaResourceDesc *resource,
                                                  cudaSurfaceObject_t surface) {
  CUDA_RESOURCE_DESC memory;
  CHECK(DRIVER(cuSurfObjectGetResourceDesc, &memory, surface));
  return describe_resource(&memory, resource);
}

cudaError_t impl_cudaGetTextureObjectResourceViewDesc(struct cudaResourceViewDesc *view,
                                                      cudaTextureObject_t texture) {
  CUDA_RESOURCE_VIEW_DESC found;
  if (!view) return cudaErrorInvalidValue;
  CHECK(DRIVER(cuTexObjectGetResourceViewDesc, &found, texture));
  memcpy(view, &found, offsetof(CUDA_RESOURCE_VIEW_DESC, reserved));
  return cudaSuccess;
}

cudaError_t impl_cudaGetTextureObjectTextureDesc(struct cudaTextureDesc *sampling,
                                                 cudaTextureObject_t texture) {
  CUDA_TEXTURE_DESC from;
  if (!sampling) return cudaErrorInvalidValue;
  CHECK(DRIVER(cuTexObjectGetTextureDesc, &from, texture));
  *sampling = (struct cudaTextureDesc){
      .filterMode = (enum cudaTextureFilterMode)from.filterMode,
      .readMode = from.flags & CU_TRSF_READ_AS_INTEGER ? cudaReadModeElementType
                                                       : cudaReadModeNormalizedFloat,
      .sRGB = (from.flags & CU_TRSF_SRGB) != 0,
      .normalizedCoords = (from.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0,
      .maxAnisotropy = from.maxAnisotropy,
      .mipmapFilterMode = (enum cudaTextureFilterMode)from.mipmapFilterMode,
      .mipmapLevelBias = from.mipmapLevelBias,
      .minMipmapLevelClamp = from.minMipmapLevelClamp,
      .maxMipmapLevelClamp = from.maxMipmapLevelClamp,
      .disableTrilinearOptimization = (from.flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION) != 0,
      .seamlessCubemap = (from.flags & CU_TRSF_SEAMLESS_CUBEMAP) != 0};
  memcpy(sampling->addressMode, from.addressMode, sizeof from.addressMode);
  memcpy(sampling->borderColor, from.borderColor, sizeof from.borderColor);
  return cudaSuccess;
}
