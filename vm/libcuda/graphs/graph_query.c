// Lists the nodes and edges of a graph, for the program and for Graphviz.
#include "base/file.h"
#include "vm/libcuda/code/module.h"
#include "vm/libcuda/graphs/graph.h"

// The caller's arrays. With none it only counts; otherwise it fills what fits and clears the rest.
typedef struct listing {
  CUgraphNode *from;
  CUgraphNode *to;
  CUgraphEdgeData *data;
  size_t *count; // The capacity, until the listing ends.
  size_t found;
  bool lost_data;
} listing;

static bool only_counts(const listing *list) { return list->from == NULL && list->to == NULL; }

static void put(listing *list, size_t at, const vmd_node *from, const vmd_node *to,
                CUgraphEdgeData data) {
  if (list->from != NULL) list->from[at] = vmd_handle(from);
  if (list->to != NULL) list->to[at] = vmd_handle(to);
  if (list->data != NULL) list->data[at] = data;
  list->lost_data |= list->data == NULL && (data.from_port | data.to_port | data.type) != 0;
}

static void add(listing *list, const vmd_node *from, const vmd_node *to, CUgraphEdgeData data) {
  if (only_counts(list)) {
    list->found++;
  } else if (list->found < *list->count) {
    put(list, list->found++, from, to, data);
  }
}

static CUresult finish(listing *list) {
  for (size_t i = list->found; !only_counts(list) && i < *list->count; i++)
    put(list, i, NULL, NULL, (CUgraphEdgeData){0});
  *list->count = list->found;
  return list->lost_data ? CUDA_ERROR_LOSSY_QUERY : CUDA_SUCCESS;
}

static CUresult list_nodes(CUgraph handle, listing list, bool only_roots) {
  vmd_graph *graph = NULL;
  CHECK(vmd_graph_find(handle, &graph));
  if (list.count == NULL || (!only_counts(&list) && *list.count == 0))
    return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < graph->node_count; i++)
    if (!only_roots || graph->nodes[i]->edge_count == 0)
      add(&list, NULL, graph->nodes[i], (CUgraphEdgeData){0});
  return finish(&list);
}

static void add_edges(listing *list, const vmd_node *node, bool exits) {
  for (const vmd_edge *edge = exits ? node->exits : node->edges; edge != NULL;
       edge = exits ? edge->next_exit : edge->next)
    add(list, edge->from, edge->to, edge->data);
}

static bool suits_edges(const listing *list) {
  return list->count != NULL && (!only_counts(list) || list->data == NULL);
}

static CUresult list_edges(const vmd_node *node, bool exits, listing list) {
  if (!suits_edges(&list)) return CUDA_ERROR_INVALID_VALUE;
  add_edges(&list, node, exits);
  return finish(&list);
}

CUresult vm_cuGraphGetNodes(CUgraph handle, CUgraphNode *nodes, size_t *count) {
  return list_nodes(handle, (listing){.to = nodes, .count = count}, false);
}

CUresult vm_cuGraphGetRootNodes(CUgraph handle, CUgraphNode *nodes, size_t *count) {
  return list_nodes(handle, (listing){.to = nodes, .count = count}, true);
}

CUresult vm_cuGraphGetEdges_v2(CUgraph handle, CUgraphNode *from, CUgraphNode *to,
                               CUgraphEdgeData *data, size_t *count) {
  vmd_graph *graph = NULL;
  CHECK(vmd_graph_find(handle, &graph));
  listing list = {.from = from, .to = to, .data = data, .count = count};
  if ((from == NULL) != (to == NULL) || !suits_edges(&list)) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < graph->node_count; i++) add_edges(&list, graph->nodes[i], false);
  return finish(&list);
}

CUresult vm_cuGraphGetEdges(CUgraph handle, CUgraphNode *from, CUgraphNode *to, size_t *count) {
  return vm_cuGraphGetEdges_v2(handle, from, to, NULL, count);
}

CUresult vm_cuGraphNodeGetDependencies_v2(CUgraphNode handle, CUgraphNode *nodes,
                                          CUgraphEdgeData *data, size_t *count) {
  vmd_node *node = NULL;
  CHECK(vmd_find(&vmd_node_class, handle, &node));
  return list_edges(node, false, (listing){.from = nodes, .data = data, .count = count});
}

CUresult vm_cuGraphNodeGetDependencies(CUgraphNode handle, CUgraphNode *nodes, size_t *count) {
  return vm_cuGraphNodeGetDependencies_v2(handle, nodes, NULL, count);
}

CUresult vm_cuGraphNodeGetDependentNodes_v2(CUgraphNode handle, CUgraphNode *nodes,
                                            CUgraphEdgeData *data, size_t *count) {
  vmd_node *node = NULL;
  CHECK(vmd_find(&vmd_node_class, handle, &node));
  return list_edges(node, true, (listing){.to = nodes, .data = data, .count = count});
}

CUresult vm_cuGraphNodeGetDependentNodes(CUgraphNode handle, CUgraphNode *nodes, size_t *count) {
  return vm_cuGraphNodeGetDependentNodes_v2(handle, nodes, NULL, count);
}

CUresult vm_cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType *type) {
  vmd_node *node = NULL;
  CHECK(vmd_find(&vmd_node_class, handle, &node));
  if (type == NULL) return CUDA_ERROR_INVALID_VALUE;
  *type = vmd_content_type(&node->content);
  return CUDA_SUCCESS;
}

// A kernel's name is a PTX identifier, which needs no quoting.
static const char *label(const vmd_content *content) {
  static const char *const names[] = {
      [CU_GRAPH_NODE_TYPE_MEMCPY] = "MEMCPY",
      [CU_GRAPH_NODE_TYPE_MEMSET] = "MEMSET",
      [CU_GRAPH_NODE_TYPE_HOST] = "HOST",
      [CU_GRAPH_NODE_TYPE_GRAPH] = "GRAPH",
      [CU_GRAPH_NODE_TYPE_EMPTY] = "EMPTY",
      [CU_GRAPH_NODE_TYPE_WAIT_EVENT] = "EVENT_WAIT",
      [CU_GRAPH_NODE_TYPE_EVENT_RECORD] = "EVENT_RECORD",
      [CU_GRAPH_NODE_TYPE_MEM_ALLOC] = "MEM_ALLOC",
      [CU_GRAPH_NODE_TYPE_MEM_FREE] = "MEM_FREE",
      [CU_GRAPH_NODE_TYPE_BATCH_MEM_OP] = "MEM_OP",
      [CU_GRAPH_NODE_TYPE_CONDITIONAL] = "CONDITIONAL",
  };
  CUgraphNodeType type = vmd_content_type(content);
  if (type != CU_GRAPH_NODE_TYPE_KERNEL) return names[type];
  return ((const vmd_function *)content->work->subject)->ptx->name;
}

static void draw(strbuf *dot, const vmd_graph *graph) {
  strbuf_printf(dot, "subgraph \"cluster_%p\" {\n", vmd_handle(graph));
  for (size_t i = 0; i < graph->node_count; i++) {
    const vmd_node *node = graph->nodes[i];
    strbuf_printf(dot, "\"%p\" [label=\"%zu\\n%s\"];\n", vmd_handle(node), i,
                  label(&node->content));
    for (const vmd_edge *edge = node->edges; edge != NULL; edge = edge->next)
      strbuf_printf(dot, "\"%p\" -> \"%p\";\n", vmd_handle(edge->from), vmd_handle(node));
    if (node->content.child != NULL) draw(dot, node->content.child);
  }
  strbuf_puts(dot, "}\n");
}

CUresult vm_cuGraphDebugDotPrint(CUgraph handle, const char *path, unsigned flags) {
  (void)flags; // They ask for more detail in the labels.
  vmd_graph *graph = NULL;
  CHECK(vmd_graph_find(handle, &graph));
  if (path == NULL) return CUDA_ERROR_INVALID_VALUE;
  strbuf dot = {0};
  strbuf_puts(&dot, "digraph dot {\n");
  draw(&dot, graph);
  strbuf_puts(&dot, "}\n");
  ptxvm_status status = strbuf_status(&dot);
  if (status == PTXVM_OK) status = file_write(path, dot.data, dot.length);
  strbuf_free(&dot);
  return vmd_from_status(status, CUDA_ERROR_OPERATING_SYSTEM);
}
