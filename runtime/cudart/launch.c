// Launches. nvcc turns `k<<<shape>>>(args)` into a push of the shape and a call of k's stub, which
// pops it and calls __cudaLaunchKernel with what __cudaGetKernel once gave it.
#include "runtime/cudart/launch.h"

#include "runtime/cudart/registry.h"

// A launch's arguments are evaluated after its push, and may launch kernels themselves.
enum { MOST_NESTED_LAUNCHES = 64 };

typedef struct launch_shape {
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
} launch_shape;

static _Thread_local struct {
  unsigned count;
  launch_shape shapes[MOST_NESTED_LAUNCHES];
} pushed;

CUDART_EXPORT unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared,
                                                   cudaStream_t stream);
CUDART_EXPORT cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                                     cudaStream_t *stream);
CUDART_EXPORT cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host);

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  if (pushed.count == MOST_NESTED_LAUNCHES) {
    cudart_explain("launches nest in one another's arguments over %d deep", MOST_NESTED_LAUNCHES);
    return cudart_record_failure(NULL, cudaErrorMemoryAllocation);
  }
  pushed.shapes[pushed.count++] = (launch_shape){grid, block, shared, stream};
  return cudaSuccess;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream) {
  if (pushed.count == 0) return cudart_record_failure(NULL, cudaErrorMissingConfiguration);
  const launch_shape *shape = &pushed.shapes[--pushed.count];
  *grid = shape->grid;
  *block = shape->block;
  *shared = shape->shared;
  *stream = shape->stream;
  return cudaSuccess;
}

// Only __cudaLaunchKernel sees the result, so it can be our record, and loading can wait till then.
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host) {
  *kernel = (cudaKernel_t)cudart_symbol_find(host);
  return *kernel ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

// The driver takes a CUkernel for a function, and loads it into the stream's context.
static cudaError_t launch(CUkernel kernel, dim3 grid, dim3 block, void **args, size_t shared,
                          cudaStream_t stream) {
  return DRIVER(cuLaunchKernel, (CUfunction)kernel, grid.x, grid.y, grid.z, block.x, block.y,
                block.z, (unsigned)shared, stream, args, NULL);
}

cudaError_t impl___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **args,
                                    size_t shared, cudaStream_t stream) {
  CUkernel loaded = NULL;
  CHECK(cudart_symbol_load((cudart_symbol *)kernel, &loaded));
  return launch(loaded, grid, block, args, shared, stream);
}

cudaError_t impl_cudaLaunchKernel(const void *func, dim3 grid, dim3 block, void **args,
                                  size_t shared, cudaStream_t stream) {
  CUkernel kernel = NULL;
  CHECK(cudart_kernel_of(func, &kernel));
  return launch(kernel, grid, block, args, shared, stream);
}

cudaError_t impl_cudaLaunchCooperativeKernel(const void *func, dim3 grid, dim3 block, void **args,
                                             size_t shared, cudaStream_t stream) {
  CUkernel kernel = NULL;
  CHECK(cudart_kernel_of(func, &kernel));
  return DRIVER(cuLaunchCooperativeKernel, (CUfunction)kernel, grid.x, grid.y, grid.z, block.x,
                block.y, block.z, (unsigned)shared, stream, args);
}

CUlaunchConfig cudart_launch_config(const cudaLaunchConfig_t *config) {
  _Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "laid out alike");
  return (CUlaunchConfig){.gridDimX = config->gridDim.x,
                          .gridDimY = config->gridDim.y,
                          .gridDimZ = config->gridDim.z,
                          .blockDimX = config->blockDim.x,
                          .blockDimY = config->blockDim.y,
                          .blockDimZ = config->blockDim.z,
                          .sharedMemBytes = (unsigned)config->dynamicSmemBytes,
                          .hStream = config->stream,
                          .attrs = (CUlaunchAttribute *)config->attrs,
                          .numAttrs = config->numAttrs};
}

cudaError_t impl_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func,
                                     void **args) {
  CUkernel kernel = NULL;
  if (!config) return cudaErrorInvalidValue;
  CHECK(cudart_kernel_of(func, &kernel));
  const CUlaunchConfig converted = cudart_launch_config(config);
  return DRIVER(cuLaunchKernelEx, &converted, (CUfunction)kernel, args, NULL);
}
