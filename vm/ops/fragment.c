// The layouts of fragments.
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
    layout.length = k;
    layout.run = layout.bits < 32 ? 32 / layout.bits : 1;
  }
  layout.lines = layout.lines_are_columns ? n : m;
  layout.stack = layout.lines >= 16 && layout.lines_are_columns == transposed ? 2 : 1;
  layout.runs = layout.lines * layout.length / (VM_WARP_LANES * layout.run);
  return layout;
}
