// Conditional nodes. Such a node's work has its condition, and its child is a graph of one child
// node for each body. A condition's handle is the device address of its value.
#ifndef VM_LIBCUDA_GRAPHS_CONDITIONAL_H
#define VM_LIBCUDA_GRAPHS_CONDITIONAL_H

#include "vm/libcuda/graphs/graph.h"

// The caller frees `content`, also on failure.
CUresult vmd_conditional_content(vmd_graph *graph, CUDA_CONDITIONAL_NODE_PARAMS *params,
                                 vmd_content *content);

// These take the node's work. The first gives the value its default, if it has one. The second
// gives the index of the body to run, which may be past the last, and whether to ask again.
void vmd_condition_reset(const vmd_work *work);
size_t vmd_condition_choose(const vmd_work *work, bool *again);

// NOT_SUPPORTED for a graph that is a body, or has conditional nodes or ones that kernels update.
CUresult vmd_check_copyable(const vmd_graph *graph);
bool vmd_graph_is_body(const vmd_graph *graph);

// Why a graph cannot be instantiated, as far as its conditions and kinds of node go.
CUgraphInstantiateResult vmd_graph_judge(const vmd_graph *graph, bool runs_on_device);

void vmd_conditions_drop(vmd_graph *graph);

#endif
