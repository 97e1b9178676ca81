// The driver's names for the formats of texels.
#include "vm/libcuda/textures/array.h"

#define PLAIN(kind, bits, channels)                                                                \
  { VM_CHANNEL_##kind, bits, channels, (bits) / 8 * (channels), VM_PACKING_PLAIN, false }
#define PACKED(packing, kind, bits, channels, bytes)                                               \
  { VM_CHANNEL_##kind, bits, channels, bytes, VM_PACKING_##packing, false }

// Those with no channels here take 1, 2 or 4.
static const vm_texel_format formats[] = {
    [CU_AD_FORMAT_UNSIGNED_INT8] = PLAIN(UNSIGNED, 8, 0),
    [CU_AD_FORMAT_UNSIGNED_INT16] = PLAIN(UNSIGNED, 16, 0),
    [CU_AD_FORMAT_UNSIGNED_INT32] = PLAIN(UNSIGNED, 32, 0),
    [CU_AD_FORMAT_SIGNED_INT8] = PLAIN(SIGNED, 8, 0),
    [CU_AD_FORMAT_SIGNED_INT16] = PLAIN(SIGNED, 16, 0),
    [CU_AD_FORMAT_SIGNED_INT32] = PLAIN(SIGNED, 32, 0),
    [CU_AD_FORMAT_HALF] = PLAIN(FLOAT, 16, 0),
    [CU_AD_FORMAT_FLOAT] = PLAIN(FLOAT, 32, 0),
    [CU_AD_FORMAT_UNORM_INT8X1] = PLAIN(UNORM, 8, 1),
    [CU_AD_FORMAT_UNORM_INT8X2] = PLAIN(UNORM, 8, 2),
    [CU_AD_FORMAT_UNORM_INT8X4] = PLAIN(UNORM, 8, 4),
    [CU_AD_FORMAT_UNORM_INT16X1] = PLAIN(UNORM, 16, 1),
    [CU_AD_FORMAT_UNORM_INT16X2] = PLAIN(UNORM, 16, 2),
    [CU_AD_FORMAT_UNORM_INT16X4] = PLAIN(UNORM, 16, 4),
    [CU_AD_FORMAT_SNORM_INT8X1] = PLAIN(SNORM, 8, 1),
    [CU_AD_FORMAT_SNORM_INT8X2] = PLAIN(SNORM, 8, 2),
    [CU_AD_FORMAT_SNORM_INT8X4] = PLAIN(SNORM, 8, 4),
    [CU_AD_FORMAT_SNORM_INT16X1] = PLAIN(SNORM, 16, 1),
    [CU_AD_FORMAT_SNORM_INT16X2] = PLAIN(SNORM, 16, 2),
    [CU_AD_FORMAT_SNORM_INT16X4] = PLAIN(SNORM, 16, 4),
    [CU_AD_FORMAT_UNORM_INT_101010_2] = PACKED(1010102, UNORM, 16, 4, 4),
    [CU_AD_FORMAT_BC1_UNORM] = PACKED(BC1, UNORM, 8, 4, 8),
    [CU_AD_FORMAT_BC1_UNORM_SRGB] = PACKED(BC1, SRGB, 8, 4, 8),
    [CU_AD_FORMAT_BC2_UNORM] = PACKED(BC2, UNORM, 8, 4, 16),
    [CU_AD_FORMAT_BC2_UNORM_SRGB] = PACKED(BC2, SRGB, 8, 4, 16),
    [CU_AD_FORMAT_BC3_UNORM] = PACKED(BC3, UNORM, 8, 4, 16),
    [CU_AD_FORMAT_BC3_UNORM_SRGB] = PACKED(BC3, SRGB, 8, 4, 16),
    [CU_AD_FORMAT_BC4_UNORM] = PACKED(BC4, UNORM, 16, 1, 8),
    [CU_AD_FORMAT_BC4_SNORM] = PACKED(BC4, SNORM, 16, 1, 8),
    [CU_AD_FORMAT_BC5_UNORM] = PACKED(BC4, UNORM, 16, 2, 16),
    [CU_AD_FORMAT_BC5_SNORM] = PACKED(BC4, SNORM, 16, 2, 16),
    [CU_AD_FORMAT_BC6H_UF16] = PACKED(BC6, FLOAT, 16, 3, 16),
    [CU_AD_FORMAT_BC6H_SF16] = PACKED(BC6_SIGNED, FLOAT, 16, 3, 16),
    [CU_AD_FORMAT_BC7_UNORM] = PACKED(BC7, UNORM, 8, 4, 16),
    [CU_AD_FORMAT_BC7_UNORM_SRGB] = PACKED(BC7, SRGB, 8, 4, 16),
};

CUresult vmd_format_of(CUarray_format code, unsigned channels, vm_texel_format *format) {
  if (code >= CU_AD_FORMAT_P010 && code <= CU_AD_FORMAT_YUV444_16bit_SemiPlanar)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "the machine lacks the YUV formats");
  if ((size_t)code >= COUNT_OF(formats) || formats[code].bits == 0)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "0x%x is not a format", (unsigned)code);
  *format = formats[code];
  if (format->channels == 0 && (channels == 1 || channels == 2 || channels == 4)) {
    format->channels = (uint8_t)channels;
    format->bytes = (uint8_t)(format->bits / 8 * channels);
  }
  format->is_opaque = vm_block_shift(*format) != 0 && channels < 4;
  if (channels != 0 && channels == format->channels) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_INVALID_VALUE, "that format cannot have %u channels", channels);
}

CUresult vmd_format_of_view(CUresourceViewFormat code, vm_texel_format *format) {
  // Each of these comes with 1, 2 and 4 channels.
  static const CUarray_format plain[] = {CU_AD_FORMAT_UNSIGNED_INT8,  CU_AD_FORMAT_SIGNED_INT8,
                                         CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_SIGNED_INT16,
                                         CU_AD_FORMAT_UNSIGNED_INT32, CU_AD_FORMAT_SIGNED_INT32,
                                         CU_AD_FORMAT_HALF,           CU_AD_FORMAT_FLOAT};
  static const CUarray_format blocks[] = {CU_AD_FORMAT_BC1_UNORM, CU_AD_FORMAT_BC2_UNORM,
                                          CU_AD_FORMAT_BC3_UNORM, CU_AD_FORMAT_BC4_UNORM,
                                          CU_AD_FORMAT_BC4_SNORM, CU_AD_FORMAT_BC5_UNORM,
                                          CU_AD_FORMAT_BC5_SNORM, CU_AD_FORMAT_BC6H_UF16,
                                          CU_AD_FORMAT_BC6H_SF16, CU_AD_FORMAT_BC7_UNORM};
  const unsigned index = (unsigned)code - CU_RES_VIEW_FORMAT_UINT_1X8;
  if (index < 3 * COUNT_OF(plain)) return vmd_format_of(plain[index / 3], 1U << index % 3, format);
  if (index - 3 * COUNT_OF(plain) >= COUNT_OF(blocks))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "0x%x is not the format of a view", (unsigned)code);
  *format = formats[blocks[index - 3 * COUNT_OF(plain)]];
  return CUDA_SUCCESS;
}
