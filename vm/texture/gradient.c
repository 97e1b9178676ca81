// Chooses a level from gradients. The unit works in floats of ten bits, which are doubles here, and
// takes the longest of the two gradients and of the two diagonals between them.
#include <math.h>

#include "vm/texture/texel.h"

enum { PRECISION = 10 };

// 256 * log2(1 + i / 256), as an H100 has it.
static const uint8_t logarithms[256] = {
    0,   2,   4,   5,   6,   8,   9,   11,  12,  13,  15,  16,  18,  19,  20,  22,  23,  24,  26,
    27,  28,  30,  31,  32,  34,  35,  36,  38,  39,  40,  42,  43,  44,  45,  47,  48,  49,  50,
    52,  53,  54,  55,  57,  58,  59,  60,  62,  63,  64,  65,  66,  68,  69,  70,  71,  72,  74,
    75,  76,  77,  78,  79,  81,  82,  83,  84,  85,  86,  88,  89,  90,  91,  92,  93,  94,  95,
    97,  98,  99,  100, 101, 102, 103, 104, 105, 106, 107, 109, 110, 111, 112, 113, 114, 115, 116,
    117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 135, 136,
    137, 137, 138, 139, 140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154,
    155, 156, 157, 158, 159, 160, 161, 162, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172,
    173, 173, 174, 175, 176, 177, 178, 179, 180, 181, 181, 182, 183, 184, 185, 186, 187, 188, 188,
    189, 190, 191, 192, 193, 194, 195, 195, 196, 197, 198, 199, 200, 200, 201, 202, 203, 204, 205,
    205, 206, 207, 208, 209, 210, 210, 211, 212, 213, 214, 214, 215, 216, 217, 218, 218, 219, 220,
    221, 222, 222, 223, 224, 225, 226, 226, 227, 228, 229, 229, 230, 231, 232, 233, 233, 234, 235,
    236, 236, 237, 238, 239, 239, 240, 241, 242, 242, 243, 244, 245, 245, 246, 247, 248, 248, 249,
    250, 251, 251, 252, 253, 253, 254, 255, 255};

static double cut(double x) { return f64_from_bits(f64_bits(x) & UINT64_MAX << (53 - PRECISION)); }

// The greatest power of two that is no more than the magnitude.
static double scale_of(double x) { return f64_from_bits(f64_bits(x) & UINT64_C(0x7FF) << 52); }
static double last_place(double x) { return scale_of(x) / (1 << (PRECISION - 1)); }

static double times_size(float slope, int32_t size) {
  if (!(fabsf(slope) >= 0x1p-126F)) return 0;
  const double x = cut(fminf(fabsf(slope), 0x1p100F));
  return copysign(cut(x * cut(size) + 0.875 * last_place(x) * scale_of(size)), slope);
}

static double times_11_8ths(double x) {
  return x == 0 ? 0 : cut(floor(x * 1.375 / last_place(x) + 0.5) * last_place(x));
}

static double plus(double a, double b) {
  const double unit = last_place(fmax(fabs(a), fabs(b))) / 2;
  return unit == 0 ? 0 : cut((trunc(a / unit) + trunc(b / unit)) * unit);
}

// The longest side, 11/32 of the next, and a quarter of the last.
static double length_of(const double vector[3]) {
  const double x = fabs(vector[0]);
  const double y = fabs(vector[1]);
  const double z = fabs(vector[2]);
  const double middle = fmax(fmin(x, y), fmin(fmax(x, y), z));
  return cut(fmax(fmax(x, y), z) + times_11_8ths(middle) / 4 + fmin(fmin(x, y), z) / 4);
}

int32_t gradient_level(const float slopes[2][3], const int32_t size[3]) {
  double vectors[4][3];
  for (unsigned axis = 0; axis < 3; axis++) {
    const double across = vectors[0][axis] = times_size(slopes[0][axis], size[axis]);
    const double down = vectors[1][axis] = times_size(slopes[1][axis], size[axis]);
    vectors[2][axis] = times_11_8ths(fabs(plus(across, down))) / 2;
    vectors[3][axis] = times_11_8ths(fabs(plus(across, -down))) / 2;
  }
  double longest = 0x1p-100;
  for (unsigned i = 0; i < 4; i++) longest = fmax(longest, length_of(vectors[i]));
  const uint64_t bits = f64_bits(longest);
  return ((int32_t)(bits >> 52) - 1023) * WHOLE + logarithms[bits >> 44 & 255];
}
