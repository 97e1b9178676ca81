// Fragments: how the H100 spreads a matrix over the registers of a warp, for mma and wmma alike.
//
// A matrix is cut into blocks of 8 lines. Each group of four lanes holds one line of a block, and
// each lane a run of consecutive elements in it. A's lines are its rows and B's are its columns, so
// both run along k. An accumulator's lines are its rows, except in .m8n32k16.
#ifndef VM_OPS_FRAGMENT_H
#define VM_OPS_FRAGMENT_H

#include "vm/ops/ops.h"

typedef enum { MATRIX_A, MATRIX_B, MATRIX_C } matrix_role;

typedef struct {
  ptx_type type;
  unsigned bits;   // Of an element.
  unsigned lines;  // In the whole matrix.
  unsigned length; // Of a line.
  unsigned run;    // Consecutive elements in one lane.
  unsigned stack;  // Blocks of lines that come before the next step along them: 1 or 2.
  unsigned runs;   // In one lane.
  bool lines_are_columns;
} fragment;

typedef struct {
  unsigned line;
  unsigned offset; // Along the line.
} fragment_place;

// The fragment of one operand of `instruction`.
fragment fragment_of(const ptx_instruction *instruction, matrix_role role, ptx_type type);

// Where a lane's run starts. Runs past `runs` repeat the first ones, as in wmma's f16 operands.
static inline fragment_place fragment_locate(const fragment *layout, unsigned lane, unsigned run) {
  unsigned steps = layout->length / (4 * layout->run);
  unsigned block = run % layout->runs / layout->stack;
  return (fragment_place){
      .line = (block / steps * layout->stack + run % layout->stack) * 8 + lane / 4,
      .offset = (block % steps * 4 + lane % 4) * layout->run,
  };
}

// Element `index` of a lane, among the registers from `rows` on.
static inline uint64_t fragment_get(const void *const *rows, unsigned bits, unsigned lane,
                                    unsigned index) {
  if (bits == 64) return ((const uint64_t *)rows[index])[lane];
  return ((const uint32_t *)rows[index * bits / 32])[lane] >> index * bits % 32 & low_mask(bits);
}

// The elements of a register must be put in order, since the first one clears it.
static inline void fragment_put(void *const *rows, unsigned bits, unsigned lane, unsigned index,
                                uint64_t value) {
  if (bits == 64) {
    ((uint64_t *)rows[index])[lane] = value;
    return;
  }
  uint32_t *word = (uint32_t *)rows[index * bits / 32] + lane;
  unsigned shift = index * bits % 32;
  *word = (shift == 0 ? 0 : *word) | (uint32_t)(value & low_mask(bits)) << shift;
}

// The registers of an operand, which need not be a vector if it has only one.
static inline unsigned operand_registers(const ptx_operand *operand) {
  return operand->kind == PTX_OPERAND_VECTOR ? operand->count : 1;
}

#endif
