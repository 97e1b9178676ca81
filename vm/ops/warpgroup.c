// wgmma.mma_async. Its operands in shared memory become the tiles that ldmatrix would make of them,
// and each warp has 16 rows, laid out as for mma.
#include "vm/ops/warpgroup.h"

#include <string.h>

#include "vm/ops/tensor_core.h"

enum {
  ROW_GROUPS = 2 * VM_WARPGROUP_WARPS,
  STORED_STEPS = 2, // Tiles of A along k.
  A_TILES = ROW_GROUPS * STORED_STEPS,
  MAX_COLUMN_GROUPS = 32,
};

vm_warpgroup_operands vm_warpgroup_operands_of(const ptx_instruction *instruction) {
  const ptx_operand *operands = instruction->operands;
  bool is_sparse = instruction->modifiers->async.sparse;
  return (vm_warpgroup_operands){&operands[1], &operands[2], is_sparse ? &operands[3] : NULL,
                                 &operands[is_sparse ? 5 : 3]};
}

typedef struct {
  bool a_in_registers;
  bool transposes_a, transposes_b;
  bool negates;
  unsigned steps; // Tiles of B along k.
  unsigned column_groups;
} form;

// After scale-d come the two scales of floats, and then the flags of those in shared memory.
static form form_of(const ptx_instruction *instruction) {
  const vm_warpgroup_operands named = vm_warpgroup_operands_of(instruction);
  const ptx_operand *rest = named.accumulates + 1;
  const ptrdiff_t count = instruction->operands + instruction->operand_count - rest;
  return (form){.a_in_registers = named.a->kind == PTX_OPERAND_VECTOR,
                .transposes_a = count == 4 && rest[2].bits != 0,
                .transposes_b = count > 2 && rest[count - 1].bits != 0,
                .negates = count > 0 && (uint32_t)rest[0].bits != (uint32_t)rest[1].bits,
                .steps = named.metadata != NULL ? 2 * STORED_STEPS : STORED_STEPS,
                .column_groups = instruction->modifiers->shape.n / TILE_LINES};
}

// A matrix is a grid of atoms of 8 lines, each line as wide as the swizzle or 16 bytes. A line runs
// along k, unless the matrix is transposed.
static uint32_t *locate_matrix(uint32_t *pieces, uint64_t descriptor, bool is_transposed,
                               unsigned groups, unsigned steps) {
  static const uint8_t tile_shifts[] = {0, 3, 2, 1}; // For the tiles side by side in an atom.
  const uint32_t start = (descriptor & 0x3FFF) * TILE_LINE_BYTES;
  const uint32_t leading = (descriptor >> 16 & 0x3FFF) * TILE_LINE_BYTES;
  const uint32_t stride = (descriptor >> 32 & 0x3FFF) * TILE_LINE_BYTES;
  const uint32_t base_offset = descriptor >> 49 & 7;
  const uint32_t shift = tile_shifts[descriptor >> 62];
  const uint32_t mask = (1U << shift) - 1;
  const bool swaps = is_transposed && shift == 0;
  for (uint32_t group = 0; group < groups; group++) {
    for (uint32_t step = 0; step < steps; step++, pieces += TILE_LINES) {
      uint32_t along = is_transposed ? group : step;
      uint32_t across = is_transposed ? step : group;
      uint32_t tile = start + (along >> shift) * (swaps ? stride : leading) +
                      (along & mask) * TILE_LINE_BYTES + across * (swaps ? leading : stride);
      for (uint32_t line = 0; line < TILE_LINES; line++) {
        uint32_t plain = tile + (line * TILE_LINE_BYTES << shift);
        pieces[line] = plain ^ (((plain >> 7) - base_offset) & mask) * TILE_LINE_BYTES;
      }
    }
  }
  return pieces;
}

uint32_t vm_warpgroup_locate(vm_warpgroup_product *product, uint64_t a, uint64_t b) {
  const form f = form_of(product->instruction);
  uint32_t *end = product->pieces;
  if (!f.a_in_registers) end = locate_matrix(end, a, f.transposes_a, ROW_GROUPS, STORED_STEPS);
  end = locate_matrix(end, b, f.transposes_b, f.column_groups, f.steps);
  product->piece_count = (uint32_t)(end - product->pieces);
  int32_t highest = 0;
  for (const uint32_t *piece = product->pieces; piece < end; piece++)
    highest = (int32_t)*piece > highest ? (int32_t)*piece : highest;
  return (uint32_t)highest;
}

static void read_tiles(const char *shared, const uint32_t *pieces, bool transposes, unsigned count,
                       tensor_tile *tiles) {
  for (size_t i = 0; i < count; i++) {
    const char *rows[TILE_LINES];
#pragma GCC unroll 8
    for (size_t row = 0; row < TILE_LINES; row++) rows[row] = shared + pieces[i * TILE_LINES + row];
    tensor_gather(tiles[i], rows, transposes);
  }
}

static void read_a(const vm_warpgroup_product *product, const form *f, const char *shared,
                   tensor_tile tiles[A_TILES]) {
  if (!f->a_in_registers) read_tiles(shared, product->pieces, f->transposes_a, A_TILES, tiles);
  for (size_t i = 0; f->a_in_registers && i < A_TILES; i++) {
    size_t group = i / STORED_STEPS;
    const uint32_t *lanes = product->fragments[i % STORED_STEPS * 2 + group % 2];
    memcpy(tiles[i], lanes + group / 2 * VM_WARP_LANES, TILE_BYTES);
  }
  if (!f->negates) return;
  unsigned bits = ptx_type_bits(product->instruction->modifiers->types[1]);
  uint32_t signs = bits == 8 ? 0x80808080 : bits == 16 ? 0x80008000 : 0x80000000;
  for (size_t i = 0; i < A_TILES; i++) {
    for (size_t lane = 0; lane < VM_WARP_LANES; lane++) tiles[i][lane] ^= signs;
  }
}

static void expand_a(const vm_warpgroup_product *product, tensor_tile stored[A_TILES],
                     tensor_tile *dense, tensor_tile *gaps) {
  const ptx_instruction *instruction = product->instruction;
  const ptx_operand *selector = vm_warpgroup_operands_of(instruction).metadata + 1;
  for (size_t i = 0; i < A_TILES; i++) {
    size_t group = i / STORED_STEPS;
    const tensor_sparsity sparsity = {product->metadata + group / 2 * VM_WARP_LANES,
                                      (unsigned)selector->bits, STORED_STEPS,
                                      ptx_type_bits(instruction->modifiers->types[1])};
    tensor_expand(&sparsity, group % 2, i % STORED_STEPS, stored[i], dense + 2 * i, gaps + 2 * i);
  }
}

// The tiles of C and D, in the tensor core's order. Eight columns of sums take `width` of them.
VM_INLINE void list_sums(const uint32_t *const *c, uint32_t (*d)[VM_WARPGROUP_LANES],
                         size_t column_groups, size_t width, const uint32_t **restrict addends,
                         uint32_t **restrict sums) {
  for (size_t group = 0; group < ROW_GROUPS; group++) {
    const size_t lane = group / 2 * VM_WARP_LANES;
    for (size_t reg = group % 2 * width; reg < 2 * width * column_groups; reg += 2 * width) {
      for (size_t i = 0; i < width; i++) *sums++ = d[reg + i] + lane;
      for (size_t i = 0; c != NULL && i < width; i++) *addends++ = c[reg + i] + lane;
    }
  }
}

void vm_warpgroup_multiply(const vm_warpgroup_product *product, const char *shared,
                           const uint32_t *const *c, uint32_t (*d)[VM_WARPGROUP_LANES]) {
  const ptx_modifiers *modifiers = product->instruction->modifiers;
  const form f = form_of(product->instruction);
  const unsigned b_count = f.column_groups * f.steps;
  _Alignas(64) tensor_tile stored[A_TILES], dense[2 * A_TILES], gaps[2 * A_TILES];
  _Alignas(64) tensor_tile columns[MAX_COLUMN_GROUPS * TENSOR_MAX_STEPS];
  read_a(product, &f, shared, stored);
  if (modifiers->async.sparse) expand_a(product, stored, dense, gaps);
  read_tiles(shared, product->pieces + product->piece_count - (size_t)b_count * TILE_LINES,
             f.transposes_b, b_count, columns);

  const uint32_t *a[2 * A_TILES];
  const uint32_t *b[COUNT_OF(columns)];
  const uint32_t *addends[VM_WARPGROUP_WARPS * VM_WARPGROUP_ACCUMULATORS];
  uint32_t *sums[COUNT_OF(addends)];
  for (unsigned i = 0; i < ROW_GROUPS * f.steps; i++)
    a[i] = modifiers->async.sparse ? dense[i] : stored[i];
  for (unsigned i = 0; i < b_count; i++) b[i] = columns[i];
  modifiers->types[0] == PTX_TYPE_F16 ? list_sums(c, d, f.column_groups, 1, addends, sums)
                                      : list_sums(c, d, f.column_groups, 2, addends, sums);
  const unsigned bits = ptx_type_bits(modifiers->types[1]);
  tensor_multiply(&(tensor_product){.a_type = modifiers->types[1],
                                    .b_type = modifiers->types[2],
                                    .sum_type = modifiers->types[0],
                                    .row_groups = ROW_GROUPS,
                                    .column_groups = f.column_groups,
                                    .steps = f.steps,
                                    .element_count = 32 / bits,
                                    .is_coarse = bits == 8,
                                    .saturates = modifiers->flags & PTX_FLAG_SATFINITE,
                                    .a = a,
                                    .b = b,
                                    .gaps = modifiers->async.sparse ? gaps : NULL,
                                    .c = c != NULL ? addends : NULL,
                                    .d = sums});
}
