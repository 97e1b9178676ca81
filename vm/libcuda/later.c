// The calls that came after CUDA 13.0.
#include <string.h>

#include "vm/libcuda/graphs/graph.h"

CUresult vm_cuFuncGetParamCount(CUfunction function, size_t *count) {
  const char *name = NULL;
  size_t offset = 0;
  CHECK(vm_cuFuncGetName(count != NULL ? &name : NULL, function));
  for (*count = 0; vm_cuFuncGetParamInfo(function, *count, &offset, NULL) == CUDA_SUCCESS;)
    ++*count;
  return CUDA_SUCCESS;
}

CUresult vm_cuKernelGetParamCount(CUkernel kernel, size_t *count) {
  const char *name = NULL;
  size_t offset = 0;
  CHECK(vm_cuKernelGetName(count != NULL ? &name : NULL, kernel));
  for (*count = 0; vm_cuKernelGetParamInfo(kernel, *count, &offset, NULL) == CUDA_SUCCESS;)
    ++*count;
  return CUDA_SUCCESS;
}

// The mode says only whether the thread that runs the function sleeps or spins meanwhile.
CUresult vm_cuLaunchHostFunc_v2(CUstream on, CUhostFn function, void *user, unsigned mode) {
  return mode > 1 ? CUDA_ERROR_INVALID_VALUE : vm_cuLaunchHostFunc(on, function, user);
}

CUresult vm_cuMemcpyWithAttributesAsync(CUdeviceptr to, CUdeviceptr from, size_t size,
                                        CUmemcpyAttributes *attributes, CUstream on) {
  return vm_cuMemcpyBatchAsync_v2(&to, &from, &size, 1, attributes, &(size_t){0}, 1, on);
}

static CUresult find_node(CUgraphNode handle, const void *answer, vmd_node **node) {
  return answer != NULL ? vmd_find(&vmd_node_class, handle, node) : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuGraphGetId(CUgraph handle, unsigned *id) {
  vmd_graph *graph = NULL;
  if (id == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vmd_find(&vmd_graph_class, handle, &graph));
  *id = vmd_serial(handle);
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphExecGetId(CUgraphExec handle, unsigned *id) {
  cuuint64_t flags = 0;
  if (id == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vm_cuGraphExecGetFlags(handle, &flags));
  *id = vmd_serial(handle);
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphNodeGetContainingGraph(CUgraphNode handle, CUgraph *graph) {
  vmd_node *node = NULL;
  CHECK(find_node(handle, graph, &node));
  *graph = vmd_handle(node->graph);
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphNodeGetLocalId(CUgraphNode handle, unsigned *id) {
  vmd_node *node = NULL;
  CHECK(find_node(handle, id, &node));
  vmd_graphs_close_holes();
  *id = (unsigned)node->index;
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphNodeGetToolsId(CUgraphNode handle, unsigned long long *id) {
  vmd_node *node = NULL;
  CHECK(find_node(handle, id, &node));
  vmd_graphs_close_holes();
  *id = (unsigned long long)vmd_serial(vmd_handle(node->graph)) << 32 | node->index;
  return CUDA_SUCCESS;
}

// Each kind's parameters start as its own call gives them.
CUresult vm_cuGraphNodeGetParams(CUgraphNode handle, CUgraphNodeParams *params) {
  vmd_node *node = NULL;
  CHECK(find_node(handle, params, &node));
  memset(params, 0, sizeof *params);
  params->type = vmd_content_type(&node->content);
  void *own = &params->kernel;
  switch (params->type) {
  case CU_GRAPH_NODE_TYPE_KERNEL: return vm_cuGraphKernelNodeGetParams_v2(handle, own);
  case CU_GRAPH_NODE_TYPE_MEMCPY:
    return vm_cuGraphMemcpyNodeGetParams(handle, &params->memcpy.copyParams);
  case CU_GRAPH_NODE_TYPE_MEMSET: return vm_cuGraphMemsetNodeGetParams(handle, own);
  case CU_GRAPH_NODE_TYPE_HOST: return vm_cuGraphHostNodeGetParams(handle, own);
  case CU_GRAPH_NODE_TYPE_GRAPH: return vm_cuGraphChildGraphNodeGetGraph(handle, own);
  case CU_GRAPH_NODE_TYPE_EMPTY: return CUDA_SUCCESS;
  case CU_GRAPH_NODE_TYPE_WAIT_EVENT: return vm_cuGraphEventWaitNodeGetEvent(handle, own);
  case CU_GRAPH_NODE_TYPE_EVENT_RECORD: return vm_cuGraphEventRecordNodeGetEvent(handle, own);
  case CU_GRAPH_NODE_TYPE_MEM_ALLOC: return vm_cuGraphMemAllocNodeGetParams(handle, own);
  case CU_GRAPH_NODE_TYPE_MEM_FREE: return vm_cuGraphMemFreeNodeGetParams(handle, own);
  case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP: return vm_cuGraphBatchMemOpNodeGetParams(handle, own);
  default:
    return vmd_fail(CUDA_ERROR_NOT_SUPPORTED,
                    "the machine's cuGraphNodeGetParams lacks nodes of type %d", (int)params->type);
  }
}
