// The arithmetic of the H100's tensor cores: D = A * B + C, straight from fragments.
//
// A tile is one register of a warp. One of A or B holds 8 lines of 16 bytes that run along k, line
// after line. One of C or D holds, for 8 rows, two neighbouring sums in each lane; where a sum has
// 32 bits, the even columns have one tile and the odd ones the next.
#ifndef VM_OPS_TENSOR_CORE_H
#define VM_OPS_TENSOR_CORE_H

#include <string.h>

#include "vm/ops/ops.h"

enum { TILE_LINES = 8, TILE_LINE_BYTES = 16, TILE_BYTES = TILE_LINES * TILE_LINE_BYTES };
enum { TENSOR_MAX_STEPS = 4 };

typedef uint32_t tensor_tile[VM_WARP_LANES];

typedef struct {
  ptx_type a_type, b_type;
  ptx_type sum_type;      // F32, F16 or S32.
  unsigned row_groups;    // Of 8 rows.
  unsigned column_groups; // Of 8 columns.
  unsigned steps;         // Tiles along k.
  // The elements of each lane's word that take part.
  unsigned first_element, element_count;
  bool is_coarse; // fp8 as wgmma takes it: not through f16, and with 13 bits kept instead of 25.
  bool saturates;
  bool is_xor;
  const uint32_t *const *a; // Group after group, and so are the rest.
  const uint32_t *const *b;
  tensor_tile *gaps;        // NULL, or as A, with the bits set that sparsity has left empty.
  const uint32_t *const *c; // By row group, then column group. NULL for zeros.
  uint32_t *const *d;       // A tile may be the same as that of C.
} tensor_product;

// The builds for each kind of processor give the same bits.
typedef void tensor_multiplier(const tensor_product *product);
tensor_multiplier tensor_multiply_portable, tensor_multiply_avx2, tensor_multiply_avx512;

// The best that may run here.
tensor_multiplier tensor_multiply;

// Where the positions of a sparse A are kept: in a register of the warp that has its 16 rows.
typedef struct {
  const uint32_t *metadata;
  unsigned selector;
  unsigned steps; // Tiles along k, as stored.
  unsigned bits;  // Of an element.
} tensor_sparsity;

// Spreads one stored tile over two dense ones. `half` is 1 for rows 8 to 15.
void tensor_expand(const tensor_sparsity *sparsity, unsigned half, unsigned step,
                   const uint32_t *stored, tensor_tile dense[2], tensor_tile gaps[2]);

// Of 16-bit elements. `rows` may lie anywhere.
void tensor_transpose(uint32_t *tile, const char *const rows[TILE_LINES]);

VM_INLINE void tensor_gather(void *tile, const char *const rows[TILE_LINES], bool transposes) {
  if (transposes) {
    tensor_transpose(tile, rows);
    return;
  }
#pragma GCC unroll 8
  for (size_t row = 0; row < TILE_LINES; row++)
    memcpy((char *)tile + row * TILE_LINE_BYTES, rows[row], TILE_LINE_BYTES);
}

#endif
