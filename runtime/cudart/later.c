// The calls that came after CUDA 13.0, as far as the driver of 13.0 can serve them. An execution
// context is one of the driver's contexts.
#include <string.h>

#include "runtime/cudart/channel.h"
#include "runtime/cudart/copy.h"
#include "runtime/cudart/registry.h"

cudaError_t impl_cudaFuncGetParamCount(const void *func, size_t *count) {
  CUfunction function = NULL;
  size_t offset = 0;
  size_t size = 0;
  if (!count) return cudaErrorInvalidValue;
  CHECK(cudart_function_of(func, &function));
  for (*count = 0; impl_cudaFuncGetParamInfo(func, *count, &offset, &size) == cudaSuccess;)
    ++*count;
  return cudaSuccess;
}

// The mode says only whether the thread that runs the function sleeps or spins meanwhile.
cudaError_t impl_cudaLaunchHostFunc_v2(cudaStream_t stream, cudaHostFn_t fn, void *user,
                                       unsigned mode) {
  return mode > 1 ? cudaErrorInvalidValue : cudaLaunchHostFunc(stream, fn, user);
}

// A source that must be read during the call has been, once the stream has been waited for.
static cudaError_t honour_order(enum cudaMemcpySrcAccessOrder order, cudaStream_t stream) {
  return order == cudaMemcpySrcAccessOrderDuringApiCall ? DRIVER(cuStreamSynchronize, stream)
                                                        : cudaSuccess;
}

cudaError_t impl_cudaMemcpyWithAttributesAsync(void *dst, const void *src, size_t count,
                                               struct cudaMemcpyAttributes *attributes,
                                               cudaStream_t stream) {
  if (!attributes) return cudaErrorInvalidValue;
  CHECK(impl_cudaMemcpyAsync(dst, src, count, cudaMemcpyDefault, stream));
  return honour_order(attributes->srcAccessOrder, stream);
}

static cudaArray_t array_of(const struct cudaMemcpy3DOperand *operand) {
  return operand->type == cudaMemcpyOperandTypeArray ? operand->op.array.array : NULL;
}

static void convert_operand(const struct cudaMemcpy3DOperand *from, struct cudaExtent extent,
                            cudart_element element, struct cudaPos *position,
                            struct cudaPitchedPtr *pointer) {
  if (array_of(from)) {
    const struct cudaOffset3D *offset = &from->op.array.offset;
    *position = (struct cudaPos){offset->x, offset->y, offset->z};
    return;
  }
  const size_t width = from->op.ptr.rowLength ? from->op.ptr.rowLength : extent.width;
  const size_t height = from->op.ptr.layerHeight ? from->op.ptr.layerHeight : extent.height;
  *pointer = (struct cudaPitchedPtr){from->op.ptr.ptr,
                                     ceil_div(width, element.side) * element.bytes, width, height};
}

cudaError_t impl_cudaMemcpy3DWithAttributesAsync(struct cudaMemcpy3DBatchOp *copy,
                                                 unsigned long long flags, cudaStream_t stream) {
  if (!copy || flags) return cudaErrorInvalidValue;
  struct cudaMemcpy3DParms box = {.srcArray = array_of(&copy->src),
                                  .dstArray = array_of(&copy->dst),
                                  .extent = copy->extent,
                                  .kind = cudaMemcpyDefault};
  cudart_element element;
  CHECK(cudart_array_element(box.srcArray ? box.srcArray : box.dstArray, &element));
  convert_operand(&copy->src, copy->extent, element, &box.srcPos, &box.srcPtr);
  convert_operand(&copy->dst, copy->extent, element, &box.dstPos, &box.dstPtr);
  CHECK(impl_cudaMemcpy3DAsync(&box, stream));
  return honour_order(copy->srcAccessOrder, stream);
}

cudaError_t impl_cudaMemcpy3DBatchAsync(size_t count, struct cudaMemcpy3DBatchOp *copies,
                                        unsigned long long flags, cudaStream_t stream) {
  if (!copies) return cudaErrorInvalidValue;
  for (size_t i = 0; i < count; i++)
    CHECK(impl_cudaMemcpy3DWithAttributesAsync(&copies[i], flags, stream));
  return cudaSuccess;
}

// The other kinds of node are laid out as the driver's.
cudaError_t impl_cudaGraphNodeGetParams(cudaGraphNode_t node, struct cudaGraphNodeParams *params) {
  CUresult (*get)(CUgraphNode, void *) = driver_symbol(cudart_driver, "cuGraphNodeGetParams");
  if (!get) return cudaErrorCallRequiresNewerDriver;
  CHECK((cudaError_t)get(node, params));
  const enum cudaGraphNodeType type = params->type;
  if (type != cudaGraphNodeTypeKernel && type != cudaGraphNodeTypeMemcpy) return cudaSuccess;
  memset(params, 0, sizeof *params);
  params->type = type;
  return type == cudaGraphNodeTypeKernel
             ? impl_cudaGraphKernelNodeGetParams(node, (void *)&params->kernel)
             : impl_cudaGraphMemcpyNodeGetParams(node, &params->memcpy.copyParams);
}

static CUcontext context_of(cudaExecutionContext_t context) { return (CUcontext)context; }

cudaError_t impl_cudaDeviceGetExecutionCtx(cudaExecutionContext_t *context, int device) {
  return context ? cudart_primary_context(device, (CUcontext *)context) : cudaErrorInvalidValue;
}

cudaError_t impl_cudaExecutionCtxGetDevice(int *device, cudaExecutionContext_t context) {
  CUcontext popped = NULL;
  CHECK(DRIVER(cuCtxPushCurrent, context_of(context)));
  const cudaError_t result = DRIVER(cuCtxGetDevice, device);
  CHECK(DRIVER(cuCtxPopCurrent, &popped));
  return result;
}

cudaError_t impl_cudaExecutionCtxStreamCreate(cudaStream_t *stream, cudaExecutionContext_t context,
                                              unsigned flags, int priority) {
  CUcontext popped = NULL;
  CHECK(DRIVER(cuCtxPushCurrent, context_of(context)));
  const cudaError_t result = DRIVER(cuStreamCreateWithPriority, stream, flags, priority);
  CHECK(DRIVER(cuCtxPopCurrent, &popped));
  return result;
}

cudaError_t impl_cudaGraphConditionalHandleCreate_v2(cudaGraphConditionalHandle *handle,
                                                     cudaGraph_t graph,
                                                     cudaExecutionContext_t context,
                                                     unsigned initial, unsigned flags) {
  return DRIVER(cuGraphConditionalHandleCreate, (CUgraphConditionalHandle *)handle, graph,
                context ? context_of(context) : cudart_current_context(), initial, flags);
}
