// Kernels' handles, attributes and occupancy.
#include "runtime/cudart/launch.h"
#include "runtime/cudart/registry.h"

#define ATTRIBUTE(member, attribute)                                                               \
  {                                                                                                \
    CU_FUNC_ATTRIBUTE_##attribute, offsetof(struct cudaFuncAttributes, member),                    \
        sizeof(((struct cudaFuncAttributes *)0)->member)                                           \
  }

static const cudart_field fields[] = {
    ATTRIBUTE(sharedSizeBytes, SHARED_SIZE_BYTES),
    ATTRIBUTE(constSizeBytes, CONST_SIZE_BYTES),
    ATTRIBUTE(localSizeBytes, LOCAL_SIZE_BYTES),
    ATTRIBUTE(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    ATTRIBUTE(numRegs, NUM_REGS),
    ATTRIBUTE(ptxVersion, PTX_VERSION),
    ATTRIBUTE(binaryVersion, BINARY_VERSION),
    ATTRIBUTE(cacheModeCA, CACHE_MODE_CA),
    ATTRIBUTE(maxDynamicSharedSizeBytes, MAX_DYNAMIC_SHARED_SIZE_BYTES),
    ATTRIBUTE(preferredShmemCarveout, PREFERRED_SHARED_MEMORY_CARVEOUT),
    ATTRIBUTE(clusterDimMustBeSet, CLUSTER_SIZE_MUST_BE_SET),
    ATTRIBUTE(requiredClusterWidth, REQUIRED_CLUSTER_WIDTH),
    ATTRIBUTE(requiredClusterHeight, REQUIRED_CLUSTER_HEIGHT),
    ATTRIBUTE(requiredClusterDepth, REQUIRED_CLUSTER_DEPTH),
    ATTRIBUTE(clusterSchedulingPolicyPreference, CLUSTER_SCHEDULING_POLICY_PREFERENCE),
    ATTRIBUTE(nonPortableClusterSizeAllowed, NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
};

cudaError_t impl_cudaGetKernel(cudaKernel_t *kernel, const void *func) {
  return kernel ? cudart_symbol_load(cudart_symbol_find(func), kernel) : cudaErrorInvalidValue;
}

cudaError_t impl_cudaGetFuncBySymbol(cudaFunction_t *function, const void *func) {
  CUkernel kernel = NULL;
  CHECK(impl_cudaGetKernel(&kernel, func));
  return DRIVER(cuKernelGetFunction, function, kernel);
}

cudaError_t impl_cudaFuncGetAttributes(struct cudaFuncAttributes *attribute, const void *func) {
  CUfunction function = NULL;
  if (!attribute) return cudaErrorInvalidValue;
  CHECK(cudart_function_of(func, &function));
  *attribute = (struct cudaFuncAttributes){0};
  for (size_t i = 0; i < COUNT_OF(fields); i++) {
    int value = 0;
    CHECK(DRIVER(cuFuncGetAttribute, &value, (CUfunction_attribute)fields[i].attribute, function));
    cudart_field_store(&fields[i], attribute, value);
  }
  return cudaSuccess;
}

// Settings are the kernel's on its device, not the function's in a context: they outlive a reset.
cudaError_t impl_cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attribute,
                                      int value) {
  CUkernel kernel = NULL;
  int device = 0;
  CHECK(cudart_kernel_of(func, &kernel));
  CHECK(impl_cudaGetDevice(&device));
  return impl_cudaKernelSetAttributeForDevice(kernel, attribute, value, device);
}

cudaError_t impl_cudaKernelSetAttributeForDevice(cudaKernel_t kernel,
                                                 enum cudaFuncAttribute attribute, int value,
                                                 int device) {
  return DRIVER(cuKernelSetAttribute, (CUfunction_attribute)attribute, value, kernel, device);
}

cudaError_t impl_cudaFuncSetCacheConfig(const void *func, enum cudaFuncCache config) {
  CUkernel kernel = NULL;
  int device = 0;
  CHECK(cudart_kernel_of(func, &kernel));
  CHECK(impl_cudaGetDevice(&device));
  return DRIVER(cuKernelSetCacheConfig, kernel, (CUfunc_cache)config, device);
}

// Every GPU that CUDA 13 supports has a fixed width of bank.
cudaError_t impl_cudaFuncSetSharedMemConfig(const void *func, enum cudaSharedMemConfig config) {
  CUfunction function = NULL;
  CHECK(cudart_function_of(func, &function));
  return (unsigned)config <= cudaSharedMemBankSizeEightByte ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t impl_cudaFuncGetName(const char **name, const void *func) {
  CUkernel kernel = NULL;
  CHECK(cudart_kernel_of(func, &kernel));
  return DRIVER(cuKernelGetName, name, kernel);
}

cudaError_t impl_cudaFuncGetParamInfo(const void *func, size_t index, size_t *offset,
                                      size_t *size) {
  CUfunction function = NULL;
  CHECK(cudart_function_of(func, &function));
  return DRIVER(cuFuncGetParamInfo, function, index, offset, size);
}

cudaError_t impl_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int *num_blocks, const void *func, int block_size, size_t shared, unsigned flags) {
  CUfunction function = NULL;
  CHECK(cudart_function_of(func, &function));
  return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, num_blocks, function,
                block_size, shared, flags);
}

cudaError_t impl_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *num_blocks, const void *func,
                                                               int block_size, size_t shared) {
  return impl_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(num_blocks, func, block_size,
                                                                     shared, cudaOccupancyDefault);
}

cudaError_t impl_cudaOccupancyAvailableDynamicSMemPerBlock(size_t *shared, const void *func,
                                                           int num_blocks, int block_size) {
  CUfunction function = NULL;
  CHECK(cudart_function_of(func, &function));
  return DRIVER(cuOccupancyAvailableDynamicSMemPerBlock, shared, function, num_blocks, block_size);
}

cudaError_t impl_cudaOccupancyMaxActiveClusters(int *num_clusters, const void *func,
                                                const cudaLaunchConfig_t *config) {
  CUfunction function = NULL;
  if (!config) return cudaErrorInvalidValue;
  CHECK(cudart_function_of(func, &function));
  const CUlaunchConfig converted = cudart_launch_config(config);
  return DRIVER(cuOccupancyMaxActiveClusters, num_clusters, function, &converted);
}

cudaError_t impl_cudaOccupancyMaxPotentialClusterSize(int *cluster_size, const void *func,
                                                      const cudaLaunchConfig_t *config) {
  CUfunction function = NULL;
  if (!config) return cudaErrorInvalidValue;
  CHECK(cudart_function_of(func, &function));
  const CUlaunchConfig converted = cudart_launch_config(config);
  return DRIVER(cuOccupancyMaxPotentialClusterSize, cluster_size, function, &converted);
}
