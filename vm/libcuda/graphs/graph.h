// Graphs as the program builds them: nodes that hold work, and the edges between them.
#ifndef VM_LIBCUDA_GRAPHS_GRAPH_H
#define VM_LIBCUDA_GRAPHS_GRAPH_H

#include "vm/libcuda/streams/stream.h"

typedef struct vmd_graph vmd_graph;

// An edge is in a list at each of its ends, oldest first.
typedef struct vmd_edge {
  struct vmd_node *from, *to;
  CUgraphEdgeData data;                   // Kept, and treated as a full dependency.
  struct vmd_edge *prev, *next;           // Among the edges of `to`.
  struct vmd_edge *prev_exit, *next_exit; // Among the exits of `from`.
} vmd_edge;

// What a node does. A child graph has no work, and only a conditional node has both.
typedef struct vmd_content {
  vmd_work *work;             // Counted.
  vmd_graph *child;           // Owned.
  struct vmd_live_node *live; // Held. NULL unless kernels may update the node.
} vmd_content;

typedef struct vmd_node {
  vmd_object object;
  vmd_graph *graph;
  size_t index;         // In its graph.
  CUgraphNode original; // What it was cloned from, or NULL.
  vmd_content content;
  vmd_hints hints;
  bool disabled;
  vmd_edge *edges; // Owned. From the nodes that it follows.
  vmd_edge *exits; // To the nodes that follow it.
  size_t edge_count;
  size_t exit_count;
  uint64_t stamp; // Of the set of nodes that met it last.
} vmd_node;

struct vmd_graph {
  vmd_object object;
  vmd_node **nodes; // Counted, oldest first.
  size_t node_count;
  size_t node_capacity;
  size_t hole_count; // NULLs among the nodes, until vmd_graphs_close_holes.
  vmd_graph *prev_with_holes, *next_with_holes;
  bool has_memory_nodes;
  bool is_private;             // A child graph, or an executable graph's copy.
  struct vmd_capture *capture; // While streams are captured into it.
  CUgraphExec instance;        // Its latest. A graph with memory nodes has one at a time.
  struct vmd_keepsake *keepsakes;
  const vmd_node *holder;           // Whose child it is, or NULL.
  struct vmd_condition *conditions; // Counted.
};

extern const vmd_class vmd_graph_class;
extern const vmd_class vmd_node_class;

static inline CUgraphNodeType vmd_content_type(const vmd_content *content) {
  return content->work != NULL ? content->work->type : CU_GRAPH_NODE_TYPE_GRAPH;
}

void vmd_content_free(vmd_content *content);

// Destroying a node leaves a hole, so that destroying many takes linear time. Call this before
// reading any graph's nodes or a node's index.
void vmd_graphs_close_holes(void);

// vmd_find, and then that.
CUresult vmd_graph_find(CUgraph handle, vmd_graph **graph);

// Adds a node after `count` others. It takes over `content`, also on failure. `data` may be NULL.
CUresult vmd_graph_add(vmd_graph *graph, vmd_content content, const CUgraphNode *after,
                       const CUgraphEdgeData *data, size_t count, CUgraphNode *handle);

// A deep copy with a handle, for vmd_retire.
CUresult vmd_graph_clone(const vmd_graph *graph, vmd_graph **clone);

vmd_node *vmd_graph_find_clone(const vmd_graph *graph, CUgraphNode original);

// Gives a node new content of the same type. A kernel keeps its cluster and whether it is
// cooperative, unless `attribute`, which may be NULL, changes one.
CUresult vmd_node_change(vmd_node *node, CUgraphNodeParams *params,
                         const CUlaunchAttribute *attribute);

// The nodes' indexes, each after those that it follows. The caller frees them, also on failure.
CUresult vmd_graph_order(const vmd_graph *graph, size_t **order);

// The graph of an executable graph that kernels may launch, or NULL.
vmd_graph *vmd_exec_launchable_graph(CUgraphExec handle);

// Whether an executable graph's node may have `new` in place of `old`.
CUresult vmd_exec_check_change(const vmd_content *old, const vmd_content *new);

// The executable graph's copy of a node.
CUresult vmd_exec_find_node(CUgraphExec handle, CUgraphNode original, vmd_node **node);

// ---- The user objects that a graph keeps alive ----

CUresult vmd_keepsakes_copy(vmd_graph *to, const vmd_graph *from);
void vmd_keepsakes_drop(vmd_graph *graph);

// Runs the destructors that are due. It lets go of the lock if there are any.
void vmd_user_objects_collect(void);

#endif
