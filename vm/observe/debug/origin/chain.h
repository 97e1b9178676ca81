// The values behind a value, as a tree. A node is all that one thread did for it on one line of
// source, so a library's function or a loop that sums is one node.
#ifndef VM_OBSERVE_DEBUG_ORIGIN_CHAIN_H
#define VM_OBSERVE_DEBUG_ORIGIN_CHAIN_H

#include "vm/observe/debug/inquiry.h"
#include "vm/observe/debug/origin/trace.h"

typedef enum chain_kind {
  CHAIN_COMPUTED,
  CHAIN_MEMORY,   // It was in shared or global memory, at `address`.
  CHAIN_SHUFFLED, // It came from another lane.
  CHAIN_ARGUMENT, // It is among the kernel's parameters, at `address`.
  CHAIN_INDEX,    // It is the special register `special`.
} chain_kind;

// A value at one point of a trace: a result of a step, or a source of one that stores.
typedef struct chain_value {
  trace *trace;
  uint32_t step; // 0 if that is not known.
  uint32_t slot;
  uint32_t offset; // In bytes, within that operand.
  ptxvm_dtype dtype;
  uint64_t bits;
} chain_value;

typedef struct chain_node {
  chain_kind kind;
  chain_value seen; // As its parent's thread got it.
  chain_value made; // Where its story goes on; no trace until that has been looked for and found.
  uint64_t address;
  const ptx_operand *special;
  bool is_unwritten; // The launch had not written that memory.
  bool has_crossed;  // The way here from the root passes through memory or another lane.
  bool is_expanded;
  bool leads_to_input;
  bool is_shown;
  bool has_shown;              // It is, or something below it.
  uint32_t rank;               // How many like it came before.
  uint32_t operations;         // That it stands for,
  const trace_step *operation; // and the last of them.
  uint32_t value_count;        // That went into it; the tree has only some.
  struct chain_node *parent, *children, *sibling;
  struct chain_node *next; // Breadth first.
} chain_node;

bool chain_is_finite(const chain_node *node);

// Builds the tree for some global memory as the launch leaves it, from `pool`.
ptxvm_status chain_build(history *h, arena *pool, uint64_t address, ptxvm_dtype dtype,
                         uint64_t bits, chain_node **root);

// Chooses the nodes that fit a screen, and tells of them.
typedef struct chain_names {
  const timeline *timeline;
  debug_symbols *symbols;
  const vm_argument *arguments;
  size_t argument_count;
} chain_names;

void chain_describe(const chain_names *names, chain_node *root, vm_question *question);

#endif
