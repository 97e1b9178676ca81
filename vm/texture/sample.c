// From coordinates to texels and their weights.
#include <math.h>

#include "base/macros.h"
#include "vm/texture/cube.h"
#include "vm/texture/texel.h"

enum {
  OUTSIDE = -1,
  LEVEL_RANGE = 16,
  BASE_LEVEL = -2 * LEVEL_RANGE * WHOLE,
  OFFSET_BITS = 4,
  GATHER_OFFSET_BITS = 6
};

// A place in a texture, whatever the level.
typedef struct probe {
  const vm_texture *texture;
  vm_texel_reader *reader;
  unsigned axes;
  double at[3];
  int32_t offset[3];
  int32_t slice; // The layer or face, with fewer than three axes.
} probe;

VM_INLINE int64_t clamped(int64_t x, int64_t least, int64_t most) {
  return x > most ? most : x < least ? least : x;
}

// A zero for a subnormal or a NaN, and `most` for what is beyond it.
VM_INLINE float tamed(float x, float most) {
  return fabsf(x) > most ? copysignf(most, x) : fabsf(x) >= 0x1p-126F ? x : 0;
}

VM_INLINE int64_t floor_of(double x) { return (int64_t)x - (x < (double)(int64_t)x); }

VM_INLINE int32_t sign_extended(uint32_t bits, unsigned count) {
  return (int32_t)(bits << (32 - count)) >> (32 - count);
}

static int32_t fixed_level(float level, float most) {
  return (int32_t)(tamed(level, most) * WHOLE);
}

void vm_texture_set_levels(vm_texture *texture, float bias, float least, float greatest) {
  texture->level_bias = fixed_level(bias, LEVEL_RANGE - 1.0F / WHOLE);
  texture->least_level = fixed_level(least, LEVEL_RANGE);
  texture->greatest_level = fixed_level(greatest, LEVEL_RANGE);
}

VM_INLINE vm_texture_shape shape_of(ptx_geometry geometry) {
  static const vm_texture_shape shapes[PTX_GEOMETRY_A2DMS + 1] = {
      [PTX_GEOMETRY_1D] = VM_SHAPE_PLANES,   [PTX_GEOMETRY_2D] = VM_SHAPE_PLANES,
      [PTX_GEOMETRY_3D] = VM_SHAPE_VOLUME,   [PTX_GEOMETRY_A1D] = VM_SHAPE_LINES,
      [PTX_GEOMETRY_A2D] = VM_SHAPE_PLANES,  [PTX_GEOMETRY_CUBE] = VM_SHAPE_CUBES,
      [PTX_GEOMETRY_ACUBE] = VM_SHAPE_CUBES, [PTX_GEOMETRY_2DMS] = VM_SHAPE_PLANES,
      [PTX_GEOMETRY_A2DMS] = VM_SHAPE_PLANES};
  return shapes[geometry];
}

// False where the instruction does not suit the texture.
VM_INLINE bool aim(probe *p, const ptx_image_modifiers *how, const vm_texture_operands *operands,
                   unsigned offset_bits) {
  const vm_texture *texture = p->texture;
  if (texture->shape != shape_of(how->geometry)) return false;
  const int32_t slices = texture->levels[0].size[2];
  p->axes = texture->shape == VM_SHAPE_VOLUME ? 3 : texture->shape == VM_SHAPE_LINES ? 1 : 2;
  for (unsigned axis = 0; axis < 3; axis++) {
    p->at[axis] = tamed(f32_from_bits(operands->at[axis]), 0x1p26F);
    p->offset[axis] = sign_extended(operands->offset[axis], offset_bits);
  }
  // The compiler lets the upper bits of a line's offset pass for one across it.
  if (how->geometry == PTX_GEOMETRY_1D)
    p->offset[1] = sign_extended(operands->offset[0] >> offset_bits, offset_bits);
  if (texture->shape != VM_SHAPE_CUBES) {
    p->slice = (int32_t)min_u64(operands->layer, (uint64_t)slices - 1);
    return true;
  }
  float direction[3];
  memcpy(direction, operands->at, sizeof direction);
  p->slice = (int32_t)min_u64(operands->layer, (uint64_t)slices / CUBE_FACES - 1) * CUBE_FACES +
             cube_project(direction, p->at);
  return true;
}

// In 512ths of a texel. A normalised coordinate is first cut to a fixed number of bits.
VM_INLINE int64_t position_on(const probe *p, const vm_texture_level *level, unsigned axis) {
  const vm_texture *texture = p->texture;
  const int64_t offset = (int64_t)p->offset[axis] * 2 * WHOLE;
  if (!texture->is_normalized) return floor_of(p->at[axis] * 2 * WHOLE) + offset;
  const int32_t size = level->size[axis];
  int32_t longest = size;
  for (unsigned i = 0; i < p->axes; i++)
    longest = level->size[i] > longest ? level->size[i] : longest;
  const unsigned bits = 21 + (longest > 1 << 13) + (longest > 1 << 16);
  const vm_address_mode mode = texture->modes[axis];
  int64_t fixed = floor_of(p->at[axis] * (1 << bits));
  fixed = mode == VM_ADDRESS_WRAP || mode == VM_ADDRESS_MIRROR
              ? fixed & ((2 << bits) - 1)
              : clamped(fixed, -(64 << bits), 64 << bits);
  return (fixed * size >> (bits - FRACTION_BITS - 1)) + offset;
}

// The same in 256ths, from the centre of the first texel.
VM_INLINE int64_t between_centres(int64_t position) { return ((position + 1) >> 1) - WHOLE / 2; }

VM_INLINE int32_t addressed(vm_address_mode mode, int64_t index, int32_t size) {
  if (LIKELY((uint64_t)index < (uint64_t)size)) return (int32_t)index;
  if (mode == VM_ADDRESS_BORDER) return OUTSIDE;
  if (mode == VM_ADDRESS_CLAMP) return index < 0 ? 0 : size - 1;
  const int32_t period = mode == VM_ADDRESS_WRAP ? size : 2 * size;
  int32_t folded = (int32_t)index % period;
  folded += folded < 0 ? period : 0;
  return folded < size ? folded : period - 1 - folded;
}

VM_INLINE void read_texel(const probe *p, const vm_texture_level *level, int32_t x, int32_t y,
                          int32_t z, uint32_t texel[4]) {
  const vm_texel_format format = p->texture->format;
  if (UNLIKELY((x | y | z) < 0)) {
    memcpy(texel, p->texture->border, sizeof p->texture->border);
    return;
  }
  const unsigned shift = vm_block_shift(format);
  const uint64_t offset = level->offset + (uint64_t)z * level->slice_pitch +
                          (uint64_t)(y >> shift) * level->row_pitch +
                          (uint64_t)(x >> shift) * format.bytes;
  vm_texel_reader *reader = p->reader;
  const char *element =
      reader->bytes != NULL ? reader->bytes + offset : reader->reach(reader, offset);
  if (format.bits == 32 && format.channels == 1) {
    memcpy(texel, element, sizeof *texel);
  } else {
    texel_unpack(format, element, (unsigned)(x & 3) + 4 * (unsigned)(y & 3), texel);
  }
}

VM_INLINE void read_nearest(const probe *p, const vm_texture_level *level, uint32_t texel[4]) {
  int32_t index[3] = {0, 0, p->slice};
  for (unsigned axis = 0; axis < p->axes; axis++) {
    index[axis] = addressed(p->texture->modes[axis],
                            position_on(p, level, axis) >> (FRACTION_BITS + 1), level->size[axis]);
  }
  read_texel(p, level, index[0], index[1], index[2], texel);
}

VM_INLINE void start_result(vm_texel_format format, uint32_t result[4]) {
  memset(result, 0, 4 * sizeof *result);
  if (format.is_opaque) result[3] = f32_bits(1);
}

VM_INLINE void convert(vm_texel_format format, const uint32_t texel[4], uint32_t result[4]) {
  for (unsigned c = 0; c < format.channels; c++)
    result[c] = format.bits == 32 ? texel[c] : texel_convert(channel_of(format, c), texel[c]);
}

// The two texels around a place on each axis, and how much of the second there is.
typedef struct neighbours {
  int32_t index[3][2];
  int32_t share[3];
} neighbours;

// On a seamless cube the indexes may be one off the face.
VM_INLINE neighbours neighbours_of(const probe *p, const vm_texture_level *level, bool gathers) {
  neighbours around = {.index[2] = {p->slice}};
  for (unsigned axis = 0; axis < p->axes; axis++) {
    const vm_address_mode mode = p->texture->modes[axis];
    const bool crosses = p->texture->is_seamless;
    const int32_t size = level->size[axis];
    int64_t at = between_centres(position_on(p, level, axis));
    if (crosses) at = clamped(at, -WHOLE / 2, (int64_t)size * WHOLE - WHOLE / 2);
    if (mode == VM_ADDRESS_CLAMP && !gathers && !crosses)
      at = clamped(at, 0, (int64_t)(size - 1) * WHOLE);
    around.share[axis] = (int32_t)(at & (WHOLE - 1));
    for (int side = 0; side < 2; side++) {
      const int64_t index = (at >> FRACTION_BITS) + side;
      around.index[axis][side] = crosses ? (int32_t)index : addressed(mode, index, size);
    }
  }
  return around;
}

static bool is_off_face(int32_t index, const vm_texture_level *level) {
  return index < 0 || index >= level->size[0];
}

// `corner` is x + 2 * y. Past a corner of a seamless cube there is no texel, and it gives false.
VM_INLINE bool read_corner(const probe *p, const vm_texture_level *level, const neighbours *around,
                           unsigned corner, int32_t z, uint32_t texel[4]) {
  int32_t x = around->index[0][corner & 1];
  int32_t y = around->index[1][corner >> 1];
  if (p->texture->is_seamless && (is_off_face(x, level) || is_off_face(y, level))) {
    if (is_off_face(x, level) && is_off_face(y, level)) return false;
    int32_t at[3] = {x, y, z % CUBE_FACES};
    z -= at[2];
    cube_cross_edge(level->size[0], at);
    x = at[0];
    y = at[1];
    z += at[2];
  }
  read_texel(p, level, x, y, z, texel);
  return true;
}

VM_INLINE int32_t share_of(int32_t weight, int32_t share, bool half_goes_up) {
  return (weight * share + WHOLE / 2 - !half_goes_up) >> FRACTION_BITS;
}

// A weight is divided across, and then each part down.
VM_INLINE void read_square(const probe *p, const vm_texture_level *level, const neighbours *around,
                           int32_t z, int32_t weight, texel_square *square) {
  const int32_t right = share_of(weight, around->share[0], true);
  const int32_t lower_left = share_of(weight - right, around->share[1], false);
  const int32_t lower_right = share_of(right, around->share[1], true);
  int32_t weights[4] = {weight - right - lower_left, right - lower_right, lower_left, lower_right};
  for (unsigned corner = 0; p->texture->is_seamless && corner < 4; corner++) {
    if (!is_off_face(around->index[0][corner & 1], level) ||
        !is_off_face(around->index[1][corner >> 1], level))
      continue;
    const int32_t third = (weights[corner] + 1) / 3;
    weights[corner ^ 1] += third;
    weights[corner ^ 2] += third;
    weights[corner ^ 3] += weights[corner] - 2 * third;
  }
  uint32_t count = 0;
  for (unsigned corner = 0; corner < 4; corner++) {
    const bool is_used =
        ((corner & 1) == 0 || around->share[0] != 0) && (corner < 2 || around->share[1] != 0);
    if (is_used && read_corner(p, level, around, corner, z, square->texels[count]))
      square->weights[count++] = weights[corner];
  }
  square->count = count;
}

// Adds the squares of one level, and gives their end.
VM_INLINE texel_square *read_level(const probe *p, const vm_texture_level *level, int32_t weight,
                                   texel_square *square) {
  if (!p->texture->blends_texels) {
    square->count = 1;
    square->weights[0] = weight;
    read_nearest(p, level, square->texels[0]);
    return square + 1;
  }
  const neighbours around = neighbours_of(p, level, false);
  const int32_t far = share_of(weight, around.share[2], false);
  for (int side = 0; side < 2; side++) {
    const int32_t part = side == 0 ? weight - far : far;
    if (part != 0) read_square(p, level, &around, around.index[2][side], part, square++);
  }
  return square;
}

VM_INLINE int32_t limited_level(const vm_texture *texture, int32_t level) {
  level += texture->level_bias;
  if (level > texture->greatest_level) level = texture->greatest_level;
  if (level < texture->least_level) level = texture->least_level;
  return (int32_t)clamped(level, 0, (texture->level_count - 1) * WHOLE);
}

static void filter(const probe *p, int32_t level, uint32_t result[4]) {
  const vm_texture *texture = p->texture;
  if (!texture->blends_levels) level = (level + WHOLE / 2) & -WHOLE;
  const vm_texture_level *first = &texture->levels[level >> FRACTION_BITS];
  const int32_t coarse = level & (WHOLE - 1);
  texel_square squares[4];
  if (!texture->blends_texels && !texture->blends_levels) {
    read_nearest(p, first, squares->texels[0]);
    convert(texture->format, squares->texels[0], result);
    return;
  }
  texel_square *end = squares;
  for (int next = 0; next <= (coarse != 0); next++)
    end = read_level(p, first + next, next ? coarse : WHOLE - coarse, end);
  texel_blend(texture->format, squares, (unsigned)(end - squares), result);
}

// A long, thin footprint is covered by pairs of samples along it, from a finer level. This follows
// the unit's method, but not its rounding.
static void filter_along(const probe *p, const float slopes[2][3], uint32_t result[4]) {
  const vm_texture *texture = p->texture;
  const int32_t *size = texture->levels[0].size;
  const double unit[2] = {texture->is_normalized ? size[0] : 1,
                          texture->is_normalized ? size[1] : 1};
  const double a = (double)tamed(slopes[0][0], 0x1p26F) * unit[0],
               b = (double)tamed(slopes[1][0], 0x1p26F) * unit[0];
  const double c = (double)tamed(slopes[0][1], 0x1p26F) * unit[1],
               d = (double)tamed(slopes[1][1], 0x1p26F) * unit[1];
  const double even = hypot(a + d, c - b) / 2;
  const double odd = hypot(a - d, c + b) / 2;
  const double major = fmax(even + odd, 0x1p-100);
  const double minor = fmax(fabs(even - odd), major / texture->anisotropy);
  const double angle = (atan2(c - b, a + d) + atan2(c + b, a - d)) / 2;
  const int32_t level = limited_level(texture, fixed_level((float)log2(minor), 2 * LEVEL_RANGE));
  const double spacing = fmax(minor, 1);
  const double reach = fmax(major / spacing, 1) / 2; // In samples, to each side.
  float sum[4] = {0};
  for (int i = -(int)ceil(reach); i < (int)ceil(reach); i++) {
    const double centre = reach < 1 ? (2 * i + 1) * (reach - 0.5) : i + 0.5;
    const double weight = fmin(reach - fabs(i + 0.5) + 0.5, 1) / (2 * reach);
    probe moved = *p;
    moved.at[0] += centre * spacing * cos(angle) / unit[0];
    moved.at[1] += centre * spacing * sin(angle) / unit[1];
    filter(&moved, level, result);
    for (unsigned k = 0; k < 4; k++) sum[k] += (float)weight * f32_from_bits(result[k]);
  }
  memcpy(result, sum, sizeof sum);
}

static void sample_by_gradients(const probe *p, const ptx_image_modifiers *how,
                                const vm_texture_operands *operands, uint32_t result[4]) {
  const vm_texture *texture = p->texture;
  float slopes[2][3];
  float direction[3];
  memcpy(slopes, operands->slopes, sizeof slopes);
  memcpy(direction, operands->at, sizeof direction);
  if (texture->shape == VM_SHAPE_CUBES) cube_slopes(direction, slopes);
  if (texture->anisotropy > 1 && texture->blends_texels && texture->shape == VM_SHAPE_PLANES &&
      how->geometry != PTX_GEOMETRY_1D) {
    filter_along(p, slopes, result);
  } else {
    filter(p, limited_level(texture, gradient_level(slopes, texture->levels[0].size)), result);
  }
}

void vm_texture_sample(const vm_texture *texture, const ptx_image_modifiers *how,
                       const vm_texture_operands *operands, vm_texel_reader *reader,
                       uint32_t result[4]) {
  probe p = {.texture = texture, .reader = reader};
  start_result(texture->format, result);
  if (!aim(&p, how, operands, OFFSET_BITS)) return;
  if (how->mip == PTX_MIP_GRAD) {
    sample_by_gradients(&p, how, operands, result);
  } else if (texture->level_count == 1) {
    filter(&p, 0, result);
  } else {
    const int32_t level = how->mip == PTX_MIP_LEVEL
                              ? fixed_level(f32_from_bits(operands->level), 2 * LEVEL_RANGE)
                              : BASE_LEVEL;
    filter(&p, limited_level(texture, level), result);
  }
}

void vm_texture_gather(const vm_texture *texture, const ptx_image_modifiers *how,
                       const vm_texture_operands *operands, vm_texel_reader *reader,
                       uint32_t result[4]) {
  static const uint8_t corners[4] = {2, 3, 1, 0};
  probe p = {.texture = texture, .reader = reader};
  memset(result, 0, 4 * sizeof *result);
  if (!aim(&p, how, operands, GATHER_OFFSET_BITS)) return;
  const neighbours around = neighbours_of(&p, texture->levels, true);
  // Each texel passes through the filter, as if all the weight were on it.
  for (unsigned i = 0; i < 4; i++) {
    uint32_t blended[4];
    texel_square square = {.count = 1, .weights = {WHOLE}};
    if (!read_corner(&p, texture->levels, &around, corners[i], p.slice, square.texels[0])) {
      square = (texel_square){.count = 3, .weights = {WHOLE / 3, WHOLE / 3, WHOLE / 3 + 1}};
      for (unsigned other = 0; other < 3; other++)
        read_corner(&p, texture->levels, &around, corners[i] ^ (other + 1), p.slice,
                    square.texels[other]);
    }
    start_result(texture->format, blended);
    if (texture->format.kind <= VM_CHANNEL_SIGNED) {
      convert(texture->format, square.texels[0], blended);
    } else {
      texel_blend(texture->format, &square, 1, blended);
    }
    result[i] = blended[how->component];
  }
}

// No address mode applies. A texel outside reads as zeros, or with a level given is clamped.
void vm_texture_fetch(const vm_texture *texture, const ptx_image_modifiers *how,
                      const vm_texture_operands *operands, vm_texel_reader *reader,
                      uint32_t result[4]) {
  const bool is_line = how->geometry == PTX_GEOMETRY_1D;
  start_result(texture->format, result);
  if (texture->shape != (is_line ? VM_SHAPE_BUFFER : shape_of(how->geometry)) ||
      operands->level >= texture->level_count)
    return;
  const vm_texture_level *level = &texture->levels[operands->level];
  int32_t index[3];
  for (unsigned axis = 0; axis < 3; axis++) {
    int64_t at = (int64_t)(int32_t)operands->at[axis] +
                 (is_line ? 0 : sign_extended(operands->offset[axis], OFFSET_BITS)) +
                 (axis == 2 ? operands->layer : 0);
    if (how->mip == PTX_MIP_LEVEL) at = clamped(at, 0, level->size[axis] - 1);
    if (at < 0 || at >= level->size[axis]) return;
    index[axis] = (int32_t)at;
  }
  uint32_t texel[4];
  read_texel(&(probe){.texture = texture, .reader = reader}, level, index[0], index[1], index[2],
             texel);
  convert(texture->format, texel, result);
}

// Layers count as the dimension after the last.
void vm_texture_query(const vm_texture *texture, const ptx_image_modifiers *how,
                      const vm_texture_operands *operands, vm_texel_reader *reader,
                      uint32_t result[4]) {
  (void)reader;
  memset(result, 0, 4 * sizeof *result);
  if (operands->level >= texture->level_count) return;
  const int32_t *size = texture->levels[operands->level].size;
  int32_t told[3] = {size[0], size[1], texture->is_layered ? size[2] : 0};
  switch (texture->shape) {
  case VM_SHAPE_BUFFER: told[1] = 0; break;
  case VM_SHAPE_LINES:
    told[1] = told[2];
    told[2] = 0;
    break;
  case VM_SHAPE_VOLUME: told[2] = size[2]; break;
  case VM_SHAPE_CUBES: told[2] /= CUBE_FACES; break;
  default: break;
  }
  result[0] = (uint32_t)told[how->query - PTX_QUERY_WIDTH];
}

bool vm_surface_locate(const vm_texture *surface, const ptx_image_modifiers *how, int64_t x,
                       const vm_texture_operands *operands, uint32_t size, uint64_t *offset) {
  const vm_texture_level *level = surface->levels;
  const vm_texture_shape shape =
      how->geometry == PTX_GEOMETRY_1D ? VM_SHAPE_LINES : shape_of(how->geometry);
  const bool is_first_slice = shape == VM_SHAPE_PLANES && surface->shape == VM_SHAPE_VOLUME;
  const int64_t row = (int64_t)level->size[0] * surface->format.bytes;
  if ((shape != surface->shape && !is_first_slice) || row < size) return false;
  const int64_t at[3] = {x, (int32_t)operands->at[1],
                         (int64_t)(int32_t)operands->at[2] + operands->layer};
  const int64_t last[3] = {(row - size) / size * size, level->size[1] - 1, level->size[2] - 1};
  const uint64_t pitches[3] = {1, level->row_pitch, is_first_slice ? 0 : level->slice_pitch};
  *offset = level->offset;
  for (unsigned axis = 0; axis < 3; axis++) {
    const int64_t within = clamped(at[axis], 0, last[axis]);
    if (within != at[axis] && how->outside != PTX_OUTSIDE_CLAMP) return false;
    *offset += (uint64_t)within * pitches[axis];
  }
  return true;
}
