// The entries for `nvcc --default-stream per-thread` that calls.def cannot make, because their
// stream is not a single plain parameter.
#include "runtime/cudart/cudart.h"

CUDART_EXPORT __typeof__(cudaLaunchKernelExC) cudaLaunchKernelExC_ptsz;
CUDART_EXPORT __typeof__(cudaStreamCopyAttributes) cudaStreamCopyAttributes_ptsz;
CUDART_EXPORT __typeof__(cudaGraphInstantiateWithParams) cudaGraphInstantiateWithParams_ptsz;
CUDART_EXPORT __typeof__(cudaGetDriverEntryPoint) cudaGetDriverEntryPoint_ptsz;
CUDART_EXPORT __typeof__(cudaGetDriverEntryPointByVersion) cudaGetDriverEntryPointByVersion_ptsz;

static cudaStream_t or_own(cudaStream_t stream) { return stream ? stream : cudaStreamPerThread; }

cudaError_t cudaLaunchKernelExC_ptsz(const cudaLaunchConfig_t *config, const void *func,
                                     void **args) {
  if (!config) return cudaLaunchKernelExC(NULL, func, args);
  cudaLaunchConfig_t own = *config;
  own.stream = or_own(config->stream);
  return cudaLaunchKernelExC(&own, func, args);
}

cudaError_t cudaStreamCopyAttributes_ptsz(cudaStream_t dst, cudaStream_t src) {
  return cudaStreamCopyAttributes(or_own(dst), or_own(src));
}

cudaError_t cudaGraphInstantiateWithParams_ptsz(cudaGraphExec_t *exec, cudaGraph_t graph,
                                                cudaGraphInstantiateParams *params) {
  if (!params) return cudaGraphInstantiateWithParams(exec, graph, NULL);
  cudaStream_t given = params->uploadStream;
  params->uploadStream = or_own(given);
  cudaError_t result = cudaGraphInstantiateWithParams(exec, graph, params);
  params->uploadStream = given;
  return result;
}

cudaError_t cudaGetDriverEntryPointByVersion_ptsz(const char *symbol, void **function,
                                                  unsigned version, unsigned long long flags,
                                                  enum cudaDriverEntryPointQueryResult *status) {
  if (flags == cudaEnableDefault) flags = cudaEnablePerThreadDefaultStream;
  return cudaGetDriverEntryPointByVersion(symbol, function, version, flags, status);
}

cudaError_t cudaGetDriverEntryPoint_ptsz(const char *symbol, void **function,
                                         unsigned long long flags,
                                         enum cudaDriverEntryPointQueryResult *status) {
  return cudaGetDriverEntryPointByVersion_ptsz(symbol, function, cudart_version, flags, status);
}
