// Converts element formats. It knows integers and floats, and no compressed or planar format.
#include "runtime/cudart/channel.h"

typedef struct channel_format {
  enum cudaChannelFormatKind kind;
  int bits;
  CUarray_format format;
} channel_format;

static const channel_format formats[] = {
    {cudaChannelFormatKindUnsigned, 8, CU_AD_FORMAT_UNSIGNED_INT8},
    {cudaChannelFormatKindUnsigned, 16, CU_AD_FORMAT_UNSIGNED_INT16},
    {cudaChannelFormatKindUnsigned, 32, CU_AD_FORMAT_UNSIGNED_INT32},
    {cudaChannelFormatKindSigned, 8, CU_AD_FORMAT_SIGNED_INT8},
    {cudaChannelFormatKindSigned, 16, CU_AD_FORMAT_SIGNED_INT16},
    {cudaChannelFormatKindSigned, 32, CU_AD_FORMAT_SIGNED_INT32},
    {cudaChannelFormatKindFloat, 16, CU_AD_FORMAT_HALF},
    {cudaChannelFormatKindFloat, 32, CU_AD_FORMAT_FLOAT},
};

CUDART_EXPORT struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                                 enum cudaChannelFormatKind f) {
  return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

// 1, 2 or 4 channels of equal width; otherwise 0.
static unsigned count_channels(const struct cudaChannelFormatDesc *desc) {
  if (desc->y == desc->x && desc->z == desc->x && desc->w == desc->x) return 4;
  if (desc->z || desc->w) return 0;
  return desc->y == desc->x ? 2 : desc->y == 0;
}

cudaError_t cudart_channel_convert(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
                                   unsigned *channels) {
  if (desc->f > cudaChannelFormatKindNone) {
    cudart_explain("the stand-in for CUDA's runtime lacks cudaChannelFormatKind %d", (int)desc->f);
    return cudaErrorNotSupported;
  }
  *channels = count_channels(desc);
  for (size_t i = 0; *channels && i < COUNT_OF(formats); i++) {
    *format = formats[i].format;
    if (formats[i].kind == desc->f && formats[i].bits == desc->x) return cudaSuccess;
  }
  return cudaErrorInvalidChannelDescriptor;
}

cudaError_t cudart_channel_describe(CUarray_format format, unsigned channels,
                                    struct cudaChannelFormatDesc *desc) {
  for (size_t i = 0; i < COUNT_OF(formats); i++) {
    if (formats[i].format != format) continue;
    const int bits = formats[i].bits;
    *desc = (struct cudaChannelFormatDesc){bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                           channels > 3 ? bits : 0, formats[i].kind};
    return cudaSuccess;
  }
  return cudaErrorInvalidChannelDescriptor;
}
