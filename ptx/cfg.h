// The flow graph of one function: basic blocks and the edges between them.
#ifndef PTX_CFG_H
#define PTX_CFG_H

#include "ptx/module.h"

// Instructions [first, end). A block ends at bra, brx.idx, ret, exit or trap (a call does not end
// one), or before the target of a branch.
typedef struct {
  uint32_t first;
  uint32_t end;
  const char *label; // the first label on it, or NULL; owned by the module
  // Block indices, each once. A branch's targets come before the block that it falls through to.
  const uint32_t *successors;
  const uint32_t *predecessors;
  uint32_t successor_count;
  uint32_t predecessor_count;
  bool exits; // control can leave the function from here
} ptx_block;

// Blocks are in the order of their instructions, and block 0 is the entry. A function with no
// instructions has no blocks.
typedef struct {
  const ptx_block *blocks;
  const uint32_t *block_of; // for each instruction
  uint32_t block_count;
} ptx_cfg;

// Returns a graph for ptx_cfg_free, or NULL when memory runs out. Thread-safe.
ptx_cfg *ptx_cfg_build(const ptx_function *function);
void ptx_cfg_free(ptx_cfg *cfg);

#endif
