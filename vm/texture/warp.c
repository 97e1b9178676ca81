// The usual samples and fetches for a whole warp, in loops that the compiler vectorises. It follows
// sample.c and fetch.c step by step, and leaves to them whatever would not fit in 32 bits.
#include "vm/texture/blend.h"
#include "vm/texture/probe.h"

#define EACH_LANE(l) VM_INDEPENDENT for (size_t(l) = 0; (l) < VM_WARP_LANES; (l)++)
#define WORD_OF(field) ((unsigned)(offsetof(vm_texture_operands, field) / sizeof(uint32_t)))

enum { FURTHEST_TEXEL = 1 << 21, LONGEST_SIDE = 1 << 17, CORNERS = 8 };

typedef int32_t row[VM_WARP_LANES];

// The texels that a warp reads. A corner is x + 2 * y + 4 * z.
typedef struct footprint {
  _Alignas(64) row index[3][2]; // OUTSIDE for the border. Where a share is 0, both are the first.
  row share[3];
  row weights[CORNERS];
  row texels[CORNERS]; // Of the channel in hand.
  uint32_t offsets[CORNERS][VM_WARP_LANES];
  row outside[CORNERS]; // Negative where it is.
  row words[CORNERS];   // Of the elements: the one that has that channel.
  unsigned axes;        // A bit for each on which some lane has a share.
} footprint;

// Those that some lane reads.
#define EACH_CORNER(corner, f)                                                                     \
  for (unsigned(corner) = 0; (corner) <= (f)->axes; (corner)++)                                    \
    if (((corner) & ~(f)->axes) == 0)

VM_INLINE int32_t least_of(int32_t a, int32_t b) { return a < b ? a : b; }
VM_INLINE int32_t greatest_of(int32_t a, int32_t b) { return a > b ? a : b; }
VM_INLINE double power_of_two(int32_t exponent) {
  return f64_from_bits((uint64_t)(uint32_t)(exponent + 1023) << 52);
}

// ---- Which texels ----

// As position_on. False if a lane is too far off.
VM_INLINE bool find_positions(const probe *p, const vm_texture_level *level, unsigned axis,
                              const vm_texture_warp *warp, unsigned offset_word,
                              unsigned offset_shift, bool is_normalized,
                              int32_t *restrict positions) {
  const vm_address_mode mode = p->texture->modes[axis];
  const bool repeats = is_normalized && (mode == VM_ADDRESS_WRAP || mode == VM_ADDRESS_MIRROR);
  const int32_t size = level->size[axis];
  const unsigned bits = is_normalized ? coordinate_bits(p, level) : FRACTION_BITS + 1;
  const unsigned spare = bits - FRACTION_BITS - 1;
  const int32_t period = repeats ? (2 << bits) - 1 : -1;
  const float scale = (float)(1 << bits);
  const int32_t most = (int32_t)f32_bits(!is_normalized                           ? FURTHEST_TEXEL
                                         : repeats || size <= FURTHEST_TEXEL / 64 ? 64
                                                                                  : 16);
  const uint32_t *at = warp->operands[WORD_OF(at) + axis];
  const uint32_t *offsets = warp->operands[offset_word];
  const uint32_t lanes = warp->lanes;
  int32_t excess = 0;
  EACH_LANE(l) {
    const int32_t magnitude = (int32_t)(at[l] & INT32_MAX & mask_if(lanes & vm_lane_bits[l]));
    excess |= most - magnitude;
    const float x =
        f32_from_bits(at[l] & mask_if(magnitude >= 1 << 23) & mask_if(magnitude <= most));
    int32_t fixed = (int32_t)floorf(x * scale) & period;
    if (is_normalized) {
      fixed = (fixed >> spare) * size +
              (int32_t)(((uint32_t)fixed & ((1U << spare) - 1)) * (uint32_t)size >> spare);
    }
    positions[l] = fixed + sign_extended(offsets[l] >> offset_shift, OFFSET_BITS) * 2 * WHOLE;
  }
  return excess >= 0;
}

// As `addressed`.
VM_INLINE void address(vm_address_mode mode, int32_t size, int32_t *index) {
  if (mode == VM_ADDRESS_CLAMP) {
    EACH_LANE(l) index[l] = greatest_of(least_of(index[l], size - 1), 0);
  } else if (mode == VM_ADDRESS_BORDER) {
    EACH_LANE(l) index[l] |= (int32_t)mask_if((uint32_t)index[l] >= (uint32_t)size);
  } else {
    const int32_t period = mode == VM_ADDRESS_WRAP ? size : 2 * size;
    const float inverse = 1.0F / (float)period;
    EACH_LANE(l) {
      int32_t folded = index[l] - (int32_t)floorf((float)index[l] * inverse) * period;
      folded += period & (folded >> 31); // The quotient may be out by one.
      folded -= period & ~((folded - period) >> 31);
      index[l] = least_of(folded, 2 * size - 1 - folded);
    }
  }
}

// As neighbours_of or read_nearest, from the positions in index[axis][0].
VM_INLINE void find_neighbours(const vm_texture *texture, int32_t size, unsigned axis,
                               footprint *f) {
  const vm_address_mode mode = texture->modes[axis];
  int32_t *first = f->index[axis][0];
  int32_t shares = 0;
  if (texture->blends_texels) {
    const int32_t least = mode == VM_ADDRESS_CLAMP ? 0 : INT32_MIN;
    const int32_t most = mode == VM_ADDRESS_CLAMP ? (size - 1) * WHOLE : INT32_MAX;
    EACH_LANE(l) {
      const int32_t at = greatest_of(least_of(((first[l] + 1) >> 1) - WHOLE / 2, most), least);
      shares |= f->share[axis][l] = at & (WHOLE - 1);
      first[l] = at >> FRACTION_BITS;
      f->index[axis][1][l] = (at + WHOLE - 1) >> FRACTION_BITS;
    }
  } else {
    EACH_LANE(l) first[l] >>= FRACTION_BITS + 1;
  }
  address(mode, size, first);
  if (shares == 0) return;
  address(mode, size, f->index[axis][1]);
  f->axes |= 1U << axis;
}

VM_INLINE bool aim_samples(const vm_texture *texture, const vm_texture_level *level,
                           const ptx_image_modifiers *how, const vm_texture_warp *warp,
                           footprint *f) {
  const probe p = probe_of(texture, NULL);
  const uint32_t *layers = warp->operands[WORD_OF(layer)];
  const uint32_t last = (uint32_t)texture->levels[0].size[2] - 1;
  if (axes_of(&p) < 2) memset(f->index[1][0], 0, sizeof(row));
  EACH_LANE(l) f->index[2][0][l] = (int32_t)(layers[l] < last ? layers[l] : last);
  for (unsigned axis = 0; axis < axes_of(&p); axis++) {
    const bool borrows = axis == 1 && how->geometry == PTX_GEOMETRY_1D; // As in `aim`.
    const unsigned word = WORD_OF(offset) + axis - borrows;
    const unsigned shift = borrows * OFFSET_BITS;
    const bool is_near =
        texture->is_normalized
            ? find_positions(&p, level, axis, warp, word, shift, true, f->index[axis][0])
            : find_positions(&p, level, axis, warp, word, shift, false, f->index[axis][0]);
    if (!is_near || level->size[axis] > LONGEST_SIDE) return false;
    find_neighbours(texture, level->size[axis], axis, f);
  }
  return true;
}

VM_INLINE void aim_fetches(const vm_texture_level *level, bool is_line, const vm_texture_warp *warp,
                           footprint *f) {
  const uint32_t *layers = warp->operands[WORD_OF(layer)];
  for (unsigned axis = 0; axis < 3; axis++) {
    const uint32_t *at = warp->operands[WORD_OF(at) + axis];
    const uint32_t *offsets = warp->operands[WORD_OF(offset) + axis];
    const uint32_t masks[] = {mask_if(!is_line), mask_if(axis == 2)};
    const uint32_t size = (uint32_t)level->size[axis];
    EACH_LANE(l) {
      const uint32_t index = at[l] + (uint32_t)sign_extended(offsets[l] & masks[0], OFFSET_BITS) +
                             (layers[l] & masks[1]);
      f->index[axis][0][l] = (int32_t)(index | mask_if(index >= size));
    }
  }
}

// Lanes that are outside read the level's first element.
VM_INLINE void find_offsets(const vm_texture_level *level, uint32_t bytes, footprint *f) {
  const uint32_t pitches[] = {level->row_pitch, (uint32_t)level->slice_pitch};
  EACH_CORNER(corner, f) {
    const int32_t *x = f->index[0][corner & 1];
    const int32_t *y = f->index[1][corner >> 1 & 1];
    const int32_t *z = f->index[2][corner >> 2];
    EACH_LANE(l) {
      const int32_t outside = f->outside[corner][l] = x[l] | y[l] | z[l];
      f->offsets[corner][l] =
          ((uint32_t)x[l] * bytes + (uint32_t)y[l] * pitches[0] + (uint32_t)z[l] * pitches[1]) &
          mask_if(outside >= 0);
    }
  }
}

// As read_level and read_square. A corner that no lane reads has no weight.
VM_INLINE void find_weights(footprint *f) {
  for (unsigned axis = 0; axis < 3; axis++) {
    if ((f->axes >> axis & 1) == 0) memset(f->share[axis], 0, sizeof(row));
  }
  for (size_t side = 0; side <= f->axes >> 2; side++) {
    row *weights = f->weights + 4 * side;
    EACH_LANE(l) {
      const int32_t weight = side == 0 ? WHOLE - f->share[2][l] : f->share[2][l];
      const int32_t right = share_of(weight, f->share[0][l], true);
      weights[2][l] = share_of(weight - right, f->share[1][l], false);
      weights[3][l] = share_of(right, f->share[1][l], true);
      weights[0][l] = weight - right - weights[2][l];
      weights[1][l] = right - weights[3][l];
    }
  }
}

// ---- Their values ----

VM_INLINE void read_words(const char *start, const uint32_t *offsets, size_t size, int32_t *words) {
#pragma GCC unroll 8
  for (size_t l = 0; l < VM_WARP_LANES; l++) {
    uint32_t word = 0;
    memcpy(&word, start + offsets[l], size);
    words[l] = (int32_t)word;
  }
}

VM_INLINE void read_channel(vm_texel_format format, const char *start, unsigned c, uint32_t border,
                            footprint *f) {
  const unsigned first_bit = c * format.bits;
  const unsigned unused = 32U - format.bits;
  const bool is_signed = format.kind == VM_CHANNEL_SIGNED || format.kind == VM_CHANNEL_SNORM;
  const int32_t kept = is_signed ? -1 : (int32_t)(UINT32_MAX >> unused);
  EACH_CORNER(corner, f) {
    int32_t *words = f->words[corner];
    if (first_bit % 32 == 0) {
      if (format.bytes == 1) read_words(start, f->offsets[corner], 1, words);
      if (format.bytes == 2) read_words(start, f->offsets[corner], 2, words);
      if (format.bytes >= 4) read_words(start + first_bit / 8, f->offsets[corner], 4, words);
    }
    EACH_LANE(l) {
      const int32_t code = (int32_t)((uint32_t)words[l] << (unused - first_bit % 32)) >> unused;
      f->texels[corner][l] = f->outside[corner][l] < 0 ? (int32_t)border : code & kept;
    }
  }
}

// As texel_convert.
VM_INLINE void convert_codes(vm_texel_format format, const int32_t *codes, uint32_t *results) {
  if (format.kind == VM_CHANNEL_UNORM || format.kind == VM_CHANNEL_SNORM) {
    const float greatest = (float)greatest_code(format);
    EACH_LANE(l) {
      const float value = (float)codes[l] / greatest;
      results[l] = f32_bits(value < -1 ? -1 : value);
    }
  } else if (format.kind == VM_CHANNEL_FLOAT && format.bits == 16) {
    EACH_LANE(l) results[l] = f32_bits(f16_to_f32((uint32_t)codes[l]));
  } else {
    memcpy(results, codes, sizeof(row));
  }
}

// As blend_integers.
VM_INLINE void blend_codes(vm_texel_format format, const footprint *f, uint32_t *results) {
  _Alignas(64) row sums = {0};
  EACH_CORNER(corner, f) { EACH_LANE(l) sums[l] += f->texels[corner][l] * f->weights[corner][l]; }
  if (format.kind == VM_CHANNEL_SNORM && format.bits == 8) {
    EACH_LANE(l) sums[l] += ((sums[l] >> 4) * 257 + 1024) >> 11;
  } else {
    const int32_t stretch = format.bits == 8 ? 257 : 1;
    EACH_LANE(l) sums[l] = (sums[l] * stretch + WHOLE / 2) >> FRACTION_BITS;
  }
  format.bits = 16;
  convert_codes(format, sums, results);
}

// A square's part of blend_floats, which is exact in a double. It lowers `signs` to the bits that
// all texels have. False if one is not finite.
VM_INLINE bool sum_square(float_format format, const footprint *f, unsigned first,
                          int32_t *restrict signs, int32_t *restrict tops, double *restrict sums) {
  const int32_t hidden = (int32_t)float_least_normal(format);
  const int32_t magnitudes = (int32_t)(float_sign(format) - 1);
  const int32_t subnormals = format.exponent_bits == 8 ? 0 : hidden - 1;
  int32_t excess = 0;
  EACH_LANE(l) tops[l] = 1;
  EACH_LANE(l) sums[l] = 0;
  EACH_CORNER(corner, f) {
    if (corner / 4 != first / 4) continue;
    EACH_LANE(l) {
      const int32_t magnitude = f->texels[corner][l] & magnitudes;
      const int32_t exponent = magnitude >> format.fraction_bits;
      tops[l] = greatest_of(tops[l], f->weights[corner][l] != 0 ? exponent : 0);
      signs[l] &= f->texels[corner][l];
      excess |= (int32_t)float_infinity(format) - 1 - magnitude;
    }
  }
  EACH_CORNER(corner, f) {
    if (corner / 4 != first / 4) continue;
    EACH_LANE(l) {
      const int32_t bits = f->texels[corner][l];
      const int32_t exponent = (bits & magnitudes) >> format.fraction_bits;
      const int32_t whole = exponent != 0 ? (bits & (hidden - 1)) | hidden : bits & subnormals;
      const uint32_t gap = (uint32_t)(tops[l] - greatest_of(exponent, 1));
      const int32_t aligned = whole << GUARD_BITS >> (gap < 31 ? gap : 31);
      const int32_t weight = f->weights[corner][l];
      sums[l] += (double)aligned * (double)((bits & ~magnitudes) != 0 ? -weight : weight);
    }
  }
  return excess >= 0;
}

VM_INLINE bool blend_values(float_format format, const footprint *f, uint32_t *results) {
  const int32_t unit = -float_bias(format) - format.fraction_bits - GUARD_BITS - FRACTION_BITS;
  const uint64_t half = UINT64_C(1) << (51 - format.fraction_bits);
  _Alignas(64) row signs, tops[2];
  _Alignas(64) double sums[2][VM_WARP_LANES];
  EACH_LANE(l) signs[l] = (int32_t)float_sign(format);
  for (unsigned side = 0; side <= f->axes >> 2; side++) {
    if (!sum_square(format, f, 4 * side, signs, tops[side], sums[side])) return false;
  }
  if (f->axes >> 2 != 0) {
    EACH_LANE(l) { // As `accumulate`.
      const int32_t top = greatest_of(tops[0][l], tops[1][l]) & ~3;
      sums[0][l] = floor(sums[0][l] * power_of_two(tops[0][l] - top)) +
                   floor(sums[1][l] * power_of_two(tops[1][l] - top));
      tops[0][l] = top;
    }
  }
  EACH_LANE(l) { // As `rounded`.
    const double exact = fabs(sums[0][l]) * power_of_two(tops[0][l] + unit);
    double value = f64_from_bits((f64_bits(exact) + half) & -(2 * half));
    if (format.exponent_bits < 8 && exact < 0x1p-14) value = floor(exact * 0x1p24 + 0.5) * 0x1p-24;
    const uint32_t sign = (f32_bits((float)sums[0][l]) | mask_if(signs[l] != 0)) & 0x80000000;
    results[l] = f32_bits((float)(value < 0x1p-126 ? 0 : value)) | sign;
  }
  return true;
}

// ---- The whole ----

// As `aim`, with the result in `rows`: the coordinates and layers of a texture of planes.
static vm_texture_warp project_on_cube(const vm_texture *texture, const vm_texture_warp *warp,
                                       uint32_t rows[3][VM_WARP_LANES]) {
  const uint32_t last = (uint32_t)texture->levels[0].size[2] / CUBE_FACES - 1;
  for (size_t l = 0; l < VM_WARP_LANES; l++) {
    float direction[3];
    double place[2];
    for (size_t i = 0; i < 3; i++) direction[i] = f32_from_bits(warp->operands[WORD_OF(at) + i][l]);
    rows[2][l] = (uint32_t)min_u64(warp->operands[WORD_OF(layer)][l], last) * CUBE_FACES +
                 (uint32_t)cube_project(direction, place);
    // No more bits than these are ever read.
    for (size_t i = 0; i < 2; i++)
      rows[i][l] = f32_bits((float)floor_of(place[i] * 0x1p23) * 0x1p-23F);
  }
  vm_texture_warp flat = *warp;
  flat.operands[WORD_OF(at)] = rows[0];
  flat.operands[WORD_OF(at) + 1] = rows[1];
  flat.operands[WORD_OF(layer)] = rows[2];
  return flat;
}

// The one level that all lanes read; or NULL.
VM_INLINE const vm_texture_level *
level_of(const vm_texture *texture, const ptx_image_modifiers *how, const vm_texture_warp *warp) {
  if (texture->level_count == 1) return texture->levels;
  const uint32_t *given = warp->operands[WORD_OF(level)];
  const uint32_t first = given[__builtin_ctz(warp->lanes)];
  uint32_t differing = 0;
  EACH_LANE(l) differing |= vm_lane_bits[l] & mask_if(given[l] != first);
  int32_t level = level_given(texture, how, first);
  if (!texture->blends_levels) level = (level + WHOLE / 2) & -WHOLE;
  if ((differing & warp->lanes) != 0 || level % WHOLE != 0) return NULL;
  return &texture->levels[level / WHOLE];
}

VM_INLINE bool read_warp(const vm_texture *texture, const ptx_image_modifiers *how,
                         const vm_texture_warp *warp) {
  const vm_texel_format format = texture->format;
  const bool fetches = warp->fetches;
  const bool is_line = how->geometry == PTX_GEOMETRY_1D;
  const bool blends = !fetches && (texture->blends_texels || texture->blends_levels);
  if (texture->shape != (fetches && is_line ? VM_SHAPE_BUFFER : shape_of(how->geometry)) ||
      texture->is_seamless || (fetches && texture->shape == VM_SHAPE_CUBES) ||
      texture->bytes > UINT32_MAX || format.packing != VM_PACKING_PLAIN ||
      format.kind == VM_CHANNEL_SRGB || how->geometry >= PTX_GEOMETRY_2DMS ||
      how->mip == (fetches ? PTX_MIP_LEVEL : PTX_MIP_GRAD) ||
      (blends && format.kind <= VM_CHANNEL_SIGNED)) {
    return false;
  }
  footprint f;
  vm_texture_warp flat;
  uint32_t projected[3][VM_WARP_LANES];
  f.axes = 0;
  if (texture->shape == VM_SHAPE_CUBES) {
    flat = project_on_cube(texture, warp, projected);
    warp = &flat;
  }
  const vm_texture_level *level = fetches ? texture->levels : level_of(texture, how, warp);
  if (fetches) aim_fetches(level, is_line, warp, &f);
  if (level == NULL || (!fetches && !aim_samples(texture, level, how, warp, &f))) return false;
  find_offsets(level, format.bytes, &f);
  // At the centre of a texel, as is usual, the filter does no more than tidy a float.
  const bool tidies = blends && f.axes == 0 && format.kind == VM_CHANNEL_FLOAT && format.bits == 32;
  if (blends && !tidies) find_weights(&f);
  for (unsigned c = 0; c < format.channels; c++) {
    uint32_t *results = warp->results[c];
    read_channel(format, warp->bytes + level->offset, c, fetches ? 0 : texture->border[c], &f);
    if (!blends) {
      convert_codes(format, f.texels[0], results);
    } else if (tidies) {
      EACH_LANE(l) {
        results[l] = float_canonical(FORMAT_F32,
                                     float_flush(FORMAT_F32, (uint32_t)f.texels[0][l], UINT32_MAX));
      }
    } else if (format.kind != VM_CHANNEL_FLOAT) {
      blend_codes(format, &f, results);
    } else if (!(format.bits == 32 ? blend_values(FORMAT_F32, &f, results)
                                   : blend_values(FORMAT_F16, &f, results))) {
      return false;
    }
  }
  uint32_t absent[4];
  start_result(format, absent);
  for (unsigned c = format.channels; c < 4; c++) EACH_LANE(l) warp->results[c][l] = absent[c];
  return true;
}

#if defined(__x86_64__)
__attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi2"))) static bool
read_with_avx512(const vm_texture *texture, const ptx_image_modifiers *how,
                 const vm_texture_warp *warp) {
  return read_warp(texture, how, warp);
}

VM_FAST_TARGET static bool read_with_avx2(const vm_texture *texture, const ptx_image_modifiers *how,
                                          const vm_texture_warp *warp) {
  return read_warp(texture, how, warp);
}
#endif

static bool read_portably(const vm_texture *texture, const ptx_image_modifiers *how,
                          const vm_texture_warp *warp) {
  return read_warp(texture, how, warp);
}

vm_warp_sampler *vm_texture_warp_sampler(unsigned vector_bits) {
#if defined(__x86_64__)
  if (vector_bits >= 512 && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
    return read_with_avx512;
  if (vector_bits >= 256) return read_with_avx2;
#endif
  (void)vector_bits;
  return read_portably;
}
