// Converts element formats. It knows all but the planar one, NV12.
#include "runtime/cudart/channel.h"

#include <limits.h>
#include <string.h>

typedef struct channel_format {
  enum cudaChannelFormatKind kind;
  int bits;
  unsigned channels; // 0 where there may be 1, 2 or 4.
  CUarray_format format;
  size_t block_bytes; // Of a compressed format.
} channel_format;

#define ROW(kind, bits, channels, format, block_bytes)                                             \
  { cudaChannelFormatKind##kind, bits, channels, CU_AD_FORMAT_##format, block_bytes }

static const channel_format formats[] = {
    ROW(Unsigned, 8, 0, UNSIGNED_INT8, 0),
    ROW(Unsigned, 16, 0, UNSIGNED_INT16, 0),
    ROW(Unsigned, 32, 0, UNSIGNED_INT32, 0),
    ROW(Signed, 8, 0, SIGNED_INT8, 0),
    ROW(Signed, 16, 0, SIGNED_INT16, 0),
    ROW(Signed, 32, 0, SIGNED_INT32, 0),
    ROW(Float, 16, 0, HALF, 0),
    ROW(Float, 32, 0, FLOAT, 0),
    ROW(UnsignedNormalized8X1, 8, 1, UNORM_INT8X1, 0),
    ROW(UnsignedNormalized8X2, 8, 2, UNORM_INT8X2, 0),
    ROW(UnsignedNormalized8X4, 8, 4, UNORM_INT8X4, 0),
    ROW(UnsignedNormalized16X1, 16, 1, UNORM_INT16X1, 0),
    ROW(UnsignedNormalized16X2, 16, 2, UNORM_INT16X2, 0),
    ROW(UnsignedNormalized16X4, 16, 4, UNORM_INT16X4, 0),
    ROW(SignedNormalized8X1, 8, 1, SNORM_INT8X1, 0),
    ROW(SignedNormalized8X2, 8, 2, SNORM_INT8X2, 0),
    ROW(SignedNormalized8X4, 8, 4, SNORM_INT8X4, 0),
    ROW(SignedNormalized16X1, 16, 1, SNORM_INT16X1, 0),
    ROW(SignedNormalized16X2, 16, 2, SNORM_INT16X2, 0),
    ROW(SignedNormalized16X4, 16, 4, SNORM_INT16X4, 0),
    ROW(UnsignedNormalized1010102, 10, 4, UNORM_INT_101010_2, 0),
    ROW(UnsignedBlockCompressed1, 8, 4, BC1_UNORM, 8),
    ROW(UnsignedBlockCompressed1SRGB, 8, 4, BC1_UNORM_SRGB, 8),
    ROW(UnsignedBlockCompressed2, 8, 4, BC2_UNORM, 16),
    ROW(UnsignedBlockCompressed2SRGB, 8, 4, BC2_UNORM_SRGB, 16),
    ROW(UnsignedBlockCompressed3, 8, 4, BC3_UNORM, 16),
    ROW(UnsignedBlockCompressed3SRGB, 8, 4, BC3_UNORM_SRGB, 16),
    ROW(UnsignedBlockCompressed7, 8, 4, BC7_UNORM, 16),
    ROW(UnsignedBlockCompressed7SRGB, 8, 4, BC7_UNORM_SRGB, 16),
    ROW(UnsignedBlockCompressed4, 8, 1, BC4_UNORM, 8),
    ROW(SignedBlockCompressed4, 8, 1, BC4_SNORM, 8),
    ROW(UnsignedBlockCompressed5, 8, 2, BC5_UNORM, 16),
    ROW(SignedBlockCompressed5, 8, 2, BC5_SNORM, 16),
    ROW(UnsignedBlockCompressed6H, 16, 3, BC6H_UF16, 16),
    ROW(SignedBlockCompressed6H, 16, 3, BC6H_SF16, 16),
};

CUDART_EXPORT struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w,
                                                                 enum cudaChannelFormatKind f) {
  return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

static struct cudaChannelFormatDesc desc_of(const channel_format *row, unsigned channels) {
  const int bits = row->bits;
  const int last = bits == 10 ? 2 : bits;
  return (struct cudaChannelFormatDesc){bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                        channels > 3 ? last : 0, row->kind};
}

cudaError_t cudart_channel_convert(const struct cudaChannelFormatDesc *desc, CUarray_format *format,
                                   unsigned *channels) {
  if (desc->f == cudaChannelFormatKindNV12) {
    cudart_explain("the stand-in for CUDA's runtime lacks cudaChannelFormatKindNV12");
    return cudaErrorNotSupported;
  }
  *channels = desc->w ? 4 : desc->z ? 3 : desc->y ? 2 : 1;
  for (const channel_format *row = formats; row < formats + COUNT_OF(formats); row++) {
    const struct cudaChannelFormatDesc known = desc_of(row, *channels);
    *format = row->format;
    if ((row->channels ? row->channels == *channels : *channels != 3) &&
        memcmp(&known, desc, sizeof known) == 0)
      return cudaSuccess;
  }
  return cudaErrorInvalidChannelDescriptor;
}

cudaError_t cudart_channel_describe(CUarray_format format, unsigned channels,
                                    struct cudaChannelFormatDesc *desc) {
  for (const channel_format *row = formats; row < formats + COUNT_OF(formats); row++) {
    if (row->format != format) continue;
    *desc = desc_of(row, channels);
    return cudaSuccess;
  }
  return cudaErrorInvalidChannelDescriptor;
}

cudart_element cudart_element_of(const struct cudaChannelFormatDesc *desc) {
  for (const channel_format *row = formats; row < formats + COUNT_OF(formats); row++)
    if (row->kind == desc->f && row->block_bytes) return (cudart_element){row->block_bytes, 4};
  return (cudart_element){(size_t)(desc->x + desc->y + desc->z + desc->w) / CHAR_BIT, 1};
}
