// CUDA 12's forms of the calls that 13 changed or removed. In C, each name here means 13's form.
#include <string.h>

#include "runtime/cudart/cudart.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define OLD(name, parameters)                                                                      \
  CUDART_EXPORT cudaError_t old_##name parameters __asm__(#name);                                  \
  cudaError_t old_##name parameters

#define SAME(name, parameters, call)                                                               \
  OLD(name, parameters) { return call; }

#define WITH_TWIN(name, parameters, call)                                                          \
  SAME(name, parameters, call)                                                                     \
  OLD(name##_ptsz, parameters) {                                                                   \
    if (!stream) stream = cudaStreamPerThread;                                                     \
    return call;                                                                                   \
  }

#define LACKS(name)                                                                                \
  OLD(name, (void)) {                                                                              \
    static atomic_flag was_named = ATOMIC_FLAG_INIT;                                               \
    return cudart_refuse(#name, &was_named);                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)

typedef cudaGraphNode_t node;

static struct cudaMemLocation location_of(int device) {
  return device == cudaCpuDeviceId
             ? (struct cudaMemLocation){.type = cudaMemLocationTypeHost}
             : (struct cudaMemLocation){.type = cudaMemLocationTypeDevice, .id = device};
}

// A batch is checked as a whole, so no one copy is to blame.
static cudaError_t blame_none(size_t *failed, cudaError_t result) {
  if (failed && result != cudaSuccess) *failed = SIZE_MAX;
  return result;
}

// clang-format off
SAME(cudaThreadExit, (void), cudaDeviceReset())
SAME(cudaThreadSynchronize, (void), cudaDeviceSynchronize())
SAME(cudaThreadSetLimit, (enum cudaLimit limit, size_t value), cudaDeviceSetLimit(limit, value))
SAME(cudaThreadGetLimit, (size_t *value, enum cudaLimit limit), cudaDeviceGetLimit(value, limit))
SAME(cudaThreadSetCacheConfig, (enum cudaFuncCache config), cudaDeviceSetCacheConfig(config))
SAME(cudaThreadGetCacheConfig, (enum cudaFuncCache *config), cudaDeviceGetCacheConfig(config))
SAME(cudaSetDoubleForDevice, (void), cudaSuccess) // Every device has doubles.
SAME(cudaSetDoubleForHost, (void), cudaSuccess)
SAME(cudaEventElapsedTime_v2, (float *ms, cudaEvent_t start, cudaEvent_t end),
     cudaEventElapsedTime(ms, start, end))

SAME(cudaMemAdvise, (const void *pointer, size_t count, enum cudaMemoryAdvise advice, int device),
     cudaMemAdvise(pointer, count, advice, location_of(device)))
WITH_TWIN(cudaMemPrefetchAsync, (const void *pointer, size_t count, int device, cudaStream_t stream),
          cudaMemPrefetchAsync(pointer, count, location_of(device), 0, stream))
WITH_TWIN(cudaMemcpyBatchAsync,
          (void *const *dsts, const void *const *srcs, const size_t *sizes, size_t count,
           struct cudaMemcpyAttributes *attributes, size_t *starts, size_t attribute_count,
           size_t *failed, cudaStream_t stream),
          blame_none(failed, cudaMemcpyBatchAsync(dsts, srcs, sizes, count, attributes, starts,
                                                  attribute_count, stream)))
WITH_TWIN(cudaMemcpy3DBatchAsync,
          (size_t count, struct cudaMemcpy3DBatchOp *copies, size_t *failed,
           unsigned long long flags, cudaStream_t stream),
          blame_none(failed, cudaMemcpy3DBatchAsync(count, copies, flags, stream)))

WITH_TWIN(cudaStreamGetCaptureInfo,
          (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id),
          cudaStreamGetCaptureInfo(stream, status, id, NULL, NULL, NULL, NULL))
WITH_TWIN(cudaStreamGetCaptureInfo_v2,
          (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
           cudaGraph_t *graph, const node **nodes, size_t *count),
          cudaStreamGetCaptureInfo(stream, status, id, graph, nodes, NULL, count))
WITH_TWIN(cudaStreamUpdateCaptureDependencies,
          (cudaStream_t stream, node *nodes, size_t count, unsigned flags),
          cudaStreamUpdateCaptureDependencies(stream, nodes, NULL, count, flags))

SAME(cudaGraphAddNode,
     (node *added, cudaGraph_t graph, const node *after, size_t count,
      struct cudaGraphNodeParams *params),
     cudaGraphAddNode(added, graph, after, NULL, count, params))
SAME(cudaGraphAddDependencies, (cudaGraph_t graph, const node *from, const node *to, size_t count),
     cudaGraphAddDependencies(graph, from, to, NULL, count))
SAME(cudaGraphRemoveDependencies,
     (cudaGraph_t graph, const node *from, const node *to, size_t count),
     cudaGraphRemoveDependencies(graph, from, to, NULL, count))
SAME(cudaGraphGetEdges, (cudaGraph_t graph, node *from, node *to, size_t *count),
     cudaGraphGetEdges(graph, from, to, NULL, count))
SAME(cudaGraphNodeGetDependencies, (node of, node *nodes, size_t *count),
     cudaGraphNodeGetDependencies(of, nodes, NULL, count))
SAME(cudaGraphNodeGetDependentNodes, (node of, node *nodes, size_t *count),
     cudaGraphNodeGetDependentNodes(of, nodes, NULL, count))

LACKS(cudaLaunchCooperativeKernelMultiDevice)
LACKS(cudaSignalExternalSemaphoresAsync_v2)
LACKS(cudaSignalExternalSemaphoresAsync_v2_ptsz)
LACKS(cudaWaitExternalSemaphoresAsync_v2)
LACKS(cudaWaitExternalSemaphoresAsync_v2_ptsz)
// clang-format on

// ---- The structs that were smaller, or had other members ----

enum {
  PROPERTIES_BYTES = 1032,
  FIRST_PROPERTIES_BYTES = 728, // Before the call's second version.
  POINTER_BYTES = offsetof(struct cudaPointerAttributes, hostPointer) + sizeof(void *),
  RESOURCE_BYTES =
      offsetof(struct cudaResourceDesc, res) + sizeof(((struct cudaResourceDesc *)0)->res.pitch2D),
  VIEW_BYTES = offsetof(struct cudaResourceViewDesc, reserved),
};

// Gives `to` with the start of `from` in it, or NULL if either is.
static void *copy_start(void *to, const void *from, size_t size) {
  return to && from ? memcpy(to, from, size) : NULL;
}

static cudaError_t get_properties(void *old, size_t size, int device) {
  struct cudaDeviceProp later;
  unsigned char laid_out[PROPERTIES_BYTES] = {0};
  CHECK(cudaGetDeviceProperties(old ? &later : NULL, device));
  cudart_properties_for_12(&later, device, laid_out);
  copy_start(old, laid_out, size);
  return cudaSuccess;
}

OLD(cudaGetDeviceProperties, (void *old, int device)) {
  return get_properties(old, FIRST_PROPERTIES_BYTES, device);
}

OLD(cudaGetDeviceProperties_v2, (void *old, int device)) {
  return get_properties(old, PROPERTIES_BYTES, device);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GETS_START(name, type, size, subject_type)                                                 \
  OLD(name, (void *old, subject_type subject)) {                                                   \
    struct type later;                                                                             \
    CHECK(name(old ? &later : NULL, subject));                                                     \
    copy_start(old, &later, size);                                                                 \
    return cudaSuccess;                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

GETS_START(cudaPointerGetAttributes, cudaPointerAttributes, POINTER_BYTES, const void *)
GETS_START(cudaGetTextureObjectResourceDesc, cudaResourceDesc, RESOURCE_BYTES, cudaTextureObject_t)
GETS_START(cudaGetSurfaceObjectResourceDesc, cudaResourceDesc, RESOURCE_BYTES, cudaSurfaceObject_t)
GETS_START(cudaGetTextureObjectResourceViewDesc, cudaResourceViewDesc, VIEW_BYTES,
           cudaTextureObject_t)

OLD(cudaCreateTextureObject, (cudaTextureObject_t * texture, const void *resource,
                              const struct cudaTextureDesc *sampling, const void *view)) {
  return cudaCreateTextureObject(
      texture, copy_start(&(struct cudaResourceDesc){0}, resource, RESOURCE_BYTES), sampling,
      copy_start(&(struct cudaResourceViewDesc){0}, view, VIEW_BYTES));
}

OLD(cudaCreateSurfaceObject, (cudaSurfaceObject_t * surface, const void *resource)) {
  return cudaCreateSurfaceObject(
      surface, copy_start(&(struct cudaResourceDesc){0}, resource, RESOURCE_BYTES));
}
