// A treap: a search tree by key, and a heap by a hash of the key, which keeps it shallow.
#include "vm/device/tree.h"

#include <stddef.h>

static uint64_t rank_of(const vm_tree *node) {
  const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
  uint64_t bits = node->key * odd;
  bits = (bits ^ bits >> 32) * odd;
  return (bits ^ bits >> 32) * odd;
}

void vm_tree_insert(vm_tree **root, vm_tree *node) {
  while (*root != NULL && rank_of(*root) > rank_of(node))
    root = &(*root)->sides[node->key > (*root)->key];
  // What stood here is split between the node's sides.
  vm_tree **ends[2] = {&node->sides[0], &node->sides[1]};
  for (vm_tree *rest = *root; rest != NULL;) {
    int side = rest->key > node->key;
    *ends[side] = rest;
    ends[side] = &rest->sides[!side];
    rest = *ends[side];
  }
  *ends[0] = *ends[1] = NULL;
  *root = node;
}

void vm_tree_remove(vm_tree **root, const vm_tree *node) {
  while (*root != node) root = &(*root)->sides[node->key > (*root)->key];
  vm_tree *rest[2] = {node->sides[0], node->sides[1]};
  while (rest[0] != NULL && rest[1] != NULL) {
    int side = rank_of(rest[1]) > rank_of(rest[0]);
    *root = rest[side];
    root = &rest[side]->sides[!side];
    rest[side] = *root;
  }
  *root = rest[rest[0] == NULL];
}

static vm_tree *nearest(vm_tree *at, uint64_t key, int wanted_side) {
  vm_tree *best = NULL;
  while (at != NULL && at->key != key) {
    int side = at->key > key;
    if (side == wanted_side) best = at;
    at = at->sides[!side];
  }
  return at != NULL ? at : best;
}

vm_tree *vm_tree_at_or_below(vm_tree *root, uint64_t key) { return nearest(root, key, 0); }

vm_tree *vm_tree_at_or_above(vm_tree *root, uint64_t key) { return nearest(root, key, 1); }
