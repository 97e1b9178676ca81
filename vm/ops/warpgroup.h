// The meaning of wgmma.mma_async: where its descriptors lead, and what it makes of what is there.
#ifndef VM_OPS_WARPGROUP_H
#define VM_OPS_WARPGROUP_H

#include "vm/ops/handler.h"

enum {
  VM_WARPGROUP_WARPS = 4,
  VM_WARPGROUP_LANES = VM_WARPGROUP_WARPS * VM_WARP_LANES,
  VM_WARPGROUP_FRAGMENTS = 4,      // Registers of A.
  VM_WARPGROUP_ACCUMULATORS = 128, // Registers, at most.
  VM_WARPGROUP_PIECE_BYTES = 16,
  VM_WARPGROUP_PIECES = (64 * 32 + 256 * 64) / VM_WARPGROUP_PIECE_BYTES, // At most.
};

// The operands other than D. NULL where the form has none.
typedef struct vm_warpgroup_operands {
  const ptx_operand *a; // A vector, or a descriptor.
  const ptx_operand *b;
  const ptx_operand *metadata;
  const ptx_operand *accumulates;
} vm_warpgroup_operands;

vm_warpgroup_operands vm_warpgroup_operands_of(const ptx_instruction *instruction);

// What one instruction takes from registers, the accumulators apart.
typedef struct vm_warpgroup_product {
  _Alignas(64) uint32_t fragments[VM_WARPGROUP_FRAGMENTS][VM_WARPGROUP_LANES];
  uint32_t metadata[VM_WARPGROUP_LANES];
  uint32_t pieces[VM_WARPGROUP_PIECES]; // The offsets in shared memory of all that it reads.
  uint32_t piece_count;
  const ptx_instruction *instruction;
} vm_warpgroup_product;

// Lists the pieces, and returns the highest. `a` is ignored where A is in registers.
uint32_t vm_warpgroup_locate(vm_warpgroup_product *product, uint64_t a, uint64_t b);

// `c` and `d` have each accumulator's lanes. `c` is NULL for zeros.
void vm_warpgroup_multiply(const vm_warpgroup_product *product, const char *shared,
                           const uint32_t *const *c, uint32_t (*d)[VM_WARPGROUP_LANES]);

#endif
