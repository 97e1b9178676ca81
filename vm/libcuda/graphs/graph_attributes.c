// Reads back what a node does, and keeps a kernel node's attributes.
#include <string.h>

#include "vm/libcuda/code/module.h"
#include "vm/libcuda/graphs/updatable.h"
#include "vm/libcuda/memory/memory.h"

static CUresult find_typed(CUgraphNode handle, CUgraphNodeType type, const void *answer,
                           vmd_node **node) {
  CHECK(vmd_find(&vmd_node_class, handle, node));
  bool fits = answer != NULL && vmd_content_type(&(*node)->content) == type;
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult vm_cuGraphKernelNodeGetParams_v2(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS *kernel) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_KERNEL, kernel, &node));
  const vmd_work *work = node->content.work;
  const vmd_function *function = work->subject;
  const vm_launch *launch = &work->kernel.launch;
  *kernel = (CUDA_KERNEL_NODE_PARAMS){.func = vmd_handle(function),
                                      .gridDimX = launch->grid[0],
                                      .gridDimY = launch->grid[1],
                                      .gridDimZ = launch->grid[2],
                                      .blockDimX = launch->block[0],
                                      .blockDimY = launch->block[1],
                                      .blockDimZ = launch->block[2],
                                      .sharedMemBytes = launch->dynamic_shared_bytes,
                                      .kernelParams = work->kernel.pointers,
                                      .ctx = vmd_handle(function->object.context)};
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphKernelNodeGetParams(CUgraphNode handle, CUDA_KERNEL_NODE_PARAMS_v1 *kernel) {
  CUDA_KERNEL_NODE_PARAMS longer;
  if (kernel == NULL) return CUDA_ERROR_INVALID_VALUE;
  CHECK(vm_cuGraphKernelNodeGetParams_v2(handle, &longer));
  memcpy(kernel, &longer, sizeof *kernel);
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphMemcpyNodeGetParams(CUgraphNode handle, CUDA_MEMCPY3D *copy) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_MEMCPY, copy, &node));
  *copy = node->content.work->copy.asked;
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphMemsetNodeGetParams(CUgraphNode handle, CUDA_MEMSET_NODE_PARAMS *fill) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_MEMSET, fill, &node));
  *fill = node->content.work->fill;
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphHostNodeGetParams(CUgraphNode handle, CUDA_HOST_NODE_PARAMS *host) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_HOST, host, &node));
  *host = (CUDA_HOST_NODE_PARAMS){node->content.work->host.function, node->content.work->host.user};
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphChildGraphNodeGetGraph(CUgraphNode handle, CUgraph *child) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_GRAPH, child, &node));
  *child = vmd_handle(node->content.child);
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphEventRecordNodeGetEvent(CUgraphNode handle, CUevent *event) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event, &node));
  *event = vmd_handle(node->content.work->subject);
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphEventWaitNodeGetEvent(CUgraphNode handle, CUevent *event) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event, &node));
  *event = vmd_handle(node->content.work->subject);
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphBatchMemOpNodeGetParams(CUgraphNode handle,
                                           CUDA_BATCH_MEM_OP_NODE_PARAMS *batch) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_BATCH_MEM_OP, batch, &node));
  *batch = (CUDA_BATCH_MEM_OP_NODE_PARAMS){.ctx = vmd_handle(vmd_current()),
                                           .count = node->content.work->operation_count,
                                           .paramArray = node->content.work->storage};
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphMemAllocNodeGetParams(CUgraphNode handle, CUDA_MEM_ALLOC_NODE_PARAMS *alloc) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_MEM_ALLOC, alloc, &node));
  const vm_region *region = &((const vmd_allocation *)node->content.work->subject)->region;
  *alloc = (CUDA_MEM_ALLOC_NODE_PARAMS){
      .poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
      .poolProps.location = {CU_MEM_LOCATION_TYPE_DEVICE, (int)region->device},
      .bytesize = region->size,
      .dptr = region->address};
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphMemFreeNodeGetParams(CUgraphNode handle, CUdeviceptr *address) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_MEM_FREE, address, &node));
  *address = ((const vmd_allocation *)node->content.work->subject)->region.address;
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphKernelNodeGetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                          CUkernelNodeAttrValue *value) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_KERNEL, value, &node));
  const vm_launch *launch = &node->content.work->kernel.launch;
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
    value->cooperative = launch->cooperative;
  } else if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
    memcpy(&value->clusterDim, launch->cluster, sizeof launch->cluster);
  } else if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE) {
    value->deviceUpdatableKernelNode.deviceUpdatable = node->content.live != NULL;
    value->deviceUpdatableKernelNode.devNode = vmd_handle(node->content.live);
  } else {
    return vmd_hint_get(&node->hints, true, id, value);
  }
  return CUDA_SUCCESS;
}

CUresult vm_cuGraphKernelNodeSetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                          const CUkernelNodeAttrValue *value) {
  vmd_node *node = NULL;
  CHECK(find_typed(handle, CU_GRAPH_NODE_TYPE_KERNEL, value, &node));
  // The API calls this value constant, and answers in it.
  if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
    return vmd_node_make_updatable(node, vm_host_pointer((uintptr_t)value));
  if (id != CU_LAUNCH_ATTRIBUTE_COOPERATIVE && id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
    return vmd_hint_set(&node->hints, true, id, value);
  CUgraphNodeParams params = {.type = CU_GRAPH_NODE_TYPE_KERNEL};
  CUDA_KERNEL_NODE_PARAMS kernel;
  CHECK(vm_cuGraphKernelNodeGetParams_v2(handle, &kernel));
  memcpy(&params.kernel, &kernel, sizeof kernel);
  return vmd_node_change(node, &params, &(CUlaunchAttribute){.id = id, .value = *value});
}

CUresult vm_cuGraphKernelNodeCopyAttributes(CUgraphNode to_handle, CUgraphNode from_handle) {
  vmd_node *to = NULL;
  vmd_node *from = NULL;
  CHECK(find_typed(to_handle, CU_GRAPH_NODE_TYPE_KERNEL, from_handle, &to));
  CHECK(find_typed(from_handle, CU_GRAPH_NODE_TYPE_KERNEL, to_handle, &from));
  static const CUkernelNodeAttrID of_the_launch[] = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                                     CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
  for (size_t i = 0; i < COUNT_OF(of_the_launch); i++) {
    CUkernelNodeAttrValue value;
    CHECK(vm_cuGraphKernelNodeGetAttribute(from_handle, of_the_launch[i], &value));
    CHECK(vm_cuGraphKernelNodeSetAttribute(to_handle, of_the_launch[i], &value));
  }
  to->hints = from->hints;
  return CUDA_SUCCESS;
}
