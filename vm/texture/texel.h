// What the texture unit's files share. An unpacked texel has a word for each channel, with the
// channel's bits as they are stored, or with their sign extended.
#ifndef VM_TEXTURE_TEXEL_H
#define VM_TEXTURE_TEXEL_H

#include "vm/ops/float_format.h"
#include "vm/texture/blocks.h"

#define UNROLLED _Pragma("GCC unroll 4")

// Weights, and fractions of a texel or level, count 256ths.
enum { FRACTION_BITS = 8, WHOLE = 1 << FRACTION_BITS };

// The format of one channel. The last of several is alpha, which is never sRGB.
VM_INLINE vm_texel_format channel_of(vm_texel_format format, unsigned channel) {
  if (channel == 0 || channel + 1 < format.channels) return format;
  if (format.kind == VM_CHANNEL_SRGB) format.kind = VM_CHANNEL_UNORM;
  format.packing = VM_PACKING_PLAIN;
  return format;
}

// An sRGB code stands for srgb_fractions[code] * 2^(srgb_exponent(code) - 14).
extern const uint8_t srgb_fractions[256];
VM_INLINE int srgb_exponent(uint32_t code) {
  return (code >= 32) + (code >= 48) + (code >= 64) + (code >= 96) + (code >= 136) + (code >= 184) +
         (code >= 248);
}

VM_INLINE uint32_t extended(vm_texel_format channel, uint32_t bits) {
  const unsigned unused = 32U - channel.bits;
  const bool is_signed = channel.kind == VM_CHANNEL_SIGNED || channel.kind == VM_CHANNEL_SNORM;
  return is_signed ? (uint32_t)((int32_t)(bits << unused) >> unused) : bits << unused >> unused;
}

// `place` is the texel's in its block: x + 4 * y.
VM_INLINE void texel_unpack(vm_texel_format format, const char *element, unsigned place,
                            uint32_t texel[4]) {
  if (format.packing >= VM_PACKING_BC1) {
    block_unpack(format, element, place, texel);
    return;
  }
  UNROLLED for (unsigned c = 0; c < format.channels; c++) {
    uint32_t word = 0;
    if (format.packing == VM_PACKING_1010102) {
      memcpy(&word, element, 4);
      word = c < 3 ? (word >> 10 * c & 1023) * 1025 >> 4 : (word >> 30) * 0x5555;
    } else if (format.bits == 8) {
      word = (uint8_t)element[c];
    } else if (format.bits == 16) {
      memcpy(&word, element + 2 * c, 2);
    } else {
      memcpy(&word, element + 4 * c, 4);
    }
    texel[c] = extended(format, word);
  }
}

// The code that stands for 1.
VM_INLINE int32_t greatest_code(vm_texel_format channel) {
  return (1 << (channel.bits - (channel.kind == VM_CHANNEL_SNORM))) - 1;
}

// What an instruction gives for a channel that is not blended.
VM_INLINE uint32_t texel_convert(vm_texel_format channel, uint32_t bits) {
  if (channel.packing == VM_PACKING_1010102) return f32_bits((float)(bits >> 6) / 1023);
  switch (channel.kind) {
  case VM_CHANNEL_UNORM:
  case VM_CHANNEL_SNORM: {
    const float value = (float)(int32_t)bits / (float)greatest_code(channel);
    return f32_bits(value < -1 ? -1 : value);
  }
  case VM_CHANNEL_SRGB:
    return f32_bits((float)srgb_fractions[bits] * f32_power_of_two(srgb_exponent(bits) - 14));
  case VM_CHANNEL_FLOAT: return channel.bits == 16 ? f32_bits(f16_to_f32(bits)) : bits;
  default: return bits;
  }
}

// The level, in 256ths, for these changes of normalised coordinates from one pixel to the next.
int32_t gradient_level(const float slopes[2][3], const int32_t size[3]);

#endif
