// The structure of graphs: making, copying and destroying them, their nodes and their edges.
#include "vm/libcuda/graphs/graph.h"

#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/graphs/conditional.h"
#include "vm/libcuda/graphs/updatable.h"

void vmd_content_free(vmd_content *content) {
  vmd_release(content->work);
  vmd_retire(content->child);
  vmd_live_node_drop(content->live);
  *content = (vmd_content){0};
}

static void destroy_node(void *object) {
  vmd_node *node = object;
  vmd_content_free(&node->content);
  for (vmd_edge *edge = node->edges, *next; edge != NULL; edge = next) {
    next = edge->next;
    mem_free(edge);
  }
}

const vmd_class vmd_node_class = {.name = "graph node",
                                  .size = sizeof(vmd_node),
                                  .not_found = CUDA_ERROR_INVALID_VALUE,
                                  .destroy = destroy_node};

static void drop_node(vmd_node *node) {
  vmd_retire(node);
  vmd_release(node);
}

static vmd_graph *graphs_with_holes;

static void close_holes(vmd_graph *graph) {
  if (graph->hole_count == 0) return;
  DL_DELETE2(graphs_with_holes, graph, prev_with_holes, next_with_holes);
  size_t count = 0;
  for (size_t i = 0; i < graph->node_count; i++) {
    if (graph->nodes[i] == NULL) continue;
    graph->nodes[count] = graph->nodes[i];
    graph->nodes[count]->index = count;
    count++;
  }
  graph->node_count = count;
  graph->hole_count = 0;
}

void vmd_graphs_close_holes(void) {
  while (graphs_with_holes != NULL) close_holes(graphs_with_holes);
}

CUresult vmd_graph_find(CUgraph handle, vmd_graph **graph) {
  vmd_graphs_close_holes();
  return vmd_find(&vmd_graph_class, handle, graph);
}

static void retire_graph(void *object) {
  vmd_graph *graph = object;
  close_holes(graph);
  while (graph->node_count > 0) drop_node(graph->nodes[--graph->node_count]);
}

// Launches that are still queued keep the graph, and so its user objects.
static void destroy_graph(void *object) {
  vmd_graph *graph = object;
  vmd_keepsakes_drop(graph);
  vmd_conditions_drop(graph);
  mem_free(graph->nodes);
}

const vmd_class vmd_graph_class = {.name = "graph",
                                   .size = sizeof(vmd_graph),
                                   .not_found = CUDA_ERROR_INVALID_VALUE,
                                   .retire = retire_graph,
                                   .destroy = destroy_graph};

CUresult vm_cuGraphCreate(CUgraph *handle, unsigned flags) {
  if (handle == NULL || flags != 0) return CUDA_ERROR_INVALID_VALUE;
  *handle = vmd_handle(vmd_new_published(&vmd_graph_class, NULL));
  return *handle != NULL ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult vm_cuGraphDestroy(CUgraph handle) {
  vmd_graph *graph = NULL;
  CHECK(vmd_find(&vmd_graph_class, handle, &graph));
  if (graph->is_private) return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a node owns this graph");
  if (graph->capture != NULL)
    return vmd_fail(CUDA_ERROR_ILLEGAL_STATE, "the graph is being captured into");
  vmd_retire(graph);
  vmd_user_objects_collect();
  return CUDA_SUCCESS;
}

static CUresult find_member(const vmd_graph *graph, CUgraphNode handle, vmd_node **node) {
  CHECK(vmd_find(&vmd_node_class, handle, node));
  if ((*node)->graph == graph) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the node belongs to another graph");
}

// It looks through the shorter list, so that a wide fork or join is made in linear time.
static vmd_edge *find_edge(const vmd_node *from, const vmd_node *to) {
  const bool by_exits = from->exit_count < to->edge_count;
  vmd_edge *edge = by_exits ? from->exits : to->edges;
  while (edge != NULL && (edge->from != from || edge->to != to))
    edge = by_exits ? edge->next_exit : edge->next;
  return edge;
}

// `data` may be NULL.
static CUresult connect(vmd_node *from, vmd_node *to, const CUgraphEdgeData *data) {
  if (from == to || find_edge(from, to) != NULL) return CUDA_ERROR_INVALID_VALUE;
  vmd_edge *edge = mem_alloc(sizeof *edge);
  if (edge == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  *edge = (vmd_edge){.from = from, .to = to, .data = data != NULL ? *data : (CUgraphEdgeData){0}};
  DL_APPEND(to->edges, edge);
  DL_APPEND2(from->exits, edge, prev_exit, next_exit);
  to->edge_count++;
  from->exit_count++;
  return CUDA_SUCCESS;
}

static void disconnect(vmd_edge *edge) {
  DL_DELETE(edge->to->edges, edge);
  DL_DELETE2(edge->from->exits, edge, prev_exit, next_exit);
  edge->to->edge_count--;
  edge->from->exit_count--;
  mem_free(edge);
}

static void isolate(vmd_node *node) {
  vmd_edge *edge = NULL;
  vmd_edge *next = NULL;
  DL_FOREACH_SAFE (node->edges, edge, next) disconnect(edge);
  DL_FOREACH_SAFE2(node->exits, edge, next, next_exit) { disconnect(edge); }
}

static CUresult connect_after(vmd_node *node, const CUgraphNode *after, const CUgraphEdgeData *data,
                              size_t count) {
  if (after == NULL && count > 0) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; i++) {
    vmd_node *from = NULL;
    CHECK(find_member(node->graph, after[i], &from));
    CHECK(connect(from, node, data != NULL ? &data[i] : NULL));
  }
  return CUDA_SUCCESS;
}

CUresult vmd_graph_add(vmd_graph *graph, vmd_content content, const CUgraphNode *after,
                       const CUgraphEdgeData *data, size_t count, CUgraphNode *handle) {
  bool has_room = mem_reserve(&graph->nodes, &graph->node_capacity, graph->node_count + 1,
                              sizeof(vmd_node *)) == PTXVM_OK;
  vmd_node *node = has_room ? vmd_new_published(&vmd_node_class, NULL) : NULL;
  if (node == NULL) {
    vmd_content_free(&content);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  node->graph = graph;
  node->index = graph->node_count;
  node->content = content;
  if (content.child != NULL) content.child->holder = node;
  node->hints = VMD_DEFAULT_HINTS;
  CUresult result = connect_after(node, after, data, count);
  if (result != CUDA_SUCCESS) {
    isolate(node);
    vmd_retire(node);
    return result;
  }
  CUgraphNodeType type = vmd_content_type(&content);
  graph->has_memory_nodes |=
      type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE;
  graph->nodes[graph->node_count++] = vmd_retain(node);
  *handle = vmd_handle(node);
  return CUDA_SUCCESS;
}

static CUresult check_no_memory_nodes(const vmd_graph *graph) {
  if (!graph->has_memory_nodes) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "a graph that allocates or frees does not allow this");
}

CUresult vm_cuGraphDestroyNode(CUgraphNode handle) {
  vmd_node *node = NULL;
  CHECK(vmd_find(&vmd_node_class, handle, &node));
  vmd_graph *graph = node->graph;
  if (node->content.live != NULL)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "a node that kernels update cannot be destroyed");
  CHECK(check_no_memory_nodes(graph));
  graph->nodes[node->index] = NULL;
  if (graph->hole_count++ == 0)
    DL_APPEND2(graphs_with_holes, graph, prev_with_holes, next_with_holes);
  else if (graph->hole_count > graph->node_count / 2)
    close_holes(graph);
  isolate(node);
  drop_node(node);
  return CUDA_SUCCESS;
}

static CUresult copy_node(vmd_graph *clone, const vmd_node *node) {
  vmd_content content = {.work = vmd_retain(node->content.work)};
  if (node->content.child != NULL) {
    CUresult result = vmd_graph_clone(node->content.child, &content.child);
    if (result != CUDA_SUCCESS) vmd_release(content.work);
    CHECK(result);
    content.child->is_private = true;
  }
  CUgraphNode handle = NULL;
  content.live = vmd_live_node_hold(node->content.live);
  CHECK(vmd_graph_add(clone, content, NULL, NULL, 0, &handle));
  clone->nodes[node->index]->original = vmd_handle(node);
  clone->nodes[node->index]->hints = node->hints;
  vmd_node_go_live(node); // Only an instance can be a copy of such a one.
  return CUDA_SUCCESS;
}

static CUresult copy_graph(vmd_graph *clone, const vmd_graph *graph) {
  for (size_t i = 0; i < graph->node_count; i++) CHECK(copy_node(clone, graph->nodes[i]));
  for (size_t i = 0; i < graph->node_count; i++) {
    const vmd_node *node = graph->nodes[i];
    for (const vmd_edge *edge = node->edges; edge != NULL; edge = edge->next)
      CHECK(connect(clone->nodes[edge->from->index], clone->nodes[i], &edge->data));
  }
  return vmd_keepsakes_copy(clone, graph);
}

CUresult vmd_graph_clone(const vmd_graph *graph, vmd_graph **clone) {
  *clone = vmd_new_published(&vmd_graph_class, NULL);
  if (*clone == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult result = copy_graph(*clone, graph);
  if (result == CUDA_SUCCESS) return result;
  vmd_retire(*clone);
  *clone = NULL;
  return result;
}

CUresult vm_cuGraphClone(CUgraph *handle, CUgraph original) {
  vmd_graph *graph = NULL;
  vmd_graph *clone = NULL;
  if (handle == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_graph_find(original, &graph));
  CHECK(check_no_memory_nodes(graph));
  CHECK(vmd_check_copyable(graph));
  CHECK(vmd_graph_clone(graph, &clone));
  *handle = vmd_handle(clone);
  return CUDA_SUCCESS;
}

vmd_node *vmd_graph_find_clone(const vmd_graph *graph, CUgraphNode original) {
  const vmd_node *source = vmd_lookup(&vmd_node_class, original);
  if (source == NULL) return NULL;
  vmd_graphs_close_holes();
  if (source->index < graph->node_count && graph->nodes[source->index]->original == original)
    return graph->nodes[source->index];
  for (size_t i = 0; i < graph->node_count; i++) {
    vmd_node *node = graph->nodes[i];
    if (node->original == original) return node;
    const vmd_graph *child = node->content.child;
    if (child != NULL && (node = vmd_graph_find_clone(child, original)) != NULL) return node;
  }
  return NULL;
}

CUresult vm_cuGraphNodeFindInClone(CUgraphNode *handle, CUgraphNode original, CUgraph clone) {
  vmd_graph *graph = NULL;
  CHECK(vmd_find(&vmd_graph_class, clone, &graph));
  const vmd_node *node = vmd_graph_find_clone(graph, original);
  if (handle == NULL || node == NULL) return CUDA_ERROR_INVALID_VALUE;
  *handle = vmd_handle(node);
  return CUDA_SUCCESS;
}

static CUresult find_ends(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                          size_t index, vmd_node *ends[2]) {
  vmd_graph *graph = NULL;
  CHECK(vmd_find(&vmd_graph_class, handle, &graph));
  if (from == NULL || to == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(find_member(graph, from[index], &ends[0]));
  return find_member(graph, to[index], &ends[1]);
}

CUresult vm_cuGraphAddDependencies_v2(CUgraph handle, const CUgraphNode *from,
                                      const CUgraphNode *to, const CUgraphEdgeData *data,
                                      size_t count) {
  for (size_t i = 0; i < count; i++) {
    vmd_node *ends[2];
    CHECK(find_ends(handle, from, to, i, ends));
    CHECK(connect(ends[0], ends[1], data != NULL ? &data[i] : NULL));
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphAddDependencies(CUgraph handle, const CUgraphNode *from, const CUgraphNode *to,
                                   size_t count) {
  return vm_cuGraphAddDependencies_v2(handle, from, to, NULL, count);
}

CUresult vm_cuGraphRemoveDependencies(CUgraph handle, const CUgraphNode *from,
                                      const CUgraphNode *to, size_t count) {
  for (size_t i = 0; i < count; i++) {
    vmd_node *ends[2];
    CHECK(find_ends(handle, from, to, i, ends));
    CHECK(check_no_memory_nodes(ends[0]->graph));
    vmd_edge *edge = find_edge(ends[0], ends[1]);
    if (edge == NULL) return CUDA_ERROR_INVALID_VALUE;
    disconnect(edge);
  }
  return CUDA_SUCCESS;
}

// Two nodes have one edge at most, so its data is not needed to find it.
CUresult vm_cuGraphRemoveDependencies_v2(CUgraph handle, const CUgraphNode *from,
                                         const CUgraphNode *to, const CUgraphEdgeData *data,
                                         size_t count) {
  (void)data;
  return vm_cuGraphRemoveDependencies(handle, from, to, count);
}
