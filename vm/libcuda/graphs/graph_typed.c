// The calls that add or change a node of one type, each of which fills in a CUgraphNodeParams.
#include <string.h>

#include "vm/libcuda/gate.h"

typedef CUgraphNodeParams general;

// Each of these fills `params` and gives it back, or gives NULL for a description that is missing.
static general *kernel_v1(general *params, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
  if (kernel == NULL) return NULL;
  params->type = CU_GRAPH_NODE_TYPE_KERNEL;
  memcpy(&params->kernel, kernel, sizeof *kernel); // Later versions only add to the end.
  return params;
}

static general *kernel_v2(general *params, const CUDA_KERNEL_NODE_PARAMS *kernel) {
  if (kernel == NULL) return NULL;
  params->type = CU_GRAPH_NODE_TYPE_KERNEL;
  memcpy(&params->kernel, kernel, sizeof *kernel);
  return params;
}

static general *copy_node(general *params, const CUDA_MEMCPY3D *copy, CUcontext context) {
  if (copy == NULL) return NULL;
  *params = (general){.type = CU_GRAPH_NODE_TYPE_MEMCPY,
                      .memcpy = {.copyCtx = context, .copyParams = *copy}};
  return params;
}

static general *fill_node(general *params, const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context) {
  if (fill == NULL) return NULL;
  *params = (general){.type = CU_GRAPH_NODE_TYPE_MEMSET, .memset.ctx = context};
  memcpy(&params->memset, fill, sizeof *fill);
  return params;
}

static general *host_node(general *params, const CUDA_HOST_NODE_PARAMS *host) {
  if (host == NULL) return NULL;
  *params = (general){.type = CU_GRAPH_NODE_TYPE_HOST, .host = {host->fn, host->userData}};
  return params;
}

static general *operations_node(general *params, const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch) {
  if (batch == NULL) return NULL;
  params->type = CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
  memcpy(&params->memOp, batch, sizeof *batch);
  return params;
}

CUresult vm_cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
  return vm_cuGraphAddNode(node, graph, after, count, kernel_v1(&(general){0}, kernel));
}

CUresult vm_cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
  return vm_cuGraphNodeSetParams(node, kernel_v1(&(general){0}, kernel));
}

CUresult vm_cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
  return vm_cuGraphExecNodeSetParams(exec, node, kernel_v1(&(general){0}, kernel));
}

CUresult vm_cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                    size_t count, const CUDA_KERNEL_NODE_PARAMS *kernel) {
  return vm_cuGraphAddNode(node, graph, after, count, kernel_v2(&(general){0}, kernel));
}

CUresult vm_cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel) {
  return vm_cuGraphNodeSetParams(node, kernel_v2(&(general){0}, kernel));
}

CUresult vm_cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                              const CUDA_KERNEL_NODE_PARAMS *kernel) {
  return vm_cuGraphExecNodeSetParams(exec, node, kernel_v2(&(general){0}, kernel));
}

CUresult vm_cuGraphAddHostNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                               size_t count, const CUDA_HOST_NODE_PARAMS *host) {
  return vm_cuGraphAddNode(node, graph, after, count, host_node(&(general){0}, host));
}

CUresult vm_cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *host) {
  return vm_cuGraphNodeSetParams(node, host_node(&(general){0}, host));
}

CUresult vm_cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                         const CUDA_HOST_NODE_PARAMS *host) {
  return vm_cuGraphExecNodeSetParams(exec, node, host_node(&(general){0}, host));
}

CUresult vm_cuGraphAddBatchMemOpNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                     size_t count, const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch) {
  return vm_cuGraphAddNode(node, graph, after, count, operations_node(&(general){0}, batch));
}

CUresult vm_cuGraphBatchMemOpNodeSetParams(CUgraphNode node,
                                           const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch) {
  return vm_cuGraphNodeSetParams(node, operations_node(&(general){0}, batch));
}

CUresult vm_cuGraphExecBatchMemOpNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                               const CUDA_BATCH_MEM_OP_NODE_PARAMS *batch) {
  return vm_cuGraphExecNodeSetParams(exec, node, operations_node(&(general){0}, batch));
}

CUresult vm_cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t count, const CUDA_MEMCPY3D *copy, CUcontext context) {
  return vm_cuGraphAddNode(node, graph, after, count, copy_node(&(general){0}, copy, context));
}

CUresult vm_cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *copy) {
  return vm_cuGraphNodeSetParams(node, copy_node(&(general){0}, copy, NULL));
}

CUresult vm_cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                           const CUDA_MEMCPY3D *copy, CUcontext context) {
  return vm_cuGraphExecNodeSetParams(exec, node, copy_node(&(general){0}, copy, context));
}

CUresult vm_cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t count, const CUDA_MEMSET_NODE_PARAMS *fill,
                                 CUcontext context) {
  return vm_cuGraphAddNode(node, graph, after, count, fill_node(&(general){0}, fill, context));
}

CUresult vm_cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *fill) {
  return vm_cuGraphNodeSetParams(node, fill_node(&(general){0}, fill, NULL));
}

CUresult vm_cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                           const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context) {
  return vm_cuGraphExecNodeSetParams(exec, node, fill_node(&(general){0}, fill, context));
}

CUresult vm_cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                      size_t count, CUevent event) {
  return vm_cuGraphAddNode(
      node, graph, after, count,
      &(general){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord.event = event});
}

CUresult vm_cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event) {
  return vm_cuGraphNodeSetParams(
      node, &(general){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord.event = event});
}

CUresult vm_cuGraphExecEventRecordNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event) {
  return vm_cuGraphExecNodeSetParams(
      exec, node, &(general){.type = CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord.event = event});
}

CUresult vm_cuGraphAddEventWaitNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                    size_t count, CUevent event) {
  return vm_cuGraphAddNode(
      node, graph, after, count,
      &(general){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event});
}

CUresult vm_cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event) {
  return vm_cuGraphNodeSetParams(
      node, &(general){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event});
}

CUresult vm_cuGraphExecEventWaitNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event) {
  return vm_cuGraphExecNodeSetParams(
      exec, node, &(general){.type = CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait.event = event});
}

CUresult vm_cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                     size_t count, CUgraph child) {
  return vm_cuGraphAddNode(node, graph, after, count,
                           &(general){.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = child});
}

CUresult vm_cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph child) {
  return vm_cuGraphExecNodeSetParams(
      exec, node, &(general){.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = child});
}

CUresult vm_cuGraphAddEmptyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                size_t count) {
  return vm_cuGraphAddNode(node, graph, after, count, &(general){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult vm_cuGraphAddMemFreeNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, CUdeviceptr address) {
  return vm_cuGraphAddNode(node, graph, after, count,
                           &(general){.type = CU_GRAPH_NODE_TYPE_MEM_FREE, .free.dptr = address});
}

CUresult vm_cuGraphAddMemAllocNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                   size_t count, CUDA_MEM_ALLOC_NODE_PARAMS *alloc) {
  if (alloc == NULL) return CUDA_ERROR_INVALID_VALUE;
  general params = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  memcpy(&params.alloc, alloc, sizeof *alloc);
  CHECK(vm_cuGraphAddNode(node, graph, after, count, &params));
  alloc->dptr = params.alloc.dptr;
  return CUDA_SUCCESS;
}
