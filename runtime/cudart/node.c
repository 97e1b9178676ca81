// Graph nodes whose parameters the driver needs more of: a kernel's handle, or a context.
#include <string.h>

#include "runtime/cudart/copy.h"
#include "runtime/cudart/registry.h"

static cudaError_t convert_kernel(const struct cudaKernelNodeParams *from,
                                  CUDA_KERNEL_NODE_PARAMS *to) {
  if (!from) return cudaErrorInvalidValue;
  *to = (CUDA_KERNEL_NODE_PARAMS){.gridDimX = from->gridDim.x,
                                  .gridDimY = from->gridDim.y,
                                  .gridDimZ = from->gridDim.z,
                                  .blockDimX = from->blockDim.x,
                                  .blockDimY = from->blockDim.y,
                                  .blockDimZ = from->blockDim.z,
                                  .sharedMemBytes = from->sharedMemBytes,
                                  .kernelParams = from->kernelParams,
                                  .extra = from->extra};
  return cudart_function_of(from->func, &to->func);
}

cudaError_t impl_cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                        const cudaGraphNode_t *after, size_t count,
                                        const struct cudaKernelNodeParams *params) {
  CUDA_KERNEL_NODE_PARAMS converted;
  CHECK(convert_kernel(params, &converted));
  return DRIVER(cuGraphAddKernelNode, node, graph, after, count, &converted);
}

cudaError_t impl_cudaGraphKernelNodeSetParams(cudaGraphNode_t node,
                                              const struct cudaKernelNodeParams *params) {
  CUDA_KERNEL_NODE_PARAMS converted;
  CHECK(convert_kernel(params, &converted));
  return DRIVER(cuGraphKernelNodeSetParams, node, &converted);
}

cudaError_t impl_cudaGraphExecKernelNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                  const struct cudaKernelNodeParams *params) {
  CUDA_KERNEL_NODE_PARAMS converted;
  CHECK(convert_kernel(params, &converted));
  return DRIVER(cuGraphExecKernelNodeSetParams, exec, node, &converted);
}

cudaError_t impl_cudaGraphKernelNodeGetParams(cudaGraphNode_t node,
                                              struct cudaKernelNodeParams *params) {
  CUDA_KERNEL_NODE_PARAMS got = {0};
  if (!params) return cudaErrorInvalidValue;
  CHECK(DRIVER(cuGraphKernelNodeGetParams, node, &got));
  const void *func = cudart_host_function_of(got.func);
  *params = (struct cudaKernelNodeParams){.func = func ? pointer_to(address_of(func)) : got.kern,
                                          .gridDim = {got.gridDimX, got.gridDimY, got.gridDimZ},
                                          .blockDim = {got.blockDimX, got.blockDimY, got.blockDimZ},
                                          .sharedMemBytes = got.sharedMemBytes,
                                          .kernelParams = got.kernelParams,
                                          .extra = got.extra};
  return params->func ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t impl_cudaGraphAddMemsetNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                        const cudaGraphNode_t *after, size_t count,
                                        const struct cudaMemsetParams *params) {
  return DRIVER(cuGraphAddMemsetNode, node, graph, after, count,
                (const CUDA_MEMSET_NODE_PARAMS *)params, cudart_current_context());
}

cudaError_t impl_cudaGraphExecMemsetNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                  const struct cudaMemsetParams *params) {
  return DRIVER(cuGraphExecMemsetNodeSetParams, exec, node, (const CUDA_MEMSET_NODE_PARAMS *)params,
                cudart_current_context());
}

cudaError_t impl_cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle,
                                                  cudaGraph_t graph, unsigned initial,
                                                  unsigned flags) {
  return DRIVER(cuGraphConditionalHandleCreate, (CUgraphConditionalHandle *)handle, graph,
                cudart_current_context(), initial, flags);
}

// The other kinds of node are laid out alike.
static cudaError_t convert_any(const struct cudaGraphNodeParams *from, CUgraphNodeParams *to) {
  _Static_assert(sizeof *from == sizeof *to, "laid out alike");
  if (!from) return cudaErrorInvalidValue;
  memcpy(to, from, sizeof *to);
  switch (from->type) {
  case cudaGraphNodeTypeKernel:
    return convert_kernel((const struct cudaKernelNodeParams *)&from->kernel,
                          (CUDA_KERNEL_NODE_PARAMS *)&to->kernel);
  case cudaGraphNodeTypeMemcpy:
    to->memcpy.copyCtx = cudart_current_context();
    return cudart_box_convert(&from->memcpy.copyParams, &to->memcpy.copyParams);
  case cudaGraphNodeTypeMemset: to->memset.ctx = cudart_current_context(); break;
  case cudaGraphNodeTypeConditional: to->conditional.ctx = cudart_current_context(); break;
  default: break;
  }
  return cudaSuccess;
}

cudaError_t impl_cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                  const cudaGraphNode_t *after, const cudaGraphEdgeData *edges,
                                  size_t count, struct cudaGraphNodeParams *params) {
  CUgraphNodeParams converted;
  CHECK(convert_any(params, &converted));
  CHECK(DRIVER(cuGraphAddNode, node, graph, after, (const CUgraphEdgeData *)edges, count,
               &converted));
  if (params->type == cudaGraphNodeTypeMemAlloc)
    params->alloc.dptr = pointer_to(converted.alloc.dptr);
  if (params->type == cudaGraphNodeTypeConditional)
    params->conditional.phGraph_out = converted.conditional.phGraph_out;
  return cudaSuccess;
}

cudaError_t impl_cudaGraphNodeSetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *params) {
  CUgraphNodeParams converted;
  CHECK(convert_any(params, &converted));
  return DRIVER(cuGraphNodeSetParams, node, &converted);
}

cudaError_t impl_cudaGraphExecNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                            struct cudaGraphNodeParams *params) {
  CUgraphNodeParams converted;
  CHECK(convert_any(params, &converted));
  return DRIVER(cuGraphExecNodeSetParams, exec, node, &converted);
}
