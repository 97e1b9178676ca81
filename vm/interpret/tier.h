// A faster way to run blocks, which the interpreter offers each one as it starts, and now and then
// in its loops. The tier takes a bundle by setting its `tier`, and gives it back by clearing that.
// The scheduler, and every frame but the kernel's own, stay the interpreter's.
#ifndef VM_INTERPRET_TIER_H
#define VM_INTERPRET_TIER_H

#include "vm/interpret/state.h"

typedef struct vm_tier {
  // Around an unobserved launch. The first may set the grid's `tier_state`; otherwise the tier
  // hears no more of the launch.
  void (*begin)(vm_grid *grid);
  void (*end)(vm_grid *grid);

  // May leave one block from mem_aligned_alloc in the block's `tier_state`, for its successors too.
  void (*start_block)(vm_grid *grid, vm_block *block);

  // Now and then, while a loop runs in either tier. True if it would take a bundle.
  bool (*look_in)(vm_grid *grid);

  // Then, where the interpreter has the bundle and it need not give way: parks the active lanes,
  // which stand at `loop` in the kernel's frame, and takes the bundle if it can.
  void (*adopt)(vm_bundle *bundle, const vm_op *loop);

  // Runs the active lanes, which stand at `op` in the kernel's frame, and parks them again.
  void (*advance)(vm_bundle *bundle, const vm_op *op);

  // Nothing in the bundle is ready. True if the tier has made something so.
  bool (*unstick)(vm_bundle *bundle);

  uint32_t shared_slack; // Bytes that it may touch on each side of a block's shared memory.
} vm_tier;

#endif
