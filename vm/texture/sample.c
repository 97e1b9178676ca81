// Filtered samples: which texels they take, and with what weights.
#include "vm/texture/blend.h"
#include "vm/texture/probe.h"

enum { GATHER_OFFSET_BITS = 6 };

void vm_texture_set_levels(vm_texture *texture, float bias, float least, float greatest) {
  texture->level_bias = fixed_level(bias, LEVEL_RANGE - 1.0F / WHOLE);
  texture->least_level = fixed_level(least, LEVEL_RANGE);
  texture->greatest_level = fixed_level(greatest, LEVEL_RANGE);
}

// The two texels around a place on each axis, and how much of the second there is.
typedef struct neighbours {
  int32_t index[3][2];
  int32_t share[3];
} neighbours;

// On a seamless cube the indexes may be one off the face.
VM_INLINE neighbours neighbours_of(const probe *p, const vm_texture_level *level, bool gathers) {
  neighbours around = {.index[2] = {p->slice}};
  UNROLLED for (unsigned axis = 0; axis < axes_of(p); axis++) {
    const vm_address_mode mode = p->texture->modes[axis];
    const bool crosses = p->is_seamless;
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
  if (p->is_seamless && (is_off_face(x, level) || is_off_face(y, level))) {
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

// A weight is divided across, and then each part down.
VM_INLINE void read_square(const probe *p, const vm_texture_level *level, const neighbours *around,
                           int32_t z, int32_t weight, texel_square *square) {
  const int32_t right = share_of(weight, around->share[0], true);
  const int32_t lower_left = share_of(weight - right, around->share[1], false);
  const int32_t lower_right = share_of(right, around->share[1], true);
  int32_t weights[4] = {weight - right - lower_left, right - lower_right, lower_left, lower_right};
  for (unsigned corner = 0; p->is_seamless && corner < 4; corner++) {
    if (!is_off_face(around->index[0][corner & 1], level) ||
        !is_off_face(around->index[1][corner >> 1], level))
      continue;
    const int32_t third = (weights[corner] + 1) / 3;
    weights[corner ^ 1] += third;
    weights[corner ^ 2] += third;
    weights[corner ^ 3] += weights[corner] - 2 * third;
  }
  // The corner that is always read comes first, unless it is past a seamless cube's own.
  const bool lacks_first = !read_corner(p, level, around, 0, z, square->texels[0]);
  if (lacks_first) read_corner(p, level, around, 3, z, square->texels[0]);
  square->weights[0] = lacks_first ? 0 : weights[0];
  UNROLLED for (unsigned corner = 1; corner < 4; corner++) {
    const bool is_used =
        ((corner & 1) == 0 || around->share[0] != 0) && (corner < 2 || around->share[1] != 0);
    const bool is_read =
        is_used && read_corner(p, level, around, corner, z, square->texels[corner]);
    square->weights[corner] = is_read ? weights[corner] : 0;
    if (!is_read) memcpy(square->texels[corner], square->texels[0], sizeof square->texels[0]);
  }
}

// Puts all the weight on the first texel.
VM_INLINE void fill_square(texel_square *square, int32_t weight) {
  square->weights[0] = weight;
  for (unsigned corner = 1; corner < 4; corner++) {
    square->weights[corner] = 0;
    memcpy(square->texels[corner], square->texels[0], sizeof square->texels[0]);
  }
}

// Adds the squares of one level, and gives their end.
VM_INLINE texel_square *read_level(const probe *p, const vm_texture_level *level, int32_t weight,
                                   texel_square *square) {
  if (!p->texture->blends_texels) {
    read_nearest(p, level, square->texels[0]);
    fill_square(square, weight);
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

VM_INLINE void filter_inline(const probe *p, int32_t level, uint32_t result[4]) {
  const vm_texture *texture = p->texture;
  if (!texture->blends_levels) level = (level + WHOLE / 2) & -WHOLE;
  const vm_texture_level *first = &texture->levels[level >> FRACTION_BITS];
  const int32_t coarse = level & (WHOLE - 1);
  texel_square squares[4];
  if (!texture->blends_texels && !texture->blends_levels) {
    read_nearest(p, first, squares->texels[0]);
    convert(p->format, squares->texels[0], result);
    return;
  }
  texel_square *end = squares;
  for (int next = 0; next <= (coarse != 0); next++)
    end = read_level(p, first + next, next ? coarse : WHOLE - coarse, end);
  texel_blend(p->format, squares, (unsigned)(end - squares), result);
}

static void filter(const probe *p, int32_t level, uint32_t result[4]) {
  filter_inline(p, level, result);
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

static void sample_any(const vm_texture *texture, const ptx_image_modifiers *how,
                       const vm_texture_operands *operands, vm_texel_reader *reader,
                       uint32_t result[4]) {
  probe p = probe_of(texture, reader);
  start_result(texture->format, result);
  if (!aim(&p, how, operands, OFFSET_BITS)) return;
  if (how->mip == PTX_MIP_GRAD) {
    sample_by_gradients(&p, how, operands, result);
  } else {
    filter(&p, level_given(texture, how, operands->level), result);
  }
}

// The same, compiled for each of the commonest textures: X(shape, kind, bits, channels).
// clang-format off
#define COMMON_TEXTURES(X) \
  X(PLANES, FLOAT, 32, 1) X(PLANES, FLOAT, 32, 2) X(PLANES, FLOAT, 32, 4) X(VOLUME, FLOAT, 32, 1) \
  X(PLANES, UNORM, 8, 1) X(PLANES, UNORM, 8, 4) X(VOLUME, UNORM, 8, 1) \
  X(PLANES, UNSIGNED, 8, 1) X(PLANES, UNSIGNED, 8, 4)
// clang-format on

#define PLAIN_FORMAT(kind, bits, channels)                                                         \
  ((vm_texel_format){VM_CHANNEL_##kind, bits, channels, (bits) / 8 * (channels), VM_PACKING_PLAIN, \
                     false})

#define DEFINE_SAMPLER(form, kind, bits, channels)                                                 \
  static void sample_##form##_##kind##_##channels(                                                 \
      const vm_texture *texture, const ptx_image_modifiers *how,                                   \
      const vm_texture_operands *operands, vm_texel_reader *reader, uint32_t result[4]) {          \
    probe p = {texture, reader, PLAIN_FORMAT(kind, bits, channels), .shape = VM_SHAPE_##form};     \
    start_result(p.format, result);                                                                \
    if (aim(&p, how, operands, OFFSET_BITS))                                                       \
      filter_inline(&p, level_given(texture, how, operands->level), result);                       \
  }
COMMON_TEXTURES(DEFINE_SAMPLER)

vm_sampler *vm_texture_sampler(const vm_texture *texture, const ptx_image_modifiers *how) {
#define CHOOSE_SAMPLER(form, kind, bits, channels)                                                 \
  if (texture->shape == VM_SHAPE_##form &&                                                         \
      memcmp(&texture->format, &PLAIN_FORMAT(kind, bits, channels), sizeof texture->format) == 0)  \
    return sample_##form##_##kind##_##channels;
  if (how->mip == PTX_MIP_GRAD) return sample_any;
  COMMON_TEXTURES(CHOOSE_SAMPLER)
  return sample_any;
}

void vm_texture_gather(const vm_texture *texture, const ptx_image_modifiers *how,
                       const vm_texture_operands *operands, vm_texel_reader *reader,
                       uint32_t result[4]) {
  static const uint8_t corners[4] = {2, 3, 1, 0};
  probe p = probe_of(texture, reader);
  memset(result, 0, 4 * sizeof *result);
  if (!aim(&p, how, operands, GATHER_OFFSET_BITS)) return;
  const neighbours around = neighbours_of(&p, texture->levels, true);
  // Each texel passes through the filter, as if all the weight were on it.
  for (unsigned i = 0; i < 4; i++) {
    uint32_t blended[4];
    texel_square square;
    const bool exists =
        read_corner(&p, texture->levels, &around, corners[i], p.slice, square.texels[0]);
    if (!exists)
      read_corner(&p, texture->levels, &around, corners[i] ^ 3U, p.slice, square.texels[0]);
    fill_square(&square, exists ? WHOLE : WHOLE / 3 + 1);
    for (unsigned other = 1; !exists && other < 3; other++) {
      square.weights[other] = WHOLE / 3;
      read_corner(&p, texture->levels, &around, corners[i] ^ other, p.slice, square.texels[other]);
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
