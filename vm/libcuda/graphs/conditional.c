// Conditions, the nodes that test them, and the rules for their bodies.
#include "vm/libcuda/graphs/conditional.h"

typedef struct vmd_condition {
  vmd_object object;
  vm_region value;
  unsigned initial;
  bool has_default;
  bool is_used;
  struct vmd_condition *next; // Of its graph.
} vmd_condition;

static void destroy_condition(void *object) {
  const vmd_condition *condition = object;
  if (condition->value.serial != 0) vm_memory_release(vmd.memory, condition->value.address);
}

static const vmd_class condition_class = {.size = sizeof(vmd_condition),
                                          .destroy = destroy_condition};

CUresult vm_cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph in,
                                           CUcontext of, unsigned initial, unsigned flags) {
  vmd_graph *graph = NULL;
  vmd_context *context = NULL;
  if (handle == NULL || flags > CU_GRAPH_COND_ASSIGN_DEFAULT) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&vmd_graph_class, in, &graph));
  CHECK(vmd_context_usable(of, &context));
  vmd_condition *condition = vmd_new(&condition_class, NULL);
  if (condition == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  condition->initial = initial;
  condition->has_default = flags != 0;
  condition->value = (vm_region){
      .size = sizeof initial, .kind = VM_REGION_INTERNAL, .device = (uint32_t)context->device};
  if (vm_memory_allocate(vmd.memory, &condition->value) != PTXVM_OK) {
    vmd_release(condition);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  LL_PREPEND(graph->conditions, condition);
  *handle = condition->value.address;
  return CUDA_SUCCESS;
}

void vmd_conditions_drop(vmd_graph *graph) {
  for (vmd_condition *condition; (condition = graph->conditions) != NULL;) {
    graph->conditions = condition->next;
    vmd_release(condition);
  }
}

static vmd_condition *find_condition(const vmd_graph *graph, CUgraphConditionalHandle handle) {
  for (; graph != NULL; graph = graph->holder != NULL ? graph->holder->graph : NULL) {
    for (vmd_condition *each = graph->conditions; each != NULL; each = each->next)
      if (each->value.address == handle) return each;
  }
  return NULL;
}

static bool has_right_size(const CUDA_CONDITIONAL_NODE_PARAMS *params) {
  switch (params->type) {
  case CU_GRAPH_COND_TYPE_IF: return params->size == 1 || params->size == 2;
  case CU_GRAPH_COND_TYPE_WHILE: return params->size == 1;
  case CU_GRAPH_COND_TYPE_SWITCH: return params->size > 0;
  default: return false;
  }
}

static CUresult new_private_graph(vmd_graph **graph) {
  *graph = vmd_new_published(&vmd_graph_class, NULL);
  if (*graph == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  (*graph)->is_private = true;
  return CUDA_SUCCESS;
}

CUresult vmd_conditional_content(vmd_graph *graph, CUDA_CONDITIONAL_NODE_PARAMS *params,
                                 vmd_content *content) {
  vmd_condition *condition = find_condition(graph, params->handle);
  if (condition == NULL || condition->is_used)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                    "the node needs an unused handle of its own graph, or of one around it");
  if (!has_right_size(params))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "that kind of node cannot have %u bodies",
                    params->size);
  CHECK(vmd_work_new(CU_GRAPH_NODE_TYPE_CONDITIONAL, condition, &content->work));
  CHECK(new_private_graph(&content->child));
  CUgraph *bodies = content->work->storage = mem_calloc(params->size, sizeof(CUgraph));
  if (bodies == NULL) return CUDA_ERROR_OUT_OF_MEMORY;
  for (unsigned i = 0; i < params->size; i++) {
    vmd_content body = {0};
    CUgraphNode node = NULL;
    CHECK(new_private_graph(&body.child));
    bodies[i] = vmd_handle(body.child);
    CHECK(vmd_graph_add(content->child, body, NULL, NULL, 0, &node));
  }
  content->work->conditional = params->type;
  condition->is_used = true;
  params->phGraph_out = bodies;
  return CUDA_SUCCESS;
}

void vmd_condition_reset(const vmd_work *work) {
  const vmd_condition *condition = work->subject;
  if (condition->has_default) *(unsigned *)condition->value.bytes = condition->initial;
}

size_t vmd_condition_choose(const vmd_work *work, bool *again) {
  const vmd_condition *condition = work->subject;
  const unsigned value = *(const unsigned *)condition->value.bytes;
  *again = work->conditional == CU_GRAPH_COND_TYPE_WHILE && value != 0;
  return work->conditional == CU_GRAPH_COND_TYPE_SWITCH ? value : value == 0;
}

bool vmd_graph_is_body(const vmd_graph *graph) {
  const vmd_node *node = graph->holder != NULL ? graph->holder->graph->holder : NULL;
  return node != NULL && vmd_content_type(&node->content) == CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

CUresult vmd_check_copyable(const vmd_graph *graph) {
  if (vmd_graph_is_body(graph))
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "the graph is the body of a conditional node");
  for (size_t i = 0; i < graph->node_count; i++) {
    const vmd_content *content = &graph->nodes[i]->content;
    if (vmd_content_type(content) == CU_GRAPH_NODE_TYPE_CONDITIONAL)
      return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "a graph with conditional nodes cannot be copied");
    if (content->live != NULL)
      return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "a graph that kernels update cannot be copied");
    if (content->child != NULL) CHECK(vmd_check_copyable(content->child));
  }
  return CUDA_SUCCESS;
}

CUgraphInstantiateResult vmd_graph_judge(const vmd_graph *graph, bool runs_on_device) {
  for (const vmd_condition *each = graph->conditions; each != NULL; each = each->next)
    if (!each->is_used)
      return vmd_fail(CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED,
                      "no node uses one of the graph's conditional handles");
  CUgraphInstantiateResult verdict = CUDA_GRAPH_INSTANTIATE_SUCCESS;
  for (size_t i = 0; i < graph->node_count && verdict == CUDA_GRAPH_INSTANTIATE_SUCCESS; i++) {
    const vmd_content *content = &graph->nodes[i]->content;
    const CUgraphNodeType type = vmd_content_type(content);
    if (content->child != NULL) {
      verdict = vmd_graph_judge(content->child, runs_on_device || content->work != NULL);
    } else if (runs_on_device && type > CU_GRAPH_NODE_TYPE_MEMSET &&
               type != CU_GRAPH_NODE_TYPE_EMPTY) {
      verdict = vmd_fail(CUDA_GRAPH_INSTANTIATE_NODE_OPERATION_NOT_SUPPORTED,
                         "a graph that the device steers may only run kernels, copy and fill");
    }
  }
  return verdict;
}
