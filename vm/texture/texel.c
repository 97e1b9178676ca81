// From values to texels, for borders and stores.
#include "vm/texture/texel.h"

#include <math.h>

// As an H100 decodes them, which is not always to nearest.
const uint8_t srgb_fractions[256] = {
    0,   5,   10,  15,  20,  25,  30,  35,  40,  45,  50,  55,  60,  66,  72,  78,  85,  92,  99,
    107, 115, 123, 131, 140, 150, 159, 169, 180, 190, 201, 213, 224, 118, 125, 131, 138, 145, 152,
    159, 166, 174, 182, 190, 198, 206, 215, 224, 233, 121, 126, 131, 136, 141, 146, 151, 156, 162,
    168, 173, 179, 185, 191, 197, 204, 105, 108, 112, 115, 118, 122, 125, 129, 133, 136, 140, 144,
    148, 152, 156, 160, 164, 169, 173, 177, 182, 186, 191, 195, 200, 205, 209, 214, 219, 224, 229,
    234, 120, 122, 125, 128, 130, 133, 136, 139, 142, 145, 148, 151, 154, 157, 160, 163, 166, 169,
    172, 176, 179, 182, 186, 189, 192, 196, 199, 203, 206, 210, 214, 217, 221, 225, 229, 232, 236,
    240, 244, 248, 126, 128, 130, 132, 134, 136, 138, 141, 143, 145, 147, 149, 152, 154, 156, 158,
    161, 163, 165, 168, 170, 173, 175, 178, 180, 182, 185, 188, 190, 193, 195, 198, 200, 203, 206,
    209, 211, 214, 217, 219, 222, 225, 228, 231, 234, 237, 240, 242, 123, 124, 126, 127, 129, 130,
    132, 133, 135, 137, 138, 140, 141, 143, 145, 146, 148, 150, 151, 153, 155, 156, 158, 160, 161,
    163, 165, 167, 169, 170, 172, 174, 176, 178, 179, 181, 183, 185, 187, 189, 191, 193, 195, 197,
    199, 201, 203, 205, 207, 209, 211, 213, 215, 217, 219, 221, 223, 225, 227, 229, 232, 234, 236,
    238, 120, 121, 122, 123, 125, 126, 127, 128};

// It is cut to four more bits than the code has, and then a half rounds towards zero.
static uint32_t normalized_code(vm_texel_format channel, float value) {
  const bool is_signed = channel.kind == VM_CHANNEL_SNORM;
  const unsigned kept = channel.bits - is_signed + 4U;
  if (value != value || (value < 0 && !is_signed)) return 0;
  const uint64_t fixed = (uint64_t)ldexpf(fminf(fabsf(value), 1), (int)kept);
  const uint64_t scaled = fixed * (uint64_t)greatest_code(channel);
  const uint32_t code = (uint32_t)((scaled + (UINT64_C(1) << (kept - 1)) - 1) >> kept);
  return value < 0 ? -code : code;
}

static uint32_t srgb_code(float value) {
  if (!(value > 0.0031308F)) return value > 0 ? (uint32_t)lrintf(value * 12.92F * 255) : 0;
  return (uint32_t)lrint((1.055 * pow(fminf(value, 1), 1 / 2.4) - 0.055) * 255);
}

// A float is cut short, and a NaN keeps the top of its payload.
static uint32_t half_code(uint32_t bits) {
  const float value = f32_from_bits(bits);
  if (value != value)
    return (bits >> 16 & 0x8000) | 0x7C00 | (bits >> 13 & 0x3FF) | ((bits & 0x7FE000) == 0);
  return (uint32_t)float_from_double(FORMAT_F16, value, PTX_ROUND_RZ);
}

static uint32_t code_of(vm_texel_format channel, uint32_t bits) {
  switch (channel.kind) {
  case VM_CHANNEL_UNORM:
  case VM_CHANNEL_SNORM: return normalized_code(channel, f32_from_bits(bits));
  case VM_CHANNEL_SRGB: return srgb_code(f32_from_bits(bits));
  case VM_CHANNEL_FLOAT: return channel.bits == 16 ? half_code(bits) : bits;
  default: return extended(channel, bits);
  }
}

void vm_texture_set_border(vm_texture *texture, const float color[4]) {
  for (unsigned c = 0; c < texture->format.channels; c++)
    texture->border[c] = code_of(channel_of(texture->format, c), f32_bits(color[c]));
}

static uint32_t saturated(vm_texel_format channel, uint32_t bits) {
  const bool is_signed = channel.kind == VM_CHANNEL_SIGNED;
  const int64_t most = (INT64_C(1) << (channel.bits - is_signed)) - 1;
  const int64_t value = is_signed ? (int32_t)bits : (int64_t)bits;
  return (uint32_t)(value > most ? most : value < -most - 1 ? -most - 1 : value);
}

void vm_texel_encode(vm_texel_format format, const uint32_t values[4], void *element) {
  unsigned __int128 packed = 0;
  const unsigned spacing = format.packing == VM_PACKING_1010102 ? 10 : format.bits;
  for (unsigned c = 0; c < format.channels; c++) {
    format.bits = (uint8_t)(spacing == 10 && c == 3 ? 2 : spacing);
    const uint32_t code = format.kind <= VM_CHANNEL_SIGNED ? saturated(format, values[c])
                                                           : code_of(format, values[c]);
    packed |= (unsigned __int128)(code & UINT32_MAX >> (32 - format.bits)) << c * spacing;
  }
  memcpy(element, &packed, format.bytes);
}
