// From coordinates to single texels. It is all inline, so that a caller whose probe has constant
// fields gets code for just that case.
#ifndef VM_TEXTURE_PROBE_H
#define VM_TEXTURE_PROBE_H

#include <math.h>

#include "base/macros.h"
#include "vm/texture/cube.h"
#include "vm/texture/texel.h"

enum { OUTSIDE = -1, OFFSET_BITS = 4, LEVEL_RANGE = 16, BASE_LEVEL = -2 * LEVEL_RANGE * WHOLE };

// A place in a texture, whatever the level.
typedef struct probe {
  const vm_texture *texture;
  vm_texel_reader *reader;
  vm_texel_format format; // These three are the texture's.
  vm_texture_shape shape;
  bool is_seamless;
  double at[3];
  int32_t offset[3];
  int32_t slice; // The layer or face, with fewer than three axes.
} probe;

VM_INLINE probe probe_of(const vm_texture *texture, vm_texel_reader *reader) {
  return (probe){texture, reader, texture->format, texture->shape,
                 .is_seamless = texture->is_seamless};
}

VM_INLINE unsigned axes_of(const probe *p) {
  return p->shape == VM_SHAPE_VOLUME ? 3 : p->shape == VM_SHAPE_LINES ? 1 : 2;
}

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
  if (p->shape != shape_of(how->geometry)) return false;
  const int32_t slices = texture->levels[0].size[2];
  UNROLLED for (unsigned axis = 0; axis < axes_of(p); axis++) {
    p->at[axis] = tamed(f32_from_bits(operands->at[axis]), 0x1p26F);
    p->offset[axis] = sign_extended(operands->offset[axis], offset_bits);
  }
  // The compiler lets the upper bits of a line's offset pass for one across it.
  if (how->geometry == PTX_GEOMETRY_1D)
    p->offset[1] = sign_extended(operands->offset[0] >> offset_bits, offset_bits);
  if (p->shape != VM_SHAPE_CUBES) {
    p->slice = (int32_t)min_u64(operands->layer, (uint64_t)slices - 1);
    return true;
  }
  float direction[3];
  memcpy(direction, operands->at, sizeof direction);
  p->slice = (int32_t)min_u64(operands->layer, (uint64_t)slices / CUBE_FACES - 1) * CUBE_FACES +
             cube_project(direction, p->at);
  return true;
}

VM_INLINE int32_t fixed_level(float level, float most) {
  return (int32_t)(tamed(level, most) * WHOLE);
}

VM_INLINE int32_t limited_level(const vm_texture *texture, int32_t level) {
  level += texture->level_bias;
  if (level > texture->greatest_level) level = texture->greatest_level;
  if (level < texture->least_level) level = texture->least_level;
  return (int32_t)clamped(level, 0, (texture->level_count - 1) * WHOLE);
}

VM_INLINE int32_t level_given(const vm_texture *texture, const ptx_image_modifiers *how,
                              uint32_t level) {
  if (texture->level_count == 1) return 0;
  return limited_level(texture, how->mip == PTX_MIP_LEVEL
                                    ? fixed_level(f32_from_bits(level), 2 * LEVEL_RANGE)
                                    : BASE_LEVEL);
}

// A normalised coordinate is cut to so many bits of fraction.
VM_INLINE unsigned coordinate_bits(const probe *p, const vm_texture_level *level) {
  int32_t longest = 0;
  UNROLLED for (unsigned i = 0; i < axes_of(p); i++) longest =
      level->size[i] > longest ? level->size[i] : longest;
  return 21 + (longest > 1 << 13) + (longest > 1 << 16);
}

// In 512ths of a texel.
VM_INLINE int64_t position_on(const probe *p, const vm_texture_level *level, unsigned axis) {
  const vm_texture *texture = p->texture;
  const int64_t offset = (int64_t)p->offset[axis] * 2 * WHOLE;
  if (!texture->is_normalized) return floor_of(p->at[axis] * 2 * WHOLE) + offset;
  const int32_t size = level->size[axis];
  const unsigned bits = coordinate_bits(p, level);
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
  const vm_texel_format format = p->format;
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
  texel_unpack(format, element, (unsigned)(x & 3) + 4 * (unsigned)(y & 3), texel);
}

VM_INLINE void read_nearest(const probe *p, const vm_texture_level *level, uint32_t texel[4]) {
  int32_t index[3] = {0, 0, p->slice};
  UNROLLED for (unsigned axis = 0; axis < axes_of(p); axis++) {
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
  UNROLLED for (unsigned c = 0; c < format.channels; c++) result[c] =
      texel_convert(channel_of(format, c), texel[c]);
}

#endif
