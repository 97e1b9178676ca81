// What needs no filter: texels at whole coordinates, queries, and places in surfaces.
#include "vm/texture/probe.h"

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
  uint32_t texel[4] = {0};
  const probe p = probe_of(texture, reader);
  read_texel(&p, level, index[0], index[1], index[2], texel);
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
