// What nodes do. Every typed call becomes a CUgraphNodeParams, which is checked in one place.
#include "vm/libcuda/code/module.h"
#include "vm/libcuda/graphs/conditional.h"
#include "vm/libcuda/graphs/graph_memory.h"
#include "vm/libcuda/graphs/updatable.h"
#include "vm/libcuda/memory/memory.h"

static CUresult kernel_content(const CUDA_KERNEL_NODE_PARAMS_v3 *kernel,
                               CUlaunchAttribute *attributes, unsigned count, vmd_work **work) {
  const CUlaunchConfig config = {kernel->gridDimX,
                                 kernel->gridDimY,
                                 kernel->gridDimZ,
                                 kernel->blockDimX,
                                 kernel->blockDimY,
                                 kernel->blockDimZ,
                                 kernel->sharedMemBytes,
                                 NULL,
                                 attributes,
                                 count};
  CUfunction handle = kernel->func != NULL ? kernel->func : (CUfunction)kernel->kern;
  const vmd_function *function = vmd_lookup(&vmd_function_class, handle);
  vmd_context *context = function != NULL ? function->object.context : NULL;
  if (context == NULL) CHECK(vmd_context_usable(kernel->ctx, &context));
  return vmd_kernel_work_new(context, &config, handle, kernel->kernelParams, kernel->extra, work);
}

static CUresult child_content(CUDA_CHILD_GRAPH_NODE_PARAMS *params, vmd_graph **child) {
  vmd_graph *graph = NULL;
  CHECK(vmd_graph_find(params->graph, &graph));
  if (graph->has_memory_nodes)
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "a graph that allocates or frees cannot be a child");
  CHECK(vmd_check_copyable(graph));
  CHECK(vmd_graph_clone(graph, child));
  (*child)->is_private = true;
  return CUDA_SUCCESS;
}

static CUresult event_content(CUgraphNodeType type, CUevent handle, vmd_work **work) {
  vmd_event *event = vmd_lookup(&vmd_event_class, handle);
  return event != NULL ? vmd_work_new(type, event, work) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult alloc_content(CUDA_MEM_ALLOC_NODE_PARAMS_v2 *alloc, vmd_work **work) {
  const CUmemPoolProps *props = &alloc->poolProps;
  if (alloc->bytesize == 0 || props->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
      !vmd_location_is_device(&props->location))
    return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_alloc_work_new(props->location.id, alloc->bytesize, work));
  alloc->dptr = ((const vmd_allocation *)(*work)->subject)->region.address;
  return CUDA_SUCCESS;
}

static CUresult content_new(CUgraphNodeParams *params, vmd_content *content) {
  vmd_work **work = &content->work;
  *content = (vmd_content){0};
  switch (params->type) {
  case CU_GRAPH_NODE_TYPE_KERNEL: return kernel_content(&params->kernel, NULL, 0, work);
  case CU_GRAPH_NODE_TYPE_MEMCPY: return vmd_copy_work_new(&params->memcpy.copyParams, work);
  case CU_GRAPH_NODE_TYPE_MEMSET: {
    const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &params->memset;
    return vmd_fill_work_new(&(CUDA_MEMSET_NODE_PARAMS){fill->dst, fill->pitch, fill->value,
                                                        fill->elementSize, fill->width,
                                                        fill->height},
                             work);
  }
  case CU_GRAPH_NODE_TYPE_HOST:
    return vmd_host_work_new(params->host.fn, params->host.userData, work);
  case CU_GRAPH_NODE_TYPE_GRAPH: return child_content(&params->graph, &content->child);
  case CU_GRAPH_NODE_TYPE_EMPTY: return vmd_work_new(params->type, NULL, work);
  case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    return event_content(params->type, params->eventWait.event, work);
  case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    return event_content(params->type, params->eventRecord.event, work);
  case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return alloc_content(&params->alloc, work);
  case CU_GRAPH_NODE_TYPE_MEM_FREE: return vmd_free_work_new(params->free.dptr, work);
  case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
    return vmd_operations_work_new(params->memOp.paramArray, params->memOp.count, work);
  case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
  case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "the machine lacks semaphore nodes");
  default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult vm_cuGraphAddNode_v2(CUgraphNode *handle, CUgraph in, const CUgraphNode *after,
                              const CUgraphEdgeData *data, size_t count,
                              CUgraphNodeParams *params) {
  vmd_graph *graph = NULL;
  vmd_content content = {0};
  if (handle == NULL || params == NULL || params->reserved2 != 0) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&vmd_graph_class, in, &graph));
  if (params->type == CU_GRAPH_NODE_TYPE_GRAPH && params->graph.graph == in)
    return CUDA_ERROR_INVALID_VALUE;
  CUresult result = params->type == CU_GRAPH_NODE_TYPE_CONDITIONAL
                        ? vmd_conditional_content(graph, &params->conditional, &content)
                        : content_new(params, &content);
  if (result == CUDA_SUCCESS) result = vmd_graph_memory_admit(graph, content.work);
  if (result != CUDA_SUCCESS) vmd_content_free(&content);
  CHECK(result);
  return vmd_graph_add(graph, content, after, data, count, handle);
}

CUresult vm_cuGraphAddNode(CUgraphNode *handle, CUgraph in, const CUgraphNode *after, size_t count,
                           CUgraphNodeParams *params) {
  return vm_cuGraphAddNode_v2(handle, in, after, NULL, count, params);
}

static CUresult changed_kernel(const vmd_work *old, const CUDA_KERNEL_NODE_PARAMS_v3 *kernel,
                               const CUlaunchAttribute *attribute, vmd_work **work) {
  const vm_launch *launch = &old->kernel.launch;
  CUlaunchAttribute attributes[] = {
      {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = launch->cooperative},
      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
       .value.clusterDim = {launch->cluster[0], launch->cluster[1], launch->cluster[2]}},
      attribute != NULL ? *attribute : (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_IGNORE},
  };
  return kernel_content(kernel, attributes, COUNT_OF(attributes), work);
}

static CUresult change(vmd_node *node, CUgraphNodeParams *params,
                       const CUlaunchAttribute *attribute, bool is_executable) {
  if (params == NULL || params->type != vmd_content_type(&node->content) ||
      params->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || params->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
    return CUDA_ERROR_INVALID_VALUE;
  vmd_content content = {0};
  CHECK(params->type == CU_GRAPH_NODE_TYPE_KERNEL
            ? changed_kernel(node->content.work, &params->kernel, attribute, &content.work)
            : content_new(params, &content));
  content.live = vmd_live_node_hold(node->content.live);
  CUresult result = is_executable ? vmd_exec_check_change(&node->content, &content) : CUDA_SUCCESS;
  vmd_content_free(result == CUDA_SUCCESS ? &node->content : &content);
  CHECK(result);
  node->content = content;
  if (content.child != NULL) content.child->holder = node;
  return CUDA_SUCCESS;
}

CUresult vmd_node_change(vmd_node *node, CUgraphNodeParams *params,
                         const CUlaunchAttribute *attribute) {
  return change(node, params, attribute, false);
}

CUresult vm_cuGraphNodeSetParams(CUgraphNode handle, CUgraphNodeParams *params) {
  vmd_node *node = NULL;
  CHECK(vmd_find(&vmd_node_class, handle, &node));
  return vmd_node_change(node, params, NULL);
}

CUresult vm_cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode handle,
                                     CUgraphNodeParams *params) {
  vmd_node *node = NULL;
  CHECK(vmd_exec_find_node(exec, handle, &node));
  CHECK(change(node, params, NULL, true));
  vmd_node_go_live(node);
  return CUDA_SUCCESS;
}

static CUresult find_switchable(CUgraphExec exec, CUgraphNode handle, vmd_node **node) {
  CHECK(vmd_exec_find_node(exec, handle, node));
  bool switchable = vmd_content_type(&(*node)->content) <= CU_GRAPH_NODE_TYPE_MEMSET;
  return switchable ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode handle, unsigned enabled) {
  vmd_node *node = NULL;
  CHECK(find_switchable(exec, handle, &node));
  node->disabled = enabled == 0;
  if (node->content.live != NULL) node->content.live->disabled = node->disabled;
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode handle, unsigned *enabled) {
  vmd_node *node = NULL;
  CHECK(find_switchable(exec, handle, &node));
  if (enabled == NULL) return CUDA_ERROR_INVALID_VALUE;
  *enabled = !node->disabled;
  return CUDA_SUCCESS;
}
