// Graph nodes that copy. The runtime has four ways to describe a copy and three things to do with
// one; the driver takes only boxes.
#include "runtime/cudart/copy.h"

cudaError_t impl_cudaGraphAddMemcpyNode(cudaGraphNode_t *node, cudaGraph_t graph,
                                        const cudaGraphNode_t *after, size_t count,
                                        const struct cudaMemcpy3DParms *params) {
  CUDA_MEMCPY3D box;
  CHECK(cudart_box_convert(params, &box));
  return DRIVER(cuGraphAddMemcpyNode, node, graph, after, count, &box, cudart_current_context());
}

cudaError_t impl_cudaGraphMemcpyNodeSetParams(cudaGraphNode_t node,
                                              const struct cudaMemcpy3DParms *params) {
  CUDA_MEMCPY3D box;
  CHECK(cudart_box_convert(params, &box));
  return DRIVER(cuGraphMemcpyNodeSetParams, node, &box);
}

cudaError_t impl_cudaGraphExecMemcpyNodeSetParams(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                  const struct cudaMemcpy3DParms *params) {
  CUDA_MEMCPY3D box;
  CHECK(cudart_box_convert(params, &box));
  return DRIVER(cuGraphExecMemcpyNodeSetParams, exec, node, &box, cudart_current_context());
}

cudaError_t impl_cudaGraphMemcpyNodeGetParams(cudaGraphNode_t node,
                                              struct cudaMemcpy3DParms *params) {
  CUDA_MEMCPY3D box;
  if (!params) return cudaErrorInvalidValue;
  CHECK(DRIVER(cuGraphMemcpyNodeGetParams, node, &box));
  return cudart_box_describe(&box, params);
}

static struct cudaMemcpy3DParms as_box(void *dst, const void *src, size_t bytes,
                                       enum cudaMemcpyKind kind) {
  return (struct cudaMemcpy3DParms){.srcPtr.ptr = pointer_to(address_of(src)),
                                    .dstPtr.ptr = dst,
                                    .extent = {bytes, 1, 1},
                                    .kind = kind};
}

cudaError_t impl_cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph,
                                          const cudaGraphNode_t *after, size_t count, void *dst,
                                          const void *src, size_t bytes, enum cudaMemcpyKind kind) {
  const struct cudaMemcpy3DParms box = as_box(dst, src, bytes, kind);
  return impl_cudaGraphAddMemcpyNode(node, graph, after, count, &box);
}

cudaError_t impl_cudaGraphMemcpyNodeSetParams1D(cudaGraphNode_t node, void *dst, const void *src,
                                                size_t count, enum cudaMemcpyKind kind) {
  const struct cudaMemcpy3DParms box = as_box(dst, src, count, kind);
  return impl_cudaGraphMemcpyNodeSetParams(node, &box);
}

cudaError_t impl_cudaGraphExecMemcpyNodeSetParams1D(cudaGraphExec_t exec, cudaGraphNode_t node,
                                                    void *dst, const void *src, size_t count,
                                                    enum cudaMemcpyKind kind) {
  const struct cudaMemcpy3DParms box = as_box(dst, src, count, kind);
  return impl_cudaGraphExecMemcpyNodeSetParams(exec, node, &box);
}

cudaError_t impl_cudaGraphAddMemcpyNodeToSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                                const cudaGraphNode_t *after, size_t count,
                                                const void *symbol, const void *src, size_t bytes,
                                                size_t offset, enum cudaMemcpyKind kind) {
  void *dst = NULL;
  CHECK(cudart_symbol_range(symbol, offset, bytes, kind, cudaMemcpyHostToDevice, &dst));
  return impl_cudaGraphAddMemcpyNode1D(node, graph, after, count, dst, src, bytes, kind);
}

cudaError_t impl_cudaGraphAddMemcpyNodeFromSymbol(cudaGraphNode_t *node, cudaGraph_t graph,
                                                  const cudaGraphNode_t *after, size_t count,
                                                  void *dst, const void *symbol, size_t bytes,
                                                  size_t offset, enum cudaMemcpyKind kind) {
  void *src = NULL;
  CHECK(cudart_symbol_range(symbol, offset, bytes, kind, cudaMemcpyDeviceToHost, &src));
  return impl_cudaGraphAddMemcpyNode1D(node, graph, after, count, dst, src, bytes, kind);
}

cudaError_t impl_cudaGraphMemcpyNodeSetParamsToSymbol(cudaGraphNode_t node, const void *symbol,
                                                      const void *src, size_t count, size_t offset,
                                                      enum cudaMemcpyKind kind) {
  void *dst = NULL;
  CHECK(cudart_symbol_range(symbol, offset, count, kind, cudaMemcpyHostToDevice, &dst));
  return impl_cudaGraphMemcpyNodeSetParams1D(node, dst, src, count, kind);
}

cudaError_t impl_cudaGraphMemcpyNodeSetParamsFromSymbol(cudaGraphNode_t node, void *dst,
                                                        const void *symbol, size_t count,
                                                        size_t offset, enum cudaMemcpyKind kind) {
  void *src = NULL;
  CHECK(cudart_symbol_range(symbol, offset, count, kind, cudaMemcpyDeviceToHost, &src));
  return impl_cudaGraphMemcpyNodeSetParams1D(node, dst, src, count, kind);
}

cudaError_t impl_cudaGraphExecMemcpyNodeSetParamsToSymbol(cudaGraphExec_t exec,
                                                          cudaGraphNode_t node, const void *symbol,
                                                          const void *src, size_t count,
                                                          size_t offset, enum cudaMemcpyKind kind) {
  void *dst = NULL;
  CHECK(cudart_symbol_range(symbol, offset, count, kind, cudaMemcpyHostToDevice, &dst));
  return impl_cudaGraphExecMemcpyNodeSetParams1D(exec, node, dst, src, count, kind);
}

cudaError_t impl_cudaGraphExecMemcpyNodeSetParamsFromSymbol(cudaGraphExec_t exec,
                                                            cudaGraphNode_t node, void *dst,
                                                            const void *symbol, size_t count,
                                                            size_t offset,
                                                            enum cudaMemcpyKind kind) {
  void *src = NULL;
  CHECK(cudart_symbol_range(symbol, offset, count, kind, cudaMemcpyDeviceToHost, &src));
  return impl_cudaGraphExecMemcpyNodeSetParams1D(exec, node, dst, src, count, kind);
}
