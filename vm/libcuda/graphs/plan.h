// Plans: what one launch of a graph will do, for the parts whose course kernels decide. Those are
// conditional nodes, nodes that kernels update and graphs that they launch. The nodes within each
// run one at a time.
#ifndef VM_LIBCUDA_GRAPHS_PLAN_H
#define VM_LIBCUDA_GRAPHS_PLAN_H

#include "vm/libcuda/graphs/graph.h"

typedef struct vmd_plan vmd_plan;

// A node's content as it was at the launch. All are counted, and may be NULL.
typedef struct vmd_step {
  vmd_work *work;
  vmd_plan *inner;
  struct vmd_live_node *live; // It has the work instead.
} vmd_step;

struct vmd_plan {
  vmd_object object;
  vmd_graph *graph; // Counted, for its user objects.
  vmd_step *steps;  // By the index of the node.
  size_t *order;
  size_t count;
  vmd_plan *root; // That of the whole executable graph, which alone has the fields below.

  CUgraphExec launchable; // The executable graph, if kernels may launch it.
  unsigned depth;         // Of graphs that launched it and wait for it.
  vmd_plan *tails;        // Counted. The graphs that follow it.
  vmd_plan *prev, *next;
};

// Whether a node, or anything within it, needs a plan.
bool vmd_content_is_steered(const vmd_content *content);
bool vmd_graph_is_steered(const vmd_graph *graph);

// The caller releases the plan. `launchable` may be NULL.
CUresult vmd_plan_new(vmd_graph *graph, CUgraphExec launchable, vmd_plan **plan);

// Work for a launch from the host: before its nodes, in place of one, and after them all.
CUresult vmd_plan_start_work(vmd_plan *plan, vmd_work **work);
CUresult vmd_plan_step_work(vmd_plan *plan, size_t index, vmd_work **work);
CUresult vmd_plan_end_work(vmd_plan *plan, vmd_work **work);

// For a kernel of `parent` that launches a graph. The caller releases the plan, once it has made it
// a tail of `parent` or else run it.
CUresult vmd_plan_from_device(const vmd_plan *parent, CUgraphExec handle, bool is_tail,
                              vmd_plan **plan);
void vmd_plan_add_tail(vmd_plan *parent, vmd_plan *tail);
void vmd_plan_run(vmd_plan *plan, vmd_context *context);

#endif
