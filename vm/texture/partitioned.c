// BC6H and BC7, which their specification defines exactly. A block's texels fall into one to three
// subsets, each with its own two ends.
#include "vm/texture/blocks.h"

#include <string.h>

// For two subsets and for three: two bits for each texel's subset, and then the anchors, which are
// the texels of the later subsets whose indexes lack their top bit.
static const uint32_t partitions[2][64] = {
    {0x50505050, 0x40404040, 0x54545454, 0x54505040, 0x50404000, 0x55545450, 0x55545040,
     0x54504000, 0x50400000, 0x55555450, 0x55544000, 0x54400000, 0x55555440, 0x55550000,
     0x55555500, 0x55000000, 0x55150100, 0x00004054, 0x15010000, 0x00405054, 0x00004050,
     0x15050100, 0x05010000, 0x40505054, 0x00404050, 0x05010100, 0x14141414, 0x05141450,
     0x01155440, 0x00555500, 0x15014054, 0x05414150, 0x44444444, 0x55005500, 0x11441144,
     0x05055050, 0x05500550, 0x11114444, 0x41144114, 0x44111144, 0x15055054, 0x01055040,
     0x05041050, 0x05455150, 0x14414114, 0x50050550, 0x41411414, 0x00141400, 0x00041504,
     0x00105410, 0x10541000, 0x04150400, 0x50410514, 0x41051450, 0x05415014, 0x14054150,
     0x41050514, 0x41505014, 0x40011554, 0x54150140, 0x50505500, 0x00555050, 0x15151010,
     0x54540404},
    {0xAA685050, 0x6A5A5040, 0x5A5A4200, 0x5450A0A8, 0xA5A50000, 0xA0A05050, 0x5555A0A0,
     0x5A5A5050, 0xAA550000, 0xAA555500, 0xAAAA5500, 0x90909090, 0x94949494, 0xA4A4A4A4,
     0xA9A59450, 0x2A0A4250, 0xA5945040, 0x0A425054, 0xA5A5A500, 0x55A0A0A0, 0xA8A85454,
     0x6A6A4040, 0xA4A45000, 0x1A1A0500, 0x0050A4A4, 0xAAA59090, 0x14696914, 0x69691400,
     0xA08585A0, 0xAA821414, 0x50A4A450, 0x6A5A0200, 0xA9A58000, 0x5090A0A8, 0xA8A09050,
     0x24242424, 0x00AA5500, 0x24924924, 0x24499224, 0x50A50A50, 0x500AA550, 0xAAAA4444,
     0x66660000, 0xA5A0A5A0, 0x50A050A0, 0x69286928, 0x44AAAA44, 0x66666600, 0xAA444444,
     0x54A854A8, 0x95809580, 0x96969600, 0xA85454A8, 0x80959580, 0xAA141414, 0x96960000,
     0xAAAA1414, 0xA05050A0, 0xA0A5A5A0, 0x96000000, 0x40804080, 0xA9A8A9A8, 0xAAAAAA44,
     0x2A4A5254}};
static const uint8_t anchors[3][64] = {
    {15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 2,  8, 2, 2, 8,
     8,  15, 2,  8,  2,  2,  8,  8,  2,  2,  15, 15, 6,  8,  2,  8,  15, 15, 2, 8, 2, 2,
     2,  15, 15, 6,  6,  2,  6,  8,  15, 15, 2,  2,  15, 15, 15, 15, 15, 2,  2, 15},
    {3,  3,  15, 15, 8, 3,  15, 15, 8,  8,  6, 6,  6, 5,  3, 3,  3,  3,  8,  15, 3,  3,
     6,  10, 5,  8,  8, 6,  8,  5,  15, 15, 8, 15, 3, 5,  6, 10, 8,  15, 15, 3,  15, 5,
     15, 15, 15, 15, 3, 15, 5,  5,  5,  8,  5, 10, 5, 10, 8, 13, 15, 12, 3,  3},
    {15, 8, 8, 3,  15, 15, 3,  8,  15, 15, 15, 15, 15, 15, 15, 8,  15, 8,  15, 3,  15, 8,
     15, 8, 3, 15, 6,  10, 15, 15, 10, 8,  15, 3,  15, 10, 10, 8,  9,  10, 6,  15, 8,  15,
     3,  6, 6, 8,  15, 3,  15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 3,  15, 15, 8}};

typedef struct bit_stream {
  unsigned __int128 rest;
} bit_stream;

static uint32_t take(bit_stream *bits, unsigned count) {
  const uint32_t value = (uint32_t)bits->rest & ((1U << count) - 1);
  bits->rest >>= count;
  return value;
}

static unsigned subset_of(unsigned subsets, unsigned partition, unsigned place) {
  return subsets == 1 ? 0 : partitions[subsets - 2][partition] >> 2 * place & 3;
}

// Takes all sixteen indexes, and gives the weight of the second end at `place`, out of 64.
static int32_t take_weight(bit_stream *bits, unsigned width, unsigned subsets, unsigned partition,
                           unsigned place) {
  unsigned short_ones = 1;
  for (unsigned s = 1; s < subsets; s++) short_ones |= 1U << anchors[subsets + s - 3][partition];
  bit_stream own = *bits;
  own.rest >>= width * place - (unsigned)__builtin_popcount(short_ones & ((1U << place) - 1));
  bits->rest >>= 16 * width - subsets;
  const uint32_t last = (1U << width) - 1;
  return (int32_t)((take(&own, width - (short_ones >> place & 1)) * 64 + last / 2) / last);
}

static int32_t between(int32_t first, int32_t second, int32_t weight) {
  return (first * (64 - weight) + second * weight + 32) >> 6;
}

// The widths of a mode's fields. Ends may share a lowest bit: one for each end, or for each subset.
typedef struct bc7_mode {
  uint8_t subsets, partition, rotation, swap, color, alpha, end_bit, subset_bit, index, other_index;
} bc7_mode;

void bc7_unpack(const char *block, unsigned place, uint32_t texel[4]) {
  static const bc7_mode modes[] = {{3, 4, 0, 0, 4, 0, 1, 0, 3, 0}, {2, 6, 0, 0, 6, 0, 0, 1, 3, 0},
                                   {3, 6, 0, 0, 5, 0, 0, 0, 2, 0}, {2, 6, 0, 0, 7, 0, 1, 0, 2, 0},
                                   {1, 0, 2, 1, 5, 6, 0, 0, 2, 3}, {1, 0, 2, 0, 7, 8, 0, 0, 2, 2},
                                   {1, 0, 0, 0, 7, 7, 1, 0, 4, 0}, {2, 6, 0, 0, 5, 5, 1, 0, 2, 0}};
  memset(texel, 0, 4 * sizeof *texel);
  if (block[0] == 0) return;
  bit_stream bits;
  memcpy(&bits.rest, block, sizeof bits.rest);
  const unsigned number = (unsigned)__builtin_ctz((uint8_t)block[0]);
  const bc7_mode mode = modes[number];
  take(&bits, number + 1);
  const unsigned partition = take(&bits, mode.partition);
  const unsigned rotation = take(&bits, mode.rotation);
  const unsigned swaps = take(&bits, mode.swap);
  const unsigned first = 2 * subset_of(mode.subsets, partition, place);
  uint32_t ends[4][6];
  for (unsigned c = 0; c < 4; c++)
    for (unsigned e = 0; e < 2U * mode.subsets; e++)
      ends[c][e] = take(&bits, c < 3 ? mode.color : mode.alpha);
  const unsigned shared = mode.end_bit | mode.subset_bit;
  const uint32_t lowest = take(&bits, mode.subsets * (2U * mode.end_bit + mode.subset_bit));
  int32_t weights[2];
  weights[0] = weights[1] = take_weight(&bits, mode.index, mode.subsets, partition, place);
  if (mode.other_index != 0) weights[!swaps] = take_weight(&bits, mode.other_index, 1, 0, place);
  texel[3] = UINT8_MAX;
  for (unsigned c = 0; c < (mode.alpha != 0 ? 4U : 3U); c++) {
    const unsigned width = (c < 3 ? mode.color : mode.alpha) + shared;
    int32_t wide[2];
    for (unsigned e = first; e < first + 2; e++) {
      const uint32_t end = (ends[c][e] << shared | (lowest >> (e >> mode.subset_bit) & shared))
                           << (8 - width);
      wide[e - first] = (int32_t)(end | end >> width);
    }
    texel[c] = (uint32_t)between(wide[0], wide[1], weights[c == 3]);
  }
  if (rotation == 0) return;
  const uint32_t alpha = texel[3];
  texel[3] = texel[rotation - 1];
  texel[rotation - 1] = alpha;
}

// Each mode's fields in order: a channel, an end, and its first and last bit in hexadecimal.
static const char *const bc6_layouts[32] = {
    [0] = "g244b244b344r009g009b009r104g344g203g104b300g303b104b311b203r204b322r304b333",
    [1] = "g255g345r006b301b244g006b255b322g244b006b333b354r105g203g105g303b105b203r205r305",
    [2] = "r009g009b009r104r0aag203g103g0aab300g303b103b0aab311b203r204b322r304b333",
    [6] = "r009g009b009r103r0aag344g203g104g0aag303b103b0aab311b203r203b300b322r303g244b333",
    [10] = "r009g009b009r103r0aab244g203g103g0aab300g303b104b0aab203r203b312r303b343",
    [14] = "r008b244g008g244b008b344r104g344g203g104b300g303b104b311b203r204b322r304b333",
    [18] = "r007g344b244g007b322g244b007b334r105g203g104b300g303b104b311b203r205r305",
    [22] = "r007b300b244g007g254b007g355b344r104g344g203g105g303b104b311b203r204b322r304b333",
    [26] = "r007b311b244g007b255g244b007b354r104g344g203g104b300g303b105b203r204b322r304b333",
    [30] = "r005g344b301b244g005g255b255b322g244b005g355b333b354r105g203g105g303b105b203r205r305",
    [3] = "r009g009b009r109g109b109",
    [7] = "r009g009b009r108r0aag108g0aab108b0aa",
    [11] = "r009g009b009r107r0bag107g0bab107b0ba",
    [15] = "r009g009b009r103r0fag103g0fab103b0fa",
};

static int digit(char c) { return c <= '9' ? c - '0' : c - 'a' + 10; }

// `widths` gets those of each channel's first end, and of its others.
static void take_ends(bit_stream *bits, const char *layout, int32_t ends[3][4], int widths[3][2]) {
  for (; *layout != '\0'; layout += 4) {
    const int c = layout[0] == 'r' ? 0 : layout[0] == 'g' ? 1 : 2;
    const int end = digit(layout[1]);
    const int last = digit(layout[3]);
    for (int bit = digit(layout[2]);; bit += bit < last ? 1 : -1) {
      ends[c][end] |= (int32_t)take(bits, 1) << bit;
      if (widths[c][end > 0] <= bit) widths[c][end > 0] = bit + 1;
      if (bit == last) break;
    }
  }
}

static int32_t wrapped(int32_t value, int width, bool is_signed) {
  const uint32_t top = (uint32_t)value << (32 - width);
  return is_signed ? (int32_t)top >> (32 - width) : (int32_t)(top >> (32 - width));
}

// To 16 bits, of which a sign takes one.
static int32_t widened(int32_t value, int width, bool is_signed) {
  const int32_t magnitude = value < 0 ? -value : value;
  const int bits = width - is_signed;
  const int wanted = 16 - is_signed;
  if (bits >= 15 || value == 0) return value;
  const int32_t wide =
      magnitude >= (1 << bits) - 1 ? (1 << wanted) - 1 : (2 * magnitude + 1) << (wanted - 1 - bits);
  return value < 0 ? -wide : wide;
}

void bc6_unpack(const char *block, unsigned place, bool is_signed, uint32_t texel[4]) {
  bit_stream bits;
  memcpy(&bits.rest, block, sizeof bits.rest);
  const unsigned mode = take(&bits, (block[0] & 2) != 0 ? 5 : 2);
  memset(texel, 0, 4 * sizeof *texel);
  if (bc6_layouts[mode] == NULL) return;
  int32_t ends[3][4] = {0};
  int widths[3][2] = {{1, 1}, {1, 1}, {1, 1}};
  take_ends(&bits, bc6_layouts[mode], ends, widths);
  const unsigned subsets = mode % 4 == 3 ? 1 : 2;
  const unsigned partition = take(&bits, subsets == 2 ? 5 : 0);
  const unsigned first = 2 * subset_of(subsets, partition, place);
  const int32_t weight = take_weight(&bits, subsets == 2 ? 3 : 4, subsets, partition, place);
  for (unsigned c = 0; c < 3; c++) {
    const int width = widths[c][0];
    int32_t wide[2];
    for (unsigned i = 0; i < 2; i++) {
      const unsigned e = first + i;
      // An end that is narrower than the first is a difference from it.
      const bool is_relative = e > 0 && widths[c][1] < width;
      const int32_t end =
          is_relative ? ends[c][0] + wrapped(ends[c][e], widths[c][1], true) : ends[c][e];
      wide[i] = widened(wrapped(end, width, is_signed), width, is_signed);
    }
    const int32_t value = between(wide[0], wide[1], weight);
    const uint32_t magnitude = (uint32_t)(value < 0 ? -value : value) * 31 >> (is_signed ? 5 : 6);
    texel[c] = value < 0 && magnitude != 0 ? magnitude | 0x8000 : magnitude;
  }
}
