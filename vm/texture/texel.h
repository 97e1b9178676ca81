// What the texture unit's files share. An unpacked texel has a word for each channel, with the
// channel's bits as they are stored, or with their sign extended.
#ifndef VM_TEXTURE_TEXEL_H
#define VM_TEXTURE_TEXEL_H

#include "vm/ops/float_format.h"
#include "vm/texture/texture.h"

// Weights, and fractions of a texel or level, count 256ths.
enum { FRACTION_BITS = 8, WHOLE = 1 << FRACTION_BITS };

// The format of one channel. The last of several is alpha, which is never sRGB.
VM_INLINE vm_texel_format channel_of(vm_texel_format format, unsigned channel) {
  if (channel == 0 || channel + 1 < format.channels) return format;
  if (format.kind == VM_CHANNEL_SRGB) format.kind = VM_CHANNEL_UNORM;
  format.packing = VM_PACKING_PLAIN;
  return format;
}

// ---- texel.c ----

// An sRGB code stands for srgb_fractions[code] * 2^(srgb_exponent(code) - 14).
extern const uint8_t srgb_fractions[256];
VM_INLINE int srgb_exponent(uint32_t code) {
  return (code >= 32) + (code >= 48) + (code >= 64) + (code >= 96) + (code >= 136) + (code >= 184) +
         (code >= 248);
}

// `place` is the texel's in its block: x + 4 * y.
void texel_unpack(vm_texel_format format, const char *element, unsigned place, uint32_t texel[4]);

// What an instruction gives for a channel that is not blended.
uint32_t texel_convert(vm_texel_format channel, uint32_t bits);

// ---- blend.c ----

// The texels of one square of 2 by 2 that are read. A weight may have been rounded to 0.
typedef struct texel_square {
  uint32_t count;
  int32_t weights[4];
  uint32_t texels[4][4];
} texel_square;

// The weights of all the squares add up to WHOLE.
void texel_blend(vm_texel_format format, const texel_square *squares, unsigned count,
                 uint32_t result[4]);

// ---- gradient.c ----

// The level, in 256ths, for these changes of normalised coordinates from one pixel to the next.
int32_t gradient_level(const float slopes[2][3], const int32_t size[3]);

#endif
