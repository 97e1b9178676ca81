// Executable graphs. Each keeps a private copy of its graph, and a launch makes a task of each
// node, so branches run side by side.
#include "vm/libcuda/graphs/capture.h"
#include "vm/libcuda/graphs/conditional.h"
#include "vm/libcuda/graphs/graph_memory.h"
#include "vm/libcuda/graphs/plan.h"
#include "vm/libcuda/memory/memory.h"
#include "vm/libcuda/shared/event.h"

typedef struct executable {
  vmd_object object;
  vmd_graph *graph;
  cuuint64_t flags;
  vmd_task *end; // Counted. Of its latest launch, which the next one follows.
} executable;

static void destroy_executable(void *object) {
  const executable *exec = object;
  vmd_retire(exec->graph);
  vmd_release(exec->graph);
  vmd_release(exec->end);
}

static const vmd_class executable_class = {.name = "executable graph",
                                           .size = sizeof(executable),
                                           .not_found = CUDA_ERROR_INVALID_VALUE,
                                           .destroy = destroy_executable};

typedef struct visit {
  enum { UNSEEN, ON_THE_WAY, SORTED } state;
  const vmd_edge *next; // To follow.
  const vmd_node *came_from;
} visit;

// Puts each node after those that it follows, by a depth-first search without recursion.
static bool sort(const vmd_graph *graph, visit *visits, size_t *order) {
  for (size_t root = 0; root < graph->node_count; root++) {
    if (visits[root].state != UNSEEN) continue;
    visits[root] = (visit){ON_THE_WAY, graph->nodes[root]->edges, NULL};
    for (const vmd_node *node = graph->nodes[root]; node != NULL;) {
      visit *here = &visits[node->index];
      if (here->next == NULL) {
        here->state = SORTED;
        *order++ = node->index;
        node = here->came_from;
        continue;
      }
      const vmd_node *earlier = here->next->from;
      here->next = here->next->next;
      if (visits[earlier->index].state == ON_THE_WAY) return false;
      if (visits[earlier->index].state == SORTED) continue;
      visits[earlier->index] = (visit){ON_THE_WAY, earlier->edges, node};
      node = earlier;
    }
  }
  return true;
}

CUresult vmd_graph_order(const vmd_graph *graph, size_t **order) {
  *order = mem_calloc(graph->node_count, sizeof **order);
  visit *visits = mem_calloc(graph->node_count, sizeof *visits);
  CUresult result = *order != NULL && visits != NULL ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  if (result == CUDA_SUCCESS && !sort(graph, visits, *order))
    result = vmd_fail(CUDA_ERROR_INVALID_VALUE, "the graph has a cycle");
  mem_free(visits);
  return result;
}

static CUresult check_acyclic(const vmd_graph *graph) {
  size_t *order = NULL;
  CUresult result = vmd_graph_order(graph, &order);
  mem_free(order);
  for (size_t i = 0; i < graph->node_count && result == CUDA_SUCCESS; i++)
    if (graph->nodes[i]->content.child != NULL)
      result = check_acyclic(graph->nodes[i]->content.child);
  return result;
}

static CUresult adopt_copy(executable *exec, const vmd_graph *graph) {
  vmd_graph *copy = NULL;
  CHECK(vmd_graph_clone(graph, &copy));
  copy->is_private = true;
  vmd_retire(exec->graph);
  vmd_assign(&exec->graph, copy);
  return CUDA_SUCCESS;
}

static CUgraphInstantiateResult judge(const vmd_graph *graph, cuuint64_t flags) {
  const bool runs_on_device = (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
  if (runs_on_device && graph->node_count == 0) return CUDA_GRAPH_INSTANTIATE_ERROR;
  if (check_acyclic(graph) == CUDA_ERROR_INVALID_VALUE)
    return CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE;
  return vmd_graph_judge(graph, runs_on_device);
}

static CUresult instantiate(CUgraphExec *handle, CUgraph from, cuuint64_t flags) {
  vmd_graph *graph = NULL;
  if (handle == NULL || flags >= 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_graph_find(from, &graph));
  if (judge(graph, flags) != CUDA_GRAPH_INSTANTIATE_SUCCESS) return CUDA_ERROR_INVALID_VALUE;
  if (vmd_graph_is_body(graph) || vmd_lookup(&executable_class, graph->instance) != NULL)
    CHECK(vmd_check_copyable(graph));
  if (graph->capture != NULL)
    return vmd_capture_spoil(graph->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  if (vmd_lookup(&executable_class, graph->instance) != NULL && graph->has_memory_nodes)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "a graph that allocates has one instance at a time");
  executable *exec = vmd_new_published(&executable_class, vmd_current());
  if (exec == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  exec->flags = flags & (CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |
                         CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
  CUresult result = adopt_copy(exec, graph);
  if (result == CUDA_SUCCESS) {
    *handle = graph->instance = vmd_handle(exec);
  } else {
    vmd_retire(exec);
  }
  return result;
}

CUresult vm_cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph,
                                        unsigned long long flags) {
  if (flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) return CUDA_ERROR_INVALID_VALUE;
  return instantiate(handle, graph, flags);
}

CUresult vm_cuGraphInstantiateWithParams(CUgraphExec *handle, CUgraph graph,
                                         CUDA_GRAPH_INSTANTIATE_PARAMS *params) {
  if (params == NULL) return CUDA_ERROR_INVALID_VALUE;
  CUresult result = instantiate(handle, graph, params->flags);
  vmd_graphs_close_holes();
  const vmd_graph *found = vmd_lookup(&vmd_graph_class, graph);
  params->hErrNode_out = NULL;
  params->result_out = CUDA_GRAPH_INSTANTIATE_SUCCESS;
  if (result == CUDA_SUCCESS) return result;
  if (found != NULL) params->result_out = judge(found, params->flags);
  if (params->result_out == CUDA_GRAPH_INSTANTIATE_SUCCESS)
    params->result_out = CUDA_GRAPH_INSTANTIATE_ERROR;
  return result;
}

CUresult vm_cuGraphInstantiate_v2(CUgraphExec *handle, CUgraph graph, CUgraphNode *blamed,
                                  char *log, size_t log_size) {
  if (blamed != NULL) *blamed = NULL;
  if (log != NULL && log_size > 0) log[0] = '\0';
  return instantiate(handle, graph, 0);
}

CUresult vm_cuGraphExecDestroy(CUgraphExec handle) {
  executable *exec = NULL;
  CHECK(vmd_find(&executable_class, handle, &exec));
  vmd_retire(exec);
  vmd_user_objects_collect();
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphExecGetFlags(CUgraphExec handle, cuuint64_t *flags) {
  executable *exec = NULL;
  CHECK(vmd_find(&executable_class, handle, &exec));
  if (flags == NULL) return CUDA_ERROR_INVALID_VALUE;
  *flags = exec->flags;
  return CUDA_SUCCESS;
}

CUresult vmd_exec_find_node(CUgraphExec handle, CUgraphNode original, vmd_node **node) {
  executable *exec = NULL;
  CHECK(vmd_find(&executable_class, handle, &exec));
  *node = vmd_graph_find_clone(exec->graph, original);
  if (*node != NULL) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_INVALID_VALUE, "the executable graph was not made from this node");
}

vmd_graph *vmd_exec_launchable_graph(CUgraphExec handle) {
  const executable *exec = vmd_lookup(&executable_class, handle);
  bool is_launchable = exec != NULL && (exec->flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
  return is_launchable ? exec->graph : NULL;
}

// ---- Launching. `plan` is NULL unless kernels steer the graph. ----

static CUresult queue_graph(const vmd_graph *graph, vmd_plan *plan, vmd_stream *stream,
                            vmd_task *start, vmd_task *end);

// Memory nodes and event nodes take effect now, as the calls that they stand for would.
static CUresult apply(const vmd_work *work, vmd_task *task) {
  vmd_event *event = work->subject;
  switch (work->type) {
  case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    CHECK(vmd_event_catch_up(event));
    return vmd_task_follow(task, event->mark);
  case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    vmd_assign(&event->mark, task);
    event->capture_id = 0;
    return vmd_event_announce(event);
  case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return vmd_graph_memory_allocate(work);
  case CU_GRAPH_NODE_TYPE_MEM_FREE: vmd_retire(work->subject); return CUDA_SUCCESS;
  default: return CUDA_SUCCESS;
  }
}

static CUresult order_node(const vmd_node *node, vmd_task *task, vmd_task *start,
                           vmd_task *const *tasks) {
  if (node->edge_count == 0) CHECK(vmd_task_follow(task, start));
  for (const vmd_edge *edge = node->edges; edge != NULL; edge = edge->next)
    CHECK(vmd_task_follow(task, tasks[edge->from->index]));
  return node->content.work != NULL ? apply(node->content.work, task) : CUDA_SUCCESS;
}

// A kernel runs in its function's context, which need not be the stream's.
static vmd_context *context_for(const vmd_work *work, const vmd_stream *stream) {
  if (work == NULL || work->type != CU_GRAPH_NODE_TYPE_KERNEL) return stream->object.context;
  return ((const vmd_object *)work->subject)->context;
}

// Leaves in tasks[node->index] the task that ends the node. Nothing runs before `start` does.
static CUresult queue_node(const vmd_node *node, vmd_plan *plan, vmd_stream *stream,
                           vmd_task *start, vmd_task **tasks) {
  vmd_work *work = node->disabled ? NULL : node->content.work;
  vmd_context *context = context_for(node->content.work, stream);
  CHECK(vmd_context_status(context));
  vmd_work *step = NULL;
  if (node->content.work != NULL && vmd_content_is_steered(&node->content))
    CHECK(vmd_plan_step_work(plan, node->index, &step));
  vmd_task *task = tasks[node->index] = vmd_task_new(context, step != NULL ? step : work);
  vmd_release(step);
  if (task == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  CUresult result = order_node(node, task, start, tasks);
  if (result == CUDA_SUCCESS && vmd_content_type(&node->content) == CU_GRAPH_NODE_TYPE_GRAPH) {
    vmd_plan *inner = plan != NULL ? plan->steps[node->index].inner : NULL;
    vmd_task *end = tasks[node->index] = vmd_task_new(context, NULL);
    result = end != NULL ? queue_graph(node->content.child, inner, stream, task, end)
                         : CUDA_ERROR_OUT_OF_MEMORY;
    if (end != NULL) vmd_task_start(end, false);
  }
  vmd_task_start(task, false);
  return result;
}

static CUresult queue_graph(const vmd_graph *graph, vmd_plan *plan, vmd_stream *stream,
                            vmd_task *start, vmd_task *end) {
  size_t *order = NULL;
  vmd_task **tasks = mem_calloc(graph->node_count, sizeof(vmd_task *));
  CUresult result = tasks != NULL ? vmd_graph_order(graph, &order) : CUDA_ERROR_OUT_OF_MEMORY;
  if (result == CUDA_SUCCESS) result = vmd_task_follow(end, start);
  for (size_t i = 0; i < graph->node_count && result == CUDA_SUCCESS; i++) {
    result = queue_node(graph->nodes[order[i]], plan, stream, start, tasks);
    if (result == CUDA_SUCCESS) result = vmd_task_follow(end, tasks[order[i]]);
  }
  mem_free(order);
  mem_free(tasks);
  return result;
}

static CUresult check_memory(const executable *exec) {
  if (exec->flags & CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH) return CUDA_SUCCESS;
  for (size_t i = 0; i < exec->graph->node_count; i++) {
    const vmd_work *work = exec->graph->nodes[i]->content.work;
    if (work != NULL && work->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC && vmd_handle(work->subject))
      return vmd_fail(CUDA_ERROR_INVALID_VALUE, "what the last launch allocated is not freed yet");
  }
  return CUDA_SUCCESS;
}

// `start` is held back until every task exists. `end` keeps the graph's user objects alive.
static CUresult launch(executable *exec, vmd_plan *plan, vmd_stream *stream, vmd_task *start,
                       vmd_task *end) {
  CHECK(vmd_stream_order(stream, start));
  CHECK(vmd_task_follow(start, exec->end));
  CHECK(queue_graph(exec->graph, plan, stream, start, end));
  vmd_stream_set_last(stream, end);
  vmd_assign(&exec->end, end);
  vmd_graph_memory_hold(exec->graph, stream, end);
  return CUDA_SUCCESS;
}

// The work before and after the nodes, which the caller releases, also on failure.
static CUresult make_ends(const executable *exec, vmd_plan **plan, vmd_work **opener,
                          vmd_work **keeper) {
  if (!vmd_graph_is_steered(exec->graph))
    return vmd_work_new(CU_GRAPH_NODE_TYPE_EMPTY, exec->graph, keeper);
  CUgraphExec handle = vmd_handle(exec);
  CHECK(vmd_plan_new(exec->graph, vmd_exec_launchable_graph(handle) ? handle : NULL, plan));
  CHECK(vmd_plan_start_work(*plan, opener));
  return vmd_plan_end_work(*plan, keeper);
}

CUresult vm_cuGraphLaunch(CUgraphExec handle, CUstream on) {
  executable *exec = NULL;
  vmd_stream *stream = NULL;
  vmd_plan *plan = NULL;
  vmd_work *opener = NULL;
  vmd_work *keeper = NULL;
  CHECK(vmd_find(&executable_class, handle, &exec));
  CHECK(vmd_stream_find(on, &stream));
  CHECK(vmd_capture_forbid_on(stream));
  CHECK(vmd_capture_check_implicit(stream));
  CHECK(check_memory(exec));
  CHECK(vmd_graph_memory_reserve(exec->graph, stream));
  bool has_ends = make_ends(exec, &plan, &opener, &keeper) == CUDA_SUCCESS;
  vmd_context *context = stream->object.context;
  vmd_task *start = has_ends ? vmd_task_new(context, opener) : NULL;
  vmd_task *end = start != NULL ? vmd_task_new(context, keeper) : NULL;
  vmd_release(plan);
  vmd_release(opener);
  vmd_release(keeper);
  CUresult result = end != NULL ? launch(exec, plan, stream, start, end) : CUDA_ERROR_OUT_OF_MEMORY;
  if (result != CUDA_SUCCESS && start != NULL) vmd_task_cancel_followers(start);
  if (end != NULL) vmd_task_start(end, false);
  if (start != NULL) vmd_task_start(start, false);
  return result == CUDA_SUCCESS ? vmd_context_throttle(context) : result;
}

CUresult vm_cuGraphUpload(CUgraphExec handle, CUstream on) {
  executable *exec = NULL;
  vmd_stream *stream = NULL;
  CHECK(vmd_find(&executable_class, handle, &exec));
  CHECK(vmd_stream_find(on, &stream));
  return vmd_graph_memory_reserve(exec->graph, stream);
}

// ---- Updating ----

static CUgraphExecUpdateResult compare(const vmd_graph *old, const vmd_graph *new,
                                       CUgraphExecUpdateResultInfo *info);

static CUgraphExecUpdateResult compare_nodes(const vmd_node *old, const vmd_node *new,
                                             CUgraphExecUpdateResultInfo *info) {
  info->errorNode = vmd_handle(new);
  if (old->edge_count != new->edge_count) return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  for (const vmd_edge *was = old->edges, *is = new->edges; was != NULL &&is != NULL;
       was = was->next, is = is->next) {
    if (was->from->index == is->from->index) continue;
    info->errorFromNode = vmd_handle(is->from);
    return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  }
  if (vmd_content_type(&old->content) != vmd_content_type(&new->content))
    return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
  if (vmd_content_type(&new->content) == CU_GRAPH_NODE_TYPE_CONDITIONAL &&
      old->content.work->conditional != new->content.work->conditional)
    return CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED;
  if (old->content.live != NULL || new->content.live != NULL)
    return CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED;
  info->errorNode = NULL;
  return new->content.child != NULL ? compare(old->content.child, new->content.child, info)
                                    : CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static CUgraphExecUpdateResult compare(const vmd_graph *old, const vmd_graph *new,
                                       CUgraphExecUpdateResultInfo *info) {
  if (old->node_count != new->node_count) return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  CUgraphExecUpdateResult result = CU_GRAPH_EXEC_UPDATE_SUCCESS;
  for (size_t i = 0; i < new->node_count &&result == CU_GRAPH_EXEC_UPDATE_SUCCESS; i++)
    result = compare_nodes(old->nodes[i], new->nodes[i], info);
  return result;
}

// Only a copy or a fill of one row may change its size.
static bool may_replace(const vmd_work *old, const vmd_work *new) {
  if (old->type == CU_GRAPH_NODE_TYPE_BATCH_MEM_OP)
    return old->operation_count == new->operation_count;
  if (old->type == CU_GRAPH_NODE_TYPE_MEMSET)
    return old->fill.height == new->fill.height &&
           (old->fill.height == 1 || old->fill.width == new->fill.width);
  if (old->type != CU_GRAPH_NODE_TYPE_MEMCPY) return true;
  const CUDA_MEMCPY3D *was = &old->copy.asked;
  const CUDA_MEMCPY3D *is = &new->copy.asked;
  return old->copy.from.on_device == new->copy.from.on_device &&
         old->copy.to.on_device == new->copy.to.on_device && was->Height == is->Height &&
         was->Depth == is->Depth &&
         (was->Height * was->Depth == 1 || was->WidthInBytes == is->WidthInBytes);
}

CUresult vmd_exec_check_change(const vmd_content *old, const vmd_content *new) {
  CUgraphExecUpdateResultInfo info;
  if (old->work == NULL && compare(old->child, new->child, &info) != CU_GRAPH_EXEC_UPDATE_SUCCESS)
    return vmd_fail(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "the new child graph has another shape");
  if (old->work == NULL || may_replace(old->work, new->work)) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                  "an executable graph's node keeps its shape and its kinds of memory");
}

// The nodes keep their identities, so the program goes on naming them by the first graph's.
static void take_work(vmd_graph *old, const vmd_graph *new) {
  for (size_t i = 0; i < new->node_count; i++) {
    vmd_content *content = &old->nodes[i]->content;
    vmd_assign(&content->work, new->nodes[i]->content.work);
    if (content->child != NULL) take_work(content->child, new->nodes[i]->content.child);
  }
}

CUresult vm_cuGraphExecUpdate_v2(CUgraphExec handle, CUgraph from,
                                 CUgraphExecUpdateResultInfo *info) {
  executable *exec = NULL;
  vmd_graph *graph = NULL;
  if (info == NULL) return CUDA_ERROR_INVALID_VALUE;
  *info = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_ERROR};
  CHECK(vmd_find(&executable_class, handle, &exec));
  CHECK(vmd_graph_find(from, &graph));
  info->result = compare(exec->graph, graph, info);
  if (info->result == CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "the host cannot update a graph that kernels do");
  if (info->result != CU_GRAPH_EXEC_UPDATE_SUCCESS) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  CHECK(vmd_keepsakes_copy(exec->graph, graph));
  take_work(exec->graph, graph);
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphExecUpdate(CUgraphExec handle, CUgraph from, CUgraphNode *blamed,
                              CUgraphExecUpdateResult *outcome) {
  CUgraphExecUpdateResultInfo info;
  CUresult result = vm_cuGraphExecUpdate_v2(handle, from, &info);
  if (blamed != NULL) *blamed = info.errorNode;
  if (outcome != NULL) *outcome = info.result;
  return result;
}
