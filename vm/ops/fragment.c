// The layouts of fragments, and copies between them and whole matrices.
#include "vm/ops/fragment.h"

fragment fragment_of(const ptx_instruction *instruction, matrix_role role, ptx_type type) {
  unsigned m = instruction->modifiers->shape.m;
  unsigned n = instruction->modifiers->shape.n;
  unsigned k = instruction->modifiers->shape.k;
  // The hardware's tiles are taller than wide, so it computes a wide product as its transpose.
  bool transposed = n > m;
  fragment layout = {.type = type, .bits = ptx_type_bits(type)};
  if (role == MATRIX_C) {
    layout.lines_are_columns = transposed;
    layout.length = transposed ? m : n;
    layout.run = 2;
  } else {
    layout.lines_are_columns = role == MATRIX_B;
    layout.length = role == MATRIX_A && instruction->opcode == PTX_OP_MMA_SP ? k / 2 : k;
    layout.run = layout.bits < 32 ? 32 / layout.bits : 1;
  }
  layout.lines = layout.lines_are_columns ? n : m;
  layout.stack = layout.lines >= 16 && layout.lines_are_columns == transposed ? 2 : 1;
  layout.runs = layout.lines * layout.length / (VM_WARP_LANES * layout.run);
  return layout;
}

static size_t run_start(const fragment *layout, unsigned run) {
  fragment_place place = fragment_locate(layout, 0, run);
  return (size_t)place.line * layout->length + place.offset;
}

static size_t lane_start(const fragment *layout, unsigned lane) {
  return (size_t)(lane / 4) * layout->length + (size_t)(lane % 4) * layout->run;
}

void fragment_unpack(const fragment *layout, const void *const *rows, uint64_t *matrix) {
  const fragment f = *layout;
  for (unsigned index = 0; index < f.runs * f.run; index++) {
    uint64_t *first = matrix + run_start(&f, index / f.run) + index % f.run;
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++)
      first[lane_start(&f, lane)] = fragment_get(rows, f.bits, lane, index);
  }
}

void fragment_pack(const fragment *layout, const uint64_t *matrix, void *const *rows) {
  const fragment f = *layout;
  for (unsigned index = 0; index < f.runs * f.run; index++) {
    const uint64_t *first = matrix + run_start(&f, index / f.run) + index % f.run;
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++)
      fragment_put(rows, f.bits, lane, index, first[lane_start(&f, lane)]);
  }
}
