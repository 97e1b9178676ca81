// Kernel nodes that other kernels update. Their graph has one instance at a time, so what the node
// does now is kept in one object, which the graph, that instance and its launches share.
#ifndef VM_LIBCUDA_GRAPHS_UPDATABLE_H
#define VM_LIBCUDA_GRAPHS_UPDATABLE_H

#include "vm/libcuda/graphs/graph.h"

// Its handle is the node's on the device, and lasts for as long as anything else holds it.
typedef struct vmd_live_node {
  vmd_object object;
  vmd_work *work; // Counted.
  bool disabled;
  size_t holders;
} vmd_live_node;

// Both allow NULL.
vmd_live_node *vmd_live_node_hold(vmd_live_node *live);
void vmd_live_node_drop(vmd_live_node *live);

// Sets the attribute on a node, and puts the node's handle in it.
CUresult vmd_node_make_updatable(vmd_node *node, CUlaunchAttributeValue *value);

// Makes an executable graph's node, if it is such a one, do what the host has last said.
void vmd_node_go_live(const vmd_node *node);

#endif
