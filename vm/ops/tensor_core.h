// The arithmetic of the H100's tensor cores: D = A * B + C on whole matrices of raw elements.
#ifndef VM_OPS_TENSOR_CORE_H
#define VM_OPS_TENSOR_CORE_H

#include "vm/ops/ops.h"

// Bounds over all shapes. One-bit operands are taken 32 to an element.
enum { MAX_OPERAND_ELEMENTS = 1024, MAX_ACCUMULATOR_ELEMENTS = 256 };

typedef struct {
  const ptx_instruction *instruction;
  ptx_type a_type, b_type, c_type, d_type;
  unsigned rows;                    // Of A and C.
  unsigned columns;                 // Of B and C: 8 or 16.
  unsigned terms;                   // Stored in a row of A.
  unsigned depth;                   // In a column of B: `terms`, or twice that if A is sparse.
  uint64_t a[MAX_OPERAND_ELEMENTS]; // Row after row.
  uint8_t positions[MAX_OPERAND_ELEMENTS]; // For each element of A, its place in B's columns.
  uint64_t b[MAX_OPERAND_ELEMENTS];        // Column after column.
  uint64_t sums[MAX_ACCUMULATOR_ELEMENTS]; // Row after row: C before, and D after.
} matrix_product;

// `fast` allows the instructions of VM_FAST_TARGET.
void tensor_core_multiply(matrix_product *product, bool fast);

#endif
