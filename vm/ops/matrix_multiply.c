// mma, mma.sp and wmma.mma: from the fragments to whole matrices for the tensor core, and back.
#include <math.h>

#include "vm/ops/float.h"
#include "vm/ops/fragment.h"
#include "vm/ops/tensor_core.h"

// The first source row of operand 1 to 5: a, b, c, and for mma.sp its metadata and selector.
static const void *const *operand_rows(const vm_warp *warp, unsigned operand) {
  const void *const *rows = warp->sources;
  for (unsigned i = 1; i < operand; i++) rows += operand_registers(&warp->instruction->operands[i]);
  return rows;
}

// wmma names only the accumulators' types where it multiplies f16.
static ptx_type factor_type(const ptx_modifiers *modifiers, matrix_role role) {
  return modifiers->type_count == 2 ? PTX_TYPE_F16 : modifiers->types[1 + role];
}

static fragment unpack_factor(const vm_warp *warp, matrix_role role, uint64_t *matrix) {
  const ptx_instruction *instruction = warp->instruction;
  fragment layout = fragment_of(instruction, role, factor_type(instruction->modifiers, role));
  if (layout.bits == 1) {
    layout.bits = 32;
    layout.length /= 32;
    layout.run = 1;
  }
  fragment_unpack(&layout, operand_rows(warp, 1 + role), matrix);
  return layout;
}

// A sparse row keeps two of every four units, and each has a 2-bit index. A unit is 16 bits (half
// of a tf32), or for narrower types 8. The four lanes of a group hold the indices of two rows.
static unsigned unit_index(const vm_warp *warp, const fragment *a, unsigned row, unsigned unit) {
  const uint32_t *metadata = operand_rows(warp, 4)[0];
  uint32_t selector = *(const uint32_t *)operand_rows(warp, 5)[0];
  bool wide_units = a->bits >= 16;
  unsigned holders = a->length * a->bits / (wide_units ? 128 : 64);
  unsigned holder = wide_units ? unit / 8 : unit / 16 * 2 + row / 8;
  unsigned field = wide_units ? row / 8 * 8 + unit % 8 : unit % 16;
  return metadata[row % 8 * 4 + (selector * holders + holder) % 4] >> 2 * field & 3;
}

static unsigned sparse_position(const vm_warp *warp, const fragment *a, unsigned row, unsigned k) {
  unsigned unit_bits = a->bits >= 16 ? 16 : 8;
  unsigned unit = k * a->bits / unit_bits;
  unsigned dense_unit = unit / 2 * 4 + unit_index(warp, a, row, unit);
  return (dense_unit * unit_bits + k * a->bits % unit_bits) / a->bits;
}

static void multiply(const vm_warp *warp) {
  const ptx_instruction *instruction = warp->instruction;
  const ptx_modifiers *modifiers = instruction->modifiers;
  fragment c = fragment_of(instruction, MATRIX_C, modifiers->types[modifiers->type_count - 1]);
  fragment d = fragment_of(instruction, MATRIX_C, instruction->type);
  matrix_product product;
  fragment a = unpack_factor(warp, c.lines_are_columns ? MATRIX_B : MATRIX_A, product.a);
  fragment b = unpack_factor(warp, c.lines_are_columns ? MATRIX_A : MATRIX_B, product.b);
  fragment_unpack(&c, operand_rows(warp, 3), product.sums);

  product.instruction = instruction;
  product.a_type = a.type;
  product.b_type = b.type;
  product.c_type = c.type;
  product.d_type = d.type;
  product.rows = a.lines;
  product.columns = b.lines;
  product.terms = a.length;
  product.depth = b.length;
  for (unsigned row = 0; row < a.lines; row++) {
    for (unsigned k = 0; k < a.length; k++) {
      unsigned position = a.length == b.length ? k : sparse_position(warp, &a, row, k);
      product.positions[row * a.length + k] = (uint8_t)position;
    }
  }
  tensor_core_multiply(&product, warp->detail);
  fragment_pack(&d, product.sums, warp->results);
}

// ---- .m8n8k4 on f16: four products side by side, which the H100 does in plain f32 ----

// Element k of a row of A or a column of B, in the product that `lane` belongs to.
static float quad_factor(const vm_warp *warp, matrix_role role, unsigned lane, unsigned line,
                         unsigned k) {
  ptx_layout layout = warp->instruction->modifiers->layouts[role];
  bool along_k = layout == (role == MATRIX_A ? PTX_LAYOUT_ROW : PTX_LAYOUT_COL);
  unsigned holder = (lane & 12) + line / 4 * 16 + (along_k ? line % 4 : k);
  uint64_t bits = fragment_get(operand_rows(warp, 1 + role), 16, holder, along_k ? k : line % 4);
  return f16_to_f32((uint32_t)bits);
}

// Element i of a lane's accumulator.
static fragment_place quad_place(unsigned bits, unsigned lane, unsigned i) {
  if (bits == 16) return (fragment_place){lane / 16 * 4 + lane % 4, i};
  return (fragment_place){lane / 16 * 4 + (lane & 1) + (i & 2), (i & 5) + (lane & 2)};
}

static float quad_addend(const vm_warp *warp, unsigned lane, unsigned i, fragment_place place) {
  const void *const *rows = operand_rows(warp, 3);
  if (warp->instruction->modifiers->types[3] == PTX_TYPE_F32)
    return f32_from_bits((uint32_t)fragment_get(rows, 32, lane, i));
  unsigned holder = (lane & 28) + place.line % 4;
  return f16_to_f32((uint32_t)fragment_get(rows, 16, holder, place.offset));
}

static void multiply_quads(const vm_warp *warp) {
  unsigned bits = ptx_type_bits(warp->instruction->type);
  for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) {
    for (unsigned i = 0; i < 8; i++) {
      fragment_place place = quad_place(bits, lane, i);
      float terms[4];
      for (unsigned k = 0; k < 4; k++)
        terms[k] = quad_factor(warp, MATRIX_A, lane, place.line, k) *
                   quad_factor(warp, MATRIX_B, lane, place.offset, k);
      float c = quad_addend(warp, lane, i, place);
      uint32_t d = bits == 16 ? f16_from_f32(c + (terms[0] + terms[1]) + (terms[2] + terms[3]))
                              : f32_result(c + (0 + terms[0] + terms[1] + terms[2] + terms[3]));
      fragment_put(warp->results, bits, lane, i, d);
    }
  }
}

// Block scaling and floats of under 8 bits came after sm_90.
static bool is_of_sm_90(const ptx_modifiers *modifiers) {
  for (unsigned i = 0; i < modifiers->type_count; i++) {
    ptx_type type = modifiers->types[i];
    if (type_is_float(type) && float_element_bits(type) == 0) return false;
  }
  return modifiers->type_count <= 4;
}

bool ops_bind_matrix_multiply(const ptx_instruction *instruction, vm_binding *binding) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  if (!is_of_sm_90(modifiers)) return false;
  bool in_quads = modifiers->shape.k == 4 && factor_type(modifiers, MATRIX_A) == PTX_TYPE_F16;
  binding->detail = vm_fast_target_usable();
  binding->warp = in_quads ? multiply_quads : multiply;
  return true;
}
