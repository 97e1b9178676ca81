// Each build of the warp's sampler gives what the thread's does, which tests/conformance/textures
// holds against an H100.
#include <string.h>

#include "tests/support/support.h"
#include "vm/ops/float_format.h"
#include "vm/ops/handler.h"
#include "vm/texture/texture.h"

enum {
  ROUNDS = 60000,
  MOST_BYTES = 4 << 20,
  WORDS = sizeof(vm_texture_operands) / sizeof(uint32_t)
};

static uint32_t pick(uint64_t *state, uint32_t count) {
  return (uint32_t)(random_next(state) % count);
}
#define ONE_OF(state, choices) (choices)[pick((state), COUNT_OF(choices))]

static const struct {
  ptx_geometry geometry;
  vm_texture_shape shape;
  unsigned axes;
  bool is_layered;
} SHAPES[] = {
    {PTX_GEOMETRY_1D, VM_SHAPE_PLANES, 1, false}, {PTX_GEOMETRY_1D, VM_SHAPE_BUFFER, 1, false},
    {PTX_GEOMETRY_2D, VM_SHAPE_PLANES, 2, false}, {PTX_GEOMETRY_3D, VM_SHAPE_VOLUME, 3, false},
    {PTX_GEOMETRY_A1D, VM_SHAPE_LINES, 1, true},  {PTX_GEOMETRY_A2D, VM_SHAPE_PLANES, 2, true},
    {PTX_GEOMETRY_ACUBE, VM_SHAPE_CUBES, 3, true}};

static vm_texture any_texture(uint64_t *state, size_t shape) {
  static const uint8_t formats[][2] = {
      {VM_CHANNEL_FLOAT, 32}, {VM_CHANNEL_FLOAT, 32}, {VM_CHANNEL_FLOAT, 16},
      {VM_CHANNEL_UNORM, 8},  {VM_CHANNEL_UNORM, 16}, {VM_CHANNEL_SNORM, 8},
      {VM_CHANNEL_SNORM, 16}, {VM_CHANNEL_SIGNED, 8}, {VM_CHANNEL_UNSIGNED, 32}};
  static const int32_t lengths[] = {1, 2, 3, 16, 37, 1000, 9001, 70001};
  const uint8_t *format = ONE_OF(state, formats);
  const uint8_t channels = (uint8_t)(1 << pick(state, 3));
  vm_texture texture = {.format = {format[0], format[1], channels, format[1] / 8 * channels},
                        .shape = SHAPES[shape].shape,
                        .level_count = pick(state, 4) == 0 ? 2 : 1,
                        .is_normalized = pick(state, 2),
                        .blends_texels = pick(state, 3),
                        .blends_levels = pick(state, 8) == 0};
  int32_t size[] = {ONE_OF(state, lengths), 1, 1};
  if (size[0] <= 1000 && SHAPES[shape].axes > 1) size[1] = 1 + (int32_t)pick(state, 9);
  if (size[0] <= 1000 && (SHAPES[shape].axes > 2 || SHAPES[shape].is_layered))
    size[2] = 1 + (int32_t)pick(state, 5);
  if (texture.shape == VM_SHAPE_CUBES) {
    size[0] = size[1] = 1 + (int32_t)pick(state, 40);
    size[2] = 12;
  }
  for (unsigned i = 0; i < texture.level_count; i++, size[0] = (size[0] + 1) / 2) {
    const uint32_t pitch = (uint32_t)size[0] * texture.format.bytes + 16;
    const uint64_t slice = (uint64_t)pitch * (uint32_t)size[1];
    texture.levels[i] =
        (vm_texture_level){texture.bytes, slice, pitch, {size[0], size[1], size[2]}};
    texture.bytes += slice * (uint32_t)size[2];
  }
  for (unsigned axis = 0; axis < 3; axis++) texture.modes[axis] = pick(state, 4);
  vm_texture_set_levels(&texture, 0, 0, 15);
  vm_texture_set_border(&texture, (const float[]){0.3F, -1, 1e-40F, 7});
  return texture;
}

// Centres, edges, places in and around the texture, and now and then any bits at all.
static uint32_t any_coordinate(uint64_t *state, uint32_t style, int32_t size, bool is_normalized) {
  static const uint32_t odd[] = {0x80000001, 0x80000000, 0x7FC00000, 0x42800000, 0xC2800000,
                                 0x4A000000, 0xCA000000, 0x41800000, 0x80800000, 0x7F800000};
  if (style == 3 && pick(state, 48) == 0) return ONE_OF(state, odd);
  const float texels = (float)pick(state, 5 * (uint32_t)size + 8) - 2 * (float)size - 4;
  const float at =
      texels +
      (style == 0 ? 0.5F : (float)pick(state, style == 1 ? 4 : 1024) / (style == 1 ? 4 : 1024));
  return f32_bits(is_normalized ? at / (float)size : at);
}

static void fill_operands(uint64_t *state, const vm_texture *texture, size_t shape, bool fetches,
                          vm_texture_operands *lanes) {
  const uint32_t style = pick(state, 4);
  const uint32_t offsets = pick(state, 2) ? UINT32_MAX : 0;
  const float level = (float)pick(state, 4) / 2;
  for (vm_texture_operands *o = lanes; o < lanes + VM_WARP_LANES; o++) {
    *o = (vm_texture_operands){.layer = SHAPES[shape].is_layered ? pick(state, 7) : 0,
                               .level = fetches ? 0 : f32_bits(level)};
    for (unsigned axis = 0; axis < SHAPES[shape].axes; axis++) {
      const int32_t size = texture->levels[0].size[axis];
      o->at[axis] = fetches ? pick(state, (uint32_t)size + 4) - 2
                            : any_coordinate(state, style, size, texture->is_normalized);
      o->offset[axis] = (uint32_t)random_next(state) & offsets;
    }
  }
}

Test(warps, sample_as_threads_do) {
  // Any bits; finite floats; floats of like size; subnormals and zeros.
  static const uint32_t masks[] = {UINT32_MAX, 0xBFFFBFFF, 0x8FFF8FFF, 0x80FF8401};
  static uint32_t memory[COUNT_OF(masks)][MOST_BYTES / sizeof(uint32_t)];
  uint64_t state = 1;
  unsigned served = 0;
  for (size_t m = 0; m < COUNT_OF(masks); m++) {
    for (size_t i = 0; i < COUNT_OF(memory[m]); i++)
      memory[m][i] = (uint32_t)random_next(&state) & masks[m];
  }
  for (unsigned round = 0; round < ROUNDS; round++) {
    const size_t shape = pick(&state, COUNT_OF(SHAPES));
    const vm_texture texture = any_texture(&state, shape);
    const bool fetches = texture.shape == VM_SHAPE_BUFFER || pick(&state, 8) == 0;
    const ptx_image_modifiers how = {.geometry = SHAPES[shape].geometry,
                                     .mip = fetches ? PTX_MIP_BASE : PTX_MIP_LEVEL};
    vm_texture_operands lanes[VM_WARP_LANES];
    uint32_t rows[WORDS][VM_WARP_LANES];
    uint32_t got[4][VM_WARP_LANES];
    vm_texture_warp warp = {.results = {got[0], got[1], got[2], got[3]},
                            .lanes =
                                pick(&state, 2) ? UINT32_MAX : (uint32_t)random_next(&state) | 4,
                            .fetches = fetches,
                            .bytes = (const char *)ONE_OF(&state, memory)};
    fill_operands(&state, &texture, shape, fetches, lanes);
    for (size_t word = 0; word < WORDS; word++) {
      warp.operands[word] = rows[word];
      for (size_t l = 0; l < VM_WARP_LANES; l++)
        rows[word][l] = warp.lanes >> l & 1 ? lanes[l].words[word] : (uint32_t)random_next(&state);
    }
    const unsigned vector_bits = vm_fast_target_usable() ? 128U << round % 3 : 128;
    if (!vm_texture_warp_sampler(vector_bits)(&texture, &how, &warp)) continue;
    served++;
    vm_sampler *sampler = fetches ? vm_texture_fetch : vm_texture_sampler(&texture, &how);
    for (size_t l = 0; l < VM_WARP_LANES; l++) {
      uint32_t wanted[4];
      sampler(&texture, &how, &lanes[l], &(vm_texel_reader){.bytes = warp.bytes}, wanted);
      for (size_t c = 0; c < 4 && (warp.lanes >> l & 1) != 0; c++) {
        if (got[c][l] != wanted[c])
          cr_assert_fail("round %u, lane %zu: %08x for %08x", round, l, got[c][l], wanted[c]);
      }
    }
  }
  cr_expect_gt(served, ROUNDS / 2);
}
