// A graph, from the start of its capture. One that other code captures has no `raw`: it only keeps
// resources, and the driver releases its handle when the last copy of that graph has gone.
#ifndef RUNTIME_DRIVER_GRAPH_H
#define RUNTIME_DRIVER_GRAPH_H

#include "runtime/driver/capture.h"

typedef struct rt_graph {
  resource base;
  CUgraphExec raw;
  pthread_mutex_t lock; // The driver does not synchronise calls on one graph.

  // The context's lock guards these. The graph is on its list of captures while `id` is not 0.
  struct kept_resource *kept;
  capture_id id;
  const rt_stream *origin; // NULL if other code began the capture.
  struct rt_graph *prev, *next;
} rt_graph;

// NULL, with the error recorded, if memory ran out.
rt_graph *graph_create(rt_context *context);

// The context's lock must be held for these.
ptxvm_status graph_keep(rt_graph *graph, resource *used);
void graph_unlist(rt_graph *graph);

#endif
