// Chooses the order of a function's blocks. The scheduler always runs the earliest path, so paths
// rejoin as soon as they can if every block follows those that lead to it, and each loop is in one
// piece that ends in a single latch.
#ifndef VM_IR_LOWER_ORDER_H
#define VM_IR_LOWER_ORDER_H

#include "base/arena.h"
#include "ptx/cfg.h"

// An item is a block, or block_count + a block for the latch of the loop that the block heads.
typedef struct vm_order {
  uint32_t *items; // Blocks that nothing reaches are left out.
  uint32_t count;
  uint32_t
      *ranks; // Of each block, in reverse postorder. An edge to no higher a rank closes a loop.
} vm_order;

// False if memory runs out. The result lives in `pool`.
bool vm_order_blocks(const ptx_cfg *cfg, arena *pool, vm_order *order);

#endif
