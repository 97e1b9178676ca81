// mma, mma.sp and wmma.mma: which of their registers the tensor core takes, and in how many steps.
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

// What is decoded beforehand. The hardware's tiles are taller than wide, so it computes a wide
// product as its transpose; "rows" and "columns" are the hardware's.
typedef union {
  struct {
    uint8_t row_groups;
    uint8_t column_groups;
    uint8_t steps; // Of the columns, and of the rows unless they are sparse.
    uint8_t rows;  // The first source row of each operand.
    uint8_t columns;
    uint8_t addends;
    ptx_type row_type;
    ptx_type column_type;
  };
  uint64_t detail;
} plan;

enum { MAX_TILES = 8 };

static plan plan_of(const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  bool transposed = modifiers->shape.n > modifiers->shape.m;
  unsigned a_registers = operand_registers(&instruction->operands[1]);
  ptx_type type = factor_type(modifiers, transposed ? MATRIX_B : MATRIX_A);
  return (plan){
      .row_groups = (uint8_t)((transposed ? modifiers->shape.n : modifiers->shape.m) / TILE_LINES),
      .column_groups =
          (uint8_t)((transposed ? modifiers->shape.m : modifiers->shape.n) / TILE_LINES),
      .steps = (uint8_t)(modifiers->shape.k * ptx_type_bits(type) / (8 * TILE_LINE_BYTES)),
      .rows = (uint8_t)(transposed ? a_registers : 0),
      .columns = (uint8_t)(transposed ? 0 : a_registers),
      .addends = (uint8_t)(a_registers + operand_registers(&instruction->operands[2])),
      .row_type = type,
      .column_type = factor_type(modifiers, transposed ? MATRIX_A : MATRIX_B)};
}

// The register of a group of rows, of which each has `count`: they alternate in pairs of groups.
static unsigned stacked(plan shape, unsigned group, unsigned count, unsigned index) {
  return shape.row_groups == 1 ? index : (group / 2 * count + index) * 2 + group % 2;
}

typedef struct {
  tensor_product product;
  const uint32_t *a[MAX_TILES];
  const uint32_t *b[MAX_TILES];
  const uint32_t *c[MAX_TILES];
  uint32_t *d[MAX_TILES];
  tensor_tile dense[MAX_TILES];
  tensor_tile gaps[MAX_TILES];
} operands;

static void expand_rows(const vm_warp *warp, plan shape, operands *o) {
  const tensor_sparsity sparsity = {operand_rows(warp, 4)[0],
                                    *(const uint32_t *)operand_rows(warp, 5)[0], shape.steps / 2U,
                                    ptx_type_bits(shape.row_type)};
  for (unsigned i = 0; i < shape.steps; i++) {
    size_t first = (size_t)i % 2 * shape.steps + (size_t)i / 2 * 2;
    tensor_expand(&sparsity, i % 2, i / 2, warp->sources[i], &o->dense[first], &o->gaps[first]);
  }
  for (unsigned i = 0; i < 2U * shape.steps; i++) o->a[i] = o->dense[i];
  o->product.gaps = o->gaps;
}

VM_INLINE void gather_as(const vm_warp *warp, plan shape, unsigned c_tiles, unsigned d_tiles,
                         operands *o) {
  const ptx_modifiers *modifiers = warp->instruction->modifiers;
  o->product =
      (tensor_product){.a_type = shape.row_type,
                       .b_type = shape.column_type,
                       .sum_type = warp->instruction->type,
                       .row_groups = shape.row_groups,
                       .column_groups = shape.column_groups,
                       .steps = shape.steps,
                       .element_count = 32U >> __builtin_ctz(ptx_type_bits(shape.row_type)),
                       .saturates = modifiers->flags & PTX_FLAG_SATFINITE,
                       .is_xor = modifiers->combine == PTX_COMBINE_XOR,
                       .a = o->a,
                       .b = o->b,
                       .c = o->c,
                       .d = o->d};
#pragma GCC unroll 2
  for (unsigned group = 0, block = 0; group < shape.row_groups; group++) {
#pragma GCC unroll 2
    for (unsigned step = 0; step < shape.steps; step++) {
      o->a[group * shape.steps + step] =
          warp->sources[shape.rows + stacked(shape, group, shape.steps, step)];
    }
#pragma GCC unroll 2
    for (unsigned column = 0; column < shape.column_groups; column++, block++) {
      unsigned at = stacked(shape, group, shape.column_groups, column);
      for (unsigned i = 0; i < c_tiles; i++)
        o->c[block * c_tiles + i] = warp->sources[shape.addends + at * c_tiles + i];
      for (unsigned i = 0; i < d_tiles; i++)
        o->d[block * d_tiles + i] = warp->results[at * d_tiles + i];
    }
  }
  for (unsigned i = 0; i < (unsigned)shape.column_groups * shape.steps; i++)
    o->b[i] = warp->sources[shape.columns + i];
  if (warp->instruction->opcode == PTX_OP_MMA_SP) expand_rows(warp, shape, o);
}

static void gather(const vm_warp *warp, operands *o) {
  const ptx_modifiers *modifiers = warp->instruction->modifiers;
  const ptx_type c_type = modifiers->types[modifiers->type_count - 1];
  gather_as(warp, (plan){.detail = warp->detail}, c_type == PTX_TYPE_F16 ? 1 : 2,
            warp->instruction->type == PTX_TYPE_F16 ? 1 : 2, o);
}

static void multiply(const vm_warp *warp) {
  operands o;
  gather(warp, &o);
  tensor_multiply(&o.product);
}

// 16 rows and sums of 32 bits are so usual that they get code of their own.
VM_INLINE void multiply_usual(const vm_warp *warp, uint8_t column_groups, uint8_t steps) {
  plan shape = {.detail = warp->detail};
  shape.row_groups = 2;
  shape.steps = steps;
  shape.column_groups = column_groups;
  operands o;
  gather_as(warp, shape, 2, 2, &o);
  tensor_multiply(&o.product);
}

static void multiply_by_8(const vm_warp *warp) { multiply_usual(warp, 1, 2); }
static void multiply_by_16(const vm_warp *warp) { multiply_usual(warp, 2, 2); }
static void multiply_short_by_16(const vm_warp *warp) { multiply_usual(warp, 2, 1); }

// ---- Forms that take more than one step of the tensor core, or conversions ----

// fp8 takes the lower halves of A's registers, as stored, and then the upper.
static void multiply_fp8_half(const operands *o, tensor_product part, unsigned half) {
  tensor_tile dense[MAX_TILES];
  tensor_tile gaps[MAX_TILES];
  const uint32_t *a[MAX_TILES];
  if (part.gaps == NULL) {
    part.first_element = 2 * half;
    part.element_count = 2;
  } else {
    for (unsigned i = 0; i < part.row_groups * part.steps; i++) {
      for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) {
        gaps[i][lane] = o->gaps[i][lane] | mask_if(lane % 2 != half);
        dense[i][lane] = o->dense[i][lane] & ~gaps[i][lane];
      }
      a[i] = dense[i];
    }
    part.a = a;
    part.gaps = gaps;
  }
  tensor_multiply(&part);
}

// wmma takes tf32 a tile at a time.
static void multiply_tf32_tiles(const vm_warp *warp) {
  plan shape = {.detail = warp->detail};
  shape.row_groups = shape.column_groups = shape.steps = 2;
  operands o;
  gather_as(warp, shape, 2, 2, &o);
  o.product.steps = 1;
  for (unsigned half = 0; half < 2; half++) {
    const uint32_t *a[] = {o.a[half], o.a[2 + half]};
    const uint32_t *b[] = {o.b[half], o.b[2 + half]};
    o.product.a = a;
    o.product.b = b;
    tensor_multiply(&o.product);
    o.product.c = (const uint32_t *const *)o.d;
  }
}

// Tiles of accumulators in either width, as tiles of f32.
static void widen_sums(const uint32_t *const *tiles, ptx_type type, unsigned count,
                       float values[][VM_WARP_LANES]) {
  for (unsigned i = 0; i < count; i++) {
    if (type == PTX_TYPE_F32) {
      memcpy(values[i], tiles[i], sizeof values[i]);
      continue;
    }
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++)
      values[i][lane] = f16_to_f32(tiles[i / 2][lane] >> i % 2 * 16);
  }
}

static void write_sums(const operands *o, ptx_type type, unsigned count,
                       float values[][VM_WARP_LANES], bool truncates) {
  for (unsigned i = 0; i < count; i++) {
    if (type == PTX_TYPE_F32) {
      for (unsigned lane = 0; lane < VM_WARP_LANES; lane++)
        o->d[i][lane] = f32_result(values[i][lane]);
      continue;
    }
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) {
      uint64_t half = truncates
                          ? float_from_double(FORMAT_F16, (double)values[i][lane], PTX_ROUND_RZ)
                          : f16_from_f32(values[i][lane]);
      fragment_put((void *const *)o->d, 16, lane, i, half);
    }
  }
}

// Sums are f32 here unless both C and D are f16.
static void multiply_in_parts(const vm_warp *warp) {
  const ptx_modifiers *modifiers = warp->instruction->modifiers;
  const ptx_type c_type = modifiers->types[modifiers->type_count - 1];
  const ptx_type d_type = warp->instruction->type;
  operands o;
  gather(warp, &o);
  const unsigned count = 2 * o.product.row_groups * o.product.column_groups;
  float addends[MAX_TILES][VM_WARP_LANES];
  float values[MAX_TILES][VM_WARP_LANES];
  tensor_tile sums[MAX_TILES];
  uint32_t *tiles[MAX_TILES];
  widen_sums(o.c, c_type, count, addends);
  for (unsigned i = 0; i < MAX_TILES; i++) tiles[i] = sums[i];

  tensor_product part = o.product;
  part.sum_type = c_type == d_type ? d_type : PTX_TYPE_F32;
  part.c = (const uint32_t *const *)tiles;
  part.d = tiles;
  bool is_fp8 = part.element_count == 4; // It adds C last, with an ordinary addition.
  if (is_fp8) {
    memset(sums, 0, count * sizeof *sums);
  } else {
    memcpy(sums, addends, count * sizeof *sums);
  }
  if (part.a_type == PTX_TYPE_F16) tensor_multiply(&part);
  for (unsigned half = 0; is_fp8 && half < 2; half++) multiply_fp8_half(&o, part, half);
  widen_sums(part.c, part.sum_type, count, values);
  for (unsigned i = 0; is_fp8 && i < count; i++) {
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) values[i][lane] += addends[i][lane];
  }
  // All that is left of .satfinite on floats, which PTX 6.5 removed: f32 sums are truncated to f16.
  write_sums(&o, d_type, count, values, part.saturates && c_type == PTX_TYPE_F32);
}

// ---- f64: a chain of fused multiply-adds, in the order of k ----

// With the GPU's NaNs.
static __attribute__((noinline)) void chain_doubles(const vm_warp *warp) {
  const plan shape = {.detail = warp->detail};
  const unsigned steps = shape.steps / 2U; // A register holds 32 bytes of each line.
  const double *const *sources = (const double *const *)warp->sources;
  for (unsigned i = 0; i < 2U * shape.row_groups; i++) {
    for (unsigned lane = 0; lane < VM_WARP_LANES; lane++) {
      double sum = sources[shape.addends + i][lane];
      for (unsigned k = 0; k < 4 * steps; k++) {
        double a = sources[stacked(shape, i / 2, steps, k / 4)][lane / 4 * 4 + k % 4];
        double b = sources[shape.columns + k / 4][(lane % 4 * 2 + i % 2) * 4 + k % 4];
        sum = fused_f64(a, b, sum);
      }
      ((double *)warp->results[i])[lane] = sum;
    }
  }
}

// The four lanes that hold a row make a vector. Hosts differ in their NaNs, so any is done again.
VM_INLINE void chain_quads(const vm_warp *warp) {
  typedef double quad __attribute__((vector_size(4 * sizeof(double)), may_alias, aligned(8)));
  const plan shape = {.detail = warp->detail};
  const unsigned steps = shape.steps / 2U;
  quad check = {0};
  for (unsigned step = 0; step < steps; step++) {
    const double *b = warp->sources[shape.columns + step];
    quad columns[2][4];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
      columns[i / 4][i % 4] = (quad){b[i], b[8 + i], b[16 + i], b[24 + i]};
    for (unsigned group = 0; group < shape.row_groups; group++) {
      const double *a = warp->sources[stacked(shape, group, steps, step)];
      quad *const d[] = {warp->results[2 * group], warp->results[2 * group + 1]};
      const void *const *addends = warp->sources + shape.addends + 2 * group;
      const quad *const c[] = {step == 0 ? addends[0] : d[0], step == 0 ? addends[1] : d[1]};
#pragma GCC unroll 8
      for (size_t row = 0; row < TILE_LINES; row++) {
        quad sums[] = {c[0][row], c[1][row]};
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; i++) {
          const double x = a[4 * row + i / 2];
          const quad y = columns[i % 2][i / 2];
          const quad z = sums[i % 2];
          sums[i % 2] = (quad){fma(x, y[0], z[0]), fma(x, y[1], z[1]), fma(x, y[2], z[2]),
                               fma(x, y[3], z[3])};
        }
        d[0][row] = sums[0];
        d[1][row] = sums[1];
        check += sums[0] + sums[1];
      }
    }
  }
  if (isnan(check[0] + check[1] + check[2] + check[3])) chain_doubles(warp);
}

static __attribute__((noinline)) void multiply_doubles(const vm_warp *warp) { chain_quads(warp); }
VM_FAST_TARGET static __attribute__((noinline)) void multiply_doubles_fast(const vm_warp *warp) {
  chain_quads(warp);
}

static void multiply_rounded_doubles(const vm_warp *warp) {
  set_host_rounding(warp->instruction->modifiers->rounding);
  (vm_fast_target_usable() ? multiply_doubles_fast : multiply_doubles)(warp);
  set_host_rounding(PTX_ROUND_RN);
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

static vm_warp_function *function_for(const ptx_instruction *instruction) {
  const ptx_modifiers *modifiers = instruction->modifiers;
  ptx_type type = factor_type(modifiers, MATRIX_A);
  if (type == PTX_TYPE_F64) {
    if (modifiers->rounding > PTX_ROUND_RN) return multiply_rounded_doubles;
    return vm_fast_target_usable() ? multiply_doubles_fast : multiply_doubles;
  }
  if (type == PTX_TYPE_F16 && modifiers->shape.k == 4) return multiply_quads;
  if (type == PTX_TYPE_TF32 && instruction->opcode == PTX_OP_WMMA_MMA) return multiply_tf32_tiles;
  bool has_parts = type == PTX_TYPE_E4M3 || type == PTX_TYPE_E5M2 ||
                   instruction->type != modifiers->types[modifiers->type_count - 1];
  if (has_parts) return multiply_in_parts;
  const plan shape = plan_of(instruction);
  if (shape.row_groups != 2 || instruction->type == PTX_TYPE_F16) return multiply;
  if (shape.steps == 1 && shape.column_groups == 2) return multiply_short_by_16;
  if (shape.steps != 2) return multiply;
  return shape.column_groups == 1 ? multiply_by_8 : multiply_by_16;
}

bool ops_bind_matrix_multiply(const ptx_instruction *instruction, vm_binding *binding) {
  if (!is_of_sm_90(instruction->modifiers)) return false;
  binding->detail = plan_of(instruction).detail;
  binding->warp = function_for(instruction);
  const ptx_modifiers *modifiers = instruction->modifiers;
  if (instruction->type != PTX_TYPE_F64 && binding->warp != multiply_quads &&
      instruction->type == modifiers->types[modifiers->type_count - 1])
    binding->addends = plan_of(instruction).addends;
  return true;
}
