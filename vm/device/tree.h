// An ordered set of addresses, whose nodes are parts of their owners. Every operation takes
// logarithmic time, and none allocates. An empty tree is NULL.
#ifndef VM_DEVICE_TREE_H
#define VM_DEVICE_TREE_H

#include <stdint.h>

typedef struct vm_tree {
  uint64_t key;
  struct vm_tree *sides[2]; // Lower keys, then higher.
} vm_tree;

// The node's key is set, and is not in the tree.
void vm_tree_insert(vm_tree **root, vm_tree *node);
void vm_tree_remove(vm_tree **root, const vm_tree *node);

// NULL where there is none.
vm_tree *vm_tree_at_or_below(vm_tree *root, uint64_t key);
vm_tree *vm_tree_at_or_above(vm_tree *root, uint64_t key);

#endif
