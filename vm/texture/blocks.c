// The block-compressed formats BC1 to BC5. Their specification leaves the rounding between a
// block's two ends open, and this is an H100's.
#include "vm/texture/blocks.h"

#include <string.h>

// `weight` counts 2,048ths of the gap.
static uint32_t stepped(int32_t from, int32_t gap, int32_t weight) {
  return (uint32_t)(from + ((gap * weight + 1024) >> 11));
}

// Colours of 5, 6 and 5 bits. Where the first is not the greater, BC1 has a half-way colour and a
// transparent one in place of the two at thirds.
static void unpack_color(const char *block, unsigned place, bool may_be_clear, uint32_t texel[4]) {
  uint16_t ends[2];
  memcpy(ends, block, sizeof ends);
  const unsigned code = (uint8_t)block[4 + place / 4] >> 2 * (place % 4) & 3;
  const bool has_half = may_be_clear && ends[0] <= ends[1];
  memset(texel, 0, 4 * sizeof *texel);
  if (has_half && code == 3) return;
  const uint32_t near = ends[code & 1];
  const uint32_t far = code < 2 ? near : ends[~code & 1];
  for (unsigned c = 0; c < 3; c += 2) {
    const uint32_t a = near >> (c == 0 ? 11 : 0) & 31;
    const uint32_t b = far >> (c == 0 ? 11 : 0) & 31;
    texel[c] = has_half ? (a + b) * 33 >> 3 : (2 * a + b) * 22 >> 3;
  }
  const int32_t green = (int32_t)(near >> 5 & 63) * 65 >> 4;
  const int32_t gap = ((int32_t)(far >> 5 & 63) * 65 >> 4) - green;
  texel[1] = stepped(green, gap, has_half ? 1026 : 642);
  texel[3] = 255;
}

// One channel of BC3, BC4 or BC5: a value some steps of the way from one end to the other.
typedef struct ramp_point {
  int32_t start;
  int32_t gap;
  unsigned step; // 0 at the start; 1 to 6 for sevenths; 7 to 10 for fifths.
} ramp_point;

static ramp_point ramp_point_of(const char *block, unsigned place, bool is_signed) {
  uint64_t bits;
  memcpy(&bits, block, sizeof bits);
  const unsigned code = bits >> (16 + 3 * place) & 7;
  int32_t ends[2];
  for (int i = 0; i < 2; i++) ends[i] = is_signed ? (int8_t)block[i] : (uint8_t)block[i];
  const bool has_fifths = ends[0] <= ends[1];
  for (int i = 0; i < 2; i++) ends[i] += ends[i] == INT8_MIN;
  if (code < 2) return (ramp_point){.start = ends[code]};
  if (code < 6 || !has_fifths)
    return (ramp_point){ends[0], ends[1] - ends[0], code - 1 + (has_fifths ? 6 : 0)};
  if (is_signed) return (ramp_point){.start = code == 6 ? -INT8_MAX : INT8_MAX};
  return (ramp_point){.start = code == 6 ? 0 : UINT8_MAX};
}

static uint32_t ramp_8(const char *block, unsigned place) {
  static const int32_t weights[] = {0, 289, 578, 892, 1156, 1470, 1759, 385, 770, 1278, 1663};
  const ramp_point point = ramp_point_of(block, place, false);
  return stepped(point.start, point.gap, weights[point.step]);
}

static uint32_t ramp_16(const char *block, unsigned place, bool is_signed) {
  static const int32_t weights[2][11] = {{0, 36, 72, 113, 144, 185, 221, 48, 96, 161, 209},
                                         {0, 36, 72, 114, 144, 186, 222, 48, 96, 162, 210}};
  const ramp_point point = ramp_point_of(block, place, is_signed);
  // A signed end is stretched to 32,767 by a last unit, which these steps take from the far end.
  const unsigned from_far_end = 1 << 3 | 1 << 5 | 1 << 6 | 1 << 9 | 1 << 10;
  const int32_t end = point.start + (from_far_end >> point.step & 1 ? point.gap : 0);
  const int32_t start = is_signed ? point.start * 258 + end / 64 : point.start * 257;
  return (uint32_t)(start + point.gap * weights[is_signed][point.step]);
}

void block_unpack(vm_texel_format format, const char *block, unsigned place, uint32_t texel[4]) {
  switch (format.packing) {
  case VM_PACKING_BC1: unpack_color(block, place, true, texel); break;
  case VM_PACKING_BC2:
    unpack_color(block + 8, place, false, texel);
    texel[3] = ((uint8_t)block[place / 2] >> 4 * (place % 2) & 15) * 17U;
    break;
  case VM_PACKING_BC3:
    unpack_color(block + 8, place, false, texel);
    texel[3] = ramp_8(block, place);
    break;
  case VM_PACKING_BC4:
    for (unsigned c = 0; c < format.channels; c++)
      texel[c] = ramp_16(block + 8 * c, place, format.kind == VM_CHANNEL_SNORM);
    break;
  case VM_PACKING_BC7: bc7_unpack(block, place, texel); break;
  default: bc6_unpack(block, place, format.packing == VM_PACKING_BC6_SIGNED, texel); break;
  }
}
