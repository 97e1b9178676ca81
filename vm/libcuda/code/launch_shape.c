// Checks the grid, block, shared memory, cluster and attributes of a launch.
#include <string.h>

#include "vm/libcuda/code/launch.h"

#define SHAPE_FORMAT "%u x %u x %u"
#define SHAPE(shape) (shape)[0], (shape)[1], (shape)[2]

static bool same_shape(const uint32_t a[3], const uint32_t b[3]) {
  return memcmp(a, b, 3 * sizeof *a) == 0;
}

// `first` is the attribute that limits x, which those for y and z follow.
static bool fits(const uint32_t shape[3], CUdevice_attribute first) {
  for (int axis = 0; axis < 3; axis++)
    if (shape[axis] == 0 || shape[axis] > (uint32_t)vmd_attribute(first + axis)) return false;
  return true;
}

static CUresult read_attribute(const CUlaunchAttribute *attribute, vm_launch *launch) {
  const CUlaunchAttributeValue *value = &attribute->value;
  switch (attribute->id) {
  case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: launch->cooperative = value->cooperative != 0; break;
  case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    memcpy(launch->cluster, &value->clusterDim, sizeof launch->cluster);
    break;
  case CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY: return CUDA_ERROR_INVALID_VALUE;
  default: // The rest are hints, or for the launch call itself.
    if ((unsigned)attribute->id > CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING)
      return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

static CUresult check_block(const vmd_function *function, uint32_t block[3]) {
  const uint32_t *required = function->ptx->directives.reqntid;
  // A block of one thread asks for the shape that the kernel requires.
  if (required[0] != 0 && vm_volume(block) == 1) memcpy(block, required, 3 * sizeof *block);
  if (required[0] != 0 && !same_shape(block, required))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "%s requires a block of " SHAPE_FORMAT,
                    function->ptx->name, SHAPE(required));
  int most = vmd_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  if (!fits(block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X) || vm_volume(block) > (uint64_t)most)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                    "a block of " SHAPE_FORMAT " is not from 1 to %d threads, with z at most 64",
                    SHAPE(block), most);
  return CUDA_SUCCESS;
}

static CUresult check_cluster(const vmd_function *function, vm_launch *launch) {
  static const uint32_t none[3] = {0};
  uint32_t *cluster = launch->cluster;
  uint32_t required[3];
  for (int axis = 0; axis < 3; axis++)
    required[axis] =
        (uint32_t)vmd_function_attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + axis);
  if (same_shape(cluster, none)) memcpy(cluster, required, sizeof required);
  if (same_shape(cluster, none) && !function->ptx->directives.explicitcluster) return CUDA_SUCCESS;
  if (!same_shape(required, none) && !same_shape(cluster, required))
    return vmd_fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "%s requires a cluster of " SHAPE_FORMAT,
                    function->ptx->name, SHAPE(required));
  if (vm_volume(cluster) > 1 && vm_model_now()->cluster_blocks == 1)
    return vmd_fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the %s has no clusters: they need sm_90",
                    vm_model_now()->gpu);
  unsigned most = vmd_function_largest_cluster(function);
  if (vm_volume(cluster) == 0 || vm_volume(cluster) > most)
    return vmd_fail(CUDA_ERROR_INVALID_CLUSTER_SIZE, "%s needs a cluster of 1 to %u blocks",
                    function->ptx->name, most);
  for (int axis = 0; axis < 3; axis++) {
    if (function->ptx->directives.blocksareclusters) launch->grid[axis] *= cluster[axis];
    if (launch->grid[axis] % cluster[axis] != 0)
      return vmd_fail(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                      "clusters of " SHAPE_FORMAT " do not divide the grid", SHAPE(cluster));
  }
  return CUDA_SUCCESS;
}

static CUresult check_cooperative(const vmd_function *function, const vm_launch *launch) {
  unsigned most = vm_model_now()->multiprocessors *
                  vmd_function_resident_blocks(function, (unsigned)vm_volume(launch->block),
                                               launch->dynamic_shared_bytes);
  if (vm_volume(launch->grid) <= most) return CUDA_SUCCESS;
  return vmd_fail(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                  "at most %u such blocks can be resident together", most);
}

CUresult vmd_launch_shape(const vmd_function *function, const CUlaunchConfig *config,
                          vm_launch *launch) {
  *launch = (vm_launch){.grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                        .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                        .dynamic_shared_bytes = config->sharedMemBytes};
  if (config->numAttrs > 0 && config->attrs == NULL) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < config->numAttrs; i++) CHECK(read_attribute(&config->attrs[i], launch));
  if (!fits(launch->grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X))
    return vmd_fail(CUDA_ERROR_INVALID_VALUE, "a grid of " SHAPE_FORMAT " is empty or too large",
                    SHAPE(launch->grid));
  CHECK(check_block(function, launch->block));
  int most = vmd_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  if (config->sharedMemBytes > (unsigned)most)
    return vmd_fail(CUDA_ERROR_INVALID_VALUE,
                    "%s may have %d bytes of dynamic shared memory, not %u; cuFuncSetAttribute "
                    "raises that",
                    function->ptx->name, most, config->sharedMemBytes);
  CHECK(check_cluster(function, launch));
  return launch->cooperative ? check_cooperative(function, launch) : CUDA_SUCCESS;
}
