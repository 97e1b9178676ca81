// Making a node updatable, and the updates that kernels ask for.
#include "vm/libcuda/graphs/updatable.h"

#include <string.h>

#include "vm/libcuda/nested/nested.h"

static void destroy_live_node(void *object) { vmd_release(((vmd_live_node *)object)->work); }

static const vmd_class live_node_class = {.size = sizeof(vmd_live_node),
                                          .destroy = destroy_live_node};

vmd_live_node *vmd_live_node_hold(vmd_live_node *live) {
  if (live != NULL) live->holders++;
  return vmd_retain(live);
}

void vmd_live_node_drop(vmd_live_node *live) {
  if (live != NULL && --live->holders == 0) vmd_retire(live);
  vmd_release(live);
}

CUresult vmd_node_make_updatable(vmd_node *node, CUlaunchAttributeValue *value) {
  vmd_content *content = &node->content;
  if (!value->deviceUpdatableKernelNode.deviceUpdatable)
    return content->live == NULL ? CUDA_SUCCESS
                                 : vmd_fail(CUDA_ERROR_NOT_SUPPORTED, "a node stays updatable");
  if (content->live == NULL)
    content->live = vmd_live_node_hold(vmd_new_published(&live_node_class, NULL));
  value->deviceUpdatableKernelNode.devNode = vmd_handle(content->live);
  return content->live != NULL ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

void vmd_node_go_live(const vmd_node *node) {
  if (node->content.live == NULL) return;
  vmd_assign(&node->content.live->work, node->content.work);
  node->content.live->disabled = node->disabled;
}

// Work never changes, so an update makes new work.
static cudaError_t remake(vmd_live_node *live, const uint32_t grid[3], void *parameters) {
  const vmd_function *function = live->work->subject;
  const vm_launch *launch = &live->work->kernel.launch;
  CUlaunchAttribute attributes[] = {
      {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = launch->cooperative},
      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
       .value.clusterDim = {launch->cluster[0], launch->cluster[1], launch->cluster[2]}}};
  const CUlaunchConfig config = {grid[0],
                                 grid[1],
                                 grid[2],
                                 launch->block[0],
                                 launch->block[1],
                                 launch->block[2],
                                 launch->dynamic_shared_bytes,
                                 NULL,
                                 attributes,
                                 COUNT_OF(attributes)};
  vmd_work *work = NULL;
  CUresult result = vmd_packed_kernel_work_new(function, &config, parameters,
                                               function->ptx->parameter_bytes, &work);
  if (result == CUDA_SUCCESS) vmd_assign(&live->work, work);
  vmd_release(work);
  return (cudaError_t)result;
}

static cudaError_t set_parameter(vmd_live_node *live, const vm_runtime_request *request,
                                 const struct cudaGraphKernelNodeUpdate *update) {
  const vm_launch *launch = &live->work->kernel.launch;
  const size_t bytes = ((const vmd_function *)live->work->subject)->ptx->parameter_bytes;
  const size_t offset = update->updateData.param.offset;
  const size_t size = update->updateData.param.size;
  if (offset > bytes || size > bytes - offset) return cudaErrorInvalidValue;
  char *parameters = mem_dup(launch->parameters, bytes);
  if (parameters == NULL) return cudaErrorMemoryAllocation;
  request->transfer(request, (uintptr_t)update->updateData.param.pValue, parameters + offset, size,
                    false);
  cudaError_t error = remake(live, launch->grid, parameters);
  mem_free(parameters);
  return error;
}

static cudaError_t apply(const vm_runtime_request *request,
                         const struct cudaGraphKernelNodeUpdate *update) {
  vmd_live_node *live = vmd_lookup(&live_node_class, update->node);
  if (live == NULL || live->work == NULL) return cudaErrorInvalidValue;
  uint32_t grid[3];
  memcpy(grid, &update->updateData.gridDim, sizeof grid);
  switch (update->field) {
  case cudaGraphKernelNodeFieldGridDim: return remake(live, grid, live->work->storage);
  case cudaGraphKernelNodeFieldParam: return set_parameter(live, request, update);
  case cudaGraphKernelNodeFieldEnabled:
    live->disabled = update->updateData.isEnabled == 0;
    return cudaSuccess;
  default: return cudaErrorInvalidValue;
  }
}

uint64_t vmd_serve_update(vmd_parent *parent, const vm_runtime_request *request) {
  (void)parent;
  const uint64_t *given = request->arguments;
  struct cudaGraphKernelNodeUpdate update = {.node = vm_host_pointer(given[0])};
  cudaError_t error = cudaSuccess;
  switch (request->call) {
  case VM_RUNTIME_SET_NODE_GRID:
    update.field = cudaGraphKernelNodeFieldGridDim;
    memcpy(&update.updateData.gridDim, &given[1], sizeof update.updateData.gridDim);
    return apply(request, &update);
  case VM_RUNTIME_SET_NODE_PARAMETER:
    update.field = cudaGraphKernelNodeFieldParam;
    update.updateData.param.offset = given[1];
    update.updateData.param.pValue = vm_host_pointer(given[2]);
    update.updateData.param.size = given[3];
    return apply(request, &update);
  case VM_RUNTIME_SET_NODE_ENABLED:
    update.field = cudaGraphKernelNodeFieldEnabled;
    update.updateData.isEnabled = (uint8_t)given[1];
    return apply(request, &update);
  default:
    for (uint64_t i = 0; i < given[1] && error == cudaSuccess; i++) {
      bool was_read =
          request->transfer(request, given[0] + i * sizeof update, &update, sizeof update, false);
      error = was_read ? apply(request, &update) : cudaErrorUnknown;
    }
    return error;
  }
}
